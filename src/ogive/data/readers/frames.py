"""The files of statistical programs, each read whole by its library into a DataFrame."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ogive.data.limits import check_size
from ogive.data.options import DataOptions
from ogive.data.readers.files import R_DATA, extra
from ogive.data.tokens import code_of, code_tokens, listed, places
from ogive.errors import InputError

_OMITTED = re.compile(r"omit|skip|not reached|unanswered|blank|no (response|answer)", re.IGNORECASE)

_NO_RATING = re.compile(
    r"do(n.?t| not) know|refus|not applicable|missing|no opinion", re.IGNORECASE
)


class Frame(NamedTuple):
    cells: pd.DataFrame
    omitted: Mapping[str, set[str]] = {}  # by column, the codes that the file labels as omitted
    orders: Mapping[str, list[str]] = {}  # and those that it labels as a rating scale


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """These libraries raise errors of every type on a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"Cannot read this as {kind} file: {str(error)[:200]}.") from None


def _spss(path: Path, options: DataOptions) -> Frame:
    """Values that the file declares missing are missing, unless they may be omitted answers."""
    readstat = extra("pyreadstat", "spss")
    with _reading("an SPSS"):
        _, about = readstat.read_sav(path, metadataonly=True)
        check_size("responses", (about.number_rows or 0) * about.number_columns)
        frame, about = readstat.read_sav(path, user_missing=True, encoding=options.encoding)
    omitted = {name: _omitted(labels) for name, labels in about.variable_value_labels.items()}
    for name, ranges in about.missing_ranges.items():
        stay = {*code_tokens(options.wrong), *omitted.get(name, ())}
        for span in ranges:
            values = frame[name][frame[name] != "NA"]
            declared = values[values.between(span["lo"], span["hi"])].unique()
            missing = [value for value in declared if code_of(value) not in stay]
            # NA, since --wrong blank means the cells that are truly empty.
            frame[name] = frame[name].astype(object).mask(frame[name].isin(missing), "NA")
    scales = {
        name: _scale(labels, about.missing_ranges.get(name, ()))
        for name, labels in about.variable_value_labels.items()
    }
    return Frame(frame, omitted, {name: scale for name, scale in scales.items() if scale})


def _scale(labels: Mapping[Any, str], missing: Any) -> list[str]:
    """The labelled answers, unless some have no label, as where only a scale's ends do."""
    values = sorted(
        value
        for value, label in labels.items()
        if isinstance(value, float)
        and not (_OMITTED.search(label) or _NO_RATING.search(label))
        and not any(span["lo"] <= value <= span["hi"] for span in missing)
    )
    return list(map(code_of, values)) if values[2:] and set(np.diff(values)) == {1} else []


def _omitted(labels: Mapping[Any, str]) -> set[str]:
    return {code_of(value) for value, label in labels.items() if _OMITTED.search(label)}


def _stata(path: Path, options: DataOptions) -> Frame:
    """The missing values .a to .z stay codes, since one of them may mean omitted."""
    with _reading("a Stata"):
        frame = pd.read_stata(path, convert_categoricals=False, convert_missing=True)
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[name] = frame[name].map(lambda cell: getattr(cell, "string", cell)).replace(".", None)
    return Frame(frame)


def _parquet(path: Path, options: DataOptions) -> Frame:
    from pyarrow import parquet

    with _reading("a Parquet"):
        about = parquet.read_metadata(path)
        check_size("responses", about.num_rows * about.num_columns)
        return Frame(pd.read_parquet(path))


def _r_data(path: Path, options: DataOptions) -> Frame:
    rdata = extra("rdata", "r")
    with _reading("an R"):
        single = path.suffix.lower() == ".rds"
        objects = {path.stem: rdata.read_rds(path)} if single else rdata.read_rda(path)
    tables = {str(name): each for name, each in objects.items() if getattr(each, "ndim", 0) == 2}
    names = list(tables)
    if options.sheet is not None:
        names = [names[places("--sheet", [options.sheet], names)[0]]]
    if not names:
        raise InputError("It holds no data frame or matrix. Save one in a file of its own.")
    if names[1:]:
        raise InputError(f"The objects {listed(names)} are all tables. Choose one with --sheet.")
    table = tables[names[0]]
    return Frame(
        table.to_pandas().rename_axis(None) if hasattr(table, "dims") else pd.DataFrame(table)
    )


READERS: dict[str, Callable[[Path, DataOptions], Frame]] = {
    **dict.fromkeys((".sav", ".zsav"), _spss),
    **dict.fromkeys(R_DATA, _r_data),
    ".dta": _stata,
    ".parquet": _parquet,
}
