"""Timing, and the rows of a results table."""

import gc
import subprocess
import sys
import time
import tracemalloc
from itertools import count
from pathlib import Path

FITLINE = str(Path(sys.executable).with_name("fitline"))
HEADER = "| Work | fitline | Against | Its time | Ratio | Bar |\n|---|---|---|---|---|---|"


def best(*functions, rounds=4, budget=15.0, repeat=True):
    """Each function's best time. They take turns, so that noise falls on all alike."""
    times, spent = [float("inf")] * len(functions), [0.0] * len(functions)
    for _ in range(rounds):
        for index, function in enumerate(functions):
            if spent[index] > budget:
                continue
            gc.collect()
            time.sleep(0.15)  # the last one's idle threads spin for about this long
            began = time.perf_counter()
            for calls in count(1):  # back to back, since memory fresh from the system is slow
                start = time.perf_counter()
                function()
                end = time.perf_counter()
                times[index] = min(times[index], end - start)
                if not repeat or end - began > (0.1 if calls >= 3 else budget):
                    break
            spent[index] += end - began
    return times


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def faster(work, ours, peer, theirs, bar):
    """A row for "at least `bar` times as fast"."""
    ratio = theirs / ours
    return _row(work, ours, peer, theirs, f"{ratio:.1f}× faster", f"≥ {bar}×", ratio >= bar)


def within(work, ours, floor, theirs, bar):
    """A row for "takes at most `bar` times as long"."""
    ratio = ours / theirs
    return _row(work, ours, floor, theirs, f"{ratio:.2f}× the time", f"≤ {bar}×", ratio <= bar)


def _row(work, ours, other, theirs, ratio, bar, met):
    cells = [
        work,
        duration(ours),
        other,
        duration(theirs),
        ratio,
        bar + ("" if met else " **missed**"),
    ]
    return f"| {' | '.join(cells)} |"


def race(work, ours, peer, theirs, bar, row=faster):
    first, second = best(ours, theirs)
    return row(work, first, peer, second, bar)


def allocated(function):
    """The peak bytes that Python and NumPy allocate during a call."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


class Process:
    """A whole process to time. `peak` is its largest resident memory, in MB."""

    def __init__(self, *command):
        self.command, self.peak = [str(part) for part in command], 0

    def __call__(self):
        # A small go-between starts it: a child's peak begins at its parent's size.
        meter = (
            "import resource, subprocess, sys;"
            "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        if self.peak:
            subprocess.run(self.command, stdout=subprocess.DEVNULL, check=True)
        else:
            kilobytes = subprocess.check_output([sys.executable, "-c", meter, *self.command])
            self.peak = int(kilobytes) / (1e6 if sys.platform == "darwin" else 1e3)


def script(source):
    return Process(sys.executable, "-c", source)
