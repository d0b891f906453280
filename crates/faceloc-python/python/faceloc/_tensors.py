"""Reads any library's array of bytes where it is: on the host as NumPy's, or in GPU memory."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _card
from ._card import CardArray, NotBytesError
from ._pillow import from_pillow

Array = NDArray[np.uint8] | CardArray

# DLPack's numbers for the host's memory, plain or pinned by CUDA or ROCm, and for CUDA's memory, on
# the card or managed.
HOST_DEVICES = (1, 3, 11)
CUDA_DEVICES = (2, 13)

# An array of more bytes than this is about to be refused for its size, so it is not worth copying.
MOST_COPIED_BYTES = 1 << 30

WANTED = "an image is an array or a tensor of uint8, a faceloc.Frame, or a PIL image"


def as_array(value: Any) -> Array:
    """The array behind a value, in whatever shape it has. Only a PIL image is copied."""
    # A program that has not imported Pillow has none of its images.
    pillow = sys.modules.get("PIL.Image")
    if pillow and isinstance(value, pillow.Image):
        value = from_pillow(value, pillow)
    try:
        array = np.asarray(value) if isinstance(value, np.ndarray) else exported(value)
    except MemoryError:
        raise
    except Exception as error:
        # Each library has exceptions of its own for what it cannot hand over.
        raise unreadable(value, error) from error
    if array is None:
        raise not_an_array(value)
    if isinstance(array, np.ndarray) and array.dtype != np.uint8:
        raise wrong_type(value if hasattr(value, "dtype") else array)
    return array


def exported(value: Any) -> NDArray[Any] | CardArray | None:
    """The array that a value offers by one of the protocols, if it has any."""
    torch = sys.modules.get("torch")
    if isinstance(value, getattr(torch, "Tensor", ())) and is_on_nvidia(value, torch):
        return _card.from_torch(value, torch)
    if hasattr(value, "__dlpack__"):
        return from_dlpack(value)
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is not None:
        return _card.from_interface(interface, value)
    try:
        array = np.asarray(memoryview(value))
    except TypeError:
        return None
    # ctypes has its buffers of bytes as characters.
    return array.view(np.uint8) if array.dtype == "S1" else array


def is_on_nvidia(tensor: Any, torch: Any) -> bool:
    # PyTorch calls AMD's cards "cuda" too.
    return bool(tensor.is_cuda and not torch.version.hip)


def from_dlpack(producer: Any) -> NDArray[Any] | CardArray:
    device_type, _ = producer.__dlpack_device__()
    if device_type in CUDA_DEVICES:
        return _card.from_dlpack(producer)
    if device_type not in HOST_DEVICES:
        device = getattr(producer, "device", f"DLPack's device of type {int(device_type)}")
        raise BufferError(f"it is on {device}, and faceloc reads only the host's memory and CUDA's")
    # NumPy 1.21 has no DLPack, but the libraries of its time all convert their arrays for it.
    array: NDArray[Any] = getattr(np, "from_dlpack", np.asarray)(producer)
    return array


def is_array(value: Any) -> bool:
    """Whether a value offers an array by any protocol."""
    if hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__"):
        return True
    try:
        memoryview(value)
    except TypeError:
        return False
    return True


def describe(value: object) -> str:
    if isinstance(value, CardArray):
        return f"an array in GPU memory of shape {value.shape}"
    if hasattr(value, "dtype") and hasattr(value, "shape"):
        # NumPy's array may only be our view of the user's tensor.
        kind = "an array" if isinstance(value, np.ndarray) else type(value).__name__
        return f"{kind} of dtype {value.dtype} and shape {tuple(value.shape)}"
    return type(value).__name__


def not_an_array(value: Any) -> Exception:
    message = f"{WANTED}; got {describe(value)}"
    if isinstance(value, str) or hasattr(value, "__fspath__") or hasattr(value, "read"):
        message += "; load a file with load_image_file, or its contents with load_image_bytes"
    elif hasattr(value, "shape"):
        message += "; convert it with numpy.asarray(image)"
    return TypeError(message)


def wrong_type(value: Any) -> Exception:
    start = f"{WANTED}; got {describe(value)}; scale its values to 0..255, and then use"
    if isinstance(value, np.ndarray):
        return ValueError(f"{start} array.astype(numpy.uint8)")
    if not hasattr(value, "requires_grad"):
        return TypeError(f'{start} array.astype("uint8")')
    detach = ".detach()" if value.requires_grad else ""
    return TypeError(f"{start} tensor{detach}.round().clamp(0, 255).to(torch.uint8)")


def unreadable(value: Any, error: Exception) -> Exception:
    """The error for an array that its library did not hand over."""
    # PyTorch refuses a tensor that requires a gradient, and NumPy one of bfloat16.
    if isinstance(error, NotBytesError) or "float" in str(getattr(value, "dtype", "")):
        return wrong_type(value)
    fix = "make it a dense array on the host or on an NVIDIA GPU, as with tensor.cpu()"
    return TypeError(f"{describe(value)} cannot be read: {error}; {fix}")
