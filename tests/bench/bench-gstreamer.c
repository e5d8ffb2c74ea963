/* SPDX-License-Identifier: MIT */
/*
 * The elements beside GStreamer's own: shmsink and shmsrc, cudaipcsink and cudaipcsrc, cudaupload.
 * Each end is a process. The producer pushes buffers of whatever pool or allocator is proposed to
 * it, and draws nothing, so only the transport is measured.
 */
#include "bench/bench.h"

#include <dlfcn.h>
#include <gst/gst.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MOST_SAMPLES 4096
#define WARM_UP 30
#define ROUNDS 3
#define DEADLINE_SECONDS 30

#define HD "video/x-raw,format=UYVY,width=1920,height=1080,framerate=60/1"
#define HD_BYTES (1920 * 1080 * 2)
#define UHD_FIELDS ",format=RGBA,width=3840,height=2160,framerate=60/1"
#define UHD_BYTES (3840 * 2160 * 4)

struct run {
    const char *caps;
    guint size;
    const char *producer; /* its last element is the sink */
    const char *consumer; /* or NULL */
    guint frames;
    guint period_us;
};

/* Shared by the two processes. */
static struct results {
    atomic_bool is_publishing;
    atomic_uint received;
    _Atomic double sent_at;
    double cpu_seconds[2];        /* for each frame, of the producer and the consumer */
    double seconds[MOST_SAMPLES]; /* each frame's latency; with no consumer, each push's time */
} * results;

static double now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static GstBusSyncReply end_on_error(GstBus *bus, GstMessage *message, gpointer unused)
{
    (void)bus;
    (void)unused;
    if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_ERROR)
        return GST_BUS_DROP;
    fprintf(stderr, "%s\n", gst_structure_to_string(gst_message_get_structure(message)));
    _exit(EXIT_FAILURE);
}

static GstElement *play(const char *description)
{
    GstElement *bin = gst_parse_bin_from_description_full(description, TRUE, NULL,
                                                          GST_PARSE_FLAG_FATAL_ERRORS, NULL);
    GstElement *pipeline = gst_pipeline_new(NULL);
    if (!bin)
        _exit(EXIT_FAILURE);
    gst_bin_add(GST_BIN(pipeline), bin);
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline), end_on_error, NULL, NULL);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    return bin;
}

static GstBufferPool *negotiate(GstPad *pad, const struct run *run)
{
    GstCaps *caps = gst_caps_from_string(run->caps);
    GstQuery *query = gst_query_new_allocation(caps, TRUE);
    GstBufferPool *pool = NULL;
    GstAllocator *allocator = NULL;
    GstAllocationParams params = {0};
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_pad_send_event(pad, gst_event_new_stream_start("bench"));
    gst_pad_send_event(pad, gst_event_new_caps(caps));
    gst_pad_send_event(pad, gst_event_new_segment(&segment));
    gst_pad_query(pad, query);
    if (gst_query_get_n_allocation_pools(query) > 0)
        gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, NULL);
    if (gst_query_get_n_allocation_params(query) > 0)
        gst_query_parse_nth_allocation_param(query, 0, &allocator, &params);
    pool = pool ? pool : gst_buffer_pool_new();
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, caps, run->size, 0, 0);
    gst_buffer_pool_config_set_allocator(config, allocator, &params);
    if (!gst_buffer_pool_set_config(pool, config) || !gst_buffer_pool_set_active(pool, TRUE))
        _exit(EXIT_FAILURE);
    return pool;
}

static GstPadProbeReturn note_departure(GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
    (void)pad;
    (void)info;
    (void)unused;
    results->sent_at = now(CLOCK_MONOTONIC);
    return GST_PAD_PROBE_OK;
}

static void watch(GstElement *bin, GstPadProbeCallback callback, const struct run *run)
{
    GstPad *pad = gst_element_get_static_pad(gst_bin_get_by_name(GST_BIN(bin), "last"), "sink");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, callback, (gpointer)run, NULL);
}

static void produce(const struct run *run)
{
    GstElement *bin = play(run->producer);
    GstPad *pad = gst_element_get_static_pad(bin, "sink");
    GstBufferPool *pool = negotiate(pad, run);
    double cpu_before = 0;
    guint counted = 0;
    watch(bin, note_departure, run);
    for (guint i = 0; results->received < WARM_UP + run->frames; i++) {
        GstBuffer *buffer = NULL;
        if (gst_buffer_pool_acquire_buffer(pool, &buffer, NULL) != GST_FLOW_OK)
            _exit(EXIT_FAILURE);
        /* Pages that were never written are all one page. */
        if (i < WARM_UP && !run->consumer)
            gst_buffer_memset(buffer, 0, 1, run->size);
        GST_BUFFER_PTS(buffer) = i * GST_MSECOND;
        const double start = now(CLOCK_MONOTONIC);
        if (gst_pad_chain(pad, buffer) != GST_FLOW_OK)
            _exit(EXIT_FAILURE);
        if (!run->consumer)
            results->seconds[results->received++] = now(CLOCK_MONOTONIC) - start;
        results->is_publishing = true;
        if (results->received <= WARM_UP)
            cpu_before = now(CLOCK_PROCESS_CPUTIME_ID);
        else
            counted++;
        g_usleep(run->period_us);
    }
    results->cpu_seconds[0] = (now(CLOCK_PROCESS_CPUTIME_ID) - cpu_before) / counted;
}

static GstPadProbeReturn note_arrival(GstPad *pad, GstPadProbeInfo *info, gpointer context)
{
    static double cpu_before;
    const struct run *run = context;
    const guint number = results->received;
    (void)pad;
    (void)info;
    if (number >= WARM_UP + run->frames)
        return GST_PAD_PROBE_OK;
    results->seconds[number] = now(CLOCK_MONOTONIC) - results->sent_at;
    if (number + 1 == WARM_UP)
        cpu_before = now(CLOCK_PROCESS_CPUTIME_ID);
    if (number + 1 == WARM_UP + run->frames)
        results->cpu_seconds[1] = (now(CLOCK_PROCESS_CPUTIME_ID) - cpu_before) / run->frames;
    results->received++;
    return GST_PAD_PROBE_OK;
}

static void consume(const struct run *run)
{
    while (!results->is_publishing)
        g_usleep(1000);
    watch(play(run->consumer), note_arrival, run);
    pause();
}

/* CUDA does not survive fork(), so this process never starts GStreamer. */
static pid_t spawn(void (*role)(const struct run *run), const struct run *run)
{
    fflush(stdout);
    const pid_t child = fork();
    if (child != 0)
        return child;
    alarm(DEADLINE_SECONDS);
    gst_init(NULL, NULL);
    role(run);
    raise(SIGSTOP);
    _exit(EXIT_FAILURE);
}

/* False if the producer failed. Both are ended here, so that neither sees the other go. */
static bool measure(void (*role)(const struct run *run), const struct run *run)
{
    int status = 0;
    *results = (struct results){0};
    unlink("socket");
    const pid_t children[] = {run->consumer ? spawn(consume, run) : 0, spawn(role, run)};
    waitpid(children[1], &status, WUNTRACED);
    for (size_t i = 0; i < 2; i++)
        if (children[i] > 0 && (i == 0 || WIFSTOPPED(status)) && kill(children[i], SIGKILL) == 0)
            waitpid(children[i], NULL, 0);
    return WIFSTOPPED(status);
}

static double median_of(void (*role)(const struct run *run), const struct run *run)
{
    if (!measure(role, run)) {
        fprintf(stderr, "this failed: %s\n", run->producer);
        exit(EXIT_FAILURE);
    }
    return bench_percentile(results->seconds + WARM_UP, run->frames, 0.5);
}

static void find_elements(const struct run *run)
{
    GError *problem = NULL;
    gst_parse_launch(run->producer, &problem);
    if (problem)
        _exit(EXIT_FAILURE);
}

static bool can_link(const char *description)
{
    return measure(find_elements, &(struct run){.producer = description});
}

#define LAST " name=last sync=false async=false enable-last-sample=false"
#define OUR_SINK "interopsink location=share:bench" LAST
#define OUR_SOURCE "interopsrc location=share:bench"

static void compare_cpu(void)
{
    const struct run runs[] = {
        {HD, HD_BYTES, OUR_SINK, OUR_SOURCE " ! fakesink" LAST, 500, 2000},
        {HD, HD_BYTES, "shmsink socket-path=socket wait-for-connection=false" LAST,
         "shmsrc socket-path=socket is-live=true ! " HD " ! fakesink" LAST, 500, 2000},
    };
    double cpu[2][ROUNDS];
    double latency[2][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < 2; i++) {
            latency[i][round] = median_of(produce, &runs[i]) * 1e6;
            cpu[i][round] = (results->cpu_seconds[0] + results->cpu_seconds[1]) * 1e6;
        }
    }
    bench_print_row("1080p in host memory, CPU a frame", bench_percentile(cpu[0], ROUNDS, 0.5),
                    "us", "shmsink, shmsrc", bench_percentile(cpu[1], ROUNDS, 0.5));
    bench_print_row("1080p in host memory, latency", bench_percentile(latency[0], ROUNDS, 0.5),
                    "us", "shmsink, shmsrc", bench_percentile(latency[1], ROUNDS, 0.5));
}

/* A kernel writes each frame just before it is sent. */
#define ON_GPU "cudaconvert ! video/x-raw(memory:CUDAMemory),format=BGRA ! "

static void compare_latency(const char *name, const char *reader)
{
    static const char *const modes[][2] = {
        {"legacy", "copy"}, {"legacy", "import"}, {"mmap", "copy"}, {"mmap", "import"}};
    g_autofree char *ours = g_strconcat(OUR_SOURCE " ! ", reader, "fakesink" LAST, NULL);
    struct run run = {
        "video/x-raw(memory:CUDAMemory)" UHD_FIELDS, UHD_BYTES, ON_GPU OUR_SINK, ours, 100, 5000};
    const double own = median_of(produce, &run) * 1e6;
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        g_autofree char *sink =
            g_strconcat(ON_GPU "cudaipcsink address=socket ipc-mode=", modes[i][0], LAST, NULL);
        g_autofree char *source = g_strconcat("cudaipcsrc address=socket io-mode=", modes[i][1],
                                              " ! ", reader, "fakesink" LAST, NULL);
        g_autofree char *peer = g_strconcat("cudaipc ", modes[i][0], ", ", modes[i][1], NULL);
        run.producer = sink;
        run.consumer = source;
        bench_print_row(name, own, "us", peer, median_of(produce, &run) * 1e6);
    }
}

static void copy_bare(const struct run *run)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *context = NULL;
    void *host = NULL;
    guint64 device = 0;
#define CALL(name, ...) ((int (*)(__VA_ARGS__))dlsym(driver, name))
    if (!driver || CALL("cuInit", unsigned)(0) ||
        CALL("cuDevicePrimaryCtxRetain", void **, int)(&context, 0) ||
        CALL("cuCtxSetCurrent", void *)(context) ||
        CALL("cuMemAllocHost_v2", void **, size_t)(&host, run->size) ||
        CALL("cuMemAlloc_v2", guint64 *, size_t)(&device, run->size))
        _exit(EXIT_FAILURE);
    int (*copy)(guint64, void *, size_t) = CALL("cuMemcpyHtoD_v2", guint64, void *, size_t);
    for (guint i = 0; i < WARM_UP + run->frames; i++) {
        const double start = now(CLOCK_MONOTONIC);
        if (copy(device, host, run->size) != 0)
            _exit(EXIT_FAILURE);
        results->seconds[i] = now(CLOCK_MONOTONIC) - start;
    }
}

static void compare_upload(void)
{
    const char *name = "UHD from system memory to cuda:0";
    struct run run = {"video/x-raw" UHD_FIELDS, UHD_BYTES, OUR_SINK " memory=cuda:0", NULL, 100, 0};
    const double own = UHD_BYTES / 1e9 / median_of(produce, &run);
    bench_print_row(name, own, "GB/s", "bare pinned copy",
                    UHD_BYTES / 1e9 / median_of(copy_bare, &run));
    run.producer = "cudaupload ! video/x-raw(memory:CUDAMemory) ! fakesink" LAST;
    bench_print_row(name, own, "GB/s", "cudaupload", UHD_BYTES / 1e9 / median_of(produce, &run));
}

static void find_plugin(void)
{
    const char *prefix = g_getenv("INTEROP_PREFIX");
    const char *build = g_getenv("INTEROP_BUILD_DIR");
    g_autofree char *path =
        prefix ? g_build_filename(prefix, "lib/gstreamer-1.0", NULL)
               : g_build_filename(build ? build : ".", "bindings/gstreamer/.libs", NULL);
    g_setenv("GST_PLUGIN_PATH", path, TRUE);
}

int main(void)
{
    g_autofree char *directory = g_dir_make_tmp("interop-XXXXXX", NULL);
    results =
        mmap(NULL, sizeof *results, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    find_plugin();
    if (!directory || chdir(directory) != 0 || results == MAP_FAILED)
        return EXIT_FAILURE;
    g_setenv("XDG_RUNTIME_DIR", directory, TRUE);
    bench_print_machine();
    if (can_link("shmsrc ! interopsink"))
        compare_cpu();
    else
        puts("not measured in host memory: shmsrc or interopsink is missing");
    if (can_link("cudaipcsrc ! cudaconvert ! video/x-raw(memory:CUDAMemory) ! interopsink")) {
        compare_latency("UHD on the GPU, until the buffer is in hand", "");
        compare_latency("UHD on the GPU, until a kernel has read it",
                        "cudascale ! video/x-raw(memory:CUDAMemory),width=64,height=36 ! "
                        "cudadownload ! video/x-raw ! ");
        compare_upload();
    } else {
        puts("not measured on the GPU: that needs one, and a build with GStreamer 1.24 or later");
    }
    g_autofree char *quoted = g_shell_quote(directory);
    g_autofree char *command = g_strconcat("rm -r ", quoted, NULL);
    return g_spawn_command_line_sync(command, NULL, NULL, NULL, NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
}
