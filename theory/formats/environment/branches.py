"""Making a call once for each way in which its draws can fall.

Code that draws again until a value fits has infinitely many ways. But where a `while` loop begins a
round with the local variables and attributes of an earlier round, it goes on as that one did. The
rounds are then the states of a finite Markov chain, and its expected visits weigh the results.
"""

import dis
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import count
from types import CodeType, FrameType
from typing import Any, TypeVar

import numpy as np

from theory.formats.environment.stand_ins import (
    Interruption,
    Refusal,
    Revised,
    Tries,
    Unusable,
    pending,
    raise_pending,
)

MAX_BRANCHES = 100_000
MAX_DRAWS = 200
_ONE = Fraction(1)

Result = TypeVar("Result", bound=Hashable)
Inflow = defaultdict[int, Fraction]  # The chance of coming here next, from each round's number.


class _LoopFound(Interruption):
    """A draw was made in a loop that was not being watched."""


class _RoundRepeated(Interruption):
    """What follows is known from another round."""


def too_many() -> Refusal:
    return Refusal(
        f"makes over {MAX_DRAWS} draws, or has over {MAX_BRANCHES:,} branches, in one call",
        "If it counts its tries to draw a value that fits, use np_random.choice among those that "
        "fit; if it draws a layout, fix that, as reset(seed=0) in a wrapper does",
    )


class Branches:
    """`snapshot` gives equal results for equal variables and attributes."""

    def __init__(self, snapshot: Callable[[dict[str, Any]], Hashable]) -> None:
        self._snapshot = snapshot
        self._unread: dict[tuple[CodeType, str], Unusable | None] = {}

    def chances(self, call: Callable[[], Result]) -> dict[Result, Fraction]:
        """The chance of each result of `call`."""
        self._watched: set[CodeType] = set()
        while True:
            with suppress(_LoopFound):
                return self._chances(call)

    def _chances(self, call: Callable[[], Result]) -> dict[Result, Fraction]:
        # A branch waits as its draws, its last round and its chance since. Round 0 is the call.
        self._waiting: deque[tuple[tuple[int, ...], int, Fraction]] = deque([((), 0, _ONE)])
        self._rounds: dict[Hashable, int] = {}
        self._inflows: list[Inflow] = [defaultdict(Fraction)]
        self._found, tracer = 1, sys.gettrace()
        results: defaultdict[Result, Inflow] = defaultdict(lambda: defaultdict(Fraction))
        while self._waiting:
            self._script, self._round, self._chance = self._waiting.popleft()
            self._taken: list[int] = []
            self._entries = count()
            pending.set(None)
            if self._watched:
                sys.settrace(self._trace)
            try:
                result = call()
                raise_pending()
            except _RoundRepeated:
                continue
            finally:
                if self._watched:
                    sys.settrace(tracer)
            results[result][self._round] += self._chance
        visits = _expected_visits(self._inflows)
        return {result: _total(inflow, visits) for result, inflow in results.items()}

    def pick(self, count: int, chances: Sequence[Fraction] | None = None) -> int:
        """One of `count` branches, which are equally likely unless they have `chances`."""
        raise_pending()
        if count < 1:
            raise ValueError("there is nothing to draw from")
        if count == 1:
            return 0
        if len(self._taken) < len(self._script):
            self._taken.append(min(self._script[len(self._taken)], count - 1))
            return self._taken[-1]
        self._watch_loops()
        self._found += count - 1
        if self._found > MAX_BRANCHES or len(self._taken) >= MAX_DRAWS:
            raise too_many()
        reached = [self._chance * p for p in chances] if chances else [self._chance / count] * count
        self._waiting.extend(((*self._taken, k), self._round, reached[k]) for k in range(1, count))
        self._taken.append(0)
        self._chance = reached[0]
        return 0

    def _watch_loops(self) -> None:
        frame: FrameType | None = sys._getframe()
        while (frame := frame and frame.f_back) and frame.f_code is not Branches._chances.__code__:
            loops = _while_loops(frame.f_code)
            inside = any(head <= frame.f_lasti <= end for head, end in loops.items())
            if inside and frame.f_code not in self._watched:
                self._watched.add(frame.f_code)
                raise _LoopFound

    def _trace(self, frame: FrameType, *_: object) -> Any:
        if frame.f_code not in self._watched:
            return None
        # For each loop that is under way: which entry into it this is, and its last variables.
        entered: dict[int, tuple[Hashable, dict[str, Any]]] = {}

        def on_line(frame: FrameType, event: str, _: object) -> Any:
            here = frame.f_lasti
            for head in [head for head in entered if head > here]:  # An outer loop has moved on.
                del entered[head]
            if event == "line" and here in _while_loops(frame.f_code):
                entry, before = entered.get(here) or ((*self._taken, next(self._entries)), {})
                entered[here] = entry, self._variables(frame, before)
                if len(self._taken) >= len(self._script):
                    self._begin_round(entry, self._snapshot(entered[here][1]))
            return on_line

        return on_line

    def _variables(self, frame: FrameType, before: dict[str, Any]) -> dict[str, Any]:
        """A count of tries or a rejected value gets a stand-in, unless it is known to be read."""
        variables = frame.f_locals
        for name, old in before.items():
            value, key = variables.get(name), (frame.f_code, name)
            if value is not old and type(value) in (int, np.int64, tuple):
                kind = Unusable if type(value) is tuple else Tries
                stand_in = self._unread.setdefault(key, kind(self._withdraw, key))
                if type(stand_in) is kind:
                    variables[name] = stand_in
        # A variable that is not yet assigned counts as one that has changed by the next round.
        return dict.fromkeys(frame.f_code.co_varnames, Ellipsis) | dict(variables)

    def _withdraw(self, key: tuple[CodeType, str]) -> Revised:
        self._unread[key] = None
        return Revised()

    def _begin_round(self, entry: Hashable, snapshot: Hashable) -> None:
        raise_pending()
        number = self._rounds.setdefault((entry, snapshot), len(self._inflows))
        repeated = number < len(self._inflows)
        if not repeated:
            self._inflows.append(defaultdict(Fraction))
        self._inflows[number][self._round] += self._chance
        self._round, self._chance = number, _ONE
        if repeated:
            raise _RoundRepeated


@cache
def _while_loops(code: CodeType) -> dict[int, int]:
    """The offset at which each loop's rounds begin, and that of its last jump back."""
    instructions = list(dis.get_instructions(code))
    steps = [step for step in instructions if step.opname != "EXTENDED_ARG"]
    return {
        jump.argval: jump.offset
        for jump in steps
        if "JUMP_BACKWARD" in jump.opname
        # A `for` loop has an iterator, whose position is in no variable.
        and next(s for s in steps if s.offset >= jump.argval).opname not in ("FOR_ITER", "SEND")
    }


def _expected_visits(inflows: list[Inflow]) -> list[Fraction]:
    """Solves visits[n] = Σ inflows[n][m]·visits[m] with visits[0] = 1, by Gaussian elimination."""
    fed: defaultdict[int, set[int]] = defaultdict(set)  # The rounds that each leads to.
    for number, inflow in enumerate(inflows):
        for source in inflow:
            fed[source].add(number)
    for number in reversed(range(1, len(inflows))):
        inflow = inflows[number]
        leaves = 1 - inflow.pop(number, 0)
        if not leaves:
            raise Refusal("can draw again for ever", "Make sure that some value fits")
        for source in inflow:
            inflow[source] /= leaves
        for earlier in [target for target in fed[number] if target < number]:
            weight = inflows[earlier].pop(number)
            for source, chance in inflow.items():
                inflows[earlier][source] += weight * chance
                fed[source].add(earlier)
    visits = [_ONE]
    for inflow in inflows[1:]:
        visits.append(_total(inflow, visits))
    return visits


def _total(inflow: Inflow, visits: list[Fraction]) -> Fraction:
    return sum((chance * visits[source] for source, chance in inflow.items()), Fraction(0))
