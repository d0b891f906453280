"""dlib's CNN face detector, with the same boxes, fast on any CPU or NVIDIA GPU.

`load_image_file`, `face_locations` and `batch_face_locations` stand in for those of face_recognition.
"""

import functools
import json
import os
from collections.abc import Iterable
from typing import Any

from . import _native, _process
from ._detector import Backend, Detector, Face, Location, Skipped
from ._errors import DeviceError, FacelocWarning, ImageError, WeightsError
from ._images import Image, Path, load_image_file

__all__ = [
    "Backend",
    "Detector",
    "DeviceError",
    "Face",
    "FacelocWarning",
    "ImageError",
    "Skipped",
    "WeightsError",
    "batch_face_locations",
    "doctor",
    "face_locations",
    "load_image_file",
]
__version__ = _native.VERSION


@functools.cache
def _shared() -> Detector:
    """It is built on its first use, under the lock."""
    detector = Detector.__new__(Detector)
    detector.__setstate__({})
    return detector


def face_locations(img: Image, number_of_times_to_upsample: int = 1, model: str = "cnn") -> list[Location]:
    """The (top, right, bottom, left) of each face, best first.

    Each upsampling halves the smallest face that is found, from about 80 pixels, and takes four times as long.
    """
    if model != "cnn":
        raise ValueError(f'model is {model!r}, and faceloc offers only "cnn"')
    return _shared().face_locations(img, number_of_times_to_upsample)


def batch_face_locations(
    images: Iterable[Image], number_of_times_to_upsample: int = 1, batch_size: int = 128
) -> list[list[Location]]:
    """As `face_locations` for each image, in order. Sizes may differ, and `batch_size` is not used."""
    return _shared().batch_face_locations(images, number_of_times_to_upsample)


def doctor(weights: Path = "face_recognition") -> dict[str, Any]:
    """What this machine can run, and the fix for what it cannot: the report of `faceloc doctor --json`."""
    _process.offer_installed_weights()
    report: dict[str, Any] = json.loads(_native.doctor(os.fsdecode(weights)))
    _process.cuda_used |= bool(report["cards"])
    return report
