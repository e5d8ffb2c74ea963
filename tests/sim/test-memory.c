/* SPDX-License-Identifier: MIT */
/* The memory table of sim:gpu. */
#include "sim/fixture.h"

#include <interop/pattern.h>
#include <pthread.h>
#include <unistd.h>

#define THREADS 4

static void set_up(void)
{
    gpu_set_up("honest");
}

START_TEST(addresses_are_aligned_and_out_of_the_cpus_reach)
{
    int ends[2];
    ck_assert_uint_eq(address % INTEROP_ALIGNMENT, 0);
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], address_pointer(address), 1), -1);
    ck_assert_int_eq(errno, EFAULT);
    close(ends[0]);
    close(ends[1]);
}
END_TEST

START_TEST(an_export_shows_the_same_bytes_at_its_offset)
{
    int32_t fd;
    uint64_t offset;
    char text[6];
    assert_ok(
        sim->memory->export_dmabuf(gpu, allocation, address, GPU_BYTES, &fd, &offset, &error));
    ck_assert_uint_gt(offset, 0);
    close(fd);

    const uint64_t inner = address + INTEROP_ALIGNMENT;
    assert_ok(sim->memory->export_dmabuf(gpu, allocation, inner, 6, &fd, &offset, &error));
    assert_ok(sim->memory->write(gpu, inner, "there", 6, &error));
    ck_assert_int_eq(pread(fd, text, 6, (off_t)offset), 6);
    ck_assert_str_eq(text, "there");
    ck_assert_int_eq(pwrite(fd, "again", 6, (off_t)offset), 6);
    assert_ok(sim->memory->read(gpu, inner, text, 6, &error));
    ck_assert_str_eq(text, "again");
    close(fd);
}
END_TEST

START_TEST(a_fill_touches_its_span_alone)
{
    const struct interop_span span = {.offset = 3, .length = 2, .stride = 5, .count = 2};
    uint8_t bytes[12];
    assert_ok(sim->memory->fill(gpu, address + 100, &span, 7, &error));
    assert_ok(sim->memory->read(gpu, address + 100, bytes, sizeof bytes, &error));
    for (size_t i = 0; i < sizeof bytes; i++)
        ck_assert_uint_eq(bytes[i], i % 5 >= 3 ? interop_pattern_byte(7, i) : 0);
}
END_TEST

START_TEST(bad_ranges_are_errors)
{
    const struct interop_memory_ops *ops = sim->memory;
    const struct interop_span wrapping = {.length = 1, .stride = UINT64_C(1) << 63, .count = 3};
    struct interop_comparison comparison;
    uint8_t bytes[2] = {0};
    int32_t fd;
    uint64_t other;
    void *second;
    assert_ok(ops->read(gpu, address + GPU_BYTES - 2, bytes, 2, &error));
    ck_assert_int_eq(ops->read(gpu, address + GPU_BYTES - 1, bytes, 2, &error), -EFAULT);
    ck_assert_int_eq(ops->write(gpu, address - 1, bytes, 2, &error), -EFAULT);
    ck_assert_int_eq(ops->read(gpu, 0, bytes, 1, &error), -EFAULT);
    ck_assert_int_eq(ops->read(gpu, address + 1, bytes, UINT64_MAX, &error), -EFAULT);
    ck_assert_int_eq(ops->fill(gpu, address, &wrapping, 1, &error), -EFAULT);
    ck_assert_int_eq(ops->compare(gpu, address, &wrapping, 1, &comparison, &error), -EFAULT);
    ck_assert_int_eq(ops->export_dmabuf(gpu, allocation, address + 1, 1, &fd, &other, &error),
                     -EINVAL);
    ck_assert_int_eq(
        ops->export_dmabuf(gpu, allocation, address, GPU_BYTES + 1, &fd, &other, &error), -EINVAL);
    ck_assert_int_eq(ops->allocate(gpu, 0, 0, &second, &other, &error), -EINVAL);
    ck_assert_int_eq(ops->allocate(gpu, UINT64_MAX, 0, &second, &other, &error), -ENOMEM);

    assert_ok(ops->allocate(gpu, 1, 0, &second, &other, &error));
    ops->release(gpu, second);
    ck_assert_int_eq(ops->read(gpu, other, bytes, 1, &error), -EFAULT);
}
END_TEST

START_TEST(host_memory_is_locked_once)
{
    uint8_t bytes[64] = {0};
    assert_ok(sim->memory->lock_host(gpu, bytes, 32, &error));
    ck_assert_int_eq(sim->memory->lock_host(gpu, bytes + 31, 8, &error), -EEXIST);
    assert_ok(sim->memory->lock_host(gpu, bytes + 32, 32, &error));
    sim->memory->unlock_host(gpu, bytes);
    assert_ok(sim->memory->lock_host(gpu, bytes + 31, 1, &error));
}
END_TEST

static void *churn(void *context)
{
    bool *intact = context;
    *intact = true;
    for (uint64_t i = 0; i < 200 && *intact; i++) {
        const uint64_t written = pointer_address(context) * 1000 + i;
        uint64_t at;
        uint64_t found = 0;
        void *own;
        if (sim->memory->allocate(gpu, sizeof written, 0, &own, &at, NULL) != 0) {
            *intact = false;
            break;
        }
        *intact = sim->memory->write(gpu, at, &written, sizeof written, NULL) == 0 &&
                  sim->memory->read(gpu, at, &found, sizeof found, NULL) == 0 && found == written;
        sim->memory->release(gpu, own);
    }
    return NULL;
}

START_TEST(threads_keep_their_own_bytes)
{
    pthread_t threads[THREADS];
    bool intact[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, churn, &intact[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        ck_assert(intact[i]);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sim memory");
    TCase *tests = test_case(suite, "table");
    tcase_add_checked_fixture(tests, set_up, gpu_tear_down);
    tcase_add_test(tests, addresses_are_aligned_and_out_of_the_cpus_reach);
    tcase_add_test(tests, an_export_shows_the_same_bytes_at_its_offset);
    tcase_add_test(tests, a_fill_touches_its_span_alone);
    tcase_add_test(tests, bad_ranges_are_errors);
    tcase_add_test(tests, host_memory_is_locked_once);
    tcase_add_test(tests, threads_keep_their_own_bytes);
    return suite;
}
