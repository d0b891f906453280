"""The actor of a Ray job, which turns a batch of photos into a batch of rows."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow.fs import FileSystem

from ._detector import Detector
from ._errors import ImageError
from ._ray_inputs import Columns
from ._ray_photos import Photo, Photos, as_stored

# A store takes tens of milliseconds to answer, so this many more photos are fetched than are searched.
FETCHED_AHEAD = 16


class Wanted(NamedTuple):
    """What is wanted of each face beside its box."""

    landmarks: str | None = None
    encodings: bool = False


class Work(NamedTuple):
    """What is done with each photo, and where it is found."""

    upsample: int
    wanted: Wanted
    settings: dict[str, Any]
    columns: Columns
    filesystem: FileSystem | None
    # Relative paths start from here. A cluster that was started earlier has another working folder.
    drivers_folder: str


def schema(has_keypoints: bool, has_encoder: bool, wanted: Wanted) -> pa.Schema:
    """The columns of the rows.

    A face has keypoints, landmarks, an encoding, an embedding and a sharpness only where it gets those.
    """
    face = [(edge, pa.uint32()) for edge in ("top", "right", "bottom", "left")]
    face += [("score", pa.float64()), ("label", pa.string())]
    if has_keypoints:
        face.append(("keypoints", pa.list_(pa.list_(pa.float64()))))
    if wanted.landmarks:
        face.append(("landmarks", pa.list_(pa.list_(pa.int32()))))
    if wanted.encodings:
        face.append(("encoding", pa.list_(pa.float64())))
    encoder = []
    if has_encoder:
        face.append(("embedding", pa.list_(pa.float64())))
        encoder.append(("encoder", pa.string()))
    if has_encoder or wanted.encodings:
        face.append(("sharpness", pa.float64()))
    return pa.schema(
        [
            ("path", pa.string()),
            ("path_hex", pa.string()),
            ("width", pa.uint32()),
            ("height", pa.uint32()),
            *encoder,
            ("faces", pa.list_(pa.struct(face))),
            ("warning", pa.string()),
            ("error", pa.string()),
        ]
    )


class Worker:
    """An actor with one detector."""

    def __init__(self, cores: int, work: Work) -> None:
        self.work = work
        self.detector = Detector(**{"threads": cores, **work.settings})
        has_keypoints = self.detector._native_detector().has_keypoints()
        has_encoder = self.detector.encoder is not None
        self.schema = schema(has_keypoints, has_encoder, work.wanted)
        folder = work.drivers_folder if os.path.isdir(work.drivers_folder) else ""
        self.photos = Photos(folder, work.filesystem, self.detector._max_pixels())
        self.pool = ThreadPoolExecutor(cores + FETCHED_AHEAD)
        self.free_cores = threading.Semaphore(cores)

    def __call__(self, batch: pa.Table) -> pa.Table:
        columns = self.work.columns
        with_contents = columns.contents(batch)
        contents = batch[with_contents] if with_contents else pa.nulls(batch.num_rows)
        rows = list(self.pool.map(self.row, batch["path"].to_pylist(), contents))
        table = pa.Table.from_pylist(rows, self.schema)
        for column, name in columns.kept(batch).items():
            table = table.append_column(name, batch[column])
        return table

    def row(self, path: object, contents: pa.Scalar) -> dict[str, Any]:
        exact = as_stored(path)
        text = exact.decode(errors="replace")
        row = {"path": text, "path_hex": None if text.encode() == exact else exact.hex()}
        if not exact:
            return row | {"error": "the path is missing"}
        try:
            name = os.fsdecode(exact)
            found = self.search(Photo(name, contents.as_py()) if contents.is_valid else self.fetch(name))
        except ImageError as error:
            return row | {"error": error.cause}
        except (ValueError, MemoryError) as error:
            return row | {"error": str(error)}
        return row | found | {"encoder": self.detector.encoder, "faces": json.loads(found["faces"])}

    def fetch(self, path: str) -> Photo:
        """A store's failure is a fault of this photo, like a disk's."""
        try:
            return self.photos.fetch(path)
        except OSError as error:
            self.photos.note_failure(error)
            raise ValueError(f"the store does not give the file: {error}") from error

    def search(self, photo: Photo) -> dict[str, Any]:
        with self.free_cores:
            return self.detector._native_detector().describe_file(*photo, self.work.upsample, *self.work.wanted)
