/* SPDX-License-Identifier: MIT */
#include "base/sized.h"

#include "base/error.h"
#include "base/macros.h"

#include <string.h>

static uint32_t size_of(const void *sized)
{
    uint32_t size;
    memcpy(&size, sized, sizeof size);
    return size;
}

static int check_size(const void *sized, size_t least_size, const char *what,
                      struct interop_error *error)
{
    if (!sized)
        return error_set(error, -EINVAL, "%s is NULL", what);
    const uint32_t size = size_of(sized);
    if (size < least_size)
        return error_set(error, -EINVAL,
                         "%s is too short: its struct_size is %u, under the least of %zu; set it "
                         "to the struct's sizeof",
                         what, size, least_size);
    return 0;
}

int sized_copy(void *copy, size_t copy_size, const void *source, size_t least_size,
               const char *what, struct interop_error *error)
{
    memset(copy, 0, copy_size);
    const int status = check_size(source, least_size, what, error);
    if (status != 0)
        return status;
    const uint32_t size = size_of(source);
    /* A size that ends inside a member must not leave half a pointer. */
    const size_t whole = least_size + (size - least_size) / sizeof(void *) * sizeof(void *);
    memcpy(copy, source, size >= copy_size ? copy_size : min_u64(whole, copy_size));
    return 0;
}

int sized_fill(void *result, const void *source, size_t source_size, size_t least_size,
               const char *what, struct interop_error *error)
{
    const int status = check_size(result, least_size, what, error);
    if (status != 0)
        return status;
    const uint32_t size = size_of(result);
    memcpy(result, source, min_u64(size, source_size));
    memcpy(result, &size, sizeof size);
    return 0;
}
