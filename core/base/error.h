/* SPDX-License-Identifier: MIT */
/* Filling in a caller's interop_error, which may always be NULL. */
#ifndef CORE_BASE_ERROR_H
#define CORE_BASE_ERROR_H

#include <errno.h>
#include <interop/error.h>
#include <stdarg.h>
#include <stddef.h>

#define LARGEST_ERRNO 4095
/* Meant to stay inside the kernel, so libc has no text for it. Some drivers return it anyway. */
#define KERNEL_ENOTSUPP 524

void error_write(struct interop_error *error, int code, int64_t native_code, const char *format,
                 ...) __attribute__((format(printf, 4, 5)));
void error_vwrite(struct interop_error *error, int code, int64_t native_code, const char *format,
                  va_list arguments) __attribute__((format(printf, 4, 0)));

/* Fills the error and yields `code`. A macro, so that analysers see the value. */
#define error_set(error, code, ...) (error_write((error), (code), 0, __VA_ARGS__), (code))
#define error_no_memory(error) error_set((error), -ENOMEM, "out of memory")

/* Appends the text of errno to the message, and returns -errno. */
int error_write_errno(struct interop_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline int error_negative(int code)
{
    return code < 0 ? code : -EIO;
}

#define error_from_errno(error, ...) error_negative(error_write_errno((error), __VA_ARGS__))

/* Keeps the message, and yields another code. */
static inline int error_recode(struct interop_error *error, int code)
{
    if (error)
        error->code = code;
    return code;
}

/* Puts "PREFIX: " before the message. */
void error_prefix(struct interop_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/*
 * For the status of foreign code, which may be positive or come with no message. `reported` is the
 * zeroed error that it was given. Returns 0 or a negative errno, and then `error` describes it.
 */
int error_from_hook(struct interop_error *error, int status, const struct interop_error *reported,
                    const char *hook);

/* Calls a plugin's hook with `...` and an error of its own, and yields as error_from_hook(). */
#define CALL_HOOK(error, table, hook, ...)                                                         \
    __extension__({                                                                                \
        struct interop_error reported_;                                                            \
        reported_.code = 0;                                                                        \
        const int status_ = (table)->hook(__VA_ARGS__, &reported_);                                \
        status_ == 0 ? 0 : error_negative(error_from_hook((error), status_, &reported_, #hook));   \
    })

#endif
