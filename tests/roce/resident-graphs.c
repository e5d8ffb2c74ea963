/* SPDX-License-Identifier: MIT */
#include "roce/resident-graphs.h"

#include <stdint.h>

struct graph_api_functions graph_api;
CUDA_FUNCTION_LOOKUP(graph_api, GRAPH_FUNCTIONS);

extern const unsigned char cuda_resident_workloads_fatbin[];
static CUmodule module;

void graphs_load(void)
{
    bare_load(&graph_api_table);
    GRAPH(cuModuleLoadData(&module, cuda_resident_workloads_fatbin));
}

CUgraphNode graph_add_kernel(CUgraph graph, CUgraphNode after, const char *name, unsigned threads,
                             void **arguments)
{
    CUgraphNode node = NULL;
    CUDA_KERNEL_NODE_PARAMS kernel = {.blockDimX = threads, .kernelParams = arguments};
    kernel.gridDimX = kernel.gridDimY = kernel.gridDimZ = kernel.blockDimY = kernel.blockDimZ = 1;
    GRAPH(cuModuleGetFunction(&kernel.func, module, name));
    GRAPH(cuGraphAddKernelNode(&node, graph, after ? &after : NULL, after != NULL, &kernel));
    return node;
}

CUdeviceptr graph_address(void *host)
{
    CUdeviceptr address = 0;
    BARE(cuPointerGetAttribute(&address, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, (uintptr_t)host));
    return address;
}

CUgraph graph_of(const char *name, unsigned threads, CUdeviceptr slot, void *host)
{
    CUgraph graph = NULL;
    CUdeviceptr address = graph_address(host);
    GRAPH(cuGraphCreate(&graph, 0));
    graph_add_kernel(graph, NULL, name, threads, (void *[]){&slot, &address});
    return graph;
}
