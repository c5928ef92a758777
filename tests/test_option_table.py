"""The command, sw.fit and the estimators all go by the one table of options."""

import inspect
import subprocess
import sys

import pytest

import slopewise as sw
from slopewise.cli.options import parse
from slopewise.options import OPTIONS

ESTIMATORS = [name for name in sw.__all__ if name.endswith(("Regression", "Regressor", "ifier"))]
OWN_DEFAULTS = {"family", "power", "quantile", "start"}  # which only their own class can give


@pytest.mark.parametrize("name", [*ESTIMATORS, "GradientDescent"])
def test_parameters_are_options_with_the_same_defaults(name):
    parameters = inspect.signature(getattr(sw, name)).parameters
    assert set(parameters) <= set(OPTIONS)
    for one in set(parameters) - OWN_DEFAULTS:
        assert parameters[one].default == OPTIONS[one].default, one


def test_the_command_reads_values_as_python_has_them():
    words = "fit t.csv --alpha cv --folds 3 --class-weight a=b=2 --class-weight c=1 --no-header"
    assert parse([*words.split(), "--reference", "size=>=4"])[1] == {
        "data": "t.csv",
        "alpha": "cv",
        "folds": 3,
        "class_weight": {"a=b": 2.0, "c": 1.0},
        "header": False,
        "reference": {"size": ">=4"},
    }


def test_the_table_needs_no_numpy():
    code = "import sys, slopewise.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
