"""Arrays in an NVIDIA card's memory, as other libraries describe them."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _native

# The number by which DLPack and `__cuda_array_interface__` name CUDA's legacy default stream. CUDA
# itself takes it as a handle too.
DEFAULT_STREAM = 1

# The version of DLPack that is asked for.
DLPACK_VERSION = (1, 0)


class NotBytesError(Exception):
    """An array's items are not of the type uint8."""


@dataclass(slots=True)
class CardArray:
    """An array of uint8 in GPU memory. It has as much of NumPy's interface as finding planes takes."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    # The handle of the stream on which the array is written, if there is work to wait for.
    stream: int | None
    # This keeps the memory alive.
    owner: object

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, index: int | slice) -> "CardArray":
        """One item of the first axis, or a range of them."""
        chosen = range(self.shape[0])[index]
        stride = self.strides[0]
        if isinstance(chosen, int):
            return self.part(chosen * stride, self.shape[1:], self.strides[1:])
        shape = (len(chosen), *self.shape[1:])
        return self.part(chosen.start * stride, shape, (chosen.step * stride, *self.strides[1:]))

    def transpose(self, *axes: int) -> "CardArray":
        shape = tuple([self.shape[axis] for axis in axes])
        strides = tuple([self.strides[axis] for axis in axes])
        return self.part(0, shape, strides)

    def part(self, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> "CardArray":
        """Another view of the same memory."""
        return CardArray(self.address + offset, shape, strides, self.stream, self.owner)


def from_torch(tensor: Any, torch: Any) -> CardArray:
    """Reads a PyTorch tensor's own attributes.

    Its `__dlpack__` takes several times as long, and refuses a tensor unless its card is PyTorch's
    current one.
    """
    if tensor.dtype is not torch.uint8:
        raise NotBytesError
    stream = current_stream_of(torch, tensor.get_device())
    return CardArray(tensor.data_ptr(), tuple(tensor.shape), tensor.stride(), stream or DEFAULT_STREAM, tensor)


def current_stream_of(torch: Any, card: int) -> int:
    """Takes the way that PyTorch's own compiler does, which makes no object, for as long as that exists."""
    try:
        return int(torch._C._cuda_getCurrentRawStream(card))
    except AttributeError:
        return int(torch.cuda.current_stream(card).cuda_stream)


def from_dlpack(producer: Any) -> CardArray:
    """The producer makes the default stream wait for its work, and the library then waits for that."""
    try:
        capsule = producer.__dlpack__(stream=DEFAULT_STREAM, max_version=DLPACK_VERSION)
    except TypeError:
        # Before version 1 of DLPack there was no `max_version`.
        capsule = producer.__dlpack__(stream=DEFAULT_STREAM)
    tensor = _native.DlpackTensor(capsule)
    if not tensor.is_uint8:
        raise NotBytesError
    return checked_array(tensor.address, tensor.shape, tensor.strides, DEFAULT_STREAM, (tensor, producer))


def from_interface(interface: Mapping[str, Any], producer: object) -> CardArray:
    """Reads a `__cuda_array_interface__`."""
    if interface["typestr"][1:] != "u1":
        raise NotBytesError
    if interface.get("mask") is not None:
        raise BufferError("it has a mask")
    # Before version 3 no stream is named, and the default one is the best guess. A stream of None
    # says that there is nothing to wait for.
    stream = interface.get("stream", DEFAULT_STREAM)
    if stream is not None:
        stream = operator.index(stream) or DEFAULT_STREAM
    address, _is_read_only = interface["data"]
    return checked_array(operator.index(address), interface["shape"], interface.get("strides"), stream, producer)


def checked_array(
    address: int, shape: Sequence[int], strides: Sequence[int] | None, stream: int | None, owner: object
) -> CardArray:
    """Without strides, the array has no gaps."""
    shape = tuple(map(operator.index, shape))
    strides = packed_strides(shape) if strides is None else tuple(map(operator.index, strides))
    if len(strides) != len(shape) or min(address, stream or 0, *shape) < 0:
        raise BufferError(f"it has the address {address:#x}, shape {shape}, strides {strides} and stream {stream}")
    return CardArray(address, shape, strides, stream, owner)


def packed_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])
