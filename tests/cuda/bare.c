/* SPDX-License-Identifier: MIT */
#include "cuda/bare.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_SKIP 77

struct bare_functions bare;
CUDA_FUNCTION_LOOKUP(bare, BARE_FUNCTIONS);

static CUdevice device;

static int count_gpus(void)
{
    int version = 0;
    int count = 0;
    if (cuda_functions_load(&bare_table) || bare.cuDriverGetVersion(&version) != CUDA_SUCCESS ||
        version / 1000 < CUDA_VERSION / 1000 || bare.cuInit(0) != CUDA_SUCCESS ||
        bare.cuDeviceGetCount(&count) != CUDA_SUCCESS)
        return 0;
    return count;
}

/* CUDA does not survive fork(), so a process whose tests will fork must not start it. */
static bool has_gpus(int count)
{
    const char *forks = getenv("CK_FORK");
    if (forks && strcmp(forks, "no") == 0)
        return count_gpus() >= count;
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0)
        _exit(count_gpus() >= count ? EXIT_SUCCESS : EXIT_SKIP);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status)) {
        fprintf(stderr, "the look for a GPU failed\n");
        exit(EXIT_FAILURE);
    }
    return WEXITSTATUS(status) != EXIT_SKIP;
}

void bare_require_gpus(int count)
{
    if (has_gpus(count))
        return;
    printf("SKIP: needs %d NVIDIA GPU%s with a driver for CUDA %d\n", count, count == 1 ? "" : "s",
           CUDA_VERSION / 1000);
    exit(EXIT_SKIP);
}

void bare_load(struct cuda_function_table *table)
{
    const char *missing = cuda_functions_load(table);
    if (missing) {
        fprintf(stderr, "the driver lacks %s\n", missing);
        exit(EXIT_FAILURE);
    }
}

void bare_check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return;
    const char *name = NULL;
    bare.cuGetErrorName(result, &name);
    fprintf(stderr, "%s: %s\n", call, name ? name : "unknown error");
    exit(EXIT_FAILURE);
}

CUcontext bare_start(void)
{
    CUcontext context = NULL;
    bare_load(&bare_table);
    BARE(cuInit(0));
    BARE(cuDeviceGet(&device, 0));
    BARE(cuDevicePrimaryCtxRetain(&context, device));
    BARE(cuCtxSetCurrent(context));
    return context;
}

void bare_stop(void)
{
    BARE(cuCtxSetCurrent(NULL));
    BARE(cuDevicePrimaryCtxRelease(device));
}

int bare_attribute(CUdevice_attribute attribute)
{
    int value = 0;
    BARE(cuDeviceGetAttribute(&value, attribute, device));
    return value;
}
