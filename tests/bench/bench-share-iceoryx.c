/* SPDX-License-Identifier: MIT */
/*
 * iceoryx 2 through its C binding, which is found at run time so that the build does not need it.
 */
#include "base/clock.h"
#include "bench/bench-share.h"
#include "bench/bench.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIBRARY "libiceoryx_binding_c.so.2"
#define LOG_ERRORS_ALONE 5

/* Room for any of its options or handles. */
struct storage {
    _Alignas(64) char bytes[4096];
};

typedef void *init_function(void *storage, const char *service, const char *instance,
                            const char *event, const void *options);

static struct {
    void (*iox_set_loglevel)(int level);
    void (*iox_runtime_init)(const char *name);
    void (*iox_pub_options_init)(void *options);
    init_function *iox_pub_init;
    bool (*iox_pub_has_subscribers)(void *publisher);
    int (*iox_pub_loan_chunk)(void *publisher, void **chunk, uint32_t size);
    void (*iox_pub_publish_chunk)(void *publisher, void *chunk);
    void (*iox_sub_options_init)(void *options);
    init_function *iox_sub_init;
    int (*iox_sub_take_chunk)(void *subscriber, void **chunk);
    void (*iox_sub_release_chunk)(void *subscriber, const void *chunk);
} api;

#define LOAD(name) (api.name = (__typeof__(api.name))dlsym(library, #name))

static struct storage options, storage;
static void *port;
static void *chunk;
static pid_t daemon_pid;
static FILE *daemon_output;

static bool load(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    return library && LOAD(iox_set_loglevel) && LOAD(iox_runtime_init) &&
           LOAD(iox_pub_options_init) && LOAD(iox_pub_init) && LOAD(iox_pub_has_subscribers) &&
           LOAD(iox_pub_loan_chunk) && LOAD(iox_pub_publish_chunk) && LOAD(iox_sub_options_init) &&
           LOAD(iox_sub_init) && LOAD(iox_sub_take_chunk) && LOAD(iox_sub_release_chunk);
}

static void run_daemon(const char *settings, int output)
{
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execlp("iox-roudi", "iox-roudi", "--config-file", settings, NULL);
    _exit(EXIT_FAILURE);
}

bool iceoryx_start(void)
{
    char settings[] = "/tmp/interop-roudi-XXXXXX";
    char line[512];
    int output[2] = {-1, -1};
    if (!load())
        return false;
    const int fd = mkstemp(settings);
    bench_require(fd < 0 || pipe(output) != 0, NULL);
    dprintf(fd, "[general]\nversion = 1\n[[segment]]\n[[segment.mempool]]\nsize = %u\ncount = 4\n",
            SHARE_FRAME_BYTES);
    close(fd);
    daemon_pid = share_fork();
    if (daemon_pid == 0)
        run_daemon(settings, output[1]);
    close(output[1]);
    daemon_output = fdopen(output[0], "r");
    bool ready = false;
    while (!ready && fgets(line, sizeof line, daemon_output))
        ready = strstr(line, "ready for clients") != NULL;
    unlink(settings);
    if (!ready)
        iceoryx_stop();
    return ready;
}

void iceoryx_stop(void)
{
    kill(daemon_pid, SIGTERM);
    waitpid(daemon_pid, NULL, 0);
    (void)fclose(daemon_output);
}

static void open_port(const char *name, void (*init_options)(void *), init_function *init)
{
    api.iox_set_loglevel(LOG_ERRORS_ALONE);
    api.iox_runtime_init(name);
    init_options(&options);
    port = init(&storage, "interop", "bench", "frames", &options);
}

static void open_sender(const struct trial *trial)
{
    (void)trial;
    open_port("interop-bench-sender", api.iox_pub_options_init, api.iox_pub_init);
    for (const uint64_t deadline = clock_deadline(SHARE_TIMEOUT_MS);
         !api.iox_pub_has_subscribers(port); clock_sleep_ns(NS_PER_MS))
        bench_require(clock_now_ns() > deadline ? -ETIMEDOUT : 0, NULL);
}

static void prepare(const struct trial *trial)
{
    chunk = NULL;
    api.iox_pub_loan_chunk(port, &chunk, (uint32_t)trial->size);
    bench_require(chunk ? 0 : -ENOMEM, NULL);
}

static uint64_t publish(void)
{
    const uint64_t start = clock_now_ns();
    api.iox_pub_publish_chunk(port, chunk);
    return start;
}

/* Its runtime does that at exit. */
static void close_sender(void)
{
}

static void open_receiver(const struct trial *trial)
{
    (void)trial;
    open_port("interop-bench-receiver", api.iox_sub_options_init, api.iox_sub_init);
}

static void take(const struct trial *trial)
{
    (void)trial;
    for (chunk = NULL; !chunk;)
        api.iox_sub_take_chunk(port, &chunk);
}

static void release(void)
{
    api.iox_sub_release_chunk(port, chunk);
}

const struct contestant iceoryx_contestant = {open_sender,   prepare, publish, close_sender,
                                              open_receiver, take,    release};
