#!/usr/bin/env python3
"""Compares `faceloc blur` with deface at their defaults: the labelled faces that they hide, and the time for a clip.

    benches/blur.py FACELOC LABELS.jsonl IMAGES CLIP

Run it in a Python that has deface, onnx, onnxruntime and Pillow. Each line of the labels has a "file" in the folder
IMAGES, and its "boxes" as left, top, right and bottom.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from deface.centerface import CenterFace
from deface.deface import scale_bb
from numpy.typing import NDArray
from PIL import Image, ImageDraw

# A face is hidden if this share of its box is.
SHARES = [0.8, 0.95]

Mask = NDArray[np.bool_]


def our_mask(faceloc: str, photo: Image.Image, folder: Path) -> Mask:
    photo.point(lambda value: max(value, 1)).save(folder / "in.bmp")
    flags = ["--output", str(folder / "out.bmp"), "--overwrite", "--style=solid"]
    subprocess.run([faceloc, "blur", str(folder / "in.bmp"), *flags], check=True)
    return np.asarray(np.asarray(Image.open(folder / "out.bmp")).max(axis=2) == 0)


def defaces_mask(detector: CenterFace, photo: Image.Image) -> Mask:
    """The ellipses that it blurs."""
    mask, (width, height) = Image.new("1", photo.size), photo.size
    for face in detector(np.asarray(photo), threshold=0.2)[0]:
        left, top, right, bottom = map(int, scale_bb(*face[:4].astype(int), 1.3))
        ImageDraw.Draw(mask).ellipse([max(left, 0), max(top, 0), min(right, width), min(bottom, height)], fill=1)
    return np.asarray(mask)


def score(name: str, mask_of: Callable[[Image.Image], Mask], labels: Path, images: Path, pixels: float | None) -> None:
    covered, areas = [], []
    for label in map(json.loads, labels.read_text().splitlines()):
        photo = Image.open(images / label["file"]).convert("RGB")
        scale = (pixels / photo.width / photo.height) ** 0.5 if pixels else 1
        mask = mask_of(photo.resize((round(photo.width * scale), round(photo.height * scale))))
        for box in label["boxes"]:
            left, top, right, bottom = (max(round(edge * scale), 0) for edge in box)
            covered.append(mask[top : bottom + 1, left : right + 1].mean())
        areas.append(mask.mean())
    hidden = ", ".join(f"{np.mean(np.array(covered) >= share):.1%} to {share:.0%}" for share in SHARES)
    print(f"{name}: of {len(covered)} faces {hidden}, on {np.mean(areas):.1%} of the area", flush=True)


def main(faceloc: str, labels: Path, images: Path, clip: str, folder: Path) -> None:
    detector = CenterFace(backend="onnxrt", override_execution_provider="CPUExecutionProvider")
    for size, pixels in [("", None), (" at 12 megapixels", 12e6)]:
        score(f"faceloc{size}", lambda photo: our_mask(faceloc, photo, folder), labels, images, pixels)
        score(f"deface{size}", lambda photo: defaces_mask(detector, photo), labels, images, pixels)
    for name, command in [("faceloc", [faceloc, "blur"]), ("deface", [str(Path(sys.executable).with_name("deface"))])]:
        start = time.perf_counter()
        subprocess.run([*command, clip, "--output", str(folder / f"{name}.mp4")], check=True, capture_output=True)
        print(f"{name}: {time.perf_counter() - start:.1f} s for the clip", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4], Path(temporary))
