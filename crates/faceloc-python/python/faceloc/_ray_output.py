"""The folder of a Ray job. Each file in it appears whole or not at all, so a job can go on from them.

A task that is tried again writes the same name, and so repeats no row. A name starts with a hash of the settings that
change rows, which needs no other file among those that users read.
"""

import contextlib
import hashlib
import itertools
import json
import posixpath
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet
from numpy.typing import NDArray
from ray.data import SaveMode
from ray.data.block import BlockAccessor
from ray.data.datasource import BlockBasedFileDatasink

# The digests of some paths, in order.
Paths = NDArray[np.bytes_]

DIGEST_BYTES = 16
UNFINISHED = ".unfinished-"


def digest(path: bytes) -> bytes:
    return hashlib.blake2b(path, digest_size=DIGEST_BYTES).digest()


def exact_path(row: dict[str, Any]) -> bytes:
    return bytes.fromhex(row["path_hex"]) if row.get("path_hex") else bytes(row["path"].encode())


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_nulls(part) for name, part in value.items() if part is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


class Output(BlockBasedFileDatasink):
    def __init__(self, folder: str, format: str, settings: str, may_exist: bool) -> None:
        super().__init__(folder, file_format=format, mode=SaveMode.APPEND if may_exist else SaveMode.ERROR)
        self.prefix = f"v1-{digest(settings.encode()).hex()[:12]}-"

    def open_output_stream(self, path: str) -> contextlib.AbstractContextManager[pa.NativeFile]:
        folder, name = posixpath.split(path)
        return self.whole(posixpath.join(folder, self.prefix + name))

    @contextlib.contextmanager
    def whole(self, path: str) -> Iterator[pa.NativeFile]:
        folder, name = posixpath.split(path)
        hidden = posixpath.join(folder, UNFINISHED + name)
        with self.filesystem.open_output_stream(hidden) as file:
            yield file
        self.filesystem.move(hidden, path)

    def write_block_to_file(self, block: BlockAccessor, file: pa.NativeFile) -> None:
        if self.file_format == "parquet":
            pyarrow.parquet.write_table(block.to_arrow(), file)
            return
        # The command's rows. Ray's own writer would add the fields that a row does not have.
        for row in block.to_arrow().to_pylist():
            file.write(f"{json.dumps(without_nulls(row), separators=(',', ':'))}\n".encode())

    def files(self) -> list[pyarrow.fs.FileInfo]:
        return list(self.filesystem.get_file_info(pyarrow.fs.FileSelector(self.path, allow_not_found=True)))

    def clear_unfinished(self) -> None:
        for file in self.files():
            if file.base_name.startswith(UNFINISHED):
                self.filesystem.delete_file(file.path)

    def done(self, retry_failed: bool) -> Paths:
        """The paths that have rows. It refuses a folder whose rows are not of this job's kind."""
        # As for other readers of such folders, these names are not data.
        files = [file for file in self.files() if not file.base_name.startswith((".", "_"))]
        for file in files:
            if not re.match(r"v1-[0-9a-f]{12}-", file.base_name):
                raise FileExistsError(f"{file.path} is not from a job that can be resumed")
            if not file.base_name.startswith(self.prefix) or file.extension != self.file_format:
                raise ValueError(f"{file.path} was made with other settings, or in another format")
        with ThreadPoolExecutor() as pool:
            digests = b"".join(pool.map(lambda file: self.digests_in(file.path, retry_failed), files))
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

    def rows_in(self, path: str) -> list[dict[str, Any]]:
        with self.filesystem.open_input_file(path) as file:
            if self.file_format == "parquet":
                return list(pyarrow.parquet.read_table(file, columns=["path", "path_hex", "error"]).to_pylist())
            return list(map(json.loads, file.read().splitlines()))

    def keep_only(self, path: str, kept: list[bool]) -> None:
        if not any(kept):
            self.filesystem.delete_file(path)
            return
        with self.whole(path) as new, self.filesystem.open_input_file(path) as old:
            if self.file_format == "parquet":
                pyarrow.parquet.write_table(pyarrow.parquet.read_table(old).filter(kept), new)
            else:
                new.write(b"".join(itertools.compress(old.read().splitlines(keepends=True), kept)))
