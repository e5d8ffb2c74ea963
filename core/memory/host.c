/* SPDX-License-Identifier: MIT */
#include "memory/host.h"

#include "base/error.h"
#include "base/macros.h"
#include "memory/host_pattern.h"
#include "video/crc32.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/udmabuf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define HUGE_PAGE_SIZE (UINT64_C(2) << 20)
#define UDMABUF_DEVICE "/dev/udmabuf"

struct host_allocation {
    void *reservation;
    uint64_t reserved;
    uint64_t address;
    int fd;
};

static void release(void *parallel, void *handle)
{
    (void)parallel;
    struct host_allocation *allocation = handle;
    if (allocation->reservation != MAP_FAILED)
        munmap(allocation->reservation, allocation->reserved);
    if (allocation->fd >= 0)
        close(allocation->fd);
    free(allocation);
}

/* udmabuf and a peer process both need a file that cannot shrink under them. */
static bool back_with_memfd(struct host_allocation *allocation, uint64_t length)
{
    /* Past this limit, ftruncate() would end the application with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && length > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    allocation->fd = memfd_create("interop", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return allocation->fd >= 0 && ftruncate(allocation->fd, (off_t)length) == 0 &&
           fcntl(allocation->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0 &&
           mmap(address_pointer(allocation->address), length, PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_FIXED, allocation->fd, 0) != MAP_FAILED;
}

static int32_t allocate(void *parallel, uint64_t length, uint32_t flags, void **handle,
                        uint64_t *address, struct interop_error *error)
{
    struct host_allocation *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return error_no_memory(error);
    /* Huge pages make first touch and pinning many times faster. */
    const uint64_t alignment = length >= HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : INTEROP_ALIGNMENT;
    length = round_up(length, alignment);
    allocation->fd = -1;
    allocation->reserved = length + alignment;
    allocation->reservation = mmap(NULL, allocation->reserved, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    allocation->address = round_up(pointer_address(allocation->reservation), alignment);
    if (allocation->reservation == MAP_FAILED || (flags && !back_with_memfd(allocation, length))) {
        const int status =
            error_from_errno(error, "cannot allocate %" PRIu64 " bytes of host memory%s", length,
                             errno == EFBIG ? " under the file size limit (ulimit -f)" : "");
        release(parallel, allocation);
        return status;
    }
    madvise(address_pointer(allocation->address), length, MADV_HUGEPAGE);
    *handle = allocation;
    *address = allocation->address;
    return 0;
}

int host_allocation_fd(const void *allocation)
{
    return ((const struct host_allocation *)allocation)->fd;
}

static int explain_closed_udmabuf(struct interop_error *error)
{
    const int status =
        error_from_errno(error, "host memory has no dma-buf without " UDMABUF_DEVICE);
    if (status == -ENOENT || status == -ENODEV || status == -ENXIO)
        return error_recode(error, -EOPNOTSUPP);
    /* A container's device rules refuse with EPERM. */
    return status == -EPERM ? error_recode(error, -EACCES) : status;
}

static int32_t export_dmabuf(void *parallel, void *handle, uint64_t address, uint64_t length,
                             int32_t *fd, uint64_t *offset, struct interop_error *error)
{
    (void)parallel;
    const struct host_allocation *allocation = handle;
    const int device = open(UDMABUF_DEVICE, O_RDWR | O_CLOEXEC);
    if (device < 0)
        return explain_closed_udmabuf(error);
    struct udmabuf_create request = {
        .memfd = (uint32_t)allocation->fd,
        .flags = UDMABUF_FLAGS_CLOEXEC,
        .offset = address - allocation->address,
        .size = round_up(length, (uint64_t)sysconf(_SC_PAGESIZE)),
    };
    *fd = ioctl(device, UDMABUF_CREATE, &request);
    *offset = 0;
    const int status = *fd >= 0
                           ? 0
                           : error_from_errno(error,
                                              "udmabuf refuses %" PRIu64 " bytes (its limit is "
                                              "the module parameter size_limit_mb)",
                                              length);
    close(device);
    return status;
}

static int32_t read_bytes(void *parallel, uint64_t address, void *destination, uint64_t length,
                          struct interop_error *error)
{
    (void)parallel;
    (void)error;
    memcpy(destination, address_pointer(address), length);
    return 0;
}

static int32_t write_bytes(void *parallel, uint64_t address, const void *source, uint64_t length,
                           struct interop_error *error)
{
    return read_bytes(parallel, pointer_address(source), address_pointer(address), length, error);
}

static int32_t sum_spans(void *parallel, uint64_t frame, const struct interop_span *spans,
                         uint32_t span_count, uint32_t *crc, struct interop_error *error)
{
    (void)error;
    *crc = crc32_of_spans(parallel, address_pointer(frame), spans, span_count);
    return 0;
}

const struct interop_memory_ops host_memory_ops = {
    .struct_size = sizeof host_memory_ops,
    .allocate = allocate,
    .release = release,
    .read = read_bytes,
    .write = write_bytes,
    .export_dmabuf = export_dmabuf,
    .fill = host_fill,
    .compare = host_compare,
    .crc32 = sum_spans,
};
