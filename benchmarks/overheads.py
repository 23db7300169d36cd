"""What small things cost: a tiny problem, starting the command line, and saving, loading and checking a result."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import sympy as sp

import sosopt
from benchmarks.families import FAMILIES
from benchmarks.problem import Problem, sympy_call, warm_up
from benchmarks.timing import Run, Work, measure, print_header, print_row, print_verdict

_FOUR_CYCLE_FILE = Path(__file__).parent.parent / "examples" / "four_cycle.txt"
_STORED = [("ball", 10), ("ball", 20), ("cut", 14), ("large-cut", 300), ("no-clique", 30), ("xor", (20, 4, 40))]
_STEPS = ("save", "load", "check")


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def four_cycle_call() -> Callable[[], sosopt.Result]:
    x = sp.symbols("x1:5")
    constraints = [*(sp.Eq(v**2, v) for v in x), sp.Eq(x[0] * x[2], 0), sp.Eq(x[1] * x[3], 0), sp.Eq(sum(x), 3)]
    return lambda: sosopt.refute(constraints)


def storage_work(make: Callable[[], Problem] | None) -> Work:
    """Find, save, load and check the result of a problem, or of the 4-cycle."""
    warm_up()
    path = Path(tempfile.mkdtemp()) / "result.json"

    def round_trip(call: Callable[[], sosopt.Result]) -> Run:
        seconds = {}
        seconds["find"], result = _timed(call)
        seconds["save"], _ = _timed(lambda: result.save(path))
        seconds["load"], loaded = _timed(lambda: sosopt.load(path))
        seconds["check"], report = _timed(loaded.check)
        return Run(str(result.status), 0.0, stages=seconds) if report else Run(str(report))

    round_trip(four_cycle_call())
    return partial(round_trip, sympy_call(make()) if make else four_cycle_call())


def report_small_problem() -> None:
    call = four_cycle_call()
    warm = median(_timed(call)[0] for _ in range(21))
    commands = (["-m", "sosopt", "solve", _FOUR_CYCLE_FILE], ["-c", "import sympy, scipy.linalg"])
    launches = [
        partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True) for words in commands
    ]
    rounds = [[_timed(launch)[0] for launch in launches] for _ in range(5)]
    command, imports = map(median, zip(*rounds, strict=True))
    print(f"The 4-cycle, medians: {1000 * warm:.1f} ms in a warm process; {command:.2f} s on the command line,")
    print(f"against {imports:.2f} s to import sympy and scipy.linalg.\n")
    print_verdict("Under 10 ms when warm", [f"{1000 * warm:.1f} ms"] * (warm >= 0.01))
    print_verdict("At most twice the imports", [f"{command / imports:.1f} times"] * (command > 2 * imports))


def report_storage(seed: int, cap: float) -> None:
    print_header(["problem", "status", "find", *_STEPS])
    misses = []
    for label, make in [("4-cycle", None), *(FAMILIES[name].case(size, seed) for name, size in _STORED)]:
        run = measure(storage_work, make, cap=cap)
        print_row(label, run.status, *(f"{seconds:.2g}" for seconds in run.stages.values()))
        if run.value is None:
            misses.append(f"{label}: {run.status}")
        else:
            misses += [f"{label}: {step}" for step in _STEPS if run.stages[step] >= run.stages["find"]]
    print()
    print_verdict("Saving, loading and checking each take less than finding", misses)
