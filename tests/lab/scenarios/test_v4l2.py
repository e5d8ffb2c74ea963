# SPDX-License-Identifier: MIT
"""The v4l2 plugin on vivid, the kernel's virtual video device."""

import itertools
import json
import random
import subprocess
import threading
import time
from pathlib import Path

import lab
import programs

RUNGS = ("rdma-dmabuf", "pinned-host", "staged")
CABLE = "--option=v4l2.loopback=video1:video0"
SMALL = "--format=640x480:yuyv"
INPUT, OUTPUT = "--device=v4l2:video0", "--device=v4l2:video1"
# video0 and video1 are single-planar, video2 and video3 multi-planar; then metadata and touch.
VIVID = (
    "n_devs=2 multiplanar=1,2 node_types=0x101,0xe0101 "
    "num_inputs=1,1 input_types=3,3 num_outputs=1,1 output_types=1,1"
)
PLUG_IN = """
    v4l2-ctl -d0 -c hdmi_000_0_is_connected_to=2,osd_text_mode=2
    v4l2-ctl -d2 -c hdmi_001_0_is_connected_to=3,osd_text_mode=2"""
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


def flags(*arguments):
    return [*programs.only_plugins("v4l2"), "--memory=host", *arguments]


def survey(*arguments, **options):
    return programs.report(*flags(*arguments), **options)


def rungs(report, node, names=RUNGS):
    path = programs.find(report["paths"], device=f"v4l2:{node}")
    return [programs.find(path["rungs"], rung=name) for name in names]


def settings(*nodes):
    """All that v4l2-ctl says of them, down to the controls, some of which change by themselves."""
    return [lab.shell(f"v4l2-ctl -d{node} --all").split("User Controls")[0] for node in nodes]


class Vivid(lab.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.load_module("vivid", VIVID)
        lab.shell(PLUG_IN)

    def change(self, script, undo):
        self.addCleanup(lab.shell, undo)
        lab.shell(script)

    def set_format(self, node, fields):
        usual = "width=1280,height=720,pixelformat=YUYV,bytesperline=0"
        option = "-x" if node % 2 else "-v"
        self.change(f"v4l2-ctl -d{node} {option} {fields}", f"v4l2-ctl -d{node} {option} {usual}")

    def expect(self, report, node, result, reason="", names=RUNGS, **members):
        for rung in rungs(report, node, names):
            self.assertEqual(rung["result"], result, rung)
            self.assertIn(reason, rung["reason"] or "")
            self.assertEqual({key: rung[key] for key in members}, members)

    def wait_for(self, condition):
        deadline = time.monotonic() + programs.DEADLINE_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def test_every_rung_crosses_the_cable_and_settings_are_restored(self):
        self.set_format(0, "width=640,height=360,pixelformat=RGB3,bytesperline=2048")
        before = settings(0, 1)
        report = survey(SMALL, CABLE, INPUT, OUTPUT)
        for node in ("video0", "video1"):
            self.expect(report, node, "delivered", evidence="exact", format=report["format"])
            self.expect(report, node, "delivered", bytes_per_second=None)
        self.assertEqual(settings(0, 1), before)

    def test_settings_are_restored_after_an_interruption(self):
        before = settings(0)
        slow = flags("--format=1920x1080:uyvy", CABLE, INPUT)
        with subprocess.Popen([programs.program(), *slow], stdout=subprocess.DEVNULL) as probe:
            while probe.poll() is None and "UYVY" not in lab.shell("v4l2-ctl -d0 -V"):
                pass
            probe.terminate()
        self.assertLess(probe.returncode, 0)
        self.wait_for(lambda: settings(0) == before)

    def test_collect_holds_the_probes_and_the_checks(self):
        done = programs.probe("collect", *programs.only_plugins("v4l2"), SMALL, INPUT)
        document = json.loads(done.stdout)
        self.expect(document["report"], "video0", "delivered")
        self.assertEqual(document["problems"], [])
        self.assertIn(
            "v4l2:video0 host capture staged", {it["subject"] for it in document["checks"]}
        )
        self.assertTrue(document["topology"]["guest"])

    def test_a_second_multi_planar_cable(self):
        cables = f"{CABLE},/dev/video3:/dev/video2"
        devices = ("--device=v4l2:video2", "--device=v4l2:video3")
        report = survey("--format=640x480:nv12", cables, *devices)
        for node in ("video2", "video3"):
            self.expect(report, node, "delivered", evidence="exact", format=report["format"])

    def test_two_planes_with_other_strides_at_each_end(self):
        self.set_format(2, "width=640,height=360,pixelformat=NM12")
        self.set_format(3, "width=640,height=360,pixelformat=NM12" + ",bytesperline=768" * 2)
        cable = "--option=v4l2.loopback=video3:video2"
        report = survey(cable, "--device=v4l2:video2", "--device=v4l2:video3")
        for node in ("video2", "video3"):
            self.expect(report, node, "unsupported", "for each plane", RUNGS[:1])
            self.expect(report, node, "delivered", "NM12", RUNGS[1:], evidence="exact")
        self.assertEqual(rungs(report, "video3")[2]["format"]["stride"], 768)

    def test_without_a_cable_nothing_is_exact(self):
        report = survey(SMALL, INPUT, OUTPUT)
        self.expect(report, "video0", "delivered", evidence="overwritten")
        self.expect(report, "video1", "unverified", enabled=True)

    def test_only_cards_are_listed_and_outputs_are_on_air(self):
        self.assertGreater(len(list(Path("/dev").glob("video*"))), 4)
        report = survey("--passive", CABLE)
        on_air = {device["id"]: device["on_air"] for device in report["devices"]}
        self.assertEqual(on_air, {f"v4l2:video{n}": n == 3 for n in range(4)})
        self.expect(survey(SMALL, "--direction=playout"), "video1", "not_run", "physical output")

    def test_half_filled_frames_are_caught(self):
        control = "v4l2-ctl -d0 -c fill_percentage_of_frame"
        self.change(f"{control}=50", f"{control}=100")
        cabled = survey(SMALL, CABLE, INPUT, OUTPUT)
        alone = survey(SMALL, INPUT)
        for report, node in (cabled, "video0"), (cabled, "video1"), (alone, "video0"):
            self.expect(report, node, "content_mismatch", enabled=False)
            for rung in rungs(report, node):
                self.assertAlmostEqual(rung["fault"]["first_bad_offset"], 640 * 480, delta=8)

    def test_a_cable_that_is_not_there_proves_nothing(self):
        report = survey(SMALL, "--option=v4l2.loopback=video3:video0", INPUT)
        self.expect(report, "video0", "content_mismatch")

    def test_dropped_frames_are_no_fault(self):
        control = "v4l2-ctl -d0 -c percentage_of_dropped_buffers"
        self.change(f"{control}=40", f"{control}=0")
        self.expect(survey(SMALL, CABLE, OUTPUT), "video1", "delivered")

    def test_a_device_that_stalls_is_given_up(self):
        control = "v4l2-ctl -d0 -c percentage_of_dropped_buffers"
        self.change(f"{control}=100", f"{control}=0")
        with self.start_survey("--timeout=4") as probe:
            self.assertEqual(self.finish(probe)[0]["result"], "transfer_failed")

    def test_a_format_that_it_lacks_gives_way_to_the_current_one(self):
        self.set_format(0, "width=640,height=360,pixelformat=RGBP,bytesperline=2048")
        before = settings(0)
        report = survey("--format=1920x1080:v210", INPUT)
        self.expect(report, "video0", "delivered", "current 640x360 RGBP", checked_bytes=1280 * 360)
        self.assertEqual(rungs(report, "video0")[0]["format"]["stride"], 2048)
        self.expect(survey("--format=32000x2:uyvy", INPUT), "video0", "delivered", "640x360 RGBP")
        self.assertEqual(settings(0), before)

    def test_a_busy_device_is_left_alone(self):
        command = ["v4l2-ctl", "-d0", "--stream-mmap", "--stream-to=/dev/null"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as recorder:
            try:
                self.assertIn(b"<", iter(lambda: recorder.stderr.read(1), b""))  # its first frame
                before = lab.shell("v4l2-ctl -d0 -V --get-dv-timings")
                report = survey(SMALL, CABLE, INPUT, OUTPUT)
                self.assertEqual(lab.shell("v4l2-ctl -d0 -V --get-dv-timings"), before)
                self.assertIsNone(recorder.poll())
            finally:
                recorder.kill()
        self.expect(report, "video0", "unavailable", "claim it")
        self.expect(report, "video1", "unverified", "video0 is busy")

    def test_no_signal(self):
        control = "v4l2-ctl -d0 -c dv_timings_signal_mode"
        self.change(f"{control}=1", f"{control}=0")
        self.expect(survey(SMALL, INPUT), "video0", "unavailable", "no signal")

    def test_no_permission(self):
        report = survey(SMALL, INPUT, "--direction=capture", **NOBODY)
        self.expect(report, "video0", "unavailable", "group 'video'")

    def test_the_pci_address_comes_from_sysfs(self):
        directory = "/sys/class/video4linux"
        self.change(f"mount -t tmpfs none {directory}", f"umount {directory}")
        Path(directory, "video0").symlink_to(lab.pci(lab.NVME).resolve() / "power")
        self.assertEqual(programs.find(survey("--passive")["devices"])["pci_address"], lab.NVME)

    def test_bad_options_are_named(self):
        for option, message in {
            "cable=video1:video0": "cable",
            "loopback=": "not a pair",
            "loopback=video1": "not a pair",
            "loopback=video1:video9": "'video9' is not a video node",
            "loopback=video0:video1": "'video0' is not an output",
            "loopback=video1:video3": "'video3' is not an input",
            "loopback=video1:video0,video3:video0": "'video0' is on two cables",
        }.items():
            done = programs.probe(*flags(f"--option=v4l2.{option}"))
            self.assertEqual(done.returncode, 2, option)
            self.assertIn(message, done.stderr)

    def start_survey(self, *arguments):
        command = [programs.program(), "--json", *flags(SMALL, INPUT, *arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE)

    def finish(self, probe):
        output = probe.communicate(timeout=programs.DEADLINE_SECONDS)[0]
        self.assertEqual(probe.returncode, 0)
        return rungs(json.loads(output), "video0")

    def test_a_disconnect_in_mid_probe_is_survived(self):
        # With every frame dropped, the probe is still waiting when the device goes.
        self.addCleanup(self.reset_after_disconnect)
        lab.shell("v4l2-ctl -d0 -c percentage_of_dropped_buffers=100")
        with open("/dev/video0", "rb"), self.start_survey(CABLE, "--timeout=60") as probe:
            self.wait_for(lambda: "-vid-cap" in lab.shell("cat /proc/[0-9]*/comm || true"))
            lab.shell("v4l2-ctl -d0 -c disconnect=1")
            first, *others = self.finish(probe)
        self.assertIn(first["result"], ("seed_failed", "transfer_failed"))
        self.assertEqual([rung["result"] for rung in others], ["unavailable"] * 2)
        for rung in (first, *others):
            self.assertIn("disconnected", rung["reason"])

    def reset_after_disconnect(self):
        """A device that has gone cannot be restored."""
        lab.shell("rmmod vivid")
        lab.shell(f"modprobe vivid {VIVID}; {PLUG_IN}")

    def test_frames_cross_between_two_pipes_byte_for_byte(self):
        size = 640 * 480 * 2
        frames = [random.Random(seed).randbytes(size) for seed in range(3)]
        pipe = [programs.program("interop-pipe"), SMALL, "--memory=host"]
        on_air, enough = threading.Event(), threading.Event()

        def play(stream):
            for count in itertools.takewhile(lambda _: not enough.is_set(), itertools.count()):
                stream.write(frames[count % len(frames)])
                if count == 32:  # more than the pipe can hold back
                    on_air.set()

        with subprocess.Popen([*pipe, "-", "device:v4l2:video1"], stdin=subprocess.PIPE) as player:
            feeder = threading.Thread(target=play, args=[player.stdin])
            feeder.start()
            try:
                self.assertTrue(on_air.wait(programs.DEADLINE_SECONDS))
                arguments = (*pipe[1:], "--frames=20", "device:v4l2:video0", "-")
                done = programs.run("interop-pipe", *arguments, encoding=None)
            finally:
                enough.set()
                feeder.join()
        self.assertEqual((player.returncode, done.returncode), (0, 0), done.stderr)
        self.assertEqual(len(done.stdout), 20 * size)
        captured = {done.stdout[start : start + size] for start in range(0, 20 * size, size)}
        self.assertEqual(len(captured - set(frames)), 0)
        self.assertGreater(len(captured), 1)

    def test_the_hooks_of_channels(self):
        self.addCleanup(self.reset_after_disconnect)
        self.run_built("tests/v4l2/vivid-hooks")

    def test_modes_counters_and_changes_of_signal(self):
        self.addCleanup(self.reset_after_disconnect)
        self.run_built("tests/v4l2/vivid-signal")

    def test_planar_and_bayer_frames_cross_the_cable(self):
        for pixels in "yuv420p", "bayer_grbg8":
            report = survey(f"--format=640x480:{pixels}", CABLE, INPUT)
            self.expect(report, "video0", "delivered", evidence="exact", format=report["format"])

    def test_a_pipe_follows_a_new_mode(self):
        log = self.scratch() / "frames"
        log.touch()
        control = "v4l2-ctl -d0 -c dv_timings_signal_mode"
        command = [programs.program("interop-pipe"), f"--frame-log={log}", "device:v4l2:video0"]
        with subprocess.Popen([*command, "null"]) as pipe:

            def has_given(height):
                self.assertIsNone(pipe.poll())
                lines = log.read_text().split("\n")[:-1]
                return lines and json.loads(lines[-1])["height"] == height

            try:
                self.wait_for(lambda: has_given(720))
                # The first of the timings that can be selected is 640x480.
                self.change(f"{control}=4", f"{control}=0")
                self.wait_for(lambda: has_given(480))
            finally:
                pipe.terminate()
