/* SPDX-License-Identifier: MIT */
/* Stands in for libcuda.so.1, as far as the plugin gets when it cannot start. */
#include <cuda.h>
#include <stdlib.h>

static int setting(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = setting("FAKE_VERSION", CUDA_VERSION);
    return (CUresult)setting("FAKE_VERSION_RESULT", CUDA_SUCCESS);
}

CUresult cuInit(unsigned int Flags)
{
    (void)Flags;
    return (CUresult)setting("FAKE_INIT_RESULT", CUDA_SUCCESS);
}
