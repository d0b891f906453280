"""What faceloc raises, beside ValueError and TypeError for arguments that make no sense."""

import os
import sys
import warnings
from types import FrameType


class ImageError(OSError):
    """An image file cannot be read or decoded, or is past a limit."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.path = path
        self.cause = cause

    def __reduce__(self) -> tuple[type["ImageError"], tuple[str, str]]:
        return ImageError, (self.path, self.cause)


class WeightsError(RuntimeError):
    """The weights are missing, or are not a model that faceloc runs."""


class DeviceError(RuntimeError):
    """The device or kernels that were insisted on cannot run."""


class CancelledError(RuntimeError):
    """A `CancelToken` has stopped the call."""


class FacelocWarning(RuntimeWarning):
    """The work goes on, but a GPU goes unused, or only a part of a file can be read."""


def warn(message: str) -> None:
    """Issues a warning that points at the line which called into this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    package = os.path.dirname(__file__) + os.sep
    while frame and frame.f_code.co_filename.startswith(package):
        frame = frame.f_back
        level += 1
    warnings.warn(message, FacelocWarning, stacklevel=level)
