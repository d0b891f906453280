"""Known people, and the search for them."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._arrays import Image, as_pixels
from ._detector import Detector, as_faces
from ._face import Face
from ._images import Path
from .api import load_image_file

Paths = Path | Iterable[Path]

DEFAULT_ENCODER = "sface"


@dataclass(frozen=True)
class NamedFace(Face):
    """A face with the name of its person, and its distance to their nearest known face.

    A stranger's face has neither.
    """

    name: str | None = field(default=None, kw_only=True)
    distance: float | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class NamedPhoto:
    """A photo, or a frame in the rows of a video, and who is in it.

    Its faces have no embeddings. If it could not be searched, `error` says why.
    """

    path: str
    frame: int | None
    faces: list[NamedFace]
    error: str | None

    def to_dict(self) -> dict[str, Any]:
        """The photo as plain values that `json.dumps` takes. What it lacks is left out."""
        values = vars(self) | {"faces": [face.to_dict() for face in self.faces]}
        return {name: value for name, value in values.items() if value is not None}


class People:
    """Some people whose faces are known, as those of `faceloc identify` are.

    `folder` has a photo or a folder of photos under each person's name. Without it, nobody is known
    until `add` is called. The default `detector` is YuNet with SFace, and the default `tolerance`
    that of the command. A child process has to make its own `People`.
    """

    def __init__(
        self, folder: Path | None = None, *, detector: Detector | None = None, tolerance: float | None = None
    ) -> None:
        detector = detector or Detector(encoder=DEFAULT_ENCODER)
        self._native = _native.People(detector._native_detector(), as_path(folder), checked_tolerance(tolerance))
        self._blurs: dict[bool, _native.Blur] = {}

    def __repr__(self) -> str:
        return f"<faceloc.People {self.names}>"

    @property
    def names(self) -> list[str]:
        """The people's names, in order."""
        return self._native.names()

    def add(self, name: str, image: Image | Path) -> None:
        """Adds an image or a file of a person, in which there has to be exactly one face."""
        self._native.add(name, as_pixels(loaded(image)))
        self._blurs = {}

    def identify(self, image: Image | Path) -> list[NamedFace]:
        """The faces in an image or in one file, best first. A name is given only once."""
        return as_named_faces(self._native.identify(as_pixels(loaded(image))))

    def identify_files(self, paths: Paths) -> list[NamedPhoto]:
        """Who is in some photos, folders of photos, and files of rows from `faceloc detect`."""
        photos = self._native.identify_files(as_paths(paths))
        return [NamedPhoto(path, frame, as_named_faces(faces), error) for path, frame, faces, error in photos]

    def photos_of(self, name: str, paths: Paths) -> list[str]:
        """The photos that show one person, among what `identify_files` takes."""
        return self._native.photos_of(name, as_paths(paths))

    def _blur(self, hides_them: bool) -> _native.Blur:
        blurs = self._blurs
        if hides_them not in blurs:
            blurs[hides_them] = _native.Blur.selecting(self._native, hides_them)
        return blurs[hides_them]


def as_named_faces(found: "list[_native._NamedFace]") -> list[NamedFace]:
    faces = as_faces([face for face, _, _ in found])
    pairs = zip(faces, found, strict=True)
    return [NamedFace(**vars(face), name=name, distance=distance) for face, (_, name, distance) in pairs]


def loaded(image: Image | Path) -> Image:
    return load_image_file(image) if isinstance(image, str | bytes | os.PathLike) else image


def as_path(path: Path | None) -> str | None:
    return None if path is None else os.fsdecode(path)


def as_paths(paths: Paths) -> list[str]:
    """One path or many, as a list."""
    if isinstance(paths, str | bytes | os.PathLike):
        return [os.fsdecode(paths)]
    return [os.fsdecode(path) for path in paths]


def checked_tolerance(tolerance: float | None) -> float | None:
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ValueError(f"tolerance is {tolerance}, and has to be a distance of 0 or more")
    return tolerance
