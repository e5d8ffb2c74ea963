/* SPDX-License-Identifier: MIT */
/* Inputs that are recognised only in order to say what they are, and what to give instead. */
#ifndef CORE_TOPOLOGY_OTHER_FORMS_H
#define CORE_TOPOLOGY_OTHER_FORMS_H

#include <interop/error.h>
#include <stddef.h>

/* Fails with -EINVAL for an archive or a document. */
int other_forms_refuse_binary(const char *bytes, size_t size, struct interop_error *error);
/* Such as "a hex dump of `lspci -x`"; or NULL. */
const char *other_forms_name_text(const void *bytes, size_t size);

#endif
