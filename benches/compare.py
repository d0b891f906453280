#!/usr/bin/env python3
"""Times two builds of faceloc in turn, and prints how the second compares with the first.

    benches/compare.py OLD NEW PHOTO FOLDER [--device cpu] [--kernels avx2,avx512] [--rounds 5]

The detectors are timed by `faceloc bench` on PHOTO. The encoder is timed as the whole command on FOLDER, whose photos
should have many faces. It is for Linux. Let nothing else run beside it.

A shared machine's speed can drift by a tenth from one second to the next. With --one-core, both builds run at the same
time on one core, so that they meet the same drift, and the processor time of their whole commands is compared.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

Figures = dict[str, float]


def time_detector(program: str, flags: list[str], photo: str) -> Figures:
    command = [program, "bench", "--json", "--quiet", "--sizes=1920x1080", *flags, photo]
    backend = json.loads(subprocess.check_output(command))["backends"][0]
    size = next(size for size in backend["sizes"] if (size["width"], size["height"]) == (1920, 1080))
    figures = {
        "one call, ms": size["latency_ms"],
        "in a batch, ms": 1000 / max(batch["images_per_second"] for batch in size["batches"]),
        "host memory, MB": size["peak_memory_mb"],
    }
    if backend["device"] != "cpu":
        figures["GPU time, ms"] = sum(stage["ms"] for stage in size["stages"] if stage["name"] != "upload")
    return figures


def finish(process: "subprocess.Popen[bytes]") -> resource.struct_rusage:
    """Waits for a process to succeed, and tells what it has used."""
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(status, process.args)
    return usage


def time_encoder(program: str, flags: list[str], folder: str) -> Figures:
    command = [program, "detect", "--quiet", "--format=jsonl", "--model=yunet", "--encodings", *flags, folder]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    usage = finish(process)
    return {"whole command, s": time.perf_counter() - start, "host memory, MB": usage.ru_maxrss / 1024}


def print_row(title: str, name: str, values: list[list[float]]) -> None:
    """Prints a figure's median for the old and the new program, and the median of its change in each round."""
    old, new = map(statistics.median, values)
    change = statistics.median(after / before for before, after in zip(*values, strict=True)) - 1
    print(f"| {title} | {name} | {old:.4g} | {new:.4g} | {change:+.1%} |", flush=True)


def compare(title: str, measure: Callable[[str], Figures], programs: list[str], rounds: int) -> None:
    """Prints each figure of both programs, which take turns at going first."""
    runs: dict[str, list[list[float]]] = defaultdict(lambda: [[], []])
    for number in range(rounds):
        for which in [number % 2, 1 - number % 2]:
            for name, value in measure(programs[which]).items():
                runs[name][which].append(value)
    for name, values in runs.items():
        print_row(title, name, values)


def compare_on_one_core(title: str, arguments: list[str], programs: list[str], rounds: int) -> None:
    """Prints the median processor time of both programs, when they share one core."""
    core = {min(os.sched_getaffinity(0))}
    pin = partial(os.sched_setaffinity, 0, core)
    seconds: list[list[float]] = [[], []]
    for _ in range(rounds):
        commands = [[program, "detect", "--quiet", "--format=jsonl", *arguments] for program in programs]
        processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=pin) for command in commands]
        for times, process in zip(seconds, processes, strict=True):
            usage = finish(process)
            times.append(usage.ru_utime + usage.ru_stime)
    print_row(title, "processor time, s", seconds)


def compare_model(args: argparse.Namespace, model: str, flags: list[str], title: str) -> None:
    programs = [args.old, args.new]
    if args.one_core and model == "encoder":
        compare_on_one_core(title, [*flags, "--model=yunet", "--encodings", args.folder], programs, args.rounds)
    elif args.one_core:
        compare_on_one_core(title, [*flags, f"--model={model}", *[args.photo] * 4], programs, args.rounds)
    elif model == "encoder":
        compare(title, partial(time_encoder, flags=flags, folder=args.folder), programs, args.rounds)
    else:
        bench_flags = [*flags, f"--model={model}", f"--seconds={args.seconds}"]
        compare(title, partial(time_detector, flags=bench_flags, photo=args.photo), programs, args.rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ["old", "new", "photo", "folder"]:
        parser.add_argument(name)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--kernels", default="avx2", help="with commas between them")
    parser.add_argument("--models", default="cnn,yunet,encoder", help="with commas between them")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", default="0.4", help="how long `faceloc bench` repeats each measurement")
    parser.add_argument("--one-core", action="store_true")
    args = parser.parse_args()

    print("| Model and kernels | Figure | Old | New | Change |\n|---|---|--:|--:|--:|")
    for kernels in args.kernels.split(","):
        flags = [f"--device={args.device}", f"--kernels={kernels}"]
        for model in args.models.split(","):
            compare_model(args, model, flags, f"{model}, {kernels}")


if __name__ == "__main__":
    main()
