"""InsightFace's `FaceAnalysis`."""

import os
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import Image
from .._detector import settings_as_text
from .._errors import WeightsError, warn
from ._detection import DEFAULT_SIZES, Detection
from ._device import first_provider
from ._drawing import with_faces_drawn
from ._face import Face
from ._pack import DETECTION, RECOGNITION, folder_of, model_files
from ._recognition import Recognition

__all__ = ["Face", "FaceAnalysis"]

MODELS = {DETECTION: Detection, RECOGNITION: Recognition}

# The settings of `faceloc.Detector` that the constructor takes too.
SETTINGS = ("accept_non_commercial", "device", "kernels", "precision", "threads", "gpu_memory")


class FaceAnalysis:
    """Finds faces and their embeddings with the models in the folder `root/models/name`, or `name`.

    If there is no such folder, "buffalo_l" and "buffalo_s" are downloaded. They are for
    non-commercial research, so that needs `accept_non_commercial=True`.

    `providers` and `prepare`'s `ctx_id` choose the device, and `sess_options` the number of
    threads. The settings `device`, `kernels`, `precision`, `threads` and `gpu_memory` of
    `faceloc.Detector` overrule those. Any other keyword is ignored, as it is by InsightFace.
    """

    def __init__(
        self,
        name: str | os.PathLike[str] = "buffalo_l",
        root: str | os.PathLike[str] = "~/.insightface",
        allowed_modules: Collection[str] | None = None,
        *,
        addons: Sequence[str] | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Any = None,
        sess_options: Any = None,
        **keywords: Any,
    ) -> None:
        # A program that asks for a check of liveness must not get embeddings without one.
        if addons:
            raise NotImplementedError(f"addons is {addons!r}, and faceloc passes over InsightFace's addons")
        provider = first_provider(providers, provider_options)
        threads = getattr(sess_options, "intra_op_num_threads", None)
        settings = settings_as_text({"threads": threads} | {key: keywords[key] for key in SETTINGS if key in keywords})

        folder = folder_of(name, root)
        files = model_files(folder, tasks_to_run(allowed_modules), settings)
        self.model_dir = str(folder)
        self.models: dict[str, Any] = {task: MODELS[task](file, provider, settings) for task, file in files.items()}
        self.det_model: Detection = self.models[DETECTION]
        self.det_thresh = self.det_model.det_thresh
        self.det_size: Any = list(DEFAULT_SIZES)

    def prepare(self, ctx_id: int = 0, det_thresh: float = 0.5, det_size: Any = None) -> None:
        """Loads the models. A negative `ctx_id` means the CPU.

        A face needs the score `det_thresh`. Each image is fitted into `det_size`, which is (width,
        height) or a list of those. The default is both (128, 128) and (640, 640).
        """
        self.det_thresh = det_thresh
        self.det_size = list(DEFAULT_SIZES) if det_size is None else det_size
        self.det_model.prepare(ctx_id, input_size=self.det_size, det_thresh=det_thresh)
        if RECOGNITION in self.models:
            self.models[RECOGNITION].prepare(ctx_id)

    def get(self, img: Image, max_num: int = 0, det_metric: str = "default") -> list[Face]:
        """The faces in a BGR image or a `faceloc.Frame`, best first.

        Of more than `max_num` faces, those are kept that are large and near the middle, or with the
        `det_metric` "max" the largest, in that order.
        """
        boxes, keypoints = self.det_model.detect(img, max_num=max_num, metric=det_metric)
        faces = [
            Face(bbox=box[:4], kps=None if keypoints is None else keypoints[index], det_score=box[4])
            for index, box in enumerate(boxes)
        ]
        if not faces or RECOGNITION not in self.models:
            return faces
        if keypoints is None:
            raise WeightsError(f"{self.det_model.model_file}: this detector gives no keypoints, which embeddings need")
        for face, embedding in zip(faces, self.models[RECOGNITION].embed(img, keypoints), strict=True):
            face.embedding = embedding
        return faces

    def draw_on(self, img: NDArray[np.uint8], faces: Iterable[Face]) -> NDArray[np.uint8]:
        """A copy of a BGR image with each face's box and keypoints on it."""
        return with_faces_drawn(img, faces)


def tasks_to_run(allowed_modules: Collection[str] | None) -> list[str]:
    if allowed_modules is None:
        return list(MODELS)
    allowed = [allowed_modules] if isinstance(allowed_modules, str) else allowed_modules
    if DETECTION not in allowed:
        raise ValueError(f'allowed_modules is {allowed_modules!r}, and has to include "{DETECTION}"')
    passed_over = [module for module in allowed if module not in MODELS]
    if passed_over:
        warn(f"faceloc passes over {', '.join(passed_over)} in allowed_modules, and runs only {' and '.join(MODELS)}")
    return [task for task in MODELS if task in allowed]
