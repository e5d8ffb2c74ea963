/* SPDX-License-Identifier: MIT */
/* interop-pipe between a publisher and a subscriber of ours, which see more than its counts. */
#include "ipc/rig.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void run_relay(void *unused)
{
    (void)unused;
    char program[PATH_MAX];
    snprintf(program, sizeof program, "%s/probes/interop-pipe", getenv("INTEROP_BUILD_DIR"));
    must(execl(program, program, "--subscribers=1", "share:in", "share:out", NULL));
}

START_TEST(a_relay_keeps_each_frames_number_and_time)
{
    static const uint64_t sequences[] = {7, 8, 20};
    struct interop_subscriber *subscriber = NULL;
    const pid_t relay = spawn(run_relay, NULL);
    rig_open("host", NULL);
    must(side_publish(&near, PUBLISHER(.name = "in"), &publisher));
    must(side_subscribe(&far, SUBSCRIBER(.name = "out", .wait_ms = PATIENCE_MS), &subscriber));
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

Suite *test_suite(void)
{
    Suite *suite = suite_create("relay");
    tcase_add_test(rig_case(suite, "relay"), a_relay_keeps_each_frames_number_and_time);
    return suite;
}
