/* SPDX-License-Identifier: MIT */
/* The list of live shares. All are asked at once, so that frozen ones cost one timeout in all. */
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "ipc/protocol/packet.h"
#include "ipc/transport/control_socket.h"
#include "ipc/transport/packet_socket.h"
#include "report/json.h"
#include "video/format.h"

#include <dirent.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define ANSWER_TIMEOUT_MS 1000

struct listed_share {
    struct interop_share_info info;
    void *connection;
    char name[INTEROP_MAX_NAME + 1];
    char memory[ID_SIZE];
};

struct interop_share_list {
    uint32_t count;
    struct listed_share shares[];
};

static int is_named_lock(const struct dirent *file)
{
    const char *suffix = strrchr(file->d_name, '.');
    const char *id = text_after(file->d_name, UNNAMED_PREFIX);
    const bool is_unnamed = id && strspn(id, "0123456789abcdef") == 16 && id + 16 == suffix;
    return suffix && suffix != file->d_name && strcmp(suffix, LOCK_SUFFIX) == 0 && !is_unnamed;
}

/* Adds nothing if nobody listens. A publisher of revision 0 takes the question for a HELLO. */
static int ask(struct interop_share_list *list, const char *lock, struct interop_error *error)
{
    const struct interop_control_ops *control = interop_control_socket();
    struct listed_share *share = &list->shares[list->count];
    const struct packet question = {.message = {.type = MESSAGE_HELLO,
                                                .id = 1,
                                                .terms = {.role = ROLE_IMPORTER,
                                                          .policy = INTEROP_SHARE_DISABLED,
                                                          .revision = PROTOCOL_REVISION,
                                                          .flags = TERMS_STATUS}}};
    uint32_t user = 0;
    *share = (struct listed_share){.info.name = share->name};
    memcpy(share->name, lock, strlen(lock) - strlen(LOCK_SUFFIX));
    const int status = control->connect(NULL, share->name, &share->connection, &user, error);
    if (status != 0)
        return status == -EMFILE || status == -ENFILE || status == -ENOMEM ? status : 0;
    share->info.process = packet_socket_process(control->poll_fd(NULL, share->connection));
    (void)packet_send(control, share->connection, &question, NULL);
    list->count++;
    return 0;
}

static void take_answer(struct listed_share *share, const struct message *answer)
{
    struct interop_share_info *info = &share->info;
    if (answer->type == MESSAGE_RESULT && interop_video_check(&answer->report.video, NULL) == 0) {
        info->video = answer->report.video;
        info->has_counts = true;
        info->subscribers = answer->report.subscribers;
        info->frames = answer->report.frames;
        info->dropped = answer->report.dropped;
    } else if (answer->type == MESSAGE_ACK && format_check(&answer->terms.format, NULL) == 0) {
        interop_video_from_format(&info->video, &answer->terms.format);
    } else {
        return;
    }
    memcpy(share->memory, answer->terms.memory, sizeof share->memory);
    info->memory = share->memory;
}

static void await_answer(struct listed_share *share, uint64_t deadline_ns)
{
    const struct interop_control_ops *control = interop_control_socket();
    struct pollfd watch = {.fd = control->poll_fd(NULL, share->connection), .events = POLLIN};
    struct packet answer;
    while (poll(&watch, 1, clock_remaining_ms(deadline_ns)) < 0 && errno == EINTR)
        continue;
    if (packet_receive(control, share->connection, &answer, NULL) == 0) {
        packet_close_fds(&answer);
        take_answer(share, &answer.message);
    }
    control->close(NULL, share->connection);
}

int interop_share_list_create(struct interop_share_list **list, struct interop_error *error)
{
    char directory[PATH_MAX];
    struct dirent **locks = NULL;
    if (!list)
        return error_set(error, -EINVAL, "the place for the list is NULL");
    *list = NULL;
    int status = control_socket_directory(directory, error);
    if (status != 0)
        return status;
    const int count = scandir(directory, &locks, is_named_lock, alphasort);
    if (count < 0)
        return error_from_errno(error, "cannot read %s", directory);
    struct interop_share_list *made =
        calloc(1, sizeof *made + (size_t)count * sizeof *made->shares);
    status = made ? 0 : error_no_memory(error);
    for (int i = 0; i < count; i++) {
        status = status ? status : ask(made, locks[i]->d_name, error);
        free(locks[i]);
    }
    free((void *)locks);
    const uint64_t deadline_ns = clock_deadline(status ? 0 : ANSWER_TIMEOUT_MS);
    for (uint32_t i = 0; made && i < made->count; i++)
        await_answer(&made->shares[i], deadline_ns);
    if (status == 0)
        *list = made;
    else
        free(made);
    return status;
}

void interop_share_list_destroy(struct interop_share_list *list)
{
    free(list);
}

const struct interop_share_info *interop_share_list_at(const struct interop_share_list *list,
                                                       uint32_t index)
{
    return list && index < list->count ? &list->shares[index].info : NULL;
}

static void add_count(struct json_node parent, const char *key, bool is_known, uint64_t count)
{
    if (is_known)
        json_add_number(parent, key, (double)count);
    else
        json_add_null(parent, key);
}

int interop_share_list_to_json(const struct interop_share_list *list, char **text,
                               struct interop_error *error)
{
    struct json_document document;
    char video[INTEROP_VIDEO_JSON_SIZE];
    char name[TEXT_LINE_SIZE];
    if (!list || !text)
        return error_set(error, -EINVAL, "the list or the place for its text is NULL");
    const struct json_node shares = json_add_array(json_start(&document), "shares");
    for (uint32_t i = 0; i < list->count; i++) {
        const struct interop_share_info *info = &list->shares[i].info;
        const struct json_node share = json_add_object(shares, NULL);
        text_clean(name, sizeof name, info->name, SIZE_MAX);
        json_add_text(share, "name", name);
        json_add_text(share, "memory", info->memory);
        json_add_raw(share, "video",
                     info->video.size ? interop_video_to_json(&info->video, video) : "null");
        add_count(share, "subscribers", info->has_counts, info->subscribers);
        add_count(share, "frames", info->has_counts, info->frames);
        add_count(share, "dropped", info->has_counts, info->dropped);
        add_count(share, "pid", info->process != 0, info->process);
    }
    return json_finish(&document, text, error);
}
