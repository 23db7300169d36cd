"""How many threads BLAS gets. NumPy and SciPy each bring a pool, and idle pools spin against each other."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

# Below this size a solve is thousands of short BLAS calls. A second thread gains little on those, and when
# another program wants a core, waiting for that thread makes them many times slower.
THREADED_BLOCK = 1500


@lru_cache(maxsize=2)
def _pools(scipy_is_loaded: bool) -> list[Any]:
    """Finding the pools takes milliseconds, so it is done again only when SciPy's has appeared."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def blas_threads(largest_block: int) -> Iterator[None]:
    """Hold BLAS to one thread unless matrices of this size gain from more. It nests, and is cheap."""
    pools = _pools("scipy.linalg" in sys.modules) if largest_block < THREADED_BLOCK else []
    counts = [pool.get_num_threads() for pool in pools]
    threaded = [(pool, count) for pool, count in zip(pools, counts, strict=True) if count != 1]
    for pool, _ in threaded:
        pool.set_num_threads(1)
    try:
        yield
    finally:
        for pool, count in threaded:
            pool.set_num_threads(count)
