/* SPDX-License-Identifier: MIT */
#include "channel/sampler.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "verify/plan.h"

#include <inttypes.h>
#include <string.h>

#define FRAMES_PER_SAMPLE 48
#define LONGEST_PAUSE_NS NS_PER_SECOND
/* A prime above any count of windows, so that stepping by it visits them all, far apart. */
#define WINDOW_STEP 1000003

void sampler_reset(struct sampler *sampler, const struct interop_format *format, bool enabled)
{
    struct plan plan = {0};
    sampler->enabled = enabled && plan_init(&plan, format, false, NULL) == 0;
    sampler->payload = plan.spans[0];
    sampler->end = plan.end;
    sampler->has_previous = false;
    sampler->due_ns = 0;
}

bool sampler_wants(struct sampler *sampler, uint64_t now_ns)
{
    if (!sampler->enabled ||
        (++sampler->frames_since < FRAMES_PER_SAMPLE && now_ns < sampler->due_ns))
        return false;
    sampler->frames_since = 0;
    sampler->due_ns = now_ns + LONGEST_PAUSE_NS;
    return true;
}

/* The first is the payload's end, where a short transfer shows. The rest roam. May be empty. */
static struct sample_window window_at(uint64_t end, uint64_t round, uint32_t index)
{
    const uint64_t before_last = (end - 1) / SAMPLE_WINDOW_BYTES;
    const uint64_t last_length = min_u64(end, SAMPLE_WINDOW_BYTES);
    if (index == 0)
        return (struct sample_window){end - last_length, last_length};
    if (index > before_last)
        return (struct sample_window){0, 0};
    const uint64_t visit = (round * (SAMPLE_WINDOWS - 1) + index) % before_last;
    return (struct sample_window){visit * WINDOW_STEP % before_last * SAMPLE_WINDOW_BYTES,
                                  SAMPLE_WINDOW_BYTES};
}

/* The first offset in the payload at which two copies of a window differ. */
static uint64_t find_difference(const struct interop_span *payload, struct sample_window window,
                                const uint8_t *a, const uint8_t *b)
{
    if (memcmp(a, b, window.length) == 0)
        return INTEROP_NO_OFFSET;
    for (uint64_t i = 0; i < window.length; i++)
        if (a[i] != b[i] && (window.offset + i) % payload->stride < payload->length)
            return window.offset + i;
    return INTEROP_NO_OFFSET;
}

static int read_sent(const struct port *port, const struct slot *slot, struct sample_window window,
                     uint8_t *destination, struct interop_error *error)
{
    const struct route_slot *source = &port->route->slots[slot->lent.slot];
    if (window.length == 0)
        return 0;
    return memory_read(source->memory, source->region.address + window.offset, destination,
                       window.length, error);
}

/* So that a readback that does nothing cannot pass. */
static void poison(uint8_t *received, const uint8_t *sent, uint64_t length)
{
    for (uint64_t i = 0; i < length; i += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, sent + i, sizeof word);
        word = ~word;
        memcpy(received + i, &word, sizeof word);
    }
}

int sampler_keep(struct sampler *sampler, const struct port *port, const struct slot *slot,
                 struct interop_error *error)
{
    int status = 0;
    sampler->sequence = slot->lent.frame.sequence;
    for (uint32_t i = 0; status == 0 && i < SAMPLE_WINDOWS; i++) {
        sampler->windows[i] = window_at(sampler->end, sampler->round + 1, i);
        status = read_sent(port, slot, sampler->windows[i], sampler->sent[i], error);
    }
    return status;
}

static void expect_sent(struct sampler *sampler)
{
    /* Before the first frame, the device held a probe's pattern. */
    sampler->changed = !sampler->has_previous;
    sampler->has_previous = true;
    for (uint32_t i = 0; i < SAMPLE_WINDOWS; i++) {
        poison(sampler->received[i], sampler->sent[i], sampler->windows[i].length);
        if (find_difference(&sampler->payload, sampler->windows[i], sampler->sent[i],
                            sampler->previous[i]) != INTEROP_NO_OFFSET)
            sampler->changed = true;
    }
}

/* Nothing else of this frame is known, so the next sample reads the same windows. */
void sampler_prepare_kept(struct sampler *sampler)
{
    expect_sent(sampler);
    memcpy(sampler->previous, sampler->sent, sizeof sampler->previous);
}

int sampler_prepare(struct sampler *sampler, const struct port *port, const struct slot *slot,
                    struct interop_error *error)
{
    int status = sampler_keep(sampler, port, slot, error);
    if (status != 0)
        return status;
    expect_sent(sampler);
    sampler->round++;
    for (uint32_t i = 0; status == 0 && i < SAMPLE_WINDOWS; i++)
        status = read_sent(port, slot, window_at(sampler->end, sampler->round + 1, i),
                           sampler->previous[i], error);
    return status;
}

int sampler_check(struct sampler *sampler, const struct port *port, struct interop_error *error)
{
    for (uint32_t i = 0; i < SAMPLE_WINDOWS; i++) {
        const struct sample_window window = sampler->windows[i];
        if (window.length == 0)
            break;
        const int status =
            port_readback(port, window.offset, sampler->received[i], window.length, error);
        if (status != 0)
            return status;
        const uint64_t offset =
            find_difference(&sampler->payload, window, sampler->sent[i], sampler->received[i]);
        if (offset != INTEROP_NO_OFFSET)
            return error_set(error, -EBADMSG,
                             "the device reported frame %" PRIu64
                             " done, but holds other content at offset %" PRIu64,
                             sampler->sequence, offset);
    }
    return 0;
}
