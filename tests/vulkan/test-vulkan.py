# SPDX-License-Identifier: MIT
"""The vulkan plugin through the programs and the examples, on a GPU or else on lavapipe."""

import ctypes
import json
import os
import shutil
import subprocess
import time
import unittest
from pathlib import Path

import programs

ALL = "--option=vulkan.software=on"
FORMAT = "--format=320x180:rgba"
PLUGIN = programs.plugin_dir() / "vulkan.so"
ONLY = programs.only_plugins("vulkan")
BUILT = Path(os.environ.get("INTEROP_BUNDLE") or programs.BUILD_DIR) / "tests/vulkan"
FAULTY_LOADER = BUILT / ".libs/faulty-loader.so"
HOST_PATHS = [*ONLY, ALL, "--memory=host", programs.SMALL_FRAME]


def has(memory):
    return programs.run("interop-pipe", ALL, f"--memory={memory}", "--frames=1", FORMAT,
                        "pattern", "null").returncode == 0  # fmt: skip


def real_loader():
    ctypes.CDLL("libvulkan.so.1")
    maps = Path("/proc/self/maps").read_text()
    return next(word for word in maps.split() if "/libvulkan.so" in word)


def rungs(report, direction="playout"):
    return {it["rung"]: it for it in programs.find(report["paths"], direction=direction)["rungs"]}


class Case(programs.TestCase):
    def with_loader(self, file, **changes):
        directory = self.scratch()
        (directory / "libvulkan.so.1").symlink_to(file)
        path = f"{directory}:{os.environ.get('LD_LIBRARY_PATH', directory)}"
        return programs.environment(LD_LIBRARY_PATH=path, **changes)

    def with_fault(self, fault):
        if not FAULTY_LOADER.exists():
            self.skipTest("needs the build tree")
        return self.with_loader(FAULTY_LOADER, FAULT=fault, REAL_LOADER=real_loader())

    def start(self, *command, **options):
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def finish(self, process):
        """The validation layer writes to stdout."""
        output, errors = process.communicate(timeout=programs.DEADLINE_SECONDS)
        self.assertEqual(process.returncode, 0, errors)
        self.assertNotIn(b"Validation", output + errors)
        return output, errors.decode()

    def pipe(self, *arguments, **options):
        file = self.scratch() / "stats.json"
        process = self.start(
            programs.program("interop-pipe"), ALL, f"--stats={file}", *arguments, **options
        )

        def stats():
            self.finish(process)
            return json.loads(file.read_text())

        return process, stats

    def share(self):
        return f"share:{self.scratch() / 'feed'}"

    def other_api(self):
        """Flags and a memory on the same GPU: CUDA, or else this plugin under another name."""
        if has("cuda:0"):
            return [], "cuda:0"
        twin = self.scratch() / "twin.so"
        shutil.copy(PLUGIN, twin)
        return [*ONLY, f"--plugin-dir={twin}", "--option=twin.software=on"], "twin:0"


class Survey(Case):
    def test_it_conforms_and_the_validation_layer_is_silent(self):
        done = programs.probe("check-plugin", str(PLUGIN), ALL)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("queue", done.stdout)
        self.assertNotIn("Validation", done.stdout + done.stderr)

    def test_check_plugin_starts_it_unasked(self):
        done = programs.probe("check-plugin", str(PLUGIN), env=self.with_fault("hardware"))
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("read-frame", done.stdout)

    def test_every_frame_of_a_playout_is_read_back_while_others_flow(self):
        flags = [FORMAT, "--frames=30", "--check=full", "--rung=pinned-host"]
        stats = self.pipe(*flags, "pattern", "device:vulkan:0")[1]()
        self.assertEqual((stats["frames"], stats["sink"]["checked_whole"]), (30, 30), stats)

    def test_the_validation_layer_is_really_there(self):
        loud = programs.environment(VK_LOADER_DEBUG="layer")
        done = programs.run(
            "interop-pipe",
            ALL,
            "--memory=vulkan:0",
            "--frames=1",
            FORMAT,
            "pattern",
            "null",
            env=loud,
        )
        if programs.PREFIX:
            self.skipTest("a bundle has no layers")
        self.assertIn('Insert instance layer "VK_LAYER_KHRONOS_validation"', done.stderr)

    def test_a_survey_that_does_not_ask_never_starts_vulkan(self):
        loud = programs.environment(VK_LOADER_DEBUG="all")
        done = programs.probe("--json", *ONLY, *programs.simulated(), env=loud)
        without = programs.report(*programs.simulated())
        self.assertEqual(done.stderr, "")
        for key in ("plugins", "devices", "memories"):
            self.assertEqual(json.loads(done.stdout)[key], without[key])

    def test_software_is_listed_only_on_request(self):
        done = programs.probe(*ONLY, "--device=vulkan:0", "--passive")
        if done.returncode == 0:
            self.assertNotIn("llvmpipe", done.stdout)
        else:
            self.assertIn("is software, which vulkan.software=on lists", done.stderr)

    def test_a_gpu_that_another_plugin_has_is_surveyed_only_if_named(self):
        uuid = programs.report(*ONLY, ALL, "--passive")["devices"][0]["uuid"]
        self.assertRegex(uuid, r"^GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")
        flags, other = self.other_api()
        first = [ALL, *flags, "--passive"]
        listed = [it["id"] for it in programs.report(*first)["devices"] if it["uuid"] == uuid]
        self.assertEqual(len(listed), 1)
        named = programs.report(*first, "--device=vulkan:0", f"--memory={other}")
        self.assertTrue(named["paths"][0]["own_memory"])

    def test_a_uuid_is_compared_as_bytes(self):
        uuid = programs.report(*ONLY, ALL, "--passive")["devices"][0]["uuid"]
        bare = uuid[4:].replace("-", "").upper()
        for spelling, is_same in ((bare, True), (bare[:-1] + "01"[bare[-1] == "0"], False)):
            report = programs.report(
                *ONLY, *programs.simulated(), ALL, f"--option=sim.uuid={spelling}", "--passive",
                "--device=vulkan:0", "--memory=sim:gpu",
            )  # fmt: skip
            self.assertEqual(report["paths"][0]["own_memory"], is_same)

    def test_no_peer_gets_its_addresses(self):
        report = programs.report(
            *ONLY, *programs.simulated(), ALL, "--device=sim:honest", "--memory=vulkan:0"
        )
        self.assertEqual(rungs(report)["rdma-peer"]["result"], "unsupported")
        self.assertIn("mean nothing to a peer", rungs(report)["rdma-peer"]["reason"])
        self.assertEqual(rungs(report)["pinned-host"]["result"], "delivered")


class OtherGpus(Case):
    """lavapipe poses as hardware, on a machine whose one render node has the given driver."""

    def probe(self, driver, *flags, poses_as="hardware"):
        script = """
            mount -t tmpfs none /dev && mount -t tmpfs none /sys/class || exit 77
            mkdir -p /dev/dri /sys/class/drm/renderD128/device "/sys/class/$0"
            touch /dev/dri/renderD128 /dev/null
            ln -s "/sys/class/$0" /sys/class/drm/renderD128/device/driver
            exec "$@"
        """
        environment = self.with_fault(poses_as)
        if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
            self.skipTest("needs a mount namespace")
        probe = [programs.program("interop-probe"), "--json", programs.SMALL_FRAME, *ONLY, *flags]
        done = subprocess.run(
            ["unshare", "-rm", "sh", "-c", script, driver, *probe],
            env=environment,
            capture_output=True,
            text=True,
            timeout=programs.DEADLINE_SECONDS,
            check=False,
        )
        if done.returncode == 77:
            self.skipTest("cannot mount in a namespace")
        return done.returncode, json.loads(done.stdout)

    def test_a_gpu_that_is_not_nvidias_is_surveyed_by_default(self):
        _, report = self.probe("amdgpu")
        self.assertTrue(programs.find(report["plugins"], name="vulkan")["unrequested"])
        path = programs.find(report["paths"], device="vulkan:0", memory="host", direction="playout")
        self.assertEqual(path["selected"], "pinned-host")

    def test_nvidias_gpus_are_left_to_cuda_even_if_it_hides_them(self):
        for driver in "nvidia", "virtio-pci":
            self.assertEqual(self.probe(driver)[1]["plugins"], [])
        self.assertEqual(self.probe("i915", poses_as="nvidia")[1]["devices"], [])
        named = self.probe("i915", "--device=vulkan:0", poses_as="nvidia")[1]
        self.assertEqual(len(named["devices"]), 1)

    def test_it_decides_a_requirement_only_if_it_is_requested(self):
        self.assertEqual(self.probe("i915", "--require=staged")[0], 1)
        self.assertEqual(self.probe("i915", "--require=staged", "--device=vulkan:0")[0], 0)


class Faults(Case):
    def survey(self, fault):
        done = programs.probe("--json", *HOST_PATHS, env=self.with_fault(fault))
        return json.loads(done.stdout)

    def test_a_missing_loader_or_driver_is_named(self):
        no_driver = programs.environment(VK_ICD_FILENAMES="/none", VK_DRIVER_FILES="/none")
        for env, text in ((self.with_loader(__file__), "no Vulkan loader"), (no_driver, "driver")):
            done = programs.probe(*ONLY, "--device=vulkan:0", env=env)
            self.assertEqual(done.returncode, 2)
            self.assertIn(text, done.stderr)

    def test_a_bad_option_is_refused(self):
        for option in ("vulkan.software=some", "vulkan.timeout=0", "vulkan.timeout=-1"):
            done = programs.probe(*ONLY, f"--option={option}")
            self.assertEqual(done.returncode, 2)
            self.assertIn(option.split("=")[0], done.stderr)

    def test_a_missing_extension_is_named_and_staged_serves(self):
        found = rungs(self.survey("no-extensions"))
        self.assertIn("VK_EXT_external_memory_host", found["pinned-host"]["reason"])
        self.assertEqual(found["staged"]["result"], "delivered")

    def test_a_lost_device_and_one_that_hangs_are_named(self):
        for fault, text in (("lost", "the device is lost"), ("hang", "did not finish in time")):
            self.assertIn(text, rungs(self.survey(fault))["pinned-host"]["reason"])

    def test_a_black_frame_that_a_playout_drops_does_not_pass(self):
        told, stats = self.scratch() / "told", self.scratch() / "stats.json"
        # lavapipe then gets its memory from the kernel, zeroed, as a GPU's driver gives it.
        changes = {"DROP_AFTER": str(told), "MALLOC_MMAP_THRESHOLD_": "65536"}
        flags = [ALL, FORMAT, "--check=full", "--rung=pinned-host", f"--stats={stats}"]
        flags.append("--stats-interval=0.1")
        pipe = self.start(
            programs.program("interop-pipe"), *flags, "-", "device:vulkan:0",
            stdin=subprocess.PIPE, env={**self.with_fault("late-drop"), **changes},
        )  # fmt: skip
        deadline = time.monotonic() + programs.DEADLINE_SECONDS
        while not stats.exists() or not stats.stat().st_size:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
        told.touch()
        errors = pipe.communicate(bytes(320 * 180 * 4), programs.DEADLINE_SECONDS)[1]
        self.assertEqual(pipe.returncode, 1, errors)

    def test_work_that_is_dropped_silently_is_never_delivered(self):
        for fault in ("drop", "no-shaders"):
            report = self.survey(fault)
            for direction in ("playout", "capture"):
                for rung in ("pinned-host", "staged"):
                    self.assertEqual(rungs(report, direction)[rung]["result"], "content_mismatch")

    def test_a_crc_that_no_shader_computed_seals_no_frame(self):
        done = programs.run(
            "interop-pipe", ALL, "--memory=vulkan:0", "--frames=1", FORMAT, "--check=full",
            "file:/dev/zero", self.share(), env=self.with_fault("no-shaders"),
        )  # fmt: skip
        self.assertEqual(done.returncode, 3, done.stderr)
        self.assertIn("has not computed", done.stderr)


class Sharing(Case):
    def hand_over(self, publisher, subscriber, flags=(), **options):
        name = self.share()
        _, published = self.pipe(
            *flags,
            FORMAT,
            f"--memory={publisher}",
            "--frames=20",
            "--subscribers=1",
            "pattern",
            name,
        )
        _, received = self.pipe(*flags, f"--memory={subscriber}", name, "verify", **options)
        stats = received()
        published()
        self.assertEqual((stats["frames"], stats["corrupt"]), (20, 0))
        return stats

    def test_two_processes_share_a_pool(self):
        self.assertEqual(self.hand_over("vulkan:0", "vulkan:0")["copies"], 0)

    def test_two_apis_share_a_pool_either_way(self):
        flags, other = self.other_api()
        for ends in ((other, "vulkan:0"), ("vulkan:0", other)):
            stats = self.hand_over(*ends, flags)
            self.assertEqual(stats["copies"], 0, stats)

    def test_another_driver_gets_counted_copies(self):
        stats = self.hand_over("vulkan:0", "vulkan:0", env=self.with_fault("other-driver"))
        self.assertEqual(stats["copies"], 20)
        self.assertIn("different Vulkan drivers", stats["copy_reason"])

    def test_a_publisher_that_dies_ends_its_subscriber(self):
        name = self.share()
        publisher, _ = self.pipe(FORMAT, "--memory=vulkan:0", "pattern", name)
        subscriber, _ = self.pipe(name, "-")
        subscriber.stdout.read(1)
        publisher.kill()
        errors = subscriber.communicate(timeout=programs.DEADLINE_SECONDS)[1]
        self.assertEqual(subscriber.returncode, 3, errors)


class Examples(Case):
    def setUp(self):
        if not (BUILT / "render").exists():
            self.skipTest("needs the examples")

    def test_render_fills_a_sink(self):
        file = self.scratch() / "frames"
        render = self.start(BUILT / "render", f"file:{file}", "3", "stride=2816")
        self.assertIn("3 frames, 0 copied", self.finish(render)[1])
        frames = file.read_bytes()
        for number in range(3):
            row = frames[len(frames) // 3 * number + len(frames) // 3 // 360 * 180 :][:2560]
            self.assertEqual(next(x for x in range(640) if row[4 * x + 2]), 4 * number)

    def test_a_stride_that_splits_a_pixel_is_refused(self):
        for name, *arguments in (
            ("render", "null", "1"),
            ("snapshot", "testcard", "format=640x360p25:rgba"),
        ):
            example = self.start(BUILT / name, *arguments, "stride=2562")
            output, errors = example.communicate(timeout=programs.DEADLINE_SECONDS)
            self.assertEqual((example.returncode, output), (1, b""), errors)
            self.assertIn(b"multiples of 4", errors)

    def test_snapshot_samples_what_render_shares(self):
        # A real GPU's driver may refuse a subscriber's host pages, since they are read-only.
        memories = ["vulkan:0"] if programs.PREFIX else ["vulkan:0", "host"]
        if has("cuda:0"):
            memories.append("cuda:0")
        for memory in memories:
            name = self.share()
            render = self.start(
                BUILT / "render",
                name,
                "30",
                f"memory={memory}",
                "subscribers=1",
                "vulkan.software=on",
            )
            picture, said = self.finish(self.start(BUILT / "snapshot", name, "vulkan.software=on"))
            self.assertIn(f"in place in {memory}", said)
            self.assertIn("30 frames, 0 copied", self.finish(render)[1])
            header = b"P6\n320 180\n255\n"
            self.assertTrue(picture.startswith(header))
            row = picture[len(header) + 90 * 320 * 3 :]
            self.assertEqual(row[:3], b"\xff\xff\xff")
            for found, wanted in zip(row[240 * 3 :][:3], (191, 128, 0), strict=True):
                self.assertAlmostEqual(found, wanted, delta=2)


if __name__ == "__main__":
    if not PLUGIN.exists() or not has("vulkan:0"):
        programs.skip("needs the vulkan plugin and a Vulkan driver (Debian: mesa-vulkan-drivers)")
    if not programs.PREFIX:
        os.environ["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
    # The layer and lavapipe both leak. test-frames looks for our own leaks, without the layer.
    os.environ["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    unittest.main()
