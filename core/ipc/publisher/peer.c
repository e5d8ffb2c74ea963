/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/peer.h"

#include "base/text.h"
#include "ipc/protocol/packet.h"
#include "ipc/transport/sealed.h"

#include <stdlib.h>
#include <unistd.h>

void peer_answer(const struct interop_publisher *publisher, void *connection,
                 const struct message *request, struct packet *answer, int status,
                 const struct interop_error *error)
{
    if (status != 0 || answer->message.type != MESSAGE_RESULT)
        answer->message.type = status == 0 ? MESSAGE_ACK : MESSAGE_NACK;
    answer->message.status = status;
    answer->message.id = request->id;
    answer->message.eager = request->eager;
    if (status != 0) {
        packet_close_fds(answer);
        text_format(answer->message.text, sizeof answer->message.text, "%s", error->message);
    }
    (void)packet_send(&publisher->control, connection, answer, NULL);
    packet_close_fds(answer);
}

void peer_join(struct peer *peer)
{
    if (peer->has_proof_thread)
        pthread_join(peer->proof_thread, NULL);
    peer->has_proof_thread = false;
}

void peer_destroy(struct peer *peer)
{
    const struct interop_publisher *publisher = peer->publisher;
    peer_join(peer);
    if (peer->page)
        atomic_store(&peer->page->closed, 1);
    publisher->control.close(publisher->control.context, peer->connection);
    if (peer->ringer >= 0)
        close(peer->ringer);
    sealed_unmap(peer->page, page_size(peer->extension != NULL, peer->side_room));
    pool_destroy(&peer->staging);
    free(peer);
}
