/* SPDX-License-Identifier: MIT */
/* A seeded run of kills and stops of either side, in the middle of a flow of frames. */
#include "ipc/rig.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define BLOWS 1000
#define BLOWS_PER_AUDIT 50
#define SLOTS 8
#define LONGEST_PAUSE_NS 2000000

enum actor {
    PUBLISHING,
    LOSSLESS,
    NEWEST,
    COPYING,
    IMPORTING,
    ACTOR_COUNT
};

static struct scoreboard {
    _Atomic uint64_t sequence;
    _Atomic uint64_t checked[ACTOR_COUNT];
    _Atomic uint64_t torn;
    _Atomic uint64_t abandoned;
    _Atomic uint64_t audits;
    _Atomic bool auditing;
} * score;

static int courier[2];
static enum actor actors[] = {PUBLISHING, LOSSLESS, NEWEST, COPYING, IMPORTING};

static void audit(int fds)
{
    interop_publisher_evict(publisher, 0);
    assert_soon(interop_publisher_free_slots(publisher) == SLOTS && count_open_fds() == fds);
    score->auditing = false;
    score->audits++;
}

/* Each frame goes out before it is written, so that a kill often leaves a fence pending. */
static void run_publisher(void)
{
    uint8_t bytes[INTEROP_DESCRIPTOR_MAX_SIZE];
    size_t size = 0;
    side_open(&near, SIM_GPU, NULL);
    must(side_publish(&near, PUBLISHER(.name = "other", .depth = SLOTS), &publisher));
    const int fds = count_open_fds();
    interop_publisher_destroy(publisher);
    must(side_publish(&near, PUBLISHER(.depth = SLOTS), &publisher));
    interop_publisher_set_export_ttl(publisher, 20);
    for (;;) {
        if (score->auditing)
            audit(fds);
        side_close_gate(&near);
        struct interop_buffer *buffer = write_frame(&near, publisher, ++score->sequence);
        must(interop_publisher_publish(publisher, buffer, &error));
        must(interop_publisher_export(publisher, buffer, 1, bytes, &size, &error));
        interop_buffer_release(buffer);
        (void)send(courier[0], bytes, size, MSG_DONTWAIT);
        clock_sleep_ns(200000);
        side_open_gate(&near);
        clock_sleep_ns(200000);
    }
}

static void judge(enum actor actor, struct interop_buffer *buffer)
{
    const int status = side_check(&far, buffer);
    const uint64_t bad_bytes = status == 0 ? side_bad_bytes(&far) : 0;
    const int verdict = interop_buffer_wait(buffer, PATIENCE_MS, &error);
    interop_buffer_release(buffer);
    if (verdict == -EOWNERDEAD)
        score->abandoned++;
    else if (verdict != 0 || status != 0 || bad_bytes > 0)
        score->torn++;
    else
        score->checked[actor]++;
}

static void run_subscriber(enum actor actor)
{
    side_open(&far, SIM_GPU, NULL);
    for (const int fds = count_open_fds();; must(count_open_fds() - fds)) {
        struct interop_buffer *buffer = NULL;
        struct interop_subscriber *subscriber =
            subscribe(actor == NEWEST ? INTEROP_DELIVERY_NEWEST_ONLY : INTEROP_DELIVERY_IN_ORDER,
                      actor == COPYING ? INTEROP_SHARE_DISABLED : INTEROP_SHARE_REQUIRED);
        int status;
        while ((status = interop_subscriber_receive(subscriber, PATIENCE_MS, &buffer, &error)) == 0)
            judge(actor, buffer);
        must(status == -EOWNERDEAD ? 0 : status);
        interop_subscriber_destroy(subscriber);
    }
}

static void run_importer(void)
{
    uint8_t bytes[INTEROP_DESCRIPTOR_MAX_SIZE];
    struct interop_importer *importer = NULL;
    side_open(&far, SIM_GPU, NULL);
    must(interop_importer_create(far.runtime, NULL, &importer, &error));
    for (;;) {
        struct interop_buffer *buffer = NULL;
        const ssize_t size = recv(courier[1], bytes, sizeof bytes, 0);
        const int status =
            interop_importer_import(importer, bytes, (size_t)size, PATIENCE_MS, &buffer, &error);
        if (status == 0)
            judge(IMPORTING, buffer);
        else if (status != -ESTALE && status != -EOWNERDEAD && status != -ECONNREFUSED)
            must(status);
    }
}

static void act(void *context)
{
    const enum actor actor = *(const enum actor *)context;
    if (actor == PUBLISHING)
        run_publisher();
    else if (actor == IMPORTING)
        run_importer();
    else
        run_subscriber(actor);
}

static void await_progress_of_all(void)
{
    for (enum actor actor = LOSSLESS; actor < ACTOR_COUNT; actor++) {
        const uint64_t before = score->checked[actor];
        assert_soon(score->checked[actor] > before);
    }
}

static void strike(pid_t *children, uint64_t *seed)
{
    const uint64_t victim = test_random(seed) % ACTOR_COUNT;
    const uint64_t how = test_random(seed) % 3;
    if (how > 0)
        kill(children[victim], SIGSTOP);
    clock_sleep_ns(test_random(seed) % LONGEST_PAUSE_NS);
    if (how == 2) {
        kill(children[victim], SIGCONT);
        return;
    }
    kill_child(children[victim]);
    children[victim] = spawn(act, &actors[victim]);
}

static void audit_publisher(pid_t *children)
{
    for (enum actor actor = LOSSLESS; actor < ACTOR_COUNT; actor++)
        kill_child(children[actor]);
    score->auditing = true;
    assert_soon(!score->auditing);
    for (enum actor actor = LOSSLESS; actor < ACTOR_COUNT; actor++)
        children[actor] = spawn(act, &actors[actor]);
}

START_TEST(a_thousand_blows_tear_hang_and_leak_nothing)
{
    pid_t children[ACTOR_COUNT];
    uint64_t seed = 6;
    score = shared_page();
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_DGRAM, 0, courier), 0);
    for (enum actor actor = 0; actor < ACTOR_COUNT; actor++)
        children[actor] = spawn(act, &actors[actor]);
    for (int blow = 1; blow <= BLOWS; blow++) {
        strike(children, &seed);
        /* The other blows land on processes that are still starting or connecting. */
        if (blow % 2 == 0)
            await_progress_of_all();
        if (blow % BLOWS_PER_AUDIT == 0)
            audit_publisher(children);
    }
    for (enum actor actor = 0; actor < ACTOR_COUNT; actor++)
        kill_child(children[actor]);
    printf("%lu frames sent; readers were told of %lu abandoned ones\n",
           (unsigned long)score->sequence, (unsigned long)score->abandoned);
    ck_assert_uint_eq(score->torn, 0);
    ck_assert_uint_eq(score->audits, BLOWS / BLOWS_PER_AUDIT);
    close(courier[0]);
    close(courier[1]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("chaos");
    tcase_add_test(rig_case(suite, "chaos"), a_thousand_blows_tear_hang_and_leak_nothing);
    return suite;
}
