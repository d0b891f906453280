"""Runs each example of docs/recipes.md, and looks at what it leaves."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import faceloc
import numpy as np
import pytest
from conftest import BUILT, FIXTURES, ROOT, WEIGHTS, C, run
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

# Without YuNet's published weights, the CNN stands in.
HAS_YUNET = (WEIGHTS.parent / "yunet_n_dynamic.onnx").exists()
MODEL = "yunet" if HAS_YUNET else "cnn"
HERE = Path(__file__).parent
SECTIONS = dict(part.split("\n", 1) for part in (ROOT / "docs/recipes.md").read_text().split("\n## ")[1:])


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs the examples under a heading, and returns what each printed. One in C is saved as camera.c."""
    monkeypatch.chdir(tmp_path)
    os.mkdir("photos")
    for photo in (ROOT / "samples/astronaut.jpg", FIXTURES / "group.jpg", FIXTURES / "samples/expected.png"):
        shutil.copy(photo, "photos")
    run("ffmpeg", "-loop", "1", "-r", "5", "-t", "1", "-i", "photos/astronaut.jpg", "clip.mp4")
    environment = {"PATH": f"{BUILT}{os.pathsep}{os.environ['PATH']}", "CAMERA": "clip.mp4"}

    def follow(heading, **more_environment):
        text = SECTIONS[heading].replace("yunet", MODEL)
        programs = {"sh": ["bash", "-eo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
        examples = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
        printed = []
        for language, code in examples:
            if language == "c":
                Path("camera.c").write_text(code)
                continue
            done = run(*programs[language], code, **environment | more_environment)
            assert "camera.c" not in done.stderr, done.stderr
            printed.append(done.stdout)
        return printed

    return follow


def test_every_recipe_has_a_test():
    assert list(SECTIONS) == ["An upload service", "A training set", "A camera", "A PyTorch pipeline", "A camera in C"]


def test_an_upload_service(follow):
    library, piped, worker = follow("An upload service")
    assert re.fullmatch(r"\{'faces': \[\([\d, ]+\)\]\} \{'error': '.*this is not an image.*\n", library)
    assert len(json.loads(piped)["faces"]) == 1
    assert ["'top'" in line for line in worker.splitlines()] == [True, False]


def test_a_training_set(follow):
    shutil.copytree("photos", "dataset/images/train")
    os.renames("dataset/images/train/group.jpg", "dataset/images/val/group.jpg")
    follow("A training set")
    with open("crops.jsonl") as file:
        rows = list(map(json.loads, file))
    pictures = [face["crop"] for row in rows for face in row["faces"]] + [row["thumbnail"] for row in rows]
    assert len(pictures) >= 6 and {Image.open(picture).size for picture in pictures} == {(224, 224)}
    labels = sorted(path.relative_to("dataset/labels").as_posix() for path in Path("dataset").rglob("*.txt"))
    assert labels == ["train/astronaut.txt", "train/expected.txt", "val/group.txt"]
    assert len(list(Path("dataset").rglob("data.yaml"))) == 1

    coco = COCO("coco.json")
    assert [Image.open(image["file_name"]).size for image in coco.imgs.values()] == [
        (image["width"], image["height"]) for image in coco.imgs.values()
    ]
    assert [bool(coco.getAnnIds(image)) for image in coco.imgs] == [True, False, True]
    for kind in ["bbox", "keypoints"][: 1 + HAS_YUNET]:
        judge = COCOeval(coco, coco.loadRes([dict(each) for each in coco.anns.values()]), kind)
        judge.params.kpt_oks_sigmas = judge.params.kpt_oks_sigmas[:5] if kind == "keypoints" else None
        judge.evaluate(), judge.accumulate(), judge.summarize()
        assert judge.stats[0] == pytest.approx(1)


def test_a_camera(follow):
    camera, _, library = follow("A camera")
    with open("seen.jsonl") as file:
        lasts = [camera.splitlines()[-1], file.readlines()[-1]]
    assert [(row["frame"], row["faces"][0]["track"]) for row in map(json.loads, lasts)] == [(4, 0), (4, 0)]
    assert library.count("track 0 ") == 3


def test_a_pytorch_pipeline(follow):
    (printed,) = follow("A PyTorch pipeline", PYTHONPATH=os.pathsep.join([str(HERE / "stand_ins"), *sys.path]))
    photo = faceloc.load_image_file("photos/astronaut.jpg")
    boxes = [box for image in (photo, photo[:, ::-1]) for box in faceloc.face_locations(image, 0, MODEL)]
    expected = [f"{box} {(3, box[2] - box[0], box[1] - box[3])}" for box in boxes]
    assert len(boxes) >= 2 and printed.splitlines() == expected


def test_a_camera_in_c(follow, tmp_path):
    run("cc", "-shared", "-fPIC", HERE / "fake_camera.c", "-o", "fake_camera.so")
    as_yuyv = ["-s", "512x512", "-pix_fmt", "yuyv422", "-f", "rawvideo"]
    run("ffmpeg", "-i", "photos/astronaut.jpg", *as_yuyv, "photo.yuyv")
    photo = np.fromfile("photo.yuyv", np.uint8).reshape(512, 1024)
    np.pad([photo, np.full_like(photo, 128)], [(0, 0), (0, 0), (0, 64)]).tofile("video0")

    library = {"CPATH": C / "include", "LIBRARY_PATH": BUILT, "LD_LIBRARY_PATH": BUILT}
    (printed,) = follow("A camera in C", CAMERA="video0", LD_PRELOAD=tmp_path / "fake_camera.so", **library)
    boxes = faceloc.face_locations(faceloc.Frame(photo, "yuyv"), 0, MODEL)
    expected = [f"frame {frame}: {' '.join(map(str, box))}" for frame in (0, 2, 4) for box in boxes]
    assert boxes and printed.splitlines() == expected
