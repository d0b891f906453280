#!/usr/bin/env python3
"""Measures `faceloc detect --live` on a pipe that `ffmpeg -re` paces: how soon rows come, and how memory goes.

    benches/live.py FACELOC CLIP [--seconds 600] [FLAG...]

The clip's coded frames are sent as they are, in a loop. A frame's clock starts when its first byte enters the pipe.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path
from threading import Thread
from typing import IO

PACKET_BYTES = 188
VIDEO_STREAM = 0x100


def starts_a_frame(packet: bytes) -> bool:
    return int.from_bytes(packet[1:3], "big") & 0x5FFF == 0x4000 | VIDEO_STREAM


def relay(source: IO[bytes], to: IO[bytes], sent: list[float]) -> None:
    """Hands a transport stream on, and notes when each frame began."""
    held = b""
    while chunk := source.read(1 << 20):
        held += chunk
        whole = len(held) - len(held) % PACKET_BYTES
        for at in range(0, whole, PACKET_BYTES):
            if starts_a_frame(held[at : at + 3]):
                sent.append(time.monotonic())
        to.write(held[:whole])
        to.flush()
        held = held[whole:]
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
    args, flags = parser.parse_known_args()

    sending = f"-t {args.seconds} -an -c copy -flush_packets 1 -f mpegts -".split()
    camera = subprocess.Popen(
        ["ffmpeg", "-v", "error", "-re", "-stream_loop", "-1", "-i", args.clip, *sending],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        bufsize=0,
    )
    command = [args.faceloc, "detect", "--live", "-", "--model", "yunet", *flags]
    live = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert live.stdout
    sent: list[float] = []
    Thread(target=relay, args=(camera.stdout, live.stdin, sent)).start()

    delays: list[float] = []
    memory: dict[int, float] = {}
    for line in live.stdout:
        now, row = time.monotonic(), json.loads(line)
        delays.append(1e3 * (now - sent[row["frame"]]))
        if (second := int(row["time"])) % 60 == 5 and second not in memory:
            memory[second] = round(megabytes(live.pid))
    late = [round(delay) for delay in delays if delay > 100]
    median, most_of_them = statistics.median(delays), statistics.quantiles(delays, n=100)[-1]
    print(f"{len(delays)} rows for {len(sent)} frames; exit code {live.wait()}")
    print(f"ms from frame to row: median {median:.0f}, 99% {most_of_them:.0f}, first {delays[0]:.0f}")
    print(f"{len(late)} over 100 ms: {late[:20]}")
    print(f"MB with ffmpeg, by second: {memory}")


if __name__ == "__main__":
    main()
