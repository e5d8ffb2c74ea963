/* SPDX-License-Identifier: MIT */
#include "roce/receiver.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "roce/intake.h"
#include "roce/transport.h"
#include "video/format.h"

#include <poll.h>
#include <stdlib.h>

#define DEFAULT_PAGES 2U
#define DEFAULT_SENSOR_QPN 2U
#define DEFAULT_CANARY_SPACING 1024U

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
    if (copy->flags & ~(INTEROP_ROCE_RESIDENT | INTEROP_ROCE_NO_CANARIES))
        return error_set(error, -EINVAL, "the flags %#x include an unknown one", copy->flags);
    if (copy->delivery != INTEROP_DELIVERY_IN_ORDER &&
        copy->delivery != INTEROP_DELIVERY_NEWEST_ONLY)
        return error_set(error, -EINVAL, "%d is no kind of delivery", (int)copy->delivery);
    if (packet_size_check(copy->least_packet_size, error) != 0)
        return -EINVAL;
    return format_check(&copy->format, error);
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
        .frame_size = request->format.size,
    };
    int status = geometry_init(&receiver->ring.geometry, link.frame_size, request->pages,
                               request->layout, error);
    if (status == 0)
        status = transport_find(&transport, runtime, request->transport, &link, error);
    if (status == 0)
        status = interop_memory_open(runtime, request->memory, &receiver->memory, error);
    if (status == 0)
        status =
            ring_open(&receiver->ring, &receiver->memory->memory,
                      *transport.device_id ? transport.device_id : NULL, request->rungs, error);
    if (status != 0)
        return status;
    receiver->transport = transport.ops;
    receiver->uses_canaries =
        !transport.ops.page_epoch && !(request->flags & INTEROP_ROCE_NO_CANARIES);
    canaries_init(&receiver->canaries, link.frame_size, request->least_packet_size);
    status = intake_create(receiver, error);
    return status ? status : listen_on_ring(receiver, &transport, &link, error);
}

int interop_roce_receiver_open(struct interop_runtime *runtime,
                               const struct interop_roce_receiver_request *request,
                               struct interop_roce_receiver **receiver, struct interop_error *error)
{
    struct interop_roce_receiver *made = calloc(1, sizeof *made);
    *receiver = NULL;
    if (!made)
        return error_no_memory(error);
    pthread_mutex_init(&made->turnstile, NULL);
    pthread_mutex_init(&made->link_mutex, NULL);
    pthread_mutex_init(&made->mutex, NULL);
    struct interop_roce_receiver_request *copy = &made->request;
    int status = take_request(copy, request, error);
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
    if (receiver->link)
        receiver->transport.close(receiver->link);
    intake_destroy(receiver->intake);
    ring_close(&receiver->ring);
    interop_memory_close(receiver->memory);
    pthread_mutex_destroy(&receiver->mutex);
    pthread_mutex_destroy(&receiver->link_mutex);
    pthread_mutex_destroy(&receiver->turnstile);
    free(receiver);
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

struct progress receiver_progress(struct interop_roce_receiver *receiver)
{
    struct interop_error error;
    uint32_t psn = 0;
    if (!receiver->transport.next_psn || !receiver->uses_canaries)
        return (struct progress){0};
    receiver_lock_link(receiver);
    const int status = receiver->transport.next_psn(receiver->link, &psn, &error);
    pthread_mutex_unlock(&receiver->link_mutex);
    return (struct progress){
        .is_unknown = status != 0 && status != -EOPNOTSUPP,
        .has_psn = status == 0,
        .next_psn = psn,
    };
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
