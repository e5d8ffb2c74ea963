/* SPDX-License-Identifier: MIT */
/* An element in GStreamer's harness, with the library at the other end of a share. */
#ifndef TESTS_GSTREAMER_RIG_H
#define TESTS_GSTREAMER_RIG_H

#include "support/unit.h"

#include <gst/check/gstharness.h>
#include <gst/video/video.h>
#include <interop/io.h>

#define DEADLINE_MS 60000
#define SHARE "share:test"

/* Starts GStreamer with few plugins, and gives the shares a directory of their own. */
void rig_start(void);
void rig_stop(void);
TCase *rig_case(Suite *suite, const char *name);

extern struct interop_runtime *runtime;

/* One element from a description, in PLAYING, with a bus and the system's clock. */
GstHarness *harness_new(const char *description);
/* Waits for the next message of these types. */
GstMessage *await_message(GstElement *element, GstMessageType types);
/* Waits for an error, whose message must contain `part`. */
void await_error(GstElement *element, GQuark domain, const char *part);
guint64 stat_of(GstElement *element, const char *key);
void assert_caps(GstPad *pad, const char *expected);

/* Settings between spaces. */
struct interop_sink *publish(const char *settings);
struct interop_source *subscribe(void);
/* An empty frame whose bytes are all `value`. */
struct interop_frame *painted_frame(struct interop_sink *sink, uint8_t value);
/* Writes a frame and releases it. */
void send_frame(struct interop_sink *sink, struct interop_frame *frame);
const struct interop_frame *receive_frame(struct interop_source *source);

uint8_t byte_at(GstBuffer *buffer, gsize offset);

#endif
