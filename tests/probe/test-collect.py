# SPDX-License-Identifier: MIT
"""`interop-probe collect` writes one file with every check, and nothing that identifies anyone."""

import json
import platform
import shutil
import unittest
from pathlib import Path

import programs
from programs import find

IDENTIFYING = [
    "SN4711X",
    "192.168.7.20",
    "fe80::ec4",
    "0c:42:a1:b2:c3:d4",
    "0c42a1b2c3d4",
    "0c42:a103:00b2:c3d4",
    "8f6d2c1e-5b7a-4c3d-9e2f-1a0b3c4d5e6f",
    "a-user",
    "another",
]


class Collect(programs.TestCase):
    def collect(self, *flags, **options):
        file = self.scratch() / "hardware.json"
        done = programs.probe("collect", f"--output={file}", *flags, **options)
        self.assertEqual((done.returncode, done.stdout), (0, ""), done.stderr)
        return file.read_text(), json.loads(file.read_text())

    def test_it_holds_the_survey_the_checks_and_the_topology(self):
        _, document = self.collect(*programs.simulated("honest,drop"))
        self.assertEqual((document["schema"], document["problems"]), ("interop.collection/1", []))
        self.assertEqual(document["topology"]["schema"], "interop.topology/1")
        for card, result in (("honest", "delivered"), ("drop", "content_mismatch")):
            ends = {"device": f"sim:{card}", "memory": "sim:gpu", "direction": "playout"}
            find(
                find(document["report"]["paths"], **ends)["rungs"], rung="rdma-peer", result=result
            )
        subject = "sim:honest sim:gpu playout rdma-peer"
        find(document["checks"], subject=subject, rule="pin-balance", result="kept")
        done = programs.probe(
            "export", "prometheus", "--from=-", input=json.dumps(document["report"])
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_only_the_named_device_is_checked(self):
        text, _ = self.collect(*programs.simulated("honest,drop"), "--device=sim:honest")
        self.assertIn('"subject": "sim:honest', text)
        self.assertNotIn('"subject": "sim:drop', text)

    def test_nothing_identifies_the_machine(self):
        plugin = self.scratch() / "gossips.so"
        shutil.copy(programs.BUILD_DIR / "tests/plugin/.libs/rogue.so", plugin)
        plugin.chmod(0o644)
        host = platform.node()
        gossip = f"on {host}: enx{' '.join(IDENTIFYING[4::-1])}"
        gossip += f' "{IDENTIFYING[5]}" GPU-{IDENTIFYING[6]}'
        gossip += " by a-user in /home/another/x at 0000:19:00.0"
        environment = programs.environment(ROGUE_GOSSIP=gossip, SUDO_USER="a-user")
        flags = [f"--plugin-dir={plugin}", programs.SMALL_FRAME]
        plain = programs.probe("--json", *flags, env=environment).stdout
        text, document = self.collect(*flags, env=environment)
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        for secret in [*IDENTIFYING, f"on {host}", boot_id, str(plugin.parent)]:
            self.assertIn(secret, plain)
            self.assertNotIn(secret, text)
        rung = find(document["report"]["paths"][0]["rungs"], rung="pinned-host")
        self.assertRegex(rung["reason"], "^on <redacted>: .* at 0000:19:00.0$")


if __name__ == "__main__":
    unittest.main()
