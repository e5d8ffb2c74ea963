# SPDX-License-Identifier: MIT
"""Our sender's packets, as tshark and scapy read them.

A socket hides the IP header, so it is rebuilt as the manual states it. The lab shows that the
kernel really sends that header.
"""

import json
import random
import shutil
import socket
import subprocess
import unittest

import programs
import roce

try:
    from scapy.contrib.roce import BTH
    from scapy.layers.inet import IP, UDP
    from scapy.layers.l2 import Ether
    from scapy.utils import wrpcap
except ImportError:
    programs.skip("needs Python's scapy")

SIZE = 2 * 4096 + 5
ENDPOINT = {"qpn": 0x123456, "rkey": 0x89ABCDEF, "base": 1 << 40, "stride": 8448, "pages": 2}
FIRST_PSN = 2**24 - 2


class Wire(programs.TestCase):
    def capture(self, gso):
        directory = self.scratch()
        self.frames = random.Random(1).randbytes(2 * SIZE)
        (directory / "frames").write_bytes(self.frames)
        (directory / "endpoint").write_text(json.dumps(ENDPOINT))
        with socket.socket(type=socket.SOCK_DGRAM) as sink:
            sink.bind(("127.0.0.1", 0))
            sink.settimeout(programs.DEADLINE_SECONDS)
            self.port = sink.getsockname()[1]
            roce.send(
                directory / "endpoint",
                f"--frame-size={SIZE}",
                f"--first-psn={FIRST_PSN}",
                f"--option=udp.gso={gso}",
                source=f"file:{directory / 'frames'}",
                address=f"127.0.0.1:{self.port}",
            )
            return [sink.recvfrom(65536) for _ in range(8)]

    def envelope(self, source, identification=0):
        ip = IP(src=source[0], dst="127.0.0.1", flags="DF", id=identification)
        return ip / UDP(sport=source[1], dport=self.port)

    def test_scapy_computes_the_same_icrc(self):
        for gso, identifications in [("off", [0] * 8), ("on", [0, 1, 2, 0] * 2)]:
            for (data, source), number in zip(self.capture(gso), identifications, strict=True):
                bth = BTH(data)
                bth.icrc = None
                self.assertEqual(bytes(self.envelope(source, number) / bth)[-4:], data[-4:])

    @unittest.skipUnless(shutil.which("tshark"), "needs tshark")
    def test_tshark_decodes_every_field(self):
        path = self.scratch() / "capture.pcap"
        captured = self.capture("off")
        self.port = 4791
        link = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
        wrpcap(str(path), [link / self.envelope(source) / data for data, source in captured])
        fields = "bth.opcode bth.destqp bth.psn bth.padcnt reth.va reth.r_key reth.dmalen immdt"
        command = ["tshark", "-n", "-r", path, "-Tfields", "-Eoccurrence=l", "-Y!_ws.malformed"]
        command += [f"-einfiniband.{field}" for field in fields.split()]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        rows = [line.split("\t") for line in text.splitlines()]
        self.assertEqual(len(rows), 8)
        for index, (*numbers, immediate) in enumerate(rows):
            page, part = divmod(index, 4)
            offset, length = [(0, 4096), (4096, 4096), (8192, 5), (8320, 128)][part]
            psn = (FIRST_PSN + index) % 2**24
            address = ENDPOINT["base"] + page * ENDPOINT["stride"] + offset
            opcode = 0x2B if part == 3 else 0x2A
            self.assertEqual(
                [int(number, 0) for number in numbers],
                [opcode, ENDPOINT["qpn"], psn, -length % 4, address, ENDPOINT["rkey"], length],
            )
            self.assertEqual(immediate, f"{psn << 12 | page:08x}" if part == 3 else "")


if __name__ == "__main__":
    unittest.main()
