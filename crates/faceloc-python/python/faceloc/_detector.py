"""A model on a device."""

import operator
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from . import _native, _process
from ._errors import warn
from ._images import Image, Path, as_array, unsupported

Location = tuple[int, int, int, int]

# A batch goes to the native half in parts of about this long, and Ctrl-C takes effect between them.
PART_SECONDS = 0.5


@dataclass(frozen=True)
class Face:
    """A box in pixels, clipped to the image. A clear face scores about 1. Only some models have labels."""

    top: int
    right: int
    bottom: int
    left: int
    score: float
    label: str | None = None

    @property
    def location(self) -> Location:
        """face_recognition's tuple."""
        return self.top, self.right, self.bottom, self.left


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


FORKED = Skipped(
    "cuda",
    "CUDA does not work in a process that was forked after using it",
    'start processes with multiprocessing\'s "spawn" method',
)


class Detector:
    """A model on a device. It serves any number of threads, survives a fork, and pickles as its settings.

    The settings are those of `faceloc detect`. With `min_face`, the detector picks the scale, and the methods'
    `number_of_times_to_upsample` is not used.
    """

    def __init__(
        self,
        *,
        threshold: float = 0.0,
        min_face: int | None = None,
        rotations: bool = False,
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
        if weights is not None:
            weights = os.fsdecode(weights)
            # The process may change its folder before a fork or an unpickling builds the detector again.
            if weights not in ("face_recognition", "dlib") and os.path.exists(weights):
                weights = os.path.abspath(weights)
        settings = {
            "threshold": threshold,
            "min_face": min_face,
            "rotations": "true" if rotations else None,
            "device": device,
            "weights": weights,
            "pyramid": pyramid,
            "kernels": kernels,
            "precision": precision,
            "decoder": decoder,
            "threads": threads,
            "gpu_memory": gpu_memory,
            "max_pixels": max_pixels,
        }
        self.__setstate__({name: str(value) for name, value in settings.items() if value is not None})
        self._here()

    def __getstate__(self) -> dict[str, str]:
        return self._settings

    def __setstate__(self, settings: dict[str, str]) -> None:
        self._settings = settings
        self._built: tuple[int, _native.Detector] | None = None
        self._skipped: tuple[Skipped, ...] = ()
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
        settings = dict(self._settings)
        gpu_kernels = settings.get("kernels", "sm").startswith(("sm", "cudnn"))
        if _process.cuda_spoiled and gpu_kernels and settings.get("device", os.getenv("FACELOC_DEVICE")) != "cpu":
            warn(f"running on the CPU, because {FORKED.reason}. Fix: {FORKED.fix}")
            self._skipped = (FORKED,)
            settings = {name: value for name, value in settings.items() if name not in ("kernels", "decoder")}
            settings["device"] = "cpu"
        _process.offer_installed_weights()
        native = _native.Detector(list(settings.items()))
        _process.cuda_used |= native.backend()[0] != "cpu"
        return native

    @property
    def backend(self) -> Backend:
        """What runs now. It changes if a GPU fails."""
        device, name, kernels, precision, skipped = self._here().backend()
        return Backend(device, name, kernels, precision, (*self._skipped, *(Skipped(*each) for each in skipped)))

    def detect(self, img: Image, number_of_times_to_upsample: int = 1) -> list[Face]:
        """The faces in an image, best first."""
        return [Face(*face) for face in self._here().detect([as_array(img)], times(number_of_times_to_upsample))[0]]

    def detect_file(self, path: Path, number_of_times_to_upsample: int = 1) -> list[Face]:
        """The faces in a file, in the pixels of its upright image. This can be faster than loading it first."""
        found = self._here().detect_file(os.fsdecode(path), times(number_of_times_to_upsample), True)
        return [Face(*face) for face in found[2]]

    def batch_detect(self, images: Iterable[Image], number_of_times_to_upsample: int = 1) -> list[list[Face]]:
        """The faces in each image, in order. `images` has any mix of sizes, or is one array of them."""
        if isinstance(images, np.ndarray) and images.dtype != object and not is_batch(images.shape, images.dtype):
            raise ValueError(f"{unsupported(images)} as a batch of them")
        native, upsample = self._here(), times(number_of_times_to_upsample)
        found: list[list[Face]] = []
        # An iterator may fill one buffer again and again, as readers of video do.
        waiting = map(as_array if isinstance(images, list | tuple | np.ndarray) else kept, images)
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
        return [face[:4] for face in self._here().detect([as_array(img)], times(number_of_times_to_upsample))[0]]

    def batch_face_locations(
        self, images: Iterable[Image], number_of_times_to_upsample: int = 1
    ) -> list[list[Location]]:
        """As `batch_detect`, in face_recognition's tuples."""
        return [[face.location for face in faces] for faces in self.batch_detect(images, number_of_times_to_upsample)]


def kept(image: Image) -> NDArray[np.uint8]:
    """A copy, unless it is so large that it is about to be refused."""
    array = as_array(image)
    return array.copy() if array.size <= 1 << 30 else array


def is_batch(shape: tuple[int, ...], dtype: object) -> bool:
    """Three dimensions are gray images, unless they look like one image in colour."""
    return dtype == np.uint8 and len(shape) in (3, 4) and (shape[-1] in (1, 3, 4)) == (len(shape) == 4)


def times(upsample: int) -> int:
    if not 0 <= operator.index(upsample) < 1 << 32:
        raise ValueError(f"number_of_times_to_upsample is {upsample}, and has to be 0 or a few more")
    return operator.index(upsample)
