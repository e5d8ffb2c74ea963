/* SPDX-License-Identifier: MIT */
#include "software_card.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define MOST_FRAMES 16U
#define MOST_FDS 1024
#define MOST_LOCKS 512U
#define STATE_SIZE (UINT64_C(1) << 20)
#define LOGGED_BYTES 32U

struct stamp {
    bool is_valid;
    uint64_t number; /* an input's */
    uint64_t time_ns;
    /* An output's. */
    uint32_t audio_size;
    int32_t first_sample;
    uint32_t timecode[2];
    char packets[2 * LOGGED_BYTES + 1];
};

struct ring {
    bool exists;
    bool is_input;
    struct card_mode mode;
    uint32_t first;
    uint32_t count;
    uint64_t start_ns; /* 0 until it is started */
    uint64_t ticks;
    uint32_t active; /* these two count from `first` */
    uint32_t chosen; /* an output's: it goes on air at the next tick */
    uint32_t processed;
    uint32_t dropped;
    struct stamp stamps[MOST_FRAMES];
};

struct state {
    uint32_t registers[SOFTWARE_REGISTERS];
    struct ring rings[SOFTWARE_CHANNELS];
};

struct lock {
    int fd;
    uint64_t address;
    uint32_t length; /* 0: free */
    bool is_peer;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int state_fd = -1;
static struct state *state;
static uint8_t *memory;
static bool is_open[MOST_FDS];
static struct lock locks[MOST_LOCKS];
static const struct interop_region *peers[MOST_LOCKS];

static const char *path_of(const char *name, char path[PATH_MAX])
{
    (void)snprintf(path, PATH_MAX, "%s/%s", getenv("AJA_CARD"), name);
    return path;
}

static void enter(void)
{
    pthread_mutex_lock(&mutex);
    flock(state_fd, LOCK_EX);
}

static bool leave(bool result)
{
    flock(state_fd, LOCK_UN);
    pthread_mutex_unlock(&mutex);
    return result;
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

int software_open(void)
{
    char path[PATH_MAX];
    if (!getenv("AJA_CARD"))
        return -1;
    pthread_mutex_lock(&mutex);
    if (!state) {
        state_fd = open(path_of("state", path), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (ftruncate(state_fd, STATE_SIZE + SOFTWARE_MEMORY) != 0)
            abort();
        state = mmap(NULL, STATE_SIZE + SOFTWARE_MEMORY, PROT_READ | PROT_WRITE, MAP_SHARED,
                     state_fd, 0);
        memory = (uint8_t *)state + STATE_SIZE;
    }
    const int fd = open(path_of("node", path), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (state == MAP_FAILED || fd < 0 || fd >= MOST_FDS)
        abort();
    is_open[fd] = true;
    pthread_mutex_unlock(&mutex);
    return fd;
}

bool software_is_open(int fd)
{
    pthread_mutex_lock(&mutex);
    const bool answer = fd >= 0 && fd < MOST_FDS && is_open[fd];
    pthread_mutex_unlock(&mutex);
    return answer;
}

void software_release(int fd)
{
    enter();
    is_open[fd] = false;
    for (size_t i = 0; i < MOST_LOCKS; i++)
        if (locks[i].fd == fd)
            locks[i].length = 0;
    leave(true);
}

void software_log(const char *format, ...)
{
    char path[PATH_MAX];
    FILE *file = fopen(path_of("log", path), "ae");
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(file, format, arguments);
    va_end(arguments);
    (void)fclose(file);
}

uint32_t software_read_register(uint32_t number)
{
    enter();
    const uint32_t value = state->registers[number % SOFTWARE_REGISTERS];
    leave(true);
    return value;
}

void software_write_register(uint32_t number, uint32_t value, uint32_t mask)
{
    enter();
    uint32_t *bits = &state->registers[number % SOFTWARE_REGISTERS];
    *bits = (*bits & ~mask) | (value & mask);
    leave(true);
}

/* Returns whether the file has that many. */
static bool read_numbers(const char *name, uint32_t *numbers, size_t count)
{
    char path[PATH_MAX];
    char line[128] = "";
    FILE *file = fopen(path_of(name, path), "re");
    if (!file)
        return false;
    char *next = fgets(line, sizeof line, file);
    (void)fclose(file);
    for (size_t i = 0; next && i < count; i++)
        numbers[i] = (uint32_t)strtoul(next, &next, 10);
    return next != NULL;
}

int32_t software_owner(void)
{
    uint32_t pid = 0;
    return read_numbers("owner", &pid, 1) ? (int32_t)pid : 0;
}

bool software_signal(uint32_t channel, struct card_mode *mode)
{
    char name[32];
    uint32_t numbers[5];
    (void)snprintf(name, sizeof name, "signal.%u", channel + 1);
    if (!read_numbers(name, numbers, 5))
        return false;
    mode->width = numbers[0];
    mode->height = numbers[1];
    mode->rate = (struct interop_fraction){numbers[2], numbers[3]};
    mode->scan = numbers[4] ? INTEROP_SCAN_TFF : INTEROP_SCAN_PROGRESSIVE;
    return true;
}

/* ---- DMA ---- */

/* With `address` 0, a free entry. */
static const struct interop_region **find_peer(uint64_t address)
{
    for (size_t i = 0; i < MOST_LOCKS; i++)
        if ((peers[i] ? peers[i]->address : 0) == address)
            return &peers[i];
    return NULL;
}

void software_map_peer(uint64_t address, const struct interop_region *region)
{
    enter();
    const struct interop_region **entry = find_peer(region ? 0 : address);
    if (entry)
        *entry = region;
    leave(true);
}

/* As in the driver: by the exact address, on this descriptor. */
static struct lock *find_lock(int fd, uint64_t address, uint32_t length)
{
    for (size_t i = 0; i < MOST_LOCKS; i++)
        if (locks[i].length >= MAX(length, 1) && locks[i].fd == fd && locks[i].address == address)
            return &locks[i];
    return NULL;
}

bool software_lock(int fd, uint64_t address, uint32_t length, bool is_peer)
{
    enter();
    if (is_peer && !find_peer(address))
        return leave(false);
    for (size_t i = 0; i < MOST_LOCKS && !find_lock(fd, address, length); i++)
        if (locks[i].length == 0)
            locks[i] = (struct lock){fd, address, length, is_peer};
    return leave(find_lock(fd, address, length) != NULL);
}

void software_unlock(int fd, uint64_t address)
{
    enter();
    struct lock *lock = find_lock(fd, address, 0);
    if (lock)
        lock->length = 0;
    leave(true);
}

static bool move(int fd, bool is_read, uint64_t card_address, uint64_t address, uint32_t length)
{
    char path[PATH_MAX];
    const struct lock *lock = find_lock(fd, address, length);
    uint8_t *bytes = memory + card_address / CARD_DMA_UNIT * CARD_DMA_UNIT;
    length -= length % CARD_DMA_UNIT;
    if (card_address + length > SOFTWARE_MEMORY)
        return false;
    if (lock && lock->is_peer) {
        const struct interop_region *const *peer = find_peer(address);
        const struct interop_region *region = peer ? *peer : NULL;
        if (!region)
            return false;
        if (access(path_of("drop", path), F_OK) == 0)
            return true;
        return (is_read ? region->write(region, 0, bytes, length, NULL)
                        : region->read(region, 0, bytes, length, NULL)) == 0;
    }
    void *host = (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    memcpy(is_read ? host : bytes, is_read ? bytes : host, length);
    return true;
}

bool software_dma(int fd, bool is_read, uint64_t card_address, uint64_t address, uint32_t length)
{
    enter();
    return leave(move(fd, is_read, card_address, address, length));
}

/* ---- Rings. They have no thread: each call first catches up with the ticks that have passed. ----
 */

static uint64_t tick_ns(const struct ring *ring, uint64_t tick)
{
    return ring->start_ns +
           tick * 1000000000 * ring->mode.rate.denominator / ring->mode.rate.numerator;
}

static uint64_t frame_address(const struct ring *ring, uint32_t index)
{
    return (ring->first + index) * SOFTWARE_PITCH * (ring->mode.width > 2048 ? 4 : 1);
}

/* The picture is only drawn when it is transferred, but the card marks the frame as it starts it.
 */
static void turn_input(struct ring *ring)
{
    const uint32_t next = (ring->active + 1) % ring->count;
    if (ring->ticks > 1 && ring->stamps[next].is_valid) {
        ring->dropped++;
    } else if (ring->ticks > 1) {
        ring->stamps[ring->active].is_valid = true;
        ring->active = next;
        ring->processed++;
    }
    ring->stamps[ring->active] =
        (struct stamp){.number = ring->ticks - 1, .time_ns = tick_ns(ring, ring->ticks)};
    memset(memory + frame_address(ring, ring->active), 0xee, 64);
}

static void turn_output(struct ring *ring, uint32_t channel)
{
    struct stamp *shown = &ring->stamps[ring->chosen];
    const uint32_t next = (ring->chosen + 1) % ring->count;
    uint32_t word = 0;
    ring->active = ring->chosen;
    memcpy(&word, memory + frame_address(ring, ring->active), sizeof word);
    if (shown->is_valid)
        software_log(
            "shown %u tick=%llu word=%08x samples=%u sample=%d timecode=%08x%08x packets=%s\n",
            channel + 1, (unsigned long long)ring->ticks, word,
            shown->audio_size / CARD_MOST_AUDIO_CHANNELS / 4, shown->first_sample,
            shown->timecode[1], shown->timecode[0], shown->packets);
    shown->is_valid = false;
    ring->chosen = ring->stamps[next].is_valid ? next : ring->chosen;
    ring->processed += ring->chosen == next;
    ring->dropped += ring->chosen != next;
}

static struct ring *enter_ring(uint32_t channel)
{
    enter();
    struct ring *ring = &state->rings[channel];
    const uint64_t now = now_ns();
    while (ring->exists && ring->start_ns && tick_ns(ring, ring->ticks + 1) <= now) {
        ring->ticks++;
        if (ring->is_input)
            turn_input(ring);
        else
            turn_output(ring, channel);
    }
    return ring;
}

bool software_ring_init(uint32_t channel, bool is_input, const struct card_mode *mode,
                        uint32_t first, uint32_t count)
{
    struct ring *ring = enter_ring(channel);
    if (ring->exists || count > MOST_FRAMES)
        return leave(false);
    *ring = (struct ring){
        .exists = true, .is_input = is_input, .mode = *mode, .first = first, .count = count};
    software_log("ring %u %s %ux%u%c%u/%u\n", channel + 1, is_input ? "input" : "output",
                 mode->width, mode->height, mode->scan == INTEROP_SCAN_PROGRESSIVE ? 'p' : 'i',
                 mode->rate.numerator, mode->rate.denominator);
    return leave(frame_address(ring, count) <= SOFTWARE_MEMORY);
}

bool software_ring_start(uint32_t channel)
{
    struct ring *ring = enter_ring(channel);
    ring->start_ns = now_ns();
    return leave(ring->exists);
}

void software_ring_stop(uint32_t channel)
{
    enter_ring(channel)->exists = false;
    leave(true);
}

static struct ring_status status_of(const struct ring *ring)
{
    struct ring_status status = {
        .is_running = ring->ticks > 0,
        .processed = ring->processed,
        .dropped = ring->dropped,
        .active = ring->first + ring->active,
        .active_age_ns = (int64_t)(now_ns() - tick_ns(ring, ring->ticks)),
    };
    for (uint32_t i = 0; i < ring->count; i++)
        status.level += ring->stamps[i].is_valid;
    return status;
}

bool software_ring_status(uint32_t channel, struct ring_status *status)
{
    const struct ring *ring = enter_ring(channel);
    if (ring->exists)
        *status = status_of(ring);
    return leave(ring->exists);
}

/* 10:00:00:00 and on, in pairs of frames, and one packet on line 9 with the number in it. */
static void capture(const struct ring *ring, uint32_t index, struct ring_transfer *transfer)
{
    const struct stamp *stamp = &ring->stamps[index];
    const struct interop_fraction rate = ring->mode.rate;
    const uint32_t number = (uint32_t)stamp->number;
    const uint32_t samples = CARD_SAMPLE_RATE * rate.denominator / rate.numerator;
    const uint8_t packet[] = {0xff, 0xa0, 9, 0x50, 1, 1, (uint8_t)number, (uint8_t)(0x52 + number)};
    uint8_t *frame = memory + frame_address(ring, index);
    memset(frame, (int)number, transfer->length);
    memcpy(frame, &number, sizeof number);
    transfer->audio_size = MIN(transfer->audio_size, samples * CARD_MOST_AUDIO_CHANNELS * 4);
    for (uint32_t i = 0; i < transfer->audio_size / 4; i++)
        transfer->audio[i] = (int32_t)((i % CARD_MOST_AUDIO_CHANNELS + 1) << 24);
    memcpy(transfer->ancillary[0], packet, sizeof packet);
    transfer->ancillary_size[0] = sizeof packet;
    transfer->ancillary_size[1] = 0;
    transfer->has_timecode = true;
    transfer->timecode[0] = number % 10;
    transfer->timecode[1] = 0x01000000;
    /* The driver's clock is another than ours. */
    transfer->time_ns = (int64_t)stamp->time_ns + INT64_C(1700000000000000000);
    transfer->age_ns = (int64_t)(now_ns() - stamp->time_ns);
}

static void note_playout(struct stamp *stamp, const struct ring_transfer *transfer)
{
    *stamp = (struct stamp){.audio_size = transfer->audio_size,
                            .first_sample = transfer->audio_size ? transfer->audio[0] : 0};
    if (transfer->has_timecode)
        memcpy(stamp->timecode, transfer->timecode, sizeof stamp->timecode);
    for (size_t i = 0; i < MIN(transfer->ancillary_size[0] / 4 * 4, LOGGED_BYTES); i++)
        (void)snprintf(stamp->packets + 2 * i, 3, "%02x", transfer->ancillary[0][i]);
}

bool software_ring_transfer(int fd, uint32_t channel, struct ring_transfer *transfer)
{
    struct ring *ring = enter_ring(channel);
    /* Once it has started, the active frame is the card's. */
    for (uint32_t step = ring->start_ns != 0; ring->exists && step < ring->count; step++) {
        const uint32_t index = (ring->active + step) % ring->count;
        if (ring->stamps[index].is_valid != ring->is_input)
            continue;
        if (ring->is_input)
            capture(ring, index, transfer);
        else
            note_playout(&ring->stamps[index], transfer);
        ring->stamps[index].is_valid = !ring->is_input;
        transfer->frame = ring->first + index;
        transfer->after = status_of(ring);
        return leave(move(fd, ring->is_input, frame_address(ring, index), transfer->address,
                          transfer->length));
    }
    return leave(false);
}
