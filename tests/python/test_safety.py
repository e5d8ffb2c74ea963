# SPDX-License-Identifier: MIT
"""Nothing crashes or hangs the interpreter."""

import gc
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import interop_media as im
import numpy as np
import pytest
from conftest import DEADLINE, output_of, start

WAITS = {
    "open": "im.source(name, timeout=600)",
    "read": "out = im.sink(name, frame_size=8); im.source(name).read()",
    "write": "out = im.sink(name, frame_size=8); cam = im.source(name)\n"
    "    while True: out.write(bytes(8))",
    "probe": "im.probe(options={'sim.cards': 'hang'}, device='sim:hang', timeout=600)",
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait_during_which_other_threads_run(share, wait):
    script = (
        "import logging, signal, threading\n"
        "logging.disable()\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "name = sys.argv[1]\n"
        "threading.Timer(0.3, print, ['waiting'], {'flush': True}).start()\n"
        f"try:\n    {WAITS[wait]}\n"
        "except KeyboardInterrupt:\n    print('interrupted')"
    )
    process = start(script, share)
    assert process.stdout.readline() == "waiting\n"
    process.send_signal(signal.SIGINT)
    assert output_of(process) == "interrupted"


def test_use_after_close_or_release_raises(connect):
    out, cam = connect(frame_size=4)
    out.write(b"abcd")
    frame, lent = cam.read(), out.acquire()
    for end in (cam, cam, out, out):
        end.close()
    lent.fill(b"efgh")
    assert (bytes(frame), bytes(lent)) == (b"abcd", b"efgh")
    frame.release()
    assert frame.sequence == 0
    for use in (
        cam.read,
        cam.poll,
        cam.fileno,
        out.acquire,
        frame.to_rgb,
        frame.__dlpack__,
        lambda: out.write(lent),
        lambda: np.asarray(frame),
        lambda: im.sink("null", source=cam),
    ):
        with pytest.raises(im.ClosedError):
            use()


def test_closing_ends_the_reads_of_other_threads(connect):
    cam = connect(frame_size=4)[1]
    with ThreadPoolExecutor() as pool:
        reads = [pool.submit(cam.read) for _ in range(3)]
        time.sleep(0.05)
        cam.close()
        assert all(isinstance(read.exception(DEADLINE), im.ClosedError) for read in reads)


def test_threads_share_a_source_without_losing_a_frame():
    with im.source("pattern", format="8x4:rgb24") as source, ThreadPoolExecutor(4) as pool:

        def convert(_):
            with source.read(DEADLINE) as frame:
                return frame.sequence if bytes(frame.to_rgb()) == bytes(frame) else None

        assert sorted(pool.map(convert, range(300))) == list(range(300))


def test_holding_every_frame_is_an_error_that_says_so():
    with im.source("pattern", frame_size=8, depth=2) as source:
        held = []
        with pytest.raises(im.FramesHeldError, match=r"is held.*Arrays and tensors hold"):
            held.extend(np.asarray(frame) for frame in source)
        assert len(held) == 2
        threading.Timer(0.1, held.pop).start()
        assert source.read(DEADLINE).sequence == 2
        held.clear()
        assert len([source.read().copy() for _ in range(5)]) == 5


def test_so_is_holding_every_frame_of_a_share(connect):
    out, cam = connect(frame_size=4, depth=3)
    lent = [out.acquire() for _ in range(3)]
    with pytest.raises(im.FramesHeldError):
        out.acquire(0.1)
    while lent:
        out.write(lent.pop())
    held = [cam.read() for _ in range(3)]
    with pytest.raises(im.FramesHeldError):
        cam.read(0.1)
    held.clear()
    out.write(b"more")
    assert bytes(cam.read()) == b"more"


def test_frames_in_a_dead_cycle_are_not_held():
    gc.disable()
    try:
        with im.source("pattern", frame_size=8, depth=1) as source:
            cycle = [source.read()]
            cycle.append(cycle)
            del cycle
            assert source.read(DEADLINE).sequence == 1
    finally:
        gc.enable()


def test_a_child_of_a_fork_leaves_its_parents_objects_alone(share):
    script = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        out = im.sink(sys.argv[1], frame_size=4)
        cam = im.source(sys.argv[1])
        out.write(b"held")
        frame = cam.read()
        view = memoryview(frame)
        if os.fork() == 0:
            for use in (cam.read, out.acquire, frame.crc32, lambda: bytes(frame)):
                try:
                    use()
                except im.ClosedError as error:
                    print("forked" in str(error))
            print(bytes(view), im.source("pattern", frame_size=8).read().sequence, flush=True)
            frame.release(), cam.close()
            sys.exit()
        assert os.wait()[1] == 0
        for _ in range(20):
            out.write(b"more")
            last = bytes(cam.read())
        print(bytes(view), last)
    """
    expected = "True True True True b'held' 0 b'held' b'more'"
    assert output_of(start(script, share)).split() == expected.split()


def test_exit_with_everything_open_is_clean_and_loses_nothing(share, tmp_path):
    script = """
        import threading, time
        def read_on(source):
            try:
                for frame in source:
                    frame.__dlpack__()
            except im.ClosedError:
                pass
        out, file = im.sink(sys.argv[1], frame_size=4), im.sink(f"file:{sys.argv[2]}", frame_size=4)
        cam = im.source(sys.argv[1])
        card = im.source("device:sim:honest", frame_size=4096, options={"sim.cards": "honest"})
        out.write(b"last"), file.write(b"last")
        held = [cam.read(), memoryview(card.read()), card.read().__dlpack__(), out.acquire()]
        held.append(held)
        for source in (cam, card):
            threading.Thread(target=read_on, args=[source], daemon=True).start()
        time.sleep(0.05)
    """
    output_of(start(script, share, tmp_path / "out"))
    assert (tmp_path / "out").read_bytes() == b"last"


def test_a_frame_outlives_its_killed_publisher(share):
    script = "out = im.sink(sys.argv[1], frame_size=4, subscribers=1); out.write(b'last'); input()"
    publisher = start(script, share)
    with im.source(share, timeout=DEADLINE) as cam:
        pixels = np.asarray(cam.read())
        publisher.kill()
        publisher.communicate()
        with pytest.raises(im.PeerError):
            cam.read()
    assert bytes(pixels) == b"last"


def test_a_long_run_leaks_no_mapping_descriptor_or_object(connect):
    out, cam = connect(format="8x4:uyvy", colorimetry="bt709")

    def usage_after(count):
        for _ in range(count):
            out.write(np.zeros((4, 8, 3), "B"))
            frame = cam.read()
            np.from_dlpack(frame), np.asarray(frame.to_rgb()), frame.video, frame.side_data
        gc.collect()
        mappings = Path("/proc/self/maps").read_text().count("\n")
        return np.array(
            [mappings, len(list(Path("/proc/self/fd").iterdir())), len(gc.get_objects())]
        )

    before = usage_after(20)
    assert (usage_after(500) - before < 50).all()
