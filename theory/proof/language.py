"""Statements and proofs, as plain data. Nothing here is trusted until the checker replays it.

A proof is a sequence of steps. Each adds one fact to what is known, and at the end the
conclusion must follow from those facts by real arithmetic. The step types are the rules.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol, get_type_hints

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from theory.errors import ProofError as ProofError
from theory.proof.abbreviations import unfold
from theory.proof.evaluate import free_symbols
from theory.proof.mdp_rules import Average as Average
from theory.proof.mdp_rules import Bellman as Bellman
from theory.proof.mdp_rules import Coupling as Coupling
from theory.proof.mdp_rules import Define as Define
from theory.proof.mdp_rules import Extremum as Extremum
from theory.proof.mdp_rules import Jensen as Jensen
from theory.proof.mdp_rules import Mixing as Mixing


@dataclass(frozen=True)
class Statement:
    """For all values of the variables that meet `given`, `then` is defined and true.

    With `exists`, that one symbol is not a variable: some value of it makes `then` true.
    """

    given: tuple[Boolean, ...]
    then: Boolean
    exists: Symbol | None = None

    @property
    def variables(self) -> tuple[Symbol, ...]:
        symbols = free_symbols(sympy.Tuple(*self.given, self.then)) - {self.exists}
        return tuple(sorted(symbols, key=str))

    def unfolded(self) -> Statement:
        """The same statement with no abbreviation in it, as the searches need it."""
        return Statement(tuple(map(unfold, self.given)), unfold(self.then), self.exists)


@dataclass(frozen=True)
class Axiom:
    name: str
    statement: Statement


@dataclass(frozen=True)
class Lemma:
    """`example` meets the hypotheses, which shows that they do not contradict each other.

    `witness` is the value claimed for the statement's `exists`.
    """

    name: str
    statement: Statement
    example: Mapping[Symbol, Expr]
    steps: Steps = ()
    witness: Expr | None = None

    def __hash__(self) -> int:
        return hash(self.name)


class Stated(Protocol):
    """A claim. A step may cite one, but the checker must be given its lemma in its place."""

    @property
    def formal(self) -> tuple[Statement, ...]: ...


@dataclass(frozen=True)
class Derive:
    """`fact` follows from what is known by real arithmetic."""

    fact: Boolean


@dataclass(frozen=True)
class Evaluate:
    """`fact` has no variables, and exact or enclosed arithmetic shows it."""

    fact: Boolean


@dataclass(frozen=True)
class Use:
    """An instance of an axiom or lemma whose hypotheses follow from what is known.

    A variable of the source that `values` leaves out stands for itself.
    """

    source: Axiom | Lemma | Stated
    values: Mapping[Symbol, Expr | int] = field(default_factory=dict)


@dataclass(frozen=True)
class Suppose:
    """`assumption` implies `fact`, as `steps` show. Several of these make a proof by cases."""

    assumption: Boolean
    fact: Boolean
    steps: Steps = ()


@dataclass(frozen=True)
class Induction:
    """`fact` holds at `start` and passes from `variable` to the next, so it holds at `end`."""

    variable: Symbol
    start: Expr | int
    end: Expr | int
    fact: Boolean
    base: Steps = ()
    step: Steps = ()


@dataclass(frozen=True)
class Increasing:
    """The derivative of `function` is positive between `start` and `end`, so the function rises.

    When not `strict`, the derivative may be zero, and the function does not fall.
    """

    variable: Symbol
    start: Expr | int
    end: Expr | int
    function: Expr
    steps: Steps = ()
    strict: bool = True


@dataclass(frozen=True)
class Root:
    """`function` goes from negative at `start` to positive at `end`; `variable` names a zero."""

    variable: Symbol
    start: Expr | int
    end: Expr | int
    function: Expr


@dataclass(frozen=True)
class Unfold:
    """An empty sum is 0, and any other is its last term plus the sum of the rest."""

    total: sympy.Sum


@dataclass(frozen=True)
class Instance:
    """`general` is a `for_all` that is known, so its fact holds `at` this integer."""

    general: Boolean
    at: Expr | int


@dataclass(frozen=True)
class Generalize:
    """`steps` show the fact of the `for_all` for an index of which nothing is known."""

    general: Boolean
    steps: Steps = ()


@dataclass(frozen=True)
class Substitute:
    """If `first` equals `second`, then `term` is the same with either in place of `variable`."""

    variable: Symbol
    first: Expr | int
    second: Expr | int
    term: Expr


@dataclass(frozen=True)
class Telescope:
    """If each term is aₖ = Tₖ − Tₖ₊₁, where the `tail` Tₖ visibly tends to L, then the series
    from m converges to Tₘ − L."""

    total: sympy.Sum
    tail: Expr
    steps: Steps = ()


@dataclass(frozen=True)
class Dominate:
    """No term of the series is larger in size than `bound`, whose own series converges. So it
    converges too, and its sum is no larger in size."""

    total: sympy.Sum
    bound: Expr
    steps: Steps = ()


@dataclass(frozen=True)
class Split:
    """A series is its terms before `at` plus the rest. If it or the rest converges, both do."""

    total: sympy.Sum
    at: Expr | int


@dataclass(frozen=True)
class Termwise:
    """`fact` relates sums of multiples of convergent series. It holds if it does for their terms
    at each `offset` from their first."""

    fact: Boolean
    offset: Symbol
    steps: Steps = ()


@dataclass(frozen=True)
class Squeeze:
    """From `near` on, or within `near` of a finite point, the term differs from `like` by at most
    `bound`, which visibly vanishes. So it has the limit that `like` visibly has."""

    limit: sympy.Limit
    like: Expr | int
    bound: Expr | int = 0
    near: Expr | int = 1
    steps: Steps = ()


SeriesStep = Telescope | Dominate | Split | Termwise | Squeeze
SequenceStep = Instance | Generalize | Substitute
MDPStep = Bellman | Average | Extremum | Coupling | Define | Mixing | Jensen
Step = (
    Derive
    | Evaluate
    | Use
    | Suppose
    | Induction
    | Increasing
    | Root
    | Unfold
    | SequenceStep
    | SeriesStep
    | MDPStep
)
Steps = tuple[Step, ...]


_type_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def field_types(step: Step) -> dict[str, Any]:
    """The declared type of each part of a step: a formula, a term, inner steps and so on."""
    return _type_hints(type(step))
