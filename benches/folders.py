#!/usr/bin/env python3
"""Times the whole of `faceloc detect` on the GPU, on copies of one JPEG and with each decoder.

Usage: benches/folders.py FACELOC JPEG COPIES [FLAG...]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 3
DECODERS = {"the GPU's own": [], "nvjpeg": ["--decoder=nvjpeg"], "cpu": ["--decoder=cpu"]}


def seconds_to_run(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def main(program: str, jpeg: str, copies: str, *flags: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for number in range(int(copies)):
            shutil.copyfile(jpeg, Path(folder, f"{number}.jpg"))
        # Otherwise the copies would be written to the disk while the runs are timed.
        os.sync()
        for name, decoder_flags in DECODERS.items():
            command = [program, "detect", "--device=cuda", "--format=jsonl", "--quiet", *decoder_flags, *flags]
            # The first start is not timed, since it compiles kernels or reads nvJPEG from the disk.
            seconds_to_run([*command, jpeg])
            rates = [int(copies) / seconds_to_run([*command, folder]) for _ in range(RUNS)]
            print(f"{name}: {statistics.median(rates):.0f} files a second ({min(rates):.0f} to {max(rates):.0f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
