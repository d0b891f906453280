"""Times faceloc in bf16 beside OpenVINO at its defaults, for one call and in a batch, and prints a Markdown table.

    python benches/bf16_peers.py PHOTO [--cnn FOLDER] [--yunet FILE] [--scrfd FILE] [--encoder FILE]...

That Python needs faceloc, and the packages that peers.py installs. FOLDER is what `export` has
written for the photo at 1920×1080. Both engines take all the cores that the process may use, so
choose those with `taskset`.

The engines take turns, and the table has each one's best round. faceloc starts from 8-bit pixels
and ends with its results, while OpenVINO runs the network alone. In a batch, OpenVINO gets the
better of two ways: all cores on one image, or its mode for throughput.

It is for Linux. Let nothing else run beside it.
"""

import argparse
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import faceloc
import numpy as np
import openvino
from engines import CORES, Export
from numpy.typing import NDArray
from onnx_peers import CHIP_SIDE, SCRFD_SIDE
from PIL import Image
from report import figure, print_row
from timing import best_ms

FRAME = (1920, 1080)
YUNET_MULTIPLE = 32
IMAGES_IN_A_BATCH = 2 * CORES
CHIPS_IN_A_BATCH = max(32, 8 * CORES)
COLUMNS = ["Network", "faceloc in f32", "faceloc in bf16", "OpenVINO", "Times as fast"]

Call = Callable[[], object]


@dataclass
class Network:
    name: str
    onnx: bytes
    # What OpenVINO is given for one image.
    input: NDArray[np.float32]
    # Makes faceloc's call for so many images, in a precision.
    our_call: Callable[[int, str], Call]
    batch: int = IMAGES_IN_A_BATCH


def resized(photo: Path, size: tuple[int, int]) -> NDArray[np.uint8]:
    return np.asarray(Image.open(photo).convert("RGB").resize(size))


def as_planes(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[np.newaxis], np.float32)


def as_scaled_planes(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The planes with values from -1 to 1."""
    return (as_planes(pixels) / 128 - 1).astype(np.float32)


def detecting(pixels: NDArray[np.uint8], make_detector: Callable[..., faceloc.Detector]) -> Callable[[int, str], Call]:
    def our_call(count: int, precision: str) -> Call:
        detector = make_detector(device="cpu", precision=precision)
        return lambda: detector.batch_detect([pixels] * count, 0)

    return our_call


def cnn(photo: Path, folder: Path) -> Network:
    export = Export(folder)
    return Network("CNN", export.onnx(), export.canvas, detecting(resized(photo, FRAME), faceloc.Detector))


def yunet(photo: Path, model: Path) -> Network:
    pixels = resized(photo, FRAME)
    padded = np.pad(pixels, [(0, -FRAME[1] % YUNET_MULTIPLE), (0, 0), (0, 0)])
    our_call = detecting(pixels, partial(faceloc.Detector, weights=model))
    return Network("YuNet", model.read_bytes(), as_planes(padded), our_call)


def scrfd(photo: Path, model: Path) -> Network:
    size = (SCRFD_SIDE, SCRFD_SIDE)
    pixels = resized(photo, size)
    our_call = detecting(pixels, partial(faceloc.Detector, weights=model, det_size=size))
    return Network(model.stem, model.read_bytes(), as_scaled_planes(pixels), our_call)


def encoder(photo: Path, model: Path) -> Network:
    chip = resized(photo, (CHIP_SIDE, CHIP_SIDE))

    def our_call(count: int, precision: str) -> Call:
        detector = faceloc.Detector(encoder=model, device="cpu", precision=precision)
        return lambda: detector.chip_embeddings([chip] * count)

    return Network(model.stem, model.read_bytes(), as_scaled_planes(chip), our_call, CHIPS_IN_A_BATCH)


def openvino_calls(network: Network) -> tuple[Call, Call]:
    """The call for one image, and that for a batch in the mode for throughput."""
    core = openvino.Core()
    model = core.read_model(network.onnx)
    if model.is_dynamic():
        model.reshape({0: list(network.input.shape)})
    request = core.compile_model(model, "CPU").create_infer_request()
    queue = openvino.AsyncInferQueue(core.compile_model(model, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"}))

    def run_batch() -> None:
        for _ in range(network.batch):
            queue.start_async([network.input], share_inputs=True)
        queue.wait_all()

    return partial(request.infer, [network.input], share_inputs=True), run_batch


def rows_of(network: Network, seconds: float) -> list[list[str]]:
    cores = os.sched_getaffinity(0)
    ours = [network.our_call(count, precision) for count in [1, network.batch] for precision in ["f32", "bf16"]]
    # faceloc's threads start with their first call, before OpenVINO can pin this one to a core.
    for call in ours:
        call()
    times = best_ms([*ours, *openvino_calls(network)], seconds)
    os.sched_setaffinity(0, cores)

    f32_one, bf16_one, f32_batch, bf16_batch, peer_one, peer_batch = times
    peer_batch = min(peer_batch, network.batch * peer_one)
    one = [f32_one, bf16_one, peer_one]
    batch = [ms / network.batch for ms in [f32_batch, bf16_batch, peer_batch]]
    named = {network.name: one, f"{network.name} in a batch": batch}
    return [[name, *map(figure, row), f"{row[2] / row[1]:.2f}"] for name, row in named.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photo", type=Path)
    makers = {"cnn": cnn, "yunet": yunet, "scrfd": scrfd, "encoder": encoder}
    for name in makers:
        parser.add_argument(f"--{name}", type=Path, action="append", default=[])
    parser.add_argument("--seconds", type=float, default=20, help="how long the rounds of one network go on")
    arguments = parser.parse_args()

    print(f"Milliseconds for each image on {CORES} cores, with OpenVINO {openvino.__version__.split('-')[0]}.\n")
    print_row(COLUMNS)
    print_row(["---", *["--:"] * (len(COLUMNS) - 1)])
    for name, make in makers.items():
        for path in getattr(arguments, name):
            for row in rows_of(make(arguments.photo, path), arguments.seconds):
                print_row(row)


if __name__ == "__main__":
    main()
