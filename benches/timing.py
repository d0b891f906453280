"""Times a call, for the other scripts in this folder."""

import statistics
import time
from collections.abc import Callable


def median_ms(call: Callable[[], object], least_runs: int = 3, least_seconds: float = 1) -> float:
    """Repeats a call until both minimums are reached, and returns the median milliseconds."""
    times: list[float] = []
    while len(times) < least_runs or sum(times) < least_seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)
