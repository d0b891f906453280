"""dlib's face detector, landmarks and encodings: the same results, fast on a CPU or GPU.

`import faceloc as face_recognition` runs programs that were written for that package. YuNet and SCRFD
find small faces too, and SFace and ArcFace tell people apart better than dlib's encoder does.
`People` names faces, `Library` sorts photos by person, and `blur` hides faces.
"""

import json
from typing import Any

from . import _native, _process
from ._arrays import Image as Image
from ._blur import blur, blur_files, blur_frames
from ._cancel import CancelToken
from ._detector import Backend, Detector, Skipped, settings_as_text
from ._distances import cluster_faces
from ._embedding import Embedding
from ._errors import CancelledError, DeviceError, FacelocWarning, ImageError, WeightsError
from ._face import Face
from ._face import Location as Location
from ._frame import Frame
from ._images import Path, load_image_bytes
from ._library import Library, LibraryFace, Person, Sorted
from ._people import NamedFace, NamedPhoto, People
from ._tracker import TrackedFace, Tracker
from ._video import VideoFrame, read_video
from .api import (
    batch_face_encodings,
    batch_face_locations,
    compare_faces,
    face_distance,
    face_encodings,
    face_landmarks,
    face_locations,
    load_image_file,
)

__all__ = [
    "Backend",
    "CancelToken",
    "CancelledError",
    "Detector",
    "DeviceError",
    "Embedding",
    "Face",
    "FacelocWarning",
    "Frame",
    "ImageError",
    "Library",
    "LibraryFace",
    "NamedFace",
    "NamedPhoto",
    "People",
    "Person",
    "Skipped",
    "Sorted",
    "TrackedFace",
    "Tracker",
    "VideoFrame",
    "WeightsError",
    "batch_face_encodings",
    "batch_face_locations",
    "blur",
    "blur_files",
    "blur_frames",
    "cluster_faces",
    "compare_faces",
    "doctor",
    "face_distance",
    "face_encodings",
    "face_landmarks",
    "face_locations",
    "load_image_bytes",
    "load_image_file",
    "read_video",
]
__version__ = _native.VERSION


def doctor(weights: Path | None = None, model: str | None = None) -> dict[str, Any]:
    """The report of `faceloc doctor --json`: what this machine can run, and how to fix the rest."""
    settings = settings_as_text({"weights": weights, "model": model})
    text = _native.doctor(list(settings.items()), _process.installation())
    report: dict[str, Any] = json.loads(text)
    return report
