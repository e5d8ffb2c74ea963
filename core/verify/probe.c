/* SPDX-License-Identifier: MIT */
/* The playout and capture tables. */
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "verify/classify.h"
#include "verify/live.h"

#include <stdlib.h>

#define OWN_GUARD_BYTES UINT64_C(4096)

struct trial {
    struct interop_probe probe;
    struct plan plan;
    struct view frame;
    struct view witness;
    void *own_witness;
    uint64_t nonce;
    uint64_t spoil;
    uint64_t poison;
    struct interop_verdict verdict;
};

static bool overlap(const struct view *a, const struct view *b)
{
    const bool one_memory = a->io.seed == b->io.seed && a->io.context == b->io.context;
    const uint64_t distance = max_u64(a->address, b->address) - min_u64(a->address, b->address);
    return one_memory && distance < a->plan->frame_size;
}

static int open_witness(struct trial *trial, struct interop_error *error)
{
    struct interop_probe_buffer buffer = trial->probe.witness;
    if (!buffer.io)
        buffer.io = interop_probe_host_io();
    if (buffer.address == 0) {
        /* Zeroed, since load() hands the device the bytes that no plan seeds too. */
        trial->own_witness = calloc(1, trial->plan.frame_size + 3 * OWN_GUARD_BYTES);
        if (!trial->own_witness)
            return error_no_memory(error);
        buffer.guard = OWN_GUARD_BYTES;
        buffer.address = round_up(pointer_address(trial->own_witness), buffer.guard) + buffer.guard;
    }
    const int status = view_init(&trial->witness, "witness", &buffer, &trial->plan, error);
    if (status == 0 && overlap(&trial->frame, &trial->witness))
        return error_set(error, -EINVAL, "the witness overlaps the frame; give it its own buffer");
    return status;
}

static int poison(const struct trial *trial, struct view *view, struct interop_error *error)
{
    const int status = view_seed(view, trial->poison, error);
    return status < 0 ? status : view_seed_guards(view, trial->poison, error);
}

/* The last two rows, once the payload of `view` has been judged. */
static enum interop_result conclude(struct trial *trial, const struct view *view,
                                    struct interop_fault fault, enum interop_evidence evidence)
{
    struct interop_verdict *verdict = &trial->verdict;
    if (view_check_guards(view, trial->poison, &fault, &verdict->error) < 0)
        return INTEROP_RESULT_READBACK_FAILED;
    verdict->evidence = evidence;
    verdict->fault = fault;
    verdict->checked_bytes = trial->plan.bytes;
    return fault.kind == INTEROP_FAULT_NONE ? INTEROP_RESULT_DELIVERED
                                            : INTEROP_RESULT_CONTENT_MISMATCH;
}

static enum interop_result judge_exactly(struct trial *trial, const struct view *source,
                                         const struct view *destination)
{
    struct interop_error *error = &trial->verdict.error;
    struct interop_comparison found;
    if (view_check_sight(source, error) < 0 || view_flush(destination, error) < 0 ||
        view_compare(destination, trial->nonce, &found, error) < 0)
        return INTEROP_RESULT_READBACK_FAILED;

    struct interop_fault fault = {INTEROP_FAULT_NONE, 0, 0};
    if (found.bad_bytes > 0)
        fault = (struct interop_fault){classify_mismatch(destination, trial->nonce, &found),
                                       (int64_t)found.first_bad_offset, found.bad_bytes};
    else if (view_challenge_compare(destination, trial->nonce, error) < 0)
        return INTEROP_RESULT_READBACK_FAILED;
    return conclude(trial, destination, fault, INTEROP_EVIDENCE_EXACT);
}

static enum interop_result play_out(struct trial *trial)
{
    const struct interop_probe *probe = &trial->probe;
    struct interop_error *error = &trial->verdict.error;

    if ((probe->readback && open_witness(trial, error) < 0) ||
        view_seed(&trial->frame, trial->nonce, error) < 0)
        return INTEROP_RESULT_SEED_FAILED;
    if (CALL_HOOK(error, probe, transfer, probe->context) < 0)
        return INTEROP_RESULT_TRANSFER_FAILED;
    if (!probe->readback)
        return INTEROP_RESULT_UNVERIFIED;
    if (view_seed(&trial->frame, trial->spoil, error) < 0 ||
        poison(trial, &trial->witness, error) < 0)
        return INTEROP_RESULT_SEED_FAILED;
    if (CALL_HOOK(error, probe, readback, probe->context, address_pointer(trial->witness.address),
                  probe->format.size) < 0)
        return INTEROP_RESULT_READBACK_FAILED;
    return judge_exactly(trial, &trial->frame, &trial->witness);
}

static enum interop_result capture_loaded(struct trial *trial)
{
    const struct interop_probe *probe = &trial->probe;
    struct interop_error *error = &trial->verdict.error;

    if (open_witness(trial, error) < 0 || view_seed(&trial->witness, trial->nonce, error) < 0)
        return INTEROP_RESULT_SEED_FAILED;
    if (CALL_HOOK(error, probe, load, probe->context, address_pointer(trial->witness.address),
                  probe->format.size) < 0)
        return INTEROP_RESULT_SEED_FAILED;
    if (view_seed(&trial->witness, trial->spoil, error) < 0 ||
        poison(trial, &trial->frame, error) < 0)
        return INTEROP_RESULT_SEED_FAILED;
    if (CALL_HOOK(error, probe, transfer, probe->context) < 0)
        return INTEROP_RESULT_TRANSFER_FAILED;
    return judge_exactly(trial, &trial->witness, &trial->frame);
}

static enum interop_result capture_live(struct trial *trial)
{
    const struct interop_probe *probe = &trial->probe;
    struct interop_error *error = &trial->verdict.error;
    struct view *frame = &trial->frame;

    if (poison(trial, frame, error) < 0 || view_confirm_seed(frame, trial->poison, error) < 0)
        return INTEROP_RESULT_SEED_FAILED;
    if (CALL_HOOK(error, probe, transfer, probe->context) < 0)
        return INTEROP_RESULT_TRANSFER_FAILED;
    if (view_flush(frame, error) < 0)
        return INTEROP_RESULT_READBACK_FAILED;

    struct interop_fault fault = {INTEROP_FAULT_NONE, 0, 0};
    const enum interop_result result = live_judge(probe, frame, trial->poison, &fault, error);
    if (result != INTEROP_RESULT_DELIVERED)
        return result;
    return conclude(trial, frame, fault, INTEROP_EVIDENCE_OVERWRITTEN);
}

static enum interop_result capture(struct trial *trial)
{
    return trial->probe.load ? capture_loaded(trial) : capture_live(trial);
}

/* The rows that both directions share. */
static enum interop_result decide(struct trial *trial, const struct interop_probe *given,
                                  enum interop_result (*table)(struct trial *trial))
{
    const struct interop_probe *probe = &trial->probe;
    struct interop_error *error = &trial->verdict.error;

    /* Not no_probe, which would enable a host rung. */
    if (sized_copy(&trial->probe, sizeof trial->probe, given,
                   SIZE_THROUGH(struct interop_probe, load), "the probe", error) < 0)
        return INTEROP_RESULT_SEED_FAILED;
    if (!probe->transfer)
        return INTEROP_RESULT_NO_PROBE;
    if (plan_init(&trial->plan, &probe->format, probe->quick, error) < 0 ||
        view_init(&trial->frame, "frame", &probe->frame, &trial->plan, error) < 0)
        return INTEROP_RESULT_SEED_FAILED;

    trial->nonce = probe->nonce != 0 ? probe->nonce : interop_pattern_nonce();
    trial->spoil = trial->nonce ^ INTEROP_PATTERN_SPOIL;
    trial->poison = trial->nonce ^ INTEROP_PATTERN_POISON;
    return table(trial);
}

static enum interop_result run(const struct interop_probe *probe, struct interop_verdict *verdict,
                               enum interop_result (*table)(struct trial *trial))
{
    struct trial trial = {0};
    const enum interop_result result = decide(&trial, probe, table);
    free(trial.own_witness);
    trial.verdict.result = result;
    if (verdict)
        *verdict = trial.verdict;
    return result;
}

enum interop_result interop_probe_playout(const struct interop_probe *probe,
                                          struct interop_verdict *verdict)
{
    return run(probe, verdict, play_out);
}

enum interop_result interop_probe_capture(const struct interop_probe *probe,
                                          struct interop_verdict *verdict)
{
    return run(probe, verdict, capture);
}
