/* SPDX-License-Identifier: MIT */
#include "survey/explain.h"

#include "base/macros.h"
#include "memory/memory.h"
#include "survey/result.h"
#include "topology/rules.h"

#include <string.h>

struct explainer {
    const struct interop_report *report;
    const char *root;
    struct pci_list functions;
    struct sysfs sysfs;
    struct system system;
    struct findings findings;
    bool is_open;
    bool knows_system;
};

/* Plain bytes have no frame rate, and a signal sets its own pace. */
static uint64_t needed_rate(const struct interop_path_report *path,
                            const struct interop_rung_report *rung)
{
    const bool is_paced = path->device->on_air || rung->evidence == INTEROP_EVIDENCE_OVERWRITTEN;
    return rung->format.pixel_format && !is_paced ? rung->format.size * WORDING_FRAME_RATE : 0;
}

static enum symptom symptom_of(const struct interop_report *report,
                               const struct interop_path_report *path,
                               const struct interop_rung_report *rung)
{
    static const enum symptom symptoms[] = {
        [INTEROP_RESULT_DELIVERED] = SYMPTOM_WORKS,
        [INTEROP_RESULT_UNVERIFIED] = SYMPTOM_UNTRIED,
        [INTEROP_RESULT_NO_PROBE] = SYMPTOM_UNTRIED,
        [INTEROP_RESULT_CONTENT_MISMATCH] = SYMPTOM_LOST,
        [INTEROP_RESULT_TRANSFER_FAILED] = SYMPTOM_LOST,
        [INTEROP_RESULT_READBACK_FAILED] = SYMPTOM_LOST,
        [INTEROP_RESULT_TIMED_OUT] = SYMPTOM_LOST,
        [INTEROP_RESULT_PIN_FAILED] = SYMPTOM_REFUSED,
        [INTEROP_RESULT_SEED_FAILED] = SYMPTOM_UNAVAILABLE,
        [INTEROP_RESULT_UNAVAILABLE] = SYMPTOM_UNAVAILABLE,
    };
    if (rung->result == INTEROP_RESULT_NOT_RUN)
        return report->passive ? SYMPTOM_UNTRIED : SYMPTOM_NONE;
    /* Without an error, the rung was never offered. */
    if (rung->result == INTEROP_RESULT_UNSUPPORTED)
        return rung->error_code ? SYMPTOM_UNSUPPORTED : SYMPTOM_NONE;
    if (rung->result == INTEROP_RESULT_DELIVERED && rung->bytes_per_second > 0 &&
        rung->bytes_per_second < (double)needed_rate(path, rung))
        return SYMPTOM_SLOW;
    return (size_t)rung->result < COUNT_OF(symptoms) ? symptoms[rung->result] : SYMPTOM_NONE;
}

static struct sysfs *sysfs_of(struct explainer *explainer)
{
    if (!explainer->is_open)
        sysfs_open(&explainer->sysfs, explainer->root, &explainer->functions);
    explainer->is_open = true;
    return &explainer->sysfs;
}

static const struct pci_function *locate(struct explainer *explainer, const char *address)
{
    uint64_t id = 0;
    if (!pci_parse_address(address, &id))
        return NULL;
    const struct pci_function *function = sysfs_load(sysfs_of(explainer), id);
    return function && function->placed ? function : NULL;
}

static void admit_gaps(struct explainer *explainer, const struct inquiry *inquiry,
                       struct interop_rung_report *rung)
{
    char advice[TEXT_LINE_SIZE];
    if (inquiry->symptom != SYMPTOM_LOST || !inquiry->span.ends[1])
        return;
    text_format(advice, sizeof advice, "%s", rung->advice);
    if (explainer->system.guest == INTEROP_ANSWER_YES)
        text_append(advice, sizeof advice, " ",
                    "This is a guest's view: run `interop-probe topology` on the host too.");
    else if (inquiry->span.acs == INTEROP_ACS_UNKNOWN)
        text_append(advice, sizeof advice, " ",
                    "ACS is unknown here: `sudo interop-probe topology` reads it.");
    if (!*inquiry->span.ends[0]->facts.iommu)
        text_append(advice, sizeof advice, " ",
                    "The IOMMU's mode is unknown here: see `dmesg | grep -i iommu`.");
    rung->advice = arena_text(explainer->findings.arena, advice);
}

static struct inquiry inquiry_about(const struct interop_path_report *path,
                                    const struct interop_rung_report *rung, enum symptom symptom)
{
    const char *memory = path->memory->id;
    return (struct inquiry){
        .symptom = symptom,
        .pool_bytes = rung->format.size,
        .rung = rung->rung,
        .device_id = path->device->id,
        .memory_id = memory,
        .device_is_nic = path->device->kind == INTEROP_DEVICE_NIC,
        .memory_is_host = strcmp(memory, HOST_MEMORY_ID) == 0,
        /* A memory that refuses something starts its message with its id. */
        .memory_refused = strncmp(rung->reason, memory, strlen(memory)) == 0,
        .error_code = rung->error_code,
        .bytes_per_second = symptom == SYMPTOM_SLOW ? (uint64_t)rung->bytes_per_second : 0,
        .needed_per_second = needed_rate(path, rung),
    };
}

static void explain_rung(struct explainer *explainer, const struct interop_path_report *path,
                         struct interop_rung_report *rung)
{
    const enum symptom symptom = symptom_of(explainer->report, path, rung);
    const bool is_rdma = interop_rung_is_rdma(rung->rung);
    if (symptom == SYMPTOM_NONE || (is_rdma && path->own_memory))
        return;
    const struct pci_function *device = locate(explainer, path->device->pci_address);
    const struct pci_function *peer = device && is_rdma && !path->memory->simulated
                                          ? locate(explainer, path->memory->pci_address)
                                          : NULL;
    if (symptom != SYMPTOM_WORKS && !explainer->knows_system) {
        system_read(&explainer->system, sysfs_of(explainer));
        explainer->knows_system = true;
    }
    struct inquiry inquiry = inquiry_about(path, rung, symptom);
    inquiry.span = span_between(device, peer == device ? NULL : peer,
                                explainer->system.guest == INTEROP_ANSWER_YES);
    rung->finding_count = rules_apply(&explainer->findings, &inquiry, &rung->findings);
    admit_gaps(explainer, &inquiry, rung);
}

void survey_explain(struct interop_report *report, const char *root)
{
    struct explainer explainer = {.report = report, .root = root};
    explainer.functions.arena = explainer.findings.arena = report_arena(report);
    explainer.findings.system = &explainer.system;
    for (size_t i = 0; i < report->path_count; i++) {
        const struct interop_path_report *path = report->paths[i];
        for (size_t j = 0; !path->device->simulated && j < path->rung_count; j++)
            explain_rung(&explainer, path, (struct interop_rung_report *)path->rungs[j]);
    }
    if (explainer.is_open)
        sysfs_close(&explainer.sysfs);
}
