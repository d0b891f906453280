"""What holds for the whole process: where weights already are, and what a fork has spoiled."""

import importlib.util
import os
import threading

from . import _native

# Guards the building of detectors.
lock = threading.Lock()

cuda_used = False

# CUDA does not work in a child of a process that has used it.
cuda_spoiled = False


def offer_installed_weights() -> None:
    """Finds face_recognition's copy of the weights without importing it, which would need pkg_resources."""
    try:
        spec = importlib.util.find_spec("face_recognition_models")
    except (ImportError, ValueError):
        return
    for folder in spec.submodule_search_locations or [] if spec else []:
        _native.also_search(os.path.join(folder, "models"))


def after_fork() -> None:
    global lock, cuda_spoiled
    lock, cuda_spoiled = threading.Lock(), cuda_used


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=after_fork)
