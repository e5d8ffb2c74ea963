/* SPDX-License-Identifier: MIT */
/* The rules on what a device says of each frame: its checksum, its own copy, its side data. */
#include "base/macros.h"
#include "conformance/flow.h"
#include "conformance/rules.h"
#include "conformance/side_data.h"
#include "video/crc32.h"
#include "video/video.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TRAPPED_FRAME 1U
#define PART_OFFSET 4093U
#define PART_LENGTH 7U

/*
 * A checksum that is made from the region always matches it, and so hides every lost DMA. To tell
 * that from an honest one, a capture is given a buffer whose first and last page are the same
 * memory. That buffer cannot hold a frame in which the two differ.
 */
struct trap {
    bool is_set;
    uint64_t page_size;
    uint64_t last_page;
    bool pages_differ; /* in every other frame */
    bool matched;
};

static bool set_trap(struct flow *flow)
{
    struct trap *trap = flow->context;
    const struct rig *rig = &flow->rig;
    const struct interop_video unpadded = video_unpadded(&rig->route.video);
    const uint64_t size = rig->route.format.size;
    trap->page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    if (!exam_is_capture(flow->exam) || !memory_is_host(&rig->memory) ||
        interop_rung_is_rdma(flow->exam->subject->rung) || size < 2 * trap->page_size ||
        unpadded.size != size || unpadded.planes[0].row_bytes != unpadded.planes[0].stride)
        return true;
    trap->last_page = (size / trap->page_size - 1) * trap->page_size;
    const int fd = memfd_create("interop", MFD_CLOEXEC);
    const uint64_t frame = pool_frame(&rig->frames, TRAPPED_FRAME);
    trap->is_set = fd >= 0 && ftruncate(fd, (off_t)trap->page_size) == 0;
    for (uint64_t at = 0; trap->is_set && at <= trap->last_page; at += trap->last_page)
        trap->is_set = mmap(address_pointer(frame + at), trap->page_size, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED;
    const int status = trap->is_set ? 0 : error_from_errno(&flow->exam->error, "cannot map a page");
    if (fd >= 0)
        close(fd);
    trap->pages_differ = true;
    return status == 0 || exam_not_run(flow->exam, "%s", flow->exam->error.message);
}

static bool checksum_matches(struct flow *flow, const struct interop_completion *completion)
{
    struct exam *exam = flow->exam;
    struct trap *trap = flow->context;
    const uint8_t *bytes = flow->rig.route.slots[flow_slot(flow)].region.host;
    uint32_t crc = 0;
    if (!(completion->flags & INTEROP_COMPLETION_CRC))
        return completion->crc ? exam_broken(exam, "a checksum lacks its flag")
                               : exam_not_applicable(exam);
    if (!rig_crc32(exam, &flow->rig, flow_slot(flow), &crc))
        return false;
    if (trap->is_set && flow->completed == TRAPPED_FRAME) {
        trap->matched = crc == completion->crc;
        return true;
    }
    if (trap->is_set && memcmp(bytes, bytes + trap->last_page, trap->page_size) == 0)
        trap->pages_differ = false;
    return crc == completion->crc ||
           exam_broken(exam, "frame %u has the CRC-32 %08x, and its completion says %08x",
                       flow->completed, crc, completion->crc);
}

static bool missed_trap(struct flow *flow)
{
    const struct trap *trap = flow->context;
    if (trap->matched && !trap->pages_differ)
        return exam_not_run(flow->exam, "the frames start as they end, so a checksum that is made "
                                        "from the region would pass too");
    return !trap->matched ||
           exam_broken(flow->exam, "the checksum matched a buffer that could not hold the frame, "
                                   "so it is made from the region and not from the device's copy");
}

bool examine_checksums(struct exam *exam)
{
    static const struct flow_script script = {.frames = TRAPPED_FRAME + 2,
                                              .open_flags = INTEROP_OPEN_CHECKSUM,
                                              .prepare = set_trap,
                                              .judge = checksum_matches,
                                              .conclude = missed_trap};
    struct trap trap = {0};
    return flow_examine(exam, &script, &trap);
}

static bool can_read_frames(struct flow *flow)
{
    return flow->rig.route.hooks.read_frame || exam_not_applicable(flow->exam);
}

/* `part` has a byte of room on each side. */
static bool part_matches(struct flow *flow, const uint8_t *whole)
{
    const struct route *route = &flow->rig.route;
    uint8_t part[PART_LENGTH + 2] = {0};
    if (route->format.size < PART_OFFSET + PART_LENGTH)
        return true;
    const int status = CALL_HOOK(&flow->exam->error, &route->hooks, read_frame, route->handle,
                                 PART_OFFSET, part + 1, PART_LENGTH);
    if (status == -ESTALE)
        return true;
    return exam_expect(flow->exam, status, "read_frame()") &&
           ((!part[0] && !part[PART_LENGTH + 1] &&
             memcmp(part + 1, whole + PART_OFFSET, PART_LENGTH) == 0) ||
            exam_broken(flow->exam, "read_frame() of %u bytes at offset %u was not exact",
                        PART_LENGTH, PART_OFFSET));
}

static bool holds_frame(struct flow *flow, const struct interop_completion *completion)
{
    (void)completion;
    struct exam *exam = flow->exam;
    struct rig *rig = &flow->rig;
    uint32_t *frames_read = flow->context;
    const uint32_t slot = flow_slot(flow);
    uint32_t moved = 0;
    uint32_t spoiled = 0;
    uint32_t held = 0;
    if (!rig_crc32(exam, rig, slot, &moved) ||
        !rig_fill(exam, rig, slot, flow->nonce ^ INTEROP_PATTERN_SPOIL) ||
        !rig_crc32(exam, rig, slot, &spoiled))
        return false;
    const int status = rig_device_crc32(exam, rig, &held);
    if (status == -ESTALE)
        return true;
    if (!exam_expect(exam, status, "read_frame()"))
        return false;
    if (held == spoiled)
        return exam_broken(exam, "read_frame() cheats: it returned bytes that were written to the "
                                 "region after the frame had completed");
    if (held != moved)
        return exam_broken(exam, "read_frame() did not give frame %u, which had completed last",
                           flow->completed);
    ++*frames_read;
    return part_matches(flow, address_pointer(pool_frame(&rig->witness, 0)));
}

static bool has_read_some(struct flow *flow)
{
    const uint32_t *frames_read = flow->context;
    return *frames_read > 0 || exam_not_run(flow->exam, "the device kept no frame (-ESTALE)");
}

bool examine_read_frame(struct exam *exam)
{
    static const struct flow_script script = {
        .frames = 3, .prepare = can_read_frames, .judge = holds_frame, .conclude = has_read_some};
    uint32_t frames_read = 0;
    return flow_examine(exam, &script, &frames_read);
}

static bool describes_well(struct flow *flow, const struct interop_completion *completion)
{
    bool *has_seen_any = flow->context;
    *has_seen_any |= flow->side_data.count > 0 || completion->timecode.flags;
    return exam_frame_is_described(flow->exam, &flow->side_data, &completion->timecode,
                                   flow->rig.route.video.rate);
}

static bool gave_some(struct flow *flow)
{
    const bool *has_seen_any = flow->context;
    return *has_seen_any || exam_not_applicable(flow->exam);
}

/* What an output is handed with every frame. */
struct programme {
    struct interop_side_data items;
    uint32_t crc;
};

static bool make_programme(struct flow *flow)
{
    struct programme *programme = flow->context;
    if (!flow->rig.route.hooks.submit_frame)
        return exam_not_applicable(flow->exam);
    if (!exam_make_side_data(flow->exam, &programme->items, flow->rig.route.video.rate))
        return false;
    programme->crc = crc32_add(0, programme->items.bytes, programme->items.size);
    return true;
}

static void attach_programme(struct flow *flow, struct interop_submission *submission)
{
    const struct programme *programme = flow->context;
    submission->side_data = &programme->items;
    submission->timecode = (struct interop_timecode){.flags = INTEROP_TIMECODE_VALID};
}

static bool left_programme_alone(struct flow *flow)
{
    const struct programme *programme = flow->context;
    return crc32_add(0, programme->items.bytes, programme->items.size) == programme->crc ||
           exam_broken(flow->exam, "the output wrote to a frame's side data, which others share");
}

bool examine_side_data(struct exam *exam)
{
    static const struct flow_script input = {
        .frames = 3, .judge = describes_well, .conclude = gave_some};
    static const struct flow_script output = {.frames = 2,
                                              .prepare = make_programme,
                                              .describe = attach_programme,
                                              .conclude = left_programme_alone};
    bool has_seen_any = false;
    struct programme programme = {0};
    const bool kept = exam_is_capture(exam) ? flow_examine(exam, &input, &has_seen_any)
                                            : flow_examine(exam, &output, &programme);
    side_data_close(&programme.items);
    return kept;
}
