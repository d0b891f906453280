"""Arguments of the wrong shape get an error that names it, and those that can mean only one thing get its answer."""

import re

import faceloc
import numpy as np
import pandas as pd
import pytest
from conftest import FIXTURES
from PIL import Image

A, B = np.zeros(128), np.full(128, 0.1)
APART = 0.1 * 128**0.5
BOX = (0, 79, 88, 0)


@pytest.fixture(scope="module")
def face():
    return faceloc.load_image_file(FIXTURES / "face.png")


def refused(words):
    return pytest.raises((ValueError, TypeError), match=re.escape(words))


@pytest.mark.parametrize(
    ("known", "one", "words"),
    [
        ([[A], [B]], A, "shape (2, 1, 128)"),
        ([A, B], 0.1, "to compare ()"),
        ([A, B], [0.1], "to compare (1,)"),
        ([A, B], [A, B], "to compare (2, 128)"),
        ([A, B], A[:64], "to compare (64,)"),
        ([A, B], A[:, None], "to compare (128, 1)"),
        ([A, B], [], "finds no face"),
        ([A, B], None, "got None"),
        (A, B, "shape (128,) and the one to compare (128,)"),
        (A[:, None], B, "shape (128, 1)"),
        (np.stack([A, B]).T, A, "shape (128, 2)"),
        ([A, []], A, "mixes the shapes (0,) and (128,)"),
        ([A, None], A, "mixes the shapes () and (128,)"),
        ([[A], [A, B]], A, "mixes the shapes (1, 128) and (2, 128)"),
        ({"Ann": A}, A, "got dict"),
        ([A, B * np.nan], A, "at [1, 0] is nan"),
        ([A], B * np.inf, "at [0] is inf"),
    ],
)
def test_encodings_of_the_wrong_shape(known, one, words):
    for compare in (faceloc.face_distance, faceloc.compare_faces):
        with refused(words):
            compare(known, one)


@pytest.mark.parametrize(
    ("known", "one"),
    [
        ([A, B], A),
        ((A.tolist(), B.tolist()), A.tolist()),
        (np.array([A, B], np.float32), A),
        (pd.Series([A, B]), A),
        (pd.DataFrame([A, B]), A),
        ([A, B], [A]),
        (A, [A, B]),
    ],
)
def test_encodings_as_face_recognitions_programs_pass_them(known, one):
    assert faceloc.face_distance(known, one).tolist() == pytest.approx([0, APART])
    assert faceloc.compare_faces(known, one) == [True, False]


def test_encodings_in_bytes_do_not_wrap_and_a_tolerance_is_a_number():
    assert faceloc.face_distance(np.zeros((1, 128), np.uint8), np.ones(128, np.uint8)) == pytest.approx([128**0.5])
    with refused("tolerance is NaN"):
        faceloc.compare_faces([A], A, np.nan)


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ((3, 90, 80), "(3, 90, 80) may be one image with its channels first"),
        ((4, 90, 80), "(4, 90, 80) may be one image with its channels first"),
        ((90, 80, 3), "shape (90, 80, 3), and one image is given as [image]"),
        ((90, 80), "shape (90, 80), and one image is given as [image]"),
        ((2, 5, 90, 80), "shape (2, 5, 90, 80)"),
        ((1, 2, 90, 80, 3), "shape (1, 2, 90, 80, 3)"),
    ],
)
def test_an_array_that_is_no_batch(shape, words):
    images = np.zeros(shape, np.uint8)
    with refused(words):
        faceloc.batch_face_locations(images)
    with refused(words):
        faceloc.batch_face_encodings(images, [[]] * len(images))


def test_batches_of_gray_images(face):
    gray = face[:, :, 1]
    expected = faceloc.face_locations(gray, 0)
    three = np.stack([gray] * 3)
    assert expected and faceloc.batch_face_locations(three[:2], 0) == [expected] * 2
    assert faceloc.batch_face_locations(list(three), 0) == [expected] * 3
    assert faceloc.batch_face_locations(three[..., None], 0) == [expected] * 3
    with refused("one image is given as [image]"):
        faceloc.batch_face_locations(Image.fromarray(face))


def test_what_is_no_array_is_told_how_to_become_one():
    with refused("numpy.asarray(image)"):
        faceloc.face_locations(pd.DataFrame(np.zeros((9, 8), np.uint8)))
    with refused("load_image_file"):
        faceloc.face_locations("photo.jpg")


def test_a_bgra_frame_with_its_channels_reversed(face):
    expected = faceloc.face_locations(face, 0), faceloc.face_encodings(face, [BOX])[0].tolist()
    opaque = np.full(face.shape[:2], 255, np.uint8)
    bgra, rgba = np.dstack([face[:, :, ::-1], opaque]), np.dstack([face, opaque])
    reversed_twice = rgba[:, :, ::-1].copy()[:, :, ::-1]
    for frame in (bgra[:, :, ::-1], np.ascontiguousarray(bgra[:, :, ::-1]), bgra[:, :, 2::-1], reversed_twice):
        assert (faceloc.face_locations(frame, 0), faceloc.face_encodings(frame, [BOX])[0].tolist()) == expected
    bgra[:20, :, 3] = 0
    with refused("[:, :, 2::-1]"):
        faceloc.face_locations(bgra[:, :, ::-1])


def test_another_detectors_boxes_are_rounded(face):
    expected = faceloc.face_encodings(face, [BOX])
    near = (0.4, 78.6, 88.0, -0.3)
    for boxes in ([near], np.array([near], np.float32), [faceloc.Face(*near, score=1)], [tuple(map(float, BOX))]):
        assert np.array_equal(faceloc.face_encodings(face, boxes), expected)
        assert faceloc.face_landmarks(face, boxes, "small") == faceloc.face_landmarks(face, [BOX], "small")


@pytest.mark.parametrize(
    ("locations", "words"),
    [
        (BOX, "locations are a list, also for one face"),
        (faceloc.Face(*BOX, 1), "locations are a list, also for one face"),
        ([(*BOX, 0.9)], "of shape (5,)"),
        ([BOX[:3]], "of shape (3,)"),
        ([[BOX]], "of shape (1, 4)"),
        ([[BOX] * 4], "of shape (4, 4)"),
        ([(0, 79, (88, 0))], "four numbers"),
        ([(0, 79, np.nan, 0)], "not a finite number"),
        ([(1 << 70,) * 4], "far outside"),
        ([(0.1, 0.8, 0.9, 0.2)], "in shares of the image"),
        ([(5, 10, 79, 88)], "(x1, y1, x2, y2)"),
        ([faceloc.Face(*BOX, 1, keypoints=((1, 2),) * 68)], "the shape (68, 2)"),
        ([faceloc.Face(*BOX, 1, keypoints=((1, np.nan),) * 5)], "not finite"),
    ],
)
def test_locations_that_make_no_sense(face, locations, words):
    with refused(words):
        faceloc.face_encodings(face, locations)
    with refused(words):
        faceloc.face_landmarks(face, locations, "small")


def test_each_image_of_a_batch_has_a_list_of_locations(face):
    with refused("there are 1 lists of locations, and more images"):
        faceloc.batch_face_encodings([face, face], [[BOX]])
    with refused("there are 1 images, and more lists"):
        faceloc.batch_face_encodings([face], [[BOX], []])
    with refused("locations are a list"):
        faceloc.batch_face_encodings([face], [BOX])


def test_a_tracker_takes_no_face_that_would_spoil_its_tracks():
    with refused("not a finite number"):
        faceloc.Tracker().follow([faceloc.Face(0, np.nan, 9, 0, 1)], 0)
    with refused("the shape (5, 3)"):
        faceloc.Tracker().follow([faceloc.Face(*BOX, 1, keypoints=((1, 2, 3),) * 5)], 0)
