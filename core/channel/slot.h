/* SPDX-License-Identifier: MIT */
/* One frame of a channel's pool, and lists of them. */
#ifndef CORE_CHANNEL_SLOT_H
#define CORE_CHANNEL_SLOT_H

#include "base/cpu.h"
#include "channel/doorbell.h"
#include "channel/frame.h"

/* A slot is in one list at a time, or held. Whoever has it may use the members with no note. */
struct slot {
    _Alignas(CACHE_LINE) struct channel_frame lent;

    /* Under the exchange's mutex. */
    bool held;
    bool in_flight;
    int *outcome; /* of a submit that waits for it */

    bool filled; /* holds a frame that is to be played out */
    bool gated;  /* `event` marks the end of the application's work on it */

    /* The engine's alone, wherever the slot is. */
    bool proved;   /* on the present rung */
    bool prepared; /* for the device: the canaries, or the copy to the bounce pool, are queued */
    uint64_t nonce;

    /* Where the memory has a queue. */
    void *stream;
    void *event;
    atomic_bool busy; /* until `stream` has done its work */
    struct doorbell *doorbell;
};

struct slot_list {
    uint32_t count;
    struct slot *slots[INTEROP_CHANNEL_MAX_DEPTH];
};

static inline void slot_list_add(struct slot_list *list, struct slot *slot)
{
    list->slots[list->count++] = slot;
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
