import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILT = ROOT / "target/release"
FIXTURES = ROOT / "tests/fixtures"

# Nothing here may reach another host, but pip for the weights.
os.environ["FACELOC_MODEL_URL"] = "http://127.0.0.1:9"
WEIGHTS = Path(subprocess.check_output([BUILT / "faceloc", "models", "fetch"], text=True).strip())
os.environ.update(FACELOC_MODEL_DIR=str(WEIGHTS.parent), FACELOC_OFFLINE="1", FACELOC_DEVICE="cpu")


def dlib_boxes(name, upsample):
    """What dlib finds in a fixture whose faces lie inside it."""
    cases = map(json.loads, (FIXTURES / "expected.jsonl").read_text().splitlines())
    case = next(case for case in cases if case["image"].endswith(name) and case["flags"] == [f"--upsample={upsample}"])
    return [tuple(face[:4]) for face in case["faces"]]


def run(*command, code=0, **environment):
    environment = {name: str(value) for name, value in (os.environ | environment).items() if value is not None}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180)
    assert done.returncode == code and "panicked" not in done.stderr, done.stdout + done.stderr
    return done


@pytest.fixture
def simulated_gpu():
    """The environment of a machine with a card."""
    driver = max(BUILT.glob("build/faceloc-simulator-*/out/driver/libcuda.so"), key=os.path.getmtime)
    return {"LD_LIBRARY_PATH": driver.parent, "FACELOC_DEVICE": None, "SIM_CARDS": "GeForce GTX 1080,6,1,8192"}
