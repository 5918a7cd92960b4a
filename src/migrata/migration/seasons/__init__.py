"""One scenario on several dates: some to train on, and others to score on."""

from migrata.migration.seasons.moving import moved
from migrata.migration.seasons.seasons import Seasons
from migrata.migration.seasons.stretches import Stretch

__all__ = ["Seasons", "Stretch", "moved"]
