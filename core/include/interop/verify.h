/* SPDX-License-Identifier: MIT */
/*
 * The decision tables: whether a device really moved a frame, judged by content.
 *
 * All IO is injected, so they run with no driver. Every function is thread-safe. A failed probe is
 * data, not an error.
 */
#ifndef INTEROP_VERIFY_H
#define INTEROP_VERIFY_H

#include <interop/error.h>
#include <interop/pattern.h>
#include <interop/plugin.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum interop_result {
    /* The decision table. The first row that applies decides. */
    INTEROP_RESULT_NO_PROBE = 0,
    INTEROP_RESULT_SEED_FAILED = 1,
    INTEROP_RESULT_TRANSFER_FAILED = 2,
    INTEROP_RESULT_UNVERIFIED = 3,
    INTEROP_RESULT_READBACK_FAILED = 4,
    INTEROP_RESULT_CONTENT_MISMATCH = 5,
    INTEROP_RESULT_DELIVERED = 6,
    /* How a rung can end around the table. */
    INTEROP_RESULT_UNSUPPORTED = 7,
    INTEROP_RESULT_UNAVAILABLE = 8,
    INTEROP_RESULT_PIN_FAILED = 9,
    INTEROP_RESULT_CRASHED = 10,
    INTEROP_RESULT_TIMED_OUT = 11,
    INTEROP_RESULT_NOT_RUN = 12,
};

enum interop_evidence {
    INTEROP_EVIDENCE_NONE = 0,        /* no content was judged */
    INTEROP_EVIDENCE_EXACT = 1,       /* compared with known content */
    INTEROP_EVIDENCE_OVERWRITTEN = 2, /* a live source: judged by whether the poison is gone */
};

enum interop_fault_kind {
    INTEROP_FAULT_NONE = 0,
    INTEROP_FAULT_UNTOUCHED = 1, /* the poison is all still there */
    INTEROP_FAULT_ZEROS = 2,
    INTEROP_FAULT_ONES = 3,
    INTEROP_FAULT_STALE = 4,     /* the pattern of another moment */
    INTEROP_FAULT_TRUNCATED = 5, /* the start arrived, the rest did not */
    INTEROP_FAULT_HOLE = 6,      /* parts are missing before the end */
    INTEROP_FAULT_SWAPPED = 7,   /* parts arrived in each other's place */
    INTEROP_FAULT_SHIFTED = 8,   /* everything arrived at one wrong offset */
    INTEROP_FAULT_OVERRUN = 9,   /* a guard band was written */
    INTEROP_FAULT_CORRUPT = 10,
};

struct interop_fault {
    enum interop_fault_kind kind;
    int64_t first_bad_offset; /* from the frame's start; negative in the guard band before it */
    uint64_t bad_bytes;
};

struct interop_verdict {
    enum interop_result result;
    enum interop_evidence evidence;
    struct interop_fault fault; /* on INTEROP_RESULT_CONTENT_MISMATCH */
    uint64_t checked_bytes;
    struct interop_error error; /* from the hook that failed; zeroed if none did */
};

/* The bytes that a quick probe seeds and compares: the frame's start, end and page borders. */
#define INTEROP_QUICK_PROBE_BYTES 65536U

/* How a probe reaches one kind of memory. The hooks have the contracts of interop_memory_ops. */
struct interop_probe_io {
    uint32_t struct_size;
    void *context;
    int32_t (*seed)(void *context, uint64_t frame, const struct interop_span *span, uint64_t nonce,
                    struct interop_error *error);
    /* Needed for memory that a device writes. */
    int32_t (*read)(void *context, uint64_t address, void *destination, uint64_t length,
                    struct interop_error *error);
    /* Optional: faster than read() where the memory has a processor of its own. */
    int32_t (*compare)(void *context, uint64_t frame, const struct interop_span *span,
                       uint64_t nonce, struct interop_comparison *comparison,
                       struct interop_error *error);
    /* Optional: called between a device's write and the first look at it. */
    int32_t (*flush)(void *context, struct interop_error *error);
};

/* IO for plain host memory, whose addresses are pointers' values. */
const struct interop_probe_io *interop_probe_host_io(void);

struct interop_probe_buffer {
    const struct interop_probe_io *io;
    uint64_t address; /* of the frame; 0 is the null buffer */
    uint64_t guard;   /* bytes on each side of the frame that the probe may use as guard bands */
};

struct interop_probe {
    uint32_t struct_size;
    bool quick;
    /* 0 draws a fresh one. A repeated nonce passes on what the last probe left in the device. */
    uint64_t nonce;
    /* Only the payload is judged, since a device need not carry the padding. */
    struct interop_format format;
    /* Already pinned for the device. */
    struct interop_probe_buffer frame;
    /* Host memory for readback() and load(). With address 0, the probe allocates its own. */
    struct interop_probe_buffer witness;

    /* The device. The hooks have the contracts of interop_registrar_ops; any may be NULL. */
    void *context;
    int32_t (*transfer)(void *context, struct interop_error *error);
    int32_t (*readback)(void *context, void *destination, uint64_t length,
                        struct interop_error *error);
    int32_t (*load)(void *context, const void *source, uint64_t length,
                    struct interop_error *error);
};

/* Each returns the result, and fills `verdict` unless it is NULL. The frame's content is lost. */
enum interop_result interop_probe_playout(const struct interop_probe *probe,
                                          struct interop_verdict *verdict);
enum interop_result interop_probe_capture(const struct interop_probe *probe,
                                          struct interop_verdict *verdict);

/* The engage rule: whether `result` enables `rung`. */
bool interop_result_enables(enum interop_result result, enum interop_rung rung,
                            bool require_verified);
bool interop_rung_is_rdma(enum interop_rung rung);

/* A sentence for people; never NULL. */
const char *interop_result_message(enum interop_result result);
const char *interop_fault_message(enum interop_fault_kind kind);

/* The names in the report. NULL for a NONE value and for one that does not exist. */
const char *interop_result_name(enum interop_result result);
const char *interop_evidence_name(enum interop_evidence evidence);
const char *interop_fault_name(enum interop_fault_kind kind);
const char *interop_rung_name(enum interop_rung rung);
const char *interop_direction_name(enum interop_direction direction);

/* A random nonce, never 0. */
uint64_t interop_pattern_nonce(void);
/* The pattern of <interop/pattern.h> in host memory, at memory speed, on the calling thread. */
void interop_pattern_fill(void *frame, const struct interop_span *span, uint64_t nonce);
void interop_pattern_compare(const void *frame, const struct interop_span *span, uint64_t nonce,
                             struct interop_comparison *comparison);
/* Finds the nonce whose pattern a frame starts with. It looks at the first words alone. */
bool interop_pattern_identify(const void *frame, uint64_t size, uint64_t *nonce);

#ifdef __cplusplus
}
#endif

#endif
