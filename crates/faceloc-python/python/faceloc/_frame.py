"""An image whose format is named."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from . import _native, _planes
from ._planes import PLANES, Pixels
from ._tensors import Array, as_array, describe


@dataclass(frozen=True, eq=False)
class Frame:
    """Pixels in a named format, which are an image wherever one is taken. Nothing is copied.

    `array` is anything of uint8 that has DLPack, `__cuda_array_interface__` or the buffer protocol,
    on the host or in GPU memory. Each call reads it anew, so one Frame can serve a buffer that is
    filled again and again. Its shape depends on `format`:

    - "rgb" and "bgr" have (height, width, 3), and "rgba" and "bgra" (height, width, 4).
    - "gray" has (height, width), and "chw" (3, height, width).
    - "nv12" and "i420" have (height * 3 / 2, width), as in OpenCV.
    - "yuyv" has (height, width, 2) or (height, 2 * width).

    With one more axis in front, the Frame is a batch. Planes that lie apart are given as a tuple.
    A flat buffer, such as `bytes` or an `mmap`, needs `width` and `height`. If its rows are padded
    it also needs `stride`, the bytes from one row to the next, or a tuple with that of each plane.

    `color_space` says what the numbers of YUV mean: "bt601", "bt709" or "bt2020" in limited range,
    or one of those with "-full" after it. With `bottom_up`, each plane starts with its bottom row,
    and faces are given in the upright image.
    """

    array: Any = field(repr=False)
    format: str
    _: KW_ONLY
    color_space: str = "bt601"
    bottom_up: bool = False
    width: int | None = None
    height: int | None = None
    stride: int | Sequence[int] | None = None

    def __post_init__(self) -> None:
        _native.check_format(self.format, self.color_space)


def pixels_of(frame: Frame) -> Pixels:
    return pixels_in(arrays_of(frame), frame)


def batch_of(frame: Frame) -> Iterator[Pixels]:
    """The images along the first axis of a frame's arrays."""
    arrays = arrays_of(frame)
    first = arrays[0]
    if not has_batch_shape(first.shape, frame):
        raise ValueError(
            f"a batch is a list of images, with a Frame for each; got one Frame of {describe(first)}, "
            "which is given as [frame]"
        )
    count = first.shape[0]
    if any(array.shape[:1] != (count,) for array in arrays):
        raise ValueError(f"the planes of a batch differ in length: {' and '.join(map(describe, arrays))}")
    return (pixels_in([array[index] for array in arrays], frame) for index in range(count))


def has_batch_shape(shape: tuple[int, ...], frame: Frame) -> bool:
    if len(shape) == 2:
        is_flat = frame.width is not None
        return is_flat
    if len(shape) != 3:
        return len(shape) > 3
    # Three axes are a batch of gray or YUV planes, unless the last is the bytes of a pixel.
    has_planes = frame.format in ("gray", "nv12", "i420", "yuyv") or isinstance(frame.array, tuple | list)
    return has_planes and shape[2] > 2


def arrays_of(frame: Frame) -> list[Array]:
    """The frame's one array, or that of each plane."""
    if not isinstance(frame.array, tuple | list):
        return [as_array(frame.array)]
    planes = len(PLANES[frame.format])
    if len(frame.array) != planes:
        raise ValueError(
            f'the number of planes is {len(frame.array)}, and for "{frame.format}" it has to be {planes}; '
            "a batch is a list of Frames"
        )
    arrays = list(map(as_array, frame.array))
    if len(set(map(type, arrays))) > 1:
        raise ValueError("some planes of the Frame are on the host, and others in GPU memory")
    return arrays


def pixels_in(arrays: list[Array], frame: Frame) -> Pixels:
    if frame.width is None and frame.height is None and frame.stride is None:
        pixels = in_shaped_arrays(arrays, frame.format)
    else:
        pixels = in_arrays_of_given_size(arrays, frame)
    pixels.color_space = frame.color_space
    pixels.is_bottom_up = bool(frame.bottom_up)
    return pixels


def in_shaped_arrays(arrays: list[Array], order: str) -> Pixels:
    if len(arrays) == 1:
        return _planes.in_one_array(arrays[0], order)
    return _planes.in_separate_planes(arrays, order)


def in_arrays_of_given_size(arrays: list[Array], frame: Frame) -> Pixels:
    if frame.width is None or frame.height is None:
        raise ValueError("a flat buffer needs both a width and a height, and any other array tells its own stride")
    width = operator.index(frame.width)
    height = operator.index(frame.height)
    if width <= 0 or height <= 0:
        raise ValueError(f"the Frame has {width}×{height} pixels, and both numbers have to be positive")

    # OpenCV gives a camera's raw bytes as an array of one row.
    buffers = [array[0] if array.ndim == 2 and array.shape[0] == 1 else array for array in arrays]
    if all(buffer.ndim == 1 for buffer in buffers):
        return _planes.in_flat_buffers(buffers, frame.format, width, height, strides_of(frame))
    pixels = in_shaped_arrays(arrays, frame.format)
    if frame.stride is not None or (pixels.width, pixels.height) != (width, height):
        raise ValueError(
            f"width, height and stride describe a flat buffer; got {describe(arrays[0])}, which is "
            f"{pixels.width}×{pixels.height} pixels; crop it, or flatten it with reshape(-1)"
        )
    return pixels


def strides_of(frame: Frame) -> list[int] | None:
    if frame.stride is None:
        return None
    strides = frame.stride if isinstance(frame.stride, Sequence) else [frame.stride]
    return list(map(operator.index, strides))
