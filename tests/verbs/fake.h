/* SPDX-License-Identifier: MIT */
/*
 * A libibverbs that the test program exports over the real one. It moves the bytes, and fails the
 * test on what the manual pages forbid.
 */
#ifndef TESTS_VERBS_FAKE_H
#define TESTS_VERBS_FAKE_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define FAKE_PORTS 2
#define FAKE_GIDS 16

struct fake_port {
    struct ibv_port_attr link;
    struct ibv_gid_entry gids[FAKE_GIDS]; /* an entry whose port_num is 0 is empty */
};

struct fake {
    struct ibv_device device;
    struct fake_port ports[FAKE_PORTS + 1]; /* from 1 */

    /* Faults. An errno of 0 is none. */
    bool unlisted;
    int open_errno;
    int register_errno;
    int dmabuf_errno;
    int creations_until_failure; /* then one fails with ENOMEM */
    bool stalled;                /* requests wait for fake_run() */
    unsigned dropped_opcodes;    /* a bit for each that succeeds and moves nothing */
    enum ibv_wc_status next_status;
    bool fatal;
    int rtr_timeouts;  /* so many moves to RTR time out */
    bool enforces_mtu; /* a path MTU above the active one is refused */
    bool is_mlx5;      /* short messages then come in the completion, unless that is turned off */
    int async_fd;      /* of the context opened last */

    /* What was seen. */
    int live_objects;
    unsigned messages[IBV_WR_RDMA_READ + 1];
    struct ibv_qp_attr path;
    unsigned first_access; /* of the first region registered */
    unsigned last_access;
    unsigned cpu_copies; /* of messages that came in a completion */
    unsigned regions;
    uint64_t dmabuf_offset;
};

extern struct fake fake;

void fake_set_gid(uint8_t port, uint32_t index, const char *address, enum ibv_gid_type type);
/* Ends a stall. */
void fake_run(void);

/* For the fake's own files. Returns NULL when a failure is due. */
void *fake_create(size_t size);
int fake_destroy(void *object);
/* The bytes of a region in this protection domain, which must allow the access. */
void *fake_reach(const struct ibv_pd *pd, uint32_t key, uint64_t address, uint32_t length,
                 unsigned access);
extern const struct ibv_context_ops fake_queue_ops;

#endif
