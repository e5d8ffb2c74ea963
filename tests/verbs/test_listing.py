# SPDX-License-Identifier: MIT
"""What the verbs plugin makes of a sysfs tree and of its options. No device is opened."""

import unittest

import programs

FLAGS = [*programs.only_plugins("verbs"), "--passive"]


class Listing(programs.TestCase):
    def setUp(self):
        self.sysfs = self.scratch()
        self.devices = self.sysfs / "class/infiniband"
        self.env = programs.environment(SYSFS_PATH=str(self.sysfs))

    def assert_condition(self, condition, reason):
        plugin = programs.find(programs.report(*FLAGS, env=self.env)["plugins"], name="verbs")
        self.assertEqual((plugin["status"], plugin["condition"]), ("loaded", condition))
        self.assertIn(reason, plugin["reason"])
        self.assertNotIn("libibverbs", plugin["reason"])

    def add_device(self, name, parent):
        (self.devices / name).mkdir(parents=True)
        (self.sysfs / parent).mkdir(parents=True, exist_ok=True)
        (self.devices / name / "device").symlink_to(self.sysfs / parent)

    def test_no_driver(self):
        self.assert_condition("no_driver", "no RDMA driver is loaded")

    def test_no_device(self):
        self.devices.mkdir(parents=True)
        self.assert_condition("no_device", "rdma link")

    def test_devices_are_described_in_order(self):
        card = "devices/pci0000:16/0000:16:02.0/0000:19:00.1"
        self.add_device("mlx5_10", "devices/pci10000:00/10000:01:00.0/mlx5_core.sf.2")
        self.add_device("mlx5_2", card)
        self.add_device("rxe0", "devices/virtual")
        (self.sysfs / "mlx5_core").mkdir()
        (self.sysfs / card / "driver").symlink_to(self.sysfs / "mlx5_core")
        (self.devices / "mlx5_2/fw_ver").write_text("22.39.1002\n")
        (self.devices / "mlx5_2/hca_type").write_text("MT4125\n")
        devices = programs.report(*FLAGS, env=self.env)["devices"]
        self.assertEqual(
            [(device["id"], device["pci_address"] or None) for device in devices],
            [
                ("verbs:mlx5_2", "0000:19:00.1"),
                ("verbs:mlx5_10", "10000:01:00.0"),
                ("verbs:rxe0", None),
            ],
        )
        self.assertEqual(devices[0]["driver"], "mlx5_core, firmware 22.39.1002")
        self.assertEqual(devices[0]["description"], "MT4125 RDMA NIC")

    def test_a_bad_option_is_refused_even_without_a_device(self):
        for key, values in {
            "port": ["0", "256", "-1", "1x", "4294967297"],
            "address": ["eth0", "192.0.2", "192.0.2.1/33", "192.0.2.1/", "::/129", "::/-1"],
            "gid-type": ["2", "infiniband"],
            "max-message": ["255", "2147483649", "1M"],
            "loopback": ["maybe"],
        }.items():
            for value in values:
                with self.subTest(key=key, value=value):
                    done = programs.probe(*FLAGS, f"--option=verbs.{key}={value}", env=self.env)
                    self.assertEqual(done.returncode, 2)
                    self.assertIn(f"verbs.{key} takes", done.stderr)


if __name__ == "__main__":
    unittest.main()
