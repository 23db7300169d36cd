"""Validation of the arrays and numbers that users pass."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from ..algebra import InputError
from ..algebra.options import whole_number


def read_tensor(given: Any, order: int, or_more: bool = False) -> np.ndarray:
    """A nonempty array of finite floats with `order` modes."""
    if np.ma.is_masked(given):
        raise InputError("the tensor has masked entries, and missing values are not supported")
    try:
        array = np.asarray(given)
        tensor = array.astype(float, copy=False) if array.dtype.kind in "biufO" else None
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"a tensor must be a rectangular array of real numbers: {error}") from None
    if tensor is None:
        raise InputError(f"a tensor must have real entries, not entries of type {array.dtype}")
    if tensor.ndim < order or (tensor.ndim > order and not or_more):
        raise InputError(f"the tensor must have {order}{' or more' * or_more} modes, but its shape is {tensor.shape}")
    if not tensor.size:
        raise InputError(f"the tensor is empty: its shape is {tensor.shape}")
    if not np.isfinite(tensor).all():
        at = tuple(np.argwhere(~np.isfinite(tensor))[0].tolist())
        raise InputError(f"the tensor's entry at {at} is {tensor[at]}; every entry must be finite")
    return tensor


def read_rank(rank: Any) -> int:
    return whole_number("rank", rank, 1, 10**9)


def read_tolerance(tolerance: Any) -> float:
    if isinstance(tolerance, bool) or not isinstance(tolerance, Real) or not float(tolerance) > 0:
        raise InputError(f"tolerance must be a positive relative residual, not {tolerance!r}")
    return float(tolerance)


def read_seed(seed: Any) -> np.random.Generator:
    return np.random.default_rng(whole_number("seed", seed, 0, 2**128))
