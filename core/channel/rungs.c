/* SPDX-License-Identifier: MIT */
#include "channel/rungs.h"

#include "base/error.h"
#include "base/macros.h"
#include "survey/survey.h"

#include <string.h>

static void rule_out(struct interop_channel *channel, enum interop_rung rung,
                     enum interop_result result, const char *reason)
{
    text_format(channel->causes[rung], CHANNEL_REASON_SIZE, "%s is %s (%s)",
                interop_rung_name(rung), interop_result_name(result), reason);
}

/* Rungs that fail alike are told once, so that the message has room for every cause. */
static int explain_no_rung(const struct interop_channel *channel, struct interop_error *error)
{
    char causes[TEXT_LINE_SIZE] = "";
    for (int rung = INTEROP_RUNG_RDMA_DMABUF; rung < RUNG_LIMIT; rung++) {
        char cause[CHANNEL_REASON_SIZE];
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

/* A signal that is missing or still changing says nothing about any rung. */
static bool is_about_signal(const struct interop_channel *channel, int code)
{
    return !channel_is_playout(channel) && (code == -ENOLINK || code == -EREMCHG);
}

static int take_path(struct interop_channel *channel, const struct interop_path_report *path,
                     struct interop_error *error)
{
    /* As the report spells them, since a user may write them in either case. */
    text_format(channel->device, sizeof channel->device, "%s", path->device->id);
    text_format(channel->memory_id, sizeof channel->memory_id, "%s", path->memory->id);
    for (size_t i = 0; i < path->rung_count; i++) {
        const struct interop_rung_report *rung = path->rungs[i];
        if (!(channel->request.rungs & INTEROP_RUNG_BIT(rung->rung)))
            continue;
        if (is_about_signal(channel, rung->error_code))
            return error_set(error, -ENODATA, "%s: %s", channel->device, rung->reason);
        if (rung->enabled)
            channel->candidates |= INTEROP_RUNG_BIT(rung->rung);
        else
            rule_out(channel, rung->rung, rung->result, rung->reason);
    }
    return 0;
}

int rungs_survey(struct interop_channel *channel, struct interop_error *error)
{
    const struct interop_survey_request request = {
        .struct_size = sizeof request,
        .devices = (const char *const[]){channel->device, NULL},
        .memories = (const char *const[]){channel->memory_id, NULL},
        .direction = channel->request.direction,
        .format = channel->request.format,
        .video = channel->request.video,
        .require_verified = channel_requires_verified(channel),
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
        status = take_path(channel, report->paths[0], error);
    interop_report_destroy(report);
    return status == 0 && !channel->candidates ? explain_no_rung(channel, error) : status;
}

int rungs_start_port(struct interop_channel *channel, struct interop_error *error)
{
    /* Otherwise there are copies to finish, or frames to drop or repeat, while a transfer runs. */
    const bool may_block = memory_is_host(channel_memory(channel)) &&
                           !channel_keeps_newest(channel) && !channel->options.preroll;
    return port_start(&channel->port, &channel->connection->route, channel->device_lock,
                      &channel->doorbell, may_block, error);
}

static void disconnect(struct interop_channel *channel)
{
    port_stop(&channel->port);
    connection_destroy(channel->connection);
    channel->connection = NULL;
}

/* -ENOLINK: this rung fails, and another may pass. */
static int try_rung(struct interop_channel *channel, int number, enum proof proof,
                    struct interop_error *error)
{
    const enum interop_rung rung = (enum interop_rung)number;
    struct interop_verdict verdict;
    if (!(channel->candidates & INTEROP_RUNG_BIT(rung)))
        return -ENOLINK;
    channel->connection = connection_create(channel, rung, proof, &channel->upstream);
    if (!channel->connection)
        return error_no_memory(error);
    if (connection_establish(channel->connection, &verdict)) {
        if (channel->life.is_paused || rungs_start_port(channel, &verdict.error) == 0)
            return 0;
        verdict.result = INTEROP_RESULT_UNAVAILABLE;
    }
    disconnect(channel);
    const int code = verdict.error.code;
    if (channel->life.closing)
        return error_set(error, -ECANCELED, "the channel is closing");
    if (code == -ENODEV || (code == -EREMCHG && channel->life.has_opened))
        return error_set(error, code, "%s", verdict.error.message);
    if (is_about_signal(channel, code))
        return error_set(error, -ENODATA, "%s", verdict.error.message);
    rule_out(channel, rung, verdict.result, verdict_reason(&verdict));
    return -ENOLINK;
}

static int conclude(struct interop_channel *channel, int status, struct interop_error *error)
{
    foreign_pools_clear(&channel->upstream);
    if (status != 0)
        return status == -ENOLINK ? explain_no_rung(channel, error) : status;
    const struct connection *connection = channel->connection;
    if (*connection->route.note)
        runtime_log(channel->runtime, INTEROP_LOG_INFO, "%s: %s", channel->device,
                    connection->route.note);
    exchange_set_rung(&channel->exchange, connection->rung, connection->result);
    return 0;
}

/* A rung that takes the source's buffers in place comes before a better one that needs a copy. */
int rungs_open(struct interop_channel *channel, struct interop_error *error)
{
    const enum proof proof = channel->options.is_on_air ? PROOF_BY_PROGRAMME : PROOF_BY_PATTERN;
    const enum interop_rung first = channel->options.first_rung;
    int best_with_copies = INTEROP_RUNG_NONE;
    int status = -ENOLINK;
    for (int rung = first ? (int)first : INTEROP_RUNG_RDMA_DMABUF;
         status == -ENOLINK && rung < RUNG_LIMIT; rung++) {
        status = try_rung(channel, rung, proof, error);
        if (status != 0 || connection_takes_all_pools(channel->connection))
            continue;
        best_with_copies = best_with_copies ? best_with_copies : rung;
        disconnect(channel);
        status = -ENOLINK;
    }
    if (status == -ENOLINK && best_with_copies)
        status = try_rung(channel, best_with_copies, proof, error);
    return conclude(channel, status, error);
}

int rungs_demote(struct interop_channel *channel, bool may_stay, struct interop_error *error)
{
    /* What breaks one RDMA rung mostly breaks the other, and finding that out would cost frames. */
    static const int order[] = {INTEROP_RUNG_PINNED_HOST, INTEROP_RUNG_STAGED,
                                INTEROP_RUNG_RDMA_PEER};
    const int from = (int)channel->connection->rung;
    /* A pattern would show on an output, and on a paced input it would take a frame's time. */
    const enum proof proof = channel_is_playout(channel) || channel_is_paced(channel)
                                 ? PROOF_BY_PROGRAMME
                                 : PROOF_BY_PATTERN;
    int status = -ENOLINK;
    foreign_pools_copy(&channel->upstream, &channel->connection->foreign);
    disconnect(channel);
    memset(channel->causes, 0, sizeof channel->causes);
    for (size_t i = 0; status == -ENOLINK && i < COUNT_OF(order); i++)
        if (order[i] > from)
            status = try_rung(channel, order[i], proof, error);
    if (status == -ENOLINK && may_stay)
        status = try_rung(channel, from, proof, error);
    text_format(channel->causes[from], CHANNEL_REASON_SIZE, "%s went bad (%s)",
                interop_rung_name((enum interop_rung)from), channel->flow.fault.message);
    return conclude(channel, status, error);
}
