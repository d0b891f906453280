"""Times ONNX encoders and SCRFD on all cores, in faceloc and in its peers, and prints a Markdown table.

    python benches/onnx_peers.py PHOTO [--encoder FILE.onnx CHIPS]... [--scrfd FILE.onnx]...

That Python needs faceloc, and the packages that peers.py installs. The peers cannot load SFace's
int8 file, so give all of them one with f32 weights. SCRFD searches the photo at 640×640.

The engines take turns for many rounds, so that a machine whose speed drifts favours none of them,
and the table has each engine's best round. faceloc starts from 8-bit pixels and ends with its
results, while the peers run the network alone.

It is for Linux. Let nothing else run beside it.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import faceloc
import numpy as np
import onnx
from engines import CORES, onnx_runtime_name, onnx_runtime_session, openvino_model, openvino_name
from numpy.typing import NDArray
from PIL import Image
from report import NETWORK_ONLY, figure, markdown_table
from timing import best_ms

CHIP_SIDE = 112
SCRFD_SIDE = 640


@dataclass
class Task:
    """One column of the table."""

    model: Path
    side: int
    count: int

    def title(self) -> str:
        return self.model.stem if self.count == 1 else f"{self.model.stem}, {self.count} chips"

    def pixels(self, photo: Path) -> NDArray[np.uint8]:
        return np.asarray(Image.open(photo).convert("RGB").resize((self.side, self.side)))


@dataclass
class Engine:
    name: str
    covers: str
    call: Callable[[], object]


def our_engine(task: Task, pixels: NDArray[np.uint8]) -> Engine:
    name = f"faceloc {faceloc.__version__}, f32"
    if task.side == CHIP_SIDE:
        encoder = faceloc.Detector(encoder=task.model, device="cpu", precision="f32")
        return Engine(name, "pixels to results", lambda: encoder.chip_embeddings([pixels] * task.count))
    detector = faceloc.Detector(weights=task.model, det_size=(task.side, task.side), device="cpu", precision="f32")
    return Engine(name, "pixels to results", lambda: detector.detect(pixels, 0))


def peer_engines(task: Task, pixels: NDArray[np.uint8]) -> list[Engine]:
    planes = (pixels.transpose(2, 0, 1).astype(np.float32) - 127.5) / 128
    batch = np.ascontiguousarray([planes] * task.count)
    network = onnx.load(task.model)
    for end in [network.graph.input[0], *network.graph.output] if task.count > 1 else []:
        end.type.tensor_type.shape.dim[0].dim_param = "chips"
    model = network.SerializeToString()

    session = onnx_runtime_session(model, CORES)
    inputs = {session.get_inputs()[0].name: batch}
    engines = [Engine(onnx_runtime_name(), NETWORK_ONLY, lambda: session.run(None, inputs))]
    for force_f32 in [True, False]:
        compiled = openvino_model(model, batch.shape, CORES, force_f32)
        if name := openvino_name(compiled, force_f32):
            infer = compiled.create_infer_request().infer
            engines.append(Engine(name, NETWORK_ONLY, partial(infer, [batch], share_inputs=True)))
    return engines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--encoder", nargs=2, action="append", default=[], metavar=("FILE", "CHIPS"))
    parser.add_argument("--scrfd", type=Path, action="append", default=[], metavar="FILE")
    parser.add_argument("--seconds", type=float, default=45, help="how long the rounds of one column go on")
    arguments = parser.parse_args()
    tasks = [Task(Path(model), CHIP_SIDE, int(count)) for model, count in arguments.encoder]
    tasks += [Task(model, SCRFD_SIDE, 1) for model in arguments.scrfd]

    figures: dict[tuple[str, str], list[str]] = defaultdict(list)
    for task in tasks:
        pixels = task.pixels(arguments.photo)
        engines = [our_engine(task, pixels), *peer_engines(task, pixels)]
        for engine, ms in zip(engines, best_ms([engine.call for engine in engines], arguments.seconds), strict=True):
            figures[engine.name, engine.covers].append(figure(ms))
    print(f"Milliseconds for one call on {CORES} cores.\n")
    print(markdown_table([task.title() for task in tasks], [[*key, *row] for key, row in figures.items()]))


if __name__ == "__main__":
    main()
