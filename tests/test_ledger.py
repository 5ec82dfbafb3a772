import pytest

from theory.claims.ledger import LEDGER
from theory.claims.run import run_claim
from theory.report.verdicts import surprise_text


@pytest.mark.theory
@pytest.mark.parametrize("claim", LEDGER, ids=lambda claim: claim.id)
def test_claim(claim):
    result = run_claim(claim)
    assert result.as_expected, surprise_text(result)
