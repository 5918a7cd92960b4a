"""A table of contests as winners, losers and draws, however it records them."""

from itertools import product

import numpy as np
import pandas as pd

from migrata.core.errors import InputError
from migrata.fitness.ranking.abundances import TIME
from migrata.io.tables import Role, Table, label_key, name_key, read_counts, roles

MAX_CONTESTS = 20_000_000


def _for_side(words: str, marks: str) -> str:
    pairs = list(product(words.split(), marks.split()))
    return " ".join(
        [*(f"{word}_{mark}" for word, mark in pairs), *(f"{mark}_{word}" for word, mark in pairs)]
    )


_RIVAL = "player contestant strategy individual id team male"
_SCORE = "score goals points pts runs"
WINNER = Role("winner", "the winner", "winner winner_id winner_name")
LOSER = Role("loser", "the loser", "loser loser_id loser_name")
HOME = Role("home", "the side at home", f"home {_for_side(_RIVAL, 'home')} host resident owner")
AWAY = Role("away", "the visitor", f"away {_for_side(_RIVAL, 'away visiting')} visitor guest intruder")
FIRST = Role("first", "the first side", f"{_for_side(_RIVAL, '1 a first')} first white focal team")
SECOND = Role("second", "the second side", f"{_for_side(_RIVAL, '2 b second')} second black opponent")
_SCORES = (
    Role("first_score", "the first side's score", f"{_for_side(_SCORE, 'home 1 a')} fthg hg"),
    Role("second_score", "the second side's score", f"{_for_side(_SCORE, 'away visitor 2 b')} ftag ag"),
)
_WINS = roles.COUNT.preferring("wins n_wins win1 wins1 home_wins")
_LOSSES = Role("losses", "the number of losses", "losses n_losses win2 wins2 away_wins")
_DRAW = Role(
    "draw",
    "whether the contest was a draw",
    "draw is_draw drawn tie is_tie tied undecided draws ties n_draws n_ties",
    resembles=r"\b(?:draws?|drawn|ties?|tied|(?:un)?decided|(?:un)?resolved|decisive)\b",
    sole=True,
)
_DRAWS = ("draw", "drawn", "tie", "tied", "undecided", "unresolved", "no winner")
_OUTCOME = Role(
    "outcome",
    "the outcome",
    "outcome result ftr score home_win first_wins",
    resembles=r"^(?!winner|loser)",
    holds=lambda cells: cells.str.lower().isin(_DRAWS).any(),
)
_NEUTRAL = Role("neutral", "whether neither side was at home", "neutral neutral_venue neutral_site")
_VENUES = {"home": 1, "h": 1, "away": -1, "a": -1, "neutral": 0, "n": 0}
_VENUE = Role(
    "venue",
    "whether the first side, or the winner, was at home",
    "",
    resembles=r"\b(?:venue|location|loc|home|ground|field|court)\b",
    holds=lambda cells: cells.str.lower().isin(_VENUES).mean() > 0.5,
)
# The first side's share of the win, by the words that record it.
_SHARES = dict.fromkeys(("win", "won", "w", "decided", "decisive", "true", "yes", "1"), 1.0)
_SHARES |= dict.fromkeys((*_DRAWS, "d", "t", "1/2", "½", "1/2-1/2", "½-½"), 0.5)
_SHARES |= dict.fromkeys(("loss", "lost", "lose", "l", "false", "no", "0"), 0.0)
_AT_HOME = {"h": 1.0, "home": 1.0, "home win": 1.0, "x": 0.5, "a": 0.0, "away": 0.0, "away win": 0.0}
_MARGINS = ("total", "totals", "sum", "wins", "losses", "rank")
_NO_CONTEST = ("x", "*", "--", "–", "—", "\\")  # what people write on the diagonal of a matrix


def has_sides(table: Table) -> bool:
    """Whether the table says who won, as no table of abundances does."""
    if any(map(table.candidates, (WINNER, LOSER, *_SCORES))):
        return True
    return bool(_two_sides(table) and any(map(table.candidates, (_OUTCOME, _WINS, _DRAW))))


def read_outcomes(table: Table) -> tuple[pd.DataFrame, str]:
    """A row for each contest, and what one side had that the other lacked: "first", "home" or nothing.

    The columns are `winner` and `loser` (in any order if `drawn`), the table's `row`, whether the two were
    `swapped` from its order, and `side`: 1 if the winner was first or at home, -1 if the loser was, else 0.
    """
    sides = None if table.candidates(LOSER) else _two_sides(table)
    first, second = (table.text(table.needed(role)) for role in sides or (WINNER, LOSER))
    cure = "Fill it in. For a draw, name both and add a column 'draw'."
    table.refuse_rows(first.isna() | second.isna(), f"this contest needs both a winner and a loser. {cure}")
    tallies, tallied = _tallies(table, first, second, sides)
    venue, favoured = _venues(table, first, second, sides)
    pairs = _one_each(table, first, second, tallies)
    pairs["side"] = venue[pairs["row"]] * np.where(pairs["swapped"], -1, 1)
    # In a tally of both sides' wins, one of the pair has to be written first.
    return pairs, "listed first" if tallied and favoured == "first" else favoured


def matrix_names(table: Table) -> dict[str, str] | None:
    """Where the first column repeats the names of other columns, each row's name with its column."""
    columns = {label_key(name): name for name in table.columns[1:]}
    if not 2 <= len(table) <= 2 * len(columns) or table.columns[0] in table.candidates(TIME):
        return None
    names = table.cells.iloc[:, 0]
    found = {name: columns[label_key(name)] for name in names if label_key(name) in columns}
    return found if len(found) > max(len(table) / 2, 1) else None


def read_matrix(table: Table) -> pd.DataFrame:
    """Contests from a dominance matrix, whose cell counts the wins of its row over its column."""
    corner = table.require(table.columns[0])
    rows = table.text(corner)
    table.refuse(
        rows.isna() | rows.map(label_key).duplicated(), corner, "must name one animal, and only once."
    )
    own = {column: name for name, column in (matrix_names(table) or {}).items()}
    columns = list(own)
    for name in table.columns[1:]:
        if name not in own and name_key(name) not in _MARGINS and table.cells[name].str.isdecimal().any():
            cure = f"If it is an animal, add its row. If not, add {table.hint('ignore', [name])}."
            raise InputError(f"column '{name}' has no row. {cure}", table.source)
    wins = np.zeros((len(table), len(columns)), np.int64)
    for place, name in enumerate(columns):
        cells = table.cells[name]
        plain = table.with_text(name, cells.mask(cells.str.lower().isin(_NO_CONTEST), ""))
        counts = np.nan_to_num(plain.numbers(name, unit="count"))
        table.refuse((counts < 0) | (counts % 1 > 0), name, "must be a whole number of wins, 0 or more.")
        table.refuse(
            (counts > 0) & (rows == own[name]).to_numpy(), name, "is an animal's wins over itself. Empty it."
        )
        wins[:, place] = counts.clip(max=MAX_CONTESTS + 1)
    row, column = np.nonzero(wins)
    sides = [rows.iloc[row], pd.Series([own[name] for name in columns], dtype="str").iloc[column]]
    rows_win = not (table.chosen.get(LOSER.key) == (corner,) or name_key(corner).startswith("loser"))
    table.usage.sought |= {WINNER.key, LOSER.key}
    if rows_win:
        table.note(
            f"each row has the wins over each column. For the reverse, add {table.naming(LOSER, corner)}."
        )
    first, second = sides if rows_win else sides[::-1]
    tallies = np.outer(wins[row, column], [0, 0, 1])
    return _one_each(table, first, second, tallies).drop(columns=["row", "swapped"])


def is_draw(name: str) -> bool:
    return label_key(name) in _DRAWS


def _two_sides(table: Table) -> tuple[Role, Role] | None:
    pairs = [(HOME, AWAY), (FIRST, SECOND)]
    pairs.sort(key=lambda pair: pair[0].key not in table.chosen and pair[1].key not in table.chosen)
    return next((pair for pair in pairs if all(map(table.candidates, pair))), None)


def _one_each(table: Table, first: pd.Series, second: pd.Series, tallies: np.ndarray) -> pd.DataFrame:
    """A row for each contest, from the first side's losses, draws and wins."""
    if not 0 < tallies.sum() <= MAX_CONTESTS:
        raise InputError(f"the contests must add up to between 1 and {MAX_CONTESTS:,}.", table.source)
    row, outcome = np.divmod(np.repeat(np.arange(tallies.size), tallies.ravel()), 3)
    lost = outcome == 0
    names = pd.concat([first, second]).array
    winner = names[row + len(first) * lost]
    loser = names[row + len(first) * ~lost]
    return pd.DataFrame(
        {"winner": winner, "loser": loser, "drawn": outcome == 1, "swapped": lost, "row": row}
    )


def _venues(
    table: Table, first: pd.Series, second: pd.Series, sides: tuple[Role, Role] | None
) -> tuple[np.ndarray, str]:
    """For each row, 1 where its first name had the advantage, -1 where its second did, and else 0."""
    venue = np.full(len(table), int(sides is not None), np.int8)
    favoured = sides[0].key if sides else ""
    if favoured != HOME.key and (column := table.column(HOME)):
        host = _keys(table.present(column).fillna(""))
        venue = (host == _keys(first)).astype(np.int8) - (host == _keys(second))
        if venue.any():
            table.refuse(
                (venue == 0) & ~np.isin(host, ["", "neutral", "none"]), column, "is neither side. Correct it."
            )
        else:
            venue = np.nan_to_num(2 * table.booleans(column) - 1).astype(np.int8)
        favoured = HOME.key
    elif favoured != HOME.key and (column := table.column(_VENUE)):
        written = table.present(column).fillna("neutral").str.lower().map(_VENUES)
        table.refuse(written.isna(), column, "is not clear. Write home, away or neutral.")
        venue = written.to_numpy(np.int8)
        favoured = HOME.key
    if column := table.column(_NEUTRAL):
        venue = venue * (table.booleans(column) != 1)
    return venue, favoured


def _tallies(
    table: Table, first: pd.Series, second: pd.Series, sides: tuple[Role, Role] | None
) -> tuple[np.ndarray, bool]:
    """The first side's losses, draws and wins in each row, and whether the table tallies them so."""
    counts = read_counts(table, _WINS)
    losses = read_counts(table, _LOSSES)
    draw = table.column(_DRAW)
    if losses is not None or (draw and draw.lower().endswith("s") and counts is not None):
        if counts is None or not (_WINS.key in table.chosen or "win" in table.needed(_WINS).lower()):
            cure = f"Name it with {table.naming(_WINS)}."
            raise InputError(
                f"beside counts of draws or losses, no column is known to count wins. {cure}", table.source
            )
        draws = read_counts(table, _DRAW) if draw else None
        return np.column_stack([0 * counts if n is None else n for n in (losses, draws, counts)]), True
    shares = _first_shares(table, first, second, sides)
    shares = np.where(table.booleans(draw) == 1, 0.5, shares) if draw else shares
    table.refuse_rows(
        np.isnan(shares),
        "this row does not say who won. Fill it in, or name the column that does, as with "
        f"{table.naming(_OUTCOME)}.",
    )
    return (shares[:, None] == [0, 0.5, 1]) * (1 if counts is None else counts[:, None]), False


def _first_shares(
    table: Table, first: pd.Series, second: pd.Series, sides: tuple[Role, Role] | None
) -> np.ndarray:
    """1 where the first side won, a half for a draw, 0 for a loss, and NaN where the table does not say."""
    columns = table.candidates(_OUTCOME)
    if sides and _OUTCOME.key not in table.chosen:
        columns = [*table.candidates(WINNER), *columns]
        if not columns and any(map(table.candidates, _SCORES)):
            one, other = (table.numbers(table.needed(role)) for role in _SCORES)
            return (1 + np.sign(one - other)) / 2
    for column in columns:
        words = table.present(column).fillna("").str.lower()
        shares = _shares_in(words, _SHARES | _AT_HOME if sides and sides[0] is HOME else _SHARES)
        if sides:
            named, one, other = (_keys(text) for text in (words, first, second))
            by_name = np.select([named == one, named == other, named == "none"], [1, 0, 0.5], np.nan)
            # Animals may be called 1 and 0, so an outcome is read as names only where it can be nothing else.
            named_only = np.isnan(shares) & np.isfinite(by_name)
            if named_only.any() or (column in table.candidates(WINNER) and np.isfinite(by_name).any()):
                shares = np.where(np.isnan(by_name) & (shares == 0.5), 0.5, by_name)
        # Beside a winner and a loser, it may only describe the contest: "chase", "retreat".
        elif not np.isfinite(shares).any() or name_key(column) == "score":
            continue
        unclear = np.isnan(shares) & (words != "").to_numpy()
        if not sides:
            unclear |= (shares == 0) & words.str.match("0").to_numpy()
        table.refuse(
            unclear, table.require(column), "is not clear. Write win, draw or loss, or the winner's name."
        )
        return shares if sides else np.nan_to_num(shares, nan=1.0)
    table.usage.unfilled.append(_OUTCOME)
    return np.full(len(table), np.nan if sides else 1.0)


def _keys(labels: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(labels)
    return distinct.map(label_key).to_numpy(object)[codes]


def _shares_in(words: pd.Series, known: dict[str, float]) -> np.ndarray:
    """From words, from 1, 0.5 and 0 however they are written, or from scores such as 2-1."""
    codes, distinct = pd.factorize(words)
    text = pd.Series(distinct)
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    scores = text.str.extract(r"^(\d+) ?[-–:] ?(\d+)$").astype(float)
    shares = text.map(known).astype(float).fillna(numbers.where(numbers.isin([0, 0.5, 1])))
    return shares.fillna((1 + np.sign(scores[0] - scores[1])) / 2).to_numpy(float)[codes]
