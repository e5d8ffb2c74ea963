/* SPDX-License-Identifier: MIT */
#include "channel/standby.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"
#include "channel/flow.h"

#define FIRST_BACK_OFF_NS NS_PER_SECOND
#define LONGEST_BACK_OFF_NS (64 * NS_PER_SECOND)

/* A better rung must have been seen to deliver, and must not bring a copy with it. */
static bool is_worth_taking(const struct standby *standby, const struct connection *connection)
{
    return connection->rung == standby->present ||
           (connection->result == INTEROP_RESULT_DELIVERED &&
            (!standby->needs_all_pools || connection_takes_all_pools(connection)));
}

static void *try_rungs(void *context)
{
    struct interop_channel *channel = context;
    struct standby *standby = &channel->standby;
    for (int rung = INTEROP_RUNG_RDMA_DMABUF; rung < RUNG_LIMIT && !standby->proved; rung++) {
        struct interop_verdict verdict;
        if (!(standby->rungs & INTEROP_RUNG_BIT(rung)) || standby->is_cancelled)
            continue;
        struct connection *connection =
            connection_create(channel, (enum interop_rung)rung, PROOF_ON_STANDBY, &standby->pools);
        if (connection && connection_establish(connection, &verdict) &&
            is_worth_taking(standby, connection))
            standby->proved = connection;
        else
            connection_destroy(connection);
    }
    foreign_pools_clear(&standby->pools);
    standby->is_done = true;
    doorbell_ring(&channel->doorbell);
    return NULL;
}

/* From the rung that the channel opened on, since those above that one have never served. */
static uint32_t better_rungs(const struct interop_channel *channel)
{
    return channel->candidates & (INTEROP_RUNG_BIT(channel->connection->rung) - 1) &
           ~(INTEROP_RUNG_BIT(channel->first_rung) - 1);
}

static void plan_promotion(struct interop_channel *channel)
{
    struct standby *standby = &channel->standby;
    standby->promote_ns = 0;
    if (!channel->options.promotes || !better_rungs(channel))
        return;
    standby->back_off_ns =
        min_u64(max_u64(2 * standby->back_off_ns, FIRST_BACK_OFF_NS), LONGEST_BACK_OFF_NS);
    standby->promote_ns = clock_now_ns() + standby->back_off_ns;
}

static void begin(struct interop_channel *channel, bool promotes)
{
    struct standby *standby = &channel->standby;
    const struct connection *present = channel->connection;
    standby->rungs = (promotes ? better_rungs(channel) : 0) |
                     (standby->pools_have_changed ? INTEROP_RUNG_BIT(present->rung) : 0);
    standby->pools_have_changed = false;
    standby->promote_ns = promotes ? 0 : standby->promote_ns;
    if (!(channel->device_flags & INTEROP_HAS_STANDBY)) {
        if (promotes)
            flow_notify(channel, CHANNEL_WARNING,
                        "it stays on %s, since it cannot try another rung while frames flow",
                        interop_rung_name(present->rung));
        return;
    }
    standby->present = present->rung;
    standby->needs_all_pools = connection_takes_all_pools(present);
    standby->is_done = standby->is_cancelled = false;
    foreign_pools_copy(&standby->pools, &present->foreign);
    standby->is_running =
        thread_start(&standby->thread, "interop-standby", try_rungs, channel, NULL) == 0;
    if (standby->is_running)
        return;
    foreign_pools_clear(&standby->pools);
    plan_promotion(channel);
}

static void join(struct standby *standby)
{
    if (standby->is_running)
        pthread_join(standby->thread, NULL);
    standby->is_running = false;
    if (!standby->is_cancelled)
        return;
    connection_destroy(standby->proved);
    standby->proved = NULL;
}

bool standby_poll(struct interop_channel *channel)
{
    struct standby *standby = &channel->standby;
    if (standby->is_running) {
        if (!standby->is_done)
            return false;
        join(standby);
        if (!standby->proved && !standby->promote_ns)
            plan_promotion(channel);
    }
    if (standby->proved)
        return true;
    const bool promotes = standby->promote_ns && clock_now_ns() >= standby->promote_ns;
    if (promotes || standby->pools_have_changed)
        begin(channel, promotes);
    return false;
}

struct connection *standby_take(struct interop_channel *channel)
{
    struct connection *proved = channel->standby.proved;
    channel->standby.proved = NULL;
    return proved;
}

void standby_note_change(struct interop_channel *channel)
{
    struct standby *standby = &channel->standby;
    const uint64_t now_ns = clock_now_ns();
    if (standby->is_running || standby->proved) {
        standby->pools_have_changed =
            standby->pools_have_changed || (standby->rungs & INTEROP_RUNG_BIT(standby->present));
        standby->is_cancelled = true;
    }
    if (!standby->is_running)
        join(standby);
    /* A rung that has served for long has earned a quick return. */
    if (now_ns - standby->changed_ns > LONGEST_BACK_OFF_NS)
        standby->back_off_ns = 0;
    standby->changed_ns = now_ns;
    plan_promotion(channel);
}

void standby_drop_retired_pools(struct interop_channel *channel)
{
    struct connection *connection = channel->connection;
    const uint32_t retired = foreign_pools_prune(&connection->foreign);
    if (retired > connection->retired_pools)
        channel->standby.pools_have_changed = true;
    connection->retired_pools = retired;
}

void standby_close(struct interop_channel *channel)
{
    channel->standby.is_cancelled = true;
    join(&channel->standby);
}
