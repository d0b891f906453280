#!/usr/bin/env python3
"""Measures `faceloc detect --live` on a pipe that `ffmpeg -re` paces: how soon rows come, and how memory goes.

    benches/live.py FACELOC CLIP [--seconds 600] [--container nut] [FLAG...]

The clip's coded frames are sent as they are, in a loop. A frame's clock starts when its first byte enters the pipe.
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


def frame_starts(sending: list[str]) -> list[int]:
    """Where each frame begins in the stream."""
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run([*FFMPEG, *sending], stdout=file, check=True)
        listing = ["ffprobe", "-v", "error", "-of", "json", "-show_entries", "packet=pos", file.name]
        return [int(packet["pos"]) for packet in json.loads(subprocess.check_output(listing))["packets"]]


def relay(source: IO[bytes], to: IO[bytes], starts: list[int], sent: list[float]) -> None:
    """Hands a stream on, and notes when each frame began."""
    offset = 0
    while chunk := source.read(1 << 20):
        offset += len(chunk)
        sent += [time.monotonic()] * (bisect.bisect_left(starts, offset) - len(sent))
        to.write(chunk)
        to.flush()
    to.close()


def megabytes(pid: int) -> float:
    """What a process and its children hold."""
    process = Path(f"/proc/{pid}")
    children = (process / f"task/{pid}/children").read_text().split()
    own = int((process / "statm").read_text().split()[1]) * 4096 / 2**20
    return own + sum(megabytes(int(child)) for child in children)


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
        now, row = time.monotonic(), json.loads(line)
        delays.append(1e3 * (now - sent[row["frame"]]))
        if (second := int(row["time"])) % 60 == 5 and second not in memory:
            memory[second] = round(megabytes(live.pid))
    late = [(row, round(delay)) for row, delay in enumerate(delays) if delay > 100]
    median, most_of_them = statistics.median(delays), statistics.quantiles(delays, n=100)[-1]
    print(f"{len(delays)} rows for {len(sent)} frames; exit code {live.wait()}")
    print(f"ms from frame to row: median {median:.0f}, 99% {most_of_them:.0f}, first {delays[0]:.0f}")
    print(f"{len(late)} over 100 ms, as (row, ms): {late[:20]}")
    print(f"MB with ffmpeg, by second: {memory}")


if __name__ == "__main__":
    main()
