/* SPDX-License-Identifier: MIT */
#include "io/plugin/runner.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/thread.h"
#include "video/video.h"

#include <stdlib.h>

/* ---- What the plugin may call ---- */

static struct runner *runner_of(const struct interop_port *port)
{
    return CONTAINER_OF(port, struct runner, port);
}

static const char *port_setting(const struct interop_port *port, const char *key)
{
    return key ? setting_text(&runner_of(port)->settings, key) : NULL;
}

__attribute__((format(printf, 2, 3))) static void port_notify(const struct interop_port *port,
                                                              const char *format, ...)
{
    struct runner *runner = runner_of(port);
    char message[TEXT_LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&runner->mutex);
    if (runner->end)
        end_notify(runner->end, INTEROP_NOTICE_OTHER, "%s", message);
    pthread_mutex_unlock(&runner->mutex);
}

static uint32_t port_is_cancelled(const struct interop_port *port)
{
    return runner_of(port)->is_cancelled;
}

/* ---- On the thread ---- */

static int agree_on(struct runner *runner, const struct interop_video *video,
                    struct interop_error *error)
{
    const struct interop_kind_ops *ops = &runner->kind->ops;
    const struct interop_video described = video_with_layout(&runner->agreed, video);
    if (!ops->set_video ||
        (interop_video_same_picture(video, &runner->agreed) && video_equal(video, &described)))
        return 0;
    const int status = CALL_HOOK(error, ops, set_video, runner->handle, video);
    if (status == 0)
        runner->agreed = *video;
    return status;
}

static int finish(struct runner *runner, struct interop_error *error)
{
    const struct interop_kind_ops *ops = &runner->kind->ops;
    if (runner->has_finished || runner->port.role != INTEROP_ROLE_SINK || !ops->finish)
        return 0;
    runner->has_finished = true;
    pthread_mutex_lock(&runner->mutex);
    const struct interop_error cause = runner->cause;
    pthread_mutex_unlock(&runner->mutex);
    return CALL_HOOK(error, ops, finish, runner->handle, cause.code ? cause.message : NULL);
}

static int perform(struct runner *runner, struct job *job)
{
    const struct interop_kind_ops *ops = &runner->kind->ops;
    struct interop_error *error = &job->error;
    int status = 0;
    switch (job->type) {
    case JOB_OPEN:
        status = CALL_HOOK(error, ops, open, runner->kind->plugin->state, &runner->port,
                           &runner->handle);
        runner->is_open = status == 0;
        runner->agreed = runner->port.video;
        return status;
    case JOB_READ:
        return CALL_HOOK(error, ops, read, runner->handle, &job->view);
    case JOB_WRITE:
        /* The caller may have given up on a change of video that the plugin then made. */
        status = agree_on(runner, &job->view.video, error);
        return status ? status : CALL_HOOK(error, ops, write, runner->handle, &job->view);
    case JOB_SET_VIDEO:
        return agree_on(runner, &job->view.video, error);
    default:
        return finish(runner, error);
    }
}

static void destroy(struct runner *runner)
{
    if (runner->job.frame)
        interop_frame_release(&runner->job.frame->base);
    wakeup_close(&runner->done);
    wakeup_close(&runner->cancel);
    pthread_cond_destroy(&runner->changed);
    pthread_mutex_destroy(&runner->mutex);
    free(runner);
}

static bool await_job(struct runner *runner)
{
    pthread_mutex_lock(&runner->mutex);
    while (!runner->is_busy && !runner->is_closing)
        pthread_cond_wait(&runner->changed, &runner->mutex);
    const bool has_job = runner->is_busy;
    pthread_mutex_unlock(&runner->mutex);
    return has_job;
}

static void *run(void *context)
{
    struct runner *runner = context;
    struct interop_runtime *runtime = runner->kind->plugin->runtime;
    while (await_job(runner)) {
        runner->job.status = perform(runner, &runner->job);
        pthread_mutex_lock(&runner->mutex);
        runner->is_busy = false;
        pthread_mutex_unlock(&runner->mutex);
        wakeup_signal(&runner->done);
    }
    if (runner->is_open) {
        (void)finish(runner, NULL);
        runner->kind->ops.close(runner->handle);
    }
    pthread_mutex_lock(&runner->mutex);
    const bool is_left_behind = !runner->end;
    runner->has_ended = true;
    pthread_cond_broadcast(&runner->changed);
    pthread_mutex_unlock(&runner->mutex);
    if (is_left_behind) {
        settings_release(&runner->settings);
        destroy(runner);
        runtime_release(runtime);
    }
    return NULL;
}

/* ---- On the caller's ---- */

int runner_create(struct end *end, const struct plugin_kind *kind, struct runner **runner,
                  struct interop_error *error)
{
    struct runner *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory(error);
    *made = (struct runner){.done = WAKEUP_CLOSED,
                            .kind = kind,
                            .settings = end->settings,
                            .cancel = WAKEUP_CLOSED,
                            .end = end};
    pthread_mutex_init(&made->mutex, NULL);
    condition_init(&made->changed);
    int status = wakeup_open(&made->done, error);
    if (status == 0)
        status = wakeup_open(&made->cancel, error);
    made->port = (struct interop_port){
        .struct_size = sizeof made->port,
        .role = end->is_source ? INTEROP_ROLE_SOURCE : INTEROP_ROLE_SINK,
        .name = end->name,
        .argument = end->argument,
        .setting = port_setting,
        .notify = port_notify,
        .is_cancelled = port_is_cancelled,
        .cancel_fd = made->cancel.fd,
    };
    if (status == 0)
        status = thread_start(&made->thread, "interop-kind", run, made, error);
    if (status == 0)
        *runner = made;
    else
        destroy(made);
    return status;
}

/* The port's strings lie in the arena of the settings, so the thread takes that over. */
static void leave_behind(struct runner *runner)
{
    struct end *end = runner->end;
    end_notify(end, INTEROP_NOTICE_OTHER, "%s is stuck in the plugin %s, and is left unclosed",
               end->name, runner->kind->plugin->name);
    runner->settings.arena = end->settings.arena;
    end->settings.arena = (struct arena){0};
    runtime_retain(end->runtime);
    pthread_detach(runner->thread);
    runner->end = NULL;
}

void runner_close(struct runner *runner)
{
    if (!runner)
        return;
    const uint64_t deadline = clock_deadline(runner->kind->plugin->runtime->timeout_ms);
    runner_cancel(runner);
    pthread_mutex_lock(&runner->mutex);
    runner->is_closing = true;
    pthread_cond_broadcast(&runner->changed);
    while (!runner->has_ended && condition_wait_until(&runner->changed, &runner->mutex, deadline))
        continue;
    const bool has_ended = runner->has_ended;
    if (!has_ended)
        leave_behind(runner);
    pthread_mutex_unlock(&runner->mutex);
    if (has_ended) {
        pthread_join(runner->thread, NULL);
        destroy(runner);
    }
}

void runner_begin(struct runner *runner)
{
    pthread_mutex_lock(&runner->mutex);
    runner->is_busy = true;
    pthread_mutex_unlock(&runner->mutex);
    pthread_cond_broadcast(&runner->changed);
}

bool runner_is_idle(struct runner *runner)
{
    wakeup_clear(&runner->done);
    pthread_mutex_lock(&runner->mutex);
    const bool is_idle = !runner->is_busy;
    pthread_mutex_unlock(&runner->mutex);
    return is_idle;
}

void runner_cancel(struct runner *runner)
{
    runner->is_cancelled = true;
    wakeup_signal(&runner->cancel);
}

void runner_set_cause(struct runner *runner, const struct interop_error *cause)
{
    pthread_mutex_lock(&runner->mutex);
    runner->cause = *cause;
    pthread_mutex_unlock(&runner->mutex);
}
