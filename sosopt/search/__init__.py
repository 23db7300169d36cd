"""The strategy: which relaxations to try, in which order, and what to conclude."""

from .api import maximize, minimize, prove, refute, solve

__all__ = ["maximize", "minimize", "prove", "refute", "solve"]
