"""Times a call, for the other scripts in this folder."""

import statistics
import time
from collections.abc import Callable

# A peer's threads go on spinning after a call, which would slow the next engine.
PAUSE_SECONDS = 0.1

# An engine is called for this long in a round, and at least twice.
TURN_SECONDS = 0.1
LEAST_ROUNDS = 3


def median_ms(call: Callable[[], object], least_runs: int = 3, least_seconds: float = 1) -> float:
    """Repeats a call until both minimums are reached, and returns the median milliseconds."""
    times: list[float] = []
    while len(times) < least_runs or sum(times) < least_seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def best_ms(calls: list[Callable[[], object]], seconds: float) -> list[float]:
    """Has the calls take turns for about so long, and returns the median of each one's best turn."""
    times: list[list[float]] = [[] for _ in calls]
    end = time.monotonic() + seconds
    while len(times[0]) < LEAST_ROUNDS or time.monotonic() < end:
        for call, own_times in zip(calls, times, strict=True):
            time.sleep(PAUSE_SECONDS)
            own_times.append(median_ms(call, least_runs=2, least_seconds=TURN_SECONDS))
    return list(map(min, times))
