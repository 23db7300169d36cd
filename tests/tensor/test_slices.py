import numpy as np
import pytest

from sosopt import tensor
from tests.tensor.planted import build


@pytest.mark.parametrize("shape", [(4, 4, 4), (2, 5, 3), (6, 2, 7), (5, 4, 3), (1, 1, 1), (3, 1, 4)])
def test_every_tensor_has_a_short_decomposition(shape):
    given = np.random.default_rng(0).standard_normal(shape)
    found = tensor.slice_decomposition(given)
    assert found.rank <= np.prod(sorted(shape)[:2])
    assert np.allclose(build(*found), given) and found.residual < 1e-14


def test_slices_of_low_rank_give_fewer_terms():
    diagonal = build(np.array([1.0, -3, 2]), [np.eye(3)] * 3)
    found = tensor.slice_decomposition(diagonal)
    assert np.allclose(found.weights, [3, 2, 1]) and np.allclose(found.to_tensor(), diagonal)


def test_the_zero_tensor_has_no_terms():
    found = tensor.slice_decomposition(np.zeros((2, 3, 4)))
    assert found.rank == 0 and found.residual == 0 and np.array_equal(found.to_tensor(), np.zeros((2, 3, 4)))
