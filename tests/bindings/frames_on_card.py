"""Frames in the memory of a simulated card. test_frames.py runs this with that driver and two cards."""

import ctypes
import gc
import re
import sys
import weakref
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any

import faceloc
import numpy as np
import pytest
from faceloc import Frame
from faceloc._arrays import as_pixels
from frames import (
    ARRAYS,
    BOX,
    HEIGHT,
    KEYPOINTS,
    PLANES,
    RGB,
    UV,
    WIDTH,
    Bytes,
    Y,
    padded,
    summary,
    tiny_detector,
    views_read_in_place,
)

DRIVER = ctypes.CDLL("libcuda.so.1")
DRIVER.simTake.restype = c_int64
SIDE_STREAM = 0x5000
CUDA, MANAGED = 2, 13

# The CPU reads a card's frame through the same description, and is much faster than the simulator.
ON_CPU = tiny_detector()
ON_CARD = tiny_detector("cuda:0")
EXPECTED = summary(ON_CPU.detect(RGB, 0))
EXPECTED_ON_CARD = summary(ON_CARD.detect(RGB, 0))

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
Deleter = ctypes.CFUNCTYPE(None, c_void_p)


class DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class Legacy(ctypes.Structure):
    _fields_ = [("tensor", DLTensor), ("manager", c_void_p), ("deleter", Deleter)]


class Versioned(ctypes.Structure):
    _fields_ = [
        ("version", c_uint32 * 2),
        ("manager", c_void_p),
        ("deleter", Deleter),
        ("flags", c_uint64),
        ("tensor", DLTensor),
    ]


def uploaded(view: Bytes, card: int = 0, is_primary: bool = True) -> Bytes:
    """The same view of a copy in the card's memory, which the simulator lets the host read."""
    context, address = c_void_p(), c_void_p()
    if is_primary:
        DRIVER.cuDevicePrimaryCtxRetain(byref(context), card)
        DRIVER.cuCtxPushCurrent_v2(context)
    else:
        DRIVER.cuCtxCreate_v2(byref(context), 0, card)
    whole = view if view.base is None else view.base
    assert DRIVER.cuMemAlloc_v2(byref(address), c_size_t(whole.nbytes)) == 0
    DRIVER.cuCtxPopCurrent_v2(None)
    ctypes.memmove(address, whole.ctypes.data, whole.nbytes)
    memory = (c_uint8 * whole.nbytes).from_address(address.value)
    return np.ndarray(view.shape, view.dtype, memory, view.ctypes.data - whole.ctypes.data, view.strides)


def written_late(array: Bytes, stream: int) -> Bytes:
    """An array that is black until something waits for the stream."""
    late = uploaded(np.zeros_like(array))
    DRIVER.simQueueCopy(c_void_p(late.ctypes.data), array.tobytes(), c_size_t(array.size), c_void_p(stream))
    return late


class Interface:
    """An array that has nothing but `__cuda_array_interface__`."""

    def __init__(self, array: Bytes, **entries: Any) -> None:
        self.__cuda_array_interface__ = array.__array_interface__ | {"version": 3, "stream": None} | entries


class Dlpack:
    """An array that has nothing but DLPack 1. It counts the tensors that have not been given back."""

    def __init__(self, array: Bytes, device_type: int = CUDA, major: int = 1) -> None:
        self.array = array
        self.device = (device_type, 0)
        self.major = major
        self.lent = 0
        self.deleter = Deleter(self.take_back)
        self.structs: list[Any] = []

    def take_back(self, _: int) -> None:
        self.lent -= 1

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, *, stream: int, max_version: tuple[int, int]) -> Any:
        assert stream == 1 and max_version[0] == 1
        return self.capsule(Versioned((self.major, 0), None, self.deleter, 1, self.tensor()), b"dltensor_versioned")

    def tensor(self) -> DLTensor:
        array = self.array
        numbers = c_int64 * array.ndim
        strides = None if array.flags.c_contiguous else numbers(*array.strides)
        code = 1 if array.dtype == np.uint8 else 2
        return DLTensor(array.ctypes.data - 7, self.device, array.ndim, code, 8, 1, numbers(*array.shape), strides, 7)

    def capsule(self, managed: Any, name: bytes) -> Any:
        self.lent += 1
        self.last_capsule = new_capsule(ctypes.addressof(managed), name, None)
        self.structs.append(managed)
        return self.last_capsule


class LegacyDlpack(Dlpack):
    def __dlpack__(self, *, stream: int) -> Any:
        assert stream == 1
        return self.capsule(Legacy(self.tensor(), None, self.deleter), b"dltensor")


class TorchTensor:
    """The attributes that faceloc reads of a PyTorch tensor on a card."""

    is_cuda = True
    requires_grad = False

    def __init__(self, array: Bytes) -> None:
        self.dtype = sys.intern(f"torch.{array.dtype}")
        self.shape = array.shape
        self.stride = lambda: array.strides
        self.data_ptr = lambda: array.ctypes.data
        self.get_device = lambda: 0

    def __dlpack__(self, **keywords: Any) -> Any:
        raise BufferError("PyTorch exports only the tensors of its current card")


@pytest.fixture(autouse=True)
def torch(monkeypatch: pytest.MonkeyPatch) -> None:
    cuda = SimpleNamespace(current_stream=lambda card: SimpleNamespace(cuda_stream=SIDE_STREAM))
    version = SimpleNamespace(hip=None)
    module = SimpleNamespace(Tensor=TorchTensor, uint8=sys.intern("torch.uint8"), cuda=cuda, version=version)
    monkeypatch.setitem(sys.modules, "torch", module)


KINDS = [Interface, Dlpack, LegacyDlpack, TorchTensor]


def seen(image: Any) -> list[Any]:
    return summary(ON_CPU.detect(image, 0))


def refused(words: str) -> Any:
    return pytest.raises((ValueError, TypeError), match=re.escape(words))


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_and_view(kind: Any) -> None:
    for order, array in ARRAYS.items():
        assert seen(Frame(kind(uploaded(array)), order)) == EXPECTED, order
        assert seen(Frame(kind(uploaded(array.reshape(-1))), order, width=WIDTH, height=HEIGHT)) == EXPECTED, order
    for order, planes in PLANES.items():
        upward = tuple(kind(uploaded(plane[::-1].copy())) for plane in planes)
        assert seen(Frame(upward, order, bottom_up=True)) == EXPECTED, order
    for name, view in views_read_in_place().items():
        assert seen(kind(uploaded(view))) == EXPECTED, name
    assert seen(Frame(kind(uploaded(padded(ARRAYS["nv12"])[:, :WIDTH])), "nv12")) == EXPECTED


def test_the_card_reads_a_frame_where_it_is() -> None:
    for order in ("nv12", "chw"):
        frame = Frame(Dlpack(uploaded(ARRAYS[order]), MANAGED), order)
        DRIVER.simTake(b"read")
        assert summary(ON_CARD.detect(frame, 0)) == EXPECTED_ON_CARD
        assert DRIVER.simTake(b"read") == 0
    assert seen(frame) == EXPECTED and DRIVER.simTake(b"read") == RGB.size


def test_landmarks_encodings_and_chips() -> None:
    def results(image: Any) -> list[Any]:
        landmarks = faceloc.face_landmarks(image, [BOX], "small")
        return [landmarks, faceloc.face_encodings(image, [BOX]), ON_CPU.keypoint_chips(image, KEYPOINTS)]

    np.testing.assert_equal(results(Frame(Dlpack(uploaded(ARRAYS["yuyv"])), "yuyv")), results(RGB))


def test_the_producers_stream_is_waited_for() -> None:
    version_2 = Interface(written_late(RGB, 0), version=2)
    del version_2.__cuda_array_interface__["stream"]
    assert seen(version_2) == EXPECTED
    assert seen(Interface(written_late(RGB, 0), stream=1)) == EXPECTED
    assert seen(Dlpack(written_late(RGB, 0))) == EXPECTED
    assert seen(TorchTensor(written_late(RGB, SIDE_STREAM))) == EXPECTED
    late = Interface(written_late(RGB, SIDE_STREAM), stream=SIDE_STREAM)
    assert summary(ON_CARD.detect(late, 0)) == EXPECTED_ON_CARD
    # Without a stream nothing is waited for, which shows that the others were.
    assert not ON_CPU.keypoint_chips(Interface(written_late(RGB, SIDE_STREAM)), KEYPOINTS)[0].any()


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_is_one_tensor(kind: Any) -> None:
    batch = np.stack([RGB, RGB ^ 4])
    expected = list(map(seen, batch))
    planes = kind(uploaded(batch.transpose(0, 3, 1, 2).copy()))
    mixed = [kind(uploaded(RGB)), batch[1]]
    for given in (kind(uploaded(batch)), planes, Frame(planes, "chw"), mixed):
        assert list(map(summary, ON_CPU.batch_detect(given, 0))) == expected


def test_an_iterator_may_refill_one_buffer() -> None:
    chip = ON_CPU.keypoint_chips(RGB, KEYPOINTS)[0]
    contents = [chip, 255 - chip, chip[::-1]]
    buffer = uploaded(np.zeros_like(chip))

    def decoder() -> Any:
        for array in contents:
            buffer[:] = array
            yield Interface(buffer)

    assert ON_CPU.batch_detect(decoder(), 0) == ON_CPU.batch_detect(contents, 0)
    np.testing.assert_equal(ON_CPU.chip_embeddings(decoder()), ON_CPU.chip_embeddings(contents))
    boxes = [[BOX]] * 3
    expected = ON_CPU.batch_face_embeddings(contents, boxes)
    np.testing.assert_equal(ON_CPU.batch_face_embeddings(decoder(), boxes), expected)


@pytest.mark.parametrize("kind", [Dlpack, LegacyDlpack])
def test_a_tensor_is_given_back_once(kind: Any) -> None:
    tensor = kind(uploaded(RGB))
    assert seen(tensor) == EXPECTED
    assert (len(tensor.structs), tensor.lent) == (1, 0) and '"used_dltensor' in repr(tensor.last_capsule)

    for wrong in (kind(uploaded(RGB.astype(np.float32))), kind(uploaded(Y[0]))):
        with pytest.raises((ValueError, TypeError)):
            ON_CPU.detect(wrong)
        gc.collect()
        assert (len(wrong.structs), wrong.lent) == (1, 0)


def test_the_producer_lives_for_the_call_and_no_longer() -> None:
    producer = Interface(uploaded(RGB))
    alive = weakref.ref(producer)
    pixels = as_pixels(producer)
    del producer
    assert alive() is not None
    del pixels
    assert alive() is None


def test_a_frame_may_not_reach_across_a_gap_into_another_allocation() -> None:
    lower, upper = sorted([uploaded(RGB), uploaded(RGB)], key=lambda array: array.ctypes.data)
    two_rows = Interface(lower, shape=(2, WIDTH, 3), strides=(upper.ctypes.data - lower.ctypes.data, 3, 1))
    with refused("not in a GPU's memory"):
        ON_CARD.detect(two_rows, 0)


def test_what_cannot_be_read_is_told_what_to_do() -> None:
    array = uploaded(RGB)
    floats = uploaded(RGB.astype(np.float32))
    for image, words in [
        (Interface(uploaded(RGB, card=1)), "the frame is in the memory of cuda:1, and faceloc runs on cuda:0"),
        (Interface(uploaded(RGB, is_primary=False)), "primary context"),
        (Interface(RGB), "not in a GPU's memory"),
        (Interface(array, shape=(9000, WIDTH, 3)), "not in a GPU's memory"),
        (Interface(array, strides=(1 << 62, 3, 1)), "stride"),
        (Interface(array, strides=(-(1 << 63), 3, 1)), "copy it first"),
        (Interface(array, strides=(3, 1)), "strides (3, 1)"),
        (Interface(array, shape=(-1, WIDTH, 3)), "shape (-1, 76, 3)"),
        (Interface(array, mask=array), "mask"),
        (Interface(array[:, ::2]), "tensor.contiguous()"),
        (Interface(array[:, ::-1]), "tensor.contiguous()"),
        (Interface(floats), 'astype("uint8")'),
        (Dlpack(floats), 'astype("uint8")'),
        (TorchTensor(floats), "to(torch.uint8)"),
        (Dlpack(array, major=2), "version 2 of DLPack"),
        (Frame((Interface(uploaded(Y)), UV), "nv12"), "some planes of the Frame are on the host"),
        (Frame((Interface(uploaded(Y), stream=1), TorchTensor(uploaded(UV))), "nv12"), "different CUDA streams"),
        (Frame(Interface(uploaded(padded(ARRAYS["i420"])[:, :WIDTH])), "i420"), "give the three planes"),
        (Frame(Interface(uploaded(Y.reshape(-1))), "nv12", width=WIDTH, height=HEIGHT), "do not fit"),
    ]:
        with refused(words):
            ON_CARD.detect(image, 0)
    assert summary(ON_CARD.detect(Interface(array), 0)) == EXPECTED_ON_CARD
