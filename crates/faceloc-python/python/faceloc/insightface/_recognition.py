"""ArcFace, with the calls of InsightFace's class for it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native, _process
from .._arrays import Image
from .._boxes import native_keypoints
from ._device import Provider
from ._model import Model, as_bgr_pixels
from ._pack import CHIP_SIDE, RECOGNITION


class Recognition(Model[_native.Recognizer]):
    """Computes embeddings.

    As in InsightFace, they are plain arrays that are not scaled to length 1.
    """

    taskname = RECOGNITION
    input_size = (CHIP_SIDE, CHIP_SIDE)

    def __init__(self, file: Path, provider: Provider | None, settings: dict[str, str]) -> None:
        super().__init__(file, provider, settings | {"encoder": str(file)})

    def prepare(self, ctx_id: int) -> None:
        """Loads the network."""
        self._place(ctx_id)
        self._native()

    def get(self, img: Image, face: Any) -> NDArray[np.float32]:
        """Gives a face in a BGR image its `embedding`, and returns that."""
        (embedding,) = self.embed(img, [face.kps])
        face.embedding = embedding
        return embedding

    def embed(self, img: Image, keypoints: Iterable[ArrayLike]) -> list[NDArray[np.float32]]:
        """The embeddings of the faces with these keypoints in a BGR image, computed together."""
        return unscaled(self._native().keypoint_embeddings(as_bgr_pixels(img), native_keypoints(keypoints)))

    def get_feat(self, imgs: Image | Sequence[Image]) -> NDArray[np.float32]:
        """A row for each chip of 112 by 112 BGR pixels, such as `norm_crop` cuts.

        It takes one chip or a list.
        """
        chips = imgs if isinstance(imgs, Sequence) and not isinstance(imgs, memoryview) else [imgs]
        recognizer = self._native()
        rows = unscaled(recognizer.chip_embeddings(list(map(as_bgr_pixels, chips))))
        return np.array(rows, np.float32).reshape(len(chips), recognizer.embedding_len())

    def compute_sim(self, feat1: ArrayLike, feat2: ArrayLike) -> Any:
        """The cosine of two embeddings."""
        first = np.ravel(feat1)
        second = np.ravel(feat2)
        return first @ second / (np.linalg.norm(first) * np.linalg.norm(second))

    def _load(self, settings: dict[str, str]) -> tuple[_native.Recognizer, str]:
        recognizer = _native.Recognizer(None, _process.installation(), list(settings.items()))
        return recognizer, recognizer.device()


def unscaled(embeddings: "list[_native._Embedding]") -> list[NDArray[np.float32]]:
    return [values * np.float32(length) for values, _, length in embeddings]
