# SPDX-License-Identifier: MIT
import unittest

import includes
import programs

SMALL_TREE = {
    "core/base/text.h": "",
    "core/ipc/buffer/fence.h": "",
    "core/ipc/publisher/leases.h": "",
    "core/survey/ladder.h": "",
    "core/survey/local.mk": "pkginclude_HEADERS += core/include/interop/survey.h",
    "core/include/interop/interop.h": "",
    "core/include/interop/plugin.h": "",
    "core/include/interop/survey.h": "",
    "vendors/sim/card.h": "",
    "bindings/gstreamer/caps.h": "",
}

# A file, what it includes, and the rule that this breaks.
CASES = [
    ("core/survey/a.c", "base/text.h", None),
    ("core/base/a.c", "interop/plugin.h", None),
    ("core/base/a.c", "survey/ladder.h", "points_up"),
    ("core/base/a.c", "../survey/ladder.h", "points_up"),
    ("core/base/a.c", "interop/survey.h", "points_up"),
    ("core/roce/a.c", "interop/interop.h", "points_up"),
    ("core/roce/a.c", "vendors/sim/card.h", "points_up"),
    ("core/ipc/publisher/a.c", "ipc/buffer/fence.h", None),
    ("core/ipc/transport/a.c", "ipc/buffer/fence.h", "breaks_the_layers_of_ipc"),
    ("core/ipc/subscriber/a.c", "ipc/publisher/leases.h", "breaks_the_layers_of_ipc"),
    ("core/ipc/a.c", "stdio.h", "breaks_the_layers_of_ipc"),
    ("core/misc/a.c", "stdio.h", "is_in_no_layer"),
    ("core/include/interop/a.h", "base/text.h", "shows_internals"),
    ("core/memory/a.c", "cuda.h", "names_a_vendor"),
    ("core/roce/a.c", "infiniband/verbs.h", "names_a_vendor"),
    ("core/channel/a.c", "linux/videodev2.h", "names_a_vendor"),
    ("vendors/sim/a.c", "card.h", None),
    ("vendors/cuda/a.c", "interop/plugin.h", None),
    ("vendors/cuda/a.cu", "interop/survey.h", "leaves_the_plugin_api"),
    ("vendors/cuda/a.c", "base/text.h", "leaves_the_plugin_api"),
    ("vendors/cuda/a.c", "../sim/card.h", "leaves_the_plugin_api"),
    ("probes/probe/a.c", "interop/survey.h", None),
    ("probes/worker/a.c", "survey/ladder.h", None),
    ("probes/probe/a.c", "base/text.h", "leaves_the_public_api"),
    ("bindings/gstreamer/a.c", "interop/survey.h", None),
    ("bindings/gstreamer/a.c", "caps.h", None),
    ("bindings/gstreamer/a.c", "base/text.h", "leaves_the_public_api"),
    ("bindings/python/a.c", "../gstreamer/caps.h", "leaves_the_public_api"),
    ("core/report/a.c", "cJSON.h", None),
    ("core/survey/a.c", "cjson/cJSON.h", "uses_cjson_outside_report"),
]


class Includes(programs.TestCase):
    maxDiff = None

    def test_the_tree_keeps_every_rule(self):
        self.assertTrue(any(it.target for it in includes.includes(programs.SOURCE_DIR)))
        self.assertEqual(includes.violations(programs.SOURCE_DIR), [])

    def test_no_modules_of_ipc_need_each_other(self):
        self.assertEqual(includes.circle(programs.SOURCE_DIR, "core/ipc/"), [])
        root = self.scratch()
        (root / "core/ipc").mkdir(parents=True)
        for name, other in ("ab", "bc", "ca"):
            (root / f"core/ipc/{name}.h").write_text("")
            (root / f"core/ipc/{name}.c").write_text(f'#include "{other}.h"\n')
        self.assertEqual(len(set(includes.circle(root, "core/ipc/"))), 3)

    def test_each_rule_catches_its_case_and_no_other(self):
        for source, name, rule in CASES:
            root = self.scratch()
            for path, text in {**SMALL_TREE, source: f'#  include "{name}"\n'}.items():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_text(text)
            self.assertEqual(includes.violations(root), [(source, name, rule)] if rule else [])
        self.assertEqual(len({rule for _, _, rule in CASES if rule}), len(includes.RULES))


if __name__ == "__main__":
    unittest.main()
