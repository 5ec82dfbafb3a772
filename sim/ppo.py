"""One run of Stable-Baselines3's PPO with a linear schedule for λ, as a process of its own.

`python -m sim.ppo SETTINGS FILE` takes the arguments of `_train` as JSON, and writes its result.
"""

import json
import os
import signal
import sys
import threading
from itertools import accumulate
from pathlib import Path

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor

from sim.sb3 import ScheduleCallback
from sim.schedules import Linear


def _train(
    *,
    environment: str,
    seed: int,
    steps: int,
    gamma: float,
    lambda_start: float,
    lambda_end: float,
    lambda_steps: int,
    rollout: int,
    minibatches: int,
    epochs: int,
    learning_rate: float,
) -> tuple[int, list[tuple[int, float]]]:
    """The steps taken, and each episode's last step and return."""
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    monitor: Monitor[object, object] = Monitor(gymnasium.make(environment))
    model = PPO(
        "MlpPolicy",
        monitor,
        learning_rate=learning_rate,
        n_steps=rollout,
        batch_size=rollout // minibatches,
        n_epochs=epochs,
        gamma=gamma,
        # The library's own Adam and epsilon, in one kernel.
        policy_kwargs={"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
        seed=seed,
        device="cpu",
    )
    schedule = Linear(start=lambda_start, end=lambda_end, steps=lambda_steps)
    model.learn(steps, callback=ScheduleCallback(gae_lambda=schedule))
    ends = accumulate(monitor.get_episode_lengths())
    return model.num_timesteps, list(zip(ends, monitor.get_episode_rewards(), strict=True))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    Path(sys.argv[2]).write_text(json.dumps(_train(**json.loads(sys.argv[1]))))
