"""`FaceAnalysis` gives InsightFace's faces and ONNX Runtime's embeddings, on tiny networks."""

import copy
import json
import multiprocessing
import pickle
import shutil
import sys

import faceloc
import numpy as np
import pytest
from conftest import FIXTURES, run
from faceloc.insightface import Face, FaceAnalysis
from faceloc.insightface._device import first_provider, placement
from faceloc.insightface.utils.face_align import norm_crop
from frames import HostTensor

ENCODER = FIXTURES / "tiny_encoder.onnx"
SEARCHES = list(map(json.loads, (FIXTURES / "onnx/expected_scrfd.jsonl").read_text().splitlines()))
EMBEDDINGS = list(map(json.loads, (FIXTURES / "expected_embeddings.jsonl").read_text().splitlines()))
CUDA = "CUDAExecutionProvider"
CPU = "CPUExecutionProvider"

pytestmark = pytest.mark.filterwarnings("error::faceloc.FacelocWarning")


def bgr(name):
    return np.ascontiguousarray(faceloc.load_image_file(FIXTURES / name)[:, :, ::-1])


def field(number, contents):
    """A short field of a protobuf message."""
    return bytes([number << 3 | 2, len(contents)]) + contents


def network_without_layers(*shape):
    """An ONNX file that has an input and an output, which is all that tells what it is for."""
    dimensions = b"".join(field(1, bytes([8, size & 127 | 128, size >> 7])) for size in shape)
    value = field(1, b"data") + field(2, field(1, field(2, dimensions)))
    return field(7, field(11, value) + field(12, field(1, b"output")))


def make_pack(root, detector="narrow_scrfd.onnx"):
    """A pack whose files' names tell nothing, and in which those to pass over come first."""
    folder = root / "models/mine"
    folder.mkdir(parents=True)
    (folder / "._c.onnx").write_text("what macOS leaves in archives")
    (folder / "a.onnx").write_bytes(network_without_layers(1, 3, 192, 192))
    (folder / "b.onnx").write_bytes(network_without_layers(1, 3, 96, 96))
    shutil.copy(ENCODER, folder / "c.onnx")
    shutil.copy(FIXTURES / "onnx" / detector, folder / "d.onnx")
    (folder / "e.onnx").write_bytes(network_without_layers(1, 3, 112, 112))
    return folder


@pytest.fixture
def pack(tmp_path):
    return make_pack(tmp_path)


@pytest.fixture
def app(pack):
    app = FaceAnalysis("mine", pack.parents[1])
    app.prepare(0, SEARCHES[0]["threshold"])
    return app


@pytest.fixture
def image():
    return bgr(SEARCHES[0]["image"])


def as_rows(faces):
    return [[*face.bbox, face.det_score, *([] if face.kps is None else face.kps.flat)] for face in faces]


def test_a_tensor_is_bgr_and_a_frame_is_what_it_says(app, image):
    expected = app.get(image, max_num=2)
    chip = norm_crop(image, expected[0].kps)
    planes = faceloc.Frame(image[:, :, ::-1].transpose(2, 0, 1).copy(), "chw")
    for given in (HostTensor(image), memoryview(image), faceloc.Frame(image, "bgr"), planes):
        faces = app.get(given, max_num=2)
        assert as_rows(faces) == as_rows(expected) and np.array_equal(faces[0].embedding, expected[0].embedding)
        assert np.array_equal(norm_crop(given, faces[0].kps), chip)
    encoder = app.models["recognition"]
    assert np.array_equal(encoder.get_feat(memoryview(chip)), encoder.get_feat(chip))


@pytest.mark.parametrize("search", [search for search in SEARCHES if search["image"].endswith(".png")])
def test_the_faces_are_insightfaces(tmp_path, search):
    app = FaceAnalysis(make_pack(tmp_path, search["weights"]), allowed_modules=["detection"], providers=[CPU])
    app.prepare(ctx_id=-1, det_thresh=search["threshold"], det_size=search["det_size"])
    faces = app.get(bgr(search["image"]))
    np.testing.assert_allclose(as_rows(faces), search["faces"], atol=0.02)
    assert list(faces[0]) == ["bbox", "kps", "det_score"] and faces[0].embedding is faces[0].normed_embedding is None
    assert faces[0].bbox.dtype == np.float32 and type(faces[0].det_score) is np.float32


@pytest.mark.parametrize(("precision", "least_cosine", "error"), [("f32", 1 - 1e-5, 0.002), ("auto", 0.999, 0.01)])
def test_the_embeddings_are_onnx_runtimes_and_are_not_scaled(pack, precision, least_cosine, error):
    app = FaceAnalysis(pack, precision=precision)
    recognition = app.models["recognition"]
    image = bgr("face.png")
    expected = np.array([case["numbers"] for case in EMBEDDINGS])
    faces = [Face(kps=np.array(case["keypoints"])) for case in EMBEDDINGS]
    chips = [norm_crop(image, face.kps) for face in faces]
    for found in [recognition.get_feat(chips), [recognition.get(image, face) for face in faces]]:
        assert min(map(recognition.compute_sim, found, expected)) > least_cosine
        np.testing.assert_allclose(np.linalg.norm(found, axis=1), np.linalg.norm(expected, axis=1), rtol=error)
    assert recognition.get_feat(chips[0]).shape == (1, 16)
    cosine = faces[0].normed_embedding @ faces[1].normed_embedding
    assert recognition.compute_sim(faces[0].embedding, faces[1].embedding[None]) == pytest.approx(cosine)


def test_each_face_has_the_embedding_of_its_keypoints(app, image):
    for face in app.get(image):
        expected = app.models["recognition"].get_feat(norm_crop(image, face.kps))[0]
        np.testing.assert_allclose(face["embedding"], expected, atol=1e-4)
        assert type(face.embedding) is np.ndarray and face.embedding.dtype == face.kps.dtype == np.float32
        assert face.embedding_norm == pytest.approx(np.linalg.norm(expected))


def test_max_num_keeps_the_large_faces_near_the_middle(app, image):
    def area(face):
        return np.prod(face.bbox[2:] - face.bbox[:2])

    def prominence(face):
        middle = [image.shape[1] // 2, image.shape[0] // 2]
        return area(face) - 2 * np.sum(((face.bbox[:2] + face.bbox[2:]) / 2 - middle) ** 2)

    faces = app.get(image)
    for metric, key in [("default", prominence), ("max", area)]:
        expected = sorted(faces, key=key, reverse=True)[:3]
        assert as_rows(app.get(image, 3, metric)) == as_rows(expected) != as_rows(faces[:3])
    assert as_rows(app.get(image, max_num=len(faces))) == as_rows(faces)


def test_the_detector_takes_other_settings_for_one_call(app, image):
    search = SEARCHES[1]
    detect = app.det_model.detect
    boxes, keypoints = detect(bgr(search["image"]), search["det_size"], det_thresh=search["threshold"])
    np.testing.assert_allclose(np.hstack([boxes, keypoints.reshape(-1, 10)]), search["faces"], atol=0.02)
    assert [array.shape for array in detect(image, det_thresh=1.1)] == [(0, 5), (0, 5, 2)]
    assert len(app.get(image)) == len(SEARCHES[0]["faces"])
    app.det_model.det_thresh = 1.1
    assert app.get(image) == []


def test_the_faces_of_several_sizes_are_joined(app, image):
    def scores(*sizes):
        return app.det_model.detect(image, sizes, det_thresh=0.6)[0][:, 4].tolist()

    # Both canvases hold the image at one scale, so most faces are found twice.
    alone = scores((96, 256)) + scores((96, 288))
    joined = scores((96, 256), (96, 288))
    assert set(joined) <= set(alone) and len(joined) == len(alone) // 2 > 0 and joined == sorted(joined, reverse=True)


def test_what_is_passed_over_says_so(app, pack, image):
    face = app.get(image)[0]
    for name in ["age", "gender", "sex", "pose", "landmark_2d_106", "landmark_3d_68"]:
        for ask in [lambda name: getattr(face, name, None), face.get, face.__getitem__]:
            with pytest.raises(NotImplementedError, match=f"no {name}: faceloc .* passes over"):
                ask(name)
    face.gender = 1
    assert (face["gender"], face.sex, face.name, face.get("name", 7)) == (1, "M", None, 7)
    with pytest.warns(faceloc.FacelocWarning, match="passes over genderage in allowed_modules") as caught:
        FaceAnalysis(pack, allowed_modules=["detection", "genderage"])
    assert caught[0].filename == __file__
    with pytest.raises(NotImplementedError, match="liveness"):
        FaceAnalysis(pack, addons=["liveness"])
    with pytest.raises(NotImplementedError, match="nms_thresh"):
        app.det_model.prepare(0, nms_thresh=0.3)


def test_faces_and_the_app_are_copied_and_pickled(app, image):
    face = app.get(image)[0]
    again = pickle.loads(pickle.dumps(app)).get(image)[0]
    for other in [copy.copy(face), copy.deepcopy(face), pickle.loads(pickle.dumps(face)), Face(face), again]:
        assert type(other) is Face and np.array_equal(other.normed_embedding, face.normed_embedding)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_app_survives_a_fork(app, image):
    count = len(app.get(image))
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(len(app.get(image))))
    child.start()
    child.join()
    assert child.exitcode == count > 1


def test_an_image_may_have_any_layout(app, image):
    expected = as_rows(app.get(image))
    with_alpha = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
    for other in [image[:, :, ::-1].copy()[:, :, ::-1], np.asfortranarray(image), with_alpha]:
        assert as_rows(app.get(other)) == expected
    with pytest.raises(TypeError, match="cv2.imread gives None"):
        app.get(None)


def test_faces_are_drawn_on_a_copy(app):
    black = np.zeros((40, 40, 3), np.uint8)
    face = Face(bbox=np.array([-10, 5, 30, 50.0]), kps=np.array([[15, 15.0]] + [[-20, -20]] * 4))
    drawing = app.draw_on(black, [face])
    assert drawing[[5, 15, 20], [10, 15, 30]].tolist() == [[0, 0, 255], [0, 255, 0], [0, 0, 255]]
    assert not black.any() and not drawing[20:, :29].any()


def test_a_pack_that_cannot_be_used_is_refused(pack, image):
    with pytest.raises(faceloc.WeightsError, match="models/other: there is no such folder"):
        FaceAnalysis("other", pack.parents[1])
    with pytest.raises(ValueError, match='has to include "detection"'):
        FaceAnalysis(pack, allowed_modules=["recognition"])
    shutil.copy(FIXTURES / "onnx/fixed_scrfd.onnx", pack / "d.onnx")
    app = FaceAnalysis(pack)
    app.prepare(-1, 0.1)
    with pytest.raises(faceloc.WeightsError, match="d.onnx: this detector gives no keypoints"):
        app.get(image)
    for contents in [b"", b"version https://git-lfs", ENCODER.read_bytes()[:500]]:
        (pack / "d.onnx").write_bytes(contents)
        with pytest.raises(faceloc.WeightsError, match="d.onnx: this cannot be read as an ONNX file"):
            FaceAnalysis(pack)
    (pack / "d.onnx").unlink()
    with pytest.raises(faceloc.WeightsError, match="mine: none of the ONNX files .* is a face detector"):
        FaceAnalysis(pack)


def test_a_manifest_names_the_models(pack):
    tasks = {"detection": {"file": "d.onnx"}, "verification": {"file": "b.onnx"}, "recognition": {"file": "e.onnx"}}
    (pack / "manifest.json").write_text(json.dumps({"manifest_version": 2, "tasks": tasks}))
    assert FaceAnalysis(pack).models["recognition"].model_file == str(pack / "e.onnx")
    tasks["recognition"]["preprocessing"] = {"mean": 0, "std": 255}
    (pack / "manifest.json").write_text(json.dumps({"manifest_version": 2, "tasks": tasks}))
    with pytest.raises(faceloc.WeightsError, match="recognition needs the preprocessing"):
        FaceAnalysis(pack)


def test_a_published_pack_is_fetched_only_with_its_licence_accepted(tmp_path, monkeypatch):
    for name in ["FACELOC_MODEL_DIR", "XDG_CACHE_HOME", "HOME"]:
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("FACELOC_OFFLINE")
    with pytest.raises(faceloc.WeightsError, match="accept_non_commercial"):
        FaceAnalysis()
    # The download is tried, at the closed port that the tests have for a mirror.
    with pytest.raises(faceloc.WeightsError, match="127.0.0.1:9"):
        FaceAnalysis("buffalo_s", accept_non_commercial=True)


@pytest.mark.parametrize(
    "providers, options, ctx_id, device",
    [
        (None, None, 0, None),
        (None, None, 2, "cuda:2"),
        ([CUDA, CPU], None, -1, "cpu"),
        ([CUDA, CPU], None, 0, None),
        (["AzureExecutionProvider", CPU], None, 0, "cpu"),
        ([(CUDA, {"device_id": 1}), CPU], None, 0, "cuda:1"),
        ([CUDA, CPU], [{"device_id": "0"}, {}], 3, "cuda:0"),
        ([("DmlExecutionProvider", {"device_id": 1}), CPU], None, 0, "gpu:1"),
    ],
)
def test_providers_and_ctx_id_choose_the_device(providers, options, ctx_id, device):
    assert placement(first_provider(providers, options), ctx_id).device == device


ON_A_DEVICE = """
import sys, faceloc.insightface
app = faceloc.insightface.FaceAnalysis(sys.argv[1], allowed_modules=["detection"], providers=sys.argv[3:] or None)
app.prepare(ctx_id=int(sys.argv[2]), det_size=(64, 64))
print(app.det_model._detectors([(64, 64)], 0.5)[0].backend()["device"])
"""


@pytest.mark.parametrize(
    "arguments, environment, device, warning",
    [
        (["0"], {}, "cuda:0", None),
        (["-1", CUDA], {}, "cpu", None),
        (["1"], {}, "cuda:0", "ctx_id=1 asks for cuda:1, and detection runs on cuda:0"),
        (["0"], {"SIM_INIT_ERROR": 35}, "cpu", "update the NVIDIA driver"),
        (["0", CUDA, CPU], {"FACELOC_DEVICE": "cpu"}, "cpu", f"{CUDA} asks for a GPU, and detection runs on the CPU"),
    ],
)
def test_a_gpu_is_used_or_warned_of(pack, simulated_gpu, arguments, environment, device, warning):
    done = run(sys.executable, "-c", ON_A_DEVICE, pack, *arguments, **simulated_gpu | environment)
    assert done.stdout.strip() == device
    assert warning in done.stderr if warning else done.stderr == ""


def test_an_encoder_that_runs_on_the_cpu_against_the_providers_says_so(pack):
    recognition = FaceAnalysis(pack, providers=[CUDA, CPU]).models["recognition"]
    with pytest.warns(faceloc.FacelocWarning, match=f"{CUDA} asks for a GPU, and recognition runs on the CPU"):
        recognition.prepare(0)
