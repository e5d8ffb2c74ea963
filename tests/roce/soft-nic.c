/* SPDX-License-Identifier: MIT */
#include "roce/soft-nic.h"

#include "plugin/plugin.h"
#include "roce/dma.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

static struct {
    struct interop_transport_ops ops;
    struct soft_nic_traits traits;
    int completions[2];
    uint8_t *ring;
    uint64_t arrivals;
    atomic_uint next_psn;
    atomic_bool is_broken;
} nic;

static int32_t nic_listen(void *plugin, const struct interop_transport_link *link,
                          const struct interop_transport_ring *ring,
                          struct interop_roce_endpoint *endpoint, void **handle,
                          struct interop_error *failure)
{
    (void)plugin, (void)link, (void)endpoint, (void)failure;
    nic.ring = ring->region->host;
    *handle = &nic;
    ck_assert_int_eq(pipe2(nic.completions, O_NONBLOCK), 0);
    return 0;
}

static void nic_close(void *handle)
{
    (void)handle;
    close(nic.completions[0]);
    close(nic.completions[1]);
}

static int32_t nic_next(void *handle, struct interop_arrival *arrival,
                        struct interop_error *failure)
{
    (void)handle, (void)failure;
    if (nic.traits.before_next)
        nic.traits.before_next();
    if (atomic_exchange(&nic.is_broken, false))
        return -EIO;
    arrival->length = INTEROP_ROCE_METADATA_SIZE;
    if (read(nic.completions[0], &arrival->immediate, sizeof arrival->immediate) <= 0)
        return -EAGAIN;
    nic.arrivals++;
    return 0;
}

static int32_t nic_poll_fd(void *handle)
{
    (void)handle;
    return nic.completions[0];
}

static void nic_status(void *handle, struct interop_transport_status *status)
{
    (void)handle;
    status->counts.packets = status->counts.accepted = nic.arrivals;
}

static int32_t nic_next_psn(void *handle, uint32_t *psn, struct interop_error *failure)
{
    (void)handle, (void)failure;
    *psn = nic.next_psn;
    return nic.traits.hides_psn ? -EOPNOTSUPP : 0;
}

void soft_nic_install(struct soft_nic_traits traits)
{
    struct plugin *plugin = NULL;
    assert_ok(runtime_plugin(runtime, "udp", &plugin, &error));
    memset(&nic, 0, sizeof nic);
    nic.traits = traits;
    nic.ops = *plugin->descriptor.transport;
    nic.ops.listen = nic_listen;
    nic.ops.close = nic_close;
    nic.ops.next = nic_next;
    nic.ops.poll_fd = nic_poll_fd;
    nic.ops.status = nic_status;
    nic.ops.next_psn = nic_next_psn;
    nic.ops.page_epoch = NULL;
    plugin->descriptor.transport = &nic.ops;
}

void soft_nic_take(const struct sensor_packet *packet)
{
    const uint32_t immediate = packet->write.immediate;
    nic.next_psn = (packet->psn + 1) & INTEROP_ROCE_PSN_MASK;
    DMA_BEGIN();
    memcpy(nic.ring + packet->write.address, packet->bytes, packet->write.length);
    DMA_END();
    if (packet->write.has_immediate)
        ck_assert_int_eq(write(nic.completions[1], &immediate, sizeof immediate), sizeof immediate);
}

uint32_t soft_nic_land(struct sensor *sensor, uint32_t lost)
{
    for (uint32_t i = 0; i < FRAME_PACKETS; i++) {
        const struct sensor_packet packet = sensor_packet(sensor, i);
        if (!(lost & PACKET(i)))
            soft_nic_take(&packet);
    }
    return sensor_advance(sensor);
}

void soft_nic_break(void)
{
    nic.is_broken = true;
}
