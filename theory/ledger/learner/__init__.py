"""Claims that hold the compiled learner against the theory."""

from functools import partial

from theory import Source, claim
from theory.ledger import pictures
from theory.ledger.lin2022 import CAPTION, NOTATION

LEARNER = Source(
    "learner",
    title="The learner against the theory",
    setting="These claims are our own. Farsighted's Q-learner works in floats and shares no code "
    "with the theory, so each can be held against the other. The claims train it on the treasure "
    "models of Lin, Xing and Liu and on small stochastic models, and compare what it learns with "
    "the exact answers. They rest on drawn cases and on seeds, so none is a proof.",
    main=["learner/episodic"],
    notation={
        **{term: NOTATION[term] for term in ("γ", "n", "R, R_max", "Q", "Q*", "α")},
        "γ₀": "The discount above which the treasure is worth the wait.",
        "ε": "The chance that the learner takes a random action.",
        "greedy": "Taking the action with the largest Q.",
        "break point": "A discount at which the optimal actions change.",
    },
    picture=pictures.treasure,
    caption=CAPTION,
)
learner_claim = partial(claim, source=LEARNER)
