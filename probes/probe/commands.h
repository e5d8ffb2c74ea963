/* SPDX-License-Identifier: MIT */
/* The commands of interop-probe. Each gets the arguments from its own name on. */
#ifndef PROBES_PROBE_COMMANDS_H
#define PROBES_PROBE_COMMANDS_H

#include "common/program.h"

enum exit_status survey_command(int argc, char **argv);
enum exit_status export_command(int argc, char **argv);
enum exit_status topology_command(int argc, char **argv);
enum exit_status snapshot_command(int argc, char **argv);
enum exit_status collect_command(int argc, char **argv);
enum exit_status check_plugin_command(int argc, char **argv);
enum exit_status new_plugin_command(int argc, char **argv);

#endif
