/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/pools.h"

#include "base/error.h"
#include "ipc/transport/sealed.h"

#include <stdlib.h>
#include <unistd.h>

#define PROBE_AREAS_SIZE ((uint64_t)INTEROP_MAX_PEERS * PROBE_SIZE)
/* Rows that other pools leave free, so that the video can change. */
#define ROWS_KEPT_FOR_OWN 4
/* A mapping's id is another process's, and could equal one of ours. */
#define RELAYED_SEGMENT (UINT64_C(1) << 63)

uint32_t pool_capacity(const struct shared_pool *shared)
{
    return (uint32_t)min_u64(frame_pool_most_held(shared->pool), INTEROP_MAX_WRAPPED);
}

struct place pool_place(const struct shared_pool *shared, uint32_t index)
{
    struct place place = shared->start;
    place.address = pool_frame(&shared->pool->buffers, index);
    place.offset += place.address - shared->start.address;
    return place;
}

void pool_count_reuse(const struct shared_pool *shared, uint32_t index)
{
    if (!shared->pool->buffers.is_mapping)
        shared->reuses.counts[index]++;
}

void pool_row_close(struct shared_pool *shared)
{
    if (shared->reuses.counts && !shared->pool->buffers.is_mapping) {
        sealed_unmap((void *)shared->reuses.counts, REUSE_COUNTS_SIZE);
        close(shared->reuses.fd);
    }
    if (shared->is_own)
        shared->pool->is_retired = true;
    frame_pool_release(shared->pool);
    *shared = (struct shared_pool){0};
}

/* ---- The table ---- */

static uint64_t listed_id(const struct shared_pool *shared)
{
    return shared->pool && shared->start.segment.kind == INTEROP_SEGMENT_FD ? shared->pool->id : 0;
}

struct shared_pool *pools_find(struct interop_publisher *publisher, uint64_t id)
{
    for (size_t i = 0; id && i < MOST_POOLS; i++)
        if (listed_id(&publisher->pools[i]) == id)
            return &publisher->pools[i];
    return NULL;
}

void pools_list_to(const struct interop_publisher *publisher, struct extension_page *extension)
{
    for (size_t i = 0; i < MOST_POOLS; i++)
        extension->pools[i] = listed_id(&publisher->pools[i]);
    extension->pools_version++;
}

static void note_changed_row(struct interop_publisher *publisher, const struct shared_pool *row)
{
    for (uint32_t i = 0; i < publisher->peers_used; i++) {
        struct peer *peer = publisher->peers[i];
        if (peer && peer->extension)
            pools_list_to(publisher, peer->extension);
        if (peer)
            peer->mapped_pools &= ~pool_bit(publisher, row);
    }
    pthread_cond_signal(&publisher->work);
}

/* Moves `made` into the table, or returns NULL. */
static struct shared_pool *insert(struct interop_publisher *publisher, struct shared_pool *made)
{
    for (size_t i = made->is_own ? 0 : ROWS_KEPT_FOR_OWN; i < MOST_POOLS; i++) {
        struct shared_pool *row = &publisher->pools[i];
        if (row->pool)
            continue;
        *row = *made;
        *made = (struct shared_pool){0};
        note_changed_row(publisher, row);
        return row;
    }
    return NULL;
}

bool pools_take_retired(struct interop_publisher *publisher, struct shared_pool *taken)
{
    for (size_t i = 0; i < MOST_POOLS; i++) {
        struct shared_pool *row = &publisher->pools[i];
        if (!row->pool || row->users || !row->pool->is_retired)
            continue;
        *taken = *row;
        *row = (struct shared_pool){0};
        note_changed_row(publisher, row);
        return true;
    }
    return false;
}

static int create_reuse_counts(struct shared_pool *made, struct interop_error *error)
{
    void *counts = NULL;
    const int status = sealed_create(REUSE_COUNTS_SIZE, &made->reuses.fd, &counts, error);
    made->reuses.counts = counts;
    return status;
}

/* ---- The own pool ---- */

static void destroy_own(struct frame_pool *pool)
{
    frame_pool_finish(pool);
    free(pool);
}

static int allocate_with(struct interop_publisher *publisher, struct shared_pool *made,
                         uint64_t size, uint32_t flags, struct interop_error *error)
{
    struct frame_pool *pool = made->pool;
    struct pool *buffers = &pool->buffers;
    int status = pool_create_with_tail(buffers, &pool->memory->memory, size, publisher->slots,
                                       PROBE_AREAS_SIZE, flags, error);
    made->start = (struct place){.segment = {.kind = INTEROP_SEGMENT_FD, .length = buffers->length},
                                 .address = buffers->address,
                                 .fd = -1};
    if (status == 0 && flags)
        status = segment_locate(&publisher->home.shared, buffers, buffers->address, buffers->length,
                                &made->start, error);
    if (status == 0 && made->start.segment.kind != INTEROP_SEGMENT_FD)
        status = error_set(error, -EOPNOTSUPP, "the pool has no descriptor to share");
    if (status != 0)
        pool_destroy(buffers);
    pool->flags = flags;
    pool->host_fd = made->start.fd;
    return status;
}

/* Memory that cannot be mapped still serves for copies. The first pool settles which it is. */
static int allocate_own(struct interop_publisher *publisher, struct shared_pool *made,
                        uint64_t size, struct interop_error *error)
{
    struct interop_error why;
    const bool is_first = !publisher->own;
    if (!is_first && !publisher->mappable)
        return allocate_with(publisher, made, size, 0, error);
    int status = allocate_with(publisher, made, size,
                               INTEROP_ALLOCATE_SHAREABLE | INTEROP_ALLOCATE_DMABUF, &why);
    if (status != 0)
        status = allocate_with(publisher, made, size, INTEROP_ALLOCATE_SHAREABLE, &why);
    if (is_first)
        publisher->mappable = status == 0;
    if (status == 0)
        return 0;
    if (!is_first)
        return error_set(error, status, "%s", why.message);
    publisher->unmappable = why;
    if (publisher->policy == INTEROP_SHARE_REQUIRED)
        return error_set(error, status, "zero-copy is required, but %s", why.message);
    return allocate_with(publisher, made, size, 0, error);
}

static int install_own(struct interop_publisher *publisher, struct shared_pool *made,
                       const struct interop_video *video)
{
    pthread_mutex_lock(&publisher->mutex);
    struct shared_pool *row = insert(publisher, made);
    if (row && publisher->own) {
        publisher->own->pool->is_retired = true;
        publisher->format_changes++;
    }
    if (row) {
        publisher->own = row;
        publisher->video = *video;
    }
    pthread_mutex_unlock(&publisher->mutex);
    return row ? 0 : -EAGAIN;
}

int pools_replace_own(struct interop_publisher *publisher, const struct interop_video *video,
                      struct interop_error *error)
{
    static const struct frame_pool_ops ops = {.destroy = destroy_own};
    const struct memory *memory = publisher_memory(publisher);
    struct shared_pool made = {.pool = malloc(sizeof *made.pool), .is_own = true};
    if (!made.pool)
        return error_no_memory(error);
    int status = frame_pool_init(made.pool, &ops, memory->runtime, memory->id, error);
    if (status == 0)
        status = allocate_own(publisher, &made, video->size, error);
    if (status == 0)
        status = create_reuse_counts(&made, error);
    if (status == 0)
        status = install_own(publisher, &made, video);
    pool_row_close(&made);
    return status;
}

/* ---- Other pools ---- */

static int describe_other(const struct interop_publisher *publisher, struct shared_pool *made,
                          struct interop_error *error)
{
    const struct pool *buffers = &made->pool->buffers;
    const struct mapped_pool *mapped = mapped_pool_of(made->pool);
    if (mapped) {
        made->start =
            (struct place){mapped->mapping.segment, buffers->address - mapped->mapping.address,
                           buffers->address, mapped->fd};
        made->start.segment.id = RELAYED_SEGMENT | made->pool->id;
        made->reuses = mapped->reuses;
        return 0;
    }
    if (made->pool->ops->fill && !(made->pool->flags & INTEROP_ALLOCATE_SHAREABLE))
        return error_set(error, -EOPNOTSUPP, "its pool is mapped from another memory");
    if (buffers->slot_count > MOST_POOL_BUFFERS)
        return error_set(error, -EOPNOTSUPP, "its pool has more than %d buffers",
                         MOST_POOL_BUFFERS);
    const int status = segment_locate(&publisher->home.shared, buffers, buffers->address,
                                      buffers->length, &made->start, error);
    return status ? status : create_reuse_counts(made, error);
}

/* With `made`, it adds that row unless another thread has been faster. */
static struct shared_pool *use_row(struct interop_publisher *publisher,
                                   const struct frame_pool *pool, struct shared_pool *made)
{
    struct shared_pool *row = NULL;
    pthread_mutex_lock(&publisher->mutex);
    for (size_t i = 0; !row && i < MOST_POOLS; i++)
        if (publisher->pools[i].pool == pool)
            row = &publisher->pools[i];
    if (!row && made)
        row = insert(publisher, made);
    if (row)
        row->users++;
    pthread_mutex_unlock(&publisher->mutex);
    return row;
}

int pools_use(struct interop_publisher *publisher, struct frame_pool *pool,
              struct shared_pool **shared, struct interop_error *error)
{
    *shared = use_row(publisher, pool, NULL);
    if (*shared)
        return 0;
    if (!memory_is_same(&pool->memory->memory, publisher_memory(publisher)))
        return error_set(error, -EXDEV, "it is in %s, and the share in %s", pool->memory->memory.id,
                         publisher_memory(publisher)->id);
    struct shared_pool made = {.pool = pool};
    frame_pool_retain(pool);
    int status = describe_other(publisher, &made, error);
    if (status == 0 && !(*shared = use_row(publisher, pool, &made)))
        status = error_set(error, -EOPNOTSUPP, "the share has its limit of %d pools",
                           MOST_POOLS - ROWS_KEPT_FOR_OWN);
    pool_row_close(&made);
    return status;
}

void pools_announce(struct interop_publisher *publisher, struct frame_pool *pool)
{
    struct shared_pool *shared = NULL;
    if (pools_use(publisher, pool, &shared, NULL) != 0)
        return;
    pthread_mutex_lock(&publisher->mutex);
    shared->users--;
    pthread_mutex_unlock(&publisher->mutex);
}
