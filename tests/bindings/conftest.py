import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILT = Path(os.environ.get("FACELOC_BUILT", ROOT / "target/release"))
FIXTURES = ROOT / "tests/fixtures"
C = ROOT / "crates/faceloc-c"

# Nothing here may reach another host, but pip for the weights.
os.environ["FACELOC_MODEL_URL"] = "http://127.0.0.1:9"
WEIGHTS = Path(subprocess.check_output([BUILT / "faceloc", "models", "fetch"], text=True).strip())
subprocess.check_output([BUILT / "faceloc", "models", "fetch", "recognition"])
os.environ.update(FACELOC_MODEL_DIR=str(WEIGHTS.parent), FACELOC_OFFLINE="1", FACELOC_DEVICE="cpu")


def dlib_boxes(name, upsample):
    """What dlib finds in a fixture whose faces lie inside it."""
    cases = map(json.loads, (FIXTURES / "expected.jsonl").read_text().splitlines())
    case = next(case for case in cases if case["image"].endswith(name) and case["flags"] == [f"--upsample={upsample}"])
    return [tuple(face[:4]) for face in case["faces"]]


def dlib_faces():
    """dlib's points and encodings. The first four are the faces of group.jpg."""
    return list(map(json.loads, (FIXTURES / "expected_faces.jsonl").read_text().splitlines()))


def run(*command, code=0, **environment):
    environment = {name: str(value) for name, value in (os.environ | environment).items() if value is not None}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180)
    assert done.returncode == code and "panicked" not in done.stderr, done.stdout + done.stderr
    return done


def compiled(source, folder, include=C / "include", libraries=()):
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-pthread", f"-I{include}", f"-Wl,-rpath,{BUILT}"]
    run("cc", *flags, source, f"-L{BUILT}", "-lfaceloc_c", *libraries, "-o", folder / "program")
    return folder / "program"


needs_dotnet = pytest.mark.skipif(
    not shutil.which("dotnet") and "CI" not in os.environ, reason="needs dotnet or micromamba"
)


def built_with_dotnet(project, folder):
    """The program, and the environment to run it in."""
    quiet = {
        "DOTNET_CLI_HOME": folder,
        "DOTNET_CLI_TELEMETRY_OPTOUT": 1,
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1,
        "DOTNET_NOLOGO": 1,
        "LANG": "C.UTF-8",
    }
    run("dotnet", "build", project, "--disable-build-servers", "--artifacts-path", folder, **quiet)
    return folder / f"bin/{project.stem}/debug/{project.stem}.dll", quiet


@pytest.fixture
def simulated_gpu():
    """The environment of a machine with a card."""
    driver = max(BUILT.glob("build/faceloc-simulator-*/out/driver/libcuda.so"), key=os.path.getmtime)
    return {"LD_LIBRARY_PATH": driver.parent, "FACELOC_DEVICE": None, "SIM_CARDS": "GeForce GTX 1080,6,1,8192"}
