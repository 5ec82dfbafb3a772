"""Wan's last experiment: PPO on HalfCheetah, with GAE's λ fixed or rising."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from theory.errors import MachineError
from theory.studies.statistics import score_and_curve
from theory.studies.study import Piece, SeedResult, Study
from theory.sweeps.sweep import stop_if_abandoned

BASELINE = "fixed λ 0.95"
ROLLOUT = 2048
BINS = 30


def run(piece: Piece) -> list[SeedResult]:
    results = []
    for seed in piece.seeds:
        steps, episodes = _train_apart({**piece.settings, "seed": seed})
        ends, returns = zip(*episodes, strict=True)
        score, curve = score_and_curve(ends, returns, steps=steps, bins=BINS, places=2)
        results.append(SeedResult(piece.arm, seed, score, curve, steps))
    return results


def _train_apart(settings: dict[str, object]) -> tuple[int, list[tuple[int, float]]]:
    """Trains in a process and a folder of its own.

    Stable-Baselines3 draws from the global generators of torch and NumPy, which threads would
    share, and MuJoCo writes its log where it runs.
    """
    stop_if_abandoned()
    search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    with tempfile.TemporaryDirectory() as folder:
        log, result = Path(folder, "log"), Path(folder, "result.json")
        with (
            log.open("wb") as output,
            subprocess.Popen(
                [sys.executable, "-m", "sim.ppo", json.dumps(settings), result.name],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": search_path, "OMP_NUM_THREADS": "1"},
                stdin=subprocess.PIPE,  # it ends when this closes, even if we are killed
                stdout=output,
                stderr=output,
            ) as process,
        ):
            try:
                while (status := process.poll()) is None:
                    stop_if_abandoned()
                    time.sleep(0.1)
            finally:
                process.kill()
        if status:
            last_lines = log.read_text(errors="replace").splitlines()[-3:]
            raise MachineError("\n".join([f"PPO ended with status {status}", *last_lines]))
        steps, episodes = json.loads(result.read_bytes())
    return steps, episodes


def _pieces(*, rollouts: int, seeds: int, fractions: tuple[float, ...]) -> tuple[Piece, ...]:
    """One piece a seed, the arms in turn. No two arms share a seed, so they are independent."""
    steps = rollouts * ROLLOUT
    arms = {BASELINE: (0.95, 1)} | {
        f"rising λ over {fraction:g}": (0.1, round(fraction * steps)) for fraction in fractions
    }
    return tuple(
        Piece(
            arm,
            (100 * index + seed,),
            {
                "environment": "HalfCheetah-v5",
                "steps": steps,
                "gamma": 0.99,
                "lambda_start": lambda_start,
                "lambda_end": 0.95,
                "lambda_steps": lambda_steps,
                "rollout": ROLLOUT,
                "minibatches": 32,
                "epochs": 10,
                "learning_rate": 3e-4,
            },
        )
        for seed in range(seeds)
        for index, (arm, (lambda_start, lambda_steps)) in enumerate(arms.items())
    )


STUDIES = (
    Study(
        name="gae-schedule",
        question="Does raising GAE's λ from 0.1 to 0.95 improve PPO on HalfCheetah?",
        presets={
            "full": _pieces(rollouts=3516, seeds=3, fractions=(0.2, 0.5, 0.8, 1)),
            "reduced": _pieces(rollouts=150, seeds=5, fractions=(0.2,)),
            "smoke": _pieces(rollouts=2, seeds=1, fractions=(0.2,)),
        },
        run=run,
        extra="sb3",
        packages=("stable-baselines3", "torch", "gymnasium", "mujoco", "numpy"),
        stored_as="theory.studies.ppo.run",
    ),
)
