/* SPDX-License-Identifier: MIT */
#include "base/error.h"

#include "base/text.h"
#include "config.h"

#include <stdio.h>
#include <string.h>

const char *interop_version(void)
{
    return PACKAGE_VERSION;
}

static const char *errno_text(int number, char *buffer, size_t size)
{
    return number == KERNEL_ENOTSUPP ? "Operation not supported (ENOTSUPP)"
                                     : strerror_r(number, buffer, size);
}

void error_vwrite(struct interop_error *error, int code, int64_t native_code, const char *format,
                  va_list arguments)
{
    if (!error)
        return;
    text_vformat(error->message, sizeof error->message, format, arguments);
    error->code = code;
    error->native_code = native_code;
}

void error_write(struct interop_error *error, int code, int64_t native_code, const char *format,
                 ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_vwrite(error, code, native_code, format, arguments);
    va_end(arguments);
}

int error_write_errno(struct interop_error *error, const char *format, ...)
{
    const int number = errno > 0 ? errno : EIO;
    char what[sizeof error->message];
    char buffer[128];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(what, sizeof what, format, arguments);
    va_end(arguments);
    error_write(error, -number, number, "%s: %s", what, errno_text(number, buffer, sizeof buffer));
    return -number;
}

void error_prefix(struct interop_error *error, const char *format, ...)
{
    if (!error)
        return;
    char prefix[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    text_format(error->message, sizeof error->message, "%s: %s", prefix, error->message);
}

int error_from_hook(struct interop_error *error, int status, const struct interop_error *reported,
                    const char *hook)
{
    if (status == 0)
        return 0;
    const bool is_errno = status < 0 && status >= -LARGEST_ERRNO;
    const int code = is_errno ? status : -EIO;
    if (!error)
        return code;

    char buffer[128];
    if (reported->code != 0)
        error_write(error, code, reported->native_code, "%.*s", (int)sizeof reported->message,
                    reported->message);
    else if (is_errno)
        error_write(error, code, 0, "%s failed: %s", hook,
                    errno_text(-code, buffer, sizeof buffer));
    else
        error_write(error, code, status, "%s returned %d, which is not a negative errno", hook,
                    status);
    return code;
}
