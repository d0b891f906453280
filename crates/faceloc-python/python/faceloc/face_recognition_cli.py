"""What programs import from face_recognition's module of this name.

Its command is `faceloc identify --encoder dlib`.
"""

import os

_ENDINGS = (".jpg", ".jpeg", ".png")


def image_files_in_folder(folder: str | os.PathLike[str]) -> list[str]:
    """The paths of the JPEG and PNG files in a folder, in name order."""
    return sorted(entry.path for entry in os.scandir(folder) if entry.name.lower().endswith(_ENDINGS))
