"""Firms that are each seen a few times."""

import numpy as np
import pandas as pd


def firms(count, rows, shared_share=1.0, strength=1.0):
    """The true slope is 0."""
    generator = np.random.default_rng(0)
    firm = np.repeat(np.arange(count), rows)
    effect = generator.standard_normal(count)[firm]
    x = shared_share * effect + 0.6 * generator.standard_normal(len(firm))
    y = strength * effect + generator.standard_normal(len(firm))
    return pd.DataFrame({"firm": [f"f{at}" for at in firm], "x": x, "y": y})
