/* SPDX-License-Identifier: MIT */
#include "plugin/services.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/parallel.h"
#include "base/text.h"
#include "plugin/plugin.h"
#include "video/crc32.h"
#include "video/side_data.h"
#include "video/test_card.h"
#include "video/video.h"

#include <interop/verify.h>
#include <interop/video.h>

static const struct plugin *plugin_of(const struct interop_host *host)
{
    return CONTAINER_OF(host, const struct plugin, host);
}

__attribute__((format(printf, 4, 5))) static int32_t
fail(struct interop_error *error, int32_t code, int64_t native_code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_vwrite(error, code, native_code, format ? format : "failed", arguments);
    va_end(arguments);
    return code;
}

__attribute__((format(printf, 3, 4))) static void log_line(const struct interop_host *host,
                                                           uint32_t level, const char *format, ...)
{
    char message[TEXT_LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    level = (uint32_t)min_u64(max_u64(level, INTEROP_LOG_WARNING), INTEROP_LOG_DEBUG);
    runtime_log(plugin_of(host)->runtime, (enum interop_log_level)level, "%s: %s",
                plugin_of(host)->name, message);
}

static const char *option(const struct interop_host *host, const char *key)
{
    return key ? runtime_option(plugin_of(host)->runtime, plugin_of(host)->name, key) : NULL;
}

static void parallel(const struct interop_host *host, uint32_t count,
                     void (*task)(void *context, uint32_t index), void *context)
{
    parallel_run(plugin_of(host)->runtime->parallel, count, task, context);
}

static uint32_t video_crc32(const struct interop_host *host, const void *frame,
                            const struct interop_video *video)
{
    return crc32_of_video(plugin_of(host)->runtime->parallel, frame, video);
}

static atomic_uint interrupted;

void services_interrupt(void)
{
    atomic_store(&interrupted, 1);
}

static uint32_t is_interrupted(void)
{
    return atomic_load(&interrupted);
}

static int32_t set_picture(struct interop_video *video, struct interop_format *format,
                           uint32_t pixel_format, uint32_t width, uint32_t height,
                           struct interop_error *error)
{
    struct interop_video layout;
    const int status = video_init(&layout, pixel_format, width, height, error);
    if (status == 0) {
        *video = video_with_layout(video, &layout);
        interop_video_to_format(video, format);
    }
    return status;
}

struct interop_host services_table(void)
{
    return (struct interop_host){
        .struct_size = sizeof(struct interop_host),
        .fail = fail,
        .log = log_line,
        .now_ns = clock_now_ns,
        .option = option,
        .fill = interop_pattern_fill,
        .compare = interop_pattern_compare,
        .parallel = parallel,
        .is_interrupted = is_interrupted,
        .add_side_data = side_data_add,
        .get_side_data = side_data_get,
        .parse_video = interop_video_parse,
        .draw_test_card = test_card_draw,
        .crc32 = crc32_add,
        .set_picture = set_picture,
        .video_crc32 = video_crc32,
    };
}
