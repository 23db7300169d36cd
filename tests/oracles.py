"""Checks on results that use sympy alone, and systems that several tests share."""

import math

import sympy as sp


def polynomial_of(relation):
    return relation.rhs - relation.lhs if relation.rel_op in ("<", "<=") else relation.lhs - relation.rhs


def assert_is_proof(certificate):
    """The public views of a certificate form a valid identity of the degree that it states."""
    terms = [weight * base**2 * sp.Mul(*factors) for weight, base, factors in certificate.squares]
    terms += [multiplier * equation for multiplier, equation in certificate.multipliers]
    terms.append(sp.Mul(*certificate.positive))
    assert all(weight.is_Rational and weight >= 0 for weight, _, _ in certificate.squares)
    symbols = sorted(set().union(*(term.free_symbols for term in terms)), key=str) or [sp.Dummy()]
    ring = sp.ring(symbols, sp.QQ)[0]
    expanded = [ring(term) for term in terms]
    assert sum(expanded) == 0
    assert max((sum(m) for term in expanded for m in term.monoms()), default=0) <= certificate.degree


def satisfies(point, relations):
    return all(relation.subs(point) for relation in relations)


def four_cycle():
    x = sp.symbols("x1:5")
    return [*(sp.Eq(v**2, v) for v in x), sp.Eq(x[0] * x[2], 0), sp.Eq(x[1] * x[3], 0), sp.Eq(sum(x), 3)]


def knapsack(n, k):
    x = sp.symbols(f"x1:{n + 1}")
    return [*(sp.Eq(v**2, v) for v in x), sp.Eq(sum(x), k)]


def grigoriev_threshold(n, k):
    return min(2 * math.floor(min(k, n - k)) + 4, n + 1)


def random_polynomial(rng, symbols, degree, terms=4):
    monomials = (sp.Mul(*rng.choices(symbols, k=rng.randint(0, degree))) for _ in range(terms))
    return sp.Add(*(rng.randint(-5, 5) * monomial for monomial in monomials))
