"""Every option of a fit, with its values, its help and its default.

A new one is a row here, and a field ``= DEFAULT`` in each class that is to receive it: ``Spec``,
``TableOptions`` or ``ReadOptions``. To be an estimator's parameter it is a field there, too.
"""

from slopewise.options.option import Option
from slopewise.options.values import (
    Choice,
    CountOrItems,
    Items,
    Number,
    Pairs,
    Ranges,
    Switch,
    Text,
    Whole,
)

COLUMN, COLUMNS, SWITCH = Text("COL"), Items("COLS"), Switch()
ROBUST_ERRORS = ("hc0", "hc1", "hc2", "hc3", "cr2", "hac")
THRESHOLD_AIMS = ("f1", "youden", "accuracy")

_COLUMNS = [
    Option("target", COLUMN, "The column to predict, or several; the last, unless given."),
    Option("formula", Text("FORMULA"), "Such as 'log(y) ~ a*g + spline(x, 4)'."),
    Option("where", Text("CONDITION"), "Fit only these rows: \"age >= 18 & region != 'EU'\"."),
    Option("features", COLUMNS, "Use only these columns."),
    Option("ignore", COLUMNS, "Leave these columns out."),
    Option("categorical", COLUMNS, "Treat these columns as categories."),
    Option("text", COLUMNS, "Read these columns as words. Prose is, by default."),
    Option(
        "reference", Pairs("PAIRS", of_numbers=False), "Reference levels, such as rank=4,sex=male."
    ),
    Option("terms", Items("TERMS"), "Powers and interactions: age^2,wool:tension."),
    Option("degree", Whole("N", 1), "Add all products of up to N numeric columns.", 1),
    Option(
        "missing",
        Choice("auto", "impute", "drop", "error"),
        "What to do about a table's missing values.",
        "auto",
    ),
    Option("drop_outliers", SWITCH, "Train without far-out rows, and list them.", False),
    Option("weights", COLUMN, "The column of row weights."),
    Option(
        "offset",
        COLUMN,
        "A column added to the linear predictor as it is. Softmax takes one for each class, or "
        "each but the first.",
    ),
    Option("exposure", COLUMN, "The time or size that each row's count is over."),
    Option("trials", COLUMN, "The trials, whose successes the target counts."),
    Option(
        "order",
        Items("ORDERS"),
        'Levels from the lowest: "size=small<medium<large".',
        as_parameter="The classes, from the lowest.",
    ),
]
_MODEL = [
    Option(
        "model",
        Text("NAME"),
        "linear, logistic or softmax (multinomial), as the target suggests; or poisson, "
        "negative-binomial, gamma, tweedie, probit, ordinal, huber or quantile.",
    ),
    Option(
        "link",
        Choice("logit", "probit", "cloglog", "log", "identity", "inverse"),
        "The function of the mean that the terms add up to; the model's usual one, unless given.",
    ),
    Option("power", Number("P"), "Of a Tweedie model, between 1 and 2; 1.5 unless given."),
    Option("quantile", Number("Q", above=0, below=1), "Of a quantile model; 0.5 unless given."),
    Option("flexible", SWITCH, "Learn a curve for each number, and the pairs that matter.", False),
    Option("fit_intercept", SWITCH, "Whether to fit an intercept.", True),
    Option("firth", SWITCH, "Firth's method, for two classes.", False),
]
_PENALTY = [
    Option(
        "alpha",
        Number("NUMBER", "auto", "cv", least=0),
        "The regularisation strength. auto shrinks only where that predicts better; cv chooses by "
        "cross-validation.",
        "auto",
    ),
    Option(
        "l1_ratio", Number("R", least=0, most=1), "0 is ridge, 1 lasso, between elastic net.", 0.0
    ),
    Option(
        "penalty_factor",
        Pairs("PAIRS"),
        "Each column's share of the penalty: age=0.",
        as_parameter="A number for each term, or a dict by column or term; 0 frees one.",
    ),
    Option(
        "cv_rule",
        Choice("best", "1se"),
        "Take the best alpha, or the strongest within a standard error of it.",
        "best",
    ),
    Option(
        "scoring",
        Text("NAME"),
        "What cross-validation chooses alpha by, in place of the model's own loss. For classes: "
        "accuracy, balanced_accuracy, log_loss, auc, brier, calibration_error, f1_macro or "
        "f1_weighted; for two, also f1, precision, recall or average_precision; for ordered ones, "
        "classes_off. For amounts: r2, mse, rmse or mae; for counts and skewed ones, also "
        "mean_deviance or deviance_explained. scikit-learn's names work too.",
    ),
    Option(
        "scale",
        Choice("auto", "standard", "minmax", "none"),
        "How the penalty and descent see the columns. auto standardises all but sparse ones, and "
        "lets a shrunk fit choose. Results are in the data's units.",
        "auto",
    ),
]
_SHAPES = [
    Option(
        "increasing", COLUMNS, "More of these columns never lowers the prediction, for any row."
    ),
    Option("decreasing", COLUMNS, "More of these columns never raises it."),
    Option(
        "bounds",
        Ranges("RANGES"),
        "Keep coefficients within these: price=:0,dose=0:1. For all of them: 0:",
        as_parameter="A dict of (low, high) by column or term, with None for an open end; or one "
        "such pair for all coefficients.",
    ),
    Option(
        "pairs",
        CountOrItems("N|PAIRS"),
        "Of a flexible fit: at most N pairs of columns, or just these: age:city,age:income.",
    ),
    Option("group_lasso", SWITCH, "Let the lasso keep or drop each column's terms whole.", False),
]
_HELD_OUT = [
    Option("test", Text("FILE"), "Take the held-out figures from this file, not from folds."),
    Option("folds", Whole("N"), "Folds for held-out figures; 0 for none.", 5),
    Option("split", Choice("random", "time"), "time tests later rows on earlier ones.", "random"),
    Option("groups", COLUMN, "Keep rows with one label in one fold and one cluster."),
    Option("time", COLUMN, "Dates or numbers, for standard errors and folds in time."),
    Option("seed", Whole("N"), "For folds, shuffling and random starts.", 0),
    Option("learning_curve", SWITCH, "Add a learning curve to the report.", False),
]
_STATISTICS = [
    Option(
        "errors",
        Choice("auto", "classic", "quasi", *ROBUST_ERRORS, "none", None, shown="KIND"),
        "Standard errors: auto, classic, quasi, hc0, hc1, hc2, hc3, cr2, hac or none.",
        "auto",
    ),
    Option("cluster", COLUMNS, "Cluster the standard errors by one column, or two."),
    Option("absorb", COLUMNS, "Give each level of these columns a fixed effect, unlisted."),
    Option("random", COLUMNS, "Give each level of these columns a random intercept."),
    Option("level", Number("P", above=0, below=1), "The level of intervals.", 0.95),
    Option("profile", SWITCH, "Intervals by profile likelihood, as R's confint gives.", False),
    Option("tests", Choice("wald", "lr"), "Of terms: lr is by likelihood ratio, as drop1.", "wald"),
    Option("margins", SWITCH, "Add each column's average marginal effect.", False),
    Option("weight_kind", Choice("counts", "precision", "sampling"), "What the weights mean."),
]
_DECISIONS = [
    Option("positive", Text("CLASS"), "The class that the summary and the threshold refer to."),
    Option(
        "class_weight",
        Pairs("balanced|PAIRS", named=("balanced",)),
        "Such as yes=5,no=1.",
        as_parameter="A dict by class.",
    ),
    Option(
        "threshold",
        Number("P", *THRESHOLD_AIMS, above=0, below=1),
        "For two classes: a probability, or what to tune it for.",
        0.5,
    ),
]
# For an estimator these are the parameters of ``GradientDescent``.
DESCENT = [
    Option("learning_rate", Number("RATE", above=0), "The size of a step.", 0.01),
    Option("epochs", Whole("N"), "Passes over the rows.", 2000),
    Option("batch_size", Whole("N", 1), "Rows for each step; all, unless given."),
    Option("shuffle", SWITCH, "Shuffle the rows in each epoch.", False),
    Option("momentum", Number("M", least=0, below=1), "From 0 to below 1.", 0.0),
    Option("decay_rate", Number("R", above=0, most=1), "Multiply the rate by this ...", 1.0),
    Option("decay_steps", Whole("N", 1), "... after every N updates.", 1000),
    Option("print_every", Whole("N", 1), "Print the cost and a few weights every N epochs."),
    Option("warn", SWITCH, "Whether to warn of a run that ends far from the minimum.", True),
]
_SOLVER = [
    Option(
        "solver",
        Text("auto|descent"),
        "auto is exact; descent is the course's.",
        "auto",
        as_parameter='"auto" is the exact solver; or a GradientDescent.',
    ),
    Option(
        "start", Text("zeros|random|MODEL.json"), "The first weights, or a model to go on from."
    ),
    *DESCENT,
]
_LARGE_DATA = [
    Option("memory", Text("SIZE"), "Stream data that would need more, such as 500MB."),
    Option("scheduler", Text("ADDRESS"), "Fit on a Dask cluster."),
    Option("device", Text("NAME"), "Fit dense numbers on a GPU, such as cuda."),
]
READING = [
    Option("encoding", Text("NAME"), "Such as cp949; detected unless given."),
    Option("separator", Text("CHAR"), "One character, tab or space."),
    Option("decimal", Choice(".", ",", shown="CHAR"), "The decimal mark: . or ,"),
    Option("date_order", Choice("dmy", "mdy", "ymd"), "How to read 01/02/24."),
    Option("header", SWITCH, "Whether the first row holds names."),
    Option("sheet", Text("NAME"), "A workbook's sheet, by name or number."),
    Option("missing_values", Items("WORDS"), "More words or numbers that mean missing."),
    Option("skip_bad_rows", SWITCH, "Go on past damaged rows, and list them.", False),
]

# The options of ``slopewise fit``, under the headings of its help.
SECTIONS = {
    "columns": _COLUMNS,
    "model": _MODEL,
    "penalty": _PENALTY,
    "shapes": _SHAPES,
    "held-out figures": _HELD_OUT,
    "statistics": _STATISTICS,
    "decisions": _DECISIONS,
    "gradient descent": _SOLVER,
    "large data": _LARGE_DATA,
    "reading": READING,
}
# What the command has no flag for.
IN_PYTHON = [
    Option(
        "cv",
        Text(""),
        "For tuning: a number of folds, Folds, a scikit-learn splitter, or pairs of rows.",
        5,
    ),
]
OF_ESTIMATORS = [
    Option("warm_start", SWITCH, "Start each fit from the last one's weights.", False),
    Option("family", Text(""), "A registered family, or its name."),
]
