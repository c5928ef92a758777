"""Workloads that fit arrays in this process. Classifiers use C=1: alpha = 1 / rows, unscaled."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

import slopewise as sw
from benchmarks import data, generalised, lassos, panel
from benchmarks.measuring import Contest, Peer, answer_of, objective

FASHION_OPTIMUM = 20993.568344 / 60_000


def _ours(X: Any, y: Any, l1_ratio: float = 0) -> Any:
    return sw.LogisticRegression(1 / len(y), l1_ratio=l1_ratio, scale="none").fit(X, y)


def _sklearn(
    solver: str, X: Any, y: Any, module: str = "sklearn", **options: Any
) -> Callable[[float], Any]:
    models = __import__(f"{module}.linear_model").linear_model
    return lambda tol: models.LogisticRegression(
        solver=solver, tol=tol, max_iter=100_000, **options
    ).fit(X, y)


def _glum(X: Any, y: Any, alpha: float, errors: bool = False) -> Callable[[float], Any]:
    from glum import GeneralizedLinearRegressor

    def fit(tol: float) -> Any:
        model = GeneralizedLinearRegressor(
            family="binomial", alpha=alpha, gradient_tol=tol, drop_first=True, robust=False
        )
        return model.fit(X, y, store_covariance_matrix=errors)

    return fit


def _steps(loosest: float) -> list[float]:
    return [loosest * 10 ** (-power / 2) for power in range(14)]


def _classifier(
    X: Any, y: Any, peers: list[Peer], design: Any = None, kind: str = "logistic", **more: Any
) -> Contest:
    design = X if design is None else design
    more.setdefault("best_known", lambda: value(_sklearn("newton-cholesky", design, y)(1e-12)))

    def value(model: Any) -> float:
        return objective(kind, design, y, answer_of(model), ridge=1 / len(y))

    return Contest(X, y, _ours, value, peers, **more)


def tall() -> Contest:
    X, y = data.tall()
    peers = [
        Peer("scikit-learn newton-cholesky", partial(_sklearn, "newton-cholesky", X, y)),
        Peer("scikit-learn lbfgs", partial(_sklearn, "lbfgs", X, y), _steps(1e-3)),
        Peer("intelex lbfgs", partial(_sklearn, "lbfgs", X, y, "sklearnex"), _steps(100)),
        Peer("glum", lambda: _glum(np.asfortranarray(X), y, 1 / len(y))),
    ]
    return _classifier(X, y, peers)


def squares() -> Contest:
    X, y = data.squares()

    def ridge(module: str) -> Callable[[float], Any]:
        models = __import__(f"{module}.linear_model").linear_model
        return lambda _: models.Ridge(alpha=1.0).fit(X, y)

    return Contest(
        X,
        y,
        lambda X, y: sw.LinearRegression(1 / len(y), scale="none").fit(X, y),
        lambda model: objective("linear", X, y, answer_of(model), ridge=1 / len(y)),
        [
            Peer("scikit-learn", partial(ridge, "sklearn"), [0]),
            Peer("intelex", partial(ridge, "sklearnex"), [0]),
        ],
    )


def small() -> Contest:
    X, y = data.diabetes()
    solvers = ("newton-cholesky", "lbfgs")
    return _classifier(
        X, y, [Peer(f"scikit-learn {name}", partial(_sklearn, name, X, y)) for name in solvers]
    )


def descent() -> Contest:
    """All take the same 10,001 steps and find each one's cost. They are held to the last."""
    X, y = data.diabetes()

    def course() -> Callable[[float], Any]:
        import tensorflow.compat.v1 as tf

        tf.disable_eager_execution()

        def fit(_: float) -> Any:
            with tf.Graph().as_default(), tf.Session() as session:
                inputs, answers = (
                    tf.placeholder(tf.float32, [None, 8]),
                    tf.placeholder(tf.float32, [None, 1]),
                )
                weights, bias = tf.Variable(tf.zeros([8, 1])), tf.Variable(tf.zeros([1]))
                p = tf.sigmoid(inputs @ weights + bias)
                cost = -tf.reduce_mean(answers * tf.log(p) + (1 - answers) * tf.log(1 - p))
                step = tf.train.GradientDescentOptimizer(0.01).minimize(cost)
                session.run(tf.global_variables_initializer())
                feed = {inputs: X.astype("f4"), answers: y[:, None].astype("f4")}
                for _ in range(10_001):
                    session.run([cost, step], feed)
                return SimpleNamespace(coef_=session.run(weights).T, intercept_=session.run(bias))

        return fit

    def value(model: Any) -> float:
        # Float32 steps end a hair to either side; a lower cost there is rounding, not a better fit.
        return max(objective("logistic", X, y, answer_of(model)), exact)

    def numpy_loop(_: float = 0) -> Any:
        design, weights, costs = np.c_[X, np.ones(len(X))], np.zeros(9), []
        for _ in range(10_001):
            p = 1 / (1 + np.exp(-(design @ weights)))
            costs.append(-(y @ np.log(p) + (1 - y) @ np.log(1 - p)) / len(y))
            weights -= 0.01 / len(y) * ((p - y) @ design)
        return SimpleNamespace(coef_=weights[:-1], intercept_=weights[-1])

    exact = objective("logistic", X, y, answer_of(numpy_loop()))
    model = partial(sw.LogisticRegression, scale="none", solver=sw.GradientDescent(0.01, 10_001))
    return Contest(
        X,
        y,
        lambda X, y: model().fit(X, y),
        value,
        [Peer("TensorFlow", course, [0]), Peer("NumPy loop", lambda: numpy_loop, [0])],
        lambda: exact,
    )


def images() -> Contest:
    X, y = data.images()
    peers = [
        Peer("intelex lbfgs", partial(_sklearn, "lbfgs", X, y, "sklearnex"), _steps(1)),
        Peer("scikit-learn newton-cg", partial(_sklearn, "newton-cg", X, y), _steps(1e-5)),
    ]
    return _classifier(
        X,
        y,
        peers,
        kind="softmax",
        best_known=lambda: FASHION_OPTIMUM,
        extras=lambda model: {"test_accuracy": model.score(*data.images("t10k"))},
    )


def categories() -> Contest:
    import pandas as pd

    X, y = data.flight_features()
    design = sparse.csr_matrix(pd.get_dummies(X, drop_first=True, dtype=float).to_numpy())
    peers = [
        Peer("scikit-learn newton-cholesky", partial(_sklearn, "newton-cholesky", design, y)),
        Peer("glum", partial(_glum, X, y, 1 / len(y))),
    ]
    return _classifier(X, y, peers, design)


def text() -> Contest:
    return _two_classes_of_text(*data.reviews())


def text_tall() -> Contest:
    return _two_classes_of_text(*data.sentences())


def text_classes() -> Contest:
    """LIBLINEAR has no softmax."""
    X, y = data.questions()
    loosest = {"lbfgs": 1e-4, "newton-cg": 10**-3.5, "saga": 1e-1}
    peers = [
        Peer(f"scikit-learn {name}", partial(_sklearn, name, X, y, random_state=0), _steps(tol))
        for name, tol in loosest.items()
    ]
    return _of_text(X, y, peers, "softmax")


def _of_text(X: Any, y: Any, peers: list[Peer], kind: str) -> Contest:
    def best() -> float:
        answer = answer_of(_sklearn("newton-cg", X, y)(1e-11))
        return objective(kind, X, y, answer, ridge=1 / len(y))

    return _classifier(X, y, peers, kind=kind, best_known=best)


def _two_classes_of_text(X: Any, y: Any) -> Contest:
    peers = [
        Peer("scikit-learn newton-cg", partial(_sklearn, "newton-cg", X, y), _steps(1e-4)),
        # A large intercept scaling all but frees LIBLINEAR's intercept from the penalty.
        Peer(
            "LIBLINEAR primal",
            partial(_sklearn, "liblinear", X, y, intercept_scaling=10),
            _steps(10**-1.5),
        ),
        Peer(
            "LIBLINEAR dual",
            partial(_sklearn, "liblinear", X, y, dual=True, random_state=0),
            [10 ** (1 - power / 16) for power in range(48)],
        ),
    ]
    return _of_text(X, y, peers, "logistic")


def _lasso_values(X: Any, y: Any, alphas: Any, found: Any) -> Any:
    if isinstance(found, lassos.Worker):
        answer = found.answer()
    else:
        answer = (found.coefs, found.intercepts) if hasattr(found, "coefs") else answer_of(found)
    each = zip(*answer, alphas, strict=True)
    return np.array([objective("logistic", X, y, (coef, b), lasso=own) for coef, b, own in each])


def text_l1() -> Contest:
    X, y = data.reviews()
    alphas = np.array([1 / len(y)])
    liblinear = partial(
        _sklearn, "liblinear", X, y, l1_ratio=1, intercept_scaling=100, random_state=0
    )
    peers = [
        Peer("LIBLINEAR", liblinear, _steps(1e-1)),
        *lassos.peers(X, y, alphas, cap=8, skglm=_steps(1e-4), celer=_steps(1e-1)),
    ]
    return Contest(X, y, partial(_ours, l1_ratio=1), partial(_lasso_values, X, y, alphas), peers)


def path() -> Contest:
    X, y = data.wide()
    alphas = np.abs(X.T @ (y - y.mean())).max() / len(y) * np.geomspace(1, 0.01, 100)

    def ours(X: Any, y: Any) -> Any:
        return sw.LogisticRegression(l1_ratio=1, scale="none").path(X, y, alphas=100, smallest=0.01)

    adelie = [10 ** (-power / 4) for power in range(36, 48)]
    peers = lassos.peers(
        X, y, alphas, cap=12, adelie=adelie, skglm=_steps(1e-5), celer=_steps(1e-4)
    )
    return Contest(X, y, ours, partial(_lasso_values, X, y, alphas), peers)


def inference() -> Contest:
    X, y = data.tall()

    def statsmodels() -> Callable[[float], Any]:
        import statsmodels.api as sm

        design = sm.add_constant(X)

        def fit(tol: float) -> Any:
            found = sm.Logit(y, design, check_rank=False).fit(disp=0, tol=tol)
            return SimpleNamespace(
                coef_=found.params[1:], intercept_=found.params[0], errors=found.bse
            )

        return fit

    def ours(X: Any, y: Any) -> Any:
        model = sw.LogisticRegression().fit(X, y)
        model.summary().to_dict()
        return model

    peers = [
        Peer("statsmodels", statsmodels, _steps(1)),
        Peer("glum", lambda: _glum(np.asfortranarray(X), y, 0, errors=True)),
    ]
    return Contest(X, y, ours, lambda model: objective("logistic", X, y, answer_of(model)), peers)


CONTESTS = {
    one.__name__: one for one in (tall, squares, small, descent, images, categories, inference)
}
CONTESTS |= {one.__name__: one for one in (text, text_tall, text_classes, text_l1, path)}
CONTESTS |= {one.__name__: one for one in (generalised.poisson, generalised.tweedie, panel.absorb)}
