# SPDX-License-Identifier: MIT
"""check-plugin on our own plugins, over the kernel's drivers."""

import lab
import programs

VIVID = "n_devs=1 node_types=0x101 num_inputs=1 input_types=3 num_outputs=1 output_types=1"
BLOCKING = "reopen pin-balance delivery odd-sizes"


class Conformance(lab.TestCase):
    def check(self, plugin, *flags):
        file = programs.plugin_dir() / f"{plugin}.so"
        done = programs.probe("check-plugin", "--timeout=60", file, *flags, timeout=300)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_sim_on_a_real_dmabuf(self):
        found = self.check("sim", "--simulate=queued", "--memory=host", "--frame-size=70001")
        self.assertIn(f"host capture rdma-dmabuf: {BLOCKING} dmabuf-offset flow", found)
        self.assertIn("sim conforms:", found)

    def test_verbs(self):
        lab.shell("modprobe -a crc32_generic rdma_rxe")
        self.load_module("dummy", "numdummies=0")
        self.addCleanup(lab.shell, "rdma link delete rxe0 || true; ip link delete d0")
        lab.shell("""
            ip link add d0 mtu 9000 up type dummy
            ip address add 192.0.2.1/24 dev d0 nodad
            rdma link add rxe0 type rxe netdev d0""")
        found = self.check("verbs", "--frame-size=70001")
        self.assertIn(f"verbs:rxe0 host capture pinned-host: {BLOCKING} flow", found)
        self.assertIn("host playout pinned-host: reopen pin-balance honest-readback", found)

    def test_v4l2(self):
        self.load_module("vivid", VIVID)
        lab.shell("v4l2-ctl -d0 -c hdmi_000_0_is_connected_to=2,osd_text_mode=2")
        found = self.check("v4l2", "--option=v4l2.loopback=video1:video0")
        self.assertRegex(found, f"v4l2:video0 host capture pinned-host: {BLOCKING} flow")
        self.assertIn("host playout pinned-host: reopen pin-balance honest-readback", found)
