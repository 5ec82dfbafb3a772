"""Machine-checked claims about the discount factor. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from theory.advice.advise import advise as advise
    from theory.advice.result import Advice as Advice
    from theory.claims.claim import Claim as Claim
    from theory.claims.files import verify as verify
    from theory.claims.own import claim as claim
    from theory.errors import FarsightedError as FarsightedError
    from theory.errors import InputError as InputError
    from theory.learning.training import Learning as Learning
    from theory.learning.training import learn as learn
    from theory.loading import load_model as load_model
    from theory.proof.language import Derive as Derive
    from theory.proof.language import Evaluate as Evaluate
    from theory.proof.language import Increasing as Increasing
    from theory.proof.language import Induction as Induction
    from theory.proof.language import Root as Root
    from theory.proof.language import Suppose as Suppose
    from theory.proof.language import Unfold as Unfold
    from theory.proof.language import Use as Use
    from theory.questions import Analysis as Analysis
    from theory.questions import When as When
    from theory.questions import regions as regions
    from theory.questions import when as when
    from theory.rechecking import Recheck as Recheck
    from theory.rechecking import recheck as recheck
    from theory.report.folder import write_report as write_report
    from theory.report.gate import claim_tests as claim_tests
    from theory.studies.results import StudyResult as StudyResult
    from theory.studies.results import study as study
    from theory.treasure.learning_time import LearningTime as LearningTime
    from theory.treasure.learning_time import learning_time as learning_time
    from theory.treasure.threshold import Threshold as Threshold
    from theory.treasure.threshold import threshold as threshold

_HOMES = {
    "Advice": "theory.advice.result",
    "advise": "theory.advice.advise",
    "FarsightedError": "theory.errors",
    "InputError": "theory.errors",
    "LearningTime": "theory.treasure.learning_time",
    "learning_time": "theory.treasure.learning_time",
    "Threshold": "theory.treasure.threshold",
    "threshold": "theory.treasure.threshold",
    "Learning": "theory.learning.training",
    "learn": "theory.learning.training",
    "load_model": "theory.loading",
    "Analysis": "theory.questions",
    "When": "theory.questions",
    "regions": "theory.questions",
    "when": "theory.questions",
    "StudyResult": "theory.studies.results",
    "study": "theory.studies.results",
    "Recheck": "theory.rechecking",
    "recheck": "theory.rechecking",
    "verify": "theory.claims.files",
    "write_report": "theory.report.folder",
    "Claim": "theory.claims.claim",
    "claim": "theory.claims.own",
    "claim_tests": "theory.report.gate",
    "Derive": "theory.proof.language",
    "Evaluate": "theory.proof.language",
    "Increasing": "theory.proof.language",
    "Induction": "theory.proof.language",
    "Root": "theory.proof.language",
    "Suppose": "theory.proof.language",
    "Unfold": "theory.proof.language",
    "Use": "theory.proof.language",
}

if not TYPE_CHECKING:  # Hidden from type checkers, so that they still catch a misspelt name.
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
