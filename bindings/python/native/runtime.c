/* SPDX-License-Identifier: MIT */
/* Runtimes, their memories, the probe and the list of shares. */
#include "handle.h"

#include <interop/report.h>
#include <interop/share.h>

static void destroy_runtime(void *runtime)
{
    interop_runtime_destroy(runtime);
}

static void close_memory(void *memory)
{
    interop_memory_close(memory);
}

const struct handle_kind runtime_kind = {.name = "runtime", .destroy = destroy_runtime};
const struct handle_kind memory_kind = {.name = "memory", .destroy = close_memory};

static int set_each(struct interop_runtime *runtime, PyObject *tuple,
                    int (*set)(struct interop_runtime *, const char *, struct interop_error *),
                    struct interop_error *error)
{
    const char **strings = strings_of(tuple);
    int status = strings ? 0 : -EINVAL;
    for (const char **each = strings; status == 0 && *each; each++)
        status = set(runtime, *each, error);
    free((void *)strings);
    return status;
}

static PyObject *runtime_create(PyObject *module, PyObject *arguments)
{
    struct interop_error error = {0};
    struct interop_runtime *runtime = NULL;
    const char *package = NULL;
    PyObject *options = NULL;
    PyObject *paths = NULL;
    unsigned timeout_ms = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "yOOI", &package, &options, &paths, &timeout_ms))
        return NULL;
    int status = interop_runtime_create(&runtime, &error);
    if (status == 0)
        status = interop_runtime_trust_directory(runtime, package, &error);
    if (status == 0)
        status = set_each(runtime, options, interop_runtime_set_option, &error);
    if (status == 0)
        status = set_each(runtime, paths, interop_runtime_add_plugin_path, &error);
    if (status != 0) {
        interop_runtime_destroy(runtime);
        return raise_failure(&error);
    }
    interop_runtime_set_timeout(runtime, timeout_ms);
    interop_runtime_set_log(runtime, log_message, NULL);
    return handle_new(&runtime_kind, runtime, NULL);
}

static PyObject *memory_open(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct interop_runtime *runtime = NULL;
    struct interop_memory *memory = NULL;
    const char *id = NULL;
    int status = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&s", to_runtime, &runtime, &id))
        return NULL;
    WITHOUT_GIL(status = interop_memory_open(runtime, id, &memory, &error));
    return handle_or_raise(status, &memory_kind, memory, PyTuple_GetItem(arguments, 0), &error);
}

static int survey_to_json(struct interop_runtime *runtime,
                          const struct interop_survey_request *request, enum interop_rung required,
                          char **text, struct interop_error *error)
{
    struct interop_report *report = NULL;
    int status = interop_survey(runtime, request, &report, error);
    if (status == 0 && required)
        status = interop_report_require(report, request, required, error);
    if (status == 0)
        status = interop_report_to_json(report, text, error);
    interop_report_destroy(report);
    return status;
}

static PyObject *survey(PyObject *module, PyObject *arguments)
{
    struct interop_error error = {0};
    struct interop_runtime *runtime = NULL;
    struct interop_video video;
    PyObject *lists[2];
    int direction = 0;
    int required = 0;
    int on[4];
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&OOO&iipppp", to_runtime, &runtime, &lists[0], &lists[1],
                          to_video, &video, &direction, &required, &on[0], &on[1], &on[2], &on[3]))
        return NULL;
    const char **devices = strings_of(lists[0]);
    const char **memories = devices ? strings_of(lists[1]) : NULL;
    char *text = NULL;
    int status = -EINVAL;
    if (memories) {
        struct interop_survey_request request = {
            .struct_size = sizeof request,
            .devices = *devices ? devices : NULL,
            .memories = *memories ? memories : NULL,
            .direction = (enum interop_direction)direction,
            .quick = on[0],
            .passive = on[1],
            .require_verified = on[2],
            .drive_outputs = on[3],
            .video = video,
            .cancelled = signal_has_raised,
        };
        WITHOUT_GIL(status = survey_to_json(runtime, &request, required, &text, &error));
    }
    free((void *)memories);
    free((void *)devices);
    return text_or_raise(status, text, &error);
}

static int shares_to_json(char **text, struct interop_error *error)
{
    struct interop_share_list *list = NULL;
    int status = interop_share_list_create(&list, error);
    if (status == 0)
        status = interop_share_list_to_json(list, text, error);
    interop_share_list_destroy(list);
    return status;
}

static PyObject *shares(PyObject *module, PyObject *unused)
{
    struct interop_error error;
    char *text = NULL;
    int status = 0;
    (void)module, (void)unused;
    WITHOUT_GIL(status = shares_to_json(&text, &error));
    return text_or_raise(status, text, &error);
}

PyMethodDef runtime_functions[] = {
    {"runtime_create", runtime_create, METH_VARARGS, NULL},
    {"memory_open", memory_open, METH_VARARGS, NULL},
    {"survey", survey, METH_VARARGS, NULL},
    {"shares", shares, METH_NOARGS, NULL},
    {0},
};
