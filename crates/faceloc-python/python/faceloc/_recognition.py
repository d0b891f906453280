"""Landmarks and encodings, from face_recognition's arguments to its results."""

import operator
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._face import Face, FaceLocation
from ._images import Image, as_arrays

Box = Face | Sequence[int]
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

# A batch goes to the native half in parts of about this size, and Ctrl-C takes effect between them.
PART_CHIPS = 512
PART_BYTES = 1 << 28


def place(face: Box) -> "_native._Place":
    if isinstance(face, FaceLocation):
        face = face.face
    if isinstance(face, Face):
        return face.location, face.keypoints, face.quarter_turns
    try:
        edges = [operator.index(face[side]) for side in range(4)]
    except (TypeError, LookupError):
        raise TypeError(f"a face's location is four whole numbers, (top, right, bottom, left); got {face!r}") from None
    if max(map(abs, edges)) >= 1 << 63:
        raise ValueError(f"the box {face!r} is far outside any image")
    return edges, None, 0


def landmarks(
    recognizer: _native.Recognizer, image: NDArray[np.uint8], faces: Iterable[Box], model: str
) -> list[Features]:
    if model not in FEATURES:
        raise ValueError(f'model is {model!r}, and has to be "small" or "large"')
    found = recognizer.landmarks(image, list(map(place, faces)), model)
    return [{name: [points[at] for at in which] for name, which in FEATURES[model].items()} for points in found]


def encodings(
    recognizer: _native.Recognizer, images: Iterable[Image], faces: Iterable[Iterable[Box]], jitters: int, model: str
) -> list[list[Encoding]]:
    jitters = min(max(operator.index(jitters), 1), (1 << 32) - 1)
    # face_recognition aligns by 68 points for any other word, such as "cnn", and people have stored those encodings.
    model = "small" if model == "small" else "large"
    found: list[list[Encoding]] = []
    waiting = zip(as_arrays(images), faces, strict=True)
    while True:
        part, places, chips, size = [], [], 0, 0
        for image, boxes in waiting:
            part.append(image)
            places.append(list(map(place, boxes)))
            chips, size = chips + len(places[-1]) * jitters, size + image.size
            if chips >= PART_CHIPS or size >= PART_BYTES:
                break
        if not part:
            return found
        found += recognizer.encodings(part, places, model, jitters)
