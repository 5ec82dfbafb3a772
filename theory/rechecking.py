"""Checking a certificate of discount regions against a model, without the solver."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from theory.loading import load_model
from theory.mdp.certificate import Certificate, read_certificate
from theory.mdp.checker.statements import Invalid, check


@dataclass(frozen=True)
class Recheck:
    """`reason` names a false statement of the certificate, and is None if all are true."""

    certificate: Certificate
    reason: str | None

    @property
    def valid(self) -> bool:
        return self.reason is None

    def __bool__(self) -> bool:
        return self.valid


def recheck(
    model: object,
    path: str | Path,
    *,
    kw: Mapping[str, object] | None = None,
    start: str | int | None = None,
    layout: str | None = None,
    minimize: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Recheck:
    """Decide whether the certificate at `path` is exactly true of `model`.

    `model` and its options are as in `load_model`. `progress` gets the intervals done and their
    number. A file that is not a certificate of a known version raises `InputError`.
    """
    certificate = read_certificate(path)
    loaded = load_model(model, kw=kw, start=start, layout=layout, minimize=minimize)
    try:
        check(loaded, certificate, progress or (lambda done, total: None))
    except Invalid as error:
        return Recheck(certificate, str(error))
    return Recheck(certificate, None)
