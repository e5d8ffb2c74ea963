/* SPDX-License-Identifier: MIT */
#include "bench/pixels.h"

#include "base/text.h"
#include "bench/bench.h"

static struct interop_error error;

static uint64_t allocate_noise(struct interop_memory *memory, uint64_t size)
{
    const struct interop_span all = {0, size, size, 1};
    uint64_t address = 0;
    bench_require(interop_memory_allocate(memory, size, &address, &error), &error);
    bench_require(interop_memory_fill(memory, address, &all, address, &error), &error);
    return address;
}

void pixels_open(struct pixels_pair *pair, struct interop_memory *memory,
                 const struct pixels_case *which)
{
    const struct interop_dtype dtype = {which->bits == 8 ? INTEROP_DTYPE_UINT : INTEROP_DTYPE_FLOAT,
                                        which->bits, 1};
    struct interop_frame_wrap wrap = {.struct_size = sizeof wrap, .memory = memory};
    text_format(pair->name, sizeof pair->name, "3840x2160:%s", which->pixels);
    bench_require(interop_video_parse(&wrap.video, pair->name, &error), &error);
    wrap.address = allocate_noise(memory, wrap.video.size);
    bench_require(interop_frame_wrap(&wrap, &pair->frame, &error), &error);
    bench_require(interop_array_init_rgb(&pair->array, &wrap.video, dtype, which->layout,
                                         &pair->array_size, &error),
                  &error);
    pair->array.memory = memory;
    pair->array.address = allocate_noise(memory, pair->array_size);
    pair->writes_frame = which->writes_frame;
    text_format(pair->name, sizeof pair->name, "UHD %s %s %s %s%u", which->pixels,
                which->writes_frame ? "from" : "to",
                which->layout == INTEROP_RGB_PLANAR ? "planar" : "packed",
                which->bits == 8 ? "uint" : "float", which->bits);
}

void pixels_close(struct pixels_pair *pair)
{
    const uint64_t address = pair->frame->address;
    interop_frame_release(pair->frame);
    interop_memory_free(pair->array.memory, address);
    interop_memory_free(pair->array.memory, pair->array.address);
}

void pixels_convert(const struct pixels_pair *pair, void *stream)
{
    bench_require(pair->writes_frame
                      ? interop_frame_from_rgb(pair->frame, &pair->array, "bt709", stream, &error)
                      : interop_frame_to_rgb(pair->frame, &pair->array, "bt709", stream, &error),
                  &error);
}
