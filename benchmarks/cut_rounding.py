"""Goemans–Williamson rounding: the signs of Gaussian samples from the degree-2 pseudo-expectation of max-cut.

python benchmarks/cut_rounding.py GRAPH [--optimum CUT] [--samples N] [--seed S]

GRAPH is in the format of Biq Mac and Gset: a line "vertices edges", then "i j weight" for each edge, counted from 1.
With --optimum, the exit code is 1 unless the best cut reaches 0.97 of it.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import sympy

import sosopt

TARGET = 0.97


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--optimum", type=int)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    edges = np.loadtxt(arguments.graph, dtype=int, skiprows=1, ndmin=2) - [1, 1, 0]
    x = sympy.symbols(f"x:{arguments.graph.read_text().split()[0]}")
    cut = sympy.Add(*(weight * (1 - x[i] * x[j]) / 2 for i, j, weight in edges.tolist()))

    started = time.perf_counter()
    result = sosopt.maximize(cut, [sympy.Eq(v**2, 1) for v in x], degree=2)
    solved = time.perf_counter()
    sides = result.pseudo_expectation.sample(arguments.samples, arguments.seed) > 0
    cuts = (sides[:, edges[:, 0]] != sides[:, edges[:, 1]]) @ edges[:, 2]
    print(f"bound {float(result.bound):.5f}, duality gap {float(result.duality.gap):.1e}, in {solved - started:.2f} s")
    print(f"best cut {cuts.max()}, mean {cuts.mean():.1f}, of {len(cuts)} in {time.perf_counter() - solved:.2f} s")
    if arguments.optimum:
        print(f"{cuts.max() / arguments.optimum:.4f} of the optimum")
        sys.exit(int(cuts.max() < TARGET * arguments.optimum))


if __name__ == "__main__":
    main()
