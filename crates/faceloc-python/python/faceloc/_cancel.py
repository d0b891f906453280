"""Stops long calls from another thread."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from . import _native

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class CancelToken:
    """Lets one thread stop the searches, landmarks, encodings and downloads of another.

    Make the calls through `run`, and call `cancel` from any thread. They then raise
    `CancelledError`, and their detector can be used again at once. A token stays cancelled, so make
    a new one for each job.
    """

    def __init__(self) -> None:
        self._native = _native.CancelToken()

    def cancel(self) -> None:
        """Stops the calls that run under this token, now and later, and does not wait for them."""
        self._native.cancel()

    @property
    def is_cancelled(self) -> bool:
        """Whether `cancel` has been called."""
        return self._native.is_cancelled()

    def run(
        self, function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Calls `function` on this thread, with every faceloc call in it under this token.

        A thread that `function` starts is not covered, and needs a `run` of its own.
        """
        self._native.enter()
        try:
            return function(*args, **kwargs)
        finally:
            self._native.leave()
