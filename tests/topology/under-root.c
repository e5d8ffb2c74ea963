/* SPDX-License-Identifier: MIT */
/*
 * Does for a synthetic tree what the library does for this machine alone:
 *   under-root ROOT DIRECTORY        takes a snapshot
 *   under-root ROOT KEY=VALUE...     explains a report of one rung, and prints it
 */
#include "survey/explain.h"
#include "survey/result.h"
#include "topology/snapshot.h"

#include <interop/report.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *text(char **arguments, const char *key)
{
    const size_t length = strlen(key);
    for (; *arguments; arguments++)
        if (strncmp(*arguments, key, length) == 0 && (*arguments)[length] == '=')
            return *arguments + length + 1;
    return "";
}

static long number(char **arguments, const char *key)
{
    return strtol(text(arguments, key), NULL, 10);
}

static struct interop_rung_report rung_from(char **arguments)
{
    struct interop_rung_report rung = {
        .rung = INTEROP_RUNG_RDMA_DMABUF,
        .reason = text(arguments, "reason"),
        .advice = "",
        .error_code = (int32_t)-number(arguments, "errno"),
        .bytes_per_second = (double)number(arguments, "rate"),
        .evidence = number(arguments, "live") ? INTEROP_EVIDENCE_OVERWRITTEN : 0,
    };
    while (strcmp(interop_rung_name(rung.rung), text(arguments, "rung")) != 0)
        rung.rung++;
    while (!interop_result_name(rung.result) ||
           strcmp(interop_result_name(rung.result), text(arguments, "result")) != 0)
        rung.result++;
    if (interop_format_parse(&rung.format, text(arguments, "format"), NULL) != 0)
        abort();
    return rung;
}

static int explain(const char *root, char **arguments)
{
    const struct interop_device_report device = {
        .id = "test:device",
        .pci_address = text(arguments, "device"),
        .kind = number(arguments, "nic") ? INTEROP_DEVICE_NIC : INTEROP_DEVICE_CAPTURE_CARD,
        .simulated = number(arguments, "simulated"),
    };
    const struct interop_memory_report memory = {
        .id = *text(arguments, "memory") ? "test:gpu" : "host",
        .pci_address = text(arguments, "memory"),
    };
    struct interop_rung_report rung = rung_from(arguments);
    const struct interop_rung_report *rungs = &rung;
    const struct interop_path_report path = {
        .device = &device, .memory = &memory, .rung_count = 1, .rungs = &rungs};
    const struct interop_path_report *paths = &path;
    struct interop_report *report = report_create();
    char *json = NULL;
    report->passive = number(arguments, "passive");
    report->path_count = 1;
    report->paths = &paths;
    survey_explain(report, root);
    const bool printed = interop_report_to_json(report, &json, NULL) == 0 && puts(json) >= 0;
    free(json);
    interop_report_destroy(report);
    return !printed;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    return argc == 3 ? snapshot_take(argv[1], argv[2], NULL) != 0 : explain(argv[1], argv + 2);
}
