"""People, Library, blur and read_video, with dlib's weights."""

import json
import shutil

import faceloc
import numpy as np
import pytest
from conftest import BUILT, FIXTURES, ROOT, run
from PIL import Image

DETECTOR = faceloc.Detector(model="cnn")


def head(name, box):
    return np.asarray(Image.open(ROOT / "samples" / name).crop(box).resize((150, 150), Image.Resampling.LANCZOS))


ADA = head("astronaut.jpg", (144, 42, 304, 202))
BO = head("grace_hopper.jpg", (106, 75, 426, 395))
BOTH = np.hstack([ADA, BO])


def seen_in(image):
    """For each head in a row of them, # if it is hidden and S if it is shown."""
    return "".join("#" if np.max(pixel) < 20 else "S" for pixel in np.asarray(image)[80, 75::150])


@pytest.fixture
def us(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "us").mkdir()
    (tmp_path / "photos").mkdir()
    shutil.copy(FIXTURES / "face.png", "us/Ada.png")
    Image.fromarray(BOTH).save("photos/both.png")
    Image.fromarray(BO).save("photos/bo.png")
    return faceloc.People("us", detector=DETECTOR)


def test_people_are_named_in_arrays_files_and_rows(us):
    def names(image):
        return [face.name for face in sorted(us.identify(image), key=lambda face: face.left)]

    assert names(BOTH) == names("photos/both.png") == ["Ada", None]
    us.add("Bo", BO)
    assert us.names == names(faceloc.Frame(BOTH[:, :, ::-1].copy(), "bgr")) == ["Ada", "Bo"]
    with pytest.raises(ValueError, match="has 2 faces"):
        us.add("Cy", BOTH)

    run(BUILT / "faceloc", "detect", "photos", "--encodings", "-o", "rows.jsonl")
    assert us.photos_of("Ada", "rows.jsonl") == us.photos_of("Ada", ["photos"]) == ["photos/both.png"]
    stored, missing = json.loads(
        json.dumps([photo.to_dict() for photo in us.identify_files(["photos/bo.png", "gone"])])
    )
    assert stored["faces"][0]["name"] == "Bo" and "No such file" in missing["error"]


def test_mistakes_are_told(us):
    with pytest.raises(FileNotFoundError, match="gone"):
        faceloc.People("gone", detector=DETECTOR)
    with pytest.raises(faceloc.ImageError, match=r"gone\.mp4"):
        faceloc.read_video("gone.mp4")
    for call, words in [
        (lambda: us.photos_of("ada", "photos"), "nobody is called ada"),
        (lambda: faceloc.People(detector=DETECTOR, tolerance=float("nan")), "tolerance"),
        (lambda: faceloc.blur(ADA, style="pixels", faces=[]), '"mosaic"'),
        (lambda: faceloc.blur(ADA, margin=25), "a share of the box"),
        (lambda: faceloc.blur(ADA, faces=[(10, 20, 60, 70)]), "is empty"),
        (lambda: faceloc.blur(ADA, except_=us, only=us), "either"),
        (lambda: faceloc.blur(ADA, only=faceloc.People(detector=DETECTOR)), "no face of a known person"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()


def test_a_face_goes_into_json_and_comes_back():
    detector = faceloc.Detector(model="cnn", encoder=FIXTURES / "tiny_encoder.onnx")
    (face,) = detector.detect(ADA, 0)
    again = faceloc.Face.from_dict(json.loads(json.dumps(face.to_dict())))
    assert again == face and (again.embedding == face.embedding).all()
    assert again.embedding.encoder == detector.encoder

    points = tuple((1.5, float(y)) for y in range(5))
    tracked = faceloc.TrackedFace(1, 2, 3, 0, 0.5, keypoints=points, track=7)
    values = json.loads(json.dumps(tracked.to_dict()))
    assert list(values) == ["top", "right", "bottom", "left", "score", "keypoints", "track"]
    assert faceloc.TrackedFace.from_dict(values) == tracked


def test_a_library_of_arrays_files_and_rows_is_sorted(us, tmp_path):
    run(BUILT / "faceloc", "detect", "photos/both.png", "--encodings", "-o", "rows.jsonl")
    library = faceloc.Library("rows.jsonl")
    library.add_image("memory", BO)
    library.add_photos(["photos/bo.png", "gone.png"])
    with pytest.warns(faceloc.FacelocWarning, match="gone.png"):
        result = library.sort(folders="people", known="us")
    assert [(person.name, person.photos) for person in result.people] == [
        ("person-0000", ["photos/both.png", "memory", "photos/bo.png"]),
        ("Ada", ["photos/both.png"]),
    ]
    assert len(list(tmp_path.glob("people/*/*.jpg"))) == 4 and result.page.endswith("index.html")


def test_blur_returns_a_copy_of_the_same_kind(us):
    before = BOTH.copy()
    assert seen_in(faceloc.blur(BOTH, style="solid", model="cnn")) == "##"
    assert seen_in(faceloc.blur(BOTH, style="solid", shape="ellipse", except_=us)) == "S#"
    assert seen_in(faceloc.blur("photos/both.png", style="solid", only="us", encoder="dlib")) == "#S"
    assert (before == BOTH).all()

    box = [(40, 110, 110, 40)]
    assert seen_in(faceloc.blur(BOTH[:, :, 0], style="solid", faces=box)) == "#S"
    translucent = faceloc.blur(np.dstack([BOTH, np.full(BOTH.shape[:2], 99, np.uint8)]), style="solid", faces=box)
    assert translucent[80, 75].tolist() == [0, 0, 0, 255] and translucent[80, 225, 3] == 99


def test_a_video_is_read_and_its_tracks_are_judged(us):
    for number, frame in enumerate([ADA] * 4 + [BO] * 4):
        Image.fromarray(frame).save(f"{number}.png")
    run("ffmpeg", "-r", "10", "-i", "%d.png", "-crf", "12", "-pix_fmt", "yuv420p", "clip.mp4")
    frames = list(faceloc.read_video("clip.mp4"))
    assert [(frame.number, frame.time) for frame in frames if frame.is_cut] == [(4, 0.4)]
    assert np.abs(frames[0].image.astype(int) - ADA).mean() < 4
    for given in (frames, (frame.image for frame in frames)):
        assert "".join(map(seen_in, faceloc.blur_frames(given, fps=10, style="solid", except_=us))) == "SSSS####"

    faceloc.blur_files("clip.mp4", "copy.mp4", style="solid", only=us, save_faces="list")
    faceloc.blur_files("clip.mp4", "again.mp4", style="solid", faces="list")
    assert "".join(seen_in(frame.image) for frame in faceloc.read_video("again.mp4")) == "####SSSS"
    with pytest.raises(faceloc.ImageError, match="is there already"):
        faceloc.blur_files("clip.mp4", "copy.mp4", only=us)
