#!/usr/bin/env python3
"""Counts the faces that `faceloc blur --except` and `--only` show, rightly and wrongly.

Usage: benches/blur_people.py FACELOC PHOTOS

PHOTOS has files named PERSON_POSE_N.jpg, whose subject is in the middle. In each round five people are
known by their first few photos, and all the other photos are blurred.
"""

import json
import math
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

PEOPLE_KNOWN = 5
ROUNDS = 4


def subject_is_shown(row: dict[str, Any]) -> bool:
    """The subject is the face nearest the middle. One that was not found is shown."""

    def offset(face: dict[str, int]) -> float:
        return math.hypot(face["left"] + face["right"] - row["width"], face["top"] + face["bottom"] - row["height"])

    return min(row["faces"] + row.get("shown", []), key=offset, default=None) not in row["faces"]


def count_round(program: str, rule: str, photos: Path, known: list[Path], counts: "Counter[tuple[str, bool]]") -> None:
    with tempfile.TemporaryDirectory() as folder:
        for photo in known:
            own_folder = Path(folder, "known", photo.name.split("_")[0])
            own_folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(photo, own_folder)
        flags = ["--output", f"{folder}/copies", rule, f"{folder}/known", "--save-faces", f"{folder}/list"]
        subprocess.run([program, "blur", "--quiet", photos, *flags], check=True)
        for row in map(json.loads, Path(folder, "list").read_text().splitlines()):
            person, pose, _ = Path(row["path"]).name.split("_")
            if Path(row["path"]) not in known:
                kind = "known" if Path(folder, "known", person).exists() else "stranger"
                counts[f"{kind}, {pose}", subject_is_shown(row)] += 1


def main(program: str, folder: str) -> None:
    photos = sorted(Path(folder).iterdir())
    people = sorted({photo.name.split("_")[0] for photo in photos})
    for rule in ("--except", "--only"):
        for photos_known in (1, 3):
            counts: Counter[tuple[str, bool]] = Counter()
            for first in range(0, ROUNDS * PEOPLE_KNOWN, PEOPLE_KNOWN):
                known = []
                for person in people[first : first + PEOPLE_KNOWN]:
                    known += [photo for photo in photos if photo.name.startswith(f"{person}_")][:photos_known]
                count_round(program, rule, Path(folder), known, counts)
            print(f"{rule}, with {photos_known} known of each person")
            for kind in sorted({kind for kind, _ in counts}):
                print(f"  {kind}: {counts[kind, True]} of {counts[kind, True] + counts[kind, False]} are shown")


if __name__ == "__main__":
    main(*sys.argv[1:])
