/* SPDX-License-Identifier: MIT */
#include "ipc/rig.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

_Thread_local struct interop_error error;
char rig_directory[64];
char rig_name[96];
struct side near, far;
struct interop_publisher *publisher;

static const struct interop_span whole = {.length = FRAME_SIZE, .stride = FRAME_SIZE, .count = 1};
static int fds_at_start;

static void set_up(void)
{
    snprintf(rig_directory, sizeof rig_directory, "/tmp/interop-test-XXXXXX");
    ck_assert(mkdtemp(rig_directory));
    setenv("XDG_RUNTIME_DIR", rig_directory, 1);
    snprintf(rig_name, sizeof rig_name, "%s/frames", rig_directory);
    fds_at_start = count_open_fds();
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void tear_down(void)
{
    const bool has_driver = strstr(near.memory.id, "cuda") || strstr(far.memory.id, "cuda");
    interop_publisher_destroy(publisher);
    publisher = NULL;
    side_close(&far);
    side_close(&near);
    nftw(rig_directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    if (!has_driver)
        ck_assert_int_eq(count_open_fds(), fds_at_start);
}

TCase *rig_case(Suite *suite, const char *name)
{
    TCase *tests = test_case(suite, name);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    return tests;
}

void rig_open(const char *memory, const char *far_option)
{
    side_open(&near, memory, NULL);
    side_open(&far, memory, far_option);
}

void side_open(struct side *side, const char *memory, const char *option)
{
    *side = (struct side){0};
    must(interop_runtime_create(&side->runtime, &error));
    interop_runtime_set_timeout(side->runtime, PATIENCE_MS);
    must(interop_runtime_set_option(side->runtime, "sim.cards=honest", &error));
    if (option)
        must(interop_runtime_set_option(side->runtime, option, &error));
    must(memory_open(&side->memory, side->runtime, memory, &error));
    memory_open_host(&side->host, side->runtime);
    must(pool_create(&side->locked, &side->host, sizeof *side->notes, 1, 0, &error));
    must(pool_lock(&side->locked, &side->memory, &error));
    side->notes = address_pointer(pool_frame(&side->locked, 0));
    if (side->memory.queue)
        must(side->memory.queue->stream_create(side->memory.handle, &side->stream, &error));
}

void side_close(struct side *side)
{
    if (side->stream)
        side->memory.queue->stream_destroy(side->memory.handle, side->stream);
    pool_destroy(&side->locked);
    memory_close(&side->memory);
    interop_runtime_destroy(side->runtime);
    *side = (struct side){0};
}

void side_close_gate(struct side *side)
{
    must(side->memory.queue->fence_wait(side->memory.handle, side->stream,
                                        (uint32_t *)&side->notes->gate, side->notes->gate + 1,
                                        &error));
}

void side_open_gate(struct side *side)
{
    side->notes->gate++;
}

void side_finish(struct side *side)
{
    const struct memory *memory = &side->memory;
    if (!memory->queue)
        return;
    assert_soon(memory->queue->stream_query(memory->handle, side->stream, NULL) != -EAGAIN);
    must(memory->queue->stream_query(memory->handle, side->stream, &error));
}

int side_publish(struct side *side, struct interop_publisher_request request,
                 struct interop_publisher **made)
{
    request.struct_size = sizeof request;
    request.name = request.name ? request.name : rig_name;
    request.memory = request.memory ? request.memory : side->memory.id;
    request.format.size = request.format.size ? request.format.size : FRAME_SIZE;
    return interop_publisher_create(side->runtime, &request, made, &error);
}

int side_subscribe(struct side *side, struct interop_subscriber_request request,
                   struct interop_subscriber **made)
{
    request.struct_size = sizeof request;
    request.name = request.name ? request.name : rig_name;
    request.memory = request.memory ? request.memory : side->memory.id;
    return interop_subscriber_create(side->runtime, &request, made, &error);
}

struct interop_subscriber *subscribe(enum interop_delivery delivery,
                                     enum interop_share_policy policy)
{
    struct interop_subscriber *made = NULL;
    must(side_subscribe(
        &far, SUBSCRIBER(.delivery = delivery, .policy = policy, .wait_ms = PATIENCE_MS), &made));
    return made;
}

struct interop_share_route route_of(struct interop_subscriber *subscriber)
{
    struct interop_share_route route = {.struct_size = sizeof route};
    must(interop_subscriber_get_route(subscriber, &route, &error));
    return route;
}

struct interop_tensor frame_tensor(uint64_t sequence)
{
    return (struct interop_tensor){.dtype = {INTEROP_DTYPE_UINT, 8, 1},
                                   .rank = 1,
                                   .shape = {FRAME_SIZE},
                                   .sequence = sequence};
}

void side_fill(struct side *side, uint64_t address, uint64_t sequence)
{
    const struct memory *memory = &side->memory;
    if (memory->queue)
        must(memory->queue->fill(memory->handle, side->stream, address, &whole, sequence, &error));
    else
        interop_pattern_fill(address_pointer(address), &whole, sequence);
}

struct interop_buffer *write_frame(struct side *side, struct interop_publisher *owner,
                                   uint64_t sequence)
{
    const struct interop_tensor tensor = frame_tensor(sequence);
    struct interop_buffer *buffer = NULL;
    struct interop_access *access = NULL;
    must(interop_publisher_allocate(owner, PATIENCE_MS, &buffer, &error));
    must(interop_buffer_describe(buffer, &tensor, &error));
    must(interop_buffer_write(buffer, side->memory.id, side->stream, &access, &error));
    side_fill(side, pointer_address(interop_access_pointer(access)), sequence);
    must(interop_access_end(access, &error));
    return buffer;
}

void send_frame(uint64_t sequence)
{
    struct interop_buffer *buffer = write_frame(&near, publisher, sequence);
    must(interop_publisher_publish(publisher, buffer, &error));
    interop_buffer_release(buffer);
}

void send_own(const struct pool *own, uint64_t sequence, void *stream)
{
    struct interop_buffer *buffer = NULL;
    const struct interop_wrap wrap = {sizeof wrap, address_pointer(pool_frame(own, 0)),
                                      .tensor = frame_tensor(sequence), .stream = stream};
    must(interop_publisher_wrap(publisher, &wrap, &buffer, &error));
    must(interop_publisher_publish(publisher, buffer, &error));
    interop_buffer_release(buffer);
}

struct interop_buffer *receive_frame(struct interop_subscriber *subscriber)
{
    struct interop_buffer *buffer = NULL;
    must(interop_subscriber_receive(subscriber, PATIENCE_MS, &buffer, &error));
    return buffer;
}

int side_check(struct side *side, struct interop_buffer *buffer)
{
    const struct memory *memory = &side->memory;
    const uint64_t sequence = interop_buffer_tensor(buffer)->sequence;
    struct interop_comparison *comparison = &side->notes->comparison;
    struct interop_access *access = NULL;
    const int status = interop_buffer_read(buffer, memory->id, side->stream, &access, &error);
    if (status != 0)
        return status;
    void *frame = interop_access_pointer(access);
    comparison->bad_bytes = UINT64_MAX;
    if (memory->queue)
        must(memory->queue->compare(memory->handle, side->stream, pointer_address(frame), &whole,
                                    sequence, comparison, &error));
    else
        interop_pattern_compare(frame, &whole, sequence, comparison);
    return interop_access_end(access, &error);
}

uint64_t side_bad_bytes(struct side *side)
{
    side_finish(side);
    return side->notes->comparison.bad_bytes;
}

void expect_frame(struct interop_buffer *buffer, uint64_t sequence)
{
    ck_assert_uint_eq(interop_buffer_tensor(buffer)->sequence, sequence);
    must(side_check(&far, buffer));
    ck_assert_uint_eq(side_bad_bytes(&far), 0);
    must(interop_buffer_wait(buffer, PATIENCE_MS, &error));
    interop_buffer_release(buffer);
}

pid_t spawn(void (*body)(void *context), void *context)
{
    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child > 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    body(context);
    _exit(EXIT_SUCCESS);
}

void kill_child(pid_t child)
{
    int status = 0;
    kill(child, SIGKILL);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL,
                  "a child ended by itself, with status %#x", (unsigned)status);
}

void join_child(pid_t child)
{
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(status == 0, "a child ended with status %#x", (unsigned)status);
}

void *shared_page(void)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(page != MAP_FAILED);
    return page;
}

void rig_require(int status, const char *call)
{
    if (status == 0)
        return;
    fprintf(stderr, "%s: %s (%d)\n", call, error.message, status);
    ck_abort_msg("%s: %s", call, error.message);
}
