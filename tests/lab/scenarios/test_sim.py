# SPDX-License-Identifier: MIT
"""The simulated cards on host memory, whose dma-buf needs the kernel's udmabuf."""

from pathlib import Path

import lab
import programs

UDMABUF = Path("/dev/udmabuf")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
# The fault of each card's playout and capture. None is `delivered`.
FAULTS = {
    "honest": (None, None),
    "drop": ("zeros", "untouched"),
    "stale": ("stale", "stale"),
    "hole": ("hole", "hole"),
    "flip": ("corrupt", "corrupt"),
    "overrun": (None, "overrun"),
}


def survey(cards, *flags, **options):
    return programs.report(*programs.simulated(cards), "--memory=host", *flags, **options)


def dmabuf_rung(report, **which):
    return programs.find(programs.find(report["paths"], **which)["rungs"], rung="rdma-dmabuf")


class HostDmabuf(lab.TestCase):
    def test_each_card_gives_its_row(self):
        for size in (65536, 65537):
            report = survey(",".join(FAULTS), f"--frame-size={size}")
            for card, faults in FAULTS.items():
                for direction, fault in zip(("playout", "capture"), faults, strict=True):
                    with self.subTest(size=size, card=card, direction=direction):
                        rung = dmabuf_rung(report, device=f"sim:{card}", direction=direction)
                        result = "content_mismatch" if fault else "delivered"
                        self.assertEqual(rung["result"], result, rung)
                        self.assertEqual(rung["fault"] and rung["fault"]["kind"], fault)

    def test_without_permission_the_rung_is_unavailable(self):
        self.addCleanup(UDMABUF.chmod, UDMABUF.stat().st_mode & 0o777)
        UDMABUF.chmod(0o600)
        report = survey("honest", "--direction=playout", **NOBODY)
        rung = dmabuf_rung(report)
        self.assertEqual(rung["result"], "unavailable", rung)
        self.assertIn(str(UDMABUF), rung["reason"])
        self.assertEqual(programs.find(report["paths"])["selected"], "pinned-host")
