"""`python -m theory.cli` is the `farsighted` command."""

from theory.cli import main

main()
