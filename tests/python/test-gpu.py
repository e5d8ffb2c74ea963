# SPDX-License-Identifier: MIT
"""The Python package with PyTorch and CuPy on a real GPU."""

import gc
import importlib.util
import subprocess
import sys
import unittest

import programs

for needed in ("torch", "cupy", "interop_media"):
    if not importlib.util.find_spec(needed):
        programs.skip(f"needs a GPU and Python's {needed}")

import cupy  # noqa: E402
import interop_media as im  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402

SIZE = (1080, 1920, 3)
RGB = {"format": "1080p60:rgb24", "memory": "cuda:0", "timeout": programs.DEADLINE_SECONDS}
# A stream that sleeps for so many cycles is still asleep when the other side looks.
SLOW = 200_000_000


def publish(name):
    """Frame N is full of N + 1, and is written on a slow stream, long after it is published."""
    with (
        im.sink(name, subscribers=1, depth=2, **RGB) as out,
        torch.cuda.stream(torch.cuda.Stream()),
    ):
        for number in range(1, 7):
            if number % 2:
                with out.acquire() as frame:
                    tensor = torch.from_dlpack(frame)
                    torch.cuda._sleep(SLOW)
                    tensor.fill_(number)
                    out.write(frame)
            else:
                torch.cuda._sleep(SLOW)
                tensor = torch.full(SIZE, number, dtype=torch.uint8, device="cuda")
                out.write(tensor)
                tensor.zero_()
            del tensor
        torch.cuda.synchronize()
        sys.stdin.read()


class Gpu(programs.TestCase):
    def subscribe(self):
        name = f"share:{self.scratch()}/frames"
        command = [sys.executable, __file__, "publish", name]
        publisher = subprocess.Popen(command, stdin=subprocess.PIPE)
        self.addCleanup(lambda: self.assertEqual(publisher.wait(programs.DEADLINE_SECONDS), 0))
        self.addCleanup(publisher.stdin.close)
        cam = im.source(name, zero_copy="required", timeout=programs.DEADLINE_SECONDS)
        return self.enterContext(cam)

    def loop(self, **settings):
        name = f"share:{self.scratch()}/frames"
        out = self.enterContext(im.sink(name, **{**RGB, **settings}))
        return out, self.enterContext(im.source(name))

    def test_readers_wait_for_the_writer_and_the_writer_for_slow_readers(self):
        def by_torch(take):
            with torch.cuda.stream(torch.cuda.Stream()):
                tensor = take()
                first = tensor.min()
                torch.cuda._sleep(3 * SLOW)
                return torch.stack([first, tensor.max()])

        def by_cupy(take):
            with cupy.cuda.Stream(non_blocking=True):
                array = take()
                return cupy.stack([array.min(), array.max()])

        readers = [
            lambda frame: by_torch(lambda: frame.to_torch(copy=False)),
            lambda frame: by_torch(lambda: torch.from_dlpack(frame, copy=False)),
            lambda frame: by_torch(lambda: torch.from_dlpack(frame)),
            lambda frame: by_cupy(lambda: cupy.from_dlpack(frame, copy=False)),
            lambda frame: by_cupy(lambda: cupy.from_dlpack(frame)),
            lambda frame: by_torch(lambda: torch.from_dlpack(frame.to_rgb(layout="chw"))),
        ]
        # A kernel's first launch may wait for the whole GPU, which would hide a missing order.
        with im.source("testcard", **RGB) as card:
            for reader in readers:
                reader(card.read())
        torch.cuda.synchronize()
        cam = self.subscribe()
        results = [reader(cam.read()) for reader in readers]
        torch.cuda.synchronize()
        self.assertEqual([each.tolist() for each in results], [[n, n] for n in range(1, 7)])

    def test_a_write_to_a_subscribers_tensor_harms_nobody(self):
        out, cam = self.loop()
        out.write(torch.full(SIZE, 5, dtype=torch.uint8, device="cuda"))
        frame = cam.read()
        torch.from_dlpack(frame).zero_()
        frame.to_torch().zero_()
        cupy.from_dlpack(frame).fill(1)
        torch.from_dlpack(frame.__dlpack__()).zero_()
        first, second = torch.from_dlpack(frame, copy=False), frame.to_torch(copy=False)
        self.assertEqual(first.data_ptr(), second.data_ptr())
        self.assertEqual(first.unique().tolist(), [5])
        self.assertEqual(np.from_dlpack(frame, device="cpu").max(), 5)
        with self.assertRaisesRegex(im.ExportError, "cuda:0"):
            np.asarray(frame)

    def test_a_sink_takes_strided_arrays_of_any_library_and_memory(self):
        picture = torch.randint(256, (3, 1080, 3840), dtype=torch.uint8, device="cuda")
        view = picture.permute(1, 2, 0)[:, ::2]
        arrays = [view, cupy.from_dlpack(view), view.cpu(), view.cpu().pin_memory()]
        for memory in ("cuda:0", "host"):
            out, cam = self.loop(memory=memory)
            for array in arrays:
                out.write(array)
                self.assertTrue(torch.equal(torch.from_dlpack(cam.read()).cuda(), view))

    def test_rgb_goes_through_v210_as_on_the_cpu(self):
        rgb = torch.rand((3, 1080, 1920), device="cuda").half()
        results = []
        for memory in ("cuda:0", "host"):
            out, cam = self.loop(format="1080p60:v210", colorimetry="bt709", memory=memory)
            out.write(rgb)
            frame = cam.read()
            results.append(torch.from_dlpack(frame.to_rgb("float32", "chw")).cuda())
            if memory == "host":
                with self.assertRaisesRegex(im.ArrayError, "in host, but it is in cuda:0"):
                    frame.to_rgb(layout="chw", out=rgb)
            else:
                batch = torch.zeros((2, 3, 1080, 1920), device="cuda")
                frame.to_rgb(layout="chw", out=batch[1])
                self.assertTrue(torch.equal(batch[1], results[0]))
        self.assertGreater(results[0].std(), 0.1)
        self.assertLess((results[0] - results[1]).abs().max(), 0.01)

    def test_a_frame_outlives_the_stream_that_read_it(self):
        with im.source("testcard", **RGB) as card:
            for _ in range(20):
                frame = card.read()
                with cupy.cuda.Stream(non_blocking=True):
                    array = cupy.from_dlpack(frame)
                gc.collect(0)
                self.assertGreater(int(array.max()), 0)

    def test_the_example_runs_on_the_gpu(self):
        data = programs.PREFIX / "share/doc/interop" if programs.PREFIX else None
        path = (data or programs.SOURCE_DIR / "share") / "examples/overlay.py"
        example = [sys.executable, path, "--share", f"share:{self.scratch()}/overlay"]
        with subprocess.Popen([*example, "model", "--memory=cuda:0", "--frames=10"]) as model:
            play = [*example, "play", "file:/dev/null"]
            played = subprocess.check_output(play, text=True, timeout=programs.DEADLINE_SECONDS)
        self.assertEqual(model.returncode, 0)
        self.assertIn("played 10 frames", played)


if __name__ == "__main__":
    if not torch.cuda.is_available():
        programs.skip("needs a GPU that PyTorch can use")
    if sys.argv[1:2] == ["publish"]:
        publish(sys.argv[2])
    else:
        unittest.main()
