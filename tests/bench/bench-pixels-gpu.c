/* SPDX-License-Identifier: MIT */
/*
 * The CRC and the conversions on a GPU, beside a kernel that only reads and the driver's copy. Each
 * is timed alone, between two events. Frames take turns, so that none is in the GPU's cache.
 */
#include "base/macros.h"
#include "bench/bench.h"
#include "bench/pixels.h"
#include "cuda/bare.h"
#include "memory/checksum.h"
#include "memory/handle.h"

#include <stdio.h>
#include <stdlib.h>

#define PAIRS 8
#define ROUNDS 101
#define PAGE_BYTES 4096
#define READ_THREADS 512U
#define READ_BLOCKS_PER_MULTIPROCESSOR 4U

#define MUST(call) bench_require(call, &error)

#define LAUNCH_FUNCTIONS(REQUIRED, OPTIONAL)                                                       \
    REQUIRED(cuModuleLoadData) REQUIRED(cuModuleGetFunction) REQUIRED(cuLaunchKernel)
CUDA_FUNCTION_TABLE(launch, LAUNCH_FUNCTIONS);

extern const unsigned char cuda_floor_kernels_fatbin[];

static struct interop_error error;
static struct interop_memory *handle;
static const struct memory *gpu;
static void *stream;
static void *events[2];
static CUfunction read_kernel;
static struct pixels_pair pairs[PAIRS];
static _Alignas(PAGE_BYTES) struct {
    struct interop_checksum checksum;
    uint32_t gate;
} locked;

typedef void subject(const struct pixels_pair *pair);

/* The stream waits until all is queued, so the host's time is not counted. */
static double median_us(subject *run)
{
    double samples[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        const uint32_t opened = locked.gate + 1;
        int64_t nanoseconds = 0;
        MUST(gpu->queue->fence_wait(gpu->handle, stream, &locked.gate, opened, &error));
        MUST(gpu->queue->event_record(gpu->handle, events[0], stream, &error));
        run(&pairs[i % PAIRS]);
        MUST(gpu->queue->event_record(gpu->handle, events[1], stream, &error));
        __atomic_store_n(&locked.gate, opened, __ATOMIC_RELEASE);
        BARE(cuCtxSynchronize());
        MUST(gpu->queue->event_elapsed(gpu->handle, events[0], events[1], &nanoseconds, &error));
        MUST(interop_frame_wait(pairs[i % PAIRS].frame, INTEROP_NO_STREAM, 0, &error));
        samples[i] = (double)nanoseconds / 1e3;
    }
    return bench_percentile(samples, ROUNDS, 0.5);
}

static void read_once(const struct pixels_pair *pair)
{
    const unsigned blocks = READ_BLOCKS_PER_MULTIPROCESSOR *
                            (unsigned)bare_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    unsigned units = (unsigned)(pair->frame->video.size / 16);
    void *arguments[] = {&pair->frame->address, &units, (void *)&pair->array.address};
    bare_check(launch.cuLaunchKernel(read_kernel, blocks, 1, 1, READ_THREADS, 1, 1, 0, stream,
                                     arguments, NULL),
               "read_once");
}

static void sum_rows(const struct pixels_pair *pair, uint64_t padding)
{
    const struct interop_plane *plane = &pair->frame->video.planes[0];
    const struct interop_span rows = {0, plane->stride - padding, plane->stride, plane->rows};
    MUST(memory_queue_crc32(gpu, stream, pair->frame->address, &rows, 1, &locked.checksum, &error));
}

static void crc(const struct pixels_pair *pair)
{
    sum_rows(pair, 0);
}

static void padded_crc(const struct pixels_pair *pair)
{
    sum_rows(pair, 32);
}

static void unaligned_crc(const struct pixels_pair *pair)
{
    sum_rows(pair, 1);
}

static void convert(const struct pixels_pair *pair)
{
    pixels_convert(pair, stream);
}

static void write_array(const struct pixels_pair *pair)
{
    MUST(interop_frame_write_array(pair->frame, 0, &pair->array, stream, &error));
}

/* It reads and writes as many bytes in all as the conversion. */
static void copy(const struct pixels_pair *pair)
{
    const struct pixels_pair *other = &pairs[(pair - pairs + PAIRS / 2) % PAIRS];
    const uint64_t bytes = (pair->array_size + pair->frame->video.size) / 2;
    BARE(cuMemcpyDtoDAsync(other->array.address, pair->array.address, bytes, stream));
}

static void open_gpu(struct interop_runtime *runtime)
{
    CUmodule module = NULL;
    MUST(interop_memory_open(runtime, "cuda:0", &handle, &error));
    gpu = &handle->memory;
    bare_start();
    bare_load(&launch_table);
    bare_check(launch.cuModuleLoadData(&module, cuda_floor_kernels_fatbin), "cuModuleLoadData");
    bare_check(launch.cuModuleGetFunction(&read_kernel, module, "read_once"),
               "cuModuleGetFunction");
    MUST(interop_memory_lock_host(handle, &locked, sizeof locked, &error));
    MUST(gpu->queue->stream_create(gpu->handle, &stream, &error));
    for (size_t i = 0; i < COUNT_OF(events); i++)
        MUST(gpu->queue->event_create(gpu->handle, INTEROP_EVENT_TIMED, &events[i], &error));
    printf("%s\n", gpu->identity.description);
}

static void time_crcs(void)
{
    const double read = median_us(read_once);
    bench_print_row("UHD v210, CRC-32", median_us(crc), "us", "reading it", read);
    bench_print_row("  with padded rows", median_us(padded_crc), "us", "reading it", read);
    bench_print_row("  with rows of an odd length", median_us(unaligned_crc), "us", "reading it",
                    read);
}

int main(void)
{
    static const struct pixels_case cases[] = {
        {"v210", 16, INTEROP_RGB_PLANAR, false},  {"v210", 32, INTEROP_RGB_PLANAR, false},
        {"v210", 8, INTEROP_RGB_PACKED, false},   {"uyvy", 16, INTEROP_RGB_PLANAR, false},
        {"nv12", 16, INTEROP_RGB_PLANAR, false},  {"nv12", 8, INTEROP_RGB_PACKED, false},
        {"rgb24", 16, INTEROP_RGB_PLANAR, false}, {"v210", 16, INTEROP_RGB_PLANAR, true},
        {"uyvy", 8, INTEROP_RGB_PACKED, true},    {"nv12", 8, INTEROP_RGB_PACKED, true},
        {"rgb24", 8, INTEROP_RGB_PLANAR, true},
    };
    struct interop_runtime *runtime = NULL;
    bare_require_gpus(1);
    MUST(interop_runtime_create(&runtime, &error));
    open_gpu(runtime);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t j = 0; j < PAIRS; j++) {
            pixels_open(&pairs[j], handle, &cases[i]);
            pixels_convert(&pairs[j], INTEROP_NO_STREAM);
        }
        if (i == 0)
            time_crcs();
        const double floor = median_us(copy);
        bench_print_row(pairs->name, median_us(convert), "us", "a copy", floor);
        if (i == COUNT_OF(cases) - 1)
            bench_print_row("  as a strided copy", median_us(write_array), "us", "a copy", floor);
        for (size_t j = 0; j < PAIRS; j++)
            pixels_close(&pairs[j]);
    }
    interop_memory_close(handle);
    interop_runtime_destroy(runtime);
    bare_stop();
    return EXIT_SUCCESS;
}
