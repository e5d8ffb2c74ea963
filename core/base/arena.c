/* SPDX-License-Identifier: MIT */
#include "base/arena.h"

#include "base/text.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) unsigned char bytes[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    struct arena_block *block = size < SIZE_MAX / 2 ? calloc(1, sizeof *block + size) : NULL;
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

const char *arena_copy(struct arena *arena, const char *source, size_t length)
{
    char *copy = arena_allocate(arena, length + 1);
    if (copy)
        memcpy(copy, source, length);
    return copy;
}

const char *arena_text(struct arena *arena, const char *source)
{
    if (!source || !*source)
        return "";
    const size_t length = strlen(source);
    size_t size = 1;
    for (size_t i = 0; i < length; i++)
        size += source[i] >= ' ' && source[i] <= '~' ? 1 : strlen("\\xNN");
    char *text = arena_allocate(arena, size);
    if (!text)
        return "";
    text_clean(text, size, source, length);
    return text;
}

void *arena_grow_list(struct arena *arena, const void *list, size_t count, const void *item)
{
    const void **items = (const void **)list;
    const bool is_full = (count & (count - 1)) == 0;
    if (is_full) {
        items = arena_allocate(arena, (count ? 2 * count : 1) * sizeof *items);
        if (!items)
            return NULL;
        if (count)
            memcpy(items, list, count * sizeof *items);
    }
    items[count] = item;
    return items;
}

void arena_release(struct arena *arena)
{
    struct arena_block *block = arena->blocks;
    *arena = (struct arena){0};
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}
