/* SPDX-License-Identifier: MIT */
/*
 * A resident loop runs on a memory's own processor. It polls a completion queue in the mlx5 layout,
 * chooses a frame, and runs the application's workload on it, with no call from the CPU.
 *
 * The rules of <interop/plugin.h> apply. Calls on one loop are serialised. Kernels may include
 * this. <interop/plugin_resident_turn.h> has the rules of a loop, for a plugin to compile in.
 */
#ifndef INTEROP_PLUGIN_RESIDENT_H
#define INTEROP_PLUGIN_RESIDENT_H

#include <interop/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

enum interop_resident_verdict {
    INTEROP_RESIDENT_PENDING = 0,
    INTEROP_RESIDENT_INTACT = 1,
    INTEROP_RESIDENT_OVERWRITTEN = 2, /* perhaps, while it was held: discard what was made of it */
};

/* What a workload reads, in the GPU's memory. The library may add members at the end. */
struct interop_resident_slot {
    uint64_t frame;    /* the chosen frame's address, or 0. So a slot is a pointer to a pointer. */
    uint64_t metadata; /* the address of its metadata, as on the wire */
    uint64_t sequence; /* counts from 0; a gap is a frame that was lost */
    uint32_t ready;    /* 1 or 0 */
    uint32_t verdict;  /* enum interop_resident_verdict, for the epilogue */
};

/* Since ABI 1.1, the slot is the start of this. A plugin of ABI 1.0 leaves the rest 0. */
struct interop_resident_frame {
    struct interop_resident_slot slot;
    uint64_t length; /* from `slot.frame` on; less than usual if the frame ended early */
    uint32_t crc;    /* the sensor's, as on the wire, which the frame has matched; or 0 */
    uint32_t reserved[5];
};

/*
 * The last 64 bytes of an entry. Entry N lies at N modulo the count, and has been written once its
 * owner bit equals N / count modulo 2 and its opcode is not INTEROP_ENTRY_INVALID.
 */
struct interop_resident_entry {
    uint8_t unused0[36];
    uint32_t immediate; /* big-endian */
    uint8_t unused1[4];
    uint32_t length; /* big-endian; a relay writes 0 for a frame that it knows to be incomplete */
    uint8_t unused2[6];
    uint8_t vendor_syndrome;
    uint8_t syndrome;
    uint8_t unused3[7];
    uint8_t opcode_owner; /* written last */
};

#define INTEROP_ENTRY_OWNER_MASK 0x1U
#define INTEROP_ENTRY_OPCODE_SHIFT 4U
#define INTEROP_COMPLETION_DOORBELL_MASK 0xffffffU
#define INTEROP_RECEIVE_DOORBELL_MASK 0xffffU

enum interop_entry_opcode {
    INTEROP_ENTRY_WRITE_IMMEDIATE = 1,
    /* Only a relay writes these two. */
    INTEROP_ENTRY_OVERTAKEN = 8, /* a frame whose page was written again before it was passed on */
    INTEROP_ENTRY_RECALL = 9, /* the page of the entry `immediate` places back is being written */
    INTEROP_ENTRY_REQUEST_ERROR = 13,
    INTEROP_ENTRY_RESPONSE_ERROR = 14,
    INTEROP_ENTRY_INVALID = 15,
};

/* The core writes it while the loop runs. Aligned to its size. */
struct interop_resident_control {
    uint32_t stop;
    uint32_t heartbeat; /* keeps changing */
    /*
     * With INTEROP_RESIDENT_LENDS: the number of the loan that the CPU asks for, and of the last
     * that it gave back. To ask for the next without giving one back declines it.
     */
    uint32_t wanted;
    uint32_t released;
};

enum interop_resident_ending {
    INTEROP_RESIDENT_RUNNING = 0,
    INTEROP_RESIDENT_STOPPED = 1,
    INTEROP_RESIDENT_FRAME_LIMIT = 2,
    INTEROP_RESIDENT_IDLE = 3,
    INTEROP_RESIDENT_HOST_STALLED = 4,
    INTEROP_RESIDENT_QUEUE_ERROR = 5,
};

/* Each only grows. Frames that none of the four outcomes counts yet are waiting or held. */
struct interop_resident_counts {
    uint64_t frames;
    uint64_t delivered;
    uint64_t incomplete;
    uint64_t overwritten;
    uint64_t dropped;
    uint64_t entries;  /* consumed */
    uint64_t ignored;  /* entries that repeat the one before, or end no frame */
    uint64_t finished; /* entries before that of the oldest frame that waits or is held */
};

/* Why a frame was refused. */
enum interop_roce_flaw {
    INTEROP_FLAW_NONE = 0,
    /* These count as incomplete. */
    INTEROP_FLAW_LOSS = 1,
    INTEROP_FLAW_LENGTH = 2,
    INTEROP_FLAW_ENDED_EARLY = 3,
    INTEROP_FLAW_NO_PAGE = 4, /* the immediate names none, or its write is too short */
    INTEROP_FLAW_NO_CRC = 5,
    INTEROP_FLAW_WRONG_CRC = 6,
    /* These count as overwritten. */
    INTEROP_FLAW_REPLACED = 7, /* the page has the metadata of another frame */
    INTEROP_FLAW_UNARMED = 8,  /* the page had no canaries to vouch for it */
    /* This counts as dropped, and the last as no frame. */
    INTEROP_FLAW_STILL_HELD = 9,
    INTEROP_FLAW_DUPLICATE = 10,
};

/* The loop writes it, a word at a time. */
struct interop_resident_report {
    struct interop_resident_counts counts;
    uint32_t ending;    /* enum interop_resident_ending */
    uint32_t syndromes; /* of an error entry: the vendor's << 8 | the standard one */
    /* With INTEROP_RESIDENT_LENDS. `slot` is written before the count that announces it. */
    uint32_t lent;
    uint32_t settled;
    struct interop_resident_slot slot;
    /* Since ABI 1.1. */
    uint64_t length; /* these two are the lent frame's, as in struct interop_resident_frame */
    uint32_t crc;
    uint32_t reserved;
    uint64_t crc_errors;
    uint32_t flaw; /* enum interop_roce_flaw, of the latest incomplete frame */
    uint32_t flawed_length;
    /*
     * With INTEROP_RESIDENT_LOOKS: whether the frame that is lent may have been overwritten, as
     * judged after the heartbeat had the value `looked`, which is written last.
     */
    uint32_t is_spoiled;
    uint32_t looked;
};

#define INTEROP_RESIDENT_NEWEST_ONLY 0x1U
#define INTEROP_RESIDENT_GUARDED 0x2U  /* the workload runs only when a frame is ready */
#define INTEROP_RESIDENT_LENDS 0x4U    /* there is no workload: the CPU holds each frame */
#define INTEROP_RESIDENT_REPEATS 0x8U  /* the transport passes duplicates on */
#define INTEROP_RESIDENT_RESUMES 0x10U /* an earlier loop has counted the earlier frames */
/* Since ABI 1.1. These are set only if the table's `known_flags` has them. */
#define INTEROP_RESIDENT_CHECKS_CRC 0x20U   /* of each frame that has one */
#define INTEROP_RESIDENT_NEEDS_CRC 0x40U    /* a frame with none is refused */
#define INTEROP_RESIDENT_SHORT_FRAMES 0x80U /* a frame may end early */
#define INTEROP_RESIDENT_OFFSET 0x100U      /* `picture_offset` is not 0 */
#define INTEROP_RESIDENT_LOOKS 0x200U       /* it judges a lent frame at each heartbeat */

/* Every pointer but the graphs is to locked host memory, and stays valid until destroy(). */
struct interop_resident_plan {
    uint32_t struct_size;
    uint32_t flags; /* INTEROP_RESIDENT_* */
    uint64_t slot;  /* the address of a zeroed struct interop_resident_frame */

    uint64_t ring; /* the address of page 0 */
    uint64_t stride;
    uint64_t frame_size;
    uint32_t pages;
    uint32_t page_bits; /* of the immediate */

    /* Every page starts armed: a word of the pattern at each multiple, and the frame's last. */
    uint64_t canary_nonce;
    uint64_t canary_spacing; /* 0: there are none */
    void *landing;           /* where they are armed if `ring` holds copies, else NULL */

    const void *entries;
    uint32_t entry_count;   /* a power of two */
    uint32_t entry_size;    /* 64 or 128 */
    uint32_t first_entry;   /* how many were consumed before this loop */
    uint32_t receive_count; /* the most that may be written and not yet acknowledged */
    uint32_t *completion_doorbell;
    uint32_t *receive_doorbell;

    const struct interop_resident_control *control;
    struct interop_resident_report *report;
    uint64_t frame_limit; /* frames delivered in one launch, or 0 */
    uint64_t idle_ns;     /* with no frame ready, or 0 */
    uint64_t patience_ns; /* with no heartbeat */

    /* Native graphs (CUgraph), or NULL. The plugin copies them. */
    void *workload;
    void *epilogue;

    uint64_t picture_offset; /* since ABI 1.1: the slot's `frame` lies so far into its page */
};

/* The first four hooks are required. `memory` is a handle of the plugin's memory table. */
struct interop_resident_ops {
    uint32_t struct_size;

    int32_t (*create)(void *memory, const struct interop_resident_plan *plan, void **loop,
                      struct interop_error *error);
    /* The loop does not run. */
    void (*destroy)(void *loop);
    /* Returns at once. A loop that has ended goes on from where it was. */
    int32_t (*launch)(void *loop, struct interop_error *error);
    /* 0 if it does not run, -EAGAIN if it does, another error if it or the workload failed. */
    int32_t (*query)(void *loop, struct interop_error *error);

    /* Since ABI 1.1. */
    uint32_t known_flags; /* INTEROP_RESIDENT_* that the loop obeys, beyond those of ABI 1.0 */
    /*
     * 0 if a loop that has seen a NIC's completion also sees the data before it; else -EOPNOTSUPP,
     * and a relay thread calls the memory's flush() between the two. Without this hook, the relay
     * is used for every memory that has a flush().
     */
    int32_t (*orders_peer_writes)(void *memory, struct interop_error *error);
};

#ifdef __cplusplus
}
#endif

#endif
