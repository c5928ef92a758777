"""Random tables with a fit for each, and the changes to them that must not move an answer."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import slopewise as sw

NAMES = """
jobs_created NO2 updated n count survey_weight region number freq due year age total key date
time weight score class rank level value serial amount price label group cases pweight
""".split()  # noqa: SIM905
WORDS = "good bad slow quick the a very room staff bed view food late clean noisy warm".split()  # noqa: SIM905


def _classes(score, random):
    utilities = np.outer(score, [-1, 0, 1]) + random.gumbel(size=(len(score), 3))
    return np.array(["bus", "car", "walk"])[utilities.argmax(axis=1)]


def _zeros_and_amounts(score, random):
    claims = random.poisson(np.exp(score / 2))
    return random.gamma(2 * claims + 1e-9) * (claims > 0)


TARGETS = {
    "linear": lambda s, random: 50 + s + random.normal(size=len(s)),
    "huber": lambda s, random: 50 + s + random.standard_t(3, len(s)),
    "logistic": lambda s, random: np.where(random.random(len(s)) < expit(s), "yes", "no"),
    "probit": lambda s, random: np.where(random.normal(size=len(s)) < s / 2, "yes", "no"),
    "softmax": _classes,
    "ordinal": lambda s, random: np.digitize(s + random.logistic(size=len(s)), [-1, 0, 1]),
    "binomial": lambda s, random: random.binomial(6, expit(s)),
    "poisson": lambda s, random: random.poisson(np.exp(s / 2)),
    "negative-binomial": lambda s, random: random.poisson(random.gamma(2, np.exp(s / 2))),
    "gamma": lambda s, random: random.gamma(3, np.exp(s / 2)),
    "tweedie": _zeros_and_amounts,
}
LEAST_TARGETS = {"logistic": "no", "probit": "no", "softmax": "bus"}
LEAST_TARGETS |= dict.fromkeys(["ordinal", "binomial", "poisson", "negative-binomial"], 0)
LEAST_TARGETS |= {"tweedie": 0}
WITH_UNITS = ("linear", "huber", "poisson", "gamma", "tweedie")

KINDS = {
    "classical": {},
    "separated": {},
    "separated formula": {"target": "y ~ x*g + z"},
    "separated levels": {"absorb": "g"},
    "nested": {},
    "shrunk": {},
    "text": {"text": "note"},
    "flexible": {"flexible": True},
    "ridge": {"alpha": 0.03},
    "lasso": {"alpha": 0.01, "l1_ratio": 1},
    "formula": {"target": "y ~ x*g + log(z) + k"},
    "no intercept": {"target": "y ~ 0 + g + x + z"},
    "smooth": {"target": "y ~ smooth(x) + g + z"},
    "absorbed": {"absorb": "site"},
    "clustered": {"cluster": "site"},
    "firth": {"firth": True},
    "mixed": {"target": "y ~ x + z + g + (1 + x | site)"},
    "bounded": {"increasing": "z", "decreasing": "k"},
    "monotone": {"flexible": True, "increasing": "x", "decreasing": "z", "pairs": "x:g"},
    "group lasso": {"alpha": 0.02, "l1_ratio": 1, "group_lasso": True},
}


def is_offered(family, kind):
    return {
        "firth": family == "logistic",
        "separated": family in LEAST_TARGETS,
        "separated formula": family in LEAST_TARGETS,
        "separated levels": family in LEAST_TARGETS and family not in ("softmax", "ordinal"),
        "absorbed": family not in ("softmax", "ordinal"),
        "mixed": family
        in ("linear", "logistic", "probit", "binomial", "poisson", "negative-binomial"),
        "no intercept": family != "ordinal",
        "bounded": family != "softmax",
        "monotone": family != "softmax",
    }.get(kind, True)


@dataclass(frozen=True, eq=False)
class Case:
    family: str
    kind: str
    table: pd.DataFrame
    new: pd.DataFrame  # rows to predict: some of the table's, with missing values and new levels
    options: dict
    names: dict = field(default_factory=dict)  # what each column was first called
    unit: float = 1.0  # of the target

    def fit(self, data=None, **options):
        data = self.table if data is None else data
        return sw.fit(data, **{"model": self.family} | self.options, folds=0, **options)


def random_case(family, kind, seed):
    random = np.random.default_rng([seed, list(TARGETS).index(family), list(KINDS).index(kind)])
    table, score = _features(kind, random)
    table["y"] = TARGETS[family](score, random)
    options = {"target": "y"} | KINDS[kind]
    if kind.startswith("separated") or kind == "firth":
        table.loc[table.g == random.choice(table.g.unique()), "y"] = LEAST_TARGETS[family]
    if family == "binomial":
        table["tries"], options["trials"] = 6, "tries"
    if kind not in ("firth", "mixed") and random.random() < 0.4:
        whole = random.random() < 0.5
        table["w"] = (
            random.integers(1, 5, len(table)) if whole else random.gamma(4, size=len(table))
        )
        options["weights"] = "w"
    for column in ("z", "g"):
        if random.random() < 0.5:
            table[column] = table[column].mask(
                random.random(len(table)) < random.choice([0.01, 0.1])
            )
    return Case(family, kind, table, _new_rows(table), options)


def _features(kind, random):
    """Also each row's linear predictor."""
    rows = int(random.integers(200, 400))
    x, z = random.normal(size=rows), random.lognormal(0, 0.5, rows)
    g = random.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    table = pd.DataFrame({"x": x, "z": z, "k": random.poisson(4, rows)})
    table["g"] = np.array(["north", "east", "south", "west"], object)[g]
    score = 0.8 * x + np.sin(2 * x) - 0.5 * np.log(z) + random.normal(size=4)[g] / 2
    if random.random() < 0.5:
        table["day"] = pd.Timestamp("2021-03-01") + pd.to_timedelta(
            random.integers(900, size=rows), "D"
        )
    if kind in ("nested", "shrunk", "absorbed", "clustered", "mixed"):
        sites = {"nested": 2, "shrunk": 30}.get(kind, 12)
        site = random.integers(sites, size=rows) + sites * g * (kind in ("nested", "shrunk"))
        table["site"] = [f"s{at}" for at in site]
        score += random.normal(size=4 * sites)[site] / 4
    if kind in ("flexible", "monotone"):
        score += x * (g == 1)
    if kind == "text":
        words = random.choice(WORDS, (rows, 6))
        table["note"] = [" ".join(line) for line in words]
        score += (words == "good").any(axis=1) - 1.0 * (words == "bad").any(axis=1)
    return table, score


def _new_rows(table):
    some = table.drop(columns=["y", "w", "tries"], errors="ignore").dropna()[:20]
    changes = [{"z": np.nan}, {"g": None}, {"g": "unseen"}]
    if "site" in table:
        changes = [{"z": np.nan}, {"site": "unseen"}, {"site": "unseen", "g": "unseen"}]
    changed = [some[:4].assign(**change) for change in changes]
    return pd.concat([some, table[some.columns][table.isna().any(axis=1)][:8], *changed])


def renamed(case, random):
    names = dict(
        zip(case.table, random.choice(NAMES, case.table.shape[1], False).tolist(), strict=True)
    )
    options = {
        option: _translated(value, names) if isinstance(value, str) else value
        for option, value in case.options.items()
    }
    table, new = case.table.rename(columns=names), case.new.rename(columns=names)
    first = {name: old for old, name in names.items()}
    return replace(case, table=table, new=new, options=options, names=first)


def _translated(text, names):
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)


def shuffled_rows(case, random):
    return replace(
        case, table=case.table.iloc[random.permutation(len(case.table))].reset_index(drop=True)
    )


def sorted_rows(case, random):
    return replace(case, table=case.table.sort_values(["y", "x"], ignore_index=True))


def shuffled_columns(case, random):
    table, new = (one[random.permutation(one.columns)] for one in (case.table, case.new))
    return replace(case, table=table, new=new)


def rescaled_columns(case, random):
    a, b, c = 10 ** random.uniform(-4, 4, 3)
    table, new = (
        one.assign(x=a * (one.x + 30), z=b * one.z, k=c * one.k) for one in (case.table, case.new)
    )
    return replace(case, table=table, new=new)


def rescaled_target(case, random):
    """A given alpha is in the units of the loss, and so is left out here."""
    if case.family not in WITH_UNITS or "alpha" in case.options:
        return None
    if (case.kind, case.family) == ("mixed", "poisson"):  # which must be of whole counts
        return None
    unit = 10 ** random.uniform(-5, 5)
    return replace(case, table=case.table.assign(y=case.table.y * unit), unit=unit)


def rescaled_weights(case, random):
    if "w" not in case.table:
        return None
    return replace(case, table=case.table.assign(w=case.table.w * random.choice([1e-3, 0.37, 40])))


def other_references(case, random):
    """A given penalty draws the levels towards the reference, and so is left out here."""
    if "alpha" in case.options and case.kind != "group lasso":
        return None
    columns = ["g", "site"] if case.kind in ("nested", "shrunk") else ["g"]
    complete = case.table.dropna()
    reference = {name: random.choice(complete[name].unique()) for name in columns}
    return replace(case, options=case.options | {"reference": reference})


def repeated_rows(case, random):
    """Both the table with counts, and the rows that they stand for."""
    counts = random.integers(0, 4, len(case.table))
    options = case.options | {"weights": "w", "weight_kind": "counts"}
    counted = replace(case, table=case.table.assign(w=counts), options=options)
    repeated = counted.table.loc[case.table.index.repeat(counts)].assign(w=1)
    return counted, replace(counted, table=repeated)


class Answer(NamedTuple):
    predictions: np.ndarray
    tests: dict  # p-values, by the first names of the terms
    is_mixed: bool


def answer(case, model):
    classifies = hasattr(model, "classes_")
    predictions = model.predict_proba(case.new) if classifies else model.predict(case.new)
    summary = model.summary().to_dict()
    statistics = summary["statistics"] or {"joint": [], "overall": None}
    tests = {one["name"]: one["p_value"] for one in statistics["joint"]}
    if statistics["overall"]:
        tests["all"] = statistics["overall"]["p_value"]
    tests = {_translated(name, case.names): value for name, value in tests.items()}
    for row in summary["coefficients"]:
        term = _translated(row["term"], case.names)
        if term in ("z", "log(z)", "k", "day") or (term == "x" and "formula" not in case.kind):
            tests[term, row.get("class")] = row["p_value"]
    if case.kind == "no intercept":  # there these ask where the origin is
        tests = {name: value for name, value in tests.items() if name not in ("g", "all")}
    return Answer(np.asarray(predictions) / case.unit, tests, case.kind == "mixed")
