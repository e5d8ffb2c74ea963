/* SPDX-License-Identifier: MIT */
/*
 * What a publisher and its peers say to each other, and the memory that they share. Both sides run
 * on one kernel, so the layouts are native. Whatever a peer sent or can write is copied first, and
 * checked before use.
 */
#ifndef CORE_IPC_PROTOCOL_H
#define CORE_IPC_PROTOCOL_H

#include "base/cpu.h"
#include "ipc/fence.h"
#include "ipc/lifeline.h"

#include <interop/export.h>
#include <stdalign.h>

#define PROTOCOL_VERSION 1
#define MOST_ENTRIES (INTEROP_PUBLISHER_MAX_DEPTH + INTEROP_MAX_WRAPPED)
#define MOST_PROMISED (INTEROP_PUBLISHER_MAX_DEPTH - INTEROP_PUBLISHER_SPARE_DEPTH)
#define PROBE_SIZE 16384U
/* How long a thread with nothing to do sleeps before it looks again. */
#define IDLE_WAIT_MS 60000
#define REASON_SIZE sizeof((struct interop_share_route){0}.reason)

/* Send RELEASED: somebody waits for it, even if the publisher is idle. */
#define NOTICE_REPORT 0x1U

/* One buffer, as it is lent. */
struct notice {
    struct interop_key key;
    uint32_t fence;
    uint32_t flags;
    uint64_t number; /* of the frames published to this peer before it */
    uint64_t offset;
    struct interop_tensor tensor;
    struct interop_segment segment;
};

/* Normalises the tensor. Fails with -EPROTO unless the index and the range are within bounds. */
int notice_check(struct notice *notice, uint64_t *size, struct interop_error *error);

/* ---- Shared memory ---- */

/* One for each publisher, shared with its zero-copy peers. */
struct board {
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
struct post {
    alignas(CACHE_LINE) _Atomic uint32_t newest; /* an entry's index + 1; whoever swaps it has it */
    _Atomic uint32_t ended;
    alignas(CACHE_LINE) _Atomic uint32_t sleeping; /* the publisher clears it, and rings the bell */
    alignas(CACHE_LINE) _Atomic uint32_t wants_releases; /* the publisher sleeps: send RELEASED */
    _Atomic uint32_t subscriber_life;
    _Atomic uint32_t closed; /* set before wrapped memory goes back to its owner */
    /* Set before the leases of a connection that has ended are taken back. Each read looks here. */
    alignas(CACHE_LINE) _Atomic uint32_t revoked;
    /* Frames in order. It cannot overflow, since each one in it holds an entry. */
    alignas(CACHE_LINE) _Atomic uint64_t ring[MOST_ENTRIES];
    struct lease_cell cells[MOST_ENTRIES];
    struct {
        alignas(CACHE_LINE) struct notice notice;
    } notices[MOST_ENTRIES];
};

/* A ring's word says which frame it is for, so that the reader polls that word alone. */
static inline uint64_t ring_word(uint64_t number, uint32_t index)
{
    return (number + 1) * MOST_ENTRIES + index;
}

/* ---- Messages ---- */

/* A peer asks, and the publisher answers with ACK or NACK and the same id. */
enum message_type {
    MESSAGE_ACQUIRED = 0, /* notice.key; the answer has the whole notice */
    MESSAGE_RELEASED = 1, /* notice.key; it has no answer, and the lease's cell has the facts */
    MESSAGE_ACK = 2,
    MESSAGE_NACK = 3,  /* status and text. With id 0, it refuses the connection. */
    MESSAGE_HELLO = 4, /* terms; the answer has terms, the pool's segment and enum welcome_fd */
    MESSAGE_PROBE = 5, /* fill the peer's probe area with the pattern of terms.nonce */
    MESSAGE_READY = 6, /* terms.zero_copy, and why in text */
    MESSAGE_MAP = 7,   /* notice.key; the answer has its segment's fd */
    MESSAGE_FETCH = 8, /* notice.key; the answer has the segment, offset and fd of a copy */
    MESSAGE_LEAVE = 9, /* frames from notice.number on are not wanted; it has no answer */
    MESSAGE_TYPE_COUNT,
};

/* The last two come only with an offer of zero-copy. */
enum welcome_fd {
    WELCOME_POST,
    WELCOME_BELL,
    WELCOME_BELL_PULL,
    WELCOME_BOARD,
    WELCOME_POOL,
    WELCOME_FD_COUNT,
};

enum role {
    ROLE_IN_ORDER = INTEROP_DELIVERY_IN_ORDER,
    ROLE_NEWEST = INTEROP_DELIVERY_NEWEST_ONLY,
    ROLE_IMPORTER,
};

struct terms {
    uint32_t role;
    uint32_t policy;
    uint32_t zero_copy;
    uint32_t max_leases;
    uint32_t slots;
    uint32_t reserved;
    uint64_t nonce;
    struct interop_format format;
    char memory[ID_SIZE];
    char uuid[sizeof((struct interop_identity){0}.uuid)];
};

struct message {
    uint16_t version;
    uint16_t type;
    int32_t status;
    uint32_t id;
    uint32_t eager; /* of ACQUIRED and its answer: nobody waits for it */
    struct notice notice;
    struct terms terms;
    char text[REASON_SIZE];
};

/* A message and its descriptors. */
struct parcel {
    struct message message;
    uint32_t fd_count;
    int fds[INTEROP_CONTROL_MAX_FDS];
};

/* Fails with -EPROTO. On success every index and enum is in range, and every string is clean. */
int message_decode(const void *bytes, size_t size, struct message *message,
                   struct interop_error *error);
void parcel_close_fds(struct parcel *parcel);

/* Fails with -EINVAL unless it is one of the enum's. */
int policy_check(enum interop_share_policy policy, struct interop_error *error);
/* The same for a publisher's name. */
int name_check(const char *name, struct interop_error *error);

#endif
