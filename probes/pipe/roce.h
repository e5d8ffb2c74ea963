/* SPDX-License-Identifier: MIT */
/* What the two halves of `roce:ADDRESS:PORT` share. */
#ifndef PROBES_PIPE_ROCE_H
#define PROBES_PIPE_ROCE_H

#include "pipe/endpoint.h"

#include <interop/roce.h>
#include <netinet/in.h>

struct roce_settings {
    struct interop_roce_receiver_request receiver; /* the sender takes the shared ones from it */
    const char *endpoint_file;
    uint32_t first_psn;
    bool is_source;
    /* A flag that was given, and that means nothing to the other half. */
    const char *source_flag;
    const char *sink_flag;
};

struct roce_address {
    char host[INET_ADDRSTRLEN];
    uint32_t port;
};

extern struct roce_settings roce_settings;
extern const struct source_ops roce_source;
extern const struct sink_ops roce_sink;

/* Ends the program on a bad one. */
struct roce_address roce_parse_address(const char *text);
/* Fails the pipe for an error in opening either half. */
enum step roce_refuse(struct pipe *pipe, const struct interop_error *error);

#endif
