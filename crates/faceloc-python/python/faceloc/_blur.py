"""Hides faces in images, frames and files."""

import functools
import math
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _process
from ._arrays import Image, as_pixels
from ._boxes import Box, native_boxes
from ._detector import Detector, checked_upsample, settings_as_text
from ._errors import ImageError, warn
from ._images import Path
from ._people import DEFAULT_ENCODER, Paths, People, as_path, as_paths, loaded
from ._video import VideoFrame

Known = People | Path | None

# The detectors of so many different settings are kept for later calls.
KEPT_DETECTORS = 4

# A wider margin than this is a number of pixels or a percentage, given by mistake.
WIDEST_MARGIN = 4


def blur(
    image: Image | Path,
    *,
    style: str = "blur",
    shape: str = "box",
    margin: float = 0.25,
    except_: Known = None,
    only: Known = None,
    faces: Iterable[Box] | None = None,
    upsample: int = 0,
    **settings: Any,
) -> NDArray[np.uint8]:
    """A copy of an image with its faces hidden, as `faceloc blur` hides them.

    `style` is "blur", "mosaic" or "solid", and `shape` is "box" or "ellipse". `margin` is a share of
    each box. `except_` hides everybody but some people, and `only` hides only them; each is a
    `People` or their folder. With `faces`, just those faces or locations are hidden, and nothing is
    searched. The other `settings` are a `Detector`'s.

    The copy of a gray or RGBA array has the same shape, and any other is in RGB. No detector finds
    every face, so look at a result before you publish it.
    """
    look = checked_look(style, shape, margin)
    image = loaded(image)
    if faces is None:
        boxes = native_blur(except_, only, settings).boxes(as_pixels(image), look, checked_upsample(upsample))
        return hidden(image, boxes, look)
    check_nothing_is_searched(except_, only, settings)
    given: list[_native._Edges] = [box.edges for box in native_boxes(faces)]
    for top, right, bottom, left in given:
        if right <= left or bottom <= top:
            raise ValueError(f"the box {top, right, bottom, left} is empty; a box is (top, right, bottom, left)")
    return hidden(image, given, look)


def blur_frames(
    frames: Iterable[VideoFrame | Image],
    *,
    fps: float = 30,
    style: str = "blur",
    shape: str = "box",
    margin: float = 0.25,
    except_: Known = None,
    only: Known = None,
    upsample: int = 0,
    **settings: Any,
) -> list[NDArray[np.uint8]]:
    """Does what `blur` does for all the frames of a video, which have to fit in memory.

    A face is followed through the frames, and is hidden or shown as a whole. The frames are those of
    `read_video`, or images that are shown at `fps`.
    """
    look = checked_look(style, shape, margin)
    if not 0 < fps < math.inf:
        raise ValueError(f"fps is {fps}, and has to be the number of frames in a second")
    images = []
    moments = []
    for number, frame in enumerate(frames):
        # A reader may fill one buffer again and again, so each frame is copied as it comes.
        images.append(hidden(frame.image if isinstance(frame, VideoFrame) else frame, [], look))
        moments.append((frame.time, frame.is_cut) if isinstance(frame, VideoFrame) else (number / fps, False))
    native = native_blur(except_, only, settings)
    boxes = native.boxes_in_frames(list(map(as_pixels, images)), moments, look, checked_upsample(upsample))
    for image, own_boxes in zip(images, boxes, strict=True):
        image[...] = hidden(image, own_boxes, look)
    return images


def blur_files(
    paths: Paths,
    output: Path,
    *,
    overwrite: bool = False,
    style: str = "blur",
    shape: str = "box",
    margin: float = 0.25,
    except_: Known = None,
    only: Known = None,
    save_faces: Path | None = None,
    faces: Path | None = None,
    upsample: int = 0,
    **settings: Any,
) -> None:
    """Saves copies of photos, videos and folders of them. The arguments are the flags of `faceloc blur`.

    All copies are made that can be. Then the first file that has got none raises `ImageError`, and each
    further one gets a warning.
    """
    look = checked_look(style, shape, margin)
    destination = os.fsdecode(output), bool(overwrite), as_path(save_faces)
    if faces is None:
        native = native_blur(except_, only, settings)
        failed = native.files(as_paths(paths), destination, look, checked_upsample(upsample))
    else:
        check_nothing_is_searched(except_, only, settings)
        failed = _native.blur_listed(as_paths(paths), os.fsdecode(faces), destination, look)
    for path, cause in failed[1:]:
        warn(f"{path}: {cause}")
    if failed:
        raise ImageError(*failed[0])


def checked_look(style: str, shape: str, margin: float) -> "_native._Look":
    if not 0 <= margin <= WIDEST_MARGIN:
        raise ValueError(
            f"margin is {margin}, and has to be a share of the box from 0 to {WIDEST_MARGIN}, such as 0.25"
        )
    return style, shape, float(margin)


def check_nothing_is_searched(except_: Known, only: Known, settings: dict[str, Any]) -> None:
    if except_ is not None or only is not None or settings:
        raise ValueError("with faces, nothing is searched, so give no except_, only or detector's settings")


def native_blur(except_: Known, only: Known, settings: dict[str, Any]) -> _native.Blur:
    if except_ is not None and only is not None:
        raise ValueError("give either except_ or only")
    people = only if except_ is None else except_
    if people is None:
        return blur_for_everybody(os.getpid(), tuple(settings_as_text(settings).items()))
    if not isinstance(people, People):
        settings.setdefault("encoder", DEFAULT_ENCODER)
        people = People(people, detector=Detector(**settings))
    elif settings:
        raise ValueError(f"{', '.join(settings)}: give such settings to the detector of the People")
    return people._blur(hides_them=only is not None)


@functools.lru_cache(KEPT_DETECTORS)
def blur_for_everybody(process_id: int, settings: tuple[tuple[str, str], ...]) -> _native.Blur:
    """A forked child has another `process_id`, and so gets its own."""
    return _native.Blur(settings, _process.installation())


def hidden(image: Image, boxes: "list[_native._Edges]", look: "_native._Look") -> NDArray[np.uint8]:
    """A copy of an image with some boxes hidden."""
    copy = _native.hide(as_pixels(image), boxes, look)
    if not isinstance(image, np.ndarray) or image.shape[:2] != copy.shape[:2]:
        return copy
    if image.ndim == 2 or image.shape[2] == 1:
        return copy[:, :, 0].reshape(image.shape).copy()
    if image.shape[2] == 4:
        # A face can be drawn in the transparency too. Black is no transparency, so a solid box is opaque.
        transparency = _native.hide(as_pixels(255 - image[:, :, 3]), boxes, look)
        return np.dstack([copy, 255 - transparency[:, :, 0]])
    return copy
