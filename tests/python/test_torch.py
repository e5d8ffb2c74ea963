# SPDX-License-Identifier: MIT
"""PyTorch on the CPU."""

import subprocess
import sys
from pathlib import Path

import interop_media as im
import numpy as np
import pytest
import torch
from conftest import DEADLINE, address, noise


@pytest.mark.filterwarnings("ignore:The given")
@pytest.mark.parametrize(
    "take",
    [
        torch.from_dlpack,
        im.Frame.to_torch,
        lambda frame: torch.from_dlpack(frame.__dlpack__()),
        lambda frame: torch.from_numpy(np.asarray(frame)),
        lambda frame: torch.frombuffer(frame, dtype=torch.uint8),
    ],
)
def test_a_write_to_a_subscribers_tensor_stays_in_that_tensor(share, connect, take):
    out, cam = connect(format="64x64:rgb24", depth=1)
    with im.source(share) as other:
        for seed in (1, 2):
            picture = noise((64, 64, 3), seed=seed)
            out.write(picture)
            with cam.read() as frame:
                tensor = take(frame)
                assert tensor.data_ptr() == address(np.asarray(frame))
            assert tensor.numpy().tobytes() == picture.tobytes()
            assert not tensor.zero_().any()
            assert np.array_equal(other.read(), picture)
            del tensor, frame


def test_a_converted_tensor_is_in_place_and_writable(frame_of):
    picture = noise((4, 8, 3))
    rgb = frame_of(picture.tobytes(), format="8x4:rgb24").to_rgb(torch.float16, "chw")
    batch = torch.from_dlpack(rgb)
    assert (batch.dtype, batch.shape, batch.is_contiguous()) == (torch.float16, (3, 4, 8), True)
    assert np.allclose(batch.permute(1, 2, 0).numpy(), picture / 255, atol=1e-3)
    batch.zero_()
    assert not np.asarray(rgb).any()


def test_a_sink_takes_a_tensor_and_lends_one(connect):
    out, cam = connect(format="8x4:rgb24")
    picture = torch.from_numpy(noise((3, 4, 8))).permute(1, 2, 0)
    out.write(picture)
    with out.acquire() as lent:
        torch.from_dlpack(lent).copy_(picture)
        out.write(lent)
    for _ in range(2):
        assert torch.equal(torch.from_dlpack(cam.read()), picture)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"dtype": torch.bfloat16}, "of uint8.*but it is .* of bfloat16"),
        ({"device": "meta"}, "in host .*meta"),
        ({"requires_grad": True}, "detach"),
    ],
)
def test_a_wrong_tensor_is_refused(keywords, message):
    with im.sink("null", format="8x4:rgb24") as out, pytest.raises(im.ArrayError, match=message):
        out.write(torch.zeros((4, 8, 3), **keywords))
    assert out.stats()["frames"] == 0


def test_the_example_plays_its_overlay_from_another_process(share, tmp_path):
    example = [sys.executable, Path(__file__).with_name("overlay.py"), "--share", share]
    mode = "192x108p50:uyvy"
    with subprocess.Popen([*example, "model", "--frames=4", f"--format={mode}"]) as model:
        play = [*example, "play", f"file:{tmp_path}/out"]
        played = subprocess.check_output(play, text=True, timeout=2 * DEADLINE)
    assert (model.returncode, played) == (0, "played 4 frames with 0 copies\n")
    with (
        im.source(f"file:{tmp_path}/out", format=mode, colorimetry="bt709") as file,
        im.source("testcard", format=mode) as card,
    ):
        shown, plain = (np.asarray(end.read().to_rgb()).astype(int) for end in (file, card))
    assert 0.01 < (abs(shown - plain).max(axis=2) > 40).mean() < 0.4
