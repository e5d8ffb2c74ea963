/* SPDX-License-Identifier: MIT */
/* Peers that are dead, cut off, or talking nonsense. */
#include "ipc/protocol/packet.h"
#include "ipc/rig.h"
#include "ipc/transport/sealed.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic int *step;

/* A child of the process that dies, which outlives it. */
enum heir {
    HEIR_NONE,
    HEIR_FORKED,
    HEIR_CLONED, /* no fork handler runs, so it keeps the sockets open */
    HEIR_COUNT,
};
static enum heir heirs[] = {HEIR_NONE, HEIR_FORKED, HEIR_CLONED};

static void wait_to_be_killed(const enum heir *heir)
{
    if (*heir != HEIR_NONE &&
        (*heir == HEIR_FORKED ? fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) == 0) {
        *step = 1;
        for (const uint64_t end = clock_deadline(2 * PATIENCE_MS);
             *step < 2 && clock_now_ns() < end;)
            clock_sleep_ns(NS_PER_MS);
        _exit(0);
    }
    if (*heir == HEIR_NONE)
        *step = 1;
    pause();
}

static void hold_two_frames(void *heir)
{
    side_open(&far, SIM_GPU, NULL);
    struct interop_subscriber *subscriber = subscribe(0, 0);
    (void)receive_frame(subscriber);
    struct interop_buffer *buffer = receive_frame(subscriber);
    side_close_gate(&far);
    must(side_check(&far, buffer));
    interop_buffer_release(buffer);
    wait_to_be_killed(heir);
}

START_TEST(a_killed_subscribers_leases_come_back)
{
    step = shared_page();
    const pid_t child = spawn(hold_two_frames, &heirs[_i]);
    side_open(&near, SIM_GPU, NULL);
    must(side_publish(&near, PUBLISHER(.depth = 3), &publisher));
    must(interop_publisher_await_subscribers(publisher, 1, PATIENCE_MS, &error));
    for (uint64_t i = 0; i < 3; i++)
        send_frame(i);
    assert_soon(*step == 1);
    ck_assert_uint_eq(interop_publisher_free_slots(publisher), 0);
    kill_child(child);
    assert_soon(interop_publisher_free_slots(publisher) == 3);
    *step = 2;
}
END_TEST

static void write_one_of_three(void *heir)
{
    side_open(&near, SIM_GPU, NULL);
    must(side_publish(&near, PUBLISHER(), &publisher));
    must(interop_publisher_await_subscribers(publisher, 1, PATIENCE_MS, &error));
    send_frame(1);
    side_finish(&near);
    side_close_gate(&near);
    send_frame(2);
    send_frame(3);
    wait_to_be_killed(heir);
}

START_TEST(a_killed_publisher_leaves_whole_frames_valid_and_its_name_free)
{
    step = shared_page();
    const pid_t child = spawn(write_one_of_three, &heirs[_i]);
    rig_open(SIM_GPU, NULL);
    struct interop_subscriber *subscriber = subscribe(0, INTEROP_SHARE_REQUIRED);
    struct interop_buffer *whole = receive_frame(subscriber);
    struct interop_buffer *torn = receive_frame(subscriber);
    must(side_check(&far, torn));
    assert_soon(*step == 1);
    kill_child(child);
    ck_assert_uint_gt(side_bad_bytes(&far), 0);
    assert_fails(interop_buffer_wait(torn, 0, &error), -EOWNERDEAD, "before it had written");
    interop_buffer_release(torn);
    assert_fails(interop_subscriber_receive(subscriber, PATIENCE_MS, &torn, &error), -EOWNERDEAD,
                 "died");
    if (heirs[_i] == HEIR_CLONED)
        *step = 2;
    assert_soon(side_publish(&near, PUBLISHER(), &publisher) == 0);
    *step = 2;
    interop_subscriber_destroy(subscriber);
    expect_frame(whole, 1);
}
END_TEST

/* This route maps none of the publisher's fences, so only the socket tells. */
START_TEST(a_forked_child_does_not_hide_the_publishers_death_from_the_route_by_copy)
{
    struct interop_buffer *buffer = NULL;
    step = shared_page();
    const pid_t child = spawn(write_one_of_three, &heirs[HEIR_FORKED]);
    side_open(&far, SIM_GPU, NULL);
    struct interop_subscriber *subscriber = subscribe(0, INTEROP_SHARE_DISABLED);
    assert_soon(*step == 1);
    kill_child(child);
    assert_fails(interop_subscriber_receive(subscriber, PATIENCE_MS, &buffer, &error), -EOWNERDEAD,
                 "died");
    *step = 2;
    interop_subscriber_destroy(subscriber);
}
END_TEST

/* ---- A connection that breaks while both sides live ---- */

static int fragile_fd;

static int32_t connect_and_spy(void *context, const char *name, void **connection, uint32_t *user,
                               struct interop_error *why)
{
    const int status = interop_control_socket()->connect(context, name, connection, user, why);
    if (status == 0)
        fragile_fd = interop_control_socket()->poll_fd(context, *connection);
    return status;
}

static struct interop_subscriber *subscribe_fragile(enum interop_share_policy policy)
{
    struct interop_subscriber *subscriber = NULL;
    struct interop_control_ops fragile = *interop_control_socket();
    fragile.connect = connect_and_spy;
    must(side_subscribe(&far, SUBSCRIBER(.policy = policy, .control = &fragile), &subscriber));
    return subscriber;
}

START_TEST(a_broken_connection_voids_the_frames_whose_slots_are_taken_back)
{
    struct interop_buffer *queued = NULL;
    rig_open(SIM_GPU, NULL);
    must(side_publish(&near, PUBLISHER(.depth = 2), &publisher));
    struct interop_subscriber *subscriber =
        subscribe_fragile(_i ? INTEROP_SHARE_DISABLED : INTEROP_SHARE_REQUIRED);
    send_frame(1);
    send_frame(2);
    side_finish(&near);
    struct interop_buffer *held = receive_frame(subscriber);
    must(shutdown(fragile_fd, SHUT_RDWR));
    assert_soon(interop_publisher_free_slots(publisher) == 2);
    send_frame(3);
    side_finish(&near);
    assert_fails(interop_subscriber_receive(subscriber, PATIENCE_MS, &queued, &error), -EOWNERDEAD,
                 "broken");
    if (_i) {
        expect_frame(held, 1);
    } else {
        ck_assert_int_eq(interop_buffer_wait(held, 0, &error), -EOWNERDEAD);
        interop_buffer_release(held);
    }
    interop_subscriber_destroy(subscriber);
}
END_TEST

START_TEST(a_broken_connection_does_not_release_a_live_writers_fence)
{
    rig_open(SIM_GPU, NULL);
    must(side_publish(&near, PUBLISHER(), &publisher));
    struct interop_subscriber *both[] = {subscribe(0, 0), subscribe_fragile(0)};
    side_close_gate(&near);
    send_frame(1);
    struct interop_buffer *buffers[] = {receive_frame(both[0]), receive_frame(both[1])};
    must(shutdown(fragile_fd, SHUT_RDWR));
    const int status = interop_buffer_wait(buffers[0], 10 * MOMENT_MS, &error);
    side_open_gate(&near);
    ck_assert_int_eq(status, -ETIMEDOUT);
    expect_frame(buffers[0], 1);
    interop_buffer_release(buffers[1]);
    interop_subscriber_destroy(both[0]);
    interop_subscriber_destroy(both[1]);
}
END_TEST

/* ---- A writer that is stuck at the end ---- */

static void note_gate(void *seen)
{
    *(uint32_t *)seen = near.notes->gate;
}

static void *open_gate_later(void *unused)
{
    clock_sleep_ns(10 * NS_PER_MS * MOMENT_MS);
    side_open_gate(&near);
    return unused;
}

START_TEST(a_write_that_a_subscriber_gave_up_on_still_keeps_its_memory)
{
    struct interop_buffer *kept = NULL;
    struct pool own;
    pthread_t thread;
    uint32_t gate_at_release = 0;
    rig_open(SIM_GPU, NULL);
    must(side_publish(&near, PUBLISHER(), &publisher));
    struct interop_subscriber *subscriber = subscribe(0, 0);
    must(pool_create(&own, &near.memory, FRAME_SIZE, 1, 0, &error));
    side_close_gate(&near);
    const struct interop_wrap wrap = {sizeof wrap,
                                      address_pointer(pool_frame(&own, 0)),
                                      .tensor = frame_tensor(1),
                                      .stream = near.stream,
                                      .release = note_gate,
                                      .context = &gate_at_release};
    must(interop_publisher_wrap(publisher, &wrap, &kept, &error));
    must(interop_publisher_publish(publisher, kept, &error));
    struct interop_buffer *lent = receive_frame(subscriber);
    must(side_check(&far, lent));
    interop_runtime_set_timeout(near.runtime, MOMENT_MS);
    interop_publisher_destroy(publisher);
    publisher = NULL;
    side_finish(&far);
    interop_runtime_set_timeout(near.runtime, PATIENCE_MS);
    must(pthread_create(&thread, NULL, open_gate_later, NULL));
    interop_buffer_release(kept);
    ck_assert_uint_eq(gate_at_release, 1);
    pthread_join(thread, NULL);
    interop_buffer_release(lent);
    interop_subscriber_destroy(subscriber);
    pool_destroy(&own);
}
END_TEST

/* ---- The fast path ---- */

/* The clock is a system call on machines whose clock source has no vDSO. */
static void forbid_system_calls(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {COUNT_OF(rules), rules};
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

static void poll_in_a_cage(void *unused)
{
    (void)unused;
    rig_open("host", NULL);
    must(side_publish(&near, PUBLISHER(), &publisher));
    struct interop_subscriber *subscriber = subscribe(INTEROP_DELIVERY_NEWEST_ONLY, 0);
    /* The threads that served the handshake must not still want the mutex. */
    clock_sleep_ns(10 * NS_PER_MS * MOMENT_MS);
    for (uint64_t i = 0; i < 100; i++) {
        struct interop_buffer *buffer = NULL;
        if (i == 10)
            forbid_system_calls();
        must(interop_subscriber_receive(subscriber, 0, &buffer, NULL) != -ETIMEDOUT);
        send_frame(i);
        must(interop_subscriber_receive(subscriber, 0, &buffer, NULL));
        must(side_check(&far, buffer));
        interop_buffer_release(buffer);
    }
    _exit(0);
}

START_TEST(polling_makes_no_system_call)
{
    join_child(spawn(poll_in_a_cage, NULL));
}
END_TEST

/* ---- Nonsense ---- */

static struct interop_control_ops control;

static int ask(void *connection, struct message message, struct packet *answer)
{
    struct pollfd watch = {.fd = control.poll_fd(NULL, connection), .events = POLLIN};
    message.id = 1;
    (void)packet_send(&control, connection, &(struct packet){.message = message}, NULL);
    ck_assert_int_eq(poll(&watch, 1, PATIENCE_MS), 1);
    const int status = packet_receive(&control, connection, answer, &error);
    return status ? status : answer->message.status;
}

static void *connect_by_hand(enum role role, struct peer_page **page)
{
    struct packet answer = {0};
    void *connection = NULL;
    uint32_t user = 0;
    control = *interop_control_socket();
    must(control.connect(NULL, rig_name, &connection, &user, &error));
    must(ask(connection,
             (struct message){.type = MESSAGE_HELLO, .terms = {.role = role, .max_leases = 2}},
             &answer));
    for (uint32_t i = 0; i < answer.fd_count; i++)
        ck_assert_int_ne(ftruncate(answer.fds[i], 0), 0);
    must(sealed_map(answer.fds[WELCOME_PAGE], sizeof **page, true, (void **)page, &error));
    packet_close_fds(&answer);
    must(ask(connection, (struct message){.type = MESSAGE_READY, .terms.zero_copy = 1}, &answer));
    return connection;
}

static void scribble(void *bytes, size_t size, uint64_t *seed)
{
    static const uint32_t masks[] = {0, 1, 3, 0xff, 0x1ff, UINT32_MAX};
    for (size_t i = 0; i < size / sizeof(uint32_t); i++) {
        const uint64_t random = test_random(seed);
        ((volatile uint32_t *)bytes)[i] =
            (uint32_t)random & masks[(random >> 32) % COUNT_OF(masks)];
    }
}

START_TEST(a_subscribers_nonsense_does_not_reach_the_others)
{
    struct peer_page *page = NULL;
    struct packet answer = {0};
    uint64_t seed = 1;
    rig_open(SIM_GPU, NULL);
    must(side_publish(&near, PUBLISHER(), &publisher));
    struct interop_subscriber *honest = subscribe(0, 0);
    void *connection = connect_by_hand(ROLE_NEWEST, &page);
    for (uint64_t i = 0; i < 300; i++) {
        scribble(page, offsetof(struct peer_page, subscriber_life), &seed);
        scribble(page->ring, offsetof(struct peer_page, buffers) - offsetof(struct peer_page, ring),
                 &seed);

        send_frame(i);
        expect_frame(receive_frame(honest), i);
    }
    ck_assert_int_eq(ask(connection, (struct message){.type = MESSAGE_FETCH}, &answer), -ESTALE);
    const struct message outrages[] = {
        {.type = MESSAGE_FETCH, .info.key.index = MOST_ENTRIES},
        {.type = MESSAGE_HELLO},
        {.type = MESSAGE_ACQUIRED},
        {.type = MESSAGE_TYPE_COUNT},
    };
    ck_assert_int_ne(ask(connection, outrages[_i], &answer), 0);
    assert_soon(interop_publisher_free_slots(publisher) == 8);
    control.close(NULL, connection);
    sealed_unmap(page, sizeof *page);
    interop_subscriber_destroy(honest);
}
END_TEST

static struct peer_page *spied_page;

static int32_t send_and_spy(void *context, void *connection,
                            const struct interop_control_message *message,
                            struct interop_error *why)
{
    if (message->fd_count >= WELCOME_FENCES)
        must(sealed_map(message->fds[WELCOME_PAGE], sizeof *spied_page, true, (void **)&spied_page,
                        &error));
    return interop_control_socket()->send(context, connection, message, why);
}

/* Each word of a true info is replaced in turn. What is accepted must be readable to its end. */
START_TEST(a_publishers_nonsense_is_refused_or_harmless)
{
    int refusals = 0;
    uint64_t seed = 2;
    control = *interop_control_socket();
    control.send = send_and_spy;
    rig_open("host", NULL);
    must(side_publish(&near, PUBLISHER(.depth = 4, .control = &control), &publisher));
    struct interop_subscriber *subscriber = subscribe((enum interop_delivery)_i, 0);
    for (uint64_t i = 0; i < 1000; i++) {
        struct interop_buffer *buffer = NULL;
        struct interop_access *access = NULL;
        uint32_t *words = (uint32_t *)&spied_page->buffers[0].info;
        assert_soon(interop_publisher_free_slots(publisher) == 4);
        send_frame(i);
        scribble(&words[i % (sizeof(struct buffer_info) / sizeof *words)], sizeof *words, &seed);
        if (interop_subscriber_receive(subscriber, PATIENCE_MS, &buffer, NULL) != 0) {
            refusals++;
            continue;
        }
        must(interop_buffer_read(buffer, NULL, NULL, &access, &error));
        const volatile uint8_t *bytes = interop_access_pointer(access);
        if (interop_buffer_size(buffer) > 0)
            (void)(bytes[0] + bytes[interop_buffer_size(buffer) - 1]);
        must(interop_access_end(access, &error));
        interop_buffer_release(buffer);
    }
    ck_assert_int_gt(refusals, 20);
    interop_subscriber_destroy(subscriber);
    sealed_unmap(spied_page, sizeof *spied_page);
}
END_TEST

/* The handle would let another user open the whole allocation, for writing too. */
START_TEST(only_the_zero_copy_route_learns_the_handle_of_wrapped_memory)
{
    static const uint8_t blank[INTEROP_SHARE_HANDLE_SIZE];
    struct pool own;
    control = *interop_control_socket();
    control.send = send_and_spy;
    rig_open(SIM_GPU, NULL);
    must(side_publish(&near, PUBLISHER(.depth = 1, .control = &control), &publisher));
    struct interop_subscriber *subscriber =
        subscribe(0, _i ? INTEROP_SHARE_DISABLED : INTEROP_SHARE_REQUIRED);
    must(pool_create(&own, &near.memory, FRAME_SIZE, 1, 0, &error));
    side_fill(&near, pool_frame(&own, 0), 1);
    send_own(&own, 1, near.stream);
    const uint8_t *handle = spied_page->buffers[1].info.segment.handle;
    ck_assert_int_eq(memcmp(handle, blank, sizeof blank) == 0, _i);
    expect_frame(receive_frame(subscriber), 1);
    interop_subscriber_destroy(subscriber);
    sealed_unmap(spied_page, sizeof *spied_page);
    pool_destroy(&own);
}
END_TEST

START_TEST(memory_that_could_shrink_is_not_mapped)
{
    void *bytes = NULL;
    int fd = memfd_create("unsealed", MFD_ALLOW_SEALING);
    ck_assert_int_eq(ftruncate(fd, 8192), 0);
    assert_fails(sealed_map(fd, 8192, false, &bytes, &error), -EPROTO, "sealed");
    close(fd);
    must(sealed_create(8192, &fd, &bytes, &error));
    assert_fails(sealed_map(fd, 8193, false, &bytes, &error), -EPROTO, "8193");
    sealed_unmap(bytes, 8192);
    close(fd);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("faults");
    TCase *tests = rig_case(suite, "faults");
    tcase_add_loop_test(tests, a_killed_subscribers_leases_come_back, 0, HEIR_COUNT);
    tcase_add_loop_test(tests, a_killed_publisher_leaves_whole_frames_valid_and_its_name_free, 0,
                        HEIR_COUNT);
    tcase_add_test(tests, a_forked_child_does_not_hide_the_publishers_death_from_the_route_by_copy);
    tcase_add_loop_test(tests, a_broken_connection_voids_the_frames_whose_slots_are_taken_back, 0,
                        2);
    tcase_add_test(tests, a_broken_connection_does_not_release_a_live_writers_fence);
    tcase_add_test(tests, a_write_that_a_subscriber_gave_up_on_still_keeps_its_memory);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    tcase_add_test(tests, polling_makes_no_system_call);
#else
    (void)polling_makes_no_system_call; /* a sanitizer's allocator makes calls of its own */
#endif
    tcase_add_loop_test(tests, a_subscribers_nonsense_does_not_reach_the_others, 0, 4);
    tcase_add_loop_test(tests, a_publishers_nonsense_is_refused_or_harmless, 0, 2);
    tcase_add_loop_test(tests, only_the_zero_copy_route_learns_the_handle_of_wrapped_memory, 0, 2);
    tcase_add_test(tests, memory_that_could_shrink_is_not_mapped);
    return suite;
}
