"""Ctrl-C stops downloads and long calls. Each program here would otherwise outlast the wait for it."""

import os
import signal
import socket
import subprocess
import sys

import pytest
from conftest import FIXTURES

# Less than a download may stand still, and far less than the long calls take.
WAIT_SECONDS = 45

START = f"""
import faceloc, os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with it ignored.
face, box = faceloc.load_image_file({str(FIXTURES / "face.png")!r}), (0, 79, 88, 0)
pixels = faceloc._arrays.as_pixels(face)
"""

# A pip that has begun a file, tells the test so, and stands still.
PIP = """
import os, socket, sys, tempfile, time
if sys.argv[1] == "download":
    tempfile.mkstemp()
    connection = socket.create_connection(("127.0.0.1", int(os.environ["TEST_PORT"])))
    time.sleep(600)
"""


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(WAIT_SECONDS)
        yield listener


@pytest.fixture
def start():
    """Starts programs, each in a process group of its own as a terminal does."""
    programs = []

    def start(code, **environment):
        environment = {name: str(value) for name, value in (os.environ | environment).items() if value is not None}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", START + code]
        programs.append(subprocess.Popen(command, env=environment, start_new_session=True, **pipes))
        return programs[-1]

    yield start
    for program in programs:
        program.kill()
        program.communicate()


@pytest.fixture
def bare(tmp_path):
    """A machine with no weights, whose cache and temporary files are in one empty folder."""
    files = tmp_path / "files"
    files.mkdir()
    return {"FACELOC_MODEL_DIR": None, "FACELOC_OFFLINE": None, "XDG_CACHE_HOME": files, "TMPDIR": files, "PATH": ""}


def check_that_it_stopped(program, bare):
    errors = program.communicate(timeout=WAIT_SECONDS)[1]
    assert program.returncode == -signal.SIGINT and errors.endswith("\nKeyboardInterrupt\n"), errors
    assert errors.count("Traceback") == 1 and "Warning" not in errors, errors
    assert list(bare["TMPDIR"].iterdir()) == []


@pytest.mark.parametrize(
    "call",
    [
        'faceloc.Detector(model="yunet")',
        "faceloc.face_locations(face)",
        "faceloc.face_encodings(face, [box])",
        "faceloc.face_landmarks(face, [box])",
    ],
)
def test_a_download_that_stands_still(call, start, server, bare):
    program = start(call, FACELOC_MODEL_URL=f"http://127.0.0.1:{server.getsockname()[1]}", NO_PROXY="*", **bare)
    with server.accept()[0] as connection:
        connection.recv(9999)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 300000\r\n\r\n" + bytes(100_000))
        program.send_signal(signal.SIGINT)
        check_that_it_stopped(program, bare)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_pip_is_stopped_too(send, start, server, bare, tmp_path):
    (tmp_path / "pip.py").write_text(PIP)
    modules = f"{tmp_path}{os.pathsep}{os.environ['PYTHONPATH']}"
    program = start("faceloc.Detector()", PYTHONPATH=modules, TEST_PORT=server.getsockname()[1], **bare)
    with server.accept()[0] as pip:
        send(program.pid, signal.SIGINT)
        check_that_it_stopped(program, bare)
        pip.settimeout(WAIT_SECONDS)
        assert pip.recv(1) == b""


@pytest.mark.parametrize(
    "call",
    [
        "faceloc.face_encodings(face, [box] * 10, 100_000)",
        "faceloc._native.Recognizer(None).encodings([pixels], [[(box, None, 0)] * 300_000], 'small', 1)",
        "faceloc._native.Recognizer(None).landmarks(pixels, [(box, None, 0)] * 3_000_000, 'large')",
    ],
)
def test_a_long_call_stops_and_the_next_one_works(call, start):
    # The lists of faces go straight to the native half, or the signal would come while Python checked them.
    program = start(f"""
before = faceloc.face_encodings(face, [box])[0].tolist()
threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {call}
except KeyboardInterrupt:
    print(faceloc.face_encodings(face, [box])[0].tolist() == before)
""")
    assert program.communicate(timeout=WAIT_SECONDS) == ("True\n", "")
