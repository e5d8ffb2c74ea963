/* SPDX-License-Identifier: MIT */
/* An element's `options`: those of plugins, which choose a runtime, and the settings. */
#ifndef BINDINGS_GSTREAMER_OPTIONS_H
#define BINDINGS_GSTREAMER_OPTIONS_H

#include <gst/gst.h>
#include <interop/io.h>

GST_DEBUG_CATEGORY_EXTERN(interop_debug);
#define GST_CAT_DEFAULT interop_debug

/* Constant, and counted. */
struct options {
    struct interop_runtime *runtime; /* shared by all that have the same plugin options */
    char *plugin_options;            /* as options_parse() reads them */
    char **settings;
};

/* Reads words that are separated, and quoted, as in a shell. `text` may be NULL. */
struct options *options_parse(const char *text, struct interop_error *error);
struct options *options_ref(struct options *options);
/* NULL is harmless. */
void options_unref(struct options *options);

/* The last value of a setting, which is empty for a switch; or NULL. */
const char *options_setting(const struct options *options, const char *key);
bool options_state_format(const struct options *options);

/* Fills `error` as the library would. */
void set_error(struct interop_error *error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The same, and yields `code`. A macro, so that analysers see the value. */
#define fail(error, code, ...) (set_error((error), (code), __VA_ARGS__), (code))

#endif
