"""The steepest line through the origin that stays below x³ + 2 for x >= 0."""

from sympy import symbols

import sosopt

x = symbols("x")
program = sosopt.Program()
t = program.scalar("t")
program.require(x**3 + 2 >= t * x, given=[x >= 0])
program.maximize(t)
solution = program.solve()
print(solution)
