"""One run of Stable-Baselines3's PPO with a linear schedule for λ, as a process of its own.

`python -m sim.ppo SETTINGS FILE` takes a piece's settings and seed as JSON, and writes a result.
"""

import json
import os
import signal
import sys
import threading
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor

from sim.sb3 import ScheduleCallback
from sim.schedules import Linear


def _train(settings: Mapping[str, Any]) -> tuple[int, list[tuple[int, float]]]:
    """The steps taken, and each episode's last step and return."""
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    monitor: Monitor[object, object] = Monitor(gymnasium.make(settings["environment"]))
    model = PPO(
        "MlpPolicy",
        monitor,
        learning_rate=settings["learning_rate"],
        n_steps=settings["rollout"],
        batch_size=settings["rollout"] // settings["minibatches"],
        n_epochs=settings["epochs"],
        gamma=settings["gamma"],
        # The library's own Adam and epsilon, in one kernel.
        policy_kwargs={"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
        seed=settings["seed"],
        device="cpu",
    )
    schedule = Linear(**{name: settings[f"lambda_{name}"] for name in ("start", "end", "steps")})
    model.learn(settings["steps"], callback=ScheduleCallback(gae_lambda=schedule))
    ends = accumulate(monitor.get_episode_lengths())
    return model.num_timesteps, list(zip(ends, monitor.get_episode_rewards(), strict=True))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    Path(sys.argv[2]).write_text(json.dumps(_train(json.loads(sys.argv[1]))))
