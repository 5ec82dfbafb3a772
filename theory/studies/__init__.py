"""Experiments with deep learners. Importing this package imports no learner."""
