"""Convex polynomial regression in CVXPY: the least-squares fit whose second derivative is nonnegative on [-1, 1]."""

import cvxpy as cp
import numpy as np
from sympy import symbols

import sosopt

DEGREE = 6
inputs = np.linspace(-1, 1, 40)
outputs = np.abs(inputs) + np.random.default_rng(0).normal(0, 0.1, len(inputs))

x = symbols("x")
c = cp.Variable(DEGREE + 1)
convex = sosopt.cvxpy_nonnegative([((x**k).diff(x, 2), c[k]) for k in range(DEGREE + 1)], given=[x**2 <= 1])
problem = cp.Problem(cp.Minimize(cp.sum_squares(np.vander(inputs, DEGREE + 1, True) @ c - outputs)), convex)
problem.solve(solver=cp.CLARABEL)

# CVXPY's answer is floating point, and may be a hair outside the cone. A hair inside, its convexity is proved.
fit = sum(round(value, 9) * x**k for k, value in enumerate(c.value.tolist())) + x**2 / 10**5
result = sosopt.prove(fit.diff(x, 2) >= 0, given=[x**2 <= 1])
print(f"{fit} has squared error {problem.value:.4f}; its convexity is {result.status}")
