/* SPDX-License-Identifier: MIT */
#include "channel/connection.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "channel/state.h"
#include "survey/prover.h"
#include "video/format.h"

#include <stdlib.h>
#include <string.h>

/* A buffer of a flowing pool comes round within this. After one that did not, others get less. */
#define RESERVE_MS 1000
#define SHORT_RESERVE_MS 100

const char *verdict_reason(const struct interop_verdict *verdict)
{
    if (verdict->result == INTEROP_RESULT_CONTENT_MISMATCH)
        return interop_fault_message(verdict->fault.kind);
    return verdict->error.code ? verdict->error.message : interop_result_message(verdict->result);
}

static void unlock_device(struct connection *connection)
{
    if (connection->has_lock)
        device_lock_give(connection->channel->device_lock);
    connection->has_lock = false;
}

/* Between two steps, a flow on the same device gets its turn. */
static void begin_stage(void *context, enum stage stage)
{
    struct connection *connection = context;
    struct interop_channel *channel = connection->channel;
    if (connection->proof != PROOF_ON_STANDBY) {
        channel->life.heartbeat_ns = clock_now_ns();
        exchange_add(&channel->exchange, &channel->exchange.counts.stats.proof_steps, 1);
    }
    unlock_device(connection);
    if (stage == STAGE_SEED || stage == STAGE_COMPARE || stage == STAGE_ALLOCATE)
        return;
    device_lock_take(channel->device_lock);
    connection->has_lock = true;
}

struct connection *connection_create(struct interop_channel *channel, enum interop_rung rung,
                                     enum proof proof, const struct foreign_pools *foreign)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return NULL;
    connection->channel = channel;
    connection->rung = rung;
    connection->proof = proof;
    foreign_pools_copy(&connection->foreign, foreign);
    return connection;
}

void connection_destroy(struct connection *connection)
{
    if (!connection)
        return;
    route_close(&connection->route);
    unlock_device(connection);
    foreign_pools_clear(&connection->foreign);
    sweep_close(&connection->sweep);
    free(connection);
}

static int open_route(struct connection *connection, uint32_t pins, struct interop_verdict *verdict)
{
    const struct interop_channel *channel = connection->channel;
    const bool is_settled = channel->life.has_opened;
    const struct route_request request = {
        .device = channel->device,
        .memory = channel_memory(channel),
        .direction = channel->request.direction,
        .rung = connection->rung,
        .depth = pins,
        .format = is_settled ? channel->format : channel->request.format,
        .video = is_settled ? channel->video : channel->request.video,
        .observer = {begin_stage, connection},
        .open_flags = (connection->proof == PROOF_ON_STANDBY ? INTEROP_OPEN_STANDBY : 0) |
                      (channel_checks_all(channel) ? INTEROP_OPEN_CHECKSUM : 0),
    };
    return route_open(&connection->route, &request, verdict);
}

bool connection_ask_video(struct connection *connection, struct interop_video *video)
{
    struct interop_verdict verdict = {0};
    const bool is_open = open_route(connection, 1, &verdict) == 0;
    unlock_device(connection);
    *video = connection->route.video;
    return is_open;
}

static uint32_t count_foreign_pins(const struct connection *connection)
{
    uint32_t count = 0;
    if (route_needs_bounce(connection->rung, channel_memory(connection->channel)))
        return 0;
    for (uint32_t i = 0; i < connection->foreign.count; i++)
        count += connection->foreign.pools[i].pool->buffers.slot_count;
    return count;
}

/* What is needed, with as much as the memory can do of what is only wished for. */
static int create_pool(struct connection *connection, struct interop_error *error)
{
    static const uint32_t wishes[] = {INTEROP_ALLOCATE_SHAREABLE | INTEROP_ALLOCATE_DMABUF,
                                      INTEROP_ALLOCATE_SHAREABLE, 0};
    struct interop_channel *channel = connection->channel;
    const bool is_shareable = channel->request.flags & INTEROP_CHANNEL_SHAREABLE;
    const uint32_t needs =
        route_allocate_flags(connection->rung) | (is_shareable ? INTEROP_ALLOCATE_SHAREABLE : 0);
    int status = -EOPNOTSUPP;
    channel->format = connection->route.format;
    channel->video = connection->route.video;
    begin_stage(connection, STAGE_ALLOCATE);
    for (size_t i = channel->options.is_for_export ? 0 : COUNT_OF(wishes) - 1;
         status != 0 && status != -ENOMEM && i < COUNT_OF(wishes); i++)
        status = frame_pool_allocate(&channel->pool, channel->format.size, channel->request.depth,
                                     needs | wishes[i], error);
    return status;
}

static void refuse(struct foreign_pool *foreign, const struct connection *connection,
                   const char *what, const char *why)
{
    foreign->is_refused = true;
    memset(foreign->is_proved, 0, sizeof foreign->is_proved);
    text_format(foreign->reason, sizeof foreign->reason, "the source's buffers %s on %s: %s", what,
                interop_rung_name(connection->rung), why);
}

static void pin_foreign(struct connection *connection, struct foreign_pool *foreign)
{
    struct interop_error error;
    foreign->first_pin = connection->route.pinned;
    foreign->is_pinned = route_pin_foreign(&connection->route, foreign->pool, &error) == 0;
    if (!foreign->is_pinned)
        refuse(foreign, connection, "cannot be pinned", error.message);
}

static bool open_and_pin(struct connection *connection, struct interop_verdict *verdict)
{
    struct interop_channel *channel = connection->channel;
    struct route *route = &connection->route;
    const uint32_t depth = channel->request.depth;
    const uint32_t foreign_pins = count_foreign_pins(connection);
    /* A driver may have room for the channel's own buffers alone. */
    if (open_route(connection, depth + foreign_pins, verdict) != 0 &&
        (foreign_pins == 0 || open_route(connection, depth, verdict) != 0))
        return false;
    *verdict = (struct interop_verdict){.result = INTEROP_RESULT_UNAVAILABLE};
    if (channel->life.has_opened && !format_equal(&route->format, &channel->format)) {
        const bool is_other_mode = !channel_is_playout(channel) &&
                                   !interop_video_same_picture(&route->video, &channel->video);
        error_write(&verdict->error, is_other_mode ? -EREMCHG : -EINVAL, 0,
                    "the device would change the format");
        return false;
    }
    if ((!channel->life.has_opened && create_pool(connection, &verdict->error) != 0) ||
        route_attach(route, &channel->pool.buffers, verdict) != 0)
        return false;
    for (uint32_t i = 0; foreign_pins > 0 && i < connection->foreign.count; i++)
        pin_foreign(connection, &connection->foreign.pools[i]);
    return sweep_open(&connection->sweep, route->format.size, route->pinned, &verdict->error) == 0;
}

static bool is_enabled(const struct connection *connection, enum interop_result result)
{
    return interop_result_enables(result, connection->rung,
                                  channel_requires_verified(connection->channel));
}

static bool is_cancelled(const struct connection *connection)
{
    return connection->channel->life.closing ||
           (connection->proof == PROOF_ON_STANDBY && connection->channel->standby.is_cancelled);
}

/* The wait may be for the flow on this very device, so it is made without the device's lock. */
static int reserve(struct connection *connection, struct frame_pool *pool, uint32_t index,
                   uint32_t *timeout_ms, struct interop_error *error)
{
    begin_stage(connection, STAGE_SEED);
    const uint32_t most_ms = connection->channel->runtime->timeout_ms / 2;
    const int status =
        pool->ops->reserve(pool, index, (uint32_t)min_u64(*timeout_ms, most_ms), error);
    if (status != 0)
        *timeout_ms = SHORT_RESERVE_MS;
    return status;
}

static bool is_empty_and_pending(const struct interop_channel *channel, uint32_t index)
{
    const struct slot *slot = &channel->slots[index];
    return !channel->life.has_opened ||
           (slot_list_find(&channel->pending, slot) < channel->pending.count &&
            slot_is_at_rest(slot));
}

/* A buffer that is in use is left to the check of its first frame. */
static bool prove_own(struct connection *connection, struct prover *prover,
                      struct interop_verdict *verdict)
{
    struct interop_channel *channel = connection->channel;
    const bool reserves = connection->proof == PROOF_ON_STANDBY;
    uint32_t timeout_ms = RESERVE_MS;
    for (uint32_t i = 0; i < channel->request.depth && !is_cancelled(connection); i++) {
        if (reserves ? reserve(connection, &channel->pool, i, &timeout_ms, NULL) != 0
                     : !is_empty_and_pending(channel, i))
            continue;
        prover_prove(prover, i, verdict);
        unlock_device(connection);
        if (reserves)
            channel->pool.ops->unreserve(&channel->pool, i);
        if (!is_enabled(connection, verdict->result))
            return false;
        connection->result = verdict->result;
        sweep_set_proved(&connection->sweep, i);
    }
    return true;
}

static void prove_foreign(struct connection *connection, struct prover *prover,
                          struct foreign_pool *foreign)
{
    struct frame_pool *pool = foreign->pool;
    uint32_t timeout_ms = RESERVE_MS;
    memset(foreign->is_proved, 0, sizeof foreign->is_proved);
    for (uint32_t i = 0; i < pool->buffers.slot_count && !is_cancelled(connection); i++) {
        struct interop_verdict verdict;
        if (reserve(connection, pool, i, &timeout_ms, &verdict.error) != 0) {
            text_format(foreign->reason, sizeof foreign->reason,
                        "a buffer of the source was not free for its proof: %s",
                        verdict.error.message);
            continue;
        }
        prover_prove_foreign(prover, foreign->first_pin + i, pool, i, &verdict);
        unlock_device(connection);
        pool->ops->unreserve(pool, i);
        if (!is_enabled(connection, verdict.result)) {
            refuse(foreign, connection, "failed their proof", verdict_reason(&verdict));
            return;
        }
        foreign->is_proved[i] = true;
        sweep_set_proved(&connection->sweep, foreign->first_pin + i);
    }
}

static bool prove(struct connection *connection, struct interop_verdict *verdict)
{
    struct prover prover;
    verdict->result = INTEROP_RESULT_SEED_FAILED;
    const bool has_passed = prover_open(&prover, &connection->route, false, &verdict->error) == 0 &&
                            prove_own(connection, &prover, verdict);
    for (uint32_t i = 0; has_passed && i < connection->foreign.count; i++)
        if (connection->foreign.pools[i].is_pinned)
            prove_foreign(connection, &prover, &connection->foreign.pools[i]);
    prover_close(&prover);
    return has_passed;
}

bool connection_establish(struct connection *connection, struct interop_verdict *verdict)
{
    *verdict = (struct interop_verdict){0};
    connection->result = INTEROP_RESULT_UNVERIFIED;
    bool is_usable = open_and_pin(connection, verdict) &&
                     (connection->proof == PROOF_BY_PROGRAMME || prove(connection, verdict));
    unlock_device(connection);
    if (is_usable && is_cancelled(connection)) {
        verdict->result = INTEROP_RESULT_NOT_RUN;
        error_write(&verdict->error, -ECANCELED, 0, "the proof was cancelled");
        is_usable = false;
    }
    return is_usable;
}

bool connection_takes_all_pools(const struct connection *connection)
{
    for (uint32_t i = 0; i < connection->foreign.count; i++)
        if (connection->foreign.pools[i].is_refused)
            return false;
    return true;
}
