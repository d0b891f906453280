"""What a Ray job is given: paths, or a dataset with further columns."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa
from ray.data import Dataset

from . import _ray_photos
from ._images import Path

# Ray's `read_binary_files` has the files' contents in a column of this name.
BYTES = "bytes"

# These names mean something in a row, also to the commands that read rows.
ROW_FIELDS = frozenset(
    ["path", "path_hex", "width", "height", "encoder", "faces", "warning", "error"]
    + ["retry", "thumbnail", "thumbnail_hex", "stream", "frame", "time", "cut"]
)
RENAMED = "input_"


class Columns(NamedTuple):
    """What a job does with the columns beside "path"."""

    # The column with the files' contents.
    contents: str | None
    # The columns that are copied to the rows, each with its name there.
    kept: dict[str, str]


ONLY_PATHS = Columns(None, {})


def as_table(paths: Iterable[Path], has_filesystem: bool) -> pa.Table:
    names = []
    for path in paths:
        _ray_photos.check(os.fsdecode(path), has_filesystem)
        names.append(os.fsencode(path))
    if not names:
        raise ValueError("paths is empty, so there is nothing to search; a pattern may have matched no file")
    return pa.table({"path": pa.array(names, pa.binary())})


def columns_of(dataset: Dataset, contents: str | None, keep: Sequence[str] | None, has_filesystem: bool) -> Columns:
    """Checks a dataset by its first row, and chooses among its columns."""
    batches = dataset.limit(1).iter_batches(batch_size=1, batch_format="pyarrow")
    first: pa.Table = next(iter(batches), None)
    if first is None:
        raise ValueError("the dataset of paths is empty, so there is nothing to search")
    if isinstance(keep, str):
        raise TypeError("keep_columns is one name, and has to be a list of them")
    names = first.column_names
    if contents is None and BYTES in names and holds_bytes(first[BYTES].type):
        contents = BYTES
    for name in ["path", *filter(None, [contents]), *(keep or [])]:
        if name not in names:
            raise ValueError(f'the dataset has no "{name}" column, only {", ".join(names)}')
    if contents is None:
        _ray_photos.check(os.fsdecode(first["path"][0].as_py() or ""), has_filesystem)
    elif not holds_bytes(first[contents].type):
        raise ValueError(f'the column "{contents}" holds {first[contents].type}, and not the bytes of files')
    if keep is None:
        keep = [name for name in names if name != contents]
    return Columns(contents, {name: name_in_rows(name, names) for name in keep if name != "path"})


def holds_bytes(kind: pa.DataType) -> bool:
    """A column whose first values are missing may have no type yet."""
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.null())


def name_in_rows(column: str, all_columns: list[str]) -> str:
    if column not in ROW_FIELDS:
        return column
    name = RENAMED + column
    while name in all_columns:
        name = RENAMED + name
    return name
