/* SPDX-License-Identifier: MIT */
#include "channel/transfer_thread.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"

#define IDLE_NS NS_PER_SECOND
#define QUICK_NS 3000

static struct transfer_job *job_at(struct transfer_thread *self, uint32_t number)
{
    return &self->jobs[number % INTEROP_CHANNEL_MAX_DEPTH];
}

static void run_job(const struct transfer_thread *self, struct transfer_job *job)
{
    const struct route *route = self->route;
    job->started_ns = clock_now_ns();
    device_lock_take(self->lock);
    job->status = CALL_HOOK(&job->error, &route->hooks, transfer, route->handle, job->pin);
    device_lock_give(self->lock);
    job->timestamp_ns = clock_now_ns();
}

static void *run(void *context)
{
    struct transfer_thread *self = context;
    while (!self->stopping) {
        if (self->to_do == 0) {
            doorbell_wait(&self->doorbell, -1, IDLE_NS);
            continue;
        }
        run_job(self, job_at(self, self->next++));
        self->to_do--;
        self->done++;
        doorbell_ring(self->listener);
    }
    return NULL;
}

int transfer_thread_start(struct transfer_thread *self, const struct route *route,
                          struct device_lock *lock, struct doorbell *listener,
                          bool caller_may_block, struct interop_error *error)
{
    *self = (struct transfer_thread){
        .route = route, .lock = lock, .listener = listener, .caller_may_block = caller_may_block};
    int status = doorbell_init(&self->doorbell, error);
    if (status == 0)
        status = thread_start(&self->thread, "interop-dma", run, self, error);
    if (status != 0)
        doorbell_destroy(&self->doorbell);
    return status;
}

void transfer_thread_stop(struct transfer_thread *self)
{
    self->stopping = true;
    doorbell_ring(&self->doorbell);
    pthread_join(self->thread, NULL);
    doorbell_destroy(&self->doorbell);
}

static void hand_over(struct transfer_thread *self)
{
    if (self->is_quick || self->handed_over == self->submitted)
        return;
    self->to_do += self->submitted - self->handed_over;
    self->handed_over = self->submitted;
    doorbell_ring(&self->doorbell);
}

void transfer_thread_submit(struct transfer_thread *self, void *pin)
{
    job_at(self, self->submitted++)->pin = pin;
    hand_over(self);
}

const struct transfer_job *transfer_thread_complete(struct transfer_thread *self)
{
    struct transfer_job *job = job_at(self, self->collected);
    if (self->collected == self->handed_over) {
        run_job(self, job);
        self->next = ++self->handed_over;
    } else if (self->done > 0) {
        self->done--;
    } else {
        return NULL;
    }
    self->collected++;
    self->is_quick = self->caller_may_block && job->timestamp_ns - job->started_ns < QUICK_NS;
    hand_over(self);
    return job;
}
