/* SPDX-License-Identifier: MIT */
/* A frame's CRC-32, as work. */
#include "memory/checksum.h"
#include "stream/location.h"
#include "video/video.h"

static int locate(struct location *at, const struct stream *stream, const struct work *work,
                  struct interop_error *error)
{
    const int status = location_find(at, stream, work->sum.buffer, work->sum.size, error);
    return status ? status
                  : location_check_backend(stream, gpu_owns(stream->gpu, at->memory), error);
}

static int admit(const struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct location at;
    return work->sum.buffer.slot ? 0 : locate(&at, stream, work, error);
}

static int run(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct interop_checksum *checksum = work->sum.checksum;
    struct location at;
    int status = locate(&at, stream, work, error);
    if (status != 0)
        return status;
    if (gpu_owns(stream->gpu, at.memory)) {
        stream->gpu_busy = true;
        status = gpu_checksum(stream->gpu, stream->native, at.address, work->sum.spans,
                              work->sum.span_count, checksum, error);
        if (status != -ENOBUFS)
            return status;
    }
    status = stream_settle(stream, error);
    if (status == 0)
        status = memory_crc32(at.memory, at.address, work->sum.spans, work->sum.span_count,
                              &checksum->crc, error);
    checksum->is_done = status == 0;
    return status;
}

/* An earlier result in the same place must not pass for this one. */
static void abandon(struct stream *stream, const struct work *work)
{
    (void)stream_settle(stream, NULL);
    *work->sum.checksum = (struct interop_checksum){0};
}

int interop_stream_submit_crc32(struct interop_stream *stream, struct interop_place place,
                                const struct interop_video *video,
                                struct interop_checksum *checksum, struct interop_error *error)
{
    static const struct work_kind kind = {
        .name = "CRC", .admit = admit, .run = run, .abandon = abandon};
    if (!checksum)
        return error_set(error, -EINVAL, "the checksum's place is NULL");
    const int status = interop_video_check(video, error);
    if (status != 0)
        return status;
    struct work work = {&kind, .sum = {.buffer = place, .size = video->size, .checksum = checksum}};
    work.sum.span_count = video_payload(video, work.sum.spans);
    return stream_submit(stream, &work, error);
}
