"""Each binding gives the command's faces and embeddings, with a tiny SCRFD and a tiny encoder."""

import json
import pickle
import shutil
from pathlib import Path

import faceloc
import faceloc.ray
import numpy as np
import pytest
from conftest import BUILT, FIXTURES, built_with_dotnet, compiled, needs_dotnet, run
from faceloc._ray_settings import NAME, RowSettings
from ray_worker import workers_rows

HERE = Path(__file__).parent
FACE = FIXTURES / "face.png"
SCRFD = FIXTURES / "onnx/narrow_scrfd.onnx"
ENCODER = FIXTURES / "tiny_encoder.onnx"
SETTINGS = {"model": "scrfd", "weights": SCRFD, "encoder": ENCODER, "threshold": 0.62, "det_size": (96, 128)}
ARGUMENTS = [FACE, SCRFD, ENCODER, "0.62", "96x128"]


def commands_rows(*arguments, code=0):
    flags = [f"--weights={SCRFD}", f"--encoder={ENCODER}", "--threshold=0.62", "--det-size=96x128", "--format=jsonl"]
    return list(map(json.loads, run(BUILT / "faceloc", "detect", *flags, *arguments, code=code).stdout.splitlines()))


@pytest.fixture(scope="module")
def row():
    (row,) = commands_rows(FACE)
    assert len(row["faces"]) > 1
    return row


@pytest.fixture(scope="module")
def row_in_f32():
    """The command takes AMX by default, and C and .NET do not, so they are compared in f32."""
    (row,) = commands_rows(FACE, "--precision=f32")
    return row


@pytest.fixture(scope="module")
def detector():
    return pickle.loads(pickle.dumps(faceloc.Detector(**SETTINGS)))


def as_lines(row):
    return [row["encoder"], *(f"{face['top']} {face['left']} {face['embedding'][0]:.3f}" for face in row["faces"])]


def check_embeddings(embeddings, row):
    assert [embedding.encoder for embedding in embeddings] == [row["encoder"]] * len(row["faces"])
    np.testing.assert_allclose(embeddings, [face["embedding"] for face in row["faces"]], atol=1e-6)


def test_every_call_that_gives_faces_gives_embeddings(detector, row):
    image = faceloc.load_image_file(FACE)
    faces = detector.detect(image, 0)
    assert (detector.model, detector.encoder) == ("scrfd", row["encoder"]) and len(set(faces)) == len(faces)
    assert [face.location for face in faces] == [(f["top"], f["right"], f["bottom"], f["left"]) for f in row["faces"]]
    for found in [
        faces,
        detector.detect_file(FACE, 0),
        detector.detect_bytes(FACE.read_bytes(), 0),
        detector.batch_detect([image, image], 0)[1],
        faceloc.Tracker().follow(faces, 0),
        pickle.loads(pickle.dumps(faces)),
    ]:
        check_embeddings([face.embedding for face in found], row)


def test_boxes_keypoints_and_chips_give_the_same_embeddings(detector, row):
    image = faceloc.load_image_file(FACE)
    locations = detector.face_locations(image, 0)
    keypoints = np.array([face["keypoints"] for face in row["faces"]])
    check_embeddings(detector.face_embeddings(image, locations), row)
    check_embeddings(detector.batch_face_embeddings([image, image], [[], locations])[1], row)
    check_embeddings(detector.keypoint_embeddings(image, keypoints), row)
    check_embeddings(detector.chip_embeddings(detector.keypoint_chips(image, keypoints)), row)
    with pytest.raises(ValueError, match=r"of shape \(5, 2\)"):
        detector.keypoint_embeddings(image, keypoints[0])
    with pytest.raises(ValueError, match="112×112"):
        detector.chip_embeddings([image])


def test_encodings_stay_dlibs(detector):
    image = faceloc.load_image_file(FACE)
    (location,) = faceloc.face_locations(image, 0)
    (encoding,) = detector.face_encodings(image, [location])
    assert type(encoding) is np.ndarray and np.array_equal(encoding, faceloc.face_encodings(image, [location])[0])
    dlib = faceloc.Detector(encoder="dlib")
    assert dlib.encoder is None and dlib.model == "cnn" and dlib.detect(image, 0)[0].embedding is None


def test_a_detector_finds_its_encoder_from_another_folder(tmp_path, monkeypatch, row):
    monkeypatch.chdir(FIXTURES)
    stored = pickle.dumps(faceloc.Detector(**SETTINGS | {"encoder": ENCODER.name}))
    monkeypatch.chdir(tmp_path)
    assert pickle.loads(stored).encoder == row["encoder"]


@pytest.mark.parametrize("size", [640, (640.5, 640), (640, 640, 3), (0, 0), "640"])
def test_a_size_that_makes_no_sense_is_refused(size):
    with pytest.raises(ValueError, match="det.size"):
        faceloc.Detector(**SETTINGS | {"det_size": size})


def test_insightfaces_weights_are_fetched_only_with_their_licence_accepted(tmp_path, monkeypatch):
    for name in ["FACELOC_MODEL_DIR", "XDG_CACHE_HOME", "HOME"]:
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("FACELOC_OFFLINE")
    with pytest.raises(faceloc.WeightsError, match="accept_non_commercial"):
        faceloc.Detector(model="scrfd")
    # The download is tried, at the closed port that the tests have for a mirror.
    with pytest.raises(faceloc.WeightsError, match="127.0.0.1:9"):
        faceloc.Detector(model="scrfd", accept_non_commercial=True)


def test_rays_worker_writes_the_commands_rows(tmp_path):
    paths = [str(FACE), str(tmp_path / "missing.jpg")]
    assert workers_rows(paths, SETTINGS) == commands_rows(*paths, code=1)


def test_ray_tells_a_job_by_its_encoders_hash_and_its_size(tmp_path, row):
    def job(**changes):
        native = faceloc.Detector(**SETTINGS | changes)._native_detector()
        return RowSettings(native.row_settings(), 0, None, False, "cpu")

    stored = NAME.match(job().start_of_names())
    assert job(encoder=shutil.copy(ENCODER, tmp_path / "renamed.onnx")).hash == stored["hash"]
    for other, difference in [
        (job(encoder=None), f"encoder is {row['encoder'][-16:]} there and off here"),
        (job(det_size=(64, 64)), "det_size is 96x128 there and 64x64 here"),
    ]:
        assert other.hash != stored["hash"] and other.differences_from(stored["words"]) == difference


def test_ray_takes_dlibs_encoder_for_encodings(tmp_path):
    plain = RowSettings(faceloc.Detector()._native_detector().row_settings(), 0, None, False, "cpu")
    (tmp_path / f"{plain.start_of_names()}0.parquet").touch()
    with pytest.raises(ValueError, match="other settings: encodings is off there and on here$"):
        faceloc.ray.detect_files([FACE], tmp_path, encoder="dlib", resume=True)


def test_c(row_in_f32, tmp_path):
    assert run(compiled(HERE / "encoder.c", tmp_path), *ARGUMENTS).stdout.splitlines() == as_lines(row_in_f32)


@needs_dotnet
def test_dotnet(row_in_f32, tmp_path):
    program, environment = built_with_dotnet(HERE / "dotnet_encoder/Encoder.csproj", tmp_path)
    assert run("dotnet", program, *ARGUMENTS, **environment).stdout.splitlines() == as_lines(row_in_f32)
