"""Reading back the faces' table of any release, also after a spreadsheet has saved it again."""

import csv
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from tracker.errors import DataError
from tracker.io.annotations import ENCODINGS, parsing_csv
from tracker.io.landmark_tables import EMPTY, TRUTHS, column_names, find_header

OPENING_BYTES = 1 << 16  # the header is within these
ALWAYS_FILLED = ("frame", "timestamp")
OWN_COLUMNS = {*ALWAYS_FILLED, "face_id", "confidence", "success", "box_h"}


class ResultTable:
    """Opening it reads the header alone. `names` is empty if no line names landmarks."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            opening = UnicodeDammit(file.read(OPENING_BYTES), user_encodings=ENCODINGS)
        self.path, self._encoding, self.names = path, opening.original_encoding, list[str]()
        lines = (opening.unicode_markup or "").splitlines()
        if header := find_header(lines):
            self._top, self._separator = header
            with parsing_csv(path):
                cells = next(csv.reader([lines[self._top]], delimiter=self._separator, skipinitialspace=True))
            self.names = column_names([cell.strip() for cell in cells])

    @property
    def is_ours(self) -> bool:
        return set(self.names) >= OWN_COLUMNS

    @property
    def is_from_first_release(self) -> bool:
        return "sight_rx" not in self.names

    def _numbers(self, cells: pd.Series) -> pd.Series:
        """Of a column in which pandas met text."""
        text = cells.fillna("").astype(str).str.strip().str.lower().replace(TRUTHS)
        numbers = pd.to_numeric(text if self._separator == "," else text.str.replace(",", "."), errors="coerce")
        self._refuse(numbers.isna() & ~text.isin(EMPTY), f"column {cells.name} holds text where a number belongs")
        return numbers

    def _refuse(self, rows: pd.Series, cause: str) -> None:
        if rows.any():
            raise DataError(f"{self.path}, line {rows.idxmax() + self._top + 2}: {cause}")

    def read(self, wanted: Iterable[str]) -> pd.DataFrame:
        """Those of the columns that it has, by their names in lower case, as numbers in the order of the frames."""
        names = sorted({*wanted, *OWN_COLUMNS} & set(self.names), key=self.names.index)
        if twice := [name for name in names if self.names.count(name) > 1]:
            raise DataError(f"{self.path}, line {self._top + 1}: there are two columns {twice[0]}")
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                table = pd.read_csv(
                    self.path,
                    sep=self._separator,
                    skiprows=self._top,
                    usecols=[self.names.index(name) for name in names],
                    index_col=False,
                    encoding=self._encoding,
                    encoding_errors="replace",
                    skipinitialspace=True,
                    skip_blank_lines=False,  # so that the index tells the line
                ).set_axis(names, axis=1)
        except ValueError as error:
            raise DataError(f"{self.path}: not a table that can be read ({error})") from error
        table = table[table["frame"].astype(str).str.strip().str.lower() != "frame"]  # the header again
        for name in table.select_dtypes(exclude="number"):
            table = table.assign(**{name: self._numbers(table[name])})
        table = table.astype(float).dropna(how="all")
        self._refuse(np.isinf(table).any(axis=1), "a number is infinite")
        for name in ALWAYS_FILLED:
            self._refuse(table[name].isna(), f"column {name} is empty")
        self._refuse(table["face_id"].notna() & table["box_h"].isna(), "the row is cut short")
        self._refuse((table[["frame", "face_id"]] % 1 > 0).any(axis=1), "a frame or an id is no whole number")
        self._refuse(table.duplicated(["frame", "face_id"]), "a second row for the same frame and face")
        table = table.sort_values("frame", kind="stable")
        self._refuse(table["timestamp"].diff() < 0, "time runs backwards")
        return table
