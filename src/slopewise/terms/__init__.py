"""Terms: plain data that turns a user's columns into the slots of a block."""

from slopewise.terms.category import Category
from slopewise.terms.computed import Comparison, Computed
from slopewise.terms.curve import Curve
from slopewise.terms.cut import Cut
from slopewise.terms.date_part import DatePart
from slopewise.terms.gap import Gap
from slopewise.terms.interaction import Interaction
from slopewise.terms.named_category import NamedCategory
from slopewise.terms.nested_category import NestedCategory
from slopewise.terms.number import Number
from slopewise.terms.pair import Pair
from slopewise.terms.product import Product
from slopewise.terms.smooth import Smooth
from slopewise.terms.spline import Spline
from slopewise.terms.term import TERMS, Entries, Term, register_term
from slopewise.terms.text.term import Text
from slopewise.terms.values import Values
from slopewise.terms.vector import Vector

__all__ = [
    "TERMS",
    "Category",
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
register_term(Computed)
register_term(Comparison)
register_term(Cut)
register_term(Spline)
register_term(Smooth)
register_term(Interaction)
register_term(Curve)
register_term(DatePart)
register_term(Pair)
register_term(Text)
register_term(Vector)
