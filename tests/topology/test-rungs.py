# SPDX-License-Identifier: MIT
"""The findings that a survey's rung gets, on a synthetic machine."""

import errno
import json
import subprocess
import unittest

import programs
import synthetic
from synthetic import CARD, FAR_GPU, GPU, NIC, ids


class Rungs(synthetic.TestCase):
    def explain(self, result, **changes):
        facts = {"device": NIC, "nic": 1, "memory": GPU, "rung": "rdma-peer", "result": result}
        facts |= {"format": "3840x2160:v210", **changes}
        command = [programs.BUILD_DIR / "tests/topology/under-root", self.tree()]
        output = subprocess.check_output([*command, *(f"{k}={v}" for k, v in facts.items())])
        return json.loads(output)["paths"][0]["rungs"][0]

    def assert_found(self, expected, result, **changes):
        rung = self.explain(result, **changes)
        self.assertEqual(ids(rung), expected)
        return " ".join(it["message"] + it["fix"] for it in rung["findings"])

    def test_lost_bytes(self):
        self.assert_found([], "content_mismatch")
        self.machine.functions[NIC].iommu = "DMA-FQ"
        self.machine.functions[FAR_GPU].iommu = "DMA-FQ"
        self.machine.functions["0000:02:01.0"].acs = synthetic.REDIRECTING
        causes = ["iommu-translating", "cross-host-bridge"]
        self.assert_found([causes[0], "acs-redirect"], "content_mismatch")
        self.assert_found(causes, "content_mismatch", memory=FAR_GPU)
        self.assert_found(causes, "unverified", memory=FAR_GPU, nic=0)
        self.assert_found(causes[:1], "content_mismatch", rung="pinned-host")
        self.assert_found([], "content_mismatch", rung="staged")
        self.assert_found([], "content_mismatch", simulated=1)
        self.assert_found([], "content_mismatch", device="")
        self.assert_found([], "content_mismatch", device="0000:ee:00.0")
        self.assert_found([], "delivered", memory=FAR_GPU, rate=10**10)
        self.assert_found([], "crashed")

    def test_a_passive_survey_predicts(self):
        self.machine.functions[NIC].iommu = "DMA"
        self.assert_found(["iommu-translating", "peermem-missing"], "not_run", passive=1)
        self.assert_found([], "not_run", passive=1, rung="pinned-host")
        self.assert_found([], "not_run", passive=1, rung="rdma-dmabuf", memory="")
        self.assert_found([], "not_run")

    def test_unread_acs_is_admitted(self):
        self.assertIsNone(self.explain("content_mismatch")["advice"])
        self.machine.config_size = 64
        self.assertIn("sudo interop-probe topology", self.explain("content_mismatch")["advice"])

    def test_peermem(self):
        words = self.assert_found(["peermem-missing"], "pin_failed", errno=errno.EFAULT)
        for part in (GPU, "Invalid argument", "DOCA-OFED"):
            self.assertIn(part, words)
        self.assert_found([], "pin_failed", device=CARD, nic=0)
        del self.machine.files["proc/modules"]
        self.assert_found([], "pin_failed", errno=errno.EFAULT)

    def test_a_route_that_the_driver_of_the_gpu_refuses(self):
        refused = {"rung": "rdma-dmabuf", "errno": 524, "device": synthetic.NEAR_NIC}
        self.assertIn("524", self.assert_found(["chipset-unlisted"], "pin_failed", **refused))
        self.assert_found([], "pin_failed", **refused | {"device": NIC})

    def test_the_side_that_lacks_dmabuf(self):
        def blamed(**changes):
            return self.assert_found(["dmabuf-unsupported"], "unsupported", **refused, **changes)

        refused = {"rung": "rdma-dmabuf", "errno": errno.EOPNOTSUPP}
        self.assertIn("driver of test:device", blamed(reason="cannot register"))
        self.assertIn("test:gpu exports no", blamed(reason="test:gpu has none"))
        self.assert_found([], "unsupported", **refused, memory="", reason="host memory has none")
        self.assert_found([], "unsupported", rung="rdma-dmabuf")
        self.machine.files["proc/sys/kernel/osrelease"] = "5.4.0"
        self.assertIn("Linux 5.4", blamed(reason="cannot register"))
        self.machine.files["proc/driver/nvidia/version"] = "NVIDIA UNIX x86_64 Kernel Module"
        self.assertIn("closed kernel module", blamed(reason="test:gpu has none", nic=0))

    def test_locked_memory(self):
        host = {"rung": "pinned-host", "memory": "", "device": ""}
        self.assert_found([], "pin_failed", **host, errno=errno.ENOMEM)
        self.machine.files["proc/self/limits"] = "Max locked memory 8388608 8388608 bytes"
        self.assert_found(["memlock-limit"], "pin_failed", **host, errno=errno.ENOMEM)
        self.assert_found([], "pin_failed", **host, errno=errno.EINVAL)
        self.assert_found(["memlock-limit"], "not_run", **host, passive=1)
        self.assert_found([], "not_run", **host, passive=1, nic=0)
        self.assert_found([], "not_run", **host, passive=1, format="1280x720:v210")

    def test_a_small_bar(self):
        self.machine.functions[GPU].bar = 256 << 20
        self.assert_found([], "pin_failed", nic=0)
        self.assert_found(["bar-too-small"], "pin_failed", nic=0, format="15360x8640:v210")

    def test_right_but_slow(self):
        words = self.assert_found(["link-degraded"], "delivered", rate=300_000_000)
        self.assertIn("300 MB/s, and this format needs 1327 MB/s", words)
        self.assert_found([], "delivered", rate=300_000_000, live=1)
        self.assert_found([], "delivered", rate=300_000_000, format="1280x720:v210")
        self.machine.functions["0000:01:00.0"].width = 2
        self.assert_found([], "delivered", rate=10**10)
        self.assert_found(["link-degraded"], "delivered", rate=10**10, rung="pinned-host")

    def test_simulated_cards_get_nothing_from_this_machine(self):
        for flags in ([], ["--passive"]):
            report = programs.report(*programs.simulated("drop,pin-fails"), *flags)
            rungs = [rung for path in report["paths"] for rung in path["rungs"]]
            self.assertEqual({len(rung["findings"]) for rung in rungs}, {0})


if __name__ == "__main__":
    unittest.main()
