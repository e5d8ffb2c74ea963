/* SPDX-License-Identifier: MIT */
/* The rules on a plugin's own sources and sinks. Their hooks run on the worker's thread. */
#include "base/clock.h"
#include "base/macros.h"
#include "conformance/census.h"
#include "conformance/rules.h"
#include "conformance/side_data.h"
#include "plugin/kind_table.h"
#include "video/crc32.h"
#include "video/video.h"

#include <interop/frame.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define FRAMES 3U
#define DEFAULT_RATE 25U

struct visit {
    struct interop_port port;
    struct exam *exam;
    struct interop_kind_ops ops;
    void *handle;
    struct memory host;
    struct pool pool;
    struct interop_side_data side_data;
    uint64_t last_sequence;
};

static const char *no_setting(const struct interop_port *port, const char *key)
{
    (void)port;
    (void)key;
    return NULL;
}

__attribute__((format(printf, 2, 3))) static void ignore(const struct interop_port *port,
                                                         const char *format, ...)
{
    (void)port;
    (void)format;
}

static uint32_t is_cancelled(const struct interop_port *port)
{
    struct pollfd timer = {port->cancel_fd, POLLIN, 0};
    return poll(&timer, 1, 0) > 0;
}

/* A hook that waits is cancelled well before the worker's deadline, which it must not outlast. */
static void begin_call(const struct visit *visit, enum stage stage)
{
    const struct itimerspec timer = {
        .it_value = clock_timespec(visit->exam->runtime->timeout_ms * NS_PER_MS / 2)};
    (void)timerfd_settime(visit->port.cancel_fd, 0, &timer, NULL);
    stage_enter(visit->exam->observer, stage);
    visit->exam->error = (struct interop_error){0};
}

/* Input and output may fail for reasons of their own, but the hook must then say why. */
static bool succeeds(struct visit *visit, const char *call, int status)
{
    struct exam *exam = visit->exam;
    if (status == 0)
        return true;
    if (status == -ECANCELED && is_cancelled(&visit->port))
        return exam_not_run(exam, "%s: %s waited until it was cancelled", visit->port.name, call);
    return exam_expect_refusal(exam, call, status, &exam->error) &&
           exam_not_run(exam, "%s: %s", visit->port.name, exam->error.message);
}

static bool take_video(struct visit *visit, const struct interop_video *video)
{
    struct exam *exam = visit->exam;
    if (interop_video_check(video, &exam->error) != 0)
        return exam_broken(exam, "%s gave a video that is not valid: %s", visit->port.name,
                           exam->error.message);
    visit->port.video = *video;
    pool_destroy(&visit->pool);
    return pool_create(&visit->pool, &visit->host, video->size, 1, 0, &exam->error) == 0 ||
           exam_not_run(exam, "%s", exam->error.message);
}

/* With the pattern in it, and in the guard band that follows. */
static struct interop_port_frame make_frame(struct visit *visit, uint64_t nonce)
{
    const struct interop_span all = {.length = visit->pool.frame_size + POOL_GUARD_SIZE,
                                     .count = 1};
    void *bytes = address_pointer(pool_frame(&visit->pool, 0));
    interop_pattern_fill(bytes, &all, nonce);
    side_data_clear(&visit->side_data);
    return (struct interop_port_frame){.struct_size = sizeof(struct interop_port_frame),
                                       .bytes = bytes,
                                       .video = visit->port.video,
                                       .sequence = INTEROP_NO_SEQUENCE,
                                       .presentation_ns = INTEROP_NO_TIME,
                                       .side_data = &visit->side_data};
}

static bool is_filled(const struct visit *visit, const void *bytes, uint64_t nonce)
{
    const struct interop_span guard = {visit->pool.frame_size, POOL_GUARD_SIZE, 0, 1};
    struct interop_span spans[INTEROP_MAX_PLANES];
    struct interop_comparison found;
    const uint32_t count = video_payload(&visit->port.video, spans);
    for (uint32_t i = 0; i < count; i++) {
        interop_pattern_compare(bytes, &spans[i], nonce, &found);
        if (found.intact_words > 0)
            return exam_broken(visit->exam, "%s left a frame unwritten at offset %" PRIu64,
                               visit->port.name, found.first_intact_offset);
    }
    interop_pattern_compare(bytes, &guard, nonce, &found);
    return found.bad_bytes == 0 ||
           exam_broken(visit->exam, "%s wrote past the end of a frame", visit->port.name);
}

static bool follows(struct visit *visit, const struct interop_port_frame *frame)
{
    const uint64_t last = visit->last_sequence;
    visit->last_sequence = frame->sequence;
    return last == INTEROP_NO_SEQUENCE || frame->sequence > last ||
           exam_broken(visit->exam, "%s numbered a frame %" PRIu64 " after %" PRIu64,
                       visit->port.name, frame->sequence, last);
}

static bool reads(struct visit *visit)
{
    struct exam *exam = visit->exam;
    bool has_just_changed = false;
    visit->last_sequence = INTEROP_NO_SEQUENCE;
    for (uint32_t count = 0; count < FRAMES; count += !has_just_changed) {
        const uint64_t nonce = interop_pattern_nonce();
        struct interop_port_frame frame = make_frame(visit, nonce);
        begin_call(visit, count % 2 ? STAGE_FLOW : STAGE_TRANSFER);
        const int status = visit->ops.read(visit->handle, &frame, &exam->error);
        if (status == -ESHUTDOWN)
            return count > 0 || exam_not_run(exam, "%s has no frame", visit->port.name);
        if (status == -EREMCHG && has_just_changed)
            return exam_broken(exam, "%s changed its video twice with no frame in between",
                               visit->port.name);
        has_just_changed = status == -EREMCHG;
        const bool kept =
            has_just_changed ? take_video(visit, &frame.video)
                             : succeeds(visit, "read()", status) &&
                                   is_filled(visit, frame.bytes, nonce) && follows(visit, &frame) &&
                                   exam_frame_is_described(exam, &visit->side_data, &frame.timecode,
                                                           visit->port.video.rate);
        if (!kept)
            return false;
    }
    return true;
}

static uint32_t fingerprint(const struct visit *visit, const struct interop_port_frame *frame)
{
    return crc32_add(crc32_add(0, frame->bytes, visit->pool.frame_size + POOL_GUARD_SIZE),
                     visit->side_data.bytes, visit->side_data.size);
}

static bool writes(struct visit *visit)
{
    struct exam *exam = visit->exam;
    const struct interop_fraction rate = visit->port.video.rate;
    int status = 0;
    for (uint32_t count = 0; status == 0 && count < FRAMES; count++) {
        struct interop_port_frame frame = make_frame(visit, interop_pattern_nonce());
        frame.sequence = count;
        frame.timestamp_ns = clock_now_ns();
        frame.presentation_ns = rate.numerator ? rate_duration_ns(rate, count) : INTEROP_NO_TIME;
        if (!exam_make_side_data(exam, &visit->side_data, rate))
            return false;
        const uint32_t before = fingerprint(visit, &frame);
        begin_call(visit, count % 2 ? STAGE_FLOW : STAGE_TRANSFER);
        status = visit->ops.write(visit->handle, &frame, &exam->error);
        if (fingerprint(visit, &frame) != before)
            return exam_broken(exam, "%s wrote to a frame, which others share", visit->port.name);
    }
    if (status != -ESHUTDOWN && !succeeds(visit, "write()", status))
        return false;
    begin_call(visit, STAGE_UNPIN);
    return !visit->ops.finish ||
           succeeds(visit, "finish()", visit->ops.finish(visit->handle, NULL, &exam->error));
}

static bool visit_once(struct exam *exam, void *context, uint32_t round)
{
    (void)round;
    struct visit *visit = context;
    struct interop_port *port = &visit->port;
    const bool is_source = port->role == INTEROP_ROLE_SOURCE;
    interop_video_from_format(&port->video, &exam->subject->format);
    port->video.rate = (struct interop_fraction){DEFAULT_RATE, 1};
    port->flags = is_source ? 0 : INTEROP_PORT_STATED;
    port->input_fd = -1;
    begin_call(visit, STAGE_OPEN);
    if (!succeeds(visit, "open()",
                  visit->ops.open(exam->plugin->state, port, &visit->handle, &exam->error)))
        return false;
    const struct interop_video video = port->video;
    const bool kept = take_video(visit, &video) && (is_source ? reads(visit) : writes(visit));
    begin_call(visit, STAGE_CLOSE);
    visit->ops.close(visit->handle);
    return kept;
}

static bool examine_kind(struct exam *exam, const struct interop_kind_ops *ops, uint32_t role,
                         const char *name)
{
    struct visit visit = {
        .port = {.struct_size = sizeof visit.port,
                 .role = role,
                 .name = name,
                 .argument = name + strlen(ops->name),
                 .setting = no_setting,
                 .notify = ignore,
                 .is_cancelled = is_cancelled,
                 .cancel_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)},
        .exam = exam,
        .ops = *ops,
    };
    if (visit.port.cancel_fd < 0)
        return exam_not_run(exam, "no timer could be made");
    memory_open_host(&visit.host, exam->runtime);
    const bool kept = census_watch(exam, "opening, using and closing it", visit_once, &visit);
    pool_destroy(&visit.pool);
    side_data_close(&visit.side_data);
    close(visit.port.cancel_fd);
    return kept;
}

static bool is_of_kind(const char *name, const struct interop_kind_ops *ops)
{
    return ops->argument ? strncmp(name, ops->name, strlen(ops->name)) == 0
                         : strcmp(name, ops->name) == 0;
}

/* A source that takes no argument needs no name. A sink might show or overwrite something. */
static bool examine_role(struct exam *exam, uint32_t role, const char *named)
{
    const struct interop_kind_ops *const *tables = exam->plugin->descriptor.kinds;
    const bool is_source = role == INTEROP_ROLE_SOURCE;
    const char *flag = is_source ? "--source" : "--sink";
    bool has_any = false;
    bool is_found = !*named;
    for (size_t i = 0; tables && i < KIND_MOST_TABLES && tables[i]; i++) {
        struct interop_kind_ops ops;
        /* One that cannot be copied has broken table-sizes. */
        if (kind_table_copy(&ops, tables[i], NULL) != 0 || !(is_source ? !!ops.read : !!ops.write))
            continue;
        has_any = true;
        is_found |= is_of_kind(named, &ops);
        if (is_of_kind(named, &ops))
            (void)examine_kind(exam, &ops, role, named);
        else if (is_source && !ops.argument)
            (void)examine_kind(exam, &ops, role, ops.name);
        else
            (void)exam_not_run(exam, "name one with %s %s%s", flag, ops.name,
                               ops.argument ? ops.argument : "");
    }
    if (!is_found)
        return exam_not_run(exam, "%s %s is of none of this plugin's kinds", flag, named);
    return has_any ? exam->outcome->result == INTEROP_CHECK_KEPT : exam_not_applicable(exam);
}

bool examine_sources(struct exam *exam)
{
    return examine_role(exam, INTEROP_ROLE_SOURCE, exam->order->source);
}

bool examine_sinks(struct exam *exam)
{
    return examine_role(exam, INTEROP_ROLE_SINK, exam->order->sink);
}
