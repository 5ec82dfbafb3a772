"""The terms for claims about every MDP.

A claim that uses them is for all finite, non-empty sets of states and actions, which all its MDPs
share. Each hypothesis, and the conclusion, holds as a whole in every state and for every action.
"""

import copy
from collections.abc import Callable
from typing import Any, NoReturn, Self, TypeAlias

from sympy import Expr

from theory.errors import InputError
from theory.proof import mdp_terms as terms
from theory.proof.mdp_terms import ActionValues, Distribution, Policy, Sort, Values
from theory.proof.terms import as_expression

__all__ = [
    "MDP",
    "ActionValues",
    "Distribution",
    "Policy",
    "Sequence",
    "Values",
    "best",
    "dobrushin",
    "greedy",
    "inf",
    "mean",
    "mix",
    "norm",
    "span",
    "sup",
    "tilt",
    "tv",
    "under",
]

Term: TypeAlias = Expr | int

_WRITTEN_OUT = 3  # Up to so many applications of T are written as T(T(v)).


def _term(name: str, written: object, sort: Sort = Sort.PAIRS) -> Expr:
    term = as_expression(written, f"`{name}`", sort)
    try:
        terms.require_sort(term, terms.sort_of(term), sort)
    except terms.SortError as error:
        raise InputError(f"`{name}`: {error}") from None
    return term


def _policy(pi: Expr | None) -> tuple[Expr, ...]:
    return () if pi is None else (_term("pi", pi, Sort.POLICY),)


def _kernel(written: object) -> object:
    return written.kernel if isinstance(written, MDP) else written


def _start(mu: Expr, pi: Expr) -> tuple[Expr, Expr]:
    return _term("mu", mu, Sort.DISTRIBUTION), _term("pi", pi, Sort.POLICY)


def _of_fitting_sorts(head: type[terms.Operation], *parts: object) -> Expr:
    """For an operation whose first argument decides the sorts of the others."""
    term = head(*(as_expression(part, "each argument") for part in parts))
    terms.sort_of(term)
    return term


class MDP:
    """Any transition kernel, with any reward `r` on the pairs of a state and an action.

    An `episodic` MDP has a terminal state, which it never leaves and where every reward is 0.
    """

    def __init__(self, name: str, episodic: bool = False) -> None:
        if not isinstance(name, str):
            raise InputError(f"`name` must be a string, not {name!r}")
        self.name, self.episodic = name, episodic
        self.kernel: Expr = (terms.EpisodicKernel if episodic else terms.Kernel)(f"P_{name}")
        self.r = self._reward(terms.Reward(f"r_{name}"))

    def __repr__(self) -> str:
        return f"MDP({self.name!r})"

    def _sympy_(self, *_: object) -> NoReturn:
        """SymPy calls this when the MDP stands in a formula."""
        name = self.name
        raise terms.SortError(
            f"{name} is an MDP, but stands where a term is needed, such as {name}.r or {name}.V(g)"
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __abs__ = _sympy_
    __truediv__ = __rtruediv__ = __pow__ = __rpow__ = __lt__ = __le__ = __gt__ = __ge__ = _sympy_

    def _reward(self, r: Expr) -> Expr:
        return terms.UntilEnd(r) if self.episodic else r

    def _discounted(self, g: Term) -> tuple[Expr, Expr, Expr]:
        return self.kernel, self.r, _term("g", g, Sort.NUMBER)

    def but(self, r: Term) -> Self:
        """The same kernel with another reward."""
        other = copy.copy(self)
        other.r = self._reward(_term("r", r))
        return other

    def restarting(self, chance: Term, mu: Expr) -> Self:
        """The same reward, with a kernel that has this chance of jumping to a state from `mu`."""
        other = copy.copy(self)
        other.kernel = terms.Restarting(
            self.kernel, _term("chance", chance, Sort.NUMBER), _term("mu", mu, Sort.DISTRIBUTION)
        )
        return other

    def P(self, v: Term) -> Expr:
        """The mean of `v` over the next state."""
        return terms.Mean(self.kernel, _term("v", v, Sort.STATES))

    def T(self, g: Term, v: Term, pi: Expr | None = None, times: Term = 1) -> Expr:
        """The Bellman operator of `pi`, or the optimal one, applied to `v`, for any real `g`.

        If `v` depends on the action, it is the operator on action values, r + g·P best(v).
        """
        values, count = _term("v", v), _term("times", times, Sort.NUMBER)
        of_actions = terms.sort_of(values) is Sort.PAIRS
        if not count.is_integer or count.is_negative:
            raise InputError(f"`times` must be a whole number or an integer symbol, not {times}")
        if not (count.is_Integer and 0 < count <= _WRITTEN_OUT):
            if of_actions:
                raise InputError(
                    f"on action values, `times` is from 1 to {_WRITTEN_OUT}. For more steps, "
                    "declare `q: Sequence[ActionValues]` and assume that q[k + 1] == M.T(g, q[k])"
                )
            return terms.Iterate(*self._discounted(g), values, count, *_policy(pi))
        backup = terms.ActionBackup if of_actions else terms.Backup
        for _ in range(count):
            values = backup(*self._discounted(g), values, *_policy(pi))
        return values

    def V(self, g: Term, pi: Expr | None = None) -> Expr:
        """The values of `pi`, or the optimal ones. They are defined for 0 ≤ g < 1."""
        return terms.Value(*self._discounted(g), *_policy(pi))

    def Q(self, g: Term, pi: Expr | None = None) -> Expr:
        """The action values of `pi`, or the optimal ones."""
        return terms.ActionValue(*self._discounted(g), *_policy(pi))

    def A(self, g: Term, pi: Expr | None = None) -> Expr:
        """The advantages Q − V."""
        return terms.Advantage(*self._discounted(g), *_policy(pi))

    def greedy(self, g: Term, v: Term) -> Expr:
        """A policy that is greedy for r + g·Pv, with ties broken in any way."""
        return terms.Greedy(terms.Lookahead(*self._discounted(g), _term("v", v, Sort.STATES)))

    def optimal(self, g: Term) -> Expr:
        """An optimal policy, with ties broken in any way."""
        return terms.Greedy(self.Q(g))

    def step(self, mu: Expr, pi: Expr) -> Expr:
        """The distribution of the next state, when `pi` acts in a state drawn from `mu`."""
        return terms.NextState(self.kernel, *_start(mu, pi))

    def occupancy(self, g: Term, mu: Expr, pi: Expr) -> Expr:
        """The normalised discounted occupancy of states under `pi`, from `mu`, for 0 ≤ g < 1."""
        return terms.Occupancy(self.kernel, _term("g", g, Sort.NUMBER), *_start(mu, pi))


class MDPSequence(MDP):
    """Any MDP for each integer, all with the same states and actions."""

    __iter__ = None  # Python would otherwise count through the indices for ever.

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.kernel, self.r = terms.KernelSequence(f"P_{name}"), terms.RewardSequence(f"r_{name}")

    def __getitem__(self, index: Term) -> MDP:
        if (type(self.kernel), type(self.r)) != (terms.KernelSequence, terms.RewardSequence):
            raise InputError(f"the index comes first, as in {self.name}[k].but(r=0)")
        mdp, index = MDP(self.name), _term("index", index, Sort.NUMBER)
        mdp.kernel, mdp.r = self.kernel[index], self.r[index]
        return mdp


SEQUENCES: dict[type, Callable[[str], Any]] = {
    Values: terms.ValuesSequence,
    ActionValues: terms.ActionValuesSequence,
    Policy: terms.PolicySequence,
    MDP: MDPSequence,
}


class Sequence:
    """`v = Sequence[Values]("v")` has a function of states `v[k]` for each integer k.

    The other kinds are `ActionValues`, `Policy` and `MDP`.
    """

    def __class_getitem__(cls, kind: type) -> Callable[[str], Any]:
        if kind not in SEQUENCES:
            kinds = ", ".join(known.__name__ for known in SEQUENCES)
            raise InputError(f"a Sequence is of {kinds}. For numbers, write IndexedBase('r')")
        return SEQUENCES[kind]


def under(pi: Expr, q: Term) -> Expr:
    """The mean of `q` over the action that `pi` takes."""
    return terms.Mean(_term("pi", pi, Sort.POLICY), _term("q", q))


def mean(mu: Expr, v: Term) -> Expr:
    """The mean of `v` over a state drawn from `mu`."""
    return terms.Mean(_term("mu", mu, Sort.DISTRIBUTION), _term("v", v, Sort.STATES))


def best(q: Term) -> Expr:
    """The largest value of `q` over the actions, in each state."""
    return terms.Best(_term("q", q))


def greedy(q: Term) -> Expr:
    """A policy that takes best actions of `q`, with ties broken in any way."""
    return terms.Greedy(_term("q", q))


def mix(a: Term, pi: Expr, new: Expr) -> Expr:
    """(1 − a)·pi + a·new, of two policies or two distributions, for 0 ≤ a ≤ 1."""
    return _of_fitting_sorts(terms.Mix, pi, a, new)


def tilt(pi: Expr, w: Term) -> Expr:
    """The policy or distribution `pi`, reweighted by w > 0. A softmax step is tilt(pi, exp(q))."""
    return _of_fitting_sorts(terms.Tilt, pi, w)


def dobrushin(mdp: MDP) -> Expr:
    """The largest total variation between two rows of the MDP's kernel."""
    return _of_fitting_sorts(terms.Dobrushin, _kernel(mdp))


def sup(x: Term) -> Expr:
    """The largest value of `x`, over states or pairs."""
    return terms.Sup(_term("x", x))


def inf(x: Term) -> Expr:
    """The smallest value of `x`."""
    return terms.Inf(_term("x", x))


def norm(x: Term) -> Expr:
    """The largest absolute value of `x`."""
    return terms.Norm(_term("x", x))


def span(x: Term) -> Expr:
    """sup x − inf x."""
    return terms.Span(_term("x", x))


def tv(a: MDP | Expr, b: MDP | Expr) -> Expr:
    """The largest total variation between the rows of two MDPs, policies or distributions."""
    return _of_fitting_sorts(terms.Distance, _kernel(a), _kernel(b))
