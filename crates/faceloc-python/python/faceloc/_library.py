"""Many photos, and their sorting by person."""

import os
from dataclasses import dataclass

from . import _native, _process
from ._arrays import Image, as_pixels
from ._detector import Detector
from ._errors import warn
from ._face import Location
from ._images import Path
from ._people import DEFAULT_ENCODER, Paths, as_path, as_paths, checked_tolerance


@dataclass(frozen=True)
class LibraryFace:
    """Where a face is: its photo or the name of its image, its frame in a video, and its box."""

    path: str
    frame: int | None
    location: Location


@dataclass(frozen=True)
class Person:
    """One person of a sorted library.

    `name` is that of their folder, if they have one. They then also keep their `number` in later runs.
    """

    number: int
    name: str | None
    faces: list[LibraryFace]

    @property
    def photos(self) -> list[str]:
        """The photos and videos that they are in."""
        return list(dict.fromkeys(face.path for face in self.faces))


@dataclass(frozen=True)
class Sorted:
    """The people of a library, the most photographed first.

    `left_out` has the faces that are too small or too blurred to trust, or whose crops were deleted.
    `page` is the path of index.html, if the people have folders.
    """

    people: list[Person]
    left_out: list[LibraryFace]
    page: str | None


class Library:
    """The faces of many photos, which can be sorted by person as `faceloc cluster` sorts them.

    It starts empty, or with the `rows` in a file from `faceloc detect --encoder`. The default
    `detector` finds further faces as those of the rows were found, or else with YuNet and SFace.
    """

    def __init__(self, rows: Path | None = None, *, detector: Detector | None = None) -> None:
        if rows is None:
            self._native = _native.Library((detector or Detector(encoder=DEFAULT_ENCODER))._native_detector())
            return
        settings = [] if detector is None else list(detector._settings.items())
        self._native = _native.Library.from_rows(os.fsdecode(rows), settings, _process.installation())

    def add_photos(self, paths: Paths) -> None:
        """Searches photos and folders of them, and adds their faces."""
        self._native.add_photos(as_paths(paths))

    def add_image(self, name: str, image: Image) -> None:
        """Searches an image, and adds its faces.

        `name` stands for a path, and should be the same in every run. The image is not kept.
        """
        self._native.add_image(os.fsdecode(name), as_pixels(image))

    def sort(
        self,
        *,
        folders: Path | None = None,
        known: Path | None = None,
        tolerance: float | None = None,
        min_photos: int = 1,
    ) -> Sorted:
        """Sorts the faces by person. The arguments are the flags of `faceloc cluster`.

        Each photo that could not be read gets a warning.
        """
        people, left_out, page, failed = self._native.sort(
            as_path(folders), as_path(known), checked_tolerance(tolerance), max(min_photos, 0)
        )
        for path, cause in failed:
            warn(f"{path}: {cause}")
        found = [Person(number, name, as_library_faces(faces)) for number, name, faces in people]
        return Sorted(found, as_library_faces(left_out), page)


def as_library_faces(places: "list[_native._Place]") -> list[LibraryFace]:
    return [LibraryFace(*place) for place in places]
