/* SPDX-License-Identifier: MIT */
#include "survey/survey.h"

#include "base/error.h"
#include "base/macros.h"
#include "plugin/plugin.h"
#include "survey/result.h"

#include <string.h>
#include <strings.h>

/* Of a plugin that is surveyed on request, and has not been started. */
#define PUT_OFF 1
#define DETECTED 2

/* One plugin's lists. They join the report only if the plugin gets to their end. */
struct listing {
    struct survey *survey;
    const char *plugin;
    size_t device_count;
    const struct interop_device_report *const *devices;
    size_t memory_count;
    const struct interop_memory_report *const *memories;
    const char *repeated_id;
    bool is_on_request;
    bool is_unrequested;
};

static struct interop_memory_report describe(struct listing *listing,
                                             struct interop_identity identity)
{
    struct arena *arena = listing->survey->arena;
    char id[ID_SIZE];
    identity_clean(&identity);
    text_format(id, sizeof id, "%s:%s", listing->plugin, identity.name);
    return (struct interop_memory_report){
        .id = arena_text(arena, id),
        .description = arena_text(arena, identity.description),
        .driver = arena_text(arena, identity.driver),
        .pci_address = arena_text(arena, identity.pci_address),
        .uuid = arena_text(arena, identity.uuid),
        .simulated = identity.flags & INTEROP_SIMULATED,
    };
}

static void add_device(struct listing *listing, const struct interop_device_info *info)
{
    struct survey_device *device = arena_allocate(listing->survey->arena, sizeof *device);
    if (!device)
        return;
    const struct interop_memory_report common = describe(listing, info->identity);
    const enum interop_device_kind kind = (enum interop_device_kind)info->kind;
    device->playout_rungs = info->playout_rungs;
    device->capture_rungs = info->capture_rungs;
    device->report = (struct interop_device_report){
        .id = common.id,
        .description = common.description,
        .driver = common.driver,
        .pci_address = common.pci_address,
        .uuid = common.uuid,
        .kind = interop_device_kind_name(kind) ? kind : INTEROP_DEVICE_OTHER,
        .simulated = common.simulated,
        .on_air = info->identity.flags & INTEROP_ON_AIR,
    };
    for (size_t i = 0; i < listing->device_count; i++)
        if (strcmp(listing->devices[i]->id, common.id) == 0)
            listing->repeated_id = common.id;
    ARENA_APPEND(listing->survey->arena, listing->devices, listing->device_count, &device->report);
}

static void add_memory(struct listing *listing, const struct interop_memory_info *info)
{
    struct interop_memory_report *memory = arena_allocate(listing->survey->arena, sizeof *memory);
    if (!memory)
        return;
    *memory = describe(listing, info->identity);
    for (size_t i = 0; i < listing->memory_count; i++)
        if (strcmp(listing->memories[i]->id, memory->id) == 0)
            listing->repeated_id = memory->id;
    ARENA_APPEND(listing->survey->arena, listing->memories, listing->memory_count, memory);
}

static void add_entry(void *context, const struct record *record)
{
    struct listing *listing = context;
    const bool is_device = record->type == RECORD_DEVICE;
    const uint32_t flags = (is_device ? record->device.identity : record->memory.identity).flags;
    if (listing->is_unrequested && (flags & INTEROP_ON_REQUEST))
        return;
    if (is_device)
        add_device(listing, &record->device);
    else
        add_memory(listing, &record->memory);
}

static void forget_entries(void *context)
{
    struct listing *listing = context;
    listing->device_count = listing->memory_count = 0;
    listing->devices = NULL;
    listing->memories = NULL;
    listing->repeated_id = NULL;
}

static bool has_gpu(const struct interop_report *report, size_t device_count, const char *uuid)
{
    for (size_t i = 0; i < device_count; i++)
        if (uuid_equal(report->devices[i]->uuid, uuid))
            return true;
    return false;
}

/* A plugin that is surveyed on request adds a GPU that another offers only if it is named. */
static bool is_wanted(const struct listing *listing, size_t earlier, const char *id,
                      const char *uuid)
{
    const struct interop_survey_request *request = &listing->survey->request;
    return !listing->is_on_request || !has_gpu(listing->survey->report, earlier, uuid) ||
           text_list_contains(request->devices, id) || text_list_contains(request->memories, id);
}

static void adopt(const struct listing *listing)
{
    struct interop_report *report = listing->survey->report;
    struct arena *arena = listing->survey->arena;
    const size_t earlier = report->device_count;
    for (size_t i = 0; i < listing->device_count; i++)
        if (is_wanted(listing, earlier, listing->devices[i]->id, listing->devices[i]->uuid))
            ARENA_APPEND(arena, report->devices, report->device_count, listing->devices[i]);
    for (size_t i = 0; i < listing->memory_count; i++)
        if (is_wanted(listing, earlier, listing->memories[i]->id, listing->memories[i]->uuid))
            ARENA_APPEND(arena, report->memories, report->memory_count, listing->memories[i]);
}

static enum interop_plugin_condition condition_of(int status)
{
    static const struct {
        int status;
        enum interop_plugin_condition condition;
    } conditions[] = {
        {0, INTEROP_CONDITION_READY},
        {-ELIBACC, INTEROP_CONDITION_NO_DRIVER},
        {-ELIBBAD, INTEROP_CONDITION_STUB_LIBRARY},
        {-EPROTO, INTEROP_CONDITION_DRIVER_TOO_OLD},
        {-ENODEV, INTEROP_CONDITION_NO_DEVICE},
    };
    for (size_t i = 0; i < COUNT_OF(conditions); i++)
        if (conditions[i].status == status)
            return conditions[i].condition;
    return INTEROP_CONDITION_FAILED;
}

static int take_inspection(struct listing *listing, struct worker_reply *reply,
                           struct interop_plugin_report *plugin, struct interop_error *error)
{
    struct survey *survey = listing->survey;
    struct inspection *inspection = &reply->result.inspection;
    char text[TEXT_LINE_SIZE];
    text_clean(text, sizeof text, inspection->version, sizeof inspection->version);
    plugin->version = arena_text(survey->arena, text);
    if (inspection->status == 0 && listing->repeated_id)
        inspection->status =
            error_set(&inspection->error, -EEXIST, "it lists %s twice", listing->repeated_id);
    text_clean(text, sizeof text, inspection->status ? inspection->error.message : "",
               sizeof inspection->error.message);
    if (inspection->loaded && !inspection->started && inspection->status == -EINVAL)
        return error_set(error, -EINVAL, "%s", text);

    text_append(text, sizeof text, "; ", reply->what);
    plugin->reason = arena_text(survey->arena, text);
    if (!inspection->loaded) {
        /* Its constructors may have run, and left threads that the next plugin is blamed for. */
        worker_stop(&survey->worker);
        return 0;
    }
    plugin->status = INTEROP_PLUGIN_LOADED;
    plugin->condition = condition_of(inspection->status);
    listing->is_on_request = inspection->is_on_request;
    if (inspection->status == 0)
        adopt(listing);
    return 0;
}

/* Returns PUT_OFF or DETECTED for a plugin that RECORD_DISCOVER has left alone. */
static int inspect(struct survey *survey, struct interop_plugin_report *plugin,
                   enum record_type type, struct interop_error *error)
{
    struct listing listing = {
        .survey = survey, .plugin = plugin->name, .is_unrequested = plugin->unrequested};
    const struct worker_listener listener = {add_entry, forget_entries, &listing};
    struct record command;
    struct worker_reply reply;
    memset(&command, 0, sizeof command);
    command.type = type;
    text_format(command.plugin, sizeof command.plugin, "%s", plugin->name);
    const int status = worker_run(&survey->worker, &command, &listener, &reply, error);
    if (status != 0)
        return status;
    if (reply.fate == WORKER_ANSWERED && type == RECORD_DISCOVER &&
        reply.result.inspection.is_on_request)
        return reply.result.inspection.has_detected ? DETECTED : PUT_OFF;
    if (reply.fate == WORKER_ANSWERED)
        return take_inspection(&listing, &reply, plugin, error);
    plugin->status =
        reply.fate == WORKER_CRASHED ? INTEROP_PLUGIN_CRASHED : INTEROP_PLUGIN_TIMED_OUT;
    plugin->reason = arena_text(survey->arena, reply.what);
    return 0;
}

static bool names_plugin(const char *const *ids, const char *plugin)
{
    for (; ids && *ids; ids++)
        if (survey_id_has_plugin(*ids, plugin))
            return true;
    return false;
}

static bool have_plugins(const struct search *search, const char *const *ids)
{
    for (; ids && *ids; ids++) {
        bool found = strcasecmp(*ids, HOST_MEMORY_ID) == 0;
        for (size_t i = 0; !found && i < search->candidate_count; i++)
            found = survey_id_has_plugin(*ids, search->candidates[i]->name);
        if (!found)
            return false;
    }
    return true;
}

/* An id that names no plugin is a mistake, and it takes every plugin to list the valid ones. */
static bool wants_every_plugin(const struct survey *survey)
{
    return !(survey->limits.flags & SURVEY_NAMED_PLUGINS_ONLY) ||
           !have_plugins(&survey->search, survey->request.devices) ||
           !have_plugins(&survey->search, survey->request.memories);
}

static bool is_named(const struct survey *survey, const char *plugin)
{
    return names_plugin(survey->request.devices, plugin) ||
           names_plugin(survey->request.memories, plugin);
}

static bool is_requested(const struct survey *survey, const char *plugin)
{
    return (survey->limits.flags & SURVEY_REQUESTS_ALL) || is_named(survey, plugin) ||
           runtime_option(survey->runtime, plugin, NULL);
}

static int add_plugin(struct survey *survey, const struct candidate *candidate,
                      enum record_type type, struct interop_error *error)
{
    struct arena *arena = survey->arena;
    struct interop_plugin_report *plugin = arena_allocate(arena, sizeof *plugin);
    if (!plugin)
        return error_no_memory(error);
    *plugin = (struct interop_plugin_report){
        .name = arena_text(arena, candidate->name),
        .file = arena_text(arena, candidate->file),
        .version = "",
        .status = INTEROP_PLUGIN_REFUSED,
        .reason = arena_text(arena, candidate->refusal),
        .unrequested = type == RECORD_INSPECT && !is_requested(survey, candidate->name),
    };
    const int status = candidate->refusal ? 0 : inspect(survey, plugin, type, error);
    if (status <= 0)
        ARENA_APPEND(arena, survey->report->plugins, survey->report->plugin_count, plugin);
    return status;
}

/* Those that are surveyed on request come last, once it is known which GPUs the others offer. */
static int add_plugins(struct survey *survey, struct interop_error *error)
{
    const struct search *search = &survey->search;
    const bool wants_all = wants_every_plugin(survey);
    const struct candidate *const *later = NULL;
    size_t later_count = 0;
    int status = 0;
    for (size_t i = 0; status == 0 && i < search->candidate_count; i++) {
        const struct candidate *candidate = search->candidates[i];
        if (wants_all || is_named(survey, candidate->name))
            status = add_plugin(survey, candidate, RECORD_DISCOVER, error);
        if (status == DETECTED || (status == PUT_OFF && is_requested(survey, candidate->name)))
            ARENA_APPEND(survey->arena, later, later_count, candidate);
        status = status > 0 ? 0 : status;
    }
    for (size_t i = 0; status == 0 && i < later_count; i++)
        status = add_plugin(survey, later[i], RECORD_INSPECT, error);
    return status;
}

int survey_discover(struct survey *survey, struct interop_error *error)
{
    static const struct interop_memory_report host = {
        HOST_MEMORY_ID, "host memory", "", "", "", false,
    };
    struct interop_report *report = survey->report;
    const struct search *search = &survey->search;
    int status = search_run(&survey->search, survey->runtime, error);
    survey->worker = (struct worker){
        .runtime = survey->runtime,
        .place_count = search->place_count,
        .places = search->places,
        .cancel = survey->limits.cancel,
    };
    for (size_t i = 0; i < search->place_count; i++)
        ARENA_APPEND(survey->arena, report->searched, report->searched_count,
                     arena_text(survey->arena, search->places[i]));
    ARENA_APPEND(survey->arena, report->memories, report->memory_count, &host);
    if (status == 0)
        status = add_plugins(survey, error);
    return status == 0 && survey->arena->failed ? error_no_memory(error) : status;
}
