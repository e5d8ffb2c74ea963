# SPDX-License-Identifier: MIT
"""The RoCE transports against the kernel's Soft-RoCE, over a veth pair."""

import json
import random
import time

import lab
import programs
import roce

NEAR, FAR = "192.0.2.1", "192.0.2.2"
SIZE = 100003
FLAGS = [f"--frame-size={SIZE}", "--timeout=100"]
VERBS = [*FLAGS, "--transport=verbs"]
IN_NAMESPACE = ["ip", "netns", "exec", "far"]


class Link(lab.TestCase):
    @classmethod
    def setUpClass(cls):
        lab.shell("modprobe -a crc32_generic rdma_rxe veth sch_netem")

    def setUp(self):
        self.addCleanup(lab.shell, "rdma link delete rxe0; ip link delete near")
        lab.shell(f"""
            ip link add near mtu 9000 up type veth peer name far mtu 9000
            ip address add {NEAR}/24 dev near
            rdma link add rxe0 type rxe netdev near""")

    def assert_exact(self, receive, send):
        """Random frames from send(endpoint_file, source) reach receive(count, sink) unchanged."""
        source, output = self.scratch() / "input", self.scratch() / "output"
        source.write_bytes(random.Random(1).randbytes(10 * SIZE))
        receiver = receive("--frames=10", "--pages=16", sink=f"file:{output}")
        send(receiver.endpoint_file, "--rate=20", source=f"file:{source}")
        stats = receiver.finish()
        self.assertEqual(stats["dropped"], 0)
        self.assertEqual(output.read_bytes(), source.read_bytes())
        return stats


class PlainHost(Link):
    """The far end is in a namespace of its own, with no RDMA."""

    def setUp(self):
        super().setUp()
        self.addCleanup(lab.shell, "ip -n far link set far netns 1; ip netns delete far")
        lab.shell(f"""
            ip netns add far
            ip link set far netns far
            ip -n far address add {FAR}/24 dev far
            ip -n far link set far up""")

    def test_udp_takes_the_kernels_packets(self):
        self.assert_exact(
            lambda *flags, sink: roce.Receiver(
                self, *FLAGS, *flags, address=f"{FAR}:4791", sink=sink, prefix=IN_NAMESPACE
            ),
            lambda *flags, source: roce.send(
                *flags, *VERBS, "--first-psn=16777200", address=f"{FAR}:4791", source=source
            ),
        )

    def receive_with_verbs(self, *flags, sink="verify"):
        sensor = f"--sensor={FAR}"
        return roce.Receiver(self, *VERBS, sensor, *flags, address=f"{NEAR}:4791", sink=sink)

    def send_with_udp(self, *flags, source="pattern"):
        roce.send(*flags, *FLAGS, address=f"{NEAR}:4791", source=source, prefix=IN_NAMESPACE)

    def test_the_kernel_accepts_our_icrc_on_real_ip_headers(self):
        for option in ("--option=udp.gso=off", "--option=udp.gso=on"):
            self.assert_exact(
                self.receive_with_verbs,
                lambda *flags, source, gso=option: self.send_with_udp(*flags, gso, source=source),
            )

    def test_a_boards_packets_arrive_over_a_link_of_1500_bytes(self):
        lab.shell("ip link set near mtu 1500; ip -n far link set far mtu 1500")
        self.assert_exact(
            self.receive_with_verbs,
            lambda *flags, source: self.send_with_udp(*flags, "--packet-size=1408", source=source),
        )

    def test_a_wrong_key_is_diagnosed(self):
        receiver = self.receive_with_verbs()
        wrong = self.scratch() / "endpoint"
        wrong.write_text(json.dumps({**receiver.endpoint, "rkey": receiver.endpoint["rkey"] ^ 1}))
        self.send_with_udp(wrong, "--frames=1")
        time.sleep(0.5)
        receiver.process.terminate()
        self.assertEqual(receiver.finish()["frames"], 0)
        self.assertIn("rxe0 has counted 26 packets", receiver.messages)


class TwoNics(Link):
    def setUp(self):
        super().setUp()
        self.addCleanup(lab.shell, "rdma link delete rxe1")
        lab.shell(f"""
            ip link set far up
            ip address add {FAR}/24 dev far
            for link in near far; do
                echo 1 >/proc/sys/net/ipv4/conf/$link/accept_local
                echo 0 >/proc/sys/net/ipv4/conf/$link/rp_filter
            done
            rdma link add rxe1 type rxe netdev far""")

    def receive(self, *flags, sink="verify"):
        sensor = f"--sensor={FAR}"
        return roce.Receiver(self, *VERBS, sensor, *flags, address=f"{NEAR}:4791", sink=sink)

    def send(self, *flags, source="pattern"):
        roce.send(*flags, *self.sender_flags(), address=f"{NEAR}:4791", source=source)

    def sender_flags(self):
        return [*VERBS, "--nic=rxe1", f"--option=verbs.address={FAR}"]

    def receive_from_endless_sender(self, receiver, *flags):
        flags = [*self.sender_flags(), "--rate=20", *flags]
        return receiver.finish_with(*flags, address=f"{NEAR}:4791")

    def test_frames_arrive_exactly(self):
        self.assertEqual(self.assert_exact(self.receive, self.send)["rung"], "pinned-host")

    def test_a_nic_that_cannot_reach_the_gpu_falls_back_and_says_why(self):
        receiver = self.receive("--frames=5", "--simulate=honest", "--memory=sim:gpu")
        stats = self.receive_from_endless_sender(receiver, "--first-psn=16777200")
        self.assertEqual((stats["rung"], stats["corrupt"]), ("pinned-host", 0))
        self.assertRegex(receiver.messages, "falls back to pinned-host: rdma-dmabuf: unsupported")

    def assert_netem_yields_no_corrupt_frame(self, *flags):
        rough = "loss 1% duplicate 5% delay 1ms reorder 5%"
        for trouble, sender in (("loss 2%", ["--no-crc"]), (rough, ["--no-crc"]), (rough, [])):
            lab.shell(f"tc qdisc replace dev far root netem {trouble}")
            receiver = self.receive("--frames=40", "--pages=3", *flags)
            stats = self.receive_from_endless_sender(receiver, *sender)
            self.assertEqual((stats["frames"], stats["corrupt"]), (40, 0))
            self.assertEqual(stats["source"]["crc_errors"] > 0, not sender)
            self.assertGreater(stats["source"]["incomplete"], 0)

    def test_netem_never_yields_a_corrupt_frame(self):
        self.assert_netem_yields_no_corrupt_frame()

    def test_nor_does_it_through_the_resident_loop(self):
        self.assert_netem_yields_no_corrupt_frame(
            "--resident", "--simulate=honest", "--memory=sim:gpu"
        )

    def test_a_restarted_sender_is_received(self):
        receiver = self.receive("--frames=12", "--pages=4", sink="null")
        self.send(receiver.endpoint_file, "--frames=6", "--rate=20")
        self.assertEqual(self.receive_from_endless_sender(receiver)["frames"], 12)

    def test_an_address_that_no_nic_has_is_refused(self):
        done = programs.run("interop-pipe", *VERBS, "roce:192.0.2.9:4791", "null")
        self.assertEqual(done.returncode, 2)
        self.assertIn("no RDMA device has 192.0.2.9", done.stderr)
