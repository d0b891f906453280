import io
import mmap
import pickle
import re
import shutil
import sys
import tarfile
import textwrap
import threading

import faceloc
import numpy as np
import pytest
from conftest import FIXTURES, WEIGHTS, dlib_boxes, run
from PIL import Image

GROUP = FIXTURES / "group.jpg"
FACE = FIXTURES / "face.png"


def python(script, **environment):
    """Runs a script in a new interpreter, with `face` loaded."""
    start = f"import faceloc, os\nface = faceloc.load_image_file({str(FACE)!r})\n"
    return run(sys.executable, "-c", start + textwrap.dedent(script), **environment)


def test_the_names_tuples_and_defaults_are_face_recognitions():
    image = faceloc.load_image_file(file=GROUP, mode="RGB")
    assert image.flags.writeable and np.array_equal(image, Image.open(GROUP))
    found = faceloc.face_locations(image)
    assert found == dlib_boxes("group.jpg", 1) and type(found[0]) is tuple and type(found[0][0]) is int
    assert faceloc.face_locations(img=image, number_of_times_to_upsample=0, model="cnn") == dlib_boxes("group.jpg", 0)
    batch = faceloc.batch_face_locations(images=[image, image[:9]], number_of_times_to_upsample=1, batch_size=1)
    assert batch == [found, []]
    with pytest.raises(ValueError, match='only "cnn"'):
        faceloc.face_locations(image, model="haar")
    with pytest.raises(ValueError, match="number_of_times_to_upsample is -1"):
        faceloc.face_locations(image, -1)


def test_files_come_as_paths_and_objects():
    buffer = io.BytesIO()
    Image.open(FACE).save(buffer, "PNG")
    assert np.array_equal(faceloc.load_image_file(buffer), faceloc.load_image_file(bytes(FACE)))
    assert np.array_equal(faceloc.load_image_file(str(GROUP), "L"), Image.open(GROUP).convert("L"))
    with pytest.raises(FileNotFoundError):
        faceloc.load_image_file("no such.jpg")
    with pytest.raises(faceloc.ImageError, match="conftest.py: .*not an image") as raised:
        faceloc.load_image_file(FIXTURES / "../bindings/conftest.py")
    assert pickle.loads(pickle.dumps(raised.value)).cause == raised.value.cause
    with pytest.warns(faceloc.FacelocWarning, match="cut short") as warned:
        faceloc.load_image_file(io.BytesIO(GROUP.read_bytes()[:50000]))
    assert warned[0].filename == __file__


def test_any_file_object_that_pillow_takes():
    class AllAtOnce:
        def read(self):
            return FACE.read_bytes()

    expected = np.asarray(Image.open(FACE))
    assert np.array_equal(faceloc.load_image_file(AllAtOnce()), expected)
    with FACE.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        assert all(np.array_equal(faceloc.load_image_file(mapped), expected) for _ in range(2))

    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.add(FACE, "a.png")
        tar.add(FACE, "b.png")
    archive.seek(0)
    with tarfile.open(fileobj=archive, mode="r|gz") as tar:
        images = [faceloc.load_image_file(tar.extractfile(member)) for member in tar]
    assert np.array_equal(images, [expected] * 2)
    with FACE.open(encoding="latin-1") as text, pytest.raises(TypeError, match="text mode"):
        faceloc.load_image_file(text)


def test_damage_that_only_decoding_finds_is_warned_of():
    damaged = bytearray(FACE.read_bytes())
    damaged[-13] ^= 1
    with pytest.warns(faceloc.FacelocWarning, match="PNG is damaged"):
        assert np.array_equal(faceloc.load_image_file(io.BytesIO(damaged)), Image.open(FACE))


def test_deep_pillow_images_are_scaled_as_files_are():
    detector, gray = faceloc.Detector(), np.asarray(Image.open(FACE).convert("L"))
    wide = gray.astype(np.uint16) * 257
    forms = [wide, wide.astype(">u2"), gray.astype(np.uint16), wide.astype(np.int32), gray.astype(np.int32)]
    forms += [gray.astype(np.float32), gray.astype(np.float32) / 255]
    images = [*map(Image.fromarray, forms)]
    images += [Image.frombytes(mode, images[0].size, wide.tobytes()) for mode in ("I;16L", "I;16N")]
    assert {image.mode for image in images} == {"I;16", "I;16B", "I;16L", "I;16N", "I", "F"}
    expected = detector.detect(gray, 0)
    assert expected and detector.batch_detect(images, 0) == [expected] * len(images)
    assert detector.detect(Image.new("F", (0, 0))) == []


def test_a_file_that_memory_cannot_hold_leaves_the_interpreter_alive():
    done = python("""
        import io, resource
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + (300 << 20),) * 2)
        try:
            faceloc.load_image_file(io.BytesIO(b"P5 16000 16000 255 "))
        except faceloc.ImageError as error:
            print(error.cause)
    """)
    assert "memory" in done.stdout


def test_arrays_as_users_pass_them():
    detector, image = faceloc.Detector(), faceloc.load_image_file(GROUP)
    expected, frozen = detector.detect(image, 0), image.copy()
    frozen.flags.writeable = False
    rgba = np.dstack([image, np.full(image.shape[:2], 7, np.uint8)])
    forms = [
        image[:, :, ::-1].copy()[:, :, ::-1],
        image[::-1].copy()[::-1],
        image.repeat(2, 0).repeat(3, 1)[::2, ::3],
        np.asfortranarray(image),
        frozen,
        rgba,
        rgba[:, :, :3],
        Image.fromarray(image),
        Image.fromarray(rgba),
        Image.fromarray(image).convert("CMYK"),
    ]
    assert detector.batch_detect(iter(forms), 0) == [expected] * len(forms)
    assert detector.batch_detect(np.stack([image, image]), 0) == [expected] * 2

    gray = image[:, :, 1]
    forms = [gray, gray[:, :, None], Image.fromarray(gray), np.broadcast_to(gray[:, :, None], image.shape)]
    expected = detector.detect(np.dstack([gray] * 3), 0)
    assert expected and detector.batch_detect(forms, 0) == [expected] * 4
    assert detector.detect(image[:0]) == [] and detector.batch_detect([]) == []


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (np.zeros((9, 8, 3), np.float32), "dtype float32 and shape (9, 8, 3)"),
        (np.zeros((5, 9, 8), np.uint8), "dtype uint8 and shape (5, 9, 8)"),
        (np.zeros((2, 9, 8, 3), np.uint8), "shape (2, 9, 8, 3)"),
        (np.zeros((9, 8), np.uint16), "dtype uint16 and shape (9, 8)"),
        (np.broadcast_to(np.uint8(0), (10**6, 10**6, 3)), "1000000×1000000 pixels at upsample 1 is past"),
        (None, "NoneType"),
    ],
)
def test_anything_else_is_named(image, words):
    with pytest.raises((ValueError, TypeError), match=re.escape(words)):
        faceloc.face_locations(image)


def test_an_iterator_may_use_one_buffer_again():
    face = faceloc.load_image_file(FACE)
    buffer = np.empty_like(face)
    frames = (np.multiply(face, shown, out=buffer) for shown in (1, 0, 1, 0))
    assert list(map(len, faceloc.batch_face_locations(frames, np.uint8(0)))) == [1, 0, 1, 0]


def test_a_detector_has_settings_and_pickles():
    detector = pickle.loads(pickle.dumps(faceloc.Detector(threshold=1.07, min_face=40, device="cpu", threads=1)))
    expected = [face for face in faceloc.Detector().detect_file(GROUP, 1) if face.score > 1.07]
    assert 0 < len(expected) < 4 and detector.detect(faceloc.load_image_file(GROUP), 0) == expected
    assert (detector.backend.device, detector.backend.precision) == ("cpu", "f32")
    labelled = faceloc.Detector(weights=FIXTURES / "labels.dat", pyramid=4).detect_file(FACE, 0)
    assert {face.label for face in labelled} <= {'=wide, "cat"', "tall"} and labelled
    with pytest.raises(ValueError, match="auto, cpu, cuda"):
        faceloc.Detector(device="tpu")
    with pytest.raises(faceloc.WeightsError, match="face.png"):
        faceloc.Detector(weights=FACE)
    with pytest.raises(faceloc.DeviceError):
        faceloc.Detector(device="cuda:99")
    assert faceloc.doctor()["weights"]["ok"]


def test_the_gil_is_released():
    # With so long an interval, this thread gets the GIL back only if the other one lets go of it.
    detector, image, order = faceloc.Detector(threads=1), faceloc.load_image_file(GROUP), []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        thread = threading.Thread(target=lambda: order.append(detector.detect(image, 2)))
        thread.start()
        order.append("main")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert order[0] == "main" and order[1]


def test_ctrl_c_stops_a_batch():
    done = python("""
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with it ignored.
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            faceloc.batch_face_locations([face] * 10**7)
        except KeyboardInterrupt:
            print(len(faceloc.face_locations(face, 0)))
    """)
    assert done.stdout == "1\n"


def test_import_starts_no_thread_and_no_cuda(simulated_gpu):
    code = "print(len(os.listdir('/proc/self/task')), 'libcuda' in open('/proc/self/maps').read())"
    assert python(code, OPENBLAS_NUM_THREADS=1, **simulated_gpu).stdout == "1 False\n"


FORK = """
    import multiprocessing
    detector = faceloc.Detector()
    def work(_):
        return faceloc.face_locations(face, 0) + detector.face_locations(face, 0), detector.backend.device
    before = work(0)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        found = pool.map(work, range(4))
    assert len(before[0]) == 2 and found == [(before[0], "cpu")] * 4 and work(0) == before
    print(before[1])
"""


def test_a_forked_process_goes_on(simulated_gpu):
    done = python(FORK)
    assert (done.stdout, done.stderr) == ("cpu\n", "")
    done = python(FORK, **simulated_gpu)
    assert done.stdout == "cuda:0\n" and "FacelocWarning: running on the CPU" in done.stderr
    assert "CUDA does not work in a process that was forked" in done.stderr


def test_a_forked_process_goes_on_after_its_parent_has_used_vulkan():
    done = python(FORK.replace("Detector()", "Detector(kernels='wgpu')"))
    assert done.stdout == "gpu:0\n"


def test_fallback_is_a_warning(simulated_gpu):
    done = python("print(faceloc.Detector().backend.skipped[0].fix)", SIM_INIT_ERROR=35, **simulated_gpu)
    assert "update the NVIDIA driver" in done.stdout and "FacelocWarning: running on the CPU" in done.stderr


def test_face_recognitions_weights_are_used_where_they_are(tmp_path):
    models = tmp_path / "face_recognition_models/models"
    models.mkdir(parents=True)
    (models.parent / "__init__.py").write_text("raise ImportError")
    shutil.copy(WEIGHTS, models / "mmod_human_face_detector.dat")
    bare = {"FACELOC_MODEL_DIR": None, "XDG_CACHE_HOME": tmp_path}
    assert "models fetch" in python("faceloc.face_locations(face)", code=1, **bare).stderr
    code = f"import sys; sys.path.append({str(tmp_path)!r}); print(len(faceloc.face_locations(face, 0)))"
    assert python(code, **bare).stdout == "1\n"


def test_the_package_has_the_command():
    command = [sys.executable, "-m", "faceloc"]
    lines = run(*command, "detect", GROUP).stdout.splitlines()
    assert lines == [",".join(map(str, [GROUP, *box])) for box in dlib_boxes("group.jpg", 0)]
    assert "missing.jpg" in run(*command, "detect", "missing.jpg", code=1).stderr
    assert (
        "agree" in run(*command, "bench", "--device=cpu", "--kernels=portable", "--sizes=64x48", "--seconds=0").stdout
    )
