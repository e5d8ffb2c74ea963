/* SPDX-License-Identifier: MIT */
/* The memory table, with the bare driver as witness. */
#include "cuda/rig.h"
#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <interop/verify.h>
#include <stdlib.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
#define THREADS 4

#define VMM_FUNCTIONS(REQUIRED, OPTIONAL)                                                          \
    REQUIRED(cuMemRetainAllocationHandle)                                                          \
    REQUIRED(cuMemExportToShareableHandle) REQUIRED(cuMemRelease) OPTIONAL(cuNoSuchFunction)
CUresult cuNoSuchFunction(void);
CUDA_FUNCTION_TABLE(vmm, VMM_FUNCTIONS);

static bool has(uint64_t address, CUpointer_attribute attribute)
{
    uint64_t value = 0;
    return bare.cuPointerGetAttribute(&value, attribute, address) == CUDA_SUCCESS && value != 0;
}

static bool is_locked(const void *host)
{
    return has(pointer_address(host), CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
}

START_TEST(device_and_memory_are_one_gpu)
{
    struct interop_memory_info memory = {.struct_size = sizeof memory};
    struct interop_device_info device = {.struct_size = sizeof device};
    MUST(rig.ops->list(rig.plugin, 0, &memory, &rig_error));
    MUST(rig.registrar->list(rig.plugin, 0, &device, &rig_error));
    ck_assert_str_eq(memory.identity.name, "0");
    ck_assert_uint_eq(strlen(memory.identity.uuid), 40);
    ck_assert_str_eq(memory.identity.uuid, device.identity.uuid);
    ck_assert_uint_eq(device.kind, INTEROP_DEVICE_GPU);
    assert_contains(device.identity.driver, "CUDA 1");
    ck_assert_int_eq(strtol(device.identity.pci_address + 5, NULL, 16),
                     bare_attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID));

    void *none = NULL;
    ck_assert_int_eq(rig.ops->list(rig.plugin, 999, &memory, NULL), -ENOENT);
    ck_assert_int_eq(rig.ops->open(rig.plugin, "999", &none, NULL), -ENODEV);
    ck_assert_int_eq(rig.ops->allocate(rig.memory, 0, 0, &none, &(uint64_t){0}, NULL), -EINVAL);
    ck_assert_int_eq(rig.ops->allocate(rig.memory, MIB << 24, 0, &none, &(uint64_t){0}, NULL),
                     -ENOMEM);
    MUST(rig.ops->flush(rig.memory, &rig_error));
}
END_TEST

static void expect_dmabuf(struct rig_buffer buffer, uint64_t length)
{
    int32_t fd = -1;
    uint64_t offset = 0;
    const uint64_t inner = buffer.address + INTEROP_ALIGNMENT;
    ck_assert_int_eq(
        rig.ops->export_dmabuf(rig.memory, buffer.allocation, inner, 64 * MIB, &fd, &offset, NULL),
        -EINVAL);
    const int status = rig.ops->export_dmabuf(rig.memory, buffer.allocation, inner,
                                              length - INTEROP_ALIGNMENT, &fd, &offset, &rig_error);
    if (!bare_attribute(CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED)) {
        ck_assert_int_eq(status, -EOPNOTSUPP);
        return;
    }
    MUST(status);
    const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    ck_assert_uint_eq(offset, 0);
    ck_assert_uint_eq((uint64_t)lseek(fd, 0, SEEK_END), round_up(length - INTEROP_ALIGNMENT, page));
    ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
    close(fd);
}

static void expect_vmm(uint64_t address, bool shareable)
{
    CUmemGenericAllocationHandle handle = 0;
    int fd = -1;
    bare_load(&vmm_table);
    ck_assert(!vmm.cuNoSuchFunction);
    ck_assert_int_eq(vmm.cuMemRetainAllocationHandle(&handle, address_pointer(address)), 0);
    if (shareable) {
        ck_assert_int_eq(vmm.cuMemExportToShareableHandle(
                             &fd, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0),
                         0);
        close(fd);
    }
    vmm.cuMemRelease(handle);
}

static const struct {
    const char *option;
    uint32_t flags;
    bool vmm;
} allocators[] = {
    {"cuda.allocator=plain", INTEROP_ALLOCATE_DMABUF, false},
    {"cuda.allocator=vmm", INTEROP_ALLOCATE_DMABUF, true},
    {NULL, INTEROP_ALLOCATE_DMABUF | INTEROP_ALLOCATE_SHAREABLE, true},
};

START_TEST(allocations_suit_peers)
{
    rig_close();
    rig_open(allocators[_i].option);
    CUdeviceptr misaligner = 0;
    BARE(cuMemAlloc(&misaligner, 512));
    const uint64_t lengths[] = {1, INTEROP_ALIGNMENT + 1, 5 * MIB + 3};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const struct rig_buffer buffer = rig_allocate(lengths[i], allocators[_i].flags);
        ck_assert_uint_eq(buffer.address % INTEROP_ALIGNMENT, 0);
        BARE(cuMemsetD8(buffer.address, 1, lengths[i]));
        BARE(cuCtxSynchronize());
        if (allocators[_i].vmm)
            expect_vmm(buffer.address, allocators[_i].flags & INTEROP_ALLOCATE_SHAREABLE);
        else
            ck_assert(has(buffer.address, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS));
        if (bare_attribute(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED))
            ck_assert(has(buffer.address, CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE));
        if (lengths[i] > INTEROP_ALIGNMENT)
            expect_dmabuf(buffer, lengths[i]);
        rig_release(buffer);
    }
    BARE(cuMemFree(misaligner));
}
END_TEST

/* `locked_bytes` at the start of the host buffer are locked. */
static void round_trip(uint64_t length, uint64_t locked_bytes)
{
    const struct rig_buffer buffer = rig_allocate(length + 1, 0);
    const struct interop_span span = rig_whole(length);
    uint8_t *host = rig_host(length + 4);
    uint8_t *witness = rig_host(length);
    if (locked_bytes)
        MUST(rig.ops->lock_host(rig.memory, host, locked_bytes, &rig_error));

    interop_pattern_fill(host + 3, &span, interop_pattern_nonce());
    MUST(rig.ops->write(rig.memory, buffer.address + 1, host + 3, length, &rig_error));
    BARE(cuMemcpyDtoH(witness, buffer.address + 1, length));
    ck_assert(memcmp(witness, host + 3, length) == 0);

    interop_pattern_fill(witness, &span, interop_pattern_nonce());
    BARE(cuMemcpyHtoD(buffer.address + 1, witness, length));
    BARE(cuCtxSynchronize());
    MUST(rig.ops->read(rig.memory, buffer.address + 1, host + 3, length, &rig_error));
    ck_assert(memcmp(witness, host + 3, length) == 0);
    ck_assert(host[2] == 0 && host[length + 3] == 0);

    if (locked_bytes)
        rig.ops->unlock_host(rig.memory, host);
    free(witness);
    free(host);
    rig_release(buffer);
}

START_TEST(reads_and_writes_any_host_memory)
{
    const uint64_t lengths[] = {1, 4097, MIB, MIB + 1, 32 * MIB, 67 * MIB + 5};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        round_trip(lengths[i], 0);
        round_trip(lengths[i], lengths[i] + 4);
        round_trip(lengths[i], 4096 < lengths[i] ? 4096 : 0);
    }
}
END_TEST

START_TEST(locks_are_counted)
{
    uint8_t *host = rig_host(2 * MIB);
    MUST(rig.ops->lock_host(rig.memory, host, MIB, &rig_error));
    MUST(rig.ops->lock_host(rig.memory, host, MIB, &rig_error));
    MUST(rig.ops->lock_host(rig.memory, host + 4096, 100, &rig_error));
    ck_assert_int_eq(rig.ops->lock_host(rig.memory, host, 2 * MIB, NULL), -EEXIST);
    rig.ops->unlock_host(rig.memory, host);
    rig.ops->unlock_host(rig.memory, host);
    ck_assert(is_locked(host));
    rig.ops->unlock_host(rig.memory, host + 4096);
    ck_assert(!is_locked(host));

    /* The application's own lock is used, and left alone. */
    BARE(cuMemHostRegister(host, MIB, 0));
    MUST(rig.ops->lock_host(rig.memory, host, MIB, &rig_error));
    rig.ops->unlock_host(rig.memory, host);
    BARE(cuMemHostUnregister(host));
    free(host);
}
END_TEST

/* Runs with no context current. */
static void *work_alone(void *context)
{
    uint64_t *bad_bytes = context;
    const struct interop_span span = rig_whole(3 * MIB);
    const struct rig_buffer buffer = rig_allocate(span.length, 0);
    uint8_t *host = rig_host(span.length);
    for (int round = 0; round < 20; round++) {
        const uint64_t nonce = interop_pattern_nonce();
        struct interop_comparison found;
        MUST(rig.ops->fill(rig.memory, buffer.address, &span, nonce, &rig_error));
        MUST(rig.ops->compare(rig.memory, buffer.address, &span, nonce, &found, &rig_error));
        *bad_bytes += found.bad_bytes;
        MUST(rig.ops->read(rig.memory, buffer.address, host, span.length, &rig_error));
        interop_pattern_compare(host, &span, nonce, &found);
        *bad_bytes += found.bad_bytes;
    }
    free(host);
    rig_release(buffer);
    return NULL;
}

START_TEST(threads_share_the_memory)
{
    pthread_t threads[THREADS];
    uint64_t bad_bytes[THREADS] = {0};
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work_alone, &bad_bytes[i]), 0);
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        ck_assert_uint_eq(bad_bytes[i], 0);
    }
}
END_TEST

Suite *test_suite(void)
{
    bare_require_gpus(1);
    Suite *suite = suite_create("cuda memory");
    TCase *tests = test_case(suite, "memory");
    tcase_add_checked_fixture(tests, rig_setup, rig_teardown);
    tcase_add_test(tests, device_and_memory_are_one_gpu);
    tcase_add_loop_test(tests, allocations_suit_peers, 0, COUNT_OF(allocators));
    tcase_add_test(tests, reads_and_writes_any_host_memory);
    tcase_add_test(tests, locks_are_counted);
    tcase_add_test(tests, threads_share_the_memory);
    return suite;
}
