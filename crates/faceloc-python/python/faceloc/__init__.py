"""dlib's CNN face detector with the same boxes, and YuNet for small faces, fast on any CPU or NVIDIA GPU.

`load_image_file`, `face_locations` and `batch_face_locations` stand in for those of face_recognition.
"""

import functools
import json
from collections.abc import Iterable
from typing import Any

from . import _native, _process
from ._detector import Backend, Detector, Face, Location, Skipped, as_text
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
def _shared(model: str) -> Detector:
    """It is built on its first use, under the lock."""
    if model not in ("cnn", "yunet"):
        raise ValueError(f'model is {model!r}, and faceloc offers only "cnn" and "yunet"')
    detector = Detector.__new__(Detector)
    detector.__setstate__({"model": model})
    return detector


def face_locations(img: Image, number_of_times_to_upsample: int = 1, model: str = "cnn") -> list[Location]:
    """The (top, right, bottom, left) of each face, best first.

    Each upsampling halves the smallest face that is found, and takes four times as long. Without any, that is about
    80 pixels for "cnn" and 10 for "yunet".
    """
    return _shared(model).face_locations(img, number_of_times_to_upsample)


def batch_face_locations(
    images: Iterable[Image], number_of_times_to_upsample: int = 1, batch_size: int = 128, model: str = "cnn"
) -> list[list[Location]]:
    """As `face_locations` for each image, in order. Sizes may differ, and `batch_size` is not used."""
    return _shared(model).batch_face_locations(images, number_of_times_to_upsample)


def doctor(weights: Path | None = None, model: str | None = None) -> dict[str, Any]:
    """What this machine can run, and the fix for what it cannot: the report of `faceloc doctor --json`."""
    _process.offer_installed_weights()
    settings = as_text({"weights": weights, "model": model})
    report: dict[str, Any] = json.loads(_native.doctor(list(settings.items())))
    return report
