#!/usr/bin/env python3
"""Checks `faceloc serve` on a real NVIDIA card, with many clients on all its networks at once.

    tests/gpu/server.py target/release/faceloc

Run it alone on the card, since it takes all of its memory for a while. It needs what check.py needs.
"""

import http.client
import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from check import FACE, GROUP, MEGABYTE, ROOT, Boxes, Card, are_close, require
from PIL import Image

CLIENTS = 48
REPEATS = 40
PATHS = ["/v1/detect", "/v1/identify", "/v1/vision/face", "/v1/blur"]
PHOTOS = [path.read_bytes() for path in [GROUP, FACE, *sorted((ROOT / "samples").glob("*.jpg"))]]

Request = tuple[str, bytes]


@contextmanager
def serving(*flags: str) -> Iterator[int]:
    """Gives the port of a server, which has to end well on SIGTERM."""
    with tempfile.TemporaryDirectory() as known:
        command = [sys.argv[1], "serve", "--port=0", f"--known={known}", *flags]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            log = server.stderr or io.StringIO()
            try:
                yield next(int(line.rsplit(":", 1)[1]) for line in log if "listening on" in line)
            finally:
                server.terminate()
            print(*(f"    {line}" for line in log if "warning" in line or "error" in line), sep="", end="")
        require(server.returncode == 0, f"the server exited with {server.returncode}")


def ask(port: int, path: str, body: bytes | None = None) -> bytes:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST" if body else "GET", path, body)
    answer = connection.getresponse()
    contents = answer.read()
    require(answer.status == 200, f"{path}: {contents!r}")
    return contents


def ask_at_once(port: int, requests: list[Request]) -> list[bytes]:
    with ThreadPoolExecutor(CLIENTS) as pool:
        return list(pool.map(lambda request: ask(port, *request), requests))


def boxes_in(rows: list[bytes]) -> Boxes:
    faces = (json.loads(row)["faces"] for row in rows)
    return [[(face["top"], face["right"], face["bottom"], face["left"]) for face in each] for each in faces]


def check_load(*flags: str) -> None:
    """Each of many requests gets the very bytes that it gets alone, and all networks keep to one cap."""
    requests = [(path, photo) for path in PATHS for photo in PHOTOS]
    card = Card()
    with serving("--gpu-memory=512", *flags) as port:
        at_the_start = card.free()
        alone = [ask(port, *request) for request in requests]
        require(ask_at_once(port, requests * REPEATS) == alone * REPEATS, "an answer changes under load")
        grown = (at_the_start - card.free()) // MEGABYTE
        health = json.loads(ask(port, "/health"))
    require(all(each["device"] != "cpu" for each in health["endpoints"].values()), health)
    require(grown <= 512, f"it took {grown} MB more")
    print(f"  {' '.join(flags)}: {len(requests) * REPEATS} answers as alone, {grown} MB more under a cap of 512")


def check_shortage(*flags: str) -> None:
    """Another program takes the card's memory while the server runs, and no request is lost."""
    large = io.BytesIO()
    Image.open(GROUP).resize((4000, 3000)).save(large, "JPEG")
    requests = [(path, photo) for path in PATHS[:2] for photo in [*PHOTOS, large.getvalue()]]
    with serving("--device=cpu", "--precision=f32") as port:
        expected = boxes_in(ask_at_once(port, requests))
    with serving("--precision=f32", *flags) as port:
        with Card().leaving(8):
            found = boxes_in(ask_at_once(port, requests * 8))
        found += boxes_in(ask_at_once(port, requests * 8))
        device = json.loads(ask(port, "/health"))["device"]
    require(are_close(found, expected * 16), "not the CPU's faces")
    print(f"  with 8 MB left and after that: {len(found)} right answers, and it ends on {device}")


if __name__ == "__main__":
    check_load("--device=cuda")
    check_load("--kernels=wgpu")
    check_shortage()
    print("all passed")
