/* SPDX-License-Identifier: MIT */
/* Real kernels, launched through the bare driver API. */
#include "cuda/bare.h"
#include "stream/processor.h"

#define THREADS 256
#define LAUNCH_FUNCTIONS(REQUIRED, OPTIONAL)                                                       \
    REQUIRED(cuModuleLoadData) REQUIRED(cuModuleGetFunction) REQUIRED(cuLaunchKernel)
CUDA_FUNCTION_TABLE(launch, LAUNCH_FUNCTIONS);

extern const unsigned char cuda_mix_fatbin[];
const char processor_id[] = "cuda:0";
static CUfunction kernel;

void processor_require(void)
{
    bare_require_gpus(1);
}

/* The first launch loads the kernel, which may wait for the whole device. */
void processor_start(const struct interop_memory *memory)
{
    (void)memory;
    if (kernel)
        return;
    CUmodule module = NULL;
    bare_start();
    bare_load(&launch_table);
    bare_check(launch.cuModuleLoadData(&module, cuda_mix_fatbin), "loading the kernel");
    bare_check(launch.cuModuleGetFunction(&kernel, module, "mix_words"), "finding the kernel");
    bare_check((CUresult)processor_mix(NULL, &(struct mix){0}, NULL), "launching the kernel");
    BARE(cuCtxSynchronize());
}

int processor_mix(void *native, void *mix, struct interop_error *error)
{
    (void)error;
    return (int)launch.cuLaunchKernel(kernel, 1, 1, 1, THREADS, 1, 1, 0, native, &mix, NULL);
}
