/* SPDX-License-Identifier: MIT */
/* What interopsrc and interopsink share: properties, opening, interrupts, messages and stats. */
#ifndef BINDINGS_GSTREAMER_ENDPOINT_H
#define BINDINGS_GSTREAMER_ENDPOINT_H

#include "loan.h"
#include "options.h"

#include <stdatomic.h>

/* No call waits longer, so that notices reach the bus and a flush is seen. */
#define SLICE_MS 100

enum {
    PROPERTY_LOCATION = 1,
    PROPERTY_MEMORY,
    PROPERTY_OPTIONS,
    PROPERTY_TIMEOUT,
    PROPERTY_STATS,
    FIRST_OWN_PROPERTY,
};

struct endpoint {
    GstElement *element;
    GstPad *pad;
    uint32_t role; /* INTEROP_ROLE_* */

    /* Under the element's lock. */
    char *location;
    char *memory;
    char *options_text;
    guint timeout_ms;
    char *name;                   /* `location`, as it was at the start */
    struct options *options;      /* from start to stop, with `memory` as a setting */
    struct interop_error failure; /* the first, or zeroed */
    GstStructure *last_stats;

    /* Any thread but the element's own uses these between endpoint_enter() and _leave(). */
    GRWLock lock;
    struct interop_source *source;
    struct interop_sink *sink;

    struct lender *lender;
    GAsyncQueue *notices;
    atomic_bool is_interrupted;
    atomic_bool is_closing;
    atomic_bool is_rendering; /* a sink has a buffer in hand */
};

void endpoint_install_properties(GObjectClass *class);
void endpoint_init(struct endpoint *endpoint, GstElement *element, GstPad *pad, uint32_t role);
void endpoint_finalize(struct endpoint *endpoint);
void endpoint_set_property(struct endpoint *endpoint, guint id, const GValue *value);
void endpoint_get_property(struct endpoint *endpoint, guint id, GValue *value);

/* Checks the properties, and opens nothing. Posts the error if they are wrong. */
bool endpoint_start(struct endpoint *endpoint);
void endpoint_stop(struct endpoint *endpoint);

/* With a reference, or NULL while it is stopped. */
struct options *endpoint_options(struct endpoint *endpoint);

/* What the pipeline adds to the properties. Each may be NULL. */
struct opening {
    struct interop_runtime *runtime;
    const struct interop_video *video;
    const char *memory;        /* unless one is stated */
    struct endpoint *upstream; /* the interopsrc whose frames a sink will get */
};

/* On a streaming thread. An interrupt or a flush ends it with -ECANCELED. */
int endpoint_open(struct endpoint *endpoint, const struct opening *opening,
                  struct interop_error *error);
void endpoint_close(struct endpoint *endpoint);
void endpoint_interrupt(struct endpoint *endpoint, bool on);

/* Keeps it open until endpoint_leave(). False if it is not open, and then there is no leaving. */
bool endpoint_enter(struct endpoint *endpoint);
void endpoint_leave(struct endpoint *endpoint);

/* Notices wait for this call, since a handler of the bus may ask for the stats. */
void endpoint_post_notices(struct endpoint *endpoint);
void endpoint_post_stats(struct endpoint *endpoint);
/* What a failed call means for the stream. Posts the error, if it is one. */
GstFlowReturn endpoint_flow(struct endpoint *endpoint, const struct interop_error *error);
struct interop_error endpoint_failure(struct endpoint *endpoint);

/* Asks upstream for the interopsrc that feeds a sink. Unref its element afterwards. */
struct endpoint *endpoint_find_upstream(struct endpoint *sink);
/* Answers that query, and those for a CUDA context. False for any other. */
bool endpoint_answer(struct endpoint *endpoint, GstQuery *query);

#endif
