"""What the detector and the encoder of a pack have in common."""

import os
from pathlib import Path
from typing import Any, Generic, TypeVar

from .. import _process
from .._arrays import as_pixels
from .._errors import DeviceError, warn
from .._frame import Frame
from .._planes import Pixels
from .._tensors import is_array
from ._device import Provider, placement

Native = TypeVar("Native")

# A model keeps this many native objects, for calls that each ask for another size or threshold.
MOST_KEPT = 4

# What OpenCV means by an array that faceloc would take for the first order.
OPENCV_ORDERS = {"gray": "gray", "rgb": "bgr", "rgba": "bgra"}


class Model(Generic[Native]):
    """A network in a file. It is loaded by `prepare` or at its first use, and anew after a fork."""

    taskname: str

    def __init__(self, file: Path, provider: Provider | None, settings: dict[str, str]) -> None:
        self.model_file = str(file)
        self._provider = provider
        self._placement = placement(provider, 0)
        self._settings = settings
        self._loaded: dict[tuple[object, ...], Native] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_loaded": {}}

    def _place(self, ctx_id: int) -> None:
        self._placement = placement(self._provider, ctx_id)

    def _load(self, settings: dict[str, str]) -> tuple[Native, str]:
        """Makes the native object, and tells which device it runs on."""
        raise NotImplementedError

    def _native(self, **settings: str) -> Native:
        """The native object of this process, with these settings beside the model's own."""
        key = (os.getpid(), self._placement, *settings.items())
        found = self._loaded.get(key)
        if found is not None:
            return found
        with _process.lock:
            # Another thread may have loaded it while this one waited.
            if key not in self._loaded:
                native = self._load_in_place(self._settings | settings)
                usable = [item for item in self._loaded.items() if item[0][:2] == key[:2]]
                self._loaded = dict([*usable, (key, native)][-MOST_KEPT:])
            return self._loaded[key]

    def _load_in_place(self, settings: dict[str, str]) -> Native:
        """Without the GPU that is wished for, the work goes on as with ONNX Runtime, but with a
        warning.
        """
        device, wish_for_gpu = self._placement
        if "device" in settings:
            return self._load(settings)[0]
        try:
            native, in_use = self._load(settings if device is None else settings | {"device": device})
        except DeviceError as error:
            if device is None or wish_for_gpu is None:
                raise
            native, in_use = self._load(settings)
            warn(f"{wish_for_gpu} asks for {device}, and {self.taskname} runs on {in_use}: {error}")
            return native
        if wish_for_gpu is not None and in_use == "cpu":
            warn(f"{wish_for_gpu} asks for a GPU, and {self.taskname} runs on the CPU; faceloc.doctor() says why")
        return native


def as_bgr_pixels(image: Any) -> Pixels:
    """A bare array or tensor is taken for OpenCV's BGR or BGRA, and a Frame names its own format."""
    if isinstance(image, Frame):
        return as_pixels(image)
    if not is_array(image):
        hint = "; cv2.imread gives None for a file that it cannot read" if image is None else ""
        wanted = "an array or a tensor in BGR order, as OpenCV has it, or a faceloc.Frame"
        raise TypeError(f"an image is {wanted}; got {type(image).__name__}{hint}")
    pixels = as_pixels(image)
    pixels.order = OPENCV_ORDERS[pixels.order]
    pixels.may_have_alpha_first = False
    return pixels
