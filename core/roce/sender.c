/* SPDX-License-Identifier: MIT */
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "roce/transport.h"
#include "roce/wire.h"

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
    uint64_t period_ns, burst_gap_ns;
    uint64_t frame_due_ns, burst_due_ns;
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

/* Waits until `*due_ns`, and moves it on by `step_ns`. */
static void keep_pace(uint64_t *due_ns, uint64_t step_ns, uint64_t most_lag_ns)
{
    uint64_t now = clock_now_ns();
    if (*due_ns == 0)
        *due_ns = now;
    for (; now < *due_ns; now = clock_now_ns())
        clock_sleep_ns(*due_ns - now);
    *due_ns = max_u64(*due_ns + most_lag_ns, now) - most_lag_ns + step_ns;
}

static int send_burst(struct interop_roce_sender *sender, const struct interop_write *writes,
                      uint32_t count, struct interop_error *error)
{
    keep_pace(&sender->burst_due_ns, sender->burst_gap_ns, MOST_BURST_LAG_NS);
    sender->psn = (sender->psn + count) & INTEROP_ROCE_PSN_MASK;
    return CALL_HOOK(error, &sender->transport.ops, send, sender->link, writes, count);
}

/* The write that ends a frame. `ahead` packets will go before it. */
static struct interop_write make_ending(const struct interop_roce_sender *sender, uint32_t ahead,
                                        const struct timespec *start, uint8_t *bytes)
{
    const uint32_t page = (uint32_t)(sender->frames_sent % sender->geometry.pages);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const struct interop_roce_metadata metadata = {
        .psn = (sender->psn + ahead) & INTEROP_ROCE_PSN_MASK,
        .frame_number = (uint16_t)sender->frames_sent,
        .bytes_written = sender->geometry.frame_size,
        .start_seconds = (uint64_t)start->tv_sec,
        .start_nanoseconds = (uint32_t)start->tv_nsec,
        .sent_seconds = (uint64_t)now.tv_sec,
        .sent_nanoseconds = (uint32_t)now.tv_nsec,
    };
    metadata_encode(bytes, &metadata);
    return (struct interop_write){
        .source = bytes,
        .address = sender->base + geometry_metadata(&sender->geometry, page),
        .length = INTEROP_ROCE_METADATA_SIZE,
        .has_immediate = true,
        .immediate = immediate_make(&sender->geometry, page, metadata.psn),
    };
}

static int send_frame(struct interop_roce_sender *sender, const uint8_t *frame,
                      struct interop_error *error)
{
    const struct geometry *geometry = &sender->geometry;
    const uint64_t page = sender->base + sender->frames_sent % geometry->pages * geometry->stride;
    uint8_t metadata[INTEROP_ROCE_METADATA_SIZE] = {0};
    struct interop_write writes[INTEROP_MAX_WRITES];
    uint32_t count = 0;
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    sender->burst_due_ns = 0;
    for (uint64_t offset = 0; offset < geometry->frame_size; offset += sender->packet_size) {
        writes[count++] = (struct interop_write){
            .source = frame + offset,
            .address = page + offset,
            .length = (uint32_t)min_u64(sender->packet_size, geometry->frame_size - offset),
        };
        if (count < sender->burst_packets)
            continue;
        const int status = send_burst(sender, writes, count, error);
        if (status != 0)
            return status;
        count = 0;
    }
    writes[count] = make_ending(sender, count, &start, metadata);
    return send_burst(sender, writes, count + 1, error);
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
    /* Frames never follow one another at once: the receiver needs the pause to release a page. */
    keep_pace(&sender->frame_due_ns, sender->period_ns,
              min_u64(sender->period_ns / 2, MOST_FRAME_LAG_NS));
    status = send_frame(sender, is_host ? address_pointer(address) : sender->staging, error);
    sender->frames_sent++;
    return status;
}
