"""Finds the detector and the encoder in one of InsightFace's packs, which are folders of models."""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .. import _native, _process
from .._errors import WeightsError
from ._onnx import Signature, read_signature

DETECTION = "detection"
RECOGNITION = "recognition"

# The side of the square that an encoder takes.
CHIP_SIDE = 112

# The published weights that stand for a pack which is not on this machine.
PUBLISHED = {
    "buffalo_l": {DETECTION: "det_10g", RECOGNITION: "w600k_r50"},
    "buffalo_s": {DETECTION: "det_500m", RECOGNITION: "w600k_mbf"},
}

# InsightFace takes a network with this many outputs, or more, for a detector.
DETECTOR_OUTPUTS = 5

# The side of the square that its models of dense landmarks take.
LANDMARKS_SIDE = 192

# How faceloc scales the pixels for each task. A manifest that says nothing means the same.
PREPROCESSING = {DETECTION: {"mean": 127.5, "std": 128.0}, RECOGNITION: {"mean": 127.5, "std": 127.5}}


def folder_of(name: str | os.PathLike[str], root: str | os.PathLike[str]) -> Path:
    """The folder that `name` is, or else the one of that name among the models in `root`."""
    direct = Path(name).expanduser()
    return (direct if direct.is_dir() else Path(root).expanduser() / "models" / name).resolve()


def model_files(folder: Path, tasks: Collection[str], settings: dict[str, str]) -> dict[str, Path]:
    """The file for each of the tasks that the pack has a model for.

    A published pack need not be there.
    """
    if not folder.is_dir():
        return fetched(folder, tasks, settings)
    manifest = read_manifest(folder)
    files = told_by_shape(folder) if manifest is None else told_by_manifest(folder, manifest, tasks)
    if DETECTION not in files:
        raise WeightsError(f"{folder}: none of the ONNX files in this folder is a face detector")
    return {task: file for task, file in files.items() if task in tasks}


def fetched(folder: Path, tasks: Collection[str], settings: dict[str, str]) -> dict[str, Path]:
    if folder.name not in PUBLISHED:
        raise WeightsError(f"{folder}: there is no such folder, and faceloc downloads only {' and '.join(PUBLISHED)}")
    files = {}
    for task, name in PUBLISHED[folder.name].items():
        if task in tasks:
            files[task] = Path(_native.fetch_weights(name, list(settings.items()), _process.installation())).resolve()
    return files


def told_by_shape(folder: Path) -> dict[str, Path]:
    """Of two files for one task, InsightFace takes the first by name."""
    files: dict[str, Path] = {}
    for name in sorted(os.listdir(folder)):
        # Hidden files, such as the "._" ones of macOS, are no models.
        if name.endswith(".onnx") and not name.startswith("."):
            task = task_of(read_signature(folder / name))
            if task is not None:
                files.setdefault(task, folder / name)
    return files


def task_of(signature: Signature) -> str | None:
    """What InsightFace takes a network for, or None if that is neither of our two tasks."""
    if signature.output_count >= DETECTOR_OUTPUTS:
        return DETECTION
    size = fixed_size(signature)
    # The model that swaps faces has a second input.
    if size is None or len(signature.inputs) > 1:
        return None
    width, height = size
    is_encoder = width == height and width >= CHIP_SIDE and width % 16 == 0 and width != LANDMARKS_SIDE
    return RECOGNITION if is_encoder else None


def fixed_size(signature: Signature) -> tuple[int, int] | None:
    """The width and the height of the images that a network takes, unless it takes any."""
    match signature.inputs:
        case [[_, _, int(height), int(width)], *_]:
            return width, height
    return None


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The pack's list of its models. InsightFace ignores any but one of version 2."""
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("manifest_version") == 2 else None


def told_by_manifest(folder: Path, manifest: dict[str, Any], tasks: Collection[str]) -> dict[str, Path]:
    path = folder / "manifest.json"
    try:
        entries = {task: entry for task, entry in manifest["tasks"].items() if task in tasks}
        files = {task: folder / entry["file"] for task, entry in entries.items()}
    except (AttributeError, KeyError, TypeError) as error:
        raise WeightsError(f"{path}: this manifest does not name a file for each task") from error
    for task, entry in entries.items():
        ours = PREPROCESSING[task]
        asked = entry.get("preprocessing", ours)
        if asked != ours:
            raise WeightsError(f"{path}: {task} needs the preprocessing {asked!r}, and faceloc has only {ours}")
    return files
