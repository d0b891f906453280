"""Times landmarks and encodings beside dlib's on one core, and checks that they agree: faces.py IMAGE MODEL_DIR

It needs faceloc and dlib in one Python, and a photo with faces. MODEL_DIR has face_recognition's four files.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from itertools import cycle, islice

FACES = 32


def median_ms(call: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 5 or sum(times) < 2:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main(photo: str, folder: str) -> None:
    # The libraries count their cores as they load.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ.update(FACELOC_MODEL_DIR=folder, FACELOC_DEVICE="cpu")
    import dlib
    import faceloc
    import numpy as np

    image = faceloc.load_image_file(photo)
    boxes = list(islice(cycle(faceloc.face_locations(image)), FACES))
    small, large = (dlib.shape_predictor(f"{folder}/shape_predictor_{count}_face_landmarks.dat") for count in (5, 68))
    encoder = dlib.face_recognition_model_v1(f"{folder}/dlib_face_recognition_resnet_model_v1.dat")
    detector = faceloc.Detector(kernels=os.environ.get("KERNELS"))

    def shapes(model: Callable[..., object]) -> list[object]:
        return [model(image, dlib.rectangle(left, top, right, bottom)) for top, right, bottom, left in boxes]

    def dlibs_encodings() -> list[list[float]]:
        return [list(encoder.compute_face_descriptor(image, shape)) for shape in shapes(small)]

    furthest = np.linalg.norm(np.subtract(detector.face_encodings(image, boxes), dlibs_encodings()), axis=1).max()
    print(f"{len(set(boxes))} different faces, whose encodings are within {furthest:.1e} of dlib's")
    calls: list[tuple[str, Callable[[], object], Callable[[], object]]] = [
        ("5 points", lambda: detector.face_landmarks(image, boxes, "small"), lambda: shapes(small)),
        ("68 points", lambda: detector.face_landmarks(image, boxes), lambda: shapes(large)),
        ("Encodings", lambda: detector.face_encodings(image, boxes), dlibs_encodings),
        (
            "Encodings, a face in each call",
            lambda: [detector.face_encodings(image, [box]) for box in boxes],
            dlibs_encodings,
        ),
    ]
    print(f"| Milliseconds for a face | faceloc {detector.backend.kernels} | dlib {dlib.__version__} | Times as fast |")
    for name, ours, theirs in calls:
        our_ms, their_ms = median_ms(ours) / FACES, median_ms(theirs) / FACES
        print(f"| {name} | {our_ms:.3g} | {their_ms:.3g} | {their_ms / our_ms:.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
