"""Times one peer on what export.rs wrote, and prints JSON: engines.py NAME FOLDER. peers.py runs it."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

CORES = len(os.sched_getaffinity(0))

# Returns the highest score, which shows that the peer computes what faceloc does.
Call = Callable[[], float]


class Export:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.network = json.loads((folder / "network.json").read_text())
        self.canvas = self.tensor(self.network["canvas"])[None]

    def tensor(self, entry: dict[str, Any]) -> NDArray[np.float32]:
        return np.fromfile(self.folder / entry["file"], np.float32).reshape(entry["shape"])

    def onnx(self) -> bytes:
        from onnx import TensorProto, helper, numpy_helper

        nodes, constants, top = [], [], "canvas"
        for number, layer in enumerate(self.network["layers"]):
            entries = [layer["weights"], layer["bias"]]
            constants += [numpy_helper.from_array(self.tensor(entry), entry["file"]) for entry in entries]
            inputs, top = [top, *(entry["file"] for entry in entries)], f"sums{number}"
            nodes.append(helper.make_node("Conv", inputs, [top], strides=layer["stride"], pads=layer["pad"] * 2))
            if layer["relu"]:
                nodes.append(helper.make_node("Relu", [top], [top := f"map{number}"]))
        canvas = helper.make_tensor_value_info("canvas", TensorProto.FLOAT, self.canvas.shape)
        scores = helper.make_tensor_value_info(top, TensorProto.FLOAT, None)
        graph = helper.make_graph(nodes, "mmod", [canvas], [scores], constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())


def median_ms(call: Callable[[], object], least: int = 3) -> float:
    times: list[float] = []
    while len(times) < least or sum(times) < 1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def on_cores(make: Callable[[int], Call]) -> dict[str, float]:
    """One image on all cores, and for a batch the better of that and one image on each core."""
    call = make(CORES)
    score, one = call(), median_ms(call)
    del call
    calls = [make(1) for _ in range(CORES)]
    with ThreadPoolExecutor(CORES) as pool:
        each = median_ms(lambda: list(pool.map(lambda call: call(), calls))) / CORES
    return {"score": score, "one": one, "batch": min(one, each)}


def onnx_runtime(export: Export) -> dict[str, object]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()

    def make(threads: int) -> Call:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(export.onnx(), options, providers=["CPUExecutionProvider"])
        return lambda: float(session.run(None, {"canvas": export.canvas})[0].max())

    return {"name": f"ONNX Runtime {onnxruntime.__version__}", **on_cores(make)}


def open_vino(export: Export) -> dict[str, object]:
    import openvino

    def make(threads: int) -> Call:
        core = openvino.Core()
        options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        request = core.compile_model(core.read_model(export.onnx()), "CPU", options).create_infer_request()
        return lambda: float(request.infer([export.canvas], share_inputs=True)[0].max())

    return {"name": f"OpenVINO {openvino.__version__.split('-')[0]}", **on_cores(make)}


def dlib_itself(export: Export) -> dict[str, object]:
    import dlib
    from PIL import Image

    detector = dlib.cnn_face_detection_model_v1(export.network["dat"])
    pixels = np.array(Image.open(export.folder / "image.bmp"))
    score = max((face.confidence for face in detector(pixels, 0)), default=None)
    return {"name": f"dlib {dlib.__version__}", "score": score, "one": median_ms(lambda: detector(pixels, 0), 1)}


def ceiling(export: Export) -> dict[str, object]:
    """The time of a direct convolution at the rate of a large matrix product."""
    matrix = np.random.default_rng(0).random((4096, 4096), np.float32)
    ms_each = median_ms(lambda: matrix @ matrix) / len(matrix) ** 3
    return {"name": f"sgemm at {2e-6 / ms_each:.0f} GFLOP/s", "one": ms_each * export.network["multiply_adds"]}


def cudnn(half: bool, export: Export) -> dict[str, object]:
    """The best of a few layouts and paddings of the channels, with cuDNN's own search for algorithms."""
    import torch
    from triton.testing import do_bench

    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    kind = torch.float16 if half else torch.float32

    def on_card(array: NDArray[np.float32], *sides: int) -> Any:
        tensor = torch.zeros((*sides, *array.shape[len(sides) :]), dtype=kind, device="cuda")
        tensor[tuple(map(slice, array.shape))] = torch.from_numpy(array)
        return tensor.contiguous(memory_format=torch.channels_last) if half and tensor.dim() == 4 else tensor

    def timed(first: int, step: int, images: int) -> tuple[float, float]:
        canvas, inputs, layers = on_card(export.canvas.repeat(images, 0), images, first), first, []
        for layer in export.network["layers"]:
            outputs = -(-layer["bias"]["shape"][0] // step) * step
            weights = on_card(export.tensor(layer["weights"]), outputs, inputs)
            settings = (
                weights,
                on_card(export.tensor(layer["bias"]), outputs),
                layer["stride"],
                layer["pad"],
                (1, 1),
                1,
            )
            layers.append((torch.cudnn_convolution_relu if layer["relu"] else torch.conv2d, settings))
            inputs = outputs

        def forward() -> Any:
            values = canvas
            for operation, settings in layers:
                values = operation(values, *settings)
            return values

        score = float(forward()[0, 0].max())
        return do_bench(forward, return_mode="median") / images, score

    paddings = [(4, 8), (4, 32)] if half else [(3, 1)]
    (one, score), (batch, _) = (min(timed(*padding, images) for padding in paddings) for images in (1, 8))
    version = torch.backends.cudnn.version()
    name = f"cuDNN {version // 10000}.{version // 100 % 100}, {'f16' if half else 'f32'}"
    return {"name": name, "score": score, "one": one, "batch": batch}


ENGINES: dict[str, Callable[[Export], dict[str, object]]] = {
    "onnxruntime": onnx_runtime,
    "openvino": open_vino,
    "dlib": dlib_itself,
    "ceiling": ceiling,
    "cudnn-f16": partial(cudnn, True),
    "cudnn-f32": partial(cudnn, False),
}

if __name__ == "__main__":
    print(json.dumps(ENGINES[sys.argv[1]](Export(Path(sys.argv[2])))))
