/* SPDX-License-Identifier: MIT */
/* Graphs of the kernels in resident_workloads.cu, in the current context. A failure exits. */
#ifndef TESTS_ROCE_RESIDENT_GRAPHS_H
#define TESTS_ROCE_RESIDENT_GRAPHS_H

#include "cuda/bare.h"

/* clang-format off */
#define GRAPH_FUNCTIONS(REQUIRED, OPTIONAL) \
    REQUIRED(cuModuleLoadData) REQUIRED(cuModuleGetFunction) REQUIRED(cuGraphCreate) \
    REQUIRED(cuGraphDestroy) REQUIRED(cuGraphAddKernelNode) REQUIRED(cuGraphAddHostNode) \
    REQUIRED(cuGraphAddNode) REQUIRED(cuGraphConditionalHandleCreate) \
    REQUIRED(cuGraphInstantiate) REQUIRED(cuGraphLaunch) REQUIRED(cuGraphExecDestroy)
/* clang-format on */

CUDA_FUNCTION_STRUCT(graph_api, GRAPH_FUNCTIONS);
extern struct graph_api_functions graph_api;
#define GRAPH(call) bare_check(graph_api.call, #call)

/* First, and again to load the kernels anew. */
void graphs_load(void);

CUgraphNode graph_add_kernel(CUgraph graph, CUgraphNode after, const char *name, unsigned threads,
                             void **arguments);
/* A graph of one kernel, which takes the slot and a pointer to locked host memory. */
CUgraph graph_of(const char *name, unsigned threads, CUdeviceptr slot, void *host);
CUdeviceptr graph_address(void *host);

#endif
