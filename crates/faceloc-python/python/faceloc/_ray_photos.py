"""Where a Ray job's photos are: on a disk, or in a store that PyArrow reads."""

import contextlib
import os
import re
import threading
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from pyarrow.fs import FileSystem

from ._images import check_size

# The rest is a key as it stands, as in Ray and in the stores' own tools. It may hold `%`, `?` and `#`.
URI = re.compile(r"(?P<scheme>[a-zA-Z][a-zA-Z0-9+.-]+)://(?P<place>[^/]*)/?(?P<key>.*)", re.DOTALL)

STORES = ("s3", "gs", "gcs", "abfs", "abfss", "hdfs", "viewfs")

# A password may have a slash in it, but digits before a slash are a port.
PASSWORD = re.compile(rb"^([a-zA-Z][a-zA-Z0-9+.-]+://[^/:@[]*:)(?!\d+/)[^@]*@")

# After this many failures in a row, it is time to ask whether the store is there at all.
MOST_FAILURES = 64


class Photo(NamedTuple):
    """A file to search. Without `contents`, the detector opens `name` itself."""

    name: str
    contents: bytes | None = None


class Photos:
    """Fetches photos by their paths, from any number of threads.

    Relative paths start from `folder`. With a `filesystem`, all but file:// URIs are looked for there.
    """

    def __init__(self, folder: str, filesystem: FileSystem | None, max_pixels: int | None) -> None:
        self.folder = folder
        self.filesystem = filesystem
        self.max_pixels = max_pixels
        self.stores: dict[str, tuple[FileSystem, str]] = {}
        self.connecting = threading.Lock()
        self.failures = 0
        self.last_fetched: tuple[FileSystem, str] | None = None

    def fetch(self, path: str) -> Photo:
        check(path, has_filesystem=self.filesystem is not None)
        uri = URI.match(path)
        if uri and uri["scheme"].lower() == "file":
            return Photo(os.path.join(self.folder, path_of_file_uri(path)))
        if self.filesystem is not None:
            own_path = path.partition("://")[2] if uri else path
            return Photo(path, self.read(self.filesystem, own_path))
        if not uri:
            return Photo(os.path.join(self.folder, path))
        store, root = self.store(f"{uri['scheme'].lower()}://{uri['place']}/")
        return Photo(path, self.read(store, f"{root.rstrip('/')}/{uri['key']}"))

    def store(self, uri: str) -> tuple[FileSystem, str]:
        """The file system for a bucket, and the bucket's path in it. Making one may ask a server."""
        with self.connecting:
            if uri not in self.stores:
                self.stores[uri] = FileSystem.from_uri(uri)
            return self.stores[uri]

    def note_failure(self, error: OSError) -> None:
        """Stops the job once the store has stopped giving files, rather than fill it with errors."""
        if isinstance(error, FileNotFoundError):
            return
        self.failures += 1
        if self.failures < MOST_FAILURES:
            return
        if self.last_fetched:
            with contextlib.suppress(OSError):
                self.read(*self.last_fetched)
                return
        raise RuntimeError(f"the store gives no files; go on with retry_failed=True once it does: {error}") from error

    def read(self, filesystem: FileSystem, path: str) -> bytes:
        with filesystem.open_input_file(path) as file:
            check_size(path, file.size(), self.max_pixels)
            contents = bytes(file.read())
        self.failures = 0
        self.last_fetched = (filesystem, path)
        return contents


def as_bytes(path: object) -> bytes:
    """The value in a dataset's "path" column, which may be missing, or a number that names a photo."""
    if isinstance(path, str | bytes | os.PathLike):
        return os.fsencode(path)
    return b"" if path is None else str(path).encode()


def as_stored(path: object) -> bytes:
    """The path that a row has."""
    return PASSWORD.sub(rb"\1***@", as_bytes(path))


def check(path: str, has_filesystem: bool) -> None:
    """Refuses a URI that no photo can be read from. This asks no server."""
    uri = URI.match(path)
    if not uri:
        return
    scheme = uri["scheme"].lower()
    if PASSWORD.match(os.fsencode(path)):
        raise ValueError("a URI has a password, and paths are stored in rows; pass a filesystem that has it")
    if scheme == "file":
        if uri["place"] not in ("", "localhost"):
            raise ValueError("a file:// URI names another host; write it with three slashes")
    elif scheme not in STORES and not has_filesystem:
        known = ", ".join(f"{store}://" for store in ("file", *STORES))
        raise ValueError(f"photos are read from {known}, and not from {scheme}://; pass a filesystem that can")


def path_of_file_uri(path: str) -> str:
    uri = urlsplit(path, allow_fragments=False)
    # A question mark in a file's name starts no query.
    encoded = f"{uri.path}?{uri.query}" if uri.query else uri.path
    name = os.fsdecode(unquote_to_bytes(os.fsencode(encoded)))
    has_drive = os.name == "nt" and re.match("/[a-zA-Z]:", name)
    return name[1:] if has_drive else name
