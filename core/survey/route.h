/* SPDX-License-Identifier: MIT */
/*
 * A route is one rung of one path, open in this process: the device, and its pins on a pool.
 * Calls on one route are made one at a time.
 */
#ifndef CORE_SURVEY_ROUTE_H
#define CORE_SURVEY_ROUTE_H

#include "frame/pool.h"

#define ROUTE_NOTE_SIZE sizeof((struct interop_open_reply){0}.note)

/* What a route is about to do. A worker reports each, and each has the runtime's timeout. */
enum stage {
    STAGE_LOAD_PLUGIN,
    STAGE_START_PLUGIN,
    STAGE_LIST,
    STAGE_OPEN_MEMORY,
    STAGE_OPEN,
    STAGE_ALLOCATE,
    STAGE_PIN,
    STAGE_SEED,
    STAGE_LOAD,
    STAGE_TRANSFER,
    STAGE_READBACK,
    STAGE_COMPARE,
    STAGE_RATE,
    STAGE_UNPIN,
    STAGE_CLOSE,
    STAGE_FLOW,
    STAGE_QUEUE,
    STAGE_STOP_PLUGIN,
    STAGE_COUNT,
};

struct stage_observer {
    void (*enter)(void *context, enum stage stage); /* may be NULL */
    void *context;
};

static inline void stage_enter(const struct stage_observer *observer, enum stage stage)
{
    if (observer->enter)
        observer->enter(observer->context, stage);
}

struct route_request {
    const char *device;
    const struct memory *memory; /* outlives the route */
    enum interop_direction direction;
    enum interop_rung rung;
    uint32_t depth; /* the most buffers that will be pinned */
    struct interop_format format;
    struct stage_observer observer;
    uint32_t region_flags;      /* INTEROP_REGION_*, for every pin */
    uint32_t open_flags;        /* INTEROP_OPEN_* */
    struct interop_video video; /* optional: `format`, with what was stated of it */
};

struct route_slot {
    struct interop_region region;
    const struct memory *memory; /* the one that `region` lies in */
    void *pin;
};

/* It points into itself, so it must not move while it is open. */
struct route {
    struct route_request request;
    struct plugin *plugin; /* NULL while closed */
    struct interop_device_info device;
    struct interop_registrar_ops hooks; /* less those that this handle lacks */
    void *handle;
    struct interop_format format; /* as the device negotiated it */
    struct interop_video video;   /* the same, with what was stated and what the device knows */
    char note[ROUTE_NOTE_SIZE];

    const struct pool *frames; /* NULL until attached */
    /*
     * On a host rung to other memory, the device's DMA goes through this pool. Else it is zeroed.
     */
    struct pool bounce;
    struct memory host;
    struct route_slot *slots;
    uint32_t pinned;
};

/* On failure these two give the rung's result too: unsupported, unavailable or pin_failed. */

int route_open(struct route *route, const struct route_request *request,
               struct interop_verdict *failure);
/* Pins every slot of a pool that has route_allocate_flags() and room for route->format. */
int route_attach(struct route *route, const struct pool *frames, struct interop_verdict *failure);
/*
 * Playout, after route_attach() and with no bounce pool: pins another owner's buffers too, as the
 * next slots. The pool must outlive the pins. A failure pins none of them.
 */
int route_pin_foreign(struct route *route, struct frame_pool *pool, struct interop_error *error);
/* Undoes the pins in reverse order. The pool may be destroyed afterwards. */
void route_detach(struct route *route);
/* Detaches too. Harmless on a zeroed or closed one. */
void route_close(struct route *route);

/* Moves one frame, end to end, and waits. It needs the transfer hook. */
int route_transfer(struct route *route, uint32_t slot, struct interop_error *error);
/* Copies a slot between the frames and the bounce pool, with `margin` more bytes on each side. */
int route_bounce(struct route *route, uint32_t slot, uint64_t margin, struct interop_error *error);

/*
 * If the device is a GPU, page-locks a pool of host memory for its readbacks, which makes them
 * several times faster. It may fail. Close `device_memory` after the pool is destroyed.
 */
void route_lock_for_readback(const struct route *route, struct pool *pool,
                             struct memory *device_memory);

/* Whether a device reaches that memory on that rung only through a bounce pool. */
static inline bool route_needs_bounce(enum interop_rung rung, const struct memory *memory)
{
    return !interop_rung_is_rdma(rung) && !memory_is_host(memory);
}

static inline uint32_t route_allocate_flags(enum interop_rung rung)
{
    return rung == INTEROP_RUNG_RDMA_DMABUF ? INTEROP_ALLOCATE_DMABUF : 0;
}

static inline bool route_has_bounce(const struct route *route)
{
    return route->bounce.memory != NULL;
}

#endif
