/* SPDX-License-Identifier: MIT */
#include "ipc/ends.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

char notices[8192];

static void keep_notice(void *context, const struct interop_notice *notice)
{
    (void)context;
    text_append(notices, sizeof notices, "\n", notice->message);
}

/* In a child, since a driver does not survive the fork for each test. */
void require_memory(const char *memory)
{
    struct interop_runtime *runtime = NULL;
    struct interop_memory *opened = NULL;
    int status = 0;
    if (strcmp(memory, SIM_GPU) == 0)
        return;
    const pid_t child = fork();
    if (child == 0)
        _exit(interop_runtime_create(&runtime, NULL) ||
              interop_memory_open(runtime, memory, &opened, NULL));
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status))
        abort();
    if (WEXITSTATUS(status) != 0) {
        printf("SKIP: needs %s\n", memory);
        exit(EXIT_SKIP);
    }
}

struct interop_sink *open_sink(const char *name, struct interop_source *source,
                               const char *const *settings)
{
    char memory[ID_SIZE + 8];
    const char *all[8] = {memory};
    struct interop_sink *sink = NULL;
    snprintf(memory, sizeof memory, "memory=%s", near.memory.id);
    for (size_t i = 0; settings && settings[i]; i++)
        all[i + 1] = settings[i];
    const struct interop_io_request request = {sizeof request, .settings = all, .source = source,
                                               .notify = keep_notice};
    must(interop_sink_open(source ? far.runtime : near.runtime, name, &request, &sink, &error));
    return sink;
}

struct interop_source *open_source(const char *name, uint32_t flags, const char *const *settings)
{
    const struct interop_io_request request = {sizeof request, flags, settings,
                                               .notify = keep_notice};
    struct interop_source *source = NULL;
    must(interop_source_open(far.runtime, name, &request, &source, &error));
    return source;
}

struct interop_pool *open_pool(const char *video, uint32_t depth)
{
    struct interop_pool *pool = NULL;
    struct interop_video parsed;
    must(interop_video_parse(&parsed, video, &error));
    must(free_list_create(near.runtime, near.memory.id, &parsed, depth, INTEROP_ALLOCATE_SHAREABLE,
                          &pool, &error));
    return pool;
}

void draw(struct interop_frame *frame, uint64_t sequence)
{
    const struct interop_span whole = {.length = frame->video.size, .count = 1};
    frame->sequence = sequence;
    must(interop_memory_fill(frame->memory, frame->address, &whole, sequence, &error));
}

void write_one(struct interop_sink *sink, struct interop_pool *pool, uint64_t sequence)
{
    struct interop_frame *frame = NULL;
    must(pool ? interop_pool_acquire(pool, PATIENCE_MS, &frame, &error)
              : interop_sink_acquire(sink, PATIENCE_MS, &frame, &error));
    draw(frame, sequence);
    must(interop_sink_write(sink, frame, PATIENCE_MS, &error));
    interop_frame_release(frame);
}

const struct interop_frame *read_one(struct interop_source *source)
{
    const struct interop_frame *frame = NULL;
    must(interop_source_read(source, PATIENCE_MS, &frame, &error));
    return frame;
}

void relay_one(struct interop_source *source, struct interop_sink *sink)
{
    const struct interop_frame *frame = read_one(source);
    must(interop_sink_write(sink, frame, PATIENCE_MS, &error));
    interop_frame_release(frame);
}

bool holds_pattern(const struct interop_frame *frame, uint64_t nonce)
{
    const struct interop_span whole = {.length = frame->video.size, .count = 1};
    struct interop_comparison comparison;
    must(interop_memory_compare(frame->memory, frame->address, &whole, nonce, &comparison, &error));
    return comparison.bad_bytes == 0;
}

void expect_drawn(const struct interop_frame *frame, uint64_t sequence)
{
    must(frame->sequence != sequence || !holds_pattern(frame, sequence)
             ? error_set(&error, -EBADMSG, "frame %d came for %d, or is not whole",
                         (int)frame->sequence, (int)sequence)
             : 0);
    must(interop_frame_check(frame, &error));
    interop_frame_release(frame);
}

void expect_end(struct interop_source *source, int code, const char *part)
{
    const struct interop_frame *frame = NULL;
    assert_fails(interop_source_read(source, PATIENCE_MS, &frame, &error), code, part);
}

struct interop_io_stats stats_of(struct interop_source *source, struct interop_sink *sink)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    must(sink ? interop_io_get_stats(source, sink, &stats, &error)
              : interop_source_get_stats(source, &stats, &error));
    return stats;
}
