#!/usr/bin/env python3
"""Compares `faceloc blur` with deface, both at their defaults.

    benches/blur.py FACELOC LABELS.jsonl IMAGES CLIP

It prints how many labelled faces each one hides, and how long each takes for a clip. Each line of
the labels has a "file" in the folder IMAGES, and its "boxes" as left, top, right and bottom.

Run it in a Python that has deface, onnx, onnxruntime and Pillow.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from deface.centerface import CenterFace
from deface.deface import scale_bb
from numpy.typing import NDArray
from PIL import Image, ImageDraw

# A face counts as hidden if this share of its box is covered. There is a result for each share.
SHARES = [0.8, 0.95]

# The defaults of deface's command.
DEFACE_THRESHOLD = 0.2
DEFACE_MASK_SCALE = 1.3

# True for each pixel of a photo that is hidden.
Mask = NDArray[np.bool_]


def faceloc_mask(faceloc: str, folder: Path, photo: Image.Image) -> Mask:
    """Takes pure black out of the photo, so that the black of the result is what faceloc hid."""
    source = folder / "in.bmp"
    result = folder / "out.bmp"
    photo.point(lambda value: max(value, 1)).save(source)
    subprocess.run([faceloc, "blur", source, "--output", result, "--overwrite", "--style=solid"], check=True)
    brightest_channel = np.asarray(Image.open(result)).max(axis=2)
    return np.asarray(brightest_channel == 0)


def deface_mask(detector: CenterFace, photo: Image.Image) -> Mask:
    """Draws the ellipses that deface would blur."""
    mask = Image.new("1", photo.size)
    faces, _landmarks = detector(np.asarray(photo), threshold=DEFACE_THRESHOLD)
    for face in faces:
        left, top, right, bottom = map(int, scale_bb(*face[:4].astype(int), DEFACE_MASK_SCALE))
        clipped = [max(left, 0), max(top, 0), min(right, photo.width), min(bottom, photo.height)]
        ImageDraw.Draw(mask).ellipse(clipped, fill=1)
    return np.asarray(mask)


def print_coverage(
    name: str, mask_of: Callable[[Image.Image], Mask], labels: Path, images: Path, pixels: float | None
) -> None:
    """Prints how well one tool hides faces. With `pixels`, each photo is scaled to that area."""
    shares_of_faces = []
    shares_of_photos = []
    for line in labels.read_text().splitlines():
        label = json.loads(line)
        photo = Image.open(images / label["file"]).convert("RGB")
        scale = (pixels / photo.width / photo.height) ** 0.5 if pixels else 1
        mask = mask_of(photo.resize((round(photo.width * scale), round(photo.height * scale))))
        for box in label["boxes"]:
            left, top, right, bottom = (max(round(edge * scale), 0) for edge in box)
            shares_of_faces.append(mask[top : bottom + 1, left : right + 1].mean())
        shares_of_photos.append(mask.mean())
    covered = np.array(shares_of_faces)
    hidden = ", ".join(f"{np.mean(covered >= share):.1%} to {share:.0%}" for share in SHARES)
    print(f"{name}: of {len(covered)} faces {hidden}, on {np.mean(shares_of_photos):.1%} of the area", flush=True)


def print_clip_time(name: str, command: list[str], clip: str, folder: Path) -> None:
    start = time.perf_counter()
    subprocess.run([*command, clip, "--output", str(folder / f"{name}.mp4")], check=True, capture_output=True)
    print(f"{name}: {time.perf_counter() - start:.1f} s for the clip", flush=True)


def main(faceloc: str, labels: Path, images: Path, clip: str, folder: Path) -> None:
    detector = CenterFace(backend="onnxrt", override_execution_provider="CPUExecutionProvider")
    for suffix, pixels in [("", None), (" at 12 megapixels", 12e6)]:
        print_coverage(f"faceloc{suffix}", partial(faceloc_mask, faceloc, folder), labels, images, pixels)
        print_coverage(f"deface{suffix}", partial(deface_mask, detector), labels, images, pixels)
    deface = str(Path(sys.executable).with_name("deface"))
    print_clip_time("faceloc", [faceloc, "blur"], clip, folder)
    print_clip_time("deface", [deface], clip, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4], Path(temporary))
