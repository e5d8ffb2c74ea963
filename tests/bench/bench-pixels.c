/* SPDX-License-Identifier: MIT */
/* The CRC and the conversions on the CPU, beside zlib and ffmpeg: on one core, then on all. */
#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "bench/bench.h"
#include "bench/pixels.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <zlib.h>

/* Enough that the noise in ffmpeg's start is small beside its fastest conversion. */
#define FRAMES 80
#define TURNS 3
/* As many as the runtime uses. */
#define MOST_THREADS 14

#define FROM_YUV "zscale=f=bilinear:cin=left:min=709:rin=limited:m=gbr:r=full,"
#define TO_YUV "zscale=f=bilinear:c=left:min=gbr:rin=full:m=709:r=limited,"

/* ffmpeg's v210 is a codec, whose work is left out: its filters start or end with planes. */
static const struct {
    struct pixels_case ours;
    const char *from;
    const char *zscale;
    const char *to;
} rows[] = {
    {{"v210", 32, INTEROP_RGB_PLANAR, false},
     "yuv422p10le",
     FROM_YUV "format=gbrpf32le",
     "gbrpf32le"},
    {{"v210", 8, INTEROP_RGB_PACKED, false}, "yuv422p10le", FROM_YUV "format=gbrp", "rgb24"},
    {{"uyvy", 8, INTEROP_RGB_PACKED, false}, "uyvy422", FROM_YUV "format=gbrp", "rgb24"},
    {{"nv12", 8, INTEROP_RGB_PACKED, false}, "nv12", FROM_YUV "format=gbrp", "rgb24"},
    {{"yuv420p", 8, INTEROP_RGB_PACKED, false}, "yuv420p", FROM_YUV "format=gbrp", "rgb24"},
    {{"v210", 8, INTEROP_RGB_PACKED, true}, "rgb24", TO_YUV "format=yuv422p10le", "yuv422p10le"},
    {{"uyvy", 8, INTEROP_RGB_PACKED, true}, "rgb24", TO_YUV "format=yuv422p", "uyvy422"},
    {{"nv12", 8, INTEROP_RGB_PACKED, true}, "rgb24", TO_YUV "format=yuv420p", "nv12"},
};

static struct interop_error error;
static int threads;

static double cpu_seconds(int who)
{
    struct rusage usage;
    bench_require(getrusage(who, &usage), NULL);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/* One thread is timed by its CPU time, which other work on the machine does not add to. */
static double now_seconds(void)
{
    return threads == 1 ? cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN)
                        : (double)clock_now_ns() / NS_PER_SECOND;
}

static double mean_ms(void (*run)(void *context), void *context)
{
    const double start = now_seconds();
    for (int i = 0; i < FRAMES; i++)
        run(context);
    return (now_seconds() - start) * 1e3 / FRAMES;
}

/* The time that ffmpeg takes over one frame in memory, repeated. */
static double ffmpeg_ms(size_t row, const char *filter, int frames)
{
    char command[512];
    text_format(command, sizeof command,
                "ffmpeg -v error -nostdin -filter_threads %d -f rawvideo -pix_fmt %s -s 3840x2160 "
                "-i /dev/zero -vf loop=-1:1,%s,format=%s -frames:v %d -f null -",
                threads, rows[row].from, filter, rows[row].to, frames);
    const double start = now_seconds();
    bench_require(system(command), NULL); /* NOLINT(cert-env33-c): the command is our own */
    return (now_seconds() - start) * 1e3;
}

static void convert(void *pair)
{
    pixels_convert(pair, NULL);
}

static void our_crc(void *frame)
{
    uint32_t crc = 0;
    bench_require(interop_frame_crc32(frame, &crc, &error), &error);
}

static void zlib_crc(void *context)
{
    struct interop_frame *frame = context;
    frame->crc = (uint32_t)crc32_z(0, frame->host, frame->video.size);
}

static void keep_least(double *least, double value)
{
    *least = *least == 0 || value < *least ? value : *least;
}

/* They take turns, and each keeps its best, since other work on the machine can only add. */
static void race(size_t row, struct pixels_pair *pair, bool has_ffmpeg)
{
    const char *const names[] = {"zscale", "swscale"};
    const char *const filters[] = {rows[row].zscale, "scale"};
    double ours = 0;
    double starts[2] = {0};
    double runs[2] = {0};
    for (int turn = 0; turn < TURNS; turn++) {
        keep_least(&ours, mean_ms(convert, pair));
        for (int i = 0; has_ffmpeg && i < 2; i++) {
            keep_least(&starts[i], ffmpeg_ms(row, filters[i], 1));
            keep_least(&runs[i], ffmpeg_ms(row, filters[i], 1 + FRAMES));
        }
    }
    for (int i = 0; i < 1 + has_ffmpeg; i++)
        bench_print_row(i ? "" : pair->name, ours, "ms", has_ffmpeg ? names[i] : NULL,
                        (runs[i] - starts[i]) / FRAMES);
}

static void run_on(const cpu_set_t *cpus, bool has_ffmpeg)
{
    struct interop_runtime *runtime = NULL;
    struct interop_memory *memory = NULL;
    threads = (int)min_u64((uint64_t)CPU_COUNT(cpus), MOST_THREADS);
    bench_require(sched_setaffinity(0, sizeof *cpus, cpus), NULL);
    bench_require(interop_runtime_create(&runtime, &error), &error);
    bench_require(interop_memory_open(runtime, NULL, &memory, &error), &error);
    bench_print_machine();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct pixels_pair pair;
        pixels_open(&pair, memory, &rows[i].ours);
        if (i == 0)
            bench_print_row("UHD v210, CRC-32", mean_ms(our_crc, pair.frame), "ms", "zlib",
                            mean_ms(zlib_crc, pair.frame));
        race(i, &pair, has_ffmpeg);
        pixels_close(&pair);
    }
    interop_memory_close(memory);
    interop_runtime_destroy(runtime);
}

int main(void)
{
    cpu_set_t all;
    cpu_set_t one;
    /* NOLINTNEXTLINE(cert-env33-c): the command is our own */
    const bool has_ffmpeg = system("ffmpeg -version >/dev/null 2>&1") == 0;
    if (!has_ffmpeg)
        printf("There is no ffmpeg to compare with.\n");
    bench_require(sched_getaffinity(0, sizeof all, &all), NULL);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    run_on(&one, has_ffmpeg);
    run_on(&all, has_ffmpeg);
    return EXIT_SUCCESS;
}
