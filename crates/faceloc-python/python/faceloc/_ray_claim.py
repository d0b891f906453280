"""Keeps a second job out of an output folder, on any file system that Ray can write to.

Object stores have no locks. So a job puts a claim into the folder, and goes on once it sees no
other claim there. While it lives it keeps changing a second file, its pulse. A claim whose pulse
stands still is a killed job's, and is removed. No two clocks are compared.

A job that was only suspended may lose its claim in that way. It repeats no row either, since a file
of rows gets its name only while the claim is there.
"""

import contextlib
import posixpath
import threading
import time
import uuid
from typing import NamedTuple

import pyarrow.fs

CLAIM = ".claim-"
PULSE = ".pulse-"

SECONDS_BETWEEN_PULSES = 2
SECONDS_UNTIL_DEAD = 12
SECONDS_BETWEEN_LOOKS = 0.25

WAITING = b"waiting"
WORKING = b"working"


class Sighting(NamedTuple):
    """Another job's pulse, and when it was first seen like this."""

    pulse: bytes
    since: float


class Claim:
    """A context in which this job is the only one that writes to the folder."""

    def __init__(self, filesystem: pyarrow.fs.FileSystem, folder: str) -> None:
        self.filesystem = filesystem
        self.folder = folder
        self.job = uuid.uuid4().hex
        self.path = self.path_of(CLAIM, self.job)
        self.state = WAITING
        self.has_ended = threading.Event()
        self.pulse_thread = threading.Thread(target=self.send_pulses, name="faceloc-pulse", daemon=True)

    def __enter__(self) -> "Claim":
        self.write(self.path, b"")
        self.pulse_thread.start()
        try:
            self.wait_until_alone()
        except BaseException:
            self.__exit__()
            raise
        self.state = WORKING
        return self

    def __exit__(self, *_: object) -> None:
        self.has_ended.set()
        self.pulse_thread.join()
        self.remove(self.job)

    def send_pulses(self) -> None:
        while not self.has_ended.is_set():
            # A store that fails now and then does no harm, as long as some pulses arrive.
            with contextlib.suppress(OSError):
                self.write(self.path_of(PULSE, self.job), b"%s %d" % (self.state, time.monotonic_ns()))
            self.has_ended.wait(SECONDS_BETWEEN_PULSES)

    def wait_until_alone(self) -> None:
        seen: dict[str, Sighting] = {}
        while others := self.other_jobs():
            for other in others:
                now = Sighting(self.pulse_of(other), time.monotonic())
                before = seen.setdefault(other, now)
                if now.pulse != before.pulse:
                    self.give_way_if_due(other, now.pulse)
                    seen[other] = now
                elif now.since - before.since > SECONDS_UNTIL_DEAD:
                    self.remove(other)
            time.sleep(SECONDS_BETWEEN_LOOKS)

    def give_way_if_due(self, other: str, pulse: bytes) -> None:
        """Gives up if the other job is at work. If both are waiting, the lower name goes on."""
        if pulse.startswith(WORKING) or (pulse.startswith(WAITING) and other < self.job):
            raise FileExistsError(f"another job is writing to {self.folder}; let it end, or use another folder")

    def other_jobs(self) -> list[str]:
        names = [file.base_name for file in self.filesystem.get_file_info(pyarrow.fs.FileSelector(self.folder))]
        jobs = [name.removeprefix(CLAIM) for name in names if name.startswith(CLAIM)]
        return [job for job in jobs if job != self.job]

    def pulse_of(self, job: str) -> bytes:
        try:
            with self.filesystem.open_input_stream(self.path_of(PULSE, job)) as file:
                return bytes(file.read())
        except FileNotFoundError:
            return b""

    def remove(self, job: str) -> None:
        for kind in (PULSE, CLAIM):
            with contextlib.suppress(FileNotFoundError):
                self.filesystem.delete_file(self.path_of(kind, job))

    def write(self, path: str, contents: bytes) -> None:
        with self.filesystem.open_output_stream(path) as file:
            file.write(contents)

    def path_of(self, kind: str, job: str) -> str:
        return posixpath.join(self.folder, kind + job)
