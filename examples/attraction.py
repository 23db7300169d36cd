"""A region of attraction, V < level, for the reversed Van der Pol oscillator."""

from sympy import symbols

import sosopt

x, y = symbols("x y")
field = {x: -y, y: x + (x**2 - 1) * y}
V = (3 * x**2 - 2 * x * y + 2 * y**2) / 2  # a Lyapunov function of the linearisation
slope = sum(V.diff(state) * rate for state, rate in field.items())

# The slope is negative near the origin, and next vanishes only where V >= level.
program = sosopt.Program()
level = program.scalar("level")
multiplier = program.polynomial([x, y], degree=2, name="multiplier")
program.require((x**2 + y**2) ** 2 * (V - level) + multiplier * slope >= 0)
program.maximize(level)
solution = program.solve()
print(solution)
