"""Quantile regression on 200,000 x 20, against quantreg's ``rq(method = "pfn")``.

Neither computes standard errors. R is given a matrix, so it builds no model frame.
"""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import slopewise as sw
from benchmarks.measuring import OUR_GAP, median_time, once

_RQ = """
suppressMessages(library(quantreg))
given <- commandArgs(TRUE)
size <- as.integer(given[2:3])
rows <- matrix(readBin(given[1], "double", prod(size)), size[1], byrow = TRUE)
x <- cbind(1, rows[, -1])
fit <- function() system.time(
  model <<- rq.fit(x, rows[, 1], as.numeric(given[4]), method = "pfn")
)[["elapsed"]]
set.seed(0)
seconds <- median(replicate(6, fit())[-1])
writeLines(format(c(seconds, model$coefficients), digits = 17))
"""


def _contest(X: np.ndarray, y: np.ndarray, share: float) -> dict[str, dict[str, float]]:
    def loss(intercept: float, coef: np.ndarray) -> float:
        residuals = y - intercept - X @ coef
        return float(np.maximum(share * residuals, (share - 1) * residuals).mean())

    fit = partial(sw.QuantileRegression(quantile=share, errors=None).fit, X, y)
    model = once(fit)[1]
    with tempfile.TemporaryDirectory() as folder:
        script, path = Path(folder) / "rq.R", Path(folder) / "rows.bin"
        script.write_text(_RQ)
        np.c_[y, X].tofile(path)
        command = list(map(str, ["Rscript", script, path, len(X), 1 + X.shape[1], share]))
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    their_seconds, intercept, *coef = map(float, printed.split())
    ours, theirs = loss(model.intercept_, model.coef_), loss(intercept, np.array(coef))
    if ours > theirs * (1 + OUR_GAP):
        raise SystemExit(f"quantile: slopewise's loss is {ours}, above R's {theirs}")
    null = loss(float(np.quantile(y, share)), np.zeros(X.shape[1]))
    return {
        "slopewise": {"seconds": median_time(fit), "skill": 1 - ours / null},
        "quantreg": {"seconds": their_seconds, "skill": 1 - theirs / null},
    }


def quantile(rows: int = 200_000) -> dict[str, dict[str, dict[str, float]]]:
    """The noise has heavy tails, and grows with one column."""
    generator = np.random.default_rng(0)
    X = generator.normal(size=(rows, 20))
    y = X @ generator.normal(size=20) + np.exp(X[:, 0] / 3) * generator.standard_t(4, rows)
    return {f"quantile {share}": _contest(X, y, share) for share in (0.5, 0.9)}
