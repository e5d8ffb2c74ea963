/* SPDX-License-Identifier: MIT */
/* Opening and closing a channel: the request, and the start and end of its thread. */
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/thread.h"
#include "channel/engine.h"
#include "channel/rungs.h"
#include "survey/survey.h"

#include <stdlib.h>
#include <string.h>

#define ALL_RUNGS (INTEROP_RUNG_BIT(RUNG_LIMIT) - INTEROP_RUNG_BIT(INTEROP_RUNG_RDMA_DMABUF))
#define ALL_FLAGS                                                                                  \
    (INTEROP_CHANNEL_REQUIRE_VERIFIED | INTEROP_CHANNEL_SHAREABLE | INTEROP_CHANNEL_NO_WATCHDOG |  \
     INTEROP_CHANNEL_CHECK_FULL)

/* Time for the engine to end its step and clean up. A caller that has cancelled waits no longer. */
#define CANCEL_TIMEOUT_MS 1000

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
        {(request->flags & INTEROP_CHANNEL_NO_WATCHDOG) &&
             (request->flags & INTEROP_CHANNEL_CHECK_FULL),
         "asks for no checks and for full ones"},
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
    const struct interop_survey_request asked = {
        .struct_size = sizeof asked, .format = copy->format, .video = copy->video};
    struct interop_survey_request settled;
    status = survey_take_request(&settled, &asked, error);
    copy->format = settled.format;
    copy->memory = copy->memory ? copy->memory : HOST_MEMORY_ID;
    copy->rungs = copy->rungs ? copy->rungs : ALL_RUNGS;
    return status;
}

/* Needs destroy() even if it fails. */
static int init(struct interop_channel *channel, struct interop_runtime *runtime,
                const struct interop_channel_request *request,
                const struct channel_options *options, struct interop_error *error)
{
    runtime_retain(runtime);
    channel->runtime = runtime;
    channel->request = *request;
    channel->options = *options;
    channel->options.pools = NULL;
    channel->candidates = options->known_rungs;
    channel->life.is_paused = options->is_paused;
    for (uint32_t i = 0; i < options->pool_count; i++)
        foreign_pools_add(&channel->upstream, options->pools[i]);
    text_format(channel->device, sizeof channel->device, "%s", request->device);
    text_format(channel->memory_id, sizeof channel->memory_id, "%s", request->memory);
    channel->request.device = channel->device;
    channel->request.memory = channel->memory_id;
    pthread_mutex_init(&channel->life.mutex, NULL);
    condition_init(&channel->life.changed);
    const int bell = doorbell_init(&channel->doorbell, error);
    const int exchange = exchange_init(&channel->exchange, request->direction, channel->slots,
                                       options->first_sequence, &channel->doorbell, error);
    return exchange ? exchange : bell;
}

static void destroy(struct interop_channel *channel)
{
    for (uint32_t i = 0; i < INTEROP_CHANNEL_MAX_DEPTH && channel->slots[i].frame.ops; i++)
        frame_destroy(&channel->slots[i].frame);
    frame_pool_finish(&channel->pool);
    exchange_destroy(&channel->exchange);
    doorbell_destroy(&channel->doorbell);
    pthread_cond_destroy(&channel->life.changed);
    pthread_mutex_destroy(&channel->life.mutex);
    runtime_release(channel->runtime);
    free(channel);
}

static struct interop_channel *channel_of(const struct frame_pool *pool)
{
    return CONTAINER_OF(pool, struct interop_channel, pool);
}

static void destroy_pool(struct frame_pool *pool)
{
    destroy(channel_of(pool));
}

static int reserve(struct frame_pool *pool, uint32_t index, uint32_t timeout_ms,
                   struct interop_error *error)
{
    struct interop_channel *channel = channel_of(pool);
    return exchange_reserve(&channel->exchange, &channel->slots[index], timeout_ms, error);
}

static void unreserve(struct frame_pool *pool, uint32_t index)
{
    struct interop_channel *channel = channel_of(pool);
    exchange_unreserve(&channel->exchange, &channel->slots[index]);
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

static void *run_engine(void *context)
{
    struct interop_channel *channel = context;
    static const struct frame_pool_ops ops = {
        .destroy = destroy_pool, .reserve = reserve, .unreserve = unreserve};
    struct interop_error *error = &channel->life.error;
    /* Here, since opening a GPU's memory may wait for its driver. */
    if (frame_pool_init(&channel->pool, &ops, channel->runtime, channel->memory_id, error) == 0 &&
        engine_open(channel, error) == 0) {
        enter_phase(&channel->life, PHASE_OPEN);
        engine_run(channel);
    }
    engine_close(channel);
    foreign_pools_clear(&channel->upstream);
    if (enter_phase(&channel->life, PHASE_ENDED))
        frame_pool_retire(&channel->pool);
    return NULL;
}

/*
 * Waits, with the mutex, for the engine to reach `goal`, and gives each of its steps `timeout_ms`.
 * Fails with -ETIMEDOUT or -ECANCELED.
 */
static int await_phase(struct life *life, enum phase goal, uint64_t timeout_ms,
                       struct cancel cancel)
{
    life->heartbeat_ns = clock_now_ns();
    while (life->phase < goal) {
        const uint64_t deadline = life->heartbeat_ns + timeout_ms * NS_PER_MS;
        if (clock_now_ns() >= deadline)
            return -ETIMEDOUT;
        if (cancel_is_wanted(&cancel))
            return -ECANCELED;
        condition_wait_until(&life->changed, &life->mutex,
                             min_u64(deadline, clock_deadline(CANCEL_CHECK_MS)));
    }
    return 0;
}

/* Ends the engine and lets go of the pool, or leaves that to an engine that takes too long. */
static void end(struct interop_channel *channel, uint64_t timeout_ms)
{
    struct life *life = &channel->life;
    life->closing = true;
    doorbell_ring(&channel->doorbell);
    pthread_mutex_lock(&life->mutex);
    const bool ended = await_phase(life, PHASE_ENDED, timeout_ms, (struct cancel){0}) == 0;
    life->abandoned = !ended;
    if (!ended)
        pthread_detach(life->thread);
    pthread_mutex_unlock(&life->mutex);
    if (!ended)
        return;
    pthread_join(life->thread, NULL);
    frame_pool_retire(&channel->pool);
}

/* `status` is that of the wait. */
static int explain_not_open(const struct interop_channel *channel, int status,
                            struct interop_error *error)
{
    if (status == -ETIMEDOUT)
        return error_set(error, status, "%s did not answer within %u ms while it was proved",
                         channel->device, channel->runtime->timeout_ms);
    if (status == -ECANCELED)
        return error_set(error, status, "the proof of %s was cancelled", channel->device);
    if (error)
        *error = channel->life.error;
    return error_negative(channel->life.error.code);
}

static int await_opening(struct interop_channel *channel, struct interop_error *error)
{
    struct life *life = &channel->life;
    const uint32_t timeout_ms = channel->runtime->timeout_ms;
    const struct cancel cancel = {channel->request.cancelled, channel->request.context};
    pthread_mutex_lock(&life->mutex);
    const int waited = await_phase(life, PHASE_OPEN, timeout_ms, cancel);
    const enum phase phase = life->phase;
    pthread_mutex_unlock(&life->mutex);
    if (phase == PHASE_OPEN)
        return 0;
    const int status = explain_not_open(channel, waited, error);
    end(channel, status == -ECANCELED ? min_u64(timeout_ms, CANCEL_TIMEOUT_MS) : 0);
    return status;
}

int channel_poll_opening(struct interop_channel *channel, struct interop_error *error)
{
    struct life *life = &channel->life;
    pthread_mutex_lock(&life->mutex);
    const enum phase phase = life->phase;
    pthread_mutex_unlock(&life->mutex);
    if (phase != PHASE_OPENING)
        return phase == PHASE_OPEN ? 0 : explain_not_open(channel, 0, error);
    const uint64_t deadline = life->heartbeat_ns + channel->runtime->timeout_ms * NS_PER_MS;
    return clock_now_ns() < deadline ? -EAGAIN : explain_not_open(channel, -ETIMEDOUT, error);
}

int channel_begin(struct interop_runtime *runtime, const struct interop_channel_request *request,
                  const struct channel_options *options, struct interop_channel **channel,
                  struct interop_error *error)
{
    struct interop_channel_request taken;
    *channel = NULL;
    int status = take_request(&taken, request, error);
    if (status != 0)
        return status;
    struct interop_channel *made = aligned_alloc(_Alignof(struct interop_channel), sizeof *made);
    if (!made)
        return error_no_memory(error);
    memset(made, 0, sizeof *made);
    status = init(made, runtime, &taken, options, error);
    if (status == 0 && !options->known_rungs)
        status = rungs_survey(made, error);
    made->life.heartbeat_ns = clock_now_ns();
    if (status == 0)
        status = thread_start(&made->life.thread, "interop-channel", run_engine, made, error);
    if (status != 0) {
        foreign_pools_clear(&made->upstream);
        destroy(made);
        return status;
    }
    *channel = made;
    return 0;
}

int channel_open(struct interop_runtime *runtime, const struct interop_channel_request *request,
                 const struct channel_options *options, struct interop_channel **channel,
                 struct interop_error *error)
{
    int status = channel_begin(runtime, request, options, channel, error);
    if (status == 0)
        status = await_opening(*channel, error);
    if (status != 0)
        *channel = NULL;
    return status;
}

int interop_channel_open(struct interop_runtime *runtime,
                         const struct interop_channel_request *request,
                         struct interop_channel **channel, struct interop_error *error)
{
    if (!runtime || !channel)
        return error_set(error, -EINVAL, "the runtime or the place for the channel is NULL");
    const int status = channel_open(runtime, request, &(struct channel_options){0}, channel, error);
    return status == -ENODATA ? error_recode(error, -ENOLINK) : status;
}

void interop_channel_close(struct interop_channel *channel)
{
    if (!channel)
        return;
    /* Set first, so that the device does not get the frames that were still acquired. */
    channel->life.closing = true;
    for (uint32_t i = 0; i < INTEROP_CHANNEL_MAX_DEPTH; i++)
        if (exchange_end_acquire(&channel->exchange, &channel->slots[i]))
            interop_frame_release(&channel->slots[i].frame.base);
    end(channel, channel->runtime->timeout_ms);
}
