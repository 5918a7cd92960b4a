"""A table of contests as winners, losers and draws, however it records them."""

import numpy as np
import pandas as pd

from migrata.core.errors import InputError
from migrata.io.tables import Role, Table, label_key, read_counts, roles

MAX_CONTESTS = 20_000_000
WINNER, LOSER = ("winner", "winner id", "winner name"), ("loser", "loser id", "loser name")
_RIVAL = "player contestant strategy individual id team male"
FIRST, SECOND = ([f"{word} {side}" for word in _RIVAL.split() for side in sides] for sides in ("1a", "2b"))

_DRAWS = ("draw", "drawn", "tie", "tied", "undecided", "unresolved", "no winner")
# The first side's share of the win, by the words that record it.
_SHARES = dict.fromkeys(("win", "won", "w", "decided", "decisive", "1"), 1.0)
_SHARES |= dict.fromkeys((*_DRAWS, "d", "t", "0.5", "0,5", ".5", "1/2"), 0.5)
_SHARES |= dict.fromkeys(("loss", "lost", "lose", "l", "0"), 0.0)

WINS = roles.COUNT.preferring("wins n_wins win1 wins1")
LOSSES = Role("losses", "the number of losses", "losses n_losses win2 wins2")
DRAW = Role(
    "draw",
    "whether the contest was a draw",
    "draw is_draw drawn tie is_tie tied undecided draws ties n_draws n_ties",
    resembles=r"\b(?:draws?|drawn|ties?|tied|(?:un)?decided|(?:un)?resolved|decisive)\b",
    sole=True,
)
OUTCOME = Role(
    "outcome",
    "the outcome",
    "outcome result",
    resembles=r"^(?!winner|loser)",
    holds=lambda cells: cells.str.lower().isin(_DRAWS).any(),
)


def read_outcomes(table: Table) -> pd.DataFrame:
    """A row for each contest: its `winner` and `loser` (in any order if `drawn`), and its table `row`."""
    ordered = not (table.find(*FIRST) and table.find(*SECOND)) or bool(table.find(*LOSER))
    columns = [table.require(*names) for names in ((WINNER, LOSER) if ordered else (FIRST, SECOND))]
    first, second = (table.text(column) for column in columns)
    if (blank := (first.isna() | second.isna()).to_numpy()).any():
        raise InputError(
            f"{table.place(int(blank.argmax()))} needs both a winner and a loser. Fill it in. For a draw, "
            "name both and add a column 'draw'."
        )
    tallies = _tallies(table, first, second, ordered)
    if not 0 < tallies.sum() <= MAX_CONTESTS:
        raise InputError(f"the contests must add up to between 1 and {MAX_CONTESTS:,}.", table.source)
    row, outcome = np.divmod(np.repeat(np.arange(tallies.size), tallies.ravel()), 3)
    first, second, lost = first.array[row], second.array[row], outcome == 0
    pairs = pd.DataFrame(
        {"winner": first, "loser": second, "drawn": outcome == 1, "swapped": lost, "row": row}
    )
    if lost.any():
        pairs.loc[lost, "winner"], pairs.loc[lost, "loser"] = second[lost], first[lost]
    return pairs


def _tallies(table: Table, first: pd.Series, second: pd.Series, ordered: bool) -> np.ndarray:
    """The first side's losses, draws and wins in each row."""
    counts, losses, draw = read_counts(table, WINS), read_counts(table, LOSSES), table.column(DRAW)
    counts_draws = draw and draw.lower().endswith("s") and counts is not None
    if losses is not None or counts_draws:
        if counts is None or "win" not in table.needed(WINS).lower():
            raise InputError("beside counts of draws or losses, call the count of wins 'wins'.", table.source)
        draws = read_counts(table, DRAW) if draw else None
        return np.column_stack([0 * counts if n is None else n for n in (losses, draws, counts)])
    shares = _first_shares(table, first, second, ordered)
    shares = np.where(table.booleans(draw) == 1, 0.5, shares) if draw else shares
    if np.isnan(shares).any():
        raise InputError(
            f"{table.place(int(np.isnan(shares).argmax()))} does not say who won. Name the winner in a "
            "column 'winner', or write win, draw or loss in a column 'outcome'."
        )
    return (shares[:, None] == [0, 0.5, 1]) * (1 if counts is None else counts[:, None])


def _first_shares(table: Table, first: pd.Series, second: pd.Series, ordered: bool) -> np.ndarray:
    """1 where the first side won, a half for a draw, 0 for a loss, and NaN where the table does not say."""
    if not ordered and (column := table.find(*WINNER)):
        winner, one, other = (text.fillna("").map(label_key) for text in (table.text(column), first, second))
        return np.select(
            [winner == one, winner == other, winner.isin([*_DRAWS, "none"])], [1, 0, 0.5], np.nan
        )
    for column in table.candidates(OUTCOME):
        words = table.cells[column].str.lower()
        shares = words.map(_SHARES).to_numpy(float)
        # Beside a winner and a loser, it may only describe the contest: "chase", "retreat".
        if not ordered or np.isfinite(shares).any():
            unclear = (np.isnan(shares) & (words != "").to_numpy()) | (ordered & (words == "0").to_numpy())
            table.refuse(unclear, table.require(column), "is not clear. Write win, draw or loss.")
            return np.where(np.isnan(shares) & ordered, 1.0, shares)
    table.usage.unfilled.append(OUTCOME)
    return np.full(len(table), 1.0 if ordered else np.nan)


def is_draw(name: str) -> bool:
    return label_key(name) in _DRAWS
