/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/service.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "ipc/publisher/peer.h"
#include "ipc/publisher/pools.h"
#include "ipc/transport/doorbell.h"
#include "ipc/transport/sealed.h"

#include <fcntl.h>

#include <string.h>
#include <unistd.h>

static int attach_copy(struct packet *answer, int fd, struct interop_error *error)
{
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return error_from_errno(error, "the publisher cannot duplicate a descriptor");
    answer->fds[answer->fd_count++] = copy;
    return 0;
}

static int attach_segment(struct packet *answer, const struct shared_memory *shared,
                          const struct place *place, struct interop_error *error)
{
    const int status = segment_export(shared, place, &answer->fds[answer->fd_count], error);
    if (status != 0)
        return status;
    answer->fd_count++;
    answer->message.info.segment = place->segment;
    answer->message.info.offset = place->offset;
    return 0;
}

static struct place probe_area(const struct shared_pool *own, const struct peer *peer)
{
    struct place area = own->start;
    area.address = pool_tail(&own->pool->buffers) + (uint64_t)peer->number * PROBE_SIZE;
    area.offset += area.address - own->start.address;
    return area;
}

static const char *obstacle_to_zero_copy(const struct interop_publisher *publisher,
                                         const struct peer *peer, const struct terms *terms)
{
    const struct {
        bool applies;
        const char *reason;
    } obstacles[] = {
        {publisher->policy == INTEROP_SHARE_DISABLED, "the publisher's policy disables zero-copy"},
        {terms->policy == INTEROP_SHARE_DISABLED, "the subscriber's policy disables zero-copy"},
        {peer->user != geteuid(), "the two sides run as different users"},
        {!publisher->mappable, publisher->unmappable.message},
    };
    for (size_t i = 0; i < COUNT_OF(obstacles); i++)
        if (obstacles[i].applies)
            return obstacles[i].reason;
    return NULL;
}

/* An export that fails leaves the route by copy, with the reason in the answer's text. */
static void offer_zero_copy(const struct interop_publisher *publisher, const struct peer *peer,
                            const struct shared_pool *own, const struct terms *terms,
                            struct packet *answer)
{
    struct interop_error error;
    const struct place area = probe_area(own, peer);
    const char *obstacle = obstacle_to_zero_copy(publisher, peer, terms);
    if (!obstacle && (attach_copy(answer, publisher->fences_fd, &error) != 0 ||
                      attach_segment(answer, &publisher->home.shared, &area, &error) != 0))
        obstacle = error.message;
    answer->message.terms.zero_copy = !obstacle;
    if (obstacle)
        text_format(answer->message.text, sizeof answer->message.text, "%s", obstacle);
}

static int attach_doorbell(struct peer *peer, struct packet *answer, struct interop_error *error)
{
    const int status = ipc_doorbell_create(&answer->fds[answer->fd_count], &peer->ringer, error);
    if (status != 0)
        return status;
    answer->fd_count++;
    return attach_copy(answer, peer->ringer, error);
}

/* Pages that no side data touches cost nothing. */
static uint64_t side_room(void)
{
    const uint64_t limit = sealed_size_limit();
    const uint64_t spare = limit - min_u64(limit, page_size(PROTOCOL_REVISION, 0));
    return min_u64(spare / MOST_ENTRIES, INTEROP_MAX_SIDE_DATA_SIZE);
}

static void state_terms(const struct interop_publisher *publisher, const struct terms *asked,
                        struct message *answer)
{
    const struct memory *memory = publisher_memory(publisher);
    answer->info.key.publisher = publisher->home.publisher;
    answer->terms.slots = publisher->slots;
    if (asked->revision) {
        answer->terms.revision = PROTOCOL_REVISION;
        answer->terms.flags = (uint16_t)publisher->flags;
        answer->terms.side_room = side_room();
    }
    text_format(answer->terms.memory, sizeof answer->terms.memory, "%s", memory->id);
    text_format(answer->terms.uuid, sizeof answer->terms.uuid, "%s", memory->identity.uuid);
}

/* Returns the own pool, which goes with the video that the peer is told. */
static const struct shared_pool *attach_page(struct interop_publisher *publisher, struct peer *peer,
                                             void *page, struct terms *terms)
{
    pthread_mutex_lock(&publisher->mutex);
    const struct shared_pool *own = publisher->own;
    peer->page = page;
    peer->side_room = terms->side_room;
    peer->format_changes = publisher->format_changes;
    peer->mapped_pools = pool_bit(publisher, own);
    if (!peer->is_gone) {
        peer->probed = publisher->own;
        peer->probed->users++;
    }
    interop_video_to_format(&publisher->video, &terms->format);
    if (terms->revision) {
        peer->extension = page_extension(page);
        peer->extension->video = publisher->video;
        pools_list_to(publisher, peer->extension);
    } else if (terms->format.pixel_format > INTEROP_PIXEL_RAW12) {
        /* Revision 0 knows no later pixel format, and would refuse one. */
        terms->format = (struct interop_format){.size = terms->format.size};
    }
    pthread_mutex_unlock(&publisher->mutex);
    return own;
}

static int welcome(struct interop_publisher *publisher, struct peer *peer,
                   const struct terms *asked, struct packet *answer, struct interop_error *error)
{
    struct terms *terms = &answer->message.terms;
    void *page = NULL;
    state_terms(publisher, asked, &answer->message);
    const uint64_t size = page_size(terms->revision, terms->side_room);
    int status = sealed_create(size, &answer->fds[WELCOME_PAGE], &page, error);
    if (status != 0)
        return status;
    answer->fd_count++;
    status = attach_doorbell(peer, answer, error);
    if (status != 0) {
        sealed_unmap(page, size);
        return status;
    }
    offer_zero_copy(publisher, peer, attach_page(publisher, peer, page, terms), asked, answer);
    pthread_mutex_lock(&publisher->mutex);
    peer->role = (enum role)asked->role;
    peer->flags = asked->revision ? asked->flags : 0;
    if (!(publisher->flags & TERMS_SEALS))
        peer->flags &= ~TERMS_WANTS_SEAL;
    peer->max_leases = asked->max_leases;
    peer->zero_copy = terms->zero_copy;
    peer->is_welcomed = true;
    memcpy(peer->reason, answer->message.text, sizeof peer->reason);
    pthread_mutex_unlock(&publisher->mutex);
    return 0;
}

static int seed_probe(const struct peer *peer, const struct shared_pool *own, uint64_t nonce,
                      struct interop_error *error)
{
    const struct interop_span whole = {.length = PROBE_SIZE, .stride = PROBE_SIZE, .count = 1};
    return memory_fill(publisher_memory(peer->publisher), probe_area(own, peer).address, &whole,
                       nonce, error);
}

static int attach_pool(const struct interop_publisher *publisher, const struct shared_pool *shared,
                       struct packet *answer, struct interop_error *error)
{
    const struct frame_pool *pool = shared->pool;
    answer->message.type = MESSAGE_RESULT;
    answer->message.layout = (struct pool_layout){
        .id = pool->id,
        .frame_size = pool->buffers.frame_size,
        .stride = pool->buffers.slot_stride,
        .count = pool->buffers.slot_count,
        .flags = pool->flags,
        .can_reserve = shared->is_own || pool->ops->reserve,
        .most_held = pool_capacity(shared),
    };
    const int status = attach_segment(answer, &publisher->home.shared, &shared->start, error);
    return status ? status : attach_copy(answer, shared->reuses.fd, error);
}

/* Each peer has its own staging, so that another user sees only the frames that it was lent. */
static int grow_staging(const struct interop_publisher *publisher, struct peer *peer, uint64_t size,
                        struct interop_error *error)
{
    if (peer->staging.memory && peer->staging.frame_size >= size)
        return 0;
    pool_destroy(&peer->staging);
    const int status = pool_create(&peer->staging, &publisher->host.memory, size, 1,
                                   INTEROP_ALLOCATE_SHAREABLE, error);
    /* Unlocked, the copy is only slower. */
    if (status == 0)
        (void)pool_lock(&peer->staging, publisher_memory(publisher), NULL);
    return status;
}

static int stage_copy(const struct interop_publisher *publisher, struct peer *peer,
                      const struct entry *entry, struct packet *answer, struct interop_error *error)
{
    const struct interop_buffer *buffer = &entry->buffer;
    struct place place;
    int status = grow_staging(publisher, peer, buffer->size, error);
    if (status == 0)
        status = segment_locate(&publisher->host, &peer->staging, pool_frame(&peer->staging, 0),
                                buffer->size, &place, error);
    if (status == 0)
        status = memory_read(publisher_memory(publisher), buffer->frame.base.address,
                             address_pointer(place.address), buffer->size, error);
    if (status == 0 && entry->held)
        status = interop_frame_check(entry->held, error);
    return status ? status : attach_segment(answer, &publisher->host, &place, error);
}

int service_request(struct peer *peer, const struct message *request, const struct entry *entry,
                    const struct shared_pool *pool)
{
    struct interop_publisher *publisher = peer->publisher;
    struct packet answer = {0};
    struct interop_error error;
    int status;
    if (request->type == MESSAGE_HELLO)
        status = welcome(publisher, peer, &request->terms, &answer, &error);
    else if (request->type == MESSAGE_PROBE && pool)
        status = seed_probe(peer, pool, request->terms.nonce, &error);
    else if (pool)
        status = attach_pool(publisher, pool, &answer, &error);
    else if (!entry)
        status = error_set(&error, -ESTALE, "the buffer is not lent on this connection");
    else if (request->type == MESSAGE_MAP)
        status = attach_segment(&answer, &publisher->home.shared, &entry->place, &error);
    else if (publisher->policy == INTEROP_SHARE_REQUIRED)
        status = error_set(&error, -EOPNOTSUPP,
                           "the publisher requires zero-copy, but this buffer cannot be mapped");
    else
        status = stage_copy(publisher, peer, entry, &answer, &error);
    peer_answer(publisher, peer->connection, request, &answer, status, &error);
    return status;
}
