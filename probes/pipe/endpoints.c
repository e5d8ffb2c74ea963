/* SPDX-License-Identifier: MIT */
#include "pipe/endpoint.h"

/* In the order of --help. */
/* clang-format off */
#define ENDPOINTS(ROW) \
    ROW(pattern_endpoint) \
    ROW(standard_endpoint) \
    ROW(file_endpoint) \
    ROW(device_endpoint) \
    ROW(roce_endpoint) \
    ROW(share_endpoint) \
    ROW(verify_endpoint) \
    ROW(null_endpoint)
/* clang-format on */

#define DECLARE(name) extern const struct endpoint name;
#define POINT_TO(name) &(name),

ENDPOINTS(DECLARE)

const struct endpoint *const endpoints[] = {ENDPOINTS(POINT_TO) NULL};
