"""Times one call of YuNet on all cores, in faceloc and in its peers, and prints a Markdown table.

    .tools/peers/bin/python benches/yunet_peers.py FACELOC IMAGE YUNET.onnx

peers.py installs that Python. The model has to take images of any size, or of this one's. The
engines take turns for nine rounds, so that a machine whose speed drifts favours none of them, and
the table has each engine's best round. faceloc does a little more work than the others, since it also
searches at a smaller scale for large faces.

It is for Linux. Let nothing else run beside it.
"""

import json
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from engines import CORES, onnx_runtime_name, onnx_runtime_session, openvino_model, openvino_name
from numpy.typing import NDArray
from report import NETWORK_ONLY, PIXELS_TO_BOXES, figure, markdown_table
from timing import median_ms

ROUNDS = 9

# Each side of YuNet's input has to be a multiple of this.
SIDE_MULTIPLE = 32


@dataclass
class Run:
    engine: str
    covers: str
    ms: float


class Task:
    """One image and one model, in the forms that the engines take them in."""

    def __init__(self, image: Path, model: Path) -> None:
        self.image = image
        self.model = model
        self.bgr = cv2.imread(str(image))
        if self.bgr is None:
            sys.exit(f"OpenCV cannot read {image}")
        self.height, self.width = self.bgr.shape[:2]

    def network_input(self) -> NDArray[np.float32]:
        return padded_planes(self.bgr)


def padded_planes(bgr: Any) -> NDArray[np.float32]:
    """A batch of one image as planes of blue, green and red, padded below and on the right."""
    below = -bgr.shape[0] % SIDE_MULTIPLE
    right = -bgr.shape[1] % SIDE_MULTIPLE
    padded = np.pad(bgr, [(0, below), (0, right), (0, 0)])
    return np.ascontiguousarray(padded.transpose(2, 0, 1)[np.newaxis], np.float32)


def run_faceloc(faceloc: str, task: Task, precision: str) -> Run:
    """Runs `faceloc bench` on the CPU. The first backend of its report has the best kernels."""
    command = [faceloc, "bench", "--json", "--quiet", "--device=cpu", "--seconds=1", f"--precision={precision}"]
    command += [f"--weights={task.model}", f"--sizes={task.width}x{task.height}", str(task.image)]
    backend = json.loads(subprocess.check_output(command))["backends"][0]
    name = f"faceloc {backend['kernels']}, {backend['precision']}"
    return Run(name, PIXELS_TO_BOXES, backend["sizes"][0]["latency_ms"])


def has_bf16(faceloc: str) -> bool:
    report = subprocess.run([faceloc, "doctor", "--json", "--model=yunet"], stdout=subprocess.PIPE, check=False)
    return bool(json.loads(report.stdout)["auto"]["precision"] == "bf16")


def run_onnx_runtime(task: Task) -> Run:
    session = onnx_runtime_session(task.model.read_bytes(), CORES)
    inputs = {session.get_inputs()[0].name: task.network_input()}
    return Run(onnx_runtime_name(), NETWORK_ONLY, median_ms(lambda: session.run(None, inputs)))


def run_openvino(task: Task, force_f32: bool) -> Run | None:
    """Returns None where OpenVINO's default precision is f32, which has its row already."""
    planes = task.network_input()
    compiled = openvino_model(task.model.read_bytes(), planes.shape, CORES, force_f32)
    name = openvino_name(compiled, force_f32)
    if name is None:
        return None
    request = compiled.create_infer_request()
    return Run(name, NETWORK_ONLY, median_ms(lambda: request.infer([planes], share_inputs=True)))


def run_opencv(task: Task) -> Run:
    cv2.setNumThreads(CORES)
    detector = cv2.FaceDetectorYN.create(str(task.model), "", (task.width, task.height))
    ms = median_ms(lambda: detector.detect(task.bgr))
    return Run(f"OpenCV {cv2.__version__}, FaceDetectorYN", PIXELS_TO_BOXES, ms)


def run_round(faceloc: str, task: Task) -> list[Run]:
    """Times each engine once. A peer is loaded anew, and dropped before the next is timed."""
    runs = [
        run_faceloc(faceloc, task, "f32"),
        run_faceloc(faceloc, task, "bf16") if has_bf16(faceloc) else None,
        run_onnx_runtime(task),
        run_openvino(task, force_f32=True),
        run_openvino(task, force_f32=False),
        run_opencv(task),
    ]
    return [run for run in runs if run is not None]


def main(faceloc: str, image: str, model: str) -> None:
    task = Task(Path(image), Path(model))
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for run in run_round(faceloc, task):
            times[run.engine, run.covers].append(run.ms)
    lines = [[engine, covers, figure(min(ms))] for (engine, covers), ms in times.items()]
    print(f"Milliseconds for one call on {CORES} cores.\n")
    print(markdown_table([f"{task.width}×{task.height}"], lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
