"""Finds the claims that targets name: claims, the ledger's ids or prefixes, `FILE.py[::ID]`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from theory import ledger
from theory.claims.claim import Claim, place_text
from theory.claims.run import Verification, matching, run_claims, with_corrections
from theory.errors import InputError
from theory.formats.progress import listener
from theory.run_options import run_options
from theory.verification.claims_files import claims_of

Target = Claim | str | os.PathLike[str] | Iterable[Claim | str | os.PathLike[str]]


def verify(
    *targets: Target,
    seconds: float | None = None,
    examples: int | None = None,
    seed: int | None = None,
    fresh: bool = False,
) -> Verification:
    """Checks claims, or those that ids, prefixes and files name; all of the ledger, given none.

    `seconds` replaces the time limit of each search for a proof or a counterexample. Each claim
    that samples draws `examples` cases from `seed`, in place of its own number from seed 0.
    With `fresh`, every search runs anew, and no stored proof or counterexample is replayed.
    """
    with run_options(seconds=seconds, examples=examples, seed=seed, fresh=fresh):
        return run_claims(collect(*targets), listener.get())


def _names_file(target: Target) -> bool:
    return not isinstance(target, str) or "::" in target or target.lower().endswith(".py")


def collect(*targets: Target, folder: Path = Path()) -> tuple[Claim, ...]:
    """The claims that the targets name, each once. Files are found from `folder`."""
    listed = list(_flattened(targets or ("",)))
    named = (x for x in listed if not isinstance(x, Claim) and _names_file(x))
    files = claims_of([folder / os.fspath(target).partition("::")[0] for target in named])
    claims: list[Claim] = []
    for target in listed:
        if isinstance(target, Claim):
            claims.append(target)
        elif isinstance(target, str) and not _names_file(target):
            claims += ledger.find(target)
        else:
            name, _, prefix = os.fspath(target).partition("::")
            in_file = _distinct(files[folder / name])
            try:
                claims += matching(prefix, in_file)
            except InputError as error:
                raise InputError(f"{folder / name}: {error}") from None
    if not claims:
        raise InputError("`targets` holds only empty lists, so there is no claim to verify")
    return _distinct(with_corrections(claims))


def _flattened(targets: Iterable[object]) -> Iterator[Claim | str | os.PathLike[str]]:
    for target in targets:
        if isinstance(target, Claim | str | os.PathLike):
            yield target
        elif isinstance(target, Iterable) and not isinstance(target, bytes | Mapping):
            yield from _flattened(target)
        else:
            raise InputError(
                f"`targets` takes claims, ledger ids, files and lists of them, not {target!r}"
            )


def _distinct(claims: tuple[Claim, ...]) -> tuple[Claim, ...]:
    named: dict[str, Claim] = {}
    for claim in claims:
        if named.setdefault(claim.id, claim) is not claim:
            first, second = (
                place_text(namesake.file, namesake.line)
                if namesake.file
                else "the ledger or the prompt"
                for namesake in (named[claim.id], claim)
            )
            raise InputError(f"{second}: duplicate id {claim.id!r}, also used in {first}")
    return claims
