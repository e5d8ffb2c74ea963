/* SPDX-License-Identifier: MIT */
/* GPU 1 as the peer of GPU 0's memory. */
#include "cuda/rung.h"
#include "support/unit.h"

#include <errno.h>

#define PEER_FUNCTIONS(REQUIRED, OPTIONAL) REQUIRED(cuDeviceCanAccessPeer)
CUDA_FUNCTION_TABLE(peer, PEER_FUNCTIONS);

START_TEST(peer_access_is_real_or_refused)
{
    int possible = 0;
    bare_load(&peer_table);
    ck_assert_int_eq(peer.cuDeviceCanAccessPeer(&possible, 1, 0), CUDA_SUCCESS);
    struct rung rung = {.device = "1",
                        .rung = INTEROP_RUNG_RDMA_PEER,
                        .direction = _i % 2 ? INTEROP_CAPTURE : INTEROP_PLAYOUT,
                        .allocate_flags = _i / 2 ? INTEROP_ALLOCATE_SHAREABLE : 0,
                        .size = 22118400};
    ck_assert_int_eq(rung_open(&rung), possible ? 0 : -EOPNOTSUPP);
    if (possible)
        ck_assert_int_eq(rung_probe(&rung).result, INTEROP_RESULT_DELIVERED);
    rung_close(&rung);
}
END_TEST

Suite *test_suite(void)
{
    bare_require_gpus(2);
    Suite *suite = suite_create("cuda peer");
    TCase *tests = test_case(suite, "peer");
    tcase_add_checked_fixture(tests, rig_setup, rig_teardown);
    tcase_add_loop_test(tests, peer_access_is_real_or_refused, 0, 4);
    return suite;
}
