"""What earlier releases stored: how they read a source, and how they named a race.

Nothing else knows of these. They are tried only for a certificate or a store that does not fit
today's reading. The files in tests/data/released hold all of it in place.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from theory.errors import InputError
from theory.exact.numbers import parse_fraction
from theory.formats import reading
from theory.formats.load import ModelSource, is_environment, load_model
from theory.formats.reading import DOUBLE_NOISE, Number, Reading, read_as
from theory.mdp.certificates.files import (
    Certificate,
    CertifiedCertificate,
    digest_of_parts,
    model_digest,
    table_digest,
)
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags, exact_sum
from theory.mdp.play.behaviours import behaviours
from theory.mdp.play.discounts import outside
from theory.mdp.play.figures import Bounds
from theory.mdp.play.requirements import Best, NearBest, best_among
from theory.mdp.regions import Regions
from theory.questions.advise.goal import behaviour_name, model_name, store_digest, store_settings
from theory.questions.advise.result import Advice
from theory.sweeps.store import stored_settings

_LARGE = 20_000  # From so many outcomes, 4c53a21 read arrays and tables in another way.
_WRONG = (
    "it is about an earlier release's reading of the source, which was wrong: that mistook a rare "
    "chance or a residue of rounding, or assumed an end that the source denies. Write a new "
    "certificate"
)


class _SecondRelease(Reading):
    """4c53a21, where it was right. It kept chances that sum to 1 as printed in tables alone."""

    def __init__(self, *, table: bool) -> None:
        self.tiny_chance = math.inf if table else 0

    def as_printed(self, number: Number) -> Fraction:
        return number.printed


class _FirstRelease(_SecondRelease):
    """5d42539 read literally: it kept loops of reward 0, residues and a lone float32's digits."""

    def number(self, value: object, name: str) -> Number:
        single = isinstance(value, np.float32)
        return super().number(parse_fraction(value, name=name) if single else value, name)

    def reward(self, value: object) -> Number:
        return self.number(value, "the reward")

    def without_noise(self, given: list[Fraction]) -> tuple[list[Fraction], bool]:
        return given, False

    def ending_loops(self, loops: Flags, unmarked: Flags, begun_in: Flags) -> Flags:
        return np.zeros_like(loops)

    def shorthand(self, refusal: InputError) -> None:
        pass


class _SecondReleaseFaults(_SecondRelease):
    """4c53a21, where it was wrong: it deleted whatever looked like a residue, and assumed ends."""

    def without_noise(self, given: list[Fraction]) -> tuple[list[Fraction], bool]:
        miss = abs(exact_sum(given) - 1)
        largest = 1 if miss > DOUBLE_NOISE else reading.NOISE if miss else 0
        chances = [Fraction(0) if p <= largest and reading.is_residue(p) else p for p in given]
        if (miss > DOUBLE_NOISE and sum(chances) != 1) or any(map(reading.is_widened, chances)):
            singles = list(map(reading.through_single, chances))
            if sum(singles) == 1 and singles.count(Fraction(0)) == chances.count(Fraction(0)):
                return singles, True
        return chances, False

    def ending_loops(self, loops: Flags, unmarked: Flags, begun_in: Flags) -> Flags:
        return loops & ~unmarked

    def denied_end(self, refusal: InputError) -> None:
        pass


class Subject(NamedTuple):
    """The model of a certificate or a store. It may be a `literal` reading, or have a `fault`."""

    model: Model
    fault: str | None = None
    literal: bool = False


def subject_of(
    certificate: Certificate | CertifiedCertificate, load: Callable[[], Model], environment: bool
) -> Subject:
    """The reading of a source, today's or an earlier release's, with the certificate's digest."""
    exact = isinstance(certificate, Certificate)
    digests = (model_digest,) if exact else (table_digest, _small_table_digest)
    try:
        usual: Model | InputError = load()
    except InputError as refusal:
        usual = refusal
    for subject in _subjects(load, usual if isinstance(usual, Model) else None, literal=exact):
        if any(digest(subject.model) == certificate.digest for digest in digests):
            return subject
    if isinstance(usual, InputError):
        raise usual
    parts = "a name, a number" if exact else "a name, a number, their order"
    fault = f"it is for another model: {parts} or the start differs"
    if _may_be_misread(usual, environment):
        fault += (
            ". If an earlier release wrote it, that may have misread this source: write it anew"
        )
    return Subject(usual, fault)


def _subjects(load: Callable[[], Model], usual: Model | None, literal: bool) -> Iterator[Subject]:
    if usual is not None:
        yield Subject(usual)
    table = usual is None or not usual.positional
    for kind in (_SecondRelease, *([_FirstRelease] if literal else []), _SecondReleaseFaults):
        try:
            with read_as(kind(table=table)):
                model = load()
        except InputError:
            continue
        fault = _WRONG if kind is _SecondReleaseFaults else None
        yield Subject(model, fault, literal=kind is _FirstRelease)


def _may_be_misread(model: Model, environment: bool) -> bool:
    """Whether 4c53a21 may have read it wrongly, in a way that cannot be repeated today.

    It guessed at environments, and in large tables merged actions that differ only by rounding.
    """
    return environment or len(model.sparse.arrives) >= _LARGE


def _small_table_digest(model: Model) -> str:
    """What 4c53a21 wrote for a grid, an environment, a treasure model, or a small table."""
    table = model.sparse
    layout = table.first_pair, table.action, table.first_outcome, table.next_state
    outcomes = (outcome for pair in range(len(table.action)) for outcome in table.outcomes(pair))
    numbers = (number for outcome in outcomes for number in (outcome.probability, outcome.reward))
    text = "".join(f"{number.numerator:x}/{number.denominator:x};" for number in numbers)
    parts = [part.astype("<i8").tobytes() for part in layout]
    return digest_of_parts(model, [*parts, text.encode()])


def store_names(
    store: str | Path, advice: Advice, source: ModelSource, options: Mapping[str, Any]
) -> tuple[dict[str, Any], str]:
    """The settings with which a store of `advise` opens, and a suffix for the names of its pieces.

    The suffix sets new runs apart in a store of method 1, if its runs may be of another reading of
    the model, or were judged by another best return.
    """
    regions, goal = advice.regions, advice.goal
    stored, settings = stored_settings(store), store_settings(regions, goal, advice.learner)
    if (stored.get("command"), stored.get("method")) != ("advise", 1):
        return dict(settings), ""
    load, environment = partial(load_model, source, **options), is_environment(source)
    names = {name: value for name, value in settings.items() if name != "best return"}
    names["method"], same = 1, True
    if reread := stored["model"] != names["model"]:
        earlier = _subjects(load, regions.model, literal=True)
        subject = next((old for old in earlier if stored["model"] in _model_names(old.model)), None)
        if subject or _may_be_misread(regions.model, environment):
            names["model"] = stored["model"]
            same = subject is not None and not (subject.fault or subject.literal)

    # Method 1 aimed at the best return of the solved range, and named it among the requirements.
    in_range = any(outside(regions))
    aims = (aim for aim in (goal.near_best, *goal.requirements) if isinstance(aim, NearBest))
    if (aim := next(aims, None)) and aim.best:
        then = _best_in_range(regions) if in_range else aim.best
        same &= _agree(then, aim.best)
        asked = tuple(
            NearBest(aim.share, then, in_range) if wanted is aim else wanted
            for wanted in goal.requirements
        )
        names |= behaviour_name(regions.model, replace(goal, requirements=asked))
        # Unless that best is found again to the last digit, the name does not tell what was asked.
        if asked and (in_range or reread) and stored["behaviour"] != names["behaviour"]:
            names |= {name: stored[name] for name in ("behaviour", "tolerance")}
            same = False
    return names, "" if same else f", as asked in {store_digest(sorted(settings.items()))}"


def _best_in_range(regions: Regions) -> Best:
    """As 4c53a21 gave it where it could: in fractions, even if floats were near enough."""
    plays = behaviours(regions)
    best = best_among(plays)
    if best.low == best.high or not Bounds(best.low, best.high).narrow():
        return best
    returns = [
        play.earned(-1, best.per_step, exactly=True).low
        for play in plays
        if play.decided
        and (best.per_step or play.has_total)
        and play.earned(-1, best.per_step, exactly=False).high >= best.low
    ]
    exact = max(returns, default=None)
    return Best(exact, exact, best.per_step) if isinstance(exact, Fraction) else best


def _agree(then: Best, now: Best) -> bool:
    """Whether the two are the same, as far as any return is shown."""
    both = Bounds(min(then.low, now.low), max(then.high, now.high))
    return then == now or (then.per_step == now.per_step and both.narrow())


def _model_names(model: Model) -> set[str]:
    """With over a million outcomes, 4c53a21 named a grid or an environment as a small table."""
    return {model_name(model), model_name(model, _small_table_digest)}
