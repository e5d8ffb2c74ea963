/* SPDX-License-Identifier: MIT */
#include "channel/port.h"

#include "base/clock.h"
#include "base/error.h"

static bool has_own_queue(const struct route *route)
{
    return route->hooks.submit != NULL;
}

static void stop_device(const struct route *route, struct turn *turn)
{
    turn_begin(turn);
    if (route->hooks.stop)
        route->hooks.stop(route->handle);
    turn_end(turn);
}

int port_start(struct port *port, const struct route *route, struct turn *turn,
               struct doorbell *doorbell, bool caller_may_block, struct interop_error *error)
{
    turn_begin(turn);
    int status = route->hooks.start ? CALL_HOOK(error, &route->hooks, start, route->handle) : 0;
    port->fd = status == 0 && has_own_queue(route) ? route->hooks.poll_fd(route->handle) : -1;
    turn_end(turn);
    if (status != 0)
        return status;
    if (!has_own_queue(route))
        status = relay_start(&port->relay, route, turn, doorbell, caller_may_block, error);
    else if (port->fd < 0)
        status = error_set(error, -EBADF, "the plugin gave no descriptor to poll");
    if (status != 0) {
        stop_device(route, turn);
        return status;
    }
    port->route = route;
    port->turn = turn;
    return 0;
}

void port_stop(struct port *port)
{
    if (!port->route)
        return;
    if (!has_own_queue(port->route))
        relay_stop(&port->relay);
    stop_device(port->route, port->turn);
    port->route = NULL;
}

static void *pin_of(const struct port *port, const struct slot *slot)
{
    return port->route->slots[slot->lent.slot].pin;
}

int port_submit(struct port *port, struct slot *slot, struct interop_error *error)
{
    const struct route *route = port->route;
    int status = 0;
    if (has_own_queue(route)) {
        turn_begin(port->turn);
        status = CALL_HOOK(error, &route->hooks, submit, route->handle, pin_of(port, slot));
        turn_end(port->turn);
    } else {
        relay_submit(&port->relay, pin_of(port, slot));
    }
    if (status == 0)
        slot_list_add(&port->queue, slot);
    return status;
}

static int complete_relayed(struct port *port, struct port_completion *completion,
                            struct interop_error *error)
{
    const struct relay_job *job = relay_complete(&port->relay);
    if (!job)
        return -EAGAIN;
    if (job->status != 0)
        *error = job->error;
    *completion =
        (struct port_completion){.status = job->status, .timestamp_ns = job->timestamp_ns};
    return 0;
}

static int complete_own(struct port *port, struct port_completion *completion,
                        struct interop_error *error)
{
    const struct route *route = port->route;
    struct interop_completion done = {.struct_size = sizeof done};
    struct interop_error reported;
    reported.code = 0;
    turn_begin(port->turn);
    const int status = route->hooks.complete(route->handle, &done, &reported);
    turn_end(port->turn);
    if (status != 0)
        return status == -EAGAIN ? status : error_from_hook(error, status, &reported, "complete");
    if (done.pin != pin_of(port, port->queue.slots[0]))
        return error_set(error, -EPROTO, "the plugin completed a frame out of order");
    *completion = (struct port_completion){
        .status = done.status ? error_from_hook(error, done.status, &reported, "transfer") : 0,
        .timestamp_ns = done.timestamp_ns ? done.timestamp_ns : clock_now_ns(),
    };
    return 0;
}

int port_complete(struct port *port, struct port_completion *completion,
                  struct interop_error *error)
{
    if (port->queue.count == 0)
        return -EAGAIN;
    const int status = has_own_queue(port->route) ? complete_own(port, completion, error)
                                                  : complete_relayed(port, completion, error);
    if (status == 0)
        completion->slot = slot_list_take(&port->queue, 0);
    return status;
}

int port_readback(const struct port *port, uint64_t offset, void *destination, uint64_t length,
                  struct interop_error *error)
{
    const struct route *route = port->route;
    turn_begin(port->turn);
    const int status =
        CALL_HOOK(error, &route->hooks, readback, route->handle, offset, destination, length);
    turn_end(port->turn);
    return status;
}
