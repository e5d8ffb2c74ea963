# SPDX-License-Identifier: MIT
"""Sources and sinks, asyncio, the probe, the list of shares and the log."""

import asyncio
import itertools
import logging
import os
import time
from fractions import Fraction

import interop_media as im
import numpy as np
import pytest
from conftest import DEADLINE, SIM, noise, output_of, start


def test_a_source_describes_its_frames():
    before = time.monotonic_ns()
    with im.source("testcard", format="64x36p59.94:v210", colorimetry="bt709") as card:
        frames = list(itertools.islice(card, 2))
    assert [frame.sequence for frame in frames] == [0, 1]
    assert before < frames[0].timestamp_ns < frames[1].timestamp_ns < time.monotonic_ns()
    video = frames[0].video
    assert (video.width, video.height, video.pixels) == (64, 36, "v210")
    assert (video.rate, video.scan) == (Fraction(60000, 1001), "progressive")
    assert (video.colorimetry, video.range, video.planes[0].stride) == ("bt709", "limited", 256)
    assert (str(video), video, frames[0].evidence) == ("64x36p59.94:v210", card.video, "none")
    assert (card.closed, card.live, card.stats()["frames"]) == (True, True, 2)


def test_a_card_gives_evidence_sound_timecode_and_ancillary_data():
    with im.source("device:sim:sdi", format="96x32p50:v210", options={"sim.cards": "sdi"}) as card:
        frame = card.read(DEADLINE)
    assert (frame.evidence, frame.crc) == ("checksum", frame.crc32())
    assert (frame.audio.sample_rate, len(frame.audio.samples)) == (48000, 960)
    assert np.asarray(frame.audio.samples).any()
    assert frame.timecode.count(":") == 3
    assert len(frame.ancillary) == 1


def test_ends_with_the_same_options_pass_frames_in_place(share):
    settings = {"format": "64x8:uyvy", "memory": "sim:gpu"}
    with (
        im.source("device:sim:honest", options=SIM, **settings) as card,
        im.sink(share, options=dict(SIM), **settings) as out,
    ):
        for frame in itertools.islice(card, 3):
            out.write(frame)
    assert (out.stats()["frames"], out.stats()["copies"]) == (3, 0)


def test_a_file_is_read_straight_into_a_sinks_buffers(tmp_path, connect):
    (tmp_path / "in").write_bytes(b"abcdefgh")
    out, cam = connect(frame_size=4)
    with im.source(f"file:{tmp_path}/in", frame_size=4) as file:
        out.write(file.read(sink=out))
        assert (bytes(cam.read()), out.stats()["copies"]) == (b"abcd", 0)
        assert [bytes(frame) for frame in file] == [b"efgh"]
        with pytest.raises(im.Ended):
            file.read()


def test_frames_cross_to_another_process(share):
    reader = start("print([bytes(frame)[0] for frame in im.source(sys.argv[1])])", share)
    with im.sink(share, format="8x4:rgb24", subscribers=1, timeout=DEADLINE) as out:
        for number in range(20):
            out.write(np.full((4, 8, 3), number, "B"))
    assert output_of(reader) == str(list(range(20)))


def test_an_exception_reaches_the_subscriber(share):
    with pytest.raises(KeyError), im.sink(share, frame_size=8):
        cam = im.source(share)
        raise KeyError("weights")
    with cam, pytest.raises(im.PeerError, match="KeyError: 'weights'"):
        list(cam)


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("camera", {}, "testcard"),
        ("testcard\0", {}, "null character"),
        ("testcard", {"formt": "x"}, "no setting 'formt'; valid: .*format"),
        ("testcard", {"format": "1080p60"}, "format"),
        ("testcard", {"depth": -1}, "depth: '-1' is not valid"),
        ("testcard", {"memory": "tpu:0"}, "tpu"),
        ("testcard", {"timeout": -1}, "timeout"),
        ("testcard", {"timeout": float("nan")}, "timeout"),
        ("testcard", {"options": "sim.cards=sdi"}, "dict"),
        ("testcard", {"options": {"cards": "sdi"}}, "PLUGIN.KEY=VALUE"),
    ],
)
def test_a_wrong_request_names_its_cause(name, keywords, message):
    with pytest.raises(im.RequestError, match=message):
        im.source(name, **keywords)


def test_a_timeout_says_how_long_it_waited_and_does_not_last(connect):
    out, cam = connect(frame_size=4)
    with pytest.raises(TimeoutError, match=r"no frame after 0\.12 s"):
        cam.read(0.12)
    assert cam.poll() is None
    out.write(b"next")
    assert bytes(cam.read()) == b"next"


def test_async_ends_wait_for_each_other_on_one_thread(share):
    pictures = noise((12, 4, 8))

    async def produce(out):
        async with out:
            for picture in pictures:
                await out.write_async(picture)

    async def consume(cam):
        async with cam:
            return [np.array(frame) async for frame in cam]

    async def main():
        out = im.sink(share, format="8x4:gray8", depth=3, timeout=DEADLINE)
        cam = im.source(share, timeout=DEADLINE)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(cam.read_async(), 0.02)
        return (await asyncio.gather(produce(out), consume(cam)))[1]

    assert np.array_equal(asyncio.run(main()), pictures)


def test_closing_ends_an_async_read(connect):
    async def main(cam):
        asyncio.get_running_loop().call_later(0.02, cam.close)
        await cam.read_async()

    with pytest.raises(im.ClosedError):
        asyncio.run(main(connect(frame_size=4)[1]))


def test_the_probe_finds_a_silent_drop():
    request = {"device": "sim:drop", "memory": "sim:gpu", "frame_size": 65536}
    report = im.probe(options={"sim.cards": "drop"}, direction="capture", **request)
    [path] = report["paths"]
    assert report["schema"] == "interop.report/1"
    assert path["rungs"][0]["result"] == "content_mismatch"
    with pytest.raises(im.RouteError, match="sim:drop"):
        im.probe(options={"sim.cards": "drop"}, require="rdma-peer", **request)
    with pytest.raises(im.RequestError, match="playout, capture"):
        im.probe(direction="in")


def test_a_share_is_listed_while_it_lives():
    name = f"python-test-{os.getpid()}"
    with im.sink(f"share:{name}", format="8x4p25:nv12"):
        [found] = [each for each in im.shares() if each["name"] == name]
    assert (found["video"]["pixels"], found["memory"]) == ("nv12", "host")
    assert name not in [each["name"] for each in im.shares()]


def test_a_notice_is_logged(caplog):
    options = {"sim.cards": "mode-change"}
    with im.source("device:sim:mode-change", format="96x32p240:v210", options=options) as card:
        assert any(frame.video.height == 720 for frame in itertools.islice(card, 200))
    [record] = [each for each in caplog.records if each.notice == "mode-changed"]
    assert (record.name, record.levelno) == ("interop_media", logging.WARNING)
    assert "1280x720" in record.getMessage()
