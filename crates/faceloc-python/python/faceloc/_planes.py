"""Finds the planes of an image in the arrays that hold it. No pixel is read here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ._card import CardArray
from ._tensors import MOST_COPIED_BYTES, Array, describe

# The order that an image has with so many channels, unless it says otherwise.
ORDERS = {1: "gray", 3: "rgb", 4: "rgba"}

# Decoders round the height of their planes up to a multiple of one of these.
HEIGHT_ALIGNMENTS = (16, 32, 64)


class Plane(NamedTuple):
    """One sample of a plane covers so many pixels `across` and `down`, and has so many bytes."""

    across: int
    down: int
    sample_bytes: int

    def shape_in(self, width: int, height: int) -> tuple[int, int, int]:
        """The rows, the samples in a row, and the bytes of a sample. An odd edge has its own."""
        return -(-height // self.down), -(-width // self.across), self.sample_bytes


FULL = Plane(1, 1, 1)
QUARTER = Plane(2, 2, 1)

PLANES = {
    "gray": [FULL],
    "rgb": [Plane(1, 1, 3)],
    "bgr": [Plane(1, 1, 3)],
    "rgba": [Plane(1, 1, 4)],
    "bgra": [Plane(1, 1, 4)],
    "chw": [FULL, FULL, FULL],
    "nv12": [FULL, Plane(2, 2, 2)],
    "i420": [FULL, QUARTER, QUARTER],
    "yuyv": [Plane(2, 1, 4)],
}

# For messages: the shape of a frame that is given as one array.
SHAPES = {
    "gray": "(height, width)",
    "rgb": "(height, width, 3)",
    "bgr": "(height, width, 3)",
    "rgba": "(height, width, 4)",
    "bgra": "(height, width, 4)",
    "chw": "(3, height, width)",
    "nv12": "(height * 3 / 2, width), with an even height and width",
    "i420": "(height * 3 / 2, width), with an even height and width",
    "yuyv": "(height, width, 2) or (height, 2 * width), with an even width",
}


@dataclass(slots=True)
class Pixels:
    """An image as the native module takes it.

    A plane has the shape (rows, bytes) or (rows, samples, bytes), with any strides.
    """

    planes: Sequence[Array]
    order: str
    width: int
    height: int
    color_space: str = "bt601"
    is_bottom_up: bool = False
    # The user has not named the order of the four channels, so the library is to judge it.
    may_have_alpha_first: bool = False
    # The pixels may be overwritten as soon as the next image of the batch is asked for.
    is_fleeting: bool = False


def in_bare_array(array: Array) -> Pixels:
    """An image whose shape tells its order."""
    shape = array.shape
    if len(shape) == 2:
        return Pixels([array], "gray", shape[1], shape[0])
    if len(shape) == 3 and shape[2] in ORDERS:
        return Pixels([array], ORDERS[shape[2]], shape[1], shape[0], may_have_alpha_first=shape[2] == 4)
    if len(shape) == 3 and shape[0] in ORDERS:
        return with_channels_first(array)
    wanted = "(height, width), or 1, 3 or 4 channels as its last or its first axis"
    raise ValueError(f"an image has the shape {wanted}; got {describe(array)}")


def with_channels_first(array: Array) -> Pixels:
    channels, height, width = array.shape
    return Pixels([array.transpose(1, 2, 0)], ORDERS[channels], width, height)


def in_one_array(array: Array, order: str) -> Pixels:
    """An image in the shape that OpenCV or PyTorch gives its order."""
    if order == "chw":
        pixels = with_channels_first(array) if array.ndim == 3 and array.shape[0] in ORDERS else None
    elif order in ("nv12", "i420"):
        pixels = in_stacked_planes(array, order)
    elif order == "yuyv":
        pixels = in_pairs(array)
    else:
        pixels = in_channels(array, order)
    if pixels is None:
        hint = "; a flat buffer needs a width and a height" if array.ndim == 1 else ""
        raise ValueError(f'a Frame of "{order}" has the shape {SHAPES[order]}; got {describe(array)}{hint}')
    return pixels


def in_channels(array: Array, order: str) -> Pixels | None:
    (plane,) = PLANES[order]
    shape = array.shape
    if shape[2:] == (plane.sample_bytes,) or (len(shape) == 2 and order == "gray"):
        return Pixels([array], order, shape[1], shape[0])
    if len(shape) == 3 and shape[0] == plane.sample_bytes and shape[2] not in ORDERS:
        return Pixels([array.transpose(1, 2, 0)], order, shape[2], shape[1])
    return None


def in_pairs(array: Array) -> Pixels | None:
    """YUYV, in which two pixels share four bytes."""
    shape = array.shape
    if len(shape) == 2 and shape[1] % 4 == 0:
        return Pixels([array], "yuyv", shape[1] // 2, shape[0])
    if shape[2:] == (2,) and shape[1] % 2 == 0:
        return Pixels([array], "yuyv", shape[1], shape[0])
    return None


def in_stacked_planes(array: Array, order: str) -> Pixels | None:
    """NV12 or I420, with the rows of U and V below those of Y."""
    if array.shape[2:] == (1,):
        array = array.transpose(2, 0, 1)[0]
    if array.ndim != 2 or array.shape[0] % 3 or array.shape[1] % 2:
        return None
    rows, width = array.shape
    height = rows // 3 * 2
    luma = array[:height]
    chroma = array[height:]
    if order == "nv12":
        return Pixels([luma, chroma], order, width, height)
    # Each row of the array has two rows of U or of V.
    flat = flattened(chroma)
    shape = QUARTER.shape_in(width, height)
    u = rows_in(flat, shape, width // 2)
    v = rows_in(flat[flat.size // 2 :], shape, width // 2)
    return Pixels([luma, u, v], order, width, height)


def flattened(rows: Array) -> Array:
    """Rows as one run of bytes. On the host, rows with gaps are copied."""
    height, width = rows.shape
    if isinstance(rows, np.ndarray):
        if rows.size <= MOST_COPIED_BYTES or rows.flags.c_contiguous:
            return rows.reshape(-1)
    elif rows.strides[1] == 1 and (height == 1 or rows.strides[0] == width):
        return rows.part(0, (rows.size,), (1,))
    raise ValueError(
        f'a Frame of "i420" in one array cannot have gaps in GPU memory, or when it is this large; got U and V of '
        f"shape {rows.shape} with the strides {rows.strides}; give the three planes as a tuple, or a flat buffer "
        "with its stride"
    )


def in_separate_planes(arrays: Sequence[Array], order: str) -> Pixels:
    """An image with an array for each plane, of which the first tells the size."""
    if arrays[0].ndim < 2:
        raise ValueError(f"plane 0 is {describe(arrays[0])}; a flat buffer needs a width and a height")
    height, width = arrays[0].shape[:2]
    for number, (array, plane) in enumerate(zip(arrays, PLANES[order], strict=True)):
        rows, samples, sample_bytes = shape = plane.shape_in(width, height)
        if array.shape not in (shape, (rows, samples * sample_bytes)):
            raise ValueError(
                f'plane {number} of {width}×{height} pixels of "{order}" has the shape '
                f"{(rows, samples * sample_bytes)} or {shape}; got {describe(array)}"
            )
    return Pixels(arrays, order, width, height)


def in_flat_buffers(
    buffers: Sequence[Array], order: str, width: int, height: int, strides: Sequence[int] | None
) -> Pixels:
    """An image with a buffer and a stride for each plane, or with one of each for all of them.

    Without strides, rows have nothing between them.
    """
    shapes = [plane.shape_in(width, height) for plane in PLANES[order]]
    if strides is None:
        refuse_unstated_stride(buffers, order, width, height)
        strides = [samples * sample_bytes for _, samples, sample_bytes in shapes]
    elif len(strides) == 1:
        strides = strides_after(strides[0], order, width)
    if len(strides) != len(shapes):
        raise ValueError(f'"{order}" has {len(shapes)} planes, and there are {len(strides)} strides')

    planes = []
    start = 0
    for number, (shape, stride) in enumerate(zip(shapes, strides, strict=True)):
        buffer = buffers[number] if len(buffers) > 1 else buffers[0][start:]
        rows, samples, sample_bytes = shape
        row_bytes = samples * sample_bytes
        plane = f'plane {number} of {width}×{height} pixels of "{order}" has {rows} rows of {row_bytes} bytes'
        if stride < row_bytes:
            raise ValueError(
                f"{plane}, which do not fit in a stride of {stride}; for rows that run upward, set bottom_up"
            )
        if (rows - 1) * stride + row_bytes > buffer.size:
            raise ValueError(f"{plane}, which with a stride of {stride} do not fit in its {buffer.size} bytes")
        planes.append(rows_in(buffer, shape, stride))
        start += rows * stride
    if len(buffers) == 1:
        refuse_spare_rows(buffers[0], order, height, strides[0])
    return Pixels(planes, order, width, height)


def padded_heights(order: str, height: int) -> list[int]:
    """The greater heights that a decoder may give the planes of a frame in one buffer."""
    if order not in ("nv12", "i420"):
        return []
    return [height + -height % alignment for alignment in HEIGHT_ALIGNMENTS if height % alignment]


def strides_in_frame(order: str, height: int) -> int:
    """How many strides of its first plane a frame in one buffer is long."""
    if order in ("nv12", "i420"):
        return height + -(-height // 2)
    return height * len(PLANES[order])


def refuse_unstated_stride(buffers: Sequence[Array], order: str, width: int, height: int) -> None:
    """Refuses a first buffer that has just the length of longer rows. Other spare bytes are passed over."""
    size = buffers[0].size
    _, samples, sample_bytes = PLANES[order][0].shape_in(width, height)
    for rows in [height, *padded_heights(order, height)]:
        stride, rest = divmod(size, rows if len(buffers) > 1 else strides_in_frame(order, rows))
        # The U and V of an odd width take a byte more.
        if rest == 0 and stride > samples * sample_bytes + width % 2:
            raise ValueError(
                f'{size} bytes are more than {width}×{height} pixels of "{order}"; if the format is right, give the '
                f"stride, which may be {stride}, or only the frame's own bytes"
            )


def refuse_spare_rows(buffer: Array, order: str, height: int, stride: int) -> None:
    """Refuses a buffer that has just the length of a greater height, since U and V might start at either."""
    for rows in padded_heights(order, height):
        # No decoder has an odd stride, and with one a frame's own bytes can have this length.
        if stride % 2 == 0 and buffer.size == stride * strides_in_frame(order, rows):
            raise ValueError(
                f'{buffer.size} bytes are {rows} rows of "{order}" with a stride of {stride}, and the Frame has '
                f"{height}; if its planes have spare rows, give them as a tuple, and otherwise give only the frame's "
                "own bytes"
            )


def strides_after(first: int, order: str, width: int) -> list[int]:
    """The stride of each plane, where only that of the first is given."""
    if order == "i420":
        half = -(-first // 2)
        return [first, half, half]
    if order == "nv12":
        # An odd width makes the rows of U and V a byte longer than those of Y.
        return [first, max(first, width + width % 2)]
    return [first] * len(PLANES[order])


def rows_in(flat: Array, shape: tuple[int, int, int], stride: int) -> Array:
    """A plane at the start of a flat buffer. The caller has checked that it fits."""
    (step,) = flat.strides
    rows, _, sample_bytes = shape
    # A single row may have any stride, even one that NumPy cannot count.
    row_step = stride * step if rows > 1 else 0
    strides = (row_step, sample_bytes * step, step)
    if isinstance(flat, CardArray):
        return flat.part(0, shape, strides)
    return np.lib.stride_tricks.as_strided(flat, shape, strides, writeable=False)
