/* SPDX-License-Identifier: MIT */
/* Timecode, ancillary packets and sound, in the card's forms. */
#include "aja/embedded.h"
#include "base/macros.h"
#include "plugin/services.h"
#include "support/unit.h"
#include "video/side_data.h"

static struct interop_error error;
static struct interop_host host;
static struct embedder embedder;
static struct embedded buffers;
static struct ring_transfer transfer;
static struct interop_side_data sent;
static struct interop_side_data received;
static int warnings;

__attribute__((format(printf, 3, 4))) static void count(const struct interop_host *self,
                                                        uint32_t level, const char *format, ...)
{
    (void)self;
    (void)format;
    warnings += level == INTEROP_LOG_WARNING;
}

static void set_up(void)
{
    host = services_table();
    host.log = count;
    embedder = (struct embedder){.host = &host,
                                 .mode = {0, 1920, 1080, {30000, 1001}, INTEROP_SCAN_TFF},
                                 .card_channels = 16,
                                 .kept_channels = 2};
}

static void tear_down(void)
{
    side_data_close(&sent);
    side_data_close(&received);
}

/* What an input makes of what an output was given. */
static struct interop_timecode cross_cable(struct interop_timecode timecode)
{
    const struct interop_submission submission = {.timecode = timecode, .side_data = &sent};
    struct interop_completion completion = {.side_data = &received};
    side_data_clear(&received);
    embedded_insert(&embedder, &submission, &buffers, &transfer);
    assert_ok(embedded_extract(&embedder, &transfer, &completion, &error));
    assert_ok(side_data_check(&received, &error));
    return completion.timecode;
}

static const struct {
    struct interop_fraction rate;
    struct interop_timecode timecode;
    uint32_t words[2];
} timecodes[] = {
    {{25, 1}, {23, 59, 58, 24, INTEROP_TIMECODE_VALID}, {0x05080204, 0x02030509}},
    {{30000, 1001},
     {10, 1, 0, 2, INTEROP_TIMECODE_VALID | INTEROP_TIMECODE_DROP_FRAME},
     {0x00000402, 0x01000001}},
    {{60, 1}, {1, 2, 3, 59, INTEROP_TIMECODE_VALID}, {0x08030209, 0x00010002}},
    {{50, 1}, {1, 2, 3, 49, INTEROP_TIMECODE_VALID}, {0x00030204, 0x08010002}},
    {{50, 1}, {1, 2, 3, 48, INTEROP_TIMECODE_VALID}, {0x00030204, 0x00010002}},
};

START_TEST(timecode_has_the_bits_of_smpte_12m)
{
    embedder.mode.rate = timecodes[_i].rate;
    const struct interop_timecode back = cross_cable(timecodes[_i].timecode);
    ck_assert_mem_eq(transfer.timecode, timecodes[_i].words, sizeof transfer.timecode);
    ck_assert_mem_eq(&back, &timecodes[_i].timecode, sizeof back);
}
END_TEST

START_TEST(bits_that_are_no_timecode_give_none)
{
    struct interop_completion completion = {0};
    transfer = (struct ring_transfer){.has_timecode = true, .timecode = {0, 0x03090000}};
    assert_ok(embedded_extract(&embedder, &transfer, &completion, &error));
    ck_assert_uint_eq(completion.timecode.flags, 0);
}
END_TEST

static void add_packet(uint16_t line, uint8_t did, uint8_t sdid)
{
    const struct interop_ancillary packet = {.line = line, .did = did, .sdid = sdid, .count = 2};
    const struct interop_side_item head = {INTEROP_SIDE_DATA_ANCILLARY, sizeof packet, "", &packet};
    assert_ok(side_data_append(&sent, &head, "\x10\xf0", 2, &error));
}

START_TEST(packets_go_to_their_field_by_line_and_are_padded_for_the_driver)
{
    static const uint8_t first[] = {0xff, 0xa0, 9,    0x61, 1, 2,    0x10, 0xf0, 0x64, 0xff,
                                    0xa0, 11,   0x41, 5,    2, 0x10, 0xf0, 0x48, 0,    0};
    static const uint8_t second[] = {0xff, 0xa4, 0x3c, 0x50, 1, 2, 0x10, 0xf0, 0x53, 0, 0, 0};
    static const uint16_t lines[] = {9, 11, 572};
    struct interop_side_item item;
    add_packet(572, 0x50, 1);
    add_packet(11, 0x41, 5);
    add_packet(10, 0x41, 1);
    add_packet(0, 0x61, 1);
    (void)cross_cable((struct interop_timecode){0});
    ck_assert_uint_eq(transfer.ancillary_size[0], sizeof first);
    ck_assert_mem_eq(transfer.ancillary[0], first, sizeof first);
    ck_assert_uint_eq(transfer.ancillary_size[1], sizeof second);
    ck_assert_mem_eq(transfer.ancillary[1], second, sizeof second);
    ck_assert_uint_eq(received.count, 1 + COUNT_OF(lines));
    for (uint32_t i = 0; i < COUNT_OF(lines); i++) {
        assert_ok(side_data_get(&received, 1 + i, &item));
        ck_assert_uint_eq(((const struct interop_ancillary *)item.data)->line, lines[i]);
    }
}
END_TEST

START_TEST(a_packet_that_is_cut_off_is_left_out)
{
    struct interop_completion completion = {.side_data = &received};
    uint8_t bytes[] = {0xff, 0xa0, 9, 0x61, 1, 0, 0x62, 0xff, 0xa0, 9, 0x61, 1, 200, 0, 0};
    transfer =
        (struct ring_transfer){.ancillary = {bytes, bytes}, .ancillary_size = {sizeof bytes}};
    assert_ok(embedded_extract(&embedder, &transfer, &completion, &error));
    ck_assert_uint_eq(received.count, 1);
}
END_TEST

static void add_audio(struct interop_audio audio, const void *samples)
{
    const struct interop_side_item head = {INTEROP_SIDE_DATA_AUDIO, sizeof audio, "", &audio};
    assert_ok(side_data_append(&sent, &head, samples, audio_size(&audio), &error));
}

START_TEST(every_sample_format_reaches_the_card_at_its_level)
{
    static const int16_t shorts[] = {0x4000, -0x8000};
    static const int32_t longs[] = {0x40000000, INT32_MIN};
    static const float floats[] = {0.5F, -2};
    const void *const samples[] = {shorts, longs, floats};
    const int32_t expected[] = {0x40000000, 0, INT32_MIN, 0};
    struct interop_side_item item;
    add_audio((struct interop_audio){INTEROP_SAMPLE_S16 + (uint32_t)_i, 48000, 1, 2}, samples[_i]);
    (void)cross_cable((struct interop_timecode){0});
    assert_ok(side_data_get(&received, 0, &item));
    ck_assert_uint_eq(item.size, sizeof(struct interop_audio) + sizeof expected);
    ck_assert_mem_eq((const struct interop_audio *)item.data + 1, expected, sizeof expected);
}
END_TEST

START_TEST(sound_at_another_rate_becomes_silence_of_the_right_length_with_one_warning)
{
    uint32_t size = 0;
    add_audio((struct interop_audio){INTEROP_SAMPLE_S16, 44100, 1, 1}, "ab");
    for (int frame = 0; frame < 5; frame++) {
        (void)cross_cable((struct interop_timecode){0});
        ck_assert_int_eq(transfer.audio[0], 0);
        size += transfer.audio_size;
    }
    ck_assert_uint_eq(size / 16 / 4, 8008);
    ck_assert_int_eq(warnings, 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("aja embedded");
    TCase *tests = test_case(suite, "embedded");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, timecode_has_the_bits_of_smpte_12m, 0, COUNT_OF(timecodes));
    tcase_add_test(tests, bits_that_are_no_timecode_give_none);
    tcase_add_test(tests, packets_go_to_their_field_by_line_and_are_padded_for_the_driver);
    tcase_add_test(tests, a_packet_that_is_cut_off_is_left_out);
    tcase_add_loop_test(tests, every_sample_format_reaches_the_card_at_its_level, 0, 3);
    tcase_add_test(tests,
                   sound_at_another_rate_becomes_silence_of_the_right_length_with_one_warning);
    return suite;
}
