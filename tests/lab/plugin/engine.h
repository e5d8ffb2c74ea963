/* SPDX-License-Identifier: MIT */
/* A device that holds one frame, and moves it by DMA. Failures are those of the plugin's hooks. */
#ifndef TESTS_LAB_PLUGIN_ENGINE_H
#define TESTS_LAB_PLUGIN_ENGINE_H

#include "qemu.h"

/* Memory as the device is to reach it. */
struct window {
    void *pointer; /* aligned to a page */
    uint64_t length;
    bool is_peer;
    uint64_t dma_address; /* a peer's bus address, or what map() found for host memory */
};

struct engine {
    const struct qemu *qemu;
    const char *address;
    uint32_t timeout_ms;
    void *driver;
};

struct engine_ops {
    uint64_t block_size;
    uint64_t largest_frame;
    int (*open)(struct engine *engine, struct interop_error *error);
    void (*close)(struct engine *engine);
    int (*map)(struct engine *engine, struct window *window, struct interop_error *error);
    void (*unmap)(struct engine *engine, const struct window *window);
    int (*move)(struct engine *engine, const struct window *window,
                enum interop_direction direction, struct interop_error *error);
};

extern const struct engine_ops nvme_ops;
extern const struct engine_ops edu_ops;

/* Waits until (*word & mask) == value, for `what` to happen. */
int engine_await(const struct engine *engine, const volatile uint32_t *word, uint32_t mask,
                 uint32_t value, const char *what, struct interop_error *error);
/* Fresh host pages, mapped for the device. */
int window_create(struct engine *engine, const struct engine_ops *ops, uint64_t length,
                  struct window *window, struct interop_error *error);
void window_destroy(struct engine *engine, const struct engine_ops *ops,
                    const struct window *window);

#endif
