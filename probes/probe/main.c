/* SPDX-License-Identifier: MIT */
/* interop-probe: picks the command that the first argument names. */
#include "probe/commands.h"

#include <string.h>

static const struct command {
    const char *name;
    enum exit_status (*run)(int argc, char **argv);
} commands[] = {
    {"export", export_command},
    {"check-plugin", check_plugin_command},
    {"new-plugin", new_plugin_command},
    {"topology", topology_command},
    {"snapshot", snapshot_command},
    {"collect", collect_command},
    {NULL, survey_command}, /* last: it runs when no other is named */
};

int main(int argc, char **argv)
{
    program_start("interop-probe");
    const struct command *command = commands;
    while (command->name && !(argc > 1 && strcmp(argv[1], command->name) == 0))
        command++;
    const int skipped = command->name ? 1 : 0;
    return (int)command->run(argc - skipped, argv + skipped);
}
