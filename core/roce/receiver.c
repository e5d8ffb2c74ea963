/* SPDX-License-Identifier: MIT */
#include "roce/receiver.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "roce/acquire.h"
#include "roce/intake.h"
#include "roce/pooled.h"
#include "roce/transport.h"
#include "video/format.h"

#include <poll.h>
#include <stdlib.h>

#define DEFAULT_PAGES 2U
#define DEFAULT_SENSOR_QPN 2U
#define DEFAULT_CANARY_SPACING 1024U
#define KNOWN_FLAGS                                                                                \
    (INTEROP_ROCE_RESIDENT | INTEROP_ROCE_NO_CANARIES | INTEROP_ROCE_NEEDS_CRC |                   \
     INTEROP_ROCE_SHORT_FRAMES)

static int take_request(struct interop_roce_receiver_request *copy,
                        const struct interop_roce_receiver_request *request,
                        struct interop_error *error)
{
    const int status = sized_copy(copy, sizeof *copy, request,
                                  SIZE_THROUGH(struct interop_roce_receiver_request, context),
                                  "the request", error);
    if (status != 0)
        return status;
    copy->pages = copy->pages ? copy->pages : DEFAULT_PAGES;
    copy->sensor_qpn = copy->sensor_qpn ? copy->sensor_qpn : DEFAULT_SENSOR_QPN;
    copy->rungs = copy->rungs ? copy->rungs : UINT32_MAX;
    if (!copy->least_packet_size)
        copy->least_packet_size = DEFAULT_CANARY_SPACING;
    if (copy->flags & ~KNOWN_FLAGS)
        return error_set(error, -EINVAL, "the flags %#x include an unknown one", copy->flags);
    if (copy->delivery != INTEROP_DELIVERY_IN_ORDER &&
        copy->delivery != INTEROP_DELIVERY_NEWEST_ONLY)
        return error_set(error, -EINVAL, "%d is no kind of delivery", (int)copy->delivery);
    if (packet_size_check(copy->least_packet_size, error) != 0)
        return -EINVAL;
    if (max_u64(copy->picture_offset, copy->trailing_bytes) > INTEROP_MAX_FRAME_SIZE)
        return error_set(error, -EFBIG, "the bytes around the picture exceed a frame's 1 GiB");
    return 0;
}

static int take_video(struct interop_roce_receiver *receiver, struct interop_error *error)
{
    struct interop_roce_receiver_request *request = &receiver->request;
    const int status = request->video ? interop_video_check(request->video, error)
                                      : format_check(&request->format, error);
    if (status != 0)
        return status;
    if (request->video)
        receiver->video = *request->video;
    else
        interop_video_from_format(&receiver->video, &request->format);
    request->video = NULL;
    return 0;
}

bool receiver_sees_writes(const struct interop_roce_receiver *receiver)
{
    return receiver->transport.page_epoch != NULL;
}

static uint32_t plan_flags(const struct interop_roce_receiver *receiver)
{
    const uint32_t asked = receiver->request.flags;
    const bool hides_loss = !receiver_sees_writes(receiver);
    const bool is_checked = !(asked & INTEROP_ROCE_NO_CANARIES);
    uint32_t flags = hides_loss ? INTEROP_RESIDENT_REPEATS : 0;
    if (receiver->request.delivery == INTEROP_DELIVERY_NEWEST_ONLY)
        flags |= INTEROP_RESIDENT_NEWEST_ONLY;
    if (receiver->request.picture_offset)
        flags |= INTEROP_RESIDENT_OFFSET;
    if (asked & INTEROP_ROCE_SHORT_FRAMES)
        flags |= INTEROP_RESIDENT_SHORT_FRAMES;
    /* No canary can be placed in the last packet of a frame whose length is not known. */
    if ((asked & INTEROP_ROCE_NEEDS_CRC) ||
        ((asked & INTEROP_ROCE_SHORT_FRAMES) && hides_loss && is_checked))
        return flags | INTEROP_RESIDENT_CHECKS_CRC | INTEROP_RESIDENT_NEEDS_CRC;
    return is_checked ? flags | INTEROP_RESIDENT_CHECKS_CRC : flags;
}

bool receiver_has_canaries(const struct interop_roce_receiver *receiver)
{
    const uint32_t needed = INTEROP_RESIDENT_REPEATS | INTEROP_RESIDENT_CHECKS_CRC;
    return (plan_flags(receiver) & (needed | INTEROP_RESIDENT_NEEDS_CRC)) == needed;
}

struct interop_resident_plan receiver_plan(const struct interop_roce_receiver *receiver)
{
    const struct ring *ring = &receiver->ring;
    return (struct interop_resident_plan){
        .struct_size = sizeof(struct interop_resident_plan),
        .flags = plan_flags(receiver),
        .ring = ring_frame(ring, 0),
        .stride = ring->geometry.stride,
        .frame_size = ring->geometry.frame_size,
        .pages = ring->geometry.pages,
        .page_bits = ring->geometry.page_bits,
        .canary_nonce = receiver->canary_nonce,
        .canary_spacing = receiver_has_canaries(receiver) ? receiver->request.least_packet_size : 0,
        .landing = ring->bounce.memory ? address_pointer(ring_landed(ring, 0)) : NULL,
        .picture_offset = receiver->request.picture_offset,
    };
}

static int listen_on_ring(struct interop_roce_receiver *receiver, const struct transport *transport,
                          const struct interop_transport_link *link, struct interop_error *error)
{
    const struct interop_transport_ring ring = {
        .struct_size = sizeof ring,
        .flags = receiver->request.flags & INTEROP_ROCE_RESIDENT ? INTEROP_RING_RESIDENT : 0,
        .pages = receiver->ring.geometry.pages,
        .stride = receiver->ring.geometry.stride,
        .region = &receiver->ring.region,
        .take_buffer = pooled_take_buffer,
        .context = receiver,
        .picture_offset = receiver->request.picture_offset,
        .picture_size = receiver->video.size,
    };
    void *handle = NULL;
    receiver->endpoint = (struct interop_roce_endpoint){.stride = ring.stride, .pages = ring.pages};
    const int status = CALL_HOOK(error, &transport->ops, listen, transport->plugin, link, &ring,
                                 &receiver->endpoint, &handle);
    if (status != 0)
        return status;
    receiver->link = handle;
    receiver->poll_fd = transport->ops.poll_fd(handle);
    return 0;
}

static int set_up(struct interop_roce_receiver *receiver, struct interop_runtime *runtime,
                  struct interop_error *error)
{
    const struct interop_roce_receiver_request *request = &receiver->request;
    struct transport transport;
    struct interop_transport_link link = {
        .device = request->device,
        .local_address = request->address,
        .peer_address = request->sensor_address,
        .device_port = request->device_port,
        .udp_port = request->port,
        .peer_qpn = request->sensor_qpn,
        .frame_size = request->picture_offset + receiver->video.size + request->trailing_bytes,
    };
    int status = geometry_init(&receiver->ring.geometry, link.frame_size, request->pages,
                               request->layout, error);
    if (status == 0)
        status = transport_find(&transport, runtime, request->transport, &link, error);
    if (status == 0)
        status =
            ring_open(&receiver->ring, &receiver->memory->memory,
                      *transport.device_id ? transport.device_id : NULL, request->rungs, error);
    if (status != 0)
        return status;
    receiver->transport = transport.ops;
    receiver->canary_nonce = interop_pattern_nonce();
    status = pages_create(receiver, error);
    if (status == 0)
        status = intake_create(receiver, error);
    return status ? status : listen_on_ring(receiver, &transport, &link, error);
}

static void destroy(struct frame_pool *lifetime)
{
    struct interop_roce_receiver *receiver =
        CONTAINER_OF(lifetime, struct interop_roce_receiver, lifetime);
    intake_destroy(receiver->intake);
    pages_destroy(receiver);
    ring_close(&receiver->ring);
    frame_pool_finish(lifetime);
    pthread_mutex_destroy(&receiver->loan_mutex);
    pthread_mutex_destroy(&receiver->mutex);
    pthread_mutex_destroy(&receiver->link_mutex);
    pthread_mutex_destroy(&receiver->turnstile);
    free(receiver);
}

int interop_roce_receiver_open(struct interop_runtime *runtime,
                               const struct interop_roce_receiver_request *request,
                               struct interop_roce_receiver **receiver, struct interop_error *error)
{
    static const struct frame_pool_ops lifetime_ops = {.destroy = destroy};
    struct interop_roce_receiver *made = calloc(1, sizeof *made);
    *receiver = NULL;
    if (!made)
        return error_no_memory(error);
    pthread_mutex_init(&made->turnstile, NULL);
    pthread_mutex_init(&made->link_mutex, NULL);
    pthread_mutex_init(&made->mutex, NULL);
    pthread_mutex_init(&made->loan_mutex, NULL);
    made->lifetime = (struct frame_pool){.ops = &lifetime_ops, .references = 1};
    struct interop_roce_receiver_request *copy = &made->request;
    int status = take_request(copy, request, error);
    if (status == 0)
        status = take_video(made, error);
    if (status == 0)
        status = frame_pool_init(&made->lifetime, &lifetime_ops, runtime, copy->memory, error);
    made->memory = made->lifetime.memory;
    if (status == 0)
        status = set_up(made, runtime, error);
    if (status != 0) {
        interop_roce_receiver_close(made);
        return status;
    }
    copy->transport = copy->memory = copy->address = copy->device = copy->sensor_address = NULL;
    runtime_log(runtime, INTEROP_LOG_INFO, "the RoCE ring uses %s%s%s",
                interop_rung_name(made->ring.rung), *made->ring.reason ? ": " : "",
                made->ring.reason);
    *receiver = made;
    return 0;
}

void interop_roce_receiver_close(struct interop_roce_receiver *receiver)
{
    if (!receiver)
        return;
    interop_roce_receiver_stop(receiver);
    if (receiver->link && !(receiver->request.flags & INTEROP_ROCE_RESIDENT))
        receiver_judge_loans(receiver);
    receiver_lock_link(receiver);
    pthread_mutex_lock(&receiver->mutex);
    receiver->is_closed = true;
    pthread_mutex_unlock(&receiver->mutex);
    if (receiver->link)
        receiver->transport.close(receiver->link);
    pooled_close(receiver);
    pthread_mutex_unlock(&receiver->link_mutex);
    frame_pool_retire(&receiver->lifetime);
}

const struct interop_roce_endpoint *
interop_roce_receiver_endpoint(const struct interop_roce_receiver *receiver)
{
    return &receiver->endpoint;
}

const char *interop_roce_receiver_rung_reason(const struct interop_roce_receiver *receiver)
{
    return receiver->ring.reason;
}

int receiver_start_sensor(struct interop_roce_receiver *receiver, struct interop_error *error)
{
    const struct interop_roce_receiver_request *request = &receiver->request;
    const int status = request->start_sensor ? CALL_HOOK(error, request, start_sensor,
                                                         request->context, &receiver->endpoint)
                                             : 0;
    receiver->sensor_runs = status == 0;
    return status;
}

void receiver_stop_sensor(struct interop_roce_receiver *receiver)
{
    if (receiver->sensor_runs && receiver->request.stop_sensor)
        receiver->request.stop_sensor(receiver->request.context);
    receiver->sensor_runs = false;
}

void receiver_lock_link(struct interop_roce_receiver *receiver)
{
    pthread_mutex_lock(&receiver->turnstile);
    pthread_mutex_lock(&receiver->link_mutex);
    pthread_mutex_unlock(&receiver->turnstile);
}

struct progress receiver_progress_locked(struct interop_roce_receiver *receiver)
{
    struct interop_error error;
    uint32_t psn = 0;
    if (receiver->is_closed || !receiver->transport.next_psn || !receiver_has_canaries(receiver))
        return (struct progress){0};
    const int status = receiver->transport.next_psn(receiver->link, &psn, &error);
    return (struct progress){
        .is_unknown = status != 0 && status != -EOPNOTSUPP,
        .has_psn = status == 0,
        .next_psn = psn,
    };
}

struct progress receiver_progress(struct interop_roce_receiver *receiver)
{
    if (!receiver_has_canaries(receiver))
        return (struct progress){0};
    receiver_lock_link(receiver);
    const struct progress progress = receiver_progress_locked(receiver);
    pthread_mutex_unlock(&receiver->link_mutex);
    return progress;
}

bool progress_has_come_round(struct progress progress, const struct judge_cadence *cadence,
                             const struct interop_resident_plan *plan, uint32_t end_psn)
{
    return progress.has_psn ? judge_has_come_round(cadence, plan, end_psn, progress.next_psn)
                            : progress.is_unknown;
}

void receiver_status(struct interop_roce_receiver *receiver,
                     struct interop_transport_status *status)
{
    *status = (struct interop_transport_status){.struct_size = sizeof *status};
    receiver->transport.status(receiver->link, status);
    status->rejection[sizeof status->rejection - 1] = '\0';
    status->advice[sizeof status->advice - 1] = '\0';
}

int receiver_try_next(struct interop_roce_receiver *receiver, struct interop_arrival *arrival,
                      struct interop_error *error)
{
    struct interop_error reported;
    reported.code = 0;
    *arrival = (struct interop_arrival){.struct_size = sizeof *arrival};
    const int status = receiver->transport.next(receiver->link, arrival, &reported);
    if (status == 0 || status == -EAGAIN || status == -EINTR)
        return status;
    return error_negative(error_from_hook(error, status, &reported, "next"));
}

int receiver_next(struct interop_roce_receiver *receiver, uint32_t timeout_ms,
                  struct interop_arrival *arrival, struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(timeout_ms);
    struct pollfd wait = {.fd = receiver->poll_fd, .events = POLLIN};
    for (;;) {
        receiver_lock_link(receiver);
        const int status = receiver_try_next(receiver, arrival, error);
        pthread_mutex_unlock(&receiver->link_mutex);
        if (status != -EAGAIN && status != -EINTR)
            return status;
        const int remaining_ms = clock_remaining_ms(deadline);
        if (remaining_ms == 0)
            return -ETIMEDOUT;
        if (status == -EAGAIN)
            poll(&wait, 1, remaining_ms);
    }
}
