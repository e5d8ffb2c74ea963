/* SPDX-License-Identifier: MIT */
/* The resident loop's tests, on the simulated GPU. */
#include "roce/resident-rig.h"
#include "sim/resident.h"

const char *const gpu_memory = "sim:gpu";
const uint64_t gpu_marathon_frames = 1000;

static void count(uint64_t *counter)
{
    atomic_fetch_add((_Atomic uint64_t *)counter, 1);
}

static void check_frame(void *context, const struct interop_resident_slot *slot)
{
    const struct interop_span all = {0, tally->frame_size, tally->frame_size, 1};
    const uint64_t since = clock_now_ns();
    struct interop_comparison found = {0};
    count(slot->ready ? &tally->begun : &tally->idle_turns);
    if (!slot->ready)
        return;
    while (SHARED_LOAD(tally->is_gated) && clock_now_ns() - since < TALLY_GATE_NS)
        resident_pause(since);
    const int status =
        interop_memory_compare(context, slot->frame, &all, slot->sequence + 1, &found, NULL);
    tally->differs = status || found.bad_bytes;
}

static void count_verdict(void *context, const struct interop_resident_slot *slot)
{
    (void)context;
    if (slot->verdict == INTEROP_RESIDENT_OVERWRITTEN)
        count(&tally->overwritten);
    else if (slot->verdict == INTEROP_RESIDENT_INTACT)
        count(tally->differs ? &tally->corrupt : &tally->good);
}

int gpu_build(void *context, uint64_t slot, struct interop_roce_graphs *graphs,
              struct interop_error *failure)
{
    static struct sim_graph workload = {.run = check_frame};
    static struct sim_graph epilogue = {.run = count_verdict};
    (void)context, (void)slot, (void)failure;
    workload.context = receiver->memory;
    *graphs = (struct interop_roce_graphs){&workload, &epilogue};
    return 0;
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("resident");
    add_queue_tests(suite);
    add_checksum_tests(suite);
    add_forecast_tests(suite);
    add_life_tests(suite);
    return suite;
}
