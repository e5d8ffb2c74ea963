/* SPDX-License-Identifier: MIT */
#define GST_USE_UNSTABLE_API
#include "cuda_memory.h"

#include "caps.h"
#include "options.h"

#include <dlfcn.h>
#include <errno.h>
#include <gst/cuda/gstcuda.h>
#include <string.h>

#define MOST_GPUS 64
#define TEXTURE_PITCH 32
#define TEXTURE_ALIGNMENT 512

struct cuda_link {
    GstCudaContext *context;
    GstCudaStream *stream; /* or NULL for the default one */
    GMutex mutex;
    /* By address. A GstMemory is used again, since it keeps the textures that read it. */
    GHashTable *idle;
};

/* -1 unless the memory is CUDA's. */
static int gpu_of(const char *memory)
{
    guint64 gpu = 0;
    return memory && g_str_has_prefix(memory, "cuda:") &&
                   g_ascii_string_to_unsigned(memory + strlen("cuda:"), 10, 0, MOST_GPUS - 1, &gpu,
                                              NULL)
               ? (int)gpu
               : -1;
}

static int gpu_of_context(GstCudaContext *context)
{
    guint gpu = 0;
    g_object_get(context, "cuda-device-id", &gpu, NULL);
    return (int)gpu;
}

/* GStreamer would create a context of its own, and its loader lacks this function. */
static GstCudaContext *wrap_primary_context(int gpu)
{
    CUresult (*retain)(CUcontext *, CUdevice) = NULL;
    CUcontext handle = NULL;
    CUdevice device = 0;
    void *driver = gst_cuda_load_library() ? dlopen("libcuda.so.1", RTLD_NOW) : NULL;
    if (driver)
        *(void **)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
    if (!retain || CuInit(0) || CuDeviceGet(&device, gpu) || retain(&handle, device))
        return NULL;
    gst_cuda_memory_init_once();
    GstCudaContext *context = gst_cuda_context_new_wrapped(handle, device);
    if (context)
        GST_OBJECT_FLAG_SET(context, GST_OBJECT_FLAG_MAY_BE_LEAKED);
    return context;
}

/* The one that the library uses. It lasts as long as the process. */
static GstCudaContext *primary_context(int gpu)
{
    static GMutex mutex;
    static GstCudaContext *contexts[MOST_GPUS];
    if (gpu < 0 || gpu >= MOST_GPUS)
        return NULL;
    g_mutex_lock(&mutex);
    if (!contexts[gpu])
        contexts[gpu] = wrap_primary_context(gpu);
    GstCudaContext *context = contexts[gpu];
    g_mutex_unlock(&mutex);
    return context;
}

static bool is_primary(GstCudaContext *context)
{
    GstCudaContext *primary = primary_context(gpu_of_context(context));
    return primary && gst_cuda_context_get_handle(primary) == gst_cuda_context_get_handle(context);
}

static GstCaps *caps(const GstCaps *system)
{
    GstCaps *copy = gst_caps_copy(system);
    gst_caps_set_features_simple(copy, gst_caps_features_from_string(CUDA_FEATURE));
    return copy;
}

static bool has_caps(const char *memory, const struct interop_video *video)
{
    GstVideoInfo info;
    return gpu_of(memory) >= 0 && video->pixel_format != INTEROP_PIXEL_V210 &&
           layout_to_info(video, &info);
}

/*
 * cudaconvert reads each plane as a texture, which must be aligned. To
 * map the frame for the CPU, GStreamer copies it as one plane with the first one's rows.
 */
static bool can_lend(const char *memory, const struct interop_video *video)
{
    const struct interop_plane *first = &video->planes[0];
    GstVideoInfo info;
    if (!has_caps(memory, video) || !layout_to_info(video, &info) || video->size % first->stride)
        return false;
    const uint32_t copied = video->width * (uint32_t)GST_VIDEO_INFO_COMP_PSTRIDE(&info, 0);
    for (uint32_t i = 0; i < video->plane_count; i++) {
        const struct interop_plane *plane = &video->planes[i];
        const bool is_copied_whole =
            copied >= first->stride ||
            (plane->stride == first->stride && plane->offset % first->stride == 0 &&
             plane->row_bytes <= copied);
        if (!is_copied_whole || plane->stride % TEXTURE_PITCH || plane->offset % TEXTURE_ALIGNMENT)
            return false;
    }
    return true;
}

static bool answer(GstElement *element, GstQuery *query, const char *memory)
{
    const char *type = NULL;
    return gst_query_parse_context_type(query, &type) && strcmp(type, GST_CUDA_CONTEXT_TYPE) == 0 &&
           gst_cuda_handle_context_query(element, query, primary_context(MAX(gpu_of(memory), 0)));
}

static char *peer_memory(GstPad *pad)
{
    g_autoptr(GstQuery) query = gst_query_new_context(GST_CUDA_CONTEXT_TYPE);
    GstContext *context = NULL;
    guint gpu = 0;
    if (gst_pad_peer_query(pad, query))
        gst_query_parse_context(query, &context);
    if (context)
        gst_structure_get_uint(gst_context_get_structure(context), "cuda-device-id", &gpu);
    return g_strdup_printf("cuda:%u", gpu);
}

/* ---- Links ---- */

static void free_idle(void *data)
{
    GstMemory *memory = data;
    GST_MINI_OBJECT(memory)->dispose = NULL;
    gst_memory_unref(memory);
}

static struct cuda_link *link_new(const char *memory)
{
    GstCudaContext *context = primary_context(gpu_of(memory));
    if (!context)
        return NULL;
    struct cuda_link *link = g_atomic_rc_box_new0(struct cuda_link);
    link->context = context;
    link->idle = g_hash_table_new_full(NULL, NULL, NULL, free_idle);
    g_mutex_init(&link->mutex);
    return link;
}

static struct cuda_link *link_downstream(const char *memory, GstQuery *allocation)
{
    struct cuda_link *link = link_new(memory);
    g_autoptr(GstBufferPool) pool = NULL;
    if (link && gst_query_get_n_allocation_pools(allocation) > 0)
        gst_query_parse_nth_allocation_pool(allocation, 0, &pool, NULL, NULL, NULL);
    if (!pool)
        return link;
    g_autoptr(GstStructure) config = gst_buffer_pool_get_config(pool);
    link->stream = gst_buffer_pool_config_get_cuda_stream(config);
    if (link->stream && link->stream->context != link->context)
        gst_clear_cuda_stream(&link->stream);
    return link;
}

static struct cuda_link *link_upstream(const char *memory)
{
    struct cuda_link *link = link_new(memory);
    if (link)
        link->stream = gst_cuda_stream_new(link->context);
    return link;
}

static void clear_link(void *data)
{
    struct cuda_link *link = data;
    g_hash_table_unref(link->idle);
    gst_clear_cuda_stream(&link->stream);
    g_mutex_clear(&link->mutex);
}

static void link_unref(struct cuda_link *link)
{
    g_atomic_rc_box_release_full(link, clear_link);
}

static void set_up_pool(struct cuda_link *link, GstBufferPool *pool, GstStructure *config)
{
    GST_CUDA_BUFFER_POOL(pool)->context = gst_object_ref(link->context);
    if (link->stream)
        gst_buffer_pool_config_set_cuda_stream(config, link->stream);
}

/* ---- Lending ---- */

/* The link that a memory goes back to, and the address that it wraps. */
struct wrapping {
    struct cuda_link *link; /* with a reference while the memory is lent */
    uint64_t address;
};

static gboolean take_back(GstMiniObject *object)
{
    GstMemory *memory = gst_memory_ref(GST_MEMORY_CAST(object));
    const struct wrapping *wrapping = gst_cuda_memory_get_user_data(GST_CUDA_MEMORY_CAST(memory));
    struct cuda_link *link = wrapping->link;
    struct interop_error error;
    /* Work on the default stream comes after that on every stream that GStreamer creates. */
    if (interop_frame_record(loan_of_memory(memory)->frame,
                             gst_cuda_stream_get_handle(link->stream), &error) != 0)
        GST_ERROR("%s", error.message);
    loan_attach(memory, NULL);
    /* So that it outlasts the kernels that use its textures. */
    GST_MINI_OBJECT_FLAG_SET(memory, GST_CUDA_MEMORY_TRANSFER_NEED_SYNC);
    g_mutex_lock(&link->mutex);
    g_hash_table_insert(link->idle, GSIZE_TO_POINTER(wrapping->address), memory);
    g_mutex_unlock(&link->mutex);
    link_unref(link);
    return FALSE;
}

static GstMemory *wrap(struct cuda_link *link, const struct interop_frame *frame)
{
    GstMemory *memory = NULL;
    GstVideoInfo info;
    layout_to_info(&frame->video, &info);
    g_mutex_lock(&link->mutex);
    g_hash_table_steal_extended(link->idle, GSIZE_TO_POINTER(frame->address), NULL,
                                (gpointer *)&memory);
    g_mutex_unlock(&link->mutex);
    if (memory && !gst_video_info_is_equal(&GST_CUDA_MEMORY_CAST(memory)->info, &info))
        g_clear_pointer(&memory, free_idle);
    if (!memory) {
        struct wrapping *wrapping = g_new(struct wrapping, 1);
        *wrapping = (struct wrapping){link, frame->address};
        memory = gst_cuda_allocator_alloc_wrapped(NULL, link->context, link->stream, &info,
                                                  frame->address, wrapping, g_free);
        GST_MINI_OBJECT(memory)->dispose = take_back;
    }
    (void)g_atomic_rc_box_acquire(link);
    memory->offset = 0;
    memory->size = info.size;
    GST_MINI_OBJECT_FLAG_UNSET(
        memory, (guint)(GST_CUDA_MEMORY_TRANSFER_NEED_UPLOAD | GST_CUDA_MEMORY_TRANSFER_NEED_SYNC));
    GST_MINI_OBJECT_FLAG_SET(memory, GST_CUDA_MEMORY_TRANSFER_NEED_DOWNLOAD);
    return memory;
}

static int lend(struct cuda_link *link, struct loan *loan, GstMemory **lent,
                struct interop_error *error)
{
    GstMemory *memory = wrap(link, loan->frame);
    loan_attach(memory, loan);
    /* Memory with no stream is taken to be complete. */
    void *stream = link->stream ? gst_cuda_stream_get_handle(link->stream) : INTEROP_NO_STREAM;
    if (link->stream && !loan->empty)
        GST_MINI_OBJECT_FLAG_SET(memory, GST_CUDA_MEMORY_TRANSFER_NEED_SYNC);
    const int status = interop_frame_wait(loan->frame, stream, INTEROP_DEFAULT_TIMEOUT_MS, error);
    if (status == 0)
        *lent = memory;
    else
        gst_memory_unref(memory);
    return status;
}

static GstCudaMemory *cuda_memory_of(GstBuffer *buffer)
{
    GstMemory *memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
    return gst_is_cuda_memory(memory) ? GST_CUDA_MEMORY_CAST(memory) : NULL;
}

static CUstream stream_of(GstCudaMemory *memory)
{
    return gst_cuda_stream_get_handle(gst_cuda_memory_get_stream(memory));
}

static int record(GstBuffer *buffer, const struct interop_frame *frame, struct interop_error *error)
{
    GstCudaMemory *memory = cuda_memory_of(buffer);
    GstMapInfo map;
    if (!memory)
        return 0;
    /* This uploads what the CPU has written. */
    if (!gst_memory_map(&memory->mem, &map, GST_MAP_READ | GST_MAP_CUDA))
        return fail(error, -EIO, "GStreamer cannot map its CUDA memory");
    gst_memory_unmap(&memory->mem, &map);
    return interop_frame_record(frame, stream_of(memory), error);
}

static bool is_on(GstBuffer *buffer, const char *memory)
{
    const GstCudaMemory *cuda = cuda_memory_of(buffer);
    return cuda && gpu_of_context(cuda->context) == gpu_of(memory);
}

static CUresult queue_copies(const GstCudaMemory *memory, CUdeviceptr address,
                             const struct interop_frame *frame, bool is_to_frame, CUstream stream)
{
    CUresult result = CUDA_SUCCESS;
    for (uint32_t i = 0; result == CUDA_SUCCESS && i < frame->video.plane_count; i++) {
        const struct interop_plane *plane = &frame->video.planes[i];
        const CUdeviceptr starts[] = {address + memory->info.offset[i],
                                      frame->address + plane->offset};
        const size_t strides[] = {(size_t)memory->info.stride[i], plane->stride};
        const CUDA_MEMCPY2D copy = {
            .srcMemoryType = CU_MEMORYTYPE_DEVICE,
            .srcDevice = starts[!is_to_frame],
            .srcPitch = strides[!is_to_frame],
            .dstMemoryType = CU_MEMORYTYPE_DEVICE,
            .dstDevice = starts[is_to_frame],
            .dstPitch = strides[is_to_frame],
            .WidthInBytes = plane->row_bytes,
            .Height = plane->rows,
        };
        result = CuMemcpy2DAsync(&copy, stream);
    }
    return result;
}

/* The host waits, since the buffer's owner may write it again on any stream. */
static int copy(GstBuffer *buffer, const struct interop_frame *frame, bool is_to_frame,
                struct interop_error *error)
{
    GstCudaMemory *memory = cuda_memory_of(buffer);
    GstMapInfo map;
    if (GST_VIDEO_INFO_WIDTH(&memory->info) < (gint)frame->video.width ||
        GST_VIDEO_INFO_HEIGHT(&memory->info) < (gint)frame->video.height)
        return fail(error, -EREMCHG, "a buffer of CUDA memory is smaller than its caps say");
    const int status = interop_frame_wait(
        frame, is_primary(memory->context) ? (void *)stream_of(memory) : INTEROP_NO_STREAM,
        INTEROP_DEFAULT_TIMEOUT_MS, error);
    if (status != 0)
        return status;
    if (!gst_memory_map(&memory->mem, &map,
                        (is_to_frame ? GST_MAP_READ : GST_MAP_WRITE) | GST_MAP_CUDA))
        return fail(error, -EIO, "GStreamer cannot map its CUDA memory");
    gst_cuda_context_push(memory->context);
    CUresult result =
        queue_copies(memory, (CUdeviceptr)map.data, frame, is_to_frame, stream_of(memory));
    if (result == CUDA_SUCCESS)
        result = CuStreamSynchronize(stream_of(memory));
    gst_cuda_context_pop(NULL);
    gst_memory_unmap(&memory->mem, &map);
    return result ? fail(error, -EIO, "a copy on the GPU failed with CUDA's error %d", result)
                  : interop_frame_check(frame, error);
}

const struct cuda_ops *cuda_ops(void)
{
    static const struct cuda_ops ops = {
        .caps = caps,
        .has_caps = has_caps,
        .can_lend = can_lend,
        .answer = answer,
        .peer_memory = peer_memory,
        .link_downstream = link_downstream,
        .link_upstream = link_upstream,
        .link_unref = link_unref,
        .pool_type = gst_cuda_buffer_pool_get_type,
        .set_up_pool = set_up_pool,
        .lend = lend,
        .record = record,
        .is_on = is_on,
        .copy = copy,
    };
    return &ops;
}
