"""Where play goes: how its episodes end, its likeliest route, and how often it is in each state.

The chances of the endings have proved bounds, over every way to break ties. For the route and the
visits, ties are broken at random.
"""

from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import gmres

from theory.mdp.floats.linear import Equations, method_for, topological_order
from theory.mdp.floats.table import UNDERFLOW, outcomes_of
from theory.mdp.model.sparse import END, ROUNDING, Floats
from theory.mdp.play.behaviours import Play
from theory.mdp.play.figures import ANY_CHANCE, Bounds, Range, as_range, narrowed
from theory.mdp.play.sub_mdp import backward

OTHER_EXITS = "(others)"
_NEARLY_ONE = 1 - 1e-10  # It keeps the visits of endless play finite.
_ALIKE = 0.05  # the most that the endings' chances, or the share of the return, may then differ


class Outlook:
    """An *exit* is the state in which an episode ends, or its symbol in a grid."""

    def __init__(self, play: Play) -> None:
        self.play, self.model, whole = play, play.model, play.model.sparse
        self._outcomes, owner = outcomes_of(self.model, play.pairs)
        self._source = whole.state[play.pairs][owner]
        share = 1 / np.bincount(whole.state[play.pairs])[self._source]
        self._chance = share * whole.probability[self._outcomes]
        arrives = whole.arrives[self._outcomes]
        self._target = np.where(arrives == END, self._source, arrives)
        self._ends = whole.ends[self._outcomes] | (np.diff(whole.first_pair) == 0)[self._target]
        self._start = np.zeros(len(whole))
        self._start[list(self.model.start)] = list(map(float, self.model.start.values()))
        groups = self.model.groups
        symbols = {state: name for name in groups if len(name) == 1 for state in groups[name]}
        self.exits: dict[str, list[int]] = {}
        for state in np.unique(self._target[self._ends]).tolist():
            self.exits.setdefault(symbols.get(state, self.model.states[state]), []).append(state)

    @cached_property
    def _step(self) -> csr_array:
        on, size = ~self._ends, len(self._start)
        return csr_array((self._chance[on], (self._source[on], self._target[on])), (size, size))

    def _solve(self, step: csr_array, gamma: float, right: Floats) -> Floats:
        """Proposes x = right + γ·step·x, where the rows of `step` need not be chances."""
        if (method := method_for(step)) != "iterative":
            return Equations(step, gamma, method, topological_order(step)).solve(right)
        matrix = eye_array(len(right)) - gamma * step
        return np.asarray(gmres(matrix, right, rtol=1e-13, restart=50, maxiter=10)[0])

    @cached_property
    def visits(self) -> Floats:
        """About how many steps of an episode are taken in each state. It has no bound."""
        back, limit = csr_array(self._step.T), self.model.time_limit
        if limit is None:
            return np.fmax(self._solve(back, _NEARLY_ONE, self._start), 0)
        return backward(lambda visits: self._start + back @ visits, 0 * self._start, limit)

    @np.errstate(all="ignore")
    def occupancy(self, gamma: Fraction) -> tuple[Floats, float]:
        """The discounted visits d with no time limit, and a bound on the sum of their errors.

        That is the residual of d = start + γPᵀd, times a bound H ≥ 1 + γPH on the discounted steps.
        """
        step, discount = self._step, float(gamma)
        found = np.nan_to_num(self._solve(csr_array(step.T), discount, self._start))
        terms = max(np.bincount(self._source).max(), np.bincount(self._target).max())
        slack = 2 * ((terms + 16) * ROUNDING + self.model.sparse.relative_error)
        residual = np.abs(self._start + discount * (step.T @ found) - found).sum()
        residual += slack * (1 + 2 * np.abs(found).sum()) + UNDERFLOW
        steps = 2 * np.abs(self._solve(step, discount, np.ones(len(found))))
        covered = ((1 + discount * (step @ steps)) * (1 + slack) <= steps).all()
        return found, float(1.01 * residual * steps.max()) if covered else np.inf

    @cached_property
    def _rough_endings(self) -> dict[str, float]:
        """The likeliest first. Rounding keeps equal ones in the model's order."""
        if not self.exits:
            return {}
        flow = self.visits[self._source] * self._chance * self._ends
        by_state = np.bincount(self._target, flow)
        chances = {name: round(by_state[states].sum(), 8) for name, states in self.exits.items()}
        return dict(sorted(chances.items(), key=lambda ending: -ending[1]))

    def endings(self, most: int = 20) -> dict[str, Range]:
        """The chance of each exit, within the time limit if any. Past `most`, the rest are one."""
        exits = [(name, self.exits[name]) for name in self._rough_endings]
        if len(exits) > most:
            exits[most - 1 :] = [(OTHER_EXITS, [s for _, rest in exits[most - 1 :] for s in rest])]
        chances = {}
        for name, states in exits:
            hits = np.zeros(len(self.model.sparse.ends), bool)
            hits[self._outcomes] = self._ends & np.isin(self._target, states)
            chances[name] = self.play.sub_mdp(self.model.time_limit, hits).chance_range()
        return {name: chance for name, chance in chances.items() if chance.high}

    @cached_property
    def unfinished(self) -> Range:
        """The chance that time runs out or, with no limit, that play never ends; to 10⁻⁷."""
        ending = self.play.sub_mdp(self.model.time_limit, "end")
        ends = narrowed(ending.figure(1), ending.figure(-1))
        rest = (Bounds(1 - Fraction(high), 1 - Fraction(low)) for low, high in ends)
        return as_range(*rest, size=1) or ANY_CHANCE

    @cached_property
    def route(self) -> tuple[int, ...]:
        """The likeliest states from the one start to the likeliest exit, as far as floats tell.

        It is empty with several starts, or if not ending is likelier than any exit.
        """
        chances, size = self._rough_endings, len(self._start)
        unfinished = 1 - sum(chances.values())
        if len(self.model.start) > 1 or max(chances.values(), default=0) < unfinished:
            return ()
        # Node size + s is the end in s. Whole lengths make equally likely routes tie exactly.
        places = self._target + size * self._ends, self._source
        into = csr_array((self._chance, places), (2 * size, 2 * size))
        into.data = 1 + np.rint(-1e6 * np.log(np.clip(into.data, UNDERFLOW, 1)))
        distance = dijkstra(into.T, indices=next(iter(self.model.start)))
        nodes = [min((size + s for s in self.exits[next(iter(chances))]), key=distance.item)]
        while distance[nodes[-1]]:
            edges = slice(*into.indptr[nodes[-1] : nodes[-1] + 2])
            before = into.indices[edges]
            nodes.append(int(before[np.argmin(distance[before] + into.data[edges])]))
        route = [node % size for node in reversed(nodes)]
        return tuple(route[:-1] if route[-1] == route[-2] else route)

    @np.errstate(all="ignore")
    def resembles(self, other: "Outlook") -> bool:
        """Whether the two have nearly the same endings and return."""
        ours, theirs = self._rough_endings, other._rough_endings
        if not (ours and theirs):
            return False
        moved = [ours.get(name, 0) - theirs.get(name, 0) for name in ours | theirs]
        rewards = self.model.sparse.outcome_rewards()
        earned = [(o.visits[o._source] * o._chance) @ rewards[o._outcomes] for o in (self, other)]
        near = abs(earned[0] - earned[1]) <= _ALIKE * max(map(abs, earned))
        return bool(near and (sum(map(abs, moved)) + abs(sum(moved))) / 2 <= _ALIKE)
