"""Each column's contribution, and the work that it takes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import slopewise as sw
from slopewise.terms.plain.number import Number


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_contribution_is_the_slope_of_the_predicted_class_times_the_distance(form):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(1500, 200)) * (generator.random((1500, 200)) < 0.3)
    X[:, 3] += 1e6
    model = sw.LogisticRegression(0.1).fit(X[:300], np.arange(300) % 3)
    found = model.explain(form(X))
    wanted = model.coef_[model.predict(X)] * (X - X[:300].mean(axis=0))
    assert_allclose([found[f"contribution_x{at + 1}"] for at in range(200)], wanted.T, atol=1e-9)


def test_a_term_s_coefficients_are_laid_out_once_however_many_columns(monkeypatch):
    generator, calls, spread = np.random.default_rng(0), [], Number.spread
    table = {f"x{at}": generator.normal(size=50) for at in range(30)} | {"c": list("pq") * 25}
    model = sw.LinearRegression(0.1).fit(table, generator.normal(size=50))
    monkeypatch.setattr(Number, "spread", lambda *given: calls.append(1) or spread(*given))
    assert_allclose(sum(model.explain(table).values()), model.predict(table))
    assert len(calls) <= 30
