"""Runs the algorithm that a statement's hypotheses describe, in a drawn MDP, by the oracle."""

import sympy
from sympy import And, Eq, Implies, Integer, Le, Limit, Rational, Tuple

from tests.oracles.fraction_mdps import World
from theory.notation.substitution import put
from theory.proof.evaluate import all_true, truth
from theory.proof.mdp_terms import ActionValue, Backup, Best, Norm, Sort, sort_of, term_variable
from theory.proof.terms import Element, ForAll, Listing, Sequence

SHORT, LONG = 5, 14  # steps of a run, and of one whose limit is asked for
STATES = ACTIONS = 2


def drawn_table(draw, sort, states, actions):
    def row(size):
        weights = [draw.randrange(3) for _ in range(size - 1)] + [1]
        return [Rational(weight, sum(weights)) for weight in weights]

    def cells(make):
        return [[make() for _ in range(actions)] for _ in range(states)]

    tables = {
        Sort.NUMBER: Rational(draw.randrange(4), 4),
        Sort.STATES: [draw.randint(-1, 1) for _ in range(states)],
        Sort.PAIRS: cells(lambda: draw.randint(0, 1)),
        Sort.POLICY: [row(actions) for _ in range(states)],
        Sort.KERNEL: cells(lambda: row(states)),
    }
    return nested(tables[sort])


def nested(table):
    return Tuple(*map(nested, table)) if isinstance(table, list) else sympy.S(table)


def is_about_a_run(statement):
    return statement.then.has(Limit) or any(
        isinstance(x, Sequence) and sort_of(x) is not Sort.NUMBER for x in statement.variables
    )


class _Run:
    def __init__(self, statement, draw, steps):
        def drawn(x):
            if x.is_integer:
                return Integer(draw.randrange(SHORT - 1))
            if x.name == "gamma":
                return Rational(draw.randint(1, 2), 4)
            return drawn_table(draw, sort_of(x), STATES, ACTIONS)

        self.tables = {x: drawn(x) for x in statement.variables if not isinstance(x, Sequence)}
        self.rows = {
            x: [drawn(x) for _ in range(steps + 1)]
            for x in statement.variables
            if isinstance(x, Sequence)
        }
        self.integers = {x: value for x, value in self.tables.items() if x.is_integer}

    def rows_of(self, term):
        names = {x: term_variable(x.args[0], str(x)) for x in term.atoms(Element)}
        terms = {name: self.rows[x.args[0]][x.args[1]] for x, name in names.items()}
        world, plain = World(self.tables | terms, STATES, ACTIONS), term.xreplace(names)
        return [[Rational(world.at(plain, s, a)) for a in world.A] for s in world.S]

    def set(self, element, rows):
        sort = sort_of(element)
        table = {Sort.NUMBER: rows[0][0], Sort.STATES: [row[0] for row in rows]}.get(sort, rows)
        self.rows[element.args[0]][element.args[1]] = nested(table)

    def meet(self, fact):
        """Changes a term, or a bound, so that the fact holds."""
        left, right = fact.args
        if isinstance(fact, Eq) and isinstance(left, Element):
            self.set(left, self.rows_of(right))
        elif isinstance(fact, Eq) and isinstance(right, Backup | Best):  # a greedy policy
            is_best = isinstance(right, Best)
            q = right.args[0] if is_best else ActionValue(*right.args[3].args)
            rows = self.rows_of(q)
            chosen = [[int(a == row.index(max(row))) for a in range(ACTIONS)] for row in rows]
            self.set(left.args[0 if is_best else 4], chosen)
        elif isinstance(fact, Le) and isinstance(left, Norm):
            self.tables[right] = max(self.tables[right], self.rows_of(left)[0][0])
        elif isinstance(fact, Le) and isinstance(left, Element):
            self.set(left, min(self.rows_of(left), self.rows_of(right)))

    @property
    def point(self):
        return self.tables | {x: Listing(0, row, row[0], row[0]) for x, row in self.rows.items()}


def _instances(fact, run, steps):
    """What a hypothesis says of the steps that are run, in the order in which they are."""
    fact = put(fact, run.integers)
    if not isinstance(fact, ForAll):
        return [fact]
    index, body = fact.args
    assert isinstance(body, Implies)
    backwards = isinstance(body.args[1], Eq) and body.args[1].lhs.args[1:] == (index,)
    found = (put(body, {index: Integer(k)}).args for k in range(steps)[:: -1 if backwards else 1])
    return [part for within, then in found if truth(within, {}) for part in And.make_args(then)]


def sampled_run(statement, draw):
    """Whether the conclusion holds; None if the run misses a hypothesis.

    Of a limit of 0 it asks only that the last term is small.
    """
    then = statement.then
    steps = LONG if then.has(Limit) else SHORT
    run = _Run(statement, draw, steps)
    facts = [x for given in statement.given for x in _instances(given, run, steps)]
    for fact in sorted(facts, key=lambda fact: fact.has(Norm)):
        if fact.has(Element):
            run.meet(fact)
    if not all_true(tuple(facts), run.point):
        return None
    if then.has(Limit):
        term, n = then.lhs.args[:2]
        then = Le(put(term, {n: Integer(steps)}), then.rhs + Rational(1, 100), evaluate=False)
    return truth(then, run.point)
