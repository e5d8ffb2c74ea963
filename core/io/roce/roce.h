/* SPDX-License-Identifier: MIT */
/* What the source and the sink `roce:ADDRESS:PORT` share. */
#ifndef CORE_IO_ROCE_ROCE_H
#define CORE_IO_ROCE_ROCE_H

#include "io/kind.h"

#include <interop/roce.h>
#include <netinet/in.h>

/* The argument, and the settings of both ends. A number that was not given is 0. */
struct roce_link {
    char host[INET_ADDRSTRLEN];
    uint32_t port;
    const char *transport;
    const char *endpoint_file;
    const char *nic;
    uint32_t nic_port;
    uint32_t packet_size;
    uint32_t pages;
    enum interop_roce_layout layout;
};

extern const struct source_ops roce_source_ops;
extern const struct sink_ops roce_sink_ops;

/* It refuses the settings of the other end too. */
int roce_read_link(const struct end *end, struct roce_link *link, struct interop_error *error);
/* Makes -EINVAL of a failure to open that is the request's fault. */
int roce_recode(int status, struct interop_error *error);

/* Fails with -EINVAL if the file cannot be written, and changes nothing. */
int endpoint_file_check(const char *path, struct interop_error *error);
/* A reader never sees a regular file half written. */
int endpoint_file_write(const char *path, const char *text, struct interop_error *error);
/* Fails with -EINVAL; `*may_come` then says whether it is only missing or empty so far. */
int endpoint_file_read(const char *path, struct interop_roce_endpoint *endpoint, bool *may_come,
                       struct interop_error *error);

#endif
