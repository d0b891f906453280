"""Each binding gives the command's faces and keypoints, on a graph of YuNet's shape."""

import json
import pickle
from dataclasses import asdict
from pathlib import Path

import faceloc
import pytest
from conftest import BUILT, FIXTURES, built_with_dotnet, compiled, needs_dotnet, run
from faceloc._ray_output import as_json
from ray_worker import workers_rows

HERE = Path(__file__).parent
FACE, NARROW = FIXTURES / "face.png", FIXTURES / "narrow_yunet.onnx"
SETTINGS = {"model": "yunet", "weights": NARROW, "threshold": 0.6, "single_scale": True}


@pytest.fixture(scope="module")
def row():
    flags = [f"--weights={NARROW}", "--threshold=0.6", "--single-scale", "--format=jsonl"]
    row = json.loads(run(BUILT / "faceloc", "detect", *flags, FACE).stdout)
    assert row["faces"]
    return row


def as_lines(row):
    return [
        f"{face['top']} {face['left']} {face['keypoints'][4][0]:.2f} {face['keypoints'][4][1]:.2f}"
        for face in row["faces"]
    ]


def test_python(row):
    detector = pickle.loads(pickle.dumps(faceloc.Detector(**SETTINGS)))
    faces = detector.detect(faceloc.load_image_file(FACE), 0)
    fields = [asdict(face) | {"quarter_turns": None} for face in faces]
    assert as_json(json.loads(json.dumps(fields))) == row["faces"]
    assert detector.model == faceloc.Detector(weights=NARROW).model == "yunet" and len(set(faces)) == len(faces)
    assert faceloc.Detector().detect_file(FACE, 0)[0].keypoints is None
    assert faceloc.doctor(NARROW)["weights"]["ok"]


def test_pythons_functions_ask_for_the_published_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("FACELOC_MODEL_DIR", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    image = faceloc.load_image_file(FACE)
    with pytest.raises(faceloc.WeightsError, match="yunet_n_dynamic.onnx"):
        faceloc.face_locations(image, model="yunet")
    with pytest.raises(faceloc.WeightsError, match="yunet_n_dynamic.onnx"):
        faceloc.batch_face_locations([image], model="yunet")


def test_rays_worker(row):
    assert workers_rows([FACE], SETTINGS) == [row]


def test_c(row, tmp_path):
    assert run(compiled(HERE / "yunet.c", tmp_path), FACE, NARROW).stdout.splitlines() == as_lines(row)


@needs_dotnet
def test_dotnet(row, tmp_path):
    program, environment = built_with_dotnet(HERE / "dotnet/Yunet.csproj", tmp_path)
    assert run("dotnet", program, FACE, NARROW, **environment).stdout.splitlines() == as_lines(row)


def test_python_passes_screen_on():
    assert pickle.loads(pickle.dumps(faceloc.Detector(screen=False, **SETTINGS))).model == "yunet"
    with pytest.raises(ValueError, match="screen"):
        faceloc.Detector(screen=True, **SETTINGS)
