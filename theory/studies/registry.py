"""Every study, by name."""

from theory.errors import InputError
from theory.studies import dqn, ppo
from theory.studies.study import Study

STUDIES = {study.name: study for study in (*dqn.STUDIES, *ppo.STUDIES)}


def find(name: str) -> Study:
    if name not in STUDIES:
        raise InputError(f"there is no study {name!r}; choose from {', '.join(STUDIES)}")
    return STUDIES[name]
