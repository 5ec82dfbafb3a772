"""DQN's steps per CPU second in the dense maze, beside Stable-Baselines3's, on one core.

Run `python tests/benchmarks/dqn.py` with the `deep` and `sb3` extras. Both learners have the same
layers, batch, buffer and rate of updates. Ours also pays for double Q and prioritised replay.
"""

import os
import sys
import time

TARGET = 10
WARM_UP, TIMED = 2000, 10_000


def ours(seeds):
    from sim.deep import train
    from sim.mazes import DENSE

    clock = {0: time.process_time()}
    train(
        DENSE,
        gamma=0.99,
        epsilon=0.02,
        seeds=seeds,
        steps=WARM_UP + TIMED,
        progress=lambda done, _: clock.update({done: time.process_time()}),
    )
    return seeds * TIMED / (clock[WARM_UP + TIMED] - clock[WARM_UP]), clock[WARM_UP] - clock[0]


def stable_baselines():
    import torch
    from stable_baselines3 import DQN

    from sim.deep import Agent
    from sim.mazes import DENSE
    from sim.mazes.environment import MazeEnv

    torch.set_num_threads(1)
    agent = Agent()
    model = DQN(
        "MlpPolicy",
        MazeEnv(DENSE),
        policy_kwargs={"net_arch": list(agent.hidden)},
        learning_rate=agent.learning_rate,
        batch_size=agent.batch,
        buffer_size=agent.capacity,
        train_freq=agent.update_every,
        target_update_interval=agent.target_sync,
        learning_starts=agent.warm_up,
        exploration_initial_eps=0.02,
        exploration_final_eps=0.02,
        device="cpu",
        seed=0,
    ).learn(WARM_UP)
    began = time.process_time()
    model.learn(TIMED, reset_num_timesteps=False)
    return TIMED / (time.process_time() - began)


def main():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    theirs = stable_baselines()
    lines = [f"Stable-Baselines3: {theirs:,.0f} steps per CPU second"]
    for seeds in (1, 10):
        rate, start = ours(seeds)
        lines.append(
            f"sim.deep, seeds={seeds}: {rate:,.0f}, {rate / theirs:.1f}× (target {TARGET}×),"
            f" after {start:.1f} s to compile and warm up"
        )
    sys.stdout.write("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
