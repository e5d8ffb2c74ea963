/* SPDX-License-Identifier: MIT */
/* The rules on the bytes that a device's blocking hooks move. */
#include "base/macros.h"
#include "conformance/rig.h"
#include "conformance/rules.h"
#include "survey/prover.h"

#include <inttypes.h>
#include <string.h>

#define PART_GUARD_SIZE 64U

static bool proves(struct exam *exam, struct rig *rig)
{
    struct interop_verdict verdict;
    route_prove(&rig->route, false, &verdict);
    const char *cause =
        verdict.error.code ? verdict.error.message : interop_result_message(verdict.result);
    if (verdict.result == INTEROP_RESULT_DELIVERED)
        return true;
    if (verdict.result == INTEROP_RESULT_UNVERIFIED || verdict.result == INTEROP_RESULT_NO_PROBE)
        return exam_not_run(exam, "%s", cause);
    if (verdict.result != INTEROP_RESULT_CONTENT_MISMATCH)
        return exam_broken(exam, "%s on a frame of %" PRIu64 " bytes: %s",
                           interop_result_name(verdict.result), rig->route.format.size, cause);
    return exam_broken(
        exam, "in a frame of %" PRIu64 " bytes, %s (%" PRIu64 " bad, from offset %" PRId64 ")%s",
        rig->route.format.size, interop_fault_message(verdict.fault.kind), verdict.fault.bad_bytes,
        verdict.fault.first_bad_offset,
        interop_rung_is_rdma(exam->subject->rung)
            ? "; on this rung the machine may be at fault, which a survey will tell"
            : "");
}

bool examine_delivery(struct exam *exam)
{
    return rig_examine(exam, RIG_DEPTH, proves);
}

bool examine_odd_sizes(struct exam *exam)
{
    static const uint64_t sizes[] = {1, 4095, 65537, 300007};
    bool kept = true;
    for (size_t i = 0; kept && i < COUNT_OF(sizes); i++) {
        const struct interop_format format = {.size = sizes[i]};
        struct rig rig = {0};
        if (rig_open(exam, &rig, &format, 1) == 0)
            kept = proves(exam, &rig);
        rig_close(&rig);
    }
    return kept;
}

/* The worker runs one exam at a time. */
static const struct interop_memory_ops *exporter;

/* Exports the lead before the frame too, so that the frame lies at an offset in its dma-buf. */
static int32_t export_with_lead(void *memory, void *allocation, uint64_t address, uint64_t length,
                                int32_t *fd, uint64_t *offset, struct interop_error *error)
{
    const int32_t status = exporter->export_dmabuf(memory, allocation, address - INTEROP_ALIGNMENT,
                                                   length + INTEROP_ALIGNMENT, fd, offset, error);
    *offset += INTEROP_ALIGNMENT;
    return status;
}

bool examine_dmabuf_offset(struct exam *exam)
{
    if (exam->subject->rung != INTEROP_RUNG_RDMA_DMABUF)
        return exam_not_applicable(exam);
    struct rig rig = {0};
    struct interop_memory_ops ops;
    bool kept = false;
    if (rig_open_device(exam, &rig, &exam->subject->format, 1) == 0) {
        exporter = rig.memory.ops;
        ops = *exporter;
        ops.export_dmabuf = export_with_lead;
        rig.memory.ops = &ops;
        kept = rig_pin(exam, &rig, &rig.frames) != 0 || proves(exam, &rig);
    } else {
        kept = exam_not_run(exam, "%s", exam->error.message);
    }
    rig_close(&rig);
    return kept;
}

static bool read_back(struct exam *exam, const struct rig *rig, uint64_t offset, void *destination,
                      uint64_t length)
{
    stage_enter(exam->observer, STAGE_READBACK);
    return EXAM_CALL(exam, &rig->route.hooks, readback, rig->route.handle, offset, destination,
                     length);
}

/* A frame that was played out and read back, after its source had been spoiled. */
struct echo {
    uint64_t spoil;
    uint8_t *whole;
    uint8_t *spare; /* as large, with guard bands */
};

static bool examine_echo(struct exam *exam, struct rig *rig,
                         bool (*judge)(struct exam *, const struct rig *, const struct echo *))
{
    const struct route *route = &rig->route;
    if (!route->hooks.transfer || !route->hooks.readback)
        return exam_not_applicable(exam);
    struct pool witness;
    if (pool_create(&witness, &route->host, route->format.size, 2, 0, &exam->error) != 0)
        return exam_not_run(exam, "%s", exam->error.message);
    const uint64_t nonce = interop_pattern_nonce();
    const struct echo echo = {nonce ^ INTEROP_PATTERN_SPOIL,
                              address_pointer(pool_frame(&witness, 0)),
                              address_pointer(pool_frame(&witness, 1))};
    stage_enter(exam->observer, STAGE_TRANSFER);
    const bool kept = rig_fill(exam, rig, 0, nonce) &&
                      EXAM_CALL(exam, &route->hooks, transfer, route->handle, route->slots->pin) &&
                      rig_fill(exam, rig, 0, echo.spoil) &&
                      read_back(exam, rig, 0, echo.whole, route->format.size) &&
                      judge(exam, rig, &echo);
    pool_destroy(&witness);
    return kept;
}

static bool is_from_device(struct exam *exam, const struct rig *rig, const struct echo *echo)
{
    const struct interop_span all = {.length = rig->route.format.size, .count = 1};
    struct interop_comparison found;
    interop_pattern_compare(echo->whole, &all, echo->spoil, &found);
    return found.intact_words == 0 ||
           exam_broken(exam, "readback() cheats: it returned bytes that were written to the source "
                             "buffer after the transfer had ended");
}

static bool part_matches(struct exam *exam, const struct rig *rig, const struct echo *echo,
                         uint64_t offset, uint64_t length)
{
    /* No byte of a pattern is 0. */
    static const uint8_t guard[PART_GUARD_SIZE];
    uint8_t *part = echo->spare + 1;
    memset(part - sizeof guard, 0, length + 2 * sizeof guard);
    if (!read_back(exam, rig, offset, part, length))
        return false;
    const bool strayed = memcmp(part - sizeof guard, guard, sizeof guard) != 0 ||
                         memcmp(part + length, guard, sizeof guard) != 0;
    if (!strayed && memcmp(part, echo->whole + offset, length) == 0)
        return true;
    return exam_broken(exam, "readback() of %" PRIu64 " bytes at offset %" PRIu64 " %s", length,
                       offset, strayed ? "wrote outside its destination" : "gave other bytes");
}

static bool parts_match(struct exam *exam, const struct rig *rig, const struct echo *echo)
{
    const uint64_t size = rig->route.format.size;
    const uint64_t parts[][2] = {{0, 1}, {1, 4097}, {4093, 7}, {65535, 65539}, {size - 1, 1}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i][0] < size &&
            !part_matches(exam, rig, echo, parts[i][0], min_u64(parts[i][1], size - parts[i][0])))
            return false;
    return true;
}

static bool reads_back_honestly(struct exam *exam, struct rig *rig)
{
    return examine_echo(exam, rig, is_from_device);
}

static bool reads_back_parts(struct exam *exam, struct rig *rig)
{
    return examine_echo(exam, rig, parts_match);
}

bool examine_honest_readback(struct exam *exam)
{
    return exam->subject->direction == INTEROP_PLAYOUT ? rig_examine(exam, 1, reads_back_honestly)
                                                       : exam_not_applicable(exam);
}

bool examine_odd_offsets(struct exam *exam)
{
    return exam->subject->direction == INTEROP_PLAYOUT ? rig_examine(exam, 1, reads_back_parts)
                                                       : exam_not_applicable(exam);
}
