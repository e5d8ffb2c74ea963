/* SPDX-License-Identifier: MIT */
/* The host memory that a resident loop shares: a NIC's own queue, or one that a relay writes. */
#ifndef CORE_ROCE_RESIDENT_QUEUE_H
#define CORE_ROCE_RESIDENT_QUEUE_H

#include "roce/receiver.h"

#include <interop/plugin_resident.h>

/* For words that the GPU reads or writes meanwhile. */
#define SHARED_LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define SHARED_STORE(word, value) __atomic_store_n(&(word), (value), __ATOMIC_RELEASE)

struct resident_shared {
    _Alignas(64) struct interop_resident_control control;
    _Alignas(64) struct interop_resident_report report;
    /* These stand in for a NIC's. */
    _Alignas(64) uint32_t completion_doorbell;
    uint32_t receive_doorbell;
    _Alignas(64) struct interop_resident_entry entries[];
};

struct resident_queue {
    struct resident_shared *shared;
    struct interop_native_queue layout;
    bool is_native;
    char reason[TEXT_LINE_SIZE]; /* why not */
    uint64_t posted;             /* by the relay */
    const struct memory *memory;
    struct pool pool;
    void *locks[3];
    uint32_t lock_count;
};

/* It starts zeroed, and must be closed after a failure too. */
int resident_queue_open(struct resident_queue *queue, struct interop_roce_receiver *receiver,
                        const struct interop_resident_ops *ops, struct interop_error *error);
void resident_queue_close(struct resident_queue *queue);

/* For the relay's thread. Post only if there is room. */
bool resident_queue_has_room(const struct resident_queue *queue);
void resident_queue_post(struct resident_queue *queue, enum interop_entry_opcode opcode,
                         uint32_t immediate, uint32_t length);

#endif
