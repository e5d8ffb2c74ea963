/* SPDX-License-Identifier: MIT */
/*
 * A working device and memory that log "+" for all that they take and "-" for all that they give
 * back. With the option fail=N, the Nth hook that can fail does, and logs "!".
 */
#include <errno.h>
#include <fcntl.h>
#include <interop/plugin.h>
#include <stdlib.h>
#include <string.h>

#define ALL_RUNGS 0x1eU
#define CARD_ADDRESS "ffff:ff:1f.7" /* the memory is on the card */

static const struct interop_host *host;
static long calls_until_failure;

struct card {
    uint32_t direction;
    unsigned char store[];
};

static int fails(const char *hook)
{
    if (--calls_until_failure != 0)
        return 0;
    host->log(host, INTEROP_LOG_DEBUG, "! %s", hook);
    return 1;
}

#define MAY_FAIL()                                                                                 \
    if (fails(__func__))                                                                           \
    return host->fail(error, -EIO, 0, "%s was told to fail", __func__)

static int32_t note(char sign, const char *kind, const void *which)
{
    host->log(host, INTEROP_LOG_DEBUG, "%c %s %p", sign, kind, which);
    return 0;
}

static int32_t list_card(void *plugin, uint32_t index, struct interop_device_info *info,
                         struct interop_error *error)
{
    (void)plugin;
    MAY_FAIL();
    info->identity = (struct interop_identity){.name = "card", .pci_address = CARD_ADDRESS};
    info->playout_rungs = info->capture_rungs = ALL_RUNGS;
    return index ? -ENOENT : 0;
}

static int32_t open_card(void *plugin, const struct interop_open_request *request,
                         struct interop_open_reply *reply, struct interop_error *error)
{
    (void)plugin;
    MAY_FAIL();
    struct card *card = calloc(1, sizeof *card + request->format.size);
    if (!card)
        return -ENOMEM;
    card->direction = request->direction;
    reply->handle = card;
    return note('+', "card", card);
}

static void close_card(void *card)
{
    note('-', "card", card);
    free(card);
}

static int32_t pin(void *card, const struct interop_region *region, void **handle,
                   struct interop_error *error)
{
    (void)card;
    MAY_FAIL();
    *handle = (void *)region;
    return note('+', "pin", region);
}

static void unpin(void *card, void *region)
{
    (void)card;
    note('-', "pin", region);
}

static int32_t transfer(void *handle, void *pinned, struct interop_error *error)
{
    struct card *card = handle;
    const struct interop_region *region = pinned;
    MAY_FAIL();
    if (card->direction == INTEROP_PLAYOUT)
        return region->read(region, 0, card->store, region->length, error);
    return region->write(region, 0, card->store, region->length, error);
}

static int32_t readback(void *card, uint64_t offset, void *destination, uint64_t length,
                        struct interop_error *error)
{
    MAY_FAIL();
    memcpy(destination, ((struct card *)card)->store + offset, length);
    return 0;
}

static int32_t load(void *card, const void *source, uint64_t length, struct interop_error *error)
{
    MAY_FAIL();
    memcpy(((struct card *)card)->store, source, length);
    return 0;
}

static int32_t list_memory(void *plugin, uint32_t index, struct interop_memory_info *info,
                           struct interop_error *error)
{
    (void)plugin;
    MAY_FAIL();
    info->identity = (struct interop_identity){.name = "memory", .pci_address = CARD_ADDRESS};
    return index ? -ENOENT : 0;
}

static int32_t open_memory(void *plugin, const char *name, void **memory,
                           struct interop_error *error)
{
    (void)name;
    MAY_FAIL();
    *memory = plugin;
    return note('+', "memory", plugin);
}

static void close_memory(void *memory)
{
    note('-', "memory", memory);
}

static int32_t allocate(void *memory, uint64_t length, uint32_t flags, void **allocation,
                        uint64_t *address, struct interop_error *error)
{
    (void)memory;
    (void)flags;
    MAY_FAIL();
    *allocation = aligned_alloc(INTEROP_ALIGNMENT, length);
    *address = (uintptr_t)*allocation;
    return *allocation ? note('+', "allocation", *allocation) : -ENOMEM;
}

static void release(void *memory, void *allocation)
{
    (void)memory;
    note('-', "allocation", allocation);
    free(allocation);
}

static int32_t read_memory(void *memory, uint64_t address, void *destination, uint64_t length,
                           struct interop_error *error)
{
    (void)memory;
    MAY_FAIL();
    memcpy(destination, (void *)(uintptr_t)address, length);
    return 0;
}

static int32_t write_memory(void *memory, uint64_t address, const void *source, uint64_t length,
                            struct interop_error *error)
{
    return read_memory(memory, (uintptr_t)source, (void *)(uintptr_t)address, length, error);
}

/* The card never uses the descriptor, but the core must close it. */
static int32_t export_dmabuf(void *memory, void *allocation, uint64_t address, uint64_t length,
                             int32_t *fd, uint64_t *offset, struct interop_error *error)
{
    (void)memory;
    (void)length;
    MAY_FAIL();
    *fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    *offset = address - (uintptr_t)allocation;
    return *fd < 0 ? -errno : 0;
}

static int32_t flush(void *memory, struct interop_error *error)
{
    (void)memory;
    MAY_FAIL();
    return 0;
}

static int32_t lock_host(void *memory, void *pages, uint64_t length, struct interop_error *error)
{
    (void)memory;
    (void)length;
    MAY_FAIL();
    return note('+', "lock", pages);
}

static void unlock_host(void *memory, void *pages)
{
    (void)memory;
    note('-', "lock", pages);
}

static int32_t start(const struct interop_host *services, void **plugin,
                     struct interop_error *error)
{
    host = services;
    const char *nth = host->option(host, "fail");
    calls_until_failure = nth ? strtol(nth, NULL, 10) : 0;
    MAY_FAIL();
    *plugin = &calls_until_failure;
    return note('+', "plugin", *plugin);
}

static void stop(void *plugin)
{
    note('-', "plugin", plugin);
}

const struct interop_plugin *interop_plugin_entry_v1(void)
{
    static const struct interop_option options[] = {{"fail", "the hook call that fails"}, {0}};
    static const struct interop_registrar_ops registrar = {
        .struct_size = sizeof registrar,
        .list = list_card,
        .open = open_card,
        .close = close_card,
        .pin = pin,
        .unpin = unpin,
        .transfer = transfer,
        .readback = readback,
        .load = load,
    };
    static const struct interop_memory_ops memory = {
        .struct_size = sizeof memory,
        .list = list_memory,
        .open = open_memory,
        .close = close_memory,
        .allocate = allocate,
        .release = release,
        .read = read_memory,
        .write = write_memory,
        .export_dmabuf = export_dmabuf,
        .flush = flush,
        .lock_host = lock_host,
        .unlock_host = unlock_host,
    };
    static const struct interop_plugin plugin = {
        .struct_size = sizeof plugin,
        .abi_major = INTEROP_ABI_MAJOR,
        .options = options,
        .start = start,
        .stop = stop,
        .registrar = &registrar,
        .memory = &memory,
    };
    return &plugin;
}
