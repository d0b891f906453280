"""A model on a device."""

import operator
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _process, _recognition
from ._arrays import Batch, Image, as_pixels, each_as_pixels
from ._boxes import Box, native_keypoints
from ._embedding import Embedding, from_native
from ._face import Face as Face  # Pickles of release 0.1.0 look for it here.
from ._face import Location
from ._images import IN_MEMORY, Contents, Path, Reader, as_bytes, name_and_contents
from ._planes import Pixels
from ._recognition import Encoding, Features

# A batch is searched in parts that take about this long, so that Ctrl-C takes effect soon and an
# iterator's images are not all held at once.
PART_SECONDS = 0.5

# The pixels of the first part, counted after upsampling. Later parts are sized by measuring.
FIRST_PART_PIXELS = 1e7

# More upsamplings than this put any image past every limit, so they need not be counted.
MOST_COUNTED_UPSAMPLINGS = 16

# The settings that are on or off. Any true value turns one on.
SWITCHES = ("rotations", "single_scale", "screen", "accept_non_commercial")

# The settings that are the name of a published set of weights, or the path of a file.
FILES = ("weights", "encoder")

# The value of `encoder` that stands for face_recognition's encodings.
DLIB = "dlib"


@dataclass(frozen=True)
class Skipped:
    """A faster backend that is not in use."""

    what: str
    reason: str
    fix: str | None


@dataclass(frozen=True)
class Backend:
    """What a detector runs on, and why it does not use the faster backends."""

    device: str
    device_name: str
    kernels: str
    precision: str
    skipped: tuple[Skipped, ...]


class Built(NamedTuple):
    """A native detector, and the process that built it. No other process can use it."""

    process_id: int
    detector: _native.Detector


class Detector:
    """A model on a device.

    It serves any number of threads, survives a fork, and pickles as its settings.

    The settings are the flags of `faceloc detect`. With `min_face`, the detector picks the scale,
    and the methods ignore their `number_of_times_to_upsample`.

    With an `encoder`, such as "sface" or the path of an ONNX file, every face that the detector
    finds has an `embedding`. `det_size` is the (width, height) that SCRFD fits each image into, and
    with an upsampling of 0 it finds InsightFace's faces. InsightFace's weights are for
    non-commercial research, and are downloaded only with `accept_non_commercial`.
    """

    def __init__(
        self,
        *,
        model: str | None = None,
        encoder: Path | None = None,
        threshold: float | None = None,
        det_size: tuple[int, int] | str | None = None,
        min_face: int | None = None,
        rotations: bool = False,
        single_scale: bool = False,
        screen: bool = False,
        larger_than: int | None = None,
        max_faces: int | None = None,
        device: str | None = None,
        weights: Path | None = None,
        pyramid: int | None = None,
        kernels: str | None = None,
        precision: str | None = None,
        decoder: str | None = None,
        threads: int | None = None,
        gpu_memory: int | None = None,
        max_pixels: int | None = None,
        accept_non_commercial: bool = False,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name != "self"}
        self.__setstate__(settings_as_text(arguments))
        # Building at once makes a wrong setting fail here, and not at the first search.
        self._native_detector()

    def __getstate__(self) -> dict[str, str]:
        return self._settings

    def __setstate__(self, settings: dict[str, str]) -> None:
        self._settings = settings
        self._built: Built | None = None
        self._part_pixels = FIRST_PART_PIXELS

    def __repr__(self) -> str:
        settings = " ".join(f"{name}={value!r}" for name, value in self._settings.items())
        return f"<faceloc.Detector {settings}>"

    def _native_detector(self) -> _native.Detector:
        """The native detector of this process. It is built anew after a fork or an unpickling."""
        built = self._built
        if built is not None and built.process_id == os.getpid():
            return built.detector
        with _process.lock:
            # Another thread may have built it while this one waited.
            if self._built is None or self._built.process_id != os.getpid():
                settings = list(self._settings.items())
                detector = _native.Detector(settings, _process.installation())
                self._built = Built(os.getpid(), detector)
                self._part_pixels = FIRST_PART_PIXELS
            return self._built.detector

    def _native_recognizer(self) -> _native.Recognizer:
        return _native.Recognizer(self._native_detector())

    def _max_pixels(self) -> int | None:
        text = self._settings.get("max_pixels")
        return None if text is None else int(text)

    @property
    def model(self) -> str:
        """The name of the model that runs, such as "cnn"."""
        return self._native_detector().model()

    @property
    def encoder(self) -> str | None:
        """The id of the encoder of the faces' embeddings, such as "sface:fb143eea07838aa5"."""
        return self._native_detector().encoder()

    @property
    def backend(self) -> Backend:
        """What the detector runs on now. This changes if a GPU fails."""
        fields = self._native_detector().backend()
        fields["skipped"] = tuple(Skipped(**skipped) for skipped in fields["skipped"])
        return Backend(**fields)

    def detect(self, img: Image, number_of_times_to_upsample: int = 1) -> list[Face]:
        """The faces in an image, best first."""
        return self._detect(as_pixels(img), number_of_times_to_upsample)

    def _detect(self, image: Pixels, number_of_times_to_upsample: int = 1, for_encoder: bool = False) -> list[Face]:
        upsample = checked_upsample(number_of_times_to_upsample)
        (found,) = self._native_detector().detect([image], upsample, for_encoder)
        return as_faces(found)

    def detect_file(self, path: Path | Reader, number_of_times_to_upsample: int = 1) -> list[Face]:
        """The faces in a file or a binary file object, in the pixels of its upright image.

        `max_pixels` is checked before anything is decoded, and `min_face` can decode a JPEG at a
        reduced size.
        """
        name, contents = name_and_contents(path, self._max_pixels(), "detect_bytes")
        upsample = checked_upsample(number_of_times_to_upsample)
        return as_faces(self._native_detector().detect_file(name, contents, upsample))

    def detect_bytes(self, data: Contents, number_of_times_to_upsample: int = 1) -> list[Face]:
        """The faces in the contents of an image file, as `detect_file` finds them."""
        contents = as_bytes(data, self._max_pixels())
        upsample = checked_upsample(number_of_times_to_upsample)
        return as_faces(self._native_detector().detect_file(IN_MEMORY, contents, upsample))

    def batch_detect(self, images: Batch, number_of_times_to_upsample: int = 1) -> list[list[Face]]:
        """The faces in each image, in order.

        `images` has any mix of sizes, or is one array, tensor or `Frame` of them.
        """
        native = self._native_detector()
        upsample = checked_upsample(number_of_times_to_upsample)
        waiting = each_as_pixels(images)
        found: list[list[Face]] = []
        while True:
            part, pixels = take_part(waiting, upsample, self._part_pixels)
            if not part:
                return found
            start = time.perf_counter()
            found += map(as_faces, native.detect(part, upsample))
            seconds = max(time.perf_counter() - start, 1e-3)
            # The last part of a batch may be too small to measure the speed by.
            if pixels >= self._part_pixels:
                self._part_pixels = pixels * PART_SECONDS / seconds

    def face_locations(self, img: Image, number_of_times_to_upsample: int = 1) -> list[Location]:
        """The faces that `detect` finds, as face_recognition's (top, right, bottom, left)."""
        return [face.location for face in self.detect(img, number_of_times_to_upsample)]

    def batch_face_locations(self, images: Batch, number_of_times_to_upsample: int = 1) -> list[list[Location]]:
        """The faces that `batch_detect` finds, as face_recognition's (top, right, bottom, left)."""
        return [[face.location for face in faces] for faces in self.batch_detect(images, number_of_times_to_upsample)]

    def face_landmarks(
        self, face_image: Image, face_locations: Iterable[Box] | None = None, model: str = "large"
    ) -> list[Features]:
        """Does what `faceloc.face_landmarks` does. Without locations, `detect` finds the faces."""
        image = as_pixels(face_image)
        faces = self._detect(image) if face_locations is None else face_locations
        return _recognition.landmarks(self._native_recognizer(), image, faces, model)

    def face_encodings(
        self,
        face_image: Image,
        known_face_locations: Iterable[Box] | None = None,
        num_jitters: int = 1,
        model: str = "small",
    ) -> list[Encoding]:
        """Does what `faceloc.face_encodings` does. Without locations, `detect` finds the faces."""
        image = as_pixels(face_image)
        faces = self._detect(image, for_encoder=True) if known_face_locations is None else known_face_locations
        return _recognition.encodings(self._native_recognizer(), [image], [faces], num_jitters, model)[0]

    def batch_face_encodings(
        self,
        images: Batch,
        known_face_locations: Iterable[Iterable[Box]],
        num_jitters: int = 1,
        model: str = "small",
    ) -> list[list[Encoding]]:
        """Does what `faceloc.batch_face_encodings` does, on this detector's device."""
        batch = each_as_pixels(images)
        return _recognition.encodings(self._native_recognizer(), batch, known_face_locations, num_jitters, model)

    def face_embeddings(self, image: Image, locations: Iterable[Box]) -> list[Embedding]:
        """The embedding of the face in each box, by this detector's encoder or else by SFace.

        A box without keypoints is aligned by dlib's five landmarks.
        """
        return self.batch_face_embeddings([image], [locations])[0]

    def batch_face_embeddings(self, images: Batch, locations: Iterable[Iterable[Box]]) -> list[list[Embedding]]:
        """The `face_embeddings` of each image and its list of locations."""
        return _recognition.embeddings(self._native_recognizer(), each_as_pixels(images), locations)

    def keypoint_embeddings(self, image: Image, keypoints: Iterable[ArrayLike]) -> list[Embedding]:
        """The embedding of each face that is given as five (x, y), like `Face.keypoints`."""
        found = self._native_recognizer().keypoint_embeddings(as_pixels(image), native_keypoints(keypoints))
        return list(map(from_native, found))

    def keypoint_chips(self, image: Image, keypoints: Iterable[ArrayLike]) -> list[NDArray[np.uint8]]:
        """Each face as an encoder sees it: aligned by its five keypoints, in 112 by 112 pixels."""
        return self._native_recognizer().keypoint_chips(as_pixels(image), native_keypoints(keypoints))

    def chip_embeddings(self, chips: Batch) -> list[Embedding]:
        """The embedding of each face that is already aligned, as `keypoint_chips` does it."""
        return _recognition.chip_embeddings(self._native_recognizer(), each_as_pixels(chips))


def as_faces(found: "list[_native._Face]") -> list[Face]:
    return [Face(*face[:-1], embedding=None if face[-1] is None else from_native(face[-1])) for face in found]


def take_part(waiting: Iterator[Pixels], upsample: int, enough_pixels: float) -> tuple[list[Pixels], int]:
    """Takes images until they have enough pixels after upsampling, or one of them cannot wait.

    Returns them and their pixels.
    """
    growth: int = 4 ** min(upsample, MOST_COUNTED_UPSAMPLINGS)
    part = []
    pixels = 0
    for image in waiting:
        part.append(image)
        pixels += image.width * image.height * growth
        if pixels >= enough_pixels or image.is_fleeting:
            break
    return part, pixels


def settings_as_text(settings: dict[str, Any]) -> dict[str, str]:
    """The settings that were given, as the native module takes them."""
    texts = {}
    for name, value in settings.items():
        if value is None:
            continue
        if name in FILES:
            texts[name] = weights_as_text(value)
        elif name == "det_size":
            texts[name] = size_as_text(value)
        elif name not in SWITCHES:
            texts[name] = str(value)
        elif value:
            texts[name] = "true"
    return texts


def weights_as_text(weights: Path) -> str:
    """The name of a published set, or the absolute path of a file.

    The process may change its folder before a fork or an unpickling builds the detector again.
    """
    name = os.fsdecode(weights)
    is_file = name != DLIB and not _native.is_published(name) and os.path.exists(name)
    return os.path.abspath(name) if is_file else name


def size_as_text(size: Any) -> str:
    if isinstance(size, str):
        return size
    try:
        width, height = map(operator.index, size)
    except (TypeError, ValueError):
        raise ValueError(f"det_size is {size!r}, and has to be two whole numbers: (width, height)") from None
    return f"{width}x{height}"


def checked_upsample(upsample: int) -> int:
    if not 0 <= operator.index(upsample) < 1 << 32:
        raise ValueError(f"number_of_times_to_upsample is {upsample}, and has to be 0 or a few more")
    return operator.index(upsample)
