"""A model on a device."""

import operator
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import _native, _process, _recognition
from ._arrays import Image, as_array, as_arrays
from ._boxes import Box
from ._face import Face as Face  # Pickles of release 0.1.0 look for it here.
from ._face import Location
from ._images import IN_MEMORY, Contents, Path, Reader, as_bytes, opened
from ._recognition import Encoding, Features

# A batch goes to the native half in parts of about this long, and Ctrl-C takes effect between them.
PART_SECONDS = 0.5


@dataclass(frozen=True)
class Skipped:
    """A faster backend that is not in use."""

    what: str
    reason: str
    fix: str | None


@dataclass(frozen=True)
class Backend:
    """What runs, and why the faster ones do not."""

    device: str
    device_name: str
    kernels: str
    precision: str
    skipped: tuple[Skipped, ...]


class Detector:
    """A model on a device. It serves any number of threads, survives a fork, and pickles as its settings.

    The settings are those of `faceloc detect`. With `min_face`, the detector picks the scale, and the methods'
    `number_of_times_to_upsample` is not used.
    """

    def __init__(
        self,
        *,
        model: str | None = None,
        threshold: float | None = None,
        min_face: int | None = None,
        rotations: bool = False,
        single_scale: bool = False,
        screen: bool = False,
        device: str | None = None,
        weights: Path | None = None,
        pyramid: int | None = None,
        kernels: str | None = None,
        precision: str | None = None,
        decoder: str | None = None,
        threads: int | None = None,
        gpu_memory: int | None = None,
        max_pixels: int | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if name != "self"}
        self.__setstate__(as_text(given))
        self._here()

    def __getstate__(self) -> dict[str, str]:
        return self._settings

    def __setstate__(self, settings: dict[str, str]) -> None:
        self._settings = settings
        self._built: tuple[int, _native.Detector] | None = None
        self._pixels_at_once = 1e7

    def __repr__(self) -> str:
        return f"<faceloc.Detector {' '.join(f'{name}={value!r}' for name, value in self._settings.items())}>"

    def _here(self) -> _native.Detector:
        """The native detector of this process."""
        if self._built is None or self._built[0] != os.getpid():
            with _process.lock:
                if self._built is None or self._built[0] != os.getpid():
                    self._built, self._pixels_at_once = (os.getpid(), self._build()), 1e7
        return self._built[1]

    def _build(self) -> _native.Detector:
        _process.offer_installed_weights()
        return _native.Detector(list(self._settings.items()))

    @property
    def model(self) -> str:
        """The model that runs: cnn or yunet."""
        return self._here().model()

    @property
    def backend(self) -> Backend:
        """What runs now. It changes if a GPU fails."""
        device, name, kernels, precision, skipped = self._here().backend()
        return Backend(device, name, kernels, precision, tuple(Skipped(*each) for each in skipped))

    def detect(self, img: Image, number_of_times_to_upsample: int = 1) -> list[Face]:
        """The faces in an image, best first."""
        return [Face(*face) for face in self._here().detect([as_array(img)], times(number_of_times_to_upsample))[0]]

    def detect_file(self, path: Path | Reader, number_of_times_to_upsample: int = 1) -> list[Face]:
        """The faces in a file or a binary file object, in the pixels of its upright image.

        `max_pixels` holds before anything is decoded, and `min_face` can decode a JPEG at a reduced size.
        """
        name, contents = opened(path, self._max_pixels(), "detect_bytes")
        return [Face(*face) for face in self._here().detect_file(name, contents, times(number_of_times_to_upsample))]

    def detect_bytes(self, data: Contents, number_of_times_to_upsample: int = 1) -> list[Face]:
        """As `detect_file`, for a file's contents."""
        contents, upsample = as_bytes(data, self._max_pixels()), times(number_of_times_to_upsample)
        return [Face(*face) for face in self._here().detect_file(IN_MEMORY, contents, upsample)]

    def _max_pixels(self) -> int | None:
        return int(self._settings["max_pixels"]) if "max_pixels" in self._settings else None

    def batch_detect(self, images: Iterable[Image], number_of_times_to_upsample: int = 1) -> list[list[Face]]:
        """The faces in each image, in order. `images` has any mix of sizes, or is one array of them."""
        native, upsample = self._here(), times(number_of_times_to_upsample)
        found: list[list[Face]] = []
        waiting = as_arrays(images)
        while True:
            part, pixels = [], 0
            for array in waiting:
                part.append(array)
                pixels += array.shape[0] * array.shape[1] << 2 * min(upsample, 16)
                if pixels >= self._pixels_at_once:
                    break
            if not part:
                return found
            start = time.perf_counter()
            found += ([Face(*face) for face in faces] for faces in native.detect(part, upsample))
            if pixels >= self._pixels_at_once:
                self._pixels_at_once = pixels * PART_SECONDS / max(time.perf_counter() - start, 1e-3)

    def face_locations(self, img: Image, number_of_times_to_upsample: int = 1) -> list[Location]:
        """As `detect`, in face_recognition's tuples."""
        return [face.location for face in self.detect(img, number_of_times_to_upsample)]

    def batch_face_locations(
        self, images: Iterable[Image], number_of_times_to_upsample: int = 1
    ) -> list[list[Location]]:
        """As `batch_detect`, in face_recognition's tuples."""
        return [[face.location for face in faces] for faces in self.batch_detect(images, number_of_times_to_upsample)]

    def face_landmarks(
        self, face_image: Image, face_locations: Iterable[Box] | None = None, model: str = "large"
    ) -> list[Features]:
        """As `faceloc.face_landmarks`. Without locations, they are those of `detect`."""
        image = as_array(face_image)
        faces = self.detect(image) if face_locations is None else face_locations
        return _recognition.landmarks(_native.Recognizer(self._here()), image, faces, model)

    def face_encodings(
        self,
        face_image: Image,
        known_face_locations: Iterable[Box] | None = None,
        num_jitters: int = 1,
        model: str = "small",
    ) -> list[Encoding]:
        """As `faceloc.face_encodings`. Without locations, they are those of `detect`."""
        image = as_array(face_image)
        faces = self.detect(image) if known_face_locations is None else known_face_locations
        return self.batch_face_encodings([image], [faces], num_jitters, model)[0]

    def batch_face_encodings(
        self,
        images: Iterable[Image],
        known_face_locations: Iterable[Iterable[Box]],
        num_jitters: int = 1,
        model: str = "small",
    ) -> list[list[Encoding]]:
        """As `faceloc.batch_face_encodings`."""
        return _recognition.encodings(
            _native.Recognizer(self._here()), images, known_face_locations, num_jitters, model
        )


def as_text(settings: dict[str, Any]) -> dict[str, str]:
    """The settings that were given, as the native half takes them."""
    texts = {name: str(value) for name, value in settings.items() if value is not None}
    for switch in texts.keys() & {"rotations", "single_scale", "screen"}:
        del texts[switch]
        texts |= {switch: "true"} if settings[switch] else {}
    if "weights" in texts:
        weights = os.fsdecode(settings["weights"])
        # The process may change its folder before a fork or an unpickling builds the detector again.
        is_file = not _native.is_published(weights) and os.path.exists(weights)
        texts["weights"] = os.path.abspath(weights) if is_file else weights
    return texts


def times(upsample: int) -> int:
    if not 0 <= operator.index(upsample) < 1 << 32:
        raise ValueError(f"number_of_times_to_upsample is {upsample}, and has to be 0 or a few more")
    return operator.index(upsample)
