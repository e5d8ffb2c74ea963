/* SPDX-License-Identifier: MIT */
#include "roce/transport.h"

#include "base/error.h"
#include "base/text.h"
#include "plugin/tables.h"

#include <arpa/inet.h>

#define TRANSPORT(hook) REQUIRED_HOOK(interop_transport_ops, hook)

static const struct required_hook hooks[] = {
    TRANSPORT(listen),  TRANSPORT(close),      TRANSPORT(next),
    TRANSPORT(poll_fd), TRANSPORT(status),     TRANSPORT(connect),
    TRANSPORT(send),    TRANSPORT(disconnect), {0},
};

static int check_address(const char *text, struct interop_error *error)
{
    struct in_addr address;
    if (text && inet_pton(AF_INET, text, &address) != 1)
        return error_set(error, -EINVAL, "'%s' is not an IPv4 address, such as 192.168.0.2", text);
    return 0;
}

static int check_link(const struct interop_transport_link *link, struct interop_error *error)
{
    if (link->udp_port > UINT16_MAX)
        return error_set(error, -EINVAL, "a UDP port is at most 65535, not %u", link->udp_port);
    if (link->device_port > UINT8_MAX)
        return error_set(error, -EINVAL, "a device's port is at most 255, not %u",
                         link->device_port);
    if (link->peer_qpn > INTEROP_ROCE_PSN_MASK)
        return error_set(error, -EINVAL, "the QP number %u exceeds 24 bits", link->peer_qpn);
    if (link->first_psn > INTEROP_ROCE_PSN_MASK)
        return error_set(error, -EINVAL, "the PSN %u exceeds 24 bits", link->first_psn);
    const int status = check_address(link->local_address, error);
    return status ? status : check_address(link->peer_address, error);
}

static int locate(struct transport *transport, const char *name,
                  struct interop_transport_link *link, struct interop_error *error)
{
    if (!transport->ops.locate && link->device)
        return error_set(error, -EINVAL, "the transport %s takes no device", name);
    if (!transport->ops.locate)
        return 0;
    const int status =
        CALL_HOOK(error, &transport->ops, locate, transport->plugin, link, &transport->device);
    if (status != 0)
        return status;
    identity_clean(&transport->device);
    link->device = transport->device.name;
    text_format(transport->device_id, sizeof transport->device_id, "%s:%s", name, link->device);
    return 0;
}

int transport_find(struct transport *transport, struct interop_runtime *runtime, const char *name,
                   struct interop_transport_link *link, struct interop_error *error)
{
    struct plugin *plugin = NULL;
    *transport = (struct transport){0};
    name = name ? name : "udp";
    link->struct_size = sizeof *link;
    link->timeout_ms = runtime->timeout_ms;
    int status = check_link(link, error);
    if (status == 0)
        status = runtime_plugin(runtime, name, &plugin, error);
    if (status != 0)
        return status == -ENOENT ? error_recode(error, -ENODEV) : status;
    if (!plugin->descriptor.transport)
        return error_set(error, -ENODEV, "the plugin %s is no transport; try udp or verbs", name);
    transport->plugin = plugin->state;
    status = table_copy(&transport->ops, sizeof transport->ops, plugin->descriptor.transport,
                        "the plugin's transport table", hooks, error);
    return status ? status : locate(transport, name, link, error);
}
