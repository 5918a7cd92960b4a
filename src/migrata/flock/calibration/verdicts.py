"""What the data determine: each gene's spread over replicates, and what the score loses when it moves."""

import numpy as np
import pandas as pd

from migrata.flock.calibration.search import Plan
from migrata.flock.calibration.windows import Evidence
from migrata.flock.model.scoring import Scorer
from migrata.flock.settings.genes import NAMES, UNITS
from migrata.stats.intervals import t_margin

# On the search scale, where they are ratios for most genes.
NUDGE, WIDEST_INTERVAL = np.log(4), np.log(2)
NEGLIGIBLE = 1e-4  # of the score, which runs from 0 to 1
DETERMINED, HELD, UNSETTLED = "determined", "held", "not converged"
UNCONFIRMED = "unconfirmed"
AT_MOST, AT_LEAST, UNDETERMINED = "upper limit only", "lower limit only", "undetermined"
_ERRORS_WORSE = 2  # standard errors: a test at about 5%
_ERRORS_BETTER = 3  # stricter, since one false alarm among fifty moves would condemn the whole fit


def gene_table(
    estimate: np.ndarray,
    replicates: np.ndarray,
    plan: Plan,
    refitted: np.ndarray,
    evidence: Evidence,
    score: Scorer,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, float, float]:
    """A row for each gene, then the scores of the estimate and of the start."""
    start, free, scales = plan
    centre = scales.to_search(estimate)
    # Replicates are bootstrap fits, so their deviation is the standard error itself.
    half = t_margin(pd.DataFrame(scales.to_search(replicates)).std(), len(replicates) - 1)
    nudged = [
        np.where(np.eye(len(NAMES)), scales.from_search(centre + side * NUDGE), estimate) for side in (-1, 1)
    ]
    fitted, losses, errors = evidence.compare(score, estimate, np.vstack([*nudged, start]), rng)
    loss, error = losses[:-1].reshape(2, -1), errors[:-1].reshape(2, -1)
    worse = loss > np.maximum(_ERRORS_WORSE * error, NEGLIGIBLE)
    # A gain must be larger than a loss, too, since a search stops just short of the very best.
    better = -loss > np.maximum(_ERRORS_BETTER * error, 10 * NEGLIGIBLE)
    agreed = ~(half > WIDEST_INTERVAL)
    worse &= ~better.any(axis=0)
    verdicts = {
        HELD: ~free,
        UNSETTLED: better.any(axis=0) & ~refitted,  # whole flights have overruled the windows
        DETERMINED: worse.all(axis=0) & agreed,
        AT_MOST: worse[1] & ~worse[0],
        AT_LEAST: worse[0] & ~worse[1],
    }
    table = pd.DataFrame(
        {
            "gene": NAMES,
            "unit": UNITS.values(),
            "start": start,
            "estimate": estimate,
            "low": np.where(free, scales.from_search(centre - half), np.nan),
            "high": np.where(free, scales.from_search(centre + half), np.nan),
            "verdict": np.select(list(verdicts.values()), list(verdicts), UNDETERMINED),
            "loss_if_lower": loss[0],
            "loss_if_higher": loss[1],
            "sensitivity": loss.mean(axis=0),
            "sensitivity_error": error.mean(axis=0),
        }
    )
    return table, fitted, fitted - float(losses[-1])


def statement(table: pd.DataFrame) -> str:
    """Which genes the data cannot determine, in plain words."""
    openings = {
        UNDETERMINED: "The data cannot determine",
        AT_MOST: "They give only an upper limit for",
        AT_LEAST: "They give only a lower limit for",
        UNCONFIRMED: "The paper's algorithm stays near its start, so its runs do not confirm",
        UNSETTLED: "The search stopped short of the best value for",
    }
    sentences = [
        f"{opening} {', '.join(genes)}."
        for verdict, opening in openings.items()
        if len(genes := table["gene"][table["verdict"] == verdict])
    ]
    text = " ".join(sentences) or "The data determine every gene that was fitted."
    return "The data" + text.removeprefix("They") if text.startswith("They") else text
