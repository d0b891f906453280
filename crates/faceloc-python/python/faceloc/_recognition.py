"""Landmarks and encodings, with face_recognition's arguments and results, and embeddings."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import byte_count
from ._boxes import Box, NativeBox, native_boxes
from ._embedding import Embedding, from_native
from ._planes import Pixels

Encoding = NDArray[np.float64]
Features = dict[str, list[tuple[int, int]]]

# Which points make each feature. Left and right are as the picture shows them, and a lip is a
# closed outline.
FEATURES: dict[str, dict[str, Sequence[int]]] = {
    "large": {
        "chin": range(17),
        "left_eyebrow": range(17, 22),
        "right_eyebrow": range(22, 27),
        "nose_bridge": range(27, 31),
        "nose_tip": range(31, 36),
        "left_eye": range(36, 42),
        "right_eye": range(42, 48),
        "top_lip": [*range(48, 55), *range(64, 59, -1)],
        "bottom_lip": [*range(54, 60), 48, 60, *range(67, 63, -1)],
    },
    "small": {"nose_tip": [4], "left_eye": [2, 3], "right_eye": [0, 1]},
}

# A batch goes to the native module in parts of about this size, so that an iterator's images are
# not all held.
PART_FACES = 512
PART_BYTES = 1 << 28

# The native module takes the number of jitters in 32 bits, and has a lower limit of its own.
MOST_JITTERS = (1 << 32) - 1


@dataclass
class Part:
    """Some images of a batch, and the boxes in each."""

    images: list[Pixels] = field(default_factory=list)
    boxes: list[list[NativeBox]] = field(default_factory=list)
    face_count: int = 0
    byte_count: int = 0

    def add(self, image: Pixels, boxes: list[NativeBox]) -> None:
        self.images.append(image)
        self.boxes.append(boxes)
        self.face_count += len(boxes)
        self.byte_count += byte_count(image)

    def is_full(self) -> bool:
        if self.images[-1].is_fleeting:
            return True
        return self.face_count >= PART_FACES or self.byte_count >= PART_BYTES


def landmarks(recognizer: _native.Recognizer, image: Pixels, faces: Iterable[Box], model: str) -> list[Features]:
    if model not in FEATURES:
        raise ValueError(f'model is {model!r}, and has to be "small" or "large"')
    found = recognizer.landmarks(image, native_boxes(faces), model)
    return [by_feature(points, model) for points in found]


def by_feature(points: list[tuple[int, int]], model: str) -> Features:
    return {name: [points[index] for index in indices] for name, indices in FEATURES[model].items()}


def encodings(
    recognizer: _native.Recognizer, images: Iterable[Pixels], faces: Iterable[Iterable[Box]], jitters: int, model: str
) -> list[list[Encoding]]:
    jitters = min(max(operator.index(jitters), 1), MOST_JITTERS)
    # face_recognition aligns by 68 points for any other word, such as "cnn", and people have stored
    # those encodings.
    model = "small" if model == "small" else "large"
    found: list[list[Encoding]] = []
    for part in in_parts(images, faces):
        found += recognizer.encodings(part.images, part.boxes, model, jitters)
    return found


def embeddings(
    recognizer: _native.Recognizer, images: Iterable[Pixels], faces: Iterable[Iterable[Box]]
) -> list[list[Embedding]]:
    found: list[list[Embedding]] = []
    for part in in_parts(images, faces):
        for in_image in recognizer.embeddings(part.images, part.boxes):
            found.append(list(map(from_native, in_image)))
    return found


def chip_embeddings(recognizer: _native.Recognizer, chips: Iterable[Pixels]) -> list[Embedding]:
    found: list[_native._Embedding] = []
    part = []
    for chip in chips:
        part.append(chip)
        if chip.is_fleeting or len(part) >= PART_FACES:
            found += recognizer.chip_embeddings(part)
            part = []
    found += recognizer.chip_embeddings(part)
    return list(map(from_native, found))


def in_parts(images: Iterable[Pixels], faces: Iterable[Iterable[Box]]) -> Iterator[Part]:
    """Pairs each image with its list of locations, and groups the pairs."""
    missing: Any = object()
    part = Part()
    for count, (image, boxes) in enumerate(itertools.zip_longest(images, faces, fillvalue=missing)):
        if image is missing:
            raise ValueError(f"there are {count} images, and more lists of locations; each image has one list")
        if boxes is missing:
            raise ValueError(f"there are {count} lists of locations, and more images; each image has one list")
        part.add(image, native_boxes(boxes))
        if part.is_full():
            yield part
            part = Part()
    if part.images:
        yield part
