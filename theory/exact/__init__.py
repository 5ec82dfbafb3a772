"""Exact numbers: reading them, and deciding signs."""
