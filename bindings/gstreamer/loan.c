/* SPDX-License-Identifier: MIT */
#include "loan.h"

#include "options.h"

struct lender {
    GMutex mutex;
    GCond returned;
    guint lent;
    guint waiters; /* GLib makes a system call for each signal, heard or not */
    guint64 losses;
    guint64 copies;
    const char *copy_reason;
};

struct lender *lender_new(void)
{
    struct lender *lender = g_atomic_rc_box_new0(struct lender);
    g_mutex_init(&lender->mutex);
    g_cond_init(&lender->returned);
    return lender;
}

static void clear_lender(void *data)
{
    struct lender *lender = data;
    g_cond_clear(&lender->returned);
    g_mutex_clear(&lender->mutex);
}

void lender_unref(struct lender *lender)
{
    g_atomic_rc_box_release_full(lender, clear_lender);
}

bool lender_await_fewer(struct lender *lender, guint limit, guint timeout_ms)
{
    g_mutex_lock(&lender->mutex);
    if (lender->lent >= limit && timeout_ms) {
        const gint64 deadline = g_get_monotonic_time() + timeout_ms * G_TIME_SPAN_MILLISECOND;
        lender->waiters++;
        while (lender->lent >= limit &&
               g_cond_wait_until(&lender->returned, &lender->mutex, deadline))
            continue;
        lender->waiters--;
    }
    const bool is_fewer = lender->lent < limit;
    g_mutex_unlock(&lender->mutex);
    return is_fewer;
}

void lender_count_copy(struct lender *lender, const char *reason)
{
    g_mutex_lock(&lender->mutex);
    lender->copies++;
    lender->copy_reason = reason;
    g_mutex_unlock(&lender->mutex);
}

void lender_count_loss(struct lender *lender)
{
    g_mutex_lock(&lender->mutex);
    lender->losses++;
    g_mutex_unlock(&lender->mutex);
}

void lender_add_counts(struct lender *lender, struct interop_io_stats *stats)
{
    g_mutex_lock(&lender->mutex);
    stats->dropped += lender->losses;
    stats->copies += lender->copies;
    if (lender->copies)
        g_strlcpy(stats->copy_reason, lender->copy_reason, sizeof stats->copy_reason);
    g_mutex_unlock(&lender->mutex);
}

void lender_forget_counts(struct lender *lender)
{
    g_mutex_lock(&lender->mutex);
    lender->copies = lender->losses = 0;
    g_mutex_unlock(&lender->mutex);
}

/* ---- Loans ---- */

struct frame_memory {
    GstMemory memory;
    struct loan *loan;
    GMutex mutex;
    void *downloaded;
};

static void free_memory(GstAllocator *allocator, GstMemory *base);

static GQuark loan_quark(void)
{
    return g_quark_from_static_string("InteropLoan");
}

struct loan *loan_new(struct lender *lender, const struct interop_frame *frame)
{
    struct loan *loan = g_new0(struct loan, 1);
    loan->lender = g_atomic_rc_box_acquire(lender);
    loan->frame = frame;
    g_mutex_lock(&lender->mutex);
    lender->lent++;
    g_mutex_unlock(&lender->mutex);
    return loan;
}

struct loan *loan_new_empty(struct lender *lender, struct interop_frame *frame)
{
    struct loan *loan = loan_new(lender, frame);
    loan->is_of_a_sink = true;
    loan->empty = frame;
    return loan;
}

static void end_loan(void *data)
{
    struct loan *loan = data;
    struct lender *lender = loan->lender;
    interop_frame_release(loan->frame);
    g_mutex_lock(&lender->mutex);
    lender->lent--;
    if (lender->waiters)
        g_cond_broadcast(&lender->returned);
    g_mutex_unlock(&lender->mutex);
    lender_unref(lender);
    g_free(loan);
}

void loan_attach(GstMemory *memory, struct loan *loan)
{
    struct loan *before = gst_mini_object_steal_qdata(GST_MINI_OBJECT(memory), loan_quark());
    if (before)
        end_loan(before);
    if (!loan)
        return;
    gst_mini_object_set_qdata(GST_MINI_OBJECT(memory), loan_quark(), loan, end_loan);
    if (loan->empty)
        GST_MINI_OBJECT_FLAG_UNSET(memory, (guint)GST_MEMORY_FLAG_READONLY);
    else
        GST_MINI_OBJECT_FLAG_SET(memory, GST_MEMORY_FLAG_READONLY);
}

struct loan *loan_of_memory(GstMemory *memory)
{
    if (memory->allocator && GST_ALLOCATOR_GET_CLASS(memory->allocator)->free == free_memory)
        return ((struct frame_memory *)memory)->loan;
    return gst_mini_object_get_qdata(GST_MINI_OBJECT(memory), loan_quark());
}

struct loan *loan_of_buffer(GstBuffer *buffer)
{
    GstMemory *memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
    struct loan *loan = memory ? loan_of_memory(memory) : NULL;
    return loan && memory->offset == 0 && memory->size == loan->frame->video.size ? loan : NULL;
}

/* ---- As system memory ---- */

typedef GstAllocator GstInteropAllocator;
typedef GstAllocatorClass GstInteropAllocatorClass;
static GType gst_interop_allocator_get_type(void);
G_DEFINE_TYPE(GstInteropAllocator, gst_interop_allocator, GST_TYPE_ALLOCATOR)

static int download(struct frame_memory *memory, struct interop_error *error)
{
    const struct interop_frame *frame = memory->loan->frame;
    g_autofree void *bytes = g_malloc(frame->video.size);
    int status =
        interop_memory_read(frame->memory, frame->address, bytes, frame->video.size, error);
    if (status == 0)
        status = interop_frame_check(frame, error);
    if (status != 0)
        return status;
    lender_count_copy(memory->loan->lender, "an element reads the GPU's frame with the CPU");
    memory->downloaded = g_steal_pointer(&bytes);
    return 0;
}

static gpointer map(GstMemory *base, gsize size, GstMapFlags flags)
{
    struct frame_memory *memory = (struct frame_memory *)base;
    const struct interop_frame *frame = memory->loan->frame;
    struct interop_error error;
    (void)size;
    (void)flags;
    int status = interop_frame_wait(frame, INTEROP_NO_STREAM, INTEROP_DEFAULT_TIMEOUT_MS, &error);
    g_mutex_lock(&memory->mutex);
    if (status == 0 && !frame->host && !memory->downloaded)
        status = download(memory, &error);
    g_mutex_unlock(&memory->mutex);
    if (status == 0)
        return frame->host ? frame->host : memory->downloaded;
    GST_ERROR("cannot map a frame: %s", error.message);
    return NULL;
}

static void unmap(GstMemory *memory)
{
    (void)memory;
}

static void unref_memory(void *memory)
{
    gst_memory_unref(memory);
}

static GstMemory *share(GstMemory *memory, gssize offset, gssize size)
{
    void *bytes = map(memory, memory->maxsize, GST_MAP_READ);
    if (!bytes)
        return NULL;
    return gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, bytes, memory->maxsize,
                                  memory->offset + (gsize)offset,
                                  size < 0 ? memory->size - (gsize)offset : (gsize)size,
                                  gst_memory_ref(memory), unref_memory);
}

static void free_memory(GstAllocator *allocator, GstMemory *base)
{
    struct frame_memory *memory = (struct frame_memory *)base;
    (void)allocator;
    g_mutex_clear(&memory->mutex);
    end_loan(memory->loan);
    g_free(memory->downloaded);
    g_free(memory);
}

static void gst_interop_allocator_class_init(GstInteropAllocatorClass *class)
{
    class->free = free_memory;
}

static void gst_interop_allocator_init(GstInteropAllocator *allocator)
{
    allocator->mem_type = "InteropFrame";
    allocator->mem_map = map;
    allocator->mem_unmap = unmap;
    allocator->mem_share = share;
    GST_OBJECT_FLAG_SET(allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC | GST_OBJECT_FLAG_MAY_BE_LEAKED);
}

static gpointer make_allocator(gpointer unused)
{
    (void)unused;
    return gst_object_ref_sink(g_object_new(gst_interop_allocator_get_type(), NULL));
}

GstMemory *loan_to_memory(struct loan *loan)
{
    static GOnce allocator = G_ONCE_INIT;
    const gsize size = loan->frame->video.size;
    struct frame_memory *memory = g_new0(struct frame_memory, 1);
    gst_memory_init(&memory->memory, loan->empty ? 0 : GST_MEMORY_FLAG_READONLY,
                    g_once(&allocator, make_allocator, NULL), NULL, size, 0, 0, size);
    g_mutex_init(&memory->mutex);
    memory->loan = loan;
    return &memory->memory;
}
