# SPDX-License-Identifier: MIT
"""--previous: a device in use keeps its verdicts, and only where they still hold."""

import json
import unittest

import fleet
import programs

LONG_AGO = "2021-03-01T12:00:00Z"
ONE_PATH = ["--memory=sim:gpu", "--direction=capture"]


class InUse(programs.TestCase):
    def setUp(self):
        self.store = self.scratch() / "report.json"

    def while_idle(self, card="honest", then="busy"):
        """The report of the card `then` from long ago, when it behaved like `card`."""
        report = programs.report(*programs.simulated(f"{card},{then}"), *ONE_PATH)
        path = programs.find(report["paths"], device=f"sim:{card}")
        path.update(device=f"sim:{then}", probed_at=LONG_AGO)
        devices = [programs.find(report["devices"], id=f"sim:{then}")]
        return {**report, "probed_at": LONG_AGO, "paths": [path], "devices": devices}

    def survey(self, previous, *flags, card="busy"):
        self.store.write_text(json.dumps(previous))
        flags = [*programs.simulated(card), *ONE_PATH, f"--previous={self.store}", *flags]
        return programs.report(*flags)

    def test_the_label_lives_on_and_the_verdict_ages(self):
        first = self.survey(self.while_idle())
        second = self.survey(first, "--device=sim:busy", "--require=rdma-peer")
        self.assertEqual(second["paths"], first["paths"])
        self.assertEqual(second["paths"][0]["probed_at"], LONG_AGO)
        self.assertIn(LONG_AGO, second["paths"][0]["rungs"][0]["reason"])
        real = fleet.as_real(second)
        self.assertEqual(fleet.labels(real)["gpu-rdma.all.capture"], "delivered")
        expiry = fleet.export("nfd", real).splitlines()[0].split("=")[1]
        self.assertGreater(expiry, second["probed_at"])
        self.assertIn('scope="gpu"} 1614600000\n', fleet.export("prometheus", real))

    def test_a_failure_is_kept_too(self):
        (path,) = self.survey(self.while_idle("drop"))["paths"]
        self.assertEqual(path["rungs"][0]["result"], "content_mismatch")
        self.assertEqual(path["selected"], "pinned-host")

    def test_a_fresh_result_wins(self):
        (path,) = self.survey(self.while_idle(then="drop"), card="drop")["paths"]
        self.assertEqual(path["selected"], "pinned-host")
        self.assertNotEqual(path["probed_at"], LONG_AGO)

    def test_nothing_is_kept_across_a_change(self):
        idle = self.while_idle()
        changes = [{"boot_id": "other"}, {"boot_id": None}, {"kernel": "other"}, {"quick": True}]
        changes.append({"format": {"size": 4096}})
        other = {"driver": "x", "uuid": "x", "pci_address": "x", "simulated": False}
        for items in "devices", "memories":
            for key, value in other.items():
                changes.append({items: [{**item, key: value} for item in idle[items]]})
        for change in changes:
            self.assertIsNone(self.survey({**idle, **change})["paths"][0]["selected"], change)
        self.assertIsNone(self.survey(idle, "--passive")["paths"][0]["selected"])

    def test_require_verified_narrows_old_verdicts(self):
        idle = self.while_idle()
        idle["paths"][0]["rungs"][0]["result"] = "unverified"
        (path,) = self.survey(idle, "--require-verified")["paths"]
        self.assertEqual(path["selected"], "rdma-peer")

    def test_a_missing_or_spoiled_store_is_replaced(self):
        flags = [*programs.simulated(), "--json", "--previous", self.store, "--output", self.store]
        for warning in "^$", "--previous is ignored.*truncated":
            done = programs.probe(*flags)
            self.assertEqual(done.returncode, 0)
            self.assertRegex(done.stderr, warning)
            self.assertTrue(json.loads(self.store.read_text())["paths"])
            self.store.write_text("{")


if __name__ == "__main__":
    unittest.main()
