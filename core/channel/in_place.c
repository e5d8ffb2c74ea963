/* SPDX-License-Identifier: MIT */
#include "channel/in_place.h"

#include "channel/slot_work.h"

bool in_place_is_possible(const struct interop_channel *channel, const struct frame_pool *pool)
{
    return pool->ops->reserve && pool->buffers.slot_count <= INTEROP_POOL_MAX_DEPTH &&
           pool->buffers.frame_size >= channel->request.format.size &&
           memory_is_same(&pool->memory->memory, channel_memory(channel));
}

/* A pool is noted on any rung, so that the next connection proves it. */
static struct foreign_pool *find_or_note(struct interop_channel *channel, struct frame_pool *pool)
{
    struct connection *connection = channel->connection;
    struct foreign_pool *foreign = foreign_pools_find(&connection->foreign, pool);
    if (foreign || pool->is_retired || !in_place_is_possible(channel, pool))
        return foreign;
    (void)foreign_pools_prune(&connection->foreign);
    foreign = foreign_pools_add(&connection->foreign, pool);
    if (foreign && !route_has_bounce(&connection->route))
        channel->standby.pools_have_changed = true;
    return foreign;
}

/* Returns why the frame must be copied, or NULL. */
static const char *choose_pin(struct interop_channel *channel, struct slot *slot)
{
    const struct frame *frame = slot->content;
    const bool has_bounce = route_has_bounce(&channel->connection->route);
    const uint32_t preroll = channel->options.preroll;
    if (frame->pool == &channel->pool) {
        slot->pin = has_bounce ? slot->pin : frame->index;
        return NULL;
    }
    if (preroll && (frame->pool->buffers.slot_count < preroll + PREROLL_SPARE_FRAMES ||
                    frame_pool_most_held(frame->pool) < preroll + PREROLL_SPARE_FRAMES - 1))
        return "the source has too few buffers to lend them for the pre-roll";
    const struct foreign_pool *foreign = find_or_note(channel, frame->pool);
    /* The device reads the slot's bounce buffer alone, which is proved. */
    if (has_bounce)
        return NULL;
    if (!foreign)
        return "the source's buffers cannot be proved for the device";
    if (!foreign->is_pinned || !foreign->is_proved[frame->index])
        return foreign->reason;
    if (frame->base.address != pool_frame(&frame->pool->buffers, frame->index))
        return "the frame does not start where its buffer does";
    slot->pin = foreign->first_pin + frame->index;
    return NULL;
}

static int copy_into_slot(struct interop_channel *channel, struct slot *slot, const char *reason,
                          struct interop_error *error)
{
    frame_set_video(&slot->frame, &channel->video);
    const int status = interop_frame_copy(&slot->frame.base, &slot->content->base, error);
    if (status != 0)
        return status;
    exchange_count_copy(&channel->exchange, reason);
    interop_frame_release(&exchange_take_content(&channel->exchange, slot)->base);
    return 0;
}

int in_place_prepare(struct interop_channel *channel, struct slot *slot,
                     struct interop_error *error)
{
    const struct route *route = &channel->connection->route;
    int status = 0;
    slot->pin = slot->frame.index;
    if (slot->content) {
        const char *reason = choose_pin(channel, slot);
        status = reason ? copy_into_slot(channel, slot, reason, error)
                        : interop_frame_check(&slot->content->base, error);
    }
    if (status != 0 || !route_has_bounce(route))
        return status;
    status = slot_bounce(slot, route, error);
    return status ? status : slot_follow_work(slot, error);
}
