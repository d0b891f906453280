import os
import shutil
from pathlib import Path

import pytest
from conftest import BUILT, FIXTURES, ROOT, dlib_boxes, run

C = ROOT / "crates/faceloc-c"
GROUP = FIXTURES / "group.jpg"


def compiled(source, folder):
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{C}/include", f"-Wl,-rpath,{BUILT}"]
    run("cc", *flags, source, f"-L{BUILT}", "-lfaceloc_c", "-o", folder / "program")
    return folder / "program"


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


@pytest.mark.skipif(not shutil.which("dotnet") and "CI" not in os.environ, reason="needs dotnet or micromamba")
def test_the_dotnet_example_finds_dlibs_boxes(tmp_path):
    quiet = {
        "DOTNET_CLI_HOME": tmp_path,
        "DOTNET_CLI_TELEMETRY_OPTOUT": 1,
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1,
        "DOTNET_NOLOGO": 1,
        "LANG": "C.UTF-8",
    }
    run("dotnet", "build", ROOT / "dotnet/Example", "--disable-build-servers", "--artifacts-path", tmp_path, **quiet)
    check_example("dotnet", tmp_path / "bin/Example/debug/Example.dll", **quiet)
