/* SPDX-License-Identifier: MIT */
/*
 * Conventions of the whole API.
 *
 * A function that can fail returns 0 or a negative errno. Its last parameter is an optional
 * interop_error, written only on failure. The library never prints, exits or handles signals.
 *
 * A struct that the caller passes starts with struct_size. Zero it, set struct_size to its sizeof,
 * then set what you need: zero means the default for every member, present and future.
 */
#ifndef INTEROP_ERROR_H
#define INTEROP_ERROR_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct interop_error {
    int32_t code;        /* what the function returned */
    int64_t native_code; /* the SDK's or the kernel's own code, or 0 */
    char message[512];   /* what failed and what to do: one line of printable UTF-8 */
};

/* The library's version, "MAJOR.MINOR.PATCH". */
const char *interop_version(void);

#ifdef __cplusplus
}
#endif

#endif
