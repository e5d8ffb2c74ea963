/* SPDX-License-Identifier: MIT */
/* Deadlines, with a scripted clock and driver, since a real GPU cannot safely be made to hang. */
#include "base/clock.h"
#include "base/macros.h"
#include "cuda/wait.h"
#include "plugin/services.h"
#include "support/unit.h"

#include <errno.h>

#define TIMEOUT_MS 50

static const struct script {
    uint64_t poll_ms; /* how long each poll takes */
    uint64_t ends_at_ms;
    CUresult outcome;
    int32_t status;
    const char *message;
} scripts[] = {
    {1, TIMEOUT_MS - 1, CUDA_SUCCESS, 0, ""},
    {1, TIMEOUT_MS + 5, CUDA_SUCCESS, -ETIMEDOUT, "GPU 0 did not finish within 50 ms"},
    {1, 5, CUDA_ERROR_ILLEGAL_ADDRESS, -EFAULT, "must restart"},
    /* The process is stopped in its first poll, and the GPU finishes meanwhile. */
    {1000, 1, CUDA_SUCCESS, 0, ""},
};

static const struct script *script;
static uint64_t now_ms;

static uint64_t now_ns(void)
{
    return now_ms * NS_PER_MS;
}

static CUresult query_stream(CUstream stream)
{
    (void)stream;
    const CUresult result = now_ms < script->ends_at_ms ? CUDA_ERROR_NOT_READY : script->outcome;
    now_ms += script->poll_ms;
    return result;
}

static CUresult query_event(CUevent event)
{
    (void)event;
    return query_stream(NULL);
}

static CUresult name_error(CUresult result, const char **name)
{
    (void)result;
    *name = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}

START_TEST(waits_end_with_the_work_or_the_deadline)
{
    struct interop_host host = services_table();
    host.now_ns = now_ns;
    const struct cuda_gpu gpu = {.host = &host, .label = "GPU 0"};
    cuda = (struct cuda_functions){.cuStreamQuery = query_stream,
                                   .cuEventQuery = query_event,
                                   .cuGetErrorName = name_error,
                                   .cuGetErrorString = name_error};
    script = &scripts[_i];

    struct interop_error error = {0};
    now_ms = 0;
    ck_assert_int_eq(cuda_wait_stream(&gpu, NULL, TIMEOUT_MS, &error), script->status);
    assert_contains(error.message, script->message);
    now_ms = 0;
    const CUresult result = cuda_poll_event(&gpu, NULL, TIMEOUT_MS);
    ck_assert_int_eq(cuda_wait_status(&gpu, result, TIMEOUT_MS, NULL), script->status);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cuda waits");
    tcase_add_loop_test(test_case(suite, "waits"), waits_end_with_the_work_or_the_deadline, 0,
                        COUNT_OF(scripts));
    return suite;
}
