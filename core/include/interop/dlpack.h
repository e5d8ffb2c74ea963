/* SPDX-License-Identifier: MIT */
/* Shared buffers as DLPack tensors, and the reverse. Include <dlpack/dlpack.h> to look inside. */
#ifndef INTEROP_DLPACK_H
#define INTEROP_DLPACK_H

#include <interop/share.h>

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensor;

/*
 * On success the tensor owns the handle, and its deleter ends it. DLPack cannot say "read-only":
 * the consumer of a read handle must not write, and must queue its work on the handle's stream.
 */
int interop_access_to_dlpack(struct interop_access *access, struct DLManagedTensor **tensor,
                             struct interop_error *error);

/*
 * As interop_publisher_wrap(). On success the tensor's deleter is the wrap's release. Page-locked
 * and managed tensors are copied, after the work on `stream`; a publisher in host memory cannot
 * wait for that, and takes them only with INTEROP_NO_STREAM. -EXDEV: it is on another device.
 * DLPack has no sequence number, so the buffer is numbered in the order of publishing.
 */
int interop_publisher_wrap_dlpack(struct interop_publisher *publisher,
                                  struct DLManagedTensor *tensor, void *stream, uint32_t timeout_ms,
                                  struct interop_buffer **buffer, struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
