"""Work that needs two studies: virtual otoliths, and behaviours fitted to tracks."""

from migrata.joins.fitting import report as _fit_page  # noqa: F401 (registers it)
from migrata.joins.fitting.fit import BehaviourFit, fit_behaviour
from migrata.joins.otoliths import report as _otolith_pages  # noqa: F401 (registers them)
from migrata.joins.otoliths.locate import locate
from migrata.joins.otoliths.locations import Locations
from migrata.joins.otoliths.record import VirtualOtoliths, record_otoliths
from migrata.joins.otoliths.settings import OtolithSettings

__all__ = [
    "BehaviourFit",
    "Locations",
    "OtolithSettings",
    "VirtualOtoliths",
    "fit_behaviour",
    "locate",
    "record_otoliths",
]
