/* SPDX-License-Identifier: MIT */
/* Reading a command line. Wrong usage ends the program, naming the cause and what is valid. */
#ifndef PROBES_COMMON_ARGUMENTS_H
#define PROBES_COMMON_ARGUMENTS_H

#include <getopt.h>
#include <stdint.h>

/* The values of getopt's `val`. A program numbers its own flags from FLAG_FIRST_OWN. */
enum common_flag {
    FLAG_END = -1,
    FLAG_HELP = 256,
    FLAG_VERSION,
    FLAG_FORMAT,
    FLAG_FRAME_SIZE,
    FLAG_OPTION,
    FLAG_PLUGIN_DIR,
    FLAG_SIMULATE,
    FLAG_TIMEOUT,
    FLAG_FIRST_OWN,
};

/*
 * Returns the next flag, with its value, never empty, in optarg. At FLAG_END the operands start at
 * optind. FLAG_HELP and -h print `help` and exit, as FLAG_VERSION does with the version.
 */
int next_flag(int argc, char **argv, const struct option *flags, const char *help);

/* A decimal number within its bounds. `expected` describes them: "a number from 1 to 64". */
uint64_t parse_number(const char *flag, const char *text, uint64_t least, uint64_t most,
                      const char *expected);
/* Seconds, such as "2.5", as milliseconds. Above 0, and at most a day. */
uint32_t parse_seconds_as_ms(const char *flag, const char *text);
/* The value that `text` names, in either case. name_of() names 1, 2, ... and then gives NULL. */
unsigned parse_name(const char *flag, const char *text, const char *(*name_of)(unsigned value));

#endif
