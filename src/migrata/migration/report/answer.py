"""The top of the page: the answer, the key figures, and what the reader must not miss."""

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.core.errors import command
from migrata.migration.evolution.result import Evolution
from migrata.migration.report import evolving
from migrata.migration.report.living import fate_name
from migrata.migration.report.sampling import deciles, sample_note
from migrata.migration.simulation.lateness import late_note
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.schools import company_note
from migrata.migration.simulation.wording import amount_text, days_text, interval_text, percent, spawning_text
from migrata.report import Page
from migrata.stats.intervals import Z95

MANY_LOST = 0.05
_WHO = {
    "passive": "drifting {}",
    "heading": "{} on a fixed heading",
    "straight": "{} swimming straight for the ground",
    "gradient": "{} swimming up the temperature gradient",
    "warmest": "{} swimming toward the warmest water nearby",
    "upstream": "{} swimming against the current",
    "downstream": "{} swimming with the current",
    "homing": "{} homing on any ground that they sensed",
    "kinesis": "{} seeking their preferred water by kinesis",
    "network": "{} with evolved networks",
    "unevolved network": "{} with unevolved networks",
}


class Answer:
    """The figures that lead the page."""

    def __init__(self, result: Simulation, sample: pd.DataFrame) -> None:
        self._result = result
        self._sample = sample
        self._shares = pd.Series(result.fates.shares)
        self.figures = result.fates.arrival()
        arrived = sample[sample["arrived"] & sample["counted"]]
        self._days = median_interval(
            arrived["days"].to_numpy(), arrived["final_weight"].to_numpy(), arrived.get("company")
        )
        self.verdict = ""
        if isinstance(result, Evolution) and result.baselines:
            # The baseline's median is taken to be as uncertain as this one, and neither is finer than a step.
            spread = np.ptp(self._days) / np.sqrt(2) if self._days else np.inf
            error = max(spread, result.world.clock.step / 86400)
            self.verdict = evolving.judgement(result, error)
        self._interval = f"95% interval {interval_text(*result.fates.interval())}"
        self._over_dates = isinstance(result, Evolution) and result.held_out
        if isinstance(result, Evolution) and result.held_out:
            ends = interval_text(*result.arrival["arrived_interval"])
            self._interval = f"95% interval over fish and dates {ends}"
            if days := result.arrival["median_days_interval"]:
                self._days = min(days[0], *self._days or days), max(days[1], *self._days or days)

    def page(self) -> Page:
        result = self._result
        title = "Evolved migration" if isinstance(result, Evolution) else "Simulated migration"
        title = "Simulated drift" if result.behaviour == "passive" else title
        if result.scenario.time.backward:
            title += ", backward in time"
        who = "evolved {}" if isinstance(result, Evolution) else _WHO.get(result.behaviour, "{}")
        who = who.format(result.counted_as)
        if isinstance(result, Evolution):
            who += " on dates that they never saw" if result.held_out else " on the dates that trained them"
        lead = self._arrival if result.world.grounds or self._shares["arrived"] else self._displacement
        lead = self._spawning if result.world.releases.has_ages else lead
        lead = self._exposure if result.exposure else lead
        if result.fates.weighted:
            who += f" that stood for {result.fates.weights[0].sum():,.0f} {result.noun}"
        page = lead(title, f"{len(result.final):,} {who}")
        for note in self._notes():
            page.note(note)
        return page

    def _arrival(self, title: str, who: str) -> Page:
        result = self._result
        days = self.figures["median_days"]
        share = percent(self.figures["arrived"] or 0)
        interval = self._interval
        basis = ""
        if result.fates.late:
            basis = " so far" if result.fates.all_late else " of those released in time"
        fate = {0: "settled", 1: "reached the ground"}.get(len(result.world.grounds), "reached a ground")
        taking = "" if days is None else f", in a median of {days_text(days)} days"
        answer = f"Of {who}, {share}{basis} {fate} ({interval}){taking}. {self.verdict}"
        page = result.page(title, answer.strip())
        name = "Arrived"
        if isinstance(result, Evolution):
            name += ", held out" if result.held_out else ", on the training dates"
        page.headline(name, share, f"{basis}; {interval}".lstrip("; "))
        if days is not None:
            detail = f"of the {share} that arrived"
            if self._days:
                detail += f"; 95% interval {days_text(self._days[0])} to {days_text(self._days[1])}"
                detail += (
                    " in a sample" if len(self._sample) < len(result.final) and not self._over_dates else ""
                )
            page.headline("Median days", days_text(days), detail)
        if result.fates.late:
            detail = f"{percent(result.fates.unfinished)} of all could still have settled"
            page.headline("Released too late", percent(result.fates.late), detail)
        if isinstance(result, Evolution):
            evolving.add_rivals(page, result)
        else:
            self._commonest_fate(page)
        return page

    def _spawning(self, title: str, who: str) -> Page:
        page = self._result.page(title, f"Of {who}, {spawning_text(self._result.figures()['spawning'])}.")
        self._commonest_fate(page)
        return page

    def _exposure(self, title: str, who: str) -> Page:
        result = self._result
        assert result.exposure
        figures = result.exposure.figures()
        page = result.page(title, f"We followed {who}. {result.exposure.text()}.")
        low, high = figures["interval"]
        detail = f"95% interval {amount_text(low)} to {amount_text(high)}" if high is not None else ""
        page.headline("Exposure, animal-days", amount_text(figures["animal_days"]), detail)
        if figures["most_exposed"] and len(result.world.passable) > 1:
            detail = f"{amount_text(figures['most_animal_days'])} animal-days"
            page.headline("Most exposed", figures["most_exposed"], detail)
        self._commonest_fate(page)
        return page

    def _displacement(self, title: str, who: str) -> Page:
        result = self._result
        sample = self._sample
        km = geometry.great_circle(*sample[["start_lon", "start_lat", "lon", "lat"]].to_numpy().T) / 1000
        low, middle, high = (
            f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in deciles(km, sample["weight"])
        )
        answer = (
            f"Of {who}, the median one ended {middle} km from its start, and the middle 80% from {low} to "
            f"{high} km, after up to {days_text(result.final['days'].max())} days.{sample_note(result)}"
        )
        page = result.page(title, answer)
        page.headline("Median distance from start", f"{middle} km", f"middle 80%: {low} to {high} km")
        self._commonest_fate(page)
        return page

    def _commonest_fate(self, page: Page) -> None:
        others = self._shares.drop("arrived")
        _, low, high = self._result.fates.status_shares
        for status, share in others[others > 0].nlargest(2).items():
            row = self._shares.index.get_loc(status)
            detail = f"95% interval {interval_text(low[row], high[row])}"
            page.headline(fate_name(self._result, str(status)), percent(share), detail)

    def _notes(self) -> list[str]:
        result = self._result
        notes = [note] if (note := late_note(result.world, result.fates)) else []
        notes += filter(None, [result.fates.luck_note, company_note(result.fish)])
        if result.behaviour == "unevolved network":
            notes.append(
                "These networks are unevolved: their weights are random, so the routes mean nothing. "
                f"Run {command('evolve', 'migration.evolve')}, then set behaviour.networks to its folder."
            )
        if (lost := self._shares["left_domain"]) >= MANY_LOST:
            boxed = result.world.ocean.settings.box
            cure = "Use a larger ocean.box." if boxed else "To follow them, use files that reach further."
            notes.append(
                f"{percent(lost)} of the {result.noun} left the domain, and were not followed further. Some "
                f"might have come back, so the figures depend on where the ocean's data end. {cure}"
            )
        return notes


def median_interval(
    values: np.ndarray, weights: np.ndarray, companies: pd.Series | None = None
) -> tuple[float, float] | None:
    """A 95% interval for the median from ranks alone, or None where there are too few values for one."""
    trials = weights if companies is None else np.bincount(companies, weights)
    count = trials.sum() ** 2 / (trials @ trials) if trials.any() else 0
    rank = int((count + 1 - Z95 * np.sqrt(count)) / 2)
    if rank < 1 or count < 6:  # of fewer, even the whole range holds the median less often
        return None
    tail = (rank - 0.5) / count
    low, high = np.quantile(values, [tail, 1 - tail], weights=weights, method="inverted_cdf")
    return float(low), float(high)
