"""Wan's 2019 post on the discount factor in deep reinforcement learning."""

from functools import partial

from theory import Source, claim
from theory.ledger import pictures

POST = Source(
    "wan2019",
    title="Wan (2019): the two roles of γ",
    citation="Yuhao Wan (2019), “Exploring Gamma: Discount of the Future, or Weight of the Past?”, "
    "a post, with code at github.com/Yuhao-Wan/time-varying-discount",
    setting="The post argues that γ has two roles in deep Q-learning: it states a preference for "
    "sooner rewards, and it says how far the learner trusts its own estimates. So it proposes "
    "initial myopia, and tries that with DQN in a maze with dense rewards and in one with sparse "
    "rewards. It opens with a corridor that has near coins and a far diamond, and closes with a "
    "schedule for PPO. We read its text, without its figures, and take its settings from its "
    "code. We solve the corridor and the sparse maze exactly, without their time limits. Our "
    "training runs are smaller than the post's, and the two mazes are our own maps, so compare the "
    "order of the results and not their levels.",
    main=["wan2019/corridor-preference", "wan2019/myopia-helps"],
    notation={
        "γ": "The discount.",
        "Blackwell factor": "The discount above which the optimal actions no longer change.",
        "DQN": "Deep Q-network: Q-learning with a neural network in place of a table.",
        "myopia": "Initial myopia raises γ linearly from 0.1 to its final value, over a fraction "
        "of the training.",
        "exploration": "The fraction of the training over which the chance of a random action "
        "falls to its final value.",
        "PPO": "Proximal policy optimisation, a policy-gradient learner.",
        "GAE, λ": "Generalised advantage estimation, and its weight on later rewards against the "
        "learner's own estimates.",
        "arm, arms": "One setting of an experiment, run with several seeds.",
        "IQM": "The interquartile mean: the mean of the middle half of the seeds' scores.",
        "recorded": "The package holds each seed's results, and the verdict is recomputed from "
        "them.",
        "reduced size": "Our runs are smaller than the post's.",
    },
    picture=pictures.mazes,
    caption="The corridor has the post's layout. The two mazes are ours, drawn to its description.",
)
post_claim = partial(claim, source=POST)
