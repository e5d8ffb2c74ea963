# SPDX-License-Identifier: MIT
"""Frames as arrays, in place and converted."""

import gc
import hashlib
import os
import zlib

import interop_media as im
import numpy as np
import pytest
from conftest import SIM, address, noise

HAS_VERSIONED_DLPACK = np.lib.NumpyVersion(np.__version__) >= "2.1.0"

# The dtype, the whole frame and each plane at 48x4.
SHAPES = {
    "rgb24": ("uint8", (4, 48, 3), None),
    "bgr24": ("uint8", (4, 48, 3), None),
    "rgba": ("uint8", (4, 48, 4), None),
    "bgra": ("uint8", (4, 48, 4), None),
    "uyvy": ("uint8", (4, 48, 2), None),
    "yuyv": ("uint8", (4, 48, 2), None),
    "v210": ("uint32", (4, 32), None),
    "gray8": ("uint8", (4, 48), None),
    "gray16": ("uint16", (4, 48), None),
    "bayer_rggb8": ("uint8", (4, 48), None),
    "bayer16": ("uint16", (4, 48), None),
    "raw10": ("uint8", (4, 60), None),
    "raw12": ("uint8", (4, 72), None),
    "nv12": ("uint8", (6, 48), [(4, 48), (2, 24, 2)]),
    "p010": ("uint16", (6, 48), [(4, 48), (2, 24, 2)]),
    "yuv420p": ("uint8", (6, 48), [(4, 48), (2, 24), (2, 24)]),
    "yuv422p": ("uint8", (8, 48), [(4, 48), (4, 24), (4, 24)]),
    "yuv422p10le": ("uint16", (8, 48), [(4, 48), (4, 24), (4, 24)]),
}


@pytest.mark.parametrize("pixels", SHAPES)
def test_each_format_has_its_shape_and_planes(frame_of, pixels):
    dtype, shape, plane_shapes = SHAPES[pixels]
    data = noise(shape, dtype)
    frame = frame_of(data.tobytes(), format=f"48x4:{pixels}")
    whole, planes = np.asarray(frame), [np.asarray(plane) for plane in frame.planes]
    assert whole.dtype == dtype
    assert np.array_equal(whole, data)
    assert [plane.shape for plane in planes] == (plane_shapes or [shape])
    assert b"".join(plane.tobytes() for plane in planes) == data.tobytes()
    assert all(np.shares_memory(plane, whole) for plane in planes)
    assert frame.crc32() == zlib.crc32(data)


def test_padding_is_left_out_by_strides(frame_of):
    data = noise((4, 64))
    frame = frame_of(data.tobytes(), format="10x4:rgb24", stride=64)
    assert np.array_equal(frame, data[:, :30].reshape(4, 10, 3))
    assert np.from_dlpack(frame).strides == (64, 3, 1)
    with pytest.raises(BufferError, match="not contiguous"):
        hashlib.md5(frame)


def test_padded_planes_that_make_no_array_say_so(frame_of):
    frame = frame_of(bytes(96), format="8x4:yuv420p", stride=16)
    with pytest.raises(im.ExportError, match="use planes"):
        np.asarray(frame)
    assert [plane.strides for plane in frame.planes] == [(16, 1), (8, 1), (8, 1)]


def test_a_subscribers_array_is_the_publishers_memory_and_read_only(connect):
    out, cam = connect(format="64x8:rgb24")
    lent = out.acquire()
    canvas = np.asarray(lent)
    canvas[:] = 7
    out.write(lent)
    frame = cam.read()
    pixels = np.asarray(frame)
    canvas[0, 0, 0] = 9
    assert (pixels[0, 0, 0], pixels[0, 0, 1]) == (9, 7)
    assert address(np.from_dlpack(frame)) == address(pixels)
    for array in (pixels, np.from_dlpack(frame), np.asarray(lent)):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(TypeError), open(os.devnull, "rb") as file:
        file.readinto(frame)


def test_both_capsules_are_given_and_an_unused_one_lets_go():
    with im.source("pattern", frame_size=64, depth=1) as source:
        frame = source.read()
        older, versioned = frame.__dlpack__(), frame.__dlpack__(max_version=(1, 2))
        assert '"dltensor"' in repr(older)
        assert '"dltensor_versioned"' in repr(versioned)
        del frame, older
        with pytest.raises(im.FramesHeldError):
            source.read(0)
        del versioned
        assert source.read(0).sequence == 1


@pytest.mark.skipif(not HAS_VERSIONED_DLPACK, reason="this NumPy knows only the older capsule")
def test_dlpacks_copy_and_device_are_honoured(frame_of):
    frame = frame_of(b"abcd", frame_size=4)
    copy = np.from_dlpack(frame, copy=True)
    copy[0] = 0
    assert bytes(np.from_dlpack(frame, copy=False, device="cpu")) == b"abcd"
    with pytest.raises(BufferError, match=r"expected the DLPack device \(1, 0\).*\(2, 0\)"):
        frame.__dlpack__(dl_device=(2, 0))


@pytest.mark.parametrize(
    "take", [np.asarray, np.from_dlpack, memoryview, lambda frame: np.ndarray(99, "B", frame)]
)
def test_an_array_keeps_its_frame_after_all_else_is_gone(take):
    with im.source("pattern", frame_size=99, depth=2) as source:
        with source.read() as frame:
            array, expected = take(frame), bytes(frame.array)
        del frame
        assert all(bytes(source.read().array) != expected for _ in range(3))
    del source
    gc.collect()
    assert bytes(array) == expected


@pytest.mark.parametrize("memory", ["host", "sim:gpu"])
@pytest.mark.parametrize("layout", ["hwc", "chw"])
@pytest.mark.parametrize(
    ("dtype", "white"), [("uint8", 255), (np.uint16, 65535), ("float16", 1), (np.dtype("f"), 1)]
)
def test_to_rgb_follows_the_colorimetry(frame_of, memory, layout, dtype, white):
    y, cb, cr = 120, 100, 170
    settings = {"format": "4x2:uyvy", "memory": memory, "options": SIM}
    frame = frame_of([cb, y, cr, y] * 4, colorimetry="bt709", **settings)
    for name, (kr, kb) in {None: (0.2126, 0.0722), "bt601": (0.299, 0.114)}.items():
        luma = (y - 16) / 219
        red, blue = luma + 2 * (1 - kr) * (cr - 128) / 224, luma + 2 * (1 - kb) * (cb - 128) / 224
        green = (luma - kr * red - kb * blue) / (1 - kr - kb)
        result = frame.to_rgb(dtype, layout, colorimetry=name)
        assert result.memory == memory
        rgb = np.asarray(result.copy("host"))
        assert (rgb.dtype, rgb.shape) == (dtype, {"hwc": (2, 4, 3), "chw": (3, 2, 4)}[layout])
        pixels = rgb if layout == "hwc" else rgb.transpose(1, 2, 0)
        assert np.allclose(pixels / white, [red, green, blue], atol=1 / 255)


def test_unknown_colorimetry_names_the_keyword(frame_of):
    with pytest.raises(im.RequestError, match="give colorimetry"):
        frame_of(bytes(16), format="4x2:uyvy").to_rgb()


def test_results_that_are_held_stay_apart_and_cost_no_descriptor(frame_of):
    frame = frame_of(bytes(24), format="4x2:rgb24")
    before = len(os.listdir("/proc/self/fd"))
    held = [np.asarray(frame.to_rgb()) for _ in range(40)]
    assert len({address(array) for array in held}) == 40
    assert len(os.listdir("/proc/self/fd")) <= before
    last = address(held.pop())
    assert address(np.asarray(frame.to_rgb())) == last


def test_to_rgb_fills_a_strided_array_and_refuses_a_wrong_one(frame_of):
    data = noise((2, 4, 3))
    frame = frame_of(data.tobytes(), format="4x2:rgb24")
    batch = np.zeros((2, 2, 4, 3), "uint8")
    frame.to_rgb(out=batch[1, :, :, ::-1])
    assert np.array_equal(batch, [0 * data, data[..., ::-1]])
    for out, message in [
        (np.zeros((4, 2, 3), "uint8"), r"\(2, 4, 3\).*but it is \(4, 2, 3\)"),
        (np.zeros((2, 4, 3)), "float32.*but it is .*float64"),
        (np.asarray(frame), "read-only"),
    ]:
        with pytest.raises(im.ArrayError, match=message):
            frame.to_rgb(out=out)
    with pytest.raises(im.ArrayError, match="int8"):
        frame.to_rgb("int8")
    with pytest.raises(im.ArrayError, match="nchw"):
        frame.to_rgb(layout="nchw")


def test_packed_raw_unpacks(frame_of):
    frame = frame_of([0xFF, 0, 0x80, 1, 0b00_10_01_11] * 2, format="4x2:raw10")
    assert np.asarray(frame.unpack()).tolist() == [[1023, 1, 514, 4]] * 2


def test_another_memory_says_how_to_read_it(frame_of):
    frame = frame_of(range(8), format="4x2:gray8", memory="sim:gpu", options=SIM)
    for take in (np.asarray, np.from_dlpack, memoryview):
        with pytest.raises(im.ExportError, match=r'sim:gpu.*copy\("host"\)'):
            take(frame)
    with pytest.raises(im.ArrayError, match="expected out in sim:gpu, but it is in host"):
        frame.to_rgb(out=np.zeros((2, 4, 3), "uint8"))
    assert bytes(frame.copy("host")) == bytes(range(8))
