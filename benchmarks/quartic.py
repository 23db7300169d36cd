"""Times the whole call on a dense quartic over the unit ball, stage by stage, beside SCS alone.

python -m benchmarks.quartic [VARIABLES [FIRST_SEED]]
"""

import resource
import sys
import time

import sympy as sp

import sosopt
from benchmarks.handbuilt import quartic_on_ball, random_polynomial, time_scs


def main(n: int = 20, first_seed: int = 1000) -> None:
    x = sp.symbols(f"x:{n}")
    ball = [sum(v**2 for v in x) <= 1]
    sosopt.minimize(sum(v**4 + v for v in x[:6]), [x[0] ** 2 <= 1], solver="splitting")  # loads the modules
    for seed in range(first_seed, first_seed + 5):
        coefficients = random_polynomial(n, 4, seed)
        objective = sp.Add(*(value * sp.Mul(*(x[i] for i in monomial)) for monomial, value in coefficients.items()))
        start = time.perf_counter()
        result = sosopt.minimize(objective, ball, degree=4)
        seconds = time.perf_counter() - start
        scs_seconds, scs_value = time_scs(quartic_on_ball(n, coefficients))
        print(
            f"seed {seed}: {result.status} on {result.relaxation.solver} in {seconds:.2f} s;",
            f"SCS alone {scs_seconds:.2f} s; ratio {seconds / scs_seconds:.2f};",
            f"values differ by {abs(float(result.bound) / scs_value - 1):.0e}\n   ",
            ", ".join(f"{stage} {spent:.2f}" for stage, spent in result.timings.items()),
        )
    print(f"peak memory, SCS included: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
