"""Every call works on a thread with a stack of 128 KB, which is what musl gives a thread."""

import bz2
import functools
import http.server
import sys
import threading

import pytest
from conftest import FIXTURES, WEIGHTS, run

# The code runs first on the small stack, so that the models are loaded there too.
PROGRAM = """
import faceloc, pathlib, sys, threading, warnings
warnings.simplefilter("ignore")
fixtures = pathlib.Path(sys.argv[1])
face, box = faceloc.load_image_file(fixtures / "face.png"), (0, 79, 88, 0)
results = []
threading.stack_size(128 << 10)
thread = threading.Thread(target=lambda: results.append(repr(eval(sys.argv[2]))))
thread.start()
thread.join()
assert results == [repr(eval(sys.argv[2]))] and "[]" not in results
"""

NARROW = "weights=fixtures / 'narrow_yunet.onnx', threshold=0.6"


def on_a_small_stack(code, **environment):
    run(sys.executable, "-c", PROGRAM, FIXTURES, code, **environment)


# With one thread, all the work is on the caller's.
@pytest.mark.parametrize(
    "code",
    [
        "faceloc.Detector(threads=1, rotations=True).detect(face)",
        "faceloc.Detector(threads=1, kernels='portable', min_face=90).detect_file(fixtures / 'group.jpg')",
        f"faceloc.Detector(threads=1, {NARROW}).detect(face)",
        f"faceloc.Detector(threads=1, kernels='portable', {NARROW}).detect(face, 0)",
        "[faceloc.face_landmarks(face, [box], model) for model in ('small', 'large')]",
        "[faceloc.Detector(threads=1).face_encodings(face, [box], *rest) for rest in [(), (3, 'large')]]",
        "faceloc.Detector(threads=1, kernels='portable').face_encodings(face, [(-700, 1300, 1300, -700)])",
        "faceloc.batch_face_encodings([face] * 3, [[box] * 3] * 3)",
        "faceloc.doctor()['models']",
    ],
)
def test_the_models(code):
    on_a_small_stack(code)


def test_a_gpu(simulated_gpu):
    on_a_small_stack("faceloc.Detector(device='cuda').detect_file(fixtures / 'strip.jpg', 0), 1", **simulated_gpu)


@pytest.mark.parametrize("ending", ["jpg", "mpo", "png", "webp", "gif", "bmp", "tif", "heic", "avif", "jxl"])
def test_each_format(ending):
    files = f"sorted(fixtures.glob('*/*.{ending}'))"
    on_a_small_stack(f"[faceloc.load_image_file(file).sum() for file in {files}]")


def test_a_download_of_compressed_weights(tmp_path):
    (tmp_path / "own.dat.bz2").write_bytes(bz2.compress(WEIGHTS.read_bytes()))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        bare = {"FACELOC_MODEL_DIR": None, "FACELOC_OFFLINE": None, "XDG_CACHE_HOME": tmp_path, "NO_PROXY": "*"}
        url = f"http://127.0.0.1:{server.server_port}/own.dat.bz2"
        on_a_small_stack("faceloc.face_locations(face, 0)", FACELOC_MODEL_URL=url, **bare)
        server.shutdown()
    assert (tmp_path / "faceloc/face_recognition.dat").exists()
