/* SPDX-License-Identifier: MIT */
/* The publisher's answers that need the driver or the kernel. The mutex is not held. */
#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "ipc/bell.h"
#include "ipc/control.h"
#include "ipc/publisher.h"
#include "ipc/sealed.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void peer_answer(const struct interop_publisher *publisher, void *connection,
                 const struct message *request, struct parcel *answer, int status,
                 const struct interop_error *error)
{
    answer->message.type = status == 0 ? MESSAGE_ACK : MESSAGE_NACK;
    answer->message.status = status;
    answer->message.id = request->id;
    answer->message.eager = request->eager;
    if (status != 0) {
        parcel_close_fds(answer);
        text_format(answer->message.text, sizeof answer->message.text, "%s", error->message);
    }
    (void)control_send(&publisher->control, connection, answer, NULL);
    parcel_close_fds(answer);
}

void peer_destroy(struct interop_publisher *publisher, struct peer *peer)
{
    if (peer->post)
        atomic_store(&peer->post->closed, 1);
    publisher->control.close(publisher->control.context, peer->connection);
    if (peer->bell_pull >= 0)
        close(peer->bell_pull);
    sealed_unmap(peer->post, sizeof *peer->post);
    pool_destroy(&peer->staging);
    free(peer);
}

static int attach_copy(struct parcel *answer, int fd, struct interop_error *error)
{
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return error_from_errno(error, "the publisher cannot duplicate a descriptor");
    answer->fds[answer->fd_count++] = copy;
    return 0;
}

static int attach_segment(struct parcel *answer, const struct shared_memory *shared,
                          const struct place *place, struct interop_error *error)
{
    const int status = segment_export(shared, place, &answer->fds[answer->fd_count], error);
    if (status != 0)
        return status;
    answer->fd_count++;
    answer->message.notice.segment = place->segment;
    answer->message.notice.offset = place->offset;
    return 0;
}

static struct place probe_area(const struct interop_publisher *publisher, const struct peer *peer)
{
    struct place area = publisher->probes;
    area.offset += (uint64_t)peer->seat * PROBE_SIZE;
    area.address += (uint64_t)peer->seat * PROBE_SIZE;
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
                            const struct terms *terms, struct parcel *answer)
{
    struct interop_error error;
    const struct place area = probe_area(publisher, peer);
    const char *obstacle = obstacle_to_zero_copy(publisher, peer, terms);
    if (!obstacle && (attach_copy(answer, publisher->board_fd, &error) != 0 ||
                      attach_segment(answer, &publisher->home.shared, &area, &error) != 0))
        obstacle = error.message;
    answer->message.terms.zero_copy = !obstacle;
    if (obstacle)
        text_format(answer->message.text, sizeof answer->message.text, "%s", obstacle);
}

static int attach_bell(struct peer *peer, struct parcel *answer, struct interop_error *error)
{
    const int status = bell_create(&answer->fds[answer->fd_count], &peer->bell_pull, error);
    if (status != 0)
        return status;
    answer->fd_count++;
    return attach_copy(answer, peer->bell_pull, error);
}

static void state_terms(const struct interop_publisher *publisher, struct message *answer)
{
    const struct memory *memory = publisher_memory(publisher);
    answer->notice.key.publisher = publisher->instance;
    answer->terms.format = publisher->format;
    answer->terms.slots = publisher->slots;
    text_format(answer->terms.memory, sizeof answer->terms.memory, "%s", memory->id);
    text_format(answer->terms.uuid, sizeof answer->terms.uuid, "%s", memory->identity.uuid);
}

static int welcome(struct interop_publisher *publisher, struct peer *peer,
                   const struct terms *terms, struct parcel *answer, struct interop_error *error)
{
    void *post = NULL;
    int status = sealed_create(sizeof *peer->post, &answer->fds[WELCOME_POST], &post, error);
    if (status != 0)
        return status;
    answer->fd_count++;
    status = attach_bell(peer, answer, error);
    if (status != 0) {
        sealed_unmap(post, sizeof *peer->post);
        return status;
    }
    state_terms(publisher, &answer->message);
    offer_zero_copy(publisher, peer, terms, answer);
    pthread_mutex_lock(&publisher->mutex);
    peer->post = post;
    peer->role = (enum role)terms->role;
    peer->max_leases = terms->max_leases;
    peer->zero_copy = answer->message.terms.zero_copy;
    memcpy(peer->reason, answer->message.text, sizeof peer->reason);
    pthread_mutex_unlock(&publisher->mutex);
    return 0;
}

static int seed_probe(const struct interop_publisher *publisher, const struct peer *peer,
                      uint64_t nonce, struct interop_error *error)
{
    const struct interop_span whole = {.length = PROBE_SIZE, .stride = PROBE_SIZE, .count = 1};
    return memory_fill(publisher_memory(publisher), probe_area(publisher, peer).address, &whole,
                       nonce, error);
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
                      const struct interop_buffer *buffer, struct parcel *answer,
                      struct interop_error *error)
{
    struct place place;
    int status = grow_staging(publisher, peer, buffer->size, error);
    if (status == 0)
        status = segment_locate(&publisher->host, &peer->staging, pool_frame(&peer->staging, 0),
                                buffer->size, &place, error);
    if (status == 0)
        status = memory_read(publisher_memory(publisher), buffer->address,
                             address_pointer(place.address), buffer->size, error);
    return status ? status : attach_segment(answer, &publisher->host, &place, error);
}

int service_request(struct interop_publisher *publisher, struct peer *peer,
                    const struct message *request, const struct entry *entry)
{
    struct parcel answer = {0};
    struct interop_error error;
    int status;
    if (request->type == MESSAGE_HELLO)
        status = welcome(publisher, peer, &request->terms, &answer, &error);
    else if (request->type == MESSAGE_PROBE)
        status = seed_probe(publisher, peer, request->terms.nonce, &error);
    else if (!entry)
        status = error_set(&error, -ESTALE, "the buffer is not lent on this connection");
    else if (request->type == MESSAGE_MAP)
        status = attach_segment(&answer, &publisher->home.shared, &entry->place, &error);
    else if (publisher->policy == INTEROP_SHARE_REQUIRED)
        status = error_set(&error, -EOPNOTSUPP,
                           "the publisher requires zero-copy, but this buffer cannot be mapped");
    else
        status = stage_copy(publisher, peer, &entry->buffer, &answer, &error);
    peer_answer(publisher, peer->connection, request, &answer, status, &error);
    return status;
}
