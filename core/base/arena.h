/* SPDX-License-Identifier: MIT */
/* Memory that is freed all at once, for immutable results. */
#ifndef CORE_BASE_ARENA_H
#define CORE_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. `failed` sticks, so that a builder can check once, at its end. */
struct arena {
    struct arena_block *blocks;
    bool failed;
};

/* Zeroed memory, or NULL. */
void *arena_allocate(struct arena *arena, size_t size);
/* A terminated copy of `length` bytes, as they are; or NULL. */
const char *arena_copy(struct arena *arena, const char *source, size_t length);
/* A copy cleaned by text_clean(). Never NULL: it is empty on failure. */
const char *arena_text(struct arena *arena, const char *source);
/* Returns an array of `count` pointers with `item` added, or NULL. It grows by doubling. */
void *arena_grow_list(struct arena *arena, const void *list, size_t count, const void *item);
void arena_release(struct arena *arena);

/* Adds `item` to a list of pointers that only this macro has built, unless memory runs out. */
#define ARENA_APPEND(arena, list, count, item)                                                     \
    do {                                                                                           \
        void *grown_ = arena_grow_list((arena), (list), (count), (item));                          \
        if (grown_) {                                                                              \
            (list) = grown_;                                                                       \
            (count)++;                                                                             \
        }                                                                                          \
    } while (0)

#endif
