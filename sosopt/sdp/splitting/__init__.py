"""Douglas–Rachford splitting (ADMM) for programs with large blocks and many unknowns."""
