/* SPDX-License-Identifier: MIT */
/*
 * One frame's side data: records, one after another, in a block that has no pointers in it. So a
 * hop carries it with one memcpy(), whatever its types.
 */
#ifndef CORE_VIDEO_SIDE_DATA_H
#define CORE_VIDEO_SIDE_DATA_H

#include <interop/error.h>
#include <interop/plugin.h>

/* Starts zeroed. The block is mapped when the first item comes, and then kept. */
struct interop_side_data {
    uint8_t *bytes; /* INTEROP_MAX_SIDE_DATA_SIZE of them; pages that stay unused cost nothing */
    uint32_t size;
    uint32_t count;
};

void side_data_close(struct interop_side_data *side_data);

static inline void side_data_clear(struct interop_side_data *side_data)
{
    side_data->size = side_data->count = 0;
}

/* As the host's services of these names. */
int32_t side_data_add(struct interop_side_data *side_data, uint32_t type, const char *name,
                      uint64_t size, void **data, struct interop_error *error);
int32_t side_data_get(const struct interop_side_data *side_data, uint32_t index,
                      struct interop_side_item *item);

/* Adds an item of `head` and then `body`, and checks it. A failure adds nothing. */
int side_data_append(struct interop_side_data *side_data, const struct interop_side_item *head,
                     const void *body, uint64_t body_size, struct interop_error *error);
int side_data_copy(struct interop_side_data *to, const struct interop_side_data *from,
                   struct interop_error *error);

/* For items that a plugin has filled. Fails with -EINVAL unless each is what its type says. */
int side_data_check(const struct interop_side_data *side_data, struct interop_error *error);
/* Copies a peer's block, and then checks the copy. A failure, -EPROTO, leaves it empty. */
int side_data_import(struct interop_side_data *side_data, const void *bytes, uint64_t size,
                     struct interop_error *error);

/* Of the samples that follow it; 0 for an unknown sample format. */
uint64_t audio_size(const struct interop_audio *audio);

#endif
