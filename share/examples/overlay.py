#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Runs a small PyTorch model on live video in one process, and plays its overlay from another.

python3 overlay.py model --memory cuda:0 &
python3 overlay.py play device:sim:sdi --option sim.cards=sdi
"""

import argparse
import itertools

import interop_media as im
import torch  # type: ignore[import]


def edge_finder() -> torch.nn.Module:
    """Stands in for a trained model: one convolution, which answers to edges."""
    layer = torch.nn.Conv2d(3, 1, 3, padding=1, bias=False)
    layer.weight.data[:] = torch.tensor([[0, 1, 0], [1, -4, 1], [0, 1, 0]])
    return layer


def run_model(arguments: argparse.Namespace) -> None:
    device = "cpu" if arguments.memory == "host" else arguments.memory
    model = edge_finder().to(device)
    orange = torch.tensor([1.0, 0.5, 0.0], device=device).view(3, 1, 1)
    with (
        im.source(arguments.source, format=arguments.format, memory=arguments.memory) as camera,
        im.sink(arguments.share, source=camera, subscribers=1, timeout=60) as overlay,
        torch.no_grad(),
    ):
        for frame in itertools.islice(camera, arguments.frames):
            picture = torch.from_dlpack(frame.to_rgb(dtype="float32", layout="chw"))
            edges = model(picture).abs() > 0.25
            # The sink converts the RGB back, and `like` keeps the frame's timing and sound.
            overlay.write(torch.where(edges, orange, picture), like=frame)


def play(arguments: argparse.Namespace) -> None:
    options = dict(option.split("=", 1) for option in arguments.option)
    with (
        im.source(arguments.share, options=options, paused=True, timeout=60) as overlay,
        im.sink(arguments.sink, source=overlay) as output,
    ):
        for frame in overlay:
            output.write(frame)
    stats = output.stats()
    print(f"played {stats['frames']} frames with {stats['copies']} copies")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--share", default="share:overlay")
    commands = parser.add_subparsers(required=True)
    model = commands.add_parser("model", help="find edges, and publish the overlay")
    model.add_argument("source", nargs="?", default="testcard")
    model.add_argument("--format", default="720p25:uyvy")
    model.add_argument("--memory", default="host")
    model.add_argument("--frames", type=int, default=250)
    model.set_defaults(run=run_model)
    player = commands.add_parser("play", help="play the overlay out")
    player.add_argument("sink")
    player.add_argument("--option", action="append", default=[], metavar="PLUGIN.KEY=VALUE")
    player.set_defaults(run=play)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
