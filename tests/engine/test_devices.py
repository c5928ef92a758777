"""The GPU path, on CPU tensors and on the strict array API."""

import threading
from dataclasses import replace
from types import SimpleNamespace

import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import PENGUINS, assert_same_fit, simulate

import slopewise as sw
from slopewise.engine.blocks import Block, DenseRows, device
from slopewise.engine.blocks.device import DeviceRows
from slopewise.families import Logistic
from slopewise.support import devices
from slopewise.support.devices import Device, to_host

KINDS = {
    "linear": sw.LinearRegression,
    "logistic": sw.LogisticRegression,
    "softmax": sw.LogisticRegression,
}


@pytest.fixture(params=["torch", "strict"])
def xp(request):
    return request.getfixturevalue("torch") if request.param == "torch" else array_api_strict


@pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options",
    [{"errors": "hc3"}, {"alpha": 0.02, "l1_ratio": 1}, {"solver": sw.GradientDescent(epochs=5)}],
    ids=str,
)
def test_the_same_answer_where_the_data_is(xp, kind, options):
    X, y = simulate(kind, 400, 120 if "alpha" in options else 4)
    X, weights, offset = (
        (X + 1e3).astype("f4"),
        np.arange(400.0) % 3,
        None if kind == "softmax" else np.arange(400.0) % 2,
    )
    found = KINDS[kind](**options).fit(
        xp.asarray(X), xp.asarray(y), xp.asarray(weights), offset=offset
    )
    wanted = KINDS[kind](**options).fit(X, y, weights, offset=offset)
    assert_same_fit(found, wanted, 1e-7)
    for method in ["predict"] + ["predict_proba", "predict_log_proba", "decision_function"] * (
        kind != "linear"
    ):
        answer = getattr(found, method)(xp.asarray(X), offset=offset)
        assert type(answer) is type(xp.asarray(X))
        assert_allclose(to_host(answer), getattr(wanted, method)(X, offset=offset), atol=1e-7)


@pytest.mark.parametrize(
    ("rows", "columns", "classes", "method"),
    [(120_000, 20, 2, "sampled-newton"), (3000, 150, 12, "class-newton")],
)
def test_large_tensors(rows, columns, classes, method, torch):
    X, y = simulate("softmax", rows, columns, classes=classes)
    found, wanted = (
        sw.LogisticRegression(1e-3).fit(data, y)
        for data in (torch.tensor(X, requires_grad=True), X)
    )
    assert found.result_.method == method
    assert found.result_.history[-1] == pytest.approx(wanted.result_.history[-1], rel=1e-8)


def test_device_moves_numpy_data_and_tables(monkeypatch, torch):
    wanted = sw.fit(PENGUINS, "sex")
    monkeypatch.setattr(Device, "named", lambda _: Device.of(torch.zeros(1)))
    assert_same_fit(sw.fit(PENGUINS, "sex", device="cuda"), wanted)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_tuning_moves_the_matrix_once(kind, monkeypatch):
    """Beside it go only small matrices and, for each Hessian, a few numbers a row."""
    X, y = simulate(kind, 300, 6)
    wanted, moved, put = KINDS[kind]("cv", cv=2).fit(X, y), [], Device.put
    monkeypatch.setattr(Device, "named", lambda _: Device.of(array_api_strict.zeros(1)))
    monkeypatch.setattr(Device, "put", lambda at, x: moved.append(np.shape(x)) or put(at, x))
    found = KINDS[kind]("cv", cv=2, device="cuda").fit(X, y)
    assert_allclose(found.coef_, wanted.coef_, atol=1e-7)
    assert [shape for shape in moved if shape[1:] == (6,) and shape[0] > 6] == [X.shape]


def test_a_second_pass_moves_nothing_for_each_row(monkeypatch):
    X, y = simulate("logistic", 300, 6)
    rows, coef = DeviceRows(array_api_strict.asarray(X)), np.ones((1, 7))
    block = Block(rows, None, range(300), np.arange(300.0), y.astype(int))
    block.loss_sums(Logistic(), coef)
    sizes, put = [], Device.put
    monkeypatch.setattr(Device, "put", lambda at, x: sizes.append(x.size) or put(at, x))
    monkeypatch.setattr(device, "to_host", lambda x: sizes.append(x.size) or to_host(x))
    wanted = replace(block, dense=DenseRows(X)).loss_sums(Logistic(), -coef)
    for ours, theirs in zip(block.loss_sums(Logistic(), -coef), wanted, strict=True):
        assert_allclose(ours, theirs)
    assert max(sizes) == 7


def test_bad_values_in_a_tensor_are_located(torch):
    with pytest.raises(sw.InputError, match="NaN, first in row 2"):
        sw.LinearRegression().fit(torch.tensor([[1.0], [np.nan], [2.0]]), [1, 2, 3])


def test_an_absent_gpu_is_an_error():
    with pytest.raises(sw.InputError, match="no usable GPU"):
        sw.LinearRegression(device="cuda:99").fit([[1], [2]], [1, 2])


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", ["sparse_coo", "sparse_csr"])
def test_sparse_tensors_are_refused(layout, torch):
    X, y = map(torch.tensor, simulate("linear", 20, 2))
    model = sw.LinearRegression().fit(X, y)
    for call in (lambda X: model.predict(X), lambda X: sw.LinearRegression().fit(X, y)):
        with pytest.raises(sw.InputError, match="Sparse tensors"):
            call(X.to_sparse(layout=getattr(torch, layout)))


def pretend(monkeypatch, torch, name, place, asarray):
    """Make tensors seem to belong to another library."""
    real = devices._compat().array_namespace(torch.zeros(1))
    xp = SimpleNamespace(**{key: getattr(real, key) for key in dir(real) if key[0] != "_"})
    xp.__name__, xp.asarray = name, asarray
    compat = SimpleNamespace(array_namespace=lambda _: xp, device=lambda _: place)
    monkeypatch.setattr(devices, "_compat", lambda: compat)


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("torch", "Move the array to the CPU"),
        ("jax.numpy", "jax_enable_x64"),
    ],
)
def test_a_device_without_float64_is_refused(name, cure, monkeypatch, torch):
    def asarray(values, device):
        if name == "torch":
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        return torch.tensor(values).float()

    pretend(monkeypatch, torch, name, "mps:0", asarray)
    with pytest.raises(sw.InputError, match=f"float64.*{cure}"):
        sw.LinearRegression().fit(torch.tensor([[1.0], [2], [4]]), [1, 2, 3])


def test_cupy_works_inside_its_array_s_device(monkeypatch, torch):
    current, outside = threading.local(), []

    class Card:
        def __init__(self, id):
            self.id = id

        def __enter__(self):
            self.before, current.id = getattr(current, "id", 0), self.id

        def __exit__(self, *_):
            current.id = self.before

    class Watched(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            copies = function.__name__ in ("__get__", "detach", "cpu", "numpy")
            if not copies and getattr(current, "id", 0) != 1:
                outside.append(function.__name__)
            return super().__torch_function__(function, types, args, kwargs)

    def asarray(values, device):
        return torch.tensor(values).as_subclass(Watched)

    X, y = simulate("logistic", 20_000, 20)
    wanted = sw.LogisticRegression().fit(X, y)
    pretend(monkeypatch, torch, "array_api_compat.cupy", Card(1), asarray)
    assert_allclose(sw.LogisticRegression().fit(asarray(X, None), y).coef_, wanted.coef_)
    assert not outside
