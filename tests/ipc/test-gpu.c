/* SPDX-License-Identifier: MIT */
/* Two processes on a real GPU. The publisher is a child, forked before either starts the driver. */
#include "ipc/kernel.h"
#include "ipc/rig.h"

#include <dlpack/dlpack.h>
#include <interop/dlpack.h>
#include <unistd.h>

#define GPU "cuda:0"
#define FRAMES 12
#define WORDS (FRAME_SIZE / sizeof(uint32_t))
/* A frame then takes 10 ms, which is several of the GPU's time slices. */
#define SLOW_NS 500000
#define OFFSET 1032

#define MORE_FUNCTIONS(REQUIRED, OPTIONAL) REQUIRED(cuMemAllocManaged)
CUDA_FUNCTION_TABLE(more, MORE_FUNCTIONS);

struct race {
    enum interop_share_policy policy;
    uint32_t writer_pause_ns;
    uint32_t reader_pause_ns;
    bool default_stream;
    bool
        unfenced; /* the control: the reader's kernel runs on a stream that the handle is not for */
};

static const struct race races[] = {
    {INTEROP_SHARE_REQUIRED, SLOW_NS, 0, false, false},
    {INTEROP_SHARE_REQUIRED, 0, SLOW_NS, false, false},
    {INTEROP_SHARE_REQUIRED, SLOW_NS, 0, true, false},
    {INTEROP_SHARE_REQUIRED, 0, SLOW_NS, true, false},
    {INTEROP_SHARE_DISABLED, SLOW_NS, 0, false, false},
    {INTEROP_SHARE_DISABLED, 0, SLOW_NS, false, false},
    {INTEROP_SHARE_REQUIRED, SLOW_NS, 0, false, true},
    {INTEROP_SHARE_REQUIRED, 0, SLOW_NS, false, true},
};

static struct mailbox {
    _Atomic size_t size;
    _Atomic int releases;
    uint8_t bytes[INTEROP_DESCRIPTOR_MAX_SIZE];
} * mailbox;

static void enter(struct side *side)
{
    bare_start();
    walk_load();
    side_open(side, GPU, NULL);
}

static void start_publishing(uint32_t slots, uint32_t subscribers)
{
    enter(&near);
    must(side_publish(&near, PUBLISHER(.depth = slots), &publisher));
    must(interop_publisher_await_subscribers(publisher, subscribers, PATIENCE_MS, &error));
}

static void write_frames(void *context)
{
    const struct race *race = context;
    start_publishing(2, 1);
    CUstream stream = race->default_stream ? NULL : near.stream;
    for (uint32_t i = 0; i < FRAMES; i++) {
        struct interop_buffer *buffer = NULL;
        struct interop_access *access = NULL;
        must(interop_publisher_allocate(publisher, PATIENCE_MS, &buffer, &error));
        must(interop_buffer_write(buffer, NULL, stream, &access, &error));
        walk_launch(stream, (struct walk){pointer_address(interop_access_pointer(access)), WORDS,
                                          i + 1, race->writer_pause_ns, 0});
        must(interop_access_end(access, &error));
        must(interop_publisher_publish(publisher, buffer, &error));
        interop_buffer_release(buffer);
    }
    must(interop_publisher_shutdown(publisher, PATIENCE_MS, &error));
    interop_publisher_destroy(publisher);
}

START_TEST(slow_kernels_never_show_a_wrong_byte_unless_unfenced)
{
    const struct race *race = &races[_i];
    const pid_t child = spawn(write_frames, (void *)race);
    enter(&far);
    struct interop_subscriber *subscriber = subscribe(INTEROP_DELIVERY_IN_ORDER, race->policy);
    CUstream stream = race->default_stream ? NULL : far.stream;
    for (uint32_t i = 0; i < FRAMES; i++) {
        struct interop_access *access = NULL;
        struct interop_buffer *buffer = receive_frame(subscriber);
        must(interop_buffer_read(buffer, NULL, race->unfenced ? NULL : stream, &access, &error));
        walk_launch(stream,
                    (struct walk){pointer_address(interop_access_pointer(access)), WORDS, i + 1,
                                  race->reader_pause_ns, pointer_address(&far.notes->gate)});
        must(interop_access_end(access, &error));
        interop_buffer_release(buffer);
    }
    BARE(cuCtxSynchronize());
    ck_assert_int_eq(far.notes->gate != 0, race->unfenced);
    interop_subscriber_destroy(subscriber);
    join_child(child);
}
END_TEST

static void write_one_and_a_half(void *unused)
{
    (void)unused;
    start_publishing(2, 1);
    send_frame(1);
    side_finish(&near);
    side_close_gate(&near);
    send_frame(2);
    pause();
}

START_TEST(a_killed_publisher_leaves_its_pool_and_frees_the_stream)
{
    const pid_t child = spawn(write_one_and_a_half, NULL);
    enter(&far);
    struct interop_subscriber *subscriber = subscribe(0, INTEROP_SHARE_REQUIRED);
    struct interop_buffer *whole = receive_frame(subscriber);
    struct interop_buffer *torn = receive_frame(subscriber);
    must(side_check(&far, torn));
    ck_assert_int_eq(interop_buffer_wait(torn, MOMENT_MS, &error), -ETIMEDOUT);
    kill_child(child);
    side_finish(&far);
    ck_assert_int_eq(interop_buffer_wait(torn, PATIENCE_MS, &error), -EOWNERDEAD);
    interop_buffer_release(torn);
    ck_assert_int_eq(interop_subscriber_receive(subscriber, PATIENCE_MS, &torn, &error),
                     -EOWNERDEAD);
    expect_frame(whole, 1);
    interop_subscriber_destroy(subscriber);
}
END_TEST

static void write_through_a_read_handle(void *unused)
{
    (void)unused;
    struct interop_access *access = NULL;
    enter(&far);
    must(interop_buffer_read(receive_frame(subscribe(0, INTEROP_SHARE_REQUIRED)), NULL, NULL,
                             &access, &error));
    walk_launch(NULL,
                (struct walk){pointer_address(interop_access_pointer(access)), WORDS, 0, 0, 0});
    _exit(bare.cuCtxSynchronize() != CUDA_ERROR_ILLEGAL_ADDRESS);
}

START_TEST(a_subscriber_cannot_write_and_its_death_frees_the_slot)
{
    const pid_t child = spawn(write_through_a_read_handle, NULL);
    start_publishing(1, 1);
    struct interop_buffer *buffer = write_frame(&near, publisher, 1);
    must(interop_publisher_publish(publisher, buffer, &error));
    join_child(child);
    must(side_check(&near, buffer));
    ck_assert_uint_eq(side_bad_bytes(&near), 0);
    interop_buffer_release(buffer);
    assert_soon(interop_publisher_free_slots(publisher) == 1);
}
END_TEST

static void count_release(void *unused)
{
    (void)unused;
    mailbox->releases++;
}

/* The second round reuses the address, for another allocation. */
static void export_own(bool managed, uint32_t round)
{
    CUdeviceptr own = 0;
    struct interop_buffer *buffer = NULL;
    size_t size = 0;
    bare_load(&more_table);
    bare_check(managed ? more.cuMemAllocManaged(&own, 4 << 20, CU_MEM_ATTACH_GLOBAL)
                       : bare.cuMemAlloc(&own, round == 2 ? 65536 : 4 << 20),
               "allocate");
    own += OFFSET;
    ck_assert_int_eq(
        interop_publisher_check_in_place(publisher, address_pointer(own), FRAME_SIZE, &error),
        managed ? -EOPNOTSUPP : 0);
    ck_assert_int_eq(
        interop_publisher_check_in_place(publisher, address_pointer(own), 8 << 20, &error),
        -EFAULT);
    walk_launch(near.stream, (struct walk){own, WORDS, 0, SLOW_NS, 0});
    side_fill(&near, own, round);
    const struct interop_wrap wrap = {
        sizeof wrap, address_pointer(own), NULL,          frame_tensor(round),
        near.stream, PATIENCE_MS,          count_release, NULL};
    must(interop_publisher_wrap(publisher, &wrap, &buffer, &error));
    must(interop_publisher_export(publisher, buffer, 1, mailbox->bytes, &size, &error));
    interop_buffer_release(buffer);
    mailbox->size = size;
    assert_soon(mailbox->releases > (int)round);
    BARE(cuMemFree(own - OFFSET));
}

static void *export_rounds(void *managed)
{
    start_publishing(2, 0);
    for (uint32_t round = 0; round < 3; round++)
        export_own(*(const bool *)managed, round);
    return NULL;
}

static void export_rounds_in_child(void *managed)
{
    export_rounds(managed);
}

START_TEST(an_applications_own_memory_is_imported)
{
    const struct interop_importer_request request = {sizeof request, GPU, INTEROP_SHARE_REQUIRED,
                                                     .eager = _i == 1,
                                                     .acquire_timeout_ms = PATIENCE_MS};
    const bool in_process = _i == 3;
    bool managed = _i == 2;
    struct interop_importer *importer = NULL;
    pthread_t thread = 0;
    mailbox = shared_page();
    const pid_t child = in_process ? 0 : spawn(export_rounds_in_child, &managed);
    enter(&far);
    if (in_process)
        must(pthread_create(&thread, NULL, export_rounds, &managed));
    must(interop_importer_create(far.runtime, &request, &importer, &error));
    for (uint32_t round = 0; round < 3; round++) {
        struct interop_buffer *buffer = NULL;
        assert_soon(mailbox->size > 0);
        const size_t size = atomic_exchange(&mailbox->size, 0);
        must(interop_importer_import(importer, mailbox->bytes, size, 0, &buffer, &error));
        expect_frame(buffer, round);
    }
    if (in_process)
        pthread_join(thread, NULL);
    else
        join_child(child);
    interop_importer_destroy(importer);
}
END_TEST

static void count_deletion(DLManagedTensor *tensor)
{
    (*(_Atomic int *)tensor->manager_ctx)++;
}

/* A slow kernel is still writing the tensor when a publisher on the GPU wraps it. */
START_TEST(page_locked_and_managed_tensors_are_copied)
{
    const bool managed = _i % 2;
    const bool on_gpu = _i / 2;
    _Atomic int deletions = 0;
    CUdeviceptr own = 0;
    void *locked = NULL;
    struct interop_subscriber *subscriber = NULL;
    struct interop_buffer *buffer = NULL;
    struct interop_access *access = NULL;
    enter(&near);
    bare_load(&more_table);
    bare_check(managed ? more.cuMemAllocManaged(&own, FRAME_SIZE, CU_MEM_ATTACH_GLOBAL)
                       : bare.cuMemHostAlloc(&locked, FRAME_SIZE, 0),
               "allocate");
    own = managed ? own : pointer_address(locked);
    const char *memory = on_gpu ? GPU : "host";
    must(side_publish(&near, PUBLISHER(.memory = memory), &publisher));
    must(side_subscribe(&near, SUBSCRIBER(.memory = memory), &subscriber));
    DLManagedTensor in = {{address_pointer(own),
                           {managed ? kDLCUDAManaged : kDLCUDAHost, 0},
                           1,
                           {kDLUInt, 32, 1},
                           (int64_t[]){WORDS},
                           NULL,
                           0},
                          &deletions,
                          count_deletion};
    walk_launch(near.stream, (struct walk){own, WORDS, 7, SLOW_NS, 0});
    if (!on_gpu)
        side_finish(&near);
    must(interop_publisher_wrap_dlpack(publisher, &in, on_gpu ? near.stream : INTEROP_NO_STREAM,
                                       PATIENCE_MS, &buffer, &error));
    must(interop_publisher_publish(publisher, buffer, &error));
    interop_buffer_release(buffer);
    assert_soon(deletions == 1);
    bare_check(managed ? bare.cuMemFree(own) : bare.cuMemFreeHost(locked), "free");

    buffer = receive_frame(subscriber);
    must(interop_buffer_read(buffer, "host", INTEROP_NO_STREAM, &access, &error));
    const uint32_t *words = interop_access_pointer(access);
    for (size_t i = 0; i < WORDS; i++)
        ck_assert_uint_eq(words[i], 7);
    must(interop_access_end(access, &error));
    interop_buffer_release(buffer);
    interop_subscriber_destroy(subscriber);
}
END_TEST

START_TEST(host_buffers_are_promoted_for_kernels)
{
    struct interop_subscriber *subscriber = NULL;
    rig_open(GPU, NULL);
    must(side_publish(&near, PUBLISHER(.memory = "host", .depth = 1), &publisher));
    must(side_subscribe(&far, SUBSCRIBER(.memory = _i ? GPU : "host"), &subscriber));
    for (uint64_t i = 0; i < 3; i++) {
        send_frame(i);
        expect_frame(receive_frame(subscriber), i);
    }
    interop_subscriber_destroy(subscriber);
}
END_TEST

Suite *test_suite(void)
{
    bare_require_gpus(1);
    Suite *suite = suite_create("sharing on a GPU");
    TCase *tests = rig_case(suite, "gpu");
    tcase_add_loop_test(tests, slow_kernels_never_show_a_wrong_byte_unless_unfenced, 0,
                        COUNT_OF(races));
    tcase_add_test(tests, a_killed_publisher_leaves_its_pool_and_frees_the_stream);
    tcase_add_test(tests, a_subscriber_cannot_write_and_its_death_frees_the_slot);
    tcase_add_loop_test(tests, an_applications_own_memory_is_imported, 0, 4);
    tcase_add_loop_test(tests, page_locked_and_managed_tensors_are_copied, 0, 4);
    tcase_add_loop_test(tests, host_buffers_are_promoted_for_kernels, 0, 2);
    return suite;
}
