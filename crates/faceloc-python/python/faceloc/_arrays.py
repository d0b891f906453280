"""Turns the images and batches that users give into the pixels that the native module takes."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._frame import Frame, batch_of, pixels_of
from ._planes import ORDERS, Pixels, in_bare_array
from ._tensors import MOST_COPIED_BYTES, Array, as_array, describe, is_array


class PillowImage(Protocol):
    @property
    def mode(self) -> str: ...
    def convert(self, mode: str, /) -> Any: ...


class DlpackTensor(Protocol):
    def __dlpack_device__(self) -> Any: ...


class CudaArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> Mapping[str, Any]: ...


Tensor = DlpackTensor | CudaArray | memoryview
Image = NDArray[np.uint8] | Frame | Tensor | PillowImage
Batch = Iterable[Image] | Frame | Tensor


def as_pixels(image: Image) -> Pixels:
    """Where an image's pixels are, and what they mean. Only a PIL image is copied."""
    if isinstance(image, Frame):
        return pixels_of(image)
    array = as_array(image)
    if array.ndim == 1 and not isinstance(image, np.ndarray):
        raise TypeError(
            f"an image has rows and columns; got a flat {type(image).__name__}; give raw pixels as "
            "faceloc.Frame(buffer, format, width=..., height=...), and load a file with load_image_file, or its "
            "contents with load_image_bytes"
        )
    return in_bare_array(array)


def each_as_pixels(images: Any) -> Iterator[Pixels]:
    """The pixels of each image in a batch."""
    if isinstance(images, Frame):
        return batch_of(images)
    if isinstance(images, list | tuple) or (isinstance(images, np.ndarray) and images.dtype == object):
        return map(as_pixels, images)
    if isinstance(images, str | bytes):
        raise TypeError(not_a_batch_message(images))
    if is_array(images):
        array = as_array(images)
        check_batch_shape(array)
        return (in_bare_array(array[index]) for index in range(array.shape[0]))
    if not hasattr(images, "__iter__") and not hasattr(images, "__getitem__"):
        raise TypeError(not_a_batch_message(images))
    return map(as_lasting_pixels, images)


def as_lasting_pixels(image: Image) -> Pixels:
    """An image from an iterator, which may fill one buffer again and again, as readers of video do.

    On the host it is copied. In GPU memory it is marked, so that it is used before the next is taken.
    """
    pixels = as_pixels(image)
    on_host = [plane for plane in pixels.planes if isinstance(plane, np.ndarray)]
    if not on_host or byte_count(pixels) > MOST_COPIED_BYTES:
        return dataclasses.replace(pixels, is_fleeting=True)
    # The order "K" leaves channels first if they are, which is the fastest copy.
    return dataclasses.replace(pixels, planes=[plane.copy("K") for plane in on_host])


def byte_count(pixels: Pixels) -> int:
    return sum(plane.size for plane in pixels.planes)


def check_batch_shape(images: Array) -> None:
    """Refuses a single image, whose rows or channels would each be taken for a gray image."""
    shape = images.shape
    if images.ndim < 3 or (images.ndim == 3 and shape[2] in ORDERS):
        raise ValueError(not_a_batch_message(images))
    if images.ndim == 3 and shape[0] in (3, 4):
        raise ValueError(
            f"a batch of shape {shape} may be one image with its channels first; give such an image as "
            f'[image], or {shape[0]} gray images as faceloc.Frame(images, "gray")'
        )
    if images.ndim > 4 or (images.ndim == 4 and shape[3] not in ORDERS and shape[1] not in ORDERS):
        wanted = "(images, height, width, channels) or (images, channels, height, width), with 1, 3 or 4 channels"
        raise ValueError(f"a batch has the shape {wanted}; got {describe(images)}")


def not_a_batch_message(images: object) -> str:
    return f"a batch is a list of images; got {describe(images)}, and one image is given as [image]"
