/* SPDX-License-Identifier: MIT */
#include "channel/port.h"

#include "base/clock.h"
#include "base/error.h"

static bool has_own_queue(const struct route *route)
{
    return route->hooks.submit != NULL;
}

static void stop_device(const struct route *route, struct device_lock *lock)
{
    device_lock_take(lock);
    if (route->hooks.stop)
        route->hooks.stop(route->handle);
    device_lock_give(lock);
}

int port_start(struct port *port, const struct route *route, struct device_lock *lock,
               struct doorbell *doorbell, bool caller_may_block, struct interop_error *error)
{
    device_lock_take(lock);
    int status = route->hooks.start ? CALL_HOOK(error, &route->hooks, start, route->handle) : 0;
    port->fd = status == 0 && has_own_queue(route) ? route->hooks.poll_fd(route->handle) : -1;
    device_lock_give(lock);
    if (status != 0)
        return status;
    if (!has_own_queue(route))
        status =
            transfer_thread_start(&port->thread, route, lock, doorbell, caller_may_block, error);
    else if (port->fd < 0)
        status = error_set(error, -EBADF, "the plugin gave no descriptor to poll");
    if (status != 0) {
        stop_device(route, lock);
        return status;
    }
    port->route = route;
    port->lock = lock;
    return 0;
}

void port_stop(struct port *port)
{
    if (!port->route)
        return;
    if (!has_own_queue(port->route))
        transfer_thread_stop(&port->thread);
    stop_device(port->route, port->lock);
    port->route = NULL;
}

static void *pin_of(const struct port *port, const struct slot *slot)
{
    return port->route->slots[slot->pin].pin;
}

int port_submit(struct port *port, struct slot *slot, struct interop_submission *submission,
                struct interop_error *error)
{
    const struct route *route = port->route;
    int status = 0;
    if (!has_own_queue(route)) {
        transfer_thread_submit(&port->thread, pin_of(port, slot));
    } else if (submission && route->hooks.submit_frame) {
        submission->struct_size = sizeof *submission;
        submission->pin = pin_of(port, slot);
        device_lock_take(port->lock);
        status = CALL_HOOK(error, &route->hooks, submit_frame, route->handle, submission);
        device_lock_give(port->lock);
    } else {
        device_lock_take(port->lock);
        status = CALL_HOOK(error, &route->hooks, submit, route->handle, pin_of(port, slot));
        device_lock_give(port->lock);
    }
    if (status == 0)
        slot_list_add(&port->queue, slot);
    return status;
}

static int complete_on_thread(struct port *port, struct interop_completion *said,
                              struct interop_error *error)
{
    const struct transfer_job *job = transfer_thread_complete(&port->thread);
    if (!job)
        return -EAGAIN;
    if (job->status != 0)
        *error = job->error;
    said->status = job->status;
    said->timestamp_ns = job->timestamp_ns;
    return 0;
}

static int complete_own(struct port *port, struct interop_completion *said,
                        struct interop_error *error)
{
    const struct route *route = port->route;
    struct slot *slot = port->queue.slots[0];
    struct interop_error reported;
    reported.code = 0;
    if (route->request.direction == INTEROP_CAPTURE) {
        said->side_data = &slot->frame.side_data;
        side_data_clear(said->side_data);
    }
    device_lock_take(port->lock);
    const int status = route->hooks.complete(route->handle, said, &reported);
    device_lock_give(port->lock);
    if (status != 0)
        return status == -EAGAIN ? status : error_from_hook(error, status, &reported, "complete");
    if (said->pin != pin_of(port, slot))
        return error_set(error, -EPROTO, "the plugin completed a frame out of order");
    said->status = said->status ? error_from_hook(error, said->status, &reported, "transfer") : 0;
    said->timestamp_ns = said->timestamp_ns ? said->timestamp_ns : clock_now_ns();
    return 0;
}

int port_complete(struct port *port, struct port_completion *completion,
                  struct interop_error *error)
{
    struct interop_completion *said = &completion->said;
    if (port->queue.count == 0)
        return -EAGAIN;
    *said = (struct interop_completion){.struct_size = sizeof *said};
    const int status = has_own_queue(port->route) ? complete_own(port, said, error)
                                                  : complete_on_thread(port, said, error);
    if (status == 0)
        completion->slot = slot_list_take(&port->queue, 0);
    return status;
}

int port_read(const struct port *port, uint64_t offset, void *destination, uint64_t length,
              struct interop_error *error)
{
    const struct interop_registrar_ops *hooks = &port->route->hooks;
    void *handle = port->route->handle;
    device_lock_take(port->lock);
    const int status =
        hooks->read_frame ? CALL_HOOK(error, hooks, read_frame, handle, offset, destination, length)
                          : CALL_HOOK(error, hooks, readback, handle, offset, destination, length);
    device_lock_give(port->lock);
    return status;
}
