"""Claims about numbers, sequences and series: each gets its right verdict, and none is undecided.

The quick run replays what `python -m tests.stored_proofs` stored, and the deep run searches.
It also prints the proofs, whose weights take a search of their own.
"""

import pytest
from sympy import S

from tests import stored_proofs
from tests.claims.corpus_claims import CORPUS
from tests.notation.printed import steps_of
from tests.oracles.corpus import FALSE, TRUE, WITNESSES
from tests.oracles.high_precision import fails_at
from theory import verify
from theory.claims import store
from theory.display.html import as_html
from theory.proof.checker import Failure, failure_at


def test_the_corpus_is_large_and_each_name_has_one_label():
    assert min(len(TRUE), len(FALSE)) >= 55
    assert not TRUE.keys() & FALSE.keys()


@pytest.mark.parametrize(
    "fresh",
    [pytest.param(False, id="stored"), pytest.param(True, id="fresh", marks=pytest.mark.deep)],
)
@pytest.mark.parametrize("id", CORPUS)
def test_verdict(id, fresh, monkeypatch):
    monkeypatch.setattr(store, "SHIPPED", stored_proofs.FOLDER)
    make, right = CORPUS[id]
    found = verify(make(), fresh=fresh)[id].verdict
    verdicts = {("holds", "proved"): "proved", ("refuted", "exact"): "refuted"}
    got = "ill-posed" if found.ill_posed else verdicts.get((found.outcome, found.evidence))
    assert got == right, found.summary
    if fresh and right == "proved" and not id.startswith("numbers"):
        lines = steps_of(found.theorems[0].lemma)
        assert len(lines) > 1
        assert "<math" in as_html(lines)


@pytest.mark.parametrize("name", FALSE)
def test_a_known_witness_refutes_its_statement(name):
    point = {variable: S(value) for variable, value in WITNESSES[name].items()}
    assert fails_at(FALSE[name], point)
    assert failure_at(FALSE[name], point) == Failure()
