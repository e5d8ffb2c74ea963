/* SPDX-License-Identifier: MIT */
/* The pattern run backwards: where some bytes came from. Both look at a piece's start alone. */
#ifndef CORE_VERIFY_INVERSE_H
#define CORE_VERIFY_INVERSE_H

#include "verify/pattern.h"

/* Finds the nonce whose pattern the piece holds at its own offset. It needs two whole words. */
bool inverse_find_nonce(struct piece piece, uint64_t *nonce);
/* Finds the offset, below `limit`, at which the pattern of `nonce` has the piece's bytes. */
bool inverse_find_offset(struct piece piece, uint64_t nonce, uint64_t limit, uint64_t *offset);

#endif
