"""What is to become of each column, before anything is learned about it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from slopewise.data.formulas.formula import Formula
from slopewise.data.orders import Order, ordered_survey
from slopewise.families.transforms import Transform
from slopewise.support.notes import Note, listing
from slopewise.terms import Category, Term
from slopewise.terms.features import Feature
from slopewise.terms.functions.arithmetic import Arithmetic
from slopewise.terms.surveys import Survey, learn_feature

NOT_ASKED = "not asked for"


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The columns that are not features."""

    targets: tuple[str, ...] = ()
    weights: str | None = None
    offsets: tuple[str, ...] = ()
    clusters: tuple[str, ...] = ()
    groups: str | None = None
    time: str | None = None  # it may be a feature too
    exposure: str | None = None
    trials: str | None = None

    def parts(self) -> dict[str, str]:
        pairs = [
            (self.groups, "the groups"),
            *((name, "the clusters") for name in self.clusters),
            (self.weights, "the weights"),
            (self.exposure, "the exposure"),
            (self.trials, "the trials"),
        ]
        pairs += [(name, "an offset") for name in self.offsets]
        pairs += [(name, "the target") for name in self.targets]
        return {name: part for name, part in pairs if name is not None}


@dataclass(frozen=True, kw_only=True)
class Plan:
    roles: Roles
    features: tuple[Feature, ...] = ()
    terms: tuple[Term, ...] = ()
    references: dict[str, object] = field(default_factory=dict)
    orders: dict[str, Order] = field(default_factory=dict)
    absorbed: tuple[str, ...] = ()  # categories whose levels are not of interest
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason
    remarks: tuple[Note, ...] = ()
    formula: Formula | None = None

    @property
    def offsets(self) -> tuple[Arithmetic, ...]:
        return self.formula.offsets if self.formula else ()

    @property
    def transform(self) -> Transform | None:
        return self.formula.transform if self.formula else None

    def notes(self) -> list[Note]:
        by_reason = defaultdict(list)
        for name, reason in self.left_out.items():
            by_reason[reason].append(name)
        by_reason.pop(NOT_ASKED, None)
        return [
            *self.remarks,
            *(
                Note(
                    "left_out",
                    f"Left out {listing(names)}: {reason}. --features brings a column back.",
                    tuple(names),
                )
                for reason, names in by_reason.items()
            ),
        ]

    def learn_features(
        self, surveys: Iterable[Survey], estimated: Iterable[Survey]
    ) -> dict[str, Feature]:
        learned = {}
        for feature, *both in zip(self.features, surveys, estimated, strict=True):
            name, order = feature.name, self.orders.get(feature.name)
            survey, own = (ordered_survey(name, one, feature.spellings, order) for one in both)
            learned[name] = learn_feature(feature, survey, self.references.get(name), own)
        return learned

    def terms_for(self, fit_intercept: bool) -> list[Term]:
        """With no intercept, the first category, or absorbed one, needs all its levels."""
        terms = list(self.terms)
        for at, term in enumerate([] if fit_intercept or self.formula else terms):
            if isinstance(term, Category) and (term.name in self.absorbed or not self.absorbed):
                terms[at] = replace(term, keeps_reference=True)
                break
        return terms
