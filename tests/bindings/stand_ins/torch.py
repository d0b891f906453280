"""As much of PyTorch as the manual's recipe uses, on a machine without a GPU."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

uint8 = np.uint8
cuda = SimpleNamespace(is_available=lambda: False)


class Tensor:
    """faceloc can reach its values only by DLPack."""

    is_cuda = False

    def __init__(self, values: Any) -> None:
        self._values = values
        self.shape = values.shape

    def __dlpack__(self, **keywords: Any) -> Any:
        return self._values.__dlpack__(**keywords)

    def __dlpack_device__(self) -> Any:
        return self._values.__dlpack_device__()

    def __getitem__(self, index: Any) -> "Tensor":
        return Tensor(self._values[index])

    def __iter__(self) -> Iterator["Tensor"]:
        return map(Tensor, self._values)

    def __mul__(self, factor: float) -> "Tensor":
        return Tensor(self._values * factor)

    def __truediv__(self, divisor: float) -> "Tensor":
        return Tensor(self._values / divisor)

    def to(self, target: Any) -> "Tensor":
        return self if target == "cpu" else Tensor(self._values.astype(target))

    def permute(self, *axes: int) -> "Tensor":
        return Tensor(self._values.transpose(axes))

    def flip(self, axis: int) -> "Tensor":
        return Tensor(np.flip(self._values, axis).copy())

    def round(self) -> "Tensor":
        return Tensor(self._values.round())

    def clamp(self, least: float, most: float) -> "Tensor":
        return Tensor(self._values.clip(least, most))


def from_numpy(array: Any) -> Tensor:
    return Tensor(array)


def stack(tensors: list[Tensor]) -> Tensor:
    return Tensor(np.stack([tensor._values for tensor in tensors]))
