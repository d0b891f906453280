"""One picture in every format, and a tiny detector that tells whether two images have the same pixels."""

from typing import Any

import faceloc
import numpy as np
from conftest import FIXTURES
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

WIDTH = 76
HEIGHT = 86
KEYPOINTS = [[(22, 30), (54, 31), (38, 48), (25, 64), (51, 65)]]
BOX = (4, 70, 80, 6)


def tiny_detector(device: str = "cpu") -> faceloc.Detector:
    weights = FIXTURES / "onnx/narrow_scrfd.onnx"
    encoder = FIXTURES / "tiny_encoder.onnx"
    return faceloc.Detector(weights=weights, encoder=encoder, threshold=0.5, det_size=(96, 96), device=device)


def summary(faces: list[faceloc.Face]) -> list[Any]:
    assert faces
    return [(face, face.embedding.tolist()) for face in faces]


def as_yuv(rgb: Bytes) -> tuple[Bytes, Bytes, Bytes]:
    """BT.601 in limited range, with one U and V for each square of four pixels."""
    matrix = np.array([[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]])
    y, u, v = (rgb @ matrix.T + (16, 128, 128)).round().astype(np.uint8).transpose(2, 0, 1)
    return y.copy(), u[::2, ::2].copy(), v[::2, ::2].copy()


def as_opencv_converts(y: Bytes, u: Bytes, v: Bytes) -> Bytes:
    """The sums of cvtColor, which are in 20-bit fixed point."""
    height, width = y.shape
    luma = (y.astype(int) - 16).clip(min=0) * 1220542 + (1 << 19)
    blue, red = (plane.repeat(2, 0).repeat(2, 1)[:height, :width].astype(int) - 128 for plane in (u, v))
    sums = [luma + 1673527 * red, luma - 852492 * red - 409993 * blue, luma + 2116026 * blue]
    return (np.dstack(sums) >> 20).clip(0, 255).astype(np.uint8)


Y, U, V = as_yuv(faceloc.load_image_file(FIXTURES / "face.png")[:HEIGHT, :WIDTH])
UV = np.dstack([U, V])
RGB = as_opencv_converts(Y, U, V)
ALPHA = np.arange(WIDTH * HEIGHT).astype(np.uint8).reshape(HEIGHT, WIDTH)

# All of these are the picture RGB.
ARRAYS = {
    "rgb": RGB,
    "bgr": RGB[:, :, ::-1].copy(),
    "rgba": np.dstack([RGB, ALPHA]),
    "bgra": np.dstack([RGB[:, :, ::-1], ALPHA]),
    "chw": RGB.transpose(2, 0, 1).copy(),
    "nv12": np.vstack([Y, UV.reshape(-1, WIDTH)]),
    "i420": np.concatenate([Y, U, V], axis=None).reshape(-1, WIDTH),
    "yuyv": np.dstack([Y, UV.reshape(-1, WIDTH).repeat(2, 0)]),
}
PLANES = {"nv12": (Y, UV), "i420": (Y, U, V), "chw": tuple(ARRAYS["chw"])}


def padded(array: Bytes, columns: int = 6) -> Bytes:
    """The array with more columns after its own."""
    return np.pad(array, [(0, 0), (0, columns), (0, 0)][: array.ndim], constant_values=99)


def views_read_in_place() -> dict[str, Bytes]:
    """Views of the picture, none of which is a plain array."""
    return {
        "padded rows": padded(RGB)[:, :WIDTH],
        "rows that run upward": RGB[::-1].copy()[::-1],
        "reversed channels": ARRAYS["bgr"][:, :, ::-1],
        "the colours of RGBA": ARRAYS["rgba"][:, :, :3],
        "the colours of BGRA": ARRAYS["bgra"][:, :, 2::-1],
        "channels moved last": ARRAYS["chw"].transpose(1, 2, 0),
        "channels moved first": RGB.transpose(2, 0, 1),
        "planes of blue, green and red": ARRAYS["chw"][::-1].copy()[::-1],
        "all at once": padded(ARRAYS["bgra"][::-1])[::-1, :WIDTH, 2::-1],
    }


class HostTensor:
    """Another library's array on the host, which has nothing but DLPack."""

    def __init__(self, array: NDArray[Any], device_type: int = 1) -> None:
        self.array = array
        self.device_type = device_type

    def __dlpack__(self, **keywords: Any) -> Any:
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device_type, 0
