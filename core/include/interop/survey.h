/* SPDX-License-Identifier: MIT */
/*
 * A survey probes every rung of every path and gives an immutable report.
 *
 * Plugins run in a worker process under a deadline, so one that crashes or hangs costs only its own
 * results. The library owns the report's structs and may add members at their ends. Their strings
 * are printable UTF-8 on one line, and are empty, never NULL, where nothing is known.
 */
#ifndef INTEROP_SURVEY_H
#define INTEROP_SURVEY_H

#include <interop/runtime.h>
#include <interop/topology.h>
#include <interop/verify.h>
#include <interop/video.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum interop_plugin_status {
    INTEROP_PLUGIN_LOADED = 0,
    INTEROP_PLUGIN_REFUSED = 1, /* untrusted, not a plugin, another ABI, or hidden by another */
    INTEROP_PLUGIN_CRASHED = 2, /* or exited */
    INTEROP_PLUGIN_TIMED_OUT = 3,
};

/* Whether a plugin that loaded could start. */
enum interop_plugin_condition {
    INTEROP_CONDITION_NONE = 0, /* it did not load */
    INTEROP_CONDITION_READY = 1,
    INTEROP_CONDITION_NO_DRIVER = 2,
    INTEROP_CONDITION_STUB_LIBRARY = 3,
    INTEROP_CONDITION_DRIVER_TOO_OLD = 4,
    INTEROP_CONDITION_NO_DEVICE = 5,
    INTEROP_CONDITION_FAILED = 6,
};

struct interop_plugin_report {
    const char *name;
    const char *file; /* or the directory, if that is what was refused */
    const char *version;
    enum interop_plugin_status status;
    enum interop_plugin_condition condition;
    const char *reason; /* why it is not ready, and anything that it printed */
    /* It is surveyed on request, and only found hardware. Its paths decide no requirement. */
    bool unrequested;
};

struct interop_device_report {
    const char *id; /* "verbs:mlx5_0" */
    const char *description;
    const char *driver;
    const char *pci_address;
    const char *uuid;
    enum interop_device_kind kind;
    bool simulated;
    bool on_air;
};

struct interop_memory_report {
    const char *id; /* "host", "cuda:0" */
    const char *description;
    const char *driver;
    const char *pci_address;
    const char *uuid;
    bool simulated;
};

struct interop_rung_report {
    enum interop_rung rung;
    enum interop_result result;
    bool enabled;
    enum interop_evidence evidence;
    struct interop_fault fault;
    uint64_t checked_bytes;
    const char *reason;  /* what happened; empty for a plain `delivered` */
    const char *advice;  /* what to do about it; empty if nothing, or if the reason says it */
    int32_t error_code;  /* the negative errno behind the result, or 0 */
    int64_t native_code; /* the SDK's own code, or 0 */
    /* What was probed. If it is not what was asked for, `reason` says why. */
    struct interop_format format;
    double bytes_per_second; /* 0: not measured */
    size_t finding_count;
    const struct interop_finding *const *findings;
};

struct interop_path_report {
    const struct interop_device_report *device;
    const struct interop_memory_report *memory;
    enum interop_direction direction;
    bool own_memory;            /* a device copying its own memory, which proves no peer */
    enum interop_rung selected; /* the best enabled rung, or INTEROP_RUNG_NONE */
    int64_t probed_at;          /* seconds since 1970 */
    size_t rung_count;          /* every rung, best first */
    const struct interop_rung_report *const *rungs;
};

struct interop_report {
    const char *version; /* of the library that made it */
    int64_t probed_at;   /* seconds since 1970 */
    double duration_seconds;
    const char *boot_id;
    const char *kernel;
    struct interop_format format; /* as requested */
    bool quick;
    bool passive;
    bool require_verified;
    size_t searched_count;
    const char *const *searched; /* where plugins were looked for */
    size_t plugin_count;
    const struct interop_plugin_report *const *plugins;
    size_t device_count; /* all that were found, whatever the filters */
    const struct interop_device_report *const *devices;
    size_t memory_count;
    const struct interop_memory_report *const *memories;
    size_t path_count;
    const struct interop_path_report *const *paths;
};

struct interop_survey_request {
    uint32_t struct_size;
    /* Filters. The lists of ids end with NULL; NULL or 0 takes everything. */
    const char *const *devices;
    const char *const *memories;
    enum interop_direction direction;
    struct interop_format format; /* default: INTEROP_DEFAULT_FORMAT */
    bool quick;                   /* compare INTEROP_QUICK_PROBE_BYTES, not the whole frame */
    bool passive;                 /* move no data, and enable nothing */
    bool require_verified;        /* enable a rung on `delivered` alone */
    bool drive_outputs;           /* probe the playout of on-air devices that were not named */
    /* Optional. Called on the surveying thread before each rung. */
    void (*progress)(void *context, size_t rungs_done, size_t rung_total, const char *step);
    void *context;
    /* Optional, in place of `format`: devices are asked for its rate, scan and colours too. */
    struct interop_video video;
    /* Optional. Asked about ten times a second. The survey then fails with -ECANCELED. */
    bool (*cancelled)(void *context);
};

/*
 * `request` may be NULL. Release the report with interop_report_destroy(); it may outlive the
 * runtime. Failed plugins and probes are in the report. The call itself fails with -EINVAL for a
 * bad request or option, -EFBIG for too large a frame, -ENODEV if a filter names what is not there,
 * and with other codes if no worker can run.
 */
int interop_survey(struct interop_runtime *runtime, const struct interop_survey_request *request,
                   struct interop_report **report, struct interop_error *error);
void interop_report_destroy(struct interop_report *report);

/*
 * 0 if at least one path counts and each that counts enables `rung` or a better one; otherwise
 * -ENOLINK, and the message names the first that does not. A device's path to its own memory
 * never counts. A simulated device counts only if `request`, which may be NULL, names it; simulated
 * memory, only with such a device or if named too.
 */
int interop_report_require(const struct interop_report *report,
                           const struct interop_survey_request *request, enum interop_rung rung,
                           struct interop_error *error);

/* The names in the report. NULL for a NONE value and for one that does not exist. */
const char *interop_plugin_status_name(enum interop_plugin_status status);
const char *interop_plugin_condition_name(enum interop_plugin_condition condition);
const char *interop_device_kind_name(enum interop_device_kind kind);

#ifdef __cplusplus
}
#endif

#endif
