/* SPDX-License-Identifier: MIT */
/*
 * The bare driver API, as a witness and a baseline that owe nothing to the plugin. A file that
 * needs more functions declares its own table, as cuda/functions.h describes, and calls
 * bare_load(). A failure here prints its cause and exits.
 */
#ifndef TESTS_CUDA_BARE_H
#define TESTS_CUDA_BARE_H

#include "cuda/functions.h"

/* clang-format off */
#define BARE_FUNCTIONS(REQUIRED, OPTIONAL) \
    REQUIRED(cuInit) REQUIRED(cuDriverGetVersion) REQUIRED(cuGetErrorName) \
    REQUIRED(cuDeviceGetCount) REQUIRED(cuDeviceGet) REQUIRED(cuDeviceGetAttribute) \
    REQUIRED(cuDevicePrimaryCtxRetain) REQUIRED(cuDevicePrimaryCtxRelease) \
    REQUIRED(cuDevicePrimaryCtxGetState) REQUIRED(cuCtxCreate) REQUIRED(cuCtxDestroy) \
    REQUIRED(cuCtxGetCurrent) REQUIRED(cuCtxSetCurrent) REQUIRED(cuCtxSynchronize) \
    REQUIRED(cuMemAlloc) REQUIRED(cuMemFree) REQUIRED(cuMemHostAlloc) REQUIRED(cuMemFreeHost) \
    REQUIRED(cuMemHostRegister) REQUIRED(cuMemHostUnregister) REQUIRED(cuPointerGetAttribute) \
    REQUIRED(cuMemcpyHtoD) REQUIRED(cuMemcpyDtoH) REQUIRED(cuMemcpyDtoD) REQUIRED(cuMemsetD8) \
    REQUIRED(cuMemcpyHtoDAsync) REQUIRED(cuMemcpyDtoHAsync) REQUIRED(cuMemcpyDtoDAsync) \
    REQUIRED(cuStreamCreate) REQUIRED(cuStreamDestroy) REQUIRED(cuStreamSynchronize) \
    REQUIRED(cuEventCreate) REQUIRED(cuEventDestroy) REQUIRED(cuEventRecord)
/* clang-format on */

CUDA_FUNCTION_STRUCT(bare, BARE_FUNCTIONS);
extern struct bare_functions bare;

/*
 * Exits with 77 unless `count` GPUs are usable. Check may still fork afterwards.
 */
void bare_require_gpus(int count);

/* Starts the driver, and makes GPU 0's primary context current until bare_stop(). */
CUcontext bare_start(void);
void bare_stop(void);

void bare_load(struct cuda_function_table *table);
int bare_attribute(CUdevice_attribute attribute);

/* BARE(cuMemAlloc(&address, size)) */
#define BARE(call) bare_check(bare.call, #call)
void bare_check(CUresult result, const char *call);

#endif
