"""How a row is timed and checked."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

type Array = npt.NDArray[np.floating]
type Indices = npt.NDArray[np.integer]

BUDGET = 0.3  # seconds that each side repeats for
LONG_RUN = 1.0  # seconds beyond which one run is enough


@dataclass(frozen=True)
class Row:
    """Our figure beside a peer's, or beside a limit. Less is better in both."""

    ours: float
    theirs: float
    peer: str
    error: float  # how far the answers are apart
    tolerance: float
    goal: float = 2.0
    unit: str = "s"
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def agrees(self) -> bool:
        return self.error <= self.tolerance


@dataclass(frozen=True)
class Timed[T]:
    seconds: float
    result: T
    name: str = ""


def measure[T](run: Callable[[], T], prepare: Callable[[], object] = lambda: None, runs: int = 200) -> Timed[T]:
    """The median time of run, and its last result. A short first run is a warm-up, and prepare is not timed."""
    time.sleep(0.02)  # The other side's threads stop spinning.
    times: list[float] = []
    deadline = time.perf_counter() + BUDGET
    while True:
        prepare()
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
        enough = len(times) >= 4 or sum(times) > LONG_RUN
        if len(times) >= runs or (enough and time.perf_counter() > deadline):
            return Timed(statistics.median_low(times[1:] if len(times) > 2 else times), result)


def fastest[T](peers: Mapping[str, Callable[[], T]]) -> Timed[T]:
    """Times every peer and returns the best."""
    timings = {name: measure(run) for name, run in peers.items()}
    name = min(timings, key=lambda name: timings[name].seconds)
    return Timed(timings[name].seconds, timings[name].result, name)


def versus[A, B](
    ours: Timed[A], peer: Timed[B], error: float, tolerance: float, goal: float = 2.0, note: str = ""
) -> Row:
    return Row(ours.seconds, peer.seconds, peer.name, error, tolerance, goal, note=note)


def distance(got: npt.ArrayLike, want: npt.ArrayLike) -> float:
    """max |got − want| / max |want|, or infinity if the shapes differ."""
    a, b = np.asarray(got, dtype=float), np.asarray(want, dtype=float)
    return float(np.abs(a - b).max() / np.abs(b).max()) if a.shape == b.shape else float("inf")
