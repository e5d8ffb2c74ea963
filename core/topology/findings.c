/* SPDX-License-Identifier: MIT */
#include "topology/findings.h"

#include "base/macros.h"

#include <string.h>

#define MEMO_SIZE 8192

struct remembered_finding {
    struct interop_finding finding;
    const struct interop_finding *alone; /* a list of just this one */
    struct evidence evidence;
    char words[];
};

static size_t memo_slot(const struct evidence *evidence)
{
    uint64_t hash = pointer_address(evidence->id) + evidence->seen;
    for (size_t i = 0; i < EVIDENCE_FUNCTIONS && evidence->at[i]; i++)
        hash = (hash ^ evidence->at[i]->id ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash >> 32) % MEMO_SIZE;
}

static const struct remembered_finding *put_in_words(const struct findings *store,
                                                     const struct evidence *evidence)
{
    struct wording wording;
    wording.system = store->system;
    evidence->word(&wording, evidence);
    const size_t message_size = strlen(wording.message) + 1;
    const size_t fix_size = strlen(wording.fix) + 1;
    struct remembered_finding *made =
        arena_allocate(store->arena, sizeof *made + message_size + fix_size);
    if (!made)
        return NULL;
    made->evidence = *evidence;
    made->alone = &made->finding;
    made->finding = (struct interop_finding){
        .id = evidence->id,
        .message = memcpy(made->words, wording.message, message_size),
        .fix = memcpy(made->words + message_size, wording.fix, fix_size),
    };
    return made;
}

const struct interop_finding *const *findings_for(struct findings *store,
                                                  const struct evidence *evidence)
{
    if (!store->memo)
        store->memo = arena_allocate(store->arena, MEMO_SIZE * sizeof(void *));
    if (!store->memo)
        return NULL;
    const struct remembered_finding **known = &store->memo[memo_slot(evidence)];
    if (!*known || memcmp(&(*known)->evidence, evidence, sizeof *evidence) != 0)
        *known = put_in_words(store, evidence);
    return *known ? &(*known)->alone : NULL;
}
