import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import PENGUINS, ROOT, simulate

import slopewise as sw

SAVED = ROOT / "tests" / "data" / "models"
pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
X, Y = simulate("softmax", 80, 3)
MODELS = {
    "linear": lambda: (
        sw.fit(PENGUINS, "body_mass_g", terms="bill_depth_mm^2,species:sex,year:island"),
        PENGUINS,
    ),
    "logistic": lambda: (
        sw.fit(PENGUINS, "sex", positive="female", threshold="f1", firth=True),
        PENGUINS,
    ),
    "softmax": lambda: (sw.fit(PENGUINS, "species", alpha="cv", l1_ratio=0.5, folds=0), PENGUINS),
    "descent": lambda: (
        sw.LogisticRegression(solver=sw.GradientDescent(epochs=5), class_weight={0: 2}).fit(X, Y),
        X,
    ),
    "booleans": lambda: (sw.LogisticRegression().fit(X + 1e9, Y > 0), X + 1e9),
    "sparse": lambda: (
        sw.LinearRegression(0.1).fit(sparse.csr_array(X), X[:, :2] ** 2),
        sparse.csr_array(X),
    ),
}


def outputs(model, data):
    return getattr(model, "predict_proba", model.predict)(data)


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_is_whole(name, tmp_path):
    model, data = MODELS[name]()
    model.save(tmp_path / "m.json")
    loaded = sw.load(tmp_path / "m.json")
    assert_array_equal(outputs(loaded, data), outputs(model, data), strict=True)
    assert_array_equal(loaded.predict(data), model.predict(data), strict=True)
    assert loaded.summary().to_dict() == model.summary().to_dict()
    assert repr(loaded) == repr(model)
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "m.json").read_bytes()


@pytest.mark.parametrize("name", MODELS)
def test_version_1_files_still_open(name):
    """These files are never regenerated: they stand for models that users have saved."""
    loaded, wanted = (
        sw.load(SAVED / f"v1-{name}.json"),
        json.loads((SAVED / "v1-expected.json").read_text())[name],
    )
    assert_allclose(
        outputs(loaded, wanted.get("rows", PENGUINS))[:5], wanted["outputs"], rtol=1e-12
    )
    assert [entry["std_error"] for entry in loaded.summary().to_dict()["coefficients"]] == wanted[
        "std_errors"
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: '{"weights": [1]}', "not a slopewise model"),
        (lambda text: "a,b\n1,2\n", "not a slopewise model"),
        (lambda text: "[" * 100_000, "not a slopewise model"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer"),
        (lambda text: text.replace('"coef"', '"cof"'), "has no coef"),
    ],
)
def test_unusable_files(change, message, tmp_path):
    (tmp_path / "m.json").write_text(change((SAVED / "v1-linear.json").read_text()))
    with pytest.raises(sw.ModelFileError, match=message):
        sw.load(tmp_path / "m.json")


@pytest.mark.parametrize("seed", range(150))
def test_a_damaged_value_is_an_error_or_harmless(seed, cli, tmp_path):
    generator = np.random.default_rng(seed)
    plain = holder = json.loads((SAVED / f"v1-{['linear', 'logistic'][seed % 2]}.json").read_text())
    while True:
        key = list(holder if isinstance(holder, dict) else range(len(holder)))[
            generator.integers(len(holder))
        ]
        if not (isinstance(holder[key], dict | list) and holder[key] and generator.random() < 0.75):
            break
        holder = holder[key]
    holder[key] = [None, "text", [], {}, -1, [[1.5]]][generator.integers(6)]
    (tmp_path / "m.json").write_text(json.dumps(plain))
    assert {cli("show", "m.json").status, cli("predict", "m.json", PENGUINS).status} <= {0, 2}
