"""Claims, their verdicts, and the ledger."""
