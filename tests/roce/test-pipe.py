# SPDX-License-Identifier: MIT
"""`roce:` in interop-pipe, against itself and a sensor written from the published layout."""

import json
import os
import random
import socket
import struct
import subprocess
import time
import unittest
import zlib

import programs
import roce

SIZE = 10001
FLAGS = [f"--frame-size={SIZE}"]


def wire_packet(endpoint, psn, address, data, immediate=b""):
    pad = -len(data) % 4
    opcode = 0x2B if immediate else 0x2A
    bth = struct.pack(">BBHII", opcode, 0x40 | pad << 4, 0xFFFF, endpoint["qpn"], psn)
    reth = struct.pack(">QII", address, endpoint["rkey"], len(data))
    return bth + reth + immediate + data + bytes(pad + 4)


def sensor_packets(endpoint, frames, psn=0, payload=1408, first_number=0):
    for number, frame in enumerate(frames, first_number):
        page = (number - first_number) % endpoint["pages"]
        start = endpoint["base"] + page * endpoint["stride"]
        for offset in range(0, len(frame), payload):
            yield wire_packet(endpoint, psn, start + offset, frame[offset : offset + payload])
            psn = (psn + 1) % 2**24
        metadata = struct.pack(">IIIQIQHHQI", 0, psn, 0, 0, 0, len(frame), 0, number, 0, 0)
        immediate = struct.pack(">I", (psn << 12 | page) % 2**32)
        address = start + endpoint["stride"] - 128
        yield wire_packet(endpoint, psn, address, metadata.ljust(128, b"\0"), immediate)
        psn = (psn + 1) % 2**24


def emulator_packets(endpoint, frames, size, change=lambda frame: frame):
    """From page 1, with a CRC, and with the last data joined to the metadata if they fit."""
    psn = 0
    end = endpoint["stride"] - 128
    for number, frame in enumerate(frames):
        page = (number + 1) % endpoint["pages"]
        start = page * endpoint["stride"]
        sent = change(frame)
        writes = [(at, sent[at : at + 1408]) for at in range(0, len(sent), 1408)]
        at, data = writes.pop() if end - writes[-1][0] <= 1408 - 128 else (end, b"")
        for offset, payload in writes:
            yield wire_packet(endpoint, psn, start + offset, payload)
            psn += 1
        crc = zlib.crc32(frame) ^ 0xFFFFFFFF
        fields = (len(frame) < size, psn, crc, 0, 0, len(frame), 0, number, 0, 0)
        data = data.ljust(end - at, b"\0") + struct.pack(">IIIQIQHHQI", *fields).ljust(128, b"\0")
        yield wire_packet(endpoint, psn, start + at, data, struct.pack(">I", psn << 12 | page))
        psn += 1


def transmit(endpoint, packets):
    with socket.socket(type=socket.SOCK_DGRAM) as out:
        out.bind(("127.0.0.1", 0))
        for index, packet in enumerate(packets):
            out.sendto(packet, ("127.0.0.1", endpoint["port"]))
            if index % 8 == 0:
                time.sleep(0.001)


def disturb(packets, chance):
    """Loses, repeats and delays some of the packets."""
    timed = []
    for index, packet in enumerate(packets):
        for _ in range(chance.choices([0, 1, 2], [2, 93, 5])[0]):
            delay = chance.choices([0, 3, 100], [94, 4, 2])[0]
            timed.append((index + chance.uniform(0, delay), packet))
    return [packet for _, packet in sorted(timed)]


class Receiving(programs.TestCase):
    def test_our_sender_twice_over(self):
        output = self.scratch() / "frames"
        source = self.scratch() / "input"
        source.write_bytes(random.Random(1).randbytes(3 * SIZE))
        receiver = roce.Receiver(self, *FLAGS, "--frames=5", "--pages=8", sink=f"file:{output}")
        self.assertEqual(receiver.endpoint["stride"], 10112 + 128)
        roce.send(receiver.endpoint_file, *FLAGS, source=f"file:{source}")
        while not output.exists() or output.stat().st_size < 3 * SIZE:
            self.assertIsNone(receiver.process.poll())
            time.sleep(0.01)
        roce.send(receiver.endpoint_file, *FLAGS, "--frames=2", source=f"file:{source}")
        self.assertEqual(receiver.finish()["dropped"], 0)
        self.assertEqual(output.read_bytes(), (source.read_bytes() * 2)[: 5 * SIZE])
        self.assertEqual(receiver.messages, "")

    def test_large_frames_go_in_trains(self):
        for payload in (4096, 1400):
            flags = ["--frame-size=1048583", "--pages=8", f"--packet-size={payload}"]
            receiver = roce.Receiver(self, *flags, "--frames=3")
            stats = receiver.finish_with(*flags, "--rate=20")
            self.assertEqual((stats["frames"], stats["corrupt"]), (3, 0))

    def test_into_a_simulated_gpu(self):
        flags = [*FLAGS, "--frames=8", "--pages=16", "--simulate=honest", "--memory=sim:gpu"]
        receiver = roce.Receiver(self, *flags, "--page-bits=8")
        roce.send(receiver.endpoint_file, *flags, "--page-bits=8", "--first-psn=16777210")
        stats = receiver.finish()
        self.assertEqual((stats["frames"], stats["corrupt"], stats["rung"]), (8, 0, "pinned-host"))

    def test_a_card_plays_frames_out_with_no_copy(self):
        for memory in ("host", "sim:gpu"):
            source, played = self.scratch() / "input", self.scratch() / "played"
            source.write_bytes(random.Random(1).randbytes(20 * SIZE))
            flags = [*FLAGS, "--frames=20", "--pages=32", "--simulate=honest", f"--memory={memory}"]
            sink = "device:sim:honest"
            receiver = roce.Receiver(self, *flags, f"--option=sim.sink={played}", sink=sink)
            roce.send(receiver.endpoint_file, *FLAGS, source=f"file:{source}")
            self.assertEqual(receiver.finish()["copies"], 0)
            self.assertEqual(played.read_bytes(), source.read_bytes())

    def test_a_subscriber_gets_frames_with_no_copy_and_with_their_number_and_time(self):
        for memory in ("host", "sim:gpu"):
            log, name = self.scratch() / "log", f"share:roce-{os.getpid()}"
            flags = ["--format=96x54p50:uyvy", "--frames=20", "--simulate=honest"]
            own = ["--subscribers=1", "--pages=32", f"--memory={memory}"]
            command = [programs.program("interop-pipe"), *flags[1:], f"--frame-log={log}"]
            with subprocess.Popen([*command, name, "verify"]) as subscriber:
                self.addCleanup(subscriber.kill)
                receiver = roce.Receiver(self, *flags, *own, sink=name)
                roce.send(receiver.endpoint_file, *flags)
                self.assertEqual(receiver.finish()["copies"], 0)
            frames = [json.loads(line) for line in log.read_text().splitlines()]
            self.assertEqual(
                [(f["sequence"], f["presentation_ns"], f["width"], f["evidence"]) for f in frames],
                [(number, number * 20_000_000, 96, "checksum") for number in range(20)],
            )

    def test_resident_on_a_simulated_gpu(self):
        flags = [*FLAGS, "--frames=8", "--pages=16", "--simulate=honest", "--memory=sim:gpu"]
        receiver = roce.Receiver(self, *flags, "--resident")
        roce.send(receiver.endpoint_file, *flags)
        stats = receiver.finish()
        self.assertEqual((stats["frames"], stats["corrupt"]), (8, 0))
        self.assertIn(stats["source"]["resident"], receiver.messages)

    def test_a_disturbed_stream_yields_only_whole_frames_in_order(self):
        for seed, pages in enumerate([2, 3, 16]):
            chance = random.Random(seed)
            frames = [chance.randbytes(SIZE) for _ in range(150)]
            output = self.scratch() / "frames"
            flags = [*FLAGS, f"--pages={pages}", "--frames=40"]
            receiver = roce.Receiver(self, *flags, sink=f"file:{output}")
            packets = sensor_packets(receiver.endpoint, frames, psn=2**24 - 100)
            transmit(receiver.endpoint, disturb(packets, chance))
            counts = receiver.finish()["source"]
            data = output.read_bytes()
            numbers = [frames.index(data[at : at + SIZE]) for at in range(0, 40 * SIZE, SIZE)]
            self.assertEqual(numbers, sorted(set(numbers)))
            for name in ("incomplete", "duplicates", "gaps"):
                self.assertGreater(counts[name], 0, name)
            self.assertIn("frames were incomplete", receiver.messages)

    def from_emulator(self, frames, size, *flags, count=None, **damage):
        """Returns the stats, what the sink got, and the messages."""
        output = self.scratch() / "frames"
        flags = [*flags, "--pages=8", f"--frames={count or len(frames)}"]
        receiver = roce.Receiver(self, *flags, sink=f"file:{output}")
        transmit(receiver.endpoint, emulator_packets(receiver.endpoint, frames, size, **damage))
        return receiver.finish(), output.read_bytes(), receiver.messages

    def test_the_emulators_frames_arrive_with_their_crc_checked(self):
        frames = [random.Random(seed).randbytes(SIZE) for seed in range(3)]
        for flags in ([], ["--simulate=honest", "--memory=sim:gpu", "--resident"]):
            stats, data, _ = self.from_emulator(frames, SIZE, *FLAGS, "--check=full", *flags)
            self.assertEqual(data, b"".join(frames))
            self.assertEqual((stats["dropped"], stats["evidence"]["checksum"]), (0, 3))

    def test_a_changed_byte_is_never_handed_over(self):
        frames = [bytes([seed]) * SIZE for seed in range(3)]
        gpu = ["--simulate=honest", "--memory=sim:gpu"]
        for flags in ([], gpu, [*gpu, "--resident"]):
            stats, data, messages = self.from_emulator(
                frames, SIZE, *FLAGS, *flags, count=2, change=lambda f: f.replace(b"\1", b"?", 1)
            )
            self.assertEqual(data, frames[0] + frames[2])
            self.assertEqual(stats["source"]["crc_errors"], 1)
            self.assertIn("the CRC did not match", messages)

    def test_a_picture_at_an_offset_in_frames_that_may_end_early(self):
        size = 176 + SIZE + 63
        frames = [random.Random(1).randbytes(length) for length in (size, 3000, size - 8, size)]
        around = ["--picture-offset=176", "--trailing-bytes=63"]
        for flags in ([], ["--simulate=honest", "--memory=sim:gpu"]):
            _, data, _ = self.from_emulator(frames, size, *FLAGS, *around, "--short-frames", *flags)
            self.assertEqual(data, b"".join(frame[176 : 176 + SIZE] for frame in frames))
        _, data, messages = self.from_emulator(frames, size, *FLAGS, *around, count=2)
        self.assertEqual(data, 2 * frames[0][176 : 176 + SIZE])
        self.assertIn("ended the frame early", messages)

    def test_a_full_check_refuses_a_sender_with_no_crc(self):
        receiver = roce.Receiver(self, *FLAGS, "--check=full", "--frames=1", "--pages=8")
        roce.send(receiver.endpoint_file, *FLAGS, "--frames=2", "--no-crc")
        self.assertIn("gives no CRC", next(x for x in receiver.process.stderr if "incomplete" in x))
        self.assertEqual(receiver.finish_with(*FLAGS)["source"]["incomplete"], 2)

    def test_a_sensor_that_counts_from_1_has_lost_nothing(self):
        receiver = roce.Receiver(self, *FLAGS, "--frames=1", sink="null")
        packets = sensor_packets(receiver.endpoint, [bytes(SIZE)], payload=1200, first_number=1)
        transmit(receiver.endpoint, packets)
        self.assertEqual(receiver.finish()["dropped"], 0)

    def test_silence_ends_with_its_cause(self):
        receiver = roce.Receiver(self, *FLAGS, "--timeout=0.2")
        self.assertEqual(receiver.finish(status=3)["frames"], 0)
        self.assertIn("nothing arrived", receiver.messages)

    def test_a_cause_that_comes_after_the_first_hint_is_told_too(self):
        receiver = roce.Receiver(self, *FLAGS)
        self.assertIn("nothing arrived", receiver.process.stderr.readline())
        transmit(receiver.endpoint, [b"?"])
        self.assertIn("malformed", receiver.process.stderr.readline())

    def test_silence_after_good_frames_says_whether_packets_still_come(self):
        receiver = roce.Receiver(self, *FLAGS, sink="null")
        packets = list(sensor_packets(receiver.endpoint, [bytes(SIZE)] * 2))
        lines = (line for line in receiver.process.stderr if "nothing arrived:" not in line)
        transmit(receiver.endpoint, packets[:9])
        self.assertIn("nothing arrived since the last good frame", next(lines))
        transmit(receiver.endpoint, packets[9:10])
        self.assertIn("packets since the last good frame: 1", next(lines))

    def diagnose(self, spoil, senders=1):
        """What is said of a frame whose packets go through spoil(), before a good one."""
        receiver = roce.Receiver(self, *FLAGS, "--frames=1", sink="null")
        packets = list(sensor_packets(receiver.endpoint, [bytes(SIZE)] * 2))
        address = ("127.0.0.1", receiver.endpoint["port"])
        sockets = [self.enterContext(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(senders)]
        for index, packet in enumerate(spoil(packets[:9])):
            sockets[index % senders].sendto(packet, address)
        transmit(receiver.endpoint, packets[9:])
        self.assertEqual(receiver.finish()["dropped"], 1)
        return receiver.messages

    def test_metadata_without_its_psn_is_not_blamed_on_the_consumer(self):
        text = self.diagnose(lambda frame: [*frame[:8], frame[8][:36] + bytes(4) + frame[8][40:]])
        self.assertIn("1 of 2 frames had a PSN in their metadata", text)
        self.assertNotIn("sooner", text)

    def test_a_source_port_that_changes_is_not_blamed_on_the_network(self):
        self.assertIn("address or UDP port changed", self.diagnose(list, senders=2))
        self.assertNotIn("changed", self.diagnose(lambda frame: frame[1:]))

    def test_rejected_packets_are_counted_and_named(self):
        receiver = roce.Receiver(self, *FLAGS, "--frames=1", sink="null")
        endpoint, frames = receiver.endpoint, [bytes(SIZE)]
        wrong = sensor_packets({**endpoint, "rkey": endpoint["rkey"] ^ 1}, frames)
        transmit(endpoint, [b"", *wrong, *sensor_packets(endpoint, frames)])
        counts = receiver.finish()["source"]
        self.assertEqual((counts["malformed"], counts["wrong_key"]), (1, 9))
        self.assertIn("9 of 19 packets arrived with the wrong rkey", receiver.messages)

    def test_it_listens_on_its_address_alone(self):
        port = roce.Receiver(self, *FLAGS).endpoint["port"]
        with socket.socket(type=socket.SOCK_DGRAM) as other:
            other.bind(("127.0.0.2", port))
        done = programs.run("interop-pipe", *FLAGS, f"roce:127.0.0.1:{port}", "null")
        self.assertEqual(done.returncode, 3)
        self.assertIn("already in use", done.stderr)


class Usage(programs.TestCase):
    def refuse(self, words, *arguments):
        done = programs.run("interop-pipe", *FLAGS, "--frames=1", *arguments)
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn(words, done.stderr)

    def test_arguments(self):
        self.refuse("an IPv4 address and a port", "roce:127.0.0.1", "null")
        self.refuse("not an IPv4 address", "roce:camera:0", "null")
        self.refuse("0 to 65535", "roce:127.0.0.1:70000", "null")
        self.refuse("1 to 4096", "--pages=4097", "roce:127.0.0.1:0", "null")
        self.refuse("verbs", "--transport=tcp", "roce:127.0.0.1:0", "null")
        self.refuse("for a roce: sink", "--first-psn=1", "roce:127.0.0.1:0", "null")
        self.refuse("host", "--resident", "roce:127.0.0.1:0", "null")
        self.refuse("--endpoint-file", "pattern", "roce:127.0.0.1:0")

    def test_endpoint_files(self):
        with socket.socket(type=socket.SOCK_DGRAM) as sink:
            sink.bind(("127.0.0.1", 0))
            path = self.scratch() / "endpoint.json"
            good = {"qpn": 2, "rkey": 3, "base": 0, "stride": 10240, "pages": 2}
            ends = [f"--endpoint-file={path}", "pattern", f"roce:127.0.0.1:{sink.getsockname()[1]}"]
            for text, words in [
                ("", "is empty"),
                (json.dumps(good) + "}", "not one JSON object"),
                ('{"qpn": 2}', '"rkey" is missing'),
                (json.dumps({**good, "rkey": "3"}), '"rkey" must be a whole number'),
                (json.dumps({**good, "base": -1}), '"base" must be'),
                (json.dumps({**good, "pages": 1.5}), '"pages" must be'),
                (json.dumps({**good, "stride": 256}), "the same frame size"),
                (" " * 70000, "at most 64 KiB"),
            ]:
                path.write_text(text)
                self.refuse(words, *ends)
            text = json.dumps({"note": "caméra \u0122", **good}, indent=1, ensure_ascii=False)
            for encoding in ("utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32"):
                path.write_text(text + "\n", encoding=encoding, errors="replace", newline="\r\n")
                done = programs.run("interop-pipe", *FLAGS, "--frames=1", *ends)
                self.assertEqual(done.stderr, "", encoding)

    def test_a_sink_waits_for_an_empty_endpoint_file_to_be_written(self):
        receiver = roce.Receiver(self, *FLAGS, "--frames=1")
        path = self.scratch() / "made-by-mktemp"
        path.touch()
        with subprocess.Popen(roce.sender_command(path, *FLAGS, "--frames=1")) as sender:
            time.sleep(0.3)
            receiver.endpoint_file.replace(path)
        self.assertEqual((sender.returncode, receiver.finish()["frames"]), (0, 1))


if __name__ == "__main__":
    unittest.main()
