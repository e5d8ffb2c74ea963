/* SPDX-License-Identifier: MIT */
/*
 * One frame of a channel's pool, and lists of them. In playout a slot is also a place in the queue,
 * which a frame of another pool may take.
 */
#ifndef CORE_CHANNEL_SLOT_H
#define CORE_CHANNEL_SLOT_H

#include "base/cpu.h"
#include "channel/channel.h"
#include "channel/doorbell.h"
#include "channel/sweep.h"

enum reservation {
    RESERVATION_NONE,
    RESERVATION_GRANTED, /* by the engine, to whoever waits for it */
    RESERVATION_TAKEN,
};

/* How a captured frame is being checked. */
struct capture_check {
    enum interop_frame_evidence evidence; /* if it passes */
    bool has_canaries;
    bool has_poison; /* in all of the slot's window */
    uint64_t nonce;
};

/* A slot is in one list at a time, or lent. Whoever has it may use the members with no note. */
struct slot {
    _Alignas(CACHE_LINE) struct frame frame;

    /* Written under the exchange's mutex. */
    _Alignas(CACHE_LINE) bool is_lent;
    bool is_acquired; /* its first reference came from interop_channel_acquire() */
    bool in_flight;
    bool filled;       /* it is to be played out */
    uint32_t lendings; /* tells one use from the next */
    int *outcome;      /* of a submit that waits for it */
    /* What goes out, with a reference. NULL is the slot's own frame, which nobody else has. */
    struct frame *content;
    uint64_t arrived_ns; /* of `content` */
    enum reservation reservation;
    atomic_uint reservers;

    /* The engine's alone, wherever the slot is. */
    _Alignas(CACHE_LINE) bool gated; /* it is busy with the application's work */
    bool prepared; /* for the device: the canaries, or the copy to the bounce pool, are queued */
    bool is_repeat;
    uint32_t pin;         /* the route's slot that the device gets */
    struct window window; /* the part of this frame that is checked byte by byte */
    struct capture_check check;

    /* Where the memory has a queue. */
    void *stream;     /* that of the frame's fence */
    atomic_bool busy; /* until `stream` has done its work */
    struct doorbell *doorbell;
};

static inline struct frame *slot_content(struct slot *slot)
{
    return slot->content ? slot->content : &slot->frame;
}

/* Neither the application's stream nor its own is working on it. */
static inline bool slot_is_at_rest(const struct slot *slot)
{
    return !slot->gated && !slot->busy;
}

struct slot_list {
    uint32_t count;
    struct slot *slots[INTEROP_CHANNEL_MAX_DEPTH];
};

static inline void slot_list_add(struct slot_list *list, struct slot *slot)
{
    list->slots[list->count++] = slot;
}

static inline void slot_list_add_first(struct slot_list *list, struct slot *slot)
{
    for (uint32_t i = list->count++; i > 0; i--)
        list->slots[i] = list->slots[i - 1];
    list->slots[0] = slot;
}

/* The list's count if it is not there. */
static inline uint32_t slot_list_find(const struct slot_list *list, const struct slot *slot)
{
    uint32_t index = 0;
    while (index < list->count && list->slots[index] != slot)
        index++;
    return index;
}

static inline struct slot *slot_list_take(struct slot_list *list, uint32_t index)
{
    struct slot *slot = list->slots[index];
    list->count--;
    for (uint32_t i = index; i < list->count; i++)
        list->slots[i] = list->slots[i + 1];
    return slot;
}

static inline void slot_list_move(struct slot_list *to, struct slot_list *from)
{
    for (uint32_t i = 0; i < from->count; i++)
        slot_list_add(to, from->slots[i]);
    from->count = 0;
}

#endif
