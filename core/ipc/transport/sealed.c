/* SPDX-License-Identifier: MIT */
#include "ipc/transport/sealed.h"

#include "base/error.h"
#include "base/macros.h"

#include <fcntl.h>
#include <interop/plugin.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

uint64_t sealed_size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

int sealed_create(uint64_t size, int *fd, void **bytes, struct interop_error *error)
{
    /* Past this limit, ftruncate() would end the application with SIGXFSZ. */
    if (size > sealed_size_limit())
        return error_set(error, -EFBIG, "shared memory is over the file size limit (ulimit -f)");
    const int made = memfd_create("interop-share", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (made < 0)
        return error_from_errno(error, "cannot create shared memory");
    int status;
    if (ftruncate(made, (off_t)size) != 0 ||
        fcntl(made, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        status = error_from_errno(error, "cannot size and seal shared memory");
    else
        status = sealed_map(made, size, true, bytes, error);
    if (status == 0)
        *fd = made;
    else
        close(made);
    return status;
}

/* A hugetlbfs file takes seals too, but faults when no huge page is left. */
static bool is_safe(int fd, uint64_t size)
{
    struct stat file;
    struct statfs system;
    const int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && (seals & F_SEAL_SHRINK) && fstat(fd, &file) == 0 &&
           (uint64_t)file.st_size >= size && fstatfs(fd, &system) == 0 &&
           system.f_type != HUGETLBFS_MAGIC;
}

/* A device may pin a pool that lies in it, and frames promise that alignment. */
static void *map_aligned(int fd, uint64_t size, int protection)
{
    const uint64_t length = round_up(size, (uint64_t)sysconf(_SC_PAGESIZE));
    uint8_t *range = mmap(NULL, length + INTEROP_ALIGNMENT, PROT_NONE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED)
        return MAP_FAILED;
    const uint64_t lead = -pointer_address(range) % INTEROP_ALIGNMENT;
    if (mmap(range + lead, size, protection, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
        munmap(range, length + INTEROP_ALIGNMENT);
        return MAP_FAILED;
    }
    if (lead > 0)
        munmap(range, lead);
    munmap(range + lead + length, INTEROP_ALIGNMENT - lead);
    return range + lead;
}

int sealed_map(int fd, uint64_t size, bool writable, void **bytes, struct interop_error *error)
{
    if (!is_safe(fd, size))
        return error_set(error, -EPROTO,
                         "the peer's shared memory is not a sealed memfd of %" PRIu64 " bytes",
                         size);
    void *mapped = map_aligned(fd, size, PROT_READ | (writable ? PROT_WRITE : 0));
    if (mapped == MAP_FAILED)
        return error_from_errno(error, "cannot map %" PRIu64 " bytes of shared memory", size);
    *bytes = mapped;
    return 0;
}

void sealed_unmap(void *bytes, uint64_t size)
{
    if (bytes)
        munmap(bytes, size);
}
