"""Bounds a collection of problems whose relaxation values are known.

    python -m benchmarks.bounds FILE

FILE lists objects with "name", "variables", "minimize", "constraints", "degree" and "bound".
"""

import sys
import time

import sosopt
from benchmarks.cases import formula, read_cases


def main(path: str) -> None:
    for case in read_cases(path):
        objective, constraints = formula(case["minimize"], case), [formula(text, case) for text in case["constraints"]]
        start = time.perf_counter()
        result = sosopt.minimize(objective, constraints, degree=case["degree"])
        seconds = time.perf_counter() - start
        bound = "none" if result.bound is None else f"{float(result.bound):.10g}"
        print(
            f"{case['name']:28} {result.status:9} {bound:>13} (listed {case['bound']!s:>12})",
            f"{len(result.points)} points {seconds:7.2f} s  {', '.join(result.relaxation.reductions)}",
        )


if __name__ == "__main__":
    main(sys.argv[1])
