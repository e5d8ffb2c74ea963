/* SPDX-License-Identifier: MIT */
/*
 * The GPU polls for a receiver's frames and runs a workload on each, with no CPU call per frame.
 *
 * While a loop runs, it slows every other process on that GPU, and whatever in this process
 * synchronises the device (a free, a module load) waits for its end. Prepare all that first.
 *
 * Call start, stop and destroy from one thread at a time, and likewise acquire and release. The
 * rest may be called from any. Frames are counted in the receiver's stats.
 */
#ifndef INTEROP_ROCE_RESIDENT_H
#define INTEROP_ROCE_RESIDENT_H

#include <interop/plugin_resident.h>
#include <interop/roce.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The graphs run on every turn of the loop, and read the slot's `ready` themselves. It is faster.
 */
#define INTEROP_ROCE_UNGUARDED 0x1U

struct interop_roce_resident;

/* Native graphs (CUgraph, cudaGraph_t). They stay the caller's, to destroy once create returns. */
struct interop_roce_graphs {
    void *workload; /* the frame is held while it runs */
    void *epilogue; /* optional: reads the slot's `verdict`, and no longer the frame */
};

struct interop_roce_resident_request {
    uint32_t struct_size;
    uint32_t flags; /* INTEROP_ROCE_UNGUARDED */
    /*
     * Called once, in the GPU's context, with the address of its struct interop_resident_slot.
     * Returns 0 or a negative errno. Without it, or with no workload, frames go to acquire.
     */
    int (*build)(void *context, uint64_t slot, struct interop_roce_graphs *graphs,
                 struct interop_error *error);
    void *context;
    /* The loop ends by itself: */
    uint64_t frame_limit;      /* after so many good frames; default: never */
    uint32_t idle_timeout_ms;  /* after so long with none; default: never */
    uint32_t stall_timeout_ms; /* when this process has not run for so long; default: 5000 */
};

/*
 * For a receiver opened with INTEROP_ROCE_RESIDENT. Fails with -EOPNOTSUPP if its memory has no
 * such loop, and -EALREADY if it has one. Release with interop_roce_resident_destroy(), before
 * the receiver.
 */
int interop_roce_resident_create(struct interop_roce_receiver *receiver,
                                 const struct interop_roce_resident_request *request,
                                 struct interop_roce_resident **resident,
                                 struct interop_error *error);
/* Stops it. If a workload never ends, what the GPU may still touch is leaked. */
void interop_roce_resident_destroy(struct interop_roce_resident *resident);

/*
 * One line on whose queue the GPU polls, and on what that path has been proved. It never changes.
 */
const char *interop_roce_resident_describe(const struct interop_roce_resident *resident);

/* Starts the loop, then the sensor. -EALREADY unless it is new or has been stopped. */
int interop_roce_resident_start(struct interop_roce_resident *resident,
                                struct interop_error *error);
/*
 * Waits for the loop to end. 0: it was stopped or reached its limit. -ETIMEDOUT: it still runs.
 * -ETIME: it was idle, and the message is the diagnosis. -ECANCELED: this process stalled.
 * Any other error is the queue's, the transport's or the workload's.
 */
int interop_roce_resident_wait(struct interop_roce_resident *resident, uint32_t timeout_ms,
                               struct interop_error *error);
/*
 * Stops the sensor, then the loop, which lets a workload in progress end. Returns as wait does,
 * and -EBUSY if the workload outlasts the runtime's timeout. Harmless if it has been stopped.
 */
int interop_roce_resident_stop(struct interop_roce_resident *resident, struct interop_error *error);

/*
 * For a loop with no workload: as interop_roce_receiver_acquire() and _release(), but the GPU
 * judges and chooses, and one frame is held at a time, until its last reference goes. Both give
 * -ESHUTDOWN once it has stopped.
 */
int interop_roce_resident_acquire(struct interop_roce_resident *resident, uint32_t timeout_ms,
                                  const struct interop_frame **frame, struct interop_error *error);
int interop_roce_resident_release(struct interop_roce_resident *resident,
                                  const struct interop_frame *frame, struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
