"""Tables 1 to 4, rerun over many seeds. A printed table is judged as one random draw."""

from collections.abc import Mapping, Sequence

import numpy as np

from theory import claim
from theory.claims.verdict import Evidence, Verdict, decided
from theory.display.exhibits import Table
from theory.exact.numbers import format_fraction
from theory.learner import sim
from theory.ledger.lin2022 import PAPER, printed
from theory.mdp.model.sparse import Floats
from theory.treasure import models
from theory.treasure.models import DOWN, RIGHT

TABLE_1_SEEDS, TABLE_2_SEEDS, TABLE_3_SEEDS, TABLE_4_SEEDS = 64, 1000, 10, 64
SIGNIFICANCE = 0.01
# Half of the last place that each table prints.
TABLE_2_ROUNDING, TABLE_4_ROUNDING = 5e-6, 5e-4

_CELLS = models.cells(printed.N)
_Q_CAPTION = "Q(s, right). The state [x,y] is reached by x moves right and y down"


def _train_q_table(*, episodes: int, seeds: int) -> Floats:
    world = sim.treasure.episodic(printed.N, printed.R_MAX)
    return printed.train(world, [float(printed.TABLE_GAMMA)], seeds, episodes=episodes).q.squeeze(0)


def _runs_on_path(q: Floats, action: int) -> int:
    """How many seeds' greedy paths take `action` throughout. A tie on the way counts as no."""
    across = 1 - action
    path = [state for state, cell in enumerate(_CELLS) if cell[across] == 0]
    return int((q[:, path, action] > q[:, path, across]).all(axis=1).sum())


def _chance_of_as_many_surprises(shares: Sequence[float]) -> float:
    """`shares` are each cell's chances of its printed path. A surprise is the rarer outcome."""
    distribution = np.ones(1)
    for share in shares:
        rare = min(share, 1 - share)
        distribution = np.convolve(distribution, [1 - rare, rare])
    return float(distribution[sum(share < 0.5 for share in shares) :].sum())


def _check_paths(switches: Mapping[str, float], *, episodes: int, seeds: int) -> Verdict:
    counts: dict[tuple[str, float], int] = {}
    shown: dict[tuple[str, float], str] = {}
    for name, r_max in printed.REWARDS.items():
        world = sim.treasure.episodic(printed.N, r_max)
        learned = printed.train(world, printed.GAMMAS, seeds, episodes=episodes).q
        for gamma, q in zip(printed.GAMMAS, learned, strict=True):
            action = RIGHT if gamma >= switches[name] else DOWN
            counts[name, gamma] = _runs_on_path(q, action)
            shown[name, gamma] = f"{models.ACTIONS[action]}: {counts[name, gamma]}/{seeds}"
    chance = _chance_of_as_many_surprises([count / seeds for count in counts.values()])
    rarest = min(counts, key=counts.__getitem__)
    plausible = counts[rarest] > 0 and chance >= SIGNIFICANCE

    summary = (
        f"Of the {len(counts)} printed paths, {sum(c == seeds for c in counts.values())} came out "
        f"on all {seeds} seeds and {sum(c == 0 for c in counts.values())} on none."
    )
    if 0 < counts[rarest] < seeds:
        summary += (
            f" The rarest came out on {counts[rarest]}. A table at least this unusual has "
            f"probability about {chance:.2f}; the test rejects below {SIGNIFICANCE}."
        )
    table = Table(
        "The printed path, and the share of our runs that learned it",
        ("γ", *(f"R_max = {name}" for name in switches)),
        tuple((str(g), *(shown[name, g] for name in switches)) for g in printed.GAMMAS),
    )
    found = {"r_max": rarest[0], "gamma": str(rarest[1]), "runs on the path": shown[rarest]}
    return decided(Evidence.MEASURED, summary, None if plausible else found, table)


def _check_table2() -> Verdict:
    q = _train_q_table(episodes=printed.SHORT_TRAINING, seeds=TABLE_2_SEEDS)
    low, median, high = np.quantile(q, [0, 0.5, 1], axis=0)
    rows, outside = [], {}
    for state, (x, y) in enumerate(_CELLS):
        for action, entry in ((RIGHT, printed.TABLE_2[state]), (DOWN, "0")):
            least, most = low[state, action], high[state, action]
            span = f"{least:.5f} to {most:.5f}"
            if not least - TABLE_2_ROUNDING <= float(entry) <= most + TABLE_2_ROUNDING:
                outside[f"Q([{x},{y}], {action})"] = f"printed {entry}; our runs gave {span}"
            if action == RIGHT:
                rows.append((f"[{x},{y}]", entry, f"{median[state, action]:.5f}", span))
    summary = f"{low.size - len(outside)} of the {low.size} printed values lie within the range of "
    summary += f"our {TABLE_2_SEEDS:,} runs."
    header = ("State", "Printed", "Our median", "Our range")
    table = Table(f"Table 2: {_Q_CAPTION}", header, tuple(rows))
    return decided(Evidence.MEASURED, summary, outside, table)


def _check_table4() -> Verdict:
    q = _train_q_table(episodes=printed.LONG_TRAINING, seeds=TABLE_4_SEEDS)
    errors = np.abs(q - [(float(entry), 0) for entry in printed.TABLE_4])
    matching = int((errors <= TABLE_4_ROUNDING).all(axis=(1, 2)).sum())
    median = np.median(q, axis=0)
    exact = models.episodic_q(printed.N, printed.R_MAX, printed.TABLE_GAMMA)
    rows = tuple(
        (f"[{x},{y}]", entry, f"{ours[RIGHT]:.6f}", format_fraction(best[RIGHT]))
        for (x, y), entry, ours, best in zip(_CELLS, printed.TABLE_4, median, exact, strict=True)
    )
    worst = np.unravel_index(np.median(errors, axis=0).argmax(), median.shape)
    found = {"state": rows[worst[0]][0], "action": str(worst[1]), "our median": str(median[worst])}
    return decided(
        Evidence.MEASURED,
        f"{matching} of {TABLE_4_SEEDS} runs give every printed value to three decimals. The "
        f"largest difference in any run is {errors.max():.1e}.",
        None if 2 * matching > TABLE_4_SEEDS else found,
        Table(f"Table 4: {_Q_CAPTION}", ("State", "Printed", "Our median", "Closed form"), rows),
    )


CLAIMS = (
    claim(
        "lin2022/table1",
        title="Table 1: paths after 20,000 episodes",
        source=PAPER,
        statement="Table 1 is a plausible draw of the greedy paths after 20,000 episodes.",
        check=lambda: _check_paths(
            printed.TABLE_1, episodes=printed.SHORT_TRAINING, seeds=TABLE_1_SEEDS
        ),
        note="Training is incomplete here, as the paper says, so some cells depend on the seed.",
    ),
    claim(
        "lin2022/table2",
        title="Table 2: action values after 20,000 episodes",
        source=PAPER,
        statement="Table 2 is a plausible draw of Q after 20,000 episodes at R_max = 20, γ = 0.6.",
        check=_check_table2,
    ),
    claim(
        "lin2022/table3",
        title="Table 3: paths after 100,000 episodes",
        source=PAPER,
        statement="Table 3 gives the greedy paths after 100,000 episodes.",
        check=lambda: _check_paths(
            printed.TABLE_3, episodes=printed.LONG_TRAINING, seeds=TABLE_3_SEEDS
        ),
    ),
    claim(
        "lin2022/table4",
        title="Table 4: action values after 100,000 episodes",
        source=PAPER,
        statement="Table 4 gives Q after 100,000 episodes at R_max = 20, γ = 0.6.",
        check=_check_table4,
        note="A last move right costs 1 in these runs; see lin2022/eq04-vs-table4.",
    ),
)
