"""The terms about MDPs in the notation of papers: V*, V^π, T v, P v, 𝔼_π and so on.

What a statement has only one of, such as its MDP or its discount, is left off its terms. Long terms
get a name, and a clause that says what the name stands for.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import Any

import sympy
from sympy import Basic, Symbol, Tuple

from theory.notation.symbols import (
    STAR,
    Applied,
    At,
    Bars,
    Called,
    Expected,
    Letter,
    Operator,
    symbol_text,
)
from theory.proof import mdp_terms as terms
from theory.proof import terms as sequence_terms
from theory.proof.mdp_terms import Sort, sort_of
from theory.proof.terms import Call, definitions, rebuilt, unfold, with_parts

Words = tuple[str | Basic, ...]  # text and formulas in turn

_LETTERS = {terms.Value: "V", terms.ActionValue: "Q", terms.Advantage: "A"}
_WORDS = {terms.Sup: "sup", terms.Inf: "inf", terms.Span: "span"}
_BACKUPS = (terms.Backup, terms.ActionBackup)
_DISCOUNTED = (*_LETTERS, *_BACKUPS, terms.Iterate, terms.Lookahead)
_REMARKS = {terms.EpisodicKernel: " (episodic)", terms.KernelSequence: " (a sequence)"}
_EVERYWHERE = {Sort.STATES: "in every state, ", Sort.PAIRS: "for every state and action, "}
_KINDS = {
    Sort.POLICY: "policies {}",
    Sort.DISTRIBUTION: "distributions {}",
    Sort.STATES: "functions {} of states",
    Sort.PAIRS: "functions {} of states and actions",
}
_SEQUENCES = {sort: "sequences {} of " + kind.replace(" {}", "") for sort, kind in _KINDS.items()}
_NUMBERS = ("reals {}", "integers {}", "real sequences {}")


def joined(items: Iterable[Words], joint: str) -> Words:
    return tuple(part for item in items for part in (joint, *item))[1:]


def listing(items: Sequence[Words]) -> Words:
    """a, b and c."""
    if len(items) < 2:
        return joined(items, "")
    return (*joined(items[:-1], ", "), " and ", *items[-1])


def everywhere(formula: Basic) -> str:
    """The words before a hypothesis or a conclusion that say where it holds."""
    return _EVERYWHERE.get(sort_of(formula), "")


def _kind(variable: Symbol) -> str:
    if isinstance(variable, terms.Variable):
        kinds = _SEQUENCES if isinstance(variable, sequence_terms.Sequence) else _KINDS
        return kinds[variable.sort]
    reals, integers, sequences = _NUMBERS
    if isinstance(variable, sequence_terms.Sequence):
        return sequences
    return integers if variable.is_integer else reals


@lru_cache(maxsize=4096)
def alike(term: Basic) -> Basic:
    """The same for terms that differ only by notation, or by the order of sums and products."""
    term = unfold(term)
    if term.is_Add or term.is_Mul:
        return sympy.expand_mul(term.func(*map(alike, term.args)), deep=False)
    return with_parts(term, [alike(part) for part in term.args])


class Names:
    """How the terms of these formulas, and of a proof about them, are written."""

    def __init__(self, *formulas: Basic) -> None:
        named = definitions(*formulas)
        calls = [call.unfolded() for call in Tuple(*formulas).atoms(Call)]
        whole = Tuple(*formulas, *calls, *(definition.body for definition in named))
        parts = list(dict.fromkeys(sympy.preorder_traversal(whole)))
        self._bound = {symbol for definition in named for symbol in definition.parameters}
        for part in parts:
            if isinstance(part, sympy.Sum | sympy.Limit):
                self._bound |= part.args[0].free_symbols - part.free_symbols
            elif isinstance(part, sequence_terms.ForAll):
                self._bound.add(part.args[0])
        self._taken = {symbol_text(x.name) for x in (*parts, *named) if hasattr(x, "name")}
        self._names: dict[Any, Any] = {}
        self._clauses: list[Words] = []

        discounted = [part for part in parts if isinstance(part, _DISCOUNTED)]
        discounts = {part.args[2] for part in discounted}
        discounts |= {part.args[1] for part in parts if isinstance(part, terms.Occupancy)}
        free = len(discounts) == 1 and not Tuple(*discounts).has(*self._bound)
        self._discount: Any = discounts.pop() if free else None
        self._kernels = sorted((part for part in parts if isinstance(part, terms.Kernel)), key=str)
        self._mdps = sorted({kernel.name[2:] for kernel in self._kernels})
        # Without its kernel a reward is just a function, and speaks of no MDP.
        self._rewards = set().union(*(_own_reward(x).atoms(Symbol) for x in self._kernels))
        self._taken |= set(map(symbol_text, self._mdps))
        self._several = len(self._mdps) > 1
        models = (part.args[:2] for part in discounted if not self._is_resolvent(part))
        self._changed = not all(_is_plain(*model) for model in models)
        # A proof's terms are unfolded; these are the ones that the statement has a notation for.
        folded = (*_LETTERS, *_BACKUPS, terms.Norm, terms.Span, terms.Inf, terms.UntilEnd)
        self._folded = {unfold(part): part for part in parts if isinstance(part, folded)}

    def subject(self, variables: Sequence[Symbol]) -> Words:
        """What follows "for all": "finite MDPs M with a real discount γ and policies π"."""
        items: list[Words] = []
        others = [x for x in variables if x not in (*self._kernels, *self._rewards)]
        if self._kernels:
            remarks = {x.name[2:]: _REMARKS.get(type(x), "") for x in self._kernels}
            mdps = [(Symbol(x), remarks[x]) for x in self._mdps]
            discount: Words = ()
            if self._discount in others and not self._discount.is_integer:
                others.remove(self._discount)
                discount = (" with a real discount ", self._discount)
            elif self._discount is not None:
                discount = (" with the discount ", self.shown(self._discount))
            items.append(("finite MDPs ", *joined(mdps, ", "), *discount))
        elif any(isinstance(x, terms.Variable) for x in variables):
            items.append(("finite sets of states and actions",))
        for kind in (*_KINDS.values(), *_SEQUENCES.values(), *_NUMBERS):
            if found := [(x,) for x in others if _kind(x) == kind]:
                before, after = kind.split("{}")
                items.append((before, *joined(found, ", "), after))
        return listing(items)

    def clauses(self) -> list[Words]:
        """What each name means that was given since this was last called."""
        clauses, self._clauses = self._clauses, []
        return clauses

    def shown(self, term: Basic) -> Any:
        """The term or formula, with glyphs in place of the terms about MDPs."""
        term = self._refolded(term)
        parts = term.args
        match term:
            case terms.Kernel():
                return self._own("P", term.name[2:])
            case terms.ActionValues() if term in self._rewards:
                # An episodic MDP's reward is this one, but 0 in the terminal state.
                cut = terms.EpisodicKernel(f"P_{term.name[2:]}") in self._kernels
                return self._own("r", term.name[2:], [Operator("raw")] if cut else [])
            case sequence_terms.Element() if isinstance(own := self.shown(parts[0]), Letter):
                return Letter.of(own.args[0], own.args[1], [*own.args[2], parts[1]])
            case terms.Restarting():
                return Letter.of("P", (), [self.mdp(term, _own_reward(term))])
            case terms.Value() if self._is_resolvent(term):
                return self._resolvent(term)
            case terms.Value() | terms.ActionValue() | terms.Advantage():
                return self._tagged(_LETTERS[type(term)], parts, parts[3:] or [STAR])
            case terms.Backup():
                return Applied(self._tagged("T", parts, parts[4:]), self.shown(parts[3]))
            case terms.ActionBackup():
                return Applied(self._tagged("𝒯", parts, parts[4:]), self.shown(parts[3]))
            case terms.Iterate():
                operator = Letter.of(self._tagged("T", parts, parts[5:]), [self.shown(parts[4])])
                return Applied(operator, self.shown(parts[3]))
            case terms.Mean():
                return self._mean(*parts)
            case terms.Best():
                return Applied(Letter.of(Operator("max"), (), [self._action()]), self.shown(*parts))
            case terms.Greedy():
                return self._greedy(term)
            case terms.Norm():
                inside = self.shown(*parts)
                return Bars(inside if (size := _negated(inside)) is None else size)
            case terms.Distance():
                return Called(Operator("TV"), *map(self.shown, sorted(parts, key=str)))
            case terms.Sup() | terms.Inf() | terms.Span():
                return Called(Operator(_WORDS[type(term)]), *map(self.shown, parts))
            case terms.Common() | terms.Rest():
                return self._coupled(term)
            case terms.Mix() | terms.Tilt() | terms.NextState() | terms.Occupancy():
                return self._derived(term)
            case terms.Dobrushin():
                return Called(Operator("Dob"), self.shown(*parts))
            case terms.Exceeds() | terms.RowsExceed():
                return self._exceeding(term)
            case terms.Terminal():
                meaning = (" is 1 in the terminal state and 0 elsewhere",)
                return self._named(term, [Letter.of(sympy.S.One, (), [Operator("end")])], meaning)
            # Only an MDP that the statement calls episodic is known to pay 0 at the end.
            case terms.UntilEnd() if term in map(_own_reward, self._kernels):
                return self._own("r", parts[0].name[2:])
            case terms.Notation():
                return self._within(term.unfolded())
            case Call():
                given = (self.shown(argument) for argument in term.arguments)
                others = zip(term.definition.others, parts[1 + len(term.arguments) :], strict=True)
                kept = (self.shown(value) if x in term.replaced else value for x, value in others)
                return Call(term.definition, *given, *kept)
        return self._within(term)

    def place(self, largest: Basic) -> tuple[Symbol, ...]:
        """The state where a term is largest, and the action."""
        key = alike(largest)
        if key not in self._names:
            pairs = ((Symbol(f"s_{n}"), Symbol(f"a_{n}")) for n in count(1))
            self._names[key] = next(pair for pair in pairs if all(map(self._is_free, pair)))
            self._taken.add(symbol_text(self._names[key][0].name))
        place: tuple[Symbol, ...] = self._names[key]
        return place

    def abbreviate(self, term: Basic) -> None:
        """Gives a sum of functions a name, which `shown` uses from now on."""
        term = term if (size := _negated(term)) is None else size
        if self._refolded(term).is_Add and not self.is_named(term):
            names = chain(map(Symbol, "fhuw"), _numbered("f"))
            self._named(term, names, (" = ", self.shown(term)))

    def is_named(self, term: Basic) -> bool:
        """Whether the term is a sum with a name, or the negative of one."""
        return bool(term.is_Add and not self._names.keys().isdisjoint((alike(term), -alike(term))))

    def _is_free(self, name: Basic) -> bool:
        return symbol_text(str(name)) not in self._taken

    def _within(self, term: Basic) -> Basic:
        shown = with_parts(term, [self.shown(part) for part in term.args])
        twice = _negated(inner) if (inner := _negated(shown)) is not None else None
        return shown if twice is None else twice

    def _is_resolvent(self, term: Basic) -> bool:
        """Whether it sums a function along a policy, and that function is no MDP's reward."""
        if not (isinstance(term, terms.Value) and len(term.args) > 3) or "I" in self._taken:
            return False
        kernel, summed = term.args[:2]
        is_reward = any(x in self._rewards for x in sympy.Add.make_args(summed))
        return type(kernel) is terms.Kernel and not is_reward

    def _resolvent(self, term: Basic) -> Basic:
        """(I − γP^π)⁻¹ x, under a name."""
        kernel, summed, discount, policy = term.args
        step = Letter.of("P", [self._policy(policy)], self.shown(kernel).args[2])
        later = rebuilt(sympy.Mul, (-1, self.shown(discount), step))
        inverse = Letter.of(rebuilt(sympy.Add, (Symbol("I"), later)), [sympy.S.NegativeOne])
        paid = terms.Mean(policy, summed) if sort_of(summed) is Sort.PAIRS else summed
        whole = Applied(inverse, self.shown(paid))
        if term.has(*self._bound):
            return whole
        return self._named(term, chain([Symbol("U")], _numbered("U")), (" = ", whole))

    def _refolded(self, term: Basic) -> Basic:
        if self.is_named(term):
            return self._names.get(alike(term)) or -self._names[-alike(term)]
        if term in self._folded:
            return self._folded[term]
        if isinstance(term, terms.Mean) and alike(term.args[0]) == terms.Greedy(
            alike(term.args[1])
        ):
            return terms.Best(term.args[1])
        if term.is_Add or isinstance(term, terms.Lookahead):
            for value in term.atoms(terms.Value):
                if alike(q := terms.ActionValue(*value.args)) == alike(term):
                    return q
        return term

    def _own(self, letter: str, mdp: str, above: Sequence[Basic] = ()) -> Basic:
        is_unclear = self._several or letter in self._taken
        return Letter.of(letter, above, [Symbol(mdp)] if is_unclear else [])

    def _action(self) -> Symbol:
        return Symbol("action" if "a" in self._taken else "a")

    def _tagged(self, letter: str, parts: Sequence[Basic], above: Sequence[Basic]) -> Basic:
        kernel, reward, discount = map(self._refolded, parts[:3])
        plain = _is_plain(kernel, reward) and not (self._several or self._changed)
        plain &= not isinstance(kernel, sequence_terms.Element)
        below = [] if plain and letter not in self._taken else [self.mdp(kernel, reward)]
        below += [] if discount == self._discount else [self.shown(discount)]
        return Letter.of(letter, [self._policy(policy) for policy in above], below)

    def mdp(self, kernel: Basic, reward: Basic) -> Basic:
        if _is_plain(kernel, reward):
            return _with_index_of(kernel, Symbol(_root(kernel).name[2:]))
        if reward != _own_reward(kernel):
            base, given = self.mdp(kernel, _own_reward(kernel)), [self.shown(reward)]
            word, meaning = "but", (" is ", base, " with the reward ", *given)
        else:
            base = self.mdp(kernel.args[0], reward)
            chance, start = given = [self.shown(part) for part in kernel.args[1:]]
            word = "restarting"
            meaning = (" is ", base, " restarting from ", start, " with chance ", chance)
        if Tuple(kernel, reward).has(*self._bound):
            return Called(Operator(word), base, *given)
        return self._named(Tuple(kernel, reward), _primed(_root(kernel).name[2:]), meaning)

    def _greedy(self, policy: Basic) -> Basic:
        if alike(policy) in self._names:
            return self._names[alike(policy)]
        q = self._refolded(policy.args[0])
        if isinstance(q, terms.ActionValue) and len(q.args) == 3:
            return self._tagged("pi", q.args, [STAR])
        return Called(Operator("greedy"), self.shown(q))

    def _policy(self, policy: Basic) -> Basic:
        """A policy or a distribution above or below a letter, where it must be short."""
        shown = self.shown(policy)
        tags = shown.args[2] if isinstance(shown, Letter) else ()
        long = len(tags) > 1 or any(tag.is_Add or tag.is_Mul for tag in tags)
        if not (long or isinstance(shown, Called)) or policy.has(*self._bound):
            return shown
        stem = "pi" if sort_of(policy) is Sort.POLICY else "nu"
        return self._named(policy, chain([Symbol(stem)], _primed(stem)), (" = ", shown))

    def _derived(self, term: Basic) -> Basic:
        """A policy or a distribution that is made of others."""
        if isinstance(term, terms.Mix):
            first, chance, second = map(self.shown, term.args)
            return Called(Operator("mix"), chance, first, second)
        if isinstance(term, terms.Tilt):
            return Called(Operator("tilt"), *map(self.shown, term.args))
        kernel, *discount, start, policy = term.args
        below = [] if kernel in self._kernels and not self._several else [self.shown(kernel)]
        below += [self.shown(x) for x in discount if x != self._discount]
        if isinstance(term, terms.NextState):
            step = Letter.of(Operator("step"), (), below)
            return Called(step, self.shown(start), self._policy(policy))
        return Letter.of(Operator("d"), [self._policy(policy)], [self._policy(start), *below])

    def _exceeding(self, term: Basic) -> Basic:
        first, *second = map(self._policy, term.args)
        rows: Words = (first, " exceeds ", *second)
        if not second:
            rows = ("one of the two farthest rows of ", first, " exceeds the other")
        elif sort_of(term.args[0]) is Sort.KERNEL:
            rows += (" in the row where they differ most",)
        return self._named(term, _numbered("chi"), (" is 1 where ", *rows, ", and 0 elsewhere"))

    def _coupled(self, part: Basic) -> Basic:
        first, second = map(self._policy, part.args)
        meaning: Words = (" is the rest of ", first, " beside what it shares with ", second)
        stem = "R"
        if isinstance(part, terms.Common):
            part = terms.Common(*sorted(part.args, key=str))
            stem, meaning = "C", (" is the part that ", first, " and ", second, " share")
        return self._named(part, _numbered(stem), meaning)

    def _named(self, term: Basic, candidates: Iterable[Basic], meaning: Words) -> Basic:
        key = alike(term)
        if key not in self._names:
            used = self._names.values()
            name = next(x for x in candidates if x not in used and self._is_free(x))
            self._names[key] = name
            self._clauses.append((name, *meaning))
        return self._names[key]

    def _mean(self, by: Basic, term: Basic) -> Basic:
        sort = sort_of(by)
        if sort is Sort.PLACE:
            shown, place = self.shown(term), self.place(by)[: sort_of(term)]
            if place and (size := _negated(shown)) is not None:
                return -At(size, *place)
            return At(shown, *place) if place else shown
        if sort is Sort.KERNEL:
            return Applied(self.shown(by), self.shown(term))
        if sort is Sort.POLICY and term in self._rewards and not (own := self.shown(term)).args[1]:
            return Letter.of("r", [self._policy(by)], own.args[2])
        if sort is Sort.POLICY and isinstance(term, terms.Mean) and sort_of(term) is Sort.PAIRS:
            kernel, values = map(self.shown, term.args)
            base, _, below = kernel.args or (kernel, (), ())
            return Applied(Letter.of(base, [self._policy(by)], below), values)
        return Expected(Letter.of("𝔼", (), [self._policy(by)]), self.shown(term))


def _numbered(stem: str, first: int = 1) -> Iterator[Basic]:
    return (Symbol(f"{stem}_{number}") for number in count(first))


def _primed(stem: str) -> Iterator[Basic]:
    return chain((Symbol(stem + "'" * primes) for primes in (1, 2, 3)), _numbered(f"{stem}'", 4))


def _negated(term: Basic) -> Basic | None:
    """x, if the term is −x."""
    return term.args[1] if term.is_Mul and len(term.args) == 2 and term.args[0] == -1 else None


def _root(kernel: Basic) -> Any:
    return _root(kernel.args[0]) if kernel.args else kernel


def _with_index_of(kernel: Basic, name: Symbol) -> Basic:
    if isinstance(kernel, terms.Restarting):
        return _with_index_of(kernel.args[0], name)
    return sequence_terms.Element(name, kernel.args[1]) if kernel.args else name


def _own_reward(kernel: Basic) -> Basic:
    root = _root(kernel)
    if isinstance(root, terms.KernelSequence):
        return _with_index_of(kernel, terms.RewardSequence(f"r_{root.name[2:]}"))
    reward = terms.Reward(f"r_{root.name[2:]}")
    return terms.UntilEnd(reward) if isinstance(root, terms.EpisodicKernel) else reward


def _is_plain(kernel: Basic, reward: Basic) -> bool:
    """Whether these are an MDP's own kernel and reward."""
    is_declared = isinstance(kernel, terms.Kernel | sequence_terms.Element)
    return is_declared and unfold(reward) == unfold(_own_reward(kernel))
