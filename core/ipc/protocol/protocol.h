/* SPDX-License-Identifier: MIT */
/*
 * What a publisher and its peers say to each other, and the memory that they share. Both sides run
 * on one kernel, so the layouts are native. Whatever a peer sent or can write is copied first, and
 * checked before use.
 *
 * Version 1 has two revisions. Each side states its own in the handshake, and what revision 1 adds
 * is used only if both have it. Revision 0 leaves those members zero, and never reads them.
 */
#ifndef CORE_IPC_PROTOCOL_PROTOCOL_H
#define CORE_IPC_PROTOCOL_PROTOCOL_H

#include "base/cpu.h"
#include "ipc/buffer/fence.h"
#include "ipc/transport/liveness.h"

#include <interop/export.h>
#include <stdalign.h>

#define PROTOCOL_VERSION 1
#define PROTOCOL_REVISION 1
/* That one publisher lends in place at a time, its own included. */
#define MOST_POOLS 16
#define MOST_ENTRIES (INTEROP_PUBLISHER_MAX_DEPTH + INTEROP_MAX_WRAPPED)
#define MOST_PROMISED (INTEROP_PUBLISHER_MAX_DEPTH - INTEROP_PUBLISHER_SPARE_DEPTH)
/* A publisher with no name has this one, and then its instance in 16 hexadecimal digits. */
#define UNNAMED_PREFIX "export-"
#define PROBE_SIZE 16384U
/* How long a thread with nothing to do sleeps before it looks again. */
#define IDLE_WAIT_MS 60000
#define REASON_SIZE sizeof((struct interop_share_route){0}.reason)

/* Send RELEASED: somebody waits for it, even if the publisher is idle. */
#define INFO_REPORT 0x1U
/* The extension page describes the frame. */
#define INFO_DESCRIBED 0x2U

/* One buffer, as it is lent. */
struct buffer_info {
    struct interop_key key;
    uint32_t fence;
    uint32_t flags;
    uint64_t number; /* of the frames lent to this peer before it */
    uint64_t offset;
    struct interop_tensor tensor;
    struct interop_segment segment;
};

/* Normalises the tensor. Fails with -EPROTO unless the index and the range are within bounds. */
int buffer_info_check(struct buffer_info *info, uint64_t *size, struct interop_error *error);

/* ---- Shared memory ---- */

/* One for each publisher, shared with its zero-copy peers. */
struct fence_page {
    struct write_fence fences[MOST_ENTRIES];
    _Atomic uint32_t publisher_life;
};

enum hold {
    HOLD_RELEASED,
    HOLD_HELD,
    HOLD_DECLINED, /* an import failed, so it does not count against the offer */
};

/* A lease is over once it is not held, and no read is pending. */
struct lease_cell {
    alignas(CACHE_LINE) _Atomic uint32_t hold; /* enum hold */
    struct read_marks reads;
};

/* One for each connection. */
struct peer_page {
    alignas(CACHE_LINE) _Atomic uint32_t newest; /* an entry's index + 1; whoever swaps it has it */
    _Atomic uint32_t ended;
    alignas(
        CACHE_LINE) _Atomic uint32_t sleeping; /* the publisher clears it, and rings the doorbell */
    alignas(CACHE_LINE) _Atomic uint32_t wants_releases; /* the publisher sleeps: send RELEASED */
    _Atomic uint32_t subscriber_life;
    _Atomic uint32_t closed; /* set before wrapped memory goes back to its owner */
    /* Set before the leases of a connection that has ended are taken back. Each read looks here. */
    alignas(CACHE_LINE) _Atomic uint32_t revoked;
    /* Frames in order. It cannot overflow, since each one in it holds an entry. */
    alignas(CACHE_LINE) _Atomic uint64_t ring[MOST_ENTRIES];
    struct lease_cell cells[MOST_ENTRIES];
    struct {
        alignas(CACHE_LINE) struct buffer_info info;
    } buffers[MOST_ENTRIES];
};

/* A ring's word says which frame it is for, so that the reader polls that word alone. */
static inline uint64_t ring_word(uint64_t number, uint32_t index)
{
    return (number + 1) * MOST_ENTRIES + index;
}

/* ---- Shared memory that revision 1 adds ---- */

#define FRAME_SEALED 0x1U  /* the publisher asks for `crc` to be checked */
#define FRAME_COUNTED 0x2U /* the frame is whole while its buffer's reuse count is `reuses` */
#define FRAME_RELAYED 0x4U /* and nothing else would tell in time that it is not */

/* What a frame says of itself, beyond its tensor. */
struct description {
    alignas(CACHE_LINE) struct interop_video video;
    uint64_t presentation_ns;
    struct interop_timecode timecode;
    uint32_t flags; /* INTEROP_FRAME_* */
    uint32_t crc;
    uint32_t evidence;
    uint32_t hops;
    uint32_t side_size;
    uint32_t marks; /* FRAME_* */
    uint32_t reuses;
};

/* The native code of the cause for which a peer without TERMS_FOLLOWS_VIDEO is ended. */
#define CAUSE_NEW_FORMAT INT64_MIN

/* It follows the peer's page in one file. After it, each entry has `side_room` bytes. */
struct extension_page {
    struct interop_video video;         /* at the time of the handshake */
    struct interop_error cause;         /* of a failed end; written before `ended` */
    _Atomic uint32_t pools_version;     /* raised when `pools` changes */
    _Atomic uint64_t pools[MOST_POOLS]; /* the ids of those that frames may lie in, or 0 */
    _Atomic uint64_t dropped;           /* frames that this peer was too slow for */
    /* With TERMS_TAKES_BACK, a frame in the ring belongs to the side that moves this past it. */
    alignas(CACHE_LINE) _Atomic uint64_t taken;
    struct description descriptions[MOST_ENTRIES];
};

static inline struct extension_page *page_extension(struct peer_page *page)
{
    return (struct extension_page *)(void *)(page + 1);
}

static inline uint8_t *page_side_data(struct extension_page *extension, uint64_t side_room,
                                      uint32_t index)
{
    return (uint8_t *)(extension + 1) + index * side_room;
}

static inline uint64_t page_size(uint32_t revision, uint64_t side_room)
{
    return sizeof(struct peer_page) +
           (revision ? sizeof(struct extension_page) + MOST_ENTRIES * side_room : 0);
}

/* ---- Messages ---- */

/* A peer asks, and the publisher answers with ACK, RESULT or NACK and the same id. */
enum message_type {
    MESSAGE_ACQUIRED = 0, /* info.key; the answer has the whole info */
    MESSAGE_RELEASED = 1, /* info.key; it has no answer, and the lease's cell has the facts */
    MESSAGE_ACK = 2,
    MESSAGE_NACK = 3,  /* status and text. With id 0, it refuses the connection. */
    MESSAGE_HELLO = 4, /* terms; the answer has terms, the pool's segment and enum welcome_fd */
    MESSAGE_PROBE = 5, /* fill the peer's probe area with the pattern of terms.nonce */
    MESSAGE_READY = 6, /* terms.zero_copy, and why in text */
    MESSAGE_MAP = 7,   /* info.key; the answer has its segment's fd */
    MESSAGE_FETCH = 8, /* info.key; the answer has the segment, offset and fd of a copy */
    MESSAGE_LEAVE = 9, /* frames from info.number on are not wanted; it has no answer */
    /* Revision 1. These have a body in place of text. */
    MESSAGE_RESULT = 10,  /* an ACK with a body */
    MESSAGE_START = 11,   /* ends TERMS_PAUSED; both it and its answer have terms.max_leases */
    MESSAGE_POOL = 12,    /* buffer.pool; the answer has `layout`, the segment and enum pool_fd */
    MESSAGE_RESERVE = 13, /* `buffer`. These four are the operations of a struct frame_pool. */
    MESSAGE_UNRESERVE = 14,
    MESSAGE_FILL = 15,
    MESSAGE_DMABUF = 16, /* the answer has an fd and info.offset */
    MESSAGE_TYPE_COUNT,
};

/* The last two come only with an offer of zero-copy. */
enum welcome_fd {
    WELCOME_PAGE,
    WELCOME_DOORBELL,
    WELCOME_RINGER,
    WELCOME_FENCES,
    WELCOME_POOL,
    WELCOME_FD_COUNT,
};

/* The answer to a MAP has these too, if it is a RESULT. */
enum pool_fd {
    POOL_SEGMENT,
    POOL_REUSES,
    POOL_FD_COUNT,
};

enum role {
    ROLE_IN_ORDER = INTEROP_DELIVERY_IN_ORDER,
    ROLE_NEWEST = INTEROP_DELIVERY_NEWEST_ONLY,
    ROLE_IMPORTER,
};

/* A peer's. */
#define TERMS_STATUS 0x1U        /* it wants a RESULT with `report`, and no connection */
#define TERMS_PAUSED 0x2U        /* it takes no frame before START */
#define TERMS_FOLLOWS_VIDEO 0x4U /* else it is ended when the format changes */
#define TERMS_WANTS_SEAL 0x8U
/* A publisher's. */
#define TERMS_TAKES_BACK 0x100U  /* it may take back frames that wait in the ring */
#define TERMS_DROPS 0x200U       /* it waits for no subscriber */
#define TERMS_SEALS 0x400U       /* it heeds TERMS_WANTS_SEAL */
#define TERMS_SIZE_VARIES 0x800U /* from frame to frame, which is then no change of format */

struct terms {
    uint32_t role;
    uint32_t policy;
    uint32_t zero_copy;
    uint32_t max_leases;
    uint32_t slots;
    uint16_t revision;
    uint16_t flags; /* TERMS_* */
    union {
        uint64_t nonce;     /* of PROBE */
        uint64_t side_room; /* of the answer to HELLO */
    };
    struct interop_format format;
    char memory[ID_SIZE];
    char uuid[sizeof((struct interop_identity){0}.uuid)];
};

/* A struct pool, which starts at info.offset in its segment. */
struct pool_layout {
    uint64_t id;
    uint64_t frame_size;
    uint64_t stride;
    uint32_t count;
    uint32_t flags; /* INTEROP_ALLOCATE_* */
    uint32_t can_reserve;
    uint32_t most_held; /* the buffers that the publisher can lend at once */
};

struct buffer_request {
    uint64_t pool;
    uint32_t index;
    uint32_t timeout_ms;
    struct interop_span span;
    uint64_t nonce;
};

struct status_report {
    struct interop_video video;
    uint64_t frames;
    uint64_t dropped;
    uint32_t subscribers;
};

struct message {
    uint16_t version;
    uint16_t type;
    int32_t status;
    uint32_t id;
    uint32_t eager; /* of ACQUIRED and its answer: nobody waits for it */
    struct buffer_info info;
    struct terms terms;
    union {
        char text[REASON_SIZE];
        struct pool_layout layout;
        struct buffer_request buffer;
        struct status_report report;
    };
};

static inline bool message_has_text(const struct message *message)
{
    return message->type < MESSAGE_RESULT;
}

/* A message and its descriptors. */
struct packet {
    struct message message;
    uint32_t fd_count;
    int fds[INTEROP_CONTROL_MAX_FDS];
};

/* Fails with -EPROTO. On success every index and enum is in range, and every string is clean. */
int message_decode(const void *bytes, size_t size, struct message *message,
                   struct interop_error *error);
void packet_close_fds(struct packet *packet);

/* Fails with -EINVAL unless it is one of the enum's. */
int policy_check(enum interop_share_policy policy, struct interop_error *error);
/* The same for a publisher's name. */
int name_check(const char *name, struct interop_error *error);

#endif
