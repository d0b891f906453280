"""What the whole process shares: the places that have weights, and one lock."""

import importlib.util
import os
import sys
import threading

# This lock is held while a detector is built.
lock = threading.Lock()


def installation() -> tuple[str | None, list[str]]:
    """This Python, if it can be started, and its folders with face_recognition's weights.

    Without such a folder, and if the publisher cannot be reached, the weights come through this
    Python's pip.
    """
    python = sys.executable if can_start_python() else None
    folders = folders_of("face_recognition_models")
    return python, [os.path.join(folder, "models") for folder in folders]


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
