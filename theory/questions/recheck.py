"""Checking a certificate of discount regions against a model, without the solver."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

from theory.display.document import Part
from theory.display.shown import Answer
from theory.errors import InputError
from theory.formats.load import (
    ModelOptions,
    ModelSource,
    collector_paused,
    is_environment,
    load_model,
    refuse_estimate,
)
from theory.mdp.certificates import bounds_checker as bounds
from theory.mdp.certificates.exact_checker import Invalid, check
from theory.mdp.certificates.files import (
    NO_CERTIFICATE,
    Certificate,
    CertifiedCertificate,
    model_digest,
    read_certificate,
    table_digest,
)
from theory.mdp.floats.linear import one_blas_thread
from theory.mdp.model import Model
from theory.questions.labels import rounded_up
from theory.questions.migrations import Subject, earlier_subject, possible_fault
from theory.questions.options import refuse_unknown
from theory.questions.wording import counted


@dataclass(frozen=True, repr=False)
class Recheck(Answer):
    """`reason` is None if all statements of the certificate are proved. Otherwise it names one that
    is false or, if `unconfirmed`, one that was neither proved nor shown false.

    `literal` says that the certificate is about the source as it is written, with its loops of
    reward 0 and its float noise, and not about the model that `load_model` makes of it.
    `reading` describes that, or any other reading of an earlier release.
    """

    certificate: Certificate | CertifiedCertificate
    reason: str | None
    literal: bool = False
    unconfirmed: bool = False
    reading: str | None = None

    @property
    def method(self) -> Literal["exact", "certified"]:
        """The kind of the certificate."""
        return "exact" if isinstance(self.certificate, Certificate) else "certified"

    @property
    def valid(self) -> bool:
        return self.reason is None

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
        notes = [f"note: this is about the source {self.reading}"] if self.reading else []
        return [self.headline(), *(notes if self.valid else [])]

    def to_dict(self) -> dict[str, Any]:
        names = "valid", "reason", "literal", "method", "unconfirmed"
        return {name: getattr(self, name) for name in names}


def _certified_headline(certificate: CertifiedCertificate) -> str:
    intervals, switches = certificate.intervals, sum(gap.switch for gap in certificate.gaps)
    low, high = float(intervals[0].lower), float(intervals[-1].upper)
    loss = rounded_up(max(interval.loss or Fraction(0) for interval in intervals))
    valid = (
        f"Valid: certified for γ in ({low:.15g}, {high:.15g}). The sets hold every optimal action, "
        f"and lose at most {loss:g}"
    )
    # A single point with the sets of the interval before it has that interval's loss too.
    gaps = sum(gap.lower < gap.upper or gap.switch or bool(gap.changes) for gap in certificate.gaps)
    if not gaps:
        return f"{valid}."
    verb = "is" if switches == 1 else "are"
    outside = f"outside {counted(gaps, 'gap')}"
    return f"{valid} {outside}, of which {switches:,} {verb} proved to hold a switch."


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
    refuse_unknown("recheck", options, ModelOptions)
    refuse_estimate(NO_CERTIFICATE, options)
    certificate = read_certificate(path)
    advance = progress or (lambda done, total: None)
    exact = isinstance(certificate, Certificate)
    with collector_paused() if exact else nullcontext():
        subject = _subject(
            partial(load_model, model, **options), certificate, is_environment(model)
        )
        refuse_estimate(NO_CERTIFICATE, options, subject.model)
        result = partial(Recheck, certificate, literal=subject.literal, reading=subject.note)
        if subject.fault:
            return result(subject.fault)
        try:
            if isinstance(certificate, Certificate):
                check(subject.model, certificate, advance)
            else:
                stated = replace(certificate, digest=table_digest(subject.model))
                bounds.check(subject.model, stated, advance)
        except (Invalid, bounds.Refuted) as error:
            return result(str(error))
        except bounds.Unconfirmed as error:
            return result(str(error), unconfirmed=True)
    return result(None)


def _subject(
    load: Callable[[], Model], certificate: Certificate | CertifiedCertificate, environment: bool
) -> Subject:
    """The reading of the source that has the certificate's digest, or else a `fault`."""
    exact = isinstance(certificate, Certificate)
    try:
        usual = load()
    except InputError:
        if subject := earlier_subject(load, None, certificate):
            return subject
        raise
    if (model_digest if exact else table_digest)(usual) == certificate.digest:
        return Subject(usual)
    if subject := earlier_subject(load, usual, certificate):
        return subject
    parts = "a name, a number" if exact else "a name, a number, their order"
    fault = f"it is for another model: {parts} or the start differs"
    if cause := possible_fault(usual, exact=exact, environment=environment):
        fault += f". If an earlier release wrote it, {cause}: write a new certificate"
    return Subject(usual, fault=fault)
