/* SPDX-License-Identifier: MIT */
/*
 * A polled NVMe driver, one command at a time. The frame lies at the start of the disk. Every
 * command's status is checked, so a transfer that succeeds is one that the device called a success.
 */
#include "engine.h"
#include "vfio.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_BYTES 512
#define COMMAND_BYTES (UINT64_C(1) << 20)
#define QUEUE_DEPTH 64U
/* The disk is overwritten, so being QEMU's is not enough. */
#define LAB_SERIAL "interop-lab "
#define SERIAL_OFFSET 4

/* Enabled, with 64-byte commands and 16-byte completions. */
#define CONFIGURATION (0x1U | 6U << 16 | 4U << 20)
#define STATUS_READY 0x1U
#define COMPLETION_PHASE 0x10000U
#define COMPLETION_STATUS_SHIFT 17
#define QUEUE_CONTIGUOUS 0x1U
#define IDENTIFY_CONTROLLER 0x1U

enum {
    ADMIN_CREATE_SUBMISSION_QUEUE = 0x01,
    ADMIN_CREATE_COMPLETION_QUEUE = 0x05,
    ADMIN_IDENTIFY = 0x06
};
enum {
    IO_WRITE = 0x01,
    IO_READ = 0x02
};
enum queue_id {
    ADMIN,
    IO,
    QUEUE_COUNT
};

struct registers {
    uint32_t unused[5];
    uint32_t configuration;
    uint32_t reserved;
    uint32_t status;
    uint32_t subsystem_reset;
    uint32_t admin_queue_sizes;
    uint64_t admin_commands;
    uint64_t admin_completions;
    _Alignas(PAGE_BYTES) struct {
        uint32_t submitted;
        uint32_t completed;
    } doorbells[QUEUE_COUNT];
};

struct command {
    uint32_t opcode;
    uint32_t namespace_id;
    uint64_t unused[2];
    uint64_t first_page;
    uint64_t more_pages; /* the second page, or a list of all but the first */
    uint32_t words[6];
};

struct completion {
    uint32_t unused[3];
    uint32_t status;
};

/* What the device shares with us. Host memory is mapped at its virtual address. */
struct shared {
    struct queue {
        _Alignas(PAGE_BYTES) struct command commands[QUEUE_DEPTH];
        struct completion completions[QUEUE_DEPTH];
    } queues[QUEUE_COUNT];
    uint64_t page_list[PAGE_BYTES / sizeof(uint64_t)];
    char identity[PAGE_BYTES];
};
_Static_assert(offsetof(struct queue, completions) == PAGE_BYTES, "queues start at pages");

struct nvme {
    struct vfio vfio;
    volatile struct registers *registers;
    struct window window;
    struct shared *shared;
    uint32_t issued[QUEUE_COUNT];
};

static uint64_t whole_pages(uint64_t length)
{
    return (length + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

/* A peer is mapped at its bus address. So with nothing mapped, the device gets the raw address. */
static int nvme_map(struct engine *engine, struct window *window, struct interop_error *error)
{
    const struct nvme *nvme = engine->driver;
    const struct peer_mapping *mapping = engine->qemu->mapping;
    const uint64_t length = window->is_peer ? window->length * mapping->halves / 2 : window->length;
    if (!window->is_peer)
        window->dma_address = (uintptr_t)window->pointer;
    if (vfio_map(&nvme->vfio, window->pointer, window->dma_address, whole_pages(length),
                 !window->is_peer || mapping->writable) != 0)
        return qemu_fail(engine->qemu, error, "map memory for", engine->address);
    return 0;
}

static void nvme_unmap(struct engine *engine, const struct window *window)
{
    const struct nvme *nvme = engine->driver;
    vfio_unmap(&nvme->vfio, window->dma_address, whole_pages(window->length));
}

static int execute(struct engine *engine, enum queue_id id, const struct command *command,
                   struct interop_error *error)
{
    struct nvme *nvme = engine->driver;
    struct queue *queue = &nvme->shared->queues[id];
    const uint32_t slot = nvme->issued[id] % QUEUE_DEPTH;
    const uint32_t phase = nvme->issued[id] / QUEUE_DEPTH % 2 ? 0 : COMPLETION_PHASE;
    const uint32_t next = ++nvme->issued[id] % QUEUE_DEPTH;
    const volatile uint32_t *word = &queue->completions[slot].status;

    queue->commands[slot] = *command;
    atomic_signal_fence(memory_order_release);
    nvme->registers->doorbells[id].submitted = next;
    const int status = engine_await(engine, word, COMPLETION_PHASE, phase, "answer", error);
    if (status != 0)
        return status;
    const uint32_t code = *word >> COMPLETION_STATUS_SHIFT;
    nvme->registers->doorbells[id].completed = next;
    if (code != 0)
        return engine->qemu->host->fail(error, -EIO, code, "NVMe command %#x ended with status %#x",
                                        command->opcode, code);
    return 0;
}

static int enable(struct engine *engine, struct interop_error *error)
{
    const struct nvme *nvme = engine->driver;
    volatile struct registers *registers = nvme->registers;
    registers->configuration = 0;
    const int status = engine_await(engine, &registers->status, STATUS_READY, 0, "stop", error);
    if (status != 0)
        return status;
    registers->admin_queue_sizes = (QUEUE_DEPTH - 1) << 16 | (QUEUE_DEPTH - 1);
    registers->admin_commands = (uintptr_t)nvme->shared->queues[ADMIN].commands;
    registers->admin_completions = (uintptr_t)nvme->shared->queues[ADMIN].completions;
    registers->configuration = CONFIGURATION;
    return engine_await(engine, &registers->status, STATUS_READY, STATUS_READY, "start", error);
}

static int bring_up(struct engine *engine, struct interop_error *error)
{
    struct shared *shared = ((struct nvme *)engine->driver)->shared;
    const uint32_t size_and_id = (QUEUE_DEPTH - 1) << 16 | IO;
    const struct command commands[] = {
        {.opcode = ADMIN_IDENTIFY,
         .first_page = (uintptr_t)shared->identity,
         .words = {IDENTIFY_CONTROLLER}},
        {.opcode = ADMIN_CREATE_COMPLETION_QUEUE,
         .first_page = (uintptr_t)shared->queues[IO].completions,
         .words = {size_and_id, QUEUE_CONTIGUOUS}},
        {.opcode = ADMIN_CREATE_SUBMISSION_QUEUE,
         .first_page = (uintptr_t)shared->queues[IO].commands,
         .words = {size_and_id, IO << 16 | QUEUE_CONTIGUOUS}},
    };
    int status = enable(engine, error);
    for (size_t i = 0; status == 0 && i < sizeof commands / sizeof *commands; i++)
        status = execute(engine, ADMIN, &commands[i], error);
    if (status == 0 &&
        memcmp(shared->identity + SERIAL_OFFSET, LAB_SERIAL, strlen(LAB_SERIAL)) != 0)
        return engine->qemu->host->fail(error, -EPERM, 0, "%s is not the lab's scratch disk",
                                        engine->address);
    return status;
}

static void nvme_close(struct engine *engine)
{
    struct nvme *nvme = engine->driver;
    if (nvme->shared) {
        nvme->registers->configuration = 0;
        window_destroy(engine, &nvme_ops, &nvme->window);
    }
    vfio_close(&nvme->vfio);
    free(nvme);
}

static int nvme_open(struct engine *engine, struct interop_error *error)
{
    struct nvme *nvme = calloc(1, sizeof *nvme);
    if (!nvme)
        return qemu_fail(engine->qemu, error, "open", engine->address);
    engine->driver = nvme;
    int status = vfio_open(&nvme->vfio, engine->address) == 0
                     ? window_create(engine, &nvme_ops, sizeof *nvme->shared, &nvme->window, error)
                     : qemu_fail(engine->qemu, error, "use vfio-pci for", engine->address);
    if (status == 0) {
        nvme->registers = nvme->vfio.registers;
        nvme->shared = nvme->window.pointer;
        status = bring_up(engine, error);
    }
    if (status != 0)
        nvme_close(engine);
    return status;
}

static int move_part(struct engine *engine, uint32_t opcode, const struct window *window,
                     uint64_t offset, struct interop_error *error)
{
    uint64_t *list = ((struct nvme *)engine->driver)->shared->page_list;
    const uint64_t rest = window->length - offset;
    const uint64_t length = rest < COMMAND_BYTES ? rest : COMMAND_BYTES;
    const uint64_t first_page = window->dma_address + offset;
    for (uint64_t page = 1; page * PAGE_BYTES < length; page++)
        list[page - 1] = first_page + page * PAGE_BYTES;
    const struct command command = {
        .opcode = opcode,
        .namespace_id = 1,
        .first_page = first_page,
        .more_pages = length > 2 * PAGE_BYTES ? (uintptr_t)list : first_page + PAGE_BYTES,
        .words = {(uint32_t)(offset / BLOCK_BYTES), 0, (uint32_t)(length / BLOCK_BYTES - 1)},
    };
    return execute(engine, IO, &command, error);
}

static int nvme_move(struct engine *engine, const struct window *window,
                     enum interop_direction direction, struct interop_error *error)
{
    const uint32_t opcode = direction == INTEROP_PLAYOUT ? IO_WRITE : IO_READ;
    int status = 0;
    for (uint64_t offset = 0; status == 0 && offset < window->length; offset += COMMAND_BYTES)
        status = move_part(engine, opcode, window, offset, error);
    return status;
}

const struct engine_ops nvme_ops = {
    .block_size = BLOCK_BYTES,
    .largest_frame = UINT64_C(128) << 20,
    .open = nvme_open,
    .close = nvme_close,
    .map = nvme_map,
    .unmap = nvme_unmap,
    .move = nvme_move,
};
