"""What follows from where pairs may lead, whatever the chances. All of it is exact."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components, dijkstra

from theory.mdp.floats._kernels import visit
from theory.mdp.floats.table import Table, distinct_pairs
from theory.mdp.model import Model
from theory.mdp.model.sparse import END, Flags, Indices


def visited(
    model: Model, pairs: Indices | Flags | None = None, until: Flags | None = None
) -> Flags:
    """The states in which play from the start can find itself, using these pairs or any.

    With `until`, the search stops once it has found one of those states.
    """
    whole, seen = model.sparse, model.may_start.copy()
    allowed = np.zeros(len(whole.state), bool)
    allowed[slice(None) if pairs is None else pairs] = True
    columns = whole.first_pair, whole.first_outcome, whole.next_state
    first_pair, first_outcome, onward = (np.ascontiguousarray(c, np.int64) for c in columns)
    visit(first_pair, first_outcome, onward, allowed, seen, until)
    return seen


def acting(model: Model, pairs: Indices | None = None) -> Flags:
    """The `visited` states that are not terminal."""
    return np.asarray(visited(model, pairs) & (np.diff(model.sparse.first_pair) > 0))


def reachable_table(model: Model) -> Table:
    """The states in which some policy acts, with one pair of each set of twins."""
    return Table.on(model, distinct_pairs(model), acting(model))


def is_deterministic(model: Model) -> bool:
    """Whether each action that can be reached has one next state. Its reward may be random."""
    table = model.sparse
    onward, firsts = table.next_state, table.first_outcome[:-1]
    branching = np.minimum.reduceat(onward, firsts) < np.maximum.reduceat(onward, firsts)
    return not acting(model)[table.state[branching]].any()


def parts(table: Table) -> list[Indices]:
    """The pairs, in groups that no transition joins."""
    count, label = connected_components(table.links, connection="weak")
    order = np.argsort(label[table.state], kind="stable")
    return np.split(order, np.bincount(label[table.state]).cumsum())[:count]


def reachable(table: Table, pairs: Indices | Flags, states: Indices) -> Flags:
    """The states that play with these pairs can reach from `states`, which are among them."""
    return _search(table.size, *moves(table, pairs), states)


def leading_to(table: Table, pairs: Indices | Flags, states: Indices) -> Flags:
    """The states from which play with these pairs can reach one of `states`."""
    sources, targets = moves(table, pairs)
    return _search(table.size, targets, sources, states)


def can_end(table: Table, pairs: Indices) -> Flags:
    return leading_to(table, pairs, table.state[pairs[table.ends[pairs]]])


def may_take(
    table: Table, pairs: Flags, *, every: bool, steps: int | None, or_last: bool = False
) -> Flags:
    """The states from which some policy, or `every` one, has a chance of taking one of the pairs.

    That is within so many `steps`. With `or_last`, it counts too if play lasts for all of them.
    """
    found = np.full(table.size, or_last)
    combine = np.logical_and if every else np.logical_or
    for _ in range(table.size if steps is None else steps):
        before = found
        found = combine.reduceat(pairs | table.may_enter(found), table.first_pair[:-1])
        if np.array_equal(found, before):
            break
    return found


def towards(table: Table, pairs: Flags) -> Indices:
    """A policy that heads for one of the pairs, and takes it. Where it cannot, it is greedy."""
    greedy = table.best(table.reward)
    if not (pairs.any() and table.has_choices):
        return greedy
    sources, targets = moves(table, np.ones(len(pairs), bool))
    goals = np.unique(table.state[pairs])
    backwards = _matrix(table.size, targets, sources)
    steps = dijkstra(backwards, indices=goals, unweighted=True, min_only=True)
    nearer = np.append(steps, np.inf)[table.target] < steps[table.state[table.owner]]
    heading = pairs | (table.summed(nearer) > 0)
    # Of the pairs that may come nearer, the one that is expected to come nearest is quickest.
    nearness = table.expected(table.size - np.minimum(steps, table.size))
    best = table.best(np.where(pairs, np.inf, np.where(heading, nearness, -np.inf)))
    return np.where(heading[best], best, greedy)


def components(table: Table, pairs: Indices | Flags) -> Indices:
    """Labels the states by their strongly connected components, from 0 up."""
    graph = _matrix(table.size, *moves(table, pairs))
    graph.sum_duplicates()  # SciPy's search needs each edge once.
    return np.asarray(connected_components(graph, connection="strong")[1], np.int64)


def end_components(table: Table, pairs: Flags) -> tuple[Flags, Indices]:
    """Those of the pairs that play among them can take again and again for ever, and a label
    for each state, which those of one maximal end component share.

    Each pair that may leave its strongly connected component is dropped, until none does.
    """
    pairs, label = pairs & ~table.ends, np.arange(table.size)
    while pairs.any():
        # A state with no pair left dooms those that lead to it and have no other choice.
        counts = np.bincount(table.state[pairs], minlength=table.size)
        if not counts.all():
            forced = pairs & (counts[table.state] == 1)
            pairs = pairs & ~table.may_enter(leading_to(table, forced, np.flatnonzero(counts == 0)))
        label = components(table, pairs) if pairs.any() else np.arange(table.size)
        crossing = np.append(label, END)[table.target] != label[table.state[table.owner]]
        leaving = pairs & (table.summed(crossing) > 0)
        if not leaving.any():
            break
        pairs = pairs & ~leaving
    return pairs, label if pairs.any() else np.arange(table.size)


def surely_ending(table: Table, pairs: Flags) -> Flags:
    """Those of the pairs after which some policy among them is sure to end."""
    while (risky := pairs & table.may_enter(~can_end(table, np.flatnonzero(pairs)))).any():
        pairs = pairs & ~risky
    return pairs


def marked(table: Table, pairs: Indices | Flags) -> Flags:
    mask = np.zeros(len(table.state), bool)
    mask[pairs] = True
    return mask


def moves(table: Table, pairs: Indices | Flags) -> tuple[Indices, Indices]:
    """The state that each outcome of the pairs leaves, and the one that it enters, if any."""
    kept = marked(table, pairs)[table.owner] & (table.target < table.size)
    return table.state[table.owner[kept]], table.target[kept]


def _matrix(size: int, sources: Indices, targets: Indices) -> csr_array:
    firsts = np.append(0, np.cumsum(np.bincount(sources, minlength=size))).astype(np.int32)
    columns = targets[np.argsort(sources, kind="stable")].astype(np.int32)
    return csr_array((np.ones(len(columns)), columns, firsts), (size, size))


def _search(size: int, sources: Indices, targets: Indices, starts: Indices) -> Flags:
    found = np.zeros(size + 1, bool)
    if len(starts):  # One more node leads to them all.
        edges = np.append(sources, np.full(len(starts), size)), np.append(targets, starts)
        graph = _matrix(size + 1, *edges)
        found[breadth_first_order(graph, size, return_predecessors=False)] = True
    return found[:size]
