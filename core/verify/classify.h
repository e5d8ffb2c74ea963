/* SPDX-License-Identifier: MIT */
/* What kind of fault a mismatch is. */
#ifndef CORE_VERIFY_CLASSIFY_H
#define CORE_VERIFY_CLASSIFY_H

#include "verify/view.h"

/*
 * `found` is how the view differs from the pattern of `nonce`. It reads the planned bytes at most
 * once. What it cannot read or explain is INTEROP_FAULT_CORRUPT.
 */
enum interop_fault_kind classify_mismatch(const struct view *view, uint64_t nonce,
                                          const struct interop_comparison *found);

#endif
