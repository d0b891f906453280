"""The folder of a Ray job.

Each file in it appears whole or not at all, so a job can go on from them.

A task that is tried again writes the same name, and so repeats no row. A name starts with the
settings that change rows, so that they need no file of their own among those that users read.
"""

import contextlib
import hashlib
import itertools
import json
import math
import posixpath
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet
from numpy.typing import NDArray
from ray.data import SaveMode
from ray.data.block import Block, BlockAccessor
from ray.data.datasource import BlockBasedFileDatasink, WriteResult

from ._errors import warn
from ._ray_claim import CLAIM, PULSE, Claim
from ._ray_settings import NAME, RowSettings

# The digests of some paths, sorted.
Digests = NDArray[np.bytes_]

DIGEST_BYTES = 16
UNFINISHED = ".unfinished-"


def digest(path: bytes) -> bytes:
    return hashlib.blake2b(path, digest_size=DIGEST_BYTES).digest()


def exact_path(row: dict[str, Any]) -> bytes:
    return bytes.fromhex(row["path_hex"]) if row.get("path_hex") else bytes(row["path"].encode())


def as_json(value: Any) -> Any:
    """A row, or a part of one, in JSON's types. As in the command's rows, nulls are left out."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, dict):
        return {str(name): as_json(part) for name, part in value.items() if part is not None}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if isinstance(value, np.ndarray | np.generic):
        return as_json(value.tolist())
    return value.hex() if isinstance(value, bytes) else str(value)


class Output(BlockBasedFileDatasink):
    """Writes rows into the folder. The driver makes one, and each task that writes gets a copy."""

    def __init__(self, folder: str, format: str, settings: RowSettings, resume: bool) -> None:
        super().__init__(folder, file_format=format, mode=SaveMode.APPEND)
        self.settings = settings
        self.resume = resume
        self.claim_path = ""
        self.rows_written = 0
        self.errors_written = 0

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps other jobs out of the folder for as long as the context lasts."""
        # This makes the folder.
        self.on_write_start()
        with Claim(self.filesystem, self.path) as claim:
            self.claim_path = claim.path
            # A task of an earlier job may still be running. It cannot finish a file that is gone.
            self.clear_unfinished()
            yield
            self.clear_unfinished()

    def check_reachable(self) -> None:
        """Fails at once if the store does not answer. Ray's own calls would try again for minutes."""
        self.filesystem.unwrap().get_file_info(self.path)

    def check_claim(self) -> None:
        if self.filesystem.get_file_info(self.claim_path).type == pyarrow.fs.FileType.NotFound:
            raise FileExistsError(f"this job stood still for so long that another has taken over {self.path}")

    def open_output_stream(self, path: str) -> contextlib.AbstractContextManager[pa.NativeFile]:
        folder, name = posixpath.split(path)
        return self.write_whole(posixpath.join(folder, self.settings.start_of_names() + name))

    @contextlib.contextmanager
    def write_whole(self, path: str) -> Iterator[pa.NativeFile]:
        """Writes under a hidden name, and gives the file its own once it is complete."""
        folder, name = posixpath.split(path)
        hidden = posixpath.join(folder, UNFINISHED + name)
        try:
            with self.filesystem.open_output_stream(hidden) as file:
                yield file
            self.check_claim()
        except BaseException:
            with contextlib.suppress(OSError):
                self.filesystem.delete_file(hidden)
            raise
        self.filesystem.move(hidden, path)

    def write(self, blocks: Iterable[Block], ctx: Any) -> Any:
        """Writes the rows, and returns how many of them are errors."""
        tables = [BlockAccessor.for_block(block).to_arrow() for block in blocks]
        super().write(tables, ctx)
        return sum(table.num_rows - table["error"].null_count for table in tables if table.num_rows)

    def on_write_complete(self, write_result: WriteResult[Any]) -> None:
        self.rows_written = int(write_result.num_rows)
        self.errors_written = int(sum(write_result.write_returns))

    def write_block_to_file(self, block: BlockAccessor, file: pa.NativeFile) -> None:
        if self.file_format == "parquet":
            pyarrow.parquet.write_table(block.to_arrow(), file)
            return
        # These are the command's rows. Ray's own writer would add the fields that a row lacks.
        for row in block.to_arrow().to_pylist():
            file.write(f"{json.dumps(as_json(row), separators=(',', ':'))}\n".encode())

    def files(self) -> list[pyarrow.fs.FileInfo]:
        return list(self.filesystem.get_file_info(pyarrow.fs.FileSelector(self.path, allow_not_found=True)))

    def clear_unfinished(self) -> None:
        self.check_claim()
        for file in self.files():
            if file.base_name.startswith(UNFINISHED):
                with contextlib.suppress(FileNotFoundError):
                    self.filesystem.delete_file(file.path)

    def stored_files(self) -> list[pyarrow.fs.FileInfo]:
        """The files of rows that the folder has.

        A folder that this job cannot continue is refused.
        """
        files = [file for file in self.files() if not file.base_name.startswith((UNFINISHED, CLAIM, PULSE))]
        if files and not self.resume:
            raise FileExistsError(f"{self.path} is not empty; with resume=True the job goes on from its rows")
        # Other readers of such folders skip these names too.
        files = [file for file in files if not file.base_name.startswith((".", "_"))]
        for file in files:
            name = NAME.match(file.base_name)
            if not name:
                raise FileExistsError(f"{file.path} is not from a job that can be resumed")
            if name["hash"] != self.settings.hash:
                differences = self.settings.differences_from(name["words"])
                raise ValueError(f"{file.path} was made with other settings: {differences}")
            if file.extension != self.file_format:
                formats = f"format is {file.extension} there and {self.file_format} here"
                raise ValueError(f"{file.path} was made with other settings: {formats}")
        return files

    def done(self, retry_failed: bool) -> Digests:
        """The digests of the paths that have rows.

        With `retry_failed`, rows that are errors are deleted first.
        """
        with ThreadPoolExecutor() as pool:
            digests = b"".join(pool.map(lambda file: self.digests_in(file.path, retry_failed), self.stored_files()))
        return np.sort(np.frombuffer(digests, f"S{DIGEST_BYTES}"))

    def digests_in(self, path: str, drop_errors: bool) -> bytes:
        try:
            rows = self.rows_in(path)
            kept = [not (drop_errors and row.get("error")) for row in rows]
            digests = b"".join(digest(exact_path(row)) for row in itertools.compress(rows, kept))
        except (ValueError, KeyError, AttributeError) as error:
            raise ValueError(f"{path} is damaged; delete it, and its images are searched again") from error
        if not all(kept):
            self.keep_only(path, kept)
        return digests

    def unify_columns(self) -> None:
        """Gives all Parquet files the same columns, since readers take those of the first file.

        A file differs if its part of a dataset lacks a column, or has only nulls in it.
        """
        paths = [file.path for file in self.files() if NAME.match(file.base_name)]
        with ThreadPoolExecutor() as pool:
            schemas = list(pool.map(self.schema_of, paths))
            if all(schema == schemas[0] for schema in schemas):
                return
            try:
                whole = pa.unify_schemas(schemas, promote_options="permissive")
                differing = [path for path, schema in zip(paths, schemas, strict=True) if schema != whole]
                list(pool.map(self.widen, differing, itertools.repeat(whole)))
            except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
                warn(f"the files in {self.path} differ in their columns, and have to be read one by one: {error}")

    def schema_of(self, path: str) -> pa.Schema:
        with self.filesystem.open_input_file(path) as file:
            return pyarrow.parquet.read_schema(file)

    def widen(self, path: str, schema: pa.Schema) -> None:
        with self.filesystem.open_input_file(path) as old:
            table = pyarrow.parquet.read_table(old)
        for name in set(schema.names) - set(table.column_names):
            table = table.append_column(name, pa.nulls(table.num_rows, schema.field(name).type))
        with self.write_whole(path) as new:
            pyarrow.parquet.write_table(table.select(schema.names).cast(schema), new)

    def rows_in(self, path: str) -> list[dict[str, Any]]:
        with self.filesystem.open_input_file(path) as file:
            if self.file_format == "parquet":
                return list(pyarrow.parquet.read_table(file, columns=["path", "path_hex", "error"]).to_pylist())
            return list(map(json.loads, file.read().splitlines()))

    def keep_only(self, path: str, kept: list[bool]) -> None:
        if not any(kept):
            self.filesystem.delete_file(path)
            return
        with self.write_whole(path) as new, self.filesystem.open_input_file(path) as old:
            if self.file_format == "parquet":
                pyarrow.parquet.write_table(pyarrow.parquet.read_table(old).filter(kept), new)
            else:
                new.write(b"".join(itertools.compress(old.read().splitlines(keepends=True), kept)))
