# SPDX-License-Identifier: MIT
"""Why the cuda plugin cannot start, with a fake driver that hides any real one."""

import errno
import subprocess
import unittest

import programs

HERE = programs.BUILD_DIR / "tests/cuda"
FAKE_DRIVER = HERE / ".libs/fake-driver.so"
STUB_LIBRARY, NO_DEVICE, DRIVER_MISMATCH, UNKNOWN = "34", "100", "803", "999"


class Conditions(programs.TestCase):
    def expect(self, code, *phrases, driver=FAKE_DRIVER, option=(), **settings):
        directory = self.scratch()
        (directory / "libcuda.so.1").symlink_to(driver)
        output = subprocess.check_output(
            [HERE / "start-plugin", *option],
            env=programs.environment(LD_LIBRARY_PATH=str(directory), **settings),
            encoding="utf-8",
            timeout=programs.DEADLINE_SECONDS,
        )
        self.assertEqual(int(output.split()[0]), code, output)
        for phrase in phrases:
            self.assertIn(phrase, output)

    def test_no_driver(self):
        # As a container runtime leaves behind. Unlike a missing file, it ends the search.
        empty = self.scratch() / "empty"
        empty.touch()
        self.expect(errno.ELIBACC, "no NVIDIA driver", "install the driver", driver=empty)

    def test_stub_library(self):
        for call in ("FAKE_VERSION_RESULT", "FAKE_INIT_RESULT"):
            self.expect(errno.ELIBBAD, "stub library", "LD_LIBRARY_PATH", **{call: STUB_LIBRARY})

    def test_no_device(self):
        self.expect(errno.ENODEV, "no device", "CUDA_VISIBLE_DEVICES", FAKE_INIT_RESULT=NO_DEVICE)

    def test_old_driver(self):
        self.expect(errno.EPROTO, "too old", "CUDA 11.4", "update the driver", FAKE_VERSION="11040")

    def test_driver_that_lacks_a_function(self):
        self.expect(errno.EPROTO, "too old", "lacks cuGetErrorName")

    def test_half_updated_driver(self):
        self.expect(errno.EPROTO, "different versions", "reboot", FAKE_INIT_RESULT=DRIVER_MISMATCH)

    def test_any_other_failure(self):
        self.expect(errno.EIO, "nvidia-smi", FAKE_INIT_RESULT=UNKNOWN)

    def test_bad_option_is_refused_whatever_the_driver(self):
        option = ["cuda.allocator=managed"]
        self.expect(errno.EINVAL, "managed", "plain or vmm", option=option, FAKE_VERSION="9000")


if __name__ == "__main__":
    unittest.main()
