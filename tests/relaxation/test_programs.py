"""Points inside the cone that need no margin solve."""

from itertools import combinations

import numpy as np
import pytest
import sympy as sp

import sosopt
from sosopt.relaxation import margin


@pytest.fixture
def no_margin_solve(monkeypatch):
    monkeypatch.setattr(margin.MarginProgram, "solve", lambda *_: pytest.fail("a margin program was solved"))


def random_form(variables, orders, seed):
    random = np.random.default_rng(seed)
    terms = (sp.Mul(*term) for order in orders for term in combinations(variables, order))
    return sp.Add(*(sp.Rational(int(random.integers(-999, 1000)), 1000) * term for term in terms))


@pytest.mark.parametrize("seed", range(3))
def test_a_bound_by_splitting_is_rounded_from_its_own_solve(no_margin_solve, seed):
    x = sp.symbols("x:9")
    ball = sum(v**2 for v in x) <= 1
    result = sosopt.minimize(random_form(x, (1, 2, 3, 4), seed), [ball], degree=4, solver="splitting")
    assert result.status == "optimal" and result.check()


def test_a_cut_at_degree_two_has_both_kinds_of_evidence_from_one_solve(no_margin_solve):
    x = sp.symbols("x:60")
    result = sosopt.minimize(random_form(x, (1, 2), 0), [sp.Eq(v**2, 1) for v in x], degree=2)
    assert (result.status, result.relaxation.solver) == ("bound", "lowrank")
    assert result.pseudo_expectation.exact and result.check()
