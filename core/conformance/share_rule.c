/* SPDX-License-Identifier: MIT */
/*
 * The rule on a share table. A shareable allocation is located, exported and mapped again, within
 * this process.
 */
#include "base/macros.h"
#include "conformance/census.h"
#include "conformance/rules.h"
#include "plugin/tables.h"

#include <fcntl.h>
#include <interop/plugin_share.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FRAME_SIZE UINT64_C(70001)
#define BOAST (UINT64_C(1) << 28)

static const struct interop_span whole = {.length = FRAME_SIZE, .count = 1};

struct trip {
    struct exam *exam;
    struct interop_share_ops ops;
    struct memory memory;
    uint64_t last_id;
    /* Of one round. */
    struct pool pool;
    struct interop_segment segment;
    uint64_t offset;
    int32_t fd;
    ino_t stand_in; /* the file that has taken the descriptor's number, or 0 */
};

#define SHARE_CALL(trip, hook, ...)                                                                \
    EXAM_CALL((trip)->exam, &(trip)->ops, hook, (trip)->memory.handle, __VA_ARGS__)

static bool is_open(int fd)
{
    return fcntl(fd, F_GETFD) >= 0;
}

static bool locates(struct trip *trip, uint32_t round)
{
    struct exam *exam = trip->exam;
    const struct interop_segment *segment = &trip->segment;
    trip->segment = (struct interop_segment){0};
    if (!SHARE_CALL(trip, locate, pool_frame(&trip->pool, 0), FRAME_SIZE, &trip->segment,
                    &trip->offset))
        return false;
    if (segment->kind != INTEROP_SEGMENT_FD)
        return exam_broken(exam, "a shareable allocation is not an INTEROP_SEGMENT_FD");
    if (trip->offset > segment->length || FRAME_SIZE > segment->length - trip->offset)
        return exam_broken(exam, "locate() put a frame past the end of its segment");
    if (round > 0 && segment->id == trip->last_id)
        return exam_broken(exam, "locate() gave a new allocation the id of one that was released, "
                                 "so a subscriber would go on reading the old one");
    trip->last_id = segment->id;
    return true;
}

static bool exports(struct trip *trip)
{
    const uint64_t frame = pool_frame(&trip->pool, 0);
    int32_t second = -1;
    if (!SHARE_CALL(trip, export_fd, frame, &trip->fd) ||
        !SHARE_CALL(trip, export_fd, frame, &second))
        return false;
    return (second != trip->fd && is_open(trip->fd) && close(second) == 0) ||
           exam_broken(trip->exam, "export_fd() must give a new descriptor each time, since the "
                                   "caller closes it");
}

static bool refuses_boast(struct trip *trip)
{
    struct interop_segment boast = trip->segment;
    void *mapping = NULL;
    uint64_t address = 0;
    boast.length += BOAST;
    if (CALL_HOOK(NULL, &trip->ops, map, trip->memory.handle, &boast, trip->fd, &mapping,
                  &address) == 0)
        return exam_broken(trip->exam, "map() took a segment that is longer than its allocation");
    return is_open(trip->fd) ||
           exam_broken(trip->exam,
                       "a map() that failed closed the descriptor, which is the caller's");
}

/* The caller may close it at once, and the number then comes to mean another file. */
static bool replace_fd(struct trip *trip)
{
    struct stat file;
    if (!is_open(trip->fd))
        return exam_broken(trip->exam, "map() closed the descriptor, which is the caller's");
    const int other = memfd_create("interop", MFD_CLOEXEC);
    if (other >= 0 && fstat(other, &file) == 0 && dup3(other, trip->fd, O_CLOEXEC) >= 0)
        trip->stand_in = file.st_ino;
    if (other >= 0)
        close(other);
    return trip->stand_in || exam_not_run(trip->exam, "no descriptor could be made");
}

static bool left_fd_alone(const struct trip *trip, const char *hook)
{
    struct stat file;
    return (fstat(trip->fd, &file) == 0 && file.st_ino == trip->stand_in) ||
           exam_broken(trip->exam, "%s closed a descriptor that is the caller's", hook);
}

/* The frame is written after it was mapped, so a copy does not pass. */
static bool shows_frame(struct trip *trip, uint64_t address)
{
    struct exam *exam = trip->exam;
    const uint64_t nonce = interop_pattern_nonce();
    struct interop_comparison found = {0};
    int status =
        memory_fill(&trip->memory, pool_frame(&trip->pool, 0), &whole, nonce, &exam->error);
    if (status == 0)
        status = memory_compare(&trip->memory, address, &whole, nonce, &found, &exam->error);
    return exam_expect(exam, status, "reading through a mapping") &&
           (found.bad_bytes == 0 ||
            exam_broken(exam,
                        "a mapping does not show the frame at the offset that locate() gave"));
}

static bool maps(struct trip *trip)
{
    void *mapping = NULL;
    uint64_t address = 0;
    if (!SHARE_CALL(trip, map, &trip->segment, trip->fd, &mapping, &address))
        return false;
    const bool kept = replace_fd(trip) && shows_frame(trip, address + trip->offset);
    trip->ops.unmap(trip->memory.handle, mapping);
    return kept && left_fd_alone(trip, "unmap()");
}

static bool go_round(struct exam *exam, void *context, uint32_t round)
{
    struct trip *trip = context;
    trip->fd = -1;
    trip->stand_in = 0;
    stage_enter(exam->observer, STAGE_ALLOCATE);
    const int status = pool_create(&trip->pool, &trip->memory, FRAME_SIZE, 1,
                                   INTEROP_ALLOCATE_SHAREABLE, &exam->error);
    if (status == -EOPNOTSUPP)
        return exam_not_run(exam, "%s", exam->error.message);
    stage_enter(exam->observer, STAGE_SEED);
    bool kept = exam_expect(exam, status, "allocate()") && locates(trip, round) && exports(trip) &&
                maps(trip);
    pool_destroy(&trip->pool);
    kept = kept && left_fd_alone(trip, "release()");
    if (kept)
        close(trip->fd);
    return kept;
}

static bool checks_length(struct trip *trip)
{
    struct exam *exam = trip->exam;
    const bool kept = exam_expect(exam,
                                  pool_create(&trip->pool, &trip->memory, FRAME_SIZE, 1,
                                              INTEROP_ALLOCATE_SHAREABLE, &exam->error),
                                  "allocate()") &&
                      locates(trip, 0) && exports(trip) && refuses_boast(trip);
    if (kept)
        close(trip->fd);
    pool_destroy(&trip->pool);
    return kept;
}

bool examine_share(struct exam *exam)
{
    static const struct required_hook required[] = {
        REQUIRED_HOOK(interop_share_ops, locate),
        REQUIRED_HOOK(interop_share_ops, export_fd),
        REQUIRED_HOOK(interop_share_ops, map),
        REQUIRED_HOOK(interop_share_ops, unmap),
        {0},
    };
    struct trip trip = {.exam = exam};
    const struct interop_share_ops *table = exam->plugin->descriptor.share;
    /* A table that lacks a hook has broken table-sizes. */
    if (!table || table_copy(&trip.ops, sizeof trip.ops, table, "", required, NULL) != 0)
        return exam_not_applicable(exam);
    stage_enter(exam->observer, STAGE_OPEN_MEMORY);
    const bool kept =
        exam_expect(exam,
                    memory_open(&trip.memory, exam->runtime, exam->subject->memory, &exam->error),
                    "open()") &&
        census_watch(exam, "export_fd(), map() and unmap()", go_round, &trip) &&
        checks_length(&trip);
    memory_close(&trip.memory);
    return kept;
}
