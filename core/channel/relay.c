/* SPDX-License-Identifier: MIT */
#include "channel/relay.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"

#define IDLE_MS 1000

static struct relay_job *job_at(struct relay *relay, uint32_t number)
{
    return &relay->jobs[number % INTEROP_CHANNEL_MAX_DEPTH];
}

static void run_job(const struct relay *relay, struct relay_job *job)
{
    const struct route *route = relay->route;
    turn_begin(relay->turn);
    job->status = CALL_HOOK(&job->error, &route->hooks, transfer, route->handle, job->pin);
    turn_end(relay->turn);
    job->timestamp_ns = clock_now_ns();
}

static void *run(void *context)
{
    struct relay *relay = context;
    for (uint32_t next = 0; !relay->stopping;) {
        if (next == relay->submitted) {
            doorbell_wait(&relay->doorbell, -1, IDLE_MS);
            continue;
        }
        run_job(relay, job_at(relay, next));
        relay->completed = ++next;
        doorbell_ring(relay->listener);
    }
    return NULL;
}

int relay_start(struct relay *relay, const struct route *route, struct turn *turn,
                struct doorbell *listener, struct interop_error *error)
{
    *relay = (struct relay){.route = route, .turn = turn, .listener = listener};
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

void relay_submit(struct relay *relay, void *pin)
{
    job_at(relay, relay->submitted)->pin = pin;
    relay->submitted++;
    doorbell_ring(&relay->doorbell);
}

const struct relay_job *relay_complete(struct relay *relay)
{
    return relay->collected == relay->completed ? NULL : job_at(relay, relay->collected++);
}
