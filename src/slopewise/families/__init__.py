"""The kinds of model. A family owns its mathematics."""

from slopewise.families.family import FAMILIES, Family, FitTotals, register_family
from slopewise.families.linear import Linear
from slopewise.families.logistic import Logistic
from slopewise.families.softmax import Softmax

__all__ = ["FAMILIES", "Family", "FitTotals", "Linear", "Logistic", "Softmax", "register_family"]

register_family(Linear)
register_family(Logistic)
register_family(Softmax)
