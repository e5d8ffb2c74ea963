/* SPDX-License-Identifier: MIT */
#include "roce/sender.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "roce/origin.h"
#include "roce/transport.h"
#include "roce/wire.h"
#include "video/crc32.h"
#include "video/video.h"

#include <inttypes.h>
#include <stdlib.h>

/* As many whole packets as make one train of a socket. */
#define BURST_BYTES 61440U
/* The rest of a period is for making the next frame, and for catching up. */
#define SENDING_SHARE 0.7
#define MOST_BURST_GAP_NS NS_PER_MS
/* Time that is lost beyond these is not made up, since the rush would overrun the receiver. */
#define MOST_BURST_LAG_NS UINT64_C(200000)
#define MOST_FRAME_LAG_NS (100 * NS_PER_MS)
#define LEAST_RATE 0.001

/* The frame that is being sent. */
struct sending {
    const uint8_t *bytes;
    const struct interop_frame *frame; /* or NULL */
    bool has_begun;
    bool needs_crc; /* else the frame came with one, or none is sent */
    uint32_t crc;
    uint64_t offset;
    uint64_t start_ns; /* CLOCK_REALTIME */
};

struct interop_roce_sender {
    struct geometry geometry;
    uint64_t base;
    uint32_t packet_size;
    uint32_t burst_packets;
    struct transport transport;
    void *link;
    uint8_t *staging; /* for a frame that the CPU cannot reach; made at the first need */
    uint64_t frames_sent;
    uint32_t psn;
    bool sends_crc;
    uint64_t period_ns, burst_gap_ns;
    uint64_t frame_due_ns, burst_due_ns;
    struct sending sending;
};

/* The receiver's stride stands, even if its frames are larger: it will say so itself. */
static int take_endpoint(struct interop_roce_sender *sender,
                         const struct interop_roce_sender_request *request,
                         struct interop_error *error)
{
    const struct interop_roce_endpoint *endpoint = &request->endpoint;
    const int status = geometry_init(&sender->geometry, request->frame_size, endpoint->pages,
                                     request->layout, error);
    if (status != 0)
        return status;
    if (endpoint->stride < sender->geometry.stride)
        return error_set(error, -EINVAL,
                         "a frame size of %" PRIu64 " needs a stride of %" PRIu64
                         ", but the receiver's is %" PRIu64 "; give both ends the same frame size",
                         request->frame_size, sender->geometry.stride, endpoint->stride);
    if (endpoint->stride > (UINT64_MAX - endpoint->base) / endpoint->pages)
        return error_set(error, -EINVAL, "the endpoint's ring ends past 64 bits");
    sender->geometry.stride = endpoint->stride;
    sender->base = endpoint->base;
    return 0;
}

static int take_pace(struct interop_roce_sender *sender,
                     const struct interop_roce_sender_request *request, struct interop_error *error)
{
    const double rate = request->frames_per_second;
    sender->packet_size = request->packet_size ? request->packet_size : INTEROP_ROCE_MAX_PAYLOAD;
    if (packet_size_check(sender->packet_size, error) != 0)
        return -EINVAL;
    if (rate != 0 && !(rate >= LEAST_RATE))
        return error_set(error, -EINVAL, "the rate is 0 or at least %g, not %g", LEAST_RATE, rate);
    sender->burst_packets =
        (uint32_t)min_u64(BURST_BYTES / sender->packet_size, INTEROP_MAX_WRITES);
    const uint64_t bursts = request->frame_size / sender->packet_size / sender->burst_packets + 1;
    sender->period_ns = rate != 0 ? (uint64_t)((double)NS_PER_SECOND / rate) : 0;
    sender->burst_gap_ns =
        min_u64((uint64_t)((double)sender->period_ns * SENDING_SHARE) / bursts, MOST_BURST_GAP_NS);
    return 0;
}

static int set_up(struct interop_roce_sender *sender, struct interop_runtime *runtime,
                  const struct interop_roce_sender_request *request, struct interop_error *error)
{
    if (!request->address)
        return error_set(error, -EINVAL, "a sender needs the receiver's address");
    if (request->flags & ~INTEROP_ROCE_SEND_NO_CRC)
        return error_set(error, -EINVAL, "the flags %#x include an unknown one", request->flags);
    sender->sends_crc = !(request->flags & INTEROP_ROCE_SEND_NO_CRC);
    int status = take_endpoint(sender, request, error);
    if (status == 0)
        status = take_pace(sender, request, error);
    if (status != 0)
        return status;
    struct transport *transport = &sender->transport;
    struct interop_transport_link link = {
        .device = request->device,
        .local_address = request->local_address,
        .peer_address = request->address,
        .device_port = request->device_port,
        .udp_port = request->endpoint.port ? request->endpoint.port : INTEROP_ROCE_PORT,
        .peer_qpn = request->endpoint.qpn,
        .rkey = request->endpoint.rkey,
        .first_psn = request->first_psn,
        .packet_size = sender->packet_size,
        .frame_size = request->frame_size,
    };
    sender->psn = request->first_psn;
    status = transport_find(transport, runtime, request->transport, &link, error);
    return status ? status
                  : CALL_HOOK(error, &transport->ops, connect, transport->plugin, &link,
                              &sender->link);
}

int interop_roce_sender_open(struct interop_runtime *runtime,
                             const struct interop_roce_sender_request *request,
                             struct interop_roce_sender **sender, struct interop_error *error)
{
    struct interop_roce_sender_request copy;
    *sender = NULL;
    int status = sized_copy(&copy, sizeof copy, request,
                            SIZE_THROUGH(struct interop_roce_sender_request, frames_per_second),
                            "the request", error);
    if (status != 0)
        return status;
    struct interop_roce_sender *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    status = set_up(made, runtime, &copy, error);
    if (status != 0)
        free(made);
    else
        *sender = made;
    return status;
}

void interop_roce_sender_close(struct interop_roce_sender *sender)
{
    if (!sender)
        return;
    sender->transport.ops.disconnect(sender->link);
    free(sender->staging);
    free(sender);
}

/* Whether `*due_ns` has come. If so, it moves on by `step_ns`. */
static bool take_turn(uint64_t *due_ns, uint64_t step_ns, uint64_t most_lag_ns)
{
    const uint64_t now = clock_now_ns();
    if (now < *due_ns)
        return false;
    *due_ns = max_u64((*due_ns ? *due_ns : now) + most_lag_ns, now) - most_lag_ns + step_ns;
    return true;
}

static uint64_t real_time_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* The write that ends a frame. `ahead` packets will go before it. */
static struct interop_write make_ending(const struct interop_roce_sender *sender, uint32_t ahead,
                                        uint8_t bytes[INTEROP_ROCE_METADATA_SIZE])
{
    const struct sending *sending = &sender->sending;
    const uint32_t page = (uint32_t)(sender->frames_sent % sender->geometry.pages);
    const uint64_t now_ns = real_time_ns();
    const struct interop_roce_metadata metadata = {
        .psn = (sender->psn + ahead) & INTEROP_ROCE_PSN_MASK,
        .crc = sender->sends_crc ? ~sending->crc : 0,
        .frame_number = (uint16_t)sender->frames_sent,
        .bytes_written = sender->geometry.frame_size,
        .start_seconds = sending->start_ns / NS_PER_SECOND,
        .start_nanoseconds = (uint32_t)(sending->start_ns % NS_PER_SECOND),
        .sent_seconds = now_ns / NS_PER_SECOND,
        .sent_nanoseconds = (uint32_t)(now_ns % NS_PER_SECOND),
    };
    metadata_encode(bytes, &metadata);
    if (sending->frame)
        origin_encode(bytes, sending->frame);
    return (struct interop_write){
        .source = bytes,
        .address = sender->base + geometry_metadata(&sender->geometry, page),
        .length = INTEROP_ROCE_METADATA_SIZE,
        .has_immediate = true,
        .immediate = immediate_make(&sender->geometry, page, metadata.psn),
    };
}

/* The CRC is taken burst by burst, so that the frame is read from memory only once. */
static int send_burst(struct interop_roce_sender *sender, bool *is_last,
                      struct interop_error *error)
{
    const struct geometry *geometry = &sender->geometry;
    const uint64_t page = sender->base + sender->frames_sent % geometry->pages * geometry->stride;
    struct sending *sending = &sender->sending;
    const uint64_t start = sending->offset;
    uint8_t metadata[INTEROP_ROCE_METADATA_SIZE] = {0};
    struct interop_write writes[INTEROP_MAX_WRITES];
    uint32_t count = 0;
    for (; count < sender->burst_packets && sending->offset < geometry->frame_size; count++) {
        writes[count] = (struct interop_write){
            .source = sending->bytes + sending->offset,
            .address = page + sending->offset,
            .length =
                (uint32_t)min_u64(sender->packet_size, geometry->frame_size - sending->offset),
        };
        sending->offset += writes[count].length;
    }
    if (sending->needs_crc)
        sending->crc = crc32_add(sending->crc, sending->bytes + start, sending->offset - start);
    *is_last = count < sender->burst_packets;
    const uint32_t packets = count + *is_last;
    /* A frame that changed meanwhile would match its new CRC. With no end, it counts as lost. */
    if (*is_last && (!sending->frame || interop_frame_check(sending->frame, NULL) == 0)) {
        writes[count] = make_ending(sender, count, metadata);
        count++;
    }
    sender->psn = (sender->psn + packets) & INTEROP_ROCE_PSN_MASK;
    if (count == 0)
        return 0;
    return CALL_HOOK(error, &sender->transport.ops, send, sender->link, writes, count);
}

void sender_load(struct interop_roce_sender *sender, const void *bytes,
                 const struct interop_frame *frame)
{
    /* A CRC that came with the frame vouches for it from further back. */
    const bool has_crc = frame && (frame->flags & INTEROP_FRAME_HAS_CRC) &&
                         video_unpadded(&frame->video).size == sender->geometry.frame_size;
    sender->sending = (struct sending){
        .bytes = bytes,
        .frame = frame,
        .needs_crc = sender->sends_crc && !has_crc,
        .crc = has_crc ? frame->crc : 0,
    };
}

bool sender_has_begun(const struct interop_roce_sender *sender)
{
    return sender->sending.has_begun;
}

/* Frames never follow one another at once: the receiver needs the pause to release a page. */
static bool begin_frame(struct interop_roce_sender *sender)
{
    struct sending *sending = &sender->sending;
    if (!take_turn(&sender->frame_due_ns, sender->period_ns,
                   min_u64(sender->period_ns / 2, MOST_FRAME_LAG_NS)))
        return false;
    const uint64_t now_ns = clock_now_ns();
    const uint64_t made_ns =
        sending->frame ? min_u64(sending->frame->timestamp_ns, now_ns) : now_ns;
    sending->start_ns = real_time_ns() - (now_ns - made_ns);
    sending->has_begun = true;
    sender->burst_due_ns = 0;
    return true;
}

int sender_step(struct interop_roce_sender *sender, uint64_t *due_ns, struct interop_error *error)
{
    int status = 0;
    *due_ns = sender->frame_due_ns;
    if (!sender->sending.has_begun && !begin_frame(sender))
        return 0;
    for (bool is_last = false; status == 0 && !is_last;) {
        *due_ns = sender->burst_due_ns;
        if (!take_turn(&sender->burst_due_ns, sender->burst_gap_ns, MOST_BURST_LAG_NS))
            return 0;
        status = send_burst(sender, &is_last, error);
    }
    *due_ns = 0;
    sender->sending.has_begun = false;
    sender->frames_sent++;
    return status;
}

static int stage(struct interop_roce_sender *sender, const struct interop_memory *memory,
                 uint64_t address, struct interop_error *error)
{
    if (!sender->staging)
        sender->staging = malloc(sender->geometry.frame_size);
    if (!sender->staging)
        return error_no_memory(error);
    return interop_memory_read(memory, address, sender->staging, sender->geometry.frame_size,
                               error);
}

int interop_roce_sender_send(struct interop_roce_sender *sender,
                             const struct interop_memory *memory, uint64_t address,
                             struct interop_error *error)
{
    const bool is_host = !memory || interop_memory_is_host(memory);
    int status = is_host ? 0 : stage(sender, memory, address, error);
    if (status != 0)
        return status;
    sender_load(sender, is_host ? address_pointer(address) : sender->staging, NULL);
    for (uint64_t due_ns = 0; (status = sender_step(sender, &due_ns, error)) == 0 && due_ns;)
        clock_sleep_ns(due_ns - min_u64(clock_now_ns(), due_ns));
    return status;
}
