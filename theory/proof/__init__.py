"""The trusted proof checker, and the searches that stand apart from it."""
