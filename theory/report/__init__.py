"""Shows verdicts and results. Nothing here decides anything."""
