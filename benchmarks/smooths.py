"""A smooth for each number and an effect for each level, against mgcv's ``bam(discrete = TRUE)``.

Both are given the same formula and complete training rows, and are timed as in accuracy.py.
"""

import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import slopewise as sw
from benchmarks.accuracy import for_peers, skill_of, split_table
from benchmarks.measuring import once

_REPEATS = 3
_BAM = """
suppressMessages(library(mgcv))
given <- commandArgs(TRUE)
rows <- read.csv(given[1], stringsAsFactors = TRUE)
train <- rows[rows$test == 0, ]
fit <- function() system.time(model <<- bam(
  as.formula(given[2]), given[3], train, discrete = TRUE, nthreads = parallel::detectCores()
))[["elapsed"]]
seconds <- median(replicate(1 + as.integer(given[4]), fit())[-1])
means <- predict(model, rows[rows$test == 1, ], type = "response")
writeLines(format(c(seconds, means), digits = 15))
"""


def _contest(table: str) -> dict[str, dict[str, float]]:
    X, y, test = split_table(table)
    complete = X.notna().all(axis=1).to_numpy()
    X, y, test = for_peers(X[complete]), y[complete], test[complete]
    levels = list(X.select_dtypes("category"))
    for name in levels:
        test &= X[name].isin(X[name][~test]).to_numpy()  # R cannot predict an unseen level
        X[name] = X[name].cat.rename_categories(lambda level: f"level {level}")
    curved = [name for name in X if name not in levels and X[name][~test].nunique() >= 10]

    def formula(smooth: str) -> str:
        return "y ~ " + " + ".join(smooth.format(name) if name in curved else name for name in X)

    is_amount, rows = y.dtype.kind == "f", X.assign(y=y)
    fit = partial(sw.fit, rows[~test], formula("smooth({})"), folds=0)
    model = once(fit)[1]
    seconds = median(once(fit)[0] for _ in range(_REPEATS))
    ours = once(partial(model.predict if is_amount else model.predict_proba, X[test]))[1]
    with tempfile.TemporaryDirectory() as folder:
        script, path = Path(folder) / "bam.R", Path(folder) / "rows.csv"
        script.write_text(_BAM)
        rows.assign(test=test * 1).to_csv(path, index=False)
        given = [formula('s({}, bs = "cr")'), "gaussian" if is_amount else "binomial", _REPEATS]
        command = list(map(str, ["Rscript", script, path, *given]))
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    their_seconds, *means = map(float, printed.split())
    theirs = np.array(means) if is_amount else np.c_[1 - np.array(means), means]
    return {
        "slopewise": {"seconds": seconds, "skill": float(skill_of(y, test, ours))},
        "mgcv": {"seconds": their_seconds, "skill": float(skill_of(y, test, theirs))},
    }


def smooth() -> dict[str, dict[str, dict[str, float]]]:
    return {table: _contest(table) for table in ("diamonds", "adult")}
