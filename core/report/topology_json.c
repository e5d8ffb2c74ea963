/* SPDX-License-Identifier: MIT */
/* A topology as docs/topology.md describes it. */
#include <interop/report.h>

#include "base/error.h"
#include "report/json.h"

static void add_answer(struct json_node node, const char *key, enum interop_answer answer)
{
    if (answer == INTEROP_ANSWER_UNKNOWN)
        json_add_null(node, key);
    else
        json_add_bool(node, key, answer == INTEROP_ANSWER_YES);
}

static void add_function(struct json_node list, const struct interop_pci_function *function)
{
    const struct json_node node = json_add_object(list, NULL);
    const struct interop_pci_pair *best = function->best_gpu;
    json_add_text(node, "address", function->address);
    json_add_text(node, "kind", interop_device_kind_name(function->kind));
    json_add_text(node, "name", function->name);
    json_add_text(node, "driver", function->driver);
    json_add_text(node, "root_bus", function->root_bus);
    json_add_text(node, "parent", function->parent ? function->parent->address : NULL);
    if (function->numa_node < 0)
        json_add_null(node, "numa_node");
    else
        json_add_number(node, "numa_node", function->numa_node);
    json_add_nonzero(node, "link_width", function->link_width);
    json_add_nonzero(node, "max_link_width", function->max_link_width);
    json_add_nonzero(node, "link_gigatransfers", function->link_gigatransfers);
    json_add_nonzero(node, "bar_bytes", (double)function->bar_bytes);
    json_add_text(node, "acs", interop_acs_name(function->acs));
    json_add_text(node, "iommu", *function->iommu ? function->iommu : "unknown");
    json_add_text(node, "best_gpu",
                  best ? (best->a == function ? best->b : best->a)->address : NULL);
}

static void add_pair(struct json_node list, const struct interop_pci_pair *pair)
{
    const struct json_node node = json_add_object(list, NULL);
    json_add_text(node, "a", pair->a->address);
    json_add_text(node, "b", pair->b->address);
    json_add_text(node, "distance", interop_distance_name(pair->distance));
    json_add_text(node, "acs", interop_acs_name(pair->acs));
    const struct json_node findings = json_add_array(node, "findings");
    for (size_t i = 0; i < pair->finding_count; i++)
        json_add_finding(findings, pair->findings[i]);
}

int interop_topology_to_json(const struct interop_topology *topology, char **json,
                             struct interop_error *error)
{
    if (json)
        *json = NULL;
    if (!topology || !json)
        return error_set(error, -EINVAL, "a topology and a place for its JSON are needed");

    struct json_document document;
    const struct json_node root = json_start(&document);
    json_add_text(root, "schema", INTEROP_TOPOLOGY_SCHEMA);
    add_answer(root, "guest", topology->guest);
    add_answer(root, "container", topology->container);
    struct json_node list = json_add_array(root, "devices");
    for (size_t i = 0; i < topology->device_count; i++)
        json_add_text(list, NULL, topology->devices[i]->address);
    list = json_add_array(root, "functions");
    for (size_t i = 0; i < topology->function_count; i++)
        add_function(list, topology->functions[i]);
    list = json_add_array(root, "pairs");
    for (size_t i = 0; i < topology->pair_count; i++)
        add_pair(list, topology->pairs[i]);
    list = json_add_array(root, "notes");
    for (size_t i = 0; i < topology->note_count; i++)
        json_add_text(list, NULL, topology->notes[i]);
    return json_finish(&document, json, error);
}
