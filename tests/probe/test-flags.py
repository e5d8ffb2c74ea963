# SPDX-License-Identifier: MIT
"""What each flag does to the survey, seen through the JSON."""

import os
import time
import unittest
from datetime import datetime
from pathlib import Path

import programs
from programs import SMALL_FRAME, find, only_plugins, probe, report, simulated


def values(items, key):
    return {item[key] for item in items}


def rungs(document):
    """Those of the simulated GPU's memory, which has all four."""
    paths = [path for path in document["paths"] if path["memory"] == "sim:gpu"]
    return [rung for path in paths for rung in path["rungs"]]


class Flags(programs.TestCase):
    def test_simulate_alone_adds_three_cards_beside_the_real_devices(self):
        devices = report("--simulate", "--passive")["devices"]
        cards = [device["id"] for device in devices if device["simulated"]]
        self.assertCountEqual(cards, ["sim:honest", "sim:drop", "sim:no-readback"])

    def test_simulate_adds_up(self):
        document = report(*simulated("Drop"), "--simulate=honest,drop", "--passive")
        self.assertCountEqual([d["id"] for d in document["devices"]], ["sim:drop", "sim:honest"])

    def test_the_last_option_wins(self):
        options = ["--option", "sim.cards=drop", "--option=sim.cards=flip"]
        document = report(*only_plugins("sim"), *options, "--passive")
        self.assertEqual(values(document["devices"], "id"), {"sim:flip"})

    def test_plugin_dirs_add_up(self):
        empty = self.scratch()
        document = report(f"--plugin-dir={empty}", *simulated(), "--passive")
        self.assertEqual(len(document["searched"]), 2)
        self.assertEqual(values(document["plugins"], "name"), {"sim"})

    def test_filters(self):
        filters = ["--device=sim:drop", "--device=SIM:Flip", "--memory=HOST", "--direction=Capture"]
        document = report(*simulated("honest,drop,flip"), *filters)
        self.assertCountEqual(
            [(path["device"], path["memory"], path["direction"]) for path in document["paths"]],
            [("sim:drop", "host", "capture"), ("sim:flip", "host", "capture")],
        )
        both = report(*simulated(), "--memory=host", "--memory=sim:gpu", "--passive")
        self.assertEqual(values(both["paths"], "memory"), {"host", "sim:gpu"})

    def test_format(self):
        for flags, size in [
            ([], 22118400),
            (["--format=3840X2160:V210"], 22118400),
            (["--format=720x576:uyvy"], 829440),
            (["--frame-size=1073741824"], 2**30),
        ]:
            with self.subTest(flags):
                document = report(*only_plugins("sim"), "--passive", *flags)
                self.assertEqual(document["format"]["size"], size)

    def test_quick(self):
        self.assertEqual(values(rungs(report(*simulated())), "checked_bytes"), {262144})
        quick = report(*simulated(), "--quick")
        self.assertTrue(quick["quick"])
        self.assertEqual(values(rungs(quick), "result"), {"delivered"})
        self.assertLessEqual(max(values(rungs(quick), "checked_bytes")), 65536)

    def test_passive_moves_nothing(self):
        document = report(*simulated("crash"), "--passive")
        self.assertEqual(values(rungs(document), "result"), {"not_run"})
        self.assertEqual(values(document["paths"], "selected"), {None})

    def test_outputs_are_driven_only_on_request(self):
        for flags, result in [
            ([], "not_run"),
            (["--drive-outputs"], "delivered"),
            (["--device=sim:on-air"], "delivered"),
        ]:
            document = report(*simulated("on-air"), "--direction=playout", *flags)
            self.assertEqual(values(rungs(document), "result"), {result}, flags)

    def test_require_verified_only_narrows(self):
        for flags, enabled in [([], True), (["--require-verified"], False)]:
            document = report(*simulated("no-readback"), "--direction=playout", *flags)
            rung = find(rungs(document), rung="rdma-peer")
            self.assertEqual((rung["result"], rung["enabled"]), ("unverified", enabled))

    def test_timeout(self):
        flags = ["--memory=sim:gpu", "--direction=playout", "--timeout=1.5"]
        rung = find(rungs(report(*simulated("hang"), *flags)), rung="rdma-peer")
        self.assertEqual(rung["result"], "timed_out")
        self.assertRegex(rung["reason"], r"1\.5|1500")

    def test_records_when_and_where(self):
        start = int(time.time()) - 1
        document = report(*simulated(), env=programs.environment(TZ="EST5"))
        when = datetime.strptime(document["probed_at"], "%Y-%m-%dT%H:%M:%S%z").timestamp()
        self.assertTrue(start <= when <= time.time())
        self.assertIn(os.uname().release, document["kernel"])
        boot_id = Path("/proc/sys/kernel/random/boot_id")
        if boot_id.exists():
            self.assertEqual(document["boot_id"], boot_id.read_text().strip())

    def test_no_devices(self):
        document = report(f"--plugin-dir={self.scratch()}")
        self.assertEqual([document[key] for key in ("plugins", "devices", "paths")], [[], [], []])


class Require(unittest.TestCase):
    def test_rules(self):
        for cards, flags, status, cause in [
            ("honest", "--device=sim:honest --require=RDMA-DMABUF", 0, ""),
            ("honest", "--device=sim:honest --require=staged", 0, ""),
            ("honest", "--require=staged", 1, "simulated"),
            ("honest", "--device=sim:honest --require=staged --passive", 1, "sim:honest"),
            ("honest,drop", "--device=sim:honest --require=rdma-peer", 0, ""),
            ("honest,drop", "--device=sim:honest --device=sim:drop --require=rdma-peer", 1, "drop"),
            ("drop", "--device=sim:drop --require=pinned-host", 0, ""),
            ("playout-drop", "--device=sim:playout-drop --require=rdma-peer", 1, "playout"),
            ("overrun", "--device=sim:overrun --require=rdma-peer --direction=playout", 0, ""),
        ]:
            with self.subTest(flags):
                done = probe(*simulated(cards), "--memory=sim:gpu", *flags.split())
                self.assertEqual(done.returncode, status, done.stderr)
                self.assertIn(cause, done.stderr)
                self.assertEqual(bool(done.stderr), bool(status))
                self.assertIn("DEVICE", done.stdout)

    def test_unproved_rungs_count_unless_verified_is_required(self):
        flags = [*simulated("no-readback"), "--device=sim:no-readback", "--memory=sim:gpu"]
        report(*flags, "--require=rdma-peer")
        report(*flags, "--require=rdma-peer", "--require-verified", status=1)

    def test_no_path_is_not_enough(self):
        report(*only_plugins("sim"), SMALL_FRAME, "--require=staged", status=1)

    def test_a_missing_device_fails_the_requirement(self):
        done = probe(*simulated(), "--device=gone:0", "--require=staged")
        self.assertEqual(done.returncode, 1)
        self.assertIn("gone:0", done.stderr)


@unittest.skipUnless(programs.jsonschema, "needs Python's jsonschema")
class Schema(unittest.TestCase):
    def setUp(self):
        self.document = report(*simulated("drop"), "--memory=sim:gpu", "--direction=playout")
        path = self.document["paths"][0]
        self.rung = path["rungs"][0]
        lists = [self.document[key][0] for key in ("plugins", "devices", "memories")]
        self.objects = [self.document, *lists, path, self.rung, self.rung["fault"]]

    def assert_invalid(self):
        self.assertRaises(programs.jsonschema.ValidationError, programs.validate, self.document)

    def test_allows_unknown_members(self):
        for item in self.objects:
            item["later"] = [1]
        programs.validate(self.document)

    def test_knows_and_demands_every_member(self):
        for item in self.objects:
            for key in list(item):
                with self.subTest(key):
                    value = item.pop(key)
                    self.assert_invalid()
                    item[key] = [None]
                    self.assert_invalid()
                    item[key] = value

    def test_refuses_an_enabled_failure(self):
        self.rung["enabled"] = True
        self.assert_invalid()


if __name__ == "__main__":
    unittest.main()
