/* SPDX-License-Identifier: MIT */
/* The choice of port and GID, on tables that Soft-RoCE cannot show. */
#include "verbs/fake.h"
#include "verbs/rig.h"

static struct side side;

static const struct ibv_ah_attr *connect_once(void)
{
    ck_assert_msg(probe_host(&side, INTEROP_PLAYOUT, 64) == INTEROP_RESULT_DELIVERED, "%s",
                  side.verdict.error.message);
    return &fake.path.ah_attr;
}

static void assert_unavailable(const char *reason)
{
    ck_assert_int_eq(probe_host(&side, INTEROP_CAPTURE, 64), INTEROP_RESULT_UNAVAILABLE);
    assert_contains(side.verdict.error.message, reason);
}

static const struct {
    const char *option;
    uint8_t port;
    uint8_t index;
} choices[] = {
    {"verbs.loopback=off", 1, 5},
    {"verbs.gid-type=roce-v1", 1, 4},
    {"verbs.gid-type=roce-v2", 1, 5},
    {"verbs.address=198.51.100.130", 1, 13},
    {"verbs.address=198.51.100.128/25", 1, 13},
    {"verbs.address=198.51.100.0/25", 2, 15},
    {"verbs.address=2001:db8::/32", 1, 3},
    {"verbs.address=fe80::/10", 1, 0},
    {"verbs.address=::/0", 1, 5},
    {"verbs.port=2", 2, 15},
};

START_TEST(a_gid_is_chosen_by_address_and_type)
{
    fake_set_gid(1, 1, "::", IBV_GID_TYPE_ROCE_V2);
    fake_set_gid(1, 2, "2001:db8::1", IBV_GID_TYPE_ROCE_V1);
    fake_set_gid(1, 3, "2001:db8::1", IBV_GID_TYPE_ROCE_V2);
    fake_set_gid(1, 4, "::ffff:192.0.2.1", IBV_GID_TYPE_ROCE_V1);
    fake_set_gid(1, 12, "::ffff:198.51.100.130", IBV_GID_TYPE_ROCE_V1);
    fake_set_gid(1, 13, "::ffff:198.51.100.130", IBV_GID_TYPE_ROCE_V2);
    fake_set_gid(2, 15, "::ffff:198.51.100.2", IBV_GID_TYPE_ROCE_V2);
    set_option(choices[_i].option);
    const struct ibv_ah_attr *path = connect_once();
    ck_assert(path->is_global && path->grh.hop_limit > 0);
    ck_assert_uint_eq(path->port_num, choices[_i].port);
    ck_assert_uint_eq(path->grh.sgid_index, choices[_i].index);
    ck_assert_mem_eq(&path->grh.dgid, &fake.ports[path->port_num].gids[choices[_i].index].gid, 16);
    ck_assert_int_eq(fake.path.path_mtu, IBV_MTU_1024);
}
END_TEST

START_TEST(infiniband_goes_by_lid)
{
    struct ibv_port_attr *link = &fake.ports[2].link;
    fake.ports[1].link.state = IBV_PORT_DOWN;
    link->link_layer = IBV_LINK_LAYER_INFINIBAND;
    fake_set_gid(2, 0, "fe80::2", IBV_GID_TYPE_IB);
    assert_unavailable("port 2 of rxe0 has no LID");
    link->lid = 42;
    ck_assert(!connect_once()->is_global);
    ck_assert(fake.path.port_num == 2 && fake.path.ah_attr.dlid == 42);
    link->flags = IBV_QPF_GRH_REQUIRED;
    ck_assert(connect_once()->is_global);
}
END_TEST

START_TEST(an_unusable_port_says_why)
{
    fake.ports[2].link.state = IBV_PORT_DOWN;
    fake.ports[1].gids[5].port_num = 0;
    assert_unavailable("port 1 of rxe0 has no address");
    fake.ports[1].link.state = IBV_PORT_INIT;
    assert_unavailable("subnet manager");
    fake.ports[1].link.state = IBV_PORT_DOWN;
    assert_unavailable("port 1 of rxe0 is down");
    fake.open_errno = EACCES;
    assert_unavailable("not permitted");
    fake.unlisted = true;
    assert_unavailable("load ib_uverbs");
}
END_TEST

static const char *const misses[][2] = {
    {"verbs.port=3", "has no port 3"},
    {"verbs.port=2", "port 2 of rxe0 has no address"},
    {"verbs.address=192.0.2.2", "has no address 192.0.2.2"},
    {"verbs.gid-type=roce-v1", "has no address of type roce-v1"},
};

START_TEST(a_choice_is_never_replaced_by_another)
{
    set_option(misses[_i][0]);
    assert_unavailable(misses[_i][1]);
}
END_TEST

START_TEST(iwarp_is_unsupported)
{
    fake.device.transport_type = IBV_TRANSPORT_IWARP;
    ck_assert_int_eq(probe_host(&side, INTEROP_PLAYOUT, 64), INTEROP_RESULT_UNSUPPORTED);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("verbs ports");
    TCase *tests = rig_case(suite, "ports");
    tcase_add_loop_test(tests, a_gid_is_chosen_by_address_and_type, 0, COUNT_OF(choices));
    tcase_add_test(tests, infiniband_goes_by_lid);
    tcase_add_test(tests, an_unusable_port_says_why);
    tcase_add_loop_test(tests, a_choice_is_never_replaced_by_another, 0, COUNT_OF(misses));
    tcase_add_test(tests, iwarp_is_unsupported);
    return suite;
}
