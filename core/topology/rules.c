/* SPDX-License-Identifier: MIT */
#include "topology/rules.h"

#include "base/macros.h"
#include "topology/link.h"

#include <errno.h>
#include <string.h>

#define PAIR 1U /* the bit of INTEROP_RUNG_NONE */
#define DMABUF (1U << INTEROP_RUNG_RDMA_DMABUF)
#define PEER (1U << INTEROP_RUNG_RDMA_PEER)
#define PINNED (1U << INTEROP_RUNG_PINNED_HOST)
#define STAGED (1U << INTEROP_RUNG_STAGED)
#define RDMA (PAIR | DMABUF | PEER)

#define FAILED (SYMPTOM_LOST | SYMPTOM_REFUSED)
#define QUEUE_BYTES (UINT64_C(1) << 20)

/* One inquiry, as one rule sees it. */
struct hearing {
    struct findings *store;
    const struct system *system;
    const struct inquiry *inquiry;
    const struct span *span;
    const struct rule *rule;
    const struct interop_finding *const *findings;
    size_t count;
};

struct rule {
    const char *id;
    unsigned rungs;
    unsigned symptoms;
    void (*detect)(struct hearing *hearing); /* calls found() for each cause that it sees */
    wording_function *word;
};

static void found(struct hearing *hearing, struct evidence evidence)
{
    evidence.id = hearing->rule->id;
    evidence.word = hearing->rule->word;
    const struct interop_finding *const *alone = findings_for(hearing->store, &evidence);
    if (alone && hearing->count == 0) {
        hearing->findings = alone;
        hearing->count = 1;
    } else if (alone) {
        ARENA_APPEND(hearing->store->arena, hearing->findings, hearing->count, *alone);
    }
}

static bool is_pair(const struct hearing *hearing)
{
    return hearing->inquiry->rung == INTEROP_RUNG_NONE;
}

static bool is_prediction(const struct hearing *hearing)
{
    return hearing->inquiry->symptom == SYMPTOM_UNTRIED;
}

static bool involves_rdma_nic(const struct hearing *hearing)
{
    const struct pci_function *const *ends = hearing->span->ends;
    return is_pair(hearing) ? ends[0]->has_rdma || ends[1]->has_rdma
                            : hearing->inquiry->device_is_nic;
}

/* The end on `side`, if it is a GPU whose memory the other end reaches. */
static const struct pci_function *gpu_peer(const struct hearing *hearing, size_t side)
{
    const struct pci_function *end = hearing->span->ends[side];
    const bool is_peer = end && (side == 1 || is_pair(hearing));
    return is_peer && end->facts.kind == INTEROP_DEVICE_GPU ? end : NULL;
}

static const struct pci_function *nvidia_peer(const struct hearing *hearing)
{
    const struct pci_function *gpu =
        gpu_peer(hearing, 1) ? gpu_peer(hearing, 1) : gpu_peer(hearing, 0);
    return gpu && gpu->vendor == PCI_VENDOR_NVIDIA ? gpu : NULL;
}

static bool kernel_is_old(const struct system *system)
{
    return system->kernel_major &&
           (system->kernel_major < 5 || (system->kernel_major == 5 && system->kernel_minor < 12));
}

/* A NIC needs only one way to a GPU's memory, so a pair is warned only when both are shut. */
static bool has_another_way(const struct hearing *hearing)
{
    const struct system *system = hearing->system;
    const bool lacks_dmabuf = kernel_is_old(system) || system->open_gpu_module == INTEROP_ANSWER_NO;
    return is_pair(hearing) && !(lacks_dmabuf && system->peermem == INTEROP_ANSWER_NO &&
                                 involves_rdma_nic(hearing) && nvidia_peer(hearing));
}

static bool uses_vfio(const struct pci_function *function)
{
    return strcmp(function->facts.driver, "vfio-pci") == 0;
}

/* Kernel drivers map host memory as a matter of course, so there it is only ever a suspicion. */
static void detect_translation(struct hearing *hearing)
{
    if (hearing->inquiry->symptom != SYMPTOM_LOST && !hearing->span->ends[1])
        return;
    for (size_t side = 0; side < (is_pair(hearing) ? 2U : 1U); side++) {
        const struct pci_function *end = hearing->span->ends[side];
        if (end && strncmp(end->facts.iommu, "DMA", 3) == 0 && !uses_vfio(end))
            found(hearing, (struct evidence){.at = {end}});
    }
}

static void detect_vfio(struct hearing *hearing)
{
    const struct pci_function *device = hearing->span->ends[0];
    if (device && uses_vfio(device) && strcmp(device->facts.iommu, "none") != 0)
        found(hearing, (struct evidence){.at = {device}});
}

static void detect_redirection(struct hearing *hearing)
{
    struct evidence evidence = {0};
    size_t count = 0;
    if (hearing->span->acs != INTEROP_ACS_REDIRECTED)
        return;
    SPAN_FOR_EACH(function, hearing->span)
    {
        if (function->facts.acs != INTEROP_ACS_REDIRECTED ||
            !span_obeys_acs_of(hearing->span, function))
            continue;
        evidence.at[count++] = function;
        if (count == EVIDENCE_FUNCTIONS) {
            found(hearing, evidence);
            evidence = (struct evidence){0};
            count = 0;
        }
    }
    if (count)
        found(hearing, evidence);
}

static const struct pci_function *topmost(const struct pci_function *function)
{
    while (pci_parent(function))
        function = pci_parent(function);
    return function;
}

static void detect_host_bridges(struct hearing *hearing)
{
    const struct span *span = hearing->span;
    if (span->distance < INTEROP_DISTANCE_NODE)
        return;
    const size_t low = span->ends[1]->root < span->ends[0]->root;
    found(hearing, (struct evidence){.at = {topmost(span->ends[low]), topmost(span->ends[!low])}});
}

static void detect_no_peermem(struct hearing *hearing)
{
    if (hearing->system->peermem == INTEROP_ANSWER_NO && involves_rdma_nic(hearing) &&
        nvidia_peer(hearing) && !has_another_way(hearing))
        found(hearing, (struct evidence){.at = {nvidia_peer(hearing)}});
}

static bool blames_kernel(const struct hearing *hearing)
{
    return kernel_is_old(hearing->system) && involves_rdma_nic(hearing);
}

static bool blames_module(const struct hearing *hearing)
{
    return hearing->system->open_gpu_module == INTEROP_ANSWER_NO && nvidia_peer(hearing);
}

static void detect_old_kernel(struct hearing *hearing)
{
    if (blames_kernel(hearing) && !has_another_way(hearing))
        found(hearing, (struct evidence){0});
}

static void detect_closed_module(struct hearing *hearing)
{
    if (blames_module(hearing) && !has_another_way(hearing))
        found(hearing, (struct evidence){.at = {nvidia_peer(hearing)}});
}

/* Most machines cannot export host memory, and lose nothing by it. */
static void detect_no_export(struct hearing *hearing)
{
    const struct inquiry *inquiry = hearing->inquiry;
    if (inquiry->memory_refused && !inquiry->memory_is_host && !blames_module(hearing))
        found(hearing, (struct evidence){.name = inquiry->memory_id});
}

static void detect_no_import(struct hearing *hearing)
{
    const struct inquiry *inquiry = hearing->inquiry;
    if (!inquiry->memory_refused && !blames_kernel(hearing) &&
        (inquiry->device_is_nic || !inquiry->memory_is_host))
        found(hearing, (struct evidence){.name = inquiry->device_id});
}

/* GPU drivers pin without regard to the limit, so only a NIC's failure is predicted. */
static void detect_memlock(struct hearing *hearing)
{
    const struct inquiry *inquiry = hearing->inquiry;
    const int32_t code = inquiry->error_code;
    const uint64_t limit = hearing->system->memlock_bytes;
    const bool predicted = is_prediction(hearing) && involves_rdma_nic(hearing) &&
                           (is_pair(hearing) || inquiry->rung == INTEROP_RUNG_PINNED_HOST) &&
                           limit < inquiry->pool_bytes;
    const bool suffered = (code == -ENOMEM || code == -EPERM) && !inquiry->memory_refused &&
                          limit < 2 * inquiry->pool_bytes + QUEUE_BYTES;
    if (hearing->system->memlock_limited == INTEROP_ANSWER_YES && (predicted || suffered))
        found(hearing, (struct evidence){.seen = limit, .needed = inquiry->pool_bytes});
}

/* The driver keeps about 32 MiB of a 256 MiB BAR. */
static void detect_small_bar(struct hearing *hearing)
{
    const uint64_t pool = hearing->inquiry->pool_bytes;
    for (size_t side = 0; side < 2; side++) {
        const struct pci_function *gpu = gpu_peer(hearing, side);
        const uint64_t bar = gpu ? gpu->facts.bar_bytes : 0;
        if (bar && pool > bar - min_u64(bar / 8, UINT64_C(32) << 20))
            found(hearing, (struct evidence){.at = {gpu}, .seen = bar, .needed = pool});
    }
}

static void detect_narrow_link(struct hearing *hearing)
{
    if (hearing->span->ends[1] && pci_same_card(hearing->span->ends[0], hearing->span->ends[1]))
        return;
    SPAN_FOR_EACH(function, hearing->span)
    {
        const uint32_t possible = link_missed_width(function);
        if (possible)
            found(hearing, (struct evidence){.at = {function},
                                             .seen = function->facts.link_width,
                                             .needed = possible});
    }
}

static void detect_low_rate(struct hearing *hearing)
{
    if (hearing->span->ends[0])
        found(hearing, (struct evidence){.at = {hearing->span->ends[0]},
                                         .seen = hearing->inquiry->bytes_per_second,
                                         .needed = hearing->inquiry->needed_per_second});
}

/* clang-format off */
static const struct rule table[] = {
    {"iommu-translating",  RDMA | PINNED, SYMPTOM_UNTRIED | SYMPTOM_LOST,
     detect_translation, word_iommu},
    {"iommu-translating",  RDMA | PINNED, SYMPTOM_LOST,
     detect_vfio, word_vfio},
    {"acs-redirect",       RDMA,          SYMPTOM_UNTRIED | SYMPTOM_SLOW | FAILED,
     detect_redirection, word_acs},
    {"cross-host-bridge",  RDMA,          SYMPTOM_UNTRIED | SYMPTOM_SLOW | FAILED,
     detect_host_bridges, word_host_bridges},
    {"peermem-missing",    PAIR | PEER,   SYMPTOM_UNTRIED | SYMPTOM_REFUSED | SYMPTOM_UNSUPPORTED,
     detect_no_peermem, word_peermem},
    {"dmabuf-unsupported", PAIR | DMABUF, SYMPTOM_UNTRIED | SYMPTOM_UNSUPPORTED,
     detect_old_kernel, word_old_kernel},
    {"dmabuf-unsupported", PAIR | DMABUF, SYMPTOM_UNTRIED | SYMPTOM_UNSUPPORTED,
     detect_closed_module, word_closed_module},
    {"dmabuf-unsupported", DMABUF,        SYMPTOM_UNSUPPORTED,
     detect_no_export, word_no_export},
    {"dmabuf-unsupported", DMABUF,        SYMPTOM_UNSUPPORTED,
     detect_no_import, word_no_import},
    {"memlock-limit",      RDMA | PINNED | STAGED, SYMPTOM_UNTRIED | SYMPTOM_UNAVAILABLE | FAILED,
     detect_memlock, word_memlock},
    {"bar-too-small",      RDMA,          SYMPTOM_UNTRIED | SYMPTOM_REFUSED,
     detect_small_bar, word_bar},
    {"link-degraded",      RDMA | PINNED | STAGED, SYMPTOM_UNTRIED | SYMPTOM_WORKS | SYMPTOM_SLOW,
     detect_narrow_link, word_width},
    {"link-degraded",      RDMA | PINNED, SYMPTOM_SLOW,
     detect_low_rate, word_rate},
};
/* clang-format on */

size_t rules_apply(struct findings *store, const struct inquiry *inquiry,
                   const struct interop_finding *const **findings)
{
    struct hearing hearing = {store, store->system, inquiry, &inquiry->span, table, NULL, 0};
    for (; hearing.rule < table + COUNT_OF(table); hearing.rule++)
        if (hearing.rule->rungs & 1U << inquiry->rung && hearing.rule->symptoms & inquiry->symptom)
            hearing.rule->detect(&hearing);
    *findings = hearing.findings;
    return hearing.count;
}
