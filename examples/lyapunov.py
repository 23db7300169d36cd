"""A Lyapunov function, which shows that the origin of a nonlinear system is stable."""

from sympy import symbols

import sosopt

x, y = symbols("x y")
field = {x: -x + (1 + x) * y, y: -(1 + x) * x}

program = sosopt.Program()
V = program.polynomial([x, y], degree=4, name="V", min_degree=2)
program.require(x**2 + y**2 <= V)
program.require(sum(V.diff(state) * rate for state, rate in field.items()) <= 0)
solution = program.solve()
print(solution)
