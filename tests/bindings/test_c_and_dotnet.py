import os
import shutil
from pathlib import Path

import pytest
from conftest import BUILT, FIXTURES, ROOT, WEIGHTS, C, built_with_dotnet, compiled, dlib_boxes, needs_dotnet, run

GROUP = FIXTURES / "group.jpg"


def check_example(*command, **environment):
    done = run(*command, GROUP, **environment)
    assert [tuple(map(int, line.split()[:4])) for line in done.stdout.splitlines()] == dlib_boxes("group.jpg", 1)
    assert "running on the CPU" in done.stderr
    assert "nö such.jpg: No such file" in run(*command, "nö such.jpg", code=2, **environment).stderr


def test_the_c_example_finds_dlibs_boxes(tmp_path):
    check_example(compiled(C / "examples/find_faces.c", tmp_path))


def test_the_c_library_takes_any_layout_and_refuses_nonsense(tmp_path, simulated_gpu):
    program = compiled(Path(__file__).with_name("api.c"), tmp_path)
    done = run(program, FIXTURES / "face.png", FIXTURES / "labels.dat", SIM_INIT_ERROR=35, **simulated_gpu)
    assert "update the NVIDIA driver" in done.stdout and done.stderr == ""


def test_the_c_library_tracks_aligns_and_is_cancelled(tmp_path):
    done = run(compiled(Path(__file__).with_name("embedding.c"), tmp_path), GROUP)
    assert f"faceloc {done.stdout}" == run(BUILT / "faceloc", "--version").stdout


def test_the_c_library_takes_weights_from_memory(tmp_path):
    landmarks_5, _, encoder = run(BUILT / "faceloc", "models", "fetch", "recognition").stdout.splitlines()
    program = compiled(Path(__file__).with_name("weights.c"), tmp_path)
    files = [FIXTURES / "face.png", WEIGHTS, encoder, landmarks_5]
    run(program, *files, tmp_path / "cache", FACELOC_MODEL_DIR=None, FACELOC_OFFLINE=None)
    assert not (tmp_path / "cache").exists()


def test_every_format_is_decoded_on_a_small_stack(tmp_path):
    photos = sorted((FIXTURES / "formats").iterdir())
    done = run(compiled(Path(__file__).with_name("small_stack.c"), tmp_path), *photos)
    assert len(done.stdout.splitlines()) == len(photos)


def test_a_damaged_avif_prints_only_our_own_error(tmp_path):
    contents = bytearray((FIXTURES / "formats/plain.avif").read_bytes())
    sequence_header = contents.index(b"\x0a", contents.index(b"mdat"))
    contents[sequence_header + 2] = 0xFF
    photo = tmp_path / "damaged.avif"
    photo.write_bytes(contents)
    done = run(compiled(C / "examples/find_faces.c", tmp_path), photo, code=2)
    assert done.stderr.splitlines() == [f"{photo}: cannot decode this AVIF file: its picture is damaged"]


@needs_dotnet
@pytest.mark.skipif(not shutil.which("mono") and "CI" not in os.environ, reason="needs Mono")
def test_the_netstandard_build_serves_a_framework_program(tmp_path):
    program, _ = built_with_dotnet(ROOT / "dotnet/FaceLoc.Tests.Mono/FaceLoc.Tests.Mono.csproj", tmp_path)
    assert b".NETStandard,Version=v2.0" in program.with_name("FaceLoc.dll").read_bytes()
    done = run("mono", program.with_suffix(".exe"), ROOT, LANG="C.UTF-8")
    assert "AnImageBecomesABitmap: passed" in done.stdout and "FacesAreFoundAndCompared: passed" in done.stdout


@needs_dotnet
def test_the_dotnet_example_finds_dlibs_boxes(tmp_path):
    program, environment = built_with_dotnet(ROOT / "dotnet/Example/Example.csproj", tmp_path)
    check_example("dotnet", program, **environment)
