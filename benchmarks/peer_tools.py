"""Other sum-of-squares tools, each from its own kind of polynomials to a value at its default tolerance.

pip install drake ncpol2sdpa SumOfSquares; apt install sdpa libopenblas0-pthread

Refuting is maximising a lower bound γ ≤ 1 on the zero polynomial, which reaches 1 if there is a refutation.
"""

import logging
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from itertools import combinations, combinations_with_replacement
from math import inf

import numpy as np
import sympy as sp

from benchmarks.handbuilt import Polynomial, monomials
from benchmarks.problem import Problem, expression
from benchmarks.timing import Run, Work

DRAKE_SOLVERS = ("Scs", "Clarabel", "Csdp")


def installed(tool: str) -> bool:
    if tool == "ncpol2sdpa" and not shutil.which("sdpa"):
        return False
    return find_spec({"Drake": "pydrake", "SumOfSquares.py": "SumOfSquares"}.get(tool, tool)) is not None


def drake_work(make: Callable[[], Problem], solver_name: str) -> Work:
    from pydrake import solvers, symbolic

    logging.getLogger("drake").setLevel(logging.ERROR)
    problem, program = make(), solvers.MathematicalProgram()
    x = program.NewIndeterminates(problem.n)
    variables = symbolic.Variables(x)

    def monomial(indices: tuple[int, ...]) -> symbolic.Monomial:
        return symbolic.Monomial({x[i]: indices.count(i) for i in set(indices)})

    def polynomial(terms: Polynomial) -> symbolic.Polynomial:
        return symbolic.Polynomial({monomial(term): symbolic.Expression(value) for term, value in terms.items()})

    objective = polynomial(problem.objective or {})
    inequalities = [polynomial(g) for g in ({(): 1}, *problem.inequalities)]
    equations = [polynomial(h) for h in problem.all_equations]
    choose = combinations_with_replacement if problem.domain == "real" else combinations

    def work() -> Run:
        (bound,) = program.NewContinuousVariables(1)
        total = symbolic.Polynomial({symbolic.Monomial(): symbolic.Expression(bound)})
        for g in inequalities:
            basis = monomials(problem.n, (problem.degree - g.TotalDegree()) // 2, choose)
            total += program.NewSosPolynomial(np.array([monomial(term) for term in basis]))[0] * g
        for h in equations:
            total += program.NewFreePolynomial(variables, problem.degree - h.TotalDegree()) * h
        program.AddEqualityConstraintBetweenPolynomials(total, objective)
        program.AddLinearCost(-bound)
        if problem.is_refutation:
            program.AddBoundingBoxConstraint(-inf, 1, bound)
        result = getattr(solvers, f"{solver_name}Solver")().Solve(program)
        if not result.is_success():
            return Run(result.get_solution_result().name)
        return _solved(problem, result.GetSolution(bound))

    return work


def ncpol2sdpa_work(make: Callable[[], Problem], chordal: bool = False) -> Work:
    import ncpol2sdpa

    problem = make()
    x = ncpol2sdpa.generate_variables("x", problem.n)
    objective = None if problem.is_refutation else problem.objective_in(x)
    inequalities = [expression(g, x) for g in problem.inequalities]
    # It is fastest when x² = x, x² = 1 and xy = 0 are given as rewriting rules.
    rules = {} if problem.domain == "real" else {v**2: v if problem.domain == "boolean" else sp.S.One for v in x}
    rules |= {expression(h, x): sp.S.Zero for h in problem.equations if len(h) == 1}
    equations = [expression(h, x) for h in problem.equations if len(h) > 1]

    def work() -> Run:
        relaxation = ncpol2sdpa.SdpRelaxation(x)
        relaxation.get_relaxation(
            problem.degree // 2,
            objective=objective,
            inequalities=inequalities or None,
            equalities=equations or None,
            substitutions=rules or None,
            chordal_extension=chordal,
        )
        relaxation.solve(solver="sdpa")
        status = relaxation.status
        if problem.is_refutation and ("infeasible" in status or "unbounded" in status):
            return Run(status, inf)
        return Run(status, float(relaxation.primal) if status in ("optimal", "primal-dual feasible") else None)

    return work


def sum_of_squares_work(make: Callable[[], Problem]) -> Work:
    from SumOfSquares import poly_opt_prob

    problem = make()
    x = list(sp.symbols(f"x:{problem.n}"))
    objective = problem.objective_in(x)
    inequalities = [expression(g, x) for g in problem.inequalities]
    equations = [expression(h, x) for h in problem.all_equations]

    def work() -> Run:
        program = poly_opt_prob(x, objective, equations, inequalities, deg=problem.degree // 2)
        if problem.is_refutation:
            program.add_constraint(program.sym_to_var(sp.Symbol("gamma")) <= 1)
        program.solve(solver="cvxopt")
        return _solved(problem, program.value)

    return work


def _solved(problem: Problem, bound: float) -> Run:
    return Run("solved", (inf if bound > 0.5 else 0.0) if problem.is_refutation else float(bound))
