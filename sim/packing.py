"""A world and its Q table, laid out for the compiled loop.

A state is known by the byte offset of its row, which holds its Q values, their maximum, its
greedy and available actions, and its visit counts. Sets of actions are bit masks, or lists in a
wide row, which has more than eight. Row 0 stands for every end, and is worth 0.
A pair's slot in the table of outcomes is at its row's offset plus 16 bytes an action. Where all
pairs cut the random draws at the same few places, as slippery grids do, each stretch between cuts
has a table of slots to itself, and the table can be chosen before the action is known.
Otherwise a pair with up to four outcomes has a fork for its slot: just enough to find the next
state. Each step waits for that, so it is kept small enough to stay in the cache.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim._tabular import ANY_OUTCOMES, FOUR_OUTCOMES, SHARED_CHANCES, WIDE
from sim.errors import MAX_BUDGET
from sim.world import World

MAX_MASKED = 8  # a row with more actions is wide
_OUTCOME = np.dtype([("reward", "f8"), ("after", "u4"), ("upto", "u4")])
_SPAN = np.dtype([("first", "i8"), ("count", "i8")])
_FORK = np.dtype([("tops", "u8"), ("afters", "u8")])
_LAST_DRAW = 2**32 - 1
_CACHE_LINE = 64
# Past the caches, padding each pair to four outcomes no longer pays. A row has at least four slots,
# so below this a row's number fits a fork's 16 bits.
_MAX_PADDED_SLOTS = 2**18


@dataclass(frozen=True, eq=False, kw_only=True)
class Packed:
    actions: int
    width: int
    moves: int
    time_limit: int
    slots: NDArray[Any]
    spans: NDArray[Any] = field(default_factory=lambda: np.zeros(1, _SPAN))  # parts of `outcomes`
    rewards: NDArray[np.float64] = field(default_factory=lambda: np.zeros((1, 1)))  # of each fork
    cuts: Sequence[int] = (_LAST_DRAW,) * 3  # between the tables
    outcomes: NDArray[Any]
    starts: NDArray[Any]
    offered: NDArray[np.uint32]  # the lists of available actions of wide rows
    first_rows: NDArray[Any]


def row_type(actions: int) -> np.dtype[Any]:
    wide = actions > MAX_MASKED
    width = actions + -actions % (4 if wide else 2)  # whole vectors
    fields: list[tuple[Any, ...]] = [("q", "f8", width), ("best", "f8"), ("choices", "u4", 2)]
    if wide:
        fields += [("rival", "f8"), ("offered", "u8"), ("greedy", "u4", width)]
    fields.append(("visits", "u4", width))
    dense = np.dtype(fields)
    size = -(-max(dense.itemsize, _OUTCOME.itemsize * width) // 32) * 32
    return np.dtype([*dense.descr, ("padding", "u1", (size - dense.itemsize,))])


def pack(world: World, first_q: NDArray[np.float64], *, exploring_starts: bool) -> Packed:
    row = row_type(world.actions)
    width = row["q"].shape[0] if world.actions <= MAX_MASKED else WIDE
    counts = np.diff(world.offsets)
    ends = (world.next_state < 0) | world.terminal[world.next_state]
    outcomes = np.empty(len(world.reward), _OUTCOME)
    outcomes["reward"] = world.reward
    outcomes["after"] = np.where(ends, 0, (world.next_state + 1) * row.itemsize)
    outcomes["upto"] = _upto(world.probability, world.offsets[:-1], counts)

    states = np.flatnonzero(~world.terminal if exploring_starts else world.start)
    starts = np.zeros(len(states), _OUTCOME)
    starts["after"] = (states + 1) * row.itemsize
    starts["upto"] = _upto(world.start[states], np.array([0]), np.array([len(states)]))

    rows = np.zeros(world.states + 1, row)
    rows["q"] = -np.inf
    rows["q"][1:, : world.actions] = first_q
    rows["best"][1:] = first_q.max(axis=1)
    greedy = first_q == rows["best"][1:, None]
    weights = np.ones(world.actions, np.int64) if width == WIDE else 2 ** np.arange(world.actions)
    rows["choices"][1:, 0] = greedy @ weights
    rows["choices"][1:, 1] = world.available @ weights
    offered = np.arange(world.actions, dtype=np.uint32)  # one list serves every full row
    if width == WIDE:
        rows["rival"][1:] = np.where(greedy, -np.inf, first_q).max(axis=1)
        rows["greedy"][1:, : world.actions] = _members_first(greedy)
        partial = np.flatnonzero(~world.available.all(axis=1))
        rows["offered"][partial + 1] = world.actions * np.arange(1, len(partial) + 1)
        offered = np.append(offered, _members_first(world.available[partial]))
    return Packed(
        actions=world.actions,
        width=int(width),
        time_limit=world.time_limit or 4 * MAX_BUDGET,
        outcomes=outcomes,
        starts=starts,
        offered=offered,
        first_rows=rows,
        **_tables(world, outcomes, counts, row.itemsize),
    )


def fresh_rows(packed: Packed, lanes: int) -> NDArray[Any]:
    """Rows as (states + 1, lanes): the lanes' copies of one state lie side by side."""
    rows = _aligned((len(packed.first_rows), lanes), packed.first_rows.dtype)
    whole_row = np.dtype((np.void, rows.itemsize))  # which is copied faster than field by field
    rows.view(whole_row)[:] = packed.first_rows.view(whole_row)[:, None]
    return rows


def _members_first(sets: NDArray[np.bool_]) -> NDArray[np.uint32]:
    return np.argsort(~sets, axis=1, kind="stable").astype(np.uint32)


def _aligned(shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    memory = np.zeros(shape[0] * shape[1] * dtype.itemsize + _CACHE_LINE, np.uint8)
    skip = -memory.ctypes.data % _CACHE_LINE
    return memory[skip : skip - _CACHE_LINE].view(dtype).reshape(shape)


def _upto(
    probability: NDArray[np.float64], firsts: NDArray[np.int64], counts: NDArray[np.int64]
) -> NDArray[np.uint32]:
    """The last 32-bit draw below each running total. Each distribution is summed on its own."""
    running = probability.copy()
    for count in np.flatnonzero(np.bincount(counts)[2:]) + 2:
        places = firsts[counts == count] + np.arange(count)[:, None]
        running[places] = probability[places].cumsum(axis=0)
    upto = np.asarray(np.clip(np.ceil(running * 2**32) - 1, 0, _LAST_DRAW), np.uint32)
    upto[(firsts + counts - 1)[counts > 0]] = _LAST_DRAW
    return upto


def _tables(
    world: World, outcomes: NDArray[Any], counts: NDArray[np.int64], row_bytes: int
) -> dict[str, Any]:
    """The fields of `Packed` that depend on the layout."""
    pairs, per_row = np.flatnonzero(counts), row_bytes // _OUTCOME.itemsize
    places = (pairs // world.actions + 1) * per_row + pairs % world.actions
    size, firsts, counts = (world.states + 1) * per_row, world.offsets[pairs], counts[pairs]
    tops = np.unique_counts(outcomes["upto"]).values[:5].tolist()  # `np.unique` is far slower.
    if len(tops) == 1 or (len(tops) <= 4 and size <= _MAX_PADDED_SLOTS):
        tables = _aligned((len(tops), size), _OUTCOME)
        for table, top in zip(tables, tops, strict=True):
            table[places] = outcomes[firsts + np.add.reduceat(outcomes["upto"] < top, firsts)]
        return {"moves": SHARED_CHANCES, "slots": tables, "cuts": [*tops, *[_LAST_DRAW] * 2][:3]}
    spans = np.zeros(size, _SPAN)
    spans["first"][places], spans["count"][places] = firsts, counts
    if counts.max() > 4 or size > _MAX_PADDED_SLOTS:
        return {"moves": ANY_OUTCOMES, "slots": spans, "spans": spans}
    forks, rewards = _aligned((1, size), _FORK)[0], np.zeros((size, int(counts.max())))
    # A fork's unused places stay zero: no draw is past the last outcome.
    leading, afters = np.zeros((2, len(places)), np.uint64)
    for nth in range(counts.max()):
        outcome = outcomes.take(firsts + np.minimum(nth, counts - 1))
        leading |= (outcome["upto"] >> 17 | 0x8000).astype(np.uint64) << 16 * nth
        afters |= (outcome["after"] // row_bytes).astype(np.uint64) << 16 * nth
        rewards[:, nth][places] = outcome["reward"]
    forks["tops"][places], forks["afters"][places] = leading, afters
    return {"moves": FOUR_OUTCOMES, "slots": forks, "spans": spans, "rewards": rewards}
