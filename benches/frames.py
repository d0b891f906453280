#!/usr/bin/env python3
"""Times what embeddings and encodings cost a folder on the GPU, and one call on a frame, for one build or several.

    benches/frames.py FACELOC... --photo JPEG COPIES [--photo JPEG COPIES]... [--frame IMAGE] [--kernels NAME]...

A folder's rate covers the whole command, with its start. The runs take turns, and each figure is a median.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

JOBS = {"boxes": [], "sface": ["--encoder=sface"], "encodings": ["--encodings"]}


def seconds_to_run(command: list[str]) -> float | None:
    """Gives nothing for a build that lacks one of the flags."""
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode == 2 and "unexpected argument" in done.stderr:
        return None
    if done.returncode or done.stderr:
        raise SystemExit(f"{command}: {done.stderr}")
    return time.perf_counter() - start


def time_folder(program: str, kernels: str, jpeg: str, folder: Path, runs: int) -> str:
    # An encoder lowers YuNet's default threshold, so all the jobs are given the same one.
    command = [program, "detect", f"--kernels={kernels}", "--model=yunet", "--threshold=0.6", "--format=jsonl"]
    # The first start is not timed, since it compiles kernels.
    jobs = {name: flags for name, flags in JOBS.items() if seconds_to_run([*command, *flags, jpeg])}
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(runs):
        for name, flags in jobs.items():
            seconds[name].append(seconds_to_run([*command, *flags, str(folder)]) or 0)
    rates = {name: len(os.listdir(folder)) / statistics.median(times) for name, times in seconds.items()}
    return ", ".join(f"{name} {rate:.0f} a second ({rate / rates['boxes']:.0%})" for name, rate in rates.items())


def time_frame(program: str, kernels: str, model: str, frame: str) -> str:
    flags = [f"--kernels={kernels}", f"--model={model}", "--sizes=1920x1080", "--seconds=0.15"]
    report = subprocess.run([program, "bench", "--json", *flags, frame], stdout=subprocess.PIPE, check=True).stdout
    size = json.loads(report)["backends"][0]["sizes"][0]
    gpu_time = sum(stage["ms"] for stage in size["stages"] if stage["name"] != "upload")
    batch = 1e3 / max(batch["images_per_second"] for batch in size["batches"])
    return f"one call {size['latency_ms']:.3f} ms, in a batch {batch:.3f}, GPU time {gpu_time:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", nargs="+", metavar="FACELOC")
    parser.add_argument("--photo", nargs=2, action="append", default=[], metavar=("JPEG", "COPIES"))
    parser.add_argument("--frame", help="an image of 1920×1080 pixels")
    parser.add_argument("--kernels", action="append", help="default: sm90")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    subjects = [(program, kernels) for kernels in args.kernels or ["sm90"] for program in args.programs]

    for jpeg, copies in args.photo:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            shutil.copyfile(jpeg, folder / "0.jpg")
            for number in range(1, int(copies)):
                os.link(folder / "0.jpg", folder / f"{number}.jpg")
            for program, kernels in subjects:
                print(program, kernels, jpeg, time_folder(program, kernels, jpeg, folder, args.runs), flush=True)
    for model in ["cnn", "yunet"] if args.frame else []:
        for program, kernels in subjects:
            print(program, kernels, model, time_frame(program, kernels, model, args.frame), flush=True)


if __name__ == "__main__":
    main()
