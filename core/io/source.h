/* SPDX-License-Identifier: MIT */
/* The inside of a source. */
#ifndef CORE_IO_SOURCE_H
#define CORE_IO_SOURCE_H

#include "frame/picture.h"
#include "io/end.h"

/* The io's mutex guards it all. */
struct interop_source {
    struct io io;
    bool has_started;
    struct interop_video given; /* the last that the kind gave, before the user's word was added */
    struct frame *coming;       /* being filled, or waiting for the stream that writes it */
    struct frame *staged;       /* what fill() writes, if it cannot write `coming` */
    bool is_complete;           /* the kind is done with `coming` */
    uint64_t next_sequence;
    uint64_t paced_from_ns;
    uint64_t paced_frames;
    bool checks_picture;
    struct picture_history pictures;
};

/* A source that was told no format takes the one that its sink has chosen. */
void source_adopt_video(struct interop_source *source, const struct interop_video *video);
/* The pools that its frames come from, each with a reference. Returns how many. */
uint32_t source_pools(struct interop_source *source, struct frame_pool *pools[MOST_SOURCE_POOLS]);

#endif
