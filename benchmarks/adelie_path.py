"""Run by the ``path`` workload, in adelie's own environment: FOLDER TOLERANCE."""

import statistics
import sys
import time

import adelie
import numpy as np

folder, tolerance = sys.argv[1], float(sys.argv[2])
given = dict(np.load(f"{folder}/in.npz"))
medians = []
for threads in (1, 2):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        state = adelie.grpnet(
            given["X"],
            adelie.glm.binomial(given["y"].astype(float)),
            lmda_path=given["alphas"],
            tol=tolerance,
            early_exit=False,
            n_threads=threads,
            progress_bar=False,
        )
        times.append(time.perf_counter() - start)
    medians.append(statistics.median(times))
np.savez(
    f"{folder}/out.npz",
    coefs=state.betas.toarray(),
    intercepts=state.intercepts,
    seconds=min(medians),
)
