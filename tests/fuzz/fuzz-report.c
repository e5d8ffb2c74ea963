/* SPDX-License-Identifier: MIT */
/*
 * Any bytes give either a message, or a report that survives being saved and whose labels are valid
 * and earned.
 *
 * Needs: core/report core/topology core/verify/results.c core/survey/result.c
 * Needs: core/plugin/listing.c core/video core/base -I/usr/include/cjson -lcjson
 */
#include "fuzz/fuzz.h"

#include <interop/report.h>
#include <string.h>

#define LABEL_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_."

static bool proves_gpu_rdma(const struct interop_report *report)
{
    for (size_t i = 0; i < report->path_count; i++) {
        const struct interop_path_report *path = report->paths[i];
        if (path->device->simulated || path->memory->simulated || path->own_memory ||
            strcmp(path->memory->id, "host") == 0)
            continue;
        for (size_t step = 0; step < path->rung_count; step++)
            if (interop_rung_is_rdma(path->rungs[step]->rung) &&
                path->rungs[step]->result == INTEROP_RESULT_DELIVERED)
                return !report->quick && !report->passive;
    }
    return false;
}

static void check_labels(const struct interop_report *report)
{
    char *text = NULL;
    if (interop_report_to_nfd(report, 60, &text, NULL) != 0)
        return;
    fuzz_require(strlen(text) <= 65536);
    fuzz_require(!strstr(text, "=delivered") || proves_gpu_rdma(report));
    for (const char *name = text; (name = strchr(name, '/'));) {
        const size_t length = strspn(++name, LABEL_CHARACTERS);
        fuzz_require(length <= 63 && name[length] == '=' && !strchr("-_.", name[length - 1]));
    }
    free(text);
}

static void check_saving(const struct interop_report *previous)
{
    struct interop_report *again = NULL;
    char *text = NULL;
    fuzz_require(interop_report_to_json(previous, &text, NULL) == 0);
    fuzz_require(interop_report_from_json(text, strlen(text), &again, NULL) == 0);
    fuzz_require(again->path_count == previous->path_count);
    fuzz_require(interop_report_carry_over(again, previous, NULL) == 0);
    free(text);
    fuzz_require(interop_report_to_prometheus(again, &text, NULL) == 0);
    free(text);
    interop_report_destroy(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct interop_report *report = NULL;
    struct interop_error error;
    if (interop_report_from_json(size ? data : (const void *)"", size, &report, &error) != 0) {
        fuzz_require(!report && *error.message);
        return 0;
    }
    check_labels(report);
    check_saving(report);
    interop_report_destroy(report);
    return 0;
}
