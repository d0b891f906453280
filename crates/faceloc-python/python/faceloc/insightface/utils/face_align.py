"""Cuts out a face as ArcFace sees it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._arrays import Image, as_pixels
from ..._boxes import checked_keypoints
from ..._frame import Frame
from ...api import _recognizer
from .._pack import CHIP_SIDE

__all__ = ["norm_crop"]


def norm_crop(img: Image, landmark: ArrayLike, image_size: int = CHIP_SIDE, mode: str = "arcface") -> NDArray[np.uint8]:
    """The face with these five keypoints, aligned in 112 by 112 pixels.

    An array's colours keep their order, and a `faceloc.Frame` gives BGR. `mode` is ignored, as it is
    by InsightFace.
    """
    if image_size != CHIP_SIDE:
        raise NotImplementedError(f"image_size is {image_size}, and faceloc cuts chips of {CHIP_SIDE} pixels alone")
    pixels = as_pixels(img)
    pixels.may_have_alpha_first = False
    (chip,) = _recognizer().keypoint_chips(pixels, [checked_keypoints(landmark)])
    if isinstance(img, Frame):
        return chip[:, :, ::-1].copy()
    return chip[:, :, 0].copy() if pixels.planes[0].ndim == 2 else chip
