"""SCRFD, with the calls of InsightFace's class for it."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native, _process
from .._arrays import Image
from .._detector import size_as_text
from .._planes import Pixels
from ._device import Provider
from ._model import Model, as_bgr_pixels
from ._onnx import read_signature
from ._pack import DETECTION, fixed_size

Size = tuple[int, int]

# A row for each face: its left, top, right and bottom edges, and its score.
Boxes = NDArray[np.float32]

# Five (x, y) for each face.
Keypoints = NDArray[np.float32]

# The sizes that InsightFace searches at unless it is given others. They are faceloc's default too.
DEFAULT_SIZES = [(128, 128), (640, 640)]

# Of two boxes that overlap by more than this share of their union, the worse is dropped.
OVERLAP = 0.4


class Detection(Model[_native.Detector]):
    """Finds faces."""

    taskname = DETECTION

    def __init__(self, file: Path, provider: Provider | None, settings: dict[str, str]) -> None:
        super().__init__(file, provider, settings | {"model": "scrfd", "weights": str(file)})
        self.det_thresh = 0.5
        self.nms_thresh = OVERLAP
        self.static_input_size = fixed_size(read_signature(file))
        self.input_sizes = self._sizes(DEFAULT_SIZES)

    @property
    def input_size(self) -> Size:
        """The last of the sizes that are searched."""
        return self.input_sizes[-1]

    @input_size.setter
    def input_size(self, size: Size) -> None:
        self.input_sizes = self._sizes(size)

    def prepare(
        self, ctx_id: int, *, input_size: Any = None, det_thresh: float | None = None, nms_thresh: float | None = None
    ) -> None:
        """Changes the settings that are given, and loads the network."""
        self._place(ctx_id)
        if input_size is not None:
            self.input_sizes = self._sizes(input_size)
        if det_thresh is not None:
            self.det_thresh = det_thresh
        if nms_thresh is not None:
            self.nms_thresh = nms_thresh
        self._detectors(self.input_sizes, self.det_thresh)

    def detect(
        self,
        img: Image,
        input_size: Any = None,
        max_num: int = 0,
        metric: str = "default",
        det_thresh: float | None = None,
    ) -> tuple[Boxes, Keypoints | None]:
        """The unclipped boxes and the keypoints of the faces in a BGR image, best first.

        Of more than `max_num` faces, those are kept that are large and near the middle, or with the
        `metric` "max" the largest, in that order.
        """
        image = as_bgr_pixels(img)
        sizes = self.input_sizes if input_size is None else self._sizes(input_size)
        detectors = self._detectors(sizes, self.det_thresh if det_thresh is None else det_thresh)
        faces = [face for detector in detectors for face in detector.detect_unclipped(image)]
        boxes = np.array([box for box, _ in faces], np.float32).reshape(-1, 5)
        kept = np.arange(len(boxes)) if len(detectors) == 1 else without_overlaps(boxes)
        if 0 < max_num < len(kept):
            kept = kept[most_prominent_first(boxes[kept], image, metric)[:max_num]]
        if not detectors[0].has_keypoints():
            return boxes[kept], None
        keypoints = np.array([points for _, points in faces], np.float32).reshape(-1, 5, 2)
        return boxes[kept], keypoints[kept]

    def _sizes(self, asked: Any) -> list[Size]:
        """The sizes that one (width, height) or a list of them stands for.

        A file may allow only its own.
        """
        if self.static_input_size is not None:
            return [self.static_input_size]
        pairs = np.array(asked, np.int64, ndmin=2)
        if pairs.shape[1:] != (2,) or not len(pairs):
            raise ValueError(f"det_size is {asked!r}, and has to be (width, height) or a list of such pairs")
        sizes: list[Size] = []
        for width, height in pairs.tolist():
            sizes += DEFAULT_SIZES if width == height == 0 else [(width, height)]
        return list(dict.fromkeys(sizes))

    def _detectors(self, sizes: list[Size], threshold: float) -> list[_native.Detector]:
        if self.nms_thresh != OVERLAP:
            raise NotImplementedError(f"nms_thresh is {self.nms_thresh}, and faceloc's SCRFD has only {OVERLAP}")
        text = str(float(threshold))
        if sorted(sizes) == DEFAULT_SIZES:
            return [self._native(threshold=text)]
        return [self._native(threshold=text, det_size=size_as_text(size)) for size in sizes]

    def _load(self, settings: dict[str, str]) -> tuple[_native.Detector, str]:
        detector = _native.Detector(list(settings.items()), _process.installation())
        return detector, detector.backend()["device"]


def most_prominent_first(boxes: Boxes, image: Pixels, metric: str) -> NDArray[np.intp]:
    """The indices of the boxes by their area, less twice the square of their distance from the
    middle.
    """
    left, top, right, bottom, _ = boxes.T
    prominence = (right - left) * (bottom - top)
    if metric != "max":
        across = (left + right) / 2 - image.width // 2
        down = (top + bottom) / 2 - image.height // 2
        prominence -= 2 * (across**2 + down**2)
    return np.argsort(prominence)[::-1]


def without_overlaps(boxes: Boxes) -> NDArray[np.intp]:
    """Joins the faces of several searches.

    Gives the indices of the boxes that no better one covers.
    """
    starts = boxes[:, 0:2]
    # InsightFace counts each side one pixel longer.
    ends = boxes[:, 2:4] + 1
    areas = (ends - starts).prod(axis=1)
    kept: list[int] = []
    for index in np.argsort(-boxes[:, 4], kind="stable"):
        sides = np.minimum(ends[kept], ends[index]) - np.maximum(starts[kept], starts[index])
        shared = sides.clip(min=0).prod(axis=1)
        if (shared <= OVERLAP * (areas[kept] + areas[index] - shared)).all():
            kept.append(index)
    return np.array(kept, np.intp)
