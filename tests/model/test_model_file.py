import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved_models import MODELS, SAVED, fitted, outputs, write
from support import PENGUINS, column

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_is_whole(name, tmp_path):
    model, data = fitted(name)
    model.save(tmp_path / "m.json")
    loaded = sw.load(tmp_path / "m.json")
    assert_array_equal(outputs(loaded, data), outputs(model, data), strict=True)
    assert_array_equal(loaded.predict(data), model.predict(data), strict=True)
    assert loaded.summary().to_dict() == model.summary().to_dict()
    assert repr(loaded) == repr(model)
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "m.json").read_bytes()


def assert_as_expected(listing):
    for name, wanted in json.loads(listing.read_text()).items():
        loaded = sw.load(listing.with_name(listing.name.replace("expected", name)))
        found = outputs(loaded, wanted.get("rows", PENGUINS))[:5]
        assert_allclose(found, wanted["outputs"], rtol=1e-12, err_msg=name)
        assert column(loaded.summary().to_dict(), "std_error") == wanted["std_errors"]


@pytest.mark.parametrize(
    "listing", sorted(SAVED.glob("v*-expected.json")), ids=lambda x: x.name[:2]
)
def test_files_of_each_version_still_open(listing):
    """These files stand for models that users have saved."""
    assert_as_expected(listing)


def test_such_files_can_be_written_for_this_version(tmp_path):
    write(tmp_path)
    (listing,) = tmp_path.glob("*expected.json")
    assert_as_expected(listing)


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


def test_a_saved_file_of_several_targets_still_opens():
    found = sw.load(SAVED / "v2-several.json").predict_proba(np.array([[0.0, 0], [1, -2]]))
    np.testing.assert_allclose(
        found,
        [[0.5072888223827486, 0.48063892395964924], [0.4743070598086596, 0.144739480239367]],
        rtol=1e-12,
    )
