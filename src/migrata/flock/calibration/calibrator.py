"""One pass over flights, whole or piece by piece, with an estimate to be had at any time."""

from collections import deque
from functools import partial

import numpy as np
import pandas as pd
import pyproj

from migrata.core import geometry
from migrata.core.errors import InputError, option
from migrata.core.progress import Progress
from migrata.core.threads import parallel_map, thread_count
from migrata.flock.calibration.paper import PaperAlgorithm
from migrata.flock.calibration.refitting import Refitting
from migrata.flock.calibration.search import GeneSearch, Plan
from migrata.flock.calibration.windows import Evidence
from migrata.flock.model import rules
from migrata.flock.model.scoring import Scorer
from migrata.flock.reading.flights import Flight
from migrata.flock.settings.fit import Walk
from migrata.flock.settings.genes import ADDED, NAMES, PAPER_START, Genes
from migrata.flock.settings.options import Options

SOCIAL_RULES = {
    "alignment",
    "cohesion",
    "separation",
    "attraction",
    "anticipation",
    "speed_matching",
    "catch_up",
}
SOCIAL_RANGES = {"vision", "view_angle", "attraction_range", "min_separation", "catch_up_distance"}
# Long windows are noisy. Met from the start, they would drown what the short ones can tell.
LONG_FROM = 0.85  # of the generations
MIN_WINDOWS = 10  # with fewer, the standard error of a score is itself too unsure to judge by
HISTORY_ROWS = 400


class Calibrator:
    """Give it flights with `observe`, then ask for a quick `estimate_so_far`, or `fit_replicates`."""

    def __init__(
        self, options: Options, world: rules.Landscape, threads: int | None, homing: bool = True
    ) -> None:
        self.options = options
        self.world = world
        self.homing = homing
        self._threads = thread_count(threads)
        self.forget()

    def forget(self) -> None:
        """Begin with no flight seen."""
        options = self.options
        self.evidence = Evidence(self.random(0))
        self.history: list[list[float]] = []
        self._running: GeneSearch | None = None
        self._running_rng = self.random(1)
        self._social = False
        self.refitted = np.zeros(len(NAMES), bool)  # which genes whole flights have moved
        self._paper_fitness: deque[tuple[float, float]] = deque(maxlen=100_000)
        start, free, _ = self.plan(social=True)
        count = options.replicates if options.preset == "paper" else 0
        self._paper_runs = [
            PaperAlgorithm(start, free, options.printed, self.random(2, run)) for run in range(count)
        ]

    def random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, *purpose])

    def plan(self, social: bool | None = None) -> Plan:
        """The start, and which genes are free. A rule that the data cannot show is turned off."""
        paper = self.options.preset == "paper"
        scales = self.evidence.scales()
        usual = Genes.from_array(PAPER_START.array() * (1 if paper else scales.factors))
        start = (self.options.start or usual).to_dict()
        held = set(self.options.fix)
        absent = {"map"} if not self.world.contours.size else set()
        absent |= set() if self.homing else {"compass"}
        if not (self._social if social is None else social):
            held |= SOCIAL_RANGES
            absent |= SOCIAL_RULES
        start |= dict.fromkeys(absent, 0.0) | self.options.fix
        free = ~np.isin(NAMES, list(held | absent)) & ~(ADDED & paper)
        if free.sum() < 2:
            raise InputError(f"Fewer than two genes are left to fit. Hold fewer with {option('fix')}.")
        return Plan(Genes(**start).array(), free, scales)

    def observe(self, flight: Flight, first: int = 0, whole: bool = True) -> None:
        """Take in a flight from instant `first` on. With `first` 0, it is a new flight."""
        self.evidence.add(flight, first, whole)
        self._social |= bool((np.isfinite(flight.positions[..., 0]).sum(axis=1) > 1).any())
        for run, search in enumerate(self._paper_runs):
            if first == 0:
                search.new_flight()
            for instant in range(first, len(flight.positions), 50):
                fitness = search.follow(flight.states[instant : instant + 50], self.world, flight.step)
                self._record(run, search.generations, search.estimate)
                if len(fitness):
                    self._paper_fitness.append((flight.age + instant * flight.step, np.median(fitness)))

    @property
    def ready(self) -> bool:
        return len(self.evidence.windows[0]) >= MIN_WINDOWS

    def estimate_so_far(self, generations: int) -> np.ndarray:
        """The estimate after a few more generations of one running search."""
        if self._paper_runs:
            return np.median([search.estimate for search in self._paper_runs], axis=0)
        plan = self.plan()
        running = self._running
        if running is None or running.plan.scales != plan.scales or (running.plan.free != plan.free).any():
            running = self._running = GeneSearch(plan, self.options.candidates, self._running_rng)
        odds = self.evidence.odds()
        on_windows = partial(self.evidence.fitness, self.scorer(), odds, self._running_rng, False)
        for _ in range(generations):
            running.improve(on_windows)
        return running.estimate()

    def fit_replicates(self, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        """The estimate, and each replicate's genes. By default, each searches on its own bootstrap."""
        if self._paper_runs:
            replicates = [search.estimate for search in self._paper_runs]
            return np.median(replicates, axis=0), np.array(replicates)
        count = self.options.replicates
        replicates = []
        moved = []
        progress("Calibrating", 0, count)
        for run, (trail, genes) in enumerate(parallel_map(self._replicate, range(count), self._threads)):
            for generation, estimate in trail.items():
                self._record(run, generation, estimate)
            moved.append(genes != trail[self.options.generations])
            replicates.append(genes)
            progress("Calibrating", run + 1, count)
        self.refitted = np.any(moved, axis=0)
        estimate = np.median(replicates, axis=0)
        if count > 1:  # the median of flocks that each fly well need not fly well itself
            plan = self.plan()._replace(start=estimate, free=np.mean(moved, axis=0) >= 0.5)
            estimate = self._refit(plan, self.scorer(), self.evidence.odds(), self.random(5))
        return estimate, np.array(replicates)

    def _replicate(self, run: int) -> tuple[dict[int, np.ndarray], np.ndarray]:
        """One run's estimate at some of its generations on windows, and its genes after whole flights."""
        options = self.options
        plan = self.plan()
        rng = self.random(2, run)
        odds = self.evidence.odds(rng if options.replicates > 1 else None)
        score = self.scorer(options.replicates)
        search = GeneSearch(plan, options.candidates, rng)
        trail = {}
        for done in range(1, options.generations + 1):
            long = done > LONG_FROM * options.generations
            search.improve(partial(self.evidence.fitness, score, odds, rng, long))
            if (options.generations - done) % max(1, options.generations // 40) == 0:
                trail[done] = search.estimate()
        return trail, self._refit(plan._replace(start=search.estimate()), score, odds, rng)

    def _refit(
        self, plan: Plan, score: Scorer, odds: list[np.ndarray], rng: np.random.Generator
    ) -> np.ndarray:
        flights = [] if self.options.printed else list(self.evidence.flights.values())
        on_windows = partial(self.evidence.fitness, score, odds, rng, False)
        return Refitting(flights, self.world, on_windows, self.options, rng).refit(plan)

    def scorer(self, callers: int = 1) -> Scorer:
        """A scorer with its share of the threads, where several `callers` work at once."""
        printed = self.options.printed and not self._paper_runs
        return Scorer(self.world, self.evidence.scales(), -(-self._threads // callers), printed)

    def _record(self, run: int, generation: int, genes: np.ndarray) -> None:
        self.history.append([run + 1, generation, *genes])
        if len(self.history) > HISTORY_ROWS * self.options.replicates:
            self.history = sorted(self.history)[::2]

    def fitness_table(self, genes: np.ndarray) -> pd.DataFrame:
        """The median and quartiles of fitness by time since the release.

        It is that of the evolving birds in the paper's algorithm, and otherwise the score of these genes.
        """
        rows = list(self._paper_fitness) or self.evidence.marks_by_time(self.scorer(), genes, self.random(4))
        seconds, fitness = np.transpose(rows)
        width = 10 * np.ceil((seconds.max() + 1) / 500)
        groups = pd.Series(fitness).groupby((seconds // width + 0.5) * width)
        columns = {"fitness": groups.median(), "low": groups.quantile(0.25), "high": groups.quantile(0.75)}
        return pd.DataFrame(columns).rename_axis("seconds").reset_index()

    def history_table(self) -> pd.DataFrame:
        table = pd.DataFrame(sorted(self.history), columns=["replicate", "generation", *NAMES])
        return table.astype({"replicate": int, "generation": int})

    def walk(self) -> Walk:
        """The correlated random walk that has the steps and turns of these birds."""
        steps = [window.step for window in self.evidence.windows[0]]
        step = float(np.quantile(steps, 0.5, method="lower"))
        starts = np.concatenate([window.start for window in self.evidence.windows[0] if window.step == step])
        speeds, turns = np.quantile(
            starts[:, [rules.SPEED, rules.TURN_RATE]], np.arange(0.0025, 1, 0.005), axis=0
        ).T
        return Walk(step=step, speeds=tuple(speeds.round(4)), turn_rates=tuple(turns.round(5)))

    def seen(self, projection: pyproj.Proj) -> tuple[tuple[float, float, float], ...]:
        """Some of the fixes that were fitted to, by which to know these flights again."""
        windows = self.evidence.windows[0]
        windows = windows[:: 1 + len(windows) // 1000]
        lon, lat = geometry.unproject(projection, [window.start[0, :2] for window in windows]).T
        return tuple(
            zip([round(window.time, 4) for window in windows], lon.round(7), lat.round(7), strict=True)
        )
