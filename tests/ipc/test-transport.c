/* SPDX-License-Identifier: MIT */
/* Publishing and subscribing, on each memory and each route. */
#include "ipc/rig.h"

#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *memory;
    enum interop_share_policy policy;
} routes[] = {
    {"host", INTEROP_SHARE_REQUIRED},
    {"host", INTEROP_SHARE_DISABLED},
    {SIM_GPU, INTEROP_SHARE_REQUIRED},
    {SIM_GPU, INTEROP_SHARE_DISABLED},
};
#define FIRST_GPU_ROUTE 2
#define ROUTE_COUNT 4

static struct interop_subscriber *start(int route, uint32_t slots, enum interop_delivery delivery)
{
    rig_open(routes[route].memory, NULL);
    must(side_publish(&near, PUBLISHER(.depth = slots), &publisher));
    return subscribe(delivery, routes[route].policy);
}

static bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

static void *send_many(void *count)
{
    for (uint64_t i = 0; i < *(const uint64_t *)count; i++)
        send_frame(i);
    return NULL;
}

START_TEST(lossless_delivers_every_frame_in_order_to_each)
{
    uint64_t count = 600;
    pthread_t sender;
    struct interop_subscriber *both[] = {start(_i, 3, INTEROP_DELIVERY_IN_ORDER),
                                         subscribe(INTEROP_DELIVERY_IN_ORDER, routes[_i].policy)};
    ck_assert_int_eq(route_of(both[0]).zero_copy, routes[_i].policy == INTEROP_SHARE_REQUIRED);
    ck_assert_uint_eq(interop_subscriber_format(both[0])->size, FRAME_SIZE);
    ck_assert_int_eq(pthread_create(&sender, NULL, send_many, &count), 0);
    for (uint64_t i = 0; i < 2 * count; i++)
        expect_frame(receive_frame(both[i % 2]), i / 2);
    pthread_join(sender, NULL);
    assert_soon(interop_publisher_free_slots(publisher) == 3);
    interop_subscriber_destroy(both[0]);
    interop_subscriber_destroy(both[1]);
}
END_TEST

START_TEST(newest_only_never_goes_back_or_tears)
{
    uint64_t count = 1500;
    uint64_t received = 0;
    pthread_t sender;
    struct interop_subscriber *subscriber = start(_i, 4, INTEROP_DELIVERY_NEWEST_ONLY);
    ck_assert_int_eq(pthread_create(&sender, NULL, send_many, &count), 0);
    for (uint64_t next = 0; next < count; received++) {
        struct interop_buffer *buffer = receive_frame(subscriber);
        const uint64_t sequence = interop_buffer_tensor(buffer)->sequence;
        ck_assert_uint_ge(sequence, next);
        expect_frame(buffer, sequence);
        next = sequence + 1;
    }
    pthread_join(sender, NULL);
    ck_assert_uint_eq(route_of(subscriber).dropped, count - received);
    interop_subscriber_destroy(subscriber);
}
END_TEST

START_TEST(an_idle_newest_only_subscriber_starves_nobody)
{
    struct interop_subscriber *idle = start(_i, 6, INTEROP_DELIVERY_NEWEST_ONLY);
    struct interop_subscriber *busy = subscribe(INTEROP_DELIVERY_NEWEST_ONLY, routes[_i].policy);
    struct interop_buffer *held[3];
    for (uint64_t i = 0; i < 40; i++) {
        send_frame(i);
        if (i < 2)
            held[i] = receive_frame(idle);
        expect_frame(receive_frame(busy), i);
    }
    assert_fails(interop_subscriber_receive(idle, 0, &held[2], &error), -ENOBUFS, "release one");
    expect_frame(held[0], 0);
    expect_frame(held[1], 1);
    expect_frame(receive_frame(idle), 39);
    interop_subscriber_destroy(idle);
    interop_subscriber_destroy(busy);
}
END_TEST

/* As many as are admitted stop, each with frames of its own in hand. */
START_TEST(no_number_of_idle_subscribers_stalls_the_publisher)
{
    enum {
        MOST_IDLE = 5
    };
    struct interop_subscriber *busy = start(_i, 8, INTEROP_DELIVERY_NEWEST_ONLY);
    struct interop_subscriber *idle[MOST_IDLE];
    struct interop_buffer *held[2 * MOST_IDLE];
    const struct interop_subscriber_request request =
        SUBSCRIBER(.delivery = INTEROP_DELIVERY_NEWEST_ONLY, .policy = routes[_i].policy);
    size_t count = 0;
    while (count < MOST_IDLE && side_subscribe(&far, request, &idle[count]) == 0)
        count++;
    for (uint64_t i = 0; i < 40; i++) {
        send_frame(i);
        if (i < 2 * count)
            held[i] = receive_frame(idle[i / 2]);
        expect_frame(receive_frame(busy), i);
    }
    ck_assert_uint_eq(count, 2);
    assert_fails(side_subscribe(&far, request, &idle[2]), -EUSERS, "a depth of 10");
    interop_subscriber_destroy(subscribe(INTEROP_DELIVERY_IN_ORDER, routes[_i].policy));

    /* What a subscriber that has left still holds is not promised to another. */
    interop_subscriber_destroy(idle[0]);
    assert_fails(side_subscribe(&far, request, &idle[0]), -EUSERS, "a depth of 10");
    for (uint64_t i = 0; i < 4; i++)
        expect_frame(held[i], i);
    must(side_subscribe(&far, request, &idle[0]));
    interop_subscriber_destroy(idle[0]);
    interop_subscriber_destroy(idle[1]);
    interop_subscriber_destroy(busy);
}
END_TEST

START_TEST(thirty_two_subscribers_of_one_lease_need_a_depth_of_34)
{
    enum {
        ADMITTED = 32
    };
    struct interop_subscriber *all[ADMITTED + 1];
    struct interop_buffer *held[ADMITTED];
    struct interop_buffer *second = NULL;
    const struct interop_subscriber_request request =
        SUBSCRIBER(.delivery = INTEROP_DELIVERY_NEWEST_ONLY, .max_leases = 1);
    rig_open("host", NULL);
    must(side_publish(&near, PUBLISHER(.depth = 34), &publisher));
    for (uint64_t i = 0; i < ADMITTED; i++) {
        must(side_subscribe(&far, request, &all[i]));
        send_frame(i);
        held[i] = receive_frame(all[i]);
    }
    assert_fails(side_subscribe(&far, request, &all[ADMITTED]), -EUSERS, "a depth of 35");
    assert_fails(side_subscribe(&far, SUBSCRIBER(.max_leases = 127), &all[ADMITTED]), -EINVAL,
                 "126");
    for (uint64_t i = ADMITTED; i < 100; i++)
        send_frame(i);
    for (uint64_t i = 0; i < ADMITTED; i++) {
        ck_assert_int_eq(interop_subscriber_receive(all[i], 0, &second, &error), -ENOBUFS);
        expect_frame(held[i], i);
        expect_frame(receive_frame(all[i]), 99);
        interop_subscriber_destroy(all[i]);
    }
}
END_TEST

START_TEST(a_full_pool_is_an_error_and_not_an_overwrite)
{
    struct interop_subscriber *subscriber = start(_i, 2, INTEROP_DELIVERY_IN_ORDER);
    struct interop_buffer *third = NULL;
    send_frame(0);
    send_frame(1);
    assert_fails(interop_publisher_allocate(publisher, MOMENT_MS, &third, &error), -ETIMEDOUT,
                 "all 2 slots");
    expect_frame(receive_frame(subscriber), 0);
    send_frame(2);
    expect_frame(receive_frame(subscriber), 1);
    interop_subscriber_destroy(subscriber);
    assert_soon(interop_publisher_free_slots(publisher) == 2);
}
END_TEST

START_TEST(the_fd_is_readable_exactly_while_there_is_news)
{
    struct interop_subscriber *subscriber = start(_i, 4, INTEROP_DELIVERY_IN_ORDER);
    struct interop_buffer *buffer = NULL;
    send_frame(0);
    const int fd = interop_subscriber_fd(subscriber);
    send_frame(1);
    for (uint64_t i = 0; i < 3; i++) {
        ck_assert(is_readable(fd, 0));
        expect_frame(receive_frame(subscriber), i);
        ck_assert_int_eq(is_readable(fd, 0), i == 0);
        if (i == 1)
            send_frame(2);
    }
    assert_fails(interop_subscriber_receive(subscriber, 0, &buffer, &error), -ETIMEDOUT,
                 "no frame");
    must(interop_publisher_shutdown(publisher, PATIENCE_MS, &error));
    ck_assert(is_readable(fd, 0));
    assert_fails(interop_subscriber_receive(subscriber, 0, &buffer, &error), -ESHUTDOWN, "ended");
    interop_subscriber_destroy(subscriber);
}
END_TEST

START_TEST(the_last_frames_outlive_an_orderly_end)
{
    struct interop_subscriber *subscriber = start(_i, 4, INTEROP_DELIVERY_IN_ORDER);
    struct interop_buffer *buffers[2];
    send_frame(0);
    send_frame(1);
    buffers[0] = receive_frame(subscriber);
    if (!route_of(subscriber).zero_copy) {
        assert_fails(interop_publisher_shutdown(publisher, 0, &error), -ETIMEDOUT, "copies");
        interop_buffer_release(receive_frame(subscriber));
    }
    must(interop_publisher_shutdown(publisher, PATIENCE_MS, &error));
    assert_fails(interop_publisher_allocate(publisher, 0, &buffers[1], &error), -ESHUTDOWN, "shut");
    interop_publisher_destroy(publisher);
    publisher = NULL;
    if (route_of(subscriber).zero_copy)
        expect_frame(receive_frame(subscriber), 1);
    ck_assert_int_eq(interop_subscriber_receive(subscriber, 0, &buffers[1], &error), -ESHUTDOWN);
    interop_subscriber_destroy(subscriber);
    expect_frame(buffers[0], 0);
}
END_TEST

START_TEST(a_subscriber_that_left_keeps_only_what_is_in_hand)
{
    struct interop_subscriber *subscriber = start(_i, 3, INTEROP_DELIVERY_IN_ORDER);
    send_frame(0);
    send_frame(1);
    struct interop_buffer *kept = receive_frame(subscriber);
    interop_subscriber_destroy(subscriber);
    for (uint64_t i = 2; i < 10; i++)
        send_frame(i);
    assert_soon(interop_publisher_free_slots(publisher) == 2);
    expect_frame(kept, 0);
    assert_soon(interop_publisher_free_slots(publisher) == 3);
}
END_TEST

START_TEST(a_reader_waits_for_a_slow_writer)
{
    struct interop_subscriber *subscriber = start(_i, 1, INTEROP_DELIVERY_IN_ORDER);
    struct interop_buffer *buffer = NULL;
    side_close_gate(&near);
    send_frame(7);
    const int status = interop_subscriber_receive(subscriber, 0, &buffer, &error);
    ck_assert_int_eq(status, route_of(subscriber).zero_copy ? 0 : -ETIMEDOUT);
    if (buffer) {
        must(side_check(&far, buffer));
        assert_fails(interop_buffer_wait(buffer, MOMENT_MS, &error), -ETIMEDOUT, "not ready");
    }
    side_open_gate(&near);
    if (buffer)
        ck_assert_uint_eq(side_bad_bytes(&far), 0);
    expect_frame(buffer ? buffer : receive_frame(subscriber), 7);
    interop_subscriber_destroy(subscriber);
}
END_TEST

/* More readers than a lease has lanes, and the slow one is not the last. */
START_TEST(a_slot_is_not_reused_under_a_slow_reader)
{
    struct interop_subscriber *subscriber = start(_i, 1, INTEROP_DELIVERY_IN_ORDER);
    struct interop_buffer *next = NULL;
    struct interop_access *quick = NULL;
    send_frame(7);
    struct interop_buffer *buffer = receive_frame(subscriber);
    side_close_gate(&far);
    for (int i = 0; i < 10; i++)
        must(side_check(&far, buffer));
    must(interop_buffer_read(buffer, NULL, NULL, &quick, &error));
    must(interop_access_end(quick, &error));
    interop_buffer_release(buffer);
    ck_assert_int_eq(interop_publisher_allocate(publisher, MOMENT_MS, &next, &error), -ETIMEDOUT);
    side_open_gate(&far);
    send_frame(8);
    ck_assert_uint_eq(side_bad_bytes(&far), 0);
    expect_frame(receive_frame(subscriber), 8);
    interop_subscriber_destroy(subscriber);
}
END_TEST

static const struct {
    const char *far_memory;
    const char *far_option;
    enum interop_share_policy near_policy;
    const char *reason;
} fallbacks[] = {
    {SIM_GPU, "sim.import=blank", INTEROP_SHARE_PREFERRED, "content_mismatch"},
    {SIM_GPU, "sim.import=refused", INTEROP_SHARE_PREFERRED, "refuses this memory"},
    {SIM_GPU, "sim.uuid=GPU-other", INTEROP_SHARE_PREFERRED, "GPU-other"},
    {"host", NULL, INTEROP_SHARE_PREFERRED, "different memories"},
    {SIM_GPU, NULL, INTEROP_SHARE_DISABLED, "publisher's policy"},
};

START_TEST(an_unproved_route_falls_back_and_both_sides_know_why)
{
    struct interop_share_route seen = {.struct_size = sizeof seen};
    struct interop_subscriber *subscriber = NULL;
    side_open(&near, SIM_GPU, NULL);
    side_open(&far, fallbacks[_i].far_memory, fallbacks[_i].far_option);
    must(side_publish(&near, PUBLISHER(.policy = fallbacks[_i].near_policy), &publisher));
    assert_fails(side_subscribe(&far, SUBSCRIBER(.policy = INTEROP_SHARE_REQUIRED), &subscriber),
                 -EOPNOTSUPP, fallbacks[_i].reason);
    subscriber = subscribe(INTEROP_DELIVERY_IN_ORDER, INTEROP_SHARE_PREFERRED);
    must(interop_publisher_get_route(publisher, 0, &seen, &error));
    ck_assert(!seen.zero_copy && !route_of(subscriber).zero_copy);
    assert_contains(seen.reason, fallbacks[_i].reason);
    ck_assert_str_eq(seen.reason, route_of(subscriber).reason);
    ck_assert_int_eq(interop_publisher_get_route(publisher, 1, &seen, &error), -ENOENT);
    seen.struct_size = 0;
    assert_fails(interop_publisher_get_route(publisher, 0, &seen, &error), -EINVAL, "the route");
    assert_fails(interop_subscriber_get_route(subscriber, NULL, &error), -EINVAL, "the route");
    send_frame(3);
    expect_frame(receive_frame(subscriber), 3);
    interop_subscriber_destroy(subscriber);
}
END_TEST

START_TEST(a_publisher_can_require_zero_copy)
{
    struct interop_subscriber *subscriber = NULL;
    rig_open(SIM_GPU, "sim.import=blank");
    must(side_publish(&near, PUBLISHER(.policy = INTEROP_SHARE_REQUIRED), &publisher));
    assert_fails(side_subscribe(&far, SUBSCRIBER(), &subscriber), -EOPNOTSUPP,
                 "the publisher requires");
}
END_TEST

START_TEST(a_subscriber_follows_the_publishers_memory_if_it_has_it)
{
    const struct interop_subscriber_request request = {sizeof request, .name = rig_name};
    struct interop_subscriber *subscriber = NULL;
    rig_open(SIM_GPU, _i ? "sim.uuid=GPU-other" : NULL);
    must(side_publish(&near, PUBLISHER(), &publisher));
    must(interop_subscriber_create(far.runtime, &request, &subscriber, &error));
    ck_assert_str_eq(interop_subscriber_memory(subscriber), _i ? "host" : SIM_GPU);
    send_frame(1);
    expect_frame(receive_frame(subscriber), 1);
    interop_subscriber_destroy(subscriber);
}
END_TEST

START_TEST(names_are_private_and_exclusive)
{
    struct interop_publisher *second = NULL;
    struct interop_subscriber *subscriber = NULL;
    char directory[128];
    snprintf(directory, sizeof directory, "%s/interop", rig_directory);
    rig_open("host", NULL);
    assert_fails(side_subscribe(&far, SUBSCRIBER(.name = "cam"), &subscriber), -ECONNREFUSED,
                 directory);
    must(side_publish(&near, PUBLISHER(.name = "cam"), &publisher));
    assert_fails(side_publish(&far, PUBLISHER(.name = "cam"), &second), -EADDRINUSE, "already");
    must(side_subscribe(&far, SUBSCRIBER(.name = "cam"), &subscriber));
    interop_subscriber_destroy(subscriber);
    ck_assert_int_eq(chmod(directory, 0755), 0);
    assert_fails(side_subscribe(&far, SUBSCRIBER(.name = "cam"), &subscriber), -EACCES, "private");
    interop_publisher_destroy(publisher);
    publisher = NULL;
    ck_assert_int_eq(rmdir(directory), 0);
}
END_TEST

START_TEST(bad_requests_name_their_cause)
{
    char name[200] = {0};
    const uint32_t user = 1;
    memset(name, 'n', sizeof name - 1);
    rig_open("host", NULL);
    assert_fails(side_publish(&near, PUBLISHER(.name = name), &publisher), -ENAMETOOLONG, "limit");
    assert_fails(side_publish(&near, PUBLISHER(.name = ""), &publisher), -EINVAL, "name");
    assert_fails(side_publish(&near, PUBLISHER(.depth = 129), &publisher), -EINVAL, "128");
    assert_fails(side_publish(&near, PUBLISHER(.memory = "sim:x"), &publisher), -ENODEV, "x");
    assert_fails(
        side_publish(&near,
                     PUBLISHER(.name = "cam", .allowed_user_count = 1, .allowed_users = &user),
                     &publisher),
        -EINVAL, "give a path");
    ck_assert_int_eq(fclose(fopen(rig_name, "we")), 0);
    assert_fails(side_publish(&near, PUBLISHER(), &publisher), -EEXIST, "not a socket");
    ck_assert_int_eq(access(rig_name, F_OK), 0);
}
END_TEST

START_TEST(one_peer_too_many_is_refused)
{
    struct interop_subscriber *all[INTEROP_MAX_PEERS + 1];
    all[0] = start(0, 2, INTEROP_DELIVERY_IN_ORDER);
    for (int i = 1; i < INTEROP_MAX_PEERS; i++)
        all[i] = subscribe(INTEROP_DELIVERY_IN_ORDER, INTEROP_SHARE_REQUIRED);
    must(interop_publisher_await_subscribers(publisher, INTEROP_MAX_PEERS, 0, &error));
    assert_fails(side_subscribe(&far, SUBSCRIBER(), &all[INTEROP_MAX_PEERS]), -EUSERS, "64");
    send_frame(5);
    for (int i = 0; i < INTEROP_MAX_PEERS; i++) {
        expect_frame(receive_frame(all[i]), 5);
        interop_subscriber_destroy(all[i]);
    }
}
END_TEST

static atomic_bool answers_slowly;

static int32_t send_slowly(void *context, void *connection,
                           const struct interop_control_message *message, struct interop_error *why)
{
    if (answers_slowly)
        clock_sleep_ns((INTEROP_DEFAULT_ACQUIRE_TIMEOUT_MS + 200) * NS_PER_MS);
    return interop_control_socket()->send(context, connection, message, why);
}

static struct interop_buffer *poll_for_slow_copy(struct interop_subscriber *subscriber,
                                                 int most_tries)
{
    struct interop_buffer *buffer = NULL;
    int status = -ETIMEDOUT;
    for (int tries = 0; tries < most_tries && status == -ETIMEDOUT; tries++)
        status = interop_subscriber_receive(subscriber, 0, &buffer, &error);
    answers_slowly = false;
    assert_ok(status);
    return buffer;
}

START_TEST(a_copy_that_outlasts_every_timeout_still_arrives)
{
    struct interop_control_ops slow = *interop_control_socket();
    slow.send = send_slowly;
    rig_open("host", NULL);
    must(side_publish(&near, PUBLISHER(.control = &slow), &publisher));
    struct interop_subscriber *subscriber =
        subscribe(INTEROP_DELIVERY_IN_ORDER, INTEROP_SHARE_DISABLED);
    answers_slowly = true;
    send_frame(1);
    expect_frame(poll_for_slow_copy(subscriber, 20), 1);
    send_frame(2);
    expect_frame(receive_frame(subscriber), 2);
    interop_subscriber_destroy(subscriber);
}
END_TEST

/* The answers take turns: a mapping's, which loses its descriptor, and a copy's. */
static int32_t send_no_mapping(void *context, void *connection,
                               const struct interop_control_message *message,
                               struct interop_error *why)
{
    static uint32_t answers;
    struct interop_control_message bare = *message;
    bare.fd_count = 0;
    if (answers_slowly && answers++ % 2 == 0)
        return interop_control_socket()->send(context, connection, &bare, why);
    return send_slowly(context, connection, message, why);
}

START_TEST(a_slow_copy_arrives_where_a_mapping_has_failed)
{
    struct interop_control_ops slow = *interop_control_socket();
    struct pool own;
    slow.send = send_no_mapping;
    rig_open(SIM_GPU, NULL);
    must(side_publish(&near, PUBLISHER(.control = &slow), &publisher));
    struct interop_subscriber *subscriber =
        subscribe(INTEROP_DELIVERY_IN_ORDER, INTEROP_SHARE_PREFERRED);
    must(pool_create(&own, &near.memory, FRAME_SIZE, 1, INTEROP_ALLOCATE_SHAREABLE, &error));
    side_fill(&near, pool_frame(&own, 0), 1);
    answers_slowly = true;
    send_own(&own, 1, near.stream);
    expect_frame(poll_for_slow_copy(subscriber, 6), 1);
    interop_subscriber_destroy(subscriber);
    interop_publisher_destroy(publisher);
    publisher = NULL;
    pool_destroy(&own);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("transport");
    TCase *tests = rig_case(suite, "transport");
    tcase_add_loop_test(tests, lossless_delivers_every_frame_in_order_to_each, 0, ROUTE_COUNT);
    tcase_add_loop_test(tests, newest_only_never_goes_back_or_tears, 0, ROUTE_COUNT);
    tcase_add_loop_test(tests, an_idle_newest_only_subscriber_starves_nobody, 0, ROUTE_COUNT);
    tcase_add_loop_test(tests, no_number_of_idle_subscribers_stalls_the_publisher, 0, ROUTE_COUNT);
    tcase_add_test(tests, thirty_two_subscribers_of_one_lease_need_a_depth_of_34);
    tcase_add_loop_test(tests, a_full_pool_is_an_error_and_not_an_overwrite, 0, ROUTE_COUNT);
    tcase_add_loop_test(tests, the_fd_is_readable_exactly_while_there_is_news, 0, ROUTE_COUNT);
    tcase_add_loop_test(tests, the_last_frames_outlive_an_orderly_end, 0, ROUTE_COUNT);
    tcase_add_loop_test(tests, a_subscriber_that_left_keeps_only_what_is_in_hand, 0, ROUTE_COUNT);
    tcase_add_loop_test(tests, a_reader_waits_for_a_slow_writer, FIRST_GPU_ROUTE, ROUTE_COUNT);
    tcase_add_loop_test(tests, a_slot_is_not_reused_under_a_slow_reader, FIRST_GPU_ROUTE,
                        ROUTE_COUNT);
    tcase_add_loop_test(tests, an_unproved_route_falls_back_and_both_sides_know_why, 0,
                        COUNT_OF(fallbacks));
    tcase_add_test(tests, a_publisher_can_require_zero_copy);
    tcase_add_loop_test(tests, a_subscriber_follows_the_publishers_memory_if_it_has_it, 0, 2);
    tcase_add_test(tests, names_are_private_and_exclusive);
    tcase_add_test(tests, bad_requests_name_their_cause);
    tcase_add_test(tests, one_peer_too_many_is_refused);
    tcase_add_test(tests, a_copy_that_outlasts_every_timeout_still_arrives);
    tcase_add_test(tests, a_slow_copy_arrives_where_a_mapping_has_failed);
    return suite;
}
