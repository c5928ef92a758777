"""What the ``command`` workloads are measured against: NAME DATA OUT."""

import pickle
import sys
from pathlib import Path

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

name, path, out = sys.argv[1:]
if name == "flights":
    numbers, categories = (
        ["distance", "dep_delay"],
        ["carrier", "origin", "dest", "month", "day", "hour"],
    )
    frame = pd.read_csv(path, usecols=[*numbers, *categories, "late"], engine="pyarrow")
    y = frame.pop("late")
else:
    frame, numbers, categories = pd.read_csv(path, header=None), list(range(8)), []
    y = frame.pop(8)
columns = [
    ("numbers", StandardScaler(), numbers),
    ("levels", OneHotEncoder(drop="first"), categories),
]
model = make_pipeline(ColumnTransformer(columns), LogisticRegression(solver="newton-cholesky"))
Path(out).write_bytes(pickle.dumps(model.fit(frame, y)))
