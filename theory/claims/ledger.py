"""The one ledger behind `pytest -m theory`, `farsighted verify` and the pages.

Importing it runs no check.
"""

from difflib import get_close_matches

from theory.claims import lemmas
from theory.claims.claim import Claim
from theory.claims.lin2022 import agreement, continuing, equations, errata, figures, paths, tables
from theory.claims.run import Verification, run_claims, with_corrections
from theory.errors import InputError

_PAPER = (equations, errata, paths, tables, figures, continuing)

LEDGER: tuple[Claim, ...] = with_corrections(
    (
        *sorted((claim for part in _PAPER for claim in part.CLAIMS), key=lambda claim: claim.id),
        *lemmas.CLAIMS,
        *agreement.CLAIMS,
    )
)


def select(*prefixes: str) -> tuple[Claim, ...]:
    """The claims that these ids or prefixes name, with their corrections; all, given none."""
    return with_corrections(claim for prefix in prefixes or ("",) for claim in _matching(prefix))


def _matching(prefix: str) -> list[Claim]:
    named = [claim for claim in LEDGER if claim.id == prefix]
    matches = named or [claim for claim in LEDGER if claim.id.startswith(prefix)]
    if not matches:
        ids = [claim.id for claim in LEDGER]
        close = [id for id in ids if prefix in id] or get_close_matches(prefix, ids)
        advice = f" Did you mean {' or '.join(close[:3])}?" if close else ""
        raise InputError(f"no claim's id starts with {prefix!r}.{advice}")
    return matches


def verify(*prefixes: str) -> Verification:
    """Checks the claims that `select` finds."""
    return run_claims(select(*prefixes))
