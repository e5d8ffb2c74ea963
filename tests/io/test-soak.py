# SPDX-License-Identifier: MIT
"""A card, two relays, three readers and an output, while signals drop, modes change, rungs fail,
and processes are stopped and killed.

SOAK_SECONDS (default 15), SOAK_SEED and SOAK_MEMORY (default sim:gpu) change the run.
"""

import itertools
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
import unittest
import zlib
from pathlib import Path

import programs

SECONDS = float(os.environ.get("SOAK_SECONDS", "15"))
SEED = int(os.environ.get("SOAK_SEED", "1"))
MEMORY = os.environ.get("SOAK_MEMORY", "sim:gpu")
CARDS = ["mode-change", "sdi-drop", "dropout"]
SIZES = [(320, 180), (1280, 720)]
MODE = "320x180p60:gray8"
# Each card's fault comes with its 100th frame.
CARD_FRAMES = 160
GROWTH_KB = 8192
# A pool of the last publisher may not have been let go yet.
GROWTH_DESCRIPTORS = 6


def programme():
    """The CRC of every frame that the test card has, by its size."""
    found = {}
    for width, height in SIZES:
        flags = [f"--format={width}x{height}p60:gray8", "--rate=100000", f"--frames={width // 2}"]
        command = [programs.program("interop-pipe"), *flags, "testcard", "-"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as card:
            frames = iter(lambda card=card, size=width * height: card.stdout.read(size), b"")
            found[width * height] = {zlib.crc32(frame) for frame in frames}
    return found


class Monitor(threading.Thread):
    """Counts the frames that go on air, and describes those that are no part of the programme."""

    def __init__(self, fifo):
        super().__init__(daemon=True)
        os.mkfifo(fifo)
        self.file = os.fdopen(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb")
        # Probes open and close it too, and none of that is its end.
        self.keeper = os.open(fifo, os.O_WRONLY)
        os.set_blocking(self.file.fileno(), True)
        self.known = programme()
        self.frames = dict.fromkeys(self.known, 0)
        self.blank = 0
        self.foreign = []
        self.start()

    def run(self):
        small, large = sorted(self.known)
        while frame := self.file.read(small):
            if not any(frame):
                self.blank += small
                continue
            if zlib.crc32(frame) not in self.known[small]:
                frame += self.file.read(large - small)
            if zlib.crc32(frame) in self.known.get(len(frame), ()):
                self.frames[len(frame)] += 1
            else:
                self.foreign.append((dict(self.frames), frame[:16].hex()))

    def finish(self):
        os.close(self.keeper)
        self.join(programs.DEADLINE_SECONDS)
        self.file.close()


class Member:
    """One process of the studio, which can be killed and started again."""

    def __init__(self, directory, name, *arguments):
        self.path = directory / name
        self.arguments = arguments
        self.start()

    def start(self):
        logs = [f"--stats={self.path}.json", f"--frame-log={self.path}.log"]
        command = [programs.program("interop-pipe"), f"--memory={MEMORY}", *logs, *self.arguments]
        Path(f"{self.path}.log").write_text("")
        with open(f"{self.path}.messages", "a") as messages:
            self.process = subprocess.Popen(command, stderr=messages)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def messages(self):
        return f"{self.path.name}: {Path(f'{self.path}.messages').read_text()[-3000:]}"

    def frames(self):
        return Path(f"{self.path}.log").read_text().count("\n")

    def footprint(self):
        """Its open descriptors, and its resident memory in kB, without the pools that it maps."""
        proc = Path(f"/proc/{self.process.pid}")
        resident = (proc / "status").read_text().split("RssAnon:")[1].split()[0]
        return len(os.listdir(proc / "fd")), int(resident)


class Soak(programs.TestCase):
    def setUp(self):
        self.directory = self.scratch()
        self.monitor = Monitor(self.directory / "air")
        self.shares = [f"share:{self.directory}/{name}" for name in "abc"]
        self.events = dict.fromkeys([*CARDS, "stop", "kill"], 0)
        follow = ["--simulate=sdi-drop", "--reconnect"]
        relay = [*follow, "--slow-subscribers=drop"]
        a, b, c = self.shares
        air = [f"sink={self.directory}/air", f"sink-log={self.directory}/air.log"]
        output = [*(f"--option=sim.{option}" for option in air), c, "device:sim:sdi-drop"]
        self.members = {}
        for name, arguments in {
            "relay-1": [*relay, a, b],
            "relay-2": [*relay, b, c],
            "reader-1": [*follow, a, "null"],
            "reader-2": [*follow, "--newest-only", b, "null"],
            "reader-3": [*follow, c, "null"],
            "output": [*follow, *output],
        }.items():
            self.members[name] = Member(self.directory, name, *arguments)
        self.addCleanup(lambda: [member.kill() for member in self.members.values()])

    def replace_card(self, card):
        if "card" in self.members:
            self.members["card"].kill()
        flags = [f"--simulate={card}", f"--format={MODE}", "--slow-subscribers=drop"]
        ends = [f"device:sim:{card}", self.shares[0]]
        self.members["card"] = Member(self.directory, "card", *flags, *ends)
        self.events[card] += 1

    def wait_until(self, condition):
        deadline = time.monotonic() + programs.DEADLINE_SECONDS / 2
        while not condition():
            self.check_alive()
            if time.monotonic() > deadline:
                self.fail("\n".join(member.messages() for member in self.members.values()))
            time.sleep(0.05)

    def check_alive(self):
        for member in self.members.values():
            self.assertIsNone(member.process.poll(), member.messages())

    def disturb(self, dice):
        event = dice.choice(["stop", "stop", "kill"])
        spared = {"card", "output", *(["relay-2", "reader-3"] if event == "kill" else [])}
        member = self.members[dice.choice(sorted(set(self.members) - spared))]
        self.events[event] += 1
        if event == "kill":
            member.kill()
            member.start()
        else:
            member.process.send_signal(signal.SIGSTOP)
            time.sleep(dice.uniform(0.05, 0.4))
            member.process.send_signal(signal.SIGCONT)

    def await_flow(self):
        """Until every process has had more frames."""
        before = {member: member.frames() for member in self.members.values()}
        self.wait_until(lambda: all(it.frames() > count + 10 for it, count in before.items()))

    def run_a_card(self, card, dice):
        self.replace_card(card)
        self.await_flow()
        for _ in range(2):
            self.disturb(dice)
            time.sleep(dice.uniform(0.1, 0.4))
        self.wait_until(lambda: self.members["card"].frames() > CARD_FRAMES)
        self.await_flow()

    def footprints(self):
        """The least of a few looks, since a pool that is being replaced counts twice."""
        looks = {name: [] for name in ("relay-2", "reader-3", "output")}
        for _ in range(10):
            time.sleep(0.03)
            for name, seen in looks.items():
                seen.append(self.members[name].footprint())
        return {name: tuple(map(min, zip(*seen, strict=True))) for name, seen in looks.items()}

    def check_counts(self, member):
        member.process.terminate()
        self.assertEqual(member.process.wait(programs.DEADLINE_SECONDS), 0, member.messages())
        stats = json.loads(Path(f"{member.path}.json").read_text())
        lines = map(json.loads, Path(f"{member.path}.log").read_text().splitlines())
        frames = [(line["sequence"], line["timestamp_ns"]) for line in lines]
        steps = list(itertools.pairwise(frames))
        self.assertEqual(stats["frames"], len(frames), member.path.name)
        self.assertTrue(all(a[1] < b[1] for a, b in steps), member.path.name)
        gaps = sum(max(b[0] - a[0] - 1, 0) for a, b in steps)
        self.assertGreaterEqual(stats["dropped"], gaps, member.path.name)
        return stats

    def test_a_day_in_a_studio(self):
        dice = random.Random(SEED)
        end = time.monotonic() + SECONDS
        for card in CARDS:
            self.run_a_card(card, dice)
        early = self.footprints()
        while time.monotonic() < end:
            self.run_a_card(dice.choice(CARDS), dice)
        self.run_a_card(CARDS[-1], dice)
        late = self.footprints()
        order = ["output", "reader-3", "relay-2", "reader-2", "relay-1", "reader-1", "card"]
        stats, *_ = [self.check_counts(self.members[name]) for name in order]
        self.monitor.finish()
        keys = ["frames", "dropped", "suspect", "late", "repeated", "demotions", "copies"]
        print(self.events, {key: stats[key] for key in keys}, early, late, file=sys.stderr)
        print("on air:", self.monitor.frames, "blank bytes:", self.monitor.blank, file=sys.stderr)

        self.assertEqual(self.monitor.foreign, [], self.members["output"].messages())
        # A card that loses a frame shows what it holds, which is nothing just after a mode change.
        self.assertLessEqual(self.monitor.blank, stats["suspect"] * max(self.monitor.known))
        self.assertEqual(stats["demotions"], 1)
        self.assertTrue(all(self.monitor.frames.values()), self.monitor.frames)
        shown = (self.directory / "air.log").read_text().splitlines()
        numbers = [json.loads(line)["sequence"] for line in shown]
        restarts = sum(b < a for a, b in itertools.pairwise(numbers))
        self.assertLess(restarts, sum(self.events[card] for card in CARDS))
        for name, (descriptors, resident) in late.items():
            self.assertLessEqual(descriptors, early[name][0] + GROWTH_DESCRIPTORS, name)
            if not os.environ.get("ASAN_OPTIONS"):
                self.assertLess(resident, early[name][1] + GROWTH_KB, name)


if __name__ == "__main__":
    unittest.main()
