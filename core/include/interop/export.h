/* SPDX-License-Identifier: MIT */
/*
 * Sharing by descriptor: a publisher exports a buffer as DNBX bytes, the application carries them
 * any way it likes, and an importer turns them into a buffer. The leases are those of
 * <interop/share.h>. Everything here is thread-safe.
 */
#ifndef INTEROP_EXPORT_H
#define INTEROP_EXPORT_H

#include <interop/plugin_share.h>
#include <interop/share.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_DESCRIPTOR_MAX_SIZE 1024
#define INTEROP_DEFAULT_EXPORT_TTL_MS 20000U
#define INTEROP_DEFAULT_ACQUIRE_TIMEOUT_MS 500U

/* ---- Descriptors ---- */

/* A slot of one publisher, and which of its uses is meant. */
struct interop_key {
    uint64_t publisher;
    uint32_t index;
    uint32_t generation;
};

struct interop_descriptor {
    uint32_t struct_size;
    uint32_t fence; /* the value that the writer's stream signals; 0: already written */
    struct interop_key key;
    struct interop_segment segment; /* its kind is the envelope's handle type */
    uint64_t offset;                /* of the first element in the segment */
    struct interop_tensor tensor;
    char uuid[48]; /* of the GPU, or empty */
    char reply_topic[INTEROP_MAX_NAME + 1];
};

/* Fails with -ENOSPC if `capacity` is too small; INTEROP_DESCRIPTOR_MAX_SIZE never is. */
int interop_descriptor_encode(const struct interop_descriptor *descriptor, void *bytes,
                              size_t capacity, size_t *size, struct interop_error *error);
/* The caller sets struct_size. -EBADMSG: malformed. -EPROTONOSUPPORT: another version or maker. */
int interop_descriptor_decode(const void *bytes, size_t size, struct interop_descriptor *descriptor,
                              struct interop_error *error);

/* The version of the encoding that this library writes. */
uint8_t interop_descriptor_format_version(void);
/* The name of the protocol that its descriptors state. */
const char *interop_descriptor_protocol(void);
/* Whether it can import a descriptor that states this protocol. */
bool interop_descriptor_supports_protocol(const char *protocol);

/* ---- Exporting ---- */

/*
 * Succeeds if interop_publisher_wrap() would share this range in place. -EOPNOTSUPP: it would be
 * copied. -EFAULT: no allocation of the publisher's memory holds it.
 */
int interop_publisher_check_in_place(struct interop_publisher *publisher, const void *pointer,
                                     uint64_t size, struct interop_error *error);

/*
 * Offers a written buffer until `importers` different ones have acquired it (0 is 1), or the TTL
 * has passed. Each keeps it for as long as it likes. The caller keeps its reference.
 */
int interop_publisher_export(struct interop_publisher *publisher, struct interop_buffer *buffer,
                             uint32_t importers, uint8_t bytes[INTEROP_DESCRIPTOR_MAX_SIZE],
                             size_t *size, struct interop_error *error);

/* 0 restores the default. It applies to the offers that stand, too. */
void interop_publisher_set_export_ttl(struct interop_publisher *publisher, uint32_t ttl_ms);
/* Withdraws the offers of at least this age, and returns how many. Holders are not affected. */
uint32_t interop_publisher_evict(struct interop_publisher *publisher, uint32_t age_ms);

/* Exports that are on offer or held. */
uint32_t interop_publisher_pending_exports(struct interop_publisher *publisher);
/* Called as a wrap's release is, when the count differs from the last one reported. NULL ends it,
 * though a call that has begun may still be running. */
typedef void interop_pending_function(void *context, uint32_t pending);
void interop_publisher_on_pending(struct interop_publisher *publisher,
                                  interop_pending_function *callback, void *context);

/* ---- Importing ---- */

struct interop_importer;

struct interop_importer_request {
    uint32_t struct_size;
    const char *memory; /* as for a subscriber */
    enum interop_share_policy policy;
    /* Do not wait for the publisher's consent: interop_buffer_wait() tells of a refusal. */
    bool eager;
    uint32_t acquire_timeout_ms; /* for each answer. 0: the default */
    uint32_t cache_size;         /* idle connections kept, and mappings on each. 0: 16 */
    const struct interop_control_ops *control;
};

/* `request` may be NULL. It connects to each publisher at the first import from it. */
int interop_importer_create(struct interop_runtime *runtime,
                            const struct interop_importer_request *request,
                            struct interop_importer **importer, struct interop_error *error);
/* Its buffers stay valid. */
void interop_importer_destroy(struct interop_importer *importer);

/*
 * A timeout of 0 is the importer's own. Fails as decoding and subscribing do, and with -ESTALE if
 * the offer has ended. A failure does not use the offer up, so it may be tried again. Importing a
 * buffer that is in hand gives another reference to it.
 */
int interop_importer_import(struct interop_importer *importer, const void *bytes, size_t size,
                            uint32_t timeout_ms, struct interop_buffer **buffer,
                            struct interop_error *error);
/* The route of the latest import whose connection is still kept, or -ENOENT. */
int interop_importer_get_route(struct interop_importer *importer, struct interop_share_route *route,
                               struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
