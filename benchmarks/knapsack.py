"""Lower bounds on fully symmetric systems, found by solving. Times are CPU seconds of the whole call.

python benchmarks/knapsack.py [large] [thresholds] [laurent] [quadratic]
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from sympy import Add, Eq, Rational, symbols

import sosopt


def cube(n, signs=False):
    variables = symbols(f"x1:{n + 1}")
    return Add(*variables), [Eq(x**2, 1 if signs else x) for x in variables]


def report(name, call):
    start = time.process_time()
    result = call()
    seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        result.save(path := Path(folder) / "proof.json")
        verdict, kilobytes = sosopt.load(path).check(), path.stat().st_size / 1000
    bound = "" if result.bound is None else f" {result.bound}"
    print(f"{name}: {result.status}{bound} at degree {result.degree}, {seconds:.2f} s, {kilobytes:,.0f} kB, {verdict}")


def large():
    for n, degree in (101, 101), (101, 102), (101, None), (201, 201), (201, 202):
        t, given = cube(n)
        report(f"knapsack n={n} degree={degree}", partial(sosopt.refute, [*given, Eq(t, Rational(n, 2))], degree))


def thresholds():
    start, cases, misses = time.process_time(), 0, []
    for n in range(1, 31):
        t, given = cube(n)
        for k in (Rational(odd, 2) for odd in range(1, 2 * n, 2)):
            cases += 1
            if sosopt.least_degree([*given, Eq(t, k)]).degree != min(2 * int(min(k, n - k)) + 4, n + 1):
                misses.append((n, k))
    print(f"Grigoriev's threshold, n <= 30: {cases} cases, misses {misses}, {time.process_time() - start:.1f} s")


def laurent():
    for n, degree in (25, 24), (25, 26), (51, 50), (51, 52), (101, 40), (201, 20):
        t, given = cube(n, signs=True)
        report(f"max-cut of K_{n}", partial(sosopt.maximize, (n**2 - t**2) / 4, given, degree))


def quadratic():
    for n, k, degrees in (25, 6, (15, 16)), (25, 12, (25, 26)), (101, 5, (13, 14)), (200, 5, (13, 14)):
        t, given = cube(n)
        for degree in degrees:
            report(
                f"(t - {k})(t - {k + 1}) >= 0, n={n}", partial(sosopt.prove, (t - k) * (t - k - 1) >= 0, given, degree)
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (large, thresholds, laurent, quadratic)}
    for name in sys.argv[1:] or parts:
        parts[name]()
