/* SPDX-License-Identifier: MIT */
/* The flags that set up the runtime and the frame format, alike in every program. */
#ifndef PROBES_COMMON_SETUP_H
#define PROBES_COMMON_SETUP_H

#include "common/arguments.h"

#include <interop/runtime.h>
#include <interop/video.h>

/* For a program's table of flags. */
/* clang-format off */
#define SETUP_FLAGS                                                                                \
    {"format", required_argument, NULL, FLAG_FORMAT},                                              \
    {"frame-size", required_argument, NULL, FLAG_FRAME_SIZE},                                      \
    {"option", required_argument, NULL, FLAG_OPTION},                                              \
    {"plugin-dir", required_argument, NULL, FLAG_PLUGIN_DIR},                                      \
    {"simulate", optional_argument, NULL, FLAG_SIMULATE},                                          \
    {"timeout", required_argument, NULL, FLAG_TIMEOUT}
/* clang-format on */

#define SETUP_FORMAT_HELP                                                                          \
    "  --format WxH:PIXELS        the frame (default " INTEROP_DEFAULT_FORMAT ")\n"                \
    "  --frame-size BYTES         a frame of plain bytes instead, up to 1 GiB\n"

#define SETUP_RUNTIME_HELP                                                                         \
    "  --plugin-dir DIR           load plugins from DIR, not the default; repeatable\n"            \
    "  --option PLUGIN.KEY=VALUE  set a plugin's option; repeatable\n"                             \
    "  --simulate[=CARD,...]      add simulated cards (default honest,drop,no-readback)\n"         \
    "  --timeout SECONDS          the deadline for each step of a probe (default 10)\n"

struct setup {
    struct interop_runtime *runtime; /* its warnings go to stderr */
    struct interop_format format;    /* zeroed if no flag set it */
    struct interop_video video;      /* the same with its rate and scan, from --format alone */
    int format_flag;
    char *cards; /* of every --simulate so far */
};

/* These two end the program on failure. Release with setup_release(). */
void setup_start(struct setup *setup);
/* Applies one of SETUP_FLAGS. */
void setup_apply(struct setup *setup, int flag, const char *value);
void setup_release(struct setup *setup);

#endif
