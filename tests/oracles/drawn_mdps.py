"""Strategies for small MDPs in fractions, and for terms about them."""

from functools import cache

from hypothesis import strategies as st
from sympy import Abs, Add, Integer, Max, Mul, Rational, Symbol, Tuple

from theory.bellman import (
    MDP,
    ActionValues,
    Distribution,
    Policy,
    Values,
    best,
    dobrushin,
    greedy,
    inf,
    mean,
    mix,
    norm,
    span,
    sup,
    tilt,
    tv,
    under,
)
from theory.proof.mdp_terms import EpisodicKernel, Sort, sort_of
from theory.proof.terms import Listing, Sequence

g, c, n = Symbol("gamma", real=True), Symbol("c", real=True), Symbol("n", integer=True)
M, E = MDP("M"), MDP("E", episodic=True)
v, w, q = Values("v"), Values("w"), ActionValues("q")
pi, new, mu, nu = Policy("pi"), Policy("new"), Distribution("mu"), Distribution("nu")
VARIABLES = (g, c, n, v, w, q, pi, new, mu, nu, *Tuple(M.V(g), E.V(g)).free_symbols - {g})
DOMAIN = (g >= 0, g < 1, n >= 0)

_BELOW_ONE = [Rational(x) for x in ("1/2", "9/10", "1/3", "0", "3/4", "99/100")]
_UNIT = [Rational(x) for x in ("0", "1", "1/2", "1/5", "2/3")]
_SIGNED = [*_UNIT, *(Rational(x) for x in ("-1", "-1/3", "-4", "7/2", "10"))]


@st.composite
def points(draw, variables):
    """A value for each variable, and the numbers of states and actions.

    Half the time functions and sequences stay in [0, 1], as many hypotheses ask. Hypothesis draws
    only the sizes and a seed, since the many entries of a table would be slow to draw.
    """
    states, actions = draw(st.sampled_from([2, 3, 1])), draw(st.sampled_from([2, 3, 1]))
    random = draw(st.randoms(use_true_random=True))
    entries = random.choice([_UNIT, _SIGNED])

    def numbers(size):
        return Tuple(*random.choices(entries, k=size))

    def chances(size):
        weights = random.choices([0, 0, 1, 3], k=size)
        weights[random.randrange(size)] += 1
        return Tuple(*(Rational(weight, sum(weights)) for weight in weights))

    def value(x):
        if isinstance(x, Sequence):
            return Listing(0, numbers(8), *numbers(2))
        match sort_of(x):
            case Sort.STATES:
                return numbers(states)
            case Sort.PAIRS:
                return Tuple(*(numbers(actions) for _ in range(states)))
            case Sort.DISTRIBUTION:
                return chances(states)
            case Sort.POLICY:
                return Tuple(*(chances(actions) for _ in range(states)))
            case Sort.KERNEL:
                rows = [[chances(states) for _ in range(actions)] for _ in range(states)]
                if isinstance(x, EpisodicKernel):
                    rows[-1] = [Tuple(*[0] * (states - 1), 1)] * actions
                return Tuple(*(Tuple(*row) for row in rows))
        if x.is_integer:
            return Integer(random.randrange(7))
        return random.choice(_BELOW_ONE if x.name.startswith(("gamma", "lambda")) else entries)

    return {x: value(x) for x in sorted(variables, key=str)}, states, actions


def _combined(parts):
    heads = st.sampled_from([Add, Mul, Max])
    return st.one_of(
        st.builds(lambda head, x, y: head(x, y, evaluate=False), heads, parts, parts),
        st.builds(lambda x: Abs(x, evaluate=False), parts),
        st.builds(lambda x: 1 / (1 + x**2), parts),
    )


@cache
def mdps(depth):
    plain = st.sampled_from([M, E])
    if depth == 0:
        return plain
    other_reward = st.builds(MDP.but, plain, terms(Sort.PAIRS, depth - 1))
    return plain | other_reward | st.builds(MDP.restarting, plain, st.just(g), st.just(mu))


@cache
def policies(depth):
    plain = st.sampled_from([pi, new])
    if depth == 0:
        return plain
    return st.one_of(
        plain,
        st.builds(greedy, terms(Sort.PAIRS, depth - 1)),
        st.builds(MDP.greedy, mdps(0), st.just(g), terms(Sort.STATES, depth - 1)),
        st.builds(MDP.optimal, mdps(depth - 1), st.just(g)),
        st.builds(mix, st.just(g), policies(depth - 1), policies(depth - 1)),
        st.builds(tilt, policies(depth - 1), weights(Sort.PAIRS, depth - 1)),
    )


def weights(sort, depth):
    return terms(sort, depth).map(lambda x: 1 + x**2)


@cache
def distributions(depth):
    plain = st.sampled_from([mu, nu])
    if depth == 0:
        return plain
    mdp, start, policy = mdps(depth - 1), distributions(depth - 1), policies(depth - 1)
    return st.one_of(
        plain,
        st.builds(MDP.step, mdp, start, policy),
        st.builds(MDP.occupancy, mdp, st.just(g), start, policy),
        st.builds(mix, st.just(g), start, start),
        st.builds(tilt, start, weights(Sort.STATES, depth - 1)),
    )


@cache
def terms(sort, depth):
    """Terms of at most this sort, which are defined wherever `DOMAIN` holds."""
    leaves = {Sort.NUMBER: [c, g, Integer(-2)], Sort.STATES: [v, w], Sort.PAIRS: [q, M.r, E.r, v]}
    if depth == 0:
        return st.sampled_from(leaves[sort])
    numbers, states, pairs = (terms(one, depth - 1) for one in leaves)
    mdp, policy, discount = mdps(depth - 1), policies(depth - 1), st.just(g)
    if sort is Sort.NUMBER:
        return st.one_of(
            *(st.builds(summary, pairs) for summary in (sup, inf, norm, span)),
            st.builds(mean, distributions(depth - 1), states),
            st.builds(dobrushin, mdp),
            *(st.builds(tv, one, one) for one in (mdp, policy, distributions(depth - 1))),
            _combined(numbers),
        )
    if sort is Sort.STATES:
        times = st.sampled_from([1, 2, 4, n])
        return st.one_of(
            st.builds(under, policy, pairs),
            st.builds(best, pairs),
            st.builds(MDP.V, mdp, discount, st.none() | policy),
            st.builds(MDP.T, mdp, discount | numbers, states, st.none() | policy, times),
            _combined(states | numbers),
        )
    return st.one_of(
        st.builds(MDP.P, mdp, states),
        st.builds(MDP.T, mdp, discount, pairs, st.none() | policy),
        *(st.builds(one, mdp, discount, st.none() | policy) for one in (MDP.Q, MDP.A)),
        _combined(pairs | states),
    )
