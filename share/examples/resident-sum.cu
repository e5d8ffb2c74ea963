/* SPDX-License-Identifier: MIT */
/*
 * Sums the bytes of 100 frames as they arrive over RoCE, with no CUDA call per frame.
 *
 *   nvcc resident-sum.cu $(pkg-config --cflags --libs interop) -o resident-sum
 *   ./resident-sum >endpoint.json &
 *   interop-pipe --frame-size 65536 --frames 100 --rate 100 --endpoint-file endpoint.json \
 *       pattern roce:127.0.0.1:4791
 */
#include <interop/roce_resident.h>

#include <cerrno>
#include <cstdio>

#define FRAME_SIZE 65536U
#define FRAMES 100U

__device__ unsigned long long frame_sum, total;

__global__ void add_up(const interop_resident_slot *slot)
{
    unsigned long long sum = 0;
    for (unsigned i = threadIdx.x; i < FRAME_SIZE; i += blockDim.x)
        sum += ((const unsigned char *)slot->frame)[i];
    atomicAdd(&frame_sum, sum);
}

/* A result counts only if the sensor left the page alone meanwhile. */
__global__ void keep_if_intact(const interop_resident_slot *slot)
{
    if (slot->verdict == INTEROP_RESIDENT_INTACT)
        total += frame_sum;
    frame_sum = 0;
}

static cudaGraph_t capture(void (*kernel)(const interop_resident_slot *), unsigned threads,
                           uint64_t slot)
{
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal);
    kernel<<<1, threads, 0, cudaStreamPerThread>>>((const interop_resident_slot *)slot);
    cudaStreamEndCapture(cudaStreamPerThread, &graph);
    return graph;
}

static int build(void *, uint64_t slot, interop_roce_graphs *graphs, interop_error *)
{
    graphs->workload = capture(add_up, 1024, slot);
    graphs->epilogue = capture(keep_if_intact, 1, slot);
    return graphs->workload && graphs->epilogue ? 0 : -EIO;
}

static int tell_sensor(void *, const interop_roce_endpoint *endpoint, interop_error *)
{
    char text[INTEROP_ROCE_ENDPOINT_TEXT_SIZE];
    interop_roce_endpoint_to_json(endpoint, text);
    return puts(text) < 0 || fflush(stdout) ? -EIO : 0;
}

int main()
{
    interop_roce_receiver_request request = {sizeof request, INTEROP_ROCE_RESIDENT};
    request.format.size = FRAME_SIZE;
    request.memory = "cuda:0";
    request.address = "127.0.0.1";
    request.port = INTEROP_ROCE_PORT;
    request.start_sensor = tell_sensor;
    interop_roce_resident_request wish = {sizeof wish};
    wish.build = build;
    wish.frame_limit = FRAMES;
    wish.idle_timeout_ms = 10000;

    interop_error error;
    interop_runtime *runtime = nullptr;
    interop_roce_receiver *receiver = nullptr;
    interop_roce_resident *resident = nullptr;
    unsigned long long sum = 0;
    const bool failed = interop_runtime_create(&runtime, &error) ||
                        interop_roce_receiver_open(runtime, &request, &receiver, &error) ||
                        interop_roce_resident_create(receiver, &wish, &resident, &error) ||
                        interop_roce_resident_start(resident, &error) ||
                        interop_roce_resident_wait(resident, 60000, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    else if (cudaMemcpyFromSymbol(&sum, total, sizeof sum) == cudaSuccess)
        fprintf(stderr, "the bytes of %u frames add up to %llu\n", FRAMES, sum);
    interop_roce_resident_destroy(resident);
    interop_roce_receiver_close(receiver);
    interop_runtime_destroy(runtime);
    return failed;
}
