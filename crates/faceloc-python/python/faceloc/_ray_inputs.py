"""What a Ray job is given: paths, or a dataset with further columns."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa
from ray.data import Dataset

from . import _ray_photos
from ._errors import warn
from ._images import Path

# Ray's `read_binary_files` has the files' contents in a column of this name.
BYTES = "bytes"

# These names mean something in a row, also to the commands that read rows.
ROW_FIELDS = frozenset(
    ["path", "path_hex", "width", "height", "encoder", "faces", "warning", "error"]
    + ["retry", "thumbnail", "thumbnail_hex", "stream", "frame", "time", "cut"]
)
RENAMED = "input_"

# A column that takes more than this in one row probably holds pictures.
MOST_KEPT_BYTES = 64 << 10


class Columns(NamedTuple):
    """The columns that the user has named. The batches of one dataset may differ in their columns."""

    bytes_column: str | None
    keep_columns: Sequence[str] | None

    def contents(self, batch: pa.Table) -> str | None:
        """The name of the column with the files' contents, if the batch has one."""
        name = self.bytes_column or BYTES
        if name not in batch.column_names:
            return None
        if holds_bytes(batch[name].type):
            return name
        if self.bytes_column:
            raise ValueError(f'the column "{name}" holds {batch[name].type}, and not the bytes of files')
        return None

    def kept(self, batch: pa.Table) -> dict[str, str]:
        """The columns that are copied to the rows, each with its name there."""
        names = batch.column_names
        wanted = self.keep_columns
        if wanted is None:
            contents = self.contents(batch)
            wanted = [name for name in names if name != contents]
        return {name: name_in_rows(name, names) for name in wanted if name != "path" and name in names}


def as_table(paths: Iterable[Path], has_filesystem: bool) -> pa.Table:
    names = []
    for path in paths:
        _ray_photos.check(os.fsdecode(path), has_filesystem)
        names.append(os.fsencode(path))
    if not names:
        raise ValueError("paths is empty, so there is nothing to search; a pattern may have matched no file")
    return pa.table({"path": pa.array(names, pa.binary())})


def check_dataset(dataset: Dataset, columns: Columns, has_filesystem: bool) -> None:
    """Refuses what the first row shows to be wrong."""
    if isinstance(columns.keep_columns, str):
        raise TypeError("keep_columns is one name, and has to be a list of them")
    batches = dataset.limit(1).iter_batches(batch_size=1, batch_format="pyarrow")
    first: pa.Table = next(iter(batches), None)
    if first is None:
        raise ValueError("the dataset of paths is empty, so there is nothing to search")
    names = first.column_names
    if names == [BYTES]:
        raise ValueError('the dataset has no "path" column; give read_binary_files include_paths=True')
    for name in ["path", *filter(None, [columns.bytes_column]), *(columns.keep_columns or [])]:
        if name not in names:
            raise ValueError(f'the first row of the dataset has no "{name}" column, only {", ".join(names)}')
    if not columns.contents(first):
        _ray_photos.check(os.fsdecode(_ray_photos.as_bytes(first["path"][0].as_py())), has_filesystem)
    for name in columns.kept(first):
        if columns.keep_columns is None and first[name].nbytes > MOST_KEPT_BYTES:
            warn(f'the large column "{name}" is copied to every row; keep_columns and bytes_column change that')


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
