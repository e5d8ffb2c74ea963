/* SPDX-License-Identifier: MIT */
/* The settings of one source or sink, checked against its kind's table and the common one. */
#ifndef CORE_IO_SETTINGS_H
#define CORE_IO_SETTINGS_H

#include "base/arena.h"

#include <interop/io.h>

/* The choices of `check`, in their order. */
enum checking {
    CHECK_OFF,
    CHECK_SAMPLE,
    CHECK_FULL,
};

struct setting {
    const char *key;
    const char *text; /* empty for a switch */
    uint64_t number;  /* its value, or its place among the choices */
};

/* Starts zeroed. */
struct settings {
    struct arena arena;
    size_t count;
    const struct setting *const *given;
    const char *dashes; /* what a message puts before a key: "--" or "" */
};

/* Fails with -EINVAL, naming the setting. Needs settings_release() even then. */
int settings_read(struct settings *settings, const struct interop_kind *kind, uint32_t role,
                  const struct interop_io_request *request, struct interop_error *error);
void settings_release(struct settings *settings);

/* The video that the settings and `video`, which may be NULL, state. Its size is 0 if none does. */
int settings_video(const struct settings *settings, const struct interop_video *video,
                   struct interop_video *stated, struct interop_error *error);
/* Applies `stride` and `colorimetry` to a video that has a size. */
int settings_refine(const struct settings *settings, struct interop_video *video,
                    struct interop_error *error);

/* Each gives the last setting of this key. NULL, or `otherwise`, if there is none. */
const char *setting_text(const struct settings *settings, const char *key);
uint64_t setting_number(const struct settings *settings, const char *key, uint64_t otherwise);
/* For a repeatable one with choices: bit N is set if choice N was given. */
uint32_t setting_bits(const struct settings *settings, const char *key);

static inline bool setting_is_on(const struct settings *settings, const char *key)
{
    return setting_text(settings, key) != NULL;
}

#endif
