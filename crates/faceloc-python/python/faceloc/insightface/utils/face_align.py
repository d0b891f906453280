"""Cuts out a face as ArcFace sees it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._arrays import as_array
from ..._boxes import checked_keypoints
from ...api import _recognizer
from .._pack import CHIP_SIDE

__all__ = ["norm_crop"]


def norm_crop(
    img: NDArray[np.uint8], landmark: ArrayLike, image_size: int = CHIP_SIDE, mode: str = "arcface"
) -> NDArray[np.uint8]:
    """The face with these five keypoints, aligned in 112 by 112 pixels.

    Its colours keep their order. `mode` is ignored, as it is by InsightFace.
    """
    if image_size != CHIP_SIDE:
        raise NotImplementedError(f"image_size is {image_size}, and faceloc cuts chips of {CHIP_SIDE} pixels alone")
    (chip,) = _recognizer().keypoint_chips(as_array(img)[:, :, :3], [checked_keypoints(landmark)])
    return chip[:, :, 0].copy() if np.ndim(img) == 2 else chip
