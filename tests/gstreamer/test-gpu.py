# SPDX-License-Identifier: MIT
"""memory:CUDAMemory between two processes. Pictures are compared with GStreamer's own alone."""

import unittest

import gstreamer
import programs

FRAMES = 40
CUDA = "video/x-raw(memory:CUDAMemory)"
SINK = "interopsink sync=false location=share:cam options=subscribers=1"


def draw(name, width=1280, height=720):
    return (
        f"videotestsrc pattern=ball background-color=0x802010 num-buffers={FRAMES} ! video/x-raw,"
        f"format={name},width={width},height={height},framerate=60/1,colorimetry=bt709"
    )


def convert(name):
    return f"cudaconvert ! {CUDA},format={name}"


class Gpu(gstreamer.TestCase):
    def cross(self, before, after, sink="", source=""):
        """Returns the copies that the sink and the source made."""
        publisher = self.start(f"{before} ! {SINK} {sink}")
        subscriber = self.start(
            f"interopsrc location=share:cam {source} ! {after} ! filesink location=got"
        )
        reference = self.start(f"{before} ! {after} ! filesink location=expected")
        sent, received = publisher.wait().stats(), subscriber.wait().stats("interopsrc0")
        reference.wait()
        self.assertEqual(received["frames"], FRAMES)
        self.assert_same_files("expected", "got")
        return sent["copies"], received["copies"]

    def test_from_cudaupload_to_cudaconvert_with_no_copy(self):
        after = f"{convert('RGBA')} ! cudadownload ! video/x-raw"
        for name in ("NV12", "I420", "P010_10LE"):
            with self.subTest(name):
                self.assertEqual(self.cross(f"{draw(name)} ! cudaupload", after), (0, 0))

    def test_rows_that_are_no_texture_are_copied_unless_a_stride_pads_them(self):
        before = f"{draw('NV12', 1366)} ! cudaupload"
        after = f"{convert('RGBA')} ! cudadownload ! video/x-raw"
        for stride, copies in [(1366, FRAMES), (1408, 0)]:
            with self.subTest(stride):
                sink = f'options="subscribers=1 stride={stride}"'
                self.assertEqual(self.cross(before, after, sink), (copies, copies))

    def test_from_cudaconvert_to_cudaconvert_with_no_copy(self):
        before = f"{draw('NV12', 3840, 2160)} ! cudaupload ! {convert('RGBA')} ! queue"
        after = f"cudaconvertscale ! {CUDA},format=NV12,width=640,height=360 ! cudadownload"
        self.assertEqual(self.cross(before, after + " ! video/x-raw"), (0, 0))

    def test_memory_of_another_pool_is_copied_on_the_gpu(self):
        before = f"{draw('NV12', 1366)} ! cudaupload ! {CUDA} ! identity drop-allocation=true"
        after = "cudadownload ! video/x-raw"
        self.assertEqual(self.cross(before, after, source="max-held=0"), (FRAMES, FRAMES))

    def test_system_memory_goes_up_and_comes_down(self):
        for name in ("UYVY", "v210"):
            with self.subTest(name):
                copies = self.cross(draw(name), "identity", sink="memory=cuda:0")
                self.assertEqual(copies, (FRAMES, FRAMES))

    def test_a_source_draws_on_the_gpu_for_an_element_that_takes_nothing_else(self):
        source = "interopsrc location=testcard num-buffers=5 options=format=720p60:nv12"
        after = f"{convert('RGBA')} ! cudadownload ! video/x-raw ! filesink"
        self.launch(f"{source} ! {after} location=got")
        self.launch(f"{source} ! cudaupload ! {after} location=expected")
        self.assert_same_files("expected", "got")

    def test_a_relay_stays_on_the_gpu(self):
        publisher = self.start(f"{draw('RGBA')} ! cudaupload ! {SINK}")
        relay = self.start(f"interopsrc location=share:cam ! queue ! {SINK} location=share:out")
        self.launch(
            "interopsrc location=share:out ! cudadownload ! video/x-raw ! filesink location=got"
        )
        self.launch(f"{draw('RGBA')} ! filesink location=expected")
        self.assert_same_files("expected", "got")
        self.assertIn("memory:CUDAMemory", relay.text)
        for stats in publisher.wait().stats(), relay.wait().stats():
            self.assertEqual(stats["copies"], 0, stats.get("copy-reason"))


if __name__ == "__main__":
    gstreamer.set_up(with_cuda=True)
    if "memory:CUDAMemory" not in gstreamer.output("gst-inspect-1.0", "interopsink"):
        programs.skip("needs a build with CUDA and GStreamer 1.24 or later")
    if "cudaconvert" not in gstreamer.output("gst-inspect-1.0", "nvcodec"):
        programs.skip("needs an NVIDIA GPU, and GStreamer's cudaconvert")
    unittest.main()
