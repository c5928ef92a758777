"""What is known about a fit, besides its coefficients."""

from dataclasses import dataclass, field
from typing import Any

from slopewise.model.information import Information
from slopewise.support.arrays import Array
from slopewise.support.notes import UNSAVED, Note


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """How the solver fared."""

    converged: bool
    passes: int  # over the data
    gap: float  # the estimated distance of the objective from its minimum, relative
    method: str
    history: list[float] = field(repr=False)  # the cost at the start, and after each step or epoch
    accuracy_history: list[float] | None = field(repr=False, default=None)
    notes: list[Note] = field(default_factory=list)
    # Of a descent: ``coef_`` and ``intercept_`` after each of ``history_epochs``, from 0 on.
    coef_history: Array | None = field(repr=False, default=None, metadata=UNSAVED)
    intercept_history: Array | None = field(repr=False, default=None, metadata=UNSAVED)
    history_epochs: Array | None = field(repr=False, default=None, metadata=UNSAVED)


@dataclass(frozen=True)
class Test:
    name: str
    distribution: str  # "F" or "chi2"
    statistic: float | None
    df: int
    p_value: float | None
    kind: str = ""  # "Wald", "likelihood-ratio" or "score"
    denominator_df: float | None = None  # of F


@dataclass(frozen=True, eq=False, kw_only=True)
class Thresholds:
    """What an ordinal model adds to the statistics."""

    std_errors: Array
    cuts_root: Array | None  # further columns of the covariance's root, one for each cut
    proportional_odds: Test | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Statistics:
    """Matrices have a column for the intercept and then each term, and NaN where nothing exists.

    They have one line, or for softmax one for each class after the first, against the first.
    """

    errors: str
    weight_kind: str
    level: float
    df: float | None  # of the t distribution; None for the normal
    std_errors: Array
    figures: dict[str, float | None]  # log-likelihood, AIC and so on
    overall: Test | None = None
    joint: list[Test] = field(default_factory=list)
    inflation: Array | None = None  # of each term
    influential: list[dict[str, float]] = field(default_factory=list)
    profile: Array | None = None  # three lines: lower bounds, upper bounds and p-values
    # Any by lines by columns: R'R is the covariance of the level and the coefficients.
    covariance_root: Array | None = None
    information: Information | None = None
    smooths: dict[str, float] = field(default_factory=dict)  # their effective degrees of freedom
    thresholds: Thresholds | None = None
    clusters: list[int] = field(default_factory=list)  # how many, in each way of clustering
    clustered_by: list[str] = field(default_factory=list)  # their columns, where they have names
    reason: str | None = None  # why the default came to these errors; it follows "because"
    dfs: Array | None = None  # of each column, where they differ, as with CR2


@dataclass(frozen=True, eq=False, kw_only=True)
class Tuning:
    """Held-out loss along a path of penalty strengths."""

    alphas: Array
    losses: Array
    std_errors: Array
    nonzero: Array
    rule: str
    terms: list[str] = field(default_factory=list)  # those with the largest effects
    path: Array | None = None  # strengths by those terms: coefficients per standard deviation


@dataclass(frozen=True, eq=False, kw_only=True)
class Shrinkage:
    """What a shrunk fit learned. A strength is a ridge's ``alpha``; edf are effective degrees of
    freedom. The losses are means of the family's: log loss, or half the squared error or deviance.
    """

    alpha: float  # the geometric mean of all strengths, weighted by their edf
    strengths: dict[str, float]  # the same for each kind of term
    edf: float  # in all, with the intercept's
    loss: float  # in training
    held_out_loss: float  # estimated from the training rows and the edf
    group_edf: Array  # in the order of the design's groups
    group_shares: Array  # the variance of each group's part of the score, as a share of their sum
    # By name, for each term with penalties of its own, such as a curve: outputs by coefficients.
    std_errors: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class RandomFactor:
    group: str
    effects: list[str]  # that each level has
    covariance: Array  # of those
    variance: float  # that they add to the linear predictor, averaged over the rows
    conditional: Array  # effects by effects by levels: their covariance, given the rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Variances:
    """Of a mixed model."""

    factors: list[RandomFactor]
    noise: float  # a typical row's, on the scale of the linear predictor
    residual: float | None = None  # of a linear model: for a row of weight 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Record:
    rows: int
    alpha: float
    settings: dict[str, Any]
    result: Result
    status: dict[str, list[int]]  # the terms that are "constant", "redundant", "held" and so on
    penalised: bool = False
    weighted: bool = False
    train: dict[str, Any] | None = None
    held_out: dict[str, Any] | None = None
    tuning: Tuning | None = None
    columns: dict[str, str] = field(default_factory=dict)  # what was done with each
    statistics: Statistics | None = None
    margins: list[dict[str, str | bool | float | None]] | None = None
    shrinkage: Shrinkage | None = None
    random: Variances | None = None
    reason: str | None = None  # why ``alpha="auto"`` came to a classical fit, or a shrunk one
    way_to_classical: str | None = None  # options that give a classical fit, where this is none
    observations: float | None = None  # that the rows stand for, if they are counts
    importances: dict[str, float] = field(default_factory=dict)  # of columns with several terms
