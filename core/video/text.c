/* SPDX-License-Identifier: MIT */
/* A video as people write it, and as JSON. */
#include "base/text.h"
#include "base/error.h"
#include "base/macros.h"
#include "video/pixels.h"
#include "video/video.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NTSC_DENOMINATOR 1001
#define LEAST_FIELD_RATE 50
#define MOST_DECIMALS 6
#define RATE_TEXT_SIZE 24
#define VALUE_SIZE 32

/* The sizes that are known by their height. */
static const struct raster {
    uint32_t height;
    uint32_t width;
    enum interop_scan field_order;
} rasters[] = {
    {480, 720, INTEROP_SCAN_BFF},   {486, 720, INTEROP_SCAN_BFF},   {576, 720, INTEROP_SCAN_TFF},
    {720, 1280, INTEROP_SCAN_TFF},  {1080, 1920, INTEROP_SCAN_TFF}, {1440, 2560, INTEROP_SCAN_TFF},
    {2160, 3840, INTEROP_SCAN_TFF}, {4320, 7680, INTEROP_SCAN_TFF},
};

static const struct raster *raster_of(uint64_t height)
{
    for (size_t i = 0; i < COUNT_OF(rasters); i++)
        if (rasters[i].height == height)
            return &rasters[i];
    return NULL;
}

static enum interop_scan field_order_of(uint64_t height)
{
    return raster_of(height) ? raster_of(height)->field_order : INTEROP_SCAN_TFF;
}

/* A number too large saturates. */
static bool take_number(const char **text, uint64_t *number)
{
    char *end = NULL;
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return true;
}

static bool take_letter(const char **text, char letter)
{
    const bool found = tolower((unsigned char)**text) == letter;
    *text += found;
    return found;
}

static bool reduce(struct interop_fraction *fraction, uint64_t numerator, uint64_t denominator)
{
    uint64_t common = numerator;
    for (uint64_t rest = denominator; rest;) {
        const uint64_t next = common % rest;
        common = rest;
        rest = next;
    }
    if (!numerator || !denominator || max_u64(numerator, denominator) / common > UINT32_MAX)
        return false;
    *fraction =
        (struct interop_fraction){(uint32_t)(numerator / common), (uint32_t)(denominator / common)};
    return true;
}

/* Digits, perhaps with a point. Those past MOST_DECIMALS change nothing that can be measured. */
static bool take_decimal(const char **text, uint64_t *digits, uint64_t *scale)
{
    *digits = 0;
    *scale = 1;
    const bool has_whole = take_number(text, digits);
    if (*digits > UINT32_MAX || !take_letter(text, '.'))
        return has_whole && *digits <= UINT32_MAX;
    for (int place = 0; isdigit((unsigned char)**text); place++, ++*text) {
        if (place < MOST_DECIMALS) {
            *digits = *digits * 10 + (uint64_t)(**text - '0');
            *scale *= 10;
        }
    }
    return has_whole || *scale > 1;
}

/* 23.98, 29.97 and 59.94 are how people write N * 1000 / 1001. */
static bool take_rate(const char **text, struct interop_fraction *rate)
{
    uint64_t digits = 0;
    uint64_t scale = 1;
    uint64_t divisor = 1;
    if (!take_decimal(text, &digits, &scale))
        return false;
    if (take_letter(text, '/'))
        return take_number(text, &divisor) && divisor <= UINT32_MAX &&
               reduce(rate, digits, scale * divisor);
    const uint64_t whole = digits / scale + 1;
    const double off = (double)digits / (double)scale - (double)whole * 1000 / NTSC_DENOMINATOR;
    if (scale >= 100 && whole % 3 == 0 && off > -0.007 && off < 0.005)
        return reduce(rate, whole * 1000, NTSC_DENOMINATOR);
    return reduce(rate, digits, scale);
}

int interop_rate_parse(struct interop_fraction *rate, const char *text, struct interop_error *error)
{
    struct interop_video probe = {.size = 1};
    const char *rest = text;
    if (!rate || !text)
        return error_set(error, -EINVAL, "the rate or its text is NULL");
    if (!take_rate(&rest, &probe.rate) || *rest || interop_video_check(&probe, NULL) != 0)
        return error_set(error, -EINVAL,
                         "'%.200s' is not valid; expected frames a second, such as 50, 59.94 or "
                         "60000/1001",
                         text);
    *rate = probe.rate;
    return 0;
}

static bool is_interlaced(const struct interop_video *video)
{
    return video->scan == INTEROP_SCAN_TFF || video->scan == INTEROP_SCAN_BFF;
}

static bool counts_fields(const struct interop_video *video)
{
    return is_interlaced(video) && video->rate.numerator &&
           video->rate.numerator >= (uint64_t)video->rate.denominator * LEAST_FIELD_RATE;
}

static bool take_timing(const char **text, uint64_t height, struct interop_video *video)
{
    if (take_letter(text, '@'))
        return take_rate(text, &video->rate);
    if (take_letter(text, 'p'))
        video->scan = INTEROP_SCAN_PROGRESSIVE;
    else if (take_letter(text, 'i'))
        video->scan = take_letter(text, 't')   ? INTEROP_SCAN_TFF
                      : take_letter(text, 'b') ? INTEROP_SCAN_BFF
                                               : field_order_of(height);
    if (!video->scan || **text == ':')
        return true;
    return take_rate(text, &video->rate) &&
           (!counts_fields(video) ||
            reduce(&video->rate, video->rate.numerator, video->rate.denominator * UINT64_C(2)));
}

static bool take_mode(const char **text, uint64_t *width, uint64_t *height,
                      struct interop_video *timing)
{
    if (!take_number(text, width))
        return false;
    if (take_letter(text, 'x'))
        return take_number(text, height) && take_timing(text, *height, timing);
    const struct raster *raster = raster_of(*width);
    if (!raster)
        return false;
    *width = raster->width;
    *height = raster->height;
    return take_timing(text, *height, timing) && timing->scan;
}

int interop_video_parse(struct interop_video *video, const char *text, struct interop_error *error)
{
    if (!video || !text)
        return error_set(error, -EINVAL, "the format or its text is NULL");
    struct interop_video timing = {0};
    struct interop_video made;
    enum interop_pixel_format pixel_format = INTEROP_PIXEL_NONE;
    enum interop_bayer bayer = INTEROP_BAYER_UNKNOWN;
    uint64_t width = 0;
    uint64_t height = 0;
    const char *rest = text;
    if (!take_mode(&rest, &width, &height, &timing) || !take_letter(&rest, ':')) {
        char valid[TEXT_LINE_SIZE];
        pixels_list_names(valid, sizeof valid);
        return error_set(error, -EINVAL,
                         "'%.64s' is not WIDTHxHEIGHT:NAME, as in 3840x2160:v210, nor a mode such "
                         "as 1080p59.94:v210; valid names: %s",
                         text, valid);
    }
    int status = interop_pixel_format_parse(&pixel_format, &bayer, rest, error);
    if (status == 0)
        status = video_init(&made, pixel_format, width, height, error);
    if (status != 0)
        return status;
    made.bayer = bayer;
    video_complete(&made, &timing);
    status = interop_video_check(&made, error);
    if (status == 0)
        *video = made;
    return status;
}

/* So that interop_video_parse() reads the same rate again. */
static const char *rate_text(const struct interop_video *video, char text[RATE_TEXT_SIZE])
{
    struct interop_fraction rate = video->rate;
    struct interop_fraction again = {0};
    *text = '\0';
    if (!rate.numerator)
        return text;
    if (counts_fields(video))
        (void)reduce(&rate, rate.numerator * UINT64_C(2), rate.denominator);
    const uint64_t hundredths =
        (rate.numerator * UINT64_C(100) + rate.denominator / 2) / rate.denominator;
    if (hundredths % 100)
        snprintf(text, RATE_TEXT_SIZE, "%" PRIu64 ".%02" PRIu64, hundredths / 100,
                 hundredths % 100);
    else
        snprintf(text, RATE_TEXT_SIZE, "%" PRIu64, hundredths / 100);
    if (interop_rate_parse(&again, text, NULL) != 0 || !fraction_equal(again, rate))
        snprintf(text, RATE_TEXT_SIZE, "%u/%u", rate.numerator, rate.denominator);
    return text;
}

static const char *scan_letters(const struct interop_video *video)
{
    static const char *const letters[] = {"@", "p", "it", "ib"};
    if (video->scan == field_order_of(video->height))
        return "i";
    return (video->scan || video->rate.numerator) && video->scan < COUNT_OF(letters)
               ? letters[video->scan]
               : "";
}

const char *interop_video_text(const struct interop_video *video,
                               char text[INTEROP_VIDEO_TEXT_SIZE])
{
    char rate[RATE_TEXT_SIZE];
    const char *name = interop_video_pixels_name(video, INTEROP_NAMING_INTEROP);
    if (name)
        text_format(text, INTEROP_VIDEO_TEXT_SIZE, "%ux%u%s%s:%s", video->width, video->height,
                    scan_letters(video), rate_text(video, rate), name);
    else
        text_format(text, INTEROP_VIDEO_TEXT_SIZE, "%" PRIu64 " bytes", video->size);
    return text;
}

const char *interop_scan_name(enum interop_scan scan)
{
    static const char *const names[] = {NULL, "progressive", "tff", "bff"};
    return TABLE_ENTRY(names, scan);
}

const char *interop_timecode_text(const struct interop_timecode *timecode,
                                  char text[INTEROP_TIMECODE_TEXT_SIZE])
{
    if (!(timecode->flags & INTEROP_TIMECODE_VALID))
        return NULL;
    snprintf(text, INTEROP_TIMECODE_TEXT_SIZE, "%02u:%02u:%02u%c%02u", timecode->hours,
             timecode->minutes, timecode->seconds,
             timecode->flags & INTEROP_TIMECODE_DROP_FRAME ? ';' : ':', timecode->frames);
    return text;
}

struct value {
    char text[VALUE_SIZE];
};

/* These are the library's own words, which need no escapes. */
static struct value name_value(const char *name)
{
    struct value value = {"null"};
    if (name)
        snprintf(value.text, sizeof value.text, "\"%s\"", name);
    return value;
}

static struct value number_value(uint32_t number)
{
    struct value value = {"null"};
    if (number)
        snprintf(value.text, sizeof value.text, "%u", number);
    return value;
}

static struct value fraction_value(struct interop_fraction fraction)
{
    struct value value = {"null"};
    if (fraction.numerator)
        snprintf(value.text, sizeof value.text, "\"%u/%u\"", fraction.numerator,
                 fraction.denominator);
    return value;
}

const char *interop_video_to_json(const struct interop_video *video,
                                  char text[INTEROP_VIDEO_JSON_SIZE])
{
    snprintf(text, INTEROP_VIDEO_JSON_SIZE,
             "{\"width\": %s, \"height\": %s, \"pixels\": %s, \"rate\": %s, \"scan\": %s, "
             "\"colorimetry\": %s}",
             number_value(video->width).text, number_value(video->height).text,
             name_value(interop_video_pixels_name(video, INTEROP_NAMING_INTEROP)).text,
             fraction_value(video->rate).text, name_value(interop_scan_name(video->scan)).text,
             name_value(interop_video_colorimetry_name(video)).text);
    return text;
}
