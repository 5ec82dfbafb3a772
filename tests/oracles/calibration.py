"""Drawn environments whose truth is known, and a tally of how often estimates of them are wrong."""

from collections import Counter

import gymnasium
import numpy as np

import theory
from theory.questions.answer import VERDICTS

GAMMA, WITHIN = 0.9, 10
NOISES = ("none", "coin", "normal")


class Drawn(gymnasium.Env):
    """Its last state ends the episode. Many chances are tiny, so some outcomes are never seen."""

    def __init__(self, seed):
        draw = np.random.default_rng(seed)
        self.size, actions = int(draw.integers(2, 7)), int(draw.integers(2, 4))
        self.chance = draw.dirichlet([0.2] * (self.size + 1), (self.size, actions))
        self.start = draw.dirichlet([0.5] * self.size)
        self.mean, self.noise = draw.uniform(-1, 1, (self.size, actions)), NOISES[seed % 3]
        self.action_space = gymnasium.spaces.Discrete(actions)
        self._cumulative = self.chance.cumsum(axis=2)

    def reset(self, *, seed=None, options=None):
        self.state = int(self.start.cumsum()[:-1].searchsorted(self.np_random.random()))
        return self.state, {}

    def step(self, action):
        reward, draw = self.mean[self.state, action], self.np_random
        if self.noise == "coin":
            reward = 1 if draw.uniform(-1, 1) < reward else -1
        elif self.noise == "normal":
            reward += draw.normal()
        self.state = int(self._cumulative[self.state, action, :-1].searchsorted(draw.random()))
        return self.state, reward, self.state == self.size, False, {}

    def q(self, gamma):
        """By policy iteration on the true numbers."""
        onward, states, policy = self.chance[:, :, :-1], np.arange(self.size), 0
        for _ in range(20):
            system = np.eye(self.size) - gamma * onward[states, policy]
            q = self.mean + gamma * onward @ np.linalg.solve(system, self.mean[states, policy])
            policy = q.argmax(axis=1)
        return q

    def chance_of_ending(self):
        moves = self.chance[np.arange(self.size), self.q(GAMMA).argmax(axis=1), :-1]
        return 1 - (self.start @ np.linalg.matrix_power(moves, WITHIN)).sum()

    def log(self, steps, seed):
        """Random play, as the text of a CSV file."""
        self.np_random = np.random.default_rng(seed)
        lines, (state, _) = ["state,action,reward,next_state,done,truncated"], self.reset()
        for step, action in enumerate(self.np_random.integers(self.action_space.n, size=steps)):
            after, reward, ends, *_ = self.step(action)
            lines.append(f"{state},{action},{reward},{after},{ends},{step % 30 == 29}")
            state = self.reset()[0] if ends or step % 30 == 29 else after
        return "\n".join(lines)


def judge(env, model, *, regions=False):
    """Counts what the answers about `model`, an estimate of `env`, get right and wrong."""
    q, tally = env.q(GAMMA), Counter(models=1, false_alarms=model.counts.markov is False)
    found, start = theory.solve(model, GAMMA), env.start @ q.max(axis=1)
    pairs = [(q[int(state)].max(), interval) for state, interval in found.value_intervals.items()]
    pairs.append((start, found.start_value_interval))
    tally["missed"] += any(not low <= truth <= high for truth, (low, high) in pairs)
    tally["width"] += found.start_value_interval.high - found.start_value_interval.low

    state, chance = next(iter(found.optimal)), env.chance_of_ending()
    *_, second, best = q[int(state)].argsort()
    ending = {"ends": True, "within": WITHIN}
    gates = [(True, {"take": f"{state}:{best}"}), (False, {"take": f"{state}:{second}"})]
    if 0.002 < chance < 0.998:  # The false gate is only just false.
        gates += [(True, {**ending, "at_least": 0.8 * chance})]
        gates += [(False, {**ending, "at_least": chance + 0.001})]
    for true, wanted in gates:
        gate = theory.when(model, gamma=GAMMA, **wanted).gate
        tally[f"{true} gates"] += 1
        tally[f"{true} {VERDICTS[gate.verdict]}"] += 1

    for switch in theory.regions(model, high=0.95).breakpoints if regions else ():
        if switch.settled:
            ends = (env.q(gamma)[int(switch.state)].argmax() for gamma in switch[4:6])
            tally["switches"] += 1
            tally["wrong switches"] += tuple(map(str, ends)) != (switch.below, switch.above)
    return tally
