import random

import pytest
from flint import fmpq

from sosopt.algebra.echelon import add_multiple
from sosopt.algebra.span import _DenseSpan, span_of


def random_vector(rng, keys):
    return {key: fmpq(rng.choice([-3, -1, 1, 2]), rng.randint(1, 4)) for key in rng.sample(range(keys), 5)}


@pytest.mark.parametrize("build", [span_of, _DenseSpan])
@pytest.mark.parametrize("seed", range(5))
def test_a_vector_is_its_remainder_plus_a_combination(build, seed):
    rng = random.Random(seed)
    vectors = [random_vector(rng, 14) for _ in range(8)]
    vectors.append(vectors[0])
    span, vector = build(vectors), random_vector(rng, 16)
    total = span.remainder(vector)
    assert not total.keys() & span.pivots
    for position, coefficient in span.express(vector).items():
        add_multiple(total, coefficient, vectors[position])
    assert total == vector
    assert all(span.normal_form(pivot) == span.remainder({pivot: fmpq(1)}) for pivot in span.pivots)
    values = {key: fmpq(rng.randint(-9, 9), 7) for key in range(14) if key not in span.pivots}
    values |= span.pivot_values(values)
    assert all(sum(value * values[key] for key, value in each.items()) == 0 for each in vectors)
