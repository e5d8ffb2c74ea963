/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/delivery.h"

#include "base/error.h"
#include "ipc/protocol/description.h"
#include "ipc/protocol/packet.h"
#include "ipc/publisher/leases.h"
#include "ipc/publisher/pools.h"
#include "ipc/transport/doorbell.h"

#include <string.h>

static void describe_to(struct peer *peer, const struct entry *entry)
{
    const struct frame *frame = &entry->buffer.frame;
    struct description *description = &peer->extension->descriptions[entry->index];
    description_from_frame(description, frame);
    description->marks = entry->marks;
    description->reuses = entry->reuses;
    if (frame->side_data.size > 0 && frame->side_data.size <= peer->side_room)
        memcpy(page_side_data(peer->extension, peer->side_room, entry->index),
               frame->side_data.bytes, frame->side_data.size);
}

static void lend(struct peer *peer, struct entry *entry)
{
    struct buffer_info *info = &peer->page->buffers[entry->index].info;
    leases_grant(peer, entry);
    leases_describe(peer->publisher, entry, peer->zero_copy, info);
    info->number = peer->published;
    if (entry->buffer.is_described && peer->extension) {
        info->flags |= INFO_DESCRIBED;
        describe_to(peer, entry);
    }
    atomic_store_explicit(&peer->page->cells[entry->index].hold, HOLD_HELD, memory_order_relaxed);
}

static void count_dropped(struct peer *peer, uint64_t count)
{
    peer->dropped += count;
    peer->publisher->dropped += count;
    if (peer->extension)
        atomic_store_explicit(&peer->extension->dropped, peer->dropped, memory_order_relaxed);
}

uint32_t delivery_most_leases(const struct interop_publisher *publisher)
{
    return (uint32_t)max_u64(publisher->slots - publisher->slots / 4, 2);
}

/* ---- Newest-only ---- */

/* Whoever swaps a frame out of the word has it, so the subscriber never saw one that comes back. */
static void replace_newest(struct peer *peer, uint32_t word)
{
    const uint32_t previous = atomic_exchange(&peer->page->newest, word);
    struct lease *lease =
        previous && previous == peer->newest ? leases_lease(peer, previous - 1) : NULL;
    peer->newest = word;
    if (lease) {
        leases_revoke(peer->publisher, peer, lease);
        count_dropped(peer, 1);
    }
}

static void deliver_newest(struct peer *peer, struct entry *entry)
{
    if (peer->lease_count > peer->max_leases)
        leases_collect_from(peer->publisher, peer);
    if (peer->lease_count > peer->max_leases)
        replace_newest(peer, 0);
    /* It may have released one and taken the waiting frame between those two steps. */
    if (peer->lease_count > peer->max_leases)
        leases_collect_from(peer->publisher, peer);
    if (peer->lease_count > peer->max_leases) {
        count_dropped(peer, 1);
    } else {
        lend(peer, entry);
        replace_newest(peer, entry->index + 1);
    }
    peer->published++;
}

/* ---- In order ---- */

void delivery_take_back(struct peer *peer)
{
    if (leases_waiting(peer) == 0)
        return;
    const uint64_t first = atomic_exchange(&peer->extension->taken, peer->published);
    peer->emptied_at = peer->published;
    for (uint32_t i = peer->lease_count; i-- > 0;) {
        if (peer->leases[i].number < first)
            continue;
        leases_revoke(peer->publisher, peer, &peer->leases[i]);
        count_dropped(peer, 1);
    }
}

/*
 * Under TERMS_DROPS a subscriber may fall behind by half a pool. Then it loses the frames that wait
 * for it, and until it takes a frame again, only the newest waits.
 */
static bool make_room(struct peer *peer, const struct entry *entry)
{
    struct interop_publisher *publisher = peer->publisher;
    const uint32_t most_leases = delivery_most_leases(publisher);
    const uint64_t dropped = peer->dropped;
    leases_collect_from(publisher, peer);
    const uint64_t waiting = leases_waiting(peer);
    if (waiting >= (entry->pool ? pool_capacity(entry->pool) : publisher->slots) / 2 ||
        peer->published - waiting == peer->emptied_at || peer->lease_count >= most_leases)
        delivery_take_back(peer);
    const bool has_room = peer->lease_count < most_leases;
    if (!has_room)
        count_dropped(peer, 1);
    if (peer->dropped != dropped)
        publisher->last_too_slow = peer->process;
    return has_room;
}

static void deliver_in_order(struct peer *peer, struct entry *entry)
{
    if ((peer->publisher->flags & TERMS_DROPS) && !make_room(peer, entry))
        return;
    lend(peer, entry);
    atomic_store_explicit(&peer->page->ring[peer->published % MOST_ENTRIES],
                          ring_word(peer->published, entry->index), memory_order_release);
    peer->published++;
}

/* ---- To all ---- */

void delivery_end(struct peer *peer, const struct interop_error *cause)
{
    if (peer->has_ended)
        return;
    peer->has_ended = true;
    if (peer->extension)
        peer->extension->cause = *cause;
    /* Revision 0 takes `ended` for a clean end. Without it, it reports a death at the close. */
    if (peer->extension || !cause->code)
        atomic_store(&peer->page->ended, 1);
    ipc_doorbell_ring(peer->ringer);
}

/* It would read the new frames in the old format. */
static void end_for_new_format(struct peer *peer)
{
    const struct interop_publisher *publisher = peer->publisher;
    struct packet refusal = {.message = {.type = MESSAGE_NACK, .status = -EREMCHG}};
    struct interop_error cause = {0};
    char text[INTEROP_VIDEO_TEXT_SIZE];
    error_write(&cause, -EREMCHG, CAUSE_NEW_FORMAT, "the share has changed to %s; subscribe again",
                interop_video_text(&publisher->video, text));
    peer->left = true;
    delivery_end(peer, &cause);
    memcpy(refusal.message.text, cause.message, sizeof refusal.message.text - 1);
    if (!peer->extension)
        (void)packet_send(&publisher->control, peer->connection, &refusal, NULL);
}

static void deliver(struct peer *peer, struct entry *entry)
{
    if (peer->format_changes != peer->publisher->format_changes &&
        !(peer->flags & TERMS_FOLLOWS_VIDEO))
        end_for_new_format(peer);
    /* It came while this frame was on its way, so it begins with the next. */
    else if ((peer->flags & TERMS_WANTS_SEAL) && !(entry->marks & FRAME_SEALED))
        return;
    else if (peer->role == ROLE_IN_ORDER)
        deliver_in_order(peer, entry);
    else
        deliver_newest(peer, entry);
}

uint32_t delivery_to_all(struct interop_publisher *publisher, struct entry *entry)
{
    uint32_t subscribers = 0;
    FOR_EACH_PEER (peer, publisher) {
        if (!peer_is_subscribed(peer))
            continue;
        deliver(peer, entry);
        subscribers++;
    }
    /* One full barrier serves all: a subscriber either sees the frame, or is seen to sleep. */
    atomic_exchange(&entry->published, true);
    FOR_EACH_PEER (peer, publisher) {
        _Atomic uint32_t *sleeping = &peer->page->sleeping;
        if (atomic_load(sleeping) && atomic_exchange(sleeping, 0))
            ipc_doorbell_ring(peer->ringer);
    }
    return subscribers;
}
