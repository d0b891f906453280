"""Times one peer on the network and the input that export.rs wrote. peers.py runs this script.

    engines.py NAME FOLDER

It prints a `Timing` as JSON, or `null` if the peer would only repeat another's row. A peer's
library is imported only when it is timed, so that the others need not be installed.
"""

import json
import math
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from timing import median_ms

CORES = len(os.sched_getaffinity(0))
GPU_BATCH = 8
MATRIX_SIDE = 4096

# Runs the network once. It returns the highest score, which shows that the peer computes what
# faceloc does.
Call = Callable[[], float]


@dataclass
class Timing:
    name: str
    # The milliseconds for a single image, and for each image of a batch.
    one: float
    batch: float | None = None
    # The highest score in the image.
    score: float | None = None


class Export:
    """The files that export.rs wrote into a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.network = json.loads((folder / "network.json").read_text())
        self.canvas = self.tensor(self.network["canvas"])[np.newaxis]

    def tensor(self, entry: dict[str, Any]) -> NDArray[np.float32]:
        return np.fromfile(self.folder / entry["file"], np.float32).reshape(entry["shape"])

    def onnx(self) -> bytes:
        """The network as the contents of an ONNX file."""
        from onnx import TensorProto, helper, numpy_helper

        nodes = []
        constants = []
        latest = "canvas"
        for number, layer in enumerate(self.network["layers"]):
            inputs = [latest]
            for entry in (layer["weights"], layer["bias"]):
                constants.append(numpy_helper.from_array(self.tensor(entry), entry["file"]))
                inputs.append(entry["file"])
            sums = f"sums{number}"
            nodes.append(helper.make_node("Conv", inputs, [sums], strides=layer["stride"], pads=layer["pad"] * 2))
            latest = sums
            if layer["relu"]:
                latest = f"map{number}"
                nodes.append(helper.make_node("Relu", [sums], [latest]))
        canvas = helper.make_tensor_value_info("canvas", TensorProto.FLOAT, self.canvas.shape)
        scores = helper.make_tensor_value_info(latest, TensorProto.FLOAT, None)
        graph = helper.make_graph(nodes, "mmod", [canvas], [scores], constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())


def time_on_cores(name: str, call_with_threads: Callable[[int], Call]) -> Timing:
    """Times one image on all cores. A batch takes the better of that and one image on each core."""
    call = call_with_threads(CORES)
    score = call()
    on_all_cores = median_ms(call)
    # Its threads and its memory have to be gone before the next measurement.
    del call

    calls = [call_with_threads(1) for _ in range(CORES)]
    with ThreadPoolExecutor(CORES) as pool:
        on_one_core_each = median_ms(lambda: list(pool.map(lambda call: call(), calls))) / CORES
    return Timing(name, one=on_all_cores, batch=min(on_all_cores, on_one_core_each), score=score)


def onnx_runtime_session(model: bytes, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def onnx_runtime_name() -> str:
    import onnxruntime

    return f"ONNX Runtime {onnxruntime.__version__}, f32"


def time_onnx_runtime(export: Export) -> Timing:
    def call_with_threads(threads: int) -> Call:
        session = onnx_runtime_session(export.onnx(), threads)
        return lambda: float(session.run(None, {"canvas": export.canvas})[0].max())

    return time_on_cores(onnx_runtime_name(), call_with_threads)


def openvino_model(model: bytes, input_shape: tuple[int, ...], threads: int, force_f32: bool) -> Any:
    """Compiles an ONNX model for the CPU. Without `force_f32`, OpenVINO chooses the precision."""
    import openvino

    options: dict[str, object] = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    if force_f32:
        options["INFERENCE_PRECISION_HINT"] = "f32"
    core = openvino.Core()
    network = core.read_model(model)
    if network.is_dynamic():
        network.reshape(list(input_shape))
    return core.compile_model(network, "CPU", options)


def openvino_name(compiled: Any, force_f32: bool) -> str | None:
    """The name of a compiled model's row, or None if OpenVINO has chosen f32 by itself."""
    import openvino

    version = openvino.__version__.split("-")[0]
    if force_f32:
        return f"OpenVINO {version}, f32"
    precision = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
    if precision == "f32":
        return None
    return f"OpenVINO {version}, {precision} (its default)"


def time_openvino(export: Export, force_f32: bool) -> Timing | None:
    def compile_for(threads: int) -> Any:
        return openvino_model(export.onnx(), export.canvas.shape, threads, force_f32)

    def call_with_threads(threads: int) -> Call:
        request = compile_for(threads).create_infer_request()
        return lambda: float(request.infer([export.canvas], share_inputs=True)[0].max())

    name = openvino_name(compile_for(CORES), force_f32)
    if name is None:
        return None
    return time_on_cores(name, call_with_threads)


def time_dlib(export: Export) -> Timing:
    import dlib
    from PIL import Image

    detector = dlib.cnn_face_detection_model_v1(export.network["dat"])
    pixels = np.array(Image.open(export.folder / "image.bmp"))
    score = max((face.confidence for face in detector(pixels, 0)), default=None)
    one = median_ms(lambda: detector(pixels, 0), least_runs=1)
    return Timing(f"dlib {dlib.__version__}", one=one, score=score)


def time_ceiling(export: Export) -> Timing:
    """The time that a direct convolution would take at the rate of a large matrix product."""
    matrix = np.random.default_rng(0).random((MATRIX_SIDE, MATRIX_SIDE), np.float32)
    ms_per_multiply_add = median_ms(lambda: matrix @ matrix) / MATRIX_SIDE**3
    gigaflops = 2e-6 / ms_per_multiply_add
    return Timing(f"sgemm at {gigaflops:.0f} GFLOP/s", one=ms_per_multiply_add * export.network["multiply_adds"])


class Padding(NamedTuple):
    """How channels are padded with zeros, since cuDNN is faster on round numbers of them."""

    canvas_channels: int
    # The outputs of each layer are rounded up to a multiple of this.
    multiple: int


class GpuRun(NamedTuple):
    ms_per_image: float
    score: float


def on_card(array: NDArray[np.float32], leading_sides: list[int], half: bool) -> Any:
    """Copies an array to the GPU, with its first axes padded with zeros to `leading_sides`."""
    import torch

    shape = (*leading_sides, *array.shape[len(leading_sides) :])
    tensor = torch.zeros(shape, dtype=torch.float16 if half else torch.float32, device="cuda")
    unpadded_part = tuple(slice(side) for side in array.shape)
    tensor[unpadded_part] = torch.from_numpy(array)
    if half and tensor.dim() == 4:
        return tensor.contiguous(memory_format=torch.channels_last)
    return tensor


def run_cudnn(export: Export, half: bool, padding: Padding, images: int) -> GpuRun:
    import torch
    from triton.testing import do_bench

    inputs = padding.canvas_channels
    canvas = on_card(export.canvas.repeat(images, 0), [images, inputs], half)
    dilations = (1, 1)
    groups = 1
    layers = []
    for layer in export.network["layers"]:
        outputs = math.ceil(layer["bias"]["shape"][0] / padding.multiple) * padding.multiple
        weights = on_card(export.tensor(layer["weights"]), [outputs, inputs], half)
        bias = on_card(export.tensor(layer["bias"]), [outputs], half)
        convolve = torch.cudnn_convolution_relu if layer["relu"] else torch.conv2d
        layers.append((convolve, (weights, bias, layer["stride"], layer["pad"], dilations, groups)))
        inputs = outputs

    def forward() -> Any:
        maps = canvas
        for convolve, arguments in layers:
            maps = convolve(maps, *arguments)
        return maps

    score = float(forward()[0, 0].max())
    return GpuRun(do_bench(forward, return_mode="median") / images, score)


def time_cudnn(export: Export, half: bool) -> Timing:
    """Takes the best of a few paddings, and lets cuDNN search for its best algorithms."""
    import torch

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    paddings = [Padding(4, 8), Padding(4, 32)] if half else [Padding(3, 1)]
    one = min(run_cudnn(export, half, padding, 1) for padding in paddings)
    batch = min(run_cudnn(export, half, padding, GPU_BATCH) for padding in paddings)

    version = torch.backends.cudnn.version()
    major = version // 10000
    minor = version // 100 % 100
    name = f"cuDNN {major}.{minor}, {'f16' if half else 'f32'}"
    return Timing(name, one=one.ms_per_image, batch=batch.ms_per_image, score=one.score)


def ncnn_files(export: Export) -> tuple[str, bytes]:
    """The network's layers and its weights, as ncnn stores them. Map `n` is what layer `n` reads."""
    layers = export.network["layers"]
    lines = ["7767517", f"{len(layers) + 1} {len(layers) + 1}", "Input canvas 0 1 map0"]
    stored = b""
    for number, layer in enumerate(layers):
        weights = export.tensor(layer["weights"])
        # ncnn numbers a layer's settings.
        settings = {0: len(weights), 1: weights.shape[2], 3: layer["stride"][0], 4: layer["pad"][0]}
        settings |= {5: 1, 6: weights.size, 9: int(layer["relu"])}
        words = " ".join(f"{key}={value}" for key, value in settings.items())
        lines.append(f"Convolution layer{number} 1 1 map{number} map{number + 1} {words}")
        tag_of_f32 = bytes(4)
        stored += tag_of_f32 + weights.tobytes() + export.tensor(layer["bias"]).tobytes()
    return "\n".join(lines) + "\n", stored


def time_ncnn(export: Export) -> Timing:
    """ncnn on Vulkan, at its default precision. The time includes copying the canvas to the card."""
    import ncnn

    layers, weights = ncnn_files(export)
    (export.folder / "ncnn.param").write_text(layers)
    (export.folder / "ncnn.bin").write_bytes(weights)
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    if net.load_param(str(export.folder / "ncnn.param")) or net.load_model(str(export.folder / "ncnn.bin")):
        raise SystemExit("ncnn cannot load the network")

    def call() -> float:
        with net.create_extractor() as extractor:
            extractor.input("map0", ncnn.Mat(export.canvas[0]))
            _status, scores = extractor.extract(f"map{len(export.network['layers'])}")
            return float(np.array(scores).max())

    score = call()
    return Timing(f"ncnn {ncnn.__version__} on Vulkan, f16", one=median_ms(call), score=score)


ENGINES: dict[str, Callable[[Export], Timing | None]] = {
    "onnxruntime": time_onnx_runtime,
    "openvino": partial(time_openvino, force_f32=True),
    "openvino-default": partial(time_openvino, force_f32=False),
    "dlib": time_dlib,
    "ncnn": time_ncnn,
    "ceiling": time_ceiling,
    "cudnn-f16": partial(time_cudnn, half=True),
    "cudnn-f32": partial(time_cudnn, half=False),
}


def main(name: str, folder: str) -> None:
    timing = ENGINES[name](Export(Path(folder)))
    print(json.dumps(asdict(timing) if timing else None))


if __name__ == "__main__":
    main(*sys.argv[1:])
