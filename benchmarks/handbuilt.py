"""SDPs as an expert would write them by hand, in plain NumPy and SciPy: the yardstick for whole calls.

A monomial is a sorted tuple of variable indices, such as (0, 0, 3); a polynomial maps monomials to numbers.
The unknowns are the moments other than E[1] = 1, so a program's value leaves out the objective's constant.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy import sparse

from sosopt.sdp import SDP, Cone, Outcome, Settings, solve, triangle

Monomial = tuple[int, ...]
Polynomial = Mapping[Monomial, float]
# Rewrites a monomial modulo the equations.
NormalForm = Callable[[Monomial], Polynomial]

ONE: Polynomial = {(): 1.0}


def monomials(n: int, degree: int, choose: Callable = combinations_with_replacement) -> list[Monomial]:
    return [monomial for d in range(degree + 1) for monomial in choose(range(n), d)]


def random_polynomial(n: int, degree: int, seed: int) -> dict[Monomial, float]:
    """Standard normal coefficients on every monomial but the constant."""
    terms = monomials(n, degree)[1:]
    return dict(zip(terms, np.random.default_rng(seed).standard_normal(len(terms)).tolist(), strict=True))


def random_graph(n: int, seed: int) -> list[tuple[int, int]]:
    """The edges of G(n, 1/2)."""
    random = np.random.default_rng(seed)
    return [edge for edge in combinations(range(n), 2) if random.random() < 0.5]


def moment_relaxation(
    objective: Polynomial,
    blocks: Sequence[tuple[Polynomial, Sequence[Monomial]]],
    normal_form: NormalForm = lambda monomial: {monomial: 1.0},
) -> SDP:
    """Minimise E[objective] with a semidefinite block E[g · basis · basisᵀ] for each (g, basis)."""
    cone = Cone(tuple(len(basis) for _, basis in blocks))
    index: dict[Monomial, int] = {(): 0}
    entries = []
    for (factor, basis), start in zip(blocks, cone.starts, strict=False):
        for row, (i, j, weight) in enumerate(zip(*triangle(len(basis)), strict=True), start):
            for shift, coefficient in factor.items():
                for monomial, value in normal_form(tuple(sorted(basis[i] + basis[j] + shift))).items():
                    entries.append((row, index.setdefault(monomial, len(index)), weight * coefficient * value))
    rows, columns, values = zip(*entries, strict=True)
    matrix = sparse.csr_array((values, (rows, columns)), shape=(cone.starts[-1], len(index)))
    cost = np.zeros(len(index))
    for term, coefficient in objective.items():
        for monomial, value in normal_form(term).items():
            cost[index[monomial]] += coefficient * value
    return SDP(cone, matrix[:, 1:], matrix[:, [0]].toarray().ravel(), cost[1:])


def polynomial_on_ball(n: int, coefficients: Polynomial, degree: int) -> SDP:
    ball = {(): 1.0} | {(i, i): -1.0 for i in range(n)}
    half = degree // 2
    return moment_relaxation(coefficients, [(ONE, monomials(n, half)), (ball, monomials(n, half - 1))])


def quartic_on_ball(n: int, coefficients: Polynomial) -> SDP:
    return polynomial_on_ball(n, coefficients, 4)


def quartic_on_sphere(n: int, coefficients: Polynomial) -> SDP:
    """The square of the last variable is rewritten as one minus the other squares."""
    last_square = (n - 1, n - 1)

    def normal_form(monomial: Monomial) -> Polynomial:
        if monomial[-2:] != last_square:
            return {monomial: 1.0}
        reduced = dict(normal_form(monomial[:-2]))
        for i in range(n - 1):
            for term, value in normal_form(tuple(sorted((*monomial[:-2], i, i)))).items():
                reduced[term] = reduced.get(term, 0.0) - value
        return reduced

    basis = [monomial for monomial in monomials(n, 2) if monomial != last_square]
    return moment_relaxation(coefficients, [(ONE, basis)], normal_form)


def max_cut(n: int, edges: Sequence[tuple[int, int]], degree: int = 4) -> SDP:
    """Minimise Σ xᵢxⱼ/2 over signs: the cut is half the number of edges less this. Odd moments are zero."""

    def normal_form(monomial: Monomial) -> Polynomial:
        return {tuple(i for i in sorted(set(monomial)) if monomial.count(i) % 2): 1.0}

    basis = [m for m in monomials(n, degree // 2, combinations) if len(m) % 2 == degree // 2 % 2]
    return moment_relaxation(dict.fromkeys(edges, 0.5), [(ONE, basis)], normal_form)


def clique_number(n: int, edges: Sequence[tuple[int, int]]) -> SDP:
    """Minimise -Σ xᵢ over the indicator vectors of cliques, at degree 4."""
    adjacent = set(edges)

    def normal_form(monomial: Monomial) -> Polynomial:
        vertices = tuple(sorted(set(monomial)))
        return {vertices: 1.0} if adjacent.issuperset(combinations(vertices, 2)) else {}

    basis = [(), *((i,) for i in range(n)), *edges]
    return moment_relaxation({(i,): -1.0 for i in range(n)}, [(ONE, basis)], normal_form)


def time_scs(sdp: SDP, eps: float = 1e-7) -> tuple[float, float]:
    """Seconds and value of SCS alone, setup included, with the faster of its sparse direct linear solvers."""
    import scs

    data = {"A": sparse.csc_array(-sdp.matrix), "b": sdp.offset, "c": sdp.cost}
    runs = []
    for linear_solver in (scs.LinearSolver.QDLDL, scs.LinearSolver.AUTO):  # AUTO is MKL where there is one
        start = time.perf_counter()
        result = scs.solve(
            data,
            {"s": list(sdp.cone.sizes)},
            eps_abs=eps,
            eps_rel=eps,
            verbose=False,
            linear_solver=linear_solver,
        )
        runs.append((time.perf_counter() - start, float(result["info"]["pobj"])))
    return min(runs)


def compare_solvers() -> None:
    """Print, for each family, the seconds of the native solvers at 1e-8 and of SCS alone at 1e-7."""
    programs = {
        **{f"ball 20, seed {seed}": quartic_on_ball(20, random_polynomial(20, 4, seed)) for seed in range(4)},
        "ball 10": quartic_on_ball(10, random_polynomial(10, 4, 0)),
        "ball 25": quartic_on_ball(25, random_polynomial(25, 4, 0)),
        "sphere 20": quartic_on_sphere(20, random_polynomial(20, 4, 0)),
        "max-cut 14": max_cut(14, random_graph(14, 0)),
        "max-cut 20": max_cut(20, random_graph(20, 0)),
        "clique 30": clique_number(30, random_graph(30, 0)),
        "degree 8 on ball 5": polynomial_on_ball(5, random_polynomial(5, 8, 0), 8),
    }
    print("| program | largest block | unknowns | `splitting` | `interior` | SCS alone |")
    for name, sdp in programs.items():
        splitting = _time_native(sdp, "splitting")
        interior = _time_native(sdp, "interior") if len(sdp.cost) <= 2000 else ""
        shape = f"{max(sdp.cone.sizes)} | {len(sdp.cost):,}"
        print(f"| {name} | {shape} | {splitting} | {interior} | {time_scs(sdp)[0]:.2f} |", flush=True)


def _time_native(sdp: SDP, solver: str) -> str:
    solve(sdp, solver, Settings(deadline=0.0))  # loads the solver's modules
    start = time.perf_counter()
    outcome = solve(sdp, solver).outcome
    return f"{time.perf_counter() - start:.2f}" if outcome is Outcome.SOLVED else outcome


if __name__ == "__main__":
    compare_solvers()
