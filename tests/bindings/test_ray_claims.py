"""One job at a time writes to a folder. test_ray.py resumes a job that was really killed."""

import threading
from concurrent.futures import ThreadPoolExecutor

import faceloc.ray
import pyarrow.fs
import pytest
from faceloc import _ray_claim
from faceloc._ray_claim import Claim
from faceloc._ray_output import Output
from faceloc._ray_settings import RowSettings


@pytest.fixture(autouse=True)
def quick_pulses(monkeypatch):
    monkeypatch.setattr(_ray_claim, "SECONDS_BETWEEN_PULSES", 0.02)
    monkeypatch.setattr(_ray_claim, "SECONDS_BETWEEN_LOOKS", 0.01)


def output_in(folder):
    settings = RowSettings(faceloc.Detector()._native_detector().row_settings(), 0, None, False, "cpu")
    return Output(str(folder), "parquet", settings, resume=True)


@pytest.mark.parametrize("resume", [False, True])
def test_a_second_job_is_refused_by_a_path_or_a_uri(tmp_path, resume):
    with output_in(tmp_path).claimed():
        for output in (tmp_path, tmp_path.as_uri()):
            with pytest.raises(FileExistsError, match="another job is writing"):
                faceloc.ray.detect_files(["a.jpg"], output, resume=resume)
    assert list(tmp_path.iterdir()) == []


def test_of_jobs_that_start_together_exactly_one_goes_on(tmp_path):
    jobs = 6
    all_started, all_decided = threading.Barrier(jobs), threading.Barrier(jobs, timeout=60)

    def goes_on(_):
        all_started.wait()
        try:
            with Claim(pyarrow.fs.LocalFileSystem(), str(tmp_path)):
                all_decided.wait()
                return True
        except FileExistsError:
            all_decided.wait()
            return False

    with ThreadPoolExecutor(jobs) as pool:
        for _ in range(10):
            assert sum(pool.map(goes_on, range(jobs))) == 1
    assert list(tmp_path.iterdir()) == []


def test_a_job_that_stood_still_is_taken_over_and_writes_no_more(tmp_path, monkeypatch):
    monkeypatch.setattr(_ray_claim, "SECONDS_UNTIL_DEAD", 0.1)
    monkeypatch.setattr(Claim, "send_pulses", lambda _: None)
    first, second = output_in(tmp_path), output_in(tmp_path)
    with pytest.raises(FileExistsError, match="another has taken over"), first.claimed(), second.claimed():
        with second.write_whole(f"{tmp_path}/second") as file:
            file.write(b"rows")
        with first.write_whole(f"{tmp_path}/first") as file:
            file.write(b"the same rows")
    assert [file.name for file in tmp_path.iterdir()] == ["second"]
