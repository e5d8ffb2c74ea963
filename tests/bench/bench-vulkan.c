/* SPDX-License-Identifier: MIT */
/* Vulkan on a GPU: host channels beside a bare copy, and CUDA and back beside bare semaphores. */
#include "../../share/examples/vulkan/gpu.h"
#include "base/macros.h"
#include "bench/bench.h"
#include "cuda/bare.h"

#include <interop/channel.h>
#include <sys/mman.h>

#define FRAME_BYTES BENCH_UHD_V210_BYTES
#define FRAMES 96
#define TRIPS 100
#define TOUCHED 4096
#define PATIENCE_MS 10000

/* clang-format off */
#define TRIP_FUNCTIONS(REQUIRED, OPTIONAL) \
    REQUIRED(cuImportExternalSemaphore) REQUIRED(cuSignalExternalSemaphoresAsync) \
    REQUIRED(cuWaitExternalSemaphoresAsync) REQUIRED(cuMemsetD8Async)
/* clang-format on */
CUDA_FUNCTION_TABLE(trip, TRIP_FUNCTIONS);
#define TRIP(call) bare_check(trip.call, #call)

static struct interop_error error;
#define REQUIRE(call) bench_require(call, &error)

/* ---- Host channels ---- */

struct copies {
    struct interop_channel *channel;
    enum interop_direction direction;
    struct gpu gpu; /* its queue is the copy engine's */
    struct interop_vulkan_buffer host;
    struct interop_vulkan_buffer local;
};

static uint64_t offered(struct interop_channel *channel)
{
    struct interop_channel_stats stats = {.struct_size = sizeof stats};
    REQUIRE(interop_channel_get_stats(channel, &stats, &error));
    return stats.offered;
}

/* A capture channel is full before a run and after it, so a run holds FRAMES transfers. */
static void run_channel(void *context)
{
    const struct copies *self = context;
    const uint64_t goal = offered(self->channel) + FRAMES;
    for (int i = 0; i < FRAMES; i++) {
        const struct interop_frame *frame = NULL;
        REQUIRE(interop_channel_acquire(self->channel, PATIENCE_MS, &frame, &error));
        REQUIRE(self->direction == INTEROP_CAPTURE
                    ? interop_channel_release(self->channel, frame, INTEROP_NO_STREAM, &error)
                    : interop_channel_submit(self->channel, frame, INTEROP_NO_STREAM, 0, &error));
    }
    if (self->direction == INTEROP_PLAYOUT)
        REQUIRE(interop_channel_drain(self->channel, PATIENCE_MS, &error));
    while (offered(self->channel) < goal)
        usleep(20);
}

static void submit_and_wait(const struct gpu *gpu, const VkSubmitInfo *submit)
{
    gpu_check(vkEndCommandBuffer(gpu->commands));
    gpu_check(vkQueueSubmit(gpu->vulkan.queue, 1, submit, gpu->fence));
    if (!submit->pNext)
        gpu_check(vkWaitForFences(gpu->vulkan.device, 1, &gpu->fence, 1, UINT64_C(10000000000)));
}

/* All in one submission, which is the most that the copy engine can do. */
static void run_bare_copies(void *context)
{
    const struct copies *self = context;
    const bool is_up = self->direction == INTEROP_PLAYOUT;
    VkCommandBuffer commands = gpu_begin(&self->gpu);
    for (uint64_t i = 0; i < FRAMES; i++) {
        const uint64_t offset = i % INTEROP_CHANNEL_DEFAULT_DEPTH * FRAME_BYTES;
        vkCmdCopyBuffer(commands, (is_up ? self->host : self->local).buffer,
                        (is_up ? self->local : self->host).buffer, 1,
                        &(VkBufferCopy){is_up ? offset : 0, is_up ? 0 : offset, FRAME_BYTES});
    }
    submit_and_wait(&self->gpu, &(VkSubmitInfo){.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                                .commandBufferCount = 1,
                                                .pCommandBuffers = &commands});
}

static void race_channels(struct interop_runtime *runtime)
{
    struct copies self = {0};
    const struct interop_external_memory pages = {
        .length =
            round_up((uint64_t)INTEROP_CHANNEL_DEFAULT_DEPTH * FRAME_BYTES, INTEROP_ALIGNMENT)};
    struct interop_external_memory host = pages;
    host.host = aligned_alloc(UINT64_C(2) << 20, round_up(pages.length, UINT64_C(2) << 20));
    if (!host.host)
        abort();
    madvise(host.host, host.length, MADV_HUGEPAGE);
    memset(host.host, 1, host.length);
    gpu_create(&self.gpu, VK_QUEUE_TRANSFER_BIT);
    REQUIRE(interop_vulkan_import_host_(&self.gpu.vulkan, &host, &self.host, &error));
    gpu_check(interop_vulkan_make_(&self.gpu.vulkan, FRAME_BYTES, 0, NULL, UINT32_MAX,
                                   VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &self.local));
    for (self.direction = INTEROP_PLAYOUT; self.direction <= INTEROP_CAPTURE; self.direction++) {
        const struct interop_channel_request request = {
            .struct_size = sizeof request,
            .direction = self.direction,
            .device = "vulkan:0",
            .format.size = FRAME_BYTES,
            .rungs = INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST)};
        struct bench_subject subjects[] = {{run_channel, &self, 0}, {run_bare_copies, &self, 0}};
        const double gigabytes = (double)FRAME_BYTES * FRAMES / 1e9;
        REQUIRE(interop_channel_open(runtime, &request, &self.channel, &error));
        bench_race(subjects, COUNT_OF(subjects), 7);
        bench_print_row(self.direction == INTEROP_PLAYOUT ? "pinned-host playout"
                                                          : "pinned-host capture",
                        gigabytes / subjects[0].median_seconds, "GB/s", "bare Vulkan copy",
                        gigabytes / subjects[1].median_seconds);
        interop_channel_close(self.channel);
    }
}

/* ---- CUDA writes, Vulkan writes, and CUDA has waited for that ---- */

struct trips {
    struct gpu gpu;
    struct interop_frame *frame;
    CUstream stream;
    VkBuffer buffer;
    VkDeviceSize offset;
    VkSemaphore semaphore;
    CUexternalSemaphore imported;
    uint64_t value;
};

static void run_mapped_trips(void *context)
{
    struct trips *self = context;
    struct interop_vulkan *vulkan = &self->gpu.vulkan;
    struct interop_vulkan_frame mapped;
    for (int i = 0; i < TRIPS; i++) {
        TRIP(cuMemsetD8Async(self->frame->address, 1, TOUCHED, self->stream));
        REQUIRE(interop_frame_record(self->frame, self->stream, &error));
        REQUIRE(interop_vulkan_begin(vulkan, self->frame, INTEROP_MAPPER_WRITE, &mapped, &error));
        VkCommandBuffer commands = gpu_begin(&self->gpu);
        interop_vulkan_cmd_acquire(vulkan, commands, &mapped);
        vkCmdFillBuffer(commands, self->buffer = mapped.buffer, self->offset = mapped.offset,
                        TOUCHED, 2);
        interop_vulkan_cmd_release(vulkan, commands, &mapped);
        gpu_check(vkEndCommandBuffer(commands));
        REQUIRE(interop_vulkan_submit(vulkan, commands, &mapped, 1, self->gpu.fence, &error));
        REQUIRE(interop_frame_wait(self->frame, self->stream, 0, &error));
        BARE(cuStreamSynchronize(self->stream));
    }
}

static void run_bare_trips(void *context)
{
    struct trips *self = context;
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    for (int i = 0; i < TRIPS; i++) {
        const uint64_t ready = ++self->value;
        const uint64_t done = ++self->value;
        const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS signal = {.params.fence.value = ready};
        const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS wait = {.params.fence.value = done};
        const VkTimelineSemaphoreSubmitInfo values = {
            VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, 1, &ready, 1, &done};
        const VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                     &values,
                                     1,
                                     &self->semaphore,
                                     &stage,
                                     1,
                                     &self->gpu.commands,
                                     1,
                                     &self->semaphore};
        TRIP(cuMemsetD8Async(self->frame->address, 1, TOUCHED, self->stream));
        TRIP(cuSignalExternalSemaphoresAsync(&self->imported, &signal, 1, self->stream));
        vkCmdFillBuffer(gpu_begin(&self->gpu), self->buffer, self->offset, TOUCHED, 2);
        submit_and_wait(&self->gpu, &submit);
        TRIP(cuWaitExternalSemaphoresAsync(&self->imported, &wait, 1, self->stream));
        BARE(cuStreamSynchronize(self->stream));
    }
}

static void race_trips(struct interop_runtime *runtime)
{
    const struct interop_pool_request request = {
        .struct_size = sizeof request, .memory = "cuda:0", .video.size = FRAME_BYTES};
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC handle = {
        .type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD};
    struct interop_mapper_stats stats = {.struct_size = sizeof stats};
    struct interop_pool *pool = NULL;
    struct trips self = {0};
    struct bench_subject subjects[] = {{run_mapped_trips, &self, 0}, {run_bare_trips, &self, 0}};
    struct interop_mapper *mapper = NULL;
    const int status = interop_mapper_create(runtime, request.memory, &mapper, &error);
    interop_mapper_destroy(mapper);
    if (status != 0) {
        printf("The round trip is not measured: %s\n", error.message);
        return;
    }
    REQUIRE(interop_pool_create(runtime, &request, &pool, &error));
    bare_start();
    bare_load(&trip_table);
    gpu_create(&self.gpu, VK_QUEUE_COMPUTE_BIT);
    REQUIRE(interop_vulkan_init(&self.gpu.vulkan, runtime, &error));
    REQUIRE(interop_pool_acquire(pool, 0, &self.frame, &error));
    gpu_check(interop_vulkan_timeline_(&self.gpu.vulkan, &self.semaphore, &handle.handle.fd));
    TRIP(cuImportExternalSemaphore(&self.imported, &handle));
    BARE(cuStreamCreate(&self.stream, CU_STREAM_NON_BLOCKING));
    run_mapped_trips(&self);
    bench_race(subjects, COUNT_OF(subjects), 15);
    bench_print_row("CUDA to Vulkan and back", subjects[0].median_seconds / TRIPS * 1e6, "us",
                    "bare semaphore", subjects[1].median_seconds / TRIPS * 1e6);
    REQUIRE(interop_mapper_get_stats(self.gpu.vulkan.mapper, &stats, &error));
    printf("%llu frames: %llu imports, %llu copies, %llu waits on the host\n",
           (unsigned long long)stats.frames, (unsigned long long)stats.imports,
           (unsigned long long)stats.copies, (unsigned long long)stats.host_waits);
    interop_frame_release(self.frame);
    interop_pool_destroy(pool);
    interop_vulkan_finish(&self.gpu.vulkan);
}

int main(void)
{
    struct interop_runtime *runtime = NULL;
    struct interop_memory *memory = NULL;
    REQUIRE(interop_runtime_create(&runtime, &error));
    if (interop_memory_open(runtime, "vulkan:0", &memory, &error) == 0) {
        printf("3840x2160 v210 and vulkan:0, watchdog on\n");
        race_channels(runtime);
        race_trips(runtime);
    } else {
        printf("Vulkan is not measured: %s\n", error.message);
    }
    interop_memory_close(memory);
    interop_runtime_destroy(runtime);
    return 0;
}
