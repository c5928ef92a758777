"""What every registered family and every registered kind of term must do."""

from dataclasses import dataclass
from functools import cache

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from exports import answers, assert_same_answers
from extensions import Hinge, Steps
from numpy.testing import assert_allclose
from support import notes

import slopewise as sw
from slopewise.api import fit_table
from slopewise.estimators import estimator_for
from slopewise.families import FAMILIES
from slopewise.terms import TERMS

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
ROWS, STEP = 1500, 1e-5
PLAIN = ["a", "b", "town"]
# Options of ``fit``. Between them, these fits must make a term of every registered kind.
TERM_FITS = {
    "gaps": {"features": ["a", "gappy", "town"], "missing": "impute"},
    "text": {"features": ["a", "town"], "text": "remark"},
    "vector": {"features": ["town", "place"]},
    "products": {"terms": "a^2,a:town,town:shop"},
    "flexible": {"features": [*PLAIN, "day"], "flexible": True},
    "formula": {
        "target": "y ~ log(a^2 + 1) + spline(b, 3) * C(shop) + cut(a, 3) * town + smooth(day)",
        "features": None,
    },
    "comparison": {
        "target": "y ~ 0 + I(a > 0) + I(town %in% c('Oslo', 'Rome') & b > 0):a + poly(b, 3)"
        " + scale(a) + scale(a):I(day >= '2024-01-01' | !(shop != 'new'))",
        "features": None,
    },
    "nested": {"features": ["a", "country", "town"]},
    "outside": {"terms": [Hinge("a"), Steps("b", (-1.0, 0.0, 1.0))], "alpha": 0.01},
}
CASES = {name: {"model": name} for name in FAMILIES} | {
    f"{name}-{family}": {"model": family, **options}
    for name, options in TERM_FITS.items()
    for family in ("linear", "softmax")
}
CASES["mixed"] = {
    "model": "linear",
    "target": "y ~ a + (a + shop || town) + (1 | town:country:shop)",
    "features": None,
}
CASES["crossed"] = {"model": "linear", "features": ["a"], "absorb": "town:shop"}
CASES["bounded"] = {"model": "logistic", "bounds": {"a": (None, 0.1), "town": (0, 0)}}
CASES["monotone"] = {"model": "linear", "flexible": True, "increasing": "a,b", "pairs": "a:b"}
CASES["grouped"] = {"model": "softmax", "alpha": 0.02, "l1_ratio": 1, "group_lasso": True}


def family_named(name):
    """With as many scores as it takes from three classes or one column."""
    return FAMILIES[name](FAMILIES[name].response.outputs(1, 3))


def draw_target(family, scores, generator):
    """Class codes, or amounts scattered about the mean in the first way that the family allows."""
    if family.classifies:
        shares = family.link.mean(family.classes.class_scores(scores))
        return np.argmax(np.log(shares) + generator.gumbel(size=shares.shape), axis=0)
    noisy = family.link.mean(scores + 0.5 * generator.standard_normal(scores.shape))[0]
    candidates = (noisy, abs(noisy), generator.poisson(abs(noisy)) * 1.0)
    return next(target for target in candidates if family.is_valid(target).all())


@cache
def table_for(name):
    generator, family = np.random.default_rng(0), family_named(name)
    a, b, c = generator.standard_normal((3, ROWS))
    days, town = (
        generator.integers(730, size=ROWS),
        generator.choice(["Bern", "Oslo", "Rome"], ROWS),
    )
    effects = np.array([a, np.sin(2 * b), a * b, town == "Oslo", days % 7 < 2, np.sin(days / 58)])
    scores = generator.uniform(0.3, 0.8, (family.outputs, len(effects))) @ effects
    scores *= np.resize([1, -1, 0], family.outputs)[:, None]
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "gappy": np.where(generator.random(ROWS) < 0.2, np.nan, c + 1e6),
            "town": town,
            "country": np.where(town == "Rome", "south", "north"),
            "shop": generator.choice(["new", "old"], ROWS),
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D"),
            "remark": [f"{'High' if x > 0 else 'Low'}, by {abs(x):.0f}" for x in b],
            "place": pd.array(np.c_[a, b].tolist(), pd.ArrowDtype(pa.list_(pa.float64()))),
            "y": draw_target(family, scores, generator),
        }
    )


@dataclass
class Fitted:
    frame: pd.DataFrame
    options: dict
    model: object

    def assert_matched_by(self, other, tolerance=1e-6):
        assert other.terms_ == self.model.terms_
        assert_same_answers(answers(other, self.frame), answers(self.model, self.frame), tolerance)


@cache
def fitted(name):
    options = {"target": "y", "features": PLAIN, "folds": 0} | CASES[name]
    frame = table_for(options["model"])
    return Fitted(frame, options, sw.fit(frame, **options))


@pytest.fixture(params=CASES)
def case(request):
    return fitted(request.param)


@pytest.fixture(params=list(FAMILIES))
def rows(request):
    """A family, with scores and a target of the same shape."""
    generator, family = np.random.default_rng(1), family_named(request.param)
    scores = 2 * generator.standard_normal((family.outputs, 200))
    target = draw_target(family, generator.standard_normal(scores.shape), generator)
    return family, scores, family.expand(target if family.classifies else target[:, None])


def test_derivatives_match_finite_differences(rows):
    family, scores, target = rows
    losses, slopes = family.loss_and_slopes(scores, target)
    curvature = family.curvature(scores, target)
    assert (
        losses.min() >= 0 and 0 <= curvature.min() <= curvature.max() <= family.greatest_curvature
    )
    if family.name != "quantile":  # whose solvers see it smoothed
        assert_allclose(family.loss(scores, target), losses)
    assert_allclose(family.slopes(scores, target), slopes, atol=1e-12)
    for at, unit in enumerate(np.eye(family.outputs)[:, :, None]):
        above, below = (family.loss_and_slopes(scores + x * unit, target) for x in (STEP, -STEP))
        first, second = ((x - y) / (2 * STEP) for x, y in zip(above, below, strict=True))
        product = family.curvature_times(scores, target, unit * np.ones_like(scores))
        assert_allclose(slopes[at], first, rtol=1e-6, atol=1e-7)
        assert_allclose(curvature[at], second[at], rtol=1e-6, atol=1e-7)
        assert_allclose(product, second, rtol=1e-6, atol=1e-7)
        if (shares := family.curvature_factors(scores)) is not None:
            assert_allclose(shares * (unit - shares[at]), second, atol=1e-7)


def test_the_link_has_an_inverse(rows):
    family, scores, _ = rows
    scores = scores - scores.mean(axis=0) if family.has_free_shift else scores
    for line in scores.T[:, :, None]:
        assert_allclose(family.link.scores(family.link.mean(line)[:, 0]), line[:, 0], atol=1e-9)


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "quantile"])  # a corner
def test_the_fit_is_the_minimum_of_the_familys_own_loss(name):
    case = fitted(name)
    family = case.model.training_.model.target.family  # with any parameters of its own
    frame, y = case.frame, case.frame.y.to_numpy()
    X = np.array([np.ones(ROWS), frame.a, frame.b, frame.town == "Oslo", frame.town == "Rome"])
    scores = np.c_[np.atleast_1d(case.model.intercept_), np.atleast_2d(case.model.coef_)] @ X
    slopes = family.loss_and_slopes(scores, family.expand(y if family.classifies else y[:, None]))[
        1
    ]
    assert_allclose(slopes @ X.T / ROWS, 0, atol=1e-7)


def test_every_kind_of_term_is_tried():
    designs = [fitted(name).model.training_.model.design for name in CASES]
    assert {term.kind for design in designs for term in design.terms} == set(TERMS)


def test_compiled_loops_agree_with_numpy(case):
    trained, settings = fit_table(case.frame, case.options, compiled_from=0)
    case.assert_matched_by(estimator_for(trained, vars(settings)))


def test_a_streamed_file_agrees_with_memory(case, tmp_path):
    case.frame.to_csv(path := tmp_path / "t.csv", index=False)
    if "place" in (case.options["features"] or ()):  # CSV has no lists
        case.frame.to_parquet(path := tmp_path / "t.parquet", row_group_size=200)
    streamed = sw.fit(path, memory="200kB", **case.options)
    assert "streamed" in notes(streamed, "reading")
    case.assert_matched_by(streamed)


def test_dask_agrees_with_memory(case):
    case.assert_matched_by(sw.fit(dd.from_pandas(case.frame, npartitions=3), **case.options))


def test_a_saved_model_is_the_same_model(case, tmp_path):
    case.model.save(tmp_path / "m.json")
    loaded = sw.load(tmp_path / "m.json")
    case.assert_matched_by(loaded, tolerance=0)
    assert loaded.summary().to_dict() == case.model.summary().to_dict()
    assert str(loaded.summary()) == str(case.model.summary())


def test_exports_agree_with_predict(case, engine):
    new = case.frame[:60].copy()
    new.loc[0:1, "town"] = ["Lima", None]
    new.loc[2:4, "a"], new.loc[5:6, "b"] = [9, -9, np.nan], [9, -9]
    new.loc[7:9, "day"] = pd.to_datetime(["1969-12-25", "2040-02-29", None])
    if "text" in case.options and engine.name in ("sqlite", "onnx"):
        with pytest.raises(sw.InputError, match="cannot split"):
            engine.check(case.model, new)
    else:
        engine.check(case.model, new)
