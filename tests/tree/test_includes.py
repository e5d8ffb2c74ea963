# SPDX-License-Identifier: MIT
import unittest

import includes
import programs

SMALL_TREE = {
    "core/base/text.h": "",
    "core/survey/ladder.h": "",
    "core/survey/local.mk": "pkginclude_HEADERS += core/include/interop/survey.h",
    "core/include/interop/interop.h": "",
    "core/include/interop/plugin.h": "",
    "core/include/interop/survey.h": "",
    "vendors/sim/card.h": "",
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
    ("core/report/a.c", "cJSON.h", None),
    ("core/survey/a.c", "cjson/cJSON.h", "uses_cjson_outside_report"),
]


class Includes(programs.TestCase):
    maxDiff = None

    def test_the_tree_keeps_every_rule(self):
        self.assertTrue(any(it.target for it in includes.includes(programs.SOURCE_DIR)))
        self.assertEqual(includes.violations(programs.SOURCE_DIR), [])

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
