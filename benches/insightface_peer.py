"""Times `FaceAnalysis.get` on the CPU, in InsightFace and in faceloc, and compares their faces.

    python benches/insightface_peer.py ROOT NAME PHOTO...

That Python needs the packages insightface and faceloc. The models are the files in
ROOT/models/NAME, and nothing is downloaded. Both run detection and recognition alone, and are
otherwise at their defaults. They take turns at all the photos for some rounds, so that a machine
whose speed drifts favours neither, and the table has the best round of each.

Let nothing else run beside it.
"""

import argparse
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import faceloc.insightface
import insightface
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from report import figure, markdown_table

Photo = NDArray[Any]

MODULES = ["detection", "recognition"]
COVERS = "pixels to embeddings"

# Two faces agree if none of their edges and keypoints are further apart than this, in pixels.
NEAR = 0.5

# ONNX Runtime's threads go on spinning after a call, which would slow the next engine.
PAUSE_SECONDS = 1


@dataclass
class Agreement:
    """How faceloc's faces compare with InsightFace's."""

    their_faces: int = 0
    our_faces: int = 0
    # The cosine of the two embeddings, and the ratio of their lengths, for each face that agrees.
    cosines: list[float] = field(default_factory=list)
    length_ratios: list[float] = field(default_factory=list)
    out_of_order: int = 0

    def add(self, theirs: list[Any], ours: list[Any]) -> None:
        self.their_faces += len(theirs)
        self.our_faces += len(ours)
        for index, face in enumerate(theirs):
            gaps = [gap(face, other) for other in ours]
            if not gaps or min(gaps) > NEAR:
                continue
            nearest = gaps.index(min(gaps))
            self.out_of_order += nearest != index
            self.cosines.append(float(face.normed_embedding @ ours[nearest].normed_embedding))
            self.length_ratios.append(float(ours[nearest].embedding_norm / face.embedding_norm))

    def __str__(self) -> str:
        counts = f"InsightFace finds {self.their_faces} faces, and faceloc {self.our_faces}."
        if not self.cosines:
            return f"{counts} None of them agree."
        share = len(self.cosines) / max(self.their_faces, self.our_faces)
        return (
            f"{counts}\n{len(self.cosines)} ({share:.2%}) are within {NEAR} pixels in every edge and keypoint, "
            f"and {self.out_of_order} of those have another place in the list.\n"
            f"Their embeddings' least cosine is {min(self.cosines):.6f}, and the median {np.median(self.cosines):.6f}. "
            f"The lengths are {min(self.length_ratios):.4f} to {max(self.length_ratios):.4f} of InsightFace's."
        )


def gap(face: Any, other: Any) -> float:
    return float(max(abs(face.bbox - other.bbox).max(), abs(face.kps - other.kps).max()))


def read_photo(path: Path) -> Photo:
    photo: Photo | None = cv2.imread(str(path))
    if photo is None:
        sys.exit(f"OpenCV cannot read {path}")
    return photo


def prepared(package: Any, root: Path, name: str) -> Any:
    app = package.app.FaceAnalysis(name, str(root), MODULES, providers=["CPUExecutionProvider"])
    app.prepare(ctx_id=-1)
    return app


def ms_per_photo(app: Any, photos: list[Photo]) -> float:
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    for photo in photos:
        app.get(photo)
    return 1000 * (time.perf_counter() - start) / len(photos)


def print_times(theirs: Any, ours: Any, photos: list[Photo], rounds: int) -> None:
    their_times = []
    our_times = []
    for _ in range(rounds):
        their_times.append(ms_per_photo(theirs, photos))
        our_times.append(ms_per_photo(ours, photos))
    engines = {
        f"InsightFace {insightface.__version__}, ONNX Runtime {onnxruntime.__version__}": min(their_times),
        f"faceloc {faceloc.__version__}": min(our_times),
    }
    lines = [[engine, COVERS, figure(ms), figure(min(their_times) / ms)] for engine, ms in engines.items()]
    print(f"\n{markdown_table(['Milliseconds for a photo', 'Times as fast'], lines)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("name")
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=5, help="0 checks the agreement alone")
    arguments = parser.parse_args()
    # InsightFace would download a pack that is missing.
    folder = arguments.root / "models" / arguments.name
    if not folder.is_dir():
        sys.exit(f"{folder}: there is no such folder")

    onnxruntime.disable_telemetry_events()
    photos = list(map(read_photo, arguments.photos))
    theirs = prepared(insightface, arguments.root, arguments.name)
    ours = prepared(faceloc.insightface, arguments.root, arguments.name)
    # This also warms both up.
    agreement = Agreement()
    for photo in photos:
        agreement.add(theirs.get(photo), ours.get(photo))
    print(agreement)
    if arguments.rounds > 0:
        print_times(theirs, ours, photos, arguments.rounds)


if __name__ == "__main__":
    main()
