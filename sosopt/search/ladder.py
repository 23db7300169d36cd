"""The relaxations to try, from cheap to strong, and where the climb ends."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice
from math import comb

import numpy as np

from ..algebra import Polynomial, Rules, System, TooLargeError, clock
from ..algebra.shape import Shape, basis_size, dense_shape
from ..proofs import RelaxationSummary
from ..relaxation.assembly import Relaxation
from ..relaxation.programs import require_memory
from ..relaxation.signs import sign_characters, split_by_signs
from ..relaxation.sparsity import SparseShapes
from ..relaxation.symmetry.group import Symmetry
from ..relaxation.symmetry.reduction import reduced_sizes
from ..sdp.costs import block_seconds, lowrank_seconds
from .options import Options

log = logging.getLogger("sosopt")

# Unless the user names a degree or a time limit, a climb starts no relaxation past these.
_DEFAULT_ENTRIES = 200_000
DEFAULT_SECONDS = 20
# Proofs seldom need more degrees than this above the constraints', except on binary variables.
_EXTRA_DEGREES = 8
# Below this size the dense relaxation is quick. Above it, a sparser one goes first if it is this much cheaper.
_SMALL_BASIS, _WORTHWHILE_SAVING = 100, 6
# A system with this share of all the monomials has no sparsity to look for.
_DENSE_SHARE = 0.2
_QUICK_COST = 10  # estimated seconds, below which that share of all pairs of variables is enough
_FACTORED_CALL = 2  # with rounding and checking, a dense relaxation takes this many times its low-rank solve
_TERM_STEPS, _TERM_SAVING = 3, 1.3  # the latter against whole cliques
# Tables of monomials grow with the degree, and so high a one leaves room for very few variables anyway.
_HIGHEST_SPARSE = 60
# Once a sparse relaxation has run, a denser one starts only if it is expected to end by then.
_DENSER_SECONDS = 30
CORRELATIVE, TERM = "correlative sparsity", "term sparsity"


@dataclass(frozen=True)
class Rung:
    """One relaxation of a system. `whole` is its shape before the reductions that lose nothing."""

    whole: Shape
    characters: list[int]
    weakened: bool
    sparsity: tuple[str, ...] = ()  # the kinds used
    symmetry: Symmetry | None = None

    @cached_property
    def shape(self) -> Shape:
        return split_by_signs(self.whole, self.characters)

    @property
    def degree(self) -> int:
        return self.whole.degree

    @cached_property
    def entries(self) -> int:
        return sum(len(basis) * (len(basis) + 1) // 2 for _, basis in self.shape.squares)

    @cached_property
    def cost(self) -> float:
        return _cost(len(basis) for _, basis in self.shape.squares)

    @property
    def signature(self) -> tuple[int, ...]:
        shape = self.whole
        return (self.entries, len(shape.positives), sum(len(rows) for _, rows in shape.multiples))

    def summary(self, relaxation: Relaxation | None = None, solver: str = "") -> RelaxationSummary:
        reductions = list(self.sparsity) + ["sign symmetry"] * (len(self.shape.squares) > len(self.whole.squares))
        sizes = [len(basis) for _, basis in self.shape.squares]
        if relaxation is not None:
            reductions += ["equations"] * bool(relaxation.quotient.system.equations)
            reductions += ["permutation symmetry"] * bool(sizes := reduced_sizes(relaxation))
            sizes = sizes or [len(block) for block in relaxation.blocks if not block.strict]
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

    def __init__(
        self,
        system: System,
        options: Options,
        whole_system: System | None = None,
        shifted: bool = False,
        symmetry: Symmetry | None = None,
    ) -> None:
        self._symmetry = symmetry
        self._rules, self.options = Rules(system), options
        self._optimizing = whole_system is not None
        self._objective = None if whole_system is None else whole_system.constraints[-1].polynomial
        self.shifted = shifted
        self._characters = sign_characters(whole_system or system)
        self.least_degree = max((whole_system or system).degree, 1)
        self.asked_degree = self.least_degree if options.degree is None else options.degree
        self.ending = ""  # why the climb stopped short, if it did
        if self.asked_degree > self._degrees()[0]:
            # Refuse at once what could only fail at the top of the climb.
            try:
                self.rung(self.asked_degree, 1)
            except TooLargeError:
                next(self._rungs(self.asked_degree))

    def rung(self, degree: int, products: int | None) -> Rung:
        system = self._rules.system
        if products is not None and not has_longer_products(system, degree, products):
            products = None
        shape = dense_shape(self._rules, degree, products)
        rung = Rung(shape, self._characters, products is not None, symmetry=self._symmetry)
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

    def _sparse_rungs(self, degree: int) -> Iterator[Rung]:
        """The sparse relaxations of a degree that save enough, the sparsest first."""
        rules = self._rules
        terms = sum(len(c.polynomial) for c in rules.system.constraints) + len(self._objective or ())
        if self.options.sparsity == "none" or rules.count(degree // 2) <= _SMALL_BASIS or degree > _HIGHEST_SPARSE:
            return
        whole = _cost([basis_size(rules, degree // 2)])
        if (degree > 2 and terms > _DENSE_SHARE * rules.count(degree)) or (whole < _QUICK_COST and self._is_crowded()):
            return
        shapes = SparseShapes(rules, degree, self._objective, narrow_wide=degree <= self.least_degree + 1)
        if not shapes.fits():
            return
        cliques = _cost(shapes.clique_sizes())
        if degree == 2 and self._has_only_signs() and cliques > _FACTORED_CALL * lowrank_seconds(len(rules.sign)):
            return
        kinds = (CORRELATIVE,) if len(shapes.cliques) > 1 else ()
        most = min(whole / _WORTHWHILE_SAVING, cliques / _TERM_SAVING)
        # A shift of the variables would change which terms occur.
        steps = _TERM_STEPS if degree > 3 and not self.shifted else 0
        for shape in islice(shapes.by_terms(lambda sizes: _cost(sizes) <= most), steps):
            yield Rung(shape, self._characters, True, (*kinds, TERM), self._symmetry)
        if kinds and cliques * _WORTHWHILE_SAVING <= whole:
            yield Rung(shapes.correlative(), self._characters, True, kinds, self._symmetry)

    def _has_only_signs(self) -> bool:
        """Whether a bound is sought over all sign vectors, so that `lowrank` can take the dense relaxation."""
        system = self._rules.system
        return self._optimizing and len(self._rules.sign) == len(system.variables) == len(system.constraints)

    def _is_crowded(self) -> bool:
        system = self._rules.system
        polynomials = [c.polynomial for c in system.constraints] + [self._objective or Polynomial()]
        pairs = {pair for p in polynomials for m in p.terms for pair in combinations(sorted(set(m)), 2)}
        return len(pairs) > _DENSE_SHARE * comb(len(system.variables), 2) + len(system.variables)

    def _rungs(self, degree: int) -> Iterator[Rung]:
        """The relaxations of one degree. Raises TooLargeError at the first that does not fit."""
        for rung in self._sparse_rungs(degree):
            require_memory(tuple(len(basis) for _, basis in rung.shape.squares), rung.entries, self.options.solver)
            yield rung
        for products in self._products():
            yield (rung := self.rung(degree, products))
            if not rung.weakened:
                return

    def __iter__(self) -> Iterator[Rung]:
        seen: set[tuple[int, ...]] = set()
        last_seconds = 0.0
        for degree in self._degrees():
            previous = None
            try:
                for rung in self._rungs(degree):
                    clock.check_time()
                    if seen:
                        self._require_budget(rung)
                    if previous is not None and previous.sparsity:
                        self._require_time_for_denser(
                            degree, max(rung.cost + self._elimination_cost(rung), 2 * last_seconds)
                        )
                    # Odd degrees often add nothing, but the degree that was asked for has the last word.
                    if rung.signature not in seen or (degree == self.options.degree and not rung.sparsity):
                        seen.add(rung.signature)
                        log.info("degree %d: largest block %d", degree, max(len(b) for _, b in rung.shape.squares))
                        started = clock.elapsed()
                        yield rung
                        last_seconds = clock.elapsed() - started
                        if rung.sparsity and self._optimizing:
                            self._require_time_for_denser(degree, 2 * last_seconds)
                    previous = rung
            except TooLargeError as error:
                if not seen:
                    raise
                self.ending = f"The search stopped because {error}"
                if previous is None:
                    return

    def _elimination_cost(self, rung: Rung) -> float:
        """Seconds, roughly. One equation needs no elimination, and binomials cause no fill."""
        constraints, multiples = self._rules.system.constraints, rung.whole.multiples
        terms = sum(len(rows) * max(len(constraints[i].polynomial) - 2, 0) for i, rows in multiples)
        return 0.0 if rung.sparsity or len(multiples) < 2 else 1e-8 * terms**2

    def _require_time_for_denser(self, degree: int, seconds: float) -> None:
        if clock.elapsed() + seconds > max(_DENSER_SECONDS, (self.options.time_limit or 0) / 2):
            raise TooLargeError(
                f"a denser relaxation of degree {degree} is past the budget. "
                'Give a longer time_limit, or sparsity="none", to go on.'
            )

    def _require_budget(self, rung: Rung) -> None:
        if self.options.degree is not None or self.options.time_limit is not None:
            return
        if clock.elapsed() > DEFAULT_SECONDS or rung.entries > _DEFAULT_ENTRIES:
            raise TooLargeError(
                f"degree {rung.degree} is past the default budget. Give a degree or a time_limit to go on."
            )


def _cost(sizes: Iterable[int]) -> float:
    return sum(number * block_seconds(size) for size, number in Counter(sizes).items())


def has_longer_products(system: System, degree: int, products: int) -> bool:
    for kind in ("is_inequality", "is_strict"):
        degrees = sorted(c.degree for c in system.constraints if getattr(c, kind) and c.degree)
        if len(degrees) > products and sum(degrees[: products + 1]) <= degree:
            return True
    return False


def with_objective(shape: Shape, system: System) -> Shape:
    """The shape of a bound: M is the last constraint of `system`, which appears nowhere else."""
    return replace(shape, positives=((len(system.constraints) - 1,),))
