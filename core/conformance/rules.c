/* SPDX-License-Identifier: MIT */
#include "conformance/rules.h"

const struct rule conformance_rules[] = {
    [RULE_LOADS] = {"loads", SCOPE_SUITE, NULL,
                    "the file has the entry symbol, this ABI, and tables that are large enough to "
                    "hold their required hooks"},
    [RULE_STARTS] = {"starts", SCOPE_SUITE, NULL,
                     "start() and list() succeed, or start() says that the driver or the device is "
                     "missing"},
    [RULE_NO_CRASH] = {"no-crash", SCOPE_SUITE, NULL, "no hook crashes or exits"},
    [RULE_DEADLINES] = {"deadlines", SCOPE_SUITE, NULL,
                        "every wait ends at the request's timeout_ms, with -ETIMEDOUT"},
    [RULE_SILENCE] = {"silence", SCOPE_SUITE, NULL,
                      "a plugin logs through the host; it neither prints nor handles signals"},

    {"table-sizes", SCOPE_FILE, examine_table_sizes,
     "each struct_size is the table's sizeof, and each table has its required hooks"},
    {"listing", SCOPE_UNREADY, examine_unready_plugin,
     "once start() has succeeded, list() fails only past its last entry, with -ENOENT"},
    {"listing", SCOPE_PLUGIN, examine_listing,
     "list() gives the same valid entries each time, and writes nothing past struct_size"},
    {"errors", SCOPE_PLUGIN, examine_errors,
     "open() refuses an unknown name with a negative errno, through host->fail()"},
    {"restart", SCOPE_PLUGIN, examine_restart,
     "several instances can be alive at once, and stop() frees what start() took"},

    {"memory-balance", SCOPE_MEMORY, examine_memory_balance,
     "release(), unlock_host() and close() free what their counterparts took"},
    {"memory-io", SCOPE_MEMORY, examine_memory_io,
     "allocations are aligned, and read() and write() are exact at any offset and length"},
    {"memory-pattern", SCOPE_MEMORY, examine_memory_pattern,
     "fill() and compare() agree with <interop/pattern.h> on any span"},
    {"queue", SCOPE_MEMORY, examine_queue,
     "a stream works in order, and nothing passes a fence before it is signalled"},
    {"memory-checksum", SCOPE_MEMORY, examine_memory_checksum,
     "crc32() is zlib's CRC-32 of every run of every span, in order"},
    {"memory-leaks", SCOPE_MEMORY, examine_memory_leaks,
     "release() gives the device's memory back"},
    {"memory-threads", SCOPE_MEMORY, examine_memory_threads,
     "the memory's hooks may be called from several threads at once"},
    {"share", SCOPE_MEMORY, examine_share,
     "an allocation that is located, exported and mapped shows the same bytes, and each "
     "descriptor stays its caller's"},

    {"sources", SCOPE_KINDS, examine_sources,
     "a source describes and fills its frames, ends a wait when it is cancelled, and close() "
     "frees what open() took"},
    {"sinks", SCOPE_KINDS, examine_sinks,
     "a sink only reads its frames, ends a wait when it is cancelled, and close() frees what "
     "open() took"},

    /* First, or a device that close() leaves busy would pass for one that is in use. */
    {"reopen", SCOPE_ROUTE, examine_reopen,
     "a device can be opened again and again, and close() frees what open() took"},
    {"pin-balance", SCOPE_ROUTE, examine_pin_balance, "unpin() frees what pin() took"},
    {"honest-readback", SCOPE_ROUTE, examine_honest_readback,
     "readback() returns what the device received, and never reads the source buffer"},
    {"delivery", SCOPE_ROUTE, examine_delivery,
     "transfer() moves every byte of the frame, and no other"},
    {"odd-sizes", SCOPE_ROUTE, examine_odd_sizes,
     "open() refuses or changes a frame size that the device cannot move exactly"},
    {"odd-offsets", SCOPE_ROUTE, examine_odd_offsets,
     "readback() is exact at any offset and length"},
    {"dmabuf-offset", SCOPE_ROUTE, examine_dmabuf_offset,
     "pin() honours dmabuf_offset, or refuses the region"},
    {"flow", SCOPE_ROUTE, examine_flow,
     "submitted frames complete in order, poll_fd() says when, and stop() ends the DMA"},
    {"large-frames", SCOPE_ROUTE, examine_large_frames,
     "a frame of more than 4 MiB is moved as exactly as a small one"},
    {"source-intact", SCOPE_ROUTE, examine_source_intact,
     "a playout only reads its frame, which others may share"},
    {"lasting-load", SCOPE_ROUTE, examine_lasting_load,
     "load() copies a frame into the device, and every later transfer delivers it"},

    {"counters", SCOPE_PATH, examine_counters,
     "a completion's counter rises with each frame, dropped ones too, and its time is "
     "CLOCK_MONOTONIC"},
    {"checksums", SCOPE_PATH, examine_checksums,
     "a completion's CRC-32 is of the payload, as the device itself has it"},
    {"read-frame", SCOPE_PATH, examine_read_frame,
     "read_frame() gives the device's own copy of the frame that completed last"},
    {"side-data", SCOPE_PATH, examine_side_data,
     "an input's side data and timecode are valid, and an output takes any, and only reads it"},
    {"schedule", SCOPE_PATH, examine_schedule,
     "a paced output completes one frame in each period, and none before its presentation time"},
    {"standby", SCOPE_PATH, examine_standby,
     "a device with INTEROP_HAS_STANDBY can be probed on a second handle while frames flow"},

    {"errors", SCOPE_UNREACHED, examine_unreached_route,
     "open() and pin() return 0 and a usable reply, or a negative errno through host->fail()"},
    {0},
};
