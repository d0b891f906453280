"""Compares the time and the faces of `detect --screen` with those of the full search.

Usage: screen.py FACELOC FOLDER [FLAG...]
"""

import json
import subprocess
import sys
import time

RUNS = 3


def search(command: list[str]) -> tuple[float, set[str]]:
    """Returns the seconds of the fastest run, and each face as a text that also names its file."""
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        output = subprocess.check_output(command, text=True)
        times.append(time.perf_counter() - start)
    rows = map(json.loads, output.splitlines())
    return min(times), {json.dumps([row["path"], face]) for row in rows for face in row["faces"]}


def main(program: str, folder: str, *flags: str) -> None:
    command = [program, "detect", "--format=jsonl", "--device=cpu", folder, *flags]
    full_time, full = search(command)
    screened_time, screened = search([*command, "--screen"])
    print(f"full {full_time:.2f} s, screened {screened_time:.2f} s: {full_time / screened_time:.2f} times as fast")
    print(f"{len(full & screened)} of {len(full)} faces are identical, and there are {len(screened - full)} others")


if __name__ == "__main__":
    main(*sys.argv[1:])
