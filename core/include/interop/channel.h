/* SPDX-License-Identifier: MIT */
/*
 * A channel moves frames between a device and a memory over the best rung that it has proved, and
 * keeps checking by content while it runs.
 *
 *   capture: acquire a frame, read it, release it
 *   playout: acquire an empty frame, write it, submit it
 *
 * Every function but close may be called from any thread at any time. Several frames can be held
 * at once, and given back in any order. None of them allocates, or waits longer than its timeout,
 * whatever the device does. Once a channel has failed, acquire, submit and drain return the cause:
 * -ENODEV if the device is gone, -ENOLINK if no rung delivers any more, -EREMCHG if the signal has
 * changed to another mode, which the message names.
 */
#ifndef INTEROP_CHANNEL_H
#define INTEROP_CHANNEL_H

#include <interop/frame.h>
#include <interop/verify.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_CHANNEL_DEFAULT_DEPTH 4U
#define INTEROP_CHANNEL_MAX_DEPTH 64U

#define INTEROP_CHANNEL_REQUIRE_VERIFIED 0x1U /* use a rung on `delivered` alone */
#define INTEROP_CHANNEL_SHAREABLE 0x2U        /* other processes can map the frames */
#define INTEROP_CHANNEL_NO_WATCHDOG 0x4U
#define INTEROP_CHANNEL_CHECK_FULL 0x8U /* check whole frames, as well as the device allows */

struct interop_channel;

/* The library may add members at the end. */
struct interop_demotion {
    enum interop_rung from;
    enum interop_rung to;
    uint64_t sequence; /* of the frame that failed, or of the last before a proof that did */
    const char *reason;
};

struct interop_channel_request {
    uint32_t struct_size;
    enum interop_direction direction; /* required */
    const char *device;               /* required: "v4l2:video0" */
    const char *memory;               /* default: "host" */
    /* Default: INTEROP_DEFAULT_FORMAT. The device may choose another: interop_channel_format(). */
    struct interop_format format;
    uint32_t depth; /* the frames in the pool */
    enum interop_delivery delivery;
    uint32_t rungs; /* INTEROP_RUNG_BIT of each rung that may be used; default: all */
    uint32_t flags; /* INTEROP_CHANNEL_* */
    /* Optional. Called on the channel's thread, so it must not wait for the channel or close it. */
    void (*demoted)(void *context, const struct interop_demotion *demotion);
    void *context; /* for both callbacks */
    /* Optional. Opening asks it on the caller's thread, about ten times a second. */
    bool (*cancelled)(void *context);
    /* Optional, in place of `format`: the device is asked for its rate, scan and colours too. */
    struct interop_video video;
};

/* At every moment, offered = delivered + dropped + failed + in_flight. */
struct interop_channel_stats {
    uint32_t struct_size;
    enum interop_rung rung;
    enum interop_result result; /* of the rung's proof */
    uint32_t demotions;
    uint64_t offered;   /* captured by the device, or submitted for playout */
    uint64_t delivered; /* acquired by the application, or read by the device */
    uint64_t dropped;   /* for a newer frame, or by the device, whose counter tells */
    uint64_t failed;    /* in the transfer, or in the watchdog's check */
    uint64_t in_flight;
    uint64_t checked; /* passed the watchdog's check */
    uint64_t suspect; /* failed it, or moved since the place that failed was last seen right */
    uint64_t held;    /* acquired, and not given back yet */
    /* Grows while slots are proved, which tells a long demotion from a stuck device. */
    uint64_t proof_steps;
};

/*
 * Probes the path in a worker, then proves every frame of the pool in this process. Fails with
 * -EINVAL for a bad request, -ENODEV for an unknown id, -ECANCELED once `cancelled` says so, and
 * -ENOLINK if no rung that the request allows is enabled; the message then gives each one's cause.
 * Release with interop_channel_close().
 */
int interop_channel_open(struct interop_runtime *runtime,
                         const struct interop_channel_request *request,
                         struct interop_channel **channel, struct interop_error *error);
/*
 * Stops the device, discards what is in flight, and gives back every frame that is still acquired.
 * One that has another reference, from interop_frame_retain(), stays valid. If a driver does not
 * answer within the runtime's timeout, it returns, and the pool stays allocated until it does.
 */
void interop_channel_close(struct interop_channel *channel);

/* What the device really uses. It never changes. */
const struct interop_format *interop_channel_format(const struct interop_channel *channel);

/* Whether a video signal sets the device's pace, so that a frame may repeat the one before. */
bool interop_channel_is_paced(const struct interop_channel *channel);

/*
 * Lends the next captured frame, or an empty one for playout. All work on it has ended, so the CPU
 * and any stream may use it at once. Fails with -ETIMEDOUT if there is none in time; 0 never waits.
 */
int interop_channel_acquire(struct interop_channel *channel, uint32_t timeout_ms,
                            const struct interop_frame **frame, struct interop_error *error);

/*
 * Gives a frame back, once the work now queued on `stream` has ended: a captured frame is done
 * with, and a playout frame is discarded. The host does not wait for that. Pass INTEROP_NO_STREAM
 * if nothing is queued; host memory ignores the stream. Fails with -EINVAL if the frame is not one
 * that is held. After any other result, it is no longer held.
 */
int interop_channel_release(struct interop_channel *channel, const struct interop_frame *frame,
                            void *stream, struct interop_error *error);

/*
 * Playout: as release, but the frame goes out, in the order submitted. A timeout of 0 only queues
 * it. Any other also waits until it has gone out, and fails with -EIO if it failed, -ECANCELED if
 * it was dropped, or -ETIMEDOUT.
 */
int interop_channel_submit(struct interop_channel *channel, const struct interop_frame *frame,
                           void *stream, uint32_t timeout_ms, struct interop_error *error);

/*
 * Playout: waits until no frame is in flight. Unless the timeout is 0, the watchdog then checks all
 * of the last one, and any demotion that follows is waited for too. Fails with -ETIMEDOUT if any of
 * that has not ended in time. Above a depth of 1, there is no check if that frame was acquired
 * again.
 */
int interop_channel_drain(struct interop_channel *channel, uint32_t timeout_ms,
                          struct interop_error *error);

/*
 * A descriptor that polls readable while acquire would not wait, or -EINVAL without a channel.
 * The channel owns it: do not read or close it.
 */
int interop_channel_fd(struct interop_channel *channel);

/* Set stats->struct_size first. */
int interop_channel_get_stats(struct interop_channel *channel, struct interop_channel_stats *stats,
                              struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
