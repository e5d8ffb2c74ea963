/* SPDX-License-Identifier: MIT */
#include "channel/relay.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"

#define IDLE_MS 1000
#define QUICK_NS 3000

static struct relay_job *job_at(struct relay *relay, uint32_t number)
{
    return &relay->jobs[number % INTEROP_CHANNEL_MAX_DEPTH];
}

static void run_job(const struct relay *relay, struct relay_job *job)
{
    const struct route *route = relay->route;
    job->started_ns = clock_now_ns();
    turn_begin(relay->turn);
    job->status = CALL_HOOK(&job->error, &route->hooks, transfer, route->handle, job->pin);
    turn_end(relay->turn);
    job->timestamp_ns = clock_now_ns();
}

static void *run(void *context)
{
    struct relay *relay = context;
    while (!relay->stopping) {
        if (relay->to_do == 0) {
            doorbell_wait(&relay->doorbell, -1, IDLE_MS);
            continue;
        }
        run_job(relay, job_at(relay, relay->next++));
        relay->to_do--;
        relay->done++;
        doorbell_ring(relay->listener);
    }
    return NULL;
}

int relay_start(struct relay *relay, const struct route *route, struct turn *turn,
                struct doorbell *listener, bool caller_may_block, struct interop_error *error)
{
    *relay = (struct relay){
        .route = route, .turn = turn, .listener = listener, .caller_may_block = caller_may_block};
    int status = doorbell_init(&relay->doorbell, error);
    if (status == 0)
        status = thread_start(&relay->thread, "interop-dma", run, relay, error);
    if (status != 0)
        doorbell_destroy(&relay->doorbell);
    return status;
}

void relay_stop(struct relay *relay)
{
    relay->stopping = true;
    doorbell_ring(&relay->doorbell);
    pthread_join(relay->thread, NULL);
    doorbell_destroy(&relay->doorbell);
}

static void hand_over(struct relay *relay)
{
    if (relay->is_quick || relay->handed_over == relay->submitted)
        return;
    relay->to_do += relay->submitted - relay->handed_over;
    relay->handed_over = relay->submitted;
    doorbell_ring(&relay->doorbell);
}

void relay_submit(struct relay *relay, void *pin)
{
    job_at(relay, relay->submitted++)->pin = pin;
    hand_over(relay);
}

const struct relay_job *relay_complete(struct relay *relay)
{
    struct relay_job *job = job_at(relay, relay->collected);
    if (relay->collected == relay->handed_over) {
        run_job(relay, job);
        relay->next = ++relay->handed_over;
    } else if (relay->done > 0) {
        relay->done--;
    } else {
        return NULL;
    }
    relay->collected++;
    relay->is_quick = relay->caller_may_block && job->timestamp_ns - job->started_ns < QUICK_NS;
    hand_over(relay);
    return job;
}
