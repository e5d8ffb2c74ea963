/* SPDX-License-Identifier: MIT */
#include "interruption.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"
#include "plugin/services.h"
#include "survey/record.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define LONGEST_UNWINDING_SECONDS 10

static sigset_t awaited;
static atomic_uint stages_entered;
static atomic_bool is_in_core; /* in a stage that takes its time with the frame, and ends */

void interruption_note_stage(enum stage stage)
{
    atomic_fetch_add(&stages_entered, 1);
    atomic_store(&is_in_core,
                 stage == STAGE_ALLOCATE || stage == STAGE_SEED || stage == STAGE_COMPARE);
}

void interruption_kill_group(void)
{
    kill(-getpid(), SIGKILL);
    _exit(EXIT_FAILURE);
}

static void on_crash(int number)
{
    (void)number;
    interruption_kill_group();
}

static void *watch(void *context)
{
    static const int crashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    const struct sigaction kill_group = {.sa_handler = on_crash};
    int number = 0;
    (void)context;
    sigwait(&awaited, &number);
    /* From here on, no survey may be left to read what it prints, or to clean up after it. */
    (void)signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &kill_group, NULL);
    services_interrupt();
    (void)signal(SIGTERM, SIG_IGN);
    kill(-getpid(), SIGTERM);
    for (int second = 0; second < LONGEST_UNWINDING_SECONDS; second++) {
        const unsigned before = atomic_load(&stages_entered);
        clock_sleep_ns(NS_PER_SECOND);
        if (atomic_load(&stages_entered) == before && !atomic_load(&is_in_core))
            break;
    }
    interruption_kill_group();
}

void interruption_watch(void)
{
    pthread_t thread;
    sigemptyset(&awaited);
    sigaddset(&awaited, WORKER_INTERRUPT_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    const bool watches = thread_start(&thread, "interruption", watch, NULL, NULL) == 0;
    if (watches)
        pthread_detach(thread);
    /* If the survey is gone already, its socket says so before any plugin runs. */
    prctl(PR_SET_PDEATHSIG, watches ? WORKER_INTERRUPT_SIGNAL : SIGKILL);
}
