# SPDX-License-Identifier: MIT
"""A real IOMMU drops peer DMA, while the device reports success.

The plugin fails a transfer on any NVMe status but success, and that would be `transfer_failed`.
So each `content_mismatch` here is a loss that only the content shows.
"""

import lab
import programs
import qemu_plugin
from programs import find
from qemu_plugin import BAR

FRAME_BYTES = 3 << 20
HALF = FRAME_BYTES // 2
DIRECTIONS = ("playout", "capture")


def survey(*arguments, status=0, **options):
    flags = qemu_plugin.flags(**options)
    return programs.report(*flags, f"--memory={BAR}", *arguments, status=status)


def rung(report, direction, name):
    return find(find(report["paths"], direction=direction)["rungs"], rung=name)


class Case(lab.TestCase):
    def assert_delivered(self, report, direction, name="rdma-peer"):
        found = rung(report, direction, name)
        self.assertEqual((found["result"], found["evidence"]), ("delivered", "exact"), found)
        self.assertEqual(find(report["paths"], direction=direction)["selected"], name)

    def assert_dropped(self, report, direction, kind):
        found = rung(report, direction, "rdma-peer")
        self.assertEqual((found["result"], found["enabled"]), ("content_mismatch", False), found)
        self.assertEqual(found["fault"]["kind"], kind)
        return found["fault"]


class ThroughVfio(Case):
    @classmethod
    def setUpClass(cls):
        qemu_plugin.give_nvme_to_vfio(cls)

    def survey(self, mapping, *arguments, size=f"--frame-size={FRAME_BYTES}", status=0):
        return survey(size, *arguments, status=status, nvme=lab.NVME, mapping=mapping)

    def assert_falls_back(self, report, direction, kind, lost_from):
        fault = self.assert_dropped(report, direction, kind)
        # One byte in 256 is right by chance.
        self.assertAlmostEqual(fault["first_bad_offset"], lost_from, delta=8)
        self.assertAlmostEqual(fault["bad_bytes"], FRAME_BYTES - lost_from, delta=FRAME_BYTES / 100)
        self.assert_delivered(report, direction, "pinned-host")

    def test_a_mapped_bar_is_delivered(self):
        report = self.survey("whole", "--require=rdma-peer", "--require-verified")
        for direction in DIRECTIONS:
            self.assert_delivered(report, direction)
        self.assertEqual(find(report["devices"], id="qemu:nvme")["pci_address"], lab.NVME)
        self.assertEqual(find(report["memories"], id=BAR)["pci_address"], lab.IVSHMEM)

    def test_an_unmapped_bar_is_dropped(self):
        report = self.survey("none", "--require=rdma-peer", status=1)
        self.assert_falls_back(report, "playout", "zeros", 0)
        self.assert_falls_back(report, "capture", "untouched", 0)

    def test_a_half_mapped_bar_loses_half(self):
        report = self.survey("half")
        for direction in DIRECTIONS:
            self.assert_falls_back(report, direction, "truncated", HALF)

    def test_a_quick_probe_sees_the_lost_half(self):
        report = self.survey("half", "--quick")
        for direction in DIRECTIONS:
            self.assert_dropped(report, direction, "truncated")

    def test_a_read_only_bar_drops_capture_alone(self):
        report = self.survey("read-only")
        self.assert_delivered(report, "playout")
        self.assert_falls_back(report, "capture", "untouched", 0)

    def test_a_uhd_frame_is_delivered(self):
        report = self.survey("whole", "--direction=capture", size="--format=3840x2160:v210")
        self.assert_delivered(report, "capture")

    def test_a_frame_that_is_no_whole_block_is_delivered(self):
        report = self.survey("whole", "--direction=playout", size="--frame-size=5000")
        self.assert_delivered(report, "playout")


class RawBusAddresses(Case):
    def test_translation_drops_them_until_the_group_is_identity(self):
        self.assertIn(qemu_plugin.group_type(lab.EDU), ("DMA", "DMA-FQ"))
        report = survey(edu=lab.EDU)
        for direction in DIRECTIONS:
            self.assert_dropped(report, direction, "untouched")
            # Host memory's raw addresses are just as wrong.
            self.assertIsNone(find(report["paths"], direction=direction)["selected"])

        qemu_plugin.set_group_type(self, lab.EDU, "identity")
        report = survey(edu=lab.EDU)
        for direction in DIRECTIONS:
            self.assert_delivered(report, direction)
            self.assertEqual(rung(report, direction, "pinned-host")["result"], "delivered")


class Safety(lab.TestCase):
    def test_another_device_is_refused(self):
        for key in ("nvme", "edu", "bar"):
            done = programs.probe(*qemu_plugin.flags(**{key: "0000:00:00.0"}))
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertIn("is not the PCI address of QEMU's", done.stderr)

    def test_without_vfio_the_controller_is_unavailable(self):
        found = rung(survey("--direction=playout", nvme=lab.NVME), "playout", "rdma-peer")
        self.assertEqual(found["result"], "unavailable")
        self.assertIn("vfio-pci", found["reason"])

    def test_the_plugin_is_not_installed(self):
        self.assertEqual(list(programs.PREFIX.glob("**/qemu*")), [])
