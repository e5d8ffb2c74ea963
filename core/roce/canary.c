/* SPDX-License-Identifier: MIT */
#include "roce/canary.h"

#define WORD 8U

void canaries_init(struct canaries *canaries, uint64_t frame_size, uint32_t spacing)
{
    const uint64_t tail = (frame_size - 1) / WORD * WORD;
    *canaries = (struct canaries){
        .nonce = interop_pattern_nonce(),
        .words = {.length = WORD, .stride = spacing, .count = (tail + spacing - 1) / spacing},
        .tail = {.offset = tail, .length = frame_size - tail, .stride = WORD, .count = 1},
    };
}

int canaries_plant(const struct canaries *canaries, const struct memory *memory, uint64_t page,
                   struct interop_error *error)
{
    /* With its padding, the tail is one store. A packet could split several, and pass as whole. */
    const struct interop_span tail = {canaries->tail.offset, WORD, WORD, 1};
    const int status = canaries->words.count
                           ? memory_fill(memory, page, &canaries->words, canaries->nonce, error)
                           : 0;
    return status ? status : memory_fill(memory, page, &tail, canaries->nonce, error);
}

int canaries_tail_gone(const struct canaries *canaries, const struct memory *memory, uint64_t page,
                       bool *gone, struct interop_error *error)
{
    struct interop_comparison found = {0};
    const int status =
        memory_compare(memory, page, &canaries->tail, canaries->nonce, &found, error);
    *gone = status == 0 && found.bad_bytes > 0;
    return status;
}

int canaries_gone(const struct canaries *canaries, const struct memory *memory, uint64_t page,
                  bool *gone, struct interop_error *error)
{
    struct interop_comparison found = {0};
    int status = canaries_tail_gone(canaries, memory, page, gone, error);
    if (*gone && canaries->words.count) {
        status = memory_compare(memory, page, &canaries->words, canaries->nonce, &found, error);
        *gone = status == 0 && found.intact_words == 0;
    }
    return status;
}

int canaries_find_strays(const struct canaries *canaries, const struct memory *memory,
                         uint64_t page, bool *strays, struct interop_error *error)
{
    const struct interop_span *words = &canaries->words;
    struct interop_comparison found = {0};
    bool tail_is_gone = false;
    int status = canaries_tail_gone(canaries, memory, page, &tail_is_gone, error);
    if (status == 0 && words->count)
        status = memory_compare(memory, page, words, canaries->nonce, &found, error);
    *strays = status == 0 && found.intact_words > 0 &&
              (tail_is_gone ||
               found.first_intact_offset / words->stride + found.intact_words < words->count);
    return status;
}
