/* SPDX-License-Identifier: MIT */
/*
 * `device:ID`: a channel, for capture as a source and for playout as a sink. A channel has one mode
 * and one device, so a new mode, or a card that comes back, gets a new channel.
 */
#ifndef CORE_IO_DEVICE_DEVICE_H
#define CORE_IO_DEVICE_DEVICE_H

#include "channel/channel.h"
#include "io/kind.h"

/* Why there is no open channel. */
enum outage {
    OUTAGE_NONE,
    OUTAGE_MODE,
    OUTAGE_SIGNAL,
    OUTAGE_UNPLUGGED,
};

struct device {
    struct interop_channel_request request;
    struct channel_options options;
    struct interop_channel *channel; /* during an outage it is NULL, or still opening */
    struct channel_facts facts;      /* of the channel that was open last */
    bool is_paced;
    struct memory memory;          /* a copy, only to tell it from other memories */
    struct channel_counts earlier; /* of the channels before this one */
    enum outage outage;
    uint64_t retry_ns;
    uint64_t progress; /* at the last look */

    bool is_lossless; /* a sink's source */
    bool is_changing; /* a sink's channel was opened for `request.video`, which it may refuse */
};

extern const struct source_ops device_source;
extern const struct sink_ops device_sink;

/* Opens the first channel, with the settings and with what the caller has put in `options`. */
int device_open(struct end *end, struct interop_error *error);
void device_close(struct end *end);
/* Of every channel so far. */
struct channel_counts device_counts(const struct end *end);
void device_count(struct end *end, struct end_counts *counts);

/* Whether the open channel carries that video as it is. */
bool device_takes_video(const struct end *end, const struct interop_video *video);

/* Closes the channel, and keeps its counts. */
void device_begin_outage(struct end *end, enum outage outage);
/* 0 once a channel is open. During an outage it opens another, and returns end_wait() until then.
 */
int device_await_channel(struct end *end, struct interop_error *error);
/* Turns a channel's -EAGAIN into a wait, and a failure that can be outlasted into an outage. */
int device_handle(struct end *end, int status, struct interop_error *error);
/* A captured frame, or an empty one. */
int device_take(struct end *end, struct frame **frame, struct interop_error *error);

#endif
