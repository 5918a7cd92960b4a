"""One scenario on several dates: some to train on, and others to score on."""

from migrata.migration.seasons.seasons import HELD_OUT, TRAINING, Seasons

__all__ = ["HELD_OUT", "TRAINING", "Seasons"]
