/* SPDX-License-Identifier: MIT */
#include "survey/survey.h"

#include "base/error.h"
#include "base/macros.h"
#include "survey/advice.h"
#include "video/format.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

/* Settles a rung that must not be tried, and returns whether it is one. */
static bool rule_out(const struct survey *survey, const struct interop_path_report *path,
                     struct interop_rung_report *rung)
{
    const struct interop_survey_request *request = &survey->request;
    const bool is_host = strcmp(path->memory->id, HOST_MEMORY_ID) == 0;
    const bool may_drive =
        request->drive_outputs || text_list_contains(request->devices, path->device->id);
    const struct {
        bool applies;
        enum interop_result result;
        const char *reason;
        const char *advice;
    } rules[] = {
        {!(survey_offered_rungs(path->device, path->direction) & INTEROP_RUNG_BIT(rung->rung)),
         INTEROP_RESULT_UNSUPPORTED, "the device does not offer this rung", ""},
        {is_host && rung->rung == INTEROP_RUNG_RDMA_PEER, INTEROP_RESULT_UNSUPPORTED,
         "host memory is no peer; pinned-host is the rung that pins its address", ""},
        {path->memory->simulated && !path->device->simulated && interop_rung_is_rdma(rung->rung),
         INTEROP_RESULT_UNSUPPORTED, "a real device cannot reach simulated memory", ""},
        {(survey->limits.excluded_rungs & INTEROP_RUNG_BIT(rung->rung)) != 0,
         INTEROP_RESULT_NOT_RUN, "the request does not allow this rung", ""},
        {request->passive, INTEROP_RESULT_NOT_RUN, "a passive survey moves no data",
         "Run without --passive to prove it."},
        {path->direction == INTEROP_PLAYOUT && path->device->on_air && !may_drive,
         INTEROP_RESULT_NOT_RUN, "the probe would show on a physical output",
         "Name the device with --device, or pass --drive-outputs."},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (!rules[i].applies)
            continue;
        rung->result = rules[i].result;
        rung->reason = rules[i].reason;
        rung->advice = rules[i].advice;
        return true;
    }
    return false;
}

/* A plugin shares the worker's memory, and may have written over the outcome. */
static bool is_well_formed(const struct trial_outcome *outcome)
{
    const struct interop_verdict *verdict = &outcome->verdict;
    return interop_result_name(verdict->result) &&
           (verdict->evidence ? interop_evidence_name(verdict->evidence) != NULL
                              : verdict->result != INTEROP_RESULT_DELIVERED) &&
           (!verdict->fault.kind || interop_fault_name(verdict->fault.kind)) &&
           format_check(&outcome->format, NULL) == 0 && isfinite(outcome->bytes_per_second);
}

static void explain(const struct trial_outcome *outcome, const struct interop_format *requested,
                    char *reason, size_t size)
{
    const struct interop_verdict *verdict = &outcome->verdict;
    char note[TEXT_LINE_SIZE];
    char format[INTEROP_FORMAT_TEXT_SIZE];
    if (verdict->result == INTEROP_RESULT_CONTENT_MISMATCH)
        text_format(reason, size, "%s (%" PRIu64 " bad byte%s, from offset %" PRId64 ")",
                    interop_fault_message(verdict->fault.kind), verdict->fault.bad_bytes,
                    verdict->fault.bad_bytes == 1 ? "" : "s", verdict->fault.first_bad_offset);
    else if (verdict->error.code)
        text_clean(reason, size, verdict->error.message, sizeof verdict->error.message);
    else if (verdict->result != INTEROP_RESULT_DELIVERED)
        text_format(reason, size, "%s", interop_result_message(verdict->result));

    text_clean(note, sizeof note, outcome->note, sizeof outcome->note);
    if (!*note && !format_equal(&outcome->format, requested))
        text_format(note, sizeof note, "the device chose %s, with a stride of %u",
                    interop_format_text(&outcome->format, format), outcome->format.stride);
    text_append(reason, size, "; ", note);
}

static void take_reply(struct survey *survey, const struct worker_reply *reply,
                       struct interop_rung_report *rung)
{
    const struct trial_outcome *outcome = &reply->result.outcome;
    const struct interop_verdict *verdict = &outcome->verdict;
    char reason[2 * TEXT_LINE_SIZE] = "";
    if (reply->fate != WORKER_ANSWERED) {
        rung->result =
            reply->fate == WORKER_CRASHED ? INTEROP_RESULT_CRASHED : INTEROP_RESULT_TIMED_OUT;
    } else if (!is_well_formed(outcome)) {
        rung->result = INTEROP_RESULT_CRASHED;
        text_format(reason, sizeof reason, "the worker's memory was written over");
    } else {
        rung->result = verdict->result;
        rung->enabled =
            outcome->moves_frames &&
            interop_result_enables(verdict->result, rung->rung, survey->request.require_verified);
        rung->evidence = verdict->evidence;
        rung->fault = verdict->fault;
        rung->checked_bytes = verdict->checked_bytes;
        rung->error_code = verdict->error.code;
        rung->native_code = verdict->error.native_code;
        rung->format = outcome->format;
        rung->bytes_per_second = outcome->bytes_per_second;
        explain(outcome, &survey->request.format, reason, sizeof reason);
    }
    text_append(reason, sizeof reason, "; ", reply->what);
    rung->reason = arena_text(survey->arena, reason);
    rung->advice = advice_for(rung->result, rung->rung);
}

/* A GPU fault sticks to its process, and would fail every later rung. */
static bool may_have_spoiled_worker(enum interop_result result)
{
    return result == INTEROP_RESULT_SEED_FAILED || result == INTEROP_RESULT_TRANSFER_FAILED ||
           result == INTEROP_RESULT_READBACK_FAILED || result == INTEROP_RESULT_CRASHED;
}

static int probe(struct survey *survey, const struct interop_path_report *path,
                 struct interop_rung_report *rung, struct interop_error *error)
{
    const struct interop_survey_request *request = &survey->request;
    if (request->progress) {
        char step[TEXT_LINE_SIZE];
        text_format(step, sizeof step, "%s %s %s %s", path->device->id, path->memory->id,
                    interop_direction_name(path->direction), interop_rung_name(rung->rung));
        request->progress(request->context, survey->rungs_done, survey->rung_total, step);
    }
    struct record command;
    struct worker_reply reply;
    struct trial *trial = &command.trial;
    memset(&command, 0, sizeof command);
    command.type = RECORD_TRIAL;
    text_format(trial->device, sizeof trial->device, "%s", path->device->id);
    text_format(trial->memory, sizeof trial->memory, "%s", path->memory->id);
    trial->direction = path->direction;
    trial->rung = rung->rung;
    trial->format = request->format;
    trial->video = request->video;
    trial->quick = request->quick;
    trial->measure_rate = !(survey->limits.flags & SURVEY_NO_RATES);
    int status = worker_run(&survey->worker, &command, NULL, &reply, error);
    /* A plugin's own deadlines go by the clock, which runs on while a container is paused. */
    if (status == 0 && survey->worker.was_suspended && reply.fate == WORKER_ANSWERED &&
        reply.result.outcome.verdict.error.code == -ETIMEDOUT) {
        worker_stop(&survey->worker);
        status = worker_run(&survey->worker, &command, NULL, &reply, error);
    }
    if (status != 0)
        return status;
    take_reply(survey, &reply, rung);
    if (may_have_spoiled_worker(rung->result))
        worker_stop(&survey->worker);
    return 0;
}

int survey_climb(struct survey *survey, struct interop_path_report *path,
                 struct interop_error *error)
{
    path->probed_at = time(NULL);
    for (int step = INTEROP_RUNG_RDMA_DMABUF; step <= INTEROP_RUNG_STAGED; step++) {
        struct interop_rung_report *rung = arena_allocate(survey->arena, sizeof *rung);
        if (!rung)
            return error_no_memory(error);
        rung->rung = (enum interop_rung)step;
        rung->format = survey->request.format;
        const int status = rule_out(survey, path, rung) ? 0 : probe(survey, path, rung, error);
        if (status != 0)
            return status;
        survey->rungs_done++;
        if (rung->enabled && !path->selected)
            path->selected = rung->rung;
        ARENA_APPEND(survey->arena, path->rungs, path->rung_count, rung);
    }
    return 0;
}
