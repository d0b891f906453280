"""Runs the programs in tests/released, which were written against release 0.1.0."""

import shutil
import sys

from conftest import FIXTURES, ROOT, WEIGHTS, built_with_dotnet, compiled, dlib_boxes, needs_dotnet, run

RELEASED = ROOT / "tests/released"
FACE = FIXTURES / "face.png"


def check_boxes(done):
    # dlib's box reaches past the left edge.
    clipped = [tuple(max(edge, 0) for edge in box) for box in dlib_boxes("face.png", 0)]
    assert [tuple(map(int, line.split())) for line in done.stdout.splitlines()] == clipped


def test_the_python_program_still_runs():
    check_boxes(run(sys.executable, "-B", RELEASED / "program.py", FACE))


def test_the_c_program_runs_with_the_released_header(tmp_path):
    check_boxes(run(compiled(RELEASED / "program.c", tmp_path, include=RELEASED), FACE))


def test_the_c_program_compiles_with_todays_header(tmp_path):
    check_boxes(run(compiled(shutil.copy(RELEASED / "program.c", tmp_path), tmp_path), FACE))


@needs_dotnet
def test_the_dotnet_program_still_runs(tmp_path):
    shutil.copy(WEIGHTS, tmp_path / "mmod_human_face_detector.dat")
    program, environment = built_with_dotnet(RELEASED / "dotnet/Released.csproj", tmp_path)
    check_boxes(run("dotnet", program, FACE, tmp_path, **environment))
