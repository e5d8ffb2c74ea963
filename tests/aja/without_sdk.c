/* SPDX-License-Identifier: MIT */
/* card.h, straight on the software card, for machines that lack AJA's SDK. */
#include "software_card.h"

#include <stdlib.h>
#include <unistd.h>

#define SHARING_REGISTER 0U
#define NOTE_REGISTERS 16U
/* A channel's holds 0, or its mode's id. */
#define MODE_REGISTERS 32U

struct card {
    int fd;
    bool is_set_up;
    uint32_t channel;
};

static const struct card_mode known_modes[] = {
    {1, 1280, 720, {50, 1}, INTEROP_SCAN_PROGRESSIVE},
    {2, 1280, 720, {60000, 1001}, INTEROP_SCAN_PROGRESSIVE},
    {3, 1920, 1080, {25, 1}, INTEROP_SCAN_TFF},
    {4, 1920, 1080, {25, 1}, INTEROP_SCAN_PROGRESSIVE},
    {5, 1920, 1080, {60000, 1001}, INTEROP_SCAN_PROGRESSIVE},
    {6, 3840, 2160, {60000, 1001}, INTEROP_SCAN_PROGRESSIVE},
    {7, 720, 576, {25, 1}, INTEROP_SCAN_TFF},
};

#define MODE_COUNT (sizeof known_modes / sizeof *known_modes)

struct card *card_open(uint32_t index)
{
    const int fd = index == 0 ? software_open() : -1;
    struct card *card = fd < 0 ? NULL : calloc(1, sizeof *card);
    if (card)
        card->fd = fd;
    return card;
}

void card_close(struct card *card)
{
    software_release(card->fd);
    close(card->fd);
    free(card);
}

int card_fd(struct card *card)
{
    return card->fd;
}

void card_describe(struct card *card, struct card_facts *facts)
{
    (void)card;
    *facts = (struct card_facts){"software card",   "0",
                                 SOFTWARE_CHANNELS, CARD_MOST_AUDIO_CHANNELS,
                                 SOFTWARE_MEMORY,   SOFTWARE_PITCH};
}

int32_t card_owner(struct card *card)
{
    (void)card;
    return software_owner();
}

uint32_t card_modes(struct card *card, struct card_mode *modes, uint32_t most)
{
    (void)card;
    uint32_t count = 0;
    for (; count < MODE_COUNT && count < most; count++)
        modes[count] = known_modes[count];
    return count;
}

bool card_input_mode(struct card *card, uint32_t channel, struct card_mode *mode)
{
    (void)card;
    struct card_mode signal;
    const bool has_signal = software_signal(channel, &signal);
    for (size_t i = 0; has_signal && i < MODE_COUNT; i++) {
        const struct card_mode *known = &known_modes[i];
        if (known->height == signal.height && known->scan == signal.scan &&
            known->rate.numerator == signal.rate.numerator) {
            *mode = *known;
            return true;
        }
    }
    return false;
}

bool card_shows(struct card *card, uint64_t address, uint64_t length)
{
    (void)card;
    return address == 0 && length > 0;
}

uint32_t card_note(struct card *card, uint32_t index)
{
    (void)card;
    return software_read_register(NOTE_REGISTERS + index);
}

void card_set_note(struct card *card, uint32_t index, uint32_t value)
{
    (void)card;
    software_write_register(NOTE_REGISTERS + index, value, UINT32_MAX);
}

uint32_t card_sharing(struct card *card)
{
    (void)card;
    return software_read_register(SHARING_REGISTER);
}

bool card_set_sharing(struct card *card, uint32_t sharing)
{
    (void)card;
    software_write_register(SHARING_REGISTER, sharing, UINT32_MAX);
    return true;
}

uint32_t card_shared(void)
{
    return 1;
}

bool card_set_up(struct card *card, const struct card_setup *setup)
{
    card->is_set_up = true;
    card->channel = setup->channel;
    software_write_register(MODE_REGISTERS + setup->channel, setup->mode.id, UINT32_MAX);
    return true;
}

void card_restore(struct card *card)
{
    if (card->is_set_up)
        software_write_register(MODE_REGISTERS + card->channel, 0, UINT32_MAX);
}

bool card_lock(struct card *card, uint64_t address, uint32_t length, bool is_peer)
{
    return software_lock(card->fd, address, length, is_peer);
}

void card_unlock(struct card *card, uint64_t address, uint32_t length)
{
    (void)length;
    software_unlock(card->fd, address);
}

bool card_read(struct card *card, uint64_t card_address, uint64_t address, uint32_t length)
{
    return software_dma(card->fd, true, card_address, address, length);
}

bool card_write(struct card *card, uint64_t card_address, uint64_t address, uint32_t length)
{
    return software_dma(card->fd, false, card_address, address, length);
}

bool ring_is_in_use(struct card *card, uint32_t channel)
{
    struct ring_status status;
    return ring_get_status(card, channel, &status);
}

bool ring_init(struct card *card, uint32_t channel, bool is_input, uint32_t first, uint32_t count)
{
    const uint32_t id = software_read_register(MODE_REGISTERS + channel);
    return id != 0 && card_sharing(card) == card_shared() &&
           software_ring_init(channel, is_input, &known_modes[id - 1], first, count);
}

bool ring_start(struct card *card, uint32_t channel)
{
    (void)card;
    return software_ring_start(channel);
}

void ring_stop(struct card *card, uint32_t channel)
{
    (void)card;
    software_ring_stop(channel);
}

bool ring_get_status(struct card *card, uint32_t channel, struct ring_status *status)
{
    (void)card;
    return software_ring_status(channel, status);
}

bool ring_transfer(struct card *card, uint32_t channel, bool is_input,
                   struct ring_transfer *transfer)
{
    (void)is_input;
    return software_ring_transfer(card->fd, channel, transfer);
}
