/* SPDX-License-Identifier: MIT */
/*
 * A publisher or a subscriber of the pattern that uses only what version 0.1.0 had, so that it can
 * be built against either library.
 *
 *     peer publish NAME FRAMES
 *     peer subscribe|copy NAME
 */
#include <interop/share.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIMEOUT_MS 60000

static struct interop_error error;
static struct interop_runtime *runtime;
static struct interop_memory *memory;

static void must(int status)
{
    if (status == 0)
        return;
    (void)fprintf(stderr, "peer: %s\n", error.message);
    exit(EXIT_FAILURE);
}

static void publish(const char *name, uint64_t frames)
{
    struct interop_publisher_request request = {.struct_size = sizeof request, .name = name};
    struct interop_publisher *publisher = NULL;
    must(interop_format_parse(&request.format, "64x32:uyvy", &error));
    must(interop_publisher_create(runtime, &request, &publisher, &error));
    must(interop_publisher_await_subscribers(publisher, 1, TIMEOUT_MS, &error));
    const struct interop_span whole = {.length = request.format.size, .count = 1};
    for (uint64_t i = 0; i < frames; i++) {
        struct interop_buffer *buffer = NULL;
        struct interop_access *access = NULL;
        must(interop_publisher_allocate(publisher, TIMEOUT_MS, &buffer, &error));
        must(interop_buffer_write(buffer, NULL, INTEROP_NO_STREAM, &access, &error));
        must(interop_memory_fill(memory, (uintptr_t)interop_access_pointer(access), &whole, i,
                                 &error));
        must(interop_access_end(access, &error));
        must(interop_publisher_publish(publisher, buffer, &error));
        interop_buffer_release(buffer);
    }
    must(interop_publisher_shutdown(publisher, TIMEOUT_MS, &error));
    interop_publisher_destroy(publisher);
}

static bool holds_its_pattern(struct interop_buffer *buffer)
{
    const struct interop_span whole = {.length = interop_buffer_size(buffer), .count = 1};
    struct interop_access *access = NULL;
    struct interop_comparison comparison;
    must(interop_buffer_read(buffer, NULL, INTEROP_NO_STREAM, &access, &error));
    must(interop_memory_compare(memory, (uintptr_t)interop_access_pointer(access), &whole,
                                interop_buffer_tensor(buffer)->sequence, &comparison, &error));
    must(interop_access_end(access, &error));
    return comparison.bad_bytes == 0;
}

static void subscribe(const char *name, enum interop_share_policy policy)
{
    const struct interop_subscriber_request request = {
        .struct_size = sizeof request, .name = name, .policy = policy, .wait_ms = TIMEOUT_MS};
    struct interop_subscriber *subscriber = NULL;
    struct interop_buffer *buffer = NULL;
    char text[INTEROP_FORMAT_TEXT_SIZE];
    unsigned frames = 0;
    unsigned patterns = 0;
    must(interop_subscriber_create(runtime, &request, &subscriber, &error));
    for (; interop_subscriber_receive(subscriber, TIMEOUT_MS, &buffer, &error) == 0; frames++) {
        patterns += holds_its_pattern(buffer);
        interop_buffer_release(buffer);
    }
    printf("{\"format\": \"%s\", \"frames\": %u, \"patterns\": %u, \"end\": %d}\n",
           interop_format_text(interop_subscriber_format(subscriber), text), frames, patterns,
           -error.code);
    interop_subscriber_destroy(subscriber);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    must(interop_runtime_create(&runtime, &error));
    must(interop_memory_open(runtime, NULL, &memory, &error));
    if (argc > 3)
        publish(argv[2], strtoull(argv[3], NULL, 10));
    else
        subscribe(argv[2],
                  strcmp(argv[1], "copy") == 0 ? INTEROP_SHARE_DISABLED : INTEROP_SHARE_REQUIRED);
    interop_memory_close(memory);
    interop_runtime_destroy(runtime);
    return 0;
}
