"""Checks `advise` on other seeds: `python -m tests.benchmarks.advice [MODEL...]`.

Each model gets its default advice. The recommendation, with its settings and budget, then runs on
24 seeds that the advice never saw. Write a model of costs as `'FILE --minimize'`.
"""

import sys
import time
from pathlib import Path

from theory import advise
from theory.questions.advise.result import TUNED, setting_text

MODELS = ("gym:Taxi-v4", "gym:FrozenLake-v1", "gym:FrozenLake8x8-v1")
HEADER = "Model", "Time", "CPU", "γ", "α", "ε", "Initial Q", "Reported", "Rechecked", "Unfinished"


def main():
    print(f"| {' | '.join(HEADER)} |\n{'|---' * len(HEADER)}|")
    for given in sys.argv[1:] or MODELS:
        model, minimize = given.removesuffix(" --minimize"), given.endswith(" --minimize")
        wall, cpu = time.perf_counter(), time.process_time()
        advice = advise(model, minimize=minimize)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        size = {"seeds": range(1000, 1024), "steps": advice.budget}
        again = advise(advice.regions, gamma=advice.recommended, **advice.learner, **size)
        times = advice.check.steps_to_policy, again.candidates[0].steps_to_policy
        cells = (
            f"`{Path(model).name}`",
            f"{wall:.0f} s",
            f"{cpu:.0f} s",
            str(float(advice.recommended)),
            *(setting_text(advice.learner[name]) for name in TUNED),
            *map(str, times),
            ", ".join(str(timing.unfinished) for timing in times),
        )
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
