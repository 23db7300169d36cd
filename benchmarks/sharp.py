"""Proves fresh sharp statements with default options, and tries each again pushed below zero by 10⁻⁹.

python -m benchmarks.sharp [COUNT [FIRST_SEED]]
"""

import statistics
import sys
import time
from collections import Counter

import sympy as sp

import sosopt
from benchmarks.sharp_statements import sharp_statement

# A false statement that no point disproves would be climbed for as long as the default budget lasts.
PUSHED_SECONDS = 2


def main(count: int = 500, first_seed: int = 100_000) -> None:
    sharp, pushed, times = Counter(), Counter(), []
    for seed in range(first_seed, first_seed + count):
        statement = sharp_statement(seed)
        start = time.perf_counter()
        result = sosopt.prove(statement.polynomial >= 0, statement.given)
        times.append(time.perf_counter() - start)
        sharp[str(result.status)] += 1
        if not result:
            print(f"seed {seed}: {result.status} after {times[-1]:.0f} s ({statement.description})", flush=True)
        false_claim = statement.polynomial >= sp.Rational(1, 10**9)
        pushed[str(sosopt.prove(false_claim, statement.given, time_limit=PUSHED_SECONDS).status)] += 1
    print(f"sharp: {dict(sharp)}; median {statistics.median(times):.3f} s, slowest {max(times):.1f} s")
    print(f"pushed below zero: {dict(pushed)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
