# SPDX-License-Identifier: MIT
"""PyTorch on a real GPU: a subscriber, and a tensor of PyTorch's own published in place."""

import ctypes
import importlib.util
import os
import subprocess
import sys
import unittest

import programs

FRAME_SIZE = 1 << 20
SUBSCRIBER = importlib.util.find_spec("torch_subscriber").origin
LIBRARIES = programs.PREFIX / "lib" if programs.PREFIX else programs.BUILD_DIR / ".libs"


class PublisherRequest(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("name", ctypes.c_char_p),
        ("memory", ctypes.c_char_p),
        ("layout", ctypes.c_uint32 * 6),
        ("size", ctypes.c_uint64),
        ("defaults", ctypes.c_uint64 * 4),
    )


class Torch(programs.TestCase):
    def start_subscriber(self):
        name = str(self.scratch() / "frames")
        subscriber = subprocess.Popen(
            [sys.executable, SUBSCRIBER, name], stdout=subprocess.PIPE, text=True
        )
        self.addCleanup(subscriber.kill)
        return name, subscriber

    def rows(self, subscriber):
        output = subscriber.communicate(timeout=programs.DEADLINE_SECONDS)[0]
        self.assertEqual(subscriber.returncode, 0)
        return [line.split() for line in output.splitlines()]

    def test_a_subscriber_reads_the_pool_in_place(self):
        name, subscriber = self.start_subscriber()
        frames = self.scratch() / "frames.raw"
        frames.write_bytes(b"".join(bytes([value]) * FRAME_SIZE for value in range(8)))
        flags = ["--memory=cuda:0", f"--frame-size={FRAME_SIZE}", "--depth=1", "--subscribers=1"]
        done = programs.run("interop-pipe", *flags, f"file:{frames}", f"share:{name}")
        self.assertEqual(done.returncode, 0, done.stderr)
        rows = self.rows(subscriber)
        expected = [["cuda:0", rows[0][1], f"{FRAME_SIZE}", f"{n * FRAME_SIZE}"] for n in range(8)]
        self.assertEqual(rows, expected)

    def test_a_strided_view_of_pytorchs_memory_is_published_in_place(self):
        name, subscriber = self.start_subscriber()
        module = importlib.import_module("torch_subscriber")
        interop, make, torch = module.interop, module.make, module.torch
        # The pool is too small for the tensor, so a copy would fail.
        request = PublisherRequest(
            ctypes.sizeof(PublisherRequest), name.encode(), b"cuda:0", size=16
        )
        publisher = make("publisher_create", make("runtime_create"), ctypes.byref(request))
        self.assertEqual(interop.interop_publisher_await_subscribers(publisher, 1, 60000, None), 0)
        view = torch.arange(60000, device="cuda").reshape(200, 300)[7:, 5::2].t()
        capsule = torch.utils.dlpack.to_dlpack(view)
        api, held = ctypes.pythonapi, ctypes.py_object(capsule)
        api.PyCapsule_GetPointer.restype = ctypes.c_void_p
        tensor = ctypes.c_void_p(api.PyCapsule_GetPointer(held, module.CAPSULE_NAME))
        buffer = make("publisher_wrap_dlpack", publisher, tensor, None, 0)
        api.PyCapsule_SetDestructor(held, None)
        self.assertEqual(interop.interop_publisher_publish(publisher, buffer, None), 0)
        interop.interop_buffer_release(buffer)
        self.assertEqual(interop.interop_publisher_shutdown(publisher, 60000, None), 0)
        interop.interop_publisher_destroy(publisher)
        [row] = self.rows(subscriber)
        self.assertEqual(row[2:], [str(view.numel()), str(view.sum().item())])


if __name__ == "__main__":
    if not importlib.util.find_spec("torch"):
        programs.skip("needs PyTorch")
    if not importlib.import_module("torch").cuda.is_available():
        programs.skip("needs a GPU that PyTorch can use")
    ctypes.CDLL(LIBRARIES / "libinterop.so.0")
    os.environ["LD_LIBRARY_PATH"] = f"{LIBRARIES}:{os.environ.get('LD_LIBRARY_PATH', LIBRARIES)}"
    unittest.main()
