/* SPDX-License-Identifier: MIT */
/* The fake's queues. A request runs as soon as it can, inside the call that made that possible. */
#include "verbs/fake.h"
#include "verbs/rig.h"

#include <config.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MOST_PAIRS 16
#define RING 256
#define MOST_BYTES_IN_CQE 32U

struct fake_cq {
    struct ibv_cq cq;
    struct ibv_wc entries[RING];
    unsigned added, taken, events, unacknowledged;
    bool armed;
};

struct request {
    struct ibv_send_wr wr;
    struct ibv_sge piece;
};

struct requests {
    struct request ring[RING];
    unsigned added, taken, most;
};

struct fake_qp {
    struct ibv_qp qp;
    struct ibv_qp_attr path;
    struct requests sends, receives;
    bool signals_all, scatters_to_cqe;
};

static struct fake_qp *pairs[MOST_PAIRS];

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    struct ibv_comp_channel *channel = fake_create(sizeof *channel);
    if (channel)
        *channel = (struct ibv_comp_channel){context, eventfd(0, EFD_SEMAPHORE), 0};
    return channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    ck_assert_int_eq(channel->refcnt, 0);
    close(channel->fd);
    return fake_destroy(channel);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    ck_assert(cqe <= RING && !cq_context && comp_vector == 0);
    struct ibv_cq *cq = fake_create(sizeof(struct fake_cq));
    if (!cq)
        return NULL;
    *cq = (struct ibv_cq){.context = context, .channel = channel, .cqe = cqe};
    channel->refcnt++;
    return cq;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    struct fake_cq *queue = (struct fake_cq *)cq;
    eventfd_t one = 0;
    ck_assert_uint_eq(queue->unacknowledged, 0);
    for (; queue->events > 0; queue->events--)
        eventfd_read(cq->channel->fd, &one);
    cq->channel->refcnt--;
    return fake_destroy(cq);
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
    eventfd_t one = 0;
    for (size_t i = 0; i < MOST_PAIRS; i++) {
        struct fake_cq *queue = pairs[i] ? (struct fake_cq *)pairs[i]->qp.send_cq : NULL;
        if (!queue || queue->cq.channel != channel || queue->events == 0)
            continue;
        queue->events--;
        queue->unacknowledged++;
        *cq = &queue->cq;
        *cq_context = NULL;
        break;
    }
    return eventfd_read(channel->fd, &one);
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
    ((struct fake_cq *)cq)->unacknowledged -= nevents;
}

static int arm(struct ibv_cq *cq, int solicited_only)
{
    ((struct fake_cq *)cq)->armed = !solicited_only;
    return 0;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
    struct fake_cq *queue = (struct fake_cq *)cq;
    int count = 0;
    while (count < most && queue->taken < queue->added)
        completions[count++] = queue->entries[queue->taken++ % RING];
    return count;
}

static void finish(struct ibv_cq *cq, struct requests *requests, enum ibv_wc_status status)
{
    struct fake_cq *queue = (struct fake_cq *)cq;
    if (queue->added - queue->taken == (unsigned)cq->cqe)
        ck_abort_msg("a completion queue overran");
    queue->entries[queue->added++ % RING] = (struct ibv_wc){
        .wr_id = requests->ring[requests->taken++ % RING].wr.wr_id, .status = status};
    if (queue->armed)
        queue->events += eventfd_write(cq->channel->fd, 1) == 0;
    queue->armed = false;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    uint32_t number = 1;
    while (pairs[number])
        number++;
    struct fake_qp *pair = pairs[number] = fake_create(sizeof *pair);
    if (!pair)
        return NULL;
    pair->signals_all = qp_init_attr->sq_sig_all;
    pair->scatters_to_cqe = fake.is_mlx5;
    pair->qp = (struct ibv_qp){.context = pd->context,
                               .pd = pd,
                               .send_cq = qp_init_attr->send_cq,
                               .recv_cq = qp_init_attr->recv_cq,
                               .qp_num = number};
    pair->sends.most = qp_init_attr->cap.max_send_wr;
    pair->receives.most = qp_init_attr->cap.max_recv_wr;
    return &pair->qp;
}

#ifdef HAVE_MLX5
#include <infiniband/mlx5dv.h>

bool mlx5dv_is_supported(struct ibv_device *device)
{
    return device == &fake.device && fake.is_mlx5;
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *qp_attr,
                                struct mlx5dv_qp_init_attr *mlx5_qp_attr)
{
    ck_assert(qp_attr->comp_mask == IBV_QP_INIT_ATTR_PD && qp_attr->pd->context == context);
    struct ibv_qp *qp = ibv_create_qp(qp_attr->pd, (struct ibv_qp_init_attr *)qp_attr);
    if (qp && (mlx5_qp_attr->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS) &&
        (mlx5_qp_attr->create_flags & MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE))
        pairs[qp->qp_num]->scatters_to_cqe = false;
    return qp;
}
#endif

int ibv_destroy_qp(struct ibv_qp *qp)
{
    pairs[qp->qp_num] = NULL;
    return fake_destroy(qp);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    ck_assert(attr_mask & IBV_QP_STATE);
    ck_assert(attr->qp_state == qp->state + 1 || attr->qp_state == IBV_QPS_RESET);
    if (attr->qp_state == IBV_QPS_RTR && fake.rtr_timeouts-- > 0)
        return ETIMEDOUT;
    if (attr->qp_state == IBV_QPS_RTR && fake.enforces_mtu &&
        attr->path_mtu > fake.ports[attr->port_num].link.active_mtu)
        return EINVAL;
    ck_assert(attr->max_dest_rd_atomic <= 4 && attr->max_rd_atomic <= attr->max_dest_rd_atomic);
    qp->state = attr->qp_state;
    fake.path = pairs[qp->qp_num]->path = *attr;
    return 0;
}

/* Returns false if the oldest request has to wait. */
static bool run_oldest(struct fake_qp *pair, struct fake_qp *other)
{
    const struct request *request = &pair->sends.ring[pair->sends.taken % RING];
    const enum ibv_wr_opcode opcode = request->wr.opcode;
    const bool is_read = opcode == IBV_WR_RDMA_READ;
    const uint32_t length = request->piece.length;
    void *near = fake_reach(pair->qp.pd, request->piece.lkey, request->piece.addr, length,
                            is_read ? IBV_ACCESS_LOCAL_WRITE : 0);
    void *far = NULL;
    if (opcode == IBV_WR_SEND) {
        const struct ibv_sge *room = &other->receives.ring[other->receives.taken % RING].piece;
        if (other->receives.taken == other->receives.added)
            return false;
        far = fake_reach(other->qp.pd, room->lkey, room->addr, length, IBV_ACCESS_LOCAL_WRITE);
        finish(other->qp.recv_cq, &other->receives, fake.next_status);
    } else {
        far = fake_reach(other->qp.pd, request->wr.wr.rdma.rkey, request->wr.wr.rdma.remote_addr,
                         length, is_read ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE);
    }
    if (!(fake.dropped_opcodes & 1U << opcode) && fake.next_status == IBV_WC_SUCCESS)
        memcpy(is_read ? near : far, is_read ? far : near, length);
    fake.messages[opcode]++;
    if (length <= MOST_BYTES_IN_CQE)
        fake.cpu_copies += is_read ? pair->scatters_to_cqe && pair->signals_all
                                   : opcode == IBV_WR_SEND && other->scatters_to_cqe;
    if (!pair->signals_all && !(request->wr.send_flags & IBV_SEND_SIGNALED))
        ck_abort_msg("a request would never complete");
    finish(pair->qp.send_cq, &pair->sends, fake.next_status);
    fake.next_status = IBV_WC_SUCCESS;
    return true;
}

void fake_run(void)
{
    fake.stalled = false;
    for (size_t i = 0; i < MOST_PAIRS; i++) {
        struct fake_qp *pair = pairs[i];
        struct fake_qp *other = pair ? pairs[pair->path.dest_qp_num] : NULL;
        while (other && pair->sends.taken < pair->sends.added && run_oldest(pair, other))
            continue;
    }
}

static int enqueue(const struct fake_qp *pair, struct requests *requests, struct request request)
{
    if (pair->qp.state != IBV_QPS_RTS ||
        request.piece.length > fake.ports[pair->path.port_num].link.max_msg_sz)
        return EINVAL;
    if (requests->added - requests->taken == requests->most)
        return ENOMEM;
    requests->ring[requests->added++ % RING] = request;
    if (!fake.stalled)
        fake_run();
    return 0;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **refused)
{
    struct fake_qp *pair = pairs[qp->qp_num];
    *refused = wr;
    return enqueue(pair, &pair->sends, (struct request){*wr, *wr->sg_list});
}

static int post_receive(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **refused)
{
    struct fake_qp *pair = pairs[qp->qp_num];
    *refused = wr;
    return enqueue(
        pair, &pair->receives,
        (struct request){{.wr_id = wr->wr_id}, wr->num_sge ? *wr->sg_list : (struct ibv_sge){0}});
}

const struct ibv_context_ops fake_queue_ops = {
    .poll_cq = poll_cq, .req_notify_cq = arm, .post_send = post_send, .post_recv = post_receive};
