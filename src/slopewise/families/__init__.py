"""The kinds of model. A family owns its mathematics."""

from slopewise.families.distributions.binomial import Binomial, BinomialProbit
from slopewise.families.distributions.gamma import Gamma
from slopewise.families.distributions.huber import Huber
from slopewise.families.distributions.linear import Linear
from slopewise.families.distributions.logistic import Logistic
from slopewise.families.distributions.negative_binomial import NegativeBinomial
from slopewise.families.distributions.ordinal import Ordinal
from slopewise.families.distributions.poisson import Poisson
from slopewise.families.distributions.probit import Probit
from slopewise.families.distributions.quantile import Quantile
from slopewise.families.distributions.softmax import Softmax
from slopewise.families.distributions.tweedie import Tweedie
from slopewise.families.family import FAMILIES, Family, FitTotals, register_family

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
