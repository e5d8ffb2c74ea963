/* SPDX-License-Identifier: MIT */
#include "io/kinds.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "io/plugin/listing.h"

#include <string.h>
#include <strings.h>

/* In the order of --help. */
/* clang-format off */
#define KINDS(ROW) \
    ROW(pattern_kind) \
    ROW(testcard_kind) \
    ROW(standard_kind) \
    ROW(file_kind) \
    \
    ROW(device_kind) \
    \
    ROW(roce_kind) \
    \
    ROW(share_kind) \
    \
    ROW(verify_kind) \
    ROW(null_kind)
/* clang-format on */

#define DECLARE(name) extern const struct io_kind name;
#define POINT_TO(name) &(name),
#define NUMBER(name) name##_number,

KINDS(DECLARE)

enum {
    KINDS(NUMBER) BUILT_IN_COUNT
};

static const struct io_kind *const built_in[] = {KINDS(POINT_TO)};

static const struct io_kind *kind_at(struct interop_runtime *runtime, uint32_t index)
{
    if (index < BUILT_IN_COUNT)
        return built_in[index];
    if (!runtime)
        return NULL;
    const struct plugin_kinds *added = plugin_kinds_of(runtime);
    const size_t place = index - BUILT_IN_COUNT;
    return place < added->count ? &added->kinds[place]->kind : NULL;
}

const struct interop_kind *interop_kind_at(struct interop_runtime *runtime, uint32_t index)
{
    const struct io_kind *kind = kind_at(runtime, index);
    return kind ? &kind->about : NULL;
}

static bool opens(const struct interop_kind *kind, const char *name)
{
    const size_t length = strlen(kind->name);
    return strncasecmp(name, kind->name, length) == 0 &&
           (name[length] != '\0') == (kind->argument != NULL);
}

int kind_find(struct interop_runtime *runtime, const char *name, uint32_t role,
              const struct io_kind **kind, struct interop_error *error)
{
    char valid[TEXT_LINE_SIZE] = "";
    if (!runtime || !name)
        return error_set(error, -EINVAL, "the runtime or the name is NULL");
    for (uint32_t i = 0; (*kind = kind_at(runtime, i)); i++) {
        const struct interop_kind *about = &(*kind)->about;
        if (!(about->roles & role))
            continue;
        if (opens(about, name))
            return 0;
        text_append(valid, sizeof valid, ", ", about->name);
        text_append(valid, sizeof valid, "", about->argument ? about->argument : "");
    }
    text_append(valid, sizeof valid, "; ", plugin_kinds_of(runtime)->left_out);
    return error_set(error, -EINVAL, "'%.200s' is not a %s; valid: %s", name,
                     role == INTEROP_ROLE_SOURCE ? "source" : "sink", valid);
}

int interop_kind_find(struct interop_runtime *runtime, const char *name, uint32_t role,
                      const struct interop_kind **kind, struct interop_error *error)
{
    const struct io_kind *found = NULL;
    if (!kind)
        return error_set(error, -EINVAL, "the place for the kind is NULL");
    const int status = kind_find(runtime, name, role, &found, error);
    *kind = status == 0 ? &found->about : NULL;
    return status;
}
