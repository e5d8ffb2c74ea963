/* SPDX-License-Identifier: MIT */
/*
 * bench-topology [DUMP]: reading `lspci -vvv`, and ten copies of it in ten PCI domains. The default
 * is the real 517-function dump if it lies beside the tree, else a synthetic one of that size.
 */
#include "bench/bench.h"

#include "base/file.h"
#include "base/macros.h"
#include "topology/pci.h"

#include <interop/report.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COPIES 10
#define EXCERPT_ROOTS 500
#define ROUNDS 21
#define SYNTHETIC_FUNCTIONS 517

struct job {
    struct interop_topology_request request;
    bool to_json;
    size_t pairs;
};

static void read_topology(void *context)
{
    struct job *job = context;
    struct interop_topology *topology = NULL;
    struct interop_error error;
    char *json = NULL;
    bench_require(interop_topology_read(&job->request, &topology, &error), &error);
    if (job->to_json)
        bench_require(interop_topology_to_json(topology, &json, &error), &error);
    job->pairs = topology->pair_count;
    free(json);
    interop_topology_destroy(topology);
}

/* The floor: looking at each byte once. */
static void count_lines(void *context)
{
    struct job *job = context;
    const volatile char *text = job->request.text;
    job->pairs = 0;
    for (size_t i = 0; i < job->request.text_size; i++)
        job->pairs += text[i] == '\n';
}

/* Eight root ports, each with a GPU and a NIC; the rest is on the root buses. */
static void write_synthetic(FILE *out)
{
    for (unsigned i = 0; i < SYNTHETIC_FUNCTIONS; i++) {
        const unsigned bus = i % 8 * 32;
        if (i < 8)
            fprintf(out,
                    "%02x:00.0 PCI bridge: Port\n\tBus: secondary=%02x, subordinate=%02x\n"
                    "\tCapabilities: [40] Express (v2) Root Port\n",
                    bus, bus + 1, bus + 1);
        else if (i < 24)
            fprintf(out, "%02x:00.%u %s controller: Card\n", bus + 1, i / 16,
                    i < 16 ? "3D" : "Ethernet");
        else
            fprintf(out, "%02x:%02x.%u System peripheral: Part\n", bus, 1 + i / 64, i / 8 % 8);
        for (int line = 0; line < 30; line++)
            fputs("\t\tDevCtl:\tCorrErr- NonFatalErr- FatalErr- UnsupReq- RlxdOrd-\n", out);
    }
}

static char *load_dump(const char *named)
{
    const char *tree = getenv("INTEROP_SOURCE_DIR");
    char path[PATH_MAX];
    char *text = NULL;
    size_t size = 0;
    struct interop_error error;
    snprintf(path, sizeof path, "%s/../shared/machines/dell-8gpu.txt", tree ? tree : ".");
    const int status = file_read_all(named ? named : path, &text, &size, &error);
    if (named)
        bench_require(status, &error);
    if (status != 0) {
        FILE *out = open_memstream(&text, &size);
        write_synthetic(out);
        fclose(out);
    }
    printf("Dump: %s, %zu bytes\n", status ? "synthetic" : basename(named ? named : path), size);
    return text;
}

static char *copy_into_domains(const char *text)
{
    char *copies = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&copies, &size);
    for (unsigned domain = 0; domain < COPIES; domain++) {
        for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
            uint64_t id = 0;
            char address[PCI_ADDRESS_SIZE];
            const char *rest = pci_scan_address(line, &id);
            end = strchrnul(line, '\n');
            fputs(rest ? pci_format_address(id + ((uint64_t)domain << 24), address) : "", out);
            rest = rest ? rest : line;
            fprintf(out, "%.*s\n", (int)(end - rest), rest);
        }
    }
    fclose(out);
    return copies;
}

/* As pdsh would print it. */
static char *add_prefix(const char *text)
{
    char *prefixed = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&prefixed, &size);
    for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        fprintf(out, "gpu07: %.*s\n", (int)(end - line), line);
    }
    fclose(out);
    return prefixed;
}

/* A tree through grep, with a branch that has lost its bridge under each root bus. */
static char *write_excerpt(unsigned roots)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    for (unsigned root = 0; root < roots; root++)
        fprintf(out,
                " +-[%04x:00]-+-01.0-[01-04]----00.0-[02-04]--+-00.0-[03]----00.0  NVIDIA GA100\n"
                " |           |                               \\-01.0-[04]----00.0  Mellanox CX5\n"
                " |           |                               +-01.0-[08]----00.0  Mellanox CX5\n",
                root);
    fclose(out);
    return text;
}

static struct job job_for(const char *text, const char *const *addresses, bool to_json)
{
    return (struct job){.request = {.struct_size = sizeof(struct interop_topology_request),
                                    .text = text,
                                    .text_size = strlen(text),
                                    .addresses = addresses},
                        .to_json = to_json};
}

static void race(const char *once, const char *tenfold, const char *const *one_pair)
{
    struct job jobs[] = {
        job_for(once, NULL, false),     job_for(once, NULL, true),
        job_for(once, NULL, false),     job_for(tenfold, NULL, false),
        job_for(once, one_pair, false), job_for(tenfold, one_pair, false),
    };
    struct bench_subject subjects[COUNT_OF(jobs)];
    double ms[COUNT_OF(jobs)];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        subjects[i] = (struct bench_subject){i ? read_topology : count_lines, &jobs[i], 0};
    bench_race(subjects, COUNT_OF(jobs), ROUNDS);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        ms[i] = subjects[i].median_seconds * 1e3;
    printf("Pairs: %zu, and %zu in ten copies\n", jobs[2].pairs, jobs[3].pairs);
    bench_print_row("every pair", ms[2], "ms", "one pass", ms[0]);
    bench_print_row("every pair, as JSON", ms[1], "ms", "one pass", ms[0]);
    bench_print_row("10 copies, every pair", ms[3], "ms", "1 copy", ms[2]);
    bench_print_row("10 copies, one pair", ms[5], "ms", "1 copy", ms[4]);
}

/* Frees both texts. */
static void race_sizes(const char *name, char *once, char *tenfold, const char *const *one_pair)
{
    struct job jobs[] = {job_for(once, one_pair, false), job_for(tenfold, one_pair, false)};
    struct bench_subject subjects[] = {{read_topology, &jobs[0], 0}, {read_topology, &jobs[1], 0}};
    bench_race(subjects, COUNT_OF(jobs), ROUNDS);
    bench_print_row(name, subjects[1].median_seconds * 1e3, "ms", "a tenth",
                    subjects[0].median_seconds * 1e3);
    free(tenfold);
    free(once);
}

int main(int argc, char **argv)
{
    struct interop_topology *topology = NULL;
    struct interop_error error;
    bench_print_machine();
    char *once = load_dump(argc > 1 ? argv[1] : NULL);
    char *tenfold = copy_into_domains(once);
    const struct job first = job_for(once, NULL, false);
    bench_require(interop_topology_read(&first.request, &topology, &error), &error);
    const struct interop_pci_pair *pair = topology->pair_count ? topology->pairs[0] : NULL;
    if (pair) {
        const char *const one_pair[] = {pair->a->address, pair->b->address, NULL};
        race(once, tenfold, one_pair);
        race_sizes("10 copies, prefixed", add_prefix(once), add_prefix(tenfold), one_pair);
    } else {
        fputs("The dump has no two GPUs, NICs or capture cards.\n", stderr);
    }
    race_sizes("a cut tree of 15,000 lines", write_excerpt(EXCERPT_ROOTS),
               write_excerpt(COPIES * EXCERPT_ROOTS),
               (const char *const[]){"03:00.0", "04:00.0", NULL});
    interop_topology_destroy(topology);
    free(tenfold);
    free(once);
    return pair ? 0 : 2;
}
