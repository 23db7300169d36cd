"""Our whole call beside other whole tools, from polynomials to a value, each in a capped process of its own.

    python -m benchmarks.tools [--seed N] [--only NAME ...] [--cap SECONDS]

pip install drake ncpol2sdpa SumOfSquares; apt install sdpa libopenblas0-pthread
Drake gets the fastest of SCS, Clarabel and CSDP. A cell has seconds and, in brackets, that time over ours.
"""

import argparse
import secrets
from collections.abc import Callable

from benchmarks import peer_tools
from benchmarks.families import FAMILIES
from benchmarks.problem import Problem, difference, whole_call
from benchmarks.timing import Run, measure, print_header, print_row, print_verdict, race, ratio

_TOOLS = ("Drake", "ncpol2sdpa", "SumOfSquares.py")
_AGREEMENT = 1e-3  # they run at their default tolerances
_GROWTH = 10  # the next size of a family takes at least this many times as long, once a tool needs seconds


def run_tool(tool: str, make: Callable[[], Problem], cap: float) -> tuple[str, Run]:
    """The solver, if the tool has a choice, and the run."""
    if tool == "Drake":
        names = peer_tools.DRAKE_SOLVERS
        return race(names, lambda name, limit: measure(peer_tools.drake_work, make, name, cap=limit), cap)
    work = peer_tools.ncpol2sdpa_work if tool == "ncpol2sdpa" else peer_tools.sum_of_squares_work
    return "", measure(work, make, cap=cap)


def _cell(solver: str, run: Run, ours: Run) -> str:
    text = f"{run} ({times})" if (times := ratio(run, ours)) else str(run)
    if solver and run.value is not None:
        text += f" on {solver}"
    if (difference(run, ours) or 0) > _AGREEMENT:
        text += f", value {run.value:.6g}"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default a fresh one")
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--first", type=int, metavar="K", help="only the first K sizes of each family")
    parser.add_argument("--cap", type=float, default=20, help="seconds for one run")
    arguments = parser.parse_args()
    absent = {tool: Run("not installed") for tool in _TOOLS if not peer_tools.installed(tool)}
    print(f"Seed {arguments.seed}. A tool is skipped after a size of the family took 1/{_GROWTH} of the cap.\n")
    print_header(["problem", "ours", "status", "value", *_TOOLS])
    finished = []
    for family in map(FAMILIES.get, arguments.only):
        left_out = dict(absent)
        for size in family.tool_sizes[: arguments.first]:
            label, make = family.case(size, arguments.seed)
            ours, cells = measure(whole_call, make, cap=arguments.cap), []
            for tool in _TOOLS:
                solver, run = ("", left_out[tool]) if tool in left_out else run_tool(tool, make, arguments.cap)
                cells.append(_cell(solver, run, ours))
                if (run.seconds or 0) > arguments.cap / _GROWTH:
                    left_out[tool] = Run("skipped")
                if run.value is not None:
                    speed_up = 0 if ours.value is None else run.seconds / ours.seconds
                    finished.append((f"{tool} on {label}", run.seconds, speed_up))
            print_row(label, ours, ours.status, "" if ours.value is None else f"{ours.value:.6g}", *cells)
    if finished:
        print()
        print_verdict("Fastest wherever a tool finishes", (name for name, _, times in finished if times <= 1))
        short = (name for name, seconds, times in finished if seconds > 1 and times < 10)
        print_verdict("At least 10 times faster wherever it takes over 1 s", short)


if __name__ == "__main__":
    main()
