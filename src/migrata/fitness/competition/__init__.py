"""Two-stage populations in competition, and fitness learned back from who wins."""
