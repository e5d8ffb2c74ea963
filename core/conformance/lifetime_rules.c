/* SPDX-License-Identifier: MIT */
/* What a plugin and its devices take, they give back. */
#include "base/clock.h"
#include "conformance/census.h"
#include "conformance/rig.h"
#include "conformance/rules.h"

#define MOST_PIN_ROUNDS 300U
#define MOST_PINNING_MS 1000U

static bool restart_once(struct exam *exam, void *context, uint32_t index)
{
    (void)context;
    (void)index;
    const struct plugin *plugin = exam->plugin;
    void *state = NULL;
    stage_enter(exam->observer, STAGE_START_PLUGIN);
    if (!exam_expect(exam,
                     CALL_HOOK(&exam->error, &plugin->descriptor, start, &plugin->host, &state),
                     "start() of a second instance"))
        return false;
    stage_enter(exam->observer, STAGE_STOP_PLUGIN);
    if (plugin->descriptor.stop)
        plugin->descriptor.stop(state);
    return true;
}

bool examine_restart(struct exam *exam)
{
    return census_watch(exam, "start() and stop()", restart_once, NULL);
}

/* The first failure may be the machine's: a device in use, or a driver that cannot pin. */
static bool fail_round(struct exam *exam, uint32_t index)
{
    if (exam_blames_signal(exam, exam->error.code))
        return false;
    if (index > 0)
        return exam_broken(exam, "it worked at first, and failed in round %u: %s", index + 1,
                           exam->error.message);
    return exam_not_run(exam, "%s", exam->error.message);
}

/* A driver that cannot see its signal only times out. An input that can be loaded needs none. */
static bool lacks_signal(struct exam *exam, const struct rig *rig, int status)
{
    if (status == -ETIMEDOUT && exam_is_capture(exam) && !rig->route.hooks.load) {
        exam_conclude(exam, INTEROP_CHECK_NOT_RUN, "the input seems to have no signal: %s",
                      exam->error.message);
        return true;
    }
    return exam_blames_signal(exam, status);
}

static bool reopen_once(struct exam *exam, void *context, uint32_t index)
{
    bool *transfers = context;
    struct rig rig = {0};
    const bool opened = rig_open(exam, &rig, &exam->subject->format, 1) == 0;
    bool has_no_signal = false;
    if (opened && *transfers && rig.route.hooks.transfer && rig_fill(exam, &rig, 0, index + 1)) {
        stage_enter(exam->observer, STAGE_TRANSFER);
        const int status = route_transfer(&rig.route, 0, &exam->error);
        *transfers = status == 0;
        has_no_signal = lacks_signal(exam, &rig, status);
    }
    rig_close(&rig);
    exam->outcome->out_of_reach = has_no_signal || (!opened && index == 0);
    return !has_no_signal && (opened || fail_round(exam, index));
}

bool examine_reopen(struct exam *exam)
{
    /* A transfer that fails is for the delivery rule to name, and may take a whole timeout. */
    bool transfers = true;
    return census_watch(exam, "open(), pin(), transfer(), unpin() and close()", reopen_once,
                        &transfers);
}

/* Every round has frames of its own, and all stay allocated: freeing one would unlock it. */
struct pinning {
    struct rig rig;
    struct pool frames[CENSUS_ROUNDS];
};

static bool pin_once(struct exam *exam, void *context, uint32_t index)
{
    struct pinning *pinning = context;
    struct interop_verdict failure = {0};
    const int status =
        route_attach(&pinning->rig.route, &pinning->frames[index % CENSUS_ROUNDS], &failure);
    route_detach(&pinning->rig.route);
    exam->error = failure.error;
    return status == 0 || fail_round(exam, index);
}

/* An SDK's table of locks shows in no census, but it fills. */
static bool pins_last(struct exam *exam, struct pinning *pinning)
{
    const uint64_t deadline = clock_deadline(MOST_PINNING_MS);
    bool kept = census_watch(exam, "pin() and unpin()", pin_once, pinning);
    for (uint32_t i = CENSUS_ROUNDS; kept && i < MOST_PIN_ROUNDS && clock_now_ns() < deadline; i++)
        kept = pin_once(exam, pinning, i);
    return kept;
}

bool examine_pin_balance(struct exam *exam)
{
    struct pinning pinning = {0};
    struct rig *rig = &pinning.rig;
    int status = rig_open_device(exam, rig, &exam->subject->format, 1);
    stage_enter(exam->observer, STAGE_ALLOCATE);
    for (uint32_t i = 0; status == 0 && i < CENSUS_ROUNDS; i++)
        status = pool_create(&pinning.frames[i], &rig->memory, rig->route.format.size, 1,
                             route_allocate_flags(exam->subject->rung), &exam->error);
    const bool kept = status == 0 ? pins_last(exam, &pinning) : fail_round(exam, 0);
    route_close(&rig->route);
    for (uint32_t i = 0; i < CENSUS_ROUNDS; i++)
        pool_destroy(&pinning.frames[i]);
    rig_close(rig);
    return kept;
}
