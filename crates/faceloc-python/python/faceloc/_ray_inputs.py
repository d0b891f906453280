"""The paths that a Ray job is given."""

import os
import re
from collections.abc import Iterable
from urllib.parse import unquote_to_bytes, urlsplit

import pyarrow as pa
from ray.data import Dataset

from ._images import Path

URI = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")


def local_path(path: str) -> str:
    """The path on this machine that a path or a `file://` URI stands for."""
    if not URI.match(path):
        return path
    uri = urlsplit(path, allow_fragments=False)
    if uri.scheme != "file" or uri.netloc not in ("", "localhost"):
        raise ValueError(f"images are read from paths and file:/// URIs, and not from {uri.scheme}://; mount the store")
    # A question mark in a file's name starts no query.
    encoded = f"{uri.path}?{uri.query}" if uri.query else uri.path
    name = os.fsdecode(unquote_to_bytes(os.fsencode(encoded)))
    has_drive = os.name == "nt" and re.match("/[a-zA-Z]:", name)
    return name[1:] if has_drive else name


def as_table(paths: Iterable[Path]) -> pa.Table:
    names = pa.array(map(checked, paths), pa.binary())
    if not len(names):
        raise ValueError("paths is empty, so there is nothing to search; a pattern may have matched no file")
    return pa.table({"path": names})


def checked(path: Path) -> bytes:
    """The bytes of a path. A URI that cannot be read is refused."""
    local_path(os.fsdecode(path))
    return os.fsencode(path)


def check_dataset(paths: Dataset) -> None:
    first_rows = paths.take(1)
    if not first_rows:
        raise ValueError("the dataset of paths is empty, so there is nothing to search")
    if "path" not in first_rows[0]:
        raise ValueError(f'the dataset has no "path" column, only {", ".join(first_rows[0])}')
    checked(first_rows[0]["path"])
