/* SPDX-License-Identifier: MIT */
/* Handles, copies, promotion, a channel's frames, and DLPack. */
#include "ipc/rig.h"

#include <dlpack/dlpack.h>
#include <interop/dlpack.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const memories[] = {"host", SIM_GPU};
static const struct interop_span whole = {.length = FRAME_SIZE, .stride = FRAME_SIZE, .count = 1};

static struct interop_buffer *allocate(void)
{
    struct interop_buffer *buffer = NULL;
    must(interop_publisher_allocate(publisher, PATIENCE_MS, &buffer, &error));
    return buffer;
}

static void start(const char *memory)
{
    rig_open(memory, NULL);
    must(side_publish(&near, PUBLISHER(.depth = 2), &publisher));
}

START_TEST(misuse_is_an_error)
{
    const struct interop_tensor tensor = frame_tensor(0);
    struct interop_access *writer = NULL;
    struct interop_access *other = NULL;
    start(memories[_i]);
    struct interop_subscriber *subscriber = subscribe(0, 0);
    struct interop_buffer *buffer = allocate();
    assert_fails(interop_publisher_publish(publisher, buffer, &error), -EBUSY, "not written");
    must(interop_buffer_write(buffer, NULL, NULL, &writer, &error));
    assert_fails(interop_buffer_write(buffer, NULL, NULL, &other, &error), -EBUSY, "one writer");
    assert_fails(interop_buffer_read(buffer, NULL, NULL, &other, &error), -EBUSY, "not written");
    assert_fails(interop_publisher_publish(publisher, buffer, &error), -EBUSY, "not written");
    must(interop_access_end(writer, &error));
    must(interop_publisher_publish(publisher, buffer, &error));
    assert_fails(interop_publisher_publish(publisher, buffer, &error), -EALREADY, "already");
    assert_fails(interop_buffer_write(buffer, NULL, NULL, &other, &error), -EROFS, "published");
    assert_fails(interop_buffer_describe(buffer, &tensor, &error), -EROFS, "published");
    interop_buffer_release(buffer);

    buffer = receive_frame(subscriber);
    ck_assert_uint_ne(interop_buffer_tensor(buffer)->timestamp_ns, 0);
    assert_fails(interop_buffer_write(buffer, NULL, NULL, &other, &error), -EROFS, "published");
    assert_fails(interop_publisher_publish(publisher, buffer, &error), -EINVAL, "not this");
    must(interop_buffer_read(buffer, NULL, NULL, &other, &error));
    assert_fails(interop_access_copy(other, 0, "x", 1, INTEROP_ORIGIN_HOST, &error), -EROFS,
                 "read");
    must(interop_access_end(other, &error));
    interop_buffer_release(buffer);
    interop_subscriber_destroy(subscriber);
}
END_TEST

START_TEST(calls_that_cannot_fail_are_harmless_on_null)
{
    interop_buffer_retain(NULL);
    interop_publisher_set_export_ttl(NULL, 1);
    interop_publisher_on_pending(NULL, NULL, NULL);
    ck_assert(!interop_buffer_memory(NULL) && !interop_buffer_size(NULL));
    ck_assert(!interop_buffer_tensor(NULL) && !interop_access_pointer(NULL));
    ck_assert(!interop_subscriber_format(NULL) && !interop_subscriber_memory(NULL));
    ck_assert(!interop_publisher_free_slots(NULL) && !interop_publisher_evict(NULL, 0));
    ck_assert(!interop_publisher_pending_exports(NULL));
}
END_TEST

START_TEST(a_subscribers_mapping_is_read_only)
{
    struct interop_access *access = NULL;
    start(memories[_i]);
    struct interop_subscriber *subscriber = subscribe(0, INTEROP_SHARE_REQUIRED);
    send_frame(1);
    struct interop_buffer *buffer = receive_frame(subscriber);
    must(interop_buffer_read(buffer, NULL, INTEROP_NO_STREAM, &access, &error));
    void *frame = interop_access_pointer(access);
    /* The kernel reports what would be a fault here. */
    const int status = _i ? memory_write(&far.memory, pointer_address(frame), "x", 1, &error)
                          : (syscall(SYS_getrandom, frame, 1, 0) < 0 ? -errno : 0);
    ck_assert_int_eq(status, -EFAULT);
    must(interop_access_end(access, &error));
    expect_frame(buffer, 1);
    interop_subscriber_destroy(subscriber);
}
END_TEST

START_TEST(copies_are_bounded_and_come_from_host_or_device)
{
    static uint8_t host[FRAME_SIZE];
    void *const streams[] = {NULL, INTEROP_NO_STREAM};
    struct pool device;
    struct interop_access *access = NULL;
    start(memories[_i / 2]);
    struct interop_subscriber *subscriber = subscribe(0, 0);
    interop_pattern_fill(host, &whole, 0);
    must(pool_create(&device, &near.memory, FRAME_SIZE, 1, 0, &error));
    must(memory_fill(&near.memory, pool_frame(&device, 0), &whole, 0, &error));
    struct interop_buffer *buffer = allocate();
    must(interop_buffer_write(buffer, NULL, streams[_i % 2], &access, &error));
    must(interop_access_copy(access, 0, host, 100, INTEROP_ORIGIN_HOST, &error));
    must(interop_access_copy(access, 100, address_pointer(pool_frame(&device, 0) + 100),
                             FRAME_SIZE - 100, INTEROP_ORIGIN_DEVICE, &error));
    assert_fails(interop_access_copy(access, 1, host, FRAME_SIZE, 0, &error), -ERANGE, "20000");
    assert_fails(interop_access_copy(access, UINT64_MAX, host, 2, 0, &error), -ERANGE, "fit");
    must(interop_access_end(access, &error));
    must(interop_publisher_publish(publisher, buffer, &error));
    interop_buffer_release(buffer);
    expect_frame(receive_frame(subscriber), 0);
    interop_subscriber_destroy(subscriber);
    pool_destroy(&device);
}
END_TEST

/* Both sides work in one memory, on buffers that live in the other. */
START_TEST(buffers_are_promoted_for_writers_and_readers)
{
    struct interop_subscriber *subscriber = NULL;
    rig_open(memories[_i], NULL);
    must(side_publish(&near, PUBLISHER(.memory = memories[!_i], .depth = 1), &publisher));
    must(side_subscribe(&far, SUBSCRIBER(.memory = memories[!_i]), &subscriber));
    for (uint64_t i = 0; i < 3; i++) {
        send_frame(i);
        struct interop_buffer *buffer = receive_frame(subscriber);
        ck_assert_str_eq(interop_buffer_memory(buffer), memories[!_i]);
        expect_frame(buffer, i);
    }
    interop_subscriber_destroy(subscriber);
}
END_TEST

START_TEST(a_promoted_copy_is_not_reused_under_a_slow_reader)
{
    struct interop_subscriber *subscriber = NULL;
    struct interop_access *access = NULL;
    side_open(&near, "host", NULL);
    side_open(&far, SIM_GPU, NULL);
    must(side_publish(&near, PUBLISHER(.depth = 1), &publisher));
    must(side_subscribe(&far, SUBSCRIBER(.memory = "host"), &subscriber));
    side_close_gate(&far);
    for (uint64_t i = 0; i < 2; i++) {
        send_frame(i);
        struct interop_buffer *buffer = receive_frame(subscriber);
        must(i == 0 ? side_check(&far, buffer)
                    : interop_buffer_read(buffer, SIM_GPU, NULL, &access, &error));
        interop_buffer_release(buffer);
    }
    side_open_gate(&far);
    ck_assert_uint_eq(side_bad_bytes(&far), 0);
    must(interop_access_end(access, &error));
    interop_subscriber_destroy(subscriber);
}
END_TEST

static struct interop_channel *open_capture(uint32_t depth, uint32_t flags)
{
    const struct interop_channel_request request = {
        sizeof request,       INTEROP_CAPTURE, "sim:honest",  near.memory.id,
        {.size = FRAME_SIZE}, .depth = depth,  .flags = flags};
    struct interop_channel *channel = NULL;
    must(interop_channel_open(near.runtime, &request, &channel, &error));
    return channel;
}

/* More frames than the channel has, so each must find its way back. */
START_TEST(a_channels_frames_are_published_in_place_if_shareable)
{
    const bool shareable = _i % 2;
    static uint8_t captured[FRAME_SIZE];
    start(memories[_i / 2]);
    struct interop_subscriber *subscriber = subscribe(0, INTEROP_SHARE_REQUIRED);
    struct interop_channel *channel = open_capture(2, shareable ? INTEROP_CHANNEL_SHAREABLE : 0);
    for (int i = 0; i < 6; i++) {
        const struct interop_frame *frame = NULL;
        struct interop_buffer *buffer = NULL;
        struct interop_access *access = NULL;
        must(interop_channel_acquire(channel, PATIENCE_MS, &frame, &error));
        ck_assert_str_eq(interop_memory_id(frame->memory), memories[_i / 2]);
        must(interop_memory_read(frame->memory, frame->address, captured, FRAME_SIZE, &error));
        const uint64_t sequence = frame->sequence;
        must(interop_publisher_wrap_frame(publisher, channel, frame, PATIENCE_MS, &buffer, &error));
        if (shareable)
            ck_assert_uint_eq(interop_publisher_free_slots(publisher), 2);
        must(interop_publisher_publish(publisher, buffer, &error));
        interop_buffer_release(buffer);
        buffer = receive_frame(subscriber);
        ck_assert_uint_eq(interop_buffer_tensor(buffer)->sequence, sequence);
        must(interop_buffer_read(buffer, "host", NULL, &access, &error));
        ck_assert_mem_eq(interop_access_pointer(access), captured, FRAME_SIZE);
        must(interop_access_end(access, &error));
        interop_buffer_release(buffer);
    }
    must(interop_publisher_shutdown(publisher, PATIENCE_MS, &error));
    interop_subscriber_destroy(subscriber);
    interop_channel_close(channel);
}
END_TEST

/* Else the device could write it while subscribers read it. */
START_TEST(only_a_held_frame_is_wrapped_and_then_it_is_not_held)
{
    const struct interop_frame *frame = NULL;
    struct interop_buffer *buffer = NULL;
    struct interop_buffer *second = NULL;
    start("host");
    struct interop_channel *channel = open_capture(2, INTEROP_CHANNEL_SHAREABLE);
    must(interop_channel_acquire(channel, PATIENCE_MS, &frame, &error));
    must(interop_channel_release(channel, frame, INTEROP_NO_STREAM, &error));
    assert_fails(interop_publisher_wrap_frame(publisher, channel, frame, 0, &buffer, &error),
                 -EINVAL, "given back");
    must(interop_channel_acquire(channel, PATIENCE_MS, &frame, &error));
    must(interop_publisher_wrap_frame(publisher, channel, frame, PATIENCE_MS, &buffer, &error));
    assert_fails(interop_publisher_wrap_frame(publisher, channel, frame, 0, &second, &error),
                 -EINVAL, "given back");
    assert_fails(interop_channel_release(channel, frame, INTEROP_NO_STREAM, &error), -EINVAL,
                 "given back");
    interop_buffer_release(buffer);
    must(interop_publisher_shutdown(publisher, PATIENCE_MS, &error));
    must(interop_channel_acquire(channel, PATIENCE_MS, &frame, &error));
    assert_fails(interop_publisher_wrap_frame(publisher, channel, frame, 0, &buffer, &error),
                 -ESHUTDOWN, "");
    must(interop_channel_release(channel, frame, INTEROP_NO_STREAM, &error));
    interop_channel_close(channel);
}
END_TEST

/* Two subscribers take as many frames as the channel has, and stop. */
START_TEST(idle_subscribers_do_not_starve_a_channel)
{
    enum {
        SUBSCRIBERS = 3,
        CHANNEL_DEPTH = 4
    };
    struct interop_subscriber *subscribers[SUBSCRIBERS];
    struct interop_buffer *held[CHANNEL_DEPTH];
    rig_open(memories[_i / 2], NULL);
    must(side_publish(&near, PUBLISHER(.depth = 8), &publisher));
    for (size_t i = 0; i < SUBSCRIBERS; i++)
        subscribers[i] = subscribe(INTEROP_DELIVERY_NEWEST_ONLY, INTEROP_SHARE_REQUIRED);
    struct interop_channel *channel =
        open_capture(CHANNEL_DEPTH, _i % 2 ? INTEROP_CHANNEL_SHAREABLE : 0);
    for (size_t i = 0; i < 20; i++) {
        const struct interop_frame *frame = NULL;
        struct interop_buffer *buffer = NULL;
        must(interop_channel_acquire(channel, PATIENCE_MS, &frame, &error));
        must(interop_publisher_wrap_frame(publisher, channel, frame, PATIENCE_MS, &buffer, &error));
        if (i < 2 && _i % 2)
            ck_assert_uint_eq(interop_publisher_free_slots(publisher), 8);
        must(interop_publisher_publish(publisher, buffer, &error));
        interop_buffer_release(buffer);
        if (i < CHANNEL_DEPTH)
            held[i] = receive_frame(subscribers[i / 2]);
        interop_buffer_release(receive_frame(subscribers[2]));
    }
    for (size_t i = 0; i < CHANNEL_DEPTH; i++)
        interop_buffer_release(held[i]);
    for (size_t i = 0; i < SUBSCRIBERS; i++)
        interop_subscriber_destroy(subscribers[i]);
    must(interop_publisher_shutdown(publisher, PATIENCE_MS, &error));
    interop_channel_close(channel);
}
END_TEST

START_TEST(a_retained_buffer_keeps_its_slot_until_the_last_release)
{
    start(memories[_i]);
    struct interop_subscriber *subscriber = subscribe(0, 0);
    send_frame(1);
    struct interop_buffer *buffer = receive_frame(subscriber);
    interop_buffer_retain(buffer);
    expect_frame(buffer, 1);
    ck_assert_uint_eq(route_of(subscriber).leases, 1);
    ck_assert_uint_eq(interop_publisher_free_slots(publisher), 1);
    expect_frame(buffer, 1);
    assert_soon(interop_publisher_free_slots(publisher) == 2);
    interop_subscriber_destroy(subscriber);
}
END_TEST

static void count_deletion(DLManagedTensor *tensor)
{
    (*(_Atomic int *)tensor->manager_ctx)++;
}

START_TEST(dlpack_goes_in_and_comes_out)
{
    _Atomic int deletions = 0;
    int64_t shape[] = {2, 3};
    int64_t strides[] = {1, 2};
    const float values[] = {-1, 0, 1, 2, 3, 4, 5};
    float seen[6];
    struct pool own;
    struct interop_buffer *buffer = NULL;
    struct interop_access *access = NULL;
    DLManagedTensor *out = NULL;
    start(memories[_i]);
    struct interop_subscriber *subscriber = subscribe(0, 0);
    must(pool_create(&own, &near.memory, sizeof values, 1, 0, &error));
    must(memory_write(&near.memory, pool_frame(&own, 0), values, sizeof values, &error));
    DLManagedTensor in = {{address_pointer(pool_frame(&own, 0)),
                           {kDLCUDA, 5},
                           2,
                           {kDLFloat, 32, 1},
                           shape,
                           strides,
                           sizeof(float)},
                          &deletions,
                          count_deletion};
    assert_fails(interop_publisher_wrap_dlpack(publisher, &in, NULL, 0, &buffer, &error), -EXDEV,
                 "2:5");
    in.dl_tensor.device = (DLDevice){_i ? kDLExtDev : kDLCPU, 0};
    must(interop_publisher_wrap_dlpack(publisher, &in, NULL, 0, &buffer, &error));
    must(interop_publisher_publish(publisher, buffer, &error));
    interop_buffer_release(buffer);

    buffer = receive_frame(subscriber);
    must(interop_buffer_read(buffer, NULL, INTEROP_NO_STREAM, &access, &error));
    must(interop_access_to_dlpack(access, &out, &error));
    interop_buffer_release(buffer);
    interop_subscriber_destroy(subscriber);
    ck_assert_int_eq(out->dl_tensor.device.device_type, in.dl_tensor.device.device_type);
    ck_assert_int_eq(out->dl_tensor.ndim, 2);
    ck_assert_mem_eq(&out->dl_tensor.dtype, &in.dl_tensor.dtype, sizeof(DLDataType));
    ck_assert_mem_eq(out->dl_tensor.shape, shape, sizeof shape);
    ck_assert_mem_eq(out->dl_tensor.strides, strides, sizeof strides);
    must(memory_read(&far.memory, pointer_address(out->dl_tensor.data), seen, sizeof seen, &error));
    ck_assert_mem_eq(seen, values + 1, sizeof seen);
    if (_i)
        ck_assert_int_eq(deletions, 0);
    out->deleter(out);
    assert_soon(deletions == 1);
    pool_destroy(&own);
}
END_TEST

START_TEST(dlpack_tensors_are_numbered_and_may_be_empty)
{
    uint8_t byte = 0;
    DLManagedTensor in = {
        .dl_tensor = {&byte, {kDLCPU, 0}, 1, {kDLUInt, 8, 1}, .shape = (int64_t[]){0}}};
    start(memories[_i / 2]);
    struct interop_subscriber *subscriber =
        subscribe(0, _i % 2 ? INTEROP_SHARE_DISABLED : INTEROP_SHARE_REQUIRED);
    for (uint64_t i = 0; i < 4; i++) {
        struct interop_buffer *buffer = NULL;
        struct interop_access *access = NULL;
        in.dl_tensor.shape[0] = (int64_t)i % 2;
        must(interop_publisher_wrap_dlpack(publisher, &in, NULL, PATIENCE_MS, &buffer, &error));
        must(interop_publisher_publish(publisher, buffer, &error));
        interop_buffer_release(buffer);
        buffer = receive_frame(subscriber);
        ck_assert_uint_eq(interop_buffer_tensor(buffer)->sequence, i);
        ck_assert_uint_eq(interop_buffer_size(buffer), i % 2);
        must(interop_buffer_read(buffer, memories[1 - _i / 2], NULL, &access, &error));
        must(interop_access_end(access, &error));
        interop_buffer_release(buffer);
    }
    must(interop_publisher_shutdown(publisher, PATIENCE_MS, &error));
    interop_subscriber_destroy(subscriber);
}
END_TEST

static const DLDeviceType host_reachable[] = {kDLCUDAHost, kDLCUDAManaged};

/* On the GPU, the content arrives only once the stream has been let go. */
START_TEST(page_locked_and_managed_tensors_are_copied_in_the_order_of_their_stream)
{
    static uint8_t bytes[FRAME_SIZE];
    const bool on_gpu = _i / 2;
    _Atomic int deletions = 0;
    struct interop_buffer *buffer = NULL;
    DLManagedTensor in = {
        {bytes, {host_reachable[_i % 2], 0}, 1, {kDLUInt, 8, 1}, (int64_t[]){FRAME_SIZE}, NULL, 0},
        &deletions,
        count_deletion};
    start(memories[on_gpu]);
    struct interop_subscriber *subscriber = subscribe(0, 0);
    if (on_gpu) {
        must(memory_lock_host(&near.memory, bytes, sizeof bytes, &error));
        side_close_gate(&near);
    } else {
        interop_pattern_fill(bytes, &whole, 0);
        assert_fails(interop_publisher_wrap_dlpack(publisher, &in, NULL, 0, &buffer, &error),
                     -EINVAL, "INTEROP_NO_STREAM");
    }
    must(interop_publisher_wrap_dlpack(publisher, &in, on_gpu ? near.stream : INTEROP_NO_STREAM, 0,
                                       &buffer, &error));
    must(interop_publisher_publish(publisher, buffer, &error));
    interop_buffer_release(buffer);
    if (on_gpu) {
        clock_sleep_ns(MOMENT_MS * NS_PER_MS);
        ck_assert_int_eq(deletions, 0);
        interop_pattern_fill(bytes, &whole, 0);
        side_open_gate(&near);
    }
    assert_soon(deletions == 1);
    memset(bytes, 0, sizeof bytes);
    expect_frame(receive_frame(subscriber), 0);
    interop_subscriber_destroy(subscriber);
    if (on_gpu)
        memory_unlock_host(&near.memory, bytes);
}
END_TEST

static void use_everything(void)
{
    struct interop_subscriber *subscriber = NULL;
    struct interop_buffer *buffer = NULL;
    struct interop_access *access = NULL;
    if (side_publish(&near, PUBLISHER(), &publisher) == 0 &&
        side_subscribe(&far, SUBSCRIBER(), &subscriber) == 0 &&
        interop_publisher_allocate(publisher, 0, &buffer, NULL) == 0 &&
        interop_buffer_write(buffer, SIM_GPU, NULL, &access, NULL) == 0 &&
        interop_access_end(access, NULL) == 0 &&
        interop_publisher_publish(publisher, buffer, NULL) == 0) {
        interop_buffer_release(buffer);
        (void)interop_subscriber_receive(subscriber, PATIENCE_MS, &buffer, NULL);
    }
    interop_buffer_release(buffer);
    interop_subscriber_destroy(subscriber);
    interop_publisher_destroy(publisher);
    publisher = NULL;
}

/* The fixture counts descriptors, and LeakSanitizer the rest. */
START_TEST(running_out_of_memory_anywhere_leaks_nothing)
{
    rig_open("host", NULL);
    use_everything();
    scarcity_begin(0);
    use_everything();
    const long allocations = scarcity_end();
    ck_assert_int_gt(allocations, 10);
    for (long nth = 1; nth <= allocations; nth++) {
        scarcity_begin(nth);
        use_everything();
        scarcity_end();
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("buffers");
    TCase *tests = rig_case(suite, "buffers");
    tcase_add_loop_test(tests, misuse_is_an_error, 0, 2);
    tcase_add_test(tests, calls_that_cannot_fail_are_harmless_on_null);
    tcase_add_loop_test(tests, a_subscribers_mapping_is_read_only, 0, 2);
    tcase_add_loop_test(tests, copies_are_bounded_and_come_from_host_or_device, 0, 4);
    tcase_add_loop_test(tests, buffers_are_promoted_for_writers_and_readers, 0, 2);
    tcase_add_test(tests, a_promoted_copy_is_not_reused_under_a_slow_reader);
    tcase_add_loop_test(tests, a_channels_frames_are_published_in_place_if_shareable, 0, 4);
    tcase_add_test(tests, only_a_held_frame_is_wrapped_and_then_it_is_not_held);
    tcase_add_loop_test(tests, idle_subscribers_do_not_starve_a_channel, 0, 4);
    tcase_add_loop_test(tests, a_retained_buffer_keeps_its_slot_until_the_last_release, 0, 2);
    tcase_add_loop_test(
        tests, page_locked_and_managed_tensors_are_copied_in_the_order_of_their_stream, 0, 4);
    tcase_add_loop_test(tests, dlpack_goes_in_and_comes_out, 0, 2);
    tcase_add_loop_test(tests, dlpack_tensors_are_numbered_and_may_be_empty, 0, 4);
    tcase_add_test(tests, running_out_of_memory_anywhere_leaks_nothing);
    return suite;
}
