"""What the whole process shares: the places that have weights, and one lock."""

import importlib.util
import os
import sys
import threading

from . import _native

# This lock is held while a detector is built.
lock = threading.Lock()


def offer_installed_weights() -> None:
    """Tells the native module where this Python has weights, or can get them.

    It may have face_recognition's copy. Without one, and if the publisher cannot be reached, the
    weights come through this Python's pip.
    """
    if can_start_python():
        _native.prefer_python(sys.executable)
    for folder in folders_of("face_recognition_models"):
        _native.also_search(os.path.join(folder, "models"))


def can_start_python() -> bool:
    """Whether `sys.executable` is a Python. In a frozen program or a server it is that program."""
    name = os.path.basename(sys.executable or "")
    return name.lower().startswith("python") and not hasattr(sys, "frozen")


def folders_of(package: str) -> list[str]:
    """Finds a package without importing it. Importing the weights' one would need pkg_resources."""
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    return list(spec.submodule_search_locations or [])


def after_fork() -> None:
    """Replaces the lock, which a thread that the child does not have may be holding."""
    global lock
    lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=after_fork)
