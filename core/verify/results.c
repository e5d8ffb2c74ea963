/* SPDX-License-Identifier: MIT */
/* The engage rule, and the words for results and faults. */
#include "base/macros.h"

#include <interop/verify.h>

#define RDMA_RUNGS                                                                                 \
    (INTEROP_RUNG_BIT(INTEROP_RUNG_RDMA_DMABUF) | INTEROP_RUNG_BIT(INTEROP_RUNG_RDMA_PEER))
#define HOST_RUNGS                                                                                 \
    (INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST) | INTEROP_RUNG_BIT(INTEROP_RUNG_STAGED))

static const struct {
    const char *name;
    unsigned enabled_rungs;
    const char *message;
} results[] = {
    [INTEROP_RESULT_NO_PROBE] = {"no_probe", HOST_RUNGS,
                                 "the device has no transfer hook, so nothing was tested"},
    [INTEROP_RESULT_SEED_FAILED] = {"seed_failed", 0, "the test pattern could not be put in place"},
    [INTEROP_RESULT_TRANSFER_FAILED] = {"transfer_failed", 0,
                                        "the device reported that the transfer failed"},
    [INTEROP_RESULT_UNVERIFIED] =
        {"unverified", RDMA_RUNGS | HOST_RUNGS,
         "the transfer reported success, but the device cannot read back, so it is unproved"},
    [INTEROP_RESULT_READBACK_FAILED] = {"readback_failed", 0,
                                        "what the transfer delivered could not be read"},
    [INTEROP_RESULT_CONTENT_MISMATCH] =
        {"content_mismatch", 0,
         "the transfer reported success, but the frame did not arrive intact"},
    [INTEROP_RESULT_DELIVERED] = {"delivered", RDMA_RUNGS | HOST_RUNGS,
                                  "the frame arrived, as its content shows"},
    [INTEROP_RESULT_UNSUPPORTED] = {"unsupported", 0,
                                    "the device or the memory does not support this rung"},
    [INTEROP_RESULT_UNAVAILABLE] = {"unavailable", 0,
                                    "the device or the memory cannot be used now"},
    [INTEROP_RESULT_PIN_FAILED] = {"pin_failed", 0, "the device could not pin the memory"},
    [INTEROP_RESULT_CRASHED] = {"crashed", 0, "the plugin crashed during the probe"},
    [INTEROP_RESULT_TIMED_OUT] = {"timed_out", 0, "the probe did not end before its deadline"},
    [INTEROP_RESULT_NOT_RUN] = {"not_run", 0, "the probe was not run"},
};

static const struct {
    const char *name;
    const char *message;
} faults[] = {
    [INTEROP_FAULT_NONE] = {NULL, "no fault was found"},
    [INTEROP_FAULT_UNTOUCHED] = {"untouched", "nothing was written to the destination"},
    [INTEROP_FAULT_ZEROS] = {"zeros", "only zeros arrived, as when DMA is dropped"},
    [INTEROP_FAULT_ONES] = {"ones", "only 0xff bytes arrived, as when a PCIe read is aborted"},
    [INTEROP_FAULT_STALE] = {"stale", "the content of another moment arrived"},
    [INTEROP_FAULT_TRUNCATED] = {"truncated", "the frame's start arrived, but not its end"},
    [INTEROP_FAULT_HOLE] = {"hole", "parts of the frame are missing"},
    [INTEROP_FAULT_SWAPPED] = {"swapped", "parts of the frame arrived in each other's place"},
    [INTEROP_FAULT_SHIFTED] = {"shifted", "the frame arrived at the wrong offset"},
    [INTEROP_FAULT_OVERRUN] = {"overrun", "the device wrote outside the frame"},
    [INTEROP_FAULT_CORRUPT] = {"corrupt", "bytes were changed on the way"},
};

static const char *const evidence_names[] = {
    [INTEROP_EVIDENCE_EXACT] = "exact",
    [INTEROP_EVIDENCE_OVERWRITTEN] = "overwritten",
};

static const char *const rung_names[] = {
    [INTEROP_RUNG_RDMA_DMABUF] = "rdma-dmabuf",
    [INTEROP_RUNG_RDMA_PEER] = "rdma-peer",
    [INTEROP_RUNG_PINNED_HOST] = "pinned-host",
    [INTEROP_RUNG_STAGED] = "staged",
};

static const char *const direction_names[] = {
    [INTEROP_PLAYOUT] = "playout",
    [INTEROP_CAPTURE] = "capture",
};

static bool is_among(enum interop_rung rung, unsigned rungs)
{
    return (size_t)rung < COUNT_OF(rung_names) && (INTEROP_RUNG_BIT(rung) & rungs) != 0;
}

bool interop_result_enables(enum interop_result result, enum interop_rung rung,
                            bool require_verified)
{
    if (require_verified && result != INTEROP_RESULT_DELIVERED)
        return false;
    return (size_t)result < COUNT_OF(results) && is_among(rung, results[result].enabled_rungs);
}

bool interop_rung_is_rdma(enum interop_rung rung)
{
    return is_among(rung, RDMA_RUNGS);
}

const char *interop_result_message(enum interop_result result)
{
    return (size_t)result < COUNT_OF(results) ? results[result].message : "the result is unknown";
}

const char *interop_fault_message(enum interop_fault_kind kind)
{
    return (size_t)kind < COUNT_OF(faults) ? faults[kind].message : "the fault is unknown";
}

const char *interop_result_name(enum interop_result result)
{
    return (size_t)result < COUNT_OF(results) ? results[result].name : NULL;
}

const char *interop_evidence_name(enum interop_evidence evidence)
{
    return TABLE_ENTRY(evidence_names, evidence);
}

const char *interop_fault_name(enum interop_fault_kind kind)
{
    return (size_t)kind < COUNT_OF(faults) ? faults[kind].name : NULL;
}

const char *interop_rung_name(enum interop_rung rung)
{
    return TABLE_ENTRY(rung_names, rung);
}

const char *interop_direction_name(enum interop_direction direction)
{
    return TABLE_ENTRY(direction_names, direction);
}
