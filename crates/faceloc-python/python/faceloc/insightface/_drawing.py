"""Draws faces on a BGR image, without OpenCV."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ._face import Face

RED = (0, 0, 255)
GREEN = (0, 255, 0)

# The person's right eye and the right corner of the mouth stand out from the other keypoints.
KEYPOINT_COLOURS = (GREEN, RED, RED, GREEN, RED)


def with_faces_drawn(image: NDArray[np.uint8], faces: Iterable[Face]) -> NDArray[np.uint8]:
    drawing = image.copy()
    for face in faces:
        left, top, right, bottom = map(int, face.bbox)
        for row in (top, bottom):
            paint(drawing, range(left - 1, right + 2), range(row - 1, row + 2), RED)
        for column in (left, right):
            paint(drawing, range(column - 1, column + 2), range(top, bottom), RED)
        if face.kps is None:
            continue
        for (x, y), colour in zip(face.kps.astype(int), KEYPOINT_COLOURS, strict=True):
            paint(drawing, range(x - 2, x + 3), range(y - 2, y + 3), colour)
    return drawing


def paint(image: NDArray[np.uint8], columns: range, rows: range, colour: tuple[int, int, int]) -> None:
    """Fills the part of a rectangle that is inside the image."""
    image[max(rows.start, 0) : max(rows.stop, 0), max(columns.start, 0) : max(columns.stop, 0), :3] = colour
