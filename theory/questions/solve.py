"""A model's values and optimal actions at one γ."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.errors import InputError
from theory.exact.numbers import format_fraction
from theory.formats.load import ModelOptions, ModelSource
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
from theory.questions import figures, wording
from theory.questions.answer import VERDICTS, ModelAnswer, attributes
from theory.questions.estimated import estimated_solution
from theory.questions.figures import DIGITS, Value, certain_digits, short
from theory.questions.options import Number, load, name_of, read_share, read_unit
from theory.questions.returns import Judgement, Returns, action_values, returns_of
from theory.questions.wording import Picture

MAX_EXACT_DIGITS = 500


@dataclass(frozen=True, eq=False, repr=False)
class Solution(ModelAnswer):
    """A model solved at one `gamma`: its states' `values` and `optimal` actions, by name.

    Values are exact fractions if `value_error` is 0. Otherwise they are decimals, each correctly
    rounded and within `value_error` of the truth. Ties are exact either way, but in the `undecided`
    states, whose sets may hold an action that is not optimal. `returns` has what optimal play earns
    undiscounted (`optimal`), what any policy can (`best`), and the `loss`. At γ = 1, `idle_loop`
    is a state in which optimal actions can put off the rewards for ever.

    `q` has Q* by state and action, `endings` the chance of each exit, and `route` the likeliest
    way to the likeliest. `policy` judges the one given. Each is worked out when it is first read.
    """

    gamma: Fraction
    _found: Optimum
    _policies: Mapping[int | None, Policy]
    loses_at_most: Fraction | None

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
        return Judgement(self._policies, self._found, self.returns) if self._policies else None

    @cached_property
    def verdict(self) -> bool | None:
        """Whether each policy, or else optimal play, `loses_at_most` that; None if undecided."""
        if (share := self.loses_at_most) is None:
            return True
        plays = [policy.play for policy in self._policies.values()]
        if not plays and self.gamma == 1 and self.model.time_limit is None:
            return True  # Its value is the best return. Play that only idles is not optimal.
        best = best_of_any_policy(self.model)
        return all_of(best.within(share, play) for play in plays or [self._outlook.play])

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
        if self.policy:
            return self.policy.finding()
        value = figures.with_fraction(self.start_value).removeprefix("about ")
        return f"At γ = {format_fraction(self.gamma)} the start is worth {value}."

    def _body(self, everything: bool) -> Iterator[Part]:
        def cells(state: str) -> tuple[str, ...]:
            q = (f"{a}: {short(value)}" for a, value in self.q[state].items()) if everything else ()
            return state, short(self.values[state]), "/".join(self.optimal[state]), ", ".join(q)

        own, returns = self.policy, self.returns
        if self.loses_at_most is not None:
            share = f"{format_fraction(100 * self.loses_at_most)}% of the best policy's return"
            who = "The policy" if own else "Optimal play"
            yield f"Wanted: a loss of at most {share}. {who} {VERDICTS[self.verdict]}."
        yield from (self.headline(), *wording.mean_lines(self.model), "")
        yield from (self._comparison(), "")
        yield f"Lost to γ, even if learnt perfectly:  {returns.loss_text(returns.loss)}"
        if own:
            yield from own.parts(everything=everything)
            yield from wording.outlook_lines("The policy", own.outlook)
        yield from wording.outlook_lines("Optimal play", self._outlook)
        yield from wording.map_parts(self.pictures())
        if own is None or everything:
            header = "state", "value", "optimal", "Q*" if everything else ""
            yield from self._by_state(header, self.optimal, cells, everything)
        if undecided := self.undecided:
            yield f"Undecided in {figures.counted(len(undecided), 'state')}: {abridged(undecided)}."
            yield "Their actions hold all that are optimal. To tell if they tie is too much work."
        if self.idle_loop is not None:
            yield "At γ = 1 an optimal action keeps the value, but may bring the reward no nearer:"
            yield (
                f"these can loop for ever through state {self.idle_loop}. An optimal policy must "
                "also leave such loops.\nThe ranges of the endings include play that does not."
            )

    def _comparison(self) -> Table:
        returns, best = self.returns, f"not determined: {self.returns.missing}"
        if returns.best is not None and returns.loss is not None:
            clock = self.model.time_limit and returns.loss.high
            best = f"{returns.best:.{DIGITS}g}" + (" (it may watch the clock)" if clock else "")
        rows = (
            *([self.policy.row()] if self.policy else []),
            ("optimal play", short(self.start_value), figures.figure_text(returns.optimal, DIGITS)),
            ("the best policy", "", best),
        )
        measure = wording.measure_text(self.model, returns.measure == "per step")
        return Table("", ("", "start value", f"undiscounted {measure}"), rows)

    def pictures(self) -> list[Picture]:
        if not wording.cells_of(self.model):
            return []
        title = f"Optimal play at γ = {format_fraction(self.gamma)}"
        optimal = Picture(title, self._outlook, dict(enumerate(self._found.optimal)))
        if (own := self.policy) is None:
            return [optimal]
        return [Picture("The policy", own.outlook, own.policy.likeliest, own.wrong_states), optimal]

    def _facts(self) -> dict[str, object]:
        returns, share = self.returns, self.loses_at_most
        return {
            **attributes(self, "gamma", "start_value", "value_error", "values", "optimal", "q"),
            **attributes(self, "undecided", "idle_loop", "endings", "route", "policy"),
            **attributes(returns, "measure", "loss", "missing"),
            "return": returns.optimal,
            "best_return": returns.best,
            "unfinished": self._outlook.unfinished,
            "gate": None if share is None else {"loses_at_most": share, "passed": self.verdict},
        }

    def _plain(self, fact: object) -> Any:
        return f"{fact:.12g}" if isinstance(fact, float) else super()._plain(fact)


@one_blas_thread()
def solve(
    model: ModelSource,
    gamma: Number,
    *,
    policy: object = None,
    q: object = None,
    loses_at_most: Number | None = None,
    **options: Unpack[ModelOptions],
) -> Solution | Any:  # A union would make every typed caller rule out an estimate first.
    """The values and the optimal actions at one γ from 0 to 1, and what that play returns.

    `policy`, or the Q-table `q`, is judged beside it. Either is a file, an array, a dict, a data
    frame, a function of the observation or an agent with `predict`. With `loses_at_most`, the
    result is false unless its return is within that share of the best policy's: 0.05, or "5%".
    `model` and its options are those of `load_model`. An estimate gives an `EstimatedSolution`.
    """
    discount = read_unit(gamma, "`gamma`")
    share = None if loses_at_most is None else read_share(loses_at_most)
    if policy is not None and q is not None:
        raise InputError("give `policy` or `q`, not both")
    given = policy if q is None else q
    if isinstance(given, str | os.PathLike) and not Path(given).is_file():
        raise InputError(f"there is no file {os.fspath(given)!r}")
    loaded = load(model, options, ModelOptions, policy=policy, q=q, loses_at_most=share)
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
    return Solution(loaded, discount, found, policies, share, name=name_of(model), notes=notes)
