/* SPDX-License-Identifier: MIT */
/*
 * A packet transport carries RDMA writes: into a ring of pages for a receiver, out of host memory
 * for a sender. It reports what arrived. The core judges frames, paces, and owns the ring.
 *
 * The rules of <interop/plugin.h> apply. Calls on one handle are serialised.
 */
#ifndef INTEROP_PLUGIN_TRANSPORT_H
#define INTEROP_PLUGIN_TRANSPORT_H

#include <interop/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_ROCE_PORT 4791U
#define INTEROP_ROCE_LEAST_PAYLOAD 64U
#define INTEROP_ROCE_MAX_PAYLOAD 4096U
#define INTEROP_ROCE_MAX_PAGES 4096U
/* The end of each page. Frames are padded to a multiple of it too. */
#define INTEROP_ROCE_METADATA_SIZE 128U
#define INTEROP_ROCE_PSN_MASK 0xffffffU

/* Offsets of the metadata's big-endian fields. */
enum {
    INTEROP_ROCE_METADATA_FLAGS = 0,
    INTEROP_ROCE_METADATA_PSN = 4,
    INTEROP_ROCE_METADATA_CRC = 8, /* the complement of zlib's CRC-32, or 0 for none */
    INTEROP_ROCE_METADATA_START_SECONDS = 12,
    INTEROP_ROCE_METADATA_START_NANOSECONDS = 20,
    INTEROP_ROCE_METADATA_BYTES_WRITTEN = 24,
    INTEROP_ROCE_METADATA_FRAME_NUMBER = 34,
    INTEROP_ROCE_METADATA_SENT_SECONDS = 36,
    INTEROP_ROCE_METADATA_SENT_NANOSECONDS = 44,
    INTEROP_ROCE_METADATA_USED = 48,
};

/* In the metadata's flags: the sensor ended the frame before its full size. */
#define INTEROP_ROCE_ENDED_EARLY 0x1U

/* What a receiver tells its sender, out of band. Page N starts at base + N * stride. */
struct interop_roce_endpoint {
    uint32_t qpn;
    uint32_t rkey;
    uint64_t base;
    uint64_t stride;
    uint32_t pages;
    uint32_t port; /* UDP */
};

/* The two ends of a link. Addresses are IPv4, in dotted decimal. */
struct interop_transport_link {
    uint32_t struct_size;
    uint32_t timeout_ms;
    const char *device;        /* as locate() gave it */
    const char *local_address; /* or NULL */
    const char *peer_address;  /* or NULL, for a receiver */
    uint32_t device_port;      /* or 0 */
    uint32_t udp_port;         /* the receiver's; 0 lets it choose */
    uint32_t peer_qpn;
    uint32_t rkey;        /* for a sender */
    uint32_t first_psn;   /* for a sender */
    uint32_t packet_size; /* for a sender: its largest payload */
    uint64_t frame_size;
};

#define INTEROP_RING_RESIDENT 0x1U /* native_queue() will be called */

struct interop_transport_ring {
    uint32_t struct_size;
    uint32_t flags; /* INTEROP_RING_* */
    uint32_t pages;
    uint64_t stride;
    const struct interop_region *region; /* all pages; valid until close() */

    /*
     * Since ABI 1.1, for a transport with INTEROP_TRANSPORT_TAKES_BUFFERS. Call it inside next(),
     * each time that a page's epoch has changed. Until that frame's end, the picture's bytes go to
     * the buffer that it returns, and only the others to the page. With NULL, all go to the page.
     */
    void *(*take_buffer)(void *context, uint32_t page);
    void *context;
    uint64_t picture_offset;
    uint64_t picture_size;
};

/* What a transport knows of the bytes of the frame that an immediate ends. */
enum interop_coverage {
    INTEROP_COVERAGE_UNKNOWN = 0, /* it cannot see loss, so the core's canaries decide */
    INTEROP_COVERAGE_WHOLE = 1,
    INTEROP_COVERAGE_PARTIAL = 2,
};

/* A write with immediate has landed. */
struct interop_arrival {
    uint32_t struct_size;
    uint32_t immediate; /* in the host's byte order */
    uint32_t length;    /* of that write */
    uint32_t coverage;  /* enum interop_coverage */
    /* Only with a coverage: the page that was written, and its page_epoch() as of this frame. */
    uint32_t page;
    uint32_t epoch;
    /* Likewise, since ABI 1.1: so many of the frame's first bytes came whole, and then its end. */
    uint32_t covered;
};

/* Totals since listen(). packets = accepted + duplicates + the five kinds of rejection. */
struct interop_packet_counts {
    uint64_t packets;
    uint64_t accepted;
    uint64_t duplicates; /* or too late for their frame */
    uint64_t malformed;
    uint64_t wrong_source;
    uint64_t wrong_qp;
    uint64_t wrong_key;
    uint64_t out_of_bounds;
    uint64_t gaps;      /* jumps in the PSN */
    uint64_t overflows; /* lost in this host, for want of buffer space; not among `packets` */
};

struct interop_transport_status {
    uint32_t struct_size;
    uint32_t can_wait; /* packets are queueing harmlessly, and nothing lands until next() */
    struct interop_packet_counts counts;
    char rejection[256]; /* the latest packet to be refused: what it had, and what was expected */
    char advice[256];    /* on overflows; else on silence; else on lost frames, or empty */
};

/*
 * A NIC's own queues in the mlx5 layout, for a GPU to poll. Each lies in host pages that hold
 * nothing else but the NIC's queues, and stays there until close(). Every receive entry is posted
 * and has no buffer, so advancing the receive doorbell record posts one again.
 */
struct interop_native_queue {
    uint32_t struct_size;
    uint32_t entry_count; /* a power of two */
    uint32_t entry_size;
    uint32_t receive_count; /* entries posted so far, and the size of the receive queue */
    void *entries;
    uint32_t *completion_doorbell; /* big-endian: entries consumed */
    uint32_t *receive_doorbell;    /* big-endian: entries posted */
};

/* One packet. It takes the next PSN. */
struct interop_write {
    const void *source;
    uint64_t address;
    uint32_t length;
    uint32_t has_immediate;
    uint32_t immediate; /* in the host's byte order */
};

#define INTEROP_MAX_WRITES 64U

#define INTEROP_TRANSPORT_TAKES_BUFFERS 0x1U /* it has page_epoch(), and calls take_buffer() */

struct interop_transport_ops {
    uint32_t struct_size;

    /*
     * Optional. Names the registrar's device that will do the DMA for a link, whose `device` is the
     * user's wish or NULL. Without it, the CPU writes the ring, which then lies in host memory.
     */
    int32_t (*locate)(void *plugin, const struct interop_transport_link *link,
                      struct interop_identity *device, struct interop_error *error);

    /* All required, down to send(). listen() fills in the endpoint's qpn, rkey, base and port. */
    int32_t (*listen)(void *plugin, const struct interop_transport_link *link,
                      const struct interop_transport_ring *ring,
                      struct interop_roce_endpoint *endpoint, void **receiver,
                      struct interop_error *error);
    /* Nothing lands in the ring afterwards. */
    void (*close)(void *receiver);
    /* Never waits. After -EAGAIN, poll_fd() polls readable once there is more to do; after -EINTR
     * there is more at once. */
    int32_t (*next)(void *receiver, struct interop_arrival *arrival, struct interop_error *error);
    int32_t (*poll_fd)(void *receiver);
    void (*status)(void *receiver, struct interop_transport_status *status);

    int32_t (*connect)(void *plugin, const struct interop_transport_link *link, void **sender,
                       struct interop_error *error);
    void (*disconnect)(void *sender);
    /* Sends up to INTEROP_MAX_WRITES packets in order. Their sources are free again on return. */
    int32_t (*send)(void *sender, const struct interop_write *writes, uint32_t count,
                    struct interop_error *error);

    /*
     * For a transport that reports coverage. It changes before the first byte of another frame is
     * written to the page. Unlike the rest, it may be called at any time from any thread.
     */
    uint32_t (*page_epoch)(void *receiver, uint32_t page);
    /*
     * Optional. Hands the queues over: next() is not called afterwards. -EOPNOTSUPP if this device
     * has none that a GPU can poll; a relay thread then calls next() and writes the same layout.
     */
    int32_t (*native_queue)(void *receiver, struct interop_native_queue *queue,
                            struct interop_error *error);
    /*
     * Optional, for a transport that reports no coverage. The PSN after that of the latest packet
     * to land, which shows an overwrite that no immediate told of. -EOPNOTSUPP if the device does
     * not say.
     */
    int32_t (*next_psn)(void *receiver, uint32_t *psn, struct interop_error *error);

    uint32_t flags; /* INTEROP_TRANSPORT_*. Since ABI 1.1. */
};

#ifdef __cplusplus
}
#endif

#endif
