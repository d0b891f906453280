from pathlib import Path

from conftest import FIXTURES, ROOT, C, built_with_dotnet, compiled, dlib_boxes, needs_dotnet, run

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


@needs_dotnet
def test_the_dotnet_example_finds_dlibs_boxes(tmp_path):
    program, environment = built_with_dotnet(ROOT / "dotnet/Example/Example.csproj", tmp_path)
    check_example("dotnet", program, **environment)
