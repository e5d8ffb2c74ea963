# SPDX-License-Identifier: MIT
"""What a sink takes, and what it refuses."""

import interop_media as im
import numpy as np
import pytest
from conftest import SIM, noise
from test_arrays import SHAPES


class Tensor:
    """Has DLPack alone, and only its older form."""

    def __init__(self, array, device=(1, 0)):
        self.array, self.device = array, device

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("pixels", SHAPES)
def test_each_format_is_taken_as_it_is_given(tmp_path, frame_of, pixels):
    dtype, shape, _ = SHAPES[pixels]
    data = noise(shape, dtype)
    frame = frame_of(data.tobytes(), format=f"48x4:{pixels}")
    with im.sink(f"file:{tmp_path}/out", format=f"48x4:{pixels}") as out:
        for each in (data, data.tobytes(), Tensor(data), frame, frame.array, frame.planes):
            out.write(each)
    assert (tmp_path / "out").read_bytes() == data.tobytes() * 6


@pytest.mark.parametrize("memory", ["host", "sim:gpu"])
def test_strided_arrays_arrive(connect, memory):
    out, cam = connect(format="16x8:rgb24", memory=memory, options=SIM)
    big = noise((16, 32, 4))
    for array in (
        big[::2, ::2, :3],
        big[7::-1, 15::-1, 2::-1],
        noise((3, 8, 16)).transpose(1, 2, 0),
        np.broadcast_to(np.uint8([1, 2, 3]), (8, 16, 3)),
    ):
        out.write(array)
        assert np.array_equal(cam.read().copy("host"), array)


@pytest.mark.parametrize("memory", ["host", "sim:gpu"])
@pytest.mark.parametrize("pixels", ["v210", "uyvy", "nv12"])
def test_rgb_is_converted_for_a_yuv_sink(connect, pixels, memory):
    out, cam = connect(format=f"48x4:{pixels}", colorimetry="bt709", memory=memory, options=SIM)
    rgb = np.full((4, 48, 3), (200, 90, 30), "uint8")
    for array in (rgb, np.ascontiguousarray(rgb.transpose(2, 0, 1) / 255, "float32")):
        out.write(array)
        assert np.allclose(cam.read().to_rgb().copy("host"), rgb, atol=2)


def test_a_layout_asks_any_sink_to_convert(connect):
    out, cam = connect(format="4x2:bgra")
    out.write(np.float16([1, 0.2, 0]).repeat(8).reshape(3, 2, 4), layout="chw")
    assert np.asarray(cam.read())[1, 3].tolist() == [0, 51, 255, 255]


def test_plain_bytes_take_any_array_of_their_size(connect):
    out, cam = connect(frame_size=96)
    numbers = np.arange(24, dtype="float32")
    for array in (numbers.reshape(1, 2, 3, 4), numbers.reshape(4, 6).T):
        out.write(array)
        assert bytes(cam.read()) == array.tobytes()
    with pytest.raises(im.ArrayError, match=r"expected 96 bytes.*\(23,\) of float32"):
        out.write(numbers[1:])


@pytest.mark.parametrize(
    ("pixels", "data", "message"),
    [
        (
            "rgb24",
            np.zeros((8, 4, 3), "B"),
            r"\(4, 8, 3\) of uint8.*but it is \(8, 4, 3\) of uint8",
        ),
        ("rgb24", np.zeros((4, 8, 3), "f"), "of uint8.*but it is .* of float32"),
        ("rgb24", np.zeros((4, 8, 3), "b"), "of uint8.*but it is .* of int8"),
        ("rgb24", np.zeros((1, 4, 8, 3), "B"), r"but it is \(1, 4, 8, 3\)"),
        ("rgb24", np.zeros(96, "B"), r"but it is \(96,\)"),
        ("rgb24", np.zeros((0, 8, 3), "B"), r"but it is \(0, 8, 3\)"),
        ("rgb24", np.uint8(1), r"but it is \(\)"),
        ("rgb24", np.zeros((4, 8, 3), object), "but its format is 'O'"),
        ("rgb24", bytes(95), r"expected 96 bytes.*\(95,\)"),
        ("rgb24", None, "but it is a NoneType"),
        ("rgb24", "frame.png", "but it is a str"),
        ("rgb24", Tensor(np.zeros((4, 8, 3), "B"), (10, 0)), r"in host .*device is \(10, 0\)"),
        ("rgb24", Tensor(np.zeros((4, 8, 3), "B"), (2, 99)), "in host .*cuda:99"),
        ("gray16", np.zeros((4, 8), ">H"), "little-endian"),
        ("uyvy", np.zeros((4, 8, 3)), "float32.*but it is .* of float64"),
        ("uyvy", np.zeros((4, 9, 3), "B"), r"\(4, 8, 2\) of uint8, or RGB as \(4, 8, 3\)"),
        ("nv12", [np.zeros((4, 8), "B")], r"\(2, 4, 2\) of uint8; but it is a list of 1"),
        ("nv12", [np.zeros((4, 8), "B")] * 2, r"plane 1 to be \(2, 4, 2\).*but it is \(4, 8\)"),
    ],
)
def test_a_wrong_array_gives_the_expected_and_the_actual_and_sends_nothing(
    connect, pixels, data, message
):
    out, cam = connect(format=f"8x4:{pixels}", colorimetry="bt709", depth=2)
    for _ in range(3):
        with pytest.raises(im.ArrayError, match=message):
            out.write(data)
    out.write(bytes(out.video.size))
    assert (cam.read().sequence, cam.poll(), out.stats()["frames"]) == (0, None, 1)


def test_rgb_for_unknown_colours_names_the_keyword(connect):
    out, cam = connect(format="8x4:uyvy")
    with pytest.raises(im.RequestError, match="give colorimetry"):
        out.write(np.zeros((4, 8, 3), "B"))
    out.write(np.zeros((4, 8, 3), "B"), colorimetry="bt601")
    assert cam.read().video.colorimetry == "bt601"


def test_timing_and_side_data_travel_and_like_keeps_them(connect):
    out, cam = connect(format="8x4p25:gray8")
    sound = np.arange(12, dtype="int16").reshape(6, 2)
    packet = im.Ancillary(0x61, 1, b"\x96\x69", line=9)
    with out.acquire() as lent:
        assert lent.sequence is None
        lent.set_timing(sequence=40, timestamp_ns=5, presentation_ns=6, timecode="10:00:00;02")
        lent.add_audio(im.Audio(sound, 44100))
        lent.add_ancillary(packet)
        lent.add_side_data("boxes", b"[]")
        out.write(lent)
        with pytest.raises(im.RequestError, match="until it is written"):
            lent.add_side_data("late", b"")
    first = cam.read()
    out.write(np.ones((4, 8), "B"), like=first)
    for frame in (first, cam.read()):
        assert (frame.sequence, frame.timestamp_ns, frame.presentation_ns) == (40, 5, 6)
        assert (frame.timecode, frame.ancillary) == ("10:00:00;02", [packet])
        assert frame.side_data == {"boxes": b"[]"}
        assert (frame.audio.sample_rate, frame.audio.samples.tolist()) == (44100, sound.tolist())


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.set_timing(sequence=-1),
        lambda frame: frame.set_timing(timecode="25:00:00:00"),
        lambda frame: frame.add_audio(im.Audio(np.zeros((4, 2)))),
        lambda frame: frame.add_ancillary(im.Ancillary(1, 1, bytes(256))),
        lambda frame: frame.add_side_data("big", bytes(2 << 20)),
        lambda frame: frame.add_side_data("n" * 32, b""),
    ],
)
def test_wrong_timing_and_side_data_are_refused(change):
    with im.sink("null", frame_size=8) as out, pytest.raises(im.RequestError):
        change(out.acquire())


def test_the_format_can_change():
    with im.sink("null", format="8x4:gray8") as out:
        out.set_format("2x2:rgb24")
        out.write(np.zeros((2, 2, 3), "B"))
    assert (str(out.video), out.stats()["frames"]) == ("2x2:rgb24", 1)
