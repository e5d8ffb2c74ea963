/* SPDX-License-Identifier: MIT */
#include "ipc/buffer/segment.h"

#include "base/error.h"
#include "base/macros.h"
#include "ipc/transport/sealed.h"
#include "plugin/tables.h"

#include <fcntl.h>
#include <sys/stat.h>

#define SHARE(hook) REQUIRED_HOOK(interop_share_ops, hook)

int shared_memory_open(struct shared_memory *shared, struct interop_runtime *runtime,
                       const char *id, struct interop_error *error)
{
    static const struct required_hook hooks[] = {
        SHARE(locate), SHARE(export_fd), SHARE(map), SHARE(unmap), {0},
    };
    *shared = (struct shared_memory){0};
    int status = memory_open(&shared->memory, runtime, id ? id : HOST_MEMORY_ID, error);
    const struct plugin *plugin = shared->memory.plugin;
    if (status == 0 && plugin && plugin->descriptor.share)
        status = table_copy(&shared->ops, sizeof shared->ops, plugin->descriptor.share,
                            "the plugin's share table", hooks, error);
    if (status != 0)
        memory_close(&shared->memory);
    return status;
}

static int locate_on_host(const struct pool *pool, struct place *place, struct interop_error *error)
{
    struct stat file;
    if (!pool || host_allocation_fd(pool->allocation) < 0)
        return error_set(error, -EOPNOTSUPP,
                         "host memory can be shared only from a shareable pool");
    place->fd = host_allocation_fd(pool->allocation);
    if (fstat(place->fd, &file) != 0)
        return error_from_errno(error, "cannot identify a pool of host memory");
    place->segment = (struct interop_segment){
        .kind = INTEROP_SEGMENT_FD, .id = file.st_ino, .length = pool->length};
    place->offset = place->address - pool->address;
    return 0;
}

static int lacks_table(const struct shared_memory *shared, struct interop_error *error)
{
    return error_set(error, -EOPNOTSUPP, "the plugin behind %s cannot share memory",
                     shared->memory.id);
}

int segment_locate(const struct shared_memory *shared, const struct pool *pool, uint64_t address,
                   uint64_t length, struct place *place, struct interop_error *error)
{
    *place = (struct place){.address = address, .fd = -1};
    if (memory_is_host(&shared->memory))
        return locate_on_host(pool, place, error);
    if (!shared->ops.locate)
        return lacks_table(shared, error);
    return CALL_HOOK(error, &shared->ops, locate, shared->memory.handle, address, length,
                     &place->segment, &place->offset);
}

int segment_export(const struct shared_memory *shared, const struct place *place, int *fd,
                   struct interop_error *error)
{
    if (place->fd >= 0) {
        *fd = fcntl(place->fd, F_DUPFD_CLOEXEC, 0);
        return *fd >= 0 ? 0 : error_from_errno(error, "cannot duplicate a pool's descriptor");
    }
    if (!shared->ops.export_fd)
        return lacks_table(shared, error);
    return CALL_HOOK(error, &shared->ops, export_fd, shared->memory.handle, place->address, fd);
}

int segment_map(const struct shared_memory *shared, const struct interop_segment *segment, int fd,
                struct mapping *mapping, struct interop_error *error)
{
    struct mapping made = {.segment = *segment};
    int status;
    if (memory_is_host(&shared->memory)) {
        status = sealed_map(fd, segment->length, false, &made.handle, error);
        made.address = pointer_address(made.handle);
    } else if (shared->ops.map) {
        status = CALL_HOOK(error, &shared->ops, map, shared->memory.handle, segment, fd,
                           &made.handle, &made.address);
    } else {
        status = lacks_table(shared, error);
    }
    if (status == 0)
        *mapping = made;
    return status;
}

void segment_unmap(const struct shared_memory *shared, struct mapping *mapping)
{
    if (!mapping->address)
        return;
    if (memory_is_host(&shared->memory))
        sealed_unmap(mapping->handle, mapping->segment.length);
    else
        shared->ops.unmap(shared->memory.handle, mapping->handle);
    *mapping = (struct mapping){0};
}
