/* SPDX-License-Identifier: MIT */
/* The counts of a run, for people. */
#include "common/draft.h"
#include "common/terminal.h"
#include "pipe/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define REFRESH_NS (250 * NS_PER_MS)
#define BYTES_PER_GB 1e9

static struct interop_io_stats total_of(const struct run *run)
{
    struct interop_io_stats total = {.struct_size = sizeof total};
    (void)interop_io_get_stats(run->source, run->sink, &total, NULL);
    return total;
}

static double seconds_since(uint64_t then_ns)
{
    return (double)(now_ns() - then_ns + 1) / (double)NS_PER_SECOND;
}

static void mention(FILE *out, uint64_t count, const char *what)
{
    if (count)
        fprintf(out, ", %" PRIu64 " %s", count, what);
}

/* For free(). */
static char *describe(const struct run *run, double frames_per_second)
{
    const struct interop_io_stats total = total_of(run);
    struct interop_video video;
    struct draft line;
    FILE *out = draft_start(&line);
    interop_source_video(run->source, &video);
    if (total.rung)
        fprintf(out, "%s%s: ", interop_rung_name(total.rung),
                total.result == INTEROP_RESULT_DELIVERED ? "" : " (unproved)");
    fprintf(out, "%" PRIu64 " frame%s, %.1f fps, %.2f GB/s, %" PRIu64 " dropped", run->frames,
            run->frames == 1 ? "" : "s", frames_per_second,
            frames_per_second * (double)video.size / BYTES_PER_GB, total.dropped);
    mention(out, total.suspect, "suspect");
    mention(out, total.corrupt, "corrupt");
    mention(out, total.late, "late");
    mention(out, total.repeated, "repeated");
    mention(out, total.copies, "copied");
    return draft_finish(&line);
}

void run_show_progress(struct run *run)
{
    if (!run->started_ns || now_ns() - run->shown_ns < REFRESH_NS)
        return;
    char *line =
        describe(run, (double)(run->frames - run->shown_frames) / seconds_since(run->shown_ns));
    progress_show(line);
    free(line);
    run->shown_ns = now_ns();
    run->shown_frames = run->frames;
}

void run_summarise(struct run *run)
{
    if (!run->started_ns || !run->sink)
        return;
    const struct interop_io_stats total = total_of(run);
    if (!isatty(STDERR_FILENO) && !total.dropped && !total.suspect && !total.corrupt)
        return;
    char *line = describe(run, (double)run->frames / seconds_since(run->started_ns));
    complain("%s", line);
    free(line);
    if (total.copies)
        complain("frames were copied because %s", total.copy_reason);
}
