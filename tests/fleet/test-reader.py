# SPDX-License-Identifier: MIT
"""export --from: a report reads the same however it was saved, or is refused with the cause."""

import json
import unittest

import fleet
import programs
from fleet import minimal, path


def with_rung(**members):
    report = minimal(path("acme:0"))
    report["paths"][0]["rungs"][0].update(members)
    return report


class Reader(programs.TestCase):
    def test_as_people_save_it(self):
        report = minimal(path("acme:caméra🎥"))
        expected = fleet.export("prometheus", report)
        self.assertIn('device="acme:caméra🎥"', expected)
        report["later"] = report["paths"][0]["later"] = {"simulated": [1, None]}
        report["probed_at"] = "2021-03-01T13:00:00.250+01:00"
        report["paths"][0]["rungs"].reverse()
        text = json.dumps(report, indent=4, sort_keys=True, ensure_ascii=False)
        file = self.scratch() / "saved report.json"
        for encoding in "utf-8", "utf-16-le", "utf-16-be", "utf-32-le":
            for mark in "", "\ufeff":
                file.write_bytes((mark + text.replace("\n", "\r\n") + "\r\n").encode(encoding))
                done = programs.probe("export", "prometheus", "--from", file)
                self.assertEqual((done.stdout, done.stderr), (expected, ""), encoding)

    def assert_refused(self, cases):
        output = self.scratch() / "interop"
        output.write_text("old")
        for cause, report in cases.items():
            text = report if isinstance(report, str) else json.dumps(report)
            done = programs.probe("export", "nfd", "--from=-", "--output", output, input=text)
            self.assertEqual((done.returncode, output.read_text()), (2, "old"), cause)
            self.assertIn(cause, done.stderr)

    def test_what_is_no_report(self):
        text = json.dumps(minimal(path("acme:0")), indent=1)
        self.assert_refused(
            {
                "empty": "\n",
                "not a JSON object": "Frame: 3840x2160:v210",
                "truncated": text[:-40],
                "line 3 is not valid JSON": text.replace('"probed_at":', '"probed_at"'),
                "more follows": text + text,
                "another major version": {**minimal(), "schema": "interop.report/10"},
                "not a report": {"schema": "interop.topology/1"},
                "probed_at is missing": {**minimal(), "probed_at": None},
                "not a time": {**minimal(), "probed_at": "03/01/2026"},
                "in the future": {**minimal(), "probed_at": "2999-01-01T00:00:00Z"},
                "devices[0].simulated is missing": {**minimal(), "devices": [{"id": "a"}]},
                "simulated is given twice": text.replace('"kind"', '"simulated": true, "kind"'),
                "paths[0].rungs[0].enabled must be true or false": with_rung(enabled="false"),
                "'fine', which this version does not know": with_rung(result="fine"),
                "not among the devices": {**minimal(path("acme:0")), "devices": []},
                "limit of 1024": minimal(*(path(f"acme:{n}") for n in range(1025))),
            }
        )

    def test_contradictions_are_not_believed(self):
        self.assert_refused(
            {
                "content_mismatch, yet is enabled": with_rung(result="content_mismatch"),
                "no_probe, yet is enabled": with_rung(result="no_probe"),
                "has a fault": with_rung(fault={"kind": "hole"}),
                "best enabled one is rdma-peer": with_rung(result="crashed", enabled=False),
                "passive": {**with_rung(), "passive": True},
                "require_verified": {**with_rung(result="unverified"), "require_verified": True},
                "repeats rdma-peer": with_rung(rung="rdma-peer"),
                "repeats paths[0]": minimal(path("acme:0"), path("acme:0", rdma="crashed")),
            }
        )

    def test_files_that_cannot_be_read(self):
        huge = self.scratch() / "huge"
        with huge.open("wb") as file:
            file.truncate(1 << 30)
        causes = {huge: "64 MiB", huge.parent: "directory", huge.with_name("no"): "No such file"}
        for name, cause in causes.items():
            done = programs.probe("export", "nfd", "--from", name)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)
            self.assertIn(str(name), done.stderr)

    def test_a_flood_of_small_values_is_refused_before_it_is_parsed(self):
        # It is also cut short, which only the parser would notice.
        done = programs.probe("export", "nfd", "--from=-", input='{"paths": [' + "{}," * 1_100_000)
        self.assertEqual(done.returncode, 2)
        self.assertIn("limit of 2000000 JSON values", done.stderr)


if __name__ == "__main__":
    unittest.main()
