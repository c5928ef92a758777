"""A peer that fits logistic lassos in a process of its own: NAME FOLDER.

Each line of input is a tolerance to fit with, or "save". Each is answered by a line when done.
This file imports nothing of the project, since adelie needs an environment of its own.
"""

import os
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

Fit = Callable[[float], tuple[Any, Any]]  # from a tolerance to coefficients and intercepts
_INTERCEPT_SCALING = 100


def adelie(X: Any, y: Any, alphas: Any) -> Fit:
    """On one thread or on all, whichever is quicker."""
    import adelie

    def fit(tol: float, threads: int) -> tuple[Any, Any]:
        state = adelie.grpnet(
            X,
            adelie.glm.binomial(y.astype(float)),
            lmda_path=alphas,
            tol=tol,
            early_exit=False,
            n_threads=threads,
            progress_bar=False,
        )
        return state.betas.toarray(), state.intercepts

    def seconds(threads: int) -> float:
        start = time.perf_counter()
        fit(1e-7, threads)
        return time.perf_counter() - start

    threads = min((os.cpu_count() or 1, 1), key=seconds)
    return lambda tol: fit(tol, threads)


def skglm(X: Any, y: Any, alphas: Any) -> Fit:
    from skglm import SparseLogisticRegression

    def fit(tol: float, alphas: Any) -> tuple[Any, Any]:
        model = SparseLogisticRegression(tol=tol, max_iter=1000, warm_start=True)
        coefs, intercepts = np.zeros((len(alphas), X.shape[1])), np.zeros(len(alphas))
        for at, alpha in enumerate(alphas):
            model.set_params(alpha=alpha).fit(X, y)
            coefs[at], intercepts[at] = model.coef_[0], model.intercept_
        return coefs, intercepts

    fit(1e-3, alphas[len(alphas) // 5 :][:2])  # it compiles itself
    return lambda tol: fit(tol, alphas)


def celer(X: Any, y: Any, alphas: Any) -> Fit:
    """It has no intercept. A large constant column all but frees one from the penalty."""
    from celer import celer_path

    constant = np.full((len(y), 1), float(_INTERCEPT_SCALING))
    if sparse.issparse(X):
        design = sparse.hstack([X, sparse.csc_matrix(constant)], "csc")
    else:
        design = np.asfortranarray(np.c_[X, constant])

    def fit(tol: float) -> tuple[Any, Any]:
        options = {"tol": tol, "max_iter": 1000, "use_PN": True, "prune": True}
        coefs = celer_path(design, 2.0 * y - 1, "logreg", alphas=alphas * len(y), **options)[1]
        return coefs[:-1].T, _INTERCEPT_SCALING * coefs[-1]

    return fit


def serve(name: str, folder: str) -> None:
    warnings.simplefilter("ignore")
    given, matrix = dict(np.load(f"{folder}/in.npz")), f"{folder}/X.npz"
    X = np.asfortranarray(given["X"]) if "X" in given else sparse.load_npz(matrix)
    prepare = {one.__name__: one for one in (adelie, skglm, celer)}[name]
    fit, answer = prepare(X, given["y"], given["alphas"]), ()
    print(flush=True)
    for line in sys.stdin:
        if line.strip() == "save":
            np.savez(f"{folder}/out.npz", *answer)
        else:
            answer = fit(float(line))
        print(flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
