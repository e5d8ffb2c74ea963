/* SPDX-License-Identifier: MIT */
/* Tensors and DNBX bytes. */
#include "base/macros.h"
#include "support/unit.h"

#include <errno.h>
#include <interop/export.h>

/* Where the fields lie in the bytes of `sample`. */
#define BLOB_AT 17
#define TOPIC_SIZE 3

static struct interop_error error;
static uint8_t bytes[INTEROP_DESCRIPTOR_MAX_SIZE];
static size_t size;

static const struct interop_descriptor sample = {
    .struct_size = sizeof sample,
    .fence = 9,
    .key = {0x0807060504030201, 5, 6},
    .segment = {.kind = INTEROP_SEGMENT_HANDLE, .id = 77, .length = 4096, .handle = {1, [95] = 2}},
    .offset = 512,
    .tensor = {{INTEROP_DTYPE_FLOAT, 32, 1}, 2, 1, 11, 12, {3, 4}, {1, 8}},
    .uuid = "GPU-1",
    .reply_topic = "cam",
};

static void encode_sample(void)
{
    assert_ok(interop_descriptor_encode(&sample, bytes, sizeof bytes, &size, &error));
}

static int decode(size_t length)
{
    struct interop_descriptor decoded = {.struct_size = sizeof decoded};
    return interop_descriptor_decode(bytes, length, &decoded, &error);
}

START_TEST(the_envelope_has_the_published_layout)
{
    static const char head[] = "DNBX\1\0\0\0\0\0031.0";
    static const char tail[] = "\20\0\0\0\1\2\3\4\5\6\7\10\5\0\0\0\6\0\0\0\3\0\0\0cam";
    struct interop_descriptor decoded = {.struct_size = sizeof decoded};
    ck_assert_mem_eq(bytes, head, sizeof head - 1);
    ck_assert_mem_eq(bytes + size - (sizeof tail - 1), tail, sizeof tail - 1);
    ck_assert_uint_eq(bytes[BLOB_AT - 4] + 256U * bytes[BLOB_AT - 3],
                      size - BLOB_AT - (sizeof tail - 1));
    assert_ok(interop_descriptor_decode(bytes, size, &decoded, &error));
    ck_assert_mem_eq(&decoded, &sample, sizeof sample);
    ck_assert_uint_eq(interop_descriptor_format_version(), bytes[4]);
    ck_assert(interop_descriptor_supports_protocol(interop_descriptor_protocol()));
    ck_assert(!interop_descriptor_supports_protocol("cuda_ipc"));
}
END_TEST

START_TEST(every_wrong_length_is_refused)
{
    size_t ignored = 0;
    for (size_t length = 0; length < size + 3; length++)
        ck_assert_int_eq(decode(length), length == size ? 0 : -EBADMSG);
    ck_assert_int_eq(interop_descriptor_encode(&sample, bytes, size - 1, &ignored, &error),
                     -ENOSPC);
    size -= TOPIC_SIZE;
    bytes[size - 4] = 0;
    ck_assert_int_eq(decode(size), -EBADMSG);
    assert_contains(error.message, "empty");
}
END_TEST

static const struct {
    size_t at;
    const char *text;
    int code;
    const char *cause;
} damages[] = {
    {0, "X", -EBADMSG, "start with DNBX"},
    {4, "\2", -EPROTONOSUPPORT, "version"},
    {5, "\7", -EPROTONOSUPPORT, "handle"},
    {10, "2", -EPROTONOSUPPORT, "protocol"},
    {BLOB_AT, "CIPC", -EPROTONOSUPPORT, "Holoscan"},
    {BLOB_AT + 22, "\1", -EBADMSG, "outside its allocation"},
};

START_TEST(damage_is_named)
{
    memcpy(bytes + damages[_i].at, damages[_i].text, strlen(damages[_i].text));
    ck_assert_int_eq(decode(size), damages[_i].code);
    assert_contains(error.message, damages[_i].cause);
}
END_TEST

START_TEST(the_largest_descriptor_fits)
{
    struct interop_descriptor largest = sample;
    largest.tensor.rank = INTEROP_MAX_RANK;
    memset(largest.reply_topic, 'n', INTEROP_MAX_NAME);
    assert_ok(interop_descriptor_encode(&largest, bytes, sizeof bytes, &size, &error));
    assert_ok(decode(size));
}
END_TEST

static const struct {
    struct interop_tensor tensor;
    int64_t size_or_code;
} tensors[] = {
    {{{0, 16, 0}, .rank = 0}, 2},
    {{{0, 8, 4}, 3, .shape = {2, 3, 5}}, 120},
    {{{0, 32, 1}, 2, 1, .shape = {3, 4}, .strides = {10, 2}}, 108},
    {{{0, 32, 1}, 2, 1, .shape = {300, 400}, .strides = {0, 0}}, 4},
    {{{0, 32, 1}, 2, .shape = {5, 0}}, 0},
    {{{0, 4, 1}, 1, .shape = {2}}, -EINVAL},
    {{{0, 8, 1}, .rank = 9}, -EINVAL},
    {{{0, 8, 1}, 1, .shape = {-1}}, -EINVAL},
    {{{0, 8, 1}, 1, 1, .shape = {2}, .strides = {-1}}, -EINVAL},
    {{{0, 8, 1}, 2, .shape = {INT64_C(1) << 32, INT64_C(1) << 32}}, -EFBIG},
    {{{0, 8, 1}, 1, 1, .shape = {5}, .strides = {INT64_C(1) << 62}}, -EFBIG},
};

START_TEST(a_tensors_size_is_its_reach)
{
    uint64_t reach = 1;
    const int status = interop_tensor_size(&tensors[_i].tensor, &reach, &error);
    ck_assert_int_eq(status ? status : (int64_t)reach, tensors[_i].size_or_code);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("descriptor");
    TCase *tests = test_case(suite, "descriptor");
    tcase_add_checked_fixture(tests, encode_sample, NULL);
    tcase_add_test(tests, the_envelope_has_the_published_layout);
    tcase_add_test(tests, every_wrong_length_is_refused);
    tcase_add_loop_test(tests, damage_is_named, 0, COUNT_OF(damages));
    tcase_add_test(tests, the_largest_descriptor_fits);
    tcase_add_loop_test(tests, a_tensors_size_is_its_reach, 0, COUNT_OF(tensors));
    return suite;
}
