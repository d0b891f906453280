"""Images from memory, and the tracker."""

import dataclasses
import io
import pickle

import faceloc
import numpy as np
import pytest
from conftest import FIXTURES
from PIL import Image

GROUP = FIXTURES / "group.jpg"


@pytest.fixture(scope="module")
def sideways():
    """As a phone stores it."""
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x112] = 6
    Image.open(GROUP).transpose(Image.Transpose.ROTATE_90).save(file, "JPEG", exif=exif, quality=95)
    return file.getvalue()


@pytest.mark.parametrize("min_face", [None, 110])
def test_bytes_and_streams_give_the_faces_of_their_file(sideways, tmp_path, min_face):
    (tmp_path / "a.jpg").write_bytes(sideways)
    detector = faceloc.Detector(min_face=min_face)
    expected = detector.detect_file(tmp_path / "a.jpg", 0)
    assert any(face.left < 200 < face.right and face.top < 170 < face.bottom for face in expected)
    for data in (sideways, bytearray(sideways), memoryview(sideways), np.frombuffer(sideways, np.uint8)):
        assert detector.detect_bytes(data, 0) == expected
    assert detector.detect_file(io.BytesIO(sideways), 0) == expected
    assert detector.detect_file(bytes(tmp_path / "a.jpg"), 0) == expected


def test_bytes_are_loaded_as_files_are(sideways):
    assert faceloc.load_image_bytes(sideways, orient=False).shape == (800, 450, 3)
    upright = faceloc.load_image_bytes(sideways, "L")
    assert (upright == faceloc.load_image_file(io.BytesIO(sideways), "L")).all()
    assert upright.shape == (450, 800)


def test_a_limit_on_pixels_holds_on_every_way_in(sideways):
    detector = faceloc.Detector(max_pixels=1000)
    for call in (
        lambda: faceloc.load_image_file(GROUP, max_pixels=1000),
        lambda: faceloc.load_image_file(io.BytesIO(sideways), max_pixels=1000),
        lambda: faceloc.load_image_bytes(sideways, max_pixels=1000),
        lambda: detector.detect_bytes(sideways),
        lambda: detector.detect_file(io.BytesIO(sideways)),
    ):
        with pytest.raises(faceloc.ImageError, match="past the limit of 1000"):
            call()
    with pytest.raises(ValueError, match="max_pixels"):
        faceloc.load_image_bytes(sideways, max_pixels=-1)


def test_contents_in_the_place_of_a_path_name_the_right_call(sideways):
    with pytest.raises(faceloc.ImageError, match="detect_bytes"):
        faceloc.Detector().detect_file(sideways)
    with pytest.raises(ValueError, match="load_image_bytes"):
        faceloc.load_image_file(sideways)
    with pytest.raises(TypeError):
        faceloc.Detector().detect_bytes("a.jpg")


def test_a_tracker_numbers_faces_and_can_steady_them():
    def frame(number):
        flip = 17 * (number % 2)
        points = tuple((150.0 + flip, 50.0) for _ in range(5))
        return [faceloc.Face(0, 270 + flip, 170, 100 + flip, 1.0, keypoints=points), faceloc.Face(0, 900, 90, 810, 0.5)]

    plain, smooth = faceloc.Tracker(), faceloc.Tracker(smooth=True)
    lefts = []
    for number in range(60):
        faces = plain.follow(frame(number), number / 30)
        assert [dataclasses.astuple(face)[:-1] for face in faces] == list(map(dataclasses.astuple, frame(number)))
        flipping, still = smooth.follow(frame(number), number / 30)
        assert (flipping.track, still.track, still.location) == (0, 1, (0, 900, 90, 810))
        assert abs(flipping.keypoints[0][0] - 50 - flipping.left) <= 1
        lefts.append(flipping.left)
    assert max(map(abs, np.diff(lefts))) <= 2 and pickle.loads(pickle.dumps(still)) == still
    with pytest.raises(TypeError, match="Detector.detect"):
        plain.follow([(0, 9, 9, 0)], 3)


def test_a_cut_ends_all_tracks():
    tracker, faces = faceloc.Tracker(), [faceloc.Face(0, 90, 90, 0, 1.0)]
    before = [tracker.follow(faces, seconds)[0].track for seconds in (0, 0.1)]
    tracker.cut()
    assert (before, tracker.follow(faces, 0.2)[0].track) == ([0, 0], 1)
