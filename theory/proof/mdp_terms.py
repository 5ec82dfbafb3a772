"""The terms of claims about every MDP, and their sorts. `theory.bellman` is how users write them.

All terms of a claim share one finite, non-empty set of states and one of actions. A numeric term
has a value at each pair of a state and an action, though it may depend on the state alone, or on
neither. The other terms are things to average over.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import Any, ClassVar, Self

import sympy
from sympy import Basic, Expr, Symbol

from theory.errors import InputError
from theory.proof.terms import Abbreviation, Compound, Element, Sequence, difference, negated, text


class Sort(IntEnum):
    """What a term is. Each of the first three may stand where a later one of them is wanted."""

    NUMBER = 0
    STATES = 1
    PAIRS = 2
    POLICY = 3
    KERNEL = 4
    DISTRIBUTION = 5
    PLACE = 6

    def fits(self, wanted: "Sort") -> bool:
        return self is wanted or self < wanted <= Sort.PAIRS

    def __str__(self) -> str:
        return (
            *("a number", "a function of states", "a function of states and actions", "a policy"),
            *("an MDP", "a distribution over states", "a state and an action"),
        )[self]


class SortError(InputError):
    """A term stands where one of another sort is needed."""


_NUMBER, _STATES, _PAIRS, _POLICY, _KERNEL, _DISTRIBUTION, _PLACE = Sort
# For each thing to average over: what it can average, and what the mean then is.
MEANS = {
    _POLICY: (_PAIRS, _STATES),
    _KERNEL: (_STATES, _PAIRS),
    _DISTRIBUTION: (_STATES, _NUMBER),
    _PLACE: (_PAIRS, _NUMBER),
}
_COMPARABLE = (_POLICY, _KERNEL, _DISTRIBUTION)


class _AboutMDPs(Expr):  # type: ignore[misc]
    __iter__ = None  # Python would iterate with `__getitem__`.

    def __getitem__(self, _: object) -> Expr:
        raise SortError(f"{self} takes no index: a claim about it is for every state and action")


class Variable(_AboutMDPs, Symbol):  # type: ignore[misc]
    """A variable that is no number."""

    sort: ClassVar[Sort]

    def __new__(cls, name: str, **_: object) -> Self:
        if not isinstance(name, str):
            raise InputError(f"`name` must be a string, not {name!r}")
        made: Self = super().__new__(cls, name, real=True)
        return made


class Values(Variable):
    """Any function of states."""

    sort = Sort.STATES


class ActionValues(Variable):
    """Any function of states and actions."""

    sort = Sort.PAIRS


class Reward(ActionValues):
    """The reward of an MDP, which is not the same as another function of its name."""


class Policy(Variable):
    """Any stationary policy, which may be random."""

    sort = Sort.POLICY


class Distribution(Variable):
    """Any distribution over states."""

    sort = Sort.DISTRIBUTION


class Kernel(Variable):
    """Any transition kernel."""

    sort = Sort.KERNEL


class EpisodicKernel(Kernel):
    """Any transition kernel that never leaves the terminal state."""


# The `sort` of a sequence is that of its terms. It stands nowhere without an index.
class ValuesSequence(Sequence, Values):
    """Any function of states for each integer."""


class ActionValuesSequence(Sequence, ActionValues):
    """Any function of states and actions for each integer."""


class RewardSequence(Sequence, Reward):
    """The rewards of a sequence of MDPs."""


class PolicySequence(Sequence, Policy):
    """Any policy for each integer."""


class KernelSequence(Sequence, Kernel):
    """Any transition kernel for each integer."""


def term_variable(sequence: Sequence, name: str) -> Symbol:
    """A variable that could be one term of the sequence."""
    kind = type(sequence).__bases__[-1]
    return kind(name, real=True)


class Operation(_AboutMDPs, Compound):
    """A term about MDPs. Each of its `signatures` has the sorts of its arguments, then its own."""

    signatures: ClassVar[tuple[tuple[Sort, ...], ...]]
    is_real = True

    def _sympystr(self, printer: Any) -> str:
        return written(self, printer.doprint)

    def signature(self, found: list[Sort]) -> tuple[Sort, ...]:
        """The one for arguments of these sorts. Raises `SortError` if they fit none."""
        alike = [sorts for sorts in self.signatures if len(sorts) == len(found) + 1]
        if not alike:
            raise SortError(f"{type(self).__name__} takes {len(self.signatures[0]) - 1} arguments")
        signature = next((sorts for sorts in alike if sorts[0] in found[:1]), alike[0])
        for part, sort, wanted in zip(self.args, found, signature, strict=False):
            require_sort(part, sort, wanted)
        return signature


class Mean(Operation):
    """Mean(by, x): the mean of x over a policy's action, a kernel's next state, and so on."""

    signatures = tuple((by, *sorts) for by, sorts in MEANS.items())


class Value(Operation):
    """Value(kernel, reward, γ, policy): the mean discounted return from each state, for 0 ≤ γ < 1.
    With no policy, the optimal value."""

    signatures = tuple((_KERNEL, _PAIRS, _NUMBER, *pi, _STATES) for pi in ([_POLICY], []))


class Iterate(Operation):
    """Iterate(kernel, reward, γ, v, n, policy): the Bellman operator, applied n ≥ 0 times to v."""

    signatures = tuple((*sorts[:3], _STATES, _NUMBER, *sorts[3:]) for sorts in Value.signatures)


class Greedy(Operation):
    """A policy that takes only best actions of q. Equal functions get the same policy."""

    signatures = ((_PAIRS, _POLICY),)


class Sup(Operation):
    """The largest value of x."""

    signatures = ((_PAIRS, _NUMBER),)


class Largest(Operation):
    """A state and an action where x is largest. A mean over it is the value there."""

    signatures = ((_PAIRS, _PLACE),)


class Terminal(Operation):
    """1 in the terminal state, which is the last one, and 0 elsewhere."""

    signatures = ((_STATES,),)


class Restarting(Operation):
    """Restarting(kernel, chance, μ): with that chance, the next state is drawn from μ instead."""

    signatures = ((_KERNEL, _NUMBER, _DISTRIBUTION, _KERNEL),)


class Mix(Operation):
    """Mix(p, chance, other): with that chance, the `other` policy or distribution is used."""

    signatures = tuple((sort, _NUMBER, sort, sort) for sort in (_POLICY, _DISTRIBUTION))


class Tilt(Operation):
    """Tilt(p, w): the policy or distribution whose chances are in proportion to p·w, for w > 0."""

    signatures = (_POLICY, _PAIRS, _POLICY), (_DISTRIBUTION, _STATES, _DISTRIBUTION)


class NextState(Operation):
    """NextState(kernel, μ, policy): the distribution of the state one step after a start in μ."""

    signatures = ((_KERNEL, _DISTRIBUTION, _POLICY, _DISTRIBUTION),)


class Occupancy(Operation):
    """Occupancy(kernel, γ, μ, policy): the distribution of the state after k steps from μ, where
    k has the chance (1 − γ)γᵏ, for 0 ≤ γ < 1."""

    signatures = ((_KERNEL, _NUMBER, _DISTRIBUTION, _POLICY, _DISTRIBUTION),)


class Dobrushin(Operation):
    """The largest total variation between two rows of a kernel."""

    signatures = ((_KERNEL, _NUMBER),)


class RowsExceed(Operation):
    """1 where the first of a kernel's two farthest rows has the larger chance, and 0 elsewhere."""

    signatures = ((_KERNEL, _STATES),)


class Exceeds(Operation):
    """1 where the first of two has the larger chance, and 0 elsewhere. Two kernels are compared
    in the row where they are farthest apart."""

    signatures = tuple((sort, sort, MEANS[sort][0]) for sort in _COMPARABLE)


class Distance(Operation):
    """The largest total variation between a row of one and the same row of the other."""

    signatures = tuple((sort, sort, _NUMBER) for sort in _COMPARABLE)


class Common(Operation):
    """The part, of weight 1 − d, that two policies or kernels at distance d have in common."""

    signatures = tuple((sort, sort, sort) for sort in _COMPARABLE)


class Rest(Operation):
    """The part of the first, of weight d, that is left beside the common one."""

    signatures = Common.signatures


class Notation(_AboutMDPs, Abbreviation):
    """A usual name for a term that is made of operations."""

    is_real = True
    _sympystr = Operation._sympystr


class Inf(Notation):
    def unfolded(self) -> Expr:
        return negated(Sup(negated(*self.args)))


class Norm(Notation):
    def unfolded(self) -> Expr:
        return sympy.Max(Sup(*self.args), Sup(negated(*self.args)), evaluate=False)


class Span(Notation):
    def unfolded(self) -> Expr:
        return sympy.Add(Sup(*self.args), Sup(negated(*self.args)), evaluate=False)


class Best(Notation):
    """The largest value of q over the actions."""

    def unfolded(self) -> Expr:
        return Mean(Greedy(*self.args), *self.args)


class Lookahead(Notation):
    """Lookahead(kernel, reward, γ, v) is r + γPv."""

    def unfolded(self) -> Expr:
        kernel, reward, discount, values = self.args
        later = sympy.Mul(discount, Mean(kernel, values), evaluate=False)
        return sympy.Add(reward, later, evaluate=False)


class Backup(Notation):
    """Backup(kernel, reward, γ, v, policy): the Bellman operator; with no policy, the optimal."""

    def unfolded(self) -> Expr:
        ahead, policy = Lookahead(*self.args[:4]), self.args[4:]
        return Mean(*policy, ahead) if policy else Best(ahead)


class ActionBackup(Notation):
    """The Bellman operator on action values, with the arguments of `Backup`."""

    def unfolded(self) -> Expr:
        q, policy = self.args[3], self.args[4:]
        return Lookahead(*self.args[:3], Mean(*policy, q) if policy else Best(q))


class ActionValue(Notation):
    """Q, with the arguments of `Value`."""

    def unfolded(self) -> Expr:
        return Lookahead(*self.args[:3], Value(*self.args))


class Advantage(Notation):
    """Q − V, with the arguments of `Value`."""

    def unfolded(self) -> Expr:
        return difference(ActionValue(*self.args), Value(*self.args))


class UntilEnd(Notation):
    """x, but 0 in the terminal state."""

    def unfolded(self) -> Expr:
        return sympy.Mul(difference(1, Terminal()), *self.args, evaluate=False)


def require_sort(term: Basic, found: Sort, wanted: Sort) -> None:
    if not found.fits(wanted):
        needed = "a number or a function" if wanted is _PAIRS else str(wanted)
        raise SortError(f"{text(term)} is {found!s}, but stands where {needed} is needed")


@lru_cache(maxsize=20_000)
def sort_of(term: Basic) -> Sort:
    """The sort of a term; of a formula, what its truth depends on. Raises `SortError`."""
    if isinstance(term, Variable):
        return term.sort
    if isinstance(term, Abbreviation):
        return sort_of(term.unfolded())
    parts = [sort_of(part) for part in term.args]
    if isinstance(term, Element):
        require_sort(term.args[1], parts[1], Sort.NUMBER)
        return parts[0]
    for part in term.args:
        if isinstance(part, Sequence) and isinstance(part, Variable):
            name = part.name[2:] if isinstance(part, Kernel | Reward) else part.name
            raise SortError(f"the sequence {name} needs an index. Write {name}[k]")
    if isinstance(term, Operation):
        return term.signature(parts)[-1]
    for part, found in zip(term.args, parts, strict=True):
        require_sort(part, found, Sort.PAIRS)
    return max(parts, default=Sort.NUMBER)


def about_mdps(term: Basic) -> bool:
    return isinstance(term, Variable | Operation | Notation) or any(
        map(about_mdps, (term.unfolded(),) if isinstance(term, Abbreviation) else term.args)
    )


Show = Callable[[Basic], str]
# The words of `theory.bellman`: methods that need an MDP's reward, others, and functions.
_METHODS = {Value: "V", ActionValue: "Q", Advantage: "A", Backup: "T", ActionBackup: "T"}
_OF_A_KERNEL = {NextState: "step", Occupancy: "occupancy"}
_FUNCTIONS = {Distance: "tv", UntilEnd: "until_end"}


def written(term: Expr, show: Show) -> str:
    """The term as users write it, such as `M.V(gamma, pi)`. `show` writes its parts."""

    def call(name: str, *arguments: Basic) -> str:
        return f"{name}({', '.join(_named(argument, show) for argument in arguments)})"

    def method(name: str, kernel: Basic, reward: Basic, *arguments: Basic) -> str:
        return call(f"{model_name(kernel, reward, show)}.{name}", *arguments)

    parts = term.args
    match term:
        case _ if type(term) in _METHODS:
            return method(_METHODS[type(term)], *parts)
        case _ if type(term) in _OF_A_KERNEL:
            return call(f"{_named(parts[0], show)}.{_OF_A_KERNEL[type(term)]}", *parts[1:])
        case Iterate():
            return f"{method('T', *parts[:4], *parts[5:])[:-1]}, times={show(parts[4])})"
        case Greedy(args=[Lookahead(args=ahead)]):
            return method("greedy", *ahead)
        case Greedy(args=[ActionValue(args=[kernel, reward, discount])]):
            return method("optimal", kernel, reward, discount)
        case Restarting():
            return call(f"{_named(parts[0], show)}.restarting", *parts[1:]) + ".kernel"
        case Mix(args=[usual, chance, other]):
            return call("mix", chance, usual, other)
        case Lookahead():
            return f"({show(term.unfolded())})"
        case Mean(args=[by, function]) if _sort_if_any(by) is _KERNEL:
            return call(f"{_named(by, show)}.P", function)
        case Mean(args=[by, _]):
            return call("under" if _sort_if_any(by) is _POLICY else "mean", *parts)
    return call(_FUNCTIONS.get(type(term), type(term).__name__.lower()), *parts)


def model_name(kernel: Basic, reward: Basic, show: Show) -> str:
    name = _named(kernel, show)
    own = name.partition(".restarting(")[0]
    paid = show(reward.args[0] if isinstance(reward, UntilEnd) else reward)
    is_own = paid in (f"r_{own}", f"{own}.r") or show(reward) == f"{own}.r"
    return name if is_own else f"{name}.but(r={paid})"


def _named(term: Basic, show: Show) -> str:
    """A kernel goes by the name of its MDP."""
    if _sort_if_any(term) is _KERNEL:
        return show(term).removeprefix("P_").removesuffix(".kernel")
    return show(term)


def _sort_if_any(term: Basic) -> Sort | None:
    try:
        return sort_of(term)
    except SortError:
        return None
