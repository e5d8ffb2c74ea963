/* SPDX-License-Identifier: MIT */
/* `roce:ADDRESS:PORT`: its flags and its argument. */
#include "pipe/roce.h"

#include "common/arguments.h"

#include <errno.h>
#include <string.h>

enum {
    /* For both ends. */
    FLAG_ENDPOINT_FILE,
    FLAG_NIC,
    FLAG_NIC_PORT,
    FLAG_PACKET_SIZE,
    FLAG_PAGE_BITS,
    FLAG_PAGES,
    FLAG_TRANSPORT,
    /* For a sink. */
    FLAG_FIRST_PSN,
    /* For a source. */
    FLAG_NEWEST_ONLY,
    FLAG_RESIDENT,
    FLAG_SENSOR,
    FLAG_SENSOR_QPN,
};

/* In the order of the enum. */
static const struct option flags[] = {
    {"endpoint-file", required_argument, NULL, FLAG_ENDPOINT_FILE},
    {"nic", required_argument, NULL, FLAG_NIC},
    {"nic-port", required_argument, NULL, FLAG_NIC_PORT},
    {"packet-size", required_argument, NULL, FLAG_PACKET_SIZE},
    {"page-bits", required_argument, NULL, FLAG_PAGE_BITS},
    {"pages", required_argument, NULL, FLAG_PAGES},
    {"transport", required_argument, NULL, FLAG_TRANSPORT},
    {"first-psn", required_argument, NULL, FLAG_FIRST_PSN},
    {"newest-only", no_argument, NULL, FLAG_NEWEST_ONLY},
    {"resident", no_argument, NULL, FLAG_RESIDENT},
    {"sensor", required_argument, NULL, FLAG_SENSOR},
    {"sensor-qpn", required_argument, NULL, FLAG_SENSOR_QPN},
    {0},
};

static const char flags_help[] =
    "  --transport udp|verbs      a plain socket (default), or an RDMA NIC\n"
    "  --endpoint-file FILE       the source writes it once it listens; the sink reads it\n"
    "  --pages N                  the frames in the source's ring (default 2)\n"
    "  --newest-only              drop a frame that still waits when a newer one comes\n"
    "  --resident                 the GPU of --memory polls; this slows its other users\n"
    "  --sensor ADDRESS           the only sender to accept (verbs: default ADDRESS itself)\n"
    "  --sensor-qpn N             its QP number (default 2)\n"
    "  --nic NAME, --nic-port N   for verbs (default: the one with the address, port 1)\n"
    "  --page-bits 12|8           the layout of the immediate (default 12)\n"
    "  --packet-size BYTES        the payload (sink: 4096; source: at least 1024)\n"
    "  --first-psn N              where the sink starts to count (default 0)\n";

struct roce_settings roce_settings = {.receiver.struct_size = sizeof roce_settings.receiver};

static const char *transport_name(unsigned value)
{
    static const char *const names[] = {NULL, "udp", "verbs", NULL};
    return names[value];
}

static const char *page_bits_name(unsigned value)
{
    static const char *const names[] = {
        [1 + INTEROP_ROCE_PAGE_12_BITS] = "12", [1 + INTEROP_ROCE_PAGE_8_BITS] = "8", NULL};
    return names[value];
}

static uint32_t number(int flag, const char *value, uint32_t least, uint32_t most)
{
    char name[32];
    char expected[64];
    snprintf(name, sizeof name, "--%s", flags[flag].name);
    snprintf(expected, sizeof expected, "a number from %u to %u", least, most);
    return (uint32_t)parse_number(name, value, least, most, expected);
}

static void set_flag(int flag, const char *value)
{
    struct interop_roce_receiver_request *receiver = &roce_settings.receiver;
    /* --newest-only may be meant for the other end. */
    if (flag >= FLAG_FIRST_PSN && flag != FLAG_NEWEST_ONLY)
        *(flag == FLAG_FIRST_PSN ? &roce_settings.sink_flag : &roce_settings.source_flag) =
            flags[flag].name;
    switch (flag) {
    case FLAG_ENDPOINT_FILE:
        roce_settings.endpoint_file = value;
        break;
    case FLAG_NIC:
        receiver->device = value;
        break;
    case FLAG_NIC_PORT:
        receiver->device_port = number(flag, value, 1, UINT8_MAX);
        break;
    case FLAG_PACKET_SIZE:
        receiver->least_packet_size = number(flag, value, 1, INTEROP_ROCE_MAX_PAYLOAD);
        break;
    case FLAG_PAGE_BITS:
        receiver->layout = parse_name("--page-bits", value, page_bits_name) - 1;
        break;
    case FLAG_TRANSPORT:
        receiver->transport = transport_name(parse_name("--transport", value, transport_name));
        break;
    case FLAG_FIRST_PSN:
        roce_settings.first_psn = number(flag, value, 0, INTEROP_ROCE_PSN_MASK);
        break;
    case FLAG_NEWEST_ONLY:
        receiver->delivery = INTEROP_DELIVERY_NEWEST_ONLY;
        break;
    case FLAG_PAGES:
        receiver->pages = number(flag, value, 1, INTEROP_ROCE_MAX_PAGES);
        break;
    case FLAG_RESIDENT:
        receiver->flags |= INTEROP_ROCE_RESIDENT;
        break;
    case FLAG_SENSOR:
        receiver->sensor_address = value;
        break;
    default:
        receiver->sensor_qpn = number(flag, value, 1, INTEROP_ROCE_PSN_MASK);
    }
}

struct roce_address roce_parse_address(const char *text)
{
    struct roce_address address = {0};
    const char *colon = strchr(text, ':');
    if (!colon || colon == text || (size_t)(colon - text) >= sizeof address.host ||
        strchr(colon + 1, ':'))
        fail(STATUS_USAGE,
             "'roce:%.200s' is not valid; expected an IPv4 address and a port, such as "
             "roce:127.0.0.1:4791",
             text);
    memcpy(address.host, text, (size_t)(colon - text));
    address.port = (uint32_t)parse_number("the port of roce:", colon + 1, 0, UINT16_MAX,
                                          "a number from 0 to 65535");
    return address;
}

enum step roce_refuse(struct pipe *pipe, const struct interop_error *error)
{
    enum exit_status status = status_of_error(error->code);
    if (error->code == -ENOLINK)
        status = STATUS_UNMET;
    if (error->code == -EADDRNOTAVAIL || error->code == -EMSGSIZE || error->code == -EOPNOTSUPP)
        status = STATUS_USAGE;
    return pipe_fail(pipe, status, "%s", error->message);
}

const struct endpoint roce_endpoint = {
    .name = "roce:",
    .argument = "ADDRESS:PORT",
    .summary = "RoCE v2: listens there, or sends there",
    .source = &roce_source,
    .sink = &roce_sink,
    .flags = flags,
    .flags_help = flags_help,
    .set_flag = set_flag,
};
