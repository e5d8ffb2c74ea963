/* SPDX-License-Identifier: MIT */
/* The fake's device, ports and memory regions. */
#include "verbs/fake.h"
#include "verbs/rig.h"

#include <arpa/inet.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#undef ibv_query_port
#undef ibv_reg_mr

#define MOST_REGIONS 64

struct fake fake;

struct fake_region {
    struct ibv_mr mr;
    uint64_t iova;
    unsigned access;
    bool is_mapping;
};

static struct fake_region *regions[MOST_REGIONS];
static char sysfs[] = "/tmp/interop-sysfs-XXXXXX";
static const char *const sysfs_tree[] = {"", "/class", "/class/infiniband",
                                         ("/class/infiniband/" DEVICE_NAME)};

void fake_set_gid(uint8_t port, uint32_t index, const char *address, enum ibv_gid_type type)
{
    struct ibv_gid_entry *entry = &fake.ports[port].gids[index];
    *entry = (struct ibv_gid_entry){.gid_index = index, .port_num = port, .gid_type = type};
    ck_assert_int_eq(inet_pton(AF_INET6, address, entry->gid.raw), 1);
}

void device_set_up(void)
{
    fake = (struct fake){
        .device = {.transport_type = IBV_TRANSPORT_IB, .name = DEVICE_NAME, .dev_name = "fake"}};
    for (int port = 1; port <= FAKE_PORTS; port++)
        fake.ports[port].link = (struct ibv_port_attr){.state = IBV_PORT_ACTIVE,
                                                       .max_mtu = IBV_MTU_4096,
                                                       .active_mtu = IBV_MTU_1024,
                                                       .gid_tbl_len = FAKE_GIDS,
                                                       .max_msg_sz = 1U << 30,
                                                       .link_layer = IBV_LINK_LAYER_ETHERNET};
    fake_set_gid(1, 0, "fe80::1", IBV_GID_TYPE_ROCE_V2);
    fake_set_gid(1, 5, "::ffff:192.0.2.1", IBV_GID_TYPE_ROCE_V2);
    ck_assert_ptr_nonnull(mkdtemp(sysfs));
    setenv("SYSFS_PATH", sysfs, 1);
    for (size_t i = 1; i < COUNT_OF(sysfs_tree); i++) {
        snprintf(fake.device.dev_path, sizeof fake.device.dev_path, "%s%s", sysfs, sysfs_tree[i]);
        ck_assert_int_eq(mkdir(fake.device.dev_path, 0700), 0);
    }
}

void device_remove(void)
{
    ck_assert_int_eq(rmdir(fake.device.dev_path), 0);
}

void device_tear_down(void)
{
    char path[PATH_MAX];
    for (size_t i = COUNT_OF(sysfs_tree); i-- > 0;) {
        snprintf(path, sizeof path, "%s%s", sysfs, sysfs_tree[i]);
        rmdir(path);
    }
    ck_assert_int_eq(fake.live_objects, 0);
}

static void *refuse(int number)
{
    errno = number;
    return NULL;
}

void *fake_create(size_t size)
{
    if (fake.creations_until_failure > 0 && --fake.creations_until_failure == 0)
        return refuse(ENOMEM);
    fake.live_objects++;
    return calloc(1, size);
}

int fake_destroy(void *object)
{
    fake.live_objects--;
    free(object);
    return 0;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    struct ibv_device **list = fake_create(2 * sizeof(void *));
    if (list && !fake.unlisted)
        list[0] = &fake.device;
    if (num_devices)
        *num_devices = !fake.unlisted;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    fake_destroy(list);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct ibv_context *context =
        fake.open_errno ? refuse(fake.open_errno) : fake_create(sizeof *context);
    if (!context)
        return NULL;
    fake.async_fd = eventfd(0, 0);
    *context =
        (struct ibv_context){.device = device, .ops = fake_queue_ops, .async_fd = fake.async_fd};
    return context;
}

int ibv_close_device(struct ibv_context *context)
{
    close(context->async_fd);
    return fake_destroy(context);
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    eventfd_t count = 0;
    if (eventfd_read(context->async_fd, &count) != 0)
        return -1;
    event->event_type = fake.fatal ? IBV_EVENT_DEVICE_FATAL : IBV_EVENT_GID_CHANGE;
    fake.live_objects++;
    return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
    (void)event;
    fake.live_objects--;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    (void)context;
    *device_attr = (struct ibv_device_attr){.phys_port_cnt = FAKE_PORTS,
                                            .max_qp_wr = 128,
                                            .max_qp_rd_atom = 4,
                                            .max_qp_init_rd_atom = 128};
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr)
{
    (void)context;
    ck_assert(port_num >= 1 && port_num <= FAKE_PORTS);
    memcpy(port_attr, &fake.ports[port_num].link, sizeof(struct ibv_port_attr));
    return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    ck_assert(context && flags == 0 && entry_size == sizeof *entry && gid_index < FAKE_GIDS);
    *entry = fake.ports[port_num].gids[gid_index];
    if (entry->port_num)
        return 0;
    return gid_index % 2 ? EINVAL : ENODATA;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct ibv_pd *pd = fake_create(sizeof *pd);
    if (pd)
        pd->context = context;
    return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    for (size_t key = 0; key < MOST_REGIONS; key++)
        ck_assert(!regions[key] || regions[key]->mr.pd != pd);
    return fake_destroy(pd);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned int access)
{
    ck_assert(!(access & IBV_ACCESS_REMOTE_WRITE) || (access & IBV_ACCESS_LOCAL_WRITE));
    if (fake.register_errno)
        return refuse(fake.register_errno);
    uint32_t key = 1;
    while (regions[key])
        key++;
    regions[key] = fake_create(sizeof *regions[key]);
    if (!regions[key])
        return NULL;
    *regions[key] = (struct fake_region){
        .mr = {.pd = pd, .addr = addr, .length = length, .lkey = key, .rkey = ~key},
        .iova = iova,
        .access = access};
    fake.last_access = access;
    if (fake.regions++ == 0)
        fake.first_access = access;
    return &regions[key]->mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, (unsigned)access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int fd, int access)
{
    if (fake.dmabuf_errno)
        return refuse(fake.dmabuf_errno);
    ck_assert_uint_eq((offset ^ iova) % (uint64_t)sysconf(_SC_PAGESIZE), 0);
    void *bytes = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    ck_assert_ptr_ne(bytes, MAP_FAILED);
    struct ibv_mr *mr = ibv_reg_mr_iova2(pd, bytes, length, iova, (unsigned)access);
    regions[mr->lkey]->is_mapping = true;
    fake.dmabuf_offset = offset;
    return mr;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    struct fake_region *region = regions[mr->lkey];
    if (region->is_mapping)
        munmap(mr->addr, mr->length);
    regions[mr->lkey] = NULL;
    return fake_destroy(region);
}

void *fake_reach(const struct ibv_pd *pd, uint32_t key, uint64_t address, uint32_t length,
                 unsigned access)
{
    if (access & (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE))
        key = ~key;
    const struct fake_region *region = key < MOST_REGIONS ? regions[key] : NULL;
    if (!region || region->mr.pd != pd || (region->access & access) != access ||
        address < region->iova || address - region->iova + length > region->mr.length)
        ck_abort_msg("a request reaches memory that it may not");
    return (char *)region->mr.addr + (address - region->iova);
}
