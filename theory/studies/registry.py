"""Every study by name, and the rule that judges each one that bears on a claim."""

from collections.abc import Callable, Sequence
from functools import partial

from theory.errors import InputError
from theory.studies import dqn, ppo, rules_dqn, rules_ppo
from theory.studies.statistics import Judgement
from theory.studies.study import SeedResult, Study

STUDIES = {study.name: study for study in (*dqn.STUDIES, *ppo.STUDIES)}

RULES: dict[str, Callable[[Sequence[SeedResult]], Judgement]] = {
    "low-exploration": rules_dqn.low_exploration,
    "fixed-gamma-dense": rules_dqn.dense_high_gamma,
    "fixed-gamma-unscaled": partial(rules_dqn.dense_high_gamma, scale=dqn.POST_SCALE),
    "myopia-dense": rules_dqn.myopia_helps,
    "myopia-unscaled": partial(rules_dqn.myopia_helps, scale=dqn.POST_SCALE),
    "myopia-sparse": rules_dqn.myopia_harmless,
    "myopia-or-exploration": rules_dqn.not_exploration,
    "exploration-unscaled": partial(rules_dqn.not_exploration, scale=dqn.POST_SCALE),
    "gae-schedule": rules_ppo.gae_schedule,
}


def find(name: str) -> Study:
    if name not in STUDIES:
        raise InputError(f"there is no study {name!r}; choose from {', '.join(STUDIES)}")
    return STUDIES[name]
