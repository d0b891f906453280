"""Turns the images and batches that users give into the arrays that the native module takes."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._pillow import from_pillow

# The numbers of channels that an image may have.
CHANNELS = (1, 3, 4)

# An array of more bytes than this is about to be refused for its size, so it is not worth copying.
MOST_COPIED_BYTES = 1 << 30


class PillowImage(Protocol):
    @property
    def mode(self) -> str: ...
    def convert(self, mode: str, /) -> Any: ...


Image = NDArray[np.uint8] | PillowImage


def as_array(image: Any) -> NDArray[np.uint8]:
    """The image as an array of shape (height, width, channels). An array is not copied."""
    # A program that has not imported Pillow has none of its images.
    pillow = sys.modules.get("PIL.Image")
    if pillow and isinstance(image, pillow.Image):
        image = from_pillow(image, pillow)
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
        raise not_an_image(image)
    array = np.asarray(image)
    if array.ndim == 2:
        return array[:, :, None]
    if array.ndim != 3 or array.shape[2] not in CHANNELS:
        raise not_an_image(array)
    return array


def as_arrays(images: Iterable[Image]) -> Iterator[NDArray[np.uint8]]:
    """The array of each image in a batch."""
    check_batch(images)
    if isinstance(images, list | tuple | np.ndarray):
        return map(as_array, images)
    # An iterator may fill one buffer again and again, as readers of video do.
    return map(as_copied_array, images)


def as_copied_array(image: Image) -> NDArray[np.uint8]:
    array = as_array(image)
    return array.copy() if array.size <= MOST_COPIED_BYTES else array


def check_batch(images: Any) -> None:
    """Refuses a single image, whose rows or channels would each be taken for a gray image."""
    if is_tensor(images):
        raise not_an_image(images)
    is_iterable = hasattr(images, "__iter__") or hasattr(images, "__getitem__")
    if isinstance(images, str | bytes) or not is_iterable:
        raise TypeError(not_a_batch_message(images))
    if isinstance(images, np.ndarray) and images.dtype != object:
        check_batch_shape(images)


def check_batch_shape(images: NDArray[Any]) -> None:
    shape = images.shape
    if images.ndim < 3 or (images.ndim == 3 and shape[2] in CHANNELS):
        raise ValueError(not_a_batch_message(images))
    if images.ndim == 3 and shape[0] in (3, 4):
        raise ValueError(
            f"a batch of shape {shape} may be one image with its channels first; give such an image as "
            f"[image.transpose(1, 2, 0)], or {len(images)} gray images as list(images)"
        )
    if images.ndim == 4 and shape[3] not in CHANNELS and shape[1] in CHANNELS:
        raise ValueError(f"a batch of shape {shape} has its channels first; give images.transpose(0, 2, 3, 1)")
    if images.ndim > 4 or (images.ndim == 4 and shape[3] not in CHANNELS):
        raise ValueError(f"a batch has the shape (images, height, width, 1, 3 or 4); got {describe(images)}")


def not_a_batch_message(images: object) -> str:
    return f"a batch is a list of images; got {describe(images)}, and one image is given as [image]"


def is_tensor(value: object) -> bool:
    """Whether this is another library's array."""
    protocols = ("__dlpack__", "__cuda_array_interface__")
    return not isinstance(value, np.ndarray) and any(hasattr(type(value), protocol) for protocol in protocols)


def describe(value: object) -> str:
    if hasattr(value, "dtype") and hasattr(value, "shape"):
        return f"{type(value).__name__} of dtype {value.dtype} and shape {tuple(value.shape)}"
    return type(value).__name__


def not_an_image(image: Any) -> Exception:
    """The error for a value that is not an image. It lists the steps that would make it one."""
    is_array = isinstance(image, np.ndarray)
    shape = tuple(getattr(image, "shape", ()))
    steps = []
    if isinstance(image, str | bytes) or hasattr(image, "__fspath__") or hasattr(image, "read"):
        steps.append("load a file with load_image_file, or its contents with load_image_bytes")
    elif not is_array and (shape or is_tensor(image)):
        steps.append("convert it with numpy.asarray(image), or a PyTorch tensor with image.cpu().numpy()")
    if len(shape) == 3 and shape[0] in CHANNELS and shape[2] not in CHANNELS:
        steps.append("move its channels last with array.transpose(1, 2, 0)")
    if "uint8" not in str(getattr(image, "dtype", "uint8")):
        steps.append("scale its values to 0..255, and then use array.astype(numpy.uint8)")

    wanted = "a NumPy array of uint8 with the shape (height, width) or (height, width, 1, 3 or 4), or a PIL image"
    message = "; ".join([f"an image is {wanted}", f"got {describe(image)}", *steps])
    return ValueError(message) if is_array else TypeError(message)
