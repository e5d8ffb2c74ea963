# SPDX-License-Identifier: MIT
"""The sharing benchmark's peers. Prints p50 and p99 in microseconds, or nothing without one."""

import importlib.util
import os
import shutil
import socket
import subprocess
import sys
import time

FRAME_BYTES = 33177600
ROUNDS = 500
WARM_UP = 50
DEADLINE_SECONDS = 60


def torch_receiver(frames, arrivals):
    for _ in range(WARM_UP + ROUNDS):
        frame = frames.get(timeout=DEADLINE_SECONDS)
        frame.data_ptr()
        arrived = time.monotonic_ns()
        del frame
        arrivals.put(arrived)


def measure_torch():
    if not importlib.util.find_spec("torch"):
        return None
    torch = importlib.import_module("torch")
    context = importlib.import_module("torch.multiprocessing").get_context("fork")
    frames, arrivals = context.Queue(), context.Queue()
    receiver = context.Process(target=torch_receiver, args=(frames, arrivals), daemon=True)
    receiver.start()
    if not torch.cuda.is_available():
        return None
    pool = [torch.zeros(FRAME_BYTES, dtype=torch.uint8, device="cuda") for _ in range(4)]
    torch.cuda.synchronize()
    samples = []
    for turn in range(WARM_UP + ROUNDS):
        time.sleep(0.0002)
        start = time.monotonic_ns()
        frames.put(pool[turn % len(pool)])
        samples.append((arrivals.get(timeout=DEADLINE_SECONDS) - start) / 1e3)
    receiver.join(DEADLINE_SECONDS)
    samples = sorted(samples[WARM_UP:])
    return samples[(ROUNDS - 1) // 2], samples[int((ROUNDS - 1) * 0.99)]


def ucx_percentile(rank):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["ucx_perftest", "-p", str(port), "-t", "tag_lat", "-m", "cuda", "-f"]
    command += ["-s", str(FRAME_BYTES), "-n", str(ROUNDS), "-w", str(WARM_UP), "-R", str(rank)]
    environment = {"UCX_TLS": "sm,self,cuda_copy,cuda_ipc", **os.environ}
    deadline = time.monotonic() + DEADLINE_SECONDS
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        while server.poll() is None and time.monotonic() < deadline:
            time.sleep(0.2)
            client = subprocess.run(
                [*command, "127.0.0.1"],
                env=environment,
                capture_output=True,
                text=True,
                timeout=DEADLINE_SECONDS,
                check=False,
            )
            for words in map(str.split, client.stdout.replace("Final:", "").splitlines()):
                if words and words[0] == str(ROUNDS):
                    return float(words[1])
        server.kill()
    sys.exit("ucx_perftest gave no result")


def measure_ucx():
    return (ucx_percentile(50), ucx_percentile(99)) if shutil.which("ucx_perftest") else None


if __name__ == "__main__":
    result = {"torch": measure_torch, "ucx": measure_ucx}[sys.argv[1]]()
    if result:
        sys.stdout.write(f"{result[0]} {result[1]}\n")
