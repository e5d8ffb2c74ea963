/* SPDX-License-Identifier: MIT */
#include "io/settings.h"

#include "base/error.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BOTH_ROLES (INTEROP_ROLE_SOURCE | INTEROP_ROLE_SINK)

static const struct interop_setting common[] = {
    {"format", BOTH_ROLES, "MODE:PIXELS", "the frame: 1080p59.94:v210, 1366x768:yuv420p", NULL, 0,
     0},
    {"frame-size", BOTH_ROLES, "BYTES", "a frame of plain bytes instead, up to 1 GiB", NULL, 1,
     INTEROP_MAX_FRAME_SIZE},
    {"stride", BOTH_ROLES, "BYTES", "from one row to the next, where rows are padded", NULL, 1,
     INTEROP_MAX_FRAME_SIZE},
    {"colorimetry", BOTH_ROLES, "NAME", "bt601, bt709, bt2020, bt2100-pq, bt2100-hlg or srgb", NULL,
     0, 0},
    {"memory", BOTH_ROLES, "ID", "where frames live, such as cuda:0 (default host)", NULL, 0, 0},
    {"depth", BOTH_ROLES, "N", "the frames in the pool", NULL, 1, INTEROP_POOL_MAX_DEPTH},
    {"rate", INTEROP_ROLE_SOURCE, "FPS", "pace the frames: 50, 59.94 or 60000/1001", NULL, 0, 0},
    {"check", BOTH_ROLES, "LEVEL", "how much of the content: off, sample (default) or full",
     (const char *const[]){"off", "sample", "full", NULL}, 0, 0},
    {"check-picture", INTEROP_ROLE_SOURCE, NULL, "flag the frames that are blank or frozen", NULL,
     0, 0},
    {0},
};

const struct interop_setting *interop_common_settings(void)
{
    return common;
}

static bool has_key(const char *text, size_t length, const char *key)
{
    for (size_t i = 0; i < length; i++)
        if ((text[i] == '_' ? '-' : text[i]) != key[i])
            return false;
    return key[length] == '\0';
}

static const struct interop_setting *find(const struct interop_setting *table, uint32_t role,
                                          const char *text, size_t length)
{
    for (; table && table->key; table++)
        if ((table->roles & role) && has_key(text, length, table->key))
            return table;
    return NULL;
}

static int refuse_key(const struct interop_kind *kind, uint32_t role, const char *text,
                      size_t length, struct interop_error *error)
{
    const struct interop_setting *const tables[] = {kind->settings, common};
    char valid[TEXT_LINE_SIZE] = "";
    for (size_t i = 0; i < 2; i++)
        for (const struct interop_setting *row = tables[i]; row && row->key; row++)
            if ((row->roles & role) &&
                (i == 0 || !find(tables[0], role, row->key, strlen(row->key))))
                text_append(valid, sizeof valid, ", ", row->key);
    return error_set(error, -EINVAL, "the %s %s has no setting '%.*s'; valid: %s",
                     role == INTEROP_ROLE_SOURCE ? "source" : "sink", kind->name,
                     length > 64 ? 64 : (int)length, text, valid);
}

static int read_choice(const struct interop_setting *row, struct setting *setting,
                       struct interop_error *error)
{
    char valid[TEXT_LINE_SIZE] = "";
    for (; row->choices[setting->number]; setting->number++) {
        if (strcasecmp(setting->text, row->choices[setting->number]) == 0) {
            setting->text = row->choices[setting->number];
            return 0;
        }
        text_append(valid, sizeof valid, ", ", row->choices[setting->number]);
    }
    return error_set(error, -EINVAL, "'%.200s' is not valid; expected one of: %s", setting->text,
                     valid);
}

static int read_number(const struct interop_setting *row, struct setting *setting,
                       struct interop_error *error)
{
    char *end = NULL;
    errno = 0;
    setting->number = strtoull(setting->text, &end, 10);
    if (!isdigit((unsigned char)*setting->text) || *end || errno || setting->number < row->least ||
        setting->number > row->most)
        return error_set(error, -EINVAL,
                         "'%.200s' is not valid; expected a number from %" PRIu64 " to %" PRIu64
                         "%s",
                         setting->text, row->least, row->most,
                         row->most == INTEROP_MAX_FRAME_SIZE ? " (1 GiB)" : "");
    return 0;
}

static int read_value(const struct interop_setting *row, const char *value, struct setting *setting,
                      struct interop_error *error)
{
    struct interop_fraction rate;
    if (!row->argument)
        return value ? error_set(error, -EINVAL, "it is a switch, and takes no value") : 0;
    if (!*setting->text)
        return error_set(error, -EINVAL, "it needs a value: %s", row->argument);
    if (strcmp(row->key, "rate") == 0)
        return interop_rate_parse(&rate, value, error);
    return row->choices ? read_choice(row, setting, error)
           : row->most  ? read_number(row, setting, error)
                        : 0;
}

static int read_one(struct settings *settings, const struct interop_kind *kind, uint32_t role,
                    const char *text, struct interop_error *error)
{
    const size_t length = strcspn(text, "=");
    const char *value = text[length] ? text + length + 1 : NULL;
    const struct interop_setting *row = find(kind->settings, role, text, length);
    if (!row)
        row = find(common, role, text, length);
    if (!row)
        return refuse_key(kind, role, text, length, error);
    struct setting *setting = arena_allocate(&settings->arena, sizeof *setting);
    const char *copy = value ? arena_copy(&settings->arena, value, strlen(value)) : "";
    if (!setting || !copy)
        return error_no_memory(error);
    *setting = (struct setting){row->key, copy, 0};
    const int status = read_value(row, value, setting, error);
    if (status != 0) {
        error_prefix(error, "%s%s", settings->dashes, row->key);
        return status;
    }
    ARENA_APPEND(&settings->arena, settings->given, settings->count, setting);
    return settings->arena.failed ? error_no_memory(error) : 0;
}

int settings_read(struct settings *settings, const struct interop_kind *kind, uint32_t role,
                  const struct interop_io_request *request, struct interop_error *error)
{
    int status = 0;
    settings->dashes = request->flags & INTEROP_IO_COMMAND_LINE ? "--" : "";
    for (const char *const *text = request->settings; status == 0 && text && *text; text++)
        status = read_one(settings, kind, role, *text, error);
    return status;
}

void settings_release(struct settings *settings)
{
    arena_release(&settings->arena);
}

static const struct setting *last_of(const struct settings *settings, const char *key)
{
    for (size_t i = settings->count; i-- > 0;)
        if (strcmp(settings->given[i]->key, key) == 0)
            return settings->given[i];
    return NULL;
}

const char *setting_text(const struct settings *settings, const char *key)
{
    const struct setting *setting = last_of(settings, key);
    return setting ? setting->text : NULL;
}

uint64_t setting_number(const struct settings *settings, const char *key, uint64_t otherwise)
{
    const struct setting *setting = last_of(settings, key);
    return setting ? setting->number : otherwise;
}

uint32_t setting_bits(const struct settings *settings, const char *key)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < settings->count; i++)
        if (strcmp(settings->given[i]->key, key) == 0)
            bits |= 1U << settings->given[i]->number;
    return bits;
}

static int blame(const struct settings *settings, const char *key, int status,
                 struct interop_error *error)
{
    if (status != 0)
        error_prefix(error, "%s%s", settings->dashes, key);
    return status;
}

int settings_refine(const struct settings *settings, struct interop_video *video,
                    struct interop_error *error)
{
    const uint32_t stride = (uint32_t)setting_number(settings, "stride", 0);
    const char *colorimetry = setting_text(settings, "colorimetry");
    const int status =
        stride ? blame(settings, "stride", interop_video_set_stride(video, stride, error), error)
               : 0;
    if (status != 0 || !colorimetry)
        return status;
    return blame(settings, "colorimetry", interop_video_set_colorimetry(video, colorimetry, error),
                 error);
}

int settings_video(const struct settings *settings, const struct interop_video *video,
                   struct interop_video *stated, struct interop_error *error)
{
    const char *format = setting_text(settings, "format");
    const char *colorimetry = setting_text(settings, "colorimetry");
    const uint64_t size = setting_number(settings, "frame-size", 0);
    int status = 0;
    *stated = (struct interop_video){0};
    if (format && size)
        return error_set(error, -EINVAL, "give %sformat or %sframe-size, not both",
                         settings->dashes, settings->dashes);
    if (video) {
        *stated = *video;
        status = interop_video_check(video, error);
    } else if (format) {
        status = blame(settings, "format", interop_video_parse(stated, format, error), error);
    } else if (size) {
        status = interop_video_init_size(stated, size, error);
    } else if (setting_is_on(settings, "stride")) {
        return error_set(error, -EINVAL, "%sstride needs %sformat", settings->dashes,
                         settings->dashes);
    } else if (!colorimetry) {
        return 0;
    }
    return status ? status : settings_refine(settings, stated, error);
}
