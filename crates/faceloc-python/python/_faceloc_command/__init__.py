"""The `faceloc` command of a package that was built from source, and of `python -m faceloc`.

It stands outside the package, and imports little, since NumPy takes longer to load than a photo
takes to search.
"""

import signal
import sys
from importlib.machinery import ExtensionFileLoader, PathFinder
from types import ModuleType

NATIVE = "faceloc._native"


def folders_of(package: str) -> list[str]:
    spec = PathFinder.find_spec(package)
    return list(spec.submodule_search_locations or []) if spec else []


def native_module() -> ModuleType:
    """Loads the native module alone, without the package round it, wherever that is possible."""
    spec = None if NATIVE in sys.modules else PathFinder.find_spec(NATIVE, folders_of("faceloc"))
    if not spec or not isinstance(spec.loader, ExtensionFileLoader):
        return __import__(NATIVE, fromlist=["command"])
    module = spec.loader.create_module(spec)
    spec.loader.exec_module(module)
    return module


def main() -> None:
    # Python's own handler would only run once the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    native = native_module()
    folders = [f"{folder}/models" for folder in folders_of("face_recognition_models")]
    # This code starts the command again, for its workers. `python -m` would look in the current
    # folder first, and that may hold anyone's files.
    again = f"import sys; sys.path[:] = {sys.path!a}; from _faceloc_command import main; main()"
    this = [sys.executable, "-c", again]
    sys.exit(native.command(["faceloc", *sys.argv[1:]], this, (sys.executable, folders)))
