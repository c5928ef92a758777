"""From a CSV file of movie reviews to a saved model. As a script, a peer: NAME DATA OUT."""

import os
import pickle
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

PEERS = ["TF-IDF + scikit-learn", *(["fastText"] if find_spec("fasttext") else [])]


def _lines(texts: Any) -> list[str]:
    """As fastText's own tutorial prepares them."""
    return texts.str.lower().str.replace(r"([.!?,'/()\"])", r" \1 ", regex=True).tolist()


def fit_peer(name: str, path: str, out: str) -> None:
    frame = pd.read_csv(path, engine="pyarrow")
    if name == "fastText":
        import fasttext

        frame = frame.sample(frac=1, random_state=0)  # it takes the rows in their order
        pairs = zip(frame.label, _lines(frame.text), strict=True)
        lines = (f"__label__{label} {' '.join(line.split())}\n" for label, line in pairs)
        Path(f"{out}.txt").write_text("".join(lines))
        settings = {"wordNgrams": 2, "epoch": 10, "lr": 0.5, "dim": 10, "thread": os.cpu_count()}
        fasttext.train_supervised(f"{out}.txt", verbose=0, **settings).save_model(out)
        return
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        LogisticRegression(C=20, solver="liblinear", dual=True),
    )
    Path(out).write_bytes(pickle.dumps(model.fit(frame.text, frame.label)))


def _peer_chances(name: str, saved: str, texts: Any) -> Any:
    if name != "fastText":
        return pickle.loads(Path(saved).read_bytes()).predict_proba(texts)[:, 1]
    import fasttext

    lines = [" ".join(line.split()) for line in _lines(texts)]
    labels, chances = fasttext.load_model(saved).predict(lines)
    return np.where(np.ravel(labels) == "__label__1", np.ravel(chances), 1 - np.ravel(chances))


def _quality(chances: Any, labels: Any) -> dict[str, float]:
    right = np.clip(np.where(labels == 1, chances, 1 - chances), 1e-5, 1)
    return {"test_accuracy": float(np.mean(right > 0.5)), "test_loss": -float(np.log(right).mean())}


def prose() -> dict[str, Any]:
    """We learn the strength, and the peers are given good ones. No contestant runs folds."""
    import tempfile

    import slopewise as sw
    from benchmarks import commands, data

    path, test = data.review_texts()
    with tempfile.TemporaryDirectory() as folder:
        saved = {name: f"{folder}/{at}" for at, name in enumerate(["ours", *PEERS])}
        calls = {x: [sys.executable, "-m", "benchmarks.prose", x, path, saved[x]] for x in PEERS}
        calls["ours"] = [*commands.SLOPEWISE, "fit", path, "--folds", 0, "-o", saved["ours"]]
        first_calls = [commands.timed(*calls["ours"], NUMBA_CACHE_DIR=folder) for _ in range(2)]
        peak = commands.run(*calls["ours"])
        rounds = [[commands.timed(*call) for call in calls.values()] for _ in range(3)]
        seconds = dict(zip(calls, np.median(rounds, axis=0).tolist(), strict=True))
        model = sw.load(saved["ours"])
        peers = {
            name: {"seconds": seconds[name]}
            | _quality(_peer_chances(name, saved[name], test.text), test.label)
            for name in PEERS
        }
    return _quality(model.predict_proba(test)[:, 1], test.label) | {
        "seconds": seconds["ours"],
        "gap": model.result_.gap,
        "passes": model.result_.passes,
        "peers": peers,
        "input_mb": path.stat().st_size / 1e6,
        "peak_mb": peak,
        "first_calls": first_calls,
    }


if __name__ == "__main__":
    fit_peer(*sys.argv[1:])
