"""Pillow's images as arrays, with the pixels that loading their file would give."""

import io
import struct
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

# EXIF's tags.
ORIENTATION = 0x0112
CAMERA_DETAILS = 0x8769
STORED_WIDTH = 0xA002
STORED_HEIGHT = 0xA003

# For each orientation, the member of `PIL.Image.Transpose` that makes the image upright.
TRANSPOSITIONS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def from_pillow(image: Any, pillow: ModuleType) -> NDArray[Any]:
    """The upright pixels of an image, which is itself not changed.

    `pillow` is the module `PIL.Image`.
    """
    # Pillow turns a TIFF itself as it loads it, and then drops its orientation.
    image.load()
    if transposition := transposition_for(image):
        image = image.transpose(getattr(pillow, transposition))
    if image.mode in ("RGB", "RGBA", "L"):
        return np.asarray(image)
    is_deep = image.mode.startswith(("I", "F"))
    if not is_deep or 0 in image.size:
        return np.asarray(image.convert("RGB"))
    # Pillow's conversion would clip values of more than 8 bits. Passing them through a TIFF file
    # scales them as those of any other file are.
    values = np.asarray(image)
    tiff = io.BytesIO()
    pillow.fromarray(values.astype(values.dtype.newbyteorder("="), copy=False)).save(tiff, "TIFF")
    return _native.load_image("the PIL image", tiff.getvalue(), False, None)


def transposition_for(image: Any) -> str | None:
    """The name of the transposition that makes an image upright, if it needs one."""
    try:
        exif = image.getexif()
        transposition = TRANSPOSITIONS.get(exif.get(ORIENTATION))
    except (SyntaxError, ValueError, OSError, struct.error):
        # Damaged EXIF does no harm to the pixels.
        return None
    if transposition and was_turned_by_its_owner(image, exif):
        return None
    return transposition


def was_turned_by_its_owner(image: Any, exif: Any) -> bool:
    """Whether the program has already given the image a quarter turn.

    Pillow's `rotate` and `transpose` keep the EXIF orientation, which then no longer applies. Such
    a turn shows as a size that is the reverse of the one that the camera recorded.
    """
    is_as_opened = image.format is not None
    if is_as_opened or image.width == image.height:
        return False
    details = exif.get_ifd(CAMERA_DETAILS)
    return bool(image.size == (details.get(STORED_HEIGHT), details.get(STORED_WIDTH)))
