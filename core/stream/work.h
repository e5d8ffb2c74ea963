/* SPDX-License-Identifier: MIT */
/* One piece of a stream's work, which is copied into its queue. */
#ifndef CORE_STREAM_WORK_H
#define CORE_STREAM_WORK_H

#include <errno.h>
#include <interop/stream.h>

struct stream;
struct work;

/* The hooks run on the stream's thread, except admit(). */
struct work_kind {
    const char *name;
    uint32_t backend; /* that the stream must have, or 0 */
    const char *peer; /* what work on a slot needs beside it, such as "channel"; or NULL */
    bool always;      /* runs after a failure too */
    /* Optional. Refuses at submission what would be sure to fail. */
    int (*admit)(const struct stream *stream, const struct work *work, struct interop_error *error);
    int (*run)(struct stream *stream, const struct work *work, struct interop_error *error);
    /* Optional. For work that was skipped, or that failed. */
    void (*abandon)(struct stream *stream, const struct work *work);
};

struct work {
    const struct work_kind *kind;
    union {
        struct {
            union {
                interop_host_function *host;
                interop_cuda_host_function *cuda;
                interop_cleanup_function *cleanup;
            };
            void *user_data;
        } call;
        struct {
            struct interop_place destination, source;
            uint64_t length;
        } copy;
        struct {
            struct interop_place buffer;
            struct interop_span span;
            uint64_t nonce;
            struct interop_comparison *comparison;
        } pattern;
        struct {
            struct interop_place buffer;
            uint64_t size;
            struct interop_span spans[INTEROP_MAX_PLANES];
            uint32_t span_count;
            struct interop_checksum *checksum;
        } sum;
        struct {
            struct interop_slot *slot;
            void *peer; /* a channel, a publisher, a source, a sink or another slot */
        } frame;
        struct marker *marker; /* held for the work */
    };
};

/* Callers must be able to tell a failure of work from "not yet", and from a refusal. */
static inline int failure_code(int code)
{
    if (code == -ETIMEDOUT)
        return -ETIME;
    return code == -EAGAIN || code == -EDEADLK || code == -EIDRM ? -EIO : code;
}

#endif
