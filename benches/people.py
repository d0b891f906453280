#!/usr/bin/env python3
"""Times `faceloc cluster` and `faceloc identify` on a large library, and tells their peak memory.

Usage: benches/people.py FACELOC FOLDER [FACES] [NUMBERS]

The embeddings are made up. The largest person has a tenth of the faces, the n-th has 1/n as many, and
a fifth are strangers who are seen once. Each photo is a copy of one sample, and has four faces. The
results stay in FOLDER, so that its page can be looked at.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

SAMPLE = Path(__file__).resolve().parents[1] / "samples/astronaut.jpg"
CORNERS = [(170, 60), (330, 60), (170, 300), (330, 300)]
SIDE = 110
NEW_SHARE = 0.01

# With this much noise, two faces of one person are about 0.35 apart.
NOISE = 0.73


def write_library(folder: Path, count: int, numbers: int) -> list[int]:
    """Writes all.jsonl, and most.jsonl without the newest faces. Returns each face's true person."""
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, count // 50 + 1)
    people = random.choice(len(shares), count, p=shares / shares.sum())
    is_stranger = random.random(count) < 0.2
    people[is_stranger] = len(shares) + np.arange(is_stranger.sum())

    (folder / "photos").mkdir(parents=True)
    with open(folder / "all.jsonl", "w") as everything, open(folder / "most.jsonl", "w") as most:
        for first in range(0, count, len(CORNERS)):
            path = f"photos/{first}.jpg"
            shutil.copyfile(SAMPLE, folder / path)
            faces = []
            for person, (left, top) in zip(people[first : first + len(CORNERS)], CORNERS, strict=False):
                values = np.random.default_rng(person).normal(size=numbers) + NOISE * random.normal(size=numbers)
                embedding = (values / np.linalg.norm(values)).round(9).tolist()
                box = {"top": top, "right": left + SIDE, "bottom": top + SIDE, "left": left}
                faces.append(box | {"score": 0.9, "sharpness": 0.4, "embedding": embedding})
            row = {"path": path, "width": 512, "height": 512, "encoder": "made_up:0123456789abcdef", "faces": faces}
            for file in (everything, most) if first < (1 - NEW_SHARE) * count else (everything,):
                print(json.dumps(row, separators=(",", ":")), file=file)
    return list(people.tolist())


def measure(program: str, arguments: str, folder: Path) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([program, *arguments.split()], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    print(f"{arguments}: {seconds:.1f} s, {usage.ru_maxrss >> 10} MB, exit code {os.waitstatus_to_exitcode(status)}")


def print_accuracy(rows: Path, truth: list[int]) -> None:
    def pairs(keys: "Counter[object]") -> int:
        return sum(count * (count - 1) // 2 for count in keys.values())

    with open(rows) as file:
        found = [face["person"] for line in file for face in json.loads(line)["faces"]]
    right = pairs(Counter(zip(found, truth, strict=True)))
    print(f"precision {right / pairs(Counter(found)):.4f}, recall {right / pairs(Counter(truth)):.4f}")


def main(program: str, folder_name: str, count: str = "100000", numbers: str = "512") -> None:
    program = os.path.abspath(program)
    folder = Path(folder_name)
    truth = write_library(folder, int(count), int(numbers))
    os.sync()
    measure(program, "cluster all.jsonl --output numbered.jsonl", folder)
    measure(program, "cluster most.jsonl --folders people", folder)
    measure(program, "cluster all.jsonl --known people --output updated.jsonl", folder)
    measure(program, "identify people all.jsonl --format paths", folder)
    print_accuracy(folder / "numbered.jsonl", truth)
    print_accuracy(folder / "updated.jsonl", truth)


if __name__ == "__main__":
    main(*sys.argv[1:])
