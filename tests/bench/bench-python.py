# SPDX-License-Identifier: MIT
"""From `write` in one Python process to a tensor in another, beside torch.multiprocessing.

The frames are 1080p rgb24, on the GPU if there is one. The ways take turns, one frame at a time,
and the reader checks each frame's content after its clock has stopped. The floors pass no frame and
make no tensor: the reader spins on a shared word, or sleeps on a pipe.
"""

import importlib.util
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

if not all(importlib.util.find_spec(name) for name in ("torch", "interop_media")):
    runner = Path(__file__).resolve().parents[1] / "python/run"
    if not runner.exists():
        print("SKIP: needs PyTorch")
        sys.exit(77)
    os.execv(runner, [runner, "python", Path(__file__).resolve()])

import interop_media as im
import torch
import torch.multiprocessing

SHAPE = (1080, 1920, 3)
WARM_UP = 10
# The pause before each frame, and the frames of each way. The first is the sharing benchmark's, and
# lets a reader fall asleep. In the second, a frame's time at 60 fps, cores and caches go cold.
PAUSES = {"0.2 ms": (0.0002, 300), "16 ms": (0.016, 50)}
DEADLINE = 60
DEVICE, MEMORY = ("cuda:0", "cuda:0") if torch.cuda.is_available() else ("cpu", "host")

BASELINE = ("own tensor", "sleeping", "torch.multiprocessing")
TAKERS = {
    "to_torch(copy=False)": lambda frame: frame.to_torch(copy=False),
    "from_dlpack(copy=False)": lambda frame: torch.from_dlpack(frame, copy=False),
    "from_dlpack()": torch.from_dlpack,
}
# What the writer writes, how the reader waits, and how it makes its tensor.
FLOORS = [("no frame", "sleeping", "a bare pipe"), ("no frame", "polling", "a bare word")]
WAYS = [
    ("lent frame", "sleeping", "to_torch(copy=False)"),
    ("lent frame", "polling", "to_torch(copy=False)"),
    ("lent frame", "sleeping", "from_dlpack(copy=False)"),
    ("lent frame", "polling", "from_dlpack(copy=False)"),
    ("lent frame", "sleeping", "from_dlpack()"),
    ("own tensor", "sleeping", "to_torch(copy=False)"),
    ("own tensor", "polling", "to_torch(copy=False)"),
    *FLOORS,
]
# What ran before decides how cold the caches are, so each round has an order of its own.
ORDER = random.Random(1)
TURNS = [
    (pause, way)
    for pause, (_, rounds) in PAUSES.items()
    for _ in range(WARM_UP + rounds)
    for way in ORDER.sample([BASELINE, *WAYS], 1 + len(WAYS))
]


def await_floor(way, number, word, pipe):
    if way[1] == "sleeping":
        os.read(pipe.fileno(), 1)
    while word.value != number:
        pass
    return time.monotonic_ns()


def receive(way, cam, queue):
    if way == BASELINE:
        return queue.get(timeout=DEADLINE), time.monotonic_ns()
    take = TAKERS[way[2]]
    frame = None if way[1] == "polling" else cam.read()
    while frame is None:
        frame = cam.poll()
    return take(frame), time.monotonic_ns()


def read(name, queue, word, pipe, answers):
    torch.set_num_threads(1)
    with im.source(name, timeout=DEADLINE) as cam:
        for number, (_, way) in enumerate(TURNS):
            if way in FLOORS:
                answers.send(await_floor(way, number, word, pipe))
                continue
            tensor, arrived = receive(way, cam, queue)
            is_right = tensor[-1, -1, -1].item() == number % 256
            del tensor
            answers.send(arrived if is_right else None)


def rest(seconds):
    until = time.monotonic() + seconds
    if seconds > 0.001:
        time.sleep(seconds)
    while time.monotonic() < until:
        pass


def send_floor(way, number, word, pipe):
    start = time.monotonic_ns()
    word.value = number
    if way[1] == "sleeping":
        os.write(pipe.fileno(), b"\0")
    return start


def send(way, number, out, queue, tensor):
    frame = out.acquire() if way[0] == "lent frame" else None
    (frame.to_torch() if frame else tensor)[-1] = number % 256
    start = time.monotonic_ns()
    if way == BASELINE:
        queue.put(tensor)
    else:
        out.write(frame or tensor)
    return start


def main():
    torch.set_num_threads(1)
    context = torch.multiprocessing.get_context("spawn")
    queue, (answers, theirs) = context.Queue(), context.Pipe(duplex=False)
    word, pipe = context.RawValue("q", -1), context.Pipe(duplex=False)
    tensor = torch.zeros(SHAPE, dtype=torch.uint8, device=DEVICE).share_memory_()
    times = {turn: [] for turn in TURNS}
    with tempfile.TemporaryDirectory() as directory:
        name = f"share:{directory}/frames"
        ends = (name, queue, word, pipe[0], theirs)
        reader = context.Process(target=read, args=ends, daemon=True)
        reader.start()
        settings = {"format": "1920x1080:rgb24", "memory": MEMORY, "subscribers": 1}
        with im.sink(name, timeout=DEADLINE, **settings) as out:
            for number, (pause, way) in enumerate(TURNS):
                rest(PAUSES[pause][0])
                if way in FLOORS:
                    start = send_floor(way, number, word, pipe[1])
                else:
                    start = send(way, number, out, queue, tensor)
                arrived = answers.recv() if answers.poll(DEADLINE) else None
                if arrived is None:
                    sys.exit(f"{way}: the frame came wrong, or not at all")
                times[pause, way].append((arrived - start) / 1000)
        reader.join(DEADLINE)
    where = torch.cuda.get_device_name() if DEVICE != "cpu" else "host memory"
    print(f"{where}, PyTorch {torch.__version__}; medians after a pause of {' and '.join(PAUSES)}")
    medians = {turn: statistics.median(each[WARM_UP:]) for turn, each in times.items()}
    for way in (BASELINE, *WAYS):
        cells = (
            f"{medians[pause, way]:8.1f} us {medians[pause, BASELINE] / medians[pause, way]:5.1f}x"
            for pause in PAUSES
        )
        print(f"{', '.join(way):48}", *cells)


if __name__ == "__main__":
    main()
