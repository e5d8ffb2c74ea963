/* SPDX-License-Identifier: MIT */
/*
 * The ACSCtl lines that grep leaves. Many functions have none, so the line below a heading may
 * belong to a later function whose heading was filtered out.
 */
#include "topology/lspci.h"

#include "base/error.h"
#include "base/macros.h"

/* Whether the text names a function that lspci would print between the two headings. */
static bool skips_function(const struct pci_list *list, const struct lspci_acs_group *group)
{
    const size_t next = pci_lower_bound(list, group->heading->id + 1);
    return next < list->count &&
           (!group->next_heading || list->items[next]->id != group->next_heading->id);
}

static bool has_owner(const struct pci_list *list, const struct lspci_acs_group *group,
                      bool has_whole_tree)
{
    const struct lspci_listing *listing = group->listing;
    if (!group->heading || group->heading->is_lost || group->count != 1)
        return false;
    if (group->is_named || listing->keeps_headings)
        return true;
    /* Nobody greps for several unrelated classes by name. */
    const bool shows_every_heading =
        !listing->loses_lines && listing->classes[COUNT_OF(listing->classes) - 1];
    return (has_whole_tree || shows_every_heading) && !skips_function(list, group);
}

/* A switch's upstream port has no ACS, so that it has no such line is no sign of a cut. */
static void settle_upstream_port(struct pci_function *port, const struct lspci_acs_group *group)
{
    if (group->listing->has_acs && group->next_heading && port->placed && port->depth % 2 == 1 &&
        port->class_code == PCI_CLASS_BRIDGE && !port->role && !port->facts.acs)
        port->facts.acs = INTEROP_ACS_DIRECT;
}

int lspci_assign_acs(const struct pci_list *list, const struct lspci_acs_groups *groups,
                     bool has_whole_tree, struct lspci_summary *summary,
                     struct interop_error *error)
{
    struct lspci_acs_group unowned = {0};
    for (size_t i = 0; i < groups->count; i++) {
        const struct lspci_acs_group *group = groups->items[i];
        struct pci_function *port =
            group->heading && !group->heading->is_lost ? pci_find(list, group->heading->id) : NULL;
        if (port && group->count == 0) {
            settle_upstream_port(port, group);
        } else if (port && has_owner(list, group, has_whole_tree)) {
            if (port->facts.acs && group->acs && port->facts.acs != group->acs)
                return error_set(error, -EINVAL,
                                 "line %zu disagrees with another about the ACS of %s; give the "
                                 "output of one machine at one time",
                                 group->first_line, port->address);
            port->facts.acs = group->acs ? group->acs : port->facts.acs;
        } else {
            unowned.first_line = unowned.count ? unowned.first_line : group->first_line;
            unowned.count += group->count;
            unowned.redirecting += group->redirecting;
        }
    }
    if (unowned.count)
        lspci_add_note(list->arena, summary,
                       "In the ACSCtl lines from line %zu on, %zu of %zu ports redirect, but the "
                       "text does not say which ports they are. The whole output of `sudo lspci "
                       "-vvv` does.",
                       unowned.first_line, unowned.redirecting, unowned.count);
    return 0;
}
