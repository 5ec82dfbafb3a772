"""Checking a certificate of discount regions against a model, without the solver."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

from theory.display.document import Part
from theory.display.shown import Answer
from theory.formats.load import ModelOptions, ModelSource, collector_paused, is_environment
from theory.mdp.certificates import bounds_checker as bounds
from theory.mdp.certificates.exact_checker import Invalid, check
from theory.mdp.certificates.files import (
    Certificate,
    CertifiedCertificate,
    read_certificate,
)
from theory.mdp.floats.linear import one_blas_thread
from theory.questions.answer import attributes
from theory.questions.figures import counted, rounded_up
from theory.questions.migrations import subject_of
from theory.questions.options import load


@dataclass(frozen=True, repr=False)
class Recheck(Answer):
    """`reason` is None if all statements of the certificate are proved. Otherwise it names one that
    is false or, if `unconfirmed`, one that was neither proved nor shown false.

    `literal` says that the certificate is about the source as it is written, with its loops of
    reward 0 and its float noise, and not about the model that `load_model` makes of it.
    """

    certificate: Certificate | CertifiedCertificate
    reason: str | None
    literal: bool = False
    unconfirmed: bool = False

    @property
    def method(self) -> Literal["exact", "certified"]:
        """The kind of the certificate."""
        return "exact" if isinstance(self.certificate, Certificate) else "certified"

    @property
    def valid(self) -> bool:
        return self.reason is None

    @property
    def verdict(self) -> bool | None:
        return None if self.unconfirmed else self.valid

    def __bool__(self) -> bool:
        return self.valid

    def headline(self) -> str:
        if not self.valid:
            return f"{'Unconfirmed' if self.unconfirmed else 'Invalid'}: {self.reason}."
        if isinstance(self.certificate, CertifiedCertificate):
            return _certified_headline(self.certificate)
        points = counted(len(self.certificate.breakpoints), "break point")
        ends = f"{float(self.certificate.low):.15g}, {float(self.certificate.high):.15g}"
        return f"Valid: exactly {points}, and the optimal actions for every γ in ({ends})."

    def _parts(self) -> Sequence[Part]:
        note = "note: this is about the source read literally, with loops of reward 0 and noise"
        return [self.headline(), *([note] if self.valid and self.literal else [])]

    def to_dict(self) -> dict[str, Any]:
        return attributes(self, "valid", "reason", "literal", "method", "unconfirmed")


def _certified_headline(certificate: CertifiedCertificate) -> str:
    intervals, switches = certificate.intervals, sum(gap.switch for gap in certificate.gaps)
    low, high = float(intervals[0].lower), float(intervals[-1].upper)
    loss = rounded_up(max(interval.loss or Fraction(0) for interval in intervals))
    # A single point with the sets of the interval before it has that interval's loss too.
    gaps = sum(gap.lower < gap.upper or gap.switch or bool(gap.changes) for gap in certificate.gaps)
    outside = f" outside {counted(gaps, 'gap')}, {switches:,} of them proved to hold a switch"
    return (
        f"Valid: certified for γ in ({low:.15g}, {high:.15g}). The sets hold every optimal action, "
        f"and lose at most {loss:g}{outside if gaps else ''}."
    )


@one_blas_thread()
def recheck(
    model: ModelSource,
    path: str | Path,
    *,
    progress: Callable[[int, int], None] | None = None,
    **options: Unpack[ModelOptions],
) -> Recheck:
    """Decide whether the certificate at `path`, exact or certified, is true of `model`.

    `model` and its options are as in `load_model`. `progress` gets the intervals done and their
    number. A file that is not a certificate of a known version raises `InputError`.
    """
    certificate = read_certificate(path)
    advance = progress or (lambda done, total: None)
    exact = isinstance(certificate, Certificate)
    with collector_paused() if exact else nullcontext():
        reader = partial(load, model, options, ModelOptions, recheck=True)
        subject = subject_of(certificate, reader, is_environment(model))
        result = partial(Recheck, certificate, literal=subject.literal)
        if subject.fault:
            return result(subject.fault)
        try:
            if isinstance(certificate, Certificate):
                check(subject.model, certificate, advance)
            else:
                bounds.check(subject.model, certificate, advance)
        except (Invalid, bounds.Refuted) as error:
            return result(str(error))
        except bounds.Unconfirmed as error:
            return result(str(error), unconfirmed=True)
    return result(None)
