/* SPDX-License-Identifier: MIT */
/*
 * Frames over RoCE v2, in the layout of the Holoscan Sensor Bridge: a run of RDMA writes into one
 * page of a ring, then a write with immediate that carries the metadata. Nothing is sent twice and
 * nothing slows the sender, so frames can be lost. One that is found damaged is never handed over;
 * docs/roce.md lists what each transport cannot see.
 *
 *   open, tell the sensor the endpoint, start, then: acquire a frame, read it, release it
 *
 * A receiver's functions may be called from any thread, but start, stop and close from one at a
 * time. A sender is for one thread at a time.
 */
#ifndef INTEROP_ROCE_H
#define INTEROP_ROCE_H

#include <interop/frame.h>
#include <interop/plugin_transport.h>
#include <interop/verify.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How the immediate is divided. Nothing on the wire tells the two apart. */
enum interop_roce_layout {
    INTEROP_ROCE_PAGE_12_BITS = 0,
    INTEROP_ROCE_PAGE_8_BITS = 1, /* FPGA images before 0x2603; at most 256 pages */
};

/* Frames go to the loop of <interop/roce_resident.h>, in place of start, stop and acquire. */
#define INTEROP_ROCE_RESIDENT 0x1U
/*
 * By default a frame's CRC is checked, and canaries stand in for a sender that gives none. This
 * trusts the network instead: neither is checked, and damaged frames may pass as good.
 */
#define INTEROP_ROCE_NO_CANARIES 0x2U
/* Refuse every frame that has no CRC, and check the rest whatever the other flags say. */
#define INTEROP_ROCE_NEEDS_CRC 0x4U
/*
 * Take frames that the sensor says it ended early. One that lacks part of the picture has a format
 * of plain bytes, whose size is its length. Behind a NIC, this needs a sender with a CRC.
 */
#define INTEROP_ROCE_SHORT_FRAMES 0x8U

struct interop_roce_receiver;
struct interop_roce_sender;

struct interop_roce_receiver_request {
    uint32_t struct_size;
    uint32_t flags;               /* INTEROP_ROCE_* */
    struct interop_format format; /* required, unless `video` is given; its size is enough */
    const char *transport;        /* "udp", the default, or "verbs" */
    const char *memory;           /* default: "host" */
    const char *address;          /* IPv4, of this host. udp requires it. */
    const char *device;           /* verbs: "mlx5_0"; default: the one that has the address */
    const char *sensor_address;   /* verbs requires it; udp then refuses every other source */
    uint32_t port;        /* udp: default any free one. Sensors send to INTEROP_ROCE_PORT. */
    uint32_t device_port; /* default: 1 */
    uint32_t sensor_qpn;  /* default: 2 */
    uint32_t pages;       /* default: 2 */
    /* No packet but a frame's last has a smaller payload: the canaries' spacing. Default: 1024. */
    uint32_t least_packet_size;
    uint32_t rungs; /* INTEROP_RUNG_BIT of each rung that may be used; default: all */
    enum interop_roce_layout layout;
    enum interop_delivery delivery;
    /* Optional. Set the sensor up and start it; return 0 or a negative errno. */
    int (*start_sensor)(void *context, const struct interop_roce_endpoint *endpoint,
                        struct interop_error *error);
    /* Optional. Called once for each start that succeeded, while the ring still exists. */
    void (*stop_sensor)(void *context);
    void *context;
    /* The sensor's frame has so many bytes before the picture that `format` describes, and after.
     */
    uint64_t picture_offset;
    uint64_t trailing_bytes;
    const struct interop_video *video; /* optional: in place of `format` */
};

/* What the sensor said of a frame. The library may add members at the end. */
struct interop_roce_metadata {
    uint32_t flags;
    uint32_t psn;
    uint32_t crc;          /* the complement of zlib's, over `bytes_written`; 0 for none */
    uint32_t frame_number; /* 16 bits */
    uint64_t bytes_written;
    uint64_t start_seconds;
    uint64_t sent_seconds;
    uint32_t start_nanoseconds;
    uint32_t sent_nanoseconds;
};

/* At every moment, frames = delivered + incomplete + overwritten + dropped + waiting. */
struct interop_roce_stats {
    uint32_t struct_size;
    enum interop_rung rung;
    uint64_t frames;      /* that ended, or whose end is known to have been lost */
    uint64_t delivered;   /* acquired, and not found overwritten on release */
    uint64_t incomplete;  /* with a lost packet, a wrong length, or a wrong or missing CRC */
    uint64_t overwritten; /* perhaps: while they waited or were held */
    uint64_t dropped;     /* for a newer frame, or since their page was still held */
    uint64_t waiting;
    uint64_t rejected; /* the sum of the five kinds in `packets` */
    /* A NIC shows only the last packet of each frame, so verbs counts those. */
    struct interop_packet_counts packets;
    uint64_t crc_errors; /* of the incomplete frames */
};

/*
 * Chooses the ring's rung by the capture probe, proves the ring, and listens. Fails with -EINVAL
 * for a bad request, -EFBIG past a limit, -ENODEV for an unknown transport, device or memory, and
 * -ENOLINK if no rung delivers. Release with interop_roce_receiver_close().
 */
int interop_roce_receiver_open(struct interop_runtime *runtime,
                               const struct interop_roce_receiver_request *request,
                               struct interop_roce_receiver **receiver,
                               struct interop_error *error);
/* Stops it. Frames that are held stay valid, and keep the ring until interop_frame_release(). */
void interop_roce_receiver_close(struct interop_roce_receiver *receiver);

/* These two never change. The reason says why no better rung is used, and may be empty. */
const struct interop_roce_endpoint *
interop_roce_receiver_endpoint(const struct interop_roce_receiver *receiver);
const char *interop_roce_receiver_rung_reason(const struct interop_roce_receiver *receiver);

/* Starts receiving, then the sensor. -EALREADY if it runs. It may start again after a stop. */
int interop_roce_receiver_start(struct interop_roce_receiver *receiver,
                                struct interop_error *error);
/* Stops the sensor, then receiving. Harmless if it does not run. */
void interop_roce_receiver_stop(struct interop_roce_receiver *receiver);

/*
 * Gives the next good frame, with one reference. Fails with -ETIMEDOUT if there is none in time,
 * and the message is the diagnosis; 0 never waits. -ESHUTDOWN: the receiver does not run, and no
 * frame is left.
 */
int interop_roce_receiver_acquire(struct interop_roce_receiver *receiver, uint32_t timeout_ms,
                                  const struct interop_frame **frame, struct interop_error *error);
/* Of a frame that a receiver or a resident loop has given, until its last reference goes. */
const struct interop_roce_metadata *interop_roce_frame_metadata(const struct interop_frame *frame);
/*
 * Checks the frame, and takes a reference away. Call it once all work on the frame has ended.
 * -ESTALE: the page may have been overwritten while it was held, which is so once pages - 1 later
 * frames have completed; discard what was made of it. -EINVAL: the frame is not one that is held.
 * After any other result, it is no longer held.
 */
int interop_roce_receiver_release(struct interop_roce_receiver *receiver,
                                  const struct interop_frame *frame, struct interop_error *error);

/* Set stats->struct_size first. */
int interop_roce_receiver_get_stats(struct interop_roce_receiver *receiver,
                                    struct interop_roce_stats *stats, struct interop_error *error);
/* One line on why frames are missing: silence, rejected packets or loss. Empty if none is. */
void interop_roce_receiver_diagnose(struct interop_roce_receiver *receiver, char *text,
                                    size_t size);

/* ---- A sender, which stands in for the sensor ---- */

/* Leave the CRC 0, as some senders do. */
#define INTEROP_ROCE_SEND_NO_CRC 0x1U

struct interop_roce_sender_request {
    uint32_t struct_size;
    enum interop_roce_layout layout;
    struct interop_roce_endpoint endpoint; /* required; port 0 is INTEROP_ROCE_PORT */
    uint64_t frame_size;                   /* required */
    const char *address;                   /* required: the receiver's */
    const char *transport;                 /* default: "udp" */
    const char *local_address;             /* default: as the routing table says */
    const char *device;                    /* verbs; default: the one that has the local address */
    uint32_t device_port;                  /* default: 1 */
    uint32_t packet_size;                  /* a multiple of 8; default: INTEROP_ROCE_MAX_PAYLOAD */
    uint32_t first_psn;
    /* Each frame's packets are spread over most of its period. 0 sends as fast as it can. */
    double frames_per_second;
    uint32_t flags; /* INTEROP_ROCE_SEND_* */
};

/* Fails as a receiver does. Release with interop_roce_sender_close(). */
int interop_roce_sender_open(struct interop_runtime *runtime,
                             const struct interop_roce_sender_request *request,
                             struct interop_roce_sender **sender, struct interop_error *error);
void interop_roce_sender_close(struct interop_roce_sender *sender);

/* Waits for the frame's turn, and sends it. `memory` is NULL for the host's. */
int interop_roce_sender_send(struct interop_roce_sender *sender,
                             const struct interop_memory *memory, uint64_t address,
                             struct interop_error *error);

/* ---- The endpoint as JSON: the numbers qpn, rkey, base, stride, pages and perhaps port ---- */

#define INTEROP_ROCE_ENDPOINT_TEXT_SIZE 256U

/* Writes the endpoint as the JSON object of an endpoint file. */
void interop_roce_endpoint_to_json(const struct interop_roce_endpoint *endpoint,
                                   char text[INTEROP_ROCE_ENDPOINT_TEXT_SIZE]);
/* Takes UTF-8, UTF-16 or UTF-32. Fails with -EINVAL, naming the member. */
int interop_roce_endpoint_from_json(const char *text, size_t length,
                                    struct interop_roce_endpoint *endpoint,
                                    struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
