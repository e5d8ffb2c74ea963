/* SPDX-License-Identifier: MIT */
/*
 * Where devices sit on PCI, and what on the way between two of them may break or slow peer DMA.
 * Topology explains; only content decides. Nothing here moves data or changes a setting.
 *
 * Every function is thread-safe. The library owns the result's structs, which are immutable, and
 * may add members at their ends. Their strings are printable UTF-8 on one line, and are empty,
 * never NULL, where nothing is known.
 */
#ifndef INTEROP_TOPOLOGY_H
#define INTEROP_TOPOLOGY_H

#include <interop/error.h>
#include <interop/plugin.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_TOPOLOGY_MAX_TEXT_SIZE (64U << 20)
#define INTEROP_TOPOLOGY_MAX_DEVICES 512U

/* A flag of a request: a text that lacks some bridges gives unknown distances, and no failure. */
#define INTEROP_TOPOLOGY_PARTIAL 0x1U

/* A likely cause of a failed or slow path. */
struct interop_finding {
    const char *id;
    const char *message;
    const char *fix;
};

/* Nearest first. */
enum interop_distance {
    INTEROP_DISTANCE_PIX = 1,     /* one switch, or one card */
    INTEROP_DISTANCE_PXB = 2,     /* several switches */
    INTEROP_DISTANCE_PHB = 3,     /* one host bridge */
    INTEROP_DISTANCE_NODE = 4,    /* two host bridges, not known to be in two NUMA nodes */
    INTEROP_DISTANCE_SYS = 5,     /* two NUMA nodes */
    INTEROP_DISTANCE_UNKNOWN = 6, /* only with INTEROP_TOPOLOGY_PARTIAL */
};

/* What Access Control Services do to peer traffic. */
enum interop_acs {
    INTEROP_ACS_UNKNOWN = 0,
    INTEROP_ACS_DIRECT = 1,
    INTEROP_ACS_REDIRECTED = 2,
};

enum interop_answer {
    INTEROP_ANSWER_UNKNOWN = 0,
    INTEROP_ANSWER_NO = 1,
    INTEROP_ANSWER_YES = 2,
};

struct interop_pci_function {
    const char *address;  /* "0000:19:00.0" */
    const char *root_bus; /* "0000:15"; empty if bridges are missing */
    const struct interop_pci_function
        *parent; /* the bridge above; NULL on a root bus, or unknown */
    const char *name;
    const char *driver;
    const char *iommu; /* its group's type, such as "DMA-FQ" or "identity"; or "none" */
    enum interop_device_kind kind;
    enum interop_acs acs;
    int32_t numa_node; /* -1: unknown */
    /* Each of these four is 0 if unknown. */
    uint32_t link_width;
    uint32_t max_link_width;
    double link_gigatransfers; /* per second, now */
    uint64_t bar_bytes;        /* the largest prefetchable BAR */
    /* For a device that is no GPU, its pair with the GPU that is known to be nearest; or NULL. */
    const struct interop_pci_pair *best_gpu;
};

struct interop_pci_pair {
    const struct interop_pci_function *a;
    const struct interop_pci_function *b;
    enum interop_distance distance;
    enum interop_acs acs;
    size_t finding_count;
    const struct interop_finding *const *findings;
};

struct interop_topology {
    enum interop_answer guest; /* a virtual machine's view, which can hide the real switches */
    enum interop_answer container;
    size_t device_count; /* as requested; or the GPUs, the NICs, then the capture cards */
    const struct interop_pci_function *const *devices;
    size_t function_count; /* the devices and the bridges above them, by address */
    const struct interop_pci_function *const *functions;
    size_t pair_count; /* of devices: 0 and 1, 0 and 2, ..., 1 and 2, ... */
    const struct interop_pci_pair *const *pairs;
    size_t note_count; /* what could not be read, and how to get it */
    const char *const *notes;
};

struct interop_topology_request {
    uint32_t struct_size;
    /*
     * At most one source; the default is this machine. `path` is a directory that holds a sysfs
     * tree, a file of text, or "-" for standard input, which is read to its end. The text is the
     * output of lspci, however it was pasted or saved.
     */
    const char *path;
    const void *text;
    size_t text_size;
    /* PCI addresses, ending with NULL. The default is every GPU, NIC and capture card. */
    const char *const *addresses;
    uint64_t pool_bytes; /* what limits and BARs are held against; default: one UHD v210 frame */
    uint64_t flags;
};

/*
 * `request` may be NULL. Release the result with interop_topology_destroy(). Fails with -EINVAL for
 * a bad request or input, -EFBIG past a limit, -ENODEV for an address that is not there, -ENODATA
 * if the bridges above a device are missing, -ENOMEM, or the reason why `path` cannot be read.
 */
int interop_topology_read(const struct interop_topology_request *request,
                          struct interop_topology **topology, struct interop_error *error);
void interop_topology_destroy(struct interop_topology *topology);

/*
 * Saves what interop_topology_read() needs of this machine, and nothing that identifies it, in a
 * new or empty directory. Fails with -ENOTEMPTY, or the reason why it cannot write; what is then
 * left behind is never taken for a snapshot.
 */
int interop_topology_snapshot(const char *directory, struct interop_error *error);

/* "PIX"; "redirected". NULL for a value that does not exist. */
const char *interop_distance_name(enum interop_distance distance);
const char *interop_acs_name(enum interop_acs acs);

#ifdef __cplusplus
}
#endif

#endif
