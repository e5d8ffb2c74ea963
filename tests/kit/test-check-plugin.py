# SPDX-License-Identifier: MIT
"""check-plugin: our plugins keep every rule, and each rule catches a plugin that breaks it."""

import re
import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor

import programs

SIM = programs.plugin_dir() / "sim.so"
BREAKER = programs.BUILD_DIR / "tests/kit/.libs/breaker.so"
SMALL = "--frame-size=70000"
PROBES = ("delivery", "odd-sizes", "large-frames")
# A fault of breaker.c: the rule that must be named, a part of the reason, and rules that follow.
FAULTS = {
    "no-pin": ("loads", "required hook pin"),
    "start-fails": ("starts", "start"),
    "exits": ("no-crash", "while transferring"),
    "hangs": ("deadlines", "while transferring"),
    "prints": ("silence", "Acme SDK"),
    "signals": ("silence", "signal"),
    "short-table": ("table-sizes", "registrar table"),
    "no-map": ("table-sizes", "share table lacks"),
    "rung-number": ("listing", "INTEROP_RUNG_BIT"),
    "kind-number": ("listing", "kind"),
    "address-line": ("listing", "pci_address"),
    "list-no-device": ("listing", "entry 1"),
    "positive-error": ("errors", "returned 19"),
    "open-true": ("errors", "open() returned 1,"),
    "open-no-format": ("errors", "format that cannot be used"),
    "pin-sdk-code": ("errors", "pin() returned 1001"),
    "pin-mute": ("errors", "no message"),
    "start-thread": ("restart", "6 threads"),
    "memory-fd": ("memory-balance", "6 file descriptors", "reopen"),
    "memory-aligns": ("memory-io", "at offset 1 ", "memory-pattern"),
    "memory-blind": ("memory-pattern", "found 0 bad bytes", "queue", *PROBES),
    "memory-no-fence": ("queue", "closed fence"),
    "open-fd": ("reopen", "6 file descriptors"),
    "open-thread": ("reopen", "6 threads"),
    "stays-busy": ("reopen", "round 2"),
    "pin-locks": ("pin-balance", "6 locked"),
    "pin-table": ("pin-balance", "worked at first"),
    "pin-maps": ("pin-balance", "6 shared mappings", "reopen"),
    "cheats": ("honest-readback", "source buffer", *PROBES),
    "drops": ("delivery", "70000 bytes", *PROBES),
    "capture-rounds-up": ("odd-sizes", "from offset 1)"),
    "no-offset": ("odd-offsets", "at offset 1 ", "large-frames"),
    "offset-wraps": ("large-frames", "at offset 4194304 gave other bytes"),
    "dmabuf-offset": ("dmabuf-offset", "70000 bytes"),
    "wrong-pin": ("flow", "out of order"),
    "never-polls": ("flow", "poll_fd()"),
    "open-heap": ("reopen", "heap"),
    "capture-pieces": ("large-frames", "bad, from offset 41943"),
    "scribbles": ("source-intact", "from offset 0"),
    "capture-load-once": ("lasting-load", "transfer 2 after load 1"),
    "flow-scribbles": ("flow", "its source changed"),
    "capture-returns-nolink": ("flow", "itself returned -ENOLINK"),
    "capture-same-mode": ("flow", "gave the old mode"),
    "capture-sdi-counts-deliveries": ("counters", "must count the frames that were dropped"),
    "capture-sdi-counts-fields": ("counters", "not fields"),
    "capture-sdi-stuck-counter": ("counters", "went from 0 to 0"),
    "capture-sdi-wall-clock": ("counters", "CLOCK_MONOTONIC"),
    "sdi-inverts-crc": ("checksums", "its completion says"),
    "capture-sdi-sums-region": ("checksums", "made from the region"),
    "reads-region": ("read-frame", "cheats"),
    "capture-reads-from-0": ("read-frame", "at offset 4093"),
    "capture-sdi-short-audio": ("side-data", "not valid"),
    "capture-sdi-bcd": ("side-data", "no timecode"),
    "swaps-audio-in-place": ("side-data", "wrote to"),
    "sdi-at-once": ("schedule", "before its presentation time"),
    "no-standby": ("standby", "in use"),
    "standby-overwrites": ("standby", "overwrote"),
    "memory-crc": ("memory-checksum", "not zlib's"),
    "memory-queued-crc": ("queue", "crc32()"),
    "memory-mapping-leak": ("memory-leaks", "the process grew"),
    "memory-runs-out": ("memory-leaks", "then allocate() failed"),
    "memory-shared-buffer": ("memory-threads", "read() did not give"),
    "memory-map-closes": ("share", "map() closed"),
    "memory-unmap-closes": ("share", "unmap() closed"),
    "memory-one-fd": ("share", "a new descriptor"),
    "memory-no-offset": ("share", "does not show the frame"),
    "memory-id-is-address": ("share", "the id of one that was released"),
    "memory-trusts-length": ("share", "longer than"),
    "kind-name": ("table-sizes", "lower-case"),
    "kind-no-video": ("sources", "video that is not valid"),
    "kind-half-frame": ("sources", "unwritten at offset 3500"),
    "kind-overrun": ("sources", "past the end"),
    "kind-sequence": ("sources", "numbered a frame 7 after 7"),
    "kind-mute": ("sources", "no message"),
    "kind-deaf": ("deadlines", "transferring"),
    "kind-leak": ("sinks", "6 file descriptors"),
    "kind-scribbles": ("sinks", "wrote to a frame"),
}
KINDS = {*(fault for fault in FAULTS if fault.startswith("kind-")), "kind-sound", "kind-waits"}
KINDS.remove("kind-number")
WAITING = ("hangs", "never-polls", "kind-deaf", "kind-waits")


def check(file, *flags, **options):
    return programs.probe("check-plugin", file, *flags, **options)


class Breakers(programs.TestCase):
    def run_breaker(self, directory, fault):
        file = shutil.copy(BREAKER, directory / f"{fault}.so")
        memory = f"{fault}:gpu" if fault.startswith(("memory-", "dmabuf-")) else "host"
        card = "sdi" if "sdi-" in fault else "queued"
        return check(
            file,
            "--format=640x48:yuyv" if card == "sdi" else SMALL,
            f"--option={fault}.cards={card}",
            f"--memory={memory}",
            "--drive-outputs",
            *(["--sink=bin"] if fault in KINDS else []),
            f"--timeout={4 if fault in WAITING else 30}",
            env=programs.environment(BREAKER_SIM=str(SIM)),
        )

    def test_each_fault_breaks_its_rule_and_no_unrelated_one(self):
        directory = self.scratch()
        with ThreadPoolExecutor(4) as pool:
            runs = list(pool.map(lambda fault: self.run_breaker(directory, fault), FAULTS))
        for (fault, (rule, reason, *others)), done in zip(FAULTS.items(), runs, strict=True):
            with self.subTest(fault):
                said = done.stdout + done.stderr
                broken = dict(re.findall(r"^BROKEN +([\w-]+): .*\n(.*)", said, re.MULTILINE))
                self.assertEqual(done.returncode, 1, said)
                self.assertIn(reason, broken.get(rule, ""), said)
                self.assertLessEqual(set(broken), {rule, *others}, said)
                self.assertIn(f"{fault} does not conform", said)

    def test_what_an_sdk_takes_once_is_no_leak(self):
        self.assertIn("lazy-sdk conforms:", self.passes("lazy-sdk"))

    def passes(self, fault):
        done = self.run_breaker(self.scratch(), fault)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_an_input_with_no_signal_is_not_checked(self):
        for fault in "capture-no-signal", "capture-times-out", "capture-loses-signal":
            self.assertRegex(self.passes(fault), "not checked .* capture pinned-host: .*no signal")

    def test_sources_and_sinks(self):
        self.assertIn("kinds: sources sinks\n", self.passes("kind-sound"))
        self.assertRegex(self.passes("kind-waits"), "not checked .*until it was cancelled")

    def test_a_plugin_with_only_a_memory_is_named_by_the_probe(self):
        file = shutil.copy(BREAKER, self.scratch() / "only-memory.so")
        flags = (f"--plugin-dir={file}", "--option=only-memory.cards=honest", "--passive")
        for others in [], [f"--plugin-dir={SIM}", "--simulate=honest"]:
            done = programs.probe(*flags, *others, env=programs.environment(BREAKER_SIM=str(SIM)))
            self.assertIn(" only-memory:gpu ", done.stdout)

    def test_a_rung_that_no_memory_serves_is_not_a_pass(self):
        env = programs.environment(BREAKER_SIM=str(SIM))
        for name, cause in {"no-memory": "--memory", "real": "simulated memory"}.items():
            with self.subTest(name):
                file = shutil.copy(BREAKER, self.scratch() / f"{name}.so")
                found = check(file, SMALL, f"--option={name}.cards=honest", env=env).stdout
                self.assertRegex(found, f"not checked +{name}:honest .*rdma-peer: .*{cause}")
                self.assertNotIn("conforms:", found)


class OurPlugins(programs.TestCase):
    def passes(self, *arguments, **options):
        done = check(*arguments, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_honest_cards(self):
        found = self.passes(SIM, SMALL, "--simulate=honest,live", "--memory=sim:gpu")
        self.assertIn(
            "sim:gpu: memory-balance memory-io memory-pattern queue memory-checksum memory-leaks "
            "memory-threads share\n",
            found,
        )

    def test_an_sdi_card(self):
        found = self.passes(SIM, SMALL, "--simulate=sdi", "--drive-outputs", "--memory=sim:gpu")
        self.assertIn(
            "sim:sdi sim:gpu playout rdma-dmabuf: reopen pin-balance honest-readback delivery "
            "odd-sizes odd-offsets dmabuf-offset flow large-frames source-intact counters "
            "checksums read-frame side-data schedule standby\n",
            found,
        )
        self.assertIn(
            "flow large-frames lasting-load counters checksums read-frame side-data standby\n",
            found,
        )

    def test_with_no_device_only_the_tables_are_vouched_for(self):
        for name in ("sim", "udp"):
            found = self.passes(f"{name}.so", cwd=programs.plugin_dir())
            self.assertIn("no device or memory was checked", found)
            self.assertNotIn("conforms", found)

    def test_the_ffmpeg_plugin(self):
        plugin = programs.plugin_dir() / "ffmpeg.so"
        if not plugin.exists():
            self.skipTest("the ffmpeg plugin was not built")
        clip = f"media:{self.scratch()}/clip.nut"
        self.assertIn("kinds: sinks\n", self.passes(plugin, f"--sink={clip}"))
        self.assertIn("kinds: sources\n", self.passes(plugin, f"--source={clip}"))

    def test_a_busy_device_is_left_alone(self):
        found = self.passes(SIM, SMALL, "--simulate=busy", "--memory=host")
        self.assertRegex(found, "not checked +sim:busy host capture staged: .*in use")
        self.assertNotIn("conforms", found)

    def test_an_output_is_driven_only_on_request(self):
        flags = (SIM, SMALL, "--simulate=on-air", "--memory=host")
        driven = "ok +sim:on-air host playout"
        self.assertNotRegex(self.passes(*flags), driven)
        for flag in ("--drive-outputs", "--device=sim:on-air"):
            self.assertRegex(self.passes(*flags, flag), driven)

    def test_an_unverified_rung_is_not_a_pass(self):
        found = self.passes(SIM, SMALL, "--simulate=no-readback", "--memory=sim:gpu")
        self.assertRegex(found, "not checked +sim:no-readback sim:gpu playout rdma-peer: delivery")


class Usage(programs.TestCase):
    def test_wrong_usage_exits_2_with_the_cause(self):
        directory = self.scratch()
        shutil.copy(SIM, directory / "open.so")
        (directory / "open.so").chmod(0o666)
        for arguments, cause in (
            ([], "one file"),
            ([directory / "missing.so"], "No such file"),
            ([directory], "NAME.so"),
            ([directory / "open.so"], "chmod go-w"),
            ([SIM, "--option=sim.colour=red"], "unknown option"),
            ([SIM, "--device=sim:nothing"], "sim:nothing"),
        ):
            with self.subTest(cause):
                done = programs.probe("check-plugin", *arguments)
                self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
                self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
