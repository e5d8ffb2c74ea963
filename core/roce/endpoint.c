/* SPDX-License-Identifier: MIT */
/* The endpoint as JSON. */
#include "base/macros.h"
#include "report/integers.h"

#include <interop/roce.h>
#include <inttypes.h>
#include <stdio.h>

void interop_roce_endpoint_to_json(const struct interop_roce_endpoint *endpoint,
                                   char text[INTEROP_ROCE_ENDPOINT_TEXT_SIZE])
{
    snprintf(text, INTEROP_ROCE_ENDPOINT_TEXT_SIZE,
             "{\"qpn\": %u, \"rkey\": %u, \"base\": %" PRIu64 ", \"stride\": %" PRIu64
             ", \"pages\": %u, \"port\": %u}\n",
             endpoint->qpn, endpoint->rkey, endpoint->base, endpoint->stride, endpoint->pages,
             endpoint->port);
}

int interop_roce_endpoint_from_json(const char *text, size_t length,
                                    struct interop_roce_endpoint *endpoint,
                                    struct interop_error *error)
{
    struct json_integer members[] = {
        {.key = "qpn", .most = INTEROP_ROCE_PSN_MASK},
        {.key = "rkey", .most = UINT32_MAX},
        {.key = "base", .most = JSON_MOST_INTEGER},
        {.key = "stride", .least = INTEROP_ROCE_METADATA_SIZE + 1, .most = JSON_MOST_INTEGER},
        {.key = "pages", .least = 1, .most = INTEROP_ROCE_MAX_PAGES},
        {.key = "port", .most = UINT16_MAX, .is_optional = true},
    };
    const int status = json_read_integers(text, length, members, COUNT_OF(members), error);
    if (status != 0)
        return status;
    *endpoint = (struct interop_roce_endpoint){
        .qpn = (uint32_t)members[0].value,
        .rkey = (uint32_t)members[1].value,
        .base = members[2].value,
        .stride = members[3].value,
        .pages = (uint32_t)members[4].value,
        .port = (uint32_t)members[5].value,
    };
    return 0;
}
