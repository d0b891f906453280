#!/usr/bin/env python3
"""Checks on a real card that the tensors of PyTorch, CuPy and JAX give the results of the same frames on the host.

It imports faceloc from PYTHONPATH. FACELOC_MODEL_DIR has to hold YuNet, SCRFD, SFace, the CNN, dlib's encoder and its 5
landmarks. The exit code is 1 if any check failed.
"""

import os
import sys
import time
import timeit
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import faceloc
import jax
import numpy as np
import torch
from faceloc import Frame
from faceloc._arrays import as_pixels
from numpy.typing import NDArray

# JAX would otherwise take most of the card's memory when it makes its first array.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

PHOTO = faceloc.load_image_file(Path(__file__).resolve().parents[2] / "samples/astronaut.jpg")[:400, :480].copy()

# A kernel that spins for this many cycles holds its stream up for about a tenth of a second.
DELAY_CYCLES = 200_000_000

YUNET = faceloc.Detector(model="yunet", encoder="sface", device="cuda")
SCRFD = faceloc.Detector(model="scrfd", encoder="sface", device="cuda")
CNN = faceloc.Detector(model="cnn", device="cuda")


class OnlyDlpack:
    """Hides all of a tensor but DLPack."""

    def __init__(self, tensor: Any) -> None:
        self.__dlpack__ = tensor.__dlpack__
        self.__dlpack_device__ = tensor.__dlpack_device__


class OnlyInterface:
    """Hides all of an array but `__cuda_array_interface__`."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__


def to_torch(array: NDArray[np.uint8]) -> Any:
    return torch.from_numpy(array).cuda()


def to_managed(array: NDArray[np.uint8]) -> Any:
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        return cupy.asarray(array)


PRODUCERS: dict[str, Callable[[NDArray[np.uint8]], Any]] = {
    "PyTorch": to_torch,
    "PyTorch by DLPack": lambda array: OnlyDlpack(to_torch(array)),
    "PyTorch by its interface": lambda array: OnlyInterface(to_torch(array)),
    "PyTorch on the host": torch.from_numpy,
    "PyTorch pinned": lambda array: torch.from_numpy(array).pin_memory(),
    "CuPy": cupy.asarray,
    "CuPy by its interface": lambda array: OnlyInterface(cupy.asarray(array)),
    "CuPy managed": to_managed,
    "JAX": lambda array: jax.device_put(array, jax.devices("gpu")[0]),
}


def in_each_format(rgb: NDArray[np.uint8]) -> dict[str, NDArray[np.uint8]]:
    width = rgb.shape[1]
    matrix = np.array([[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]])
    yuv = (rgb @ matrix.T + (16, 128, 128)).round().astype(np.uint8)
    y = yuv[:, :, 0]
    uv = yuv[::2, ::2, 1:]
    arrays = {
        "rgb": rgb,
        "bgr": rgb[:, :, ::-1],
        "rgba": np.dstack([rgb, y]),
        "bgra": np.dstack([rgb[:, :, ::-1], y]),
        "gray": y,
        "chw": rgb.transpose(2, 0, 1),
        "nv12": np.vstack([y, uv.reshape(-1, width)]),
        "i420": np.concatenate([y, uv[:, :, 0], uv[:, :, 1]], axis=None).reshape(-1, width),
        "yuyv": np.dstack([y, yuv[:, ::2, 1:].reshape(-1, width)]),
    }
    return {order: np.ascontiguousarray(array) for order, array in arrays.items()}


def results(image: Any) -> list[Any]:
    """The faces of each detector, their embeddings, and dlib's landmarks and encodings."""
    with_embeddings = YUNET.detect(image, 0) + SCRFD.detect(image, 0)
    boxes = CNN.detect(image, 0)
    assert len(with_embeddings) >= 2 and boxes, "a detector finds no face"
    embeddings = [face.embedding for face in with_embeddings]
    landmarks = CNN.face_landmarks(image, boxes, "small")
    return [with_embeddings, boxes, landmarks, embeddings, CNN.face_encodings(image, boxes)]


FORMATS = in_each_format(PHOTO)
EXPECTED = {order: results(Frame(array, order)) for order, array in FORMATS.items()}


def check_same(image: Any, order: str, what: str) -> None:
    np.testing.assert_equal(results(image), EXPECTED[order], err_msg=what)


def each_format(producer: str) -> None:
    for order, array in FORMATS.items():
        check_same(Frame(PRODUCERS[producer](array), order), order, order)


def views() -> None:
    padded = np.pad(PHOTO, [(3, 4), (5, 6), (0, 0)])
    check_same(to_torch(padded)[3:-4, 5:-6], "rgb", "a crop")
    check_same(to_torch(PHOTO).permute(2, 0, 1), "rgb", "channels moved first")
    check_same(to_torch(FORMATS["chw"]).permute(1, 2, 0), "rgb", "channels moved last")
    check_same(cupy.asarray(FORMATS["bgra"][::-1].copy())[::-1, :, 2::-1], "rgb", "flipped and reversed")
    planes = np.split(FORMATS["nv12"], [len(PHOTO)])
    upward = tuple(to_torch(plane[::-1].copy()) for plane in planes)
    check_same(Frame(upward, "nv12", bottom_up=True), "nv12", "planes apart and upward")


def written_late(wrap: Callable[[Any], Any], library: str) -> None:
    """The frame is still black when the call starts."""
    source = to_torch(PHOTO)
    tensor = torch.zeros_like(source)
    array = cupy.asarray(tensor) if library == "CuPy" else tensor
    torch.cuda.synchronize()
    side = torch.cuda.Stream()
    with torch.cuda.stream(side), cupy.cuda.ExternalStream(side.cuda_stream):
        torch.cuda._sleep(DELAY_CYCLES)
        tensor.copy_(source, non_blocking=True)
        assert not side.query(), "the frame was written too soon to show anything"
        faces = YUNET.detect(wrap(array), 0)
    assert faces == YUNET.detect(PHOTO, 0), faces


def batches() -> None:
    images = np.stack([PHOTO, PHOTO[:, ::-1], PHOTO // 2])
    expected = YUNET.batch_detect(images, 0)
    assert all(expected)
    tensor = to_torch(images)
    planes = tensor.permute(0, 3, 1, 2).contiguous()
    for batch in (tensor, planes, Frame(planes, "chw"), list(planes), cupy.asarray(images)):
        found = YUNET.batch_detect(batch, 0)
        assert found == expected, found
        np.testing.assert_equal([faces[0].embedding for faces in found], [faces[0].embedding for faces in expected])
    buffer = torch.empty_like(tensor[0])
    refilled = YUNET.batch_detect((buffer.copy_(image) for image in tensor), 0)
    assert refilled == [YUNET.detect(image, 0) for image in images], refilled


def refusals() -> None:
    tensor = to_torch(PHOTO)
    for image, words in [
        (tensor.float(), "to(torch.uint8)"),
        (tensor.float().requires_grad_(), "detach()"),
        (cupy.asarray(PHOTO.astype(np.float32)), 'astype("uint8")'),
        (tensor[:, ::2], "contiguous()"),
    ]:
        try:
            YUNET.detect(image, 0)
        except (TypeError, ValueError) as error:
            assert words in str(error), error
        else:
            raise AssertionError(f"nothing was refused with {words}")


def memory_is_given_back() -> None:
    before = torch.cuda.memory_allocated()
    for _ in range(3):
        YUNET.detect(OnlyDlpack(to_torch(PHOTO)), 0)
    assert torch.cuda.memory_allocated() <= before


def pytorch_still_works() -> None:
    assert (torch.arange(1000, device="cuda") * 2).sum().item() == 999_000
    torch.cuda.synchronize()
    assert all(detector.backend.device.startswith("cuda") for detector in (YUNET, SCRFD, CNN))


def print_overheads() -> None:
    for name, upload in PRODUCERS.items():
        image = upload(PHOTO)
        seconds = min(timeit.repeat(partial(as_pixels, image), number=100, repeat=3)) / 100
        print(f"describing a tensor of {name} takes {seconds * 1e6:.1f} µs")


def main() -> int:
    checks: dict[str, Callable[[], None]] = {f"each format in {name}": partial(each_format, name) for name in PRODUCERS}
    for library in ("PyTorch", "CuPy"):
        checks[f"written late in {library}"] = partial(written_late, lambda array: array, library)
    checks["written late in PyTorch by DLPack"] = partial(written_late, OnlyDlpack, "PyTorch")
    checks["written late in CuPy by its interface"] = partial(written_late, OnlyInterface, "CuPy")
    for function in (views, batches, refusals, memory_is_given_back, pytorch_still_works, print_overheads):
        checks[function.__name__.replace("_", " ")] = function

    failures = 0
    for name, check in checks.items():
        start = time.perf_counter()
        try:
            check()
            print(f"ok      {name} ({time.perf_counter() - start:.1f} s)")
        except Exception:
            failures += 1
            print(f"FAILED  {name}\n{traceback.format_exc()}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
