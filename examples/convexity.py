"""SoS-convexity: the greatest t for which the Hessian of x⁴ + y⁴ + t·x²y² is a sum of squares."""

from sympy import hessian, symbols

import sosopt

x, y = symbols("x y")
program = sosopt.Program()
t = program.scalar("t")
program.require(hessian(x**4 + y**4 + t * x**2 * y**2, [x, y]))
program.maximize(t)
solution = program.solve()
print(solution)
