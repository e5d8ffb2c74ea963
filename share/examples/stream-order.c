/* SPDX-License-Identifier: MIT */
/*
 * Order within a stream, order between two streams, and a failure. It needs no GPU.
 *
 *     cc stream-order.c $(pkg-config --cflags --libs interop)
 */
#include <errno.h>
#include <interop/stream.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIMEOUT_MS 10000

static struct interop_error error;
static char journal[128];

static void must(int status)
{
    if (status == 0)
        return;
    fprintf(stderr, "stream-order: %s\n", error.message);
    exit(EXIT_FAILURE);
}

/* Two threads run this, and need no lock: the event keeps them apart. */
static int note(void *word, struct interop_error *report)
{
    (void)report;
    const size_t used = strlen(journal);
    snprintf(journal + used, sizeof journal - used, "%s%s", used ? " " : "", (const char *)word);
    return 0;
}

static int fail(void *unused, struct interop_error *report)
{
    (void)unused;
    snprintf(report->message, sizeof report->message, "the lens cap is on");
    return -ENODATA;
}

static void clean_up(void *word, int status)
{
    (void)status;
    note(word, NULL);
}

static void hand_over(struct interop_stream *producer, struct interop_stream *consumer,
                      struct interop_event *ready)
{
    static char original[1 << 20];
    static char duplicate[sizeof original];
    const struct interop_place from = interop_place_on_host(original);
    const struct interop_place to = interop_place_on_host(duplicate);
    const struct interop_span all = {.length = sizeof original, .count = 1};
    const uint64_t nonce = 7;

    must(interop_stream_submit_fill(producer, from, &all, nonce, &error));
    must(interop_stream_submit_host_function(producer, note, (void *)"filled", &error));
    must(interop_event_record(ready, producer, &error));

    must(interop_stream_wait_event(consumer, ready, &error));
    must(interop_stream_submit_copy(consumer, to, from, sizeof original, &error));
    must(interop_stream_submit_compare(consumer, to, &all, nonce, NULL, &error));
    must(interop_stream_submit_host_function(consumer, note, (void *)"checked", &error));
    must(interop_stream_sync(consumer, TIMEOUT_MS, &error));
}

static void recover(struct interop_stream *stream)
{
    must(interop_stream_submit_host_function(stream, fail, NULL, &error));
    must(interop_stream_submit_host_function(stream, note, (void *)"skipped", &error));
    must(interop_stream_submit_cleanup(stream, clean_up, (void *)"cleaned", &error));
    if (interop_stream_sync(stream, TIMEOUT_MS, &error) == -ENODATA)
        printf("failed, as planned: %s\n", error.message);
    must(interop_stream_clear_error(stream, &error));
    must(interop_stream_submit_host_function(stream, note, (void *)"resumed", &error));
}

int main(void)
{
    struct interop_runtime *runtime = NULL;
    struct interop_context *context = NULL;
    struct interop_stream *producer = NULL;
    struct interop_stream *consumer = NULL;
    struct interop_event *ready = NULL;
    must(interop_runtime_create(&runtime, &error));
    must(interop_context_create(runtime, NULL, &context, &error));
    must(interop_stream_create(context, NULL, &producer, &error));
    must(interop_stream_create(context, NULL, &consumer, &error));
    must(interop_event_create(context, &ready, &error));

    hand_over(producer, consumer, ready);
    recover(consumer);

    /* This syncs and destroys the streams and the event. */
    must(interop_context_destroy(context, &error));
    interop_runtime_destroy(runtime);
    printf("order: %s\n", journal);
    return strcmp(journal, "filled checked cleaned resumed") == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
