/* SPDX-License-Identifier: MIT */
#include "base/sized.h"

#include "base/error.h"
#include "base/macros.h"

#include <string.h>

int sized_copy(void *copy, size_t copy_size, const void *source, size_t least_size,
               const char *what, struct interop_error *error)
{
    memset(copy, 0, copy_size);
    if (!source)
        return error_set(error, -EINVAL, "%s is NULL", what);
    uint32_t size;
    memcpy(&size, source, sizeof size);
    if (size < least_size)
        return error_set(error, -EINVAL,
                         "%s is too short: its struct_size is %u, under the least of %zu; set it "
                         "to the struct's sizeof",
                         what, size, least_size);
    /* A size that ends inside a member must not leave half a pointer. */
    const size_t whole = least_size + (size - least_size) / sizeof(void *) * sizeof(void *);
    memcpy(copy, source, size >= copy_size ? copy_size : min_u64(whole, copy_size));
    return 0;
}
