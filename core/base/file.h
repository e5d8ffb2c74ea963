/* SPDX-License-Identifier: MIT */
/* Reading input: one large text, or the small files of a tree that anyone may have made. */
#ifndef CORE_BASE_FILE_H
#define CORE_BASE_FILE_H

#include <interop/error.h>
#include <stdbool.h>
#include <stddef.h>

#define FILE_MAX_SIZE (64U * 1024 * 1024)

/* Sets *text to the terminated content, for free(). "-" is standard input. May be -EFBIG. */
int file_read_all(const char *path, char **text, size_t *size, struct interop_error *error);

/* Opens a regular file below `directory`, and nothing else that may be there. -1 on failure. */
int file_open_regular(int directory, const char *path);
/* As much of it as fits, terminated. On failure `text` is empty. */
bool file_read_start(int directory, const char *path, char *text, size_t size);
/* The first line of a small file, cleaned by text_clean(). On failure `text` is empty. */
bool file_read_line(const char *path, char *text, size_t size);
/* Whether anything has this name, even a link that leads nowhere. */
bool file_exists(int directory, const char *path);

#endif
