"""Finds faces on the GPUs or cores of a Ray cluster. It needs `faceloc[ray]`."""

import json
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, Dataset, SaveMode
from ray.data.block import BlockAccessor
from ray.data.datasource import BlockBasedFileDatasink

from ._detector import Detector, times
from ._errors import ImageError
from ._images import Path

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


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(part) for name, part in value.items() if part is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


class _JsonLines(BlockBasedFileDatasink):
    """The command's rows. Ray's own writer would add the fields that a row does not have."""

    def write_block_to_file(self, block: BlockAccessor, file: pa.NativeFile) -> None:
        for row in block.to_arrow().to_pylist():
            file.write(f"{json.dumps(_without_nulls(row), separators=(',', ':'))}\n".encode())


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
    **settings: Any,
) -> None:
    """Writes the row of `faceloc detect --format jsonl` for each image file, in no order, as "parquet" or "jsonl".

    `paths` are image files that every node can open, or a dataset with those in a "path" column. `output` is an empty
    or new folder that every node can write to, or a URI that Ray takes. A bad file becomes a row with an error.
    `landmarks` (5 or 68) and `encodings` add those to each face.

    Each GPU of the cluster gets one detector, with an equal share of its node's cores to decode with. Without GPUs, or
    with `use_gpus=False`, each group of up to eight cores gets one. `settings` are those of `Detector`.
    """
    output = os.fsdecode(output)
    if format not in ("parquet", "jsonl"):
        raise ValueError(f'format is {format!r}, and has to be "parquet" or "jsonl"')
    if isinstance(paths, str | bytes | os.PathLike):
        raise TypeError("paths is one path, and has to be a list or a dataset of them")
    is_local = "://" not in output
    if is_local and os.path.exists(output) and os.listdir(output):
        raise FileExistsError(f"{output} is not empty, and its rows would be mixed with the new ones")
    # A wrong setting or missing weights should fail here, once, and not in each worker.
    wanted = _Wanted(None if landmarks is None else str(landmarks), bool(encodings))
    anywhere = {name: value for name, value in settings.items() if name not in _OF_THE_DEVICE}
    Detector(device="cpu", **anywhere)._here().prepare(*wanted)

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
    output, mode = (os.path.abspath(output), SaveMode.APPEND) if is_local else (output, SaveMode.ERROR)
    if format == "parquet":
        rows.write_parquet(output, mode=mode)
    else:
        rows.write_datasink(_JsonLines(output, file_format="jsonl", mode=mode))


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
