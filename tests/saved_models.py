"""Models of each kind. Run this to write the files that stand for the current format version."""

import json
import warnings
from functools import cache

from scipy import sparse
from support import PENGUINS, ROOT, column, simulate

import slopewise as sw
from slopewise.model.file import VERSION

SAVED = ROOT / "tests" / "fixtures" / "models"
X, Y = simulate("softmax", 80, 3)
WIDE = simulate("linear", 30, 14)[0]


def penguins(target, **options):
    return sw.fit(PENGUINS, target, folds=0, **options), PENGUINS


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
    "flexible": lambda: (
        sw.fit(PENGUINS, "body_mass_g", features="flipper_length_mm,sex", flexible=True, folds=0),
        PENGUINS,
    ),
    "formula": lambda: penguins(
        "log(body_mass_g) ~ sex * spline(bill_depth_mm, 3) + smooth(bill_length_mm)"
    ),
    "absorbed": lambda: penguins("body_mass_g ~ bill_depth_mm", absorb=["species", "island"]),
    "clustered": lambda: penguins("body_mass_g ~ I(year > 2007):bill_depth_mm", cluster="island"),
    "subset": lambda: penguins(
        "I(body_mass_g > 4000) ~ poly(bill_depth_mm, 2) + scale(year) + I(sex == 'male')",
        where="island != 'Torgersen'",
        profile=True,
    ),
    "mixed": lambda: penguins("body_mass_g ~ sex + (bill_depth_mm | species) + (1 | year)"),
    "crossed": lambda: penguins("body_mass_g ~ bill_depth_mm", absorb=["island:year"]),
    "counts": lambda: penguins("body_mass_g ~ species", model="negative-binomial", exposure="year"),
    "ordinal": lambda: penguins("year ~ flipper_length_mm + sex", model="ordinal"),
    "link": lambda: penguins("body_mass_g ~ bill_length_mm + sex", model="gamma", link="inverse"),
    "quantile": lambda: penguins("body_mass_g ~ bill_length_mm + sex", quantile=0.9),
    "text": lambda: penguins("species", features="island,bill_depth_mm", text="island"),
    "spread": lambda: penguins("body_mass_g ~ flipper_length_mm", model="gamma"),
    "bounded": lambda: penguins(
        "body_mass_g ~ bill_depth_mm + bill_length_mm + sex",
        increasing="bill_depth_mm",
        bounds={"bill_length_mm": (None, 100)},
    ),
    "shrunk": lambda: (sw.LinearRegression().fit(WIDE, X[:30, 0]), WIDE),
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


@cache
def fitted(name):
    """The model, and its data."""
    return MODELS[name]()


def outputs(model, data):
    return getattr(model, "predict_proba", model.predict)(data)


def write(folder):
    expected = {}
    for name in MODELS:
        model, data = fitted(name)
        model.save(folder / f"v{VERSION}-{name}.json")
        expected[name] = {
            "outputs": outputs(model, data)[:5].tolist(),
            "std_errors": column(model.summary().to_dict(), "std_error"),
        }
        if data is not PENGUINS:
            expected[name]["rows"] = sparse.csr_array(data)[:5].toarray().tolist()
    lines = (f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in expected.items())
    (folder / f"v{VERSION}-expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", sw.SlopewiseWarning)
    write(SAVED)
