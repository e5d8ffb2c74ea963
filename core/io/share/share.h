/* SPDX-License-Identifier: MIT */
/* What the two ends of `share:NAME` have in common. */
#ifndef CORE_IO_SHARE_SHARE_H
#define CORE_IO_SHARE_SHARE_H

#include "base/error.h"
#include "io/kind.h"
#include "ipc/protocol/wait.h"

#include <interop/share.h>

extern const struct source_ops share_source_ops;
extern const struct sink_ops share_sink_ops;

/* Gives the failure of opening the code that <interop/io.h> has for it. */
static inline int share_recode_open(int status, struct interop_error *error)
{
    if (status == -EOPNOTSUPP)
        return error_recode(error, -ENOLINK);
    if (status == -EADDRINUSE || status == -EEXIST || status == -ENAMETOOLONG)
        return error_recode(error, -EINVAL);
    return status;
}

static inline enum interop_share_policy share_policy(const struct end *end)
{
    return (enum interop_share_policy)setting_number(&end->settings, "zero-copy", 0);
}

#endif
