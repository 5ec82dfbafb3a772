"""Whether episodes are sure to end, which a budget in episodes needs."""

import numpy as np

from sim.world import END, World


def endless_state(world: World, *, explores: bool, starts_anywhere: bool) -> int | None:
    """A reachable state from which an episode may go on for ever, or None if there is none.

    An agent that explores takes every action sooner or later, so one action that may lead on
    towards an end is enough. A purely greedy agent may keep to any one action, so all must.
    """
    if world.time_limit is not None:
        return None
    ends = _ending_states(world, explores)
    offsets, next_state = world.offsets[:: world.actions].tolist(), world.next_state.tolist()
    frontier: list[int] = np.flatnonzero(
        ~world.terminal if starts_anywhere else world.start
    ).tolist()
    seen = {END, *frontier}
    for state in frontier:
        if state not in ends:
            return state
        for to in next_state[offsets[state] : offsets[state + 1]]:
            if to not in seen:
                seen.add(to)
                frontier.append(to)
    return None


def _ending_states(world: World, explores: bool) -> set[int]:
    """The states from which an end has positive probability, found backwards from the ends."""
    pairs = np.repeat(np.arange(world.states * world.actions), np.diff(world.offsets))
    leading_to: dict[int, list[int]] = {}
    for pair, to in zip(pairs.tolist(), world.next_state.tolist(), strict=True):
        leading_to.setdefault(to, []).append(pair)
    needed = (~world.terminal if explores else world.available.sum(axis=1)).astype(int).tolist()
    ending: list[int] = [END, *np.flatnonzero(world.terminal).tolist()]
    counted = set()
    for to in ending:
        for pair in leading_to.get(to, ()):
            if pair not in counted:
                counted.add(pair)
                state = pair // world.actions
                needed[state] -= 1
                if needed[state] == 0:
                    ending.append(state)
    return set(ending)
