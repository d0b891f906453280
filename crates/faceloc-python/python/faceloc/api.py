"""The functions of face_recognition, with its arguments and results.

They share models with the default settings.
"""

import functools
import os
from collections.abc import Iterable

from . import _native, _process, _recognition
from ._arrays import Batch, Image, as_pixels, each_as_pixels
from ._boxes import Box
from ._detector import Detector
from ._distances import compare_faces, face_distance
from ._errors import warn
from ._face import Location
from ._images import load_image_file
from ._recognition import Encoding, Features

__all__ = [
    "batch_face_encodings",
    "batch_face_locations",
    "compare_faces",
    "face_distance",
    "face_encodings",
    "face_landmarks",
    "face_locations",
    "load_image_file",
]


@functools.cache
def _detector(model: str) -> Detector:
    """The shared detector of a model."""
    if model == "hog":
        warn('faceloc has no HOG detector, and runs the CNN for model="hog". Its boxes differ, and it finds more faces')
        return _detector("cnn")
    if model not in _native.model_names():
        offered = " and ".join(f'"{name}"' for name in _native.model_names())
        raise ValueError(f"model is {model!r}, and faceloc offers only {offered}")
    # This skips `__init__`, so that the weights are loaded on first use and under the lock.
    detector = Detector.__new__(Detector)
    detector.__setstate__({"model": model})
    return detector


@functools.cache
def _recognizer_of(_process_id: int) -> _native.Recognizer:
    """The shared recognizer. The argument makes the cache give a forked process one of its own."""
    return _native.Recognizer(None, _process.installation())


def _recognizer() -> _native.Recognizer:
    with _process.lock:
        return _recognizer_of(os.getpid())


def face_locations(img: Image, number_of_times_to_upsample: int = 1, model: str = "cnn") -> list[Location]:
    """The (top, right, bottom, left) of each face, best first.

    Each upsampling halves the smallest face that is found, and takes four times as long. Without
    any, that is about 80 pixels for "cnn" and 10 for "yunet". The CNN stands in for "hog", with a
    warning.
    """
    return _detector(model).face_locations(img, number_of_times_to_upsample)


def batch_face_locations(
    images: Batch, number_of_times_to_upsample: int = 1, batch_size: int = 128, model: str = "cnn"
) -> list[list[Location]]:
    """The `face_locations` of each image, in order.

    Sizes may differ, and `batch_size` is ignored.
    """
    return _detector(model).batch_face_locations(images, number_of_times_to_upsample)


def face_landmarks(
    face_image: Image, face_locations: Iterable[Box] | None = None, model: str = "large"
) -> list[Features]:
    """The (x, y) points of each face's "chin", "left_eye" and so on.

    Without locations, the CNN finds them.

    "large" gives 68 points, and "small" 5. The training data of "large" forbids commercial use.
    """
    image = as_pixels(face_image)
    faces = _detector("cnn")._detect(image) if face_locations is None else face_locations
    return _recognition.landmarks(_recognizer(), image, faces, model)


def face_encodings(
    face_image: Image, known_face_locations: Iterable[Box] | None = None, num_jitters: int = 1, model: str = "small"
) -> list[Encoding]:
    """Each face's 128 numbers, which are close for photos of one person.

    Without locations, the CNN finds them.

    `num_jitters` above 1 gives the mean of so many slightly changed copies. `model` names the
    landmarks that the face is aligned by.
    """
    image = as_pixels(face_image)
    faces = _detector("cnn")._detect(image) if known_face_locations is None else known_face_locations
    return _recognition.encodings(_recognizer(), [image], [faces], num_jitters, model)[0]


def batch_face_encodings(
    images: Batch, known_face_locations: Iterable[Iterable[Box]], num_jitters: int = 1, model: str = "small"
) -> list[list[Encoding]]:
    """The `face_encodings` of each image and its list of locations.

    This is faster than a call for each image, and gives the same numbers.
    """
    return _recognition.encodings(_recognizer(), each_as_pixels(images), known_face_locations, num_jitters, model)
