"""Times the whole of `faceloc detect` with YuNet on copies of one JPEG, beside peers in f32.

    .tools/peers/bin/python benches/yunet_folder.py FACELOC JPEG YUNET.onnx [COPIES]

peers.py installs that Python. faceloc's time has its start and its output. A peer is loaded beforehand, and only
decodes each file with OpenCV and runs the network. It gets the better of two ways: all cores on one file, which is its
default, or a file for each core. The engines take turns, and the table has each one's best round.

It is for Linux. Let nothing else run beside it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
from engines import CORES, onnx_runtime_name, onnx_runtime_session, openvino_model, openvino_name
from report import figure, print_row
from yunet_peers import Task, padded_planes

ROUNDS = 3

# Searches one file, or all the files.
Search = Callable[[Path], object]
Run = Callable[[], object]


def onnx_runtime(task: Task, threads: int) -> Search:
    session = onnx_runtime_session(task.model.read_bytes(), threads)
    name = session.get_inputs()[0].name
    return lambda path: session.run(None, {name: padded_planes(cv2.imread(str(path)))})


def openvino(task: Task, threads: int) -> Search:
    shape = task.network_input().shape
    request = openvino_model(task.model.read_bytes(), shape, threads, force_f32=True).create_infer_request()
    return lambda path: request.infer([padded_planes(cv2.imread(str(path)))], share_inputs=True)


def peer_run(load: Callable[[int], Search], files: list[Path], workers: int) -> Run:
    searches = [load(CORES // workers) for _ in range(workers)]

    def search_share(worker: int) -> None:
        for path in files[worker::workers]:
            searches[worker](path)

    def run() -> None:
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(search_share, range(workers)))

    return run


def all_runs(faceloc: str, task: Task, files: list[Path]) -> list[tuple[str, Run]]:
    command = [faceloc, "detect", "--device=cpu", "--quiet", f"--weights={task.model}", str(files[0].parent)]
    run_command = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    runs: list[tuple[str, Run]] = [
        ("faceloc", partial(run_command, command)),
        ("faceloc --precision f32", partial(run_command, [*command, "--precision=f32"])),
    ]
    peers = {onnx_runtime_name(): onnx_runtime, str(openvino_name(None, force_f32=True)): openvino}
    for name, load in peers.items():
        runs += [(name, peer_run(partial(load, task), files, workers)) for workers in {1, CORES}]
    return runs


def main(faceloc: str, jpeg: str, model: str, copies: str = "200") -> None:
    rates: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.jpg") for number in range(int(copies))]
        for path in files:
            shutil.copyfile(jpeg, path)
        # Otherwise the copies would be written to the disk while the runs are timed.
        os.sync()
        for name, run in ROUNDS * all_runs(faceloc, Task(Path(jpeg), Path(model)), files):
            start = time.perf_counter()
            run()
            rates[name] = max(rates.get(name, 0), len(files) / (time.perf_counter() - start))

    print_row(["Engine", f"Files a second on {CORES} cores"])
    print_row(["---", "--:"])
    for name, rate in rates.items():
        print_row([name, figure(rate)])


if __name__ == "__main__":
    main(*sys.argv[1:])
