/* SPDX-License-Identifier: MIT */
#include "io/end.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/text.h"
#include "io/kinds.h"

#include <stdlib.h>
#include <string.h>

#define ALL_FLAGS (INTEROP_IO_PAUSED | INTEROP_IO_QUEUED | INTEROP_IO_COMMAND_LINE)
#define CANCEL_CHECK_MS 100

static struct io *io_of(const struct end *end)
{
    return CONTAINER_OF(end, struct io, end);
}

static int take_request(struct interop_io_request *copy, const struct interop_io_request *request,
                        struct interop_error *error)
{
    const int status =
        request ? sized_copy(copy, sizeof *copy, request,
                             SIZE_THROUGH(struct interop_io_request, context), "the request", error)
                : 0;
    if (status == 0 && (copy->flags & ~ALL_FLAGS))
        return error_set(error, -EINVAL, "the request has an unknown flag");
    return status;
}

int interop_kind_check(const struct interop_kind *kind, uint32_t role,
                       const struct interop_io_request *request, struct interop_error *error)
{
    struct interop_io_request taken = {0};
    struct settings settings = {0};
    struct interop_video stated;
    int status =
        kind ? take_request(&taken, request, error) : error_set(error, -EINVAL, "the kind is NULL");
    if (status == 0)
        status = settings_read(&settings, kind, role, &taken, error);
    if (status == 0)
        status = settings_video(&settings, taken.video, &stated, error);
    settings_release(&settings);
    return status;
}

static int read_request(struct io *io, const char *name, uint32_t role, struct interop_error *error)
{
    struct end *end = &io->end;
    int status = kind_find(end->runtime, name, role, &end->kind, error);
    if (status == 0)
        status = settings_read(&end->settings, &end->kind->about, role, &io->request, error);
    if (status == 0)
        status = settings_video(&end->settings, io->request.video, &io->stated, error);
    if (status != 0)
        return status;
    const char *argument = name + strlen(end->kind->about.name);
    end->name = arena_text(&end->settings.arena, name);
    end->argument = arena_copy(&end->settings.arena, argument, strlen(argument));
    if (end->settings.arena.failed)
        return error_no_memory(error);
    end->flags = io->request.flags;
    end->checking = (enum checking)setting_number(&end->settings, "check", CHECK_SAMPLE);
    end->memory_id = setting_text(&end->settings, "memory");
    end->device_timeout_ms =
        io->request.device_timeout_ms == INTEROP_FOREVER ? 0 : io->request.device_timeout_ms;
    end->video = io->stated;
    end->video_is_fixed = io->stated.size != 0;
    if (end->video_is_fixed)
        return 0;
    (void)interop_video_parse(&end->video, INTEROP_DEFAULT_FORMAT, NULL);
    return settings_refine(&end->settings, &end->video, error);
}

int io_prepare(struct io *io, struct interop_runtime *runtime, const char *name, uint32_t role,
               const struct interop_io_request *request, struct interop_error *error)
{
    pthread_mutex_init(&io->mutex, NULL);
    runtime_retain(runtime);
    io->end =
        (struct end){.runtime = runtime, .is_source = role == INTEROP_ROLE_SOURCE, .input_fd = -1};
    int status = waiter_open(&io->waiter, error);
    if (status == 0)
        status = take_request(&io->request, request, error);
    return status ? status : read_request(io, name, role, error);
}

static int open_step(struct io *io, void *context, struct interop_error *error)
{
    (void)context;
    if (end_is_cancelled(&io->end))
        return error_set(error, -ECANCELED, "opening %s was cancelled", io->end.name);
    const int status = io->ops->open ? io->ops->open(&io->end, error) : 0;
    /* A timeout of the kind's own is final, unlike that of one round of waiting. */
    return status == -ETIMEDOUT ? error_recode(error, -ETIME) : status;
}

int io_open(struct io *io, struct interop_error *error)
{
    struct end *end = &io->end;
    const struct end_ops *ops = end->is_source ? &end->kind->source->end : &end->kind->sink->end;
    int status = 0;
    /* Before the kind opens, which may empty a file. One with buffers opens the memory itself. */
    if (end->is_source ? !end->kind->source->read : !end->kind->sink->acquire)
        status = end_set_memory(end, end->memory_id, error);
    if (status != 0)
        return status;
    end->state = calloc(1, ops->state_size + 1);
    if (!end->state)
        return error_no_memory(error);
    io->ops = ops;
    do
        status = io_run(io, CANCEL_CHECK_MS, open_step, NULL, error);
    while (status == -ETIMEDOUT);
    if (status == 0 && !io->memory)
        status = end_set_memory(end, end->memory_id, error);
    io->opened_ns = clock_now_ns();
    return status;
}

void io_close(struct io *io)
{
    if (io->ops && io->ops->close)
        io->ops->close(&io->end);
    interop_pool_destroy(io->own);
    interop_pool_destroy(io->staging);
    interop_memory_close(io->memory);
    free(io->last_counts);
    free(io->end.state);
    settings_release(&io->end.settings);
    waiter_close(&io->waiter);
    pthread_mutex_destroy(&io->mutex);
    runtime_release(io->end.runtime);
}

/* ---- Waiting ---- */

static bool failure_lasts(int status)
{
    return status != 0 && status != -EAGAIN && status != -ETIMEDOUT && status != -EREMCHG &&
           status != -ESTALE;
}

void end_note_progress(struct end *end)
{
    io_of(end)->waiting_for = NULL;
}

uint64_t end_waited_ms(const struct end *end)
{
    const struct io *io = io_of(end);
    return io->waiting_for ? (clock_now_ns() - io->waiting_since_ns) / NS_PER_MS : 0;
}

uint32_t end_peer_limit_ms(const struct end *end)
{
    const struct io *io = io_of(end);
    const uint32_t given = io->request.peer_timeout_ms;
    if (given)
        return given == INTEROP_FOREVER ? 0 : given;
    return io->opened_ns ? 0 : end->runtime->timeout_ms;
}

static void wake_by(struct wait *wait, uint64_t at_ns)
{
    wait->until_ns = wait->until_ns ? min_u64(wait->until_ns, at_ns) : at_ns;
}

/* Turns the wait's limit and its polling into a time to wake. Fails past the limit. */
static int time_wait(struct io *io, struct interop_error *error)
{
    struct wait *wait = &io->end.wait;
    const uint64_t now = clock_now_ns();
    if (io->waiting_for != wait->what)
        io->waiting_since_ns = now;
    io->waiting_for = wait->what;
    const uint64_t limit_ns = io->waiting_since_ns + wait->limit_ms * NS_PER_MS;
    if (wait->limit_ms && now >= limit_ns)
        return error_set(error, -ETIME, "%s has %s after %.1f s; %stimeout sets the wait",
                         io->end.name, wait->what, wait->limit_ms / 1e3, io->end.settings.dashes);
    if (wait->limit_ms)
        wake_by(wait, limit_ns);
    if (wait->is_polled)
        wake_by(wait, now + backoff_nap_ns(now - io->waiting_since_ns));
    return -EAGAIN;
}

int io_try(struct io *io, io_step *step, void *context, struct interop_error *error)
{
    if (io->failure.code) {
        *error = io->failure;
        return error->code;
    }
    io->end.wait = (struct wait){.what = "no frame", .is_polled = true};
    int status = step(io, context, error);
    if (status == -EAGAIN)
        status = time_wait(io, error);
    else
        io->waiting_for = NULL;
    if (failure_lasts(status)) {
        error->code = status;
        io->failure = *error;
    }
    return status;
}

static int explain_wait(const struct io *io, const struct wait *wait, uint32_t timeout_ms,
                        struct interop_error *error)
{
    if (wait->needs_release)
        return error_set(error, -ENOBUFS,
                         "every frame of %s is held; release one, or raise %sdepth", io->end.name,
                         io->end.settings.dashes);
    return error_set(error, -ETIMEDOUT, "%s has %s after %u ms", io->end.name, wait->what,
                     timeout_ms);
}

int io_run(struct io *io, uint32_t timeout_ms, io_step *step, void *context,
           struct interop_error *error)
{
    struct interop_error failure;
    uint64_t deadline = timeout_ms == INTEROP_FOREVER ? UINT64_MAX : 0;
    while (!io->waiter.is_interrupted) {
        pthread_mutex_lock(&io->mutex);
        io->end.may_wait = timeout_ms > 0;
        io->end.may_sleep = timeout_ms > 0 || io->waiter.epoll_fd >= 0;
        const int status = io_try(io, step, context, &failure);
        const struct wait wait = io->end.wait;
        waiter_show(&io->waiter, status == -EAGAIN ? &wait : NULL);
        pthread_mutex_unlock(&io->mutex);
        if (status != -EAGAIN) {
            if (status != 0 && error)
                *error = failure;
            return status;
        }
        deadline = deadline ? deadline : clock_deadline(timeout_ms);
        if (clock_now_ns() >= deadline)
            return explain_wait(io, &wait, timeout_ms, error);
        waiter_sleep(&io->waiter, &wait, deadline);
    }
    return error_set(error, -EINTR, "%s is interrupted", io->end.name);
}

int io_fd(struct io *io)
{
    pthread_mutex_lock(&io->mutex);
    const int fd = waiter_fd(&io->waiter);
    pthread_mutex_unlock(&io->mutex);
    return fd;
}

/* ---- Services for hooks ---- */

bool end_is_cancelled(void *end)
{
    const struct io *io = io_of(end);
    return !io->opened_ns && io->request.cancelled && io->request.cancelled(io->request.context);
}

int end_set_memory(struct end *end, const char *id, struct interop_error *error)
{
    struct io *io = io_of(end);
    if (io->memory && strcmp(interop_memory_id(io->memory), id ? id : HOST_MEMORY_ID) == 0)
        return 0;
    if (io->opened_ns)
        return error_set(error, -EXDEV, "%s cannot move from %s to %s", end->name,
                         interop_memory_id(io->memory), id ? id : HOST_MEMORY_ID);
    interop_memory_close(io->memory);
    return interop_memory_open(end->runtime, id, &io->memory, error);
}

void end_notify(struct end *end, enum interop_notice_kind kind, const char *format, ...)
{
    const struct interop_io_request *request = &io_of(end)->request;
    char message[TEXT_LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    if (request->notify)
        request->notify(request->context, &(struct interop_notice){kind, message});
    else
        runtime_log(end->runtime, INTEROP_LOG_WARNING, "%s", message);
}

int end_refuse_video(const struct end *end, const struct interop_video *video, const char *why,
                     struct interop_error *error)
{
    char texts[2][INTEROP_VIDEO_TEXT_SIZE];
    return error_set(error, -EREMCHG, "%s cannot change from %s to %s: %s", end->name,
                     interop_video_text(&end->video, texts[0]), interop_video_text(video, texts[1]),
                     why);
}

void io_get_video(struct io *io, struct interop_video *video)
{
    pthread_mutex_lock(&io->mutex);
    *video = io->end.video;
    pthread_mutex_unlock(&io->mutex);
}
