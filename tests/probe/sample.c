/* SPDX-License-Identifier: MIT */
#include "probe/sample.h"

#include <errno.h>

static const struct interop_format format = {
    INTEROP_PIXEL_UYVY, 1000, 500, 500, 2000, 2000, 1000000};

static struct sample sample;

static const struct sample original = {
    .report = {"9.8.7",
               1700000000,
               0.25,
               "boot",
               "6.1.0",
               {0},
               false,
               false,
               false,
               1,
               &sample.searched,
               1,
               &sample.plugin_list,
               1,
               &sample.device_list,
               1,
               &sample.memory_list,
               1,
               &sample.path_list},
    .plugin = {"acme", "/plugins/acme.so", "1.0", INTEROP_PLUGIN_LOADED, INTEROP_CONDITION_READY,
               "", false},
    .device = {"acme:card0", "Card \"A\"", "acme 2.1", "0000:19:00.0", "", INTEROP_DEVICE_NIC,
               false, true},
    .memory = {"gpu:0", "", "gpu 3", "0000:1a:00.0", "GPU-1", false},
    .path = {&sample.device, &sample.memory, INTEROP_PLAYOUT, false, INTEROP_RUNG_PINNED_HOST,
             1700000001, 4, sample.rung_list},
    .rungs =
        {
            {.result = INTEROP_RESULT_CONTENT_MISMATCH,
             .evidence = INTEROP_EVIDENCE_EXACT,
             .fault = {INTEROP_FAULT_OVERRUN, -64, 7},
             .checked_bytes = 1000,
             .reason = "it went astray",
             .advice = "call the vendor",
             .error_code = -EIO,
             .native_code = INT64_MAX,
             .finding_count = 1,
             .findings = &sample.finding_list},
            {.result = INTEROP_RESULT_UNSUPPORTED, .reason = "not offered", .advice = ""},
            {.result = INTEROP_RESULT_DELIVERED,
             .enabled = true,
             .reason = "",
             .advice = "",
             .bytes_per_second = 60e6},
            {.result = INTEROP_RESULT_DELIVERED,
             .enabled = true,
             .reason = "",
             .advice = "",
             .bytes_per_second = 59.9e6},
        },
    .finding = {"iommu", "the IOMMU translates", "boot with iommu=pt"},
    .searched = "/plugins",
    .plugin_list = &sample.plugin,
    .device_list = &sample.device,
    .memory_list = &sample.memory,
    .path_list = &sample.path,
    .finding_list = &sample.finding,
};

struct sample *sample_report(void)
{
    sample = original;
    sample.report.format = format;
    for (unsigned i = 0; i < sample.path.rung_count; i++) {
        sample.rung_list[i] = &sample.rungs[i];
        sample.rungs[i].rung = INTEROP_RUNG_RDMA_DMABUF + i;
        if (sample.rungs[i].result != INTEROP_RESULT_UNSUPPORTED)
            sample.rungs[i].format = format;
    }
    return &sample;
}
