/* SPDX-License-Identifier: MIT */
/* Videos: their names, their layouts, and what is refused. */
#include "base/macros.h"
#include "support/unit.h"
#include "video/format.h"
#include "video/video.h"

#include <errno.h>

static struct interop_error error;

static struct interop_video parsed(const char *text)
{
    struct interop_video video;
    assert_ok(interop_video_parse(&video, text, &error));
    return video;
}

static const struct {
    const char *text;
    const char *canonical;
    struct interop_fraction rate;
    enum interop_scan scan;
    uint64_t size;
} modes[] = {
    {"1080p59.94:v210", "1920x1080p59.94:v210", {60000, 1001}, INTEROP_SCAN_PROGRESSIVE, 5529600},
    {"1080I59.94:V210", "1920x1080i29.97:v210", {30000, 1001}, INTEROP_SCAN_TFF, 5529600},
    {"1920x1080i29.97:v210", "1920x1080i29.97:v210", {30000, 1001}, INTEROP_SCAN_TFF, 5529600},
    {"576i50:2vuy", NULL, {0, 0}, 0, 0},
    {"576i50:UYVY422", "720x576i25:uyvy", {25, 1}, INTEROP_SCAN_TFF, 829440},
    {"486i59.94:yuy2", "720x486i29.97:yuyv", {30000, 1001}, INTEROP_SCAN_BFF, 699840},
    {"1080ib25:I420", "1920x1080ib25:yuv420p", {25, 1}, INTEROP_SCAN_BFF, 3110400},
    {"1080i120:grey", "1920x1080i120:gray8", {60, 1}, INTEROP_SCAN_TFF, 2073600},
    {"2160p23.976:P010_10LE", "3840x2160p23.98:p010", {24000, 1001}, 1, 24883200},
    {"720p60000/1001:422p", "1280x720p59.94:yuv422p", {60000, 1001}, 1, 1843200},
    {"720p29.9:rgb", "1280x720p29.90:rgb24", {299, 10}, 1, 2764800},
    {"64x48@12.5:BA81", "64x48@12.50:bayer_bggr8", {25, 2}, INTEROP_SCAN_UNKNOWN, 3072},
    {"8x2p1/3:pgAA", "8x2p1/3:raw10_grbg", {1, 3}, 1, 20},
    {"1366x768:yuv420p", "1366x768:yuv420p", {0, 0}, INTEROP_SCAN_UNKNOWN, 1573632},
    {"5x3:nv12", "5x3:nv12", {0, 0}, 0, 27},
    {"5x3:I422_10LE", "5x3:yuv422p10le", {0, 0}, 0, 66},
    {"1080p:Y16", "1920x1080p:gray16", {0, 0}, INTEROP_SCAN_PROGRESSIVE, 4147200},
    {"1080:v210", NULL, {0, 0}, 0, 0},
    {"1000p50:v210", NULL, {0, 0}, 0, 0},
    {"1080p0:v210", NULL, {0, 0}, 0, 0},
    {"1080p1/0:v210", NULL, {0, 0}, 0, 0},
    {"1080p0.0001:v210", NULL, {0, 0}, 0, 0},
    {"1080p99999999999999999999:v210", NULL, {0, 0}, 0, 0},
    {"8x2:PGAA", NULL, {0, 0}, 0, 0},
};

START_TEST(modes_read_as_people_mean_them)
{
    char text[INTEROP_VIDEO_TEXT_SIZE];
    struct interop_video video;
    if (!modes[_i].canonical) {
        ck_assert_int_eq(interop_video_parse(&video, modes[_i].text, &error), -EINVAL);
        return;
    }
    video = parsed(modes[_i].text);
    ck_assert_str_eq(interop_video_text(&video, text), modes[_i].canonical);
    ck_assert_uint_eq(video.rate.numerator, modes[_i].rate.numerator);
    ck_assert_uint_eq(video.rate.denominator, modes[_i].rate.denominator);
    ck_assert_uint_eq(video.scan, modes[_i].scan);
    ck_assert_uint_eq(video.size, modes[_i].size);
    const struct interop_video again = parsed(text);
    ck_assert(video_equal(&video, &again));
}
END_TEST

START_TEST(every_name_leads_back_to_its_format)
{
    for (uint32_t format = 1; interop_pixel_format_name(format); format++) {
        for (uint32_t bayer = 0; bayer <= INTEROP_BAYER_GBRG; bayer++) {
            const struct interop_video video = {.pixel_format = format, .bayer = bayer};
            ck_assert(bayer || interop_video_pixels_name(&video, INTEROP_NAMING_INTEROP));
            for (uint32_t naming = 0; naming <= INTEROP_NAMING_FOURCC; naming++) {
                const char *name = interop_video_pixels_name(&video, naming);
                enum interop_pixel_format found = format;
                enum interop_bayer order = bayer;
                if (name)
                    assert_ok(interop_pixel_format_parse(&found, &order, name, &error));
                ck_assert_msg(found == format && order == bayer, "%s", name);
            }
        }
    }
}
END_TEST

START_TEST(a_layout_survives_its_short_form)
{
    uint64_t seed = 7;
    for (int round = 0; round < 2000; round++) {
        struct interop_video video;
        struct interop_video again;
        struct interop_format format;
        const uint32_t pixels = 1 + (uint32_t)(test_random(&seed) % INTEROP_PIXEL_BAYER16);
        const uint32_t width = 1 + (uint32_t)(test_random(&seed) % 99);
        assert_ok(interop_video_init(&video, pixels,
                                     pixels == INTEROP_PIXEL_V210 ? width * 2 : width,
                                     1 + (uint32_t)(test_random(&seed) % 9), &error));
        if (round % 2)
            assert_ok(interop_video_set_stride(
                &video, video.planes[0].stride + 4 * (1 + (uint32_t)(test_random(&seed) % 9)),
                &error));
        assert_ok(interop_video_check(&video, &error));
        interop_video_to_format(&video, &format);
        assert_ok(format_check(&format, &error));
        interop_video_from_format(&again, &format);
        ck_assert_msg(video_equal(&video, &again), "round %d", round);
    }
}
END_TEST

START_TEST(chroma_planes_get_their_share_of_a_stride)
{
    struct interop_video video = parsed("1366x768:yuv420p");
    assert_ok(interop_video_set_stride(&video, 1408, &error));
    ck_assert_uint_eq(video.planes[1].offset, 1408 * 768);
    ck_assert_uint_eq(video.planes[2].stride, 704);
    ck_assert_uint_eq(video.size, 1408 * 768 * 3 / 2);
    ck_assert_int_eq(interop_video_set_stride(&video, 1365, &error), -EINVAL);
    assert_contains(error.message, "less than the 1366 bytes");
    ck_assert_int_eq(interop_video_set_stride(&video, 1U << 30, &error), -EFBIG);
    ck_assert_uint_eq(video.planes[0].stride, 1408);
}
END_TEST

static void expect_refusal(struct interop_video video, const char *cause)
{
    ck_assert_int_eq(interop_video_check(&video, &error), -EINVAL);
    assert_contains(error.message, cause);
}

#define SPOIL(change, cause)                                                                       \
    do {                                                                                           \
        struct interop_video it = parsed("64x48p25:yuv422p10le");                                  \
        (change);                                                                                  \
        expect_refusal(it, cause);                                                                 \
    } while (0)

START_TEST(an_impossible_video_is_refused_with_its_cause)
{
    SPOIL(it.size--, "ends past");
    SPOIL(it.planes[2].offset = UINT64_MAX - 1, "ends past");
    SPOIL(it.planes[1].offset -= 2, "overlap");
    SPOIL(it.planes[0].stride = 126, "less than");
    SPOIL(it.planes[1].offset++, "multiples of 2");
    SPOIL(it.planes[1].rows--, "48 rows of 64 bytes");
    SPOIL(it.plane_count = 200, "3 planes");
    SPOIL(it.pixel_format = 99, "not a pixel format");
    SPOIL(it.pixel_format = 0, "at most one plane");
    SPOIL(it.rate.denominator = 0, "rate");
    SPOIL(it.scan = 4, "scan");
    SPOIL(it.bayer = INTEROP_BAYER_RGGB, "no Bayer pixels");
    SPOIL(it.colorimetry.matrix = 2, "unspecified");
}
END_TEST

START_TEST(colours_are_named_only_when_known)
{
    static const char *const names[] = {"bt601",     "bt709",      "bt2020",
                                        "bt2100-pq", "bt2100-hlg", "srgb"};
    char json[INTEROP_VIDEO_JSON_SIZE];
    struct interop_video video = parsed(_i ? "576i25:rgb24" : "1080i59.94:v210");
    ck_assert_ptr_null(interop_video_colorimetry_name(&video));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_ok(interop_video_set_colorimetry(&video, names[i], &error));
        ck_assert_str_eq(interop_video_colorimetry_name(&video), names[i]);
    }
    ck_assert_int_eq(interop_video_set_colorimetry(&video, "pal", &error), -EINVAL);
    video.colorimetry = (struct interop_colorimetry){.primaries = 12, .matrix = 1};
    if (_i == 0)
        ck_assert_str_eq(interop_video_to_json(&video, json),
                         "{\"width\": 1920, \"height\": 1080, \"pixels\": \"v210\", \"rate\": "
                         "\"30000/1001\", \"scan\": \"tff\", \"colorimetry\": null}");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("video");
    TCase *tests = test_case(suite, "video");
    tcase_add_loop_test(tests, modes_read_as_people_mean_them, 0, (int)COUNT_OF(modes));
    tcase_add_test(tests, every_name_leads_back_to_its_format);
    tcase_add_test(tests, a_layout_survives_its_short_form);
    tcase_add_test(tests, chroma_planes_get_their_share_of_a_stride);
    tcase_add_test(tests, an_impossible_video_is_refused_with_its_cause);
    tcase_add_loop_test(tests, colours_are_named_only_when_known, 0, 2);
    return suite;
}
