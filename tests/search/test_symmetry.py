"""Permutation symmetry changes no verdict and no bound, and gives symmetric pseudo-expectations."""

import random
import subprocess
import sys
from itertools import combinations, combinations_with_replacement
from math import inf

import pytest
import sympy
from sympy import Eq, Rational

import sosopt
from sosopt.relaxation.symmetry import reduction

REDUCED = "permutation symmetry"
# Generators on six points.
GROUPS = {
    "cyclic": [(1, 2, 3, 4, 0, 5)],
    "dihedral": [(1, 2, 3, 4, 5, 0), (5, 4, 3, 2, 1, 0)],
    "product": [(1, 2, 0, 3, 4, 5), (0, 1, 2, 4, 3, 5), (0, 1, 2, 4, 5, 3)],
}


@pytest.fixture
def always_reduce(monkeypatch):
    monkeypatch.setattr(reduction, "_LEAST_ENTRIES", 0)
    monkeypatch.setattr(reduction, "_LEAST_BLOCK", 0)
    monkeypatch.setattr(reduction, "_MOST_ORBITS", inf)
    monkeypatch.setattr(reduction, "_MOST_FILL", inf)


class Symmetrised:
    """Random polynomials and their images under a group, on variables with shuffled names."""

    def __init__(self, group, seed):
        self.random = random.Random(f"{group}{seed}")
        self.x = self.random.sample(sympy.symbols("a b c u v w"), 6)
        self.mappings = [{self.x[i]: self.x[j] for i, j in enumerate(images)} for images in GROUPS[group]]

    def orbit(self, polynomial):
        found = [polynomial]
        for known in found:
            found += [image for image in dict.fromkeys(map(known.xreplace, self.mappings)) if image not in found]
        return found

    def polynomial(self, degrees, terms):
        monomials = [sympy.Mul(*m) for degree in degrees for m in combinations_with_replacement(self.x, degree)]
        return sum(self.random.choice([-3, -2, -1, 1, 2, 3]) * m for m in self.random.sample(monomials, terms))

    def invariant(self, degrees, terms):
        return sum(self.orbit(self.polynomial(degrees, terms)))

    def problem(self, kind):
        x, objective = self.x, self.invariant((1, 2, 3), 5)
        ball = sum(v**2 for v in x) <= 2
        match kind:
            case "free":
                return objective + 4 * sum(v**4 for v in x), []
            case "even":
                return self.invariant((2, 4), 5), [ball]
            case "inequalities":
                sides = self.orbit(self.polynomial((1,), 2) + 1)
                constraints = [ball, *(self.random.randint(1, 40) * side >= 0 for side in [*sides, sides[0]])]
            case "boolean":
                constraints = [Eq(self.random.choice([-2, 1, 3]) * (v**2 - v), 0) for v in x]
            case "equations":
                constraints = [Eq(sum(x), 1), Eq(sum(v**2 for v in x), 2)]
            case "scaled":
                large = {v: v / 1000 for v in x}
                return objective.xreplace(large), [ball.xreplace(large)]
        self.random.shuffle(constraints)
        return objective, constraints


def max_cut(edges):
    x = sympy.symbols(f"x:{max(map(max, edges)) + 1}")
    return sum((1 - x[i] * x[j]) / 2 for i, j in edges), [Eq(v**2, 1) for v in x]


def cycle(n):
    return [(i, (i + 1) % n) for i in range(n)]


PETERSEN = [*cycle(5), *((i, i + 5) for i in range(5)), *((5 + i, 5 + (i + 2) % 5) for i in range(5))]


@pytest.mark.parametrize("kind", ["free", "even", "inequalities", "boolean", "equations", "scaled"])
@pytest.mark.parametrize("group", GROUPS)
def test_the_bound_is_unchanged(always_reduce, group, kind):
    objective, constraints = Symmetrised(group, kind).problem(kind)
    reduced, whole = (sosopt.minimize(objective, constraints, degree=4, symmetry=s) for s in ("auto", "none"))
    assert REDUCED in reduced.relaxation.reductions and REDUCED not in whole.relaxation.reductions
    assert max(reduced.relaxation.block_sizes) < max(whole.relaxation.block_sizes)
    assert reduced.status == whole.status and reduced.check()
    assert float(reduced.bound) == pytest.approx(float(whole.bound), rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("kind", ["inequalities", "equations"])
@pytest.mark.parametrize("group", GROUPS)
def test_the_verdict_is_unchanged(always_reduce, group, kind):
    source = Symmetrised(group, 1)
    objective, constraints = source.problem(kind)
    bound = sosopt.minimize(objective, constraints, degree=4, symmetry="none").bound
    for shift, statuses in ((-1, {"proved"}), (1, {"not_proved", "disproved"})):
        claim = objective > sympy.floor(10 * bound + 2 * shift) / 10
        result = sosopt.prove(claim, constraints, degree=4, products=1, symmetry=source.mappings)
        assert result.status in statuses and result.check()
        assert result.status != "proved" or REDUCED in result.relaxation.reductions


def test_knapsack_gets_the_symmetric_pseudo_expectation():
    x = sympy.symbols("p q r")
    expectation = sosopt.refute([*(Eq(v**2, v) for v in x), Eq(sum(x), Rational(3, 2))], 2).pseudo_expectation
    assert expectation.exact and expectation.check()
    assert {expectation(v) for v in x} == {Rational(1, 2)}
    assert {expectation(u * v) for u, v in combinations(x, 2)} == {Rational(1, 8)}


def test_a_small_cyclic_problem_gets_symmetric_moments_without_igraph():
    script = """
import sys, sympy, sosopt
x = sympy.symbols("x:7")
cut = sum((1 - x[i - 1] * x[i]) / 2 for i in range(7))
E = sosopt.maximize(cut, [*(sympy.Eq(v**2, v) for v in x), sympy.Eq(2 * sum(x), 7)], degree=2).pseudo_expectation
assert E.exact and E.check() and len({E(x[i - 1] * x[i]) for i in range(7)}) == 1
assert "igraph" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(("edges", "cut"), [(cycle(11), 10), (PETERSEN, 12)])
def test_maximisers_survive_the_averaging(always_reduce, edges, cut):
    objective, constraints = max_cut(edges)
    result = sosopt.maximize(objective, constraints, degree=4, sparsity="none")
    assert result.status == "optimal" and REDUCED in result.relaxation.reductions
    assert result.points and all(objective.xreplace(point) == cut for point in result.points)


def test_a_small_relaxation_is_left_alone():
    assert REDUCED not in sosopt.maximize(*max_cut(cycle(5)), degree=4).relaxation.reductions


x, y, z = sympy.symbols("x y z")


@pytest.mark.parametrize(
    ("symmetry", "message"),
    [
        ([{y: z, z: y}], "does not keep the constraint y - 1 >= 0"),
        ([{x: y, y: x}], "does not keep the objective"),
        ([{x: y}], "not a permutation"),
        ([{x: -x}], "maps sympy symbols to symbols"),
        ([{x: sympy.Symbol("t")}], "t is not a variable"),
        ({x: y, y: x}, "a list of mappings"),
        ("cyclic", "a list of mappings"),
    ],
)
def test_a_false_generator_is_refused(symmetry, message):
    with pytest.raises(sosopt.InputError, match=message):
        sosopt.minimize(x + 2 * y + 2 * z, [x >= 1, y >= 1, z >= 0], symmetry=symmetry)


def test_a_sparse_bound_is_unchanged(always_reduce):
    ring = sympy.symbols("x:16")
    objective = sum((u * v - 1) ** 2 + u**4 + u for u, v in zip(ring, ring[1:] + ring[:1], strict=True))
    reduced, whole = (sosopt.minimize(objective, degree=4, symmetry=s) for s in ("auto", "none"))
    assert reduced.status == whole.status and reduced.check()
    assert float(reduced.bound) == pytest.approx(float(whole.bound), rel=1e-6)


def test_a_false_generator_is_refused_on_a_fully_symmetric_system_too():
    v = sympy.symbols("v0:8")
    with pytest.raises(sosopt.InputError, match="not a permutation"):
        sosopt.refute([*(sympy.Eq(a**2, a) for a in v), sympy.Eq(2 * sum(v), 3)], symmetry=[{v[0]: v[1]}])
