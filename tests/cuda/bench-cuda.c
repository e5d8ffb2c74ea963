/* SPDX-License-Identifier: MIT */
/* Each rung's transfer of a UHD frame, beside the driver's own copy of the same memory. */
#include "base/clock.h"
#include "cuda/rung.h"

#include <stdio.h>
#include <stdlib.h>

#define UHD_V210 UINT64_C(22118400)
#define ROUNDS 31

static CUdeviceptr bare_store;

static void transfer(const struct rung *rung)
{
    MUST(rig.registrar->transfer(rung->handle, rung->pin, &rig_error));
}

static void transfer_bare(const struct rung *rung)
{
    const struct interop_region *frame = &rung->region;
    const bool playout = rung->direction == INTEROP_PLAYOUT;
    if (!frame->host)
        BARE(cuMemcpyDtoDAsync(playout ? bare_store : frame->address,
                               playout ? frame->address : bare_store, UHD_V210, NULL));
    else if (playout)
        BARE(cuMemcpyHtoDAsync(bare_store, frame->host, UHD_V210, NULL));
    else
        BARE(cuMemcpyDtoHAsync(frame->host, bare_store, UHD_V210, NULL));
    BARE(cuStreamSynchronize(NULL));
}

static void read_back_or_load(const struct rung *rung)
{
    if (rung->direction == INTEROP_PLAYOUT)
        MUST(rig.registrar->readback(rung->handle, 0, rung->witness, UHD_V210, &rig_error));
    else
        MUST(rig.registrar->load(rung->handle, rung->witness, UHD_V210, &rig_error));
}

static int ascending(const void *a, const void *b)
{
    const uint64_t *first = a;
    const uint64_t *second = b;
    return (*first > *second) - (*first < *second);
}

static double median_us(void (*step)(const struct rung *rung), const struct rung *rung)
{
    uint64_t samples[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        const uint64_t start = clock_now_ns();
        step(rung);
        samples[i] = clock_now_ns() - start;
    }
    qsort(samples, ROUNDS, sizeof *samples, ascending);
    const uint64_t median = samples[ROUNDS / 2];
    return (double)median / 1e3;
}

static void measure(enum interop_rung which, enum interop_direction direction)
{
    struct rung rung = {
        .rung = which, .direction = direction, .size = UHD_V210, .locked_witness = true};
    MUST(rung_open(&rung));
    const double ours = median_us(transfer, &rung);
    const double theirs = median_us(transfer_bare, &rung);
    printf("%-12s %-8s %8.0f %8.1f %8.0f %7.2fx %10.0f  %s\n", interop_rung_name(which),
           interop_direction_name(direction), ours, UHD_V210 / ours / 1e3, theirs, theirs / ours,
           median_us(read_back_or_load, &rung), interop_result_name(rung_probe(&rung).result));
    rung_close(&rung);
}

int main(void)
{
    bare_require_gpus(1);
    rig_setup();
    BARE(cuMemAlloc(&bare_store, UHD_V210));
    printf("%-21s %8s %8s %8s %8s %10s\n", "3840x2160:v210", "us", "GB/s", "bare us", "speed",
           "witness us");
    for (int rung = INTEROP_RUNG_RDMA_PEER; rung <= INTEROP_RUNG_STAGED; rung++) {
        measure((enum interop_rung)rung, INTEROP_PLAYOUT);
        measure((enum interop_rung)rung, INTEROP_CAPTURE);
    }
    BARE(cuMemFree(bare_store));
    rig_teardown();
    return EXIT_SUCCESS;
}
