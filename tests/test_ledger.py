from theory import claim_tests

test_claim = claim_tests()
