"""The kinds of model. A family owns its mathematics."""

from slopewise.families.binomial import Binomial, BinomialProbit
from slopewise.families.family import FAMILIES, Family, FitTotals, register_family
from slopewise.families.gamma import Gamma
from slopewise.families.huber import Huber
from slopewise.families.linear import Linear
from slopewise.families.logistic import Logistic
from slopewise.families.negative_binomial import NegativeBinomial
from slopewise.families.ordinal import Ordinal
from slopewise.families.poisson import Poisson
from slopewise.families.probit import Probit
from slopewise.families.quantile import Quantile
from slopewise.families.softmax import Softmax
from slopewise.families.tweedie import Tweedie

__all__ = ["FAMILIES", "Family", "FitTotals", "Linear", "Logistic", "Softmax", "register_family"]

register_family(Linear)
register_family(Logistic)
register_family(Softmax)
register_family(Poisson)
register_family(NegativeBinomial)
register_family(Gamma)
register_family(Tweedie)
register_family(Probit)
register_family(Binomial)
register_family(BinomialProbit)
register_family(Ordinal)
register_family(Huber)
register_family(Quantile)
