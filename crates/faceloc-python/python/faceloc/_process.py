"""What holds for the whole process: where weights already are, and the lock that a fork has to renew."""

import importlib.util
import os
import sys
import threading

from . import _native

# Guards the building of detectors.
lock = threading.Lock()


def offer_installed_weights() -> None:
    """Finds face_recognition's copy of the weights without importing it, which would need pkg_resources.

    Where there is none and the publisher cannot be reached, they come through this Python's pip.
    """
    # A frozen program or a server has its own name here, and would only start again.
    if os.path.basename(sys.executable or "").lower().startswith("python") and not hasattr(sys, "frozen"):
        _native.prefer_python(sys.executable)
    try:
        spec = importlib.util.find_spec("face_recognition_models")
    except (ImportError, ValueError):
        return
    for folder in spec.submodule_search_locations or [] if spec else []:
        _native.also_search(os.path.join(folder, "models"))


def after_fork() -> None:
    global lock
    lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=after_fork)
