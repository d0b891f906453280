"""Turns the locations that users give into the boxes that the native module takes."""

import math
import reprlib
from collections.abc import Iterable, Sequence
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._face import Face, FaceLocation

Box = Face | Sequence[float] | NDArray[Any]
Keypoints = tuple[tuple[float, float], ...]

# Some detectors give a box in shares of the image's sides, from 0 to 1. Those reach a little
# further where the image's edge cuts a face.
LARGEST_SHARE = 1.5

# The native module takes an edge as a 64-bit number.
FURTHEST_EDGE = 1 << 62


class NativeBox(NamedTuple):
    """A box as the native module takes it. The edges are the top, right, bottom and left ones."""

    edges: list[int]
    keypoints: Keypoints | None = None
    quarter_turns: int = 0


def native_boxes(faces: Iterable[Box]) -> list[NativeBox]:
    if faces is None or isinstance(faces, Face | Number):
        raise TypeError(f"an image's locations are a list, also for one face; got {faces!r}")
    return [native_box(face) for face in faces]


def native_box(face: Box) -> NativeBox:
    if isinstance(face, FaceLocation):
        face = face.face
    if isinstance(face, Face):
        return NativeBox(edges_of(tuple(face.location)), keypoints_of(face), face.quarter_turns % 4)
    return NativeBox(edges_of(face))


def as_numbers(value: Any) -> NDArray[np.float64] | None:
    try:
        return np.asarray(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        return None


def edges_of(box: Any) -> list[int]:
    """The four edges, rounded to the whole pixels that the landmark models take."""
    numbers = as_numbers(box)
    if numbers is None or numbers.shape != (4,):
        shape = "" if numbers is None else f", of shape {numbers.shape}"
        raise TypeError(
            "locations are a list, also for one face, and each is four numbers: (top, right, bottom, left); "
            f"got {reprlib.repr(box)}{shape} as one"
        )
    edges: list[float] = numbers.tolist()
    if not all(map(math.isfinite, edges)):
        raise ValueError(f"the box {edges} has an edge that is not a finite number")
    furthest = max(map(abs, edges))
    if furthest >= FURTHEST_EDGE:
        raise ValueError(f"the box {edges} is far outside any image")
    if furthest <= LARGEST_SHARE and not all(edge.is_integer() for edge in edges):
        raise ValueError(f"the box {edges} is in shares of the image; multiply it by the image's height and width")
    return [math.floor(edge + 0.5) for edge in edges]


def keypoints_of(face: Face) -> Keypoints | None:
    return None if face.keypoints is None else checked_keypoints(face.keypoints)


def native_keypoints(faces: Iterable[ArrayLike]) -> list[Keypoints]:
    """The keypoints of each face, as the native module takes them."""
    return [checked_keypoints(keypoints) for keypoints in faces]


def checked_keypoints(keypoints: ArrayLike) -> Keypoints:
    points = as_numbers(keypoints)
    if points is None or points.shape != (5, 2):
        got = reprlib.repr(keypoints) if points is None else f"the shape {points.shape}"
        raise ValueError(f"a face's keypoints are five points, of shape (5, 2); got {got}")
    if not np.isfinite(points).all():
        raise ValueError(f"the keypoints {points.tolist()} have a number that is not finite")
    return tuple((x, y) for x, y in points.tolist())
