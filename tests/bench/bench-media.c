/* SPDX-License-Identifier: MIT */
/* The ffmpeg plugin: what it adds to a survey, and its speed beside ffmpeg and a raw pipe. */
#include "base/macros.h"
#include "bench/bench.h"

#include <stdio.h>
#include <stdlib.h>

#define EXIT_SKIP 77
#define PLUGINS "\"$INTEROP_BUILD_DIR\"/.libs/interop/plugins/"
#define PROBE "\"$INTEROP_BUILD_DIR\"/probes/interop-probe --plugin-dir " PLUGINS "sim.so "
#define PIPE "\"$INTEROP_BUILD_DIR\"/probes/interop-pipe "
#define CLIP "\"$INTEROP_BUILD_DIR\"/bench-media.mp4"
#define RAW "--format 1080p60:v210 "

static const struct {
    const char *name;
    const char *command;
    const char *baseline_name;
    const char *baseline;
    size_t rounds;
} rows[] = {
    {"a survey with no devices", PROBE "--plugin-dir " PLUGINS "ffmpeg.so", "without the plugin",
     PROBE, 41},
    {"decoding 240 frames of 1080p H.264", PIPE "media:" CLIP " null", "ffmpeg -f null",
     "ffmpeg -v error -nostdin -i " CLIP " -f null -", 5},
    {"240 frames of 1080p v210 through a pipe",
     PIPE RAW "--frames 240 pattern media:- | " PIPE "media:- null", "as raw bytes",
     PIPE RAW "--frames 240 pattern - | " PIPE RAW "- null", 5},
};

#define SHELL(command) ((void *)(const char *[]){"/bin/sh", "-c", (command), NULL})

int main(void)
{
    if (!getenv("INTEROP_BUILD_DIR")) {
        printf("SKIP: it runs in a build tree\n");
        return EXIT_SKIP;
    }
    bench_print_machine();
    bench_run_program(SHELL("ffmpeg -v error -nostdin -y -f lavfi -i testsrc2=s=1920x1080:r=60:d=4 "
                            "-c:v libx264 -preset ultrafast " CLIP));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct bench_subject subjects[] = {{bench_run_program, SHELL(rows[i].command), 0},
                                           {bench_run_program, SHELL(rows[i].baseline), 0}};
        bench_race(subjects, COUNT_OF(subjects), rows[i].rounds);
        bench_print_row(rows[i].name, subjects[0].median_seconds * 1e3, "ms", rows[i].baseline_name,
                        subjects[1].median_seconds * 1e3);
    }
    bench_run_program(SHELL("rm " CLIP));
    return EXIT_SUCCESS;
}
