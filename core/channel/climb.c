/* SPDX-License-Identifier: MIT */
#include "channel/climb.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "survey/prover.h"
#include "survey/survey.h"
#include "video/format.h"

#include <string.h>

static bool requires_verified(const struct interop_channel *channel)
{
    return channel->request.flags & INTEROP_CHANNEL_REQUIRE_VERIFIED;
}

static void rule_out(struct interop_channel *channel, enum interop_rung rung,
                     enum interop_result result, const char *reason)
{
    text_format(channel->causes[rung], CAUSE_SIZE, "%s is %s (%s)", interop_rung_name(rung),
                interop_result_name(result), reason);
}

/* Rungs that fail alike are told once, so that the message has room for every cause. */
static int explain_no_rung(const struct interop_channel *channel, struct interop_error *error)
{
    char causes[TEXT_LINE_SIZE] = "";
    for (int rung = INTEROP_RUNG_RDMA_DMABUF; rung < RUNG_LIMIT; rung++) {
        char cause[CAUSE_SIZE];
        text_format(cause, sizeof cause, "%s", channel->causes[rung]);
        char *reason = strstr(cause, " (");
        if (reason && strstr(causes, reason))
            *reason = '\0';
        text_append(causes, sizeof causes, "; ", cause);
    }
    return error_set(error, -ENOLINK, "no rung serves %s of %s with %s: %s",
                     interop_direction_name(channel->request.direction), channel->device,
                     channel->memory_id, causes);
}

static void take_path(struct interop_channel *channel, const struct interop_path_report *path)
{
    /* As the report spells them, since a user may write them in either case. */
    text_format(channel->device, sizeof channel->device, "%s", path->device->id);
    text_format(channel->memory_id, sizeof channel->memory_id, "%s", path->memory->id);
    for (size_t i = 0; i < path->rung_count; i++) {
        const struct interop_rung_report *rung = path->rungs[i];
        if (!(channel->request.rungs & INTEROP_RUNG_BIT(rung->rung)))
            continue;
        if (rung->enabled)
            channel->candidates |= INTEROP_RUNG_BIT(rung->rung);
        else
            rule_out(channel, rung->rung, rung->result, rung->reason);
    }
}

int climb_survey(struct interop_channel *channel, struct interop_error *error)
{
    const struct interop_survey_request request = {
        .struct_size = sizeof request,
        .devices = (const char *const[]){channel->device, NULL},
        .memories = (const char *const[]){channel->memory_id, NULL},
        .direction = channel->request.direction,
        .format = channel->request.format,
        .require_verified = requires_verified(channel),
    };
    const struct survey_limits limits = {
        .flags = SURVEY_NAMED_PLUGINS_ONLY | SURVEY_NO_RATES,
        .excluded_rungs = ~channel->request.rungs,
        .cancel = {channel->request.cancelled, channel->request.context},
    };
    struct interop_report *report = NULL;
    int status = survey_run_within(channel->runtime, &request, &limits, &report, error);
    if (status != 0)
        return status;
    if (report->path_count == 0)
        status = error_set(error, -EINVAL, "%s has no %s", channel->device,
                           interop_direction_name(request.direction));
    else
        take_path(channel, report->paths[0]);
    interop_report_destroy(report);
    return status == 0 && !channel->candidates ? explain_no_rung(channel, error) : status;
}

static void end_turn(struct interop_channel *channel)
{
    if (channel->has_turn)
        turn_end(channel->turn);
    channel->has_turn = false;
}

/* Between two steps, a channel that is running on the same device gets its turn. */
static void begin_stage(void *context, enum stage stage)
{
    struct interop_channel *channel = context;
    channel->life.heartbeat_ns = clock_now_ns();
    exchange_count_proof_step(&channel->exchange);
    end_turn(channel);
    if (stage == STAGE_SEED || stage == STAGE_COMPARE)
        return;
    turn_begin(channel->turn);
    channel->has_turn = true;
}

void climb_close(struct interop_channel *channel)
{
    route_close(&channel->route);
    end_turn(channel);
}

/* Proves a slot that holds a frame. Fails only if the frame could not be put back. */
static int prove_keeping(struct prover *prover, const struct slot *slot,
                         struct interop_verdict *verdict, struct interop_error *error)
{
    const struct interop_frame *frame = &slot->lent.frame;
    const struct memory *memory = &frame->memory->memory;
    struct pool copy;
    int status = pool_create(&copy, &prover->route->host, frame->format.size, 1, 0, error);
    if (status != 0)
        return status;
    void *kept = address_pointer(pool_frame(&copy, 0));
    status = memory_read(memory, frame->address, kept, frame->format.size, error);
    if (status == 0) {
        prover_prove(prover, slot->lent.slot, verdict);
        status = memory_write(memory, frame->address, kept, frame->format.size, error);
    }
    pool_destroy(&copy);
    return status;
}

static bool is_enabled(const struct interop_channel *channel, const struct interop_verdict *verdict)
{
    return interop_result_enables(verdict->result, channel->route.request.rung,
                                  requires_verified(channel));
}

/* A proof that fails is in the verdict. The status is for what ends the channel. */
static int prove_pending(struct interop_channel *channel, struct interop_verdict *verdict,
                         struct interop_error *error)
{
    struct prover prover;
    int status = prover_open(&prover, &channel->route, false, error);
    *verdict = (struct interop_verdict){.result = INTEROP_RESULT_NOT_RUN};
    for (uint32_t i = 0; status == 0 && i < channel->pending.count; i++) {
        struct slot *slot = channel->pending.slots[i];
        if (slot->proved || !slot_is_at_rest(slot))
            continue;
        if (channel->life.closing)
            status = error_set(error, -ECANCELED, "the channel is closing");
        else if (slot->filled)
            status = prove_keeping(&prover, slot, verdict, error);
        else
            prover_prove(&prover, slot->lent.slot, verdict);
        slot->proved = is_enabled(channel, verdict);
        if (!slot->proved)
            break;
    }
    prover_close(&prover);
    end_turn(channel);
    return status;
}

static const char *reason_of(const struct interop_verdict *verdict)
{
    if (verdict->result == INTEROP_RESULT_CONTENT_MISMATCH)
        return interop_fault_message(verdict->fault.kind);
    return verdict->error.code ? verdict->error.message : interop_result_message(verdict->result);
}

int climb_prove(struct interop_channel *channel, struct interop_error *error)
{
    struct interop_verdict verdict;
    const int status = prove_pending(channel, &verdict, error);
    if (status != 0 || is_enabled(channel, &verdict))
        return status;
    error_write(&channel->flow.alarm, -EBADMSG, 0, "a slot failed its proof: %s",
                reason_of(&verdict));
    channel->flow.alarm_sequence = channel->flow.last_sequence;
    return 0;
}

static int create_pool(struct interop_channel *channel, struct interop_error *error)
{
    const bool shareable = channel->request.flags & INTEROP_CHANNEL_SHAREABLE;
    const uint32_t flags = route_allocate_flags(channel->route.request.rung) |
                           (shareable ? INTEROP_ALLOCATE_SHAREABLE : 0);
    channel->format = channel->route.format;
    channel->is_paced = channel->route.device.identity.flags & INTEROP_PACED;
    const int status = pool_create(&channel->frames, &channel->memory->memory, channel->format.size,
                                   channel->request.depth, flags, error);
    channel->pending.count = 0;
    for (uint32_t i = 0; status == 0 && i < channel->request.depth; i++) {
        const uint64_t address = pool_frame(&channel->frames, i);
        void *host = interop_memory_is_host(channel->memory) ? address_pointer(address) : NULL;
        channel->slots[i].lent = (struct channel_frame){
            .frame = {channel->memory, address, host, channel->format, 0, 0},
            .channel = channel,
            .pool = &channel->frames,
            .slot = i,
            .shareable = shareable,
        };
        slot_list_add(&channel->pending, &channel->slots[i]);
    }
    return status;
}

/* Opens and pins a rung, with the pool if there is one. A failure is in the verdict. */
static bool reach_rung(struct interop_channel *channel, enum interop_rung rung,
                       struct interop_verdict *verdict)
{
    const bool has_pool = channel->frames.memory != NULL;
    const struct route_request request = {
        .device = channel->device,
        .memory = &channel->memory->memory,
        .direction = channel->request.direction,
        .rung = rung,
        .depth = channel->request.depth,
        .format = has_pool ? channel->format : channel->request.format,
        .observer = {begin_stage, channel},
    };
    if (route_open(&channel->route, &request, verdict) != 0)
        return false;
    verdict->result = INTEROP_RESULT_UNAVAILABLE;
    if (has_pool && !format_equal(&channel->route.format, &channel->format)) {
        error_write(&verdict->error, -EINVAL, 0, "the device would change the format");
        return false;
    }
    return (has_pool || create_pool(channel, &verdict->error) == 0) &&
           route_attach(&channel->route, &channel->frames, verdict) == 0;
}

int climb_start_port(struct interop_channel *channel, struct interop_error *error)
{
    sampler_reset(&channel->sampler, &channel->format,
                  channel_is_playout(channel) && channel_has_watchdog(channel) &&
                      channel->route.hooks.readback);
    channel->flow.proof_deadline = 0;
    /* Otherwise there are copies to finish, or frames to drop, while a transfer runs. */
    const bool may_block =
        interop_memory_is_host(channel->memory) && !channel_keeps_newest(channel);
    return port_start(&channel->port, &channel->route, channel->turn, &channel->doorbell, may_block,
                      error);
}

/* -ENOLINK: this rung fails, and another may pass. */
static int try_rung(struct interop_channel *channel, enum interop_rung rung,
                    struct interop_error *error)
{
    struct interop_verdict verdict = {0};
    int status = 0;
    for (uint32_t i = 0; i < channel->request.depth; i++)
        channel->slots[i].proved = channel->slots[i].prepared = false;
    if (reach_rung(channel, rung, &verdict))
        status = prove_pending(channel, &verdict, error);
    if (status == 0 && is_enabled(channel, &verdict) &&
        climb_start_port(channel, &verdict.error) != 0)
        verdict.result = INTEROP_RESULT_UNAVAILABLE;
    if (status == 0 && is_enabled(channel, &verdict)) {
        if (*channel->route.note)
            runtime_log(channel->runtime, INTEROP_LOG_INFO, "%s: %s", channel->device,
                        channel->route.note);
        exchange_set_rung(&channel->exchange, rung, verdict.result);
        return 0;
    }
    climb_close(channel);
    if (status != 0)
        return status;
    if (verdict.error.code == -ENODEV)
        return error_set(error, -ENODEV, "%s", verdict.error.message);
    rule_out(channel, rung, verdict.result, reason_of(&verdict));
    return -ENOLINK;
}

static int try_rungs_from(struct interop_channel *channel, int first, bool keep_pool,
                          struct interop_error *error)
{
    int status = -ENOLINK;
    for (int rung = first; status == -ENOLINK && rung < RUNG_LIMIT; rung++) {
        if (!(channel->candidates & INTEROP_RUNG_BIT(rung)))
            continue;
        if (!keep_pool)
            pool_destroy(&channel->frames);
        status = try_rung(channel, (enum interop_rung)rung, error);
    }
    return status;
}

int climb_open(struct interop_channel *channel, struct interop_error *error)
{
    const int status = try_rungs_from(channel, INTEROP_RUNG_RDMA_DMABUF, false, error);
    return status == -ENOLINK ? explain_no_rung(channel, error) : status;
}

int climb_down(struct interop_channel *channel, bool may_stay, struct interop_error *error)
{
    const enum interop_rung rung = channel->route.request.rung;
    climb_close(channel);
    memset(channel->causes, 0, sizeof channel->causes);
    int status = try_rungs_from(channel, (int)rung + 1, true, error);
    if (status == -ENOLINK && may_stay)
        status = try_rung(channel, rung, error);
    text_format(channel->causes[rung], CAUSE_SIZE, "%s went bad (%s)", interop_rung_name(rung),
                channel->flow.alarm.message);
    return status == -ENOLINK ? explain_no_rung(channel, error) : status;
}
