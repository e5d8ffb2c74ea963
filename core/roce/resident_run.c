/* SPDX-License-Identifier: MIT */
/* Starting and stopping a resident loop, and borrowing its frames. */
#include "base/clock.h"
#include "base/error.h"
#include "roce/resident.h"

static uint32_t patience_ms(const struct interop_roce_resident *resident)
{
    return resident->receiver->memory->memory.runtime->timeout_ms;
}

static int explain_silence(struct interop_roce_resident *resident, struct interop_error *error)
{
    char text[sizeof error->message] = "";
    if (error)
        interop_roce_receiver_diagnose(resident->receiver, text, sizeof text);
    return error_set(error, -ETIMEDOUT, "%s", *text ? text : "the sensor has sent no new frame");
}

static int explain_ending(struct interop_roce_resident *resident, struct interop_error *error)
{
    const struct interop_resident_report *report = &resident->queue.shared->report;
    const struct interop_error *failure = &resident->relay.failure;
    const uint32_t syndromes = SHARED_LOAD(report->syndromes);
    if (atomic_load(&resident->relay.has_failed))
        return error_set(error, failure->code, "%s", failure->message);
    switch (SHARED_LOAD(report->ending)) {
    case INTEROP_RESIDENT_IDLE:
        return explain_silence(resident, error);
    case INTEROP_RESIDENT_HOST_STALLED:
        return error_set(error, -ECANCELED,
                         "the loop freed the GPU, since this process stalled for %u ms",
                         resident->request.stall_timeout_ms);
    case INTEROP_RESIDENT_QUEUE_ERROR:
        error_write(error, -EIO, syndromes,
                    "the NIC's queue pair failed with syndrome %#x, vendor syndrome %#x; open the "
                    "receiver again",
                    syndromes & UINT8_MAX, syndromes >> 8);
        return -EIO;
    default:
        return 0;
    }
}

/* As interop_roce_resident_wait(), at once and with no message for -EAGAIN. */
static int look(struct interop_roce_resident *resident, struct interop_error *error)
{
    struct interop_error reported;
    reported.code = 0;
    pthread_mutex_lock(&resident->mutex);
    int status = resident->ops.query(resident->loop, &reported);
    if (status == 0)
        status = explain_ending(resident, error);
    else if (status != -EAGAIN)
        status = error_negative(error_from_hook(error, status, &reported, "query"));
    pthread_mutex_unlock(&resident->mutex);
    return status;
}

int interop_roce_resident_wait(struct interop_roce_resident *resident, uint32_t timeout_ms,
                               struct interop_error *error)
{
    const uint64_t since = clock_now_ns();
    for (;;) {
        const uint64_t waited = clock_now_ns() - since;
        const int status = look(resident, error);
        if (status != -EAGAIN)
            return status;
        if (waited >= timeout_ms * NS_PER_MS)
            return error_set(error, -EAGAIN, "the loop still runs");
        if (waited < 2 * NS_PER_MS)
            resident_pause(since);
        else
            clock_sleep_ns(NS_PER_MS);
    }
}

static int launch(struct interop_roce_resident *resident, struct interop_error *error)
{
    SHARED_STORE(resident->queue.shared->control.stop, 0);
    int status = resident_relay_start(&resident->relay, error);
    if (status != 0)
        return status;
    status = CALL_HOOK(error, &resident->ops, launch, resident->loop);
    if (status != 0) {
        resident_relay_ask_to_stop(&resident->relay);
        resident_relay_join(&resident->relay);
    }
    return status;
}

int interop_roce_resident_start(struct interop_roce_resident *resident, struct interop_error *error)
{
    if (resident->is_started || look(resident, NULL) == -EAGAIN)
        return error_set(error, -EALREADY, "the loop has been started; stop it first");
    pthread_mutex_lock(&resident->mutex);
    int status = launch(resident, error);
    pthread_mutex_unlock(&resident->mutex);
    if (status != 0)
        return status;
    resident->is_started = true;
    status = receiver_start_sensor(resident->receiver, error);
    if (status != 0)
        interop_roce_resident_stop(resident, NULL);
    return status;
}

int interop_roce_resident_stop(struct interop_roce_resident *resident, struct interop_error *error)
{
    if (!resident->loop)
        return 0;
    if (resident->is_started) {
        receiver_stop_sensor(resident->receiver);
        SHARED_STORE(resident->queue.shared->control.stop, 1);
        resident_relay_ask_to_stop(&resident->relay);
        resident_relay_join(&resident->relay);
        resident->is_started = false;
    }
    const int status = interop_roce_resident_wait(resident, patience_ms(resident), error);
    if (status != -EAGAIN)
        return status;
    return error_set(error, -EBUSY, "the workload has not ended within %u ms",
                     patience_ms(resident));
}

/* Waits until the GPU has written `value`. -EAGAIN, with no message: it has not, and still runs. */
static int await(struct interop_roce_resident *resident, const uint32_t *word, uint32_t value,
                 uint32_t timeout_ms, struct interop_error *error)
{
    const uint64_t since = clock_now_ns();
    for (;; resident_pause(since)) {
        const bool is_late = clock_now_ns() - since >= timeout_ms * NS_PER_MS;
        const int status = SHARED_LOAD(*word) == value ? 0 : look(resident, error);
        if (SHARED_LOAD(*word) == value)
            return 0;
        if (status == 0)
            return error_set(error, -ESHUTDOWN, "the loop does not run");
        if (status != -EAGAIN || is_late)
            return status;
    }
}

static int borrow(struct interop_roce_resident *resident, uint32_t timeout_ms,
                  struct interop_error *error)
{
    struct resident_shared *shared = resident->queue.shared;
    const uint32_t wanted = SHARED_LOAD(shared->control.released) + 1;
    SHARED_STORE(shared->control.wanted, wanted);
    const int status = await(resident, &shared->report.lent, wanted, timeout_ms, error);
    if (status != 0)
        return status == -EAGAIN ? explain_silence(resident, error) : status;
    resident->frame = (struct interop_frame){
        .memory = resident->receiver->memory,
        .address = SHARED_LOAD(shared->report.slot.frame),
        .format = resident->receiver->request.format,
        .sequence = SHARED_LOAD(shared->report.slot.sequence),
        .timestamp_ns = clock_now_ns(),
    };
    resident->is_held = true;
    return 0;
}

/* A request outlasts its timeout, so the GPU may have chosen the frame long ago. */
static bool has_expired(const struct interop_roce_resident *resident)
{
    const uint64_t frames = SHARED_LOAD(resident->queue.shared->report.counts.frames);
    const uint64_t later = frames - 1 - resident->frame.sequence;
    return later > 0 && later + 1 >= resident->receiver->ring.geometry.pages;
}

int interop_roce_resident_acquire(struct interop_roce_resident *resident, uint32_t timeout_ms,
                                  const struct interop_frame **frame, struct interop_error *error)
{
    const uint64_t since = clock_now_ns();
    *frame = NULL;
    if (!resident->lends)
        return error_set(error, -EINVAL, "this loop's frames go to its workload");
    if (resident->is_held)
        return error_set(error, -EBUSY, "release the frame that is held first");
    int status = borrow(resident, timeout_ms, error);
    while (status == 0 && has_expired(resident)) {
        status = interop_roce_resident_release(resident, &resident->frame, error);
        if (status != 0 && status != -ESTALE)
            return status;
        const uint64_t waited_ms = (clock_now_ns() - since) / NS_PER_MS;
        status = waited_ms < timeout_ms ? borrow(resident, timeout_ms - (uint32_t)waited_ms, error)
                                        : explain_silence(resident, error);
    }
    *frame = status == 0 ? &resident->frame : NULL;
    return status;
}

int interop_roce_resident_release(struct interop_roce_resident *resident,
                                  const struct interop_frame *frame, struct interop_error *error)
{
    struct resident_shared *shared = resident->queue.shared;
    const uint32_t released = SHARED_LOAD(shared->control.wanted);
    if (!resident->is_held || frame != &resident->frame)
        return error_set(error, -EINVAL, "this frame is not one that is held");
    resident->is_held = false;
    SHARED_STORE(shared->control.released, released);
    const int status =
        await(resident, &shared->report.settled, released, patience_ms(resident), error);
    if (status == -EAGAIN)
        return error_set(error, -ETIMEDOUT, "the GPU gave no verdict on the frame within %u ms",
                         patience_ms(resident));
    if (status != 0 || SHARED_LOAD(shared->report.slot.verdict) == INTEROP_RESIDENT_INTACT)
        return status;
    return error_set(error, -ESTALE,
                     "the frame may have been overwritten while it was held; release frames "
                     "sooner, or use more pages than %u",
                     resident->receiver->ring.geometry.pages);
}
