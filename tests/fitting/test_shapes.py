"""Directions, bounds, pairs and the group lasso: at the exact optimum, and for every row."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from support import notes

import slopewise as sw

SIZES = ["small", "medium", "large", "huge"]


def table(seed=0, rows=600):
    """``income`` helps on the whole, but hurts in one city and over one stretch."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["income", "price", "age"])
    frame["price"] += 0.7 * frame["income"]
    frame["city"], frame["size"] = random.choice(list("abc"), rows), random.choice(SIZES, rows)
    frame["firm"] = random.integers(30, size=rows).astype(str)
    score = frame.income * np.where(frame.city == "c", -1, 1) - np.sin(3 * frame.income)
    score += 0.5 * frame.price + frame.income * frame.age
    score += frame["size"].map(dict(zip(SIZES, [0, 1, 0.2, 1.5], strict=True)))
    frame["y"] = score + 0.5 * random.normal(size=rows)
    frame["won"] = (score + random.logistic(size=rows) > 0.5).astype(int)
    frame["visits"] = random.poisson(
        np.exp(np.clip(score, -3, 3) / 2) * random.gamma(3, 1 / 3, rows)
    )
    frame["grade"] = pd.qcut(frame.y, 3, labels=False)
    return frame


TABLE, NUMBERS = table(), ["income", "price", "age"]
X, ORDER = TABLE[NUMBERS].to_numpy(), {"size": SIZES}
COLUMNS = [*NUMBERS, "city", "size"]


def fit(target="y", features=NUMBERS, data=TABLE, **options):
    return sw.fit(data, target, features=features, **{"folds": 0} | options)


def rows_of(model):
    return {row["term"]: row for row in model.summary().to_dict()["coefficients"]}


def test_bounded_least_squares_is_scipy_s():
    model = fit(bounds={"price": (None, 0.1), "age": (0.3, 1)}, increasing="income")
    ends = [-np.inf, 0, -np.inf, 0.3], [np.inf, np.inf, 0.1, 1]
    wanted = optimize.lsq_linear(np.c_[np.ones(len(X)), X], TABLE.y, ends, "bvls", tol=1e-14).x
    assert_allclose(np.r_[model.intercept_, model.coef_], wanted, rtol=1e-9)
    assert model.coef_[1:].tolist() == [0.1, 0.3] and model.result_.converged
    rows = rows_of(model)
    assert [rows[x]["status"] for x in NUMBERS] == [None, "bound", "bound"]
    assert [rows[x]["p_value"] is None for x in NUMBERS] == [False, True, True]
    assert "never falls with more income." in str(model.summary())


def test_bounds_that_do_not_bind_change_nothing():
    assert rows_of(fit("won", increasing="price")) == rows_of(fit("won"))


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("won", {"model": "probit"}),
        ("visits", {"model": "negative-binomial"}),
        ("grade", {"model": "ordinal"}),
        ("y", {"model": "huber"}),
        ("y", {"absorb": "firm"}),
        ("won", {"absorb": "firm"}),
        ("y", {"alpha": 0.05, "l1_ratio": 0.5, "absorb": "firm"}),
        ("won", {"alpha": 0.01, "class_weight": "balanced"}),
    ],
    ids=str,
)
def test_a_coefficient_at_zero_leaves_the_fit_without_its_column(target, options):
    bounded = fit(target, decreasing="price", folds=2, **options)
    without = fit(target, ["income", "age"], **options)
    assert bounded.coef_.ravel()[bounded.terms_.index("price")] == 0
    answer = "predict_proba" if hasattr(bounded, "classes_") else "predict"
    assert_allclose(*(getattr(x, answer)(TABLE) for x in (bounded, without)), atol=2e-5)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("shape", [(200, 12), (30, 60)], ids=str)
def test_a_bounded_elastic_net_meets_its_optimality_conditions(shape, l1_ratio):
    random = np.random.default_rng(1)
    rows = random.normal(size=shape) + random.normal(size=(shape[0], 1))
    y = rows[:, :6] @ [2, -2, 1, -1, 0.2, 0] + random.logistic(size=shape[0]) > 0
    model = sw.LogisticRegression(0.01, l1_ratio=l1_ratio, scale="none", bounds=(0, 0.3))
    coef = model.fit(rows, y).coef_[0]
    errors = special.expit(rows @ coef + model.intercept_) - y
    slope = errors @ rows / len(y) + 0.01 * (l1_ratio + (1 - l1_ratio) * coef)
    assert (coef == 0).any() and (coef == 0.3).any() and abs(errors.mean()) < 1e-9
    assert_allclose(coef, np.clip(coef - slope, 0, 0.3), atol=1e-9)


@pytest.mark.parametrize("declared", [False, True])
def test_ordered_levels_give_isotonic_regression(declared):
    ordered = TABLE.assign(size=pd.Categorical(TABLE["size"], SIZES, ordered=True))
    given = {"data": ordered} if declared else {"order": ORDER, "reference": {"size": "large"}}
    found = fit(features="size", increasing="size", **given).predict({"size": SIZES})
    groups = TABLE.groupby("size").y
    wanted = optimize.isotonic_regression(groups.mean()[SIZES], weights=groups.size()[SIZES]).x
    assert_allclose(found, wanted, rtol=1e-9)
    assert found[1] == found[2]


@pytest.mark.parametrize("words", [(False, True), ("no", "Yes")], ids=str)
def test_true_is_more_than_false(words):
    data = TABLE.assign(dear=np.array(words)[(TABLE.price > 0) * 1])
    assert fit(features="dear", data=data, increasing="dear").coef_.any()
    assert not fit(features="dear", data=data, decreasing="dear").coef_.any()


def test_an_array_s_columns_count_from_zero():
    model = sw.LinearRegression(decreasing=[1], bounds={0: (2, None)}).fit(X, TABLE.y / 9 + X[:, 1])
    assert model.coef_[0] == 2 and model.coef_[1] <= 0
    assert sw.LinearRegression(decreasing=1).fit(X, TABLE.y).coef_[1] == 0


def test_a_redundant_column_is_left_out_only_where_the_bounds_make_no_use_of_it():
    model = sw.LinearRegression(bounds=(0, None))
    assert model.fit(np.c_[X, X[:, 0]], TABLE.y).coef_[2:].tolist() == [0, 0]
    with pytest.raises(sw.InputError, match="matters which is left out"):
        model.fit(np.c_[X, -X[:, 0]], -TABLE.y)


@pytest.mark.parametrize("way", [1, -1])
def test_the_order_of_redundant_columns_does_not_change_the_constrained_minimum(way):
    data = TABLE.assign(rest=TABLE.price - TABLE.age)
    columns = ["price", "age", "rest"][::way]
    model = fit(features=columns, data=data, bounds={"price": (0, 0.01)})
    assert_allclose(model.predict(data), fit(features="price,age").predict(data), atol=1e-9)
    assert model.coef_[columns.index("price")] == 0 and not notes(model, "bound")
    with pytest.raises(sw.InputError, match="redundant"):
        fit(features=columns, data=data, bounds={"price": (5, 6)})


@pytest.mark.parametrize("seed", range(25))
def test_signs_on_redundant_columns_give_the_minimum_or_name_the_cause(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(100, 3))
    rows = np.c_[rows, rows @ random.choice([-1, 1], 3)]
    y, held = rows @ random.normal(size=4) + random.normal(size=100), random.permutation(4)[:2]
    lower = np.where(np.isin(np.arange(-1, 4), held), 0, -np.inf)
    least = optimize.lsq_linear(np.c_[np.ones(100), rows], y, (lower, np.inf), lsq_solver="lsmr")
    try:
        model = sw.LinearRegression(increasing=held.tolist()).fit(rows, y)
    except sw.InputError as error:
        assert "matters which is left out" in str(error)
    else:
        assert np.sum((model.predict(rows) - y) ** 2) / 2 < least.cost * (1 + 1e-9)


def test_bounded_levels_do_not_silently_displace_a_column_that_they_determine():
    data = TABLE.assign(rank=TABLE["size"].map(dict(zip(SIZES, range(4), strict=True))))
    with pytest.raises(sw.InputError, match="rank follows from other terms"):
        fit(features="size,rank", data=data, bounds={"size": (-0.1, 0.1)})


@pytest.mark.parametrize("is_declared", [False, True])
def test_a_level_without_rows_keeps_its_place_in_the_direction(is_declared):
    order = ["tiny", "small", "middling", *SIZES[1:], "vast"]
    data = TABLE.astype({"size": pd.CategoricalDtype(order, True)} if is_declared else {})
    options = {} if is_declared else {"order": {"size": order}}
    model = fit(features="size", data=data, increasing="size", **options)
    steps = np.diff(model.predict(pd.DataFrame({"size": order})))
    assert (steps >= 0).all() and steps[[0, 1, -1]].tolist() == [0, 0, 0] and steps.any()


@pytest.mark.parametrize(
    "term",
    ["scale(price)", "I(price / -10)", "I(3 - 2 * price)", "I(price > 0)", "I(0 > price)"],
)
def test_arithmetic_that_keeps_a_direction_takes_one(term):
    free, rows = fit(f"y ~ {term}", None), pd.DataFrame({"price": [-1.0, 1.0]})
    assert np.diff(free.predict(rows)) > 0
    assert_allclose(fit(f"y ~ {term}", None, increasing="price").coef_, free.coef_)
    assert not fit(f"y ~ {term}", None, decreasing="price").coef_.any()


def test_a_curve_s_slope_is_bounded_beside_a_written_interaction():
    model = fit("y ~ income * city", None, flexible=True, bounds={"income": (1, 2)})
    for city in "abc":
        rows = pd.DataFrame({"income": np.linspace(-1.5, 1.5, 31), "city": city})
        slopes = np.diff(model.predict(rows)) / 0.1
        assert 1 - 1e-6 < slopes.min() <= slopes.max() < 2 + 1e-6


def test_no_likelihood_ratio_is_taken_at_a_bound():
    small, large = fit("won", "price", decreasing="price"), fit("won")
    assert "at its bound" in str(sw.compare(small, large))


def test_many_rows_are_steered_by_a_sample_to_the_same_minimum():
    random = np.random.default_rng(0)
    rows = random.normal(size=(120_000, 20)) + random.normal(size=(120_000, 1))
    y = rows @ random.normal(0, 0.3, 20) > random.logistic(size=len(rows))
    model = sw.LogisticRegression(1e-5, scale="none", bounds=(0, None)).fit(rows, y)
    coef = model.coef_[0]
    slope = (special.expit(rows @ coef + model.intercept_) - y) @ rows / len(y) + 1e-5 * coef
    assert_allclose(coef, np.maximum(coef - slope, 0), atol=1e-7)


def test_a_slope_for_each_level_is_scipy_s_constrained_minimum():
    model = sw.fit(TABLE, "y ~ income * city + age", increasing="income", folds=0)
    cities = pd.get_dummies(TABLE.city).to_numpy(float)
    design = np.c_[cities, TABLE.age, cities * X[:, :1]]
    best = optimize.lsq_linear(design, TABLE.y, ([-np.inf] * 4 + [0] * 3, np.inf), "bvls")
    assert best.x[-1] == 0
    assert_allclose(model.predict(TABLE), design @ best.x, atol=1e-8)


@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_a_bounded_quantile_is_the_linear_programme_s(quantile):
    model = fit(quantile=quantile, bounds={"age": (0.5, 1)}, decreasing="price")
    design, rows = np.c_[np.ones(len(X)), X], len(X)
    best = optimize.linprog(
        np.repeat([0, quantile, 1 - quantile], [4, rows, rows]),
        A_eq=np.c_[design, np.eye(rows), -np.eye(rows)],
        b_eq=TABLE.y,
        bounds=[(None, None)] * 2 + [(None, 0), (0.5, 1)] + [(0, None)] * 2 * rows,
    )
    assert_allclose(np.r_[model.intercept_, model.coef_], best.x[:4], atol=1e-8)
    assert model.coef_[1:].tolist() == [0, 0.5]


def test_a_rising_spline_is_scipy_s_on_a_fine_grid():
    model = sw.fit(TABLE, "y ~ spline(income, 7)", increasing="income", folds=0)
    (term,) = model.training_.model.design.terms
    curves = term.curves_at(X[:, 0]).T
    curves, y = curves - curves.mean(axis=0), TABLE.y.to_numpy() - TABLE.y.mean()
    rises = np.diff(term.curves_at(np.linspace(-5, 5, 4000))).T
    # The dual of least squares within a cone is least squares without negative weights.
    basis, upper = np.linalg.qr(curves)
    lines = np.linalg.solve(upper.T, rises.T)
    weights = optimize.nnls(lines, -basis.T @ y)[0]
    wanted = basis @ (basis.T @ y + lines @ weights) + TABLE.y.mean()
    assert weights.any()
    assert_allclose(model.predict(TABLE), wanted, atol=1e-3)


def changes(model, column, values):
    """Of the linear predictor, along the values, for rows far and wide."""
    rows = table(5, 60)
    rows[NUMBERS] *= 2
    rows.loc[:5, "city"], rows.loc[4:9, "age"] = "unseen", np.nan
    grid = rows.loc[rows.index.repeat(len(values))].assign(**{column: np.tile(values, len(rows))})
    answer = getattr(model, "decision_function", model.predict)
    return np.diff(answer(grid).reshape(len(rows), -1))


@pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("y", {}),
        ("won", {"pairs": "income:city,income:age,size:price,size:city,income:price"}),
        ("visits", {"model": "negative-binomial", "pairs": 1}),
        ("y", {"absorb": "firm", "terms": "income:city"}),
    ],
    ids=str,
)
def test_a_flexible_fit_keeps_its_directions_for_every_row(target, options, tmp_path):
    data = TABLE.assign(age=TABLE.age.mask(TABLE.index % 20 == 0))
    common = {"data": data, "flexible": True, "order": ORDER, **options}
    free = fit(target, COLUMNS, **common)
    model = fit(target, COLUMNS, increasing="income,size", decreasing="price", **common)
    model.save(tmp_path / "m.json")
    model, values = sw.load(tmp_path / "m.json"), np.linspace(-6, 6, 241)
    assert changes(free, "income", values).min() < -0.01 and model.result_.converged
    assert changes(model, "income", values).min() >= -1e-14
    assert changes(model, "price", values).max() <= 1e-14
    assert changes(model, "size", SIZES).min() >= -1e-10
    assert changes(model, "income", values).sum(axis=1).max() > 1


@pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
@pytest.mark.parametrize(
    "formula",
    [
        "won ~ smooth(income) + age",
        "y ~ city + smooth(income):city",
        "y ~ city * spline(income, 5)",
    ],
)
def test_a_formula_s_curve_keeps_its_direction(formula):
    values = np.linspace(-6, 6, 1201)
    free, model = (sw.fit(TABLE, formula, folds=0, increasing=x) for x in (None, "income"))
    assert changes(free, "income", values).min() < -1e-3 and model.result_.converged
    assert changes(model, "income", values).min() >= -1e-11
    assert "income" in notes(model, "bound")


def test_a_curve_s_bounds_are_those_of_its_slope():
    model = fit(flexible=True, bounds={"income": (-0.1, 0.5)}, features="income,price")
    slopes = np.diff(model.predict({"income": np.arange(-2, 2, 0.01), "price": [0] * 400})) / 0.01
    assert_allclose([slopes.min(), slopes.max()], [-0.1, 0.5], atol=1e-8)


def test_a_shrunk_fit_bounds_levels_against_their_reference():
    bounds = {"size=large": (0.1, 1), "firm": (-0.05, 0.05)}
    model = fit(features=[*COLUMNS, "firm"], data=TABLE[:45], categorical="firm", bounds=bounds)
    coef = dict(zip(model.terms_, model.coef_, strict=True))
    assert model.summary().to_dict()["fit"] == "shrunk" and coef["size=large"] == 0.1
    assert max(abs(value) for name, value in coef.items() if "firm" in name) <= 0.05


@pytest.mark.parametrize(
    "options",
    [
        {"target": "y ~ log(I) + age"},
        {"target": "log(20 - y) ~ price + age", "name": "price"},
        {"target": "I ~ price + age", "model": "gamma", "link": "inverse", "name": "price"},
        {"target": "won ~ price", "positive": 0, "name": "price", "sign": "increasing"},
    ],
    ids=lambda options: options["target"],
)
def test_a_direction_is_that_of_the_prediction(options):
    options = dict(options)
    name, sign = options.pop("name", "I"), options.pop("sign", "decreasing")
    data = TABLE.assign(I=np.exp(TABLE.price / 4 + TABLE.y / 10))
    assert sw.fit(data, **options, **{sign: name}, folds=0).coef_.ravel()[0] == 0


def pairs_of(**options):
    parts = fit(features=COLUMNS, flexible=True, **options).summary().to_dict()["parts"]
    return {part["term"] for part in parts if " & " in part["term"]}


def test_pairs_are_forbidden_counted_or_named():
    assert pairs_of(pairs=0) == set() and len(pairs_of(pairs=1)) == 1 < len(pairs_of())
    assert pairs_of(pairs=[("size", "price"), "age:city"]) == {"price & size", "age & city"}


@pytest.mark.parametrize("target", ["y", "won", "grade"])
def test_the_group_lasso_meets_its_optimality_conditions(target):
    options = {"alpha": 0.04, "l1_ratio": 1, "group_lasso": True, "terms": "age^2"}
    options |= {"model": "softmax"} if target == "grade" else {}
    model = fit(target, [*COLUMNS, "firm"], categorical="firm", **options)
    columns = pd.get_dummies(TABLE[[*COLUMNS, "firm"]], prefix_sep="=").assign(
        **{"age^2": TABLE.age**2}
    )[model.terms_]
    centred, coef = columns.to_numpy(float) - columns.mean().to_numpy(), np.atleast_2d(model.coef_)
    if target == "y":
        errors = (model.predict(TABLE) - TABLE.y.to_numpy())[:, None]
    else:
        errors = model.predict_proba(TABLE) - pd.get_dummies(TABLE[target]).to_numpy()
        errors = errors[:, -len(coef) :]
    owners, kept = pd.Index(model.terms_).str.split("[=^]").str[0], set()
    for name in set(owners):
        basis = np.linalg.qr(centred[:, owners == name])[0]
        part, strength = basis.T @ centred[:, owners == name] @ coef[:, owners == name].T, 0.04
        pull = -basis.T @ errors / np.sqrt(len(TABLE) * basis.shape[1]) / strength
        if part.any():
            kept.add(name)
            assert_allclose(pull, part / np.linalg.norm(part), atol=1e-7)
        assert np.linalg.norm(pull) <= 1 + 1e-7
    assert "size" in kept and "city" not in kept


def test_the_group_lasso_is_tuned_whatever_the_reference():
    options = {"alpha": "cv", "cv": 2, "l1_ratio": 1, "group_lasso": True, "decreasing": "price"}
    first, second = (fit("y", COLUMNS, reference={"size": x}, **options) for x in SIZES[:2])
    assert_allclose(first.predict(TABLE), second.predict(TABLE), atol=1e-7)
    assert first.tuning_.nonzero[0] < 2 < first.tuning_.nonzero[-1]


def test_the_gradient_of_a_group_lasso_s_cost_is_zero_at_its_fit():
    model = sw.LinearRegression(0.01, l1_ratio=1, group_lasso=True).fit(TABLE[COLUMNS], TABLE.y)
    assert model.coef_.all()
    assert_allclose(model.gradient(TABLE[COLUMNS], TABLE.y)[0], 0, atol=1e-9)


def test_a_path_starts_where_the_first_group_enters():
    lasso = sw.LinearRegression(l1_ratio=1, group_lasso=True)
    coefs = lasso.path(TABLE[["city", "size"]], TABLE.y, alphas=2, smallest=0.99).coefs
    assert np.count_nonzero(coefs, axis=(1, 2)).tolist() == [0, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": {"price": (1, 0)}}, "cross"),
        ({"bounds": {"price": 0}}, "a lower and an upper end"),
        ({"bounds": {"price": (np.nan, 0)}}, "a lower and an upper end"),
        ({"bounds": {"prize": (0, 1)}}, "Did you mean"),
        ({"bounds": {"price": (None, -1)}, "increasing": "price"}, "cannot all hold"),
        ({"increasing": "price", "decreasing": "price"}, "both"),
        ({"increasing": "city"}, "no order"),
        ({"increasing": "city", "data": TABLE.astype({"city": "category"})}, "no order"),
        ({"increasing": "y"}, "no column of the model"),
        ({"increasing": "age", "terms": "age^2"}, r"enters through age\^2"),
        ({"increasing": "age", "terms": "age:price"}, "enters through age:price"),
        ({"increasing": "size", "order": ORDER, "absorb": "size"}, "absorbed"),
        ({"increasing": "age", "target": "grade", "model": "softmax"}, "one linear predictor"),
        ({"increasing": "age", "solver": "descent"}, "exact solver"),
        ({"pairs": 0}, "needs flexible"),
        ({"pairs": -1, "flexible": True}, "whole number"),
        ({"pairs": "age:age", "flexible": True}, "two columns"),
        ({"group_lasso": True, "alpha": 0.1}, "needs a lasso"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_bad_shapes_are_refused(options, message):
    with pytest.raises(sw.InputError, match=message):
        fit(**{"features": COLUMNS} | options)


def test_the_command_takes_shapes(cli):
    TABLE[[*NUMBERS, "y"]].to_csv("t.csv", index=False)
    found = cli("fit", "t.csv", "--bounds", "price=:0,age=0.3:", "--folds", 0, "--json").json
    assert [row["estimate"] for row in found["coefficients"][2:]] == [0, 0.3]
