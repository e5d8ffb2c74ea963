/* SPDX-License-Identifier: MIT */
/*
 * A card made of software, whose DMA and rings act as those of AJA's driver do. Every process that
 * has the same directory in $AJA_CARD sees the same card. These files in it are the test's:
 *
 *   signal.N  "WIDTH HEIGHT NUMERATOR DENOMINATOR IS_INTERLACED": what arrives on connector N
 *   owner     the process that has acquired the card
 *   drop      if it exists, peer DMA is dropped in silence
 *   log       gets a line for each ring that is set up, and for each frame that goes on air
 *   state     starts with the registers
 *
 * An input's frame n has every byte n, and n in its first word. Everything is thread-safe.
 */
#ifndef TESTS_AJA_SOFTWARE_CARD_H
#define TESTS_AJA_SOFTWARE_CARD_H

#include "aja/card.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SOFTWARE_CHANNELS 4U
#define SOFTWARE_REGISTERS 16384U
#define SOFTWARE_MEMORY (UINT64_C(2) << 30)
#define SOFTWARE_PITCH (UINT64_C(8) << 20)

/* A descriptor that takes file locks as the card's node does, or -1 if there is no card. */
int software_open(void);
bool software_is_open(int fd);
/* Frees the descriptor's locked buffers. The caller closes it. */
void software_release(int fd);
void software_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

uint32_t software_read_register(uint32_t number);
void software_write_register(uint32_t number, uint32_t value, uint32_t mask);
int32_t software_owner(void);
/* Leaves the mode's id alone. */
bool software_signal(uint32_t channel, struct card_mode *mode);

/* The way to a GPU's address, which a real card has by DMA. NULL forgets it. */
void software_map_peer(uint64_t address, const struct interop_region *region);
bool software_lock(int fd, uint64_t address, uint32_t length, bool is_peer);
void software_unlock(int fd, uint64_t address);
bool software_dma(int fd, bool is_read, uint64_t card_address, uint64_t address, uint32_t length);

bool software_ring_init(uint32_t channel, bool is_input, const struct card_mode *mode,
                        uint32_t first, uint32_t count);
bool software_ring_start(uint32_t channel);
void software_ring_stop(uint32_t channel);
/* False if the channel has no ring. */
bool software_ring_status(uint32_t channel, struct ring_status *status);
bool software_ring_transfer(int fd, uint32_t channel, struct ring_transfer *transfer);

#ifdef __cplusplus
}
#endif

#endif
