/* SPDX-License-Identifier: MIT */
#include "topology/rules.h"

#include "base/error.h"
#include "base/macros.h"
#include "topology/chipset.h"
#include "topology/link.h"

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
struct rule_input {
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
    void (*detect)(struct rule_input *input); /* calls found() for each cause that it sees */
    wording_function *word;
};

static void found(struct rule_input *input, struct evidence evidence)
{
    evidence.id = input->rule->id;
    evidence.word = input->rule->word;
    const struct interop_finding *const *alone = findings_for(input->store, &evidence);
    if (alone && input->count == 0) {
        input->findings = alone;
        input->count = 1;
    } else if (alone) {
        ARENA_APPEND(input->store->arena, input->findings, input->count, *alone);
    }
}

static bool is_pair(const struct rule_input *input)
{
    return input->inquiry->rung == INTEROP_RUNG_NONE;
}

static bool is_prediction(const struct rule_input *input)
{
    return input->inquiry->symptom == SYMPTOM_UNTRIED;
}

static bool involves_rdma_nic(const struct rule_input *input)
{
    const struct pci_function *const *ends = input->span->ends;
    return is_pair(input) ? ends[0]->has_rdma || ends[1]->has_rdma : input->inquiry->device_is_nic;
}

/* The end on `side`, if it is a GPU whose memory the other end reaches. */
static const struct pci_function *gpu_peer(const struct rule_input *input, size_t side)
{
    const struct pci_function *end = input->span->ends[side];
    const bool is_peer = end && (side == 1 || is_pair(input));
    return is_peer && end->facts.kind == INTEROP_DEVICE_GPU ? end : NULL;
}

static const struct pci_function *nvidia_peer(const struct rule_input *input)
{
    const struct pci_function *gpu = gpu_peer(input, 1) ? gpu_peer(input, 1) : gpu_peer(input, 0);
    return gpu && gpu->vendor == PCI_VENDOR_NVIDIA ? gpu : NULL;
}

static bool kernel_is_old(const struct system *system)
{
    return system->kernel_major &&
           (system->kernel_major < 5 || (system->kernel_major == 5 && system->kernel_minor < 12));
}

/* A NIC needs only one way to a GPU's memory, so a pair is warned only when both are shut. */
static bool has_another_way(const struct rule_input *input)
{
    const struct system *system = input->system;
    const bool lacks_dmabuf = kernel_is_old(system) || system->open_gpu_module == INTEROP_ANSWER_NO;
    return is_pair(input) && !(lacks_dmabuf && system->peermem == INTEROP_ANSWER_NO &&
                               involves_rdma_nic(input) && nvidia_peer(input));
}

static bool uses_vfio(const struct pci_function *function)
{
    return strcmp(function->facts.driver, "vfio-pci") == 0;
}

/* Kernel drivers map host memory as a matter of course, so there it is only ever a suspicion. */
static void detect_translation(struct rule_input *input)
{
    if (input->inquiry->symptom != SYMPTOM_LOST && !input->span->ends[1])
        return;
    for (size_t side = 0; side < (is_pair(input) ? 2U : 1U); side++) {
        const struct pci_function *end = input->span->ends[side];
        if (end && (end->fault_line || strncmp(end->facts.iommu, "DMA", 3) == 0) && !uses_vfio(end))
            found(input, (struct evidence){.at = {end}});
    }
}

static void detect_vfio(struct rule_input *input)
{
    const struct pci_function *device = input->span->ends[0];
    if (device && uses_vfio(device) && strcmp(device->facts.iommu, "none") != 0)
        found(input, (struct evidence){.at = {device}});
}

static void detect_redirection(struct rule_input *input)
{
    struct evidence evidence = {0};
    size_t count = 0;
    if (input->span->acs != INTEROP_ACS_REDIRECTED)
        return;
    SPAN_FOR_EACH(function, input->span)
    {
        if (function->facts.acs != INTEROP_ACS_REDIRECTED ||
            !span_obeys_acs_of(input->span, function))
            continue;
        evidence.at[count++] = function;
        if (count == EVIDENCE_FUNCTIONS) {
            found(input, evidence);
            evidence = (struct evidence){0};
            count = 0;
        }
    }
    if (count)
        found(input, evidence);
}

static const struct pci_function *topmost(const struct pci_function *function)
{
    while (pci_parent(function))
        function = pci_parent(function);
    return function;
}

static void detect_host_bridges(struct rule_input *input)
{
    const struct span *span = input->span;
    if (span->distance != INTEROP_DISTANCE_NODE && span->distance != INTEROP_DISTANCE_SYS)
        return;
    const size_t low = span->ends[1]->root < span->ends[0]->root;
    found(input, (struct evidence){.at = {topmost(span->ends[low]), topmost(span->ends[!low])}});
}

static bool driver_refused_route(const struct rule_input *input)
{
    return input->inquiry->error_code == -KERNEL_ENOTSUPP && !input->inquiry->memory_is_host &&
           !input->span->top;
}

/* A guest's host bridge is the hypervisor's invention, and says nothing of the real one. */
static void detect_unlisted_chipset(struct rule_input *input)
{
    const struct span *span = input->span;
    if (span->distance == INTEROP_DISTANCE_PHB && input->system->guest != INTEROP_ANSWER_YES &&
        !driver_refused_route(input) && chipset_is_listed(span->ends[0]) == INTEROP_ANSWER_NO)
        found(input, (struct evidence){.at = {span->ends[0]->host_bridge}});
}

static void detect_refused_route(struct rule_input *input)
{
    if (driver_refused_route(input))
        found(input, (struct evidence){.name = input->inquiry->device_id});
}

static void detect_no_peermem(struct rule_input *input)
{
    if (input->system->peermem == INTEROP_ANSWER_NO && involves_rdma_nic(input) &&
        nvidia_peer(input) && !has_another_way(input))
        found(input, (struct evidence){.at = {nvidia_peer(input)}});
}

static bool blames_kernel(const struct rule_input *input)
{
    return kernel_is_old(input->system) && involves_rdma_nic(input);
}

static bool blames_module(const struct rule_input *input)
{
    return input->system->open_gpu_module == INTEROP_ANSWER_NO && nvidia_peer(input);
}

static void detect_old_kernel(struct rule_input *input)
{
    if (blames_kernel(input) && !has_another_way(input))
        found(input, (struct evidence){0});
}

static void detect_closed_module(struct rule_input *input)
{
    if (blames_module(input) && !has_another_way(input))
        found(input, (struct evidence){.at = {nvidia_peer(input)}});
}

/* Most machines cannot export host memory, and lose nothing by it. */
static void detect_no_export(struct rule_input *input)
{
    const struct inquiry *inquiry = input->inquiry;
    if (inquiry->memory_refused && !inquiry->memory_is_host && !blames_module(input))
        found(input, (struct evidence){.name = inquiry->memory_id});
}

static void detect_no_import(struct rule_input *input)
{
    const struct inquiry *inquiry = input->inquiry;
    if (!inquiry->memory_refused && !blames_kernel(input) && !driver_refused_route(input) &&
        (inquiry->device_is_nic || !inquiry->memory_is_host))
        found(input, (struct evidence){.name = inquiry->device_id});
}

/* GPU drivers pin without regard to the limit, so only a NIC's failure is predicted. */
static void detect_memlock(struct rule_input *input)
{
    const struct inquiry *inquiry = input->inquiry;
    const int32_t code = inquiry->error_code;
    const uint64_t limit = input->system->memlock_bytes;
    const bool predicted = is_prediction(input) && involves_rdma_nic(input) &&
                           (is_pair(input) || inquiry->rung == INTEROP_RUNG_PINNED_HOST) &&
                           limit < inquiry->pool_bytes;
    const bool suffered = (code == -ENOMEM || code == -EPERM) && !inquiry->memory_refused &&
                          limit < 2 * inquiry->pool_bytes + QUEUE_BYTES;
    if (input->system->memlock_limited == INTEROP_ANSWER_YES && (predicted || suffered))
        found(input, (struct evidence){.seen = limit, .needed = inquiry->pool_bytes});
}

/* The driver keeps about 32 MiB of a 256 MiB BAR. */
static void detect_small_bar(struct rule_input *input)
{
    const uint64_t pool = input->inquiry->pool_bytes;
    for (size_t side = 0; side < 2; side++) {
        const struct pci_function *gpu = gpu_peer(input, side);
        const uint64_t bar = gpu ? gpu->facts.bar_bytes : 0;
        if (bar && pool > bar - min_u64(bar / 8, UINT64_C(32) << 20))
            found(input, (struct evidence){.at = {gpu}, .seen = bar, .needed = pool});
    }
}

static void detect_narrow_link(struct rule_input *input)
{
    if (input->span->ends[1] && pci_same_card(input->span->ends[0], input->span->ends[1]))
        return;
    SPAN_FOR_EACH(function, input->span)
    {
        const uint32_t possible = link_missed_width(function);
        /* Where bridges are missing, those that are known may be off the way. */
        const bool is_on_the_way = input->span->distance != INTEROP_DISTANCE_UNKNOWN ||
                                   function == input->span->ends[0] ||
                                   function == input->span->ends[1];
        if (possible && is_on_the_way)
            found(input, (struct evidence){.at = {function},
                                           .seen = function->facts.link_width,
                                           .needed = possible});
    }
}

static void detect_low_rate(struct rule_input *input)
{
    if (input->span->ends[0])
        found(input, (struct evidence){.at = {input->span->ends[0]},
                                       .seen = input->inquiry->bytes_per_second,
                                       .needed = input->inquiry->needed_per_second});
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
    {"chipset-unlisted",   RDMA,          SYMPTOM_UNTRIED | SYMPTOM_SLOW | FAILED,
     detect_unlisted_chipset, word_unlisted_chipset},
    {"chipset-unlisted",   DMABUF,        SYMPTOM_UNSUPPORTED | SYMPTOM_UNAVAILABLE | FAILED,
     detect_refused_route, word_refused_route},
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
    struct rule_input input = {store, store->system, inquiry, &inquiry->span, table, NULL, 0};
    for (; input.rule < table + COUNT_OF(table); input.rule++)
        if (input.rule->rungs & 1U << inquiry->rung && input.rule->symptoms & inquiry->symptom)
            input.rule->detect(&input);
    *findings = input.findings;
    return input.count;
}
