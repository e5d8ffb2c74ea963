# SPDX-License-Identifier: MIT
"""interop-probe on a real NVIDIA GPU."""

import unittest

from programs import find, only_plugins, plugin_dir, probe, report, skip


class Gpu(unittest.TestCase):
    def test_whole_frames_are_delivered(self):
        paths = report("--device=cuda:0")["paths"]
        for memory in ["host", "cuda:0"]:
            for direction in ["playout", "capture"]:
                with self.subTest(memory=memory, direction=direction):
                    path = find(paths, memory=memory, direction=direction)
                    self.assertEqual(path["own_memory"], memory == "cuda:0")
                    self.assertFalse(path["simulated"])
                    self.assertIsNotNone(path["selected"], path)
                    for rung in path["rungs"]:
                        self.assertIn(rung["result"], ["delivered", "unsupported"], rung)
                    best = find(path["rungs"], rung=path["selected"])
                    self.assertEqual((best["evidence"], best["checked_bytes"]), ("exact", 22118400))
                    self.assertGreater(best["bytes_per_second"], 0)

    def test_is_identified(self):
        gpu = find(report("--passive")["devices"], id="cuda:0", kind="gpu", simulated=False)
        self.assertTrue(gpu["uuid"] and gpu["driver"] and gpu["description"], gpu)

    def test_its_own_memory_meets_no_requirement(self):
        flags = ["--device=cuda:0", "--require=staged"]
        self.assertEqual(probe(*flags, "--memory=host").returncode, 0)
        own = probe(*flags, "--memory=cuda:0")
        self.assertEqual(own.returncode, 1)
        self.assertRegex(own.stdout, r"delivered .* self-copy\n")


if __name__ == "__main__":
    if not (plugin_dir() / "cuda.so").exists():
        skip("built without CUDA")
    cuda = find(report(*only_plugins("cuda"), "--passive")["plugins"], name="cuda")
    if cuda["condition"] in ["no_driver", "stub_library", "driver_too_old", "no_device"]:
        skip(cuda["reason"])
    unittest.main()
