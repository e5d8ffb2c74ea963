/* SPDX-License-Identifier: MIT */
/* The rules on the bytes that a device's blocking hooks move. */
#include "base/macros.h"
#include "conformance/rig.h"
#include "conformance/rules.h"
#include "survey/prover.h"
#include "video/crc32.h"

#include <inttypes.h>
#include <string.h>

#define PART_GUARD_SIZE 64U
/* Drivers split a transfer into pieces of up to this size. */
#define LARGEST_PIECE (UINT64_C(4) << 20)

static bool proves(struct exam *exam, struct rig *rig)
{
    struct interop_verdict verdict;
    route_prove(&rig->route, false, &verdict);
    const char *cause =
        verdict.error.code ? verdict.error.message : interop_result_message(verdict.result);
    if (verdict.result == INTEROP_RESULT_DELIVERED)
        return true;
    exam->error = verdict.error;
    if (exam_blames_signal(exam, verdict.error.code))
        return false;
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

static bool transfer(struct exam *exam, const struct rig *rig, uint32_t slot, uint64_t nonce)
{
    const struct route *route = &rig->route;
    stage_enter(exam->observer, STAGE_SEED);
    if (!rig_fill(exam, rig, slot, nonce))
        return false;
    stage_enter(exam->observer, STAGE_TRANSFER);
    return EXAM_CALL(exam, &route->hooks, transfer, route->handle, route->slots[slot].pin);
}

static bool leaves_source(struct exam *exam, struct rig *rig)
{
    const uint64_t nonce = interop_pattern_nonce();
    struct interop_comparison found = {0};
    if (!rig->route.hooks.transfer)
        return exam_not_applicable(exam);
    return transfer(exam, rig, 0, nonce) && rig_compare(exam, rig, 0, nonce, &found) &&
           (found.bad_bytes == 0 ||
            exam_broken(exam,
                        "a playout changed %" PRIu64 " bytes of its source, from offset %" PRIu64,
                        found.bad_bytes, found.first_bad_offset));
}

bool examine_source_intact(struct exam *exam)
{
    return exam_is_capture(exam) ? exam_not_applicable(exam) : rig_examine(exam, 1, leaves_source);
}

/* The source is spoiled after the load, so a device that only keeps the pointer fails too. */
static bool delivers_twice(struct exam *exam, const struct rig *rig, void *source, uint32_t load)
{
    const struct route *route = &rig->route;
    const struct interop_span all = {.length = route->format.size, .count = 1};
    const uint64_t nonce = interop_pattern_nonce();
    interop_pattern_fill(source, &all, nonce);
    const uint32_t loaded = crc32_of_video(NULL, source, &route->video);
    stage_enter(exam->observer, STAGE_LOAD);
    if (!EXAM_CALL(exam, &route->hooks, load, route->handle, source, route->format.size))
        return false;
    interop_pattern_fill(source, &all, nonce ^ INTEROP_PATTERN_SPOIL);
    for (uint32_t slot = 0; slot < 2; slot++) {
        uint32_t found = 0;
        if (!transfer(exam, rig, slot, nonce ^ INTEROP_PATTERN_POISON) ||
            !rig_crc32(exam, rig, slot, &found))
            return false;
        if (found != loaded)
            return exam_broken(exam, "transfer %u after load %u did not deliver what was loaded",
                               slot + 1, load);
    }
    return true;
}

static bool keeps_load(struct exam *exam, struct rig *rig)
{
    const struct route *route = &rig->route;
    if (!route->hooks.transfer || !route->hooks.load)
        return exam_not_applicable(exam);
    if (pool_create(&rig->witness, &route->host, route->format.size, 1, 0, &exam->error) != 0)
        return exam_not_run(exam, "%s", exam->error.message);
    void *source = address_pointer(pool_frame(&rig->witness, 0));
    return delivers_twice(exam, rig, source, 1) && delivers_twice(exam, rig, source, 2);
}

bool examine_lasting_load(struct exam *exam)
{
    return exam_is_capture(exam) ? rig_examine(exam, 2, keeps_load) : exam_not_applicable(exam);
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
    const bool kept = transfer(exam, rig, 0, nonce) && rig_fill(exam, rig, 0, echo.spoil) &&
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

/* A probe reads back from offset 0, but a flow's samples start anywhere. */
static bool far_parts_match(struct exam *exam, const struct rig *rig, const struct echo *echo)
{
    return part_matches(exam, rig, echo, LARGEST_PIECE - 1, 2) &&
           part_matches(exam, rig, echo, LARGEST_PIECE, rig->route.format.size - LARGEST_PIECE);
}

static bool moves_large_frame(struct exam *exam, struct rig *rig)
{
    return proves(exam, rig) && (exam_is_capture(exam) || !rig->route.hooks.readback ||
                                 examine_echo(exam, rig, far_parts_match));
}

/* The first of these that the device takes. The plain bytes need a third, shorter piece. */
bool examine_large_frames(struct exam *exam)
{
    static const char *const modes[] = {NULL, "1920x1080:bgra", "1920x1080:v210", "3840x2160:uyvy",
                                        "3840x2160:yuyv"};
    struct interop_format format = {.size = 2 * LARGEST_PIECE + 307200};
    if (exam->subject->format.size > format.size)
        format = exam->subject->format;
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct rig rig = {0};
        if (modes[i])
            (void)interop_format_parse(&format, modes[i], NULL);
        const int status = rig_open_device(exam, &rig, &format, 1);
        const bool is_large = status == 0 && rig.route.format.size > LARGEST_PIECE;
        const bool kept = is_large && (rig_pin(exam, &rig, &rig.frames) == 0
                                           ? moves_large_frame(exam, &rig)
                                           : exam_not_run(exam, "%s", exam->error.message));
        rig_close(&rig);
        if (is_large || exam_blames_signal(exam, status))
            return kept;
    }
    return exam_not_applicable(exam);
}
