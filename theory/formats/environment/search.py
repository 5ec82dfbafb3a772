"""Following every branch of every action, in every setting of the attributes that play reaches.

A state's law is that of the first copy of the environment that is found in it. Every other copy in
that state, at every step at which it can occur and in every later episode, must have the same law.
The states are then a lumping of the environment's own Markov decision process.
"""

import gc
import reprlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from theory.errors import InputError
from theory.formats import progress
from theory.formats.builder import Row, explore
from theory.formats.environment.branches import Branches
from theory.formats.environment.copies import Attribute, Copies, Differences
from theory.formats.environment.outside import Outside
from theory.formats.environment.player import Outcome, Player, Result, shown
from theory.formats.environment.stand_ins import (
    FOREVER,
    NUMBERS,
    Refusal,
    Time,
    Unusable,
    irregular_truncation,
)
from theory.mdp.model import abridged

MAX_STATES = 100_000
MAX_BYTES = 2**31
COMPARING_CALLS = 30_000  # Spent on other copies, beside ten for each call that the states took.
_CALLS_PAST_THE_LIMIT = 1_000  # Beside as many as were made before it.
_BYTES_A_CALL = 2_000  # A large copy is slow, so it counts as more calls.

Law = dict[int, dict[Outcome, Fraction]]


class _Stretch(NamedTuple):
    """What follows a copy at any of these times: other copies, and the values of `truncated`."""

    time: Time
    following: set["_Copy"]
    truncated: set[bool]


@dataclass(eq=False)
class _Copy:
    """A setting of the attributes, first found after so many `steps`, and what the agent sees."""

    number: int
    state: Hashable
    allowed: tuple[int, ...]
    saved: bytes
    steps: int
    stretches: list[_Stretch] = field(default_factory=list)


class _OutOfCalls(Exception):
    pass


class Explorer:
    """One exploration, with one choice of stand-ins. `limit` is that of the outer wrappers."""

    def __init__(
        self,
        player: Player,
        copies: Copies,
        outside: Outside,
        branches: Branches,
        limit: int | None,
    ) -> None:
        self._player, self._copies, self._outside = player, copies, outside
        self._branches, self.limit = branches, limit
        self.starts: dict[Hashable, Fraction] = {}
        self.laws: dict[Hashable, Law] = {}
        self.truncates_at: int | None = None
        self.holds_for: int | None = None  # The steps that were compared, unless that is all.
        self.unsettled = ""  # The attributes whose values could not all be tried.
        self.shows_time = False
        self._found: dict[Hashable, _Copy] = {}
        self._in_state: defaultdict[Hashable, list[_Copy]] = defaultdict(list)
        self._defining: dict[Hashable, tuple[bytes, int]] = {}  # The copy that gave each law.
        self._earliest: dict[_Copy, int] = {}
        self._left: dict[bytes, None] = {}  # All that reset() may be called on.
        self._resets: defaultdict[frozenset[Attribute], set[bytes]] = defaultdict(set)
        self._later = False  # Whether a first episode has been followed to its end.
        self._recurs = False  # Whether some state comes after different numbers of steps.
        self._steps = self._went_on = self._spent = self._bytes = 0
        self._budget = COMPARING_CALLS

    def run(self) -> list[Hashable]:
        """Finds the starts and each state's law, and returns the states."""
        timed_out: set[_Copy] = set()
        begun, checked = self._reset(self._copies.unstarted), 0
        try:
            while begun:
                timed_out |= self._play(begun, 0)
                self._outside.check()  # Before reset() undoes a change.
                self._later = True
                left, checked = list(self._left)[checked:], len(self._left)
                begun = {copy for saved in left for copy in self._reset(saved)}
        except _OutOfCalls:
            self._give_up_comparing()
            if not self._later:  # Play on with few copies, since the time limit is still to find.
                self._earliest, self._budget = {}, self._spent + self._budget
                with suppress(_OutOfCalls):
                    timed_out = self._play(begun, 0)
        self.shows_time = bool(timed_out) and not self._recurs and all(map(self._counts, timed_out))
        states, _ = explore(self.starts, self._successors)
        if self.shows_time:
            self.holds_for = self.limit
        elif timed_out and self.limit:
            self._budget = 2 * self._spent + _CALLS_PAST_THE_LIMIT
            try:
                self._play(timed_out, self.limit)
            except (InputError, Refusal):
                self.holds_for = self._steps
            except _OutOfCalls:
                self.holds_for = None if self._player.state_given else self._steps
        self._outside.check()
        return states

    def _play(self, present: set[_Copy], steps: int) -> set[_Copy]:
        """Follows all episodes at once, step by step. Returns the copies at the time limit."""
        within = steps == 0
        # Once the same copies are present again, play repeats until some stretch ends (Brent).
        earlier, since, gap, until = set[_Copy](), steps, 1, FOREVER
        while steps < (last := self.limit if within and self.limit else FOREVER):
            present = self._worth_following(present, steps, within)
            if not present:
                break
            if until < steps:
                earlier, since, gap, until = present, steps, 1, FOREVER
            elif present == earlier:
                steps += (min(until, last - 1) - steps) // (steps - since) * (steps - since)
                earlier = set()
            elif steps - since >= gap:
                earlier, since, gap = present, steps, 2 * gap
            self._steps = steps
            stretches = [self._stretch(copy, steps) for copy in _in_order(present)]
            until = min(until, *(stretch.time.until for stretch in stretches))
            present = set().union(*(stretch.following for stretch in stretches))
            steps += 1
            if within and any(True in stretch.truncated for stretch in stretches):
                self.limit = self.truncates_at = steps
            if within and any(False in stretch.truncated for stretch in stretches):
                self._went_on = max(steps, self._went_on)
        if self.truncates_at and self._went_on >= self.truncates_at:
            raise irregular_truncation()
        return present if steps < FOREVER else set()

    def _worth_following(self, present: set[_Copy], steps: int, within: bool) -> set[_Copy]:
        """Without a counter, a copy acts the same at every step, so only its earliest counts.

        Once comparing is given up, two copies will do, or with a counter the first of each state.
        """
        if self._copies.counters:
            return {self._in_state[c.state][0] for c in present} if self.unsettled else present
        new = set()
        for copy in _in_order(present)[:2] if self.unsettled else present:
            if steps < (earliest := self._earliest.get(copy, FOREVER)):
                self._earliest[copy] = steps
                new.add(copy)
            elif within and earliest < steps:  # So it counts no steps, and cannot truncate by them.
                self._went_on = FOREVER
        return new

    def _stretch(self, copy: _Copy, steps: int) -> _Stretch:
        for stretch in reversed(copy.stretches):
            if stretch.time.now <= steps <= stretch.time.until:
                return stretch
        state, spent = copy.state, self._spent
        if state in self.laws and spent > self._budget:
            raise _OutOfCalls
        law, stretch = self._law(copy, steps)
        if state not in self.laws:
            self.laws[state], self._defining[state] = law, (copy.saved, steps)
            self._budget += 11 * (self._spent - spent)
        elif law != (known := self.laws[state]):
            action = next(action for action in known | law if known.get(action) != law.get(action))
            call = f"in state {shown(state)}, action {self._player.action_names[action]}"
            differences = self._copies.differences(self._defining[state], (copy.saved, steps))
            raise self._hidden(call, known.get(action, {}), law.get(action, {}), differences)
        copy.stretches.append(stretch)
        return stretch

    def _law(self, copy: _Copy, steps: int) -> tuple[Law, _Stretch]:
        time = Time(steps)
        results: dict[tuple[Result, bytes], None] = {}

        def step(action: int) -> Outcome:
            self._copies.restore(copy.saved, time)
            result, saved = self._call(partial(self._player.step, action), steps + 1)
            if not result.outcome.terminated:
                results[result, saved] = None
            return result.outcome

        law = {action: self._branches.chances(partial(step, action)) for action in copy.allowed}
        following = {self._filed(result, saved, steps + 1) for result, saved in results}
        return law, _Stretch(time, following, {result.truncated for result, _ in results})

    def _successors(self, state: Hashable) -> Iterator[Row[Hashable]]:
        if state not in self.laws:
            self.laws[state] = self._remaining_law(self._in_state[state][0])
        for action, outcomes in self.laws[state].items():
            for (after, reward, ends), chance in outcomes.items():
                yield Row(state, action, after, chance, reward, ends)

    def _remaining_law(self, copy: _Copy) -> Law:
        """The law of a state that no compared episode was in before its time ran out."""
        if self.shows_time:
            return {action: {Outcome(copy.state, 0, False): Fraction(1)} for action in copy.allowed}
        if self.truncates_at is None or copy.steps < self.truncates_at:
            return self._law(copy, copy.steps)[0]
        with suppress(InputError):
            law, stretch = self._law(copy, copy.steps)
            if stretch.following:
                return law
        raise Refusal(
            f"comes to state {shown(copy.state)} only as it truncates, and cannot be played on",
            "Leave the time limit to an outermost TimeLimit wrapper",
        )

    def _reset(self, saved: bytes) -> set[_Copy]:
        """The copies with which an episode begins, if reset() is called on `saved`.

        There are none if it was called on a copy that differs only in what reset() sets.
        """
        self._copies.restore(saved)
        if any(self._copies.without(names) in seen for names, seen in self._resets.items()):
            return set()
        if self._spent > self._budget:
            raise _OutOfCalls
        results: dict[tuple[Result, bytes], None] = {}
        assigned: list[frozenset[Attribute]] = []

        def recorded() -> Result:
            with ExitStack() as undo:
                assigned_first = self._copies.assignments(undo)
                result = self._player.reset()
            assigned.append(frozenset(filter(assigned_first.get, assigned_first)))
            return result

        def reset() -> Hashable:
            self._copies.restore(saved)
            results[begun := self._call(recorded, 0)] = None
            return begun[0].outcome.state

        chances = self._branches.chances(reset)
        overwritten = frozenset.intersection(*assigned)
        self._copies.restore(saved)
        self._resets[overwritten].add(self._copies.without(overwritten))
        self.starts = self.starts or chances
        if chances != self.starts:
            differences = self._copies.differences((self._copies.unstarted, 0), (saved, 0))
            kept = {name: pair for name, pair in differences.items() if name not in overwritten}
            raise self._hidden("reset()", self.starts, chances, kept)
        return {self._filed(result, begun, 0) for result, begun in results}

    def _call(self, call: Callable[[], Result], steps: int) -> tuple[Result, bytes]:
        """The result, and the environment afterwards, which is so many `steps` into an episode."""
        result = self._outside.guarded(call)
        saved = self._copies.save(None if result.outcome.terminated else steps)
        self._left[saved] = None
        self._spent += 1 + len(saved) // _BYTES_A_CALL
        if self._outside.calls % 500 == 0:
            progress.listener.get()(f"Exploring: {len(self._in_state):,} states")
            gc.collect(1)  # Loading pauses the collector, and copies may hold cycles.
        return result, saved

    def _filed(self, result: Result, saved: bytes, steps: int) -> _Copy:
        """The copy. As those of a state grow in number, this looks for what varies in them."""
        state, known = result.outcome.state, len(self._found)
        key, alike = (state, result.allowed, saved), self._in_state[state]
        if (copy := self._found.get(key)) is None:
            alike.append(copy := self._found.setdefault(key, _Copy(known, *key, steps)))
            self._bytes += len(saved)
            if len(self._in_state) > MAX_STATES or self._bytes > MAX_BYTES:
                raise Refusal(
                    f"is past the limit of {MAX_STATES:,} states, or of {MAX_BYTES // 2**30} GB "
                    f"for its copies; the last is {shown(state)}",
                    "Make it smaller, or give `state` a function without what has no effect",
                )
            if len(alike) > 1 and len(alike).bit_count() == 1:
                self._copies.propose(self._between(alike[0], copy), (alike[0].steps, steps))
        self._recurs |= alike[0].steps != steps
        return copy

    def _between(self, first: _Copy, second: _Copy) -> Differences:
        return self._copies.differences((first.saved, first.steps), (second.saved, second.steps))

    def _counts(self, timed_out: _Copy) -> bool:
        """Whether some attribute has moved by one a step since the start."""
        moved = self._between(next(iter(self._found.values())), timed_out).values()
        return any(
            {type(a), type(b)} <= set(NUMBERS) and abs(a - b) == self.limit for a, b in moved
        )

    def _give_up_comparing(self) -> None:
        """Names what varies in the state with most copies. It is refused, unless vouched for."""
        alike, counters = max(self._in_state.values(), key=len), self._copies.counters.keys()
        varying = self._between(alike[0], alike[-1]).keys() - counters or counters
        self.unsettled = abridged(sorted(name for _, name in varying)) or "what reset() reads"
        if not self._player.state_given:
            raise Refusal(
                f"keeps changing {self.unsettled}, which its observation does not show, and not "
                "every value can be tried",
                "If that has an effect, give `state` a function of the environment that returns "
                "all that matters. If it has none, vouch for that with one that returns the "
                "observation: def state(env, observation): return observation",
            )

    def _hidden(self, call: str, known: Any, found: Any, differences: Differences) -> Refusal:
        """A `call` gave its results the chances `known` in one copy, and `found` in another."""
        self._outside.check()
        result = next(key for key in found | known if known.get(key) != found.get(key))
        listed = [
            f"{name} ({_brief(a)} and {_brief(b)})" for (_, name), (a, b) in differences.items()
        ]
        when = "in a later episode" if self._later else "after another"
        way_out = (
            "Set all that changes in reset(), and hold a curriculum or a schedule at one stage"
            if self._later  # A first episode has no hidden state.
            else "Give `state` a function of the environment that returns all that matters, or "
            "take that dependence out. If this is a time-out, return it as truncated"
        )
        return Refusal(
            f"has hidden state: {call} gives {shown(result)} with chance "
            f"{float(known.get(result, 0)):.4g} after one history, and "
            f"{float(found.get(result, 0)):.4g} {when}. The two differ in "
            f"{abridged(listed or ['no attribute'])}",
            way_out,
        )


def _in_order(copies: set[_Copy]) -> list[_Copy]:
    return sorted(copies, key=lambda copy: copy.number)


def _brief(value: Any) -> str:
    return "…" if issubclass(type(value), Unusable) else reprlib.repr(value)
