"""Exact finite Markov decision processes."""
