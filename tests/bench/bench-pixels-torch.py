#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""UHD v210 to planar float16 on PyTorch's stream: interop's kernel beside PyTorch's operators."""

import ctypes
import os
import statistics
import struct
import sys

import programs

try:
    import torch
except ImportError:
    print("PyTorch is not installed")
    sys.exit(77)

WIDTH, HEIGHT = 3840, 2160
FRAMES, ROUNDS = 8, 41
VIDEO_BYTES = 176


def with_operators(words):
    """The same filter and matrix, BT.709 with the limited range."""
    shifts = torch.arange(0, 30, 10, dtype=torch.int32, device=words.device)
    samples = (words.unsqueeze(-1) >> shifts & 1023).view(HEIGHT, 2 * WIDTH).half()
    luma = (samples[:, 1::2] - 64) / 876
    even = (torch.stack([samples[:, 0::4], samples[:, 2::4]]) - 512) / 896
    odd = (even + torch.cat([even[..., 1:], even[..., -1:]], -1)) / 2
    cb, cr = torch.stack([even, odd], -1).flatten(-2)
    green = luma - 0.187324 * cb - 0.468124 * cr
    return torch.stack([luma + 1.5748 * cr, green, luma + 1.8556 * cb]).clamp_(0, 1)


class Interop:
    def __init__(self):
        folder = programs.PREFIX / "lib" if programs.PREFIX else programs.BUILD_DIR / ".libs"
        self.library = ctypes.CDLL(str(folder / "libinterop.so.0"))
        runtime, self.memory = ctypes.c_void_p(), ctypes.c_void_p()
        self.video = ctypes.create_string_buffer(VIDEO_BYTES)
        self.call("runtime_create", ctypes.byref(runtime))
        self.call("memory_open", runtime, b"cuda:0", ctypes.byref(self.memory))
        self.call("video_parse", self.video, f"{WIDTH}x{HEIGHT}:v210".encode())

    def call(self, name, *arguments):
        status = getattr(self.library, f"interop_{name}")(*arguments, None)
        if status != 0:
            sys.exit(f"interop_{name}: {os.strerror(-status)}")

    def wrap(self, words):
        layout, frame = struct.Struct(f"IQQ{VIDEO_BYTES}sQQ"), ctypes.c_void_p()
        wrap = layout.pack(layout.size, self.memory.value, words.data_ptr(), self.video.raw, 0, 0)
        self.call("frame_wrap", wrap, ctypes.byref(frame))
        return frame

    def to_rgb(self, frame):
        rgb = torch.empty(3, HEIGHT, WIDTH, dtype=torch.float16, device="cuda")
        layout = struct.Struct("IBBHQQII6q")
        place = (self.memory.value, rgb.data_ptr())
        strides = (2 * WIDTH, 2, 2 * WIDTH * HEIGHT)
        array = layout.pack(layout.size, 2, 16, 1, *place, 3, 0, HEIGHT, WIDTH, 3, *strides)
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        self.call("frame_to_rgb", frame, array, b"bt709", stream)
        return rgb


def median_us(convert, frames):
    """The GPU is kept busy until all is queued, so Python's time is not counted."""
    samples = []
    for i in range(ROUNDS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(4_000_000)
        start.record()
        convert(frames[i % FRAMES])
        end.record()
        end.synchronize()
        samples.append(start.elapsed_time(end) * 1e3)
    return statistics.median(samples)


def main():
    if not torch.cuda.is_available():
        print("PyTorch finds no GPU")
        sys.exit(77)
    shape = (FRAMES, HEIGHT, WIDTH * 2 // 3)
    words = torch.randint(1 << 30, shape, dtype=torch.int32, device="cuda")
    interop = Interop()
    frames = [interop.wrap(each) for each in words]
    torch.testing.assert_close(
        interop.to_rgb(frames[0]), with_operators(words[0]), rtol=0, atol=4 / 1023
    )
    ours, theirs = median_us(interop.to_rgb, frames), median_us(with_operators, words)
    name = "UHD v210 to planar float16"
    print(f"  {name:44} {ours:9.3f} us    {ours / theirs:7.3f}x PyTorch's operators ({theirs:.3f})")


if __name__ == "__main__":
    main()
