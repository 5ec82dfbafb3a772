"""A study's results as text, HTML, tables and plots, beside the post's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from theory.display.document import Line, Marked, Part
from theory.display.exhibits import Curve, Plot, Table
from theory.studies import ppo
from theory.studies.statistics import CONFIDENCE

if TYPE_CHECKING:
    from theory.studies.results import ArmResult, StudyResult

# From the logs of the post's author: training returns at the end of its longer runs, on its maps.
# Those of DQN are means of three seeds.
_POST_SCORES = {
    "dense, γ 0.2": "2864",
    "dense, γ 0.5": "3586",
    "dense, γ 0.8": "3987",
    "dense, γ 0.99": "3097",
    "dense, γ 0.99, myopia 0.2": "3705",
    "dense, γ 0.99, myopia 0.5": "3910",
    "dense, γ 0.99, myopia 0.8": "3634",
    "dense, γ 0.99, myopia 1": "3697",
    "dense, γ 0.99, exploration 0.5": "3314",
    "sparse, γ 0.2": "88",
    "sparse, γ 0.5": "137",
    "sparse, γ 0.8": "199",
    "sparse, γ 0.99": "199",
    "sparse, γ 0.99, myopia 0.2": "199",
    ppo.BASELINE: "about 1570",
}
_POST_SCORES |= {f"{arm}, rewards × 1": score for arm, score in _POST_SCORES.items()}
# What the one run that the post shows for each arm of the corridor would earn.
_POST_GREEDY = {
    "corridor, γ 0.2, exploration 0.5": "700",
    "corridor, γ 0.99, exploration 0.5": "10000",
    "corridor, γ 0.2, exploration 0.01": "700",
    "corridor, γ 0.99, exploration 0.01": "0",
}


def studies_parts(results: Sequence[StudyResult]) -> Iterator[Part]:
    for result in results:
        yield Line([Marked(result.title, "name"), ": ", result.question])
        yield from tables(result)
        yield ""
    arms = [arm for result in results for arm in result.arms]
    key = ["IQM: interquartile mean. Chance to beat: how often a run beats one of that arm."]
    if any(arm.arm in _POST_SCORES | _POST_GREEDY for arm in arms):
        key.append("Post: its own runs, at full size and on its own maps.")
    if any(1 < arm.seeds < 10 for arm in arms):
        key.append("With fewer than 10 seeds, a bootstrap interval is too narrow.")
    yield from (Line([line], style="aside") for line in key)


def with_scale(result: StudyResult) -> str:
    """What ends a caption: the scale of the rewards, if all arms share one."""
    agents = (piece["settings"].get("agent", {}) for piece in result.record.pieces)
    scale, *others = {agent.get("reward_scale") for agent in agents}
    return "" if others or scale is None else f", with rewards × {scale:g}"


def tables(result: StudyResult) -> list[Table]:
    """Training returns, and also greedy returns where the post shows final policies."""
    scale = with_scale(result)
    found = [_table(f"Training return over the last tenth{scale}", result.arms, _POST_SCORES)]
    if any(arm.arm in _POST_GREEDY for arm in result.arms):
        arms = result.arms_by(lambda run: run.extras["greedy"])
        found.append(_table(f"Return of the final greedy policy{scale}", arms, _POST_GREEDY))
    return found


def _table(title: str, arms: Sequence[ArmResult], post: Mapping[str, str]) -> Table:
    numbers = {arm.arm: f"#{number}" for number, arm in enumerate(arms, 1)}
    form = ".0f" if any(abs(arm.iqm) >= 1000 for arm in arms) else ".1f"
    header = ("Arm", "Seeds", "IQM", f"{CONFIDENCE:.0%} interval", "Chance to beat", "Post")
    rows = [
        (
            f"{numbers[arm.arm]} {arm.arm}",
            str(arm.seeds),
            f"{arm.iqm:{form}}",
            "none" if arm.low is None else f"{arm.low:{form}} to {arm.high:{form}}",
            f"{numbers[arm.baseline]}: {arm.improvement:.0%}" if arm.baseline else "",
            post.get(arm.arm, ""),
        )
        for arm in arms
    ]
    width = None if any(row[-1] for row in rows) else -1
    return Table(title, header[:width], tuple(row[:width] for row in rows))


def short_names(family: Sequence[ArmResult]) -> tuple[list[str], list[str]]:
    """The traits that these arms share, and a name for each arm from its other traits."""
    labels = [arm.arm.split(", ") for arm in family]
    shared = [part for part in labels[0] if all(part in label for label in labels)]
    own = (", ".join(part for part in label if part not in shared) for label in labels)
    return shared, [name or "fixed γ" for name in own]


def plots(result: StudyResult) -> list[Plot]:
    found = []
    for family in result.families():
        shared, names = short_names(family)
        curves = []
        for arm, name in zip(family, names, strict=True):
            steps, middle, *_ = result.curve(arm.arm).tolist()
            curves.append(Curve(name, tuple(steps), tuple(middle)))
        title = ", ".join(["Learning curves", *shared])
        title += "" if "rewards ×" in title else with_scale(result)
        found.append(Plot(title, "Steps", "Training return (IQM)", tuple(curves)))
    return found
