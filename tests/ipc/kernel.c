/* SPDX-License-Identifier: MIT */
#include "ipc/kernel.h"

#define KERNEL_FUNCTIONS(REQUIRED, OPTIONAL)                                                       \
    REQUIRED(cuModuleLoadData) REQUIRED(cuModuleGetFunction) REQUIRED(cuLaunchKernel)
CUDA_FUNCTION_TABLE(driver, KERNEL_FUNCTIONS);

static const char source[] =
    ".version 7.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry walk(.param .u64 p_frame, .param .u32 p_words, .param .u32 p_value,\n"
    "                     .param .u32 p_pause, .param .u64 p_wrong) {\n"
    "  .reg .u64 frame, wrong, at, pause, now, until;\n"
    "  .reg .u32 words, value, index, seen, step;\n"
    "  .reg .pred p, writes;\n"
    "  ld.param.u64 frame, [p_frame]; ld.param.u32 words, [p_words];\n"
    "  ld.param.u32 value, [p_value]; ld.param.u64 wrong, [p_wrong];\n"
    "  ld.param.u32 step, [p_pause]; cvt.u64.u32 pause, step;\n"
    "  mov.u32 index, %tid.x; mov.u32 step, %ntid.x; setp.eq.u64 writes, wrong, 0;\n"
    "NEXT:\n"
    "  setp.ge.u32 p, index, words; @p ret;\n"
    "  mov.u64 until, %globaltimer; add.u64 until, until, pause;\n"
    "PAUSE:\n"
    "  mov.u64 now, %globaltimer; setp.lt.u64 p, now, until; @p bra PAUSE;\n"
    "  mad.wide.u32 at, index, 4, frame; add.u32 index, index, step;\n"
    "  @writes st.volatile.u32 [at], value; @writes bra NEXT;\n"
    "  ld.volatile.u32 seen, [at]; setp.ne.u32 p, seen, value;\n"
    "  @p st.volatile.u32 [wrong], step; bra NEXT;\n"
    "}\n";

static CUfunction kernel;

void walk_load(void)
{
    CUmodule module = NULL;
    bare_load(&driver_table);
    bare_check(driver.cuModuleLoadData(&module, source), "cuModuleLoadData");
    bare_check(driver.cuModuleGetFunction(&kernel, module, "walk"), "cuModuleGetFunction");
}

void walk_launch(CUstream stream, struct walk walk)
{
    void *arguments[] = {&walk.frame, &walk.words, &walk.value, &walk.pause_ns, &walk.wrong};
    bare_check(
        driver.cuLaunchKernel(kernel, 1, 1, 1, WALK_THREADS, 1, 1, 0, stream, arguments, NULL),
        "cuLaunchKernel");
}
