# SPDX-License-Identifier: MIT
"""torch_subscriber.py NAME: hands shared frames to PyTorch through the C API's own DLPack calls."""

import ctypes
import errno
import sys
from ctypes import byref, c_char, c_char_p, c_int32, c_int64, c_uint32, c_void_p

import torch

ZERO_COPY_REQUIRED = 2
TIMEOUT_MS = 60000
CAPSULE_NAME = b"dltensor"


class Error(ctypes.Structure):
    _fields_ = (("code", c_int32), ("native_code", c_int64), ("message", c_char * 512))


class SubscriberRequest(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("name", c_char_p),
        ("memory", c_char_p),
        ("delivery", c_uint32),
        ("policy", c_uint32),
        ("wait_ms", c_uint32),
        ("max_leases", c_uint32),
        ("control", c_void_p),
    )


interop = ctypes.CDLL("libinterop.so.0")
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def call(function: str, *arguments: object) -> None:
    """Calls a function whose last parameter is an error."""
    error = Error()
    if interop[f"interop_{function}"](*arguments, byref(error)):
        raise OSError(-error.code, error.message.decode())


def make(function: str, *arguments: object) -> c_void_p:
    """The same, with the place for a result before the error."""
    result = c_void_p()
    call(function, *arguments, byref(result))
    return result


def as_tensor(buffer: c_void_p) -> torch.Tensor:
    """The tensor holds the lease, which ends with it once the stream has finished its work."""
    stream = c_void_p(torch.cuda.current_stream().cuda_stream)
    access = make("buffer_read", buffer, None, stream)
    return torch.from_dlpack(new_capsule(make("access_to_dlpack", access), CAPSULE_NAME, None))


def print_next_frame(subscriber: c_void_p) -> None:
    buffer = make("subscriber_receive", subscriber, TIMEOUT_MS)
    try:
        frame = as_tensor(buffer)
        total = frame.sum().item()
        # This fails if the publisher died before the frame was whole.
        call("buffer_wait", buffer, TIMEOUT_MS)
        print(f"{frame.device} {frame.data_ptr():#x} {frame.numel()} {total}")
    finally:
        interop.interop_buffer_release(buffer)


def main(name: str) -> None:
    runtime = make("runtime_create")
    request = SubscriberRequest(
        ctypes.sizeof(SubscriberRequest),
        name.encode(),
        policy=ZERO_COPY_REQUIRED,
        wait_ms=TIMEOUT_MS,
    )
    subscriber = make("subscriber_create", runtime, byref(request))
    try:
        while True:
            print_next_frame(subscriber)
    except OSError as error:
        if error.errno != errno.ESHUTDOWN:
            raise
    interop.interop_subscriber_destroy(subscriber)
    interop.interop_runtime_destroy(runtime)


if __name__ == "__main__":
    main(sys.argv[1])
