"""Rewrites the stored proofs and counterexamples: `python -m tests.stored_proofs [--fresh]`.

Those of the ledger ship with the package, and those of the tests' claims let the quick tests
replay. An entry that still holds is kept, a missing one is searched for, and an unused one is
deleted. With `--fresh`, all are searched for. Name `ledger` or `tests` to rewrite only those.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from tests.claims.corpus_claims import CORPUS
from theory import ledger, verify
from theory.claims import store

FOLDER = Path(__file__).parent / "data" / "proofs"


def ledger_claims():
    return [claim for claim in ledger.find() if claim.formal]


def corpus_claims():
    return [make() for make, _ in CORPUS.values()]


def rewrite(folder, claims, *, fresh):
    """Returns the ids of the claims that stay undecided."""
    file_name = store.file_name

    def recorded(problem):
        Path(used, file_name(problem)).touch()  # This may run in a worker.
        return file_name(problem)

    folder.mkdir(exist_ok=True)
    with (
        TemporaryDirectory() as used,
        patch.dict(os.environ, FARSIGHTED_CACHE=str(folder)),
        patch.object(store, "SHIPPED", folder),
        patch.object(store, "file_name", recorded),
    ):
        results = verify(claims, fresh=fresh)
        for path in folder.iterdir():
            if not Path(used, path.name).exists():
                path.unlink()
    return [r.claim.id for r in results if not (r.verdict.evidence or r.verdict.ill_posed)]


def main(arguments):
    stores = {"ledger": (store.SHIPPED, ledger_claims), "tests": (FOLDER, corpus_claims)}
    undecided = []
    for name in [word for word in arguments if word != "--fresh"] or stores:
        folder, claims = stores[name]
        undecided += rewrite(folder, claims(), fresh="--fresh" in arguments)
    return f"Undecided: {', '.join(undecided)}" if undecided else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
