/* SPDX-License-Identifier: MIT */
/* Making a resident loop, and undoing it. */
#include "roce/resident.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "memory/checksum.h"
#include "plugin/tables.h"
#include "roce/judge.h"

#include <endian.h>
#include <interop/plugin_resident_turn.h>
#include <stdlib.h>

#define DEFAULT_STALL_TIMEOUT_MS 5000U
#define LEAST_STALL_TIMEOUT_MS 100U
#define RESIDENT(hook) REQUIRED_HOOK(interop_resident_ops, hook)

static int take_request(struct interop_roce_resident_request *copy,
                        const struct interop_roce_resident_request *request,
                        struct interop_error *error)
{
    const int status = sized_copy(
        copy, sizeof *copy, request,
        SIZE_THROUGH(struct interop_roce_resident_request, stall_timeout_ms), "the request", error);
    if (status != 0)
        return status;
    if (copy->flags & ~INTEROP_ROCE_UNGUARDED)
        return error_set(error, -EINVAL, "the flags %#x include an unknown one", copy->flags);
    if (!copy->stall_timeout_ms)
        copy->stall_timeout_ms = DEFAULT_STALL_TIMEOUT_MS;
    if (copy->stall_timeout_ms < LEAST_STALL_TIMEOUT_MS)
        return error_set(error, -EINVAL, "a stall timeout of %u ms is below the least, %u ms",
                         copy->stall_timeout_ms, LEAST_STALL_TIMEOUT_MS);
    return 0;
}

static int take_ops(struct interop_roce_resident *resident, struct interop_error *error)
{
    static const struct required_hook hooks[] = {
        RESIDENT(create), RESIDENT(destroy), RESIDENT(launch), RESIDENT(query), {0},
    };
    const struct interop_roce_receiver *receiver = resident->receiver;
    const struct memory *memory = &receiver->memory->memory;
    if (!(receiver->request.flags & INTEROP_ROCE_RESIDENT))
        return error_set(error, -EINVAL, "open the receiver with INTEROP_ROCE_RESIDENT");
    if (!memory->queue || !memory->plugin->descriptor.resident)
        return error_set(error, -EOPNOTSUPP,
                         "%s has no resident loop; receive into a GPU's memory, such as cuda:0 "
                         "with a plugin built on CUDA 12.4 or later",
                         memory->id);
    if (receiver->ring.geometry.pages == 1 && !receiver_sees_writes(receiver))
        return error_set(error, -EINVAL, "a NIC may write its only page at any time; use two");
    return table_copy(&resident->ops, sizeof resident->ops, memory->plugin->descriptor.resident,
                      "the resident table", hooks, error);
}

/* A plugin of ABI 1.0 checks no CRC, which its frames' evidence says. It cannot do the rest. */
static int take_plan(struct interop_roce_resident *resident, struct interop_error *error)
{
    const uint32_t essential =
        INTEROP_RESIDENT_NEEDS_CRC | INTEROP_RESIDENT_SHORT_FRAMES | INTEROP_RESIDENT_OFFSET;
    const uint32_t unknown = ~resident->ops.known_flags;
    struct interop_resident_plan *plan = &resident->relay.plan;
    *plan = receiver_plan(resident->receiver);
    if (plan->flags & essential & unknown)
        return error_set(error, -EOPNOTSUPP,
                         "the resident loop of %s is too old for a full check, short frames or a "
                         "picture offset",
                         resident->receiver->memory->memory.id);
    plan->flags &= ~(INTEROP_RESIDENT_CHECKS_CRC & unknown);
    return 0;
}

struct frame_counts resident_counts(const struct interop_roce_resident *resident)
{
    const struct interop_resident_report *report = &resident->queue.shared->report;
    const struct interop_resident_counts *shared = &report->counts;
    struct frame_counts own = {
        .delivered = SHARED_LOAD(shared->delivered),
        .incomplete = SHARED_LOAD(shared->incomplete),
        .overwritten = SHARED_LOAD(shared->overwritten),
        .dropped = SHARED_LOAD(shared->dropped),
        .crc_errors = SHARED_LOAD(report->crc_errors),
        .flaw = SHARED_LOAD(report->flaw),
        .flawed_length = SHARED_LOAD(report->flawed_length),
    };
    const uint64_t judged = own.delivered + own.incomplete + own.overwritten + own.dropped;
    own.waiting = max_u64(SHARED_LOAD(shared->frames), judged) - judged;
    return own;
}

static void add_counts(void *context, struct frame_counts *counts)
{
    const struct frame_counts own = resident_counts(context);
    counts->delivered += own.delivered;
    counts->incomplete += own.incomplete;
    counts->overwritten += own.overwritten;
    counts->dropped += own.dropped;
    counts->waiting += own.waiting;
    counts->crc_errors += own.crc_errors;
    /* Of a frame that the relay has refused, the loop hears only that it has no page. */
    if (own.flaw && !(own.flaw == INTEROP_FLAW_NO_PAGE && counts->flaw)) {
        counts->flaw = own.flaw;
        counts->flawed_length = own.flawed_length;
    }
}

static int claim_receiver(struct interop_roce_resident *resident, struct interop_error *error)
{
    struct interop_roce_receiver *receiver = resident->receiver;
    pthread_mutex_lock(&receiver->mutex);
    const bool is_free = !receiver->resident;
    if (is_free)
        receiver->resident = resident;
    pthread_mutex_unlock(&receiver->mutex);
    return is_free ? 0 : error_set(error, -EALREADY, "the receiver has a resident loop already");
}

/* The receiver keeps the counts. What still waits is dropped. */
static void leave_receiver(struct interop_roce_resident *resident)
{
    struct interop_roce_receiver *receiver = resident->receiver;
    pthread_mutex_lock(&receiver->mutex);
    if (receiver->resident == resident) {
        if (receiver->add_resident_counts)
            add_counts(resident, &receiver->counts);
        receiver->counts.dropped += receiver->counts.waiting;
        receiver->counts.waiting = 0;
        receiver->add_resident_counts = NULL;
        receiver->resident = NULL;
    }
    pthread_mutex_unlock(&receiver->mutex);
}

/* An earlier loop may have left pages unarmed. */
static int prepare_memory(struct interop_roce_resident *resident, struct interop_error *error)
{
    const struct interop_roce_receiver *receiver = resident->receiver;
    const struct interop_resident_frame empty = {0};
    const struct interop_span word = {.length = sizeof(uint64_t), .count = 1};
    uint32_t crc = 0;
    resident_spoil_old_loans(resident->receiver);
    int status = interop_memory_allocate(receiver->memory, sizeof empty, &resident->slot, error);
    if (status == 0)
        status =
            interop_memory_write(receiver->memory, resident->slot, &empty, sizeof empty, error);
    /* Its first use may load a kernel, which would wait for the loop to end. */
    if (status == 0 && resident_rechecks(&resident->relay.plan))
        status = memory_crc32(&receiver->memory->memory, resident->slot, &word, 1, &crc, error);
    return status ? status : ring_arm(&receiver->ring, &resident->relay.plan, error);
}

static int build_graphs(struct interop_roce_resident *resident, struct interop_roce_graphs *graphs,
                        struct interop_error *error)
{
    const struct interop_roce_resident_request *request = &resident->request;
    const struct memory *memory = &resident->receiver->memory->memory;
    if (!request->build)
        return 0;
    int status = CALL_HOOK(error, memory->queue, enter, memory->handle);
    if (status != 0)
        return status;
    status = CALL_HOOK(error, request, build, request->context, resident->slot, graphs);
    memory->queue->leave(memory->handle);
    if (status == 0 && graphs->epilogue && !graphs->workload)
        return error_set(error, -EINVAL, "an epilogue needs a workload");
    return status;
}

static uint32_t loop_flags(const struct interop_roce_resident *resident)
{
    const struct interop_roce_receiver *receiver = resident->receiver;
    const struct frame_counts *counts = &receiver->counts;
    uint32_t flags = 0;
    if (counts->delivered || counts->incomplete || counts->overwritten || counts->dropped)
        flags |= INTEROP_RESIDENT_RESUMES;
    if (resident->lends)
        return flags | INTEROP_RESIDENT_LENDS |
               (resident->ops.known_flags & INTEROP_RESIDENT_LOOKS);
    return resident->request.flags & INTEROP_ROCE_UNGUARDED ? flags
                                                            : flags | INTEROP_RESIDENT_GUARDED;
}

static int create_loop(struct interop_roce_resident *resident,
                       const struct interop_roce_graphs *graphs, struct interop_error *error)
{
    const struct interop_roce_receiver *receiver = resident->receiver;
    const struct interop_native_queue *layout = &resident->queue.layout;
    struct interop_resident_plan plan = resident->relay.plan;
    plan.flags |= loop_flags(resident);
    plan.slot = resident->slot;
    plan.entries = layout->entries;
    plan.entry_count = layout->entry_count;
    plan.entry_size = layout->entry_size;
    plan.first_entry = be32toh(SHARED_LOAD(*layout->completion_doorbell));
    plan.receive_count = layout->receive_count;
    plan.completion_doorbell = layout->completion_doorbell;
    plan.receive_doorbell = layout->receive_doorbell;
    plan.control = &resident->queue.shared->control;
    plan.report = &resident->queue.shared->report;
    plan.frame_limit = resident->request.frame_limit;
    plan.idle_ns = resident->request.idle_timeout_ms * NS_PER_MS;
    plan.patience_ns = resident->request.stall_timeout_ms * NS_PER_MS;
    plan.workload = graphs->workload;
    plan.epilogue = graphs->epilogue;
    void *loop = NULL;
    const int status =
        CALL_HOOK(error, &resident->ops, create, receiver->memory->memory.handle, &plan, &loop);
    resident->loop = status == 0 ? loop : NULL;
    return status;
}

static void announce(struct interop_roce_resident *resident)
{
    struct interop_roce_receiver *receiver = resident->receiver;
    const struct memory *memory = &receiver->memory->memory;
    const bool is_native = resident->queue.is_native;
    text_format(resident->description, sizeof resident->description,
                "%s polls %s%s; the path through an mlx5 NIC's own queue follows the published "
                "layout, and has not met the hardware",
                memory->id, is_native ? "the NIC's own queue" : "a relay thread's queue, since ",
                resident->queue.reason);
    runtime_log(memory->runtime, is_native ? INTEROP_LOG_WARNING : INTEROP_LOG_INFO, "%s",
                resident->description);
    pthread_mutex_lock(&receiver->mutex);
    receiver->add_resident_counts = add_counts;
    pthread_mutex_unlock(&receiver->mutex);
}

static int set_up(struct interop_roce_resident *resident, struct interop_error *error)
{
    struct interop_roce_graphs graphs = {0};
    int status = take_ops(resident, error);
    if (status == 0)
        status = take_plan(resident, error);
    if (status == 0)
        status = claim_receiver(resident, error);
    if (status == 0)
        status = resident_queue_open(&resident->queue, resident->receiver, &resident->ops, error);
    if (status == 0)
        status = prepare_memory(resident, error);
    if (status == 0)
        status = build_graphs(resident, &graphs, error);
    resident->lends = !graphs.workload;
    return status ? status : create_loop(resident, &graphs, error);
}

int interop_roce_resident_create(struct interop_roce_receiver *receiver,
                                 const struct interop_roce_resident_request *request,
                                 struct interop_roce_resident **resident,
                                 struct interop_error *error)
{
    struct interop_roce_resident *made = calloc(1, sizeof *made);
    *resident = NULL;
    if (!made)
        return error_no_memory(error);
    pthread_mutex_init(&made->mutex, NULL);
    made->receiver = made->relay.receiver = receiver;
    made->relay.queue = &made->queue;
    int status = take_request(&made->request, request, error);
    if (status == 0)
        status = set_up(made, error);
    if (status != 0) {
        interop_roce_resident_destroy(made);
        return status;
    }
    announce(made);
    *resident = made;
    return 0;
}

void interop_roce_resident_destroy(struct interop_roce_resident *resident)
{
    if (!resident)
        return;
    const bool is_stuck = interop_roce_resident_stop(resident, NULL) == -EBUSY;
    resident_forget_loan(resident);
    leave_receiver(resident);
    if (!is_stuck) {
        if (resident->loop)
            resident->ops.destroy(resident->loop);
        if (resident->slot)
            interop_memory_free(resident->receiver->memory, resident->slot);
        resident_queue_close(&resident->queue);
    }
    pthread_mutex_destroy(&resident->mutex);
    free(resident);
}

const char *interop_roce_resident_describe(const struct interop_roce_resident *resident)
{
    return resident->description;
}
