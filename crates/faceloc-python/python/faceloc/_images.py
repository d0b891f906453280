"""From files, arrays and Pillow's images to the arrays that the native half takes."""

import os
import sys
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import ImageError

MOST_FILE_BYTES = 1 << 30


class PillowImage(Protocol):
    @property
    def mode(self) -> str: ...
    def convert(self, mode: str, /) -> Any: ...


Image = NDArray[np.uint8] | PillowImage
Path = str | bytes | os.PathLike[str]


def load_image_file(file: Path | IO[bytes], mode: str = "RGB", *, orient: bool = False) -> NDArray[np.uint8]:
    """Reads a path or a binary file object into an array, as face_recognition does.

    `mode` is "RGB", or "L" for gray. With `orient`, the image is turned upright by its EXIF orientation.
    """
    if mode not in ("RGB", "L"):
        raise ValueError(f'mode is {mode!r}, and only "RGB" and "L" are offered')
    if isinstance(file, str | bytes | os.PathLike):
        # Callers of Pillow expect FileNotFoundError and its kin.
        os.stat(file)
        pixels = _native.load_image(os.fsdecode(file), None, orient)
    else:
        name = str(getattr(file, "name", "the file object"))
        pixels = _native.load_image(name, contents(file, name), orient)
    if mode == "RGB":
        return pixels
    # ITU-R 601 luma in 16-bit fixed point, which is how Pillow rounds it.
    return ((pixels @ np.array([19595, 38470, 7471], np.uint32) + 32768) >> 16).astype(np.uint8)


def contents(file: IO[bytes], name: str) -> bytes:
    # Pillow reads from the start too, so a buffer that has just been written works.
    if getattr(file, "seekable", bool)():
        file.seek(0)
    parts, size = [], 0
    while part := file.read(1 << 24):
        if isinstance(part, str):
            raise TypeError(f"{name} is open in text mode")
        parts.append(part)
        if (size := size + len(part)) > MOST_FILE_BYTES:
            raise ImageError(name, f"the file is past the limit of {MOST_FILE_BYTES >> 20} MB")
    return b"".join(parts)


def as_array(image: Any) -> NDArray[np.uint8]:
    """The image by row, column and channel. An array is not copied."""
    pillow = sys.modules.get("PIL.Image")
    if pillow and isinstance(image, pillow.Image):
        # Converting deeper values would clip them, so they go on to be refused.
        as_it_is = image.mode in ("RGB", "RGBA", "L", "F") or image.mode.startswith("I")
        image = np.asarray(image if as_it_is else image.convert("RGB"))
    if isinstance(image, np.ndarray) and image.dtype == np.uint8:
        if image.ndim == 2:
            return np.asarray(image)[:, :, None]
        if image.ndim == 3 and image.shape[2] in (1, 3, 4):
            return image
    raise unsupported(image)


def unsupported(image: object) -> Exception:
    got = type(image).__name__
    if hasattr(image, "dtype") and hasattr(image, "shape"):
        got += f" of dtype {image.dtype} and shape {tuple(image.shape)}"
    wanted = "a uint8 array of shape (height, width) or (height, width, 1, 3 or 4), or a PIL image"
    return (ValueError if isinstance(image, np.ndarray) else TypeError)(f"an image is {wanted}; got {got}")
