/* SPDX-License-Identifier: MIT */
/* interop-pipe between a publisher and a subscriber of ours, which see more than its counts. */
#include "ipc/rig.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void run_relay(void *unused)
{
    (void)unused;
    char program[PATH_MAX];
    snprintf(program, sizeof program, "%s/probes/interop-pipe", getenv("INTEROP_BUILD_DIR"));
    must(execl(program, program, "--simulate=honest", "--subscribers=1", "--depth=1", "share:in",
               "share:out", NULL));
}

START_TEST(a_relay_keeps_each_frames_number_and_time)
{
    static const uint64_t sequences[] = {7, 8, 20};
    struct interop_subscriber *subscriber = NULL;
    const pid_t relay = spawn(run_relay, NULL);
    rig_open("host", NULL);
    must(side_publish(&near, PUBLISHER(.name = "in"), &publisher));
    must(side_subscribe(&far, SUBSCRIBER(.name = "out", .wait_ms = PATIENCE_MS), &subscriber));
    must(interop_publisher_await_subscribers(publisher, 1, PATIENCE_MS, &error));
    for (size_t i = 0; i < COUNT_OF(sequences); i++) {
        struct interop_buffer *sent = write_frame(&near, publisher, sequences[i]);
        must(interop_publisher_publish(publisher, sent, &error));
        struct interop_buffer *relayed = receive_frame(subscriber);
        const uint64_t timestamp_ns = interop_buffer_tensor(relayed)->timestamp_ns;
        expect_frame(relayed, sequences[i]);
        ck_assert_uint_eq(timestamp_ns, interop_buffer_tensor(sent)->timestamp_ns);
        interop_buffer_release(sent);
    }
    must(interop_publisher_shutdown(publisher, PATIENCE_MS, &error));
    join_child(relay);
    interop_subscriber_destroy(subscriber);
}
END_TEST

static void expect_failure(pid_t relay, struct interop_subscriber *subscriber)
{
    struct interop_buffer *buffer = NULL;
    int status = 0;
    ck_assert_int_eq(interop_subscriber_receive(subscriber, PATIENCE_MS, &buffer, &error),
                     -EREMOTEIO);
    ck_assert_int_eq(waitpid(relay, &status, 0), relay);
    ck_assert_int_eq(WEXITSTATUS(status), 3);
    interop_subscriber_destroy(subscriber);
}

/* The relay has it in hand, and waits for its only slot, when its memory goes. */
START_TEST(a_frame_that_is_void_once_copied_is_not_passed_on)
{
    struct interop_subscriber *subscriber = NULL;
    struct pool own;
    const pid_t relay = spawn(run_relay, NULL);
    rig_open(SIM_GPU, NULL);
    must(side_publish(&near, PUBLISHER(.name = "in"), &publisher));
    must(side_subscribe(&far, SUBSCRIBER(.name = "out", .wait_ms = PATIENCE_MS), &subscriber));
    must(interop_publisher_await_subscribers(publisher, 1, PATIENCE_MS, &error));
    must(pool_create(&own, &near.memory, FRAME_SIZE, 1, 0, &error));
    send_own(&own, 0, INTEROP_NO_STREAM);
    struct interop_buffer *first = receive_frame(subscriber);
    send_own(&own, 0, INTEROP_NO_STREAM);
    clock_sleep_ns(200 * NS_PER_MS);
    interop_publisher_destroy(publisher);
    publisher = NULL;
    interop_buffer_release(first);
    expect_failure(relay, subscriber);
    pool_destroy(&own);
}
END_TEST

START_TEST(a_tensor_of_another_size_is_not_passed_on_as_a_frame)
{
    struct interop_subscriber *subscriber = NULL;
    struct pool own;
    const pid_t relay = spawn(run_relay, NULL);
    rig_open(SIM_GPU, NULL);
    const uint64_t frame_size = _i ? FRAME_SIZE / 2 : FRAME_SIZE * 2;
    must(side_publish(&near, PUBLISHER(.name = "in", .format.size = frame_size), &publisher));
    must(side_subscribe(&far, SUBSCRIBER(.name = "out", .wait_ms = PATIENCE_MS), &subscriber));
    must(interop_publisher_await_subscribers(publisher, 1, PATIENCE_MS, &error));
    must(pool_create(&own, &near.memory, FRAME_SIZE, 1, 0, &error));
    send_own(&own, 0, INTEROP_NO_STREAM);
    expect_failure(relay, subscriber);
    pool_destroy(&own);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("relay");
    TCase *tests = rig_case(suite, "relay");
    tcase_add_test(tests, a_relay_keeps_each_frames_number_and_time);
    tcase_add_loop_test(tests, a_tensor_of_another_size_is_not_passed_on_as_a_frame, 0, 2);
    tcase_add_test(tests, a_frame_that_is_void_once_copied_is_not_passed_on);
    return suite;
}
