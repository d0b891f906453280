#!/usr/bin/env python3
"""Counts the clips in which `faceloc blur --except` or `--only` lets a verdict pass to the next person.

Usage: benches/blur_tracks.py FACELOC PHOTOS

PHOTOS has square files named PERSON_POSE_NN.jpg, whose subject is in the middle. Each clip shows a person who may be
seen, and then has a cut or a dissolve to one in the same place who has to be hidden.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from blur_people import subject_is_shown

PEOPLE_KNOWN = 20
FRAME_RATE = 20
SECONDS_OF_A_PERSON = 1.5

# The length of each kind of change in seconds, and what is done to the second person's photo.
CHANGES = {
    "cut": (1 / FRAME_RATE, "null"),
    "dissolve": (1.0, "null"),
    "dissolve to a blurred face": (1.0, "gblur=sigma=4"),
}


def make_clip(first: Path, second: Path, change: str, clip: Path) -> None:
    seconds, effect = CHANGES[change]
    looped = ["-loop", "1", "-framerate", str(FRAME_RATE), "-t", str(SECONDS_OF_A_PERSON + seconds), "-i"]
    graph = f"[1]{effect}[second];[0][second]xfade=duration={seconds}:offset={SECONDS_OF_A_PERSON},format=yuv420p"
    command = ["ffmpeg", "-v", "error", *looped, str(first), *looped, str(second), "-filter_complex", graph, str(clip)]
    subprocess.run(command, check=True)


def shown_frames(program: str, rule: str, folder: Path) -> dict[str, list[bool]]:
    """For each frame of each clip, whether its subject is shown."""
    flags = ["--output", f"{folder}/copies", rule, f"{folder}/known", "--save-faces", f"{folder}/list"]
    subprocess.run([program, "blur", "--quiet", f"{folder}/clips", *flags], check=True)
    shown: dict[str, list[bool]] = {}
    for row in map(json.loads, (folder / "list").read_text().splitlines()):
        shown.setdefault(Path(row["path"]).stem, []).append(subject_is_shown(row))
    return shown


def count(program: str, rule: str, photos: Path, folder: Path) -> "Counter[tuple[str, str]]":
    people = sorted({photo.name.split("_")[0] for photo in photos.iterdir()})
    (folder / "clips").mkdir()
    for known, stranger in zip(people[:PEOPLE_KNOWN], people[PEOPLE_KNOWN:], strict=False):
        (folder / "known" / known).mkdir(parents=True)
        for photo in sorted(photos.glob(f"{known}_frontal_*"))[:3]:
            shutil.copy(photo, folder / "known" / known)
        to_show, to_hide = (known, stranger) if rule == "--except" else (stranger, known)
        for change in CHANGES:
            for pose in ("frontal", "profile"):
                clip = folder / "clips" / f"{change}_{known}_{pose}.mp4"
                make_clip(photos / f"{to_show}_frontal_04.jpg", photos / f"{to_hide}_{pose}_04.jpg", change, clip)

    counts: Counter[tuple[str, str]] = Counter()
    frames_of_a_person = int(SECONDS_OF_A_PERSON * FRAME_RATE) - 1
    for name, shown in shown_frames(program, rule, folder).items():
        change = name.split("_")[0]
        counts[change, "clips"] += 1
        counts[change, "show the first person"] += any(shown[:frames_of_a_person])
        counts[change, "show the second"] += any(shown[-frames_of_a_person:])
        counts[change, "flicker"] += shown != sorted(shown, reverse=True)
    return counts


def main(program: str, photos: str) -> None:
    for rule in ("--except", "--only"):
        with tempfile.TemporaryDirectory() as folder:
            counts = count(program, rule, Path(photos), Path(folder))
        for change in CHANGES:
            figures = [f"{number} {what}" for (kind, what), number in counts.items() if kind == change]
            print(f"{rule}, {change}: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
