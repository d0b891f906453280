"""Finds faces on the GPUs or cores of a Ray cluster. It needs `faceloc[ray]`."""

import functools
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import ray
from pyarrow.fs import FileSystem
from ray.data import ActorPoolStrategy, Dataset

from . import _ray_cluster, _ray_inputs
from ._detector import DLIB, Detector, checked_upsample
from ._errors import warn
from ._images import Path
from ._ray_output import Digests, Output, digest
from ._ray_photos import as_stored
from ._ray_settings import RowSettings
from ._ray_worker import Wanted, Work, Worker

__all__ = ["Counts", "detect_files"]

# The driver checks the settings on its CPU, so it leaves out those that may need a GPU.
_DEVICE_SETTINGS = ("device", "kernels", "decoder")


class Counts(NamedTuple):
    """What a call of `detect_files` has done."""

    rows: int
    """The rows that it has written."""
    errors: int
    """How many of those are errors."""
    earlier_rows: int
    """The rows that it has kept from earlier calls."""


def detect_files(
    paths: Iterable[Path] | Dataset,
    output: Path,
    *,
    format: str = "parquet",
    filesystem: FileSystem | None = None,
    bytes_column: str | None = None,
    keep_columns: Sequence[str] | None = None,
    upsample: int = 0,
    landmarks: int | None = None,
    encodings: bool = False,
    use_gpus: bool | None = None,
    cores_per_detector: int | None = None,
    files_per_task: int = 256,
    resume: bool = False,
    retry_failed: bool = False,
    **settings: Any,
) -> Counts:
    """Writes a row for each image file, in no particular order, and returns how many.

    The rows are those of `faceloc detect --format jsonl`, stored as "parquet" or as "jsonl".

    `paths` are image files that every node can open, as paths or as URIs such as s3://bucket/key.
    They are read through `filesystem`, if that is given. `paths` may also be a dataset with those
    in a "path" column. Its column "bytes", or `bytes_column`, may hold the files' contents. Its
    other columns are copied to the rows, or only `keep_columns`.

    `output` is an empty or new folder that every node can write to, or a URI that Ray takes; a
    second job is refused there while this one runs. A bad file becomes a row with an error, and a
    warning counts those. `landmarks` (5 or 68) and `encodings` add those to each face. With
    `resume`, the same call starts a job, or goes on from the rows that `output` has.
    `retry_failed` resumes, and also tries again the files whose rows are errors.

    Each GPU of the cluster gets one detector, with an equal share of its node's cores. Without
    GPUs, or with `use_gpus=False`, each group of up to eight cores gets one. `settings` are those
    of `Detector`, and its `encoder` gives each face an embedding. Where there is no cluster yet,
    this starts one without a dashboard, which reports nothing and asks no cloud.
    """
    if format not in ("parquet", "jsonl"):
        raise ValueError(f'format is {format!r}, and has to be "parquet" or "jsonl"')
    if isinstance(paths, str | bytes | os.PathLike):
        raise TypeError("paths is one path, and has to be a list or a dataset of them")
    upsample = checked_upsample(upsample)
    if settings.get("encoder") == DLIB:
        del settings["encoder"]
        encodings = True
    wanted = Wanted(None if landmarks is None else str(landmarks), bool(encodings))
    # A wrong setting or missing weights should fail here, once, and not in each worker.
    portable_settings = {name: value for name, value in settings.items() if name not in _DEVICE_SETTINGS}
    detector = Detector(device="cpu", **portable_settings)._native_detector()
    row_settings = RowSettings(detector.row_settings(), upsample, *wanted, settings.get("decoder") or "cpu")

    output = os.fsdecode(output)
    sink = Output(output if "://" in output else os.path.abspath(output), format, row_settings, resume or retry_failed)
    # A folder that is not for this job is refused before anything is written to it, and before the
    # slow steps.
    sink.check_reachable()
    sink.stored_files()
    has_filesystem = filesystem is not None
    columns = _ray_inputs.Columns(bytes_column, keep_columns)
    if isinstance(paths, Dataset):
        _ray_inputs.check_dataset(paths, columns, has_filesystem)
    elif bytes_column or keep_columns:
        raise TypeError("columns are named, but paths is not a dataset")
    else:
        table = _ray_inputs.as_table(paths, has_filesystem)
    detector.prepare(*wanted)

    with sink.claimed():
        done = sink.done(retry_failed)
        _ray_cluster.connect()
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if use_gpus is None:
            use_gpus = any(node.get("GPU") for node in nodes) and settings.get("device") != "cpu"
        if not use_gpus:
            settings["device"] = "cpu"
        detectors, cores = _ray_cluster.share_out(nodes, use_gpus, cores_per_detector)

        to_search = paths if isinstance(paths, Dataset) else ray.data.from_arrow(table)
        if len(done):
            not_done = functools.partial(_not_done, stored=ray.put(done))
            to_search = to_search.map_batches(not_done, batch_format="pyarrow", batch_size=None)
        rows = to_search.repartition(target_num_rows_per_block=files_per_task).map_batches(
            Worker,
            fn_constructor_args=(cores, Work(upsample, wanted, settings, columns, filesystem, os.getcwd())),
            batch_format="pyarrow",
            batch_size=files_per_task,
            compute=ActorPoolStrategy(min_size=1, max_size=detectors, initial_size=detectors),
            # The tasks that read paths and write rows would wait for ever if the detectors claimed
            # every core.
            num_cpus=cores - 1,
            num_gpus=int(use_gpus),
        )
        rows.write_datasink(sink)
        if format == "parquet" and (isinstance(paths, Dataset) or len(done)):
            sink.unify_columns()
    if sink.errors_written:
        warn(f"{sink.errors_written} of {sink.rows_written} files could not be searched; each has a row with an error")
    return Counts(sink.rows_written, sink.errors_written, len(done))


def _not_done(batch: pa.Table, stored: "ray.ObjectRef[Digests]") -> pa.Table:
    """Drops the paths that already have rows. `stored` has their digests, sorted."""
    done = ray.get(stored)
    digests = np.array([digest(as_stored(path)) for path in batch["path"].to_pylist()], done.dtype)
    nearest = done[np.searchsorted(done, digests) % len(done)]
    return batch.filter(nearest != digests)
