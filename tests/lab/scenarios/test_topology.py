# SPDX-License-Identifier: MIT
"""The topology of a real kernel's PCI tree, against lspci, under each mode of the IOMMU."""

import json
import re
import resource

import lab
import programs
import qemu_plugin
from programs import find

MACHINES = ["main", "iommu-pt", "iommu-off"]
DEVICES = [lab.NVME, lab.IVSHMEM, lab.EDU, lab.FAR_EDU]
TRANSLATES = lab.MACHINE == "main"


def topology(*flags, **options):
    done = programs.probe("topology", "--json", f"--between={','.join(DEVICES)}", *flags, **options)
    if done.returncode != 0:
        raise AssertionError(done.stderr)
    return json.loads(done.stdout)


def column(document, name):
    return [pair[name] for pair in document["pairs"]]


def ids(item):
    return [finding["id"] for finding in item["findings"]]


def peer_rung(*flags, **options):
    flags = [*qemu_plugin.flags(**options), f"--memory={qemu_plugin.BAR}", *flags]
    report = programs.report(*flags, "--direction=playout", "--frame-size=2048")
    return find(report["paths"][0]["rungs"], rung="rdma-peer")


class Topology(lab.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.live = topology()

    def test_the_switch_and_the_second_host_bridge(self):
        expected = ["PIX", "PHB", "NODE", "PHB", "NODE", "NODE"]
        self.assertEqual(column(self.live, "distance"), expected)
        self.assertTrue(self.live["guest"])

    def test_lspci_gives_the_same(self):
        pasted = topology("--from=-", input=lab.shell("lspci -vvv 2>/dev/null"))
        drawn = topology("--from=-", input=lab.shell("lspci -tv"))
        self.assertEqual(column(pasted, "acs"), column(self.live, "acs"))
        for document in (pasted, drawn):
            self.assertEqual(column(document, "distance"), column(self.live, "distance"))
            for function in self.live["functions"]:
                same = {key: function[key] for key in ("address", "parent", "root_bus")}
                find(document["functions"], **same)

    def test_acs_is_what_setpci_reads_and_writes(self):
        def acs_of(port):
            return find(topology()["functions"], address=port)["acs"]

        self.assertEqual(self.live["pairs"][0]["acs"], "direct")
        port = "0000:00:02.0"
        before = int(lab.shell(f"setpci -s {port} ECAP_ACS+6.w"), 16)
        self.assertEqual(bool(before & 0x2C), lab.MACHINE != "iommu-off")
        self.assertEqual(acs_of(port), "redirected" if before & 0x2C else "direct")
        # These two share no bridge, so their root ports' ACS changes nothing.
        self.assertNotIn("acs-redirect", ids(find(self.live["pairs"], a=lab.NVME, b=lab.EDU)))
        self.addCleanup(lab.shell, f"setpci -s {port} ECAP_ACS+6.w={before:x}")
        lab.shell(f"setpci -s {port} ECAP_ACS+6.w=0000:002c")
        self.assertEqual(acs_of(port), "direct")

    def test_the_mode_of_the_iommu(self):
        mode = {"main": "DMA(-FQ)?", "iommu-pt": "identity", "iommu-off": "none"}[lab.MACHINE]
        self.assertRegex(find(self.live["functions"], address=lab.EDU)["iommu"], f"^{mode}$")
        self.assertEqual(
            set(ids(self.live["pairs"][0])), {"iommu-translating"} if TRANSLATES else set()
        )

    def test_without_root_acs_is_unknown(self):
        self.assertEqual(set(column(topology(user=65534), "acs")), {"unknown"})

    def test_a_snapshot_gives_the_same(self):
        directory = self.scratch()
        self.assertEqual(programs.probe("snapshot", directory).returncode, 0)
        self.assertEqual(topology(f"--from={directory}"), self.live)

    def test_a_drop_by_translation_says_so_and_is_predicted(self):
        probed, predicted = peer_rung(edu=lab.EDU), peer_rung("--passive", edu=lab.EDU)
        self.assertEqual(probed["result"], "content_mismatch" if TRANSLATES else "delivered")
        self.assertEqual((predicted["result"], predicted["enabled"]), ("not_run", False))
        self.assertEqual("iommu-translating" in ids(predicted), TRANSLATES)
        if not TRANSLATES:
            self.assertEqual(probed["findings"], [])
            return
        self.assertIn(lab.EDU, find(probed["findings"], id="iommu-translating")["message"])
        table = programs.probe(*qemu_plugin.flags(edu=lab.EDU), "--direction=playout").stdout
        self.assertIn("Likely cause (iommu-translating)", table)


if lab.MACHINE != "iommu-off":

    class ThroughVfio(lab.TestCase):
        def test_a_drop_is_translation_even_with_iommu_pt(self):
            qemu_plugin.give_nvme_to_vfio(type(self))
            rung = peer_rung(nvme=lab.NVME, mapping="none")
            self.assertEqual(
                (rung["result"], ids(rung)), ("content_mismatch", ["iommu-translating"])
            )
            self.assertIn("VFIO", rung["findings"][0]["fix"])


if lab.MACHINE == "main":

    class SoftRoce(lab.TestCase):
        @classmethod
        def setUpClass(cls):
            lab.shell("modprobe -a crc32_generic rdma_rxe")
            cls.load_module("dummy", "numdummies=0")
            cls.addClassCleanup(lab.shell, "rdma link delete rxe0; ip link delete d0")
            lab.shell("""
                ip link add d0 mtu 9000 up type dummy
                ip address add 192.0.2.1/24 dev d0
                rdma link add rxe0 type rxe netdev d0
                chmod 666 /dev/infiniband/uverbs0""")

        def rung(self, name, *flags, limit=None):
            def lower_limit():
                resource.setrlimit(resource.RLIMIT_MEMLOCK, (limit, limit))

            options = {"user": 65534, "cwd": "/", "preexec_fn": lower_limit} if limit else {}
            flags = [*programs.only_plugins("verbs"), "--direction=playout", *flags]
            report = programs.report(*flags, f"--frame-size={9 << 20}", "--timeout=60", **options)
            return find(report["paths"][0]["rungs"], rung=name)

        def test_the_limit_that_the_fix_names_is_enough(self):
            predicted = self.rung("pinned-host", "--passive", limit=8 << 20)
            failed = self.rung("pinned-host", limit=8 << 20)
            self.assertEqual((failed["result"], ids(failed)), ("pin_failed", ["memlock-limit"]))
            self.assertEqual(predicted["findings"], failed["findings"])
            enough = int(re.search(r"\d+", failed["findings"][0]["fix"])[0])
            mended = self.rung("pinned-host", limit=enough)
            self.assertEqual((mended["result"], mended["findings"]), ("delivered", []))

        def test_the_device_is_the_side_that_lacks_dmabuf(self):
            finding = find(self.rung("rdma-dmabuf")["findings"], id="dmabuf-unsupported")
            self.assertIn("the driver of verbs:rxe0", finding["message"])
