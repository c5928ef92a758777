"""The course as students type it, against the formulas of its slides."""

import inspect
import pickle
import pydoc
from html.parser import HTMLParser

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from support import PENGUINS, notes, simulate

import slopewise as sw
from slopewise.fitting.estimation import weight_history as trail

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
KINDS = {"linear": sw.LinearRegression, "logistic": sw.LogisticRegression}
KINDS["softmax"] = sw.LogisticRegression


def short(rate=0.1, epochs=20, **settings):
    return sw.GradientDescent(rate, epochs, warn=False, **settings)


def test_flat_lists():
    line = sw.LinearRegression().fit([1, 2, 3], [3, 5, 7])
    assert_allclose([*line.predict([5]), *line.predict((1.5, 2)), *line.predict(0)], [11, 4, 5, 1])
    assert line.score(range(3), [1, 3, 5]) == pytest.approx(1)
    plane = sw.LinearRegression().fit([[0, 0], [1, 0], [0, 1], [1, 1]], [1, 3, 4, 6])
    assert_allclose(plane.predict([2, 2]), [11])
    assert_allclose(sw.fit({"x": [1, 2, 4], "y": [2, 5, 8]}, folds=0).predict([7 / 3]), [5])
    with pytest.raises(sw.InputError, match="3 features"):
        plane.predict([1, 2, 3])
    with pytest.raises(sw.InputError, match="Reshape"):
        line.predict(np.array([5.0]))


def test_a_column_in_a_list_gives_no_warning():
    x, y = [0, 0, 0, 0, 1, 1], [[0], [0], [0], [1], [0], [1]]
    model = sw.LogisticRegression().fit(x, y)
    assert_allclose(model.predict_proba([0, 1])[:, 1], [0.25, 0.5])
    assert model.score(x, y) == pytest.approx(4 / 6)
    assert_allclose(sw.PoissonRegression().fit(x, y).predict([0]), [0.25], rtol=1e-6)


@pytest.mark.parametrize(("kind", "columns"), [("linear", 1), ("logistic", 2), ("softmax", 5)])
def test_the_slides_loop(kind, columns):
    X, y = simulate(kind, 30, columns)
    Y = np.eye(y.max() + 1)[y] if kind == "softmax" else y[:, None]
    generator = np.random.default_rng(0)
    W, b = generator.normal(size=(columns, Y.shape[1])), generator.normal(size=Y.shape[1])
    unfitted = KINDS[kind](scale="none", solver=short(start=(W, b)))
    model = KINDS[kind](**unfitted.get_params(False)).fit(X, y)
    result = model.result_
    link = {"linear": np.array, "logistic": special.expit}.get(kind)
    for epoch in range(21):
        H = link(X @ W + b) if link else special.softmax(X @ W + b, axis=1)
        errors = (H - Y) * (2 if kind == "linear" else 1) / len(X)
        assert_allclose(result.coef_history[epoch].ravel(), W.T.ravel())
        assert_allclose(np.ravel(result.intercept_history[epoch]), b)
        for asked in (model, unfitted):
            assert asked.cost(X, y, W, b) == pytest.approx(result.history[epoch], rel=1e-12)
            by_W, by_b = asked.gradient(X, y, W, b)
            assert_allclose(by_W, X.T @ errors)
            assert_allclose(by_b, errors.sum(axis=0))
        W, b = W - 0.1 * X.T @ errors, b - 0.1 * errors.sum(axis=0)


def test_the_gradient_of_counts_with_an_exposure():
    x, y, exposure = np.array([0.0, 1, 2]), np.array([1, 0, 7]), np.array([1, 2, 3])
    errors = exposure * np.exp(0.3 * x - 1) - y
    found = sw.PoissonRegression().gradient(list(x), y, 0.3, -1, exposure=exposure)
    assert_allclose(found, [np.mean(errors * x), np.mean(errors)])


def test_weights_of_no_layout_are_refused():
    with pytest.raises(sw.InputError, match=r"shape \(1, 3\) or \(3, 1\)"):
        sw.LinearRegression(solver=short(start=([1, 2], 0))).fit(*simulate("linear", 9, 3))
    with pytest.raises(sw.NotFittedError):
        sw.LinearRegression().cost([1, 2], [1, 2])


@pytest.mark.parametrize("scale", ["standard", "minmax"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [("linear", {}), ("softmax", {"class_weight": "balanced"}), ("logistic", {"positive": 0})],
)
def test_histories_and_costs_are_in_the_data_s_units(kind, options, scale):
    X, y = simulate(kind, 40, 2)
    X, weights = X * [100, 0.01] + 50, np.arange(40) % 3
    model = KINDS[kind](0.05, scale=scale, solver=short(), **options).fit(X, y, weights)
    result = pickle.loads(pickle.dumps(model)).result_
    assert_allclose(result.coef_history[-1], model.coef_, strict=True)
    assert_allclose(result.intercept_history[-1], model.intercept_, strict=True)
    pairs = zip(result.coef_history, result.intercept_history, strict=True)
    costs = [model.cost(X, y, *pair, sample_weight=weights) for pair in pairs]
    assert_allclose(costs, result.history, rtol=1e-9)


@pytest.mark.parametrize("alpha", ["auto", 0.1, "cv"])
def test_the_gradient_vanishes_at_the_optimum_of_a_table(alpha):
    import pandas as pd

    birds = pd.read_csv(PENGUINS).dropna()
    X, y = birds[["bill_depth_mm", "island"]], birds["sex"]
    model = sw.LogisticRegression(alpha).fit(X, y)
    assert_allclose(np.append(*model.gradient(X, y)), 0, atol=1e-4)
    assert model.cost(X, y) == pytest.approx(model.result_.history[-1])
    with pytest.raises(sw.InputError, match="'Mars' of island"):
        model.cost(X[:1].assign(island="Mars"), y[:1])


def test_a_saved_model_gives_a_cost_unless_it_lacks_the_penalty(tmp_path):
    X, y = simulate("linear", 20, 2)
    sw.LinearRegression(solver=short()).fit(sparse.csr_array(X), y).save(tmp_path / "plain.json")
    model = sw.load(tmp_path / "plain.json")
    assert model.result_.coef_history is None
    assert model.cost(X[:1], y[:1], [1, 2], 3) == pytest.approx((X[0] @ [1, 2] + 3 - y[0]) ** 2)
    sw.LinearRegression(0.1).fit(X, y).save(tmp_path / "ridge.json")
    with pytest.raises(sw.InputError, match="penalty's scales"):
        sw.load(tmp_path / "ridge.json").cost(X, y)


def test_a_large_model_keeps_spaced_epochs(monkeypatch):
    X, y = simulate("linear", 20, 4)
    whole = sw.LinearRegression(solver=short(epochs=50)).fit(X, y).result_
    monkeypatch.setattr(trail, "_MOST_KEPT", 5 * 8)
    some = sw.LinearRegression(solver=short(epochs=50)).fit(X, y).result_
    assert some.history_epochs.tolist() == [0, 8, 16, 24, 32, 40, 48, 50]
    assert_allclose(some.coef_history, whole.coef_history[some.history_epochs])


def test_only_a_small_model_prints_its_weights(capsys):
    solver = short(0.01, 1, print_every=1)
    sw.LinearRegression(scale="none", solver=solver).fit([1, 2, 3], [1, 2, 3])
    assert capsys.readouterr().out.splitlines()[1].endswith("W 0.0933333  b 0.04")
    sw.LinearRegression(solver=solver).fit(*simulate("linear", 20, 7))
    assert "W" not in capsys.readouterr().out


@pytest.mark.parametrize("scale", ["minmax", "standard"])
@pytest.mark.parametrize("start", ["zeros", "random"])
def test_scaling_covers_a_linear_target(scale, start):
    X, y = simulate("linear", 30, 3)
    raw, offset = np.column_stack([X, y, y**2]) * 40 + 800, np.arange(30.0)
    origin, unit = (raw.min(0), np.ptp(raw, 0)) if scale == "minmax" else (raw.mean(0), raw.std(0))
    scaled, solver = (raw - origin) / unit, short(batch_size=7, momentum=0.5, start=start)
    by_hand = sw.LinearRegression(0.005, scale="none", solver=solver)
    wanted = by_hand.fit(scaled[:, :3], scaled[:, 3:]).predict(scaled[:, :3])
    model = sw.LinearRegression(0.005, scale=scale, solver=solver)
    model.fit(raw[:, :3], raw[:, 3:] + offset[:, None], offset=offset)
    assert_allclose(model.predict(raw[:, :3], offset=0 * offset), wanted * unit[3:] + origin[3:])


def test_a_run_that_stops_on_purpose_only_notes_it(cli):
    model = sw.LinearRegression(solver=short(0.001, 3)).fit(*simulate("linear", 20, 2))
    assert "above the minimum" in notes(model, "descent")
    run = cli("fit", PENGUINS, "--solver", "descent", "--epochs", 2, "--no-warn", "--json")
    assert "convergence" not in {note["kind"] for note in run.json["notes"]}


class Tags(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.found = {}
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.found[tag] = dict(attributes)


def test_a_notebook_shows_the_summary_and_the_report(tmp_path):
    name = '"><script>alert(1)</script>'
    model = sw.LinearRegression()
    assert model._repr_html_() is None
    model.fit({name: [1, 2, 3, 5]}, [1, 3, 2, 6])
    assert "table" in Tags(model._repr_html_()).found
    assert "script" not in Tags(model._repr_html_()).found
    report = model.report(tmp_path / "report.html")
    ((tag, frame),) = Tags(report._repr_html_()).found.items()
    assert (tag, frame["sandbox"]) == ("iframe", None)
    assert 'href="#c' not in frame["srcdoc"]  # it would load the notebook into the frame
    page = frame["srcdoc"].replace("about:srcdoc", "")
    assert page == (tmp_path / "report.html").read_text("utf-8") == model.report().html
    assert "script" not in Tags(report.html).found


def test_a_pipeline_keeps_scikit_learn_s_diagram():
    pipeline = make_pipeline(StandardScaler(), sw.LinearRegression()).fit(*simulate("linear", 9, 2))
    diagram = estimator_html_repr(pipeline)
    assert "LinearRegression" in diagram and "Linear regression of" not in diagram


@pytest.mark.parametrize("name", sw.__all__)
def test_help_needs_no_other_file(name):
    member = getattr(sw, name)
    assert member.__doc__ and "docs/" not in pydoc.render_doc(member)
    if hasattr(member, "get_params"):
        parameters = inspect.signature(member).parameters
        assert [one for one in parameters if f"\n{one}: " not in inspect.getdoc(member)] == []


@pytest.mark.parametrize("kind", KINDS)
def test_the_cost_of_any_batch_is_the_same_before_a_fit(kind):
    X, y = simulate(kind, 30, 2)
    X = np.c_[X, np.ones(30)]
    unfitted = KINDS[kind](0.3, l1_ratio=0.5, scale="none")
    model = KINDS[kind](**unfitted.get_params()).fit(X, y)
    W, b = model.coef_ + 1, model.intercept_ - 1
    classes = {} if kind == "linear" else {"classes": model.classes_}
    for rows in (slice(None), slice(1), y == y[0]):
        for ask in ("cost", "gradient"):
            before = getattr(unfitted, ask)(X[rows], y[rows], W, b, **classes)
            after = getattr(model, ask)(X[rows], y[rows], W, b, **classes)
            for ours, theirs in zip(
                *((x,) if ask == "cost" else x for x in (before, after)), strict=True
            ):
                assert_allclose(ours, theirs)


def test_a_cost_before_a_fit_guesses_nothing():
    assert sw.LinearRegression(0.1, scale="none").cost([2, 2], [1, 2], 1, 2) == pytest.approx(6.6)
    with pytest.raises(sw.InputError, match="'x1' is constant in these rows"):
        sw.LinearRegression(0.1).cost([2, 2], [1, 2], 1, 2)
    cost = sw.LogisticRegression().cost([1], sw.one_hot([2], 3), [0, 0, 0], 0)
    assert cost == pytest.approx(np.log(3))


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_no_message_leads_to_a_refusal_for_separated_rows(alpha):
    X, y = [1, 2, 3, 4], [0, 0, 1, 1]
    with pytest.warns(sw.ConvergenceWarning) as warned:
        model = sw.LogisticRegression(alpha, solver=sw.GradientDescent(0.01, 5)).fit(X, y)
    assert ("exact solver" in str(warned[0].message)) == bool(alpha)
    with pytest.raises(sw.InputError, match="covariance") as refusal:
        model.test("x1 = 0")
    assert "alpha=0" not in str(refusal.value)
    assert ('alpha="auto"' in str(refusal.value)) == bool(alpha)


def test_the_three_functions():
    assert_allclose(sw.sigmoid([-1000, 0, np.log(3), 1000]), [0, 0.5, 0.75, 1])
    assert sw.sigmoid(0) == 0.5
    assert_allclose(sw.softmax([[1000, 1000 + np.log(3)], [0, 0]]), [[0.25, 0.75], [0.5, 0.5]])
    assert sw.one_hot(["b", "a", "b"]).tolist() == [[0, 1], [1, 0], [0, 1]]
    assert sw.one_hot([[2.0], [0.0]], 4).tolist() == [[0, 0, 1, 0], [1, 0, 0, 0]]
    assert sw.one_hot(["b"], ["b", "a"]).tolist() == [[1, 0]]
    for call, fault in [
        (lambda: sw.one_hot([3], 3), "not among the classes"),
        (lambda: sw.one_hot([1], [1, 1]), "each class once"),
        (lambda: sw.one_hot(np.eye(2)), "one for each row"),
        (lambda: sw.softmax(1), "one for each class"),
        (lambda: sw.sigmoid("a"), "z"),
    ]:
        with pytest.raises(sw.InputError, match=fault):
            call()
