"""A model's values and optimal actions at one γ."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.display.shown import Abridged, Plotted
from theory.errors import InputError
from theory.exact.numbers import format_fraction
from theory.formats.load import ModelOptions, ModelSource, load_model, refuse_estimate
from theory.formats.policy import read_policies
from theory.mdp.floats.graph import visited
from theory.mdp.floats.linear import one_blas_thread
from theory.mdp.model import Model, abridged
from theory.mdp.play.behaviours import Play, Policy
from theory.mdp.play.figures import Range
from theory.mdp.play.outlook import Outlook
from theory.mdp.play.requirements import all_of, best_of_any_policy
from theory.mdp.play.sub_mdp import check_steps
from theory.mdp.rational import Unsettled
from theory.mdp.solvers.one_discount import NoTotal, Optimum, optimum
from theory.questions import wording
from theory.questions.estimated.solve import estimated_solution
from theory.questions.maps import Picture, map_parts, picture
from theory.questions.options import Number, read_unit, refuse_unknown
from theory.questions.regions.answer import name_of
from theory.questions.requirements import read_share
from theory.questions.solve.judgement import Judgement
from theory.questions.solve.returns import Returns, returns_of
from theory.questions.solve.values import Value, action_values, certain_digits, short, whole

MAX_EXACT_DIGITS = 500
_NEEDS_EXACT = "`policy`, `q` and `loses_at_most` need an exact model, and this one is an estimate"
_MOST_ROWS = 20
_ROWS_OF_MANY = 10
_SHORT = 24  # characters of a fraction that is shown after its decimal


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Plotted, Abridged):
    """A model solved at one `gamma`: its states' `values` and `optimal` actions, by name.

    Values are exact fractions if `value_error` is 0. Otherwise they are decimals, each correctly
    rounded and within `value_error` of the truth. Ties are exact either way, but in the `undecided`
    states, whose sets may hold an action that is not optimal. `returns` has what optimal play earns
    undiscounted (`optimal`), what any policy can (`best`), and the `loss`. At γ = 1, `idle_loop`
    is a state in which optimal actions can put off the rewards for ever.

    `q` has Q* by state and action, `endings` the chance of each exit, and `route` the likeliest
    way to the likeliest. `policy` judges the one given. Each is worked out when it is first read.
    """

    name: str
    model: Model
    gamma: Fraction
    notes: tuple[str, ...]
    _found: Optimum = field(repr=False)
    _policies: Mapping[int | None, Policy] = field(default_factory=dict, repr=False)
    loses_at_most: Fraction | None = None

    _drawn_by = "theory.questions.solve.plot"

    @cached_property
    def optimal(self) -> Mapping[str, list[str]]:
        sets = zip(self.model.states, self._found.optimal, strict=True)
        return {state: wording.action_names(self.model, best) for state, best in sets if best}

    @property
    def undecided(self) -> list[str]:
        return [self.model.states[state] for state in sorted(self._found.undecided)]

    @cached_property
    def values(self) -> Mapping[str, Value]:
        states = zip(self.model.states, self._found.bounded_values, self._found.solved, strict=True)
        return {state: self._reported(*value) for state, value, solved in states if solved}

    @cached_property
    def q(self) -> Mapping[str, Mapping[str, Value]]:
        model, rows = self.model, dict[str, dict[str, Value]]()
        states, actions = model.sparse.state.tolist(), model.sparse.action.tolist()
        for pair, worth in action_values(self._found).items():
            row = rows.setdefault(model.states[states[pair]], {})
            row[model.actions[actions[pair]]] = self._reported(*worth)
        return rows

    @cached_property
    def _outlook(self) -> Outlook:
        return Outlook(Play.of(self.model, self._found.optimal, self._found.undecided))

    @cached_property
    def endings(self) -> Mapping[str, Range]:
        return self._outlook.endings()

    @property
    def route(self) -> list[str]:
        return [self.model.states[state] for state in self._outlook.route]

    @cached_property
    def policy(self) -> Judgement | None:
        if not self._policies:
            return None
        return Judgement(self._policies, self._found, self.returns)

    @cached_property
    def passed(self) -> bool | None:
        """Whether each policy, or else optimal play, `loses_at_most` that; None if undecided."""
        if (share := self.loses_at_most) is None:
            return True
        plays = [policy.play for policy in self._policies.values()] or [self._outlook.play]
        best = best_of_any_policy(self.model)
        return all_of(best.within(share, play) for play in plays)

    def __bool__(self) -> bool:
        return bool(self.passed)

    @cached_property
    def start_value(self) -> Value:
        return self._reported(*self._found.start_value)

    @cached_property
    def value_error(self) -> Value:
        if self._is_exact:
            return Fraction(0)
        values = (*self.values.values(), self.start_value)
        places = [v.as_tuple().exponent for v in values if isinstance(v, Decimal) and str(v) != "0"]
        return Decimal(f"5e{max(map(int, places)) - 1}" if places else 0)

    @cached_property
    @one_blas_thread()
    def returns(self) -> Returns:
        return returns_of(self._found)

    @cached_property
    def idle_loop(self) -> str | None:
        state = self._found.idle_loop()
        return None if state is None else self.model.states[state]

    @cached_property
    @one_blas_thread()
    def _is_exact(self) -> bool:
        longest = 10**MAX_EXACT_DIGITS
        return all(
            isinstance(value, Fraction) and not error and value.denominator < longest
            for value, error in (*self._found.bounded_values, self._found.start_value)
        )

    def _reported(self, centre: Fraction | float, error: Fraction | float) -> Value:
        return Fraction(centre) if self._is_exact else certain_digits(centre, error)

    def headline(self) -> str:
        return f"{self.name}: {self.policy.finding() if self.policy else self._finding()}"

    def _finding(self) -> str:
        value, exact = short(self.start_value), whole(self.start_value)
        if not self.value_error and len(exact) <= _SHORT and Fraction(value) != self.start_value:
            value += f" (exactly {exact})"
        return f"at γ = {format_fraction(self.gamma)} the start is worth {value}"

    def _listing(self, how_to_list: str | None) -> Sequence[Part]:
        model, own, everything = self.model, self.policy, how_to_list is None
        over, notes = wording.mean_over(model), list(self.notes)
        parts: list[Part] = [*wording.heading(self.name, model)]
        if self.loses_at_most is not None:
            verdict = {True: "passes", False: "fails", None: "is undecided"}[self.passed]
            parts.append(
                f"{'The policy' if own else 'Optimal play'} {verdict}: it may lose at most "
                f"{format_fraction(100 * self.loses_at_most)}% of the best policy's return."
            )
        if own is None:
            mean = f" (the mean over {over})" if over else ""
            parts += [f"A{self._finding()[1:]}{mean}.", "", *self.returns.lines(model)]
        else:
            parts += [own.finding(), "", *own.parts(self.start_value, everything=everything)]
            parts += wording.outlook_lines("The policy", own.outlook)
            notes = [
                *own.notes(),
                *([f"each figure is a mean over {over}"] if over else []),
                *notes,
            ]
        parts += wording.outlook_lines("Optimal play", self._outlook)
        parts += map_parts(self.pictures())
        if own is None or everything:
            parts += ["", *_states(self, how_to_list)]
        if self.idle_loop is not None:
            parts += [
                "At γ = 1 an optimal action keeps the value, but may bring the reward no nearer:",
                f"these can loop for ever through state {self.idle_loop}. An optimal policy must "
                "also leave such loops.",
            ]
        return [*parts, *wording.notes(model, *notes)]

    def pictures(self) -> list[Picture]:
        if not wording.cells_of(self.model):
            return []
        title = f"Optimal play at γ = {format_fraction(self.gamma)}"
        optimal = picture(title, self._outlook, dict(enumerate(self._found.optimal)))
        if (own := self.policy) is None:
            return [optimal]
        return [picture("The policy", own.outlook, own.policy.likeliest, own.wrong_states), optimal]

    def to_dict(self) -> dict[str, Any]:
        returns, share, digits = self.returns, self.loses_at_most, "{:.12g}".format
        gate = None if share is None else {"loses_at_most": whole(share), "passed": self.passed}
        return {
            **wording.common_json(self.model, *self.notes),
            "gamma": format_fraction(self.gamma),
            "start_value": whole(self.start_value),
            "value_error": whole(self.value_error),
            "measure": returns.measure,
            "return": wording.range_strings(returns.optimal),
            "best_return": None if returns.best is None else digits(returns.best),
            "loss": wording.range_strings(returns.loss),
            "missing": returns.missing,
            "idle_loop": self.idle_loop,
            "values": {state: whole(value) for state, value in self.values.items()},
            "optimal": dict(self.optimal),
            "undecided": self.undecided,
            "q": {state: {a: whole(q) for a, q in row.items()} for state, row in self.q.items()},
            **wording.outlook_json(self._outlook, wording.range_strings),
            "policy": self.policy and self.policy.to_dict(),
            "gate": gate,
        }


@one_blas_thread()
def solve(
    model: ModelSource,
    gamma: Number,
    *,
    policy: object = None,
    q: object = None,
    loses_at_most: float | Fraction | str | None = None,
    **options: Unpack[ModelOptions],
) -> Solution | Any:  # A union would make every typed caller rule out an estimate first.
    """The values and the optimal actions at one γ from 0 to 1, and what that play returns.

    `policy`, or the Q-table `q`, is judged beside it. Either is a file, an array, a dict, a data
    frame, a function of the observation or an agent with `predict`. With `loses_at_most`, the
    result is false unless its return is within that share of the best policy's: 0.05, or "5%".
    `model` and its options are those of `load_model`. An estimate gives an `EstimatedSolution`.
    """
    refuse_unknown("solve", options, ModelOptions)
    discount = read_unit(gamma, "`gamma`")
    share = None if loses_at_most is None else read_share(loses_at_most)
    if policy is not None and q is not None:
        raise InputError("give `policy` or `q`, not both")
    given = policy if q is None else q
    if isinstance(given, str | os.PathLike) and not Path(given).is_file():
        raise InputError(f"there is no file {os.fspath(given)!r}")
    judges = given is not None or share is not None
    if judges:
        refuse_estimate(_NEEDS_EXACT, options)
    loaded = load_model(model, **options)
    if judges:
        refuse_estimate(_NEEDS_EXACT, options, loaded)
    check_steps(loaded.time_limit)
    if loaded.counts is not None:
        return estimated_solution(name_of(model), loaded, discount)
    policies: Mapping[int | None, Policy] = {}
    if given is not None:
        ordered = isinstance(getattr(model, "model", model), Model)
        policies = read_policies(loaded, given, discount, values=q is not None, ordered=ordered)
    notes: tuple[str, ...] = ()
    try:
        found = optimum(loaded, discount, everywhere=True)
    except (NoTotal, Unsettled) as error:
        if visited(loaded).all():
            raise
        found = optimum(loaded, discount)
        why = error.why if isinstance(error, NoTotal) else error
        notes = (f"states that the start cannot reach are left out: {why}",)
    return Solution(name_of(model), loaded, discount, notes, found, policies, share)


def _states(result: Solution, how_to_list: str | None) -> list[Part]:
    model, states = result.model, list(result.optimal)
    shown = states
    if how_to_list is not None and len(states) > _MOST_ROWS:
        starts = {model.states[state] for state in model.start}
        shown = sorted(states, key=lambda state: state not in starts)[:_ROWS_OF_MANY]
    marks = dict.fromkeys(result.undecided, " (undecided)")
    rows = [
        [s, short(result.values[s]), "/".join(result.optimal[s]) + marks.get(s, "")] for s in shown
    ]
    header = ["state", "value", "optimal"]
    if how_to_list is None:
        header.append("Q*")
        for row in rows:
            row.append(", ".join(f"{a}: {short(q)}" for a, q in result.q[row[0]].items()))
    parts: list[Part] = [Table("", tuple(header), tuple(map(tuple, rows)))]
    if len(shown) < len(states):
        parts.append(f"… and {len(states) - len(shown):,} more: {how_to_list} lists them.")
    undecided = result.undecided
    tied = sum(len(result.optimal[state]) > 1 for state in result.optimal.keys() - undecided)
    ties = f"Actions tie exactly in {wording.counted(tied, 'state')}" if tied else "No actions tie"
    if undecided:
        ties = (
            f"Undecided in {wording.counted(len(undecided), 'state')}: {abridged(undecided)}. It "
            "is too much work to tell whether the actions listed there tie. They hold all that are "
            f"optimal.\n{ties} elsewhere"
        )
    error = f" The values in JSON err by at most {whole(result.value_error)}."
    return [*parts, "", f"{ties}.{error if result.value_error else ''}"]
