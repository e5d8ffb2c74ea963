/* SPDX-License-Identifier: MIT */
#include "probe/survey_flags.h"

#include "common/program.h"

#include <stdlib.h>
#include <string.h>

static const struct option known_flags[] = {
    {"json", no_argument, NULL, FLAG_JSON},
    SURVEY_FLAGS,
    {0},
};

/* clang-format off */
static const char help[] =
    "Usage: interop-probe [FLAG]...\n"
    "       interop-probe topology [--from FILE|DIR|-] [--between ADDRESS,ADDRESS,...] [--json]\n"
    "       interop-probe snapshot DIR\n"
    "       interop-probe collect [--output FILE]\n"
    "       interop-probe export nfd|prometheus [--from REPORT] [FLAG]...\n"
    "       interop-probe check-plugin FILE.so\n"
    "       interop-probe new-plugin NAME\n"
    "Tests by content each way that a device can move frames to and from a memory.\n"
    "\n"
    "What to probe:\n"
    "  --device ID                only this device, such as cuda:0; repeatable\n"
    "  --memory ID                only this memory, such as host; repeatable\n"
    "  --direction D              only playout (the device reads) or capture (it writes)\n"
    SETUP_FORMAT_HELP
    "  --quick                    compare 64 KiB of the frame, not all of it\n"
    "  --passive                  list the paths and predict failures; move no data\n"
    "  --drive-outputs            also probe playout that would show on a physical output\n"
    "  --previous REPORT          a device in use keeps its verdicts from this JSON report\n"
    "\n"
    "What to demand:\n"
    "  --require RUNG             exit 1 unless each path enables RUNG or a better one;\n"
    "                             best first: rdma-dmabuf, rdma-peer, pinned-host, staged\n"
    "  --require-verified         enable a rung only if its result is 'delivered'\n"
    "\n"
    "Plugins:\n"
    SETUP_RUNTIME_HELP
    "\n"
    "Output:\n"
    "  --json                     write JSON, not a table\n"
    "  --output FILE              replace FILE atomically, and leave stdout empty\n"
    "  -h, --help                 show this text\n"
    "  --version                  show the version\n"
    "\n"
    "Exit status: 0 done, 1 --require is not met, 2 wrong usage, 3 the tool failed.\n";
/* clang-format on */

static const char *direction_name(unsigned value)
{
    return interop_direction_name(value);
}

static const char *rung_name(unsigned value)
{
    return interop_rung_name(value);
}

/* Returns the list, which ends with NULL, for free(). */
static const char **append(const char **list, const char *item)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    const char **longer = reallocarray(list, count + 2, sizeof *list);
    if (!longer)
        fail_no_memory();
    longer[count] = item;
    longer[count + 1] = NULL;
    return longer;
}

void survey_flags_apply(struct survey_flags *flags, int flag, const char *value)
{
    switch (flag) {
    case FLAG_DEVICE:
        flags->devices = append(flags->devices, value);
        break;
    case FLAG_DIRECTION:
        flags->request.direction = parse_name("--direction", value, direction_name);
        break;
    case FLAG_DRIVE_OUTPUTS:
        flags->request.drive_outputs = true;
        break;
    case FLAG_JSON:
        flags->json = true;
        break;
    case FLAG_MEMORY:
        flags->memories = append(flags->memories, value);
        break;
    case FLAG_OUTPUT:
        flags->output = value;
        break;
    case FLAG_PASSIVE:
        flags->request.passive = true;
        break;
    case FLAG_PREVIOUS:
        flags->previous = value;
        break;
    case FLAG_QUICK:
        flags->request.quick = true;
        break;
    case FLAG_REQUIRE:
        flags->required = parse_name("--require", value, rung_name);
        break;
    case FLAG_REQUIRE_VERIFIED:
        flags->request.require_verified = true;
        break;
    default:
        setup_apply(&flags->setup, flag, value);
    }
}

static _Noreturn void reject_operand(char **argv)
{
    const char *operand = argv[optind];
    for (int i = 1; i < optind; i++)
        if (strcmp(argv[i], "--simulate") == 0)
            fail(STATUS_USAGE, "unexpected argument '%s'; to name cards, write --simulate=%s",
                 operand, operand);
    fail(STATUS_USAGE, "unexpected argument '%s'; --help shows the usage", operand);
}

void survey_flags_start(struct survey_flags *flags)
{
    *flags = (struct survey_flags){.request.struct_size = sizeof flags->request};
    setup_start(&flags->setup);
}

void survey_flags_finish(struct survey_flags *flags, int argc, char **argv)
{
    if (optind < argc)
        reject_operand(argv);
    flags->request.devices = flags->devices;
    flags->request.memories = flags->memories;
    flags->request.format = flags->setup.format;
    flags->request.video = flags->setup.video;
}

void survey_flags_parse(struct survey_flags *flags, int argc, char **argv)
{
    survey_flags_start(flags);
    for (int flag; (flag = next_flag(argc, argv, known_flags, help)) != FLAG_END;)
        survey_flags_apply(flags, flag, optarg);
    survey_flags_finish(flags, argc, argv);
}

void survey_flags_release(struct survey_flags *flags)
{
    free(flags->memories);
    free(flags->devices);
    setup_release(&flags->setup);
}
