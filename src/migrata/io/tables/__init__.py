"""Tables as people save them: delimited text or a spreadsheet in, columns by their roles, safe CSV out."""

from migrata.io.tables import roles
from migrata.io.tables.catches import read_catches
from migrata.io.tables.cells import BadRows, said_once
from migrata.io.tables.columns import (
    animal_column,
    flagged_rows,
    read_counts,
    read_times,
    rows_where,
    time_column,
    without_flagged,
)
from migrata.io.tables.names import label_key, name_key
from migrata.io.tables.options import TableOptions, read_table
from migrata.io.tables.positions import read_positions
from migrata.io.tables.reading import Source, as_table
from migrata.io.tables.roles import Role
from migrata.io.tables.table import Table
from migrata.io.tables.writing import as_given, write_csv

__all__ = [
    "BadRows",
    "Role",
    "Source",
    "Table",
    "TableOptions",
    "animal_column",
    "as_given",
    "as_table",
    "flagged_rows",
    "label_key",
    "name_key",
    "read_catches",
    "read_counts",
    "read_positions",
    "read_table",
    "read_times",
    "roles",
    "rows_where",
    "said_once",
    "time_column",
    "without_flagged",
    "write_csv",
]
