/* SPDX-License-Identifier: MIT */
#include "roce/judge.h"

#include "roce/arrival.h"

static struct cpu_judge *cpu_of(struct judge *judge)
{
    return (struct cpu_judge *)judge;
}

void cpu_judge_init(struct cpu_judge *cpu, const struct ring *ring,
                    const struct interop_resident_plan *plan)
{
    cpu->judge.plan = *plan;
    cpu->judge.tables = &cpu->tables;
    cpu->ring = ring;
}

static int arm_page(const struct ring *ring, const struct interop_resident_plan *plan,
                    uint32_t page, struct interop_error *error)
{
    const struct memory *memory = ring_landing(ring)->memory;
    const uint64_t address = ring_landed(ring, page);
    const struct interop_span words = judge_canary_words(plan);
    /* With its padding, the tail is one store. A packet could split several, and pass as whole. */
    const struct interop_span tail = {judge_tail_offset(plan), JUDGE_WORD, JUDGE_WORD, 1};
    const int status =
        words.count ? memory_fill(memory, address, &words, plan->canary_nonce, error) : 0;
    return status ? status : memory_fill(memory, address, &tail, plan->canary_nonce, error);
}

int ring_arm(const struct ring *ring, const struct interop_resident_plan *plan,
             struct interop_error *error)
{
    int status = 0;
    for (uint32_t page = 0; status == 0 && plan->canary_spacing && page < plan->pages; page++)
        status = arm_page(ring, plan, page, error);
    return status;
}

void judge_port_arm(struct judge *judge, uint32_t page)
{
    struct cpu_judge *cpu = cpu_of(judge);
    if (!cpu->failure.code)
        arm_page(cpu->ring, &judge->plan, page, &cpu->failure);
}

struct judge_metadata judge_port_metadata(struct judge *judge, uint32_t page)
{
    struct cpu_judge *cpu = cpu_of(judge);
    struct interop_roce_metadata metadata;
    uint8_t bytes[INTEROP_ROCE_METADATA_SIZE] = {0};
    if (!cpu->failure.code)
        arrival_read_metadata(cpu->ring, page, bytes, &cpu->failure);
    metadata_decode(&metadata, bytes);
    return metadata_for_judge(&metadata);
}

uint64_t judge_port_word(struct judge *judge, uint32_t page, uint64_t offset)
{
    struct cpu_judge *cpu = cpu_of(judge);
    uint64_t word = 0;
    if (!cpu->failure.code)
        memory_read(ring_landing(cpu->ring)->memory, ring_landed(cpu->ring, page) + offset, &word,
                    sizeof word, &cpu->failure);
    return word;
}

static struct interop_comparison compare(struct judge *judge, uint32_t page,
                                         struct interop_span span)
{
    struct cpu_judge *cpu = cpu_of(judge);
    struct interop_comparison found = {0};
    if (!cpu->failure.code && span.count)
        memory_compare(ring_landing(cpu->ring)->memory, ring_landed(cpu->ring, page), &span,
                       judge->plan.canary_nonce, &found, &cpu->failure);
    return found;
}

bool judge_port_tail_gone(struct judge *judge, uint32_t page)
{
    return compare(judge, page, judge_canary_tail(&judge->plan)).bad_bytes > 0;
}

bool judge_port_canaries_gone(struct judge *judge, uint32_t page)
{
    return judge_port_tail_gone(judge, page) &&
           compare(judge, page, judge_canary_words(&judge->plan)).intact_words == 0;
}

bool judge_port_has_strays(struct judge *judge, uint32_t page)
{
    const struct interop_span words = judge_canary_words(&judge->plan);
    const bool tail_is_gone = judge_port_tail_gone(judge, page);
    const struct interop_comparison found = compare(judge, page, words);
    if (found.intact_words == 0)
        return false;
    const uint64_t first = found.first_intact_offset;
    if (!tail_is_gone && first / words.stride + found.intact_words == words.count)
        return false;
    /* A frame that is arriving in order may have overtaken the comparison. */
    return compare(judge, page, (struct interop_span){first, JUDGE_WORD, JUDGE_WORD, 1})
               .intact_words > 0;
}
