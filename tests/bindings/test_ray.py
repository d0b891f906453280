import json
import os
import re
import shutil
import sys
from pathlib import Path

import faceloc.ray
import pyarrow.parquet
import pytest
from conftest import BUILT, FIXTURES, run
from faceloc._ray_cluster import share_out


def for_ray(home):
    return {
        "HOME": home,
        # On a busy machine, Ray's processes would otherwise starve, or time out while each compiles all of Ray.
        "RAY_worker_niceness": 0,
        "PYTHONDONTWRITEBYTECODE": None,
        "PYTHONPYCACHEPREFIX": os.environ.get("PYTHONPYCACHEPREFIX", home / "bytecode"),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
    }


def on_loopback(home):
    # Without this file Ray asks the clouds' metadata servers where it is, even with its statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return for_ray(home) | {
        "RAY_USAGE_STATS_ENABLED": 0,
        "http_proxy": "http://127.0.0.1:9",
        "https_proxy": "http://127.0.0.1:9",
        "no_proxy": "127.0.0.1,localhost",
    }


def in_order(rows):
    return sorted(rows, key=lambda row: row["path"])


def job(photos, output, *steps, **environment):
    program = Path(__file__).with_name("ray_job.py")
    return run(sys.executable, program, photos, output, *steps, **on_loopback(output), **environment)


def rows_in(files):
    return in_order(json.loads(line) for file in files for line in file.read_text().splitlines())


def test_the_rows_are_the_commands_though_the_job_and_then_a_worker_are_killed(tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    for name in [*map(str, range(24)), os.fsdecode(b"not utf-8 \xff"), 'a, "b"\n']:
        shutil.copy(FIXTURES / "group.jpg", photos / f"{name}.jpg")
    (photos / "empty.jpg").touch()
    (photos / "cut short.jpg").write_bytes((FIXTURES / "group.jpg").read_bytes()[:50_000])
    (photos / "huge.ppm").write_text("P6\n9000 9000\n255\n")
    command = run(BUILT / "faceloc", "detect", "--format=jsonl", "--upsample=1", photos, code=1)
    expected = in_order(map(json.loads, command.stdout.splitlines()))
    assert [Path(row["path"]).name for row in expected if "warning" in row] == ["cut short.jpg"]

    job(photos, tmp_path, "stop", code=-9)
    before = {file: file.stat().st_mtime_ns for file in (tmp_path / "jsonl").glob("v1-*")}
    (tmp_path / "jsonl/.unfinished-a.jsonl").write_text('{"path":')
    done = job(photos, tmp_path, "resume", "parquet")
    files = list((tmp_path / "jsonl").iterdir())
    assert 0 < len(before) < int(re.search(r"(\d+) files were written when", done.stdout)[1]) < len(files)
    assert rows_in(files) == expected and all(file.stat().st_mtime_ns == time for file, time in before.items())
    assert (
        in_order(faceloc._ray_output.as_json(pyarrow.parquet.read_table(tmp_path / "parquet").to_pylist())) == expected
    )

    with pytest.raises(FileExistsError, match="resume=True"):
        faceloc.ray.detect_files([], tmp_path / "jsonl")
    for other, difference in [
        ({"format": "parquet"}, "format is jsonl there and parquet here$"),
        ({"threshold": -0.5}, "threshold is 0 there and -0.5 here$"),
        ({"upsample": 0, "min_face": 40}, "min_face is off there and 40 here, and upsample is 1 there and 0 here$"),
    ]:
        with pytest.raises(ValueError, match=f"other settings: {difference}"):
            faceloc.ray.detect_files([], tmp_path / "jsonl", resume=True, **{"format": "jsonl", "upsample": 1} | other)
    with pytest.raises(FileExistsError, match="not from a job"):
        faceloc.ray.detect_files([], FIXTURES, resume=True)
    files[0].write_text('{"pa')
    with pytest.raises(ValueError, match=f"{files[0].name} is damaged"):
        faceloc.ray.detect_files(["a"], tmp_path / "jsonl", resume=True, format="jsonl", upsample=1, threshold=0)


# Each Python process of the job notes the other hosts that it would reach, and is kept from doing so.
RECORDER = """
import os, sys

def record(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "", "127.0.0.1", "::1", "localhost", os.uname().nodename):
        with open(os.environ["HOSTS_ASKED"], "a") as file:
            print(host, file=file)
        raise OSError("this test reaches no other host")

sys.addaudithook(record)
"""

OWN_CLUSTER = """
import os, sys, faceloc.ray, psutil, ray
os.chdir(sys.argv[1])
faceloc.ray.detect_files(sys.argv[3:], sys.argv[2], format="jsonl", resume=True, cores_per_detector=1)
assert not any("dashboard.py" in " ".join(child.cmdline()) for child in psutil.Process().children())
# The cluster stays in the first folder.
os.chdir("below")
paths = ray.data.from_items([{"path": "only here.png"}])
faceloc.ray.detect_files(paths, sys.argv[2], format="jsonl", resume=True, cores_per_detector=1)
"""

# What release 0.1.0 began a file's name with, at the default settings.
RELEASED_NAME = "v1-a48a055cdfa8-"


def test_a_job_with_no_cluster_asks_no_other_host_and_goes_on_from_the_releases_files(tmp_path):
    for folder in ("modules", "below", "rows"):
        (tmp_path / folder).mkdir()
    (tmp_path / "modules/sitecustomize.py").write_text(RECORDER)
    for name in ("done.png", "50% a?b#c.png", "below/only here.png"):
        shutil.copy(FIXTURES / "face.png", tmp_path / name)
    (tmp_path / f"rows/{RELEASED_NAME}0123_000000_000000.jsonl").write_text('{"path":"done.png","faces":[]}\n')
    uri = (tmp_path / "50% a?b#c.png").as_uri()

    environment = for_ray(tmp_path) | {
        "HOSTS_ASKED": tmp_path / "hosts",
        "PYTHONPATH": f"{tmp_path / 'modules'}{os.pathsep}{os.environ['PYTHONPATH']}",
        "RAY_ADDRESS": "local",
        "RAY_USAGE_STATS_ENABLED": 1,
        "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": 100 << 20,
    }
    arguments = [tmp_path, (tmp_path / "rows").as_uri(), "done.png", uri, "*.png"]
    done = run(sys.executable, "-c", OWN_CLUSTER, *arguments, **environment)
    assert not (tmp_path / "hosts").exists()
    faces = {row["path"]: len(row["faces"]) if "faces" in row else None for row in rows_in(tmp_path.glob("rows/*"))}
    assert faces == {"done.png": 0, uri: 1, "*.png": None, "only here.png": 1}
    assert len(rows_in((tmp_path / "rows").iterdir())) == 4
    assert "FacelocWarning: 1 of 2 files could not be searched" in done.stderr

    for file in (tmp_path / "rows").glob("*--*"):
        file.unlink()
    with pytest.raises(ValueError, match="release 0.1.0 did not record which, and this job has .*upsample 1"):
        faceloc.ray.detect_files(["a"], tmp_path / "rows", format="jsonl", resume=True, upsample=1)


def test_inputs_that_can_give_no_faces_are_refused_at_the_start(tmp_path):
    with pytest.raises(ValueError, match="paths is empty"):
        faceloc.ray.detect_files(tmp_path.glob("*.jpg"), tmp_path / "rows")
    with pytest.raises(ValueError, match="not from http://"):
        faceloc.ray.detect_files(["a.jpg", "http://127.0.0.1:9/b.jpg"], tmp_path / "rows")
    with pytest.raises(ValueError, match="has a password") as refusal:
        faceloc.ray.detect_files(["s3://key:secret/x@photos/b.jpg"], tmp_path / "rows")
    assert "secret" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


def test_a_detector_runs_on_the_clusters_gpu(tmp_path, simulated_gpu):
    (tmp_path / "photos").mkdir()
    for name in ("face.png", "strip.jpg"):
        shutil.copy(FIXTURES / name, tmp_path / "photos")
    job(tmp_path / "photos", tmp_path, "gpu", **simulated_gpu)
    flags = ["--format=jsonl", "--device=cuda", "--precision=f32"]
    command = run(BUILT / "faceloc", "detect", *flags, tmp_path / "photos", **simulated_gpu)
    # The scores' last digits tell the card's kernels from the CPU's.
    assert rows_in((tmp_path / "gpu").iterdir()) == list(map(json.loads, command.stdout.splitlines()))


def test_each_gpu_or_group_of_cores_gets_a_detector():
    nodes = [{"CPU": 2}, {"CPU": 32, "GPU": 2}, {"CPU": 64, "GPU": 4}]
    assert share_out(nodes, True, None) == (6, 16)
    assert share_out(nodes[1:], False, None) == (12, 8)
    assert share_out(nodes, False, 16) == (6, 16)
    with pytest.raises(ValueError, match="no node with a GPU"):
        share_out(nodes[:1], True, None)
