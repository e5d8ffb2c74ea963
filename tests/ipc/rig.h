/* SPDX-License-Identifier: MIT */
/*
 * What the sharing tests have in common. A side stands for one process: a runtime of its own, with
 * one memory open. Frames hold the pattern, with their sequence number as the nonce.
 */
#ifndef TESTS_IPC_RIG_H
#define TESTS_IPC_RIG_H

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "memory/pool.h"
#include "support/scarcity.h"
#include "support/unit.h"

#include <interop/export.h>

#define SIM_GPU "sim:gpu"
#define FRAME_SIZE 20000U
#define PATIENCE_MS 60000U
/* For what must not happen. */
#define MOMENT_MS 20U

#define PUBLISHER(...) ((struct interop_publisher_request){.struct_size = 0, __VA_ARGS__})
#define SUBSCRIBER(...) ((struct interop_subscriber_request){.struct_size = 0, __VA_ARGS__})
#define IMPORTER(...) ((struct interop_importer_request){.struct_size = 0, __VA_ARGS__})

extern _Thread_local struct interop_error error;
/* A socket's path in a directory of this test's own, which is also XDG_RUNTIME_DIR. */
extern char rig_directory[64];
extern char rig_name[96];

struct side {
    struct interop_runtime *runtime;
    struct memory memory;
    struct memory host;
    void *stream;
    struct pool locked; /* holds `notes` */
    struct notes {
        struct interop_comparison comparison;
        _Atomic uint32_t gate;
    } * notes;
};

/* The two sides that most tests need, with `publisher` on the first. */
extern struct side near, far;
extern struct interop_publisher *publisher;

/* A test case with a directory. It fails if a descriptor leaks. */
TCase *rig_case(Suite *suite, const char *name);
/* Opens `near` and `far`. `far_option` is a plugin's, or NULL. */
void rig_open(const char *memory, const char *far_option);

void side_open(struct side *side, const char *memory, const char *option);
void side_close(struct side *side);
/* Holds up the side's stream until side_open_gate(), as a slow kernel would. */
void side_close_gate(struct side *side);
void side_open_gate(struct side *side);
void side_finish(struct side *side);

/* These fill in what the request leaves out. */
int side_publish(struct side *side, struct interop_publisher_request request,
                 struct interop_publisher **made);
int side_subscribe(struct side *side, struct interop_subscriber_request request,
                   struct interop_subscriber **made);
struct interop_subscriber *subscribe(enum interop_delivery delivery,
                                     enum interop_share_policy policy);
struct interop_share_route route_of(struct interop_subscriber *subscriber);

struct interop_tensor frame_tensor(uint64_t sequence);
/* Queues the pattern on the side's stream. */
void side_fill(struct side *side, uint64_t address, uint64_t sequence);
struct interop_buffer *write_frame(struct side *side, struct interop_publisher *owner,
                                   uint64_t sequence);
void send_frame(uint64_t sequence);
/* Wraps the first frame of `own` as it is, and publishes it. */
void send_own(const struct pool *own, uint64_t sequence, void *stream);
struct interop_buffer *receive_frame(struct interop_subscriber *subscriber);
/* Queues a comparison, whose result side_bad_bytes() waits for. Returns what reading did. */
int side_check(struct side *side, struct interop_buffer *buffer);
uint64_t side_bad_bytes(struct side *side);
/* Checks it on `far`, and releases it. */
void expect_frame(struct interop_buffer *buffer, uint64_t sequence);

/* Runs `body` in a child that dies with us. Call it while this process has one thread. */
pid_t spawn(void (*body)(void *context), void *context);
void kill_child(pid_t child);
void join_child(pid_t child);
/* Zeroed, and shared with children. */
void *shared_page(void);

/* As assert_ok(), but it tells Check nothing on success, so any thread or child may use it. */
#define must(call) rig_require((call), #call)
void rig_require(int status, const char *call);

#define assert_fails(call, code, part)                                                             \
    do {                                                                                           \
        ck_assert_int_eq((call), (code));                                                          \
        assert_contains(error.message, (part));                                                    \
    } while (0)

#define assert_soon(condition)                                                                     \
    do {                                                                                           \
        const uint64_t deadline_ = clock_deadline(PATIENCE_MS);                                    \
        while (!(condition)) {                                                                     \
            if (clock_now_ns() > deadline_)                                                        \
                ck_abort_msg("never true: %s", #condition);                                        \
            clock_sleep_ns(100000);                                                                \
        }                                                                                          \
    } while (0)

#endif
