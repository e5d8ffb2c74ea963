/* SPDX-License-Identifier: MIT */
/* `roce:ADDRESS:PORT`: its settings and its argument. */
#include "base/error.h"
#include "base/macros.h"
#include "io/roce/roce.h"

#include <stdlib.h>
#include <string.h>

#define BOTH (INTEROP_ROLE_SOURCE | INTEROP_ROLE_SINK)
#define SOURCE INTEROP_ROLE_SOURCE
#define SINK INTEROP_ROLE_SINK

static const char *const transports[] = {"udp", "verbs", NULL};
/* In the order of enum interop_roce_layout. */
static const char *const page_bits[] = {"12", "8", NULL};

/* clang-format off */
static const struct interop_setting settings[] = {
    {"transport", BOTH, "udp|verbs", "a plain socket (default), or an RDMA NIC", transports, 0, 0},
    {"endpoint-file", BOTH, "FILE", "the source writes it once it listens; the sink reads it",
     NULL, 0, 0},
    {"pages", BOTH, "N", "the frames in the source's ring (default 2)",
     NULL, 1, INTEROP_ROCE_MAX_PAGES},
    {"newest-only", BOTH, NULL, "drop a frame that still waits when a newer one comes", NULL, 0, 0},
    {"resident", BOTH, NULL, "the GPU of the memory polls; this slows its other users", NULL, 0, 0},
    {"sensor", BOTH, "ADDRESS", "the only sender to accept (verbs: default ADDRESS itself)",
     NULL, 0, 0},
    {"sensor-qpn", BOTH, "N", "its QP number (default 2)", NULL, 1, INTEROP_ROCE_PSN_MASK},
    {"nic", BOTH, "NAME", "for verbs (default: the one with the address)", NULL, 0, 0},
    {"nic-port", BOTH, "N", "its port (default 1)", NULL, 1, UINT8_MAX},
    {"page-bits", BOTH, "12|8", "the layout of the immediate (default 12)", page_bits, 0, 0},
    {"packet-size", BOTH, "BYTES", "the payload (sink: 4096; source: at least 1024)",
     NULL, 1, INTEROP_ROCE_MAX_PAYLOAD},
    {"picture-offset", SOURCE, "BYTES", "what the sensor sends before the picture",
     NULL, 0, INTEROP_MAX_FRAME_SIZE},
    {"trailing-bytes", SOURCE, "BYTES", "and after it", NULL, 0, INTEROP_MAX_FRAME_SIZE},
    {"short-frames", SOURCE, NULL, "take frames that end early, as plain bytes of their length",
     NULL, 0, 0},
    {"depth", SOURCE, "N", "the frames that can be held at once (default 8)",
     NULL, 1, INTEROP_POOL_MAX_DEPTH},
    {"first-psn", BOTH, "N", "where the sink starts to count (default 0)",
     NULL, 0, INTEROP_ROCE_PSN_MASK},
    {"no-crc", SINK, NULL, "send no CRC, as some sensors do", NULL, 0, 0},
    {"rate", SINK, "FPS", "pace the frames (default: the source's rate)", NULL, 0, 0},
    {0},
};
/* clang-format on */

static int read_address(const char *text, struct roce_link *link, struct interop_error *error)
{
    const char *colon = strchr(text, ':');
    if (!colon || colon == text || (size_t)(colon - text) >= sizeof link->host ||
        strchr(colon + 1, ':'))
        return error_set(error, -EINVAL,
                         "'roce:%.200s' is not valid; expected an IPv4 address and a port, such as "
                         "roce:127.0.0.1:4791",
                         text);
    memcpy(link->host, text, (size_t)(colon - text));
    const char *digits = colon + 1;
    const unsigned long port = strtoul(digits, NULL, 10);
    if (!*digits || digits[strspn(digits, "0123456789")] || port > UINT16_MAX)
        return error_set(error, -EINVAL,
                         "'%.200s' is not valid for the port of roce:; expected a number from 0 "
                         "to 65535",
                         digits);
    link->port = (uint32_t)port;
    return 0;
}

static int refuse_other_end(const struct end *end, struct interop_error *error)
{
    static const struct {
        const char *key;
        bool is_for_source;
    } only[] = {{"resident", true}, {"sensor", true}, {"sensor-qpn", true}, {"first-psn", false}};
    for (size_t i = 0; i < COUNT_OF(only); i++)
        if (only[i].is_for_source != end->is_source && setting_is_on(&end->settings, only[i].key))
            return error_set(error, -EINVAL, "%s%s is for a roce: %s", end->settings.dashes,
                             only[i].key, only[i].is_for_source ? "source" : "sink");
    return 0;
}

int roce_read_link(const struct end *end, struct roce_link *link, struct interop_error *error)
{
    const struct settings *given = &end->settings;
    *link = (struct roce_link){
        .transport = transports[setting_number(given, "transport", 0)],
        .endpoint_file = setting_text(given, "endpoint-file"),
        .nic = setting_text(given, "nic"),
        .nic_port = (uint32_t)setting_number(given, "nic-port", 0),
        .packet_size = (uint32_t)setting_number(given, "packet-size", 0),
        .pages = (uint32_t)setting_number(given, "pages", 0),
        .layout = (enum interop_roce_layout)setting_number(given, "page-bits", 0),
    };
    const int status = read_address(end->argument, link, error);
    return status ? status : refuse_other_end(end, error);
}

int roce_recode(int status, struct interop_error *error)
{
    if (status == -EADDRNOTAVAIL || status == -EMSGSIZE || status == -EOPNOTSUPP)
        return error_recode(error, -EINVAL);
    return status;
}

const struct io_kind roce_kind = {
    .about = {.name = "roce:",
              .argument = "ADDRESS:PORT",
              .summary = "RoCE v2: listens there, or sends there",
              .roles = BOTH,
              .settings = settings},
    .source = &roce_source_ops,
    .sink = &roce_sink_ops,
};
