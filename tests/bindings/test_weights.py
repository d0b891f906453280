"""The libraries get their weights where only pip reaches anything."""

import os
import sys
import tarfile

import pytest
from conftest import BUILT, FIXTURES, WEIGHTS, C, compiled, run

# It stands in for pip, and for the index behind it.
PIP = """
import os, shutil, sys
if sys.argv[1] == "download":
    assert "--require-hashes" in sys.argv and "--hash=sha256:" in open("requirements.txt").read()
    os.mkdir("got")
    shutil.move(os.path.join(os.path.dirname(__file__), "package.tar.gz"), "got")
"""

# On the smallest stack that the libraries promise to work on.
ENCODE = """
import faceloc, sys, threading
threading.stack_size(128 << 10)
threading.Thread(target=lambda: print(len(faceloc.face_encodings(faceloc.load_image_file(sys.argv[1]))[0]))).start()
"""


@pytest.fixture
def only_pip(tmp_path):
    """A machine with no weights, whose pip can download their package once."""
    (tmp_path / "pip.py").write_text(PIP)
    files = run(BUILT / "faceloc", "models", "fetch", "recognition").stdout.splitlines()
    with tarfile.open(tmp_path / "package.tar.gz", "w:gz", compresslevel=0, dereference=True) as package:
        package.add(WEIGHTS, "models/mmod_human_face_detector.dat")
        package.add(files[0], "models/shape_predictor_5_face_landmarks.dat")
        package.add(files[2], "models/dlib_face_recognition_resnet_model_v1.dat")
    modules = f"{tmp_path}{os.pathsep}{os.environ['PYTHONPATH']}"
    return {"FACELOC_MODEL_DIR": None, "FACELOC_OFFLINE": None, "XDG_CACHE_HOME": tmp_path, "PYTHONPATH": modules}


def test_python_uses_its_own_pip_once_for_all_models(only_pip):
    done = run(sys.executable, "-W", "error", "-c", ENCODE, FIXTURES / "face.png", PATH="", **only_pip)
    assert done.stdout == "128\n"


def test_pythons_error_does_not_show_a_mirrors_secrets(tmp_path):
    bare = {"FACELOC_MODEL_DIR": None, "FACELOC_OFFLINE": None, "XDG_CACHE_HOME": tmp_path}
    url = "http://me:secret@127.0.0.1:9/yunet.onnx?token=secret"
    done = run(
        sys.executable, "-c", "import faceloc; faceloc.Detector(model='yunet')", code=1, FACELOC_MODEL_URL=url, **bare
    )
    assert "WeightsError" in done.stderr and "127.0.0.1:9/yunet.onnx?***" in done.stderr and "secret" not in done.stderr


def test_c_uses_the_pip_on_the_path(only_pip, tmp_path):
    program = compiled(C / "examples/find_faces.c", tmp_path)
    assert "pip is not installed" in run(program, FIXTURES / "face.png", code=3, PATH=tmp_path, **only_pip).stderr
    assert len(run(program, FIXTURES / "face.png", **only_pip).stdout.splitlines()) == 1
