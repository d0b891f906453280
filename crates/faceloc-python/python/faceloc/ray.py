"""Finds faces on the GPUs or cores of a Ray cluster. It needs `faceloc[ray]`."""

import functools
import json
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, Dataset

from ._detector import Detector, times
from ._errors import ImageError
from ._images import Path
from ._ray_output import Output, Paths, digest

__all__ = ["detect_files"]

_OF_THE_DEVICE = ("device", "kernels", "decoder")


class _Wanted(NamedTuple):
    """What is wanted of each face beside its box."""

    landmarks: str | None = None
    encodings: bool = False


def _schema(model: str, wanted: _Wanted) -> pa.Schema:
    """A face has fields for keypoints, landmarks and an encoding only where it has those."""
    face = [(edge, pa.uint32()) for edge in ("top", "right", "bottom", "left")]
    face += [("score", pa.float64()), ("label", pa.string())]
    if model == "yunet":
        face.append(("keypoints", pa.list_(pa.list_(pa.float64()))))
    if wanted.landmarks:
        face.append(("landmarks", pa.list_(pa.list_(pa.int32()))))
    if wanted.encodings:
        face.append(("encoding", pa.list_(pa.float64())))
    return pa.schema(
        [
            ("path", pa.string()),
            ("path_hex", pa.string()),
            ("width", pa.uint32()),
            ("height", pa.uint32()),
            ("faces", pa.list_(pa.struct(face))),
            ("warning", pa.string()),
            ("error", pa.string()),
        ]
    )


class _Worker:
    def __init__(self, cores: int, upsample: int, wanted: _Wanted, settings: dict[str, Any]) -> None:
        self.detector, self.upsample = Detector(**{"threads": cores, **settings}), upsample
        self.wanted, self.pool = wanted, ThreadPoolExecutor(cores)

    def __call__(self, batch: pa.Table) -> pa.Table:
        rows = list(self.pool.map(self.row, batch["path"].to_pylist()))
        return pa.Table.from_pylist(rows, _schema(self.detector.model, self.wanted))

    def row(self, path: str | bytes) -> dict[str, Any]:
        exact = os.fsencode(path)
        text = exact.decode(errors="replace")
        row = {"path": text, "path_hex": None if text.encode() == exact else exact.hex()}
        try:
            width, height, faces, warning = self.detector._here().describe_file(
                os.fsdecode(path), self.upsample, *self.wanted
            )
        except ImageError as error:
            return row | {"error": error.cause}
        except (ValueError, MemoryError) as error:
            return row | {"error": str(error)}
        return row | {"width": width, "height": height, "faces": json.loads(faces), "warning": warning}


def detect_files(
    paths: Iterable[Path] | Dataset,
    output: Path,
    *,
    format: str = "parquet",
    upsample: int = 0,
    landmarks: int | None = None,
    encodings: bool = False,
    use_gpus: bool | None = None,
    cores_per_detector: int | None = None,
    files_per_task: int = 256,
    resume: bool = False,
    retry_failed: bool = False,
    **settings: Any,
) -> None:
    """Writes the row of `faceloc detect --format jsonl` for each image file, in no order, as "parquet" or "jsonl".

    `paths` are image files that every node can open, or a dataset with those in a "path" column. `output` is an empty
    or new folder that every node can write to, or a URI that Ray takes. A bad file becomes a row with an error.
    `landmarks` (5 or 68) and `encodings` add those to each face. With `resume`, the same call starts a job, or goes
    on from the rows that `output` has. `retry_failed` resumes, and also tries again the files whose rows are errors.

    Each GPU of the cluster gets one detector, with an equal share of its node's cores. Without GPUs, or with
    `use_gpus=False`, each group of up to eight cores gets one. `settings` are those of `Detector`.
    """
    output = os.fsdecode(output)
    if format not in ("parquet", "jsonl"):
        raise ValueError(f'format is {format!r}, and has to be "parquet" or "jsonl"')
    if isinstance(paths, str | bytes | os.PathLike):
        raise TypeError("paths is one path, and has to be a list or a dataset of them")
    resume = resume or retry_failed
    folder = output if "://" in output else os.path.abspath(output)
    if not resume and os.path.exists(folder) and os.listdir(folder):
        raise FileExistsError(f"{output} is not empty; with resume=True the job goes on from its rows")
    # A wrong setting or missing weights should fail here, once, and not in each worker.
    wanted = _Wanted(None if landmarks is None else str(landmarks), bool(encodings))
    anywhere = {name: value for name, value in settings.items() if name not in _OF_THE_DEVICE}
    detector = Detector(device="cpu", **anywhere)._here()
    detector.prepare(*wanted)
    # Stored folders are named by these. Later ones are added only where they are asked for.
    changes_rows = [detector.row_settings(), times(upsample), wanted.landmarks, wanted.encodings]
    changes_rows.append(settings.get("decoder") or "cpu")
    sink = Output(folder, format, json.dumps(changes_rows), may_exist=resume or "://" not in output)
    done = sink.done(retry_failed)

    if not isinstance(paths, Dataset):
        names = pa.table({"path": pa.array(map(os.fsencode, paths), pa.binary())})
        paths = ray.data.from_arrow(names)
    if not ray.is_initialized():
        ray.init()
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    use_gpus = (
        any(node.get("GPU") for node in nodes) and settings.get("device") != "cpu" if use_gpus is None else use_gpus
    )
    detectors, cores = _share_out(nodes, use_gpus, cores_per_detector)

    if len(done):
        not_done = functools.partial(_not_done, stored=ray.put(done))
        paths = paths.map_batches(not_done, batch_format="pyarrow", batch_size=None)
    rows = paths.repartition(target_num_rows_per_block=files_per_task).map_batches(
        _Worker,
        fn_constructor_args=(cores, times(upsample), wanted, settings if use_gpus else {**settings, "device": "cpu"}),
        batch_format="pyarrow",
        batch_size=files_per_task,
        compute=ActorPoolStrategy(min_size=1, max_size=detectors, initial_size=detectors),
        # The tasks that read paths and write rows would wait for ever if the detectors claimed every core.
        num_cpus=cores - 1,
        num_gpus=int(use_gpus),
    )
    rows.write_datasink(sink)
    sink.clear_unfinished()


def _not_done(batch: pa.Table, stored: "ray.ObjectRef[Paths]") -> pa.Table:
    done = ray.get(stored)
    digests = np.array([digest(os.fsencode(path)) for path in batch["path"].to_pylist()], done.dtype)
    return batch.filter(done[np.searchsorted(done, digests) % len(done)] != digests)


def _share_out(nodes: list[dict[str, float]], use_gpus: bool, cores: int | None) -> tuple[int, int]:
    """The number of detectors, and the cores of each."""
    usable = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]
    usable = [(cpus, gpus) for cpus, gpus in usable if cpus and (gpus or not use_gpus)]
    if not usable:
        raise ValueError(f"the cluster has no node with {'a GPU' if use_gpus else 'a core'}")
    if cores is None:
        cores = max(1, min(cpus // (gpus if use_gpus else -(-cpus // 8)) for cpus, gpus in usable))
    detectors = sum(min(cpus // max(cores, 1), gpus if use_gpus else cpus) for cpus, gpus in usable)
    if cores < 1 or not detectors:
        raise ValueError(f"cores_per_detector is {cores}, which fits no node of the cluster")
    return detectors, cores
