"""How often a test at 5% finds an effect of ``x`` where there is none.

    python -m benchmarks.error_rates [DRAWS] [WORD ...]

Each world draws a table, and gives the options that its owner would type. The rate is given for
the default errors, and for the classic ones, which are those of R's ``lm`` and ``glm``.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import slopewise as sw

Drawn = tuple[Any, dict[str, Any]]
World = Callable[[np.random.Generator], Drawn]
WORLDS: dict[str, World] = {}
SOUND: set[str] = set()  # the worlds in which classic errors are right


def world(name: str, is_sound: bool = False) -> Callable[[World], World]:
    def add(function: World) -> World:
        WORLDS[name] = function
        SOUND.update([name] * is_sound)
        return function

    return add


def _series(generator: np.random.Generator, correlation: float, *shape: int) -> Any:
    """Autoregressive along the last axis, with a variance of 1."""
    shocks = generator.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks)


def _noise(generator: np.random.Generator, rows: int, names: str) -> dict[str, Any]:
    return {name: generator.normal(size=rows) for name in names}


@world("independent rows", is_sound=True)
def _plain(generator: np.random.Generator) -> Drawn:
    return _noise(generator, 80, "xabcy") | {"g": generator.choice(list("pqrs"), 80)}, {}


@world("independent rows, skewed columns and noise", is_sound=True)
def _skewed(generator: np.random.Generator) -> Drawn:
    return {name: generator.gamma(2, size=300) for name in "xaby"}, {}


@world("independent rows, with a date", is_sound=True)
def _dated(generator: np.random.Generator) -> Drawn:
    days = np.datetime64("2025-01-01") + generator.integers(0, 200, 300)
    return _noise(generator, 300, "xay") | {"sold": days.astype("M8[s]")}, {}


@world("independent ratings in two arms", is_sound=True)
def _ratings(generator: np.random.Generator) -> Drawn:
    table = {"x": np.arange(200) % 2, "y": generator.binomial(6, 0.6, 200)}
    return table, {"model": "linear"}


@world("independent counts", is_sound=True)
def _counts(generator: np.random.Generator) -> Drawn:
    table = _noise(generator, 200, "xa")
    return table | {"y": generator.poisson(np.exp(table["a"] / 2))}, {"model": "poisson"}


@world("independent rows in a panel", is_sound=True)
def _panel(generator: np.random.Generator) -> Drawn:
    firm, year = np.divmod(np.arange(400), 5)
    table = _noise(generator, 400, "xay") | {"firm": firm, "year": year}
    return table, {"absorb": "firm,year"}


@world("noise that grows with x")
def _growing(generator: np.random.Generator) -> Drawn:
    x = generator.exponential(size=150)
    return {"x": x, "y": (0.2 + x) * generator.normal(size=150)}, {}


@world("noise that grows at both ends of x, among ten columns")
def _both_ends(generator: np.random.Generator) -> Drawn:
    table = _noise(generator, 300, "xabcdefghi")
    return table | {"y": table["x"] * generator.normal(size=300)}, {}


@world("a small arm with more noise")
def _arm(generator: np.random.Generator) -> Drawn:
    x = np.arange(160) < 20
    return {"x": 1.0 * x, "y": np.where(x, 3, 1) * generator.normal(size=160)}, {}


@world("costs whose spread grows")
def _costs(generator: np.random.Generator) -> Drawn:
    x = 1.0 * (np.arange(500) < 100)
    shape = np.where(x, 1, 8)
    return {"x": x, "y": generator.gamma(shape, 1 / shape)}, {"model": "gamma"}


@world("overdispersed counts")
def _overdispersed(generator: np.random.Generator) -> Drawn:
    y = generator.negative_binomial(2, 0.25, 200)
    return _noise(generator, 200, "x") | {"y": y}, {"model": "poisson"}


@world("survey weights")
def _survey(generator: np.random.Generator) -> Drawn:
    return _noise(generator, 300, "xy") | {"w": generator.gamma(1, size=300)}, {"weights": "w"}


@world("very uneven weights on few rows")
def _uneven_weights(generator: np.random.Generator) -> Drawn:
    weights = generator.lognormal(0, 1.5, 100)
    return _noise(generator, 100, "xy") | {"w": weights}, {"weights": "w"}


@world("whole weights on yes or no")
def _whole_weights(generator: np.random.Generator) -> Drawn:
    table = {"x": generator.integers(18, 80, 300), "y": generator.random(300) < 0.3}
    return table | {"n": generator.integers(1, 5, 300)}, {"weights": "n"}


@world("the 0.95 quantile of 120 rows, the fewest that give it errors")
def _tail(generator: np.random.Generator) -> Drawn:
    return _noise(generator, 120, "xa") | {"y": generator.gamma(2, size=120)}, {"quantile": 0.95}


def _pupils(generator: np.random.Generator, schools: int) -> dict[str, Any]:
    school = np.repeat(np.arange(schools), generator.integers(3, 25, schools))
    x, effect = generator.normal(size=(2, schools))[:, school]
    return {"x": x, "school": school, "y": effect + generator.normal(size=len(school))}


@world("pupils in 100 schools")
def _schools(generator: np.random.Generator) -> Drawn:
    return _pupils(generator, 100), {"groups": "school"}


@world("yes or no in 10 schools")
def _few_schools(generator: np.random.Generator) -> Drawn:
    table = _pupils(generator, 10)
    return table | {"y": table["y"] > 0}, {"cluster": "school"}


@world("ratings in 10 schools")
def _rated_schools(generator: np.random.Generator) -> Drawn:
    table = _pupils(generator, 10)
    ratings = np.digitize(table["y"], [-1, 0, 1])
    return table | {"y": ratings}, {"cluster": "school", "model": "ordinal"}


@world("4 treated schools of 80")
def _few_treated(generator: np.random.Generator) -> Drawn:
    table = _pupils(generator, 80)
    return table | {"x": 1.0 * (table["school"] < 4)}, {"cluster": "school"}


@world("pupils in 12 schools, with a random intercept")
def _random_schools(generator: np.random.Generator) -> Drawn:
    return _pupils(generator, 12), {"random": "school"}


@world("yes or no in 60 schools, with a random intercept")
def _random_classes(generator: np.random.Generator) -> Drawn:
    table = _pupils(generator, 60)
    return table | {"y": table["y"] > 0}, {"random": "school"}


@world("counts in 60 schools, with a random intercept")
def _random_counts(generator: np.random.Generator) -> Drawn:
    table = _pupils(generator, 60)
    counts = generator.poisson(np.exp(generator.normal(1, 0.5, 60))[table["school"]])
    return table | {"y": counts}, {"random": "school", "model": "poisson"}


@world("overdispersed counts in 60 schools, with a random intercept")
def _random_overdispersed(generator: np.random.Generator) -> Drawn:
    table = _pupils(generator, 60)
    means = np.exp(generator.normal(2, 0.5, 60))[table["school"]]
    counts = generator.poisson(means * generator.gamma(4, 0.25, len(means)))
    return table | {"y": counts}, {"random": "school", "model": "poisson"}


@world("visits of 15 patients, each with a slope of their own")
def _random_slopes(generator: np.random.Generator) -> Drawn:
    patient, x = np.divmod(np.arange(90), 6)
    start, slope = generator.normal(size=(2, 15))[:, patient]
    table = {"x": x, "patient": patient, "y": start + slope * x / 2 + generator.normal(size=90)}
    return table, {"formula": "y ~ x + (x | patient)"}


@world("20 readers of 12 words, both random")
def _crossed(generator: np.random.Generator) -> Drawn:
    reader, word = np.divmod(np.arange(240), 12)
    y = generator.normal(size=20)[reader] + generator.normal(size=12)[word]
    table = {"x": word % 2, "reader": reader, "word": word, "y": y + generator.normal(size=240)}
    return table, {"random": "reader,word"}


@world("clusters in two ways, 8 by 6")
def _two_ways(generator: np.random.Generator) -> Drawn:
    table = {"firm": np.arange(240) % 8, "year": np.arange(240) // 40}
    firms, years = generator.normal(size=(2, 8)), generator.normal(size=(2, 6))
    x, y = firms[:, table["firm"]] + years[:, table["year"]] + generator.normal(size=(2, 240))
    return table | {"x": x, "y": y}, {"cluster": "firm,year"}


@world("a staggered policy in a panel")
def _policy(generator: np.random.Generator) -> Drawn:
    region, quarter = np.divmod(np.arange(720), 24)
    x = 1.0 * (quarter >= generator.integers(4, 36, 30)[region])
    table = {"x": x, "region": region, "quarter": quarter}
    return table | {"y": _series(generator, 0.85, 30, 24).ravel()}, {"absorb": "region,quarter"}


@world("a policy on counts, in regions of very unequal size")
def _unequal_regions(generator: np.random.Generator) -> Drawn:
    region, year = np.divmod(np.arange(384), 8)
    people = generator.lognormal(6, 1.2, 48)[region]
    counts = generator.poisson(people * np.exp(_series(generator, 0.85, 48, 8).ravel() / 5))
    x = 1.0 * (year >= generator.integers(2, 11, 48)[region])
    table = {"x": x, "region": region, "year": year, "people": people, "y": counts}
    return table, {"absorb": "region,year", "exposure": "people"}


@world("a daily series")
def _daily(generator: np.random.Generator) -> Drawn:
    x, y = _series(generator, 0.7, 2, 365)
    table = pd.DataFrame({"day": pd.date_range("2025-01-01", periods=365), "x": x, "y": y})
    return table.sample(frac=1, random_state=generator), {}


@world("daily counts, by a numbered day")
def _daily_counts(generator: np.random.Generator) -> Drawn:
    x, level = _series(generator, 0.7, 2, 300)
    table = {"day": np.arange(300), "x": x, "y": generator.poisson(np.exp(2 + level / 3))}
    return table, {"time": "day", "features": "x", "model": "poisson"}


@world("many sales a day, with the day's luck")
def _same_day(generator: np.random.Generator) -> Drawn:
    day = generator.integers(0, 120, 1200)
    x, luck = generator.normal(size=(2, 120))[:, day]
    days = (np.datetime64("2025-01-01") + day).astype("M8[s]")
    return {"day": days, "x": x, "y": generator.random(1200) < expit(luck)}, {}


@world("rows that a join copied one to six times")
def _joined(generator: np.random.Generator) -> Drawn:
    table = pd.DataFrame(_noise(generator, 150, "x") | {"y": generator.random(150) < 0.4})
    return table.loc[table.index.repeat(generator.integers(1, 7, 150))], {}


@world("two arms, each row twice")
def _doubled(generator: np.random.Generator) -> Drawn:
    table = pd.DataFrame(_noise(generator, 80, "y") | {"x": np.arange(80) % 2})
    return pd.concat([table, table]), {}


def finding(name: str, seed: int, is_classic: bool = False) -> tuple[bool, str]:
    """Whether ``x`` is found to matter, and the kind of errors."""
    table, options = WORLDS[name](np.random.default_rng(seed))
    table = pd.DataFrame(table)
    if is_classic:
        keys = ("cluster", "groups", "random")
        related = [x for key in keys for x in options.pop(key, "").split(",") if x]
        options |= {"formula": "y ~ x"} if "formula" in options else {}
        options.pop("time", None)
        table, options = table.drop(columns=related), options | {"errors": "classic"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sw.SlopewiseWarning)
        summary = sw.fit(table, options.pop("formula", "y"), folds=0, **options).summary().to_dict()
    (p_value,) = (row["p_value"] for row in summary["coefficients"] if row["term"] == "x")
    return p_value < 0.05, summary["statistics"]["errors"]


def main(words: list[str]) -> None:
    draws = int(words.pop(0)) if words and words[0].isdigit() else 1000
    print("| world | default | R's `lm` or `glm` | default is classic |\n| --- | --: | --: | --: |")
    for name in (name for name in WORLDS if not words or any(word in name for word in words)):
        found, kinds = zip(*(finding(name, seed) for seed in range(draws)), strict=True)
        classic = np.mean([finding(name, seed, is_classic=True)[0] for seed in range(draws)])
        kept = kinds.count("classic") / draws
        print(f"| {name} | {np.mean(found):.1%} | {classic:.1%} | {kept:.0%} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
