/* SPDX-License-Identifier: MIT */
/* Opening and closing a channel: the request, and the start and end of its thread. */
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/thread.h"
#include "channel/climb.h"
#include "channel/engine.h"
#include "survey/survey.h"

#include <stdlib.h>
#include <string.h>

#define ALL_RUNGS (INTEROP_RUNG_BIT(RUNG_LIMIT) - INTEROP_RUNG_BIT(INTEROP_RUNG_RDMA_DMABUF))
#define ALL_FLAGS                                                                                  \
    (INTEROP_CHANNEL_REQUIRE_VERIFIED | INTEROP_CHANNEL_SHAREABLE | INTEROP_CHANNEL_NO_WATCHDOG)

/* Time for the engine to end its step and clean up. A caller that has cancelled waits no longer. */
#define CANCEL_PATIENCE_MS 1000

static int check_request(const struct interop_channel_request *request, struct interop_error *error)
{
    const size_t id_size = ID_SIZE;
    const struct {
        bool broken;
        const char *text;
    } rules[] = {
        {!request->device || !*request->device, "needs a device"},
        {request->device && strlen(request->device) >= id_size, "has too long a device id"},
        {request->memory && strlen(request->memory) >= id_size, "has too long a memory id"},
        {!interop_direction_name(request->direction), "needs a direction: capture or playout"},
        {request->depth > INTEROP_CHANNEL_MAX_DEPTH, "has a depth above 64"},
        {(unsigned)request->delivery > INTEROP_DELIVERY_NEWEST_ONLY, "has an unknown delivery"},
        {(request->rungs & ~ALL_RUNGS) != 0, "has an unknown rung; use INTEROP_RUNG_BIT()"},
        {(request->flags & ~ALL_FLAGS) != 0, "has an unknown flag"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].broken)
            return error_set(error, -EINVAL, "the channel request %s", rules[i].text);
    return 0;
}

static int take_request(struct interop_channel_request *copy,
                        const struct interop_channel_request *request, struct interop_error *error)
{
    int status = sized_copy(copy, sizeof *copy, request,
                            SIZE_THROUGH(struct interop_channel_request, context),
                            "the channel request", error);
    if (status == 0)
        status = check_request(copy, error);
    if (status != 0)
        return status;
    const struct interop_survey_request asked = {.struct_size = sizeof asked,
                                                 .format = copy->format};
    struct interop_survey_request settled;
    status = survey_take_request(&settled, &asked, error);
    copy->format = settled.format;
    copy->memory = copy->memory ? copy->memory : HOST_MEMORY_ID;
    copy->depth = copy->depth ? copy->depth : INTEROP_CHANNEL_DEFAULT_DEPTH;
    copy->rungs = copy->rungs ? copy->rungs : ALL_RUNGS;
    return status;
}

/* Needs destroy() even if it fails. */
static int init(struct interop_channel *channel, struct interop_runtime *runtime,
                const struct interop_channel_request *request, struct interop_error *error)
{
    runtime_retain(runtime);
    channel->runtime = runtime;
    channel->request = *request;
    text_format(channel->device, sizeof channel->device, "%s", request->device);
    text_format(channel->memory_id, sizeof channel->memory_id, "%s", request->memory);
    channel->request.device = channel->device;
    channel->request.memory = channel->memory_id;
    pthread_mutex_init(&channel->life.mutex, NULL);
    condition_init(&channel->life.changed);
    const int bell = doorbell_init(&channel->doorbell, error);
    const int exchange = exchange_init(&channel->exchange, request->direction, channel->slots,
                                       request->depth, &channel->doorbell, error);
    return exchange ? exchange : bell;
}

static void destroy(struct interop_channel *channel)
{
    exchange_destroy(&channel->exchange);
    doorbell_destroy(&channel->doorbell);
    pthread_cond_destroy(&channel->life.changed);
    pthread_mutex_destroy(&channel->life.mutex);
    runtime_release(channel->runtime);
    free(channel);
}

/* Returns whether the application has given up on the channel. */
static bool enter_phase(struct life *life, enum phase phase)
{
    pthread_mutex_lock(&life->mutex);
    life->phase = phase;
    const bool abandoned = life->abandoned;
    pthread_cond_broadcast(&life->changed);
    pthread_mutex_unlock(&life->mutex);
    return abandoned;
}

static void *live(void *context)
{
    struct interop_channel *channel = context;
    if (engine_open(channel, &channel->life.error) == 0) {
        enter_phase(&channel->life, PHASE_OPEN);
        engine_run(channel);
    }
    engine_close(channel);
    if (enter_phase(&channel->life, PHASE_ENDED))
        destroy(channel);
    return NULL;
}

/*
 * Waits, with the mutex, for the engine to reach `goal`, and gives each of its steps `patience_ms`.
 * Fails with -ETIMEDOUT or -ECANCELED.
 */
static int outwait(struct life *life, enum phase goal, uint64_t patience_ms, struct cancel cancel)
{
    life->heartbeat_ns = clock_now_ns();
    while (life->phase < goal) {
        const uint64_t deadline = life->heartbeat_ns + patience_ms * NS_PER_MS;
        if (clock_now_ns() >= deadline)
            return -ETIMEDOUT;
        if (cancel_is_wanted(&cancel))
            return -ECANCELED;
        condition_wait_until(&life->changed, &life->mutex,
                             min_u64(deadline, clock_deadline(CANCEL_CHECK_MS)));
    }
    return 0;
}

/* Ends the engine and frees the channel, or leaves that to an engine that takes too long. */
static void end(struct interop_channel *channel, uint64_t patience_ms)
{
    struct life *life = &channel->life;
    life->closing = true;
    doorbell_ring(&channel->doorbell);
    pthread_mutex_lock(&life->mutex);
    const bool ended = outwait(life, PHASE_ENDED, patience_ms, (struct cancel){0}) == 0;
    life->abandoned = !ended;
    if (!ended)
        pthread_detach(life->thread);
    pthread_mutex_unlock(&life->mutex);
    if (!ended)
        return;
    pthread_join(life->thread, NULL);
    destroy(channel);
}

static int await_opening(struct interop_channel *channel, struct interop_error *error)
{
    struct life *life = &channel->life;
    const uint32_t timeout_ms = channel->runtime->timeout_ms;
    const struct cancel cancel = {channel->request.cancelled, channel->request.context};
    pthread_mutex_lock(&life->mutex);
    int status = outwait(life, PHASE_OPEN, timeout_ms, cancel);
    const enum phase phase = life->phase;
    pthread_mutex_unlock(&life->mutex);
    if (phase == PHASE_OPEN)
        return 0;
    if (status == -ETIMEDOUT) {
        error_write(error, status, 0, "%s did not answer within %u ms while it was proved",
                    channel->device, timeout_ms);
    } else if (status == -ECANCELED) {
        error_write(error, status, 0, "the proof of %s was cancelled", channel->device);
    } else {
        status = error_negative(life->error.code);
        if (error)
            *error = life->error;
    }
    end(channel, status == -ECANCELED ? min_u64(timeout_ms, CANCEL_PATIENCE_MS) : 0);
    return status;
}

int interop_channel_open(struct interop_runtime *runtime,
                         const struct interop_channel_request *request,
                         struct interop_channel **channel, struct interop_error *error)
{
    struct interop_channel_request taken;
    if (!runtime || !channel)
        return error_set(error, -EINVAL, "the runtime or the place for the channel is NULL");
    *channel = NULL;
    int status = take_request(&taken, request, error);
    if (status != 0)
        return status;
    struct interop_channel *made = aligned_alloc(_Alignof(struct interop_channel), sizeof *made);
    if (!made)
        return error_no_memory(error);
    memset(made, 0, sizeof *made);
    status = init(made, runtime, &taken, error);
    if (status == 0)
        status = climb_survey(made, error);
    if (status == 0)
        status = thread_start(&made->life.thread, "interop-channel", live, made, error);
    if (status != 0) {
        destroy(made);
        return status;
    }
    status = await_opening(made, error);
    if (status == 0)
        *channel = made;
    return status;
}

void interop_channel_close(struct interop_channel *channel)
{
    if (channel)
        end(channel, channel->runtime->timeout_ms);
}
