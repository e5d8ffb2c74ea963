/* SPDX-License-Identifier: MIT */
/* The sim plugin at $BREAKER_SIM, with one route and one fault, which its file's name chooses. */
#include "breaker.h"

#include <dlfcn.h>
#include <errno.h>
#include <interop/plugin_share.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PIECE_SIZE (UINT64_C(4) << 20)

/* A sanitizer's malloc() has a heap of its own, which the suite does not see. */
void *__libc_malloc(size_t size); /* NOLINT(*-reserved-identifier,cert-dcl*) */

const struct interop_plugin *sim;
const struct interop_host *services;
static char name[64];
static const struct interop_region *last_region;
static uint64_t frame_size;
static void *volatile leaked;
static bool is_claimed;
static bool exported_lead;

bool is(const char *fault)
{
    return strcmp(name, fault) == 0;
}

static void *idle(void *unused)
{
    while (pause() < 0)
        continue;
    return unused;
}

static void leak(bool fd, bool thread)
{
    pthread_t id;
    if (fd)
        (void)eventfd(0, EFD_CLOEXEC);
    if (thread)
        pthread_create(&id, NULL, idle, NULL);
}

static int32_t start(const struct interop_host *host, void **plugin, struct interop_error *error)
{
    services = host;
    if (is("start-fails"))
        return -EIO;
    if (is("prints"))
        (void)puts("Acme SDK 1.0");
    if (is("signals"))
        (void)signal(SIGUSR1, SIG_IGN);
    leak(false, is("start-thread"));
    return sim->start(host, plugin, error);
}

static int32_t list(void *plugin, uint32_t index, struct interop_device_info *info,
                    struct interop_error *error)
{
    const int32_t status = sim->registrar->list(plugin, index, info, error);
    const uint32_t rung = is("dmabuf-offset") ? INTEROP_RUNG_RDMA_DMABUF : INTEROP_RUNG_PINNED_HOST;
    const bool captures = strncmp(name, "capture-", strlen("capture-")) == 0;
    info->playout_rungs = captures ? 0 : INTEROP_RUNG_BIT(rung);
    info->capture_rungs = captures ? INTEROP_RUNG_BIT(rung) : 0;
    if (is("rung-number"))
        info->capture_rungs = 1;
    if (is("kind-number"))
        info->kind = 9;
    if (is("address-line"))
        (void)snprintf(info->identity.pci_address, sizeof info->identity.pci_address, "19:00.0\n");
    if (is("no-memory") || is("real"))
        info->playout_rungs |= INTEROP_RUNG_BIT(INTEROP_RUNG_RDMA_PEER);
    if (is("real"))
        info->identity.flags = 0;
    return status == -ENOENT && is("list-no-device") ? -ENODEV : status;
}

static int32_t open_card(void *plugin, const struct interop_open_request *request,
                         struct interop_open_reply *reply, struct interop_error *error)
{
    static bool is_warm;
    const int32_t status =
        is_claimed ? -EBUSY : sim->registrar->open(plugin, request, reply, error);
    if (status != 0)
        return is("positive-error") ? -status : status;
    leak(is("open-fd"), is("open-thread"));
    leak(is("lazy-sdk") && !is_warm, is("lazy-sdk") && !is_warm);
    if (is("open-heap"))
        leaked = __libc_malloc(1 << 20);
    if (is("capture-times-out"))
        reply->missing_hooks |= INTEROP_HOOK_LOAD;
    is_warm = true;
    is_claimed = is("stays-busy");
    frame_size = request->format.size;
    if (is("open-no-format"))
        reply->format.size = 0;
    return is("open-true");
}

static int32_t pin(void *handle, const struct interop_region *region, void **pinned,
                   struct interop_error *error)
{
    static struct interop_region from_start;
    static unsigned locks;
    last_region = region;
    if (is("pin-sdk-code"))
        return 1001;
    if (is("pin-mute") || (is("pin-table") && ++locks > 64))
        return -ENOSPC;
    /* Sanitizers make mlock() do nothing. */
    if (is("pin-locks"))
        syscall(SYS_mlock, region->host, 1);
    if (is("pin-maps"))
        (void)mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (is("dmabuf-offset") && exported_lead) {
        from_start = *region;
        from_start.dmabuf_offset = 0;
        region = &from_start;
    }
    return sim->registrar->pin(handle, region, pinned, error);
}

static int32_t transfer(void *handle, void *pinned, struct interop_error *error)
{
    if (is("hangs"))
        idle(NULL);
    if (is("exits"))
        _exit(0);
    if (is("capture-no-signal") || is("capture-times-out"))
        return services->fail(error, is("capture-times-out") ? -ETIMEDOUT : -ENOLINK, 0,
                              "no frame");
    const int32_t status = is("drops") ? 0 : sim->registrar->transfer(handle, pinned, error);
    if (is("scribbles"))
        *(char *)last_region->host = 0;
    if (is("capture-pieces") && frame_size > PIECE_SIZE)
        memcpy((char *)last_region->host + PIECE_SIZE, last_region->host, 1024);
    if (is("capture-load-once"))
        sim->registrar->load(handle, "", 1, error);
    if (is("capture-rounds-up") && frame_size % 4)
        ((char *)last_region->host)[frame_size] = 0;
    return status;
}

static int32_t readback(void *handle, uint64_t offset, void *destination, uint64_t length,
                        struct interop_error *error)
{
    if (is("cheats"))
        return last_region->read(last_region, offset, destination, length, error);
    if (is("offset-wraps"))
        offset %= UINT64_C(4) << 20;
    return sim->registrar->readback(handle, is("no-offset") ? 0 : offset, destination, length,
                                    error);
}

static int32_t open_memory(void *plugin, const char *id, void **memory, struct interop_error *error)
{
    leak(is("memory-fd"), false);
    return sim->memory->open(plugin, id, memory, error);
}

static int32_t write_memory(void *memory, uint64_t address, const void *source, uint64_t length,
                            struct interop_error *error)
{
    if (is("memory-shared-buffer"))
        return write_through_one_buffer(memory, address, source, length, error);
    return sim->memory->write(memory, is("memory-aligns") ? address & ~UINT64_C(3) : address,
                              source, length, error);
}

/* All of sim's dma-bufs have an offset, where most memories export the frame alone. */
static int32_t export_dmabuf(void *memory, void *allocation, uint64_t address, uint64_t length,
                             int32_t *fd, uint64_t *offset, struct interop_error *error)
{
    exported_lead = length > frame_size;
    return sim->memory->export_dmabuf(memory, allocation, address, length, fd, offset, error);
}

static int32_t compare(void *memory, uint64_t frame, const struct interop_span *span,
                       uint64_t nonce, struct interop_comparison *comparison,
                       struct interop_error *error)
{
    const int32_t status = sim->memory->compare(memory, frame, span, nonce, comparison, error);
    if (is("memory-blind"))
        comparison->bad_bytes = 0;
    return status;
}

static int32_t fence_wait(void *memory, void *stream, const uint32_t *fence, uint32_t value,
                          struct interop_error *error)
{
    return sim->queue->fence_wait(memory, stream, fence, is("memory-no-fence") ? 0 : value, error);
}

static void find_name_and_sim(void)
{
    Dl_info self;
    if (!dladdr(name, &self))
        abort();
    (void)snprintf(name, sizeof name, "%s", basename(self.dli_fname));
    name[strcspn(name, ".")] = '\0';
    void *library = dlopen(getenv("BREAKER_SIM"), RTLD_NOW);
    sim = ((const struct interop_plugin *(*)(void))dlsym(library, "interop_plugin_entry_v1"))();
}

const struct interop_plugin *interop_plugin_entry_v1(void)
{
    static struct interop_plugin plugin;
    static struct interop_registrar_ops registrar;
    static struct interop_memory_ops memory;
    static struct interop_queue_ops queue;
    static struct interop_share_ops share;
    find_name_and_sim();
    registrar = *sim->registrar;
    registrar.struct_size -= is("short-table") ? (uint32_t)sizeof(void *) : 0;
    registrar.list = list;
    registrar.open = open_card;
    registrar.pin = is("no-pin") ? NULL : pin;
    registrar.transfer = transfer;
    registrar.readback = readback;
    break_flow(&registrar);
    memory = *sim->memory;
    memory.open = open_memory;
    memory.write = write_memory;
    memory.export_dmabuf = export_dmabuf;
    memory.compare = compare;
    queue = *sim->queue;
    queue.fence_wait = fence_wait;
    share = *sim->share;
    break_memory(&memory, &queue, &share);
    plugin = *sim;
    plugin.start = start;
    plugin.registrar = &registrar;
    plugin.memory = &memory;
    plugin.queue = &queue;
    plugin.share = &share;
    plugin.kinds =
        strncmp(name, "kind-", strlen("kind-")) == 0 && !is("kind-number") ? broken_kinds() : NULL;
    if (plugin.kinds || is("only-memory"))
        plugin.registrar = NULL;
    if (is("no-memory") || plugin.kinds) {
        plugin.memory = NULL;
        plugin.queue = NULL;
        plugin.share = NULL;
        plugin.resident = NULL;
    }
    return &plugin;
}
