"""The one table of options that are refused together. All others compose.

A row is about *facts*. An option's name is a fact that holds where the option is not at its
default, and so is ``name="word"`` for each word that it takes. The others are named here, and
``fitting/refusals.py`` says when they hold.
"""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import cache
from typing import Any, NamedTuple

from slopewise.errors import Advice, OptionConflict
from slopewise.options import OPTIONS
from slopewise.options.table import DESCENT as DESCENT_OPTIONS
from slopewise.options.table import ROBUST_ERRORS

PENALTY = 'a penalty (alpha above 0, or "cv")'
LASSO = "a lasso (l1_ratio above 0)"
DESCENT = "gradient descent"
BY_NAME = 'solver="descent"'
FIRST_WEIGHTS = "a start from given weights"
TUNING = 'alpha="cv" or a tuned threshold'
TUNED_THRESHOLD = "a tuned threshold"
NO_INTERCEPT = "fit_intercept=False"
IN_TIME = 'split="time"'
GPU = "device"
START = "a start"
TAKES_START = "gradient descent (--solver descent) or a ridge of a given alpha"
FROM_MODEL = "a descent from an earlier model"
OWN_START = "a GradientDescent that has a start"
FORMULA = "a formula"
SMOOTH = "a smooth"
RANDOM = "a mixed model"
SAMPLING = "weights that are not precisions or counts"
OTHER_GROUPS = "groups that have no random effects"
LAPLACE = "a linear, logistic, probit, Poisson or negative binomial model of one target"
STATISTICS = "an option that asks for classical statistics"
ERRORS = "standard errors"
EXACT = "an exact, unpenalised fit, with errors on"
FOLDS = "folds"
IDLE_FOLDS = "folds that tune nothing"
INTERVALS = "a fit that has intervals"
RELATED = "cluster or groups"
TWO_WAYS = "two ways of clustering"
USES_CLUSTERS = "standard errors, or folds that hold whole clusters out"
USES_GROUPS = "standard errors, folds or learned strengths"
USES_TIME = 'split="time", or the default or hac errors of a fit without clusters'
HAS_TIME = "time, a column of dates or numbers that puts the rows in order"
SPARSE = "a sparse matrix"
DENSE_IN_MEMORY = "dense data that is in memory"
CLASSIFIER = "a classifier"
TWO_CLASSES = "a model of two classes"
ONE_SCORE = "one target, of at most two classes"
ONE_PREDICTOR = "a model of one linear predictor"
ORDINAL = "an ordinal model"
SOFTMAX = "a softmax model"
LOGISTIC = "a logistic model"
OWN_PARAMETERS = "a negative binomial, ordinal, Huber or quantile model"
HAS_EDGE = "a link that can take the mean out of its range"
COUNTS = "a model of Poisson counts or of trials"
DEVIANCE = "a model that has a deviance"
HAS_POWER = "a model such as tweedie"
HAS_QUANTILE = "a model such as quantile"
HAS_TRIALS = "a model such as logistic"
MULTIPLIES = "a model such as poisson"
HAS_LINK = "a model that has it"
HAS_SCORE = "a model that has that score"
CLASSIC_ERRORS = "classic errors"
KEEPS_DIRECTION = "terms that can keep to a direction"
TRANSFORMED = "a transformed target"
CBIND = "cbind(successes, failures)"
OTHER_INTERCEPT = "a fit_intercept that says otherwise"
ONE_OFFSET = "one offset for all classes"
COST = "cost or gradient"
PARTIAL_FIT = "partial_fit"
PATH = "a path"

_SHAPES = ["increasing", "decreasing", "bounds"]
_THIS_MODEL = "This one is {detail}."
_NO_ERRORS = "Those need an exact, unpenalised fit of one target, with errors on."
_TO_TUNE = Advice('Set alpha to a number above 0, or alpha="cv".', {"alpha": "cv"}, "Leave it out.")
_AS_IN_R = Advice('Or, for the figures of R, pass errors="classic".', {"errors": "classic"})


def _errors(*kinds: str) -> list[str]:
    return [f'errors="{kind}"' for kind in kinds]


class Clash(NamedTuple):
    """``one`` is refused beside each of the ``others``."""

    one: str
    others: list[str]
    reason: str


class Need(NamedTuple):
    """Each of the ``others`` is refused without ``one``."""

    one: str
    others: list[str]
    reason: str
    advice: tuple[Advice, ...] = ()


CONFLICTS: list[Clash | Need] = [
    # Two ways to say one thing.
    Clash(
        FORMULA,
        ["target", "features", "terms", "degree", "text"],
        "A formula says what is fitted, so leave {other} out.",
    ),
    Clash(
        "flexible",
        [PATH, "alpha", "l1_ratio", "penalty_factor", 'scale="minmax"', 'scale="none"', "firth"],
        "A flexible fit learns its own penalty for each term.",
    ),
    Clash(RANDOM, ["flexible"], "A flexible fit shrinks the levels of every category already."),
    Clash(
        RANDOM,
        ["cluster", OTHER_GROUPS, *_errors(*ROBUST_ERRORS)],
        "Its standard errors follow from the random effects, so give related rows one.",
    ),
    Clash(
        FORMULA,
        [OTHER_INTERCEPT],
        "It has an intercept unless it begins with 0 +, so leave fit_intercept out.",
    ),
    Clash(CBIND, ["trials"], "It gives the trials, so leave trials out."),
    Clash("link", [TRANSFORMED], "It takes the place of one. {detail}"),
    Clash("start", [OWN_START], "Give it once."),
    Clash("firth", [PENALTY, SMOOTH], "Firth's method is a penalty of its own."),
    Clash(IN_TIME, ["groups"], "Folds keep groups together or follow time, not both."),
    Clash("test", [IDLE_FOLDS], "The test data gives the held-out figures. Drop one."),
    Clash(ORDINAL, [NO_INTERCEPT], "Its thresholds are the intercepts."),
    # What a method cannot do.
    Clash(
        DESCENT,
        ['alpha="cv"', "flexible", SMOOTH, "firth", OWN_PARAMETERS, HAS_EDGE, PATH],
        "That needs the exact solver, so leave solver out.",
    ),
    Clash(DESCENT, [*_SHAPES, "group_lasso"], "That needs the exact solver, so leave solver out."),
    Clash("firth", _SHAPES, "Its solver keeps to no bounds. A ridge does."),
    Clash(RANDOM, _SHAPES, "Its solver keeps to no bounds. Absorb the levels, or use flexible."),
    Clash("flexible", [NO_INTERCEPT], "A curve's height is only known beside an intercept."),
    Clash("flexible", [SPARSE, GPU], "Curves need a table or a dense array, on the CPU."),
    Clash(
        PARTIAL_FIT,
        ['alpha="cv"', 'scale="minmax"', 'class_weight="balanced"', TUNED_THRESHOLD, "text", GPU],
        "That needs all rows at once.",
    ),
    Clash(PARTIAL_FIT, ["absorb"], "It knows only the first batch's levels."),
    Clash(PARTIAL_FIT, ["print_every"], "It runs one epoch, and prints nothing."),
    Clash(PARTIAL_FIT, ["weight_kind"], "It takes weights as they are."),
    Clash(COST, ["firth"], "They do not have Firth's penalty."),
    Clash("learning_curve", [FROM_MODEL], "That may have seen every row."),
    Clash(RANDOM, [PENALTY, PATH, DESCENT, "firth", GPU], "It maximises a marginal likelihood."),
    Clash(RANDOM, ["profile", 'tests="lr"'], "Fit the smaller model too, and compare the two."),
    Clash(
        RANDOM,
        [SAMPLING, "class_weight"],
        "A likelihood does not hold under those. Say what weights are with weight_kind.",
    ),
    Need(LAPLACE, [RANDOM], _THIS_MODEL),
    Clash("text", [STATISTICS], "Words need a penalty, so leave out the one or the other."),
    Need(DENSE_IN_MEMORY, [GPU], "This is sparse or streamed."),
    # What the model has no meaning for.
    Need(HAS_LINK, ["link"], "{detail}"),
    Need(HAS_SCORE, ["scoring"], "{detail}"),
    Need(KEEPS_DIRECTION, _SHAPES, "{detail}"),
    Need(HAS_POWER, ["power"], _THIS_MODEL),
    Need(HAS_QUANTILE, ["quantile"], _THIS_MODEL),
    Need(HAS_TRIALS, ["trials"], _THIS_MODEL),
    Need(MULTIPLIES, ["exposure"], _THIS_MODEL),
    Need(TWO_CLASSES, ["threshold", "positive"], _THIS_MODEL),
    Need(CLASSIFIER, ["class_weight"], _THIS_MODEL),
    Need(LOGISTIC, ["firth"], _THIS_MODEL),
    Need(COUNTS, _errors("quasi"), _THIS_MODEL),
    Need(DEVIANCE, ['weight_kind="precision"'], _THIS_MODEL),
    Need(ONE_SCORE, ["absorb"], _THIS_MODEL),
    Need(ONE_PREDICTOR, _SHAPES, "This one has one for each class or target."),
    # Standard errors that would be wrong, or are not defined.
    Clash(ORDINAL, _errors("hc2", "hc3"), "Use hc0 or hc1."),
    Clash(SOFTMAX, _errors("hc2"), "That needs one linear predictor. Use hc1 or hc3."),
    Clash(
        RELATED,
        _errors("hc2", "hc3", "hac", "quasi"),
        "Clustered errors have no such form. Use cr2, hc0 or hc1, or leave errors out.",
    ),
    Clash("cluster", _errors("classic"), "Use cr2, hc0 or hc1, or leave errors out."),
    Clash(TWO_WAYS, _errors("cr2"), "It takes one way of clustering."),
    Clash("class_weight", _errors("classic", "quasi"), "They would be wrong. Leave errors out."),
    Clash(
        'weight_kind="sampling"',
        _errors("classic", "quasi"),
        "They would be wrong. Leave errors out.",
    ),
    Clash("margins", ["class_weight"], "They are of the classes' real shares."),
    Clash("profile", [SOFTMAX, ORDINAL, SMOOTH, "absorb", *_SHAPES], "Its intervals are Wald's."),
    Clash('tests="lr"', [ORDINAL, SMOOTH, "absorb", "firth", *_SHAPES], "Its tests are Wald's."),
    Need(DEVIANCE, ["profile", 'tests="lr"'], _THIS_MODEL),
    Need(ERRORS, ["profile", 'tests="lr"'], _NO_ERRORS),
    Need(CLASSIC_ERRORS, ["profile", 'tests="lr"'], "{detail} Leave it out.", (_AS_IN_R,)),
    Need(RELATED, _errors("cr2"), "It corrects for few clusters."),
    Need(HAS_TIME, _errors("hac"), "They allow for correlation in time."),
    # What would have no effect.
    Clash(SOFTMAX, [ONE_OFFSET], "That would change nothing."),
    Need(PENALTY, ["l1_ratio", "penalty_factor"], "", (_TO_TUNE,)),
    Need(LASSO, ["group_lasso"], "It says what the lasso keeps together."),
    Need("flexible", ["pairs"], "In other fits, name interactions in terms or a formula."),
    Need('alpha="cv"', ["cv_rule", "scoring"], "It says how alpha is chosen."),
    Need(TUNING, ["cv"], "It is for tuning."),
    Need(FOLDS, [IN_TIME], "There are none."),
    Need(BY_NAME, [*(one.name for one in DESCENT_OPTIONS), FIRST_WEIGHTS], "Add --solver descent."),
    Need(TAKES_START, [START], "Other fits find their own, so leave it out."),
    Need(ERRORS, [*_errors("classic", "quasi", *ROBUST_ERRORS), TWO_WAYS], _NO_ERRORS),
    Need(EXACT, ["margins"], "They have standard errors."),
    Need(INTERVALS, ["level"], _NO_ERRORS),
    Need(USES_CLUSTERS, ["cluster"], "It would have no effect here."),
    Need(USES_GROUPS, ["groups"], "It would have no effect here."),
    Need(USES_TIME, ["time"], "It would have no effect here."),
]


def given(holder: Any) -> dict[str, bool]:
    """The facts that a dataclass's fields state by themselves."""
    facts = {}
    for name, default, words in _options_of(holder.__class__):
        value = getattr(holder, name)
        is_plain = isinstance(value, str | int | float)
        facts[name] = not (value is default or (is_plain and value == default))
        for word, fact in words:
            facts[fact] = is_plain and value == word
    return facts


@cache
def _options_of(kind: Any) -> list[tuple[str, Any, list[tuple[Any, str]]]]:
    """Each one's name and default, and its words with their facts."""
    options = (OPTIONS[field.name] for field in fields(kind) if field.name in OPTIONS)
    return [
        (one.name, one.default, [(word, f'{one.name}="{word}"') for word in one.values.words])
        for one in options
    ]


def _refusals(facts: Mapping[str, Any], detail: str) -> Iterator[OptionConflict]:
    holding = {name for name, holds in facts.items() if holds}
    for row in (row for row in CONFLICTS if not holding.isdisjoint(row.others)):
        if row.one not in facts or (row.one in holding) != isinstance(row, Clash):
            continue
        for other in filter(holding.__contains__, row.others):
            reason = row.reason.format(detail=detail, other=other)
            if isinstance(row, Clash):
                yield OptionConflict(
                    _sentence(f"{row.one} cannot be combined with {other}", reason)
                )
            else:
                message = _sentence(f"{other} needs {row.one}", reason)
                yield OptionConflict(message, advice=row.advice)


def _sentence(claim: str, reason: str) -> str:
    """An option keeps its small letter."""
    is_option = claim.replace("=", " ").split()[0] in (*OPTIONS, PARTIAL_FIT)
    return f"{claim if is_option else claim[0].upper() + claim[1:]}. {reason}".strip()


def refuse(facts: Mapping[str, Any], detail: str = "") -> None:
    """Raise the first conflict. A row is passed over where the caller does not know its facts.

    ``detail`` is what only the caller can say, which for most rows is the model's name.
    """
    for refusal in _refusals(facts, detail):
        raise refusal
