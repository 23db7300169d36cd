import re
import runpy
import shutil
import subprocess
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
import sympy as sp
from sympy import Eq, Matrix

import sosopt

x, y = sp.symbols("x y")


def tangents(sign):
    program = sosopt.Program()
    t = program.scalar("t")
    program.require((1000 * x) ** 3 + 2 >= t * x, given=[x >= 0])
    program.require(t >= 1)
    (program.maximize if sign > 0 else program.minimize)(sign * t / 1000 + 7)
    return program.relax()


EXPORTS = [
    (lambda: sosopt.relax(x**4 + y**4 - 4 * x * y + 5), 3),
    (lambda: sosopt.relax(3 * x + 4 * y - 1, [Eq(x**2 + y**2, 1), x <= 0], degree=4), -6),
    (lambda: sosopt.relax(x**4 + y**4 + x * y + x + 2, cone="dsos"), 0.75),
    (lambda: tangents(1), 10),
    (lambda: tangents(-1), 4),
]


@pytest.mark.parametrize(("export", "value"), EXPORTS)
def test_cvxpy_solves_an_export_to_the_same_value(export, value):
    problem, _ = export().to_cvxpy()
    assert problem.solve(solver=cp.CLARABEL) == pytest.approx(value, rel=1e-5)


@pytest.mark.skipif(not shutil.which("csdp"), reason="csdp is not installed (Debian: coinor-csdp)")
@pytest.mark.parametrize(("export", "value"), EXPORTS)
def test_csdp_solves_an_sdpa_file_to_the_same_value(export, value, tmp_path):
    (relaxation := export()).write_sdpa(tmp_path / "problem.dat-s")
    output = subprocess.run(["csdp", "problem.dat-s"], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    minimum = float(re.search(r"Dual objective value: *(\S+)", output)[1])
    assert relaxation.sign * minimum == pytest.approx(value, rel=1e-5)


def test_the_unknowns_of_an_export_are_the_moments_of_its_monomials():
    relaxation = sosopt.relax((x - 2) ** 2 + (y + 3) ** 2)
    problem, moments = relaxation.to_cvxpy()
    problem.solve(solver=cp.CLARABEL)
    assert moments.value == pytest.approx([float(m.subs({x: 2, y: -3})) for m in relaxation.monomials], rel=1e-3)


@pytest.mark.parametrize("cone", ["sos", "sdsos"])
def test_coefficients_may_be_parameters(cone):
    t, constant = cp.Variable(), cp.Parameter()
    constraints = sosopt.cvxpy_nonnegative({x**2: 1, x: -t, 1: constant}, given=[x >= 0], cone=cone)
    problem = cp.Problem(cp.Maximize(t), constraints)
    assert problem.is_dpp()
    for constant.value, optimum in ((1, 2), (9, 6)):
        assert problem.solve(solver=cp.CLARABEL) == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize(
    ("terms", "given", "optimum"),
    [
        (lambda t: {3 * x + 4 * y: 1, 1: -t}, [Eq(x**2 + y**2, 1)], -5),
        (lambda t: {(x - 1000) ** 3: 1, 1: -t}, [x >= 1001, x <= 1002], 1),
        (lambda t: [(Matrix([[0, x], [x, 1]]), 1), (Matrix([[1, 0], [0, 0]]), -t)], [x**2 <= 4], -4),
        (lambda t: {x**3: t - 2, x**2: 1}, [], 2),
        (lambda t: {x: t - 2}, [], 2),
        (lambda t: [(sp.Poly(x**2), 1), (x, -t), (np.int64(1), 1)], [], 2),
    ],
)
def test_nonnegativity_on_a_set(terms, given, optimum):
    t = cp.Variable()
    problem = cp.Problem(cp.Maximize(t), sosopt.cvxpy_nonnegative(terms(t), given))
    assert problem.solve(solver=cp.CLARABEL) == pytest.approx(optimum, rel=1e-5)


def test_a_product_of_cvxpy_variables_is_named():
    a, b = cp.Variable(name="a"), cp.Variable(name="b")
    with pytest.raises(sosopt.InputError, match=r"a [*@] b"):
        sosopt.cvxpy_nonnegative({x**2: a * b})


def test_the_convex_regression_is_proved_convex():
    names = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "regression.py"))
    assert names["result"].status == "proved" and names["problem"].value < 0.5
