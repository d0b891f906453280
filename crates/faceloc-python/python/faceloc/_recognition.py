"""Landmarks and encodings, from face_recognition's arguments to its results."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Image, as_arrays
from ._boxes import Box, Place, places_of

Encoding = NDArray[np.float64]
Features = dict[str, list[tuple[int, int]]]

# Which points make each feature. Left and right are as the picture shows them, and a lip is a closed outline.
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

# A batch goes to the native half in parts of about this size, so that an iterator's images are not all held.
PART_FACES = 512
PART_BYTES = 1 << 28


def landmarks(
    recognizer: _native.Recognizer, image: NDArray[np.uint8], faces: Iterable[Box], model: str
) -> list[Features]:
    if model not in FEATURES:
        raise ValueError(f'model is {model!r}, and has to be "small" or "large"')
    found = recognizer.landmarks(image, places_of(faces), model)
    return [{name: [points[at] for at in which] for name, which in FEATURES[model].items()} for points in found]


def encodings(
    recognizer: _native.Recognizer, images: Iterable[Image], faces: Iterable[Iterable[Box]], jitters: int, model: str
) -> list[list[Encoding]]:
    jitters = min(max(operator.index(jitters), 1), (1 << 32) - 1)
    # face_recognition aligns by 68 points for any other word, such as "cnn", and people have stored those encodings.
    model = "small" if model == "small" else "large"
    found: list[list[Encoding]] = []
    for arrays, places in in_parts(paired(as_arrays(images), faces)):
        found += recognizer.encodings(arrays, places, model, jitters)
    return found


def paired(
    images: Iterable[NDArray[np.uint8]], faces: Iterable[Iterable[Box]]
) -> Iterator[tuple[NDArray[np.uint8], list[Place]]]:
    missing: Any = object()
    for count, (image, boxes) in enumerate(itertools.zip_longest(images, faces, fillvalue=missing)):
        if image is missing:
            raise ValueError(f"there are {count} images, and more lists of locations; each image has one list")
        if boxes is missing:
            raise ValueError(f"there are {count} lists of locations, and more images; each image has one list")
        yield image, places_of(boxes)


def in_parts(
    pairs: Iterable[tuple[NDArray[np.uint8], list[Place]]],
) -> Iterator[tuple[list[NDArray[np.uint8]], list[list[Place]]]]:
    arrays: list[NDArray[np.uint8]] = []
    places: list[list[Place]] = []
    faces = size = 0
    for image, places_in_image in pairs:
        arrays.append(image)
        places.append(places_in_image)
        faces += len(places_in_image)
        size += image.size
        if faces >= PART_FACES or size >= PART_BYTES:
            yield arrays, places
            arrays, places = [], []
            faces = size = 0
    if arrays:
        yield arrays, places
