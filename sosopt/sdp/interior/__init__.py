"""A primal-dual interior-point method with a dense Schur complement, for programs with few unknowns."""
