"""The relaxations to try, from cheap to strong, and where the climb ends."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..algebra import Rules, System, TooLargeError, clock
from ..algebra.shape import Shape, dense_shape
from ..proofs import RelaxationSummary
from ..relaxation.assembly import Relaxation
from ..relaxation.programs import require_memory
from ..relaxation.signs import sign_characters, split_by_signs
from .options import Options

log = logging.getLogger("sosopt")

# Unless the user names a degree or a time limit, a climb starts no relaxation past these.
_DEFAULT_ENTRIES = 200_000
_DEFAULT_SECONDS = 20
# Proofs seldom need more degrees than this above the constraints', except on binary variables.
_EXTRA_DEGREES = 8


@dataclass(frozen=True)
class Rung:
    """One relaxation of a system. `whole` is its shape before the reductions that lose nothing."""

    whole: Shape
    characters: list[int]
    weakened: bool

    @cached_property
    def shape(self) -> Shape:
        return split_by_signs(self.whole, self.characters)

    @property
    def degree(self) -> int:
        return self.whole.degree

    @cached_property
    def entries(self) -> int:
        return sum(len(basis) * (len(basis) + 1) // 2 for _, basis in self.shape.squares)

    @property
    def signature(self) -> tuple[int, ...]:
        shape = self.whole
        return (self.entries, len(shape.positives), sum(len(rows) for _, rows in shape.multiples))

    def summary(self, relaxation: Relaxation | None = None, solver: str = "") -> RelaxationSummary:
        reductions = ["sign symmetry"] * (len(self.shape.squares) > len(self.whole.squares))
        sizes = [len(basis) for _, basis in self.shape.squares]
        if relaxation is not None:
            reductions += ["equations"] * bool(relaxation.quotient.system.equations)
            sizes = [len(block) for block in relaxation.blocks if not block.strict]
        return RelaxationSummary(
            self.whole.products,
            tuple(reductions),
            self.weakened,
            tuple(sorted(sizes, reverse=True)),
            0 if relaxation is None else len(relaxation.keys),
            solver,
        )

    def in_coordinates(self, system: System) -> Rung:
        """The same relaxation of the system after a shift, which changes its symmetries."""
        return replace(self, characters=sign_characters(system))

    def is_zero_by_symmetry(self, rows: np.ndarray) -> np.ndarray:
        table = np.array([*self.characters, 0], object if max(self.characters, default=0) >= 2**63 else np.int64)
        return np.bitwise_xor.reduce(table[rows], axis=1, initial=0) != 0


class Ladder:
    """The rungs for a system. With an objective, `whole_system` also holds it, as its last constraint."""

    def __init__(self, system: System, options: Options, whole_system: System | None = None) -> None:
        self._rules, self.options = Rules(system), options
        self._optimizing = whole_system is not None
        self._characters = sign_characters(whole_system or system)
        self.least_degree = max((whole_system or system).degree, 1)
        self.asked_degree = self.least_degree if options.degree is None else options.degree
        self.ending = ""  # why the climb stopped short, if it did
        if options.degree is not None:
            self.rung(options.degree, 1)  # refuse at once what could only fail at the top of the climb

    def rung(self, degree: int, products: int | None) -> Rung:
        system = self._rules.system
        if products is not None and not _has_longer_products(system, degree, products):
            products = None
        rung = Rung(dense_shape(self._rules, degree, products), self._characters, products is not None)
        sizes = tuple(len(basis) for _, basis in rung.shape.squares)
        require_memory(sizes, min(rung.entries, self._rules.count(degree)), self.options.solver)
        return rung

    def _degrees(self) -> range:
        given = self.options.degree
        if given is not None:
            # A low degree is cheap and gives a small proof, but a bound needs the degree that was asked for.
            return range(given if self._optimizing else min(given, self.least_degree), given + 1)
        binary = len(self._rules.boolean) + len(self._rules.sign)
        return range(self.least_degree, self.least_degree + max(_EXTRA_DEGREES, binary + 1) + 1)

    def _products(self) -> list[int | None]:
        most = self.options.products
        if self._optimizing and self.options.degree is not None:
            return [most or 1]
        return [*(few for few in (1, 2) if most is None or few < most), most]

    def __iter__(self) -> Iterator[Rung]:
        seen: set[tuple[int, ...]] = set()
        for degree in self._degrees():
            for products in self._products():
                clock.check_time()
                try:
                    rung = self.rung(degree, products)
                    if seen:
                        self._require_budget(rung)
                except TooLargeError as error:
                    if not seen:
                        raise
                    self.ending = f"The search stopped because {error}"
                    if products == 1:
                        return
                    break
                # Odd degrees often add nothing, but the degree that was asked for has the last word.
                if rung.signature not in seen or degree == self.options.degree:
                    seen.add(rung.signature)
                    log.info("degree %d: largest block %d", degree, max(rung.summary().block_sizes))
                    yield rung
                if not rung.weakened:
                    break

    def _require_budget(self, rung: Rung) -> None:
        if self.options.degree is not None or self.options.time_limit is not None:
            return
        if rung.entries > _DEFAULT_ENTRIES or clock.elapsed() > _DEFAULT_SECONDS:
            raise TooLargeError(
                f"degree {rung.degree} is past the default budget. Give a degree or a time_limit to go on."
            )


def _has_longer_products(system: System, degree: int, products: int) -> bool:
    for kind in ("is_inequality", "is_strict"):
        degrees = sorted(c.degree for c in system.constraints if getattr(c, kind) and c.degree)
        if len(degrees) > products and sum(degrees[: products + 1]) <= degree:
            return True
    return False


def with_objective(shape: Shape, system: System) -> Shape:
    """The shape of a bound: M is the last constraint of `system`, which appears nowhere else."""
    return replace(shape, positives=((len(system.constraints) - 1,),))
