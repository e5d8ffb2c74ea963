/* SPDX-License-Identifier: MIT */
/* Exports and imports, over each control transport. */
#include "ipc/rig.h"

struct ticket {
    uint8_t bytes[INTEROP_DESCRIPTOR_MAX_SIZE];
    size_t size;
};

static const struct interop_control_ops *control;
static struct interop_importer *importer;
static _Atomic int releases;
static _Atomic uint32_t last_pending;
static _Atomic bool deaf;

static struct interop_importer *new_importer(struct interop_importer_request request)
{
    struct interop_importer *made = NULL;
    request.struct_size = sizeof request;
    request.control = control;
    request.acquire_timeout_ms = PATIENCE_MS;
    must(interop_importer_create(far.runtime, &request, &made, &error));
    return made;
}

static void start(const char *far_option, struct interop_importer_request request)
{
    rig_open(SIM_GPU, far_option);
    must(side_publish(&near, PUBLISHER(.depth = 2, .control = control), &publisher));
    importer = new_importer(request);
}

static void stop(void)
{
    interop_importer_destroy(importer);
}

static struct ticket export(struct interop_buffer *buffer, uint32_t importers)
{
    struct ticket ticket;
    must(
        interop_publisher_export(publisher, buffer, importers, ticket.bytes, &ticket.size, &error));
    interop_buffer_release(buffer);
    return ticket;
}

static struct ticket export_frame(uint64_t sequence, uint32_t importers)
{
    return export(write_frame(&near, publisher, sequence), importers);
}

static struct interop_buffer *import(struct interop_importer *by, const struct ticket *ticket)
{
    struct interop_buffer *buffer = NULL;
    must(interop_importer_import(by, ticket->bytes, ticket->size, 0, &buffer, &error));
    return buffer;
}

static int try_import(const struct ticket *ticket, uint32_t timeout_ms)
{
    struct interop_buffer *buffer = NULL;
    const int status =
        interop_importer_import(importer, ticket->bytes, ticket->size, timeout_ms, &buffer, &error);
    interop_buffer_release(buffer);
    return status;
}

/* It would deadlock if a lock were held. */
static void count_release(void *context)
{
    (void)context;
    (void)interop_publisher_pending_exports(publisher);
    releases++;
}

static void note_pending(void *context, uint32_t pending)
{
    (void)interop_publisher_free_slots(context);
    last_pending = pending;
}

static struct ticket export_own(uint64_t address, const char *memory, uint64_t sequence)
{
    const struct interop_wrap wrap = {sizeof wrap,   address_pointer(address),
                                      memory,        frame_tensor(sequence),
                                      near.stream,   PATIENCE_MS,
                                      count_release, NULL};
    struct interop_buffer *buffer = NULL;
    must(interop_publisher_wrap(publisher, &wrap, &buffer, &error));
    return export(buffer, 1);
}

static const struct {
    const char *option;
    struct interop_importer_request request;
    bool in_process;
    uint32_t allocate;
    const char *reason;
} ways[] = {
    {NULL, {0}, false, 0, "delivered"},
    {NULL, {.eager = true}, false, 0, "delivered"},
    {NULL, {.eager = true}, true, INTEROP_ALLOCATE_SHAREABLE, "delivered"},
    {NULL, {.policy = INTEROP_SHARE_DISABLED}, true, 0, "policy"},
    {NULL, {.policy = INTEROP_SHARE_DISABLED, .eager = true}, false, 0, "policy"},
    {"sim.import=no-handles", {0}, false, 0, "other memory is copied"},
};

START_TEST(own_memory_is_lent_at_its_offset_until_the_reader_has_finished)
{
    struct interop_share_route route = {.struct_size = sizeof route};
    struct pool own;
    control = ways[_i].in_process ? interop_control_in_process() : NULL;
    start(ways[_i].option, ways[_i].request);
    must(pool_create(&own, &near.memory, FRAME_SIZE, 2, ways[_i].allocate, &error));
    const uint64_t address = pool_frame(&own, 1) + 24;
    must(interop_publisher_check_in_place(publisher, address_pointer(address), FRAME_SIZE, &error));
    for (int round = 0; round < 3; round++) {
        side_fill(&near, address, (uint64_t)round);
        const struct ticket ticket = export_own(address, NULL, (uint64_t)round);
        ck_assert_uint_eq(interop_publisher_free_slots(publisher), 2);
        struct interop_buffer *buffer = import(importer, &ticket);
        side_close_gate(&far);
        must(side_check(&far, buffer));
        interop_buffer_release(buffer);
        clock_sleep_ns(MOMENT_MS * NS_PER_MS);
        ck_assert_int_eq(releases, round);
        side_open_gate(&far);
        ck_assert_uint_eq(side_bad_bytes(&far), 0);
        assert_soon(releases == round + 1);
    }
    must(interop_importer_get_route(importer, &route, &error));
    assert_contains(route.reason, ways[_i].reason);
    pool_destroy(&own);
}
END_TEST

START_TEST(memory_that_cannot_be_exported_is_copied_into_the_pool)
{
    static uint8_t host[FRAME_SIZE];
    const struct interop_span whole = {.length = FRAME_SIZE, .stride = FRAME_SIZE, .count = 1};
    start(NULL, IMPORTER());
    interop_pattern_fill(host, &whole, 4);
    ck_assert_int_eq(interop_publisher_check_in_place(publisher, host, sizeof host, &error),
                     -EFAULT);
    const struct ticket ticket = export_own(pointer_address(host), "host", 4);
    ck_assert_uint_eq(interop_publisher_free_slots(publisher), 1);
    assert_soon(releases == 1);
    memset(host, 0, sizeof host);
    expect_frame(import(importer, &ticket), 4);
    assert_soon(interop_publisher_free_slots(publisher) == 2);
}
END_TEST

START_TEST(a_fast_importer_does_not_end_the_offer_for_a_slow_one)
{
    start(NULL, IMPORTER());
    struct interop_importer *slow = new_importer(IMPORTER());
    interop_publisher_on_pending(publisher, note_pending, publisher);
    const struct ticket ticket = export_frame(1, 2);
    assert_soon(last_pending == 1);
    struct interop_buffer *twice[] = {import(importer, &ticket), import(importer, &ticket)};
    expect_frame(twice[0], 1);
    expect_frame(twice[1], 1);
    expect_frame(import(importer, &ticket), 1);
    ck_assert_uint_eq(interop_publisher_pending_exports(publisher), 1);
    expect_frame(import(slow, &ticket), 1);
    assert_soon(last_pending == 0);
    assert_fails(try_import(&ticket, 0), -ESTALE, "has ended");
    interop_importer_destroy(slow);
}
END_TEST

/* On the route by copy, an import waits for the writer after the publisher has agreed to it. */
START_TEST(an_import_that_fails_leaves_the_offer_unless_it_was_withdrawn)
{
    start(NULL, IMPORTER(.policy = INTEROP_SHARE_DISABLED));
    struct ticket ticket = export_frame(1, 1);
    expect_frame(import(importer, &ticket), 1);
    side_close_gate(&near);
    ticket = export_frame(2, 1);
    const int status = try_import(&ticket, 10 * MOMENT_MS);
    if (_i)
        interop_publisher_evict(publisher, 0);
    side_open_gate(&near);
    ck_assert_int_eq(status, -ETIMEDOUT);
    ck_assert_uint_eq(interop_publisher_pending_exports(publisher), !_i);
    if (!_i)
        expect_frame(import(importer, &ticket), 2);
    assert_soon(interop_publisher_free_slots(publisher) == 2);
    ck_assert_int_eq(try_import(&ticket, 0), -ESTALE);
}
END_TEST

START_TEST(a_stale_import_does_not_revive_the_slots_next_offer)
{
    start(NULL, IMPORTER());
    const struct ticket old = export_frame(1, 1);
    expect_frame(import(importer, &old), 1);
    assert_soon(interop_publisher_free_slots(publisher) == 2);
    const struct ticket fresh = export_frame(2, 1);
    struct interop_buffer *buffer = import(importer, &fresh);
    side_close_gate(&far);
    must(side_check(&far, buffer));
    interop_buffer_release(buffer);
    const int status = try_import(&old, 0);
    side_open_gate(&far);
    side_finish(&far);
    ck_assert_int_eq(status, -ESTALE);
    ck_assert_uint_eq(interop_publisher_pending_exports(publisher), 0);
}
END_TEST

START_TEST(time_ends_offers_and_never_a_hold)
{
    start(NULL, IMPORTER());
    interop_publisher_on_pending(publisher, note_pending, publisher);
    const struct ticket held = export_frame(1, 2);
    const struct ticket ignored = export_frame(2, 1);
    struct interop_buffer *buffer = import(importer, &held);
    assert_soon(last_pending == 2);
    ck_assert_uint_eq(interop_publisher_evict(publisher, 10 * PATIENCE_MS), 0);
    if (_i)
        interop_publisher_set_export_ttl(publisher, 1);
    else
        ck_assert_uint_eq(interop_publisher_evict(publisher, 0), 2);
    assert_soon(last_pending == 1);
    assert_fails(try_import(&ignored, 0), -ESTALE, "expired");
    for (uint64_t i = 3; i < 6; i++)
        send_frame(i);
    expect_frame(buffer, 1);
    assert_soon(last_pending == 0);
}
END_TEST

START_TEST(an_old_key_never_gets_the_slots_next_frame)
{
    start(NULL, IMPORTER(.eager = _i));
    const struct ticket old = export_frame(1, 1);
    interop_publisher_evict(publisher, 0);
    assert_soon(interop_publisher_free_slots(publisher) == 2);
    const struct ticket fresh = export_frame(2, 1);
    if (_i) {
        struct interop_buffer *buffer = import(importer, &old);
        assert_fails(interop_buffer_wait(buffer, PATIENCE_MS, &error), -ESTALE, "eager");
        ck_assert_int_eq(side_check(&far, buffer), -ESTALE);
        interop_buffer_release(buffer);
    } else {
        ck_assert_int_eq(try_import(&old, 0), -ESTALE);
    }
    expect_frame(import(importer, &fresh), 2);

    interop_publisher_destroy(publisher);
    must(side_publish(&near, PUBLISHER(), &publisher));
    stop();
    importer = new_importer(IMPORTER());
    assert_fails(try_import(&fresh, 0), -ESTALE, "earlier publisher");
}
END_TEST

START_TEST(an_eager_import_of_an_altered_descriptor_is_not_confirmed)
{
    struct interop_descriptor descriptor = {.struct_size = sizeof descriptor};
    start(NULL, IMPORTER(.eager = true));
    struct ticket ticket = export_frame(1, 1);
    must(interop_descriptor_decode(ticket.bytes, ticket.size, &descriptor, &error));
    descriptor.offset++;
    must(interop_descriptor_encode(&descriptor, ticket.bytes, sizeof ticket.bytes, &ticket.size,
                                   &error));
    struct interop_buffer *buffer = import(importer, &ticket);
    assert_fails(interop_buffer_wait(buffer, PATIENCE_MS, &error), -ESTALE, "altered");
    interop_buffer_release(buffer);
}
END_TEST

/* No stream would ever get past a write that the publisher has not queued. */
START_TEST(an_eager_import_does_not_trust_a_fence_that_may_never_be_signalled)
{
    struct interop_descriptor descriptor = {.struct_size = sizeof descriptor};
    start(NULL, IMPORTER(.eager = true));
    struct ticket ticket = export_frame(1, 1);
    side_finish(&near);
    must(interop_descriptor_decode(ticket.bytes, ticket.size, &descriptor, &error));
    descriptor.fence++;
    must(interop_descriptor_encode(&descriptor, ticket.bytes, sizeof ticket.bytes, &ticket.size,
                                   &error));
    struct interop_buffer *buffer = import(importer, &ticket);
    must(interop_buffer_wait(buffer, 0, &error));
    expect_frame(buffer, 1);
}
END_TEST

START_TEST(shutdown_waits_for_holders_and_destroy_tells_them)
{
    struct pool own;
    start(NULL, IMPORTER());
    must(pool_create(&own, &near.memory, FRAME_SIZE, 1, 0, &error));
    const struct ticket held = export_own(pool_frame(&own, 0), NULL, 1);
    (void)export_own(pool_frame(&own, 0), NULL, 2);
    struct interop_buffer *buffer = import(importer, &held);
    assert_fails(interop_publisher_shutdown(publisher, MOMENT_MS, &error), -ETIMEDOUT, "wrapped");
    assert_soon(releases == 1);
    interop_publisher_destroy(publisher);
    publisher = NULL;
    ck_assert_int_eq(releases, 2);
    assert_soon(interop_buffer_wait(buffer, 0, &error) == -EOWNERDEAD);
    interop_buffer_release(buffer);
    pool_destroy(&own);
}
END_TEST

START_TEST(a_publisher_that_requires_zero_copy_makes_no_copy_of_wrapped_memory)
{
    struct pool own;
    rig_open(SIM_GPU, "sim.import=no-handles");
    must(side_publish(&near, PUBLISHER(.policy = INTEROP_SHARE_REQUIRED), &publisher));
    importer = new_importer(IMPORTER());
    must(pool_create(&own, &near.memory, FRAME_SIZE, 1, 0, &error));
    const struct ticket ticket = export_own(pool_frame(&own, 0), NULL, 1);
    assert_fails(try_import(&ticket, 0), -EOPNOTSUPP, "requires zero-copy");
    interop_publisher_evict(publisher, 0);
    assert_soon(releases == 1);
    pool_destroy(&own);
}
END_TEST

START_TEST(a_queued_frame_that_went_with_its_publisher_is_no_orderly_end)
{
    struct pool own;
    struct interop_buffer *buffer = NULL;
    start(NULL, IMPORTER());
    struct interop_subscriber *subscriber =
        subscribe(INTEROP_DELIVERY_IN_ORDER, INTEROP_SHARE_PREFERRED);
    must(pool_create(&own, &near.memory, FRAME_SIZE, 1, 0, &error));
    const struct interop_wrap wrap = {.struct_size = sizeof wrap,
                                      .pointer = address_pointer(pool_frame(&own, 0)),
                                      .tensor = frame_tensor(1),
                                      .stream = INTEROP_NO_STREAM};
    must(interop_publisher_wrap(publisher, &wrap, &buffer, &error));
    must(interop_publisher_publish(publisher, buffer, &error));
    interop_buffer_release(buffer);
    interop_publisher_destroy(publisher);
    publisher = NULL;
    pool_destroy(&own);
    assert_fails(interop_subscriber_receive(subscriber, PATIENCE_MS, &buffer, &error), -EOWNERDEAD,
                 "before its last frames");
    interop_subscriber_destroy(subscriber);
}
END_TEST

/* A transport of the test's own, whose publisher can be made to stop listening. */
static int32_t receive_unless_deaf(void *context, void *connection,
                                   struct interop_control_message *message,
                                   struct interop_error *why)
{
    if (deaf) {
        clock_sleep_ns(NS_PER_MS);
        return -EAGAIN;
    }
    return interop_control_in_process()->receive(context, connection, message, why);
}

/* The importer's thread hears nothing, as if it had not been scheduled. */
START_TEST(wrapped_memory_is_void_before_its_owner_gets_it_back)
{
    struct pool own;
    static struct interop_control_ops custom;
    custom = *interop_control_in_process();
    custom.receive = receive_unless_deaf;
    control = &custom;
    start(NULL, IMPORTER());
    must(pool_create(&own, &near.memory, FRAME_SIZE, 1, 0, &error));
    const struct ticket ticket = export_own(pool_frame(&own, 0), NULL, 1);
    struct interop_buffer *buffer = import(importer, &ticket);
    must(interop_buffer_wait(buffer, PATIENCE_MS, &error));
    deaf = true;
    interop_publisher_destroy(publisher);
    publisher = NULL;
    ck_assert_int_eq(releases, 1);
    assert_fails(interop_buffer_wait(buffer, 0, &error), -EOWNERDEAD, "memory with it");
    interop_buffer_release(buffer);
    pool_destroy(&own);
}
END_TEST

START_TEST(only_a_strict_import_waits_for_the_publisher)
{
    struct interop_control_ops custom = *interop_control_in_process();
    custom.receive = receive_unless_deaf;
    control = &custom;
    start(NULL, IMPORTER(.eager = _i));
    struct ticket ticket = export_frame(1, 1);
    expect_frame(import(importer, &ticket), 1);
    ticket = export_frame(2, 1);
    deaf = true;
    clock_sleep_ns(MOMENT_MS * NS_PER_MS);
    struct interop_buffer *buffer = _i ? import(importer, &ticket) : NULL;
    ck_assert_int_eq(_i ? interop_buffer_wait(buffer, MOMENT_MS, &error)
                        : try_import(&ticket, MOMENT_MS),
                     -ETIMEDOUT);
    deaf = false;
    if (!_i)
        clock_sleep_ns(MOMENT_MS * NS_PER_MS);
    expect_frame(_i ? buffer : import(importer, &ticket), 2);
    custom.close = NULL;
    assert_fails(
        side_subscribe(&far, SUBSCRIBER(.control = &custom), &(struct interop_subscriber *){0}),
        -EINVAL, "close");
}
END_TEST

/* The simulated GPU keeps a descriptor for each mapping. */
START_TEST(the_cache_is_bounded_and_spares_what_is_in_hand)
{
    struct pool own[8];
    struct interop_buffer *first = NULL;
    int fds = 0;
    start(NULL, IMPORTER(.cache_size = 2));
    for (uint64_t i = 0; i < COUNT_OF(own); i++)
        must(pool_create(&own[i], &near.memory, FRAME_SIZE, 1, 0, &error));
    for (uint64_t i = 0; i < COUNT_OF(own); i++) {
        side_fill(&near, pool_frame(&own[i], 0), i);
        const struct ticket ticket = export_own(pool_frame(&own[i], 0), NULL, i);
        if (i == 0)
            first = import(importer, &ticket);
        else
            expect_frame(import(importer, &ticket), i);
        fds = i == 3 ? count_open_fds() : fds;
    }
    ck_assert_int_le(count_open_fds(), fds + 1);
    expect_frame(first, 0);
    assert_soon(releases == COUNT_OF(own));
    for (uint64_t i = 0; i < COUNT_OF(own); i++)
        pool_destroy(&own[i]);
}
END_TEST

static const struct interop_share_ops *true_share;
static _Atomic bool stall_unmap;
static _Atomic bool unmap_is_stalled;

static void unmap_slowly(void *memory, void *mapping)
{
    if (atomic_exchange(&stall_unmap, false)) {
        unmap_is_stalled = true;
        assert_soon(!unmap_is_stalled);
    }
    true_share->unmap(memory, mapping);
}

static void *import_and_release(void *ticket)
{
    must(try_import(ticket, 0));
    return NULL;
}

/* The second import evicts the first one's mapping, or with a second publisher, its connection. */
START_TEST(an_eviction_that_is_slow_holds_up_no_other_import)
{
    static struct interop_share_ops slow;
    struct interop_publisher *earlier = NULL;
    struct pool own[2];
    pthread_t thread;
    start(NULL, IMPORTER(.cache_size = 1));
    true_share = far.memory.plugin->descriptor.share;
    slow = *true_share;
    slow.unmap = unmap_slowly;
    ((struct plugin *)far.memory.plugin)->descriptor.share = &slow;
    for (size_t i = 0; i < COUNT_OF(own); i++)
        must(pool_create(&own[i], &near.memory, FRAME_SIZE, 1, 0, &error));
    struct ticket evicting = export_own(pool_frame(&own[0], 0), NULL, 1);
    must(try_import(&evicting, 0));
    assert_soon(releases == 1);
    if (_i) {
        earlier = publisher;
        must(side_publish(&near, PUBLISHER(.name = "second"), &publisher));
    }
    evicting = export_own(pool_frame(&own[1], 0), NULL, 2);
    const struct ticket other = export_frame(3, 1);
    stall_unmap = true;
    must(pthread_create(&thread, NULL, import_and_release, &evicting));
    assert_soon(unmap_is_stalled);
    expect_frame(import(importer, &other), 3);
    unmap_is_stalled = false;
    pthread_join(thread, NULL);
    assert_soon(releases == 2);
    interop_publisher_destroy(earlier);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        pool_destroy(&own[i]);
}
END_TEST

static void *import_many(void *tickets)
{
    for (int i = 0; i < 200; i++) {
        struct interop_share_route route = {.struct_size = sizeof route};
        must(try_import((const struct ticket *)tickets + i % 4, 0));
        const int status = interop_importer_get_route(importer, &route, &error);
        /* Another thread may have evicted the one connection, and not made its own yet. */
        if (status != -ENOENT)
            must(status == 0 ? !route.zero_copy : status);
    }
    return NULL;
}

/* With room for one connection and one mapping, nearly every import evicts. */
START_TEST(threads_share_an_importer_whose_cache_is_too_small)
{
    struct interop_publisher *publishers[2];
    struct ticket tickets[4];
    struct pool own[COUNT_OF(tickets)];
    pthread_t threads[3];
    start(NULL, IMPORTER(.cache_size = 1));
    publishers[0] = publisher;
    must(side_publish(&near, PUBLISHER(.name = "second"), &publishers[1]));
    for (size_t i = 0; i < COUNT_OF(tickets); i++) {
        struct interop_buffer *buffer = NULL;
        publisher = publishers[i / 2];
        interop_publisher_set_export_ttl(publisher, 10 * PATIENCE_MS);
        must(pool_create(&own[i], &near.memory, FRAME_SIZE, 1, 0, &error));
        const struct interop_wrap wrap = {sizeof wrap, address_pointer(pool_frame(&own[i], 0)),
                                          .tensor = frame_tensor(i), .stream = INTEROP_NO_STREAM};
        must(interop_publisher_wrap(publisher, &wrap, &buffer, &error));
        tickets[i] = export(buffer, UINT32_MAX);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        must(pthread_create(&threads[i], NULL, import_many, tickets));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    interop_publisher_destroy(publishers[0]);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        pool_destroy(&own[i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("export");
    TCase *tests = rig_case(suite, "export");
    tcase_add_checked_fixture(tests, NULL, stop);
    tcase_add_loop_test(tests, own_memory_is_lent_at_its_offset_until_the_reader_has_finished, 0,
                        COUNT_OF(ways));
    tcase_add_test(tests, memory_that_cannot_be_exported_is_copied_into_the_pool);
    tcase_add_test(tests, a_fast_importer_does_not_end_the_offer_for_a_slow_one);
    tcase_add_loop_test(tests, an_import_that_fails_leaves_the_offer_unless_it_was_withdrawn, 0, 2);
    tcase_add_test(tests, a_stale_import_does_not_revive_the_slots_next_offer);
    tcase_add_loop_test(tests, time_ends_offers_and_never_a_hold, 0, 2);
    tcase_add_loop_test(tests, an_old_key_never_gets_the_slots_next_frame, 0, 2);
    tcase_add_test(tests, shutdown_waits_for_holders_and_destroy_tells_them);
    tcase_add_loop_test(tests, only_a_strict_import_waits_for_the_publisher, 0, 2);
    tcase_add_test(tests, wrapped_memory_is_void_before_its_owner_gets_it_back);
    tcase_add_test(tests, a_publisher_that_requires_zero_copy_makes_no_copy_of_wrapped_memory);
    tcase_add_test(tests, a_queued_frame_that_went_with_its_publisher_is_no_orderly_end);
    tcase_add_test(tests, an_eager_import_of_an_altered_descriptor_is_not_confirmed);
    tcase_add_test(tests, an_eager_import_does_not_trust_a_fence_that_may_never_be_signalled);
    tcase_add_test(tests, the_cache_is_bounded_and_spares_what_is_in_hand);
    tcase_add_loop_test(tests, an_eviction_that_is_slow_holds_up_no_other_import, 0, 2);
    tcase_add_test(tests, threads_share_an_importer_whose_cache_is_too_small);
    return suite;
}
