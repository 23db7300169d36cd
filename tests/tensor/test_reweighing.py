from dataclasses import replace

import numpy as np
import pytest

from sosopt import InputError, solve, tensor
from sosopt.tensor import reweighing
from tests.tensor.planted import build, component_error, orthonormal_factor, unit_factor, with_noise


def planted(dimension, rank, order, seed=0):
    random = np.random.default_rng(seed)
    factors = [unit_factor(random, dimension, rank)] * order
    return build(random.uniform(1, 2, rank), factors), factors


@pytest.mark.parametrize(("dimension", "rank", "order"), [(4, 4, 3), (9, 3, 3), (3, 3, 4), (2, 2, 5), (3, 1, 3)])
def test_rounding_alone_finds_independent_components(dimension, rank, order):
    given, factors = planted(dimension, rank, order)
    assert component_error(factors, tensor.sos_decomposition(given, rank, refine=False).factors) < 1e-4


@pytest.mark.parametrize(("dimension", "rank", "order"), [(5, 6, 3), (4, 6, 4)])
def test_an_overcomplete_tensor_is_decomposed(dimension, rank, order):
    given, factors = planted(dimension, rank, order)
    found = tensor.sos_decomposition(given, rank)
    assert component_error(factors, found.factors) < 1e-8 and np.allclose(build(*found), given)
    assert all(np.array_equal(factor, found.factors[0]) for factor in found.factors)


def test_a_pseudo_expectation_is_rounded_when_no_maximiser_is_known(monkeypatch):
    def without_points(*arguments, **options):
        result = solve(*arguments, **options)
        assert result.expectation is not None
        return replace(result, witnesses=())

    monkeypatch.setattr(reweighing, "solve", without_points)
    given, factors = planted(4, 4, 3)
    assert component_error(factors, tensor.sos_decomposition(given, 4, refine=False).factors) < 1e-3


def test_the_error_follows_the_noise():
    given, factors = planted(5, 4, 3)
    found = tensor.sos_decomposition(with_noise(np.random.default_rng(1), given, 0.01), 4, tolerance=0.02)
    assert component_error(factors, found.factors) < 0.03


@pytest.mark.parametrize("degree", [4, 6])
def test_reweighing_separates_a_mixture_whose_second_moments_are_isotropic(degree):
    random = np.random.default_rng(0)
    basis = orthonormal_factor(random, 4, 4)
    moments = build(np.full(4, 1 / 4), [basis] * degree)
    cosines = np.abs([reweighing.round_moments(moments, random) @ basis for _ in range(32)])
    assert np.allclose(cosines.max(axis=0), 1) and np.allclose(cosines.max(axis=1), 1)


@pytest.mark.parametrize(
    ("given", "rank", "options", "message"),
    [
        (np.ones((2, 3, 2)), 1, {}, "symmetric"),
        (np.arange(8).reshape(2, 2, 2), 1, {}, "symmetric"),
        (np.zeros((2, 2, 2)), 1, {}, "zero"),
        (np.ones((2, 2)), 1, {}, "3 or more modes"),
        (np.ones((2, 2, 2)), 1, {"degree": 2}, "degree"),
        (np.ones((2, 2, 2)), 1, {"solver": None}, "solver"),
        (-np.ones((2, 2, 2, 2)), 1, {}, "negative"),
        (planted(4, 2, 3)[0], 3, {}, "too high"),
        (planted(4, 3, 3)[0], 2, {}, "residual"),
    ],
)
def test_bad_input_is_named(given, rank, options, message):
    with pytest.raises(InputError, match=message):
        tensor.sos_decomposition(given, rank, **options)
