/* SPDX-License-Identifier: MIT */
/* The counts of a run, for people and as JSON. */
#include "common/draft.h"
#include "common/terminal.h"
#include "pipe/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define REFRESH_NS (250 * NS_PER_MS)
#define BYTES_PER_GB 1e9

static struct tally tally_of(const struct end *end)
{
    struct tally tally = {0};
    if (end->is_open && end->ops->count)
        end->ops->count(end->state, &tally);
    return tally;
}

static struct tally total_of(const struct run *run)
{
    const struct tally source = tally_of(&run->source);
    const struct tally sink = tally_of(&run->sink);
    const uint64_t never_came = source.dropped + source.failed;
    return (struct tally){
        .dropped = (never_came > sink.gaps ? never_came : sink.gaps) + sink.dropped + sink.failed,
        .corrupt = source.corrupt + sink.corrupt,
        .suspect = source.suspect + sink.suspect,
        .demotions = source.demotions + sink.demotions,
        .rung = source.rung ? source.rung : sink.rung,
        .is_unproved = source.rung ? source.is_unproved : sink.is_unproved,
    };
}

static double seconds_since(uint64_t then_ns)
{
    return (double)(pipe_now_ns() - then_ns + 1) / (double)NS_PER_SECOND;
}

/* For free(). */
static char *describe(const struct run *run, double frames_per_second)
{
    const struct tally total = total_of(run);
    struct draft line;
    FILE *out = draft_start(&line);
    if (total.rung)
        fprintf(out, "%s%s: ", interop_rung_name(total.rung),
                total.is_unproved ? " (unproved)" : "");
    fprintf(out, "%" PRIu64 " frame%s, %.1f fps, %.2f GB/s, %" PRIu64 " dropped", run->frames,
            run->frames == 1 ? "" : "s", frames_per_second,
            frames_per_second * (double)run->pipe.format.size / BYTES_PER_GB, total.dropped);
    if (total.suspect)
        fprintf(out, ", %" PRIu64 " suspect", total.suspect);
    if (total.corrupt)
        fprintf(out, ", %" PRIu64 " corrupt", total.corrupt);
    return draft_finish(&line);
}

void run_show_progress(struct run *run)
{
    if (!run->started_ns || pipe_now_ns() - run->shown_ns < REFRESH_NS)
        return;
    char *line =
        describe(run, (double)(run->frames - run->shown_frames) / seconds_since(run->shown_ns));
    progress_show(line);
    free(line);
    run->shown_ns = pipe_now_ns();
    run->shown_frames = run->frames;
}

void run_summarise(struct run *run)
{
    const struct tally total = total_of(run);
    if (!run->started_ns)
        return;
    if (total.corrupt && run->pipe.status == STATUS_DONE)
        run->pipe.status = STATUS_UNMET;
    if (!isatty(STDERR_FILENO) && !total.dropped && !total.suspect && !total.corrupt)
        return;
    char *line = describe(run, (double)run->frames / seconds_since(run->started_ns));
    complain("%s", line);
    free(line);
}

static void write_end(FILE *out, const char *name, const struct end *end)
{
    const struct tally tally = tally_of(end);
    fprintf(out, ",\n  \"%s\": {\"dropped\": %" PRIu64, name, tally.dropped + tally.gaps);
    if (tally.rung)
        fprintf(out, ", \"rung\": \"%s\"", interop_rung_name(tally.rung));
    if (end->is_open && end->ops->write_stats)
        end->ops->write_stats(end->state, out);
    fputs("}", out);
}

char *run_stats(const struct run *run)
{
    const struct tally total = total_of(run);
    struct draft json;
    FILE *out = draft_start(&json);
    fprintf(out,
            "{\n  \"frames\": %" PRIu64 ",\n  \"dropped\": %" PRIu64 ",\n  \"corrupt\": %" PRIu64
            ",\n  \"frame_bytes\": %" PRIu64 ",\n  \"seconds\": %.6f",
            run->frames, total.dropped, total.corrupt, run->pipe.format.size,
            seconds_since(run->started_ns));
    if (total.rung)
        fprintf(out, ",\n  \"rung\": \"%s\",\n  \"demotions\": %" PRIu64,
                interop_rung_name(total.rung), total.demotions);
    write_end(out, "source", &run->source);
    write_end(out, "sink", &run->sink);
    fputs("\n}\n", out);
    return draft_finish(&json);
}
