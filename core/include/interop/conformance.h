/* SPDX-License-Identifier: MIT */
/* The conformance suite: whether a plugin keeps the contracts of <interop/plugin.h>. */
#ifndef INTEROP_CONFORMANCE_H
#define INTEROP_CONFORMANCE_H

#include <interop/format.h>
#include <interop/runtime.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum interop_check_result {
    INTEROP_CHECK_KEPT = 0,
    INTEROP_CHECK_BROKEN = 1,
    INTEROP_CHECK_NOT_RUN = 2, /* which is not a pass */
};

/* One rule, on one subject. The library may add members at the end. No string is NULL. */
struct interop_check {
    enum interop_check_result result;
    const char *subject; /* the plugin, a memory, or "DEVICE MEMORY DIRECTION RUNG" */
    const char *rule;    /* "pin-balance"; empty where a whole subject was not run */
    const char *demand;  /* what the rule asks */
    const char *reason;  /* how it was broken, or why it was not run */
};

struct interop_conformance_request {
    uint32_t struct_size;
    const char *plugin; /* its name; the runtime says where its file is */
    /* Required. Called on the calling thread. `check` is valid during the call alone. */
    void (*report)(void *context, const struct interop_check *check);
    void *context;
    /* As in a survey. With no memories named, those are host memory and the plugin's own. */
    const char *const *devices;
    const char *const *memories;
    struct interop_format format; /* default: 640x480:yuyv */
    bool drive_outputs;
    /* Optional: a source and a sink of the plugin's own kinds, such as "media:clip.mkv". */
    const char *source;
    const char *sink;
};

/*
 * Runs the plugin in a worker process alone, under the runtime's timeout. A broken rule is data.
 * The call fails as interop_survey() does, with -ENOENT if there is no such plugin, and with -EPERM
 * if other users can write its file.
 */
int interop_conformance_run(struct interop_runtime *runtime,
                            const struct interop_conformance_request *request,
                            struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
