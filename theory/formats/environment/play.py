"""Real play of the user's own objects and generators: to estimate a model, or to check one."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.formats import progress
from theory.formats.builder import MAX_OUTCOMES, check_size
from theory.formats.columns import Column
from theory.formats.environment.player import Player, Result, shown, state_names
from theory.formats.environment.search import Explorer
from theory.formats.environment.stand_ins import USE_NP_RANDOM, Refusal, irregular_truncation
from theory.formats.steps import Steps, estimated_model
from theory.mdp.model import Model

CHECKING_STEPS = 2_000
FALSE_ALARM = 1e-9
_FORESIGHT = 0.95  # the discount of the steering
_STEPS_PER_START = 10
_JUDGED_AFTER = 20_000  # steps, by which observations must have begun to repeat


class _Play:
    """Play that is steered toward the pairs that it has tried least.

    Q-learning steers, with the reward 1/n for the nth try of a pair, and an optimistic start.
    """

    def __init__(self, player: Player) -> None:
        self._player = player
        self._appeal: dict[Hashable, list[float]] = {}
        self.number: dict[Hashable, int] = {}
        self.offered: dict[Hashable, tuple[int, ...]] = {}
        self.starts: Counter[Hashable] = Counter()

    def _noted(self, result: Result) -> Hashable:
        self.number.setdefault(state := result.outcome.state, len(self.number))
        if result.allowed and self.offered.get(state) != result.allowed:
            if state in self.offered:
                raise InputError(
                    f"state {shown(state)} has several action masks: give `state` a function that "
                    "tells them apart"
                )
            check_size(len(self.number))
            self.offered[state] = result.allowed
            self._appeal[state] = [1 / (1 - _FORESIGHT)] * len(result.allowed)
        return state

    def _reset(self) -> Hashable:
        self.starts[state := self._noted(self._player.reset())] += 1
        return state

    def steps(
        self, count: int, limit: int | None, seed: int
    ) -> Iterator[tuple[Hashable, int, Result, int]]:
        """Each step's state, action and result, and its number within its episode."""
        ties, tries = random.Random(f"steering {seed}"), Counter[Hashable]()
        state, time = self._reset(), 0
        for done in range(1, count + 1):
            appeal = self._appeal[state]
            most = max(appeal)
            choice = ties.choice([place for place, value in enumerate(appeal) if value == most])
            action = self.offered[state][choice]
            result, time = self._player.step(action), time + 1
            after = self._noted(result)
            yield state, action, result, time
            # With no time limit, play could stay in a trap for ever.
            enough = limit or max(math.isqrt(count), 2 * len(self.number))
            if result.outcome.terminated or result.truncated or time >= enough:
                after, time = self._reset(), 0
            tries[state, action] += 1
            target = 1 / tries[state, action] + _FORESIGHT * max(self._appeal[after])
            appeal[choice] = (appeal[choice] + target) / 2
            state = after
            if done % 1000 == 0:
                progress.listener.get()(f"Playing: {done:,} of {count:,} steps")
        for _ in range(count // _STEPS_PER_START - self.starts.total()):
            self._reset()


def sampled(player: Player, limit: int | None, count: int, seed: int) -> Model:
    """The model that so many steps suggest."""
    if count > MAX_OUTCOMES:
        raise InputError(f"`sample` is past the limit of {MAX_OUTCOMES:,} steps")
    play, rows, rewards = _Play(player), [], []
    number, truncated_at = play.number, set()
    longest = 0  # the latest step after which an episode went on
    for state, action, result, time in play.steps(count, limit, seed):
        (after, reward, ends), truncated = result.outcome, result.truncated
        rows.append((number[state], action, number[after], ends, time > 1))
        rewards.append(reward)
        if not ends and truncated:
            truncated_at.add(time)
        elif not ends:
            longest = max(longest, time)
        if len(rows) == min(count, _JUDGED_AFTER) and len(number) > max(200, 0.9 * len(rows)):
            raise InputError(
                f"{len(rows):,} steps gave {len(number):,} observations, which hardly ever "
                "repeat: give `state` a function that rounds them to fewer"
            )
    notes = [f"sampled {player.name} with the seed {seed}"]
    if truncated_at == {longest + 1}:
        limit = longest + 1
    elif truncated_at:
        notes.append("it truncates at no fixed step, which is no end and no time limit here")
    names, groups = state_names(list(number), play.offered)
    *places, ends, follows = np.array(rows).T
    steps = Steps(*places, Column.of(rewards), ends > 0, np.ones_like(ends), follows > 0)  # type: ignore[call-arg]
    starts = {number[state]: times for state, times in play.starts.items()}
    offered = [play.offered.get(state, ()) for state in number]
    model = estimated_model(steps, names, player.action_names, starts, notes, offered)
    return replace(model, time_limit=limit, groups=groups, positional=player.positional)


def check_by_play(player: Player, found: Explorer) -> str:
    """Refuses what was `found` if real play contradicts it. Returns a note of what was checked."""
    play = _Play(player)
    seen: defaultdict[tuple[Hashable, int], Counter[Any]] = defaultdict(Counter)
    for state, action, result, time in play.steps(CHECKING_STEPS, found.limit, 0):
        seen[state, action][result.outcome] += 1
        if not result.outcome.terminated and result.truncated != (time == found.truncates_at):
            raise irregular_truncation()
    # Each evidence is a martingale of mean 1 under the model, so by Ville's inequality the bound
    # holds although play itself decides how often a pair is tried.
    pairs = sum(map(len, found.laws.values()))
    bound = math.log((pairs + 1) / FALSE_ALARM)
    faults = ["reset()"] if _log_evidence(play.starts, found.starts) > bound else []
    for (state, action), counts in seen.items():
        law = found.laws.get(state, {})
        if tuple(law) != play.offered[state] or _log_evidence(counts, law[action]) > bound:
            faults.append(f"action {player.action_names[action]} in state {shown(state)}")
    if faults:
        raise Refusal(
            f"acts otherwise in a real run: {faults[0]} had other frequencies, outcomes or masks",
            "It may keep something from one episode to the next, or outside its attributes, or "
            f"draw from another generator. Set all that changes in reset(). {USE_NP_RANDOM}",
        )
    return (
        f"{CHECKING_STEPS:,} real steps of seeded play, in {len(seen):,} of the {pairs:,} pairs of "
        "a state and an action, agreed in starts, successors, rewards, ends and frequencies "
        f"(chance of a false alarm under {FALSE_ALARM:.0e})".replace("e-0", "e-")
    )


def _log_evidence(counts: Counter[Any], chances: Mapping[Any, Fraction]) -> float:
    """The log of how much better a Dirichlet(1/2) mixture predicts `counts` than `chances` do."""
    if not all(map(chances.get, counts)):
        return math.inf
    half = len(chances) / 2
    total = math.lgamma(half) - math.lgamma(half + counts.total())
    for outcome, count in counts.items():
        top, bottom = chances[outcome].as_integer_ratio()
        total += math.lgamma(count + 0.5) - math.lgamma(0.5)
        total -= count * (math.log(top) - math.log(bottom))
    return total
