/* SPDX-License-Identifier: MIT */
/*
 * The plugin ABI. This header stands alone: a plugin never links libinterop.
 *
 * A plugin is a file NAME.so that exports interop_plugin_entry_v1(). NAME prefixes the ids of its
 * devices and memories ("NAME:card0") and its options ("NAME.key").
 *
 * Rules for every hook:
 * - It returns 0, or a negative errno after describing the failure with host->fail().
 * - Every table and every struct with a struct_size grows only at its end. The core copies a table
 *   into a zeroed one, so a hook that a plugin does not know is NULL. Structs that a hook fills
 *   arrive zeroed, with struct_size set; write nothing past it.
 * - Every wait has a deadline. A plugin does not print, exit or install signal handlers.
 * - Plugins move bytes. Only the core gives verdicts.
 */
#ifndef INTEROP_PLUGIN_H
#define INTEROP_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_ABI_MAJOR 1
#define INTEROP_ABI_MINOR 1

/* Every allocation is aligned to a GPU page, as peer DMA demands. */
#define INTEROP_ALIGNMENT 65536U
#define INTEROP_MAX_FRAME_SIZE (UINT64_C(1) << 30)

enum interop_direction {
    INTEROP_PLAYOUT = 1, /* the device reads the memory */
    INTEROP_CAPTURE = 2, /* the device writes the memory */
};

/* The ways to serve a path, best first. The first two are the RDMA rungs. */
enum interop_rung {
    INTEROP_RUNG_NONE = 0,
    INTEROP_RUNG_RDMA_DMABUF = 1, /* the device imports the memory's dma-buf */
    INTEROP_RUNG_RDMA_PEER = 2,   /* the device's driver pins the memory's address */
    INTEROP_RUNG_PINNED_HOST = 3, /* DMA to page-locked host memory */
    INTEROP_RUNG_STAGED = 4,      /* CPU copies through the driver's own buffers */
};

#define INTEROP_RUNG_BIT(rung) (1U << (rung))

enum interop_pixel_format {
    INTEROP_PIXEL_NONE = 0, /* plain bytes: only the size is set */
    INTEROP_PIXEL_UYVY = 1,
    INTEROP_PIXEL_YUYV = 2,
    INTEROP_PIXEL_V210 = 3,
    INTEROP_PIXEL_NV12 = 4,
    INTEROP_PIXEL_P010 = 5,
    INTEROP_PIXEL_RGB24 = 6,
    INTEROP_PIXEL_BGRA = 7,
    INTEROP_PIXEL_RAW10 = 8, /* packed: 4 pixels in 5 bytes */
    INTEROP_PIXEL_RAW12 = 9, /* packed: 2 pixels in 3 bytes */
    /* Since ABI 1.1. Samples of more than 8 bits are little-endian. */
    INTEROP_PIXEL_YUV420P = 10,
    INTEROP_PIXEL_YUV422P = 11,
    INTEROP_PIXEL_YUV422P10 = 12, /* in the low bits of 16 */
    INTEROP_PIXEL_RGBA = 13,
    INTEROP_PIXEL_BGR24 = 14,
    INTEROP_PIXEL_GRAY8 = 15,
    INTEROP_PIXEL_GRAY16 = 16,
    INTEROP_PIXEL_BAYER8 = 17,
    INTEROP_PIXEL_BAYER16 = 18,
};

/*
 * A frame's layout. Planes follow one another with the same stride, so NV12 has height * 3 / 2
 * rows. The payload is the first row_bytes of each row; with rows 0, it is all of size. Planes
 * whose rows differ in length have rows 0, and the first plane's row_bytes and stride.
 */
struct interop_format {
    uint32_t pixel_format; /* enum interop_pixel_format */
    uint32_t width;
    uint32_t height;
    uint32_t rows;
    uint32_t row_bytes;
    uint32_t stride;
    uint64_t size;
};

/* ---- What a frame shows (ABI 1.1). In each of these, 0 is unknown. ---- */

#define INTEROP_MAX_PLANES 4

struct interop_plane {
    uint64_t offset;
    uint32_t stride;
    uint32_t row_bytes; /* the payload of each row; the rest of the stride is padding */
    uint32_t rows;
    uint32_t reserved;
};

struct interop_fraction {
    uint32_t numerator;
    uint32_t denominator;
};

/* An interlaced frame holds both fields, row by row in turn. */
enum interop_scan {
    INTEROP_SCAN_UNKNOWN = 0,
    INTEROP_SCAN_PROGRESSIVE = 1,
    INTEROP_SCAN_TFF = 2, /* top field first */
    INTEROP_SCAN_BFF = 3,
};

/* The colours of the first two pixels of the first two rows. */
enum interop_bayer {
    INTEROP_BAYER_UNKNOWN = 0,
    INTEROP_BAYER_RGGB = 1,
    INTEROP_BAYER_BGGR = 2,
    INTEROP_BAYER_GRBG = 3,
    INTEROP_BAYER_GBRG = 4,
};

enum interop_range {
    INTEROP_RANGE_UNKNOWN = 0,
    INTEROP_RANGE_LIMITED = 1,
    INTEROP_RANGE_FULL = 2,
};

/* ITU-T H.273 code points, with 0 for its "unspecified". RGB needs no matrix, and has 0. */
struct interop_colorimetry {
    uint8_t primaries;
    uint8_t transfer;
    uint8_t matrix;
    uint8_t range; /* enum interop_range */
};

/* What stays the same from frame to frame. */
struct interop_video {
    uint32_t pixel_format; /* enum interop_pixel_format */
    uint32_t width;
    uint32_t height;
    uint32_t plane_count; /* 0 for plain bytes, whose payload is all of size */
    uint64_t size;
    struct interop_plane planes[INTEROP_MAX_PLANES];
    struct interop_fraction rate;   /* frames a second, never fields */
    struct interop_fraction aspect; /* of one pixel: its width over its height */
    uint32_t scan;                  /* enum interop_scan */
    uint32_t bayer;                 /* enum interop_bayer */
    struct interop_colorimetry colorimetry;
    uint32_t reserved[7];
};

#define INTEROP_NO_TIME UINT64_MAX
#define INTEROP_NO_SEQUENCE UINT64_MAX

#define INTEROP_TIMECODE_VALID 0x1U
#define INTEROP_TIMECODE_DROP_FRAME 0x2U

struct interop_timecode {
    uint8_t hours;
    uint8_t minutes;
    uint8_t seconds;
    uint8_t frames; /* whole frames at the video's rate, so up to 59 at 60 fps */
    uint32_t flags; /* INTEROP_TIMECODE_* */
};

/* ---- Side data (ABI 1.1): typed bytes that belong to one frame, in host memory ---- */

/* For one frame. Each item counts as its size and about 50 bytes more. */
#define INTEROP_MAX_SIDE_DATA_SIZE (UINT32_C(1) << 20)
#define INTEROP_MAX_SIDE_DATA_ITEMS 256U
#define INTEROP_MAX_SIDE_DATA_NAME 31U

/* A type that is not listed here is passed on unchanged. */
enum interop_side_data_type {
    INTEROP_SIDE_DATA_NAMED = 1,     /* the application's own, told apart by its name */
    INTEROP_SIDE_DATA_AUDIO = 2,     /* struct interop_audio, then the samples */
    INTEROP_SIDE_DATA_ANCILLARY = 3, /* struct interop_ancillary, then the user data words */
};

enum interop_sample_format {
    INTEROP_SAMPLE_S16 = 1,
    INTEROP_SAMPLE_S32 = 2, /* SDI's 24 bits are the high ones */
    INTEROP_SAMPLE_F32 = 3,
};

#define INTEROP_MAX_AUDIO_CHANNELS 64U

/* The sound that starts with the frame. Channels are interleaved. */
struct interop_audio {
    uint32_t sample_format; /* enum interop_sample_format */
    uint32_t sample_rate;
    uint32_t channels;
    uint32_t samples; /* of each channel */
};

/* One SMPTE 291 packet. Its words are the low 8 bits, without parity. */
struct interop_ancillary {
    uint16_t line; /* 0: any */
    uint16_t horizontal_offset;
    uint8_t did;
    uint8_t sdid;
    uint8_t count;
    uint8_t is_chroma; /* it lies in the chroma stream */
};

/* It points into the frame. `data` is aligned to 8 bytes. */
struct interop_side_item {
    uint32_t type; /* enum interop_side_data_type */
    uint32_t size;
    const char *name; /* empty unless the type is INTEROP_SIDE_DATA_NAMED */
    const void *data;
};

/* One frame's items. */
struct interop_side_data;

/* `count` runs of `length` bytes. The first starts at `offset`, each next one `stride` later. */
struct interop_span {
    uint64_t offset;
    uint64_t length;
    uint64_t stride; /* at least length, unless count is 1 */
    uint64_t count;
};

#define INTEROP_NO_OFFSET UINT64_MAX

/* How a span differs from the pattern of <interop/pattern.h>. Offsets count from the frame. */
struct interop_comparison {
    uint64_t bad_bytes;
    uint64_t first_bad_offset;    /* INTEROP_NO_OFFSET if there is none */
    uint64_t intact_words;        /* pattern words that lie wholly in a run and match wholly */
    uint64_t first_intact_offset; /* INTEROP_NO_OFFSET if there is none */
};

/* Where queued work leaves a CRC-32 (ABI 1.1). Work that did not run leaves is_done 0. */
struct interop_checksum {
    uint32_t crc __attribute__((aligned(8)));
    uint32_t is_done; /* written after `crc` */
};

enum interop_log_level {
    INTEROP_LOG_WARNING = 1,
    INTEROP_LOG_INFO = 2,
    INTEROP_LOG_DEBUG = 3,
};

struct interop_error;

/* What the core offers a plugin. Valid from start() to stop(), on any thread. */
struct interop_host {
    uint32_t struct_size;
    /* Fills `error`, which may be NULL, and returns `code`. Say what failed and what to do. */
    int32_t (*fail)(struct interop_error *error, int32_t code, int64_t native_code,
                    const char *format, ...) __attribute__((format(printf, 4, 5)));
    void (*log)(const struct interop_host *host, uint32_t level, const char *format, ...)
        __attribute__((format(printf, 3, 4)));
    /* CLOCK_MONOTONIC. */
    uint64_t (*now_ns)(void);
    /* The value that the user gave one of the plugin's options, or NULL. */
    const char *(*option)(const struct interop_host *host, const char *key);
    /* The core's fast pattern routines, for memory that the CPU can reach. */
    void (*fill)(void *frame, const struct interop_span *span, uint64_t nonce);
    void (*compare)(const void *frame, const struct interop_span *span, uint64_t nonce,
                    struct interop_comparison *comparison);
    /* Runs task(context, 0 .. count - 1) on the core's threads and the caller's, and waits. */
    void (*parallel)(const struct interop_host *host, uint32_t count,
                     void (*task)(void *context, uint32_t index), void *context);

    /* Since ABI 1.1. */

    /*
     * Nonzero once the probe has been interrupted, as by Ctrl-C. A hook that waits
     * should then fail with -ECANCELED: its device is closed if it returns within a second.
     */
    uint32_t (*is_interrupted)(void);
    /* Adds an item, and gives its bytes to fill. -EMSGSIZE past a limit. `name` may be NULL. */
    int32_t (*add_side_data)(struct interop_side_data *side_data, uint32_t type, const char *name,
                             uint64_t size, void **data, struct interop_error *error);
    /* Returns -ENOENT past the last item. */
    int32_t (*get_side_data)(const struct interop_side_data *side_data, uint32_t index,
                             struct interop_side_item *item);
    /* Reads a format as users write it: "1080p59.94:v210". */
    int32_t (*parse_video)(struct interop_video *video, const char *text,
                           struct interop_error *error);
    /* Frame `number` of the source `testcard`, in memory that the CPU can reach. */
    void (*draw_test_card)(void *frame, const struct interop_video *video, uint64_t number);
    /* zlib's CRC-32. It continues `crc`, which starts as 0. */
    uint32_t (*crc32)(uint32_t crc, const void *bytes, uint64_t length);
    /* The same of a frame's payload, in memory that the CPU can reach, on the core's threads. */
    uint32_t (*video_crc32)(const struct interop_host *host, const void *frame,
                            const struct interop_video *video);
    /* Gives both the standard layout of this picture. The video keeps its rate, scan and colours.
     */
    int32_t (*set_picture)(struct interop_video *video, struct interop_format *format,
                           uint32_t pixel_format, uint32_t width, uint32_t height,
                           struct interop_error *error);
};

/* ---- Devices ---- */

enum interop_device_kind {
    INTEROP_DEVICE_OTHER = 0,
    INTEROP_DEVICE_GPU = 1,
    INTEROP_DEVICE_NIC = 2,
    INTEROP_DEVICE_CAPTURE_CARD = 3,
};

/* Flags of a device or a memory. */
#define INTEROP_SIMULATED 0x1U
/* A playout probe would show on a physical output, so it runs only when the user asks. */
#define INTEROP_ON_AIR 0x2U
/* A video signal clocks its frames, so a transfer's time says nothing and no rate is measured. */
#define INTEROP_PACED 0x4U
/* It honours INTEROP_OPEN_STANDBY. Since ABI 1.1. */
#define INTEROP_HAS_STANDBY 0x8U
/* Its probes stay off the air, but a playout shows from start() on. Since ABI 1.1. */
#define INTEROP_FLOW_ON_AIR 0x10U
/* Its addresses mean nothing outside its plugin, so no other's device gets one. Since ABI 1.1. */
#define INTEROP_OPAQUE_ADDRESSES 0x100U
/* Its share table maps the descriptors of other plugins on the same GPU too. Since ABI 1.1. */
#define INTEROP_IMPORTS_SEGMENTS 0x200U
/* A survey that only the plugin's detect() has brought about leaves it out. Since ABI 1.1. */
#define INTEROP_ON_REQUEST 0x400U

/* Writes a GPU's UUID as nvidia-smi does: "GPU-" and five groups of hexadecimal digits. */
static inline void interop_uuid_text(const uint8_t uuid[16], char text[48])
{
    const char *form = "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (unsigned digit = 0; (*text = *form) != 0; text++, form++) {
        if (*form == 'x') {
            *text = "0123456789abcdef"[uuid[digit / 2] >> (digit % 2 ? 0 : 4) & 0xf];
            digit++;
        }
    }
}

/* What a device and a memory both say of themselves. */
struct interop_identity {
    char name[64];         /* unique in the plugin, without its prefix: "mlx5_0" */
    char description[128]; /* the model */
    char driver[96];       /* its name and version */
    char pci_address[24];  /* "0000:19:00.0", or empty */
    char uuid[48];         /* or empty. A device and a memory with one UUID are one GPU. */
    uint32_t flags;
};

struct interop_device_info {
    uint32_t struct_size;
    struct interop_identity identity;
    uint32_t kind;          /* enum interop_device_kind */
    uint32_t playout_rungs; /* INTEROP_RUNG_BIT of each rung offered; 0: no such direction */
    uint32_t capture_rungs;
};

/*
 * Another handle of this device and direction may be moving frames. Until its own start(), which
 * follows the other's stop(), nothing that this handle does may show on an output or disturb the
 * other. This is how a better rung is tried, and new buffers are proved, while a programme runs.
 */
#define INTEROP_OPEN_STANDBY 0x1U
/* Give each completion a CRC even if that costs time. One that costs nothing is always given. */
#define INTEROP_OPEN_CHECKSUM 0x2U

struct interop_open_request {
    uint32_t struct_size;
    uint32_t direction;  /* enum interop_direction */
    uint32_t rung;       /* enum interop_rung */
    uint32_t depth;      /* the most regions that will be pinned at once */
    uint32_t timeout_ms; /* the deadline for each wait in the hooks of this handle */
    const char *name;    /* as list() gave it */
    struct interop_format format;
    /* Since ABI 1.1: `format` again, with what was stated of its rate, scan and colours. */
    struct interop_video video;
    uint32_t flags; /* INTEROP_OPEN_* */
};

#define INTEROP_HOOK_TRANSFER 0x1U
#define INTEROP_HOOK_READBACK 0x2U
#define INTEROP_HOOK_LOAD 0x4U
#define INTEROP_HOOK_SUBMIT 0x8U /* with complete and poll_fd */
#define INTEROP_HOOK_READ_FRAME 0x10U

struct interop_open_reply {
    uint32_t struct_size;
    uint32_t missing_hooks; /* INTEROP_HOOK_*: in the table, but not for this handle */
    void *handle;
    /* Arrives as requested. Change it to what the device will really use, and say why in note. */
    struct interop_format format;
    char note[256];
    /*
     * Since ABI 1.1. Arrives as requested. Set the rate, aspect, scan, Bayer order and colorimetry
     * that the device knows. The layout is taken from `format`.
     */
    struct interop_video video;
};

/* The core reads it while the device writes, so writes must land in order: no relaxed ordering. */
#define INTEROP_REGION_ORDERED 0x1U
/* Playout from another process's buffer: ask for no write access, since there is none. */
#define INTEROP_REGION_READ_ONLY 0x2U

/* One frame's memory, as pin() receives it. It stays valid and unchanged until unpin(). */
struct interop_region {
    uint32_t struct_size;
    int32_t dmabuf_fd;      /* on rdma-dmabuf, else -1. The core owns it. */
    uint64_t dmabuf_offset; /* where the frame starts in it. Honour it, or refuse the pin. */
    uint64_t address;       /* in the memory's own address space, aligned to INTEROP_ALIGNMENT */
    uint64_t length;
    void *host;       /* the same bytes for the CPU, or NULL. Always set on the two host rungs. */
    void *own_memory; /* the handle of the memory, if this very plugin provides it, else NULL */
    /* For a device made of software, which cannot DMA: access through the memory's provider. */
    int32_t (*read)(const struct interop_region *region, uint64_t offset, void *destination,
                    uint64_t length, struct interop_error *error);
    int32_t (*write)(const struct interop_region *region, uint64_t offset, const void *source,
                     uint64_t length, struct interop_error *error);
    uint32_t flags; /* INTEROP_REGION_*. Since ABI 1.1. */
};

#define INTEROP_COMPLETION_COUNTER 0x1U
#define INTEROP_COMPLETION_CRC 0x2U

struct interop_completion {
    uint32_t struct_size;
    int32_t status; /* 0, or a negative errno if this one frame failed */
    void *pin;
    uint64_t timestamp_ns; /* CLOCK_MONOTONIC, or 0 for the core to take it */

    /* Since ABI 1.1. */
    uint32_t flags; /* INTEROP_COMPLETION_*: which of the next two are set */
    /* zlib's CRC-32 of the payload as the device itself has it, made without the pinned region. */
    uint32_t crc;
    /* The device's own count of frames since start(). It counts those that it had to drop too. */
    uint64_t counter;
    struct interop_timecode timecode;
    struct interop_side_data *side_data; /* capture: arrives empty, for host->add_side_data() */
};

/* A frame for playout (ABI 1.1). All of it stays valid until the frame completes, or stop(). */
struct interop_submission {
    uint32_t struct_size;
    uint32_t reserved;
    void *pin;
    uint64_t sequence;
    uint64_t presentation_ns; /* CLOCK_MONOTONIC: not before this time. 0: as soon as can be. */
    struct interop_timecode timecode;
    const struct interop_side_data *side_data;
};

/*
 * Calls for one device are serialised, but may come from different threads.
 *
 * An input tells of its signal with two codes, from open() or transfer(), or as a completion's
 * status. Neither counts against the rung.
 *   -ENOLINK  There is no signal. The core submits the buffer again, and waits.
 *   -EREMCHG  The signal's mode is no longer the handle's. The core closes the handle and opens
 *             another with the same request, whose reply gives the new mode.
 *
 * A paced output shows one frame in each period, in the order submitted, and completes it then.
 */
struct interop_registrar_ops {
    uint32_t struct_size;

    /* Required. Describes device `index`, or returns -ENOENT past the last. Disturbs nothing. */
    int32_t (*list)(void *plugin, uint32_t index, struct interop_device_info *info,
                    struct interop_error *error);
    /*
     * Required. Prepares one rung in one direction. -EOPNOTSUPP makes the rung `unsupported`; any
     * other error makes it `unavailable` (-EBUSY for a device in use, which must be left alone).
     */
    int32_t (*open)(void *plugin, const struct interop_open_request *request,
                    struct interop_open_reply *reply, struct interop_error *error);
    /* Required. Restores the device's settings. Every pin has been undone. */
    void (*close)(void *handle);
    /* Required. -EOPNOTSUPP makes the rung `unsupported`; any other error, `pin_failed`. */
    int32_t (*pin)(void *handle, const struct interop_region *region, void **pin,
                   struct interop_error *error);
    /* Required. Pins are undone in reverse order. */
    void (*unpin)(void *handle, void *pin);

    /* Moves one whole frame in the handle's direction, and returns when the DMA has ended. */
    int32_t (*transfer)(void *handle, void *pin, struct interop_error *error);
    /*
     * Playout: copies part of the frame that the device received last into host memory. It must
     * come from the device, by another route than the transfer's, and never from a pinned region.
     * No frame is in flight during the call. Between start() and stop() it may answer -EOPNOTSUPP,
     * which says nothing about the path.
     */
    int32_t (*readback)(void *handle, uint64_t offset, void *destination, uint64_t length,
                        struct interop_error *error);
    /* Capture: makes the device hold a copy of this frame, for later transfers to deliver. */
    int32_t (*load)(void *handle, const void *source, uint64_t length, struct interop_error *error);

    /*
     * Called around a channel's flow of frames; probes run outside it. stop() ends every transfer
     * in flight, so that the device touches no region afterwards.
     */
    int32_t (*start)(void *handle, struct interop_error *error);
    void (*stop)(void *handle);
    /*
     * Non-blocking transfers between start() and stop(): all three, or none, and then the core
     * builds them from transfer(). Frames complete in the order submitted. complete() returns
     * -EAGAIN when none has, and -ENODEV when the device is gone. The descriptor, which the plugin
     * owns, polls readable when complete() may have something to say.
     */
    int32_t (*submit)(void *handle, void *pin, struct interop_error *error);
    int32_t (*complete)(void *handle, struct interop_completion *completion,
                        struct interop_error *error);
    int32_t (*poll_fd)(void *handle);

    /* Since ABI 1.1. Playout: called in place of submit(), which is still required. */
    int32_t (*submit_frame)(void *handle, const struct interop_submission *submission,
                            struct interop_error *error);
    /*
     * Since ABI 1.1, for a handle that has submit(), in either direction. Copies part of the
     * device's own copy of the frame that complete() returned last into host memory, while later
     * frames go on flowing. As for readback(), it comes by another route than the transfer's, and
     * never from a pinned region. The device keeps that frame until the next call of complete() or
     * stop(), and answers -ESTALE if it could not.
     */
    int32_t (*read_frame)(void *handle, uint64_t offset, void *destination, uint64_t length,
                          struct interop_error *error);
};

/* ---- Memory ---- */

struct interop_memory_info {
    uint32_t struct_size;
    struct interop_identity identity;
};

#define INTEROP_ALLOCATE_DMABUF 0x1U    /* export_dmabuf() will be called */
#define INTEROP_ALLOCATE_SHAREABLE 0x2U /* another process will map it */

enum interop_api {
    INTEROP_API_NONE = 0,
    INTEROP_API_CUDA = 1,
    INTEROP_API_VULKAN = 2,
};

/* What a memory's own API calls a place in it (ABI 1.1). The plugin keeps all of the handles. */
struct interop_native {
    uint32_t struct_size;
    uint32_t api;      /* enum interop_api */
    uint64_t instance; /* VkInstance */
    uint64_t device;   /* VkPhysicalDevice, or CUdevice */
    uint64_t context;  /* VkDevice, or CUcontext */
    uint64_t buffer;   /* VkBuffer, or CUdeviceptr */
    uint64_t offset;   /* of the place in `buffer` */
};

/* Hooks may be called from several threads at once, and return when their work is done. */
struct interop_memory_ops {
    uint32_t struct_size;

    /* All required, down to write(). list() returns -ENOENT past the last memory. */
    int32_t (*list)(void *plugin, uint32_t index, struct interop_memory_info *info,
                    struct interop_error *error);
    int32_t (*open)(void *plugin, const char *name, void **memory, struct interop_error *error);
    void (*close)(void *memory);
    /* `address` is aligned to INTEROP_ALIGNMENT. The core never dereferences it. */
    int32_t (*allocate)(void *memory, uint64_t length, uint32_t flags, void **allocation,
                        uint64_t *address, struct interop_error *error);
    void (*release)(void *memory, void *allocation);
    int32_t (*read)(void *memory, uint64_t address, void *destination, uint64_t length,
                    struct interop_error *error);
    int32_t (*write)(void *memory, uint64_t address, const void *source, uint64_t length,
                     struct interop_error *error);

    /*
     * Exports `length` bytes at `address`, which is aligned and lies in the allocation. The caller
     * owns `fd`; `offset` is where `address` lies in it. Make that 0 if you can, since V4L2 takes
     * no other. -EOPNOTSUPP: say which side lacks it.
     */
    int32_t (*export_dmabuf)(void *memory, void *allocation, uint64_t address, uint64_t length,
                             int32_t *fd, uint64_t *offset, struct interop_error *error);
    /* Makes what a peer wrote visible to the memory's own processor. */
    int32_t (*flush)(void *memory, struct interop_error *error);
    /* The pattern, in place. Without these the core goes through read() and write(). */
    int32_t (*fill)(void *memory, uint64_t frame, const struct interop_span *span, uint64_t nonce,
                    struct interop_error *error);
    int32_t (*compare)(void *memory, uint64_t frame, const struct interop_span *span,
                       uint64_t nonce, struct interop_comparison *comparison,
                       struct interop_error *error);
    /* Page-locks host pages for fast copies, fences and queued results. Both hooks, or neither. */
    int32_t (*lock_host)(void *memory, void *host, uint64_t length, struct interop_error *error);
    void (*unlock_host)(void *memory, void *host);

    /*
     * Since ABI 1.1. zlib's CRC-32 of every run of up to INTEROP_MAX_PLANES spans, in order.
     * Without it the core goes through read().
     */
    int32_t (*crc32)(void *memory, uint64_t frame, const struct interop_span *spans,
                     uint32_t span_count, uint32_t *crc, struct interop_error *error);
    /* Since ABI 1.1, and optional. */
    int32_t (*native)(void *memory, uint64_t address, struct interop_native *native,
                      struct interop_error *error);
};

/* ---- Queues ---- */

enum interop_copy_kind {
    INTEROP_COPY_FROM_HOST = 1,
    INTEROP_COPY_TO_HOST = 2,
    INTEROP_COPY_WITHIN = 3,
};

/* <interop/plugin_convert.h> */
struct interop_conversion;
struct interop_array_copy;

#define INTEROP_EVENT_TIMED 0x1U /* event_elapsed() will be called */

/*
 * Ordered, asynchronous work on a memory's own processor. A stream is the native handle (CUstream),
 * so it may be one that the application made, and NULL is the default stream. Every hook
 * may be called from several threads at once, and returns without waiting for the work. All are
 * required, down to leave().
 */
struct interop_queue_ops {
    uint32_t struct_size;

    int32_t (*stream_create)(void *memory, void **stream, struct interop_error *error);
    void (*stream_destroy)(void *memory, void *stream);
    /* 0 if all its work is done, -EAGAIN if not, another error if the work failed. */
    int32_t (*stream_query)(void *memory, void *stream, struct interop_error *error);

    int32_t (*event_create)(void *memory, uint32_t flags, void **event,
                            struct interop_error *error);
    void (*event_destroy)(void *memory, void *event);
    int32_t (*event_record)(void *memory, void *event, void *stream, struct interop_error *error);
    /* The stream waits for the record that stands now; a later record does not affect it. */
    int32_t (*event_wait)(void *memory, void *event, void *stream, struct interop_error *error);
    /* As stream_query(). An event that was never recorded is done. */
    int32_t (*event_query)(void *memory, void *event, struct interop_error *error);
    int32_t (*event_elapsed)(void *memory, void *start, void *end, int64_t *nanoseconds,
                             struct interop_error *error);

    /* A fence is a word in locked host memory. Waits end once (int32_t)(*fence - value) >= 0. */
    int32_t (*fence_signal)(void *memory, void *stream, uint32_t *fence, uint32_t value,
                            struct interop_error *error);
    int32_t (*fence_wait)(void *memory, void *stream, const uint32_t *fence, uint32_t value,
                          struct interop_error *error);
    /* Calls back on another thread after earlier work. The callback must not call the plugin. */
    int32_t (*notify)(void *memory, void *stream, void (*callback)(void *context), void *context,
                      struct interop_error *error);

    /* A host address is a pointer's value. Copies of unlocked host memory may wait. */
    int32_t (*copy)(void *memory, void *stream, uint32_t kind, uint64_t destination,
                    uint64_t source, uint64_t length, struct interop_error *error);
    int32_t (*fill)(void *memory, void *stream, uint64_t frame, const struct interop_span *span,
                    uint64_t nonce, struct interop_error *error);
    /* `comparison` lies in locked host memory, and is complete once the stream has passed it. */
    int32_t (*compare)(void *memory, void *stream, uint64_t frame, const struct interop_span *span,
                       uint64_t nonce, struct interop_comparison *comparison,
                       struct interop_error *error);

    /* Between these two, the calling thread may use the memory's native API. They nest. */
    int32_t (*enter)(void *memory, struct interop_error *error);
    void (*leave)(void *memory);

    /* Since ABI 1.1, and optional: the core goes through the CPU for each one that is missing. */

    /* As the memory's. `checksum` lies in locked host memory, and arrives zeroed. */
    int32_t (*crc32)(void *memory, void *stream, uint64_t frame, const struct interop_span *spans,
                     uint32_t span_count, struct interop_checksum *checksum,
                     struct interop_error *error);
    /* Between a frame and an array of RGB or of unpacked samples, both in this memory. */
    int32_t (*convert)(void *memory, void *stream, const struct interop_conversion *conversion,
                       struct interop_error *error);
    /* As copy(), with strides. -EOPNOTSUPP, with nothing queued, leaves this one to the CPU. */
    int32_t (*copy_array)(void *memory, void *stream, const struct interop_array_copy *copy,
                          struct interop_error *error);

    /*
     * Since ABI 1.1: all four, or none. A timeline semaphore that a Vulkan device of the same GPU
     * has exported as an opaque fd, which the caller keeps. -EOPNOTSUPP: the driver cannot.
     */
    int32_t (*semaphore_import)(void *memory, int32_t fd, uint64_t *semaphore,
                                struct interop_error *error);
    /* No stream uses it any more. */
    void (*semaphore_destroy)(void *memory, uint64_t semaphore);
    /* These two fail on a stream whose work has failed, which could not keep their order. */
    int32_t (*semaphore_signal)(void *memory, void *stream, uint64_t semaphore, uint64_t value,
                                struct interop_error *error);
    int32_t (*semaphore_wait)(void *memory, void *stream, uint64_t semaphore, uint64_t value,
                              struct interop_error *error);
};

/* ---- The plugin ---- */

struct interop_option {
    const char *key; /* NULL ends the list */
    const char *help;
};

/*
 * A survey starts it only if one of its devices or memories is named, one of its options is set, or
 * its detect() says so.
 */
#define INTEROP_PLUGIN_ON_REQUEST 0x1U

struct interop_plugin {
    uint32_t struct_size;
    uint16_t abi_major; /* INTEROP_ABI_MAJOR */
    uint16_t abi_minor; /* INTEROP_ABI_MINOR */
    const char *version;
    const struct interop_option *options; /* the core refuses every other key */

    /*
     * Required. `plugin` is handed to list() and open(); several may be alive in one process.
     * The report tells these failures apart:
     *   -ELIBACC no driver, -ELIBBAD a stub library, -EPROTO driver too old, -ENODEV no device.
     * -EINVAL means a bad option value, and fails the whole survey.
     */
    int32_t (*start)(const struct interop_host *host, void **plugin, struct interop_error *error);
    /* Everything has been closed. The file itself is never unloaded. */
    void (*stop)(void *plugin);

    /* Any of these may be NULL. A queue table needs a memory table with lock_host(). */
    const struct interop_registrar_ops *registrar;
    const struct interop_memory_ops *memory;
    const struct interop_queue_ops *queue;
    const struct interop_share_ops *share;         /* <interop/plugin_share.h> */
    const struct interop_resident_ops *resident;   /* <interop/plugin_resident.h> */
    const struct interop_transport_ops *transport; /* <interop/plugin_transport.h> */

    /* Since ABI 1.1. Kinds of source and sink, ending with NULL: <interop/plugin_io.h>. */
    const struct interop_kind_ops *const *kinds;
    uint64_t flags; /* INTEROP_PLUGIN_*. Since ABI 1.1. */
    /*
     * Since ABI 1.1, and optional, with INTEROP_PLUGIN_ON_REQUEST. Nonzero if the machine has
     * hardware that no other plugin serves. It is called before start(), and loads no driver.
     */
    int32_t (*detect)(void);
};

/* The one symbol that a plugin exports. It returns a static descriptor and does nothing else. */
__attribute__((visibility("default"))) const struct interop_plugin *interop_plugin_entry_v1(void);

#ifdef __cplusplus
}
#endif

#endif
