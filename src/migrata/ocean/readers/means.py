"""What a time stamp means: an instant, or a mean that belongs in the middle of its period."""

import re
from dataclasses import replace

import numpy as np

from migrata.core.errors import InputError
from migrata.core.units import DAY
from migrata.ocean.fields.dates import Stamps, month_of, to_date
from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.models.adapter import STAMPS
from migrata.ocean.settings import SourceSettings

_MONTH = 31 * DAY
_PERIODS = {"hourly": 3600.0, "daily": DAY, "weekly": 7 * DAY, "monthly": _MONTH}
_NAMED_MEAN = re.compile(r"(?<![\d-])\b(hourly|daily|weekly|monthly)[ _-](mean|averag)")


def centre_means(
    stamps: Stamps, variable: Variable, time: Variable, file: File, settings: SourceSettings
) -> tuple[Stamps, str | None]:
    """A variable's times, with each mean in the middle of its period; and a note of what was decided."""
    found = re.search(r"time\w*:\s*(?:\w+:\s*)*(\w+)", variable.text("cell_methods").lower())
    own_words = f"{variable.text('long_name')} {variable.text('statistic')}".lower()
    words = f"{own_words} {file.attrs.get('title', '')}".lower()
    method = found[1] if found else "point" if "instantaneous" in words else None
    if stamps.climatology or (method == "point" and not settings.stamps):
        return replace(stamps, bounds=None), None
    if stamps.bounds is not None:
        on_edge = (stamps.bounds == stamps.seconds[:, None]).any(axis=1)
        return replace(stamps, seconds=np.where(on_edge, stamps.bounds.mean(axis=1), stamps.seconds)), None
    named = _NAMED_MEAN.search(words)
    period = _period(stamps, _PERIODS[named[1]] if named else None)
    if period is None:
        return stamps, None
    if variable.text(STAMPS) == "unsaid" and not (settings.stamps or method or settings.time == "steady"):
        raise InputError(
            f"{variable} may hold means, which its model stamps at the end of their periods. If so, set "
            f'{settings.key("stamps")} = "end". If they are snapshots, set it to "middle".'
        )
    stated = settings.stamps or _stated_by_producer(stamps, variable, period, bool(method or named))
    is_mean = method or named or (period == _MONTH and re.search("mean|average", own_words))
    if not (stated or is_mean):
        return stamps, None
    # The files of some models name the bounds of their periods, and lose them when they are cut.
    lost_bounds = "bounds" in time.attrs and not named
    place = stated or _place(stamps, period, lost_bounds, certain=bool(named) or not method)
    if place is None:
        raise InputError(
            f"{variable} holds means, stamped from {to_date(stamps.seconds[0]):%Y-%m-%d %H:%M} on, and does "
            f"not say whether a stamp starts or ends its period. Set {settings.key('stamps')} = "
            '"start" or "end", or restore the time bounds.'
        )
    bounds = _bounds(stamps.seconds, period, place)
    if place != "middle":
        note = f"means are stamped at the {place} of their periods, and are moved to the middle"
        return replace(stamps, seconds=bounds.mean(axis=1), bounds=bounds), note
    doubtful = not stated and period == DAY and _on_edges(stamps, period)
    note = f"daily means stamped at midnight are centred on it; if not, set {settings.key('stamps')}"
    return replace(stamps, bounds=bounds), note if doubtful else None


def _period(stamps: Stamps, named: float | None) -> float | None:
    """The seconds that each record would average, with `_MONTH` for any calendar month."""
    steps = np.diff(stamps.model_seconds)
    if not len(steps):
        return named
    if 27.5 * DAY <= steps.min() <= _MONTH and (named == _MONTH or _keeps_to_months(stamps)):
        return _MONTH
    shortest = float(min(steps.min(), named or np.inf))
    return shortest if shortest <= _MONTH else None


def _keeps_to_months(stamps: Stamps) -> bool:
    days = np.array([to_date(seconds).day for seconds in stamps.seconds])
    return bool((days == 1).all() or (days >= 28).all() or ((days >= 14) & (days <= 17)).all())


def _on_edges(stamps: Stamps, period: float) -> bool:
    """Whether every stamp is the first instant of an hour, a day or a month, as suits the period."""
    if period == _MONTH:
        return all(seconds == month_of(seconds)[0] for seconds in stamps.seconds)
    return not (stamps.seconds % min(period, DAY)).any()


def _stated_by_producer(stamps: Stamps, variable: Variable, period: float, is_mean: bool) -> str | None:
    if variable.text(STAMPS) == "last step":
        ends = np.ceil(stamps.seconds / DAY) * DAY
        return "end" if period >= DAY and ((ends - stamps.seconds) % DAY > 0).all() else None
    if variable.text(STAMPS) == "unsaid":
        return None
    # A model's daily or monthly product is a mean. Its hourly one may be a series of instants.
    applies = (is_mean or period in (DAY, _MONTH)) and _on_edges(stamps, period)
    return variable.text(STAMPS) or None if applies else None


def _place(stamps: Stamps, period: float, lost_bounds: bool, certain: bool) -> str | None:
    """Where in their periods the stamps of means lie, or None where it could be either end."""
    if period == _MONTH and all(to_date(seconds).day >= 28 for seconds in stamps.seconds):
        return "end"
    if period not in (DAY, _MONTH) or not _on_edges(stamps, period):
        return "middle"
    if period == DAY:
        return None if lost_bounds else "middle"
    # Monthly means are usually stamped on their own 1st; but a model's year of them may begin on 1 February.
    return None if lost_bounds or (to_date(stamps.seconds[0]).month == 2 and not certain) else "start"


def _bounds(seconds: np.ndarray, period: float, place: str) -> np.ndarray:
    if period == _MONTH:
        return np.array([month_of(time - (place == "end")) for time in seconds])
    start = seconds - period * {"start": 0, "middle": 0.5, "end": 1}[place]
    return np.column_stack([start, start + period])
