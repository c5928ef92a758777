"""Terms: plain data that turns a user's columns into the slots of a block."""

from slopewise.terms.curves.curve import Curve
from slopewise.terms.curves.date_part import DatePart
from slopewise.terms.curves.pair import Pair
from slopewise.terms.functions.computed import Comparison, Computed
from slopewise.terms.functions.cut import Cut
from slopewise.terms.functions.polynomial import Polynomial, Scaled
from slopewise.terms.functions.smooth import Smooth
from slopewise.terms.functions.spline import Spline
from slopewise.terms.plain.category import Category
from slopewise.terms.plain.crossed_category import CrossedCategory
from slopewise.terms.plain.interaction import Interaction
from slopewise.terms.plain.missing import Gap
from slopewise.terms.plain.named_category import NamedCategory
from slopewise.terms.plain.nested_category import NestedCategory
from slopewise.terms.plain.number import Number
from slopewise.terms.plain.product import Product
from slopewise.terms.plain.random_effects import RandomEffects
from slopewise.terms.plain.text import Text
from slopewise.terms.plain.vector import Vector
from slopewise.terms.term import TERMS, Entries, Term, register_term
from slopewise.terms.values import Values

__all__ = [
    "TERMS",
    "Category",
    "CrossedCategory",
    "Curve",
    "DatePart",
    "Entries",
    "Gap",
    "Interaction",
    "NamedCategory",
    "NestedCategory",
    "Number",
    "Pair",
    "Product",
    "RandomEffects",
    "Term",
    "Text",
    "Values",
    "Vector",
    "register_term",
]

register_term(Number)
register_term(Gap)
register_term(Category)
register_term(Product)
register_term(NamedCategory)
register_term(NestedCategory)
register_term(CrossedCategory)
register_term(RandomEffects)
register_term(Computed)
register_term(Comparison)
register_term(Cut)
register_term(Polynomial)
register_term(Scaled)
register_term(Spline)
register_term(Smooth)
register_term(Interaction)
register_term(Curve)
register_term(DatePart)
register_term(Pair)
register_term(Text)
register_term(Vector)
