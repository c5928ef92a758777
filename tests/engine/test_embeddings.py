"""Default fits of many dense columns that share a few strong directions."""

import numpy as np
import pytest

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")


def embeddings(rows, classes, shared=0.3):
    generator = np.random.default_rng(1)
    y = np.arange(rows) % classes
    X = 0.15 * generator.standard_normal((classes, 384))[y] + generator.standard_normal((rows, 384))
    return X + shared * generator.standard_normal((rows, 20)) @ generator.normal(size=(20, 384)), y


@pytest.mark.parametrize("classes", [3, 6])
def test_separated_classes_get_nearly_the_best_ridge(classes):
    X, y = embeddings(3700, classes)

    def loss(**options):
        model = sw.LogisticRegression(**options).fit(X[:700], y[:700])
        return model.evaluate(X[700:], y[700:])["log_loss"]

    assert loss() < 1.03 * min(loss(alpha=alpha) for alpha in (1e-3, 3e-3, 1e-2))


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_strong_shared_directions_cost_few_passes_and_no_accuracy(fit_intercept):
    X, y = embeddings(1000, 4, shared=1)
    model = sw.LogisticRegression(fit_intercept=fit_intercept).fit(X, y)
    exact = sw.LogisticRegression(alpha=model.alpha_, fit_intercept=fit_intercept).fit(X, y)
    assert model.result_.passes < 250
    np.testing.assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=1e-3)
