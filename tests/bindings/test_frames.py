"""A frame of any format, in any library's array, gives the faces of its RGB conversion."""

import ctypes
import mmap
import pickle
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

import faceloc
import numpy as np
import pytest
from conftest import compiled, run
from faceloc import Frame
from frames import (
    ARRAYS,
    BOX,
    HEIGHT,
    KEYPOINTS,
    PLANES,
    RGB,
    UV,
    WIDTH,
    HostTensor,
    U,
    V,
    Y,
    as_opencv_converts,
    padded,
    summary,
    tiny_detector,
    views_read_in_place,
)

HERE = Path(__file__).parent
SIZE = {"width": WIDTH, "height": HEIGHT}
DETECTOR = tiny_detector()
TWO_CARDS = {"SIM_CARDS": "GeForce GTX 1080,6,1,8192;GeForce GTX 1080,6,1,8192"}


def seen(image: Any) -> list[Any]:
    return summary(DETECTOR.detect(image, 0))


def seen_in_batch(images: Any) -> list[Any]:
    return list(map(summary, DETECTOR.batch_detect(images, 0)))


EXPECTED = seen(RGB)


def test_the_detector_notices_one_changed_colour() -> None:
    assert seen(ARRAYS["bgr"]) != EXPECTED and seen(Frame((Y, V, U), "i420")) != EXPECTED


@pytest.mark.parametrize("order", ARRAYS)
def test_each_format_in_each_kind_of_array(order: str) -> None:
    array = ARRAYS[order]
    for given in (array, np.asfortranarray(array), HostTensor(array), HostTensor(array, 3), memoryview(array)):
        assert seen(Frame(given, order)) == EXPECTED
    assert seen(pickle.loads(pickle.dumps(Frame(array, order, **SIZE)))) == EXPECTED

    with mmap.mmap(-1, array.size + 100) as mapped:
        mapped.write(array.tobytes())
        characters = ctypes.create_string_buffer(array.tobytes())
        for flat in (array.tobytes(), bytearray(array), mapped, characters, array.reshape(1, -1)):
            assert seen(Frame(flat, order, **SIZE)) == EXPECTED


@pytest.mark.parametrize("order", ["nv12", "chw", "bgra"])
def test_every_call_takes_a_frame(order: str) -> None:
    def results(image: Any) -> list[Any]:
        return [
            faceloc.face_locations(image, 0),
            faceloc.batch_face_locations([image], 0),
            faceloc.face_landmarks(image, model="small"),
            faceloc.face_encodings(image),
            faceloc.batch_face_encodings([image], [[BOX]]),
            DETECTOR.face_landmarks(image, [BOX], "small"),
            DETECTOR.face_encodings(image, [BOX]),
            DETECTOR.face_embeddings(image, [BOX]),
            DETECTOR.keypoint_embeddings(image, KEYPOINTS),
            DETECTOR.keypoint_chips(image, KEYPOINTS),
        ]

    expected = results(RGB)
    assert all(expected)
    np.testing.assert_equal(results(Frame(ARRAYS[order], order)), expected)


def test_other_shapes_of_a_format() -> None:
    assert seen(Frame(ARRAYS["yuyv"].reshape(HEIGHT, -1), "yuyv")) == EXPECTED
    assert seen(Frame(ARRAYS["nv12"][:, :, None], "nv12")) == EXPECTED
    assert seen(Frame((Y, UV.reshape(-1, WIDTH)), "nv12")) == EXPECTED
    assert seen(Frame(ARRAYS["bgr"].transpose(2, 0, 1).copy(), "bgr")) == EXPECTED
    assert seen(Frame(Y, "gray")) == seen(Y[None]) == seen(np.dstack([Y] * 3))
    for bare in (ARRAYS["chw"], HostTensor(ARRAYS["chw"]), memoryview(RGB), ARRAYS["rgba"].transpose(2, 0, 1).copy()):
        assert seen(bare) == EXPECTED


@pytest.mark.parametrize("order", PLANES)
def test_planes_that_lie_apart(order: str) -> None:
    planes = PLANES[order]
    assert seen(Frame(planes, order)) == EXPECTED
    upward = tuple(plane[::-1].copy() for plane in planes)
    assert seen(Frame(upward, order, bottom_up=True)) == EXPECTED
    assert seen(Frame(tuple(plane[::-1] for plane in planes), order, bottom_up=True)) == EXPECTED
    assert seen(Frame((upward[0][::-1], *planes[1:]), order)) == EXPECTED

    wide = list(map(padded, planes))
    strides = [plane.strides[0] for plane in wide]
    assert seen(Frame([plane.tobytes() for plane in wide], order, stride=strides, **SIZE)) == EXPECTED


def test_padded_rows() -> None:
    for order in ("bgr", "nv12", "yuyv"):
        wide = padded(ARRAYS[order])
        assert seen(Frame(wide.tobytes(), order, stride=wide.strides[0], **SIZE)) == EXPECTED
        assert seen(Frame(wide[:, :WIDTH], order)) == EXPECTED
    as_decoded = padded(Y).tobytes() + padded(U, 3).tobytes() + padded(V, 3).tobytes()
    assert seen(Frame(as_decoded, "i420", stride=WIDTH + 6, **SIZE)) == EXPECTED
    assert seen(Frame(padded(ARRAYS["i420"])[:, :WIDTH], "i420")) == EXPECTED


def test_a_buffer_may_go_on_to_the_end_of_its_page() -> None:
    for order in ("bgr", "nv12", "yuyv"):
        frame = ARRAYS[order].tobytes()
        assert seen(Frame(frame + bytes(-len(frame) % 4096), order, **SIZE)) == EXPECTED


@pytest.mark.parametrize("order", ["nv12", "i420"])
@pytest.mark.parametrize(("width", "height"), [(640, 427), (254, 85), (21, 126), (4, 1)])
def test_a_frames_own_bytes_are_never_taken_for_padding(order: str, width: int, height: int) -> None:
    luma = np.zeros((height, width), np.uint8)
    chroma = np.zeros(((height + 1) // 2, (width + 1) // 2), np.uint8)
    flat = Frame(bytes(luma.size + 2 * chroma.size), order, width=width, height=height)
    assert seen(flat) == seen(Frame((luma, chroma, chroma), "i420"))


def test_an_odd_last_row_and_column_have_their_own_colour() -> None:
    y = Y[:-1, :-1]
    expected = seen(as_opencv_converts(y, U, V))
    assert seen(Frame((y, UV), "nv12")) == seen(Frame((y, U, V), "i420")) == expected
    assert seen(Frame(y.tobytes() + UV.tobytes(), "nv12", width=WIDTH - 1, height=HEIGHT - 1)) == expected


def test_the_colour_space_is_used() -> None:
    u, v = (plane.repeat(2, 0).repeat(2, 1) - 128.0 for plane in (U, V))
    full_709 = np.dstack([Y + 1.5748 * v, Y - 0.1873 * u - 0.4681 * v, Y + 1.8556 * u]).round().clip(0, 255)
    frame = Frame(ARRAYS["nv12"], "nv12", color_space="bt709-full")
    chip, expected, as_601 = (DETECTOR.keypoint_chips(x, KEYPOINTS)[0] for x in (frame, full_709.astype("u1"), RGB))
    assert np.abs(chip.astype(int) - expected).max() <= 1 < np.abs(chip.astype(int) - as_601).max()


def test_views_give_the_faces_of_their_values() -> None:
    copied = {"every other column": RGB.repeat(2, 1)[:, ::2], "mirrored": RGB[:, ::-1].copy()[:, ::-1]}
    copied["the colours of ARGB"] = np.dstack([Y, RGB])[:, :, 1:]
    for name, view in (views_read_in_place() | copied).items():
        assert seen(view) == seen(HostTensor(view)) == EXPECTED, name


def test_views_and_frames_are_not_copied() -> None:
    """Memory that was never written takes no room, and a copy of it would."""
    program = textwrap.dedent("""
        import re
        import faceloc
        import numpy as np
        from faceloc import Frame
        from frames import KEYPOINTS, HostTensor, tiny_detector

        def peak_after(image):
            detector.keypoint_chips(image, KEYPOINTS)
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10

        detector = tiny_detector()
        three, four, planes, yuv = (
            np.zeros(shape, np.uint8) for shape in [(6000, 6000, 3), (6000, 6000, 4), (3, 6000, 6000), (9000, 6000)]
        )
        start = peak_after(three[:9, :9])
        views = [three[5:, 7:], three[::-1, :, ::-1], four[9:, 9:, 2::-1], planes[:, 3:, 3:], HostTensor(planes)]
        views += [Frame(four[::-1, 5:], "bgra"), Frame(yuv, "nv12"), Frame(yuv, "i420"), Frame(yuv, "yuyv")]
        views += [Frame(memoryview(yuv).cast("B"), "nv12", width=5000, height=6000, stride=6000)]
        print(max(map(peak_after, views)) - start, peak_after(three[:, ::-1]) - start)
    """)
    in_place, copied = map(
        int, run(sys.executable, "-c", f"import sys; sys.path[0] = {str(HERE)!r}{program}").stdout.split()
    )
    assert in_place < 15 and copied > 80


@pytest.mark.parametrize("order", ARRAYS)
def test_a_frame_with_one_more_axis_is_a_batch(order: str) -> None:
    other = ARRAYS[order] ^ 4
    batch = np.stack([ARRAYS[order], other])
    expected = [EXPECTED, seen(Frame(other, order))]
    assert seen_in_batch(Frame(batch, order)) == seen_in_batch(Frame(HostTensor(batch), order)) == expected
    assert seen_in_batch(Frame(batch.reshape(2, -1), order, **SIZE)) == expected
    if order in ("rgb", "chw"):
        assert seen_in_batch(batch) == seen_in_batch(HostTensor(batch)) == seen_in_batch(memoryview(batch)) == expected
    if order in PLANES:
        assert seen_in_batch(Frame(tuple(np.stack([plane] * 2) for plane in PLANES[order]), order)) == [EXPECTED] * 2
    with pytest.raises(ValueError, match=re.escape("given as [frame]")):
        DETECTOR.batch_detect(Frame(ARRAYS[order], order))


def test_an_iterator_may_refill_one_frame() -> None:
    contents = [ARRAYS["nv12"], ARRAYS["nv12"] ^ 4]
    buffer = bytearray(contents[0].size)
    frame = Frame(buffer, "nv12", **SIZE)

    def camera() -> Any:
        for array in contents:
            buffer[:] = array.tobytes()
            yield frame

    assert seen_in_batch(camera()) == [seen(Frame(array, "nv12")) for array in contents]


@pytest.mark.parametrize(
    ("array", "order", "keywords", "words"),
    [
        (RGB, "yuv", {}, "nv12"),
        (RGB, "rgb", {"color_space": "srgb"}, "bt709"),
        (RGB, "bgra", {}, "(height, width, 4); got an array of dtype uint8 and shape (86, 76, 3)"),
        (RGB, "chw", {}, "(3, height, width)"),
        (RGB, "gray", {}, "(height, width)"),
        (RGB, "nv12", {}, "(height * 3 / 2, width)"),
        (Y, "i420", {}, "(height * 3 / 2, width)"),
        (ARRAYS["nv12"][:, 1:], "nv12", {}, "even height and width"),
        (Y[:, 2:], "yuyv", {}, "even width"),
        (Y / 255, "gray", {}, "astype"),
        (None, "rgb", {}, "got NoneType"),
        ((Y, U, V), "nv12", {}, "the number of planes is 3"),
        ((Y, U), "nv12", {}, "has the shape (43, 76) or (43, 38, 2)"),
        ((RGB, U, V), "i420", {}, "plane 0"),
        ((b"a", b"b"), "nv12", {}, "needs a width and a height"),
        (b"abc", "rgb", {}, "needs a width and a height"),
        (b"abc", "rgb", {"width": 1}, "both a width and a height"),
        (b"abc", "rgb", {"width": -1, "height": -1}, "positive"),
        (b"abc", "rgb", {"width": 1 << 70, "height": 1}, "do not fit"),
        (ARRAYS["i420"].tobytes()[1:], "i420", SIZE, "plane 2 of 76×86"),
        (RGB.tobytes(), "rgb", {"stride": WIDTH, **SIZE}, "do not fit"),
        (RGB.tobytes(), "rgb", {"stride": -3 * WIDTH, **SIZE}, "do not fit"),
        (RGB.tobytes(), "i420", {"stride": (80, 40), **SIZE}, "there are 2 strides"),
        (padded(RGB).tobytes(), "rgb", SIZE, "give the stride, which may be 246"),
        (padded(ARRAYS["nv12"]).tobytes(), "nv12", SIZE, "give the stride, which may be 82"),
        (ARRAYS["rgba"].tobytes(), "rgb", SIZE, "if the format is right"),
        (bytes(WIDTH * 96 * 3 // 2), "i420", {"stride": WIDTH, **SIZE}, "are 96 rows"),
        (padded(RGB), "rgb", SIZE, "which is 82×86 pixels"),
        (np.broadcast_to(np.uint8(0), (3 * 10**6, 10**6)), "nv12", {}, "past"),
        (np.broadcast_to(np.uint8(0), (3 * 10**6, 10**6)), "i420", {}, "this large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_frame_that_makes_no_sense(array: Any, order: str, keywords: dict[str, Any], words: str) -> None:
    with pytest.raises((ValueError, TypeError), match=re.escape(words)):
        DETECTOR.keypoint_chips(Frame(array, order, **keywords), KEYPOINTS)


def test_a_tensor_that_cannot_be_read_is_told_what_to_do() -> None:
    class Trained(HostTensor):
        dtype, shape, requires_grad = "torch.float32", RGB.shape, True

        def __dlpack__(self, **keywords: Any) -> Any:
            raise BufferError("Can't export tensors that require gradient")

    for image, words in [
        (HostTensor(RGB / 255), "scale its values to 0..255"),
        (Trained(RGB), "tensor.detach().round().clamp(0, 255).to(torch.uint8)"),
        (HostTensor(RGB, device_type=8), "only the host's memory and CUDA's; make it a dense array on the host"),
        (RGB.tobytes(), "faceloc.Frame(buffer, format, width=..., height=...)"),
    ]:
        with pytest.raises((ValueError, TypeError), match=re.escape(words)):
            DETECTOR.detect(image)


def test_frames_in_a_cards_memory(simulated_gpu: dict[str, Any]) -> None:
    """The simulated driver has to be there when the process starts."""
    done = run(sys.executable, "-m", "pytest", "-q", HERE / "frames_on_card.py", **simulated_gpu | TWO_CARDS)
    assert " passed" in done.stdout and "skipped" not in done.stdout


def test_frames_in_c(tmp_path: Path, simulated_gpu: dict[str, Any]) -> None:
    for order, array in ARRAYS.items():
        (tmp_path / order).write_bytes(array.tobytes())
    networks = [HERE.parent / "fixtures" / name for name in ("onnx/narrow_scrfd.onnx", "tiny_encoder.onnx")]
    program = compiled(HERE / "frames.c", tmp_path, libraries=["-ldl"])
    done = run(program, tmp_path, str(WIDTH), str(HEIGHT), *networks, **simulated_gpu | TWO_CARDS)
    assert done.stdout == f"{len(EXPECTED)} faces\n"
