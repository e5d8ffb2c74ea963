/* SPDX-License-Identifier: MIT */
#include "options.h"

#include <errno.h>
#include <string.h>

/* Every struct options that exists. */
static GList *living;
G_LOCK_DEFINE_STATIC(living);

void set_error(struct interop_error *error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    *error = (struct interop_error){.code = code};
    g_strlcpy(error->message, text, sizeof error->message);
    /* The cut may have split a character. */
    const char *end = NULL;
    g_utf8_validate(error->message, -1, &end);
    error->message[end - error->message] = '\0';
}

static void log_line(void *context, enum interop_log_level level, const char *message)
{
    (void)context;
    GST_CAT_LEVEL_LOG(interop_debug,
                      level == INTEROP_LOG_WARNING ? GST_LEVEL_WARNING
                      : level == INTEROP_LOG_INFO  ? GST_LEVEL_INFO
                                                   : GST_LEVEL_DEBUG,
                      NULL, "%s", message);
}

static struct interop_runtime *runtime_in_use(const char *plugin_options)
{
    for (const GList *link = living; link; link = link->next) {
        const struct options *other = link->data;
        if (strcmp(other->plugin_options, plugin_options) == 0)
            return other->runtime;
    }
    return NULL;
}

static int make_runtime(struct options *options, char **assignments, struct interop_error *error)
{
    int status = interop_runtime_create(&options->runtime, error);
    if (status == 0)
        interop_runtime_set_log(options->runtime, log_line, NULL);
    for (; status == 0 && *assignments; assignments++)
        status = interop_runtime_set_option(options->runtime, *assignments, error);
    return status;
}

static char *quote_all(char **words)
{
    GString *text = g_string_new(NULL);
    for (; *words; words++) {
        g_autofree char *quoted = g_shell_quote(*words);
        g_string_append_printf(text, "%s%s", text->len ? " " : "",
                               strpbrk(*words, " \t\n\"'\\#") ? quoted : *words);
    }
    return g_string_free(text, FALSE);
}

struct options *options_parse(const char *text, struct interop_error *error)
{
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) problem = NULL;
    if (text && !g_shell_parse_argv(text, NULL, &words, &problem) &&
        problem->code != G_SHELL_ERROR_EMPTY_STRING) {
        set_error(error, -EINVAL, "options: %s", problem->message);
        return NULL;
    }
    g_autoptr(GStrvBuilder) for_plugins = g_strv_builder_new();
    g_autoptr(GStrvBuilder) settings = g_strv_builder_new();
    for (char **word = words; word && *word; word++)
        g_strv_builder_add((*word)[strcspn(*word, ".=")] == '.' ? for_plugins : settings, *word);
    g_auto(GStrv) assignments = g_strv_builder_end(for_plugins);

    struct options *options = g_atomic_rc_box_new0(struct options);
    options->plugin_options = quote_all(assignments);
    options->settings = g_strv_builder_end(settings);
    G_LOCK(living);
    options->runtime = runtime_in_use(options->plugin_options);
    const int status = options->runtime ? 0 : make_runtime(options, assignments, error);
    if (status == 0)
        living = g_list_prepend(living, options);
    G_UNLOCK(living);
    if (status == 0)
        return options;
    options_unref(options);
    return NULL;
}

struct options *options_ref(struct options *options)
{
    return g_atomic_rc_box_acquire(options);
}

static void clear(void *data)
{
    struct options *options = data;
    G_LOCK(living);
    living = g_list_remove(living, options);
    const bool is_last = runtime_in_use(options->plugin_options) != options->runtime;
    G_UNLOCK(living);
    if (is_last)
        interop_runtime_destroy(options->runtime);
    g_free(options->plugin_options);
    g_strfreev(options->settings);
}

void options_unref(struct options *options)
{
    if (options)
        g_atomic_rc_box_release_full(options, clear);
}

const char *options_setting(const struct options *options, const char *key)
{
    const char *value = NULL;
    for (char **setting = options->settings; *setting; setting++) {
        const size_t length = strcspn(*setting, "=");
        g_autofree char *its_key = g_strdelimit(g_strndup(*setting, length), "_", '-');
        if (strcmp(its_key, key) == 0)
            value = *setting + length + ((*setting)[length] == '=');
    }
    return value;
}

bool options_state_format(const struct options *options)
{
    return options_setting(options, "format") || options_setting(options, "frame-size");
}
