"""Searches for a quartic Lyapunov function of a cubic field, from the field's coefficients to V, beside Drake.

pip install drake; python -m benchmarks.lyapunov [STATES ...] [--cap SECONDS]

Both tools look for V with terms of degrees 2 to 4 such that V - |x|² and -dV/dt - |x|²/10 are sums of squares.
"""

import argparse
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

import sosopt
from benchmarks.peer_tools import DRAKE_SOLVERS, installed
from benchmarks.timing import Run, Work, measure, print_header, print_row, race, ratio, stages


def field(x: Sequence[Any]) -> list[Any]:
    """A damped cubic field with dense linear coupling, and quadratic terms that rule out a sign symmetry."""
    n, random = len(x), np.random.default_rng(len(x))
    linear, quadratic = random.integers(-4, 5, (n, n)).tolist(), random.integers(1, 5, n).tolist()
    return [
        -2 * x[i]
        - x[i] ** 3
        + sum(linear[i][j] * x[j] for j in range(n)) / (2 * n)
        + quadratic[i] * x[(i + 1) % n] * x[(i + 2) % n] / 8
        for i in range(n)
    ]


def our_work(n: int) -> Work:
    x = sp.symbols(f"x:{n}")
    rates, norm = field(x), sum(v**2 for v in x)

    def work() -> Run:
        program = sosopt.Program()
        V = program.polynomial(x, 4, min_degree=2)
        program.require(V - norm >= 0)
        program.require(sum(V.diff(v) * rate for v, rate in zip(x, rates, strict=True)) + norm / 10 <= 0)
        solution = program.solve()
        return Run("certified", 0.0, stages=dict(solution.timings)) if solution else Run(solution.status)

    return work


def drake_work(n: int, solver_name: str) -> Work:
    from pydrake import solvers, symbolic

    logging.getLogger("drake").setLevel(logging.ERROR)
    program = solvers.MathematicalProgram()
    x = program.NewIndeterminates(n)
    rates, norm = [symbolic.Polynomial(rate) for rate in field(x)], symbolic.Polynomial(x @ x)

    def work() -> Run:
        monomials = [m for m in symbolic.MonomialBasis(x, 4) if m.total_degree() >= 2]
        coefficients = map(symbolic.Expression, program.NewContinuousVariables(len(monomials)))
        V = symbolic.Polynomial(dict(zip(monomials, coefficients, strict=True)))
        program.AddSosConstraint(V - norm)
        program.AddSosConstraint(-V.Jacobian(x).dot(rates) - norm * 0.1)
        result = getattr(solvers, f"{solver_name}Solver")().Solve(program)
        return Run("numerical", 0.0) if result.is_success() else Run(result.get_solution_result().name)

    return work


def best_of_drake(n: int, cap: float) -> tuple[str, Run]:
    if not installed("Drake"):
        return "", Run("not installed")
    return race(DRAKE_SOLVERS, lambda name, limit: measure(drake_work, n, name, cap=limit), cap)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("states", type=int, nargs="*", default=[4, 6, 8, 10])
    parser.add_argument("--cap", type=float, default=60, help="seconds for one run")
    arguments = parser.parse_args()
    print_header(["states", "ours, certified", "of which", "Drake", "its best solver", "Drake ÷ ours"])
    for n in arguments.states:
        ours = measure(our_work, n, cap=arguments.cap)
        solver, peer = best_of_drake(n, arguments.cap)
        print_row(n, ours, stages(ours), peer, solver, ratio(peer, ours))


if __name__ == "__main__":
    main()
