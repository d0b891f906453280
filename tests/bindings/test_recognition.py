"""Each binding gives dlib's landmarks and encodings."""

import json
import pickle
import sys
from pathlib import Path

import faceloc
import numpy as np
import pytest
from conftest import BUILT, FIXTURES, ROOT, built_with_dotnet, compiled, dlib_faces, needs_dotnet, run
from ray_worker import workers_rows

GROUP, FACE = FIXTURES / "group.jpg", FIXTURES / "face.png"
IN_GROUP = dlib_faces()[:4]


def is_near(encodings, expected):
    return np.shape(encodings) == np.shape(expected) and np.linalg.norm(np.subtract(encodings, expected)) < 0.001


def test_the_names_and_types_are_face_recognitions():
    image, first = faceloc.load_image_file(GROUP), IN_GROUP[0]
    encodings = faceloc.face_encodings(face_image=image, known_face_locations=None, num_jitters=1, model="small")
    assert type(encodings) is list and encodings[0].dtype == np.float64 and encodings[0].flags.writeable
    assert is_near(encodings, [face["encoding"] for face in IN_GROUP])
    assert is_near(faceloc.face_encodings(image, [first["box"]], 7), [first["jittered"]])
    assert is_near(faceloc.face_encodings(image, np.array([first["box"]]), model="large"), [first["encoding_by_68"]])

    large = faceloc.face_landmarks(face_image=image, face_locations=None, model="large")[0]
    points = list(map(tuple, first["68"]))
    assert large["chin"] == points[:17] and large["top_lip"] == points[48:55] + points[64:59:-1]
    assert len(large) == 9 and {point for part in large.values() for point in part} == set(points)
    points = list(map(tuple, first["5"]))
    small = {"nose_tip": [points[4]], "left_eye": points[2:4], "right_eye": points[:2]}
    assert faceloc.face_landmarks(image, [first["box"]], "small") == [small]

    distances = faceloc.face_distance(face_encodings=encodings, face_to_compare=encodings[0])
    assert distances.shape == (4,) and distances[0] == 0
    same = faceloc.compare_faces(known_face_encodings=encodings, face_encoding_to_check=encodings[0], tolerance=0.6)
    assert same == [True, True, False, False]
    assert faceloc.compare_faces([], encodings[0]) == [] and faceloc.face_distance([], encodings[0]).shape == (0,)
    assert faceloc.face_encodings(image, []) == faceloc.face_landmarks(image[:9]) == []


def test_views_and_batches_give_the_same_numbers():
    image, boxes = faceloc.load_image_file(GROUP), [face["box"] for face in IN_GROUP]
    expected = faceloc.face_encodings(image, boxes)
    bgr, wide = image[:, :, ::-1].copy(), image.repeat(2, axis=1)
    views = [bgr[:, :, ::-1], wide[:, ::2], np.asfortranarray(image), image[::-1].copy()[::-1]]
    assert np.array_equal(faceloc.batch_face_encodings(views, [boxes] * 4), [expected] * 4)
    assert all(faceloc.face_landmarks(view, boxes) == faceloc.face_landmarks(image, boxes) for view in views)


def test_any_box_gives_dlibs_result_and_nonsense_an_error():
    for face in dlib_faces()[4:]:
        image = faceloc.load_image_file(ROOT / face["image"])
        assert is_near(faceloc.face_encodings(image, [face["box"]]), [face["encoding"]])
    with pytest.raises(ValueError, match='"small" or "large"'):
        faceloc.face_landmarks(image, [], "huge")


def test_hog_is_served_by_the_cnn_with_one_warning():
    script = f"""if True:
        import faceloc, warnings
        warnings.simplefilter("always")
        face = faceloc.load_image_file({str(FACE)!r})
        assert all(faceloc.face_locations(face, model="hog") == faceloc.face_locations(face) for _ in range(3))
    """
    assert run(sys.executable, "-c", script).stderr.count("boxes differ") == 1


def test_a_location_remembers_its_turn_and_its_keypoints():
    turned = np.rot90(faceloc.load_image_file(FACE))
    yunet = faceloc.Detector(weights=FIXTURES / "narrow_yunet.onnx", threshold=0.6)
    for detector in (faceloc.Detector(rotations=True), yunet):
        faces, locations = detector.detect(turned, 0), pickle.loads(pickle.dumps(detector.face_locations(turned, 0)))
        plain = list(map(tuple, locations))
        assert faces and locations == plain and repr(locations) == repr(plain)
        points = [detector.face_landmarks(turned, boxes) for boxes in (faces, locations, plain)]
        assert points[0] == points[1] != points[2]


def test_faces_that_are_found_for_their_encodings_are_found_in_f32():
    photo = faceloc.load_image_file(GROUP)
    settings = {"weights": FIXTURES / "onnx/narrow_scrfd.onnx", "threshold": 0.3, "max_faces": 40, "device": "cpu"}
    by_default = faceloc.Detector(**settings).face_encodings(photo)
    assert by_default
    assert np.array_equal(by_default, faceloc.Detector(**settings, precision="f32").face_encodings(photo))


@pytest.fixture(scope="module")
def row():
    return json.loads(run(BUILT / "faceloc", "detect", "--upsample=1", "--landmarks=68", "--encodings", GROUP).stdout)


def test_rays_worker(row):
    assert workers_rows([GROUP], {}, upsample=1, landmarks="68", encodings=True) == [row]


def test_c(tmp_path):
    lines = run(compiled(Path(__file__).with_name("recognition.c"), tmp_path), GROUP).stdout.splitlines()
    numbers = np.array([line.split() for line in lines], float)
    assert np.array_equal(numbers[:, :10], [np.ravel(face["5"]) for face in IN_GROUP])
    assert is_near(numbers[:, 10:], [face["encoding"] for face in IN_GROUP])


@needs_dotnet
def test_dotnet(tmp_path):
    program, environment = built_with_dotnet(ROOT / "dotnet/FaceLoc.Tests/FaceLoc.Tests.csproj", tmp_path)
    done = run("dotnet", program, ROOT, **environment)
    assert "passed" in done.stdout and done.stderr.count("boxes differ") == 1
