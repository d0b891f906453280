#!/usr/bin/env python3
"""Measures how soon the rows of `faceloc detect --live` come, and whether its memory grows.

    benches/live.py FACELOC CLIP [--seconds 600] [--container nut] [FLAG...]

`ffmpeg -re` sends the clip's coded frames through a pipe, in a loop and at a camera's pace. A
frame's delay is counted from when its first byte enters the pipe.
"""

import argparse
import bisect
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from threading import Thread
from typing import IO

FFMPEG = ["ffmpeg", "-nostdin", "-v", "error"]
CHUNK_BYTES = 1 << 20
PAGE_BYTES = 4096

# A row that takes longer than this counts as late.
LATE_MS = 100

# Memory is noted once a minute, at this second of the stream's time.
MEMORY_SECOND = 5


def frame_starts(sending: list[str]) -> list[int]:
    """The offset of each frame in the stream that ffmpeg writes when given these arguments."""
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run([*FFMPEG, *sending], stdout=file, check=True)
        listing = ["ffprobe", "-v", "error", "-of", "json", "-show_entries", "packet=pos", file.name]
        return [int(packet["pos"]) for packet in json.loads(subprocess.check_output(listing))["packets"]]


def relay(source: IO[bytes], to: IO[bytes], starts: list[int], sent: list[float]) -> None:
    """Copies a stream, and appends to `sent` the time at which each frame's first byte passes."""
    offset = 0
    while chunk := source.read(CHUNK_BYTES):
        offset += len(chunk)
        frames_begun = bisect.bisect_left(starts, offset)
        sent.extend([time.monotonic()] * (frames_begun - len(sent)))
        to.write(chunk)
        to.flush()
    to.close()


def megabytes(pid: int) -> float:
    """The resident memory of a process and of all its descendants."""
    process = Path(f"/proc/{pid}")
    children = (process / f"task/{pid}/children").read_text().split()
    resident_pages = int((process / "statm").read_text().split()[1])
    own = resident_pages * PAGE_BYTES / 2**20
    return own + sum(megabytes(int(child)) for child in children)


def print_delays(delays: list[float]) -> None:
    median = statistics.median(delays)
    percentile_99 = statistics.quantiles(delays, n=100)[-1]
    late = [(row, round(delay)) for row, delay in enumerate(delays) if delay > LATE_MS]
    print(f"ms from frame to row: median {median:.0f}, 99% {percentile_99:.0f}, first {delays[0]:.0f}")
    print(f"{len(late)} over {LATE_MS} ms, as (row, ms): {late[:20]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faceloc")
    parser.add_argument("clip")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--container", default="nut")
    args, flags = parser.parse_known_args()

    output = f"-t {args.seconds} -an -c copy -flush_packets 1 -fflags +bitexact -f {args.container} -".split()
    sending = ["-stream_loop", "-1", "-i", args.clip, *output]
    starts = frame_starts(sending)
    camera = subprocess.Popen([*FFMPEG, "-re", *sending], stdout=subprocess.PIPE, bufsize=0)
    command = [args.faceloc, "detect", "--live", "-", "--model", "yunet", *flags]
    live = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert live.stdout
    sent: list[float] = []
    Thread(target=relay, args=(camera.stdout, live.stdin, starts, sent)).start()

    delays: list[float] = []
    memory: dict[int, float] = {}
    for line in live.stdout:
        now = time.monotonic()
        row = json.loads(line)
        delays.append(1e3 * (now - sent[row["frame"]]))
        second = int(row["time"])
        if second % 60 == MEMORY_SECOND and second not in memory:
            memory[second] = round(megabytes(live.pid))

    print(f"{len(delays)} rows for {len(sent)} frames; exit code {live.wait()}")
    print_delays(delays)
    print(f"MB with ffmpeg, by second: {memory}")


if __name__ == "__main__":
    main()
