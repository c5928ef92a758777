"""Figures for fitted models and for learners.

Every function takes Matplotlib axes as ``ax``, makes new ones without, and returns them.
"""

from slopewise.plot.analyses import coefficients, means
from slopewise.plot.fitted import (
    calibration,
    confusion_matrix,
    cost_history,
    effect,
    importance,
    learning_curve,
    leverage,
    lift,
    path,
    precision_recall,
    predicted_against_actual,
    qq,
    rates,
    residuals,
    roc,
    validation_curve,
)
from slopewise.plot.lessons import (
    convexity,
    cost_bowl,
    cost_contours,
    decision_regions,
    fitted_curve,
    learning_rates,
)

__all__ = [
    "calibration",
    "coefficients",
    "confusion_matrix",
    "convexity",
    "cost_bowl",
    "cost_contours",
    "cost_history",
    "decision_regions",
    "effect",
    "fitted_curve",
    "importance",
    "learning_curve",
    "learning_rates",
    "leverage",
    "lift",
    "means",
    "path",
    "precision_recall",
    "predicted_against_actual",
    "qq",
    "rates",
    "residuals",
    "roc",
    "validation_curve",
]
