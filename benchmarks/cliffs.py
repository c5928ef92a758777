"""Inputs on which work can grow out of all proportion, each beside an easy one of its kind."""

import sqlite3
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import slopewise as sw
from benchmarks import data
from benchmarks.commands import SLOPEWISE, run
from benchmarks.measuring import once

_LONG = 1.0  # seconds


class Cliff(NamedTuple):
    case: str
    figure: float
    beside: str
    other: float
    most: float  # the target, for the figure over the other
    is_time: bool = True  # or else megabytes


def _time(work: Callable[[], Any]) -> float:
    """The best of three, or of two if they are long."""
    first = once(work)[0]
    return min(first, *(once(work)[0] for _ in range(1 if first > _LONG else 2)))


def _table(rows: int, levels: int) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    codes, x = generator.permutation(rows) % levels, generator.standard_normal(rows)
    y = x + generator.standard_normal(levels)[codes] + generator.standard_normal(rows)
    return pd.DataFrame({"x": x, "shop": [f"shop {code}" for code in codes], "y": y})


def _letters(folder: Path) -> tuple[Any, Any]:
    """LetterRecognition, of R's mlbench: 20,000 rows of 16 columns, in 26 classes."""
    script = "data(LetterRecognition, package='mlbench'); write.csv(LetterRecognition, 'all.csv')"
    subprocess.run(["Rscript", "-e", script], cwd=folder, check=True)
    table = pd.read_csv(folder / "all.csv", index_col=0)
    return table.drop(columns="lettr").to_numpy(float), table.lettr.to_numpy()


def _clouds(columns: int, apart: float) -> tuple[Any, Any]:
    """As many rows and classes, which the columns all but tell apart."""
    generator, y = np.random.default_rng(0), np.arange(20_000) % 26
    centres = apart * generator.standard_normal((26, columns))
    return centres[y] + generator.standard_normal((len(y), columns)), y


def _softmax(folder: Path) -> Iterator[Cliff]:
    from sklearn.linear_model import LogisticRegression

    cases = {
        "26 letters": _letters(folder),
        "26 nearly determined classes, 16 columns": _clouds(16, 1.3),
        "26 nearly determined classes, 40 columns": _clouds(40, 0.85),
    }
    for case, rows in cases.items():
        kinds = sw.LogisticRegression, LogisticRegression
        ours, theirs = (_time(partial(kind().fit, *rows)) for kind in kinds)
        yield Cliff(f"softmax of {case}", ours, "scikit-learn", theirs, 1)


def _sql(folder: Path) -> Iterator[Cliff]:
    """Only the time that the rows add: reading the query takes one in step with its length."""

    def queried(levels: int) -> float:
        table, times = _table(80_000, levels), []
        model = sw.fit(table, "y", alpha=0.01, folds=0)
        model.export(path := folder / "model.sql", "sql", table="new", dialect="sqlite")
        for rows in (1, 50_001):
            with closing(sqlite3.connect(":memory:")) as base:
                table[:rows].to_sql("new", base)
                times.append(_time(lambda base=base: base.execute(path.read_text()).fetchall()))
        return times[1] - times[0]

    yield Cliff("SQLite, 50,000 rows, 40,000 levels", queried(40_000), "400", queried(400), 3)


def _explain(_: Path) -> Iterator[Cliff]:
    def explained(columns: int) -> float:
        X = pd.DataFrame(np.random.default_rng(0).standard_normal((200, columns))).add_prefix("v")
        return _time(partial(sw.LinearRegression(1).fit(X, X.sum(axis=1)).explain, X))

    yield Cliff("`explain`, 2,000 columns", explained(2000), "200", explained(200), 15)


def _late_dates(folder: Path) -> Iterator[Cliff]:
    """One date in 200,000 shows that the day comes first."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.integers(1, 13, (200_000, 3)), columns=["day", "month", "y"])

    def streamed(telling: int) -> float:
        days = table.day.mask(table.index == telling, 25).astype(str)
        dated = table[["y"]].assign(date=days + "/" + table.month.astype(str) + "/2020")
        dated.to_csv(path := folder / "dates.csv", index=False)
        return _time(partial(sw.fit, path, "y", folds=0, memory="1MB"))

    late = streamed(len(table) - 1)
    yield Cliff("a streamed file, its last date telling", late, "its first", streamed(0), 2)


def _chain(_: Path) -> Iterator[Cliff]:
    def absorbed(rows: int) -> float:
        at, (x, noise) = np.arange(rows), np.random.default_rng(0).standard_normal((2, rows))
        table = {"a": at // 4, "b": (at + 2) // 4, "x": x, "y": x + noise}
        return _time(partial(sw.fit, table, "y", absorb="a,b", folds=0))

    yield Cliff("chained fixed effects, 40,000 rows", absorbed(40_000), "4,000", absorbed(4000), 15)


def _margins(_: Path) -> Iterator[Cliff]:
    def averaged(levels: int) -> float:
        table = _table(10 * levels, levels).assign(arm=np.arange(10 * levels) % 3 == 0)
        table["y"] = np.random.default_rng(0).poisson(np.exp(1 + table.y / 4))
        model = sw.fit(table, "y ~ x * arm", model="poisson", absorb="shop", folds=0)
        return _time(partial(model.margins, table))

    case = "margins of an interaction, 5,000 levels"
    yield Cliff(case, averaged(5000), "500, in a tenth of the rows", averaged(500), 15)


def _memory(_: Path) -> Iterator[Cliff]:
    """Beyond what the command takes for a tiny file."""
    path = data.csv_of_size(1_250_000)
    least, peak = (
        run(*SLOPEWISE, "fit", one, "--folds", 0, "--memory", "8GB")
        for one in (data.DIABETES, path)
    )
    size = path.stat().st_size / 1e6
    yield Cliff("memory for a CSV file of 40 numbers", peak - least, "its size", size, 2, False)


def _report(folder: Path) -> Iterator[Cliff]:
    model = sw.fit(_table(500, 4), "y")
    seconds = _time(partial(model.report, folder / "report.html"))
    yield Cliff("a small model's report", seconds, "the target", 0.4, 1)


_CLIFFS = (_softmax, _sql, _explain, _late_dates, _chain, _margins, _memory, _report)


def cliffs() -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        return [one._asdict() for measure in _CLIFFS for one in measure(Path(folder))]
