/* SPDX-License-Identifier: MIT */
/* What cannot run is blamed on the machine. These rules make sure that the plugin has not erred. */
#include "conformance/rig.h"
#include "conformance/rules.h"

/* A missing driver or device is for start() to report. */
bool examine_unready_plugin(struct exam *exam)
{
    stage_enter(exam->observer, STAGE_START_PLUGIN);
    if (plugin_start(exam->plugin, &exam->error) != 0)
        return exam_not_applicable(exam);
    return examine_listing(exam) && exam_not_applicable(exam);
}

/* A route mends a hook's bad answer, so a spy takes it first. A worker runs one exam at a time. */
static struct {
    struct exam *exam;
    struct interop_registrar_ops hooks;
    bool opened;
} spy;

static int32_t spy_on_open(void *plugin, const struct interop_open_request *request,
                           struct interop_open_reply *reply, struct interop_error *error)
{
    const int32_t status = spy.hooks.open(plugin, request, reply, error);
    spy.opened = status == 0;
    if (status != 0)
        (void)exam_expect_refusal(spy.exam, "open()", status, error);
    return status;
}

static int32_t spy_on_pin(void *handle, const struct interop_region *region, void **pin,
                          struct interop_error *error)
{
    const int32_t status = spy.hooks.pin(handle, region, pin, error);
    if (status != 0)
        (void)exam_expect_refusal(spy.exam, "pin()", status, error);
    return status;
}

bool examine_unreached_route(struct exam *exam)
{
    struct interop_registrar_ops *hooks = &exam->plugin->registrar;
    struct rig rig = {0};
    spy.exam = exam;
    spy.hooks = *hooks;
    spy.opened = false;
    hooks->open = spy_on_open;
    hooks->pin = spy_on_pin;
    if (rig_open_device(exam, &rig, &exam->subject->format, 1) == 0)
        (void)rig_pin(exam, &rig, &rig.frames);
    else if (spy.opened)
        (void)exam_broken(exam, "open() returned 0, but %s", exam->error.message);
    rig_close(&rig);
    *hooks = spy.hooks;
    return exam_not_applicable(exam);
}
