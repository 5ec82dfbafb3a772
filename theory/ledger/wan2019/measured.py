"""The post's experimental claims, decided by the studies' rules from the recorded results."""

from functools import partial

from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.display.exhibits import Plot, Table
from theory.ledger.wan2019 import post_claim

_FINDINGS = {
    Outcome.HOLDS: "They support the claim.",
    Outcome.REFUTED: "They show the opposite.",
    Outcome.UNDECIDED: "They cannot tell.",
}
_PLACES = {
    "gae-schedule": "HalfCheetah-v5",
    "low-exploration": "our own drawing of the post's corridor",
}
_AFTER_THE_CONTROL = (
    "With rewards × 0.01 the same rule is undecided. We chose to run at the post's scale after we "
    "had seen that and the control reward-scale, with fresh seeds. The curves are still rising "
    "when our runs end, at a fifth of the post's length, so this does not say where they end up."
)


def _check(name: str, *, scaled: str | None = None, control: str | None = None) -> Verdict:
    """The study `name` decides. `scaled` is judged beside it, and `control` is only shown."""
    from theory.studies import registry, results  # They import SciPy.

    judgements = {}
    shown: list[Table | Plot] = []
    found = {
        study: results.study(study, recorded=True) for study in (name, scaled, control) if study
    }
    for study, result in found.items():
        if study != control:
            judgements[study] = registry.RULES[study](result.record.results)
            shown.append(judgements[study].table(results.with_scale(result)))
        shown += [*results.tables(result), *results.plots(result)]
    outcome, counterexample = judgements[name].outcome, judgements[name].counterexample()
    summary = (
        f"Recomputed from the recorded results of {name}, at reduced size, on "
        f"{_PLACES.get(name, 'our own map')}: {found[name].arms[0].seeds} seeds an arm, of "
        f"{found[name].record.results[0].steps:,} steps. {_FINDINGS[outcome]}"
    )
    if scaled:
        beside = judgements[scaled].outcome
        summary += f" With rewards × 0.01 ({scaled}), the same rule says: {beside}."
    return Verdict(outcome, Evidence.MEASURED, summary, counterexample, tuple(shown))


CLAIMS = (
    post_claim(
        "wan2019/low-exploration",
        title="Little exploration: the typical run",
        statement="With little exploration, DQN's final policy in the corridor typically earns "
        "less at γ = 0.99 than at γ = 0.2 (recorded, reduced size).",
        check=partial(_check, "low-exploration"),
        expected="refuted",
        kind="reading",
        note="This verdict is fragile: the rule needs the IQM at γ = 0.2 within a tenth of 700, "
        "and it is exactly at that edge. The post shows one run, to say that it can happen, and "
        "some of our runs earn nothing too: the rule asks about the typical run. How little "
        "exploration is our choice.",
    ),
    post_claim(
        "wan2019/dense-high-gamma",
        title="The dense maze: a high γ does worse",
        statement="In the dense maze, DQN does worse with γ = 0.99 than with 0.8, and than with "
        "0.5, at the post's reward scale (recorded, reduced size).",
        check=partial(_check, "fixed-gamma-unscaled", scaled="fixed-gamma-dense"),
        note=f"{_AFTER_THE_CONTROL} The post also has 0.8 ahead of 0.5, which these runs do not "
        "show. The claim holds if both intervals of the difference lie above zero.",
    ),
    post_claim(
        "wan2019/myopia-helps",
        title="The dense maze: initial myopia helps",
        statement="In the dense maze, raising γ from 0.1 to 0.99 beats a fixed 0.99, over any of "
        "four fractions of the training, at the post's reward scale (recorded, reduced size).",
        check=partial(_check, "myopia-unscaled", scaled="myopia-dense", control="reward-scale"),
        note=f"{_AFTER_THE_CONTROL} Scaling the rewards down gains more than myopia does. The "
        "claim holds if all four intervals of the difference lie above zero.",
    ),
    post_claim(
        "wan2019/myopia-harmless",
        title="The sparse maze: initial myopia does no harm",
        statement="In the sparse maze, raising γ from 0.1 ends as well as a fixed γ, at 0.99 and "
        "at 0.8 (recorded, reduced size).",
        check=partial(_check, "myopia-sparse", control="fixed-gamma-sparse"),
        note="It holds if both fixed arms reach 180 of 200, and all eight intervals of the "
        "difference lie above −20.",
    ),
    post_claim(
        "wan2019/not-exploration",
        title="The gain from myopia is not exploration",
        statement="In the dense maze, longer exploration does not explain what initial myopia "
        "gains, at the post's reward scale (recorded, reduced size).",
        check=partial(_check, "exploration-unscaled", scaled="myopia-or-exploration"),
        note=f"{_AFTER_THE_CONTROL} The claim holds if myopia beats both the baseline and longer "
        "exploration.",
    ),
    post_claim(
        "wan2019/gae-schedule",
        title="A rising λ gives PPO a faster start",
        statement="Raising GAE's λ from 0.1 to 0.95 improves PPO on HalfCheetah (recorded, "
        "reduced size).",
        check=partial(_check, "gae-schedule"),
        note="This shows only a faster start: our runs are 307,200 steps and the post's 7.2 "
        "million, so they do not say where the two end up. With five seeds the intervals are too "
        "narrow, so a one-sided Mann-Whitney test at the level 0.025 decides. In "
        "the post, 3 of 12 scheduled runs scored 3,700 to 3,970, and the rest 1,630 to 1,720.",
    ),
)
