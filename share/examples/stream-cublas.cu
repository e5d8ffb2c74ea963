/* SPDX-License-Identifier: MIT */
/*
 * Capture, kernels of our own around a cuBLAS call, and playout, queued ahead with one sync at the
 * end. It applies a colour matrix on a real GPU to a simulated card's frames, and checks each.
 *
 *     nvcc stream-cublas.cu $(pkg-config --cflags --libs interop) -lcublas
 */
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cublas_v2.h>
#include <interop/stream.h>
#include <interop/verify.h>
#include <vector>

constexpr const char *GPU = "cuda:0";
constexpr const char *CARD = "sim:honest";
constexpr int FRAMES = 30;
constexpr int PIXELS = 1280 * 720;
constexpr int SAMPLES = PIXELS * 3;
constexpr int THREADS = 256;
/* Column by column. Sums of eighths are exact, so the GPU and the check cannot round apart. */
constexpr float MATRIX[9] = {0.5F, 0.25F, 0.125F, 0.375F, 0.625F, 0.125F, 0.125F, 0.125F, 0.75F};

struct pipeline {
    interop_slot in, out; /* the frames, once the stream has come to them */
    cublasHandle_t cublas;
    float *matrix, *before, *after;
    std::vector<uint8_t> result;
    int checked;
};

static interop_error error;

static void must(int status)
{
    if (status == 0)
        return;
    fprintf(stderr, "stream-cublas: %s (%d)\n", status < 0 ? error.message : "CUDA failed", status);
    exit(EXIT_FAILURE);
}

template <typename To, typename From> static __global__ void convert(To *to, const From *from)
{
    const unsigned i = blockIdx.x * THREADS + threadIdx.x;
    if (i < SAMPLES)
        to[i] = (To)from[i];
}

/* Runs on the stream's thread, and waits for nothing. A CUDA or cuBLAS status fails the stream. */
static int grade(void *cuda_stream, void *user_data, interop_error *)
{
    const pipeline &p = *(pipeline *)user_data;
    const cudaStream_t stream = (cudaStream_t)cuda_stream;
    const int blocks = (SAMPLES + THREADS - 1) / THREADS;
    const float one = 1;
    const float zero = 0;
    convert<<<blocks, THREADS, 0, stream>>>(p.before, (const uint8_t *)p.in.frame->address);
    if (const int status = cublasSetStream(p.cublas, stream))
        return status;
    if (const int status = cublasSgemm(p.cublas, CUBLAS_OP_N, CUBLAS_OP_N, 3, PIXELS, 3, &one,
                                       p.matrix, 3, p.before, 3, &zero, p.after, 3))
        return status;
    convert<<<blocks, THREADS, 0, stream>>>((uint8_t *)p.out.frame->address, p.after);
    return cudaGetLastError();
}

/* The simulated card's frame is the pattern of its number. */
static int check(void *user_data, interop_error *report)
{
    pipeline &p = *(pipeline *)user_data;
    const interop_span all = {0, SAMPLES, 0, 1};
    std::vector<uint8_t> source(SAMPLES);
    interop_pattern_fill(source.data(), &all, p.checked);
    for (int i = 0; i < SAMPLES; i++) {
        const uint8_t *rgb = &source[i - i % 3];
        const float *row = &MATRIX[i % 3];
        if (p.result[i] != (uint8_t)(row[0] * rgb[0] + row[3] * rgb[1] + row[6] * rgb[2])) {
            snprintf(report->message, sizeof report->message, "frame %d is wrong at byte %d",
                     p.checked, i);
            return -EILSEQ;
        }
    }
    p.checked++;
    return 0;
}

static interop_channel *open_channel(interop_runtime *runtime, interop_direction direction)
{
    interop_channel_request request = {sizeof request, direction, CARD, GPU};
    interop_channel *channel = nullptr;
    must(interop_format_parse(&request.format, "1280x720:rgb24", &error));
    must(interop_channel_open(runtime, &request, &channel, &error));
    return channel;
}

static void prepare(pipeline &p)
{
    p.result.resize(SAMPLES);
    must(cublasCreate(&p.cublas));
    must(cudaMalloc(&p.matrix, sizeof MATRIX + 2 * SAMPLES * sizeof(float)));
    must(cudaMemcpy(p.matrix, MATRIX, sizeof MATRIX, cudaMemcpyHostToDevice));
    must(cudaDeviceSynchronize());
    p.before = p.matrix + 9;
    p.after = p.before + SAMPLES;
}

static void queue_frame(interop_stream *stream, interop_channel *input, interop_channel *output,
                        pipeline &p)
{
    must(interop_stream_submit_capture(stream, input, &p.in, &error));
    must(interop_stream_submit_acquire(stream, output, &p.out, &error));
    must(interop_stream_submit_cuda_host_function(stream, grade, &p, &error));
    must(interop_stream_submit_release(stream, &p.in, &error));
    must(interop_stream_submit_copy(stream, interop_place_on_host(p.result.data()),
                                    interop_place_in(&p.out, 0), SAMPLES, &error));
    must(interop_stream_submit_host_function(stream, check, &p, &error));
    must(interop_stream_submit_playout(stream, &p.out, &error));
}

int main()
{
    const interop_context_request request = {sizeof request, 0, GPU};
    interop_runtime *runtime = nullptr;
    interop_context *context = nullptr;
    interop_stream *stream = nullptr;
    pipeline p = {};
    must(interop_runtime_create(&runtime, &error));
    must(interop_runtime_set_option(runtime, "sim.cards=honest", &error));
    must(interop_context_create(runtime, &request, &context, &error));
    must(interop_stream_create(context, nullptr, &stream, &error));
    interop_channel *input = open_channel(runtime, INTEROP_CAPTURE);
    interop_channel *output = open_channel(runtime, INTEROP_PLAYOUT);
    prepare(p);

    for (int frame = 0; frame < FRAMES; frame++)
        queue_frame(stream, input, output, p);
    must(interop_stream_sync(stream, 60000, &error));

    interop_channel_stats stats = {sizeof stats};
    must(interop_channel_get_stats(output, &stats, &error));
    printf("%d frames checked, %d played out over %s\n", p.checked, (int)stats.delivered,
           interop_rung_name(stats.rung));

    must(interop_context_destroy(context, &error));
    interop_channel_close(output);
    interop_channel_close(input);
    must(cublasDestroy(p.cublas));
    must(cudaFree(p.matrix));
    interop_runtime_destroy(runtime);
    return p.checked == FRAMES && stats.delivered == FRAMES ? EXIT_SUCCESS : EXIT_FAILURE;
}
