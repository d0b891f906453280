#!/usr/bin/env python3
"""Times faceloc and its peers on one image, and writes the table and chart of docs/performance.md.

    benches/peers.py [IMAGE]          the CPU; installs the peers into .tools, through micromamba
    benches/peers.py --gpu [IMAGE]    the GPU; needs PyTorch with CUDA in this Python

The engines take turns for several rounds, and each keeps its best, since a shared machine's
neighbours can only slow it down. It is for Linux. Let nothing else run beside it.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from report import FLOOR, GPU_TIME, NETWORK_ONLY, PIXELS_TO_BOXES, Row, chart, table

ROOT = Path(__file__).resolve().parent.parent

CPU_PEERS = ["onnxruntime", "openvino", "openvino-default", "dlib", "ceiling"]
GPU_PEERS = ["cudnn-f16", "cudnn-f32"]

# The peers whose times do not cover just the network.
COVERS = {"dlib": PIXELS_TO_BOXES, "ceiling": FLOOR, "ncnn": "canvas to scores"}

# How far a peer's best score may be from ours. OpenVINO's default may be bf16, and ncnn's adds up in f16.
SCORE_TOLERANCE = 0.01
WIDER_SCORE_TOLERANCES = {"openvino-default": 0.05, "ncnn": 0.05}

# dlib takes a kilobyte of memory for each pixel.
DLIB_MOST_PIXELS = 2_100_000


@dataclass
class Programs:
    faceloc: Path
    export: Path


@dataclass
class Results:
    """The times of all engines at one size, and the machine that gave them."""

    rows: list[Row]
    processor: str
    gpu: str | None


def output(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def install_peers() -> Path:
    """Returns a Python that has the peers of this script and of yunet_peers.py."""
    prefix = Path(os.environ.get("FACELOC_TOOLS", ROOT / ".tools"), "peers")
    python = prefix / "bin/python"
    pip_install = [python, "-m", "pip", "install", "-q"]

    def is_installed(module: str) -> bool:
        return any(prefix.glob(f"lib/python*/site-packages/{module}"))

    if not is_installed("openvino"):
        packages = ["python=3.11", "pip", "dlib=20.0.1=cpu*", "pillow"]
        output("micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge", "-p", prefix, *packages)
        output(*pip_install, "onnx", "onnxruntime")
        # The only dependency that this leaves out is OpenVINO's telemetry.
        output(*pip_install, "--no-deps", "openvino")
    if not is_installed("cv2"):
        output(*pip_install, "opencv-python-headless")
    return python


def build() -> Programs:
    cargo = ["cargo", "build", "--release", "--manifest-path", ROOT / "Cargo.toml", "--bin=faceloc", "--bench=export"]
    executables = {}
    for line in output(*cargo, "--message-format=json-render-diagnostics").splitlines():
        message = json.loads(line)
        if message.get("executable"):
            executables[message["target"]["name"]] = Path(message["executable"])
    return Programs(executables["faceloc"], executables["export"])


def our_rows(backend: dict[str, Any], gpu: bool) -> list[Row]:
    """The rows for one backend in the report of `faceloc bench`."""
    name = f"faceloc {backend['kernels']}, {backend['precision']}"
    size = backend["sizes"][0]
    best_rate = max(batch["images_per_second"] for batch in size["batches"])
    rows = [Row(name, PIXELS_TO_BOXES, one=size["latency_ms"], batch=1000 / best_rate, ours=True)]
    if gpu:
        on_card = sum(stage["ms"] for stage in size["stages"] if stage["name"] != "upload")
        rows.append(Row(name, GPU_TIME, one=None, batch=on_card, ours=True))
    return rows


def peer_row(python: Path, peer: str, folder: Path, our_faces: list[dict[str, Any]]) -> Row | None:
    """Times a peer, and exits if its best score is not ours. A peer may have no row of its own."""
    timing = json.loads(output(python, Path(__file__).with_name("engines.py"), peer, folder))
    if timing is None:
        return None
    if timing["score"] is not None:
        our_score = our_faces[0]["score"]
        if abs(timing["score"] - our_score) > WIDER_SCORE_TOLERANCES.get(peer, SCORE_TOLERANCE):
            sys.exit(f"{timing['name']}'s best score is {timing['score']}, and faceloc's is {our_score}")
    return Row(timing["name"], COVERS.get(peer, NETWORK_ONLY), timing["one"], timing["batch"], ours=False)


def processor_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else "CPU"


def measure(args: argparse.Namespace, programs: Programs, size: str, folder: Path) -> Results:
    width, height = map(int, size.split("x"))
    output(programs.export, args.image, width, height, args.weights, folder)

    device = "gpu" if args.gpu else "cpu"
    flags = [folder / "image.bmp", f"--weights={args.weights}", f"--device={device}"]
    if args.kernels:
        flags.append(f"--kernels={args.kernels}")
    report = json.loads(output(programs.faceloc, "bench", "--json", f"--sizes={size}", "--seconds=1", *flags))
    # With so low a threshold there is a best score even in an image that has no face.
    faces = json.loads(output(programs.faceloc, "detect", "--format=jsonl", "--threshold=-9", *flags))["faces"]

    rows = []
    for backend in report["backends"]:
        rows += our_rows(backend, args.gpu)
    for peer in args.peers:
        if peer == "dlib" and width * height > DLIB_MOST_PIXELS:
            continue
        if row := peer_row(args.python, peer, folder, faces):
            rows.append(row)
    gpu = report["backends"][0]["name"] if args.gpu else None
    return Results(rows, f"{report['threads']} cores of {processor_name()}", gpu)


def least(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else min(first, second)


def best_of_rounds(args: argparse.Namespace, programs: Programs, size: str) -> Results:
    """Measures one size again and again, and keeps each engine's shortest times."""
    with tempfile.TemporaryDirectory() as folder:
        best = measure(args, programs, size, Path(folder))
        for _ in range(args.rounds - 1):
            again = measure(args, programs, size, Path(folder))
            best.rows = [
                replace(old, one=least(old.one, new.one), batch=least(old.batch, new.batch))
                for old, new in zip(best.rows, again.rows, strict=True)
            ]
    return best


def write_table(section: str, text: str) -> None:
    """Replaces what stands between a section's two marks in docs/performance.md."""
    page = ROOT / "docs/performance.md"
    start = f"<!-- {section} table -->\n"
    end = f"\n<!-- end of {section} table -->"
    before, rest = page.read_text().split(start)
    _old_table, after = rest.split(end)
    page.write_text(before + start + text + end + after)


def write_chart(section: str, size: str, results: Results) -> None:
    on_gpu = results.gpu is not None
    kind = "GPU time in a batch" if on_gpu else "one image"
    title = f"{size.replace('x', '×')}, {kind}, on {results.gpu or results.processor}"
    (ROOT / f"docs/images/{section}.svg").write_text(chart(title, results.rows, batched=on_gpu))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("image", nargs="?", type=Path, default=ROOT / "samples/astronaut.jpg")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--sizes", default="1920x1080", help="with commas between them; the chart shows the middle one")
    parser.add_argument("--rounds", type=int, help="9 on the CPU and 1 on the GPU, unless it is given")
    parser.add_argument("--peers", type=lambda names: names.split(","), help="names from engines.py")
    parser.add_argument("--weights", default="face_recognition")
    parser.add_argument("--kernels", help="time only these kernels of ours")
    parser.add_argument("--python", type=Path, help="a Python that has the peers already")
    parser.add_argument("--built", type=Path, help="a folder with faceloc and export, where there is no cargo")
    parser.add_argument("--print", action="store_true", help="leave the docs alone")
    args = parser.parse_args()
    if not args.peers:
        args.peers = GPU_PEERS if args.gpu else CPU_PEERS
    if not args.rounds:
        args.rounds = 1 if args.gpu else 9
    return args


def main() -> None:
    args = parse_arguments()
    if not args.python:
        args.python = sys.executable if args.gpu else install_peers()
    programs = Programs(args.built / "faceloc", args.built / "export") if args.built else build()
    if args.weights in ["face_recognition", "dlib"]:
        output(programs.faceloc, "models", "fetch", args.weights)

    sizes = args.sizes.split(",")
    results = {size: best_of_rounds(args, programs, size) for size in sizes}

    middle_size = sizes[len(sizes) // 2]
    middle = results[middle_size]
    machine = f"{middle.gpu} with {middle.processor}" if args.gpu else middle.processor
    rows_by_size = {size: result.rows for size, result in results.items()}
    text = f"Milliseconds for each image on {machine}.\n\n{table(rows_by_size)}"
    print(text)
    if not args.print:
        section = "gpu" if args.gpu else "cpu"
        write_table(section, text)
        write_chart(section, middle_size, middle)


if __name__ == "__main__":
    main()
