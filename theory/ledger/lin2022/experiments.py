"""The paper's experiments, rerun over many seeds: Tables 1 to 4, each judged as one random draw,
and Section 6.2, on how the discount sets the speed of learning in the continuing model."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from theory.claims.verdict import Evidence, Outcome, Verdict, decided
from theory.display.exhibits import Curve, Plot, Table
from theory.learner import sim
from theory.ledger.lin2022 import computed, printed
from theory.mdp.model.sparse import Floats
from theory.run_options import current_seeds
from theory.seeds import good_from, sign_test
from theory.treasure import models
from theory.treasure.models import DOWN, RIGHT

TABLE_1_SEEDS, TABLE_2_SEEDS, TABLE_3_SEEDS, TABLE_4_SEEDS = 64, 1000, 10, 64
TABLE_SIGNIFICANCE = 0.01
# Half of the last place that each table prints.
TABLE_2_ROUNDING, TABLE_4_ROUNDING = 5e-6, 5e-4

# For Section 6.2.
SEEDS = 48
SIGNIFICANCE = 0.001
SMALL_ERROR = 1e-6
SMALLEST_GAMMA = 0.568  # the least feasible discount with three decimals
RACE_STEPS = 200_000
CHECKPOINTS = 200

_CELLS = models.cells(printed.N)


def _train(world: "sim.World", gammas: Sequence[float], seeds: int, **settings: Any) -> "sim.Runs":
    """Runs of the learner at the paper's α and ε."""
    settings |= {"alpha": printed.ALPHA, "epsilon": printed.EPSILON}
    return sim.learn(world, gammas=gammas, seeds=current_seeds(seeds), **settings)


def _train_q_table(*, episodes: int, seeds: int) -> Floats:
    world = sim.treasure.episodic(printed.N, printed.R_MAX)
    return _train(world, [float(printed.TABLE_GAMMA)], seeds, episodes=episodes).q.squeeze(0)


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
        learned = _train(world, printed.GAMMAS, seeds, episodes=episodes).q
        for gamma, q in zip(printed.GAMMAS, learned, strict=True):
            action = RIGHT if gamma >= switches[name] else DOWN
            counts[name, gamma] = _runs_on_path(q, action)
            shown[name, gamma] = f"{models.ACTIONS[action]}: {counts[name, gamma]}/{seeds}"
    chance = _chance_of_as_many_surprises([count / seeds for count in counts.values()])
    rarest = min(counts, key=counts.__getitem__)
    plausible = counts[rarest] > 0 and chance >= TABLE_SIGNIFICANCE

    summary = (
        f"Of the {len(counts)} printed paths, {sum(c == seeds for c in counts.values())} came out "
        f"on all {seeds} seeds and {sum(c == 0 for c in counts.values())} on none."
    )
    if 0 < counts[rarest] < seeds:
        summary += (
            f" The rarest came out on {counts[rarest]}. A table at least this unusual has "
            f"probability about {chance:.2f}; the test rejects below {TABLE_SIGNIFICANCE}."
        )
    table = Table(
        "The printed path, and the share of our runs that learned it",
        ("γ", *(f"R_max = {name}" for name in switches)),
        tuple((str(g), *(shown[name, g] for name in switches)) for g in printed.GAMMAS),
    )
    found = {"r_max": rarest[0], "gamma": str(rarest[1]), "runs on the path": shown[rarest]}
    return decided(Evidence.MEASURED, summary, None if plausible else found, table)


def _beside_printed(title: str, entries: Sequence[str], q: Floats) -> Table:
    low, median, high = np.quantile(q[..., RIGHT], [0, 0.5, 1], axis=0)
    rows = tuple(
        (f"[{x},{y}]", entries[s], f"{median[s]:.5f}", f"{low[s]:.5f} to {high[s]:.5f}")
        for s, (x, y) in enumerate(_CELLS)
    )
    title += ": Q(s, right). The state [x,y] is reached by x moves right and y down"
    return Table(title, ("State", "Printed", "Our median", "Our range"), rows)


def _check_table2() -> Verdict:
    q = _train_q_table(episodes=printed.SHORT_TRAINING, seeds=TABLE_2_SEEDS)
    excess = q - [(float(entry), 0) for entry in printed.TABLE_2]
    inside = (excess.min(axis=0) <= TABLE_2_ROUNDING) & (excess.max(axis=0) >= -TABLE_2_ROUNDING)
    summary = f"{inside.sum()} of the {inside.size} printed values lie within the range of our "
    summary += f"{TABLE_2_SEEDS:,} runs."
    found = {f"Q({_CELLS[s]}, {a})": "outside the range" for s, a in np.argwhere(~inside)}
    table = _beside_printed("Table 2", printed.TABLE_2, q)
    return decided(Evidence.MEASURED, summary, found, table)


def _check_table4() -> Verdict:
    q = _train_q_table(episodes=printed.LONG_TRAINING, seeds=TABLE_4_SEEDS)
    errors = np.abs(q - [(float(entry), 0) for entry in printed.TABLE_4])
    matching = int((errors <= TABLE_4_ROUNDING).all(axis=(1, 2)).sum())
    summary = (
        f"{matching} of {TABLE_4_SEEDS} runs give every printed value to three decimals. The "
        f"largest difference in any run is {errors.max():.1e}."
    )
    found = None if 2 * matching > TABLE_4_SEEDS else {"runs that match": str(matching)}
    table = _beside_printed("Table 4", printed.TABLE_4, q)
    return decided(Evidence.MEASURED, summary, found, table)


class _Training:
    """Arrays begin with (gammas, seeds). A time is infinite if the run did not get there."""

    def __init__(self, gammas: Sequence[float], steps: int) -> None:
        self.gammas, self.marks = gammas, range(0, steps + 1, steps // CHECKPOINTS)
        world = sim.treasure.continuing(printed.N, printed.R_MAX)
        q = _train(world, gammas, SEEDS, steps=steps, checkpoints=self.marks).snapshots
        exact = [models.continuing_q(printed.N, printed.R_MAX, Fraction(g)) for g in gammas]
        # The largest over the states, as (gammas, seeds, checkpoints, actions).
        self.errors = np.abs(q - np.array(exact, dtype=float)[:, None, None]).max(axis=-2)
        self.final_error = self.errors[:, :, -1].max(axis=-1)
        times = np.array([*self.marks, np.inf])
        self.to_policy = times[good_from(np.all(q[..., RIGHT] > q[..., DOWN], axis=-1))]
        self.to_values = times[good_from(np.all(self.errors < SMALL_ERROR, axis=-1))]


def _is_less(first: Floats, second: Floats) -> bool:
    """A one-sided sign test over the seeds. A tie counts against."""
    return sign_test(int((first < second).sum()), len(first)) < SIGNIFICANCE


def _verdict(
    pairs: Sequence[tuple[Floats, Floats]], summary: str, training: _Training, *plots: Plot
) -> Verdict:
    """Holds if the first of every pair is the less, and is refuted if a second is."""

    def steps(time: float) -> str:
        return f"{time:,.0f}" if time < np.inf else f"over {training.marks[-1]:,}"

    medians = np.median([training.to_policy, training.to_values, training.final_error], axis=2)
    rows = tuple(
        (str(gamma), steps(policy), steps(values), f"{error:.1e}")
        for gamma, (policy, values, error) in zip(training.gammas, medians.T, strict=True)
    )
    header = ("γ", "Steps to the policy", f"Steps to an error below {SMALL_ERROR:g}", "Final error")
    title = (
        f"Medians over {SEEDS} seeds, n = 4, R_max = 20. Runs of {training.marks[-1]:,} steps are "
        f"read every {training.marks.step:,}, so a time is rounded up to a multiple of that"
    )
    exhibits: tuple[Table | Plot, ...] = (Table(title, header, rows), *plots)
    summary += f" Each comparison is a sign test at the {SIGNIFICANCE} level."
    if any(_is_less(second, first) for first, second in pairs):
        found = {f"median steps to the policy at γ {gamma}": policy for gamma, policy, _, _ in rows}
        return Verdict(Outcome.REFUTED, Evidence.MEASURED, summary, found, exhibits)
    holds = all(_is_less(first, second) for first, second in pairs)
    outcome = Outcome.HOLDS if holds else Outcome.UNDECIDED
    return Verdict(outcome, Evidence.MEASURED, summary, exhibits=exhibits)


def _error_plot(training: _Training, action: int) -> Plot:
    medians = np.median(training.errors[..., action], axis=1)
    return Plot(
        f"Fig. 5, action {models.ACTIONS[action]}: median over {SEEDS} seeds",
        "steps",
        "largest |Q − Q*| over the states",
        tuple(
            Curve(f"γ = {gamma}", tuple(map(float, training.marks)), tuple(curve.tolist()))
            for gamma, curve in zip(training.gammas, medians, strict=True)
        ),
        log_y=True,
    )


def _check_fig5() -> Verdict:
    training = _Training(printed.FIGURE_5_GAMMAS, printed.FIGURE_5_STEPS)
    sooner, smaller = (
        int((measure[:-1] < measure[1:]).all(axis=0).sum())
        for measure in (training.to_values, training.final_error)
    )
    return _verdict(
        [*pairwise(training.to_values), *pairwise(training.final_error)],
        f"Of {SEEDS} seeds, {sooner} reach an error of {SMALL_ERROR:g} in the stated order, and "
        f"{smaller} end {printed.FIGURE_5_STEPS:,} steps with their errors in that order.",
        training,
        _error_plot(training, RIGHT),
        _error_plot(training, DOWN),
    )


def _race() -> tuple[_Training, str]:
    training = _Training((SMALLEST_GAMMA, *printed.FIGURE_5_GAMMAS), RACE_STEPS)
    last = int((training.to_policy[0] > training.to_policy[1:]).all(axis=0).sum())
    first = int((training.to_values[0] < training.to_values[1:]).all(axis=0).sum())
    return training, (
        f"Of {SEEDS} seeds, γ = {SMALLEST_GAMMA} is the last of the four discounts to find the "
        f"policy on {last}, and the first to reach an error of {SMALL_ERROR:g} on {first}."
    )


def _check_smallest_gamma() -> Verdict:
    training, summary = _race()
    smallest, *larger = training.to_policy
    return _verdict([(smallest, other) for other in larger], summary, training)


def _check_trade_off() -> Verdict:
    training, summary = _race()
    policy = [(other, training.to_policy[0]) for other in training.to_policy[1:]]
    values = [(training.to_values[0], other) for other in training.to_values[1:]]
    return _verdict(policy + values, summary, training)


CLAIMS = (
    computed(
        "lin2022/table1",
        title="Table 1: paths after 20,000 episodes",
        statement="Table 1 is a plausible draw of the greedy paths after 20,000 episodes.",
        check=lambda: _check_paths(
            printed.TABLE_1, episodes=printed.SHORT_TRAINING, seeds=TABLE_1_SEEDS
        ),
        note="Training is incomplete here, as the paper says, so some cells depend on the seed.",
    ),
    computed(
        "lin2022/table2",
        title="Table 2: action values after 20,000 episodes",
        statement="Table 2 is a plausible draw of Q after 20,000 episodes at R_max = 20, γ = 0.6.",
        check=_check_table2,
    ),
    computed(
        "lin2022/table3",
        title="Table 3: paths after 100,000 episodes",
        statement="Table 3 gives the greedy paths after 100,000 episodes.",
        check=lambda: _check_paths(
            printed.TABLE_3, episodes=printed.LONG_TRAINING, seeds=TABLE_3_SEEDS
        ),
    ),
    computed(
        "lin2022/table4",
        title="Table 4: action values after 100,000 episodes",
        statement="Table 4 gives Q after 100,000 episodes at R_max = 20, γ = 0.6.",
        check=_check_table4,
        note="A last move right costs 1 in these runs; see lin2022/eq04-vs-table4.",
    ),
    computed(
        "lin2022/fig5",
        title="Figure 5: a smaller γ learns the values sooner",
        statement="In the continuing model at n = 4, R_max = 20, γ = 0.8 reaches a smaller value "
        "error sooner than 0.9, and 0.9 than 0.99.",
        check=_check_fig5,
        note=f"{printed.EXTRACTED_TEXT} The floors that the errors reach are rounding. The paper "
        "describes an error that grows for action down, in its sixth panel; ours falls. "
        "Growth is what one sees on measuring against the 0 of (43) instead of "
        "Q*(s, down) = γ·V*(0).",
    ),
    computed(
        "lin2022/sec6.2-smallest-gamma",
        title="Section 6.2: the smallest γ, read as advice on the policy",
        statement="The smallest feasible γ learns most efficiently, read as: it is the first to "
        "find the treasure-seeking policy.",
        check=_check_smallest_gamma,
        expected="refuted",
        kind="reading",
        note="The paper measures the error in the values, and for that its advice is borne out. "
        "It does not carry over to the policy, which is what an agent acts on.",
        correction=computed(
            "lin2022/sec6.2-smallest-gamma-corrected",
            title="Section 6.2: values sooner, but the policy later",
            statement=f"In the continuing model at n = 4, R_max = 20, γ = {SMALLEST_GAMMA} learns "
            "the values sooner than 0.8, 0.9 and 0.99 do, and the policy later.",
            check=_check_trade_off,
        ),
    ),
)
