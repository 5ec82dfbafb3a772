"""Which instances of the general lemmas might bear on a goal, in families from cheap to costly."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, islice, permutations, product

import sympy
from flint import arb
from sympy import Basic, E, Expr, Rational, Sum, exp, log
from sympy.core.relational import Relational

from theory.proof import terms as sequence_terms
from theory.proof.axioms import LOG_OF_E, LOG_OF_POWER, LOG_OF_PRODUCT, POWER_STEP, a, b, k, x, y
from theory.proof.evaluate import enclose
from theory.proof.knowledge import normal
from theory.proof.language import Evaluate, Lemma, Step, Unfold, Use
from theory.proof.precision import working_precision
from theory.proof.terms import is_series, kind_of, outermost, unfold
from theory.search import library

Power = tuple[Expr, Expr]  # base and exponent

_MAX_UNFOLDED = 12
_MAX_ASSIGNMENTS = 600
_INSTANCES_PER_LEMMA = 8


def special_terms(formula: Basic) -> list[Expr]:
    """Powers, logarithms and sums, apart from those that depend on a sum's index."""
    found = [
        term
        for term in sympy.preorder_traversal(formula)
        if kind_of(term).has_lemmas and not (term.is_Pow and term.exp.is_Integer)
        if not is_series(term)
    ]
    free = formula.free_symbols
    return [term for term in dict.fromkeys(found) if term.free_symbols <= free]


def last_term(total: Sum) -> Expr:
    summand, index, _, last = outermost(total)
    return summand.subs(index, last)


@dataclass(frozen=True)
class Terms:
    """`powers` lists each power as written, and then the parts that the checker splits it into."""

    goal: Basic
    all: list[Expr]
    powers: list[Power]
    log_arguments: list[Expr]
    variables: list[Expr]
    lemmas: Sequence[Lemma]

    @classmethod
    def of(cls, goal: Basic, assumed: Sequence[Basic], lemmas: Sequence[Lemma]) -> "Terms":
        whole = sympy.Tuple(goal, *reversed(assumed))
        terms = special_terms(whole)
        ends = (last_term(term) for term in terms if isinstance(term, Sum))
        terms = list(dict.fromkeys([*terms, *special_terms(sympy.Tuple(*ends))]))
        written = [_as_power(term) for term in terms if term.is_Pow or term.func in (exp, type(E))]
        parts = [
            (base, unit)
            for base, exponent in written
            for part in sympy.Add.make_args(sympy.expand(exponent))
            if (unit := part.as_coeff_Mul()[1]) != 1
        ]
        logs = [term.args[0] for term in terms if isinstance(term, log)]
        variables = sorted(whole.free_symbols, key=str)
        return cls(goal, terms, list(dict.fromkeys(written + parts)), logs, variables, lemmas)

    @property
    def plain_powers(self) -> list[Power]:
        return [(base, exponent) for base, exponent in self.powers if base is not E]


def _as_power(term: Expr) -> Power:
    if term is E:
        return E, sympy.S.One
    return (E, term.args[0]) if isinstance(term, exp) else (term.base, term.exp)


def _same(first: Expr, second: Expr) -> bool:
    return bool(normal(first - second) == 0)


def _enclosure(constant: Expr, digits: int) -> Iterator[Step]:
    try:
        with working_precision(256):
            low = (arb(enclose(constant, {})) * 10**digits).floor().unique_fmpz()
    except ArithmeticError:
        return
    if low is not None:
        above = sympy.Ge(constant, Rational(int(low), 10**digits), evaluate=False)
        below = sympy.Lt(constant, Rational(int(low) + 1, 10**digits), evaluate=False)
        yield from (Evaluate(above), Evaluate(below))


def _fits(term: Expr, variable: Expr) -> bool:
    sequences = [isinstance(side, sequence_terms.Sequence) for side in (term, variable)]
    return sequences[0] == sequences[1] and bool(term.is_integer or not variable.is_integer)


def _cited(terms: Terms) -> Iterator[Step]:
    """Instances of the author's lemmas, preferring those whose terms occur in the goal."""
    parts = [part for power in terms.powers for part in power]
    pool = list(dict.fromkeys([*terms.variables, *parts, *terms.log_arguments]))
    present = set(sympy.preorder_traversal(terms.goal)) | set(terms.all)
    for lemma in terms.lemmas:
        variables = lemma.statement.variables
        options = [
            sorted((t for t in pool if _fits(t, v)), key=lambda t: t != v) for v in variables
        ]
        conclusion = unfold(lemma.statement.then)
        pieces = {p for p in sympy.preorder_traversal(conclusion) if isinstance(p, Expr)}
        choices = islice(product(*options), _MAX_ASSIGNMENTS)
        assignments = [dict(zip(variables, choice, strict=True)) for choice in choices]
        shapes = [p for p in pieces if p.args and not isinstance(p, Sum)]
        assignments.sort(key=lambda values: -sum(p.xreplace(values) in present for p in shapes))
        yield from (Use(lemma, values) for values in assignments[:_INSTANCES_PER_LEMMA])


def _identities(terms: Terms) -> Iterator[Step]:
    for total in (term for term in terms.all if isinstance(term, Sum)):
        yield Unfold(total)
        summand, index, first, last = outermost(total)
        if (last - first).is_Integer:
            for shorter in range(1, min(last - first + 2, _MAX_UNFOLDED)):
                yield Unfold(Sum(summand, (index, first, last - shorter)))
    for base, exponent in terms.plain_powers:
        if exponent.is_integer and exponent.as_coeff_Add()[0] < 0:
            yield Use(POWER_STEP, {b: base, k: exponent})
        if base.is_Pow:
            yield Use(library.POWER_OF_POWER, {b: base.base, x: base.exp, y: exponent})
    for (first, exponent), (second, other) in combinations_with_replacement(terms.plain_powers, 2):
        results = [1, *(base for base, power in terms.plain_powers if power == exponent)]
        if exponent == other and any(_same(first * second, result) for result in results):
            yield from _product_rule(first, second, exponent)
    for (first, exponent), (second, other) in permutations(terms.plain_powers, 2):
        for degree in (2, 3, 4, -2):
            if _same(first**degree, second):
                yield Use(library.POWER_OF_POWER, {b: first, x: degree, y: other})
        if first == second and not exponent.is_integer:
            yield Use(library.POWER_OF_POWER, {b: first, x: exponent, y: 1 / exponent})


def _product_rule(first: Expr, second: Expr, exponent: Expr) -> Iterator[Step]:
    yield Use(library.POWER_OF_PRODUCT, {a: first, b: second, x: exponent})
    yield Use(library.WHOLE_POWER_OF_PRODUCT, {a: first, b: second, k: exponent})


def _comparisons(terms: Terms) -> Iterator[Step]:
    constants = [term for term in terms.all if not term.free_symbols and not isinstance(term, Sum)]
    for digits in (3, 30):
        for constant in constants:
            yield from _enclosure(constant, digits)
    for (first, exponent), (second, other) in combinations(terms.powers, 2):
        if first == second and not (exponent - other).is_number:
            yield Use(library.EXPONENT_ORDER, {b: first, x: exponent, y: other})
        if exponent == other:
            yield Use(library.POWER_ORDER, {a: first, b: second, x: exponent})
    for base, exponent in terms.plain_powers:
        if not exponent.is_number:
            yield Use(library.EXPONENT_ORDER, {b: base, x: exponent, y: 1})
    for first, second in combinations(terms.log_arguments, 2):
        yield Use(library.LOG_ORDER, {x: first, y: second})


def _tangents(terms: Terms) -> Iterator[Step]:
    for base, exponent in terms.plain_powers:
        if exponent.is_integer:
            for lemma in (library.BERNOULLI, library.REVERSE_BERNOULLI, library.STRICT_BERNOULLI):
                yield Use(lemma, {b: base, k: exponent})
        else:
            yield Use(library.REAL_BERNOULLI, {b: base, x: exponent})
    for base, exponent in terms.powers:
        if base is E and exponent != 1:
            yield from (
                Use(library.EXP_TANGENT, {x: at}) for at in (exponent, -exponent, exponent - 1)
            )
    for argument in terms.log_arguments:
        yield from _log_bounds(argument)


def _log_bounds(argument: Expr) -> Iterator[Step]:
    if argument is E:
        yield Use(LOG_OF_E)
    elif argument.is_number:
        yield from _enclosure(log(argument, evaluate=False), 3)
        yield from _enclosure(log(argument, evaluate=False), 30)
    else:
        yield from (Use(lemma, {x: argument}) for lemma in (library.LOG_TANGENT, library.LOG_ABOVE))


def _expanded_log(argument: Expr) -> Iterator[Step]:
    """Steps that write the logarithm of a product or power by those of its parts."""
    if argument.is_Mul:
        first, rest = argument.as_two_terms()
        yield Use(LOG_OF_PRODUCT, {x: first, y: rest})
        yield from (*_expanded_log(first), *_expanded_log(rest))
    elif argument.is_Pow or isinstance(argument, exp):
        base, exponent = _as_power(argument)
        yield Use(LOG_OF_POWER, {b: base, x: exponent})
        yield from _expanded_log(base)
    elif argument is E:
        yield Use(LOG_OF_E)


def _log_identities(terms: Terms) -> Iterator[Step]:
    for first, second in combinations_with_replacement(terms.log_arguments, 2):
        if any(_same(first * second, result) for result in (1, *terms.log_arguments)):
            yield Use(LOG_OF_PRODUCT, {x: first, y: second})
    for argument in terms.log_arguments:
        yield from _expanded_log(argument)
    for first, second in permutations(terms.log_arguments, 2):
        yield Use(LOG_OF_PRODUCT, {x: first, y: second / first})
        yield from _log_bounds(second / first)
    for argument, scale in product(terms.log_arguments, (E, 1 / E)):
        yield from (Use(LOG_OF_PRODUCT, {x: argument, y: scale}), *_expanded_log(scale))
        yield from _log_bounds(argument * scale)


def _finer_powers(terms: Terms) -> Iterator[Step]:
    for (first, exponent), (second, other) in permutations(terms.plain_powers, 2):
        if exponent == other:
            yield Use(library.POWER_GAP, {a: first, b: second, k: exponent})
    for base, exponent in terms.plain_powers:
        yield Use(library.SECOND_ORDER_BERNOULLI, {b: base, k: exponent})
        yield Use(library.POWER_SIZE, {b: base, k: exponent})
        if base.is_Mul:
            yield from _product_rule(base.args[0], base / base.args[0], exponent)
        if not exponent.is_integer:
            yield Use(library.POWER_OF_POWER, {b: base, x: exponent, y: 1 / exponent})


def _thresholds(terms: Terms) -> Iterator[Expr]:
    """What a power is compared with, where a relation in the goal is linear in that power."""
    unknown = sympy.Dummy()
    for relation, term in product(sympy.ordered(terms.goal.atoms(Relational)), terms.all):
        if term.is_Pow:
            gap = (relation.lhs - relation.rhs).xreplace({term: unknown})
            slope = gap.diff(unknown)
            if slope != 0 and not slope.has(unknown):
                yield sympy.factor(-gap.xreplace({unknown: 0}) / slope)


def _logarithms(terms: Terms) -> Iterator[Step]:
    """Compares powers through their logarithms."""
    for base in dict.fromkeys(base for base, _ in terms.powers):
        yield from _log_bounds(base)
    for (first, exponent), (second, other) in combinations(terms.powers, 2):
        if first != second:
            for sign in (1, -1):
                yield Use(
                    library.POWERS_BY_LOGS, {b: first, x: exponent, a: second, y: sign * other}
                )
    for (base, exponent), argument in product(terms.powers, terms.log_arguments):
        if argument != base:
            for sign in (1, -1):
                yield Use(library.POWER_BY_LOGS, {b: base, x: sign * exponent, y: argument})
        if _same(base * argument, 1):
            yield Use(LOG_OF_PRODUCT, {x: base, y: argument})


def _exponentials(terms: Terms) -> Iterator[Step]:
    """Bounds b^x as the exponential of x·log b, and compares it with the goal's other side."""
    for base, exponent in terms.plain_powers:
        for lemma, sign in product((library.POWER_TANGENT, library.POWER_STEEP_TANGENT), (1, -1)):
            yield Use(lemma, {b: base, x: sign * exponent})
        for sign in (1, -1):
            yield Use(library.POWERS_BY_LOGS, {b: base, x: exponent, a: E, y: sign})
    yield Use(LOG_OF_E)
    yield from _enclosure(E, 6)
    for threshold in _thresholds(terms):
        yield from (*_expanded_log(threshold), *_log_bounds(threshold))
        for argument in terms.log_arguments:
            yield Use(library.LOG_ORDER, {x: threshold, y: argument})
        for base, exponent in terms.plain_powers:
            yield Use(library.POWER_BY_LOGS, {b: base, x: exponent, y: threshold})


def _ratios(terms: Terms) -> Iterator[Step]:
    """Compares two powers through Bernoulli's inequality for the ratio of their bases."""
    for (first, exponent), (second, other) in permutations(terms.plain_powers, 2):
        if first != second and exponent == other:
            yield Use(library.POWER_OF_PRODUCT, {a: first, b: second / first, x: exponent})
            for power in (exponent, exponent + 1):
                yield Use(library.BERNOULLI, {b: second / first, k: power})
                yield Use(library.STRICT_BERNOULLI, {b: second / first, k: power})


Family = Callable[[Terms], Iterator[Step]]

# A group's families accumulate. The groups stay apart, because each new unknown slows z3 down.
EVERYDAY: tuple[tuple[Family, ...], ...] = ((_cited, _identities, _comparisons, _tangents),)
ADVANCED: tuple[tuple[Family, ...], ...] = (
    (_cited, _identities, _logarithms, _comparisons, _log_identities, _tangents, _exponentials),
    (_cited, _identities, _finer_powers, _comparisons, _tangents),
    (_ratios,),
)
