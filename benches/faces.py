"""Times landmarks and encodings beside dlib's on one core, and checks that the encodings agree.

    faces.py IMAGE MODEL_DIR

It needs faceloc and dlib in one Python, and a photo with faces. MODEL_DIR has face_recognition's
four files. The variable KERNELS picks faceloc's kernels.
"""

import os
import sys
from collections.abc import Callable
from itertools import cycle, islice

from timing import median_ms

# The photo's faces are repeated until there are this many.
FACES = 32


def ms_per_face(call: Callable[[], object]) -> float:
    return median_ms(call, least_runs=5, least_seconds=2) / FACES


def print_row(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    our_ms = ms_per_face(ours)
    their_ms = ms_per_face(theirs)
    print(f"| {name} | {our_ms:.3g} | {their_ms:.3g} | {their_ms / our_ms:.1f} |")


def main(photo: str, folder: str) -> None:
    # The libraries count their cores as they load, so they are imported after this.
    first_core = min(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {first_core})
    os.environ.update(FACELOC_MODEL_DIR=folder, FACELOC_DEVICE="cpu")
    import dlib
    import faceloc
    import numpy as np

    image = faceloc.load_image_file(photo)
    boxes = list(islice(cycle(faceloc.face_locations(image)), FACES))
    predictor_5 = dlib.shape_predictor(f"{folder}/shape_predictor_5_face_landmarks.dat")
    predictor_68 = dlib.shape_predictor(f"{folder}/shape_predictor_68_face_landmarks.dat")
    encoder = dlib.face_recognition_model_v1(f"{folder}/dlib_face_recognition_resnet_model_v1.dat")
    detector = faceloc.Detector(kernels=os.environ.get("KERNELS"))

    def dlib_landmarks(predictor: Callable[..., object]) -> list[object]:
        return [predictor(image, dlib.rectangle(left, top, right, bottom)) for top, right, bottom, left in boxes]

    def dlib_encodings() -> list[list[float]]:
        return [list(encoder.compute_face_descriptor(image, shape)) for shape in dlib_landmarks(predictor_5)]

    def encodings_one_by_one() -> list[object]:
        return [detector.face_encodings(image, [box]) for box in boxes]

    differences = np.subtract(detector.face_encodings(image, boxes), dlib_encodings())
    furthest = np.linalg.norm(differences, axis=1).max()
    print(f"{len(set(boxes))} different faces, whose encodings are within {furthest:.1e} of dlib's")

    print(f"| Milliseconds for a face | faceloc {detector.backend.kernels} | dlib {dlib.__version__} | Times as fast |")
    print_row("5 points", lambda: detector.face_landmarks(image, boxes, "small"), lambda: dlib_landmarks(predictor_5))
    print_row("68 points", lambda: detector.face_landmarks(image, boxes), lambda: dlib_landmarks(predictor_68))
    print_row("Encodings", lambda: detector.face_encodings(image, boxes), dlib_encodings)
    print_row("Encodings, a face in each call", encodings_one_by_one, dlib_encodings)


if __name__ == "__main__":
    main(*sys.argv[1:])
