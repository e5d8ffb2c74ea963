/* SPDX-License-Identifier: MIT */
/* Lists the proved cards and the live shares, for gst-device-monitor-1.0 and its like. */
#include "caps.h"
#include "elements.h"
#include "options.h"

#include <interop/share.h>
#include <interop/survey.h>

/* A provider has no properties that a monitor could set. */
#define OPTIONS_VARIABLE "GST_INTEROP_OPTIONS"

typedef struct {
    GstDevice parent;
    char *options; /* or NULL */
} GstInteropDevice;
typedef GstDeviceClass GstInteropDeviceClass;
static GType gst_interop_device_get_type(void);
G_DEFINE_TYPE(GstInteropDevice, gst_interop_device, GST_TYPE_DEVICE)

static GstElement *create_element(GstDevice *device, const gchar *name)
{
    g_autoptr(GstStructure) properties = gst_device_get_properties(device);
    GstElement *element = gst_element_factory_make(
        gst_device_has_classes(device, "Source") ? "interopsrc" : "interopsink", name);
    if (element)
        g_object_set(element, "location", gst_structure_get_string(properties, "location"),
                     "options", ((GstInteropDevice *)device)->options, NULL);
    return element;
}

static void finalize_device(GObject *object)
{
    g_free(((GstInteropDevice *)object)->options);
    G_OBJECT_CLASS(gst_interop_device_parent_class)->finalize(object);
}

static void gst_interop_device_class_init(GstInteropDeviceClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize_device;
    class->create_element = create_element;
}

static void gst_interop_device_init(GstInteropDevice *device)
{
    (void)device;
}

/* `video` has no size if it is unknown. It takes over the properties. */
static GstInteropDevice *device_new(const char *name, bool is_source,
                                    const struct interop_video *video, GstStructure *properties)
{
    g_autoptr(GstCaps) caps = video->size ? caps_from_video(video) : caps_template();
    GstInteropDevice *device = g_object_new(
        gst_interop_device_get_type(), "display-name", name, "device-class",
        is_source ? "Video/Source" : "Video/Sink", "caps", caps, "properties", properties, NULL);
    gst_structure_free(properties);
    return device;
}

/* NULL unless the path's rung has delivered by content. */
static GstInteropDevice *card_new(const struct interop_path_report *path)
{
    const struct interop_device_report *card = path->device;
    const struct interop_rung_report *rung = NULL;
    struct interop_video video = {0};
    for (size_t i = 0; i < path->rung_count; i++)
        if (path->rungs[i]->rung == path->selected)
            rung = path->rungs[i];
    if (!rung || card->kind != INTEROP_DEVICE_CAPTURE_CARD)
        return NULL;
    const bool is_source = path->direction == INTEROP_CAPTURE;
    if (is_source)
        interop_video_from_format(&video, &rung->format);
    g_autofree char *location = g_strconcat("device:", card->id, NULL);
    g_autofree char *name = g_strdup_printf("%s (%s%s)", card->description, card->id,
                                            card->simulated ? ", simulated" : "");
    return device_new(name, is_source, &video,
                      gst_structure_new("interop", "location", G_TYPE_STRING, location, "rung",
                                        G_TYPE_STRING, interop_rung_name(rung->rung), "evidence",
                                        G_TYPE_STRING, interop_evidence_name(rung->evidence),
                                        "simulated", G_TYPE_BOOLEAN, card->simulated, NULL));
}

static int add_cards(GList **devices, struct interop_error *error)
{
    struct interop_report *report = NULL;
    struct options *options = options_parse(g_getenv(OPTIONS_VARIABLE), error);
    if (!options)
        return error->code;
    const struct interop_survey_request request = {
        .struct_size = sizeof request,
        .memories = (const char *const[]){"host", NULL},
        .require_verified = true,
        .drive_outputs = options_setting(options, "drive-outputs") != NULL,
    };
    const int status = interop_survey(options->runtime, &request, &report, error);
    for (size_t i = 0; status == 0 && i < report->path_count; i++) {
        GstInteropDevice *device = card_new(report->paths[i]);
        if (!device)
            continue;
        if (*options->plugin_options)
            device->options = g_strdup(options->plugin_options);
        *devices = g_list_append(*devices, device);
    }
    interop_report_destroy(report);
    options_unref(options);
    return status;
}

static int add_shares(GList **devices, struct interop_error *error)
{
    struct interop_share_list *list = NULL;
    const struct interop_share_info *share = NULL;
    const int status = interop_share_list_create(&list, error);
    for (uint32_t i = 0; status == 0 && (share = interop_share_list_at(list, i)); i++) {
        g_autofree char *location = g_strconcat("share:", share->name, NULL);
        GstStructure *properties = gst_structure_new("interop", "location", G_TYPE_STRING, location,
                                                     "memory", G_TYPE_STRING, share->memory, NULL);
        *devices = g_list_append(*devices, device_new(location, true, &share->video, properties));
    }
    interop_share_list_destroy(list);
    return status;
}

typedef GstDeviceProvider GstInteropDeviceProvider;
typedef GstDeviceProviderClass GstInteropDeviceProviderClass;
G_DEFINE_TYPE(GstInteropDeviceProvider, gst_interop_device_provider, GST_TYPE_DEVICE_PROVIDER)

static GList *probe(GstDeviceProvider *provider)
{
    struct interop_error error;
    GList *devices = NULL;
    if (add_cards(&devices, &error) != 0)
        GST_ERROR_OBJECT(provider, "cannot list the cards: %s", error.message);
    if (add_shares(&devices, &error) != 0)
        GST_ERROR_OBJECT(provider, "cannot list the shares: %s", error.message);
    return devices;
}

static void gst_interop_device_provider_class_init(GstInteropDeviceProviderClass *class)
{
    class->probe = probe;
    gst_device_provider_class_set_static_metadata(
        class, "interop device provider", "Source/Sink/Video",
        "Lists the proved cards and the live shares", AUTHOR);
}

static void gst_interop_device_provider_init(GstInteropDeviceProvider *provider)
{
    (void)provider;
}
