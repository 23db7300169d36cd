"""A barrier certificate: no trajectory from the initial disc reaches the unsafe one (Prajna and Jadbabaie)."""

from sympy import symbols

import sosopt

x, y = symbols("x y")
field = {x: y, y: -x + x**3 / 3 - y}
initial = (x - 1.5) ** 2 + y**2 <= 0.25
unsafe = (x + 1) ** 2 + (y + 1) ** 2 <= 0.16

program = sosopt.Program()
B = program.polynomial([x, y], degree=4, name="B")
program.require(B <= 0, given=[initial])
program.require(B > 0, given=[unsafe])
program.require(sum(B.diff(state) * rate for state, rate in field.items()) <= 0)
solution = program.solve()
print(solution)
