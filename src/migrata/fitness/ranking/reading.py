"""Tables of traits, and of contests or abundances, checked and joined."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, about, listing, option
from migrata.fitness.ranking import abundances, outcomes
from migrata.fitness.ranking.contests import Contests
from migrata.fitness.ranking.traits import ID_COLUMNS, Trait, default_traits, named_columns
from migrata.io.tables import Source, Table, as_table, label_key, name_key, roles, without_flagged


def read_contests(
    traits: Source | None,
    contests: Source,
    features: Sequence[str] | None,
    categorical: Sequence[str],
    burn_in: float,
) -> Contests:
    """Join the tables. A contest is left out, and counted, if either side lacks a trait that is used.

    Without `features`, every trait is used; with none of them, the contests come with no trait.
    """
    table = without_flagged(as_table(contests))
    favoured = ""
    if outcomes.matrix_names(table):
        pairs = outcomes.read_matrix(table)
    elif outcomes.has_sides(table) or not abundances.has_times(table):
        pairs, favoured = outcomes.read_outcomes(table)
    else:
        pairs = abundances.read_pairs(table, burn_in)
    codes, names = pd.factorize(pd.concat([pairs["winner"], pairs["loser"]]))
    trait_table = without_flagged(as_table(_names_alone(table, names) if traits is None else traits))
    strategies = strategy_names(trait_table, _id_column(trait_table, names))
    rows = _positions(names, strategies)
    sides = rows[codes].reshape(2, -1)
    for name in filter(outcomes.is_draw, names[(rows < 0) | (traits is None)]):
        raise InputError(
            f"'{name}' is no contestant. Name both sides, and add a column 'draw'.", table.source
        )
    _refuse_own_contests(table, pairs, *sides)

    wanted = default_traits(trait_table) if features is None else features
    categories = {name_key(name) for name in categorical}
    wanted = [*wanted, *(name for name in categorical if name_key(name) not in map(name_key, wanted))]
    fixed: dict[str, np.ndarray] = {}
    used = []
    values = [np.empty((2, len(pairs), 0))]
    for feature in wanted:
        is_category = name_key(feature) in categories
        if "row" in pairs and not trait_table.find(feature) and table.find(f"winner {feature}"):
            trait, by_side = _changing_trait(table, pairs, feature, is_category)
        else:
            name = trait_table.require(feature)
            with about(trait_table.source):
                trait = Trait.of(name, trait_table.cells[name].iloc[rows[rows >= 0]], is_category)
            by_strategy = trait.read(trait_table)
            fixed |= dict(zip(trait.terms, by_strategy.T, strict=True))
            by_side = by_strategy[sides]
        used.append(trait)
        values.append(by_side)
    both = np.concatenate(values, axis=-1)

    lacking = np.isnan(both).any(axis=-1) | (sides < 0)
    kept = ~lacking.any(axis=0)
    if not kept.any():
        raise InputError(
            f"no contest has all of {listing(trait.name for trait in used) or 'its names'} for both sides. "
            f"Fill in the missing traits, or name fewer with {option('features')}.",
            trait_table.source,
        )
    notes = []
    if not kept.all():
        reasons = {"not in the table of traits": sides < 0, "with a trait missing": lacking & (sides >= 0)}
        who = [
            f"{why}: {listing(names[np.unique(codes[m.ravel()])])}" for why, m in reasons.items() if m.any()
        ]
        notes.append(f"{(~kept).sum():,} of {len(kept):,} contests are left out ({'; '.join(who)}).")
    notes += [
        f"'{trait.name}' is a category: its weights are relative to '{trait.levels[0]}'."
        for trait in used
        if trait.levels
    ]
    return Contests(
        pd.DataFrame(fixed, index=strategies),
        used,
        winner=sides[0, kept],
        loser=sides[1, kept],
        winner_traits=both[0, kept],
        loser_traits=both[1, kept],
        drawn=pairs["drawn"].to_numpy()[kept],
        side=pairs["side"].to_numpy()[kept] if favoured else None,
        favoured=favoured,
        left_out=int((~kept).sum()),
        synthetic=table.synthetic or trait_table.synthetic,
        notes=[*notes, *trait_table.account(roles.FLAG, pools_species=True), *table.account(roles.FLAG)],
    )


def _names_alone(table: Table, names: pd.Index) -> pd.DataFrame:
    """A table of strategies with no traits, in which look-alike spellings are one strategy."""
    distinct = names[~names.map(label_key).duplicated()]
    if len(distinct) < len(names):
        table.note(f"{listing(names.difference(distinct))} are read as the names that they resemble.")
    return pd.DataFrame({"strategy": distinct.sort_values()})


def _changing_trait(
    table: Table, pairs: pd.DataFrame, name: str, categorical: bool
) -> tuple[Trait, np.ndarray]:
    """A trait that is given for each contest, and its values as [side, contest, term]."""
    columns = [table.require(f"{side} {name}") for side in ("winner", "loser")]
    trait = Trait.of(name, pd.concat([table.cells[column] for column in columns]), categorical)
    values = np.array([trait.read(table, column)[pairs["row"]] for column in columns])
    return trait, np.where(pairs["swapped"].to_numpy()[:, None], values[::-1], values)


def strategy_names(table: Table, column: str) -> pd.Index:
    """A column of names, each present and used once."""
    names = table.text(column)
    if names.isna().any():
        raise InputError(f"{table.place(int(names.isna().argmax()))}: '{column}' is empty. Give it a name.")
    if names.duplicated().any():
        row = int(names.duplicated().argmax())
        raise InputError(f"{table.place(row)}: '{names.iloc[row]}' has a row already. Keep one row for each.")
    return pd.Index(names, name="strategy")


def _positions(names: pd.Index, strategies: pd.Index) -> np.ndarray:
    """Each name's row, or -1. Spelling matters only where it tells two strategies apart."""
    rows = pd.Series(np.arange(len(strategies)), index=strategies.map(label_key))
    folded = rows[~rows.index.duplicated(keep=False)].reindex(names.map(label_key), fill_value=-1)
    exact = strategies.get_indexer(names)
    return np.where(exact >= 0, exact, folded)


def _id_column(table: Table, names: pd.Index) -> str:
    if abundances.STRATEGY.key in table.chosen:
        return table.needed(abundances.STRATEGY)
    wanted = names.map(label_key)
    hits = {c: int(wanted.isin(table.cells[c].drop_duplicates().map(label_key)).sum()) for c in table.columns}
    if not any(hits.values()):
        raise InputError(
            f"{table.source}: no column holds the contestants' names, such as '{names[0]}'. Add a column "
            "'strategy', spelt as in the contests."
        )
    if named := [c for c in table.columns if name_key(c) in ID_COLUMNS and hits[c]]:
        return max(named, key=hits.__getitem__)
    # Row numbers can pass for names that are numbers, so an unnamed column comes last.
    labelled = named_columns(table)
    return labelled[0] if labelled and 2 * hits[labelled[0]] > len(names) else max(hits, key=hits.__getitem__)


def _refuse_own_contests(table: Table, pairs: pd.DataFrame, winner: np.ndarray, loser: np.ndarray) -> None:
    alone = (winner == loser) & (winner >= 0)
    if alone.any():
        pair = pairs.iloc[int(alone.argmax())]
        place = table.place(int(pair["row"])) if "row" in pair else table.source
        raise InputError(f"{place}: '{pair['winner']}' meets itself. Correct one of the names.")
