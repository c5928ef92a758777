"""Terms that read one column, and go by its name."""

from slopewise.terms.features import Feature
from slopewise.terms.term import Term


class ColumnTerm(Term):
    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def name(self) -> str:
        return self.column


class FeatureTerm(Term):
    """It holds what was learned of its column, such as the levels."""

    feature: Feature

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.feature.name,)

    @property
    def name(self) -> str:
        return self.feature.name
