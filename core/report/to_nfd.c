/* SPDX-License-Identifier: MIT */
/* The report as a feature file of Node Feature Discovery. docs/deployment.md lists the labels. */
#include <interop/report.h>

#include "base/error.h"
#include "base/macros.h"
#include "report/advertise.h"
#include "report/timestamp.h"

#include <inttypes.h>
#include <string.h>

/* NFD allows this namespace's children whatever its configuration. */
#define PREFIX "interop.feature.node.kubernetes.io/"
#define MOST_FILE_BYTES 65536
#define MOST_NAME_LENGTH 63
#define MOST_LINE_BYTES 200
#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* Weakest first. */
enum proof {
    PROOF_NONE,
    PROOF_UNVERIFIED,
    PROOF_QUICK,
    PROOF_DELIVERED
};

static const char *const proof_names[] = {
    [PROOF_UNVERIFIED] = "unverified",
    [PROOF_QUICK] = "quick",
    [PROOF_DELIVERED] = "delivered",
};

/* Each gives a label per direction, from the paths between such devices and GPU memory. */
static const struct group {
    const char *name;
    enum interop_device_kind kind; /* INTEROP_DEVICE_OTHER takes every kind */
    bool needs_all;
} groups[] = {
    {"all", INTEROP_DEVICE_OTHER, true},
    {"any", INTEROP_DEVICE_OTHER, false},
    {"card", INTEROP_DEVICE_CAPTURE_CARD, false},
    {"nic", INTEROP_DEVICE_NIC, false},
};

/* The rung that a channel would take, except that a GPU's copy to itself is no RDMA. */
static const struct interop_rung_report *best_rung(const struct interop_path_report *path)
{
    const bool is_own = path_scope(path) == SCOPE_OWN;
    for (size_t i = 0; i < path->rung_count; i++)
        if (path->rungs[i]->enabled && !(is_own && interop_rung_is_rdma(path->rungs[i]->rung)))
            return path->rungs[i];
    return NULL;
}

static enum proof proof_of(const struct interop_report *report,
                           const struct interop_rung_report *enabled)
{
    if (enabled->result != INTEROP_RESULT_DELIVERED)
        return PROOF_UNVERIFIED;
    return report->quick ? PROOF_QUICK : PROOF_DELIVERED;
}

static bool is_loaded(const struct interop_report *report, const char *name)
{
    for (size_t i = 0; i < report->plugin_count; i++)
        if (report->plugins[i]->status == INTEROP_PLUGIN_LOADED &&
            strcmp(report->plugins[i]->name, name) == 0)
            return true;
    return false;
}

/* A failing plugin's devices have no paths. A copy that another file hides loses none. */
static bool may_lack_devices(const struct interop_report *report)
{
    for (size_t i = 0; i < report->plugin_count; i++) {
        const struct interop_plugin_report *plugin = report->plugins[i];
        if (plugin->unrequested)
            continue;
        if (!is_loaded(report, plugin->name) || plugin->condition == INTEROP_CONDITION_FAILED ||
            plugin->condition == INTEROP_CONDITION_DRIVER_TOO_OLD)
            return true;
    }
    return false;
}

static void print_group(FILE *out, const struct interop_report *report, const struct group *group,
                        enum interop_direction direction)
{
    enum proof best = PROOF_NONE;
    enum proof worst = may_lack_devices(report) ? PROOF_NONE : PROOF_DELIVERED;
    for (size_t i = 0; i < report->path_count; i++) {
        const struct interop_path_report *path = report->paths[i];
        if (!path_is_advertised(report, path) || path_scope(path) != SCOPE_GPU ||
            path->direction != direction ||
            (group->kind != INTEROP_DEVICE_OTHER && group->kind != path->device->kind))
            continue;
        const struct interop_rung_report *rung = best_rung(path);
        const enum proof proof =
            rung && interop_rung_is_rdma(rung->rung) ? proof_of(report, rung) : PROOF_NONE;
        best = proof > best ? proof : best;
        worst = proof < worst ? proof : worst;
    }
    const enum proof proof = group->needs_all && worst < best ? worst : best;
    if (proof != PROOF_NONE)
        fprintf(out, PREFIX "gpu-rdma.%s.%s=%s\n", group->name, interop_direction_name(direction),
                proof_names[proof]);
}

/* Whether the id can be told from every other such id once its colon is a hyphen. */
static bool is_plain(const char *id)
{
    id += strspn(id, WORD_CHARACTERS);
    if (*id == ':')
        id += 1 + strspn(id + 1, WORD_CHARACTERS "-");
    return !*id;
}

/* FNV-1a, over the terminator too. Selectors hold these values, so it must never change. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (size_t i = 0, length = strlen(text); i <= length; i++)
        hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* A name that had to be changed or cut ends with a hash, where the others have the direction. */
static void print_path_key(FILE *out, const struct interop_path_report *path)
{
    const char *device = path->device->id;
    const char *memory = path->memory->id;
    const char *direction = interop_direction_name(path->direction);
    char name[MOST_NAME_LENGTH + 1];
    const int length = snprintf(name, sizeof name, "path.%s.%s.%s", device, memory, direction);
    if (length > MOST_NAME_LENGTH || !is_plain(device) || !is_plain(memory)) {
        const uint64_t hash = hash_text(hash_text(UINT64_C(0xcbf29ce484222325), device), memory);
        snprintf(name, sizeof name, "path.%.20s.%.12s.%.7s.%016" PRIx64, device, memory, direction,
                 hash);
    }
    for (char *letter = name; *letter; letter++)
        if (!strchr(WORD_CHARACTERS ".", *letter))
            *letter = '-';
    fprintf(out, PREFIX "%s", name);
}

/* "rdma" stands only where a card or a NIC reaches a GPU. */
static void print_path(FILE *out, const struct interop_report *report,
                       const struct interop_path_report *path)
{
    static const char *const rdma_words[] = {
        [SCOPE_GPU] = "rdma",
        [SCOPE_HOST] = "host",
        [SCOPE_GPU_TO_GPU] = "p2p",
        [SCOPE_OWN] = "own",
    };
    const struct interop_rung_report *rung = best_rung(path);
    print_path_key(out, path);
    if (!rung) {
        fputs("=none\n", out);
        return;
    }
    const bool is_rdma = interop_rung_is_rdma(rung->rung);
    fprintf(out, "=%s%s.%s\n", is_rdma ? rdma_words[path_scope(path)] : "",
            interop_rung_name(rung->rung) + (is_rdma ? strlen("rdma") : 0),
            proof_names[proof_of(report, rung)]);
}

/* NFD ignores a file that is too large, so the last paths give way. */
static void print_paths(FILE *out, const struct interop_report *report)
{
    size_t omitted = 0;
    for (size_t i = 0; i < report->path_count; i++) {
        if (!path_is_advertised(report, report->paths[i]))
            continue;
        if (ftell(out) > MOST_FILE_BYTES - 2 * MOST_LINE_BYTES)
            omitted++;
        else
            print_path(out, report, report->paths[i]);
    }
    if (omitted)
        fprintf(out, PREFIX "paths-omitted=%zu\n", omitted);
}

static void print_labels(FILE *out, const struct interop_report *report, const void *expiry)
{
    fprintf(out, "# +expiry-time=%s\n", (const char *)expiry);
    fprintf(out, PREFIX "probe=%s\n", report_mode(report));
    if (report->passive)
        return;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        print_group(out, report, &groups[i], INTEROP_CAPTURE);
        print_group(out, report, &groups[i], INTEROP_PLAYOUT);
    }
    print_paths(out, report);
}

int interop_report_to_nfd(const struct interop_report *report, uint32_t lifetime_seconds,
                          char **text, struct interop_error *error)
{
    char expiry[TIMESTAMP_SIZE];
    if (text)
        *text = NULL;
    /* Under a malformed expiry, NFD would keep the labels for ever. */
    if (report && !timestamp_format(report->probed_at + lifetime_seconds, expiry))
        return error_set(error, -EINVAL,
                         "the labels would expire outside the years 1970 to 9999; check the clock "
                         "of the machine that was probed");
    return advertise(report, print_labels, expiry, text, error);
}
