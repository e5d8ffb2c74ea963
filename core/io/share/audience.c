/* SPDX-License-Identifier: MIT */
#include "io/share/audience.h"

#include "base/clock.h"
#include "base/error.h"

#include <inttypes.h>

#define STALL_MS 1000
#define SLOW_REPORT_PERIOD_NS (10 * NS_PER_SECOND)

void audience_note_frame(struct audience *audience, struct end *end,
                         const struct publish_outcome *outcome)
{
    if (audience->has_subscribers && outcome->subscribers == 0 && audience->source_waits_for_nobody)
        end_notify(end, INTEROP_NOTICE_PEER_LOST,
                   "the last subscriber of %s has gone, so the frames from here on reach nobody",
                   end->name);
    audience->has_subscribers = outcome->subscribers > 0;
    audience->has_had_subscribers |= audience->has_subscribers;
    audience->unreceived += outcome->subscribers == 0;
    if (!outcome->too_slow || (audience->reported_slow_ns &&
                               clock_now_ns() < audience->reported_slow_ns + SLOW_REPORT_PERIOD_NS))
        return;
    audience->reported_slow_ns = clock_now_ns();
    end_notify(end, INTEROP_NOTICE_OTHER, "%s drops frames for a slow subscriber, pid %u",
               end->name, outcome->too_slow);
}

void audience_note_end(struct audience *audience, struct end *end,
                       const struct publisher_activity *activity)
{
    if (audience->has_subscribers && activity->subscribers == 0 && activity->abandoned > 0 &&
        audience->source_waits_for_nobody)
        end_notify(end, INTEROP_NOTICE_PEER_LOST,
                   "the last subscriber of %s has gone, and left frames untaken", end->name);
    if (audience->unreceived && !audience->has_had_subscribers && audience->source_waits_for_nobody)
        end_notify(end, INTEROP_NOTICE_OTHER,
                   "no frame of %s reached a subscriber; %ssubscribers=1 would wait for one",
                   end->name, end->settings.dashes);
    audience->has_subscribers = false;
}

uint64_t audience_still_ms(struct audience *audience, const struct publisher_activity *activity)
{
    const uint64_t now = clock_now_ns();
    if (!audience->progress_ns || activity->progress != audience->progress) {
        audience->progress = activity->progress;
        audience->progress_ns = now;
        audience->has_reported_stall = false;
    }
    return (now - audience->progress_ns) / NS_PER_MS;
}

int audience_check_stall(struct audience *audience, struct end *end,
                         const struct publisher_activity *activity, struct interop_error *error)
{
    const uint64_t still_ms = audience_still_ms(audience, activity);
    const uint32_t limit_ms = end_peer_limit_ms(end);
    const char *dashes = end->settings.dashes;
    if (!activity->is_held_up)
        return 0;
    if (limit_ms && still_ms >= limit_ms)
        return error_set(error, -ETIME,
                         "%s has waited %.1f s for a subscriber, pid %u, that holds %u frames; "
                         "%stimeout sets the wait",
                         end->name, limit_ms / 1e3, activity->slowest_process,
                         activity->slowest_leases, dashes);
    if (still_ms >= STALL_MS && !audience->has_reported_stall) {
        audience->has_reported_stall = true;
        end_notify(end, INTEROP_NOTICE_STALLED,
                   "%s is stalled by a subscriber, pid %u, that holds %u frames; "
                   "%sslow-subscribers=drop would go on without it",
                   end->name, activity->slowest_process, activity->slowest_leases, dashes);
    }
    return 0;
}
