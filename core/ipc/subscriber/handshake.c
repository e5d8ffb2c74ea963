/* SPDX-License-Identifier: MIT */
#include "ipc/subscriber/handshake.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "ipc/subscriber/mappings.h"
#include "ipc/transport/sealed.h"
#include "video/format.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct trial {
    struct link *link;
    uint32_t timeout_ms;
    uint64_t address;
    uint8_t seen[PROBE_SIZE];
};

/* ---- The memory ---- */

static bool is_same_device(const char *id, const char *uuid, const struct terms *terms)
{
    const size_t prefix = strcspn(id, ":") + 1;
    /* Ordinals differ between containers, so they count only where there is no UUID. */
    if (!*uuid && !*terms->uuid)
        return strcmp(id, terms->memory) == 0;
    return strncmp(id, terms->memory, prefix) == 0 && uuid_equal(uuid, terms->uuid);
}

static bool can_map(const struct memory *memory, const struct terms *terms)
{
    return is_same_device(memory->id, memory->identity.uuid, terms) ||
           ((memory->identity.flags & INTEROP_IMPORTS_SEGMENTS) &&
            uuid_equal(memory->identity.uuid, terms->uuid));
}

static bool open_publishers_memory(struct link *link)
{
    struct interop_runtime *runtime = link->settings.runtime;
    struct plugin *plugin = NULL;
    struct interop_memory_info info;
    const char *name = NULL;
    char id[ID_SIZE];
    if (runtime_plugin_of(runtime, link->terms.memory, &plugin, &name, NULL) != 0)
        return false;
    for (uint32_t i = 0; plugin_memory(plugin, i, &info, NULL) == 0; i++) {
        text_format(id, sizeof id, "%s:%s", plugin->name, info.identity.name);
        if (is_same_device(id, info.identity.uuid, &link->terms))
            return buffer_home_open(&link->home, runtime, id, NULL) == 0;
    }
    return false;
}

static int take_page(struct link *link, const struct packet *welcome, struct interop_error *error)
{
    void *page = NULL;
    int status =
        sealed_map(welcome->fds[WELCOME_PAGE],
                   page_size(link->terms.revision, link->terms.side_room), true, &page, error);
    link->page = page;
    if (status == 0)
        status = memory_lock_host(link_memory(link), page, sizeof *link->page, error);
    link->page_locked = status == 0;
    if (status != 0)
        return status;
    link->extension = link->terms.revision ? page_extension(page) : NULL;
    liveness_attach(&link->liveness, &link->page->subscriber_life);
    link->doorbell = fcntl(welcome->fds[WELCOME_DOORBELL], F_DUPFD_CLOEXEC, 0);
    pthread_mutex_lock(&link->mutex);
    link->ringer = fcntl(welcome->fds[WELCOME_RINGER], F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&link->mutex);
    if (link->doorbell < 0 || link->ringer < 0)
        return error_from_errno(error, "cannot keep the publisher's descriptors");
    return 0;
}

/* ---- The probe: the publisher seeds, and our mapping is the device that must deliver ---- */

static int32_t seed(void *context, uint64_t frame, const struct interop_span *span, uint64_t nonce,
                    struct interop_error *error)
{
    (void)frame;
    (void)span;
    const struct trial *trial = context;
    struct message request = {.type = MESSAGE_PROBE, .terms.nonce = nonce};
    struct packet answer;
    return connection_ask(trial->link->connection, &request, trial->timeout_ms, 0, &answer, error);
}

static int32_t transfer(void *context, struct interop_error *error)
{
    struct trial *trial = context;
    return memory_read(link_memory(trial->link), trial->address, trial->seen, PROBE_SIZE, error);
}

static int32_t readback(void *context, void *destination, uint64_t length,
                        struct interop_error *error)
{
    (void)error;
    const struct trial *trial = context;
    memcpy(destination, trial->seen, min_u64(length, PROBE_SIZE));
    return 0;
}

static struct interop_verdict probe(struct link *link, uint64_t offset, uint32_t timeout_ms)
{
    struct trial trial = {link, timeout_ms, link->probed->mapped.mapping.address + offset, {0}};
    const struct interop_probe_io io = {.struct_size = sizeof io, .context = &trial, .seed = seed};
    const struct interop_probe request = {
        .struct_size = sizeof request,
        .format = {.size = PROBE_SIZE},
        .frame = {.io = &io, .address = trial.address},
        .context = &trial,
        .transfer = transfer,
        .readback = readback,
    };
    struct interop_verdict verdict;
    interop_probe_playout(&request, &verdict);
    return verdict;
}

/* ---- The route ---- */

static int map_pool(struct link *link, const struct packet *welcome, struct interop_error *error)
{
    const struct buffer_info *area = &welcome->message.info;
    void *fence_page = NULL;
    struct remote_pool *remote = NULL;
    if (welcome->fd_count < WELCOME_FD_COUNT || area->segment.kind != INTEROP_SEGMENT_FD ||
        !segment_holds(&area->segment, area->offset, PROBE_SIZE))
        return error_set(error, -EPROTO, "the publisher's pool did not arrive whole");
    int status = sealed_map(welcome->fds[WELCOME_FENCES], sizeof *link->fence_page, true,
                            &fence_page, error);
    link->fence_page = fence_page;
    if (status == 0)
        status = memory_lock_host(link_memory(link), fence_page, sizeof *link->fence_page, error);
    link->fences_locked = status == 0;
    if (status == 0)
        status = mappings_add(link, &area->segment, welcome->fds[WELCOME_POOL], &remote, error);
    link->probed = remote;
    return status;
}

static int check_peers_match(const struct link *link, const struct message *welcome,
                             struct interop_error *why)
{
    const struct memory *memory = link_memory(link);
    const struct terms *terms = &welcome->terms;
    if (!terms->zero_copy)
        return error_set(why, -EOPNOTSUPP, "%s", welcome->text);
    if (link->settings.policy == INTEROP_SHARE_DISABLED || link->connection->user != geteuid())
        return error_set(why, -EOPNOTSUPP, "the subscriber maps no memory of this publisher");
    if (!can_map(memory, terms))
        return error_set(why, -EOPNOTSUPP,
                         "the two sides use different memories: the publisher %s%s%s, and the "
                         "subscriber %s%s%s",
                         terms->memory, *terms->uuid ? " " : "", terms->uuid, memory->id,
                         *memory->identity.uuid ? " " : "", memory->identity.uuid);
    return 0;
}

/* Sets `zero_copy` and `reason`. It fails only if the publisher stops answering. */
static int choose_route(struct link *link, const struct packet *welcome, uint32_t timeout_ms,
                        struct interop_error *error)
{
    struct interop_error why;
    if (check_peers_match(link, &welcome->message, &why) != 0 ||
        map_pool(link, welcome, &why) != 0) {
        text_format(link->reason, sizeof link->reason, "%s", why.message);
        return 0;
    }
    const struct interop_verdict verdict = probe(link, welcome->message.info.offset, timeout_ms);
    if (verdict.result == INTEROP_RESULT_SEED_FAILED &&
        (link->connection->lost || verdict.error.code == -ETIMEDOUT))
        return error_set(error, error_negative(verdict.error.code), "%s", verdict.error.message);
    link->zero_copy = verdict.result == INTEROP_RESULT_DELIVERED;
    text_format(link->reason, sizeof link->reason, "the content probe came back %s",
                interop_result_name(verdict.result));
    text_append(link->reason, sizeof link->reason, ": ", verdict.error.message);
    if (link->zero_copy)
        link->publisher_life = &link->fence_page->publisher_life;
    else
        mappings_clear(link);
    retired_sweep(&link->retired);
    return 0;
}

/* An importer knows no video, so it speaks revision 0. */
static uint16_t revision_of(const struct link *link)
{
    return link->settings.role == ROLE_IMPORTER ? 0 : PROTOCOL_REVISION;
}

static int take_terms(struct link *link, const struct message *welcome, struct interop_error *error)
{
    struct terms terms = welcome->terms;
    if (!message_has_text(welcome) || terms.revision > revision_of(link) ||
        terms.side_room > INTEROP_MAX_SIDE_DATA_SIZE)
        return error_set(error, -EPROTO, "the publisher's terms are not those that were asked for");
    if (format_check(&terms.format, error) != 0)
        return error_recode(error, -EPROTO);
    terms.flags = terms.revision ? terms.flags : 0;
    link->terms = terms;
    link->home.publisher = welcome->info.key.publisher;
    interop_video_from_format(&link->video, &terms.format);
    if ((link->settings.flags & TERMS_WANTS_SEAL) && !(terms.flags & TERMS_SEALS))
        return error_set(
            error, -EOPNOTSUPP,
            "a full check needs the publisher to seal its frames, and this one cannot, "
            "or has its checks turned off");
    return 0;
}

static int take_video(struct link *link, struct interop_error *error)
{
    link->video = link->extension->video;
    /* The publisher can still write the original: nothing below may read it again. */
    atomic_signal_fence(memory_order_seq_cst);
    if (interop_video_check(&link->video, error) != 0)
        return error_recode(error, -EPROTO);
    interop_video_to_format(&link->video, &link->terms.format);
    return 0;
}

static int take_welcome(struct link *link, const struct packet *welcome, uint32_t timeout_ms,
                        struct interop_error *error)
{
    int status = take_terms(link, &welcome->message, error);
    if (status == 0 && !link->settings.memory && !open_publishers_memory(link))
        status = buffer_home_open(&link->home, link->settings.runtime, NULL, error);
    if (status == 0)
        status = take_page(link, welcome, error);
    if (status == 0 && link->extension)
        status = take_video(link, error);
    return status ? status : choose_route(link, welcome, timeout_ms, error);
}

int handshake_run(struct link *link, uint32_t timeout_ms, struct interop_error *error)
{
    struct message request = {
        .type = MESSAGE_HELLO,
        .terms = {.role = link->settings.role,
                  .policy = link->settings.policy,
                  .max_leases = link->settings.max_leases,
                  .revision = revision_of(link),
                  .flags = (uint16_t)link->settings.flags},
    };
    struct packet answer;
    int status =
        connection_ask(link->connection, &request, timeout_ms, WELCOME_FENCES, &answer, error);
    if (status == 0)
        status = take_welcome(link, &answer, timeout_ms, error);
    packet_close_fds(&answer);
    if (status != 0)
        return status;
    if (!link->zero_copy && link->settings.policy == INTEROP_SHARE_REQUIRED)
        return error_set(error, -EOPNOTSUPP, "zero-copy is required, but %s", link->reason);
    if (link->zero_copy && link->extension)
        mappings_add_listed(link, timeout_ms);
    request = (struct message){.type = MESSAGE_READY, .terms.zero_copy = link->zero_copy};
    memcpy(request.text, link->reason, sizeof request.text);
    return connection_ask(link->connection, &request, timeout_ms, 0, &answer, error);
}
