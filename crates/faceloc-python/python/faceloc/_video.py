"""Reads the frames of a video file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._images import Path


@dataclass(frozen=True, eq=False)
class VideoFrame:
    """A frame in RGB, with its number from 0, its time in seconds, and whether it starts a new shot."""

    image: NDArray[np.uint8] = field(repr=False)
    number: int
    time: float
    is_cut: bool = False


def read_video(path: Path) -> Iterator[VideoFrame]:
    """The frames of a video as `faceloc detect` sees them, one at a time. This needs ffmpeg.

    A file that cannot be read raises `ImageError`. One that is damaged midway gives the frames that it
    has, and a warning.
    """
    video = _native.Video(os.fsdecode(path))
    return (VideoFrame(*frame) for frame in iter(video.next_frame, None))
