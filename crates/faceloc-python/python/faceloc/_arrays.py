"""From the images and batches that users give to the arrays that the native half takes."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._pillow import from_pillow

CHANNELS = (1, 3, 4)


class PillowImage(Protocol):
    @property
    def mode(self) -> str: ...
    def convert(self, mode: str, /) -> Any: ...


Image = NDArray[np.uint8] | PillowImage


def as_array(image: Any) -> NDArray[np.uint8]:
    """The image by row, column and channel. An array is not copied."""
    pillow = sys.modules.get("PIL.Image")
    if pillow and isinstance(image, pillow.Image):
        image = from_pillow(image, pillow)
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
        raise unsupported(image)
    array = np.asarray(image)
    if array.ndim == 2:
        return array[:, :, None]
    if array.ndim != 3 or array.shape[2] not in CHANNELS:
        raise unsupported(array)
    return array


def as_arrays(images: Iterable[Image]) -> Iterator[NDArray[np.uint8]]:
    """An iterator may fill one buffer again and again, as readers of video do, so its images are copied."""
    check_batch(images)
    return map(as_array if isinstance(images, list | tuple | np.ndarray) else kept, images)


def kept(image: Image) -> NDArray[np.uint8]:
    """A copy, unless it is so large that it is about to be refused."""
    array = as_array(image)
    return array.copy() if array.size <= 1 << 30 else array


def check_batch(images: Any) -> None:
    """Refuses one image in the place of a batch, whose rows or channels would each be taken for a gray image."""
    if is_tensor(images):
        raise unsupported(images)
    if isinstance(images, str | bytes) or not (hasattr(images, "__iter__") or hasattr(images, "__getitem__")):
        raise TypeError(f"a batch is a list of images; got {described(images)}, and one image is given as [image]")
    if not isinstance(images, np.ndarray) or images.dtype == object:
        return
    if images.ndim < 3 or (images.ndim == 3 and images.shape[2] in CHANNELS):
        raise ValueError(f"a batch is a list of images; got {described(images)}, and one image is given as [image]")
    if images.ndim == 3 and images.shape[0] in (3, 4):
        raise ValueError(
            f"a batch of shape {images.shape} may be one image with its channels first; give such an image as "
            f"[image.transpose(1, 2, 0)], or {len(images)} gray images as list(images)"
        )
    if images.ndim == 4 and images.shape[3] not in CHANNELS and images.shape[1] in CHANNELS:
        raise ValueError(f"a batch of shape {images.shape} has its channels first; give images.transpose(0, 2, 3, 1)")
    if images.ndim > 4 or (images.ndim == 4 and images.shape[3] not in CHANNELS):
        raise ValueError(f"a batch has the shape (images, height, width, 1, 3 or 4); got {described(images)}")


def is_tensor(value: object) -> bool:
    """Whether this is another library's array."""
    protocols = ("__dlpack__", "__cuda_array_interface__")
    return not isinstance(value, np.ndarray) and any(hasattr(type(value), protocol) for protocol in protocols)


def described(value: object) -> str:
    if hasattr(value, "dtype") and hasattr(value, "shape"):
        return f"{type(value).__name__} of dtype {value.dtype} and shape {tuple(value.shape)}"
    return type(value).__name__


def unsupported(image: Any) -> Exception:
    """The error for what is no image, with the steps that would make it one."""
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
    message = "; ".join([f"an image is {wanted}", f"got {described(image)}", *steps])
    return ValueError(message) if is_array else TypeError(message)
