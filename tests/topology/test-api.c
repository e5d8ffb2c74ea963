/* SPDX-License-Identifier: MIT */
/* The topology's C interface, on a synthetic text. */
#include "support/scarcity.h"
#include "support/unit.h"

#include <errno.h>
#include <interop/report.h>
#include <stdlib.h>

static const char tree[] = "-+-[0000:00]---01.0-[01]----00.0  NVIDIA Corporation GA100\n"
                           " \\-[10000:80]---01.0-[81]----00.0  Mellanox Technologies MT27800\n";
static const struct interop_topology_request from_tree = {
    .struct_size = sizeof from_tree, .text = tree, .text_size = sizeof tree - 1};

static int status_of(const struct interop_topology_request *request)
{
    struct interop_topology *topology = NULL;
    const int status = interop_topology_read(request, &topology, NULL);
    const bool agrees = (status == 0) == (topology != NULL);
    interop_topology_destroy(topology);
    return agrees ? status : 1;
}

START_TEST(the_result_is_linked_together)
{
    struct interop_topology *topology = NULL;
    struct interop_error error;
    assert_ok(interop_topology_read(&from_tree, &topology, &error));
    ck_assert_uint_eq(topology->function_count, 4);
    ck_assert_uint_eq(topology->pair_count, 1);
    const struct interop_pci_pair *pair = topology->pairs[0];
    ck_assert_ptr_eq(pair->a, topology->devices[0]);
    ck_assert_ptr_eq(pair->b->best_gpu, pair);
    ck_assert_ptr_null(pair->a->best_gpu);
    ck_assert_str_eq(pair->b->parent->address, "10000:80:01.0");
    ck_assert_str_eq(pair->b->root_bus, "10000:80");
    ck_assert_str_eq(pair->findings[0]->id, "cross-host-bridge");
    interop_topology_destroy(topology);
}
END_TEST

START_TEST(bad_requests_have_their_codes)
{
    char *json = NULL;
    struct interop_topology_request request = from_tree;
    request.path = "/";
    ck_assert_int_eq(status_of(&request), -EINVAL);
    request = from_tree;
    request.struct_size = 4;
    ck_assert_int_eq(status_of(&request), -EINVAL);
    request = from_tree;
    request.text_size = INTEROP_TOPOLOGY_MAX_TEXT_SIZE + 1;
    ck_assert_int_eq(status_of(&request), -EFBIG);
    request = from_tree;
    request.addresses = (const char *const[]){"01:00.0", "02:00.0", NULL};
    ck_assert_int_eq(status_of(&request), -ENODEV);
    request = from_tree;
    request.text = "01:00.0 3D controller: NVIDIA";
    request.text_size = strlen(request.text);
    ck_assert_int_eq(status_of(&request), -ENODATA);
    request.text = "+-01.0-[01]----00.0  NVIDIA Corporation GA100";
    request.text_size = strlen(request.text);
    ck_assert_int_eq(status_of(&request), -ENODATA);
    request.flags = INTEROP_TOPOLOGY_PARTIAL;
    ck_assert_int_eq(status_of(&request), 0);
    request.flags <<= 1;
    ck_assert_int_eq(status_of(&request), -EINVAL);
    ck_assert_int_eq(interop_topology_read(NULL, NULL, NULL), -EINVAL);
    ck_assert_int_eq(interop_topology_snapshot(NULL, NULL), -EINVAL);
    ck_assert_int_eq(interop_topology_to_json(NULL, &json, NULL), -EINVAL);
}
END_TEST

START_TEST(any_allocation_may_fail)
{
    const struct interop_topology_request *request = _i ? &from_tree : NULL;
    const int fds = count_open_fds();
    scarcity_begin(0);
    const int plenty = status_of(request);
    const long count = scarcity_end();
    ck_assert_int_eq(plenty, 0);
    for (long nth = 1; nth <= count && nth <= 100; nth++) {
        scarcity_begin(nth);
        const int status = status_of(request);
        scarcity_end();
        ck_assert_int_eq(status, -ENOMEM);
    }
    ck_assert_int_eq(count_open_fds(), fds);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("topology");
    TCase *api = test_case(suite, "api");
    tcase_add_test(api, the_result_is_linked_together);
    tcase_add_test(api, bad_requests_have_their_codes);
    tcase_add_loop_test(api, any_allocation_may_fail, 0, 2);
    return suite;
}
