"""Reads a claim in SymPy's terms as it was written, or refuses it. Start at `following`."""
