/* SPDX-License-Identifier: MIT */
/* The commands `topology` and `snapshot`. */
#include "probe/commands.h"

#include "common/arguments.h"
#include "common/output.h"
#include "common/terminal.h"
#include "topology/view.h"

#include <errno.h>
#include <interop/report.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ADDRESS_SEPARATORS ", \t\n"

enum {
    FLAG_BETWEEN = FLAG_FIRST_OWN,
    FLAG_FROM,
    FLAG_JSON,
    FLAG_OUTPUT,
    FLAG_POOL_SIZE,
};

struct topology_flags {
    struct interop_topology_request request;
    const char *addresses[INTEROP_TOPOLOGY_MAX_DEVICES + 1];
    size_t address_count;
    const char *output;
    bool json;
};

static const char topology_help[] =
    "Usage: interop-probe topology [FLAG]...\n"
    "Shows where the GPUs, NICs and capture cards sit, and what may break DMA between them.\n"
    "It moves no data and changes no setting.\n"
    "\n"
    "  --from FILE|DIR|-          read a snapshot, or lspci -vvv, -tv or -PP, or a part of one\n"
    "  --between ADDRESS,...      every pair of these PCI functions, such as 19:00.0,1a:00.0\n"
    "  --pool-size BYTES          the frames to pin at once (default one UHD v210 frame)\n"
    "  --json                     write JSON, not a drawing\n"
    "  --output FILE              replace FILE atomically, and leave stdout empty\n"
    "  -h, --help                 show this text\n"
    "\n"
    "Exit status: 0 done, 2 wrong usage or unreadable input, 3 the tool failed.\n";

static const char snapshot_help[] =
    "Usage: interop-probe snapshot DIR\n"
    "Saves what `interop-probe topology --from DIR` needs in a new or empty directory, without\n"
    "serial numbers, memory or network addresses, or host names. Only root can save ACS.\n"
    "\n"
    "Exit status: 0 done, 2 wrong usage, 3 the tool failed.\n";

static void add_addresses(struct topology_flags *flags, char *list)
{
    char *rest = NULL;
    flags->request.addresses = flags->addresses;
    for (const char *address; (address = strtok_r(list, ADDRESS_SEPARATORS, &rest)); list = NULL) {
        if (flags->address_count == INTEROP_TOPOLOGY_MAX_DEVICES)
            fail(STATUS_USAGE, "--between takes at most %u addresses",
                 INTEROP_TOPOLOGY_MAX_DEVICES);
        flags->addresses[flags->address_count++] = address;
    }
}

static void apply(struct topology_flags *flags, int flag, char *value)
{
    switch (flag) {
    case FLAG_BETWEEN:
        add_addresses(flags, value);
        break;
    case FLAG_FROM:
        if (flags->request.path)
            fail(STATUS_USAGE,
                 "--from is given twice; join the files: cat A B | %s topology --from -",
                 program_name());
        flags->request.path = value;
        break;
    case FLAG_OUTPUT:
        flags->output = value;
        break;
    case FLAG_POOL_SIZE:
        flags->request.pool_bytes = parse_number("--pool-size", value, 1, UINT64_C(1) << 50,
                                                 "a number of bytes from 1 to 2^50");
        break;
    default:
        flags->json = true;
    }
}

static void parse_topology_flags(struct topology_flags *flags, int argc, char **argv)
{
    static const struct option known[] = {
        {"between", required_argument, NULL, FLAG_BETWEEN},
        {"from", required_argument, NULL, FLAG_FROM},
        {"help", no_argument, NULL, FLAG_HELP},
        {"json", no_argument, NULL, FLAG_JSON},
        {"output", required_argument, NULL, FLAG_OUTPUT},
        {"pool-size", required_argument, NULL, FLAG_POOL_SIZE},
        {"version", no_argument, NULL, FLAG_VERSION},
        {0},
    };
    *flags = (struct topology_flags){
        .request = {.struct_size = sizeof flags->request, .flags = INTEROP_TOPOLOGY_PARTIAL}};
    for (int flag; (flag = next_flag(argc, argv, known, topology_help)) != FLAG_END;)
        apply(flags, flag, optarg);
    if (optind < argc)
        fail(STATUS_USAGE,
             "unexpected argument '%s'; write --from FILE, or --between ADDRESS,ADDRESS",
             argv[optind]);
    if (flags->request.addresses && flags->address_count < 2)
        fail(STATUS_USAGE, "--between needs two or more addresses, such as 19:00.0,1a:00.0");
}

enum exit_status topology_command(int argc, char **argv)
{
    struct topology_flags flags;
    struct output output;
    struct interop_topology *topology = NULL;
    struct interop_error error;
    char *text = NULL;
    parse_topology_flags(&flags, argc, argv);
    output_prepare(&output, flags.output);
    if (flags.request.path && strcmp(flags.request.path, "-") == 0 && isatty(STDIN_FILENO))
        complain("paste the output of lspci, then press Ctrl-D");
    const int code = interop_topology_read(&flags.request, &topology, &error);
    if (code < 0)
        fail(flags.request.path && code != -ENOMEM ? STATUS_USAGE : status_of_error(code), "%s",
             error.message);
    if (!flags.json)
        text = view_of(topology, flags.address_count > 0, terminal_wants_colour(output.fd));
    else if (interop_topology_to_json(topology, &text, NULL) < 0)
        fail_no_memory();
    const enum exit_status status = output_write(&output, text);
    free(text);
    interop_topology_destroy(topology);
    return status;
}

enum exit_status snapshot_command(int argc, char **argv)
{
    static const struct option known[] = {
        {"help", no_argument, NULL, FLAG_HELP},
        {"version", no_argument, NULL, FLAG_VERSION},
        {0},
    };
    struct interop_error error;
    next_flag(argc, argv, known, snapshot_help);
    if (argc - optind != 1 || !*argv[optind])
        fail(STATUS_USAGE, "snapshot takes one directory, which is new or empty");
    const int code = interop_topology_snapshot(argv[optind], &error);
    if (code == 0)
        return STATUS_DONE;
    complain("%s", error.message);
    const bool is_misnamed = code == -ENOTEMPTY || code == -ENOTDIR || code == -ENOENT ||
                             code == -EACCES || code == -EROFS;
    return is_misnamed ? STATUS_USAGE : STATUS_FAILED;
}
