#!/usr/bin/env python3
"""Runs faceloc and its peers on one image, and writes the table and the chart of docs/performance.md.

    benches/peers.py [IMAGE]          the CPU; installs the peers into .tools, through micromamba
    benches/peers.py --gpu [IMAGE]    the GPU; needs PyTorch with CUDA in this Python

It is for Linux. Let nothing else run beside it.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from report import Row, chart, table

ROOT = Path(__file__).resolve().parent.parent

# dlib takes a kilobyte of memory for each pixel.
DLIB_MOST_PIXELS = 2_100_000


def output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def install_peers() -> Path:
    prefix = Path(os.environ.get("FACELOC_TOOLS", ROOT / ".tools"), "peers")
    python = prefix / "bin/python"
    if not list(prefix.glob("lib/python*/site-packages/openvino")):
        packages = ["python=3.11", "pip", "dlib=20.0.1=cpu*", "pillow"]
        output("micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge", "-p", prefix, *packages)
        output(python, "-m", "pip", "install", "-q", "onnx", "onnxruntime")
        # Its one missing dependency is its telemetry.
        output(python, "-m", "pip", "install", "-q", "--no-deps", "openvino")
    return python


def build() -> dict[str, Path]:
    cargo = ["cargo", "build", "--release", "--manifest-path", ROOT / "Cargo.toml", "--bin=faceloc", "--bench=export"]
    messages = map(json.loads, output(*cargo, "--message-format=json-render-diagnostics").splitlines())
    return {message["target"]["name"]: Path(message["executable"]) for message in messages if message.get("executable")}


def ours(backend: dict[str, Any], gpu: bool) -> list[Row]:
    size, name = backend["sizes"][0], f"faceloc {backend['kernels']}, {backend['precision']}"
    batch = 1000 / max(batch["images_per_second"] for batch in size["batches"])
    rows = [Row(name, "pixels to boxes", size["latency_ms"], batch, ours=True)]
    if gpu:
        on_card = sum(stage["ms"] for stage in size["stages"] if stage["name"] != "upload")
        rows.append(Row(name, "GPU time", None, on_card, ours=True))
    return rows


def measure(args: argparse.Namespace, programs: dict[str, Path], size: str, folder: Path) -> tuple[str, list[Row]]:
    """The device's name, and each engine's times at one size."""
    width, height = map(int, size.split("x"))
    output(programs["export"], args.image, width, height, args.weights, folder)
    flags = [folder / "image.bmp", f"--weights={args.weights}", f"--device={'cuda' if args.gpu else 'cpu'}"]
    flags += [f"--kernels={args.kernels}"] if args.kernels else []
    report = json.loads(output(programs["faceloc"], "bench", "--json", f"--sizes={size}", "--seconds=1", *flags))
    faces = json.loads(output(programs["faceloc"], "detect", "--format=jsonl", "--threshold=-9", *flags))["faces"]
    rows = [row for backend in report["backends"] for row in ours(backend, args.gpu)]
    for peer in args.peers:
        if peer == "dlib" and width * height > DLIB_MOST_PIXELS:
            continue
        times = json.loads(output(args.python, Path(__file__).with_name("engines.py"), peer, folder))
        if times.get("score") is not None and abs(times["score"] - faces[0]["score"]) > 0.01:
            sys.exit(f"{times['name']}'s best score is {times['score']}, and faceloc's is {faces[0]['score']}")
        covers = {"dlib": "pixels to boxes", "ceiling": "direct convolution's floor"}.get(peer, "network only")
        rows.append(Row(times["name"], covers, times["one"], times.get("batch"), ours=False))
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["CPU"]
    host = f"{report['threads']} cores of {processor[0]}"
    return f"{report['backends'][0]['name']} with {host}" if args.gpu else host, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("image", nargs="?", type=Path, default=ROOT / "samples/astronaut.jpg")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--sizes", help="such as 640x480,1920x1080; the chart shows the middle one")
    parser.add_argument("--peers", type=lambda names: names.split(","), help="names from engines.py")
    parser.add_argument("--weights", default="face_recognition")
    parser.add_argument("--kernels", help="time only these kernels of ours")
    parser.add_argument("--python", type=Path, help="a Python that has the peers already")
    parser.add_argument("--built", type=Path, help="a folder with faceloc and export, where there is no cargo")
    parser.add_argument("--print", action="store_true", help="leave the docs alone")
    args = parser.parse_args()
    args.python = args.python or (sys.executable if args.gpu else install_peers())
    args.peers = args.peers or (
        ["cudnn-f16", "cudnn-f32"] if args.gpu else ["onnxruntime", "openvino", "dlib", "ceiling"]
    )
    sizes = (args.sizes or ("1920x1080" if args.gpu else "640x480,1920x1080,4000x3000")).split(",")
    programs = {name: args.built / name for name in ["faceloc", "export"]} if args.built else build()
    if args.weights in ["face_recognition", "dlib"]:
        output(programs["faceloc"], "models", "fetch", args.weights)

    results = {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            machine, results[size] = measure(args, programs, size, Path(folder))
    text = f"Milliseconds for each image on {machine}.\n\n{table(results)}"
    print(text)
    if not args.print:
        section, page, middle = "gpu" if args.gpu else "cpu", ROOT / "docs/performance.md", sizes[len(sizes) // 2]
        start, end = f"<!-- {section} table -->\n", f"\n<!-- end of {section} table -->"
        before, rest = page.read_text().split(start)
        page.write_text(before + start + text + end + rest.split(end)[1])
        kind = "GPU time in a batch" if args.gpu else "one image"
        title = f"{middle.replace('x', '×')}, {kind}, on {machine.split(' with ')[0]}"
        (ROOT / f"docs/images/{section}.svg").write_text(chart(title, results[middle], args.gpu))


if __name__ == "__main__":
    main()
