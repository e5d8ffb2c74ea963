/* SPDX-License-Identifier: MIT */
/* Starting and stopping a resident loop, and learning why it has ended. */
#include "base/backoff.h"
#include "base/error.h"
#include "roce/resident.h"

uint32_t resident_patience_ms(const struct interop_roce_resident *resident)
{
    return resident->receiver->memory->memory.runtime->timeout_ms;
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
        return receiver_explain_silence(resident->receiver, -ETIME, error);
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

int resident_look(struct interop_roce_resident *resident, struct interop_error *error)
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
    /* That code would say that it still runs. */
    return status == -ETIMEDOUT ? error_recode(error, -ETIME) : status;
}

int interop_roce_resident_wait(struct interop_roce_resident *resident, uint32_t timeout_ms,
                               struct interop_error *error)
{
    const struct backoff backoff = backoff_start(timeout_ms);
    int status = 0;
    while ((status = resident_look(resident, error)) == -EAGAIN)
        if (!backoff_pause(&backoff))
            return error_set(error, -ETIMEDOUT, "the loop still runs after %u ms", timeout_ms);
    return status;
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
    if (resident->is_started || resident_look(resident, NULL) == -EAGAIN)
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
        resident_relay_ask_to_stop(&resident->relay);
        resident_relay_join(&resident->relay);
        resident_judge_loan(resident);
        resident->is_started = false;
        SHARED_STORE(resident->queue.shared->control.stop, 1);
    }
    const int status = interop_roce_resident_wait(resident, resident_patience_ms(resident), error);
    if (status != -ETIMEDOUT)
        return status;
    return error_set(error, -EBUSY, "the workload has not ended within %u ms",
                     resident_patience_ms(resident));
}
