/* SPDX-License-Identifier: MIT */
/* A mapper into a device that the application made, and the order of the two sides' work. */
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/text.h"
#include "frame/free_list.h"
#include "io/mapper/mapper.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_OPEN_COPIES 4

/* A timeline's values must rise, so one stream signals it and one waits for the other. */
enum {
    READY,
    DONE,
    TIMELINES
};

struct timeline {
    int fd;
    bool is_imported;
    uint64_t semaphore;
    void *stream;
    uint64_t value; /* the last that was queued */
};

struct device_mapper {
    struct interop_mapper mapper;
    struct interop_mapper_device device;
    struct interop_pool *copies;
    struct memory memory; /* whose streams use the timelines: the first GPU memory that came */
    struct interop_error unshared; /* why they cannot, or code 0 */
    struct timeline timelines[TIMELINES];
    void *event; /* passes a failure of the READY stream on to the DONE stream; or NULL */
};

static struct device_mapper *device_of(struct interop_mapper *mapper)
{
    return CONTAINER_OF(mapper, struct device_mapper, mapper);
}

/* ---- Imports ---- */

static int import_pool(struct interop_mapper *mapper, struct import *import,
                       const struct place *place, struct interop_error *error)
{
    const struct interop_mapper_device *device = &device_of(mapper)->device;
    struct interop_external_memory memory = {.length = place->segment.length, .fd = place->fd};
    memcpy(&memory.origin, place->segment.handle, sizeof memory.origin);
    if (place->fd < 0) {
        memory.host = address_pointer(place->address);
        memory.length = import->pool->buffers.length;
    }
    return CALL_HOOK(error, device, import, device->context, &memory, &import->handle);
}

static int await_device(const struct device_mapper *self, uint64_t done, uint32_t timeout_ms,
                        struct interop_error *error)
{
    return done ? CALL_HOOK(error, &self->device, wait, self->device.context, done, timeout_ms) : 0;
}

static bool release(struct interop_mapper *mapper, struct import *import, uint32_t timeout_ms)
{
    const struct device_mapper *self = device_of(mapper);
    if (await_device(self, import->done, timeout_ms, NULL) == -ETIMEDOUT)
        return false;
    self->device.release(self->device.context, import->handle);
    return true;
}

static int copy(struct interop_mapper *mapper, const struct import *import, uint64_t offset,
                void *bytes, uint32_t length, bool is_write, struct interop_error *error)
{
    const struct interop_mapper_device *device = &device_of(mapper)->device;
    return CALL_HOOK(error, device, copy, device->context, import->handle, import->offset + offset,
                     bytes, length, is_write, mapper->runtime->timeout_ms);
}

static void close_timeline(const struct memory *memory, const struct timeline *timeline)
{
    const bool is_idle =
        !timeline->stream || memory_finish_stream(memory, timeline->stream, NULL) != -ETIMEDOUT;
    if (timeline->stream)
        memory->queue->stream_destroy(memory->handle, timeline->stream);
    if (timeline->is_imported && is_idle)
        memory->queue->semaphore_destroy(memory->handle, timeline->semaphore);
    if (timeline->fd >= 0)
        close(timeline->fd);
}

static void destroy(struct interop_mapper *mapper)
{
    struct device_mapper *self = device_of(mapper);
    for (int i = 0; i < TIMELINES; i++)
        close_timeline(&self->memory, &self->timelines[i]);
    if (self->event)
        self->memory.queue->event_destroy(self->memory.handle, self->event);
    memory_close(&self->memory);
    interop_pool_destroy(self->copies);
    free(self);
}

static bool is_busy(struct interop_mapper *mapper)
{
    for (const struct import *import = mapper->imports; import; import = import->next)
        if (await_device(device_of(mapper), import->done, 0, NULL) != 0)
            return true;
    return false;
}

static const struct mapper_ops device_ops = {import_pool, release, copy, destroy, is_busy};

int interop_mapper_create_for_device(struct interop_runtime *runtime,
                                     const struct interop_mapper_device *device,
                                     struct interop_mapper **mapper, struct interop_error *error)
{
    struct interop_mapper_device taken;
    if (!runtime || !mapper)
        return error_set(error, -EINVAL, "the runtime or the place for the mapper is NULL");
    *mapper = NULL;
    if (sized_copy(&taken, sizeof taken, device, SIZE_THROUGH(struct interop_mapper_device, wait),
                   "the device", error) != 0)
        return -EINVAL;
    if (!taken.import || !taken.release || !taken.copy || !taken.wait)
        return error_set(error, -EINVAL, "the device lacks one of its four hooks");
    struct device_mapper *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    mapper_init(&made->mapper, &device_ops, runtime);
    interop_uuid_text(taken.uuid, made->mapper.uuid);
    made->device = taken;
    made->timelines[READY].fd = fcntl(taken.ready_fd, F_DUPFD_CLOEXEC, 0);
    made->timelines[DONE].fd = fcntl(taken.done_fd, F_DUPFD_CLOEXEC, 0);
    if (made->timelines[READY].fd < 0 || made->timelines[DONE].fd < 0)
        error_write(&made->unshared, -EOPNOTSUPP, 0, "the device cannot share semaphores");
    *mapper = &made->mapper;
    return 0;
}

/* ---- Order ---- */

static void open_timelines(struct device_mapper *self, const struct memory *of_frame)
{
    const struct memory *memory = &self->memory;
    struct interop_error *why = &self->unshared;
    int status = memory_open(&self->memory, of_frame->runtime, of_frame->id, why);
    for (struct timeline *it = self->timelines; status == 0 && it < self->timelines + TIMELINES;
         it++) {
        status =
            CALL_HOOK(why, memory->queue, semaphore_import, memory->handle, it->fd, &it->semaphore);
        it->is_imported = status == 0;
        if (status == 0)
            status = CALL_HOOK(why, memory->queue, stream_create, memory->handle, &it->stream);
    }
    if (status == 0)
        status = CALL_HOOK(why, memory->queue, event_create, memory->handle, 0, &self->event);
    why->code = status;
}

/* Why the host has to order the work on this frame, or NULL. */
static const char *needs_host(struct device_mapper *self, const struct interop_frame *frame)
{
    const struct memory *memory = &frame->memory->memory;
    if (memory_is_host(memory))
        return "the frame is in host memory, which has no streams";
    if (!memory->queue || !memory->queue->semaphore_import)
        return "the frame's memory cannot share semaphores";
    if (!self->unshared.code && !self->memory.plugin && memory->runtime == self->mapper.runtime)
        open_timelines(self, memory);
    if (self->unshared.code)
        return self->unshared.message;
    return memory_is_same(memory, &self->memory) ? NULL : "the semaphores serve another memory";
}

static int signal_ready(struct device_mapper *self, struct interop_mapper_use *use,
                        struct interop_error *error)
{
    struct interop_mapper_stats *stats = &self->mapper.stats;
    struct timeline *ready = &self->timelines[READY];
    const struct memory *memory = &self->memory;
    const uint32_t timeout_ms = self->mapper.runtime->timeout_ms;
    const char *reason = needs_host(self, use->copy ? use->copy : use->frame);
    if (reason) {
        stats->host_waits++;
        text_format(stats->host_wait_reason, sizeof stats->host_wait_reason, "%s", reason);
        return interop_frame_wait(use->frame, INTEROP_NO_STREAM, timeout_ms, error);
    }
    int status = interop_frame_wait(use->frame, ready->stream, timeout_ms, error);
    if (status == 0)
        status = CALL_HOOK(error, memory->queue, semaphore_signal, memory->handle, ready->stream,
                           ready->semaphore, ready->value + 1);
    if (status == 0)
        use->ready = ++ready->value;
    return status;
}

/*
 * READY is signalled even if a frame's writer has failed, so that the device's queue goes on. What
 * the device writes then may be made from garbage, so it takes on the READY stream's failure.
 */
static int inherit_failure(const struct device_mapper *self, const struct interop_mapper_use *use,
                           struct interop_error *error)
{
    const struct timeline *ready = &self->timelines[READY];
    const struct memory *memory = &self->memory;
    if (!ready->value || !(use->flags & INTEROP_MAPPER_WRITE))
        return 0;
    if (!use->ready)
        return memory_finish_stream(memory, ready->stream, error);
    const int status =
        CALL_HOOK(error, memory->queue, event_record, memory->handle, self->event, ready->stream);
    return status ? status
                  : CALL_HOOK(error, memory->queue, event_wait, memory->handle, self->event,
                              self->timelines[DONE].stream);
}

static int queue_after_done(const struct device_mapper *self, const struct interop_mapper_use *use,
                            uint64_t done, struct interop_error *error)
{
    const struct timeline *timeline = &self->timelines[DONE];
    const struct memory *memory = &self->memory;
    int status = CALL_HOOK(error, memory->queue, semaphore_wait, memory->handle, timeline->stream,
                           timeline->semaphore, done);
    if (status == 0)
        status = inherit_failure(self, use, error);
    return status ? status : interop_frame_record(use->frame, timeline->stream, error);
}

static int follow_done(const struct device_mapper *self, struct interop_mapper_use *use,
                       uint64_t done, struct interop_error *error)
{
    const int queued = use->ready ? queue_after_done(self, use, done, error) : 0;
    if (use->ready && queued == 0)
        return 0;
    /* No stream holds the buffer back, so the host must. */
    const int status =
        await_device(self, done, self->mapper.runtime->timeout_ms, queued ? NULL : error);
    /* The device may still be at work, so the buffer must not be used again. */
    if (status == -ETIMEDOUT)
        *use = (struct interop_mapper_use){0};
    if (queued != 0)
        return queued;
    return status ? status : inherit_failure(self, use, error);
}

/* ---- Uses ---- */

/* Gives use->copy a frame of host memory with the same bytes. */
static int make_copy(struct device_mapper *self, struct interop_mapper_use *use,
                     struct interop_error *error)
{
    const struct interop_frame *frame = use->frame;
    struct interop_runtime *runtime = self->mapper.runtime;
    struct frame *made = NULL;
    if (self->copies && self->copies->video.size < frame->video.size) {
        interop_pool_destroy(self->copies);
        self->copies = NULL;
    }
    int status = self->copies ? 0
                              : free_list_create(runtime, HOST_MEMORY_ID, &frame->video,
                                                 MOST_OPEN_COPIES, 0, &self->copies, error);
    if (status == 0 && free_list_take(self->copies, &made, error) != 0)
        status = error_set(error, -ENOBUFS, "more than %d frames would be copies at once",
                           MOST_OPEN_COPIES);
    if (status != 0)
        return status;
    use->copy = &made->base;
    frame_set_video(made, &frame->video);
    return interop_frame_copy(&made->base, frame, error);
}

static struct import *find_or_copy(struct device_mapper *self, struct interop_mapper_use *use,
                                   struct interop_error *error)
{
    struct interop_mapper_stats *stats = &self->mapper.stats;
    struct interop_error why;
    struct import *import = NULL;
    const bool may_write = use->flags & INTEROP_MAPPER_WRITE;
    if (use->frame->flags & INTEROP_FRAME_VOLATILE)
        error_write(&why, -EOPNOTSUPP, 0, "a device may overwrite the frame while it is in use");
    else
        import = mapper_find_frame(&self->mapper, frame_of(use->frame), may_write, &why);
    if (import || make_copy(self, use, error) != 0)
        return import;
    text_format(stats->copy_reason, sizeof stats->copy_reason, "%s", why.message);
    import = mapper_find_frame(&self->mapper, frame_of(use->copy), true, error);
    stats->copies += import != NULL;
    if (!import)
        error_prefix(error, "%s, and a copy cannot be mapped either", why.message);
    return import;
}

static void close_use(struct interop_mapper_use *use)
{
    interop_frame_release(use->copy);
    interop_frame_release(use->frame);
    *use = (struct interop_mapper_use){0};
}

int interop_mapper_begin(struct interop_mapper *mapper, const struct interop_frame *frame,
                         uint32_t flags, struct interop_mapper_use *use,
                         struct interop_error *error)
{
    struct interop_error ignored;
    error = error ? error : &ignored;
    if (!mapper || mapper->ops != &device_ops || !frame || !use || (flags & ~INTEROP_MAPPER_WRITE))
        return error_set(error, -EINVAL, "it takes a mapper into a device, a frame and a use");
    *use = (struct interop_mapper_use){0};
    if ((flags & INTEROP_MAPPER_WRITE) && !mapper_is_empty(frame))
        return error_set(error, -EINVAL,
                         "a frame that has been read, written or published cannot be written");
    *use = (struct interop_mapper_use){.frame = interop_frame_retain(frame), .flags = flags};
    struct import *import = find_or_copy(device_of(mapper), use, error);
    const int status =
        import ? signal_ready(device_of(mapper), use, error) : error_negative(error->code);
    if (!import || status != 0) {
        close_use(use);
        return status;
    }
    use->import = import->handle;
    use->offset =
        import->offset + (use->copy ? use->copy : frame)->address - import->pool->buffers.address;
    import->open_uses++;
    mapper->stats.frames++;
    return 0;
}

int interop_mapper_end(struct interop_mapper *mapper, struct interop_mapper_use *use, uint64_t done,
                       struct interop_error *error)
{
    struct import *import = mapper && mapper->ops == &device_ops && use ? mapper->imports : NULL;
    while (import && (import->handle != use->import || import->open_uses == 0))
        import = import->next;
    if (!import)
        return error_set(error, -EINVAL, "this mapper has not begun that use, or has ended it");
    import->open_uses--;
    import->done = max_u64(import->done, done);
    int status = done ? follow_done(device_of(mapper), use, done, error) : 0;
    if (status == 0 && done && use->copy && (use->flags & INTEROP_MAPPER_WRITE))
        status = interop_memory_copy(use->frame->memory, use->frame->address, use->copy->memory,
                                     use->copy->address, use->frame->video.size, error);
    /* A copy was checked when it was made, and the device has read nothing else. */
    if (status == 0 && !use->copy)
        status = interop_frame_check(use->frame, error);
    close_use(use);
    return status;
}
