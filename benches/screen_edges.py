"""Counts the faces at an image's edge that `--screen` misses.

    screen_edges.py FACELOC PHOTOS FOLDER [COUNT [SEED]]

If FOLDER is missing, it is filled with crops of PHOTOS. Each crop has one of the CNN's faces at an
edge or a corner, with up to 40% of the face outside. What lies beyond a photo is gray.
"""

import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

# A line of `faceloc detect --format=jsonl`, and one of its faces.
Row = dict[str, Any]
Face = dict[str, Any]

# The ranges from which each crop's measures are drawn. The sides are in the crop's pixels.
FACE_SIDES = (70, 260)
CROP_SIDES = (280, 1100)
SHARES_OUTSIDE = (-0.1, 0.4)

# Whether the face is at the left or right edge, and whether it is at the top or bottom edge. One
# of the five choices is a corner.
PLACES = [(True, False), (False, True), (True, False), (False, True), (True, True)]


def detect(program: str, folder: Path, *flags: str) -> list[Row]:
    command = [program, "detect", "--quiet", "--format=jsonl", "--device=cpu", str(folder), *flags]
    return [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]


def crop_start(start: float, end: float, side: int, at_edge: bool, chance: random.Random) -> float:
    """Where a crop of this `side` starts along one axis, for a face from `start` to `end`."""
    face_side = end - start
    if not at_edge:
        return start - chance.uniform(0.1, 0.9) * (side - face_side)
    outside = chance.uniform(*SHARES_OUTSIDE) * face_side
    if chance.random() < 0.5:
        return start + outside
    return end - outside - side


def make_crop(row: Row, face: Face, chance: random.Random) -> Image.Image:
    scale = chance.uniform(*FACE_SIDES) / (face["right"] - face["left"])
    width = chance.randint(*CROP_SIDES)
    height = chance.randint(*CROP_SIDES)
    at_side, at_top_or_bottom = chance.choice(PLACES)
    left = crop_start(face["left"] * scale, face["right"] * scale, width, at_side, chance) / scale
    top = crop_start(face["top"] * scale, face["bottom"] * scale, height, at_top_or_bottom, chance) / scale
    box = (left, top, left + width / scale, top + height / scale)
    photo = ImageOps.exif_transpose(Image.open(row["path"])).convert("RGB")
    return photo.transform((width, height), Image.Transform.EXTENT, box, Image.Resampling.BICUBIC, fillcolor="gray")


def make_crops(program: str, photos: Path, folder: Path, count: int, seed: int) -> None:
    folder.mkdir(parents=True)
    faces = [(row, face) for row in detect(program, photos, "--upsample=1") for face in row["faces"]]
    chance = random.Random(seed)
    for number in range(count):
        row, face = chance.choice(faces)
        crop = make_crop(row, face, chance)
        crop.save(folder / f"{number:05}.jpg", quality=92)


def main(program: str, photos: str, folder: str, count: str = "3000", seed: str = "0") -> None:
    crops = Path(folder)
    if not crops.exists():
        make_crops(program, Path(photos), crops, int(count), int(seed))
    found: Counter[str] = Counter()
    missed: Counter[str] = Counter()
    for full, screened in zip(detect(program, crops), detect(program, crops, "--screen"), strict=True):
        for face in full["faces"]:
            gaps = [face["left"], face["top"], full["width"] - face["right"], full["height"] - face["bottom"]]
            place = "at an edge" if min(gaps) <= 0 else "inside"
            found[place] += 1
            if face not in screened["faces"]:
                missed[place] += 1
    for place, total in found.items():
        print(f"{place}: {missed[place]} of {total} faces are missed")


if __name__ == "__main__":
    main(*sys.argv[1:])
