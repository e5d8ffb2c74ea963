/* SPDX-License-Identifier: MIT */
/*
 * Random programs over several streams, events and backends, beside a model that runs each step at
 * once. Vector clocks keep a program free of races, with no more waits than that needs.
 */
#include "stream/stage.h"

#include <interop/verify.h>

#define STREAMS 5
#define EVENTS 4
#define BUFFERS 9 /* a third each in pageable, locked and GPU memory */
#define CARD BUFFERS
#define WORDS 1024U
#define SIZE (WORDS * sizeof(uint32_t))
#define STEPS 2500
#define SEEDS 6

/* What the model knows of a stream, of an event's record, or of the host. */
struct state {
    uint32_t clock[STREAMS];
    int failure;
};

/* One step's arguments, and what it saw when it ran. */
struct step {
    struct mix mix;
    struct interop_comparison comparison;
    uint64_t seen;
    uint64_t expected;
    uint64_t expected_bad_bytes;
};

static struct program {
    uint64_t random;
    struct interop_stream *streams[STREAMS];
    struct interop_event *events[EVENTS];
    struct interop_place places[BUFFERS];
    struct interop_channel *card;
    struct interop_slot slot;
    uint32_t pageable[BUFFERS / 3][WORDS];
    struct step steps[STEPS];

    struct state stream_states[STREAMS], event_states[EVENTS];
    struct {
        size_t stream;
        uint32_t time;
    } last_use[BUFFERS + 1];
    uint32_t content[BUFFERS][WORDS];
    uint64_t captured;
} p;

static const uint32_t backends[STREAMS] = {0x7, 0x7, INTEROP_BACKEND_CPU | INTEROP_BACKEND_DEVICE,
                                           INTEROP_BACKEND_CUDA, 0x7};
static const struct interop_span span = {.length = SIZE, .count = 1};

static size_t pick(size_t count)
{
    return (test_random(&p.random) >> 8) % count;
}

static size_t pick_host_buffer(void)
{
    return pick(BUFFERS / 3 * 2);
}

static size_t pick_gpu_buffer(void)
{
    return BUFFERS - 1 - pick(BUFFERS / 3);
}

static size_t pick_buffer(size_t stream)
{
    return backends[stream] & INTEROP_BACKEND_CPU ? pick(BUFFERS) : pick_gpu_buffer();
}

static void record(size_t stream, size_t event)
{
    assert_ok(interop_event_record(p.events[event], p.streams[stream], &error));
    p.event_states[event] = p.stream_states[stream];
}

static void wait_for(size_t stream, size_t event)
{
    struct state *state = &p.stream_states[stream];
    assert_ok(interop_stream_wait_event(p.streams[stream], p.events[event], &error));
    for (size_t i = 0; i < STREAMS; i++)
        state->clock[i] = (uint32_t)max_u64(state->clock[i], p.event_states[event].clock[i]);
    state->failure = state->failure ? state->failure : p.event_states[event].failure;
}

/* Orders the stream after the last use of a buffer, through an older record if one will do. */
static void claim(size_t stream, size_t buffer)
{
    const size_t owner = p.last_use[buffer].stream;
    const uint32_t time = p.last_use[buffer].time;
    uint32_t *clock = p.stream_states[stream].clock;
    if (clock[owner] < time) {
        const size_t event = pick(EVENTS);
        if (p.event_states[event].clock[owner] < time)
            record(owner, event);
        wait_for(stream, event);
    }
    p.last_use[buffer].stream = stream;
}

/* Claims two buffers, which may be one, and says whether the step will run. */
static bool use(size_t stream, size_t first, size_t second)
{
    claim(stream, first);
    if (second != first)
        claim(stream, second);
    p.last_use[first].time = p.last_use[second].time = ++p.stream_states[stream].clock[stream];
    return p.stream_states[stream].failure == 0;
}

static uint64_t mix_words(uint32_t *destination, const uint32_t *source, uint32_t salt)
{
    uint64_t digest = 1;
    for (size_t i = 0; i < WORDS; i++) {
        destination[i] = MIX_WORD(destination[i], source[i], salt);
        digest = digest * 1000003 + destination[i];
    }
    return digest;
}

static uint64_t prepare_mix(size_t stream, struct step *step, size_t to, size_t from)
{
    step->mix = (struct mix){p.places[to].address, p.places[from].address, WORDS,
                             (uint32_t)pick(UINT32_MAX), pick(4) ? 0 : (uint32_t)pick(200000)};
    return use(stream, to, from) ? mix_words(p.content[to], p.content[from], step->mix.salt) : 0;
}

static int mix_on_cpu(void *context, struct interop_error *report)
{
    struct step *step = context;
    (void)report;
    if (step->mix.delay_ns)
        clock_sleep_ns(step->mix.delay_ns);
    step->seen = mix_words(address_pointer(step->mix.destination),
                           address_pointer(step->mix.source), step->mix.salt);
    return 0;
}

static void add_host_function(size_t stream, struct step *step)
{
    const size_t to = pick_host_buffer();
    step->expected = prepare_mix(stream, step, to, pick_host_buffer());
    assert_ok(interop_stream_submit_host_function(p.streams[stream], mix_on_cpu, step, &error));
}

static void add_kernel(size_t stream, struct step *step)
{
    const size_t to = pick_gpu_buffer();
    prepare_mix(stream, step, to, pick_gpu_buffer());
    assert_ok(interop_stream_submit_cuda_host_function(p.streams[stream], processor_mix, &step->mix,
                                                       &error));
}

/* Copies and fills leave most of a buffer alone, so that an old mistake stays to be seen. */
static void add_copy(size_t stream, struct step *step)
{
    const size_t first = pick_buffer(stream);
    const size_t second = (first + 1 + pick(BUFFERS - 1)) % BUFFERS;
    const size_t to = pick(2) ? first : second;
    const size_t from = first + second - to;
    const uint64_t length = 1 + pick(SIZE / 2);
    (void)step;
    if (use(stream, to, from))
        memcpy(p.content[to], p.content[from], length);
    assert_ok(interop_stream_submit_copy(p.streams[stream], p.places[to], p.places[from], length,
                                         &error));
}

static void add_fill(size_t stream, struct step *step)
{
    const size_t to = pick_buffer(stream);
    const uint64_t nonce = pick(2);
    const struct interop_span part = {pick(SIZE / 2), 100, 256, 1 + pick(4)};
    (void)step;
    if (use(stream, to, to))
        interop_pattern_fill(p.content[to], &part, nonce);
    assert_ok(interop_stream_submit_fill(p.streams[stream], p.places[to], &part, nonce, &error));
}

static void add_check(size_t stream, struct step *step)
{
    const size_t buffer = pick_buffer(stream);
    struct interop_comparison expected = {.bad_bytes = SIZE};
    if (use(stream, buffer, buffer))
        interop_pattern_compare(p.content[buffer], &span, 0, &expected);
    step->expected_bad_bytes = expected.bad_bytes;
    assert_ok(interop_stream_submit_compare(p.streams[stream], p.places[buffer], &span, 0,
                                            &step->comparison, &error));
}

/* The simulated card's frame is the pattern of its number. */
static void add_capture(size_t stream, struct step *step)
{
    const size_t to = pick(BUFFERS);
    const struct interop_span part = whole(SIZE / 8);
    (void)step;
    if (use(stream, to, CARD))
        interop_pattern_fill(p.content[to], &part, p.captured++);
    assert_ok(interop_stream_submit_capture(p.streams[stream], p.card, &p.slot, &error));
    assert_ok(interop_stream_submit_copy(p.streams[stream], p.places[to],
                                         interop_place_in(&p.slot, 0), part.length, &error));
    assert_ok(interop_stream_submit_release(p.streams[stream], &p.slot, &error));
}

static void see_status(void *step, int status)
{
    ((struct step *)step)->seen = (uint64_t)(1 - status);
}

static void add_cleanup(size_t stream, struct step *step)
{
    step->expected = (uint64_t)(1 - p.stream_states[stream].failure);
    assert_ok(interop_stream_submit_cleanup(p.streams[stream], see_status, step, &error));
}

static void add_failure(size_t stream, struct step *step)
{
    const int code = -(int)(1 + pick(9));
    int *failure = &p.stream_states[stream].failure;
    (void)step;
    *failure = *failure ? *failure : code;
    submit_failure(p.streams[stream], code);
}

static void add_clear(size_t stream, struct step *step)
{
    (void)step;
    p.stream_states[stream].failure = 0;
    assert_ok(interop_stream_clear_error(p.streams[stream], &error));
}

static void add_record_or_wait(size_t stream, struct step *step)
{
    (void)step;
    void (*add)(size_t, size_t) = pick(2) ? record : wait_for;
    add(stream, pick(EVENTS));
}

static void add_sync(size_t stream, struct step *step)
{
    const size_t event = pick(EVENTS);
    (void)step;
    if (pick(2))
        assert_fails(interop_event_sync(p.events[event], PATIENCE_MS, NULL),
                     p.event_states[event].failure);
    else
        assert_fails(interop_stream_sync(p.streams[stream], PATIENCE_MS, NULL),
                     p.stream_states[stream].failure);
}

static const struct {
    void (*add)(size_t stream, struct step *step);
    uint32_t backend;
    size_t weight; /* of 200 */
} kinds[] = {
    {add_host_function, INTEROP_BACKEND_CPU, 30},
    {add_kernel, INTEROP_BACKEND_CUDA, 50},
    {add_capture, INTEROP_BACKEND_DEVICE, 8},
    {add_copy, 0, 40},
    {add_fill, 0, 12},
    {add_check, 0, 16},
    {add_cleanup, 0, 6},
    {add_failure, 0, 1},
    {add_clear, 0, 15},
    {add_record_or_wait, 0, 20},
    {add_sync, 0, 2},
};

/* A failure spreads through the waits, and would soon leave nothing to run. */
static void recover(void)
{
    for (size_t stream = 0; stream < STREAMS; stream++)
        if (p.stream_states[stream].failure)
            add_clear(stream, NULL);
    for (size_t event = 0; event < EVENTS; event++)
        if (p.event_states[event].failure)
            record(pick(STREAMS), event);
}

static void add_step(struct step *step)
{
    size_t kind = 0;
    for (size_t lot = pick(200); lot >= kinds[kind].weight; kind++)
        lot -= kinds[kind].weight;
    size_t stream = pick(STREAMS);
    while (kinds[kind].backend & ~backends[stream])
        stream = pick(STREAMS);
    kinds[kind].add(stream, step);
    if (pick(25) == 0)
        recover();
}

static void begin_program(uint64_t seed)
{
    static const uint32_t depths[STREAMS - 1] = {0, 3, 64, 0};
    void *native = NULL;
    memset(&p, 0, sizeof p);
    p.random = seed;
    for (size_t i = 0; i < STREAMS - 1; i++)
        p.streams[i] = new_stream(backends[i], depths[i]);
    p.streams[STREAMS - 1] = new_wrapper(&native);
    for (size_t i = 0; i < EVENTS; i++)
        p.events[i] = new_event();
    for (size_t i = 0; i < BUFFERS / 3; i++) {
        const struct interop_place buffer = new_gpu_buffer(SIZE);
        assert_ok(interop_memory_write(stage.gpu, buffer.address, p.content[i], SIZE, &error));
        p.places[i] = interop_place_on_host(p.pageable[i]);
        p.places[BUFFERS / 3 + i] = interop_place_on_host(stage.locked + i * SIZE);
        p.places[BUFFERS - 1 - i] = buffer;
    }
    p.card = new_channel(INTEROP_CAPTURE, seed % 2 ? processor_id : "host", SIZE);
}

static void expect_content(size_t buffer)
{
    uint32_t words[WORDS];
    const struct interop_place place = p.places[buffer];
    if (place.memory)
        assert_ok(interop_memory_read(place.memory, place.address, words, SIZE, &error));
    else
        memcpy(words, address_pointer(place.address), SIZE);
    ck_assert_msg(memcmp(words, p.content[buffer], SIZE) == 0, "buffer %zu differs", buffer);
}

START_TEST(programs_agree_with_the_model)
{
    begin_program((uint64_t)_i);
    for (size_t i = 0; i < STEPS; i++)
        add_step(&p.steps[i]);
    for (size_t i = 0; i < STREAMS; i++)
        assert_fails(interop_stream_destroy(p.streams[i], NULL), p.stream_states[i].failure);
    interop_channel_close(p.card);
    for (const struct step *step = p.steps; step < p.steps + STEPS; step++)
        ck_assert_msg(step->seen == step->expected &&
                          step->comparison.bad_bytes == step->expected_bad_bytes,
                      "step %td differs", step - p.steps);
    for (size_t i = 0; i < BUFFERS; i++)
        expect_content(i);
    ck_assert_uint_gt(p.captured, STEPS / 100);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stream model");
    tcase_add_loop_test(stage_case(suite, "model"), programs_agree_with_the_model, 1, 1 + SEEDS);
    return suite;
}
