/* SPDX-License-Identifier: MIT */
#include "faulty.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define RUNGS                                                                                      \
    (INTEROP_RUNG_BIT(INTEROP_RUNG_RDMA_PEER) | INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST) |       \
     INTEROP_RUNG_BIT(INTEROP_RUNG_STAGED))
#define MOST_PINS 128
#define PAGE ((uint64_t)FAULTY_PAGE_BYTES)
#define SHIFT 64

struct faulty faulty;

struct handle {
    struct interop_open_request request;
    bool is_flowing;
    bool is_faulty;
    int fd;
    uint32_t pin_count;
    const struct interop_region *pins[MOST_PINS];
    uint64_t submitted;
    uint64_t completed;
    void *queue[MOST_PINS];
    /* Each has a frame's size. */
    uint8_t *store;
    uint8_t *far;    /* the region's bytes */
    uint8_t *before; /* what the transfer before this one carried */
    uint8_t *arrived;
    uint8_t bytes[];
};

static const struct interop_host *host;

static int32_t list(void *plugin, uint32_t index, struct interop_device_info *info,
                    struct interop_error *error)
{
    (void)plugin;
    (void)error;
    memcpy(info->identity.name, index ? "paced" : "card\0", sizeof "paced");
    info->identity.flags = INTEROP_SIMULATED | (index ? INTEROP_PACED | INTEROP_ON_AIR : 0) |
                           (faulty.has_no_standby ? 0 : INTEROP_HAS_STANDBY);
    info->playout_rungs = info->capture_rungs = RUNGS;
    return index < 2 ? 0 : -ENOENT;
}

static int check_state(const struct interop_open_request *request, struct interop_error *error)
{
    if (faulty.is_unplugged)
        return host->fail(error, -ENODEV, 0, "the faulty card is unplugged");
    if (faulty.has_no_signal && request->direction == INTEROP_CAPTURE)
        return host->fail(error, -ENOLINK, 0, "the faulty card has no signal");
    return 0;
}

static int32_t open_card(void *plugin, const struct interop_open_request *request,
                         struct interop_open_reply *reply, struct interop_error *error)
{
    (void)plugin;
    const int status = check_state(request, error);
    if (status != 0)
        return status;
    if (faulty.size)
        reply->format = (struct interop_format){.size = faulty.size};
    const uint64_t size = reply->format.size;
    struct handle *handle = calloc(1, sizeof *handle + 4 * size);
    if (!handle)
        return host->fail(error, -ENOMEM, 0, "out of memory");
    handle->request = *request;
    handle->request.format = reply->format;
    handle->store = handle->bytes;
    handle->far = handle->store + size;
    handle->before = handle->far + size;
    handle->arrived = handle->before + size;
    if (!(request->flags & INTEROP_OPEN_STANDBY))
        faulty.asked = request->video;
    reply->handle = handle;
    reply->missing_hooks = faulty.means == MEANS_READ_FRAME ? 0 : INTEROP_HOOK_READ_FRAME;
    return 0;
}

static void close_card(void *handle)
{
    free(handle);
}

static int32_t pin_region(void *opened, const struct interop_region *region, void **pin,
                          struct interop_error *error)
{
    struct handle *handle = opened;
    if (handle->pin_count == handle->request.depth)
        return host->fail(error, -ENOSPC, 0, "more pins than the request's depth");
    if ((region->flags & INTEROP_REGION_READ_ONLY) &&
        (faulty.refused_pins & INTEROP_RUNG_BIT(handle->request.rung)))
        return host->fail(error, -EFAULT, 0, "the faulty card needs write access");
    faulty.pins++;
    handle->pins[handle->pin_count] = region;
    *pin = (void *)&handle->pins[handle->pin_count++];
    return 0;
}

static void unpin_region(void *opened, void *pin)
{
    (void)pin;
    ((struct handle *)opened)->pin_count--;
}

/* `arrived` starts as the frame that was sent. `held` is what its destination has now. */
static void spoil(const struct handle *handle, const uint8_t *sent, const uint8_t *held)
{
    const uint64_t size = handle->request.format.size;
    const uint64_t page = faulty.page * PAGE;
    const uint64_t next = (faulty.page + 1) % (size / PAGE) * PAGE;
    uint8_t *arrived = handle->arrived;
    switch (faulty.fault) {
    case FAULT_LOST_FRAME:
        memcpy(arrived, held, size);
        break;
    case FAULT_LOST_PAGE:
        memcpy(arrived + page, held + page, PAGE);
        break;
    case FAULT_LOST_BYTES:
        memcpy(arrived + page + PAGE / 2, held + page + PAGE / 2, 256);
        break;
    case FAULT_SWAP:
        memcpy(arrived + page, sent + next, PAGE);
        memcpy(arrived + next, sent + page, PAGE);
        break;
    case FAULT_SHIFT:
        memcpy(arrived + page + SHIFT, sent + page, PAGE - SHIFT);
        memcpy(arrived + page, sent + page + PAGE - SHIFT, SHIFT);
        break;
    case FAULT_FLIP:
        arrived[page + PAGE / 3] ^= 0x10;
        break;
    case FAULT_STALE:
        memcpy(arrived, handle->before, size);
        break;
    default:
        memset(arrived, 0xff, size);
    }
}

static bool strikes(const struct handle *handle, const struct interop_region **pin, uint64_t number)
{
    return handle->is_faulty && faulty.fault && number - faulty.first_frame < faulty.length &&
           (faulty.buffer == FAULTY_ANY_BUFFER || faulty.buffer == (uint32_t)(pin - handle->pins));
}

static int move(struct handle *handle, const struct interop_region **pin, uint64_t number,
                struct interop_error *error)
{
    const struct interop_region *region = *pin;
    const bool is_capture = handle->request.direction == INTEROP_CAPTURE;
    const uint64_t size = handle->request.format.size;
    const uint8_t *sent = is_capture ? handle->store : handle->far;
    const int status = region->read(region, 0, handle->far, size, error);
    memcpy(handle->arrived, sent, size);
    if (handle->is_flowing && strikes(handle, pin, number))
        spoil(handle, sent, is_capture ? handle->far : handle->store);
    memcpy(handle->before, sent, size);
    if (handle->is_flowing) {
        const bool is_spoiled = memcmp(handle->arrived, sent, size) != 0;
        faulty.spoiled_count += is_spoiled;
        if (number < FAULTY_MOST_FRAMES) {
            faulty.spoiled[number] = is_spoiled;
            memcpy(&faulty.played[number], sent, sizeof faulty.played[number]);
        }
    }
    if (!is_capture)
        memcpy(handle->store, handle->arrived, size);
    return status || !is_capture ? status : region->write(region, 0, handle->arrived, size, error);
}

static int32_t transfer(void *opened, void *pin, struct interop_error *error)
{
    struct handle *handle = opened;
    faulty.probes_on_air += faulty.frames > 0 && handle->request.direction == INTEROP_PLAYOUT &&
                            !(handle->request.flags & INTEROP_OPEN_STANDBY);
    return move(handle, (const struct interop_region **)pin, 0, error);
}

static int32_t read_frame(void *opened, uint64_t offset, void *destination, uint64_t length,
                          struct interop_error *error)
{
    const struct handle *handle = opened;
    const uint64_t skipped = faulty.unread_offset - offset;
    (void)error;
    if (!handle->is_flowing || !faulty.unread_offset || skipped >= length) {
        memcpy(destination, handle->store + offset, length);
        return 0;
    }
    memcpy(destination, handle->store + offset, skipped);
    memcpy((uint8_t *)destination + skipped + PAGE, handle->store + offset + skipped + PAGE,
           length - skipped - PAGE);
    return 0;
}

static int32_t readback(void *opened, uint64_t offset, void *destination, uint64_t length,
                        struct interop_error *error)
{
    const struct handle *handle = opened;
    if (handle->is_flowing && faulty.means != MEANS_READBACK)
        return host->fail(error, -EOPNOTSUPP, 0, "not while frames flow");
    faulty.reads_in_flight += handle->submitted != handle->completed;
    return read_frame(opened, offset, destination, length, error);
}

static int32_t load(void *opened, const void *source, uint64_t length, struct interop_error *error)
{
    (void)error;
    memcpy(((struct handle *)opened)->store, source, length);
    return 0;
}

static int32_t start_flow(void *opened, struct interop_error *error)
{
    struct handle *handle = opened;
    /* Always readable: a queued frame is moved when complete() asks for it. */
    handle->fd = eventfd(1, EFD_CLOEXEC);
    if (handle->fd < 0)
        return host->fail(error, -errno, errno, "no descriptor");
    handle->is_flowing = true;
    handle->is_faulty = faulty.frames == 0;
    handle->submitted = handle->completed = 0;
    return 0;
}

static void stop_flow(void *opened)
{
    struct handle *handle = opened;
    close(handle->fd);
    handle->is_flowing = false;
    handle->completed = handle->submitted;
}

static int32_t submit(void *opened, void *pin, struct interop_error *error)
{
    struct handle *handle = opened;
    for (uint64_t i = handle->completed; i < handle->submitted; i++)
        if (handle->queue[i % MOST_PINS] == pin)
            return host->fail(error, -EINVAL, 0, "the buffer is in flight already");
    handle->queue[handle->submitted++ % MOST_PINS] = pin;
    return 0;
}

static void capture(struct handle *handle, uint64_t number, struct interop_completion *completion)
{
    const struct interop_span whole = {.length = handle->request.format.size, .count = 1};
    void *data = NULL;
    host->fill(handle->store, &whole, number);
    completion->flags |= INTEROP_COMPLETION_COUNTER;
    completion->counter = number + (number >= faulty.skipped_at ? faulty.skipped : 0);
    if (faulty.has_bad_side_data && number == 1 &&
        host->add_side_data(completion->side_data, INTEROP_SIDE_DATA_AUDIO, NULL, 3, &data, NULL) ==
            0)
        memset(data, 0, 3);
}

static int32_t complete(void *opened, struct interop_completion *completion,
                        struct interop_error *error)
{
    struct handle *handle = opened;
    const uint64_t size = handle->request.format.size;
    if (handle->completed == handle->submitted ||
        handle->submitted - handle->completed < faulty.least_queued)
        return -EAGAIN;
    completion->pin = handle->queue[handle->completed++ % MOST_PINS];
    completion->status = check_state(&handle->request, error);
    if (completion->status == 0 && faulty.size && faulty.size != size)
        completion->status = host->fail(error, -EREMCHG, 0, "the signal has changed");
    if (completion->status != 0)
        return 0;
    const uint64_t number = faulty.frames;
    if (handle->request.direction == INTEROP_CAPTURE)
        capture(handle, number, completion);
    completion->status =
        move(handle, (const struct interop_region **)completion->pin, number, error);
    faulty.frames++;
    if (faulty.means == MEANS_CHECKSUM) {
        completion->flags |= INTEROP_COMPLETION_CRC;
        completion->crc = host->crc32(0, handle->store, size);
    }
    return 0;
}

static int32_t poll_fd(void *opened)
{
    return ((const struct handle *)opened)->fd;
}

/* ---- The memory ---- */

static int32_t list_memory(void *plugin, uint32_t index, struct interop_memory_info *info,
                           struct interop_error *error)
{
    (void)plugin;
    (void)error;
    memcpy(info->identity.name, "plain", sizeof "plain");
    return index == 0 ? 0 : -ENOENT;
}

static int32_t open_memory(void *plugin, const char *name, void **memory,
                           struct interop_error *error)
{
    (void)name;
    (void)error;
    *memory = plugin;
    return 0;
}

static void close_memory(void *memory)
{
    (void)memory;
}

static int32_t allocate(void *memory, uint64_t length, uint32_t flags, void **allocation,
                        uint64_t *address, struct interop_error *error)
{
    (void)memory;
    if (flags)
        return host->fail(error, -EOPNOTSUPP, 0, "plain memory is not exported");
    if (posix_memalign(allocation, INTEROP_ALIGNMENT, length) != 0)
        return host->fail(error, -ENOMEM, 0, "out of memory");
    *address = (uintptr_t)memset(*allocation, 0, length);
    return 0;
}

static void release(void *memory, void *allocation)
{
    (void)memory;
    free(allocation);
}

static int32_t read_memory(void *memory, uint64_t address, void *destination, uint64_t length,
                           struct interop_error *error)
{
    (void)memory;
    (void)error;
    faulty.memory_calls++;
    memcpy(destination, (const void *)(uintptr_t)address, length);
    return 0;
}

static int32_t write_memory(void *memory, uint64_t address, const void *source, uint64_t length,
                            struct interop_error *error)
{
    (void)memory;
    (void)error;
    faulty.memory_calls++;
    memcpy((void *)(uintptr_t)address, source, length);
    return 0;
}

static int32_t start(const struct interop_host *given, void **plugin, struct interop_error *error)
{
    (void)error;
    host = given;
    *plugin = &faulty;
    return 0;
}

const struct interop_plugin *interop_plugin_entry_v1(void)
{
    static const struct interop_registrar_ops registrar = {
        .struct_size = sizeof registrar,
        .list = list,
        .open = open_card,
        .close = close_card,
        .pin = pin_region,
        .unpin = unpin_region,
        .transfer = transfer,
        .readback = readback,
        .load = load,
        .start = start_flow,
        .stop = stop_flow,
        .submit = submit,
        .complete = complete,
        .poll_fd = poll_fd,
        .read_frame = read_frame,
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
    };
    static const struct interop_plugin plugin = {
        .struct_size = sizeof plugin,
        .abi_major = INTEROP_ABI_MAJOR,
        .abi_minor = INTEROP_ABI_MINOR,
        .version = "0",
        .start = start,
        .registrar = &registrar,
        .memory = &memory,
    };
    return &plugin;
}
