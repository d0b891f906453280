"""program.py PHOTO: uses all of the released Python package, and prints the photo's boxes at upsample 0."""

import dataclasses
import inspect
import io
import os
import pickle
import subprocess
import sys
from pathlib import Path

import faceloc
import faceloc.ray
import numpy as np
import PIL.Image
import pytest
from faceloc import Backend, Detector, DeviceError, Face, FacelocWarning, ImageError, Skipped, WeightsError

photo = sys.argv[1]
assert isinstance(faceloc.__version__, str)
assert {
    *("Backend", "Detector", "DeviceError", "Face", "FacelocWarning", "ImageError", "Skipped", "WeightsError"),
    *("batch_face_locations", "doctor", "face_locations", "load_image_file"),
} <= set(faceloc.__all__)

# The functions, by position and by name.
image = faceloc.load_image_file(photo)
for file in (Path(photo), os.fsencode(photo), io.BytesIO(Path(photo).read_bytes())):
    assert np.array_equal(faceloc.load_image_file(file=file, mode="RGB", orient=True), image)
gray = faceloc.load_image_file(photo, "L")
assert image.dtype == np.uint8 and gray.shape == image.shape[:2]
boxes = faceloc.face_locations(image, 0, "cnn")
upsampled = faceloc.face_locations(image)
assert faceloc.face_locations(img=PIL.Image.open(photo), number_of_times_to_upsample=1, model="cnn") == upsampled
assert faceloc.batch_face_locations([image], 0, 128) == [boxes]
assert faceloc.batch_face_locations(images=iter([image]), number_of_times_to_upsample=0, batch_size=1) == [boxes]
assert faceloc.batch_face_locations(image[None]) == [upsampled]
assert len(faceloc.face_locations(gray, 0)) == len(boxes)
report = faceloc.doctor(weights="face_recognition")
assert {"version", "cpu", "driver", "cuda_visible_devices", "cards", "cudnn", "weights", "auto"} <= set(report)

# A detector with every setting, and each of its methods.
settings = {
    "threshold": 0.0,
    "min_face": None,
    "rotations": False,
    "device": "cpu",
    "weights": "face_recognition",
    "pyramid": 6,
    "kernels": "portable",
    "precision": "f32",
    "decoder": "cpu",
    "threads": 1,
    "gpu_memory": 100,
    "max_pixels": 1 << 20,
}
detector = pickle.loads(pickle.dumps(Detector(**settings)))
faces = detector.detect(img=image, number_of_times_to_upsample=0)
assert [face.location for face in faces] == boxes
assert detector.detect_file(path=photo, number_of_times_to_upsample=0) == faces
assert detector.batch_detect(images=[image], number_of_times_to_upsample=0) == [faces]
assert detector.face_locations(img=image, number_of_times_to_upsample=0) == boxes
assert detector.batch_face_locations(images=[image], number_of_times_to_upsample=0) == [boxes]
default = Detector()
assert default.face_locations(image) == upsampled and default.batch_face_locations([image]) == [upsampled]
assert [default.detect(image)] == [default.detect_file(photo)] == default.batch_detect([image])
assert Detector(min_face=60, rotations=True).detect(image, 0)

# The records.
face = Face(1, 4, 3, 2, 0.5, None)
assert face == Face(top=1, right=4, bottom=3, left=2, score=0.5) and face in {pickle.loads(pickle.dumps(face))}
assert (face.top, face.right, face.bottom, face.left, face.score, face.label) == (*face.location, 0.5, None)
assert dataclasses.replace(faces[0], label="cat").label == "cat" and faces[0] in set(faces)
backend = Backend(device="cpu", device_name="CPU", kernels="portable", precision="f32", skipped=())
assert detector.backend == backend == Backend("cpu", "CPU", "portable", "f32", ())
assert Skipped("cuda", "none", None) == Skipped(what="cuda", reason="none", fix=None)

# The errors.
assert issubclass(ImageError, OSError) and issubclass(FacelocWarning, RuntimeWarning)
assert issubclass(WeightsError, RuntimeError) and issubclass(DeviceError, RuntimeError)
with pytest.raises(ImageError) as caught:
    faceloc.load_image_file(__file__)
error = pickle.loads(pickle.dumps(caught.value))
assert error.path == __file__ and str(ImageError(path=error.path, cause=error.cause)) == str(error)
for kind, call in [
    (FileNotFoundError, lambda: faceloc.load_image_file("no such file")),
    (WeightsError, lambda: Detector(weights=photo)),
    (DeviceError, lambda: Detector(device="cuda:99")),
    (ValueError, lambda: detector.detect(image, 9)),
    (TypeError, lambda: detector.detect("text")),
]:
    pytest.raises(kind, call)

# Ray's helper. test_ray.py runs a job.
defaults = {"format": "parquet", "upsample": 0, "use_gpus": None, "cores_per_detector": None, "files_per_task": 256}
signature = inspect.signature(faceloc.ray.detect_files)
assert {name: signature.parameters[name].default for name in defaults} == defaults
assert list(signature.parameters)[:2] == ["paths", "output"]
with pytest.raises(FileExistsError):
    faceloc.ray.detect_files(paths=[photo], output=Path(photo).parent, **defaults, **settings)

assert faceloc.__version__ in subprocess.check_output([sys.executable, "-m", "faceloc", "--version"], text=True)
for box in boxes:
    print(*box)
