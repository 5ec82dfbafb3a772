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

from theory.notation import formula as shapes
from theory.notation.formula import Binding, Formula, applied, called, fenced, row, scripts
from theory.notation.layout import Glyph, Layout
from theory.notation.symbols import spelled, symbol_text
from theory.proof import mdp_terms as terms
from theory.proof.mdp_terms import Sort, sort_of
from theory.proof.terms import Call, Element, ForAll, definitions, unfold, with_parts

Words = tuple[Any, ...]  # text, and terms or other things to print, in turn

_LETTERS = {terms.Value: "V", terms.ActionValue: "Q", terms.Advantage: "A"}
_BACKUPS = {terms.Backup: "T", terms.ActionBackup: "𝒯"}
_WORDS = {terms.Sup: "sup", terms.Inf: "inf", terms.Span: "span", terms.Dobrushin: "Dob"}
_WORDS |= {terms.Greedy: "greedy", terms.Tilt: "tilt"}
_DISCOUNTED = (*_LETTERS, *_BACKUPS, terms.Iterate, terms.Lookahead)
_LONGEST_SCRIPT = 7  # characters


@lru_cache(maxsize=4096)
def alike(term: Basic) -> Basic:
    """The same for terms that differ only by notation, or by the order of sums and products."""
    term = unfold(term)
    if term.is_Add or term.is_Mul:
        return sympy.expand_mul(term.func(*map(alike, term.args)), deep=False)
    return with_parts(term, [alike(part) for part in term.args])


class Names:
    """How the terms of these formulas, and of a proof about them, are written.

    `used` has the keys in the legend of the symbols that were written so far. A term is written
    as what `short` has for it.
    """

    def __init__(self, *formulas: Basic) -> None:
        named = definitions(*formulas)
        calls = [call.unfolded() for call in Tuple(*formulas).atoms(Call)]
        whole = Tuple(*formulas, *calls, *(definition.body for definition in named))
        parts = list(dict.fromkeys(sympy.preorder_traversal(whole)))
        self._bound = {symbol for definition in named for symbol in definition.parameters}
        self._bound |= bound_symbols(whole)
        self._taken = {symbol_text(x.name) for x in (*parts, *named) if hasattr(x, "name")}
        self._layout = Layout(terms.about_mdps(whole), self._taken)
        self._names: dict[Any, Symbol] = {}
        self._clauses: list[Words] = []
        self.places: list[Basic] = []
        self.used: set[str] = set()

        discounted = [part for part in parts if isinstance(part, _DISCOUNTED)]
        discounts = {part.args[2] for part in discounted}
        discounts |= {part.args[1] for part in parts if isinstance(part, terms.Occupancy)}
        free = len(discounts) == 1 and not Tuple(*discounts).has(*self._bound)
        self.discount: Any = discounts.pop() if free else None
        self.kernels = sorted((part for part in parts if isinstance(part, terms.Kernel)), key=str)
        # Without its kernel a reward is just a function, and speaks of no MDP.
        self.rewards = set().union(*(own_reward(x).atoms(Symbol) for x in self.kernels))
        self._taken |= {symbol_text(kernel.name[2:]) for kernel in self.kernels}
        self._several = len({kernel.name for kernel in self.kernels}) > 1
        models = (part.args[:2] for part in discounted if not self._is_resolvent(part))
        self._changed = not all(_is_plain(*model) for model in models)
        # A proof's terms are unfolded; these are the ones that the statement has a notation for.
        folded = (*_LETTERS, *_BACKUPS, terms.Norm, terms.Span, terms.Inf, terms.UntilEnd)
        self.short = {unfold(part): part for part in parts if isinstance(part, folded)}

    def formula(self, term: Basic) -> Formula:
        named, shown = len(self._names), self._shown(term)
        # A name that it has just given stands for every occurrence.
        return self._layout.formula(shown if len(self._names) == named else self._shown(term))

    def clauses(self) -> list[Words]:
        """What each name means that was given since this was last called."""
        clauses, self._clauses = self._clauses, []
        return clauses

    def place(self, largest: Basic) -> tuple[Formula, Formula]:
        """The state where a term is largest, and the action."""
        key = alike(largest)
        if key not in self.places:
            self.places.append(key)
        pairs = ((f"s_{n}", f"a_{n}") for n in count(1))
        free = (pair for pair in pairs if self._taken.isdisjoint(map(symbol_text, pair)))
        state, action = dict(zip(self.places, free, strict=False))[key]
        return spelled(state), spelled(action)

    def abbreviate(self, term: Basic) -> None:
        """Gives a sum of functions a name, by which it is written from now on."""
        self._named(term, chain("fhuw", _numbered("f")), (" = ", self.formula(term)))

    def refolded(self, term: Basic) -> Basic:
        """Its name, or the notation that it is the meaning of, or else the term itself."""
        if self._names and (term.is_Add or isinstance(term, terms.Operation)):
            for sign in (1, -1):
                if sign * alike(term) in self._names:
                    return sign * self._names[sign * alike(term)]
        if term in self.short:
            return self.short[term]
        if isinstance(term, terms.Mean) and alike(term) == alike(terms.Best(term.args[1])):
            return terms.Best(term.args[1])
        if term.is_Add or isinstance(term, terms.Lookahead):
            for value in term.atoms(terms.Value):
                if alike(q := terms.ActionValue(*value.args)) == alike(term):
                    return q
        return term

    def _shown(self, term: Basic) -> Any:
        """The term or formula, with glyphs in place of the terms about MDPs."""
        match term := self.refolded(term):
            case terms.Mean(args=[terms.Largest() as largest, function]):
                return self._at(largest, function)
            case Call():
                given = map(self._shown, term.arguments)
                others = {x: term.values[x] for x in term.definition.others}
                others |= {x: self._shown(value) for x, value in term.replaced.items()}
                return Call(term.definition, *given, *others.values())
        if written := self._written(term):
            return Glyph(written)
        if isinstance(term, terms.Notation):
            term = term.unfolded()
        shown = with_parts(term, [self._shown(part) for part in term.args])
        twice = unsigned(unsigned(shown))
        return shown if twice is unsigned(shown) else twice  # −(−x) is x.

    def _written(self, term: Basic) -> Formula | None:
        """None if the term has no notation of its own."""
        parts = term.args
        match term:
            case _ if isinstance(_root(term), terms.Kernel):
                return self._kernel(term)
            case _ if self._is_reward(term):
                return self._own("r", term)
            case terms.Reward() if term in self.rewards:  # It still pays in the terminal state.
                return scripts(self._own("r", term), [shapes.operator("raw")])
            case terms.Value() if self._is_resolvent(term):
                return self._resolvent(term)
            case terms.Value() | terms.ActionValue() | terms.Advantage():
                return self._tagged(_LETTERS[type(term)], parts, parts[3:] or ["*"])
            case terms.Backup() | terms.ActionBackup():
                operator = self._tagged(_BACKUPS[type(term)], parts, parts[4:])
                return applied(operator, self.formula(parts[3]))
            case terms.Iterate():
                operator = scripts(self._tagged("T", parts, parts[5:]), [self.formula(parts[4])])
                return applied(operator, self.formula(parts[3]))
            case terms.Mean():
                return self._mean(*parts)
            case terms.Best():
                action = spelled("action" if "a" in self._taken else "a")
                return applied(self._symbol("max", (), [action]), self.formula(*parts))
            case terms.Greedy() if isinstance(q := self.refolded(*parts), terms.ActionValue):
                is_optimal = len(q.args) == 3
                return self._tagged("π", q.args, ["*"]) if is_optimal else self._call("greedy", q)
            case terms.Norm():
                self.used.add("‖")
                return fenced(self._layout.formula(unsigned(self._shown(*parts))), "‖‖")
            case terms.Distance():
                return self._call("TV", *sorted(parts, key=str))
            case terms.Mix(args=[first, chance, second]):
                return self._call("mix", chance, first, second)
            case terms.NextState() | terms.Occupancy():
                return self._later(term)
            case terms.Common() | terms.Rest() | terms.Exceeds() | terms.RowsExceed():
                return self._comparing(term)
            case terms.Terminal():
                meaning = (" is 1 in the terminal state and 0 elsewhere",)
                return self._named(term, chain(["chi_end"], _numbered("chi")), meaning)
        return self._call(_WORDS[type(term)], *parts) if type(term) in _WORDS else None

    def _symbol(self, name: str, above: Sequence[Any] = (), below: Sequence[str] = ()) -> Formula:
        """A letter or a word of the legend. What is `above` it is a star or a policy."""
        is_optimal = list(above) == ["*"]
        self.used.add(name + ("*" if is_optimal else "π" if above else ""))
        base = shapes.operator(name) if len(name) > 1 else spelled(name)
        return scripts(base, above if is_optimal else list(map(self._script, above)), below)

    def _call(self, word: str, *parts: Basic) -> Formula:
        return called(self._symbol(word), *map(self.formula, parts))

    def _script(self, policy: Basic) -> Formula:
        """A policy or a distribution above or below a letter, where it must be short."""
        written = self.formula(policy)
        is_long = isinstance(policy, terms.Operation) and len(written) > _LONGEST_SCRIPT
        if not is_long or policy.has(*self._bound):
            return written
        stem = "pi" if sort_of(policy) is Sort.POLICY else "nu"
        return self._named(policy, chain([stem], _primed(stem)), (" = ", written))

    def _named(self, term: Basic, candidates: Iterable[str], meaning: Words) -> Formula:
        key = alike(term)
        if key not in self._names:
            name = next(x for x in candidates if symbol_text(x) not in self._taken)
            self._names[key] = Symbol(name)
            self._taken.add(symbol_text(name))
            self._clauses.append((spelled(name), *meaning))
        return spelled(self._names[key].name)

    def _is_reward(self, term: Basic) -> bool:
        """Whether one of the MDPs pays just this."""
        paid = term.args[0] if isinstance(term, Element) else term
        return paid in map(own_reward, self.kernels)

    def _own(self, letter: str, part: Basic, above: Sequence[Basic] = ()) -> Formula:
        """An MDP's kernel or reward, with the MDP's name where that is needed, and its index."""
        below = [spelled(_root(part).name[2:])] if self._several or letter in self._taken else []
        return self._symbol(letter, above, [*below, *map(self.formula, part.args[1:])])

    def _kernel(self, kernel: Basic, above: Sequence[Basic] = ()) -> Formula:
        if isinstance(kernel, terms.Restarting):
            return self._symbol("P", above, [self.mdp(kernel, own_reward(kernel))])
        if isinstance(kernel, terms.Common | terms.Rest):
            return scripts(self.formula(kernel), list(map(self._script, above)))
        return self._own("P", kernel, above)

    def _tagged(self, letter: str, parts: Sequence[Basic], above: Sequence[Any]) -> Formula:
        """A letter with the kernel, reward and discount that `parts` begin with."""
        kernel, reward, discount = map(self.refolded, parts[:3])
        is_only = _is_plain(kernel, reward) and not (self._several or self._changed or kernel.args)
        below = [] if is_only and letter not in self._taken - {"π"} else [self.mdp(kernel, reward)]
        below += [] if discount == self.discount else [self.formula(discount)]
        return self._symbol(letter, above, below)

    def mdp(self, kernel: Basic, reward: Basic) -> Formula:
        if _is_plain(kernel, reward):
            name = Symbol(_root(kernel).name[2:])
            return self.formula(Element(name, kernel.args[1]) if kernel.args else name)
        if reward != own_reward(kernel):
            base, given = self.mdp(kernel, own_reward(kernel)), [self.formula(reward)]
            word, meaning = "but", (" is ", base, " with the reward ", *given)
        else:
            base = self.mdp(kernel.args[0], reward)
            chance, start = given = list(map(self.formula, kernel.args[1:]))
            word = "restarting"
            meaning = (" is ", base, " restarting from ", start, " with chance ", chance)
        if Tuple(kernel, reward).has(*self._bound):
            return called(shapes.operator(word), base, *given)
        return self._named(Tuple(kernel, reward), _primed(_root(kernel).name[2:]), meaning)

    def _is_resolvent(self, term: Basic) -> bool:
        """Whether it sums a function along a policy, and that function is no MDP's reward."""
        if not (isinstance(term, terms.Value) and len(term.args) > 3) or "I" in self._taken:
            return False
        kernel, summed = term.args[:2]
        is_reward = any(x in self.rewards for x in sympy.Add.make_args(summed))
        return type(kernel) is terms.Kernel and not is_reward

    def _resolvent(self, term: Basic) -> Formula:
        """(I − γP^π)⁻¹ x, under a name."""
        kernel, summed, discount, policy = term.args
        self.used.add("⁻¹")
        inverse = resolvent(self.formula(discount), self._kernel(kernel, [policy]))
        paid = terms.Mean(policy, summed) if sort_of(summed) is Sort.PAIRS else summed
        whole = applied(inverse, self.formula(paid))
        if term.has(*self._bound):
            return whole
        return self._named(term, chain("U", _numbered("U")), (" = ", whole))

    def _later(self, distribution: Basic) -> Formula:
        """The distribution after one step, or the occupancy."""
        kernel, *discount, start, policy = distribution.args
        below = [] if kernel in self.kernels and not self._several else [self.formula(kernel)]
        below += [self.formula(x) for x in discount if x != self.discount]
        if isinstance(distribution, terms.NextState):
            return called(self._symbol("step", (), below), *map(self._script, (start, policy)))
        return self._symbol("d", [policy], [self._script(start), *below])

    def _comparing(self, term: Basic) -> Formula:
        """A term that a proof makes of two policies, distributions, kernels or rows."""
        first, *second = map(self._script, term.args)
        if isinstance(term, terms.Common):
            meaning = (" is the part that ", first, " and ", *second, " share")
            return self._named(terms.Common(*sorted(term.args, key=str)), _numbered("C"), meaning)
        if isinstance(term, terms.Rest):
            meaning = (" is the rest of ", first, " beside what it shares with ", *second)
            return self._named(term, _numbered("R"), meaning)
        rows: Words = (first, " exceeds ", *second)
        if not second:
            rows = ("one of the two farthest rows of ", first, " exceeds the other")
        elif sort_of(term.args[0]) is Sort.KERNEL:
            rows += (" in the row where they differ most",)
        return self._named(term, _numbered("chi"), (" is 1 where ", *rows, ", and 0 elsewhere"))

    def _mean(self, by: Basic, term: Basic) -> Formula:
        sort = sort_of(by)
        if sort is Sort.KERNEL:
            return applied(self.formula(by), self.formula(term))
        if sort is Sort.POLICY and self._is_reward(term):
            return self._own("r", term, [by])
        if sort is Sort.POLICY and isinstance(term, terms.Mean) and sort_of(term) is Sort.PAIRS:
            kernel, values = term.args
            return applied(self._kernel(kernel, [by]), self.formula(values))
        return row(self._symbol("𝔼", (), [self._script(by)]), fenced(self.formula(term), "[]"))

    def _at(self, largest: Basic, function: Basic) -> Basic:
        """The function's value at a state, or at a state and an action."""
        shown, place = self._shown(function), self.place(largest)[: sort_of(function)]
        if not place:
            return shown
        head = shapes.bound(self._layout.formula(unsigned(shown)), Binding.APPLIED)
        binding = Binding.APPLIED if head.binding is Binding.APPLIED else Binding.ATOM
        value = Glyph(row(called(head, *place), binding=binding))
        return value if unsigned(shown) is shown else -value


def resolvent(discount: Formula, step: Formula) -> Formula:
    later = row(shapes.bound(discount, Binding.PRODUCT), "·", step)
    return scripts(fenced(row(spelled("I"), " - ", later)), [row("-", shapes.number("1"))])


def bound_symbols(formula: Basic) -> set[Symbol]:
    """The indices of its sums and quantifiers, and the variables of its limits."""
    indices = {index for total in formula.atoms(sympy.Sum) for index in total.variables}
    indices |= {general.args[0] for general in formula.atoms(ForAll)}
    return indices | {limit.args[1] for limit in formula.atoms(sympy.Limit)}


def _numbered(stem: str, first: int = 1) -> Iterator[str]:
    return (f"{stem}_{number}" for number in count(first))


def _primed(stem: str) -> Iterator[str]:
    return chain((stem + "'" * primes for primes in (1, 2, 3)), _numbered(f"{stem}'", 4))


def unsigned(term: Basic) -> Basic:
    """x, if the term is −x, and otherwise the term."""
    return term.args[1] if term.is_Mul and len(term.args) == 2 and term.args[0] == -1 else term


def _root(part: Basic) -> Any:
    """The variable that a kernel or a reward is made from."""
    is_made = isinstance(part, Element | terms.Restarting | terms.UntilEnd)
    return _root(part.args[0]) if is_made else part


def own_reward(kernel: Basic) -> Basic:
    if isinstance(kernel, terms.Restarting):
        return own_reward(kernel.args[0])
    if isinstance(kernel, Element):
        return Element(own_reward(kernel.args[0]), kernel.args[1])
    kind = terms.RewardSequence if isinstance(kernel, terms.KernelSequence) else terms.Reward
    reward = kind(f"r_{kernel.name[2:]}")
    return terms.UntilEnd(reward) if isinstance(kernel, terms.EpisodicKernel) else reward


def _is_plain(kernel: Basic, reward: Basic) -> bool:
    """Whether these are an MDP's own kernel and reward."""
    is_declared = isinstance(kernel, terms.Kernel | Element)
    return is_declared and unfold(reward) == unfold(own_reward(kernel))
