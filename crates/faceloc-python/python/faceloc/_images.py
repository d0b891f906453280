"""Reads image files from paths, streams and memory."""

import contextlib
import operator
import os
from collections.abc import Iterator
from typing import IO, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import ImageError

# A stream is read this much at a time.
PIECE_BYTES = 1 << 24

# The shares of red, green and blue in gray, in 65,536ths. They are ITU-R 601's, as Pillow rounds
# them.
GRAY_WEIGHTS = np.array([19595, 38470, 7471], np.uint32)

# What messages call a file that has no name.
IN_MEMORY = "the image in memory"


class Reader(Protocol):
    def read(self) -> bytes: ...


Path = str | bytes | os.PathLike[str]
Contents = bytes | bytearray | memoryview | NDArray[np.uint8]


class NotAPathError(ImageError, ValueError):
    """A file's contents were given in the place of its path."""


def load_image_file(
    file: Path | Reader, mode: str = "RGB", *, orient: bool = True, max_pixels: int | None = None
) -> NDArray[np.uint8]:
    """Reads a path or a binary file object into an array, upright by its EXIF or XMP orientation.

    `mode` is "RGB", or "L" for gray. `orient=False` keeps the pixels as they are stored. An image
    of more than `max_pixels`, which are 268,435,456 by default, is refused before it is decoded.
    """
    check_arguments(mode, max_pixels)
    name, contents = name_and_contents(file, max_pixels, "load_image_bytes")
    if contents is None:
        # This raises the system's own error, such as FileNotFoundError, which users of Pillow
        # expect.
        os.stat(cast(Path, file))
    return in_mode(_native.load_image(name, contents, orient, max_pixels), mode)


def load_image_bytes(
    data: Contents, mode: str = "RGB", *, orient: bool = True, max_pixels: int | None = None
) -> NDArray[np.uint8]:
    """Reads the contents of an image file into an array, as `load_image_file` does a file."""
    check_arguments(mode, max_pixels)
    return in_mode(_native.load_image(IN_MEMORY, as_bytes(data, max_pixels), orient, max_pixels), mode)


def check_arguments(mode: str, max_pixels: int | None) -> None:
    if mode not in ("RGB", "L"):
        raise ValueError(f'mode is {mode!r}, and only "RGB" and "L" are offered')
    if max_pixels is not None and not 0 < operator.index(max_pixels) < 1 << 64:
        raise ValueError(f"max_pixels is {max_pixels}, and has to be a positive whole number")


def name_and_contents(file: Path | Reader, max_pixels: int | None, for_contents: str) -> tuple[str, bytes | None]:
    """A file's name, and its contents unless it is given as a path.

    `for_contents` is the function to recommend to a user who gives bytes in the place of a path.
    """
    # Every image but a PNM in plain text has a zero byte, which no path has.
    if isinstance(file, bytearray | memoryview) or (isinstance(file, bytes) and b"\0" in file):
        raise NotAPathError(IN_MEMORY, f"bytes are taken for a path here; give a file's contents to {for_contents}")
    if isinstance(file, str | bytes | os.PathLike):
        return os.fsdecode(file), None
    if not hasattr(file, "read"):
        raise TypeError(f"a file is a path or a binary file object; got {type(file).__name__}")
    name = str(getattr(file, "name", None) or "the file object")
    return name, read_all(file, name, max_pixels)


def as_bytes(data: Contents, max_pixels: int | None) -> bytes:
    """The contents as `bytes`, which no other thread can change while they are decoded."""
    if isinstance(data, bytes):
        return data
    if isinstance(data, str | os.PathLike) or hasattr(data, "readline"):
        raise TypeError("this takes bytes; give a path or a stream to detect_file or load_image_file")
    view = memoryview(cast(bytes, data))
    check_size(IN_MEMORY, view.nbytes, max_pixels)
    return view.tobytes()


def check_size(name: str, size: int, max_pixels: int | None) -> None:
    limit = _native.max_bytes(max_pixels)
    if size > limit:
        raise ImageError(name, f"the file is past the limit of {limit >> 20} MB")


def in_mode(pixels: NDArray[np.uint8], mode: str) -> NDArray[np.uint8]:
    if mode == "RGB":
        return pixels
    half = 1 << 15
    return ((pixels @ GRAY_WEIGHTS + half) >> 16).astype(np.uint8)


def read_all(file: Reader, name: str, max_pixels: int | None) -> bytes:
    # Pillow reads from the start too, so a buffer that has just been written works. Asking
    # `seekable` would not do: an mmap may lack it, and a member of a streamed tar raises.
    with contextlib.suppress(AttributeError, OSError):
        cast(IO[bytes], file).seek(0)
    parts = []
    size = 0
    for part in pieces(file):
        if isinstance(part, str):
            raise TypeError(f"{name} is open in text mode")
        parts.append(part)
        size += len(part)
        check_size(name, size, max_pixels)
    return b"".join(parts)


def pieces(file: Reader) -> Iterator[bytes]:
    """Reads a file a piece at a time, since a stream may never end.

    A file whose `read` takes no size is read all at once.
    """
    read_some = cast(IO[bytes], file).read
    try:
        piece = read_some(PIECE_BYTES)
    except TypeError:
        yield file.read()
        return
    while piece:
        yield piece
        piece = read_some(PIECE_BYTES)
