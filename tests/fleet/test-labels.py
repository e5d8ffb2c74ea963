# SPDX-License-Identifier: MIT
"""export nfd: no label claims more than was proved."""

import unittest

import fleet
import programs
from fleet import labels, minimal, path


def node_labels(report):
    return {key[9:]: value for key, value in labels(report).items() if key.startswith("gpu-rdma.")}


class Labels(programs.TestCase):
    def test_each_card_gets_the_label_that_it_earned(self):
        found = labels(fleet.surveyed("honest,drop,no-readback,no-probe,busy"))
        for card, value in {
            "honest": "rdma-dmabuf.delivered",
            "drop": "pinned-host.delivered",
            "no-readback": "rdma-dmabuf.unverified",
            "no-probe": "pinned-host.delivered",
            "busy": "none",
        }.items():
            self.assertEqual(found[f"path.sim-{card}.sim-gpu.playout"], value)

    def test_node_labels_take_the_best_path_except_all(self):
        report = minimal(
            path("v4l2:video0"),
            path("verbs:mlx5_0", rdma="unverified"),
            path("v4l2:video0", direction="playout", rdma="content_mismatch"),
            path("verbs:mlx5_0", direction="playout"),
        )
        expected = {
            "all.capture": "unverified",
            "any.capture": "delivered",
            "card.capture": "delivered",
            "nic.capture": "unverified",
            "any.playout": "delivered",
            "nic.playout": "delivered",
        }
        self.assertEqual(node_labels(report), expected)

    def test_all_is_not_said_where_a_plugin_may_hide_a_device(self):
        cuda = {"name": "cuda", "status": "loaded", "condition": "ready"}
        for name, status, condition, is_said in (
            ("verbs", "crashed", None, False),
            ("verbs", "timed_out", None, False),
            ("verbs", "refused", None, False),
            ("verbs", "loaded", "failed", False),
            ("verbs", "loaded", "driver_too_old", False),
            ("verbs", "loaded", "no_device", True),
            ("cuda", "refused", None, True),
        ):
            with self.subTest(name=name, status=status, condition=condition):
                plugins = [cuda, {"name": name, "status": status, "condition": condition}]
                found = node_labels({**minimal(path("v4l2:video0")), "plugins": plugins})
                self.assertEqual("all.capture" in found, is_said)
                self.assertEqual(found["card.capture"], "delivered")

    def test_a_plugin_that_nobody_asked_for_changes_no_export(self):
        report = minimal(
            path("v4l2:video0"),
            path("v4l2:video0", "vulkan:0", rdma="content_mismatch"),
            path("verbs:mlx5_0", "vulkan:0"),
        )
        for condition in "ready", "failed":
            plugin = {"name": "vulkan", "status": "loaded", "condition": condition}
            unasked = {**report, "plugins": [{**plugin, "unrequested": True}]}
            for target in "nfd", "prometheus":
                without = fleet.export(target, minimal(path("v4l2:video0")))
                self.assertEqual(fleet.export(target, unasked), without)
            asked = node_labels({**report, "plugins": [plugin]})
            self.assertEqual(sorted(asked), ["any.capture", "card.capture", "nic.capture"])

    def test_rdma_needs_a_card_and_a_gpu(self):
        report = minimal(path("cuda:0"), path("cuda:1"), path("verbs:mlx5_0", "host"))
        expected = {
            "probe": "full",
            "path.cuda-0.cuda-0.capture": "pinned-host.delivered",
            "path.cuda-1.cuda-0.capture": "p2p-dmabuf.delivered",
            "path.verbs-mlx5_0.host.capture": "host-dmabuf.delivered",
        }
        self.assertEqual(labels(report), expected)

    def test_own_memory_is_known_by_its_flag_its_uuid_or_its_address(self):
        flagged = minimal({**path("acme:0"), "own_memory": True})
        self.assertNotIn("rdma", fleet.export("nfd", flagged))
        for shared in {"uuid": "u"}, {"pci_address": "0000:19:00.0"}:
            report = minimal({**path("acme:0", "acme:ddr"), "own_memory": False})
            report["devices"][0].update(shared)
            report["memories"] = [{"id": "acme:ddr", "simulated": False, **shared}]
            self.assertNotIn("rdma", fleet.export("nfd", report), shared)

    def test_nothing_simulated_appears(self):
        for target in "nfd", "prometheus":
            done = programs.probe("export", target, *programs.simulated(), "--device=sim:honest")
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertNotRegex(done.stdout, "sim|rdma")
            unlisted = minimal(path("acme:0", "fake:gpu"), path("fake:card"))
            unlisted["devices"][1]["simulated"] = True
            listed = minimal(path("acme:0", "fake:gpu"))
            listed["memories"] = [{"id": "fake:gpu", "simulated": True}]
            for report in unlisted, listed:
                self.assertNotRegex(fleet.export(target, report), "fake|acme|rdma")

    def test_quick_and_passive_prove_less(self):
        quick = labels(fleet.surveyed("honest", "--quick"))
        self.assertEqual(quick["gpu-rdma.all.playout"], "quick")
        self.assertNotIn("delivered", str(quick))
        self.assertEqual(labels(fleet.surveyed("honest", "--passive")), {"probe": "passive"})

    def test_expiry_counts_from_the_probe(self):
        for flags, time in ((), "12:30:00"), (["--expires-after=61"], "12:01:01"):
            first = fleet.export("nfd", minimal(), *flags).splitlines()[0]
            self.assertEqual(first, f"# +expiry-time=2021-03-01T{time}Z")

    def test_odd_names_become_valid_and_stay_apart(self):
        names = ["a:b-c", "a-b:c", "a:b:c", "a:b.c", "a:b c", "a:B-c", "a:b=c\n", "a:é", "a:è", "-"]
        names += ["a:0000:19:00.0", "a:" + "x" * 200, "a:" + "x" * 201, "a:b", "a.b", "a-b"]
        report = minimal(*(path(name, memory) for name in names for memory in [*names, "host"]))
        found = labels(report)
        self.assertEqual(sum(key.startswith("path.") for key in found), len(report["paths"]))
        alone = labels(minimal(path("a:0000:19:00.0", "host")))
        self.assertLessEqual(alone.items(), found.items())

    def test_a_large_machine_keeps_its_node_labels(self):
        paths = [path(f"verbs:mlx5_{nic}", f"cuda:{gpu}") for nic in range(64) for gpu in range(16)]
        found = labels(minimal(*paths, path("v4l2:video0", rdma="content_mismatch")))
        self.assertEqual(found["gpu-rdma.nic.capture"], "delivered")
        self.assertNotIn("gpu-rdma.all.capture", found)
        listed = sum(key.startswith("path.") for key in found)
        self.assertEqual(listed + int(found["paths-omitted"]), 1025)

    def test_require_is_judged_after_the_file_is_written(self):
        output = self.scratch() / "interop"
        flags = ["--device=sim:drop", "--require=rdma-peer", f"--output={output}"]
        done = programs.probe("export", "nfd", *programs.simulated("drop"), *flags)
        self.assertEqual(done.returncode, 1)
        self.assertEqual(fleet.parse_labels(output.read_text()), {"probe": "full"})

    def test_wrong_usage(self):
        for arguments, cause in {
            "": "nfd or prometheus",
            "slurm": "nfd or prometheus",
            "nfd extra": "unexpected argument 'extra'",
            "nfd --from=x --require-verified": "--require-verified is for a survey",
            "nfd --from=x --from=y": "twice",
            "nfd --expires-after=0": "seconds from 1",
            "prometheus --expires-after=5": "is for nfd",
        }.items():
            done = programs.probe("export", *arguments.split())
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
