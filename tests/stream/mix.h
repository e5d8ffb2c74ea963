/* SPDX-License-Identifier: MIT */
/* The tests' own kernel, word by word. Its result depends on the order of all that came before. */
#ifndef TESTS_STREAM_MIX_H
#define TESTS_STREAM_MIX_H

#include <stdint.h>

#define MIX_WORD(destination, source, salt) ((destination)*31U + ((source) ^ (salt)))

struct mix {
    uint64_t destination; /* addresses on the GPU */
    uint64_t source;
    uint32_t words;
    uint32_t salt;
    uint32_t delay_ns; /* before it touches anything */
};

#endif
