/* SPDX-License-Identifier: MIT */
/* How a link chooses its memory and its route. Zero-copy must be proved by content. */
#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "ipc/link.h"
#include "ipc/sealed.h"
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
    return strncmp(id, terms->memory, prefix) == 0 && strcmp(uuid, terms->uuid) == 0;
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
            return shared_memory_open(&link->home.shared, runtime, id, NULL) == 0;
    }
    return false;
}

static int take_post(struct link *link, const struct parcel *welcome, struct interop_error *error)
{
    void *post = NULL;
    int status = sealed_map(welcome->fds[WELCOME_POST], sizeof *link->post, true, &post, error);
    link->post = post;
    if (status == 0)
        status = memory_lock_host(link_memory(link), post, sizeof *link->post, error);
    link->post_locked = status == 0;
    if (status != 0)
        return status;
    lifeline_attach(&link->lifeline, &link->post->subscriber_life);
    link->bell = fcntl(welcome->fds[WELCOME_BELL], F_DUPFD_CLOEXEC, 0);
    pthread_mutex_lock(&link->mutex);
    link->bell_pull = fcntl(welcome->fds[WELCOME_BELL_PULL], F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&link->mutex);
    if (link->bell < 0 || link->bell_pull < 0)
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
    struct parcel answer;
    return link_ask(trial->link, &request, trial->timeout_ms, 0, &answer, error);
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
    struct trial trial = {link, timeout_ms, link->pool.address + offset, {0}};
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

static int map_pool(struct link *link, const struct parcel *welcome, struct interop_error *error)
{
    const struct notice *area = &welcome->message.notice;
    void *board = NULL;
    if (welcome->fd_count < WELCOME_FD_COUNT || area->segment.kind != INTEROP_SEGMENT_FD ||
        !segment_holds(&area->segment, area->offset, PROBE_SIZE))
        return error_set(error, -EPROTO, "the publisher's pool did not arrive whole");
    int status = sealed_map(welcome->fds[WELCOME_BOARD], sizeof *link->board, true, &board, error);
    link->board = board;
    if (status == 0)
        status = memory_lock_host(link_memory(link), board, sizeof *link->board, error);
    link->board_locked = status == 0;
    if (status == 0)
        status = segment_map(&link->home.shared, &area->segment, welcome->fds[WELCOME_POOL],
                             &link->pool, error);
    return status;
}

static int check_peers_match(const struct link *link, const struct message *welcome,
                             struct interop_error *why)
{
    const struct memory *memory = link_memory(link);
    const struct terms *terms = &welcome->terms;
    if (!terms->zero_copy)
        return error_set(why, -EOPNOTSUPP, "%s", welcome->text);
    if (link->settings.policy == INTEROP_SHARE_DISABLED || link->user != geteuid())
        return error_set(why, -EOPNOTSUPP, "the subscriber maps no memory of this publisher");
    if (!is_same_device(memory->id, memory->identity.uuid, terms))
        return error_set(why, -EOPNOTSUPP,
                         "the two sides use different memories: the publisher %s%s%s, and the "
                         "subscriber %s%s%s",
                         terms->memory, *terms->uuid ? " " : "", terms->uuid, memory->id,
                         *memory->identity.uuid ? " " : "", memory->identity.uuid);
    return 0;
}

/* Sets `zero_copy` and `reason`. It fails only if the publisher stops answering. */
static int choose_route(struct link *link, const struct parcel *welcome, uint32_t timeout_ms,
                        struct interop_error *error)
{
    struct interop_error why;
    if (check_peers_match(link, &welcome->message, &why) != 0 ||
        map_pool(link, welcome, &why) != 0) {
        text_format(link->reason, sizeof link->reason, "%s", why.message);
        return 0;
    }
    const struct interop_verdict verdict = probe(link, welcome->message.notice.offset, timeout_ms);
    if (verdict.result == INTEROP_RESULT_SEED_FAILED &&
        (link->lost || verdict.error.code == -ETIMEDOUT))
        return error_set(error, error_negative(verdict.error.code), "%s", verdict.error.message);
    link->zero_copy = verdict.result == INTEROP_RESULT_DELIVERED;
    text_format(link->reason, sizeof link->reason, "the content probe came back %s",
                interop_result_name(verdict.result));
    text_append(link->reason, sizeof link->reason, ": ", verdict.error.message);
    if (link->zero_copy)
        link->publisher_life = &link->board->publisher_life;
    else
        segment_unmap(&link->home.shared, &link->pool);
    return 0;
}

static int take_welcome(struct link *link, const struct parcel *welcome, uint32_t timeout_ms,
                        struct interop_error *error)
{
    link->instance = welcome->message.notice.key.publisher;
    link->terms = welcome->message.terms;
    if (format_check(&link->terms.format, error) != 0)
        return error_recode(error, -EPROTO);
    if (!link->settings.memory && !open_publishers_memory(link))
        link->home.shared = link->host;
    const int status = take_post(link, welcome, error);
    return status ? status : choose_route(link, welcome, timeout_ms, error);
}

int handshake_run(struct link *link, uint32_t timeout_ms, struct interop_error *error)
{
    struct message request = {
        .type = MESSAGE_HELLO,
        .terms = {.role = link->settings.role,
                  .policy = link->settings.policy,
                  .max_leases = link->settings.max_leases},
    };
    struct parcel answer;
    int status = link_ask(link, &request, timeout_ms, WELCOME_BOARD, &answer, error);
    if (status == 0)
        status = take_welcome(link, &answer, timeout_ms, error);
    parcel_close_fds(&answer);
    if (status != 0)
        return status;
    if (!link->zero_copy && link->settings.policy == INTEROP_SHARE_REQUIRED)
        return error_set(error, -EOPNOTSUPP, "zero-copy is required, but %s", link->reason);
    request = (struct message){.type = MESSAGE_READY, .terms.zero_copy = link->zero_copy};
    memcpy(request.text, link->reason, sizeof request.text);
    return link_ask(link, &request, timeout_ms, 0, &answer, error);
}
