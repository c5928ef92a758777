"""Several models side by side, each tested against the one before it."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import scipy

from slopewise.errors import InputError
from slopewise.families.distributions.negative_binomial import NegativeBinomial
from slopewise.families.distributions.poisson import Poisson
from slopewise.inference.analyses.analysis_table import AnalysisTable, columns_of
from slopewise.inference.analyses.nesting import embedding
from slopewise.inference.analyses.random_effects import (
    by_full_likelihood,
    differ_in_fixed_terms,
    has_random_effects_of,
)
from slopewise.inference.analyses.uncertainty import estimated_columns, shown_degrees, shown_root
from slopewise.inference.analyses.within_levels import absorbed_columns, within_levels
from slopewise.inference.distributions import chi_squared_test, wald
from slopewise.model import Model, Statistics
from slopewise.model.information import Information
from slopewise.support.arrays import Array
from slopewise.terms import Category

_OTHER_ROWS = "they were fitted to different rows, weights or offsets"
_OTHER_TARGETS = "their targets differ"
_NO_TEST = {"test": None, "statistic": None, "df": None, "p_value": None, "note": None}


class _NoTest(Exception):
    """Says why."""


def compare_models(models: Mapping[str, Model]) -> AnalysisTable:
    if len(models) < 2:
        raise InputError("A comparison needs at least two models.")
    lines: list[str] = []
    if differ_in_fixed_terms(models.values()):
        models = {name: by_full_likelihood(model) for name, model in models.items()}
        lines.append("The fixed terms differ, so the likelihoods are the full ones, not REML's.")
    elif all(one.record.result.method == "reml" for one in models.values()):
        lines.append("The fixed terms are the same, so the likelihoods are REML's.")
    rows = [_figures(model) | _NO_TEST for model in models.values()]
    each = zip(models.values(), rows, strict=True)
    if any(model.target.family.has_dispersion and row["aic"] for model, row in each):
        lines.append("AIC and BIC count one more parameter: the scale of the noise.")
    for row, (before, name) in zip(rows[1:], pairwise(models), strict=True):
        try:
            row |= _test(models[before], models[name])
        except _NoTest as reason:
            row["note"] = f"{name} is not tested against {before}: {reason}."
            lines.append(str(row["note"]))
    if any(row["test"] for row in rows):
        lines.insert(0, "Each test is against the model in the row above.")
    columns = columns_of(rows)
    return AnalysisTable(
        title="Comparison",
        labels={"model": list(models)},
        figures=columns,
        lines=lines,
        headings={
            "aic": "AIC",
            "bic": "BIC",
            "log_likelihood": "log-likelihood",
            "held_out_rmse": "held-out RMSE",
            "held_out_log_loss": "held-out log loss",
            "held_out_mean_deviance": "held-out deviance",
            "p_value": "p",
            "note": "",
        },
    )


def held_out_score(model: Model) -> dict[str, float | None]:
    """The loss that suits the model, under its key."""
    figures = model.record.held_out or model.record.train or {}
    usual = "log_loss" if model.target.classifies else "rmse"
    name = next((x for x in ("mean_deviance", "pinball_loss") if x in figures), usual)
    return {f"held_out_{name}": (model.record.held_out or {}).get(name)}


def _figures(model: Model) -> dict[str, Any]:
    statistics = model.tested.record.statistics
    figures = statistics.figures if statistics else {}
    information = statistics.information if statistics else None
    family = model.target.family  # the scale of the noise is not counted, in any family
    is_estimated = family.nuisance is not None and not family.has_dispersion
    return {
        "rows": model.tested.record.rows,
        "parameters": information.parameters + is_estimated if information else None,
        **{key: figures.get(key) for key in ("log_likelihood", "aic", "bic")},
        **held_out_score(model),
    }


def _known(model: Model) -> tuple[Statistics, Information]:
    statistics = model.record.statistics
    if statistics is None or statistics.information is None:
        shrunk = model.record.penalised
        raise _NoTest("one of them is shrunk" if shrunk else "one of them has no statistics")
    return statistics, statistics.information


def _scale(model: Model) -> tuple[str, float, float] | None:
    transform = model.target.transform
    return (transform.function, transform.factor, transform.shift) if transform else None


def _test(*pair: Model) -> dict[str, Any]:
    first, second = (one.tested for one in pair)
    targets = [(one.target.names, set(one.target.coded), _scale(one)) for one in (first, second)]
    if targets[0] != targets[1]:
        raise _NoTest(f"{_OTHER_TARGETS}, so their AICs cannot be compared either")
    small, large = sorted((first, second), key=lambda model: _known(model)[1].parameters)
    is_on_edge = {type(one.target.family) for one in (small, large)} == {Poisson, NegativeBinomial}
    if is_on_edge and isinstance(small.target.family, NegativeBinomial):
        small, large = large, small
    _check_rows(small, large)
    if small.target.family.name != large.target.family.name and not is_on_edge:
        raise _NoTest("they are models of different kinds")
    if len({getattr(one.target.family, "quantile", None) for one in (small, large)}) > 1:
        raise _NoTest("they are of different quantiles, so their losses cannot be compared either")
    is_mixed = any(one.record.random for one in pair)
    if not has_random_effects_of(*(pair if small is second else pair[::-1])):
        raise _NoTest("neither is nested in the other")
    are_within = set(absorbed_columns(small)) == set(absorbed_columns(large))
    if levels := {*absorbed_columns(small), *absorbed_columns(large)}:
        if (levels & _categories(small)) - _categories(large):
            raise _NoTest("neither is nested in the other")
        small, large = within_levels(small, levels), within_levels(large, levels)
    if (inside := embedding(small, large)) is None:
        raise _NoTest("neither is nested in the other")
    _check_means(small, large, inside)
    df: Any = _known(large)[1].parameters - _known(small)[1].parameters
    if any(one.record.status.get("bound") for one in pair):
        raise _NoTest("a coefficient is at its bound")
    if is_on_edge:
        return _of_no_excess_variance(small, large, max(df, 0))
    if df < 1e-3:
        raise _NoTest("they have the same number of parameters")
    if small.record.settings.get("firth") or large.record.settings.get("firth"):
        raise _NoTest("Firth's penalty differs between them")
    if is_mixed and _known(large)[0].errors == "quasi":
        if not (has_random_effects_of(*pair) and has_random_effects_of(*pair[::-1])):
            cure = (
                'Fit both with model="negative-binomial"'
                if isinstance(large.target.family, Poisson)
                else "Compare their held-out figures"
            )
            raise _NoTest(f"overdispersed counts give no test of random effects. {cure}")
        return _by_covariance(small, large, inside, df)
    if is_mixed:
        return _of_mixed(small, large, df)
    if (found := _by_likelihood(small, large)) is None:
        if not are_within:
            raise _NoTest("absorbed levels have no covariance for Wald's test")
        return _by_covariance(small, large, inside, df)
    test = chi_squared_test(found[0], found[1], df, _known(large)[0].df)
    return {"test": test.name, "statistic": test.statistic, "df": df, "p_value": test.p_value}


def _of_mixed(small: Model, large: Model, df: float) -> dict[str, Any]:
    """As in lme4. Of a variance, which may be zero at the least, the test errs on the safe side."""
    low, high = (_known(one)[0].figures.get("log_likelihood") for one in (small, large))
    if low is None or high is None:
        raise _NoTest("their likelihoods do not hold, as with smooths")
    statistic = max(2 * (high - low), 0)
    p_value = float(scipy.special.chdtrc(df, statistic))
    return {"test": "likelihood ratio", "statistic": statistic, "df": df, "p_value": p_value}


def _of_no_excess_variance(poisson: Model, wider: Model, added: float) -> dict[str, Any]:
    """Poisson's variance is the least that the other allows, and half of its samples have less.

    So the ratio is an even mixture of two chi-squared: Self and Liang (1987), "Asymptotic
    properties of maximum likelihood estimators and likelihood ratio tests under nonstandard
    conditions".
    """
    low, high = (_known(one)[0].figures.get("log_likelihood") for one in (poisson, wider))
    if low is None or high is None or _known(wider)[0].errors != "classic":
        raise _NoTest("their likelihoods do not hold, as with clusters or sampling weights")
    _check_bounded(poisson, wider)
    statistic = max(2 * (high - low), 0)
    without_theta = scipy.special.chdtrc(added, statistic) if added > 1e-3 else 0
    return {
        "test": "boundary likelihood ratio",
        "statistic": statistic,
        "df": added + 1,
        "p_value": float(without_theta + scipy.special.chdtrc(added + 1, statistic)) / 2,
    }


def _check_bounded(*models: Model) -> None:
    if any(model.record.status.get("held") for model in models):
        raise _NoTest("one of them has separated classes")


def _categories(model: Model) -> set[str]:
    return {term.name for term in model.table_design().terms if isinstance(term, Category)}


def _other_rows(small: Model, large: Model) -> _NoTest:
    has_gaps = any(
        note.kind in ("missing", "dropped_rows")
        for one in (small, large)
        for note in one.record.result.notes
    )
    cure = ". Missing values leave rows out: fit both to the complete rows" if has_gaps else ""
    return _NoTest(f"{_OTHER_ROWS}. AICs compare only on the same rows and weights{cure}")


def _check_rows(small: Model, large: Model) -> None:
    mine, theirs = _known(small)[1].totals, _known(large)[1].totals
    is_alike = mine.shape == theirs.shape and np.allclose(
        mine, theirs, rtol=1e-10, atol=1e-12 * mine[0]
    )
    if small.record.rows != large.record.rows or not is_alike:
        raise _other_rows(small, large)


def _check_means(small: Model, large: Model, inside: Array) -> None:
    """As many rows, with the same targets in sum, may still be other rows."""
    terms = estimated_columns(small)[1:]
    errors = np.abs(inside[1:] @ np.append(1, large.mean) - small.mean)
    if (errors > 1e-7 * small.deviation + 1e-11 * np.abs(small.mean))[terms].any():
        raise _other_rows(small, large)


def _by_likelihood(small: Model, large: Model) -> tuple[str, float] | None:
    (mine, _), (theirs, information) = _known(small), _known(large)
    if theirs.errors != "classic":
        return None
    if not large.target.family.has_dispersion:
        low, high = mine.figures.get("log_likelihood"), theirs.figures.get("log_likelihood")
        _check_bounded(small, large)
        return None if low is None or high is None else ("likelihood ratio", 2 * (high - low))
    family = large.target.family
    if small.target.family != family or not (family.has_deviance and information.noise):
        return None
    return "F", (_known(small)[1].deviance - information.deviance) / information.noise


def _by_covariance(small: Model, large: Model, inside: Array, df: Any) -> dict[str, Any]:
    """Wald's test that the larger model's coefficients are ones that the smaller can give."""
    try:
        root = shown_root(large, "their test")
    except InputError as error:
        raise _NoTest(str(error)[:1].lower() + str(error)[1:-1]) from None
    own, scale = estimated_columns(large), np.append(1, large.deviation)
    reach = inside[estimated_columns(small)]
    if (aliases := _known(large)[1].aliases) is not None:
        redundant = 1 + np.array(large.record.status["redundant"])
        aliases = aliases.copy()
        aliases[:, 0] -= aliases[:, 1:] @ large.centre
        reach = reach - reach[:, redundant] @ aliases
    scale = np.where(scale > 0, scale, 1)[own]
    reach = reach[:, own] * scale
    rules = scipy.linalg.null_space(reach / np.linalg.norm(reach, axis=1, keepdims=True))
    rules = np.where(np.abs(rules) > 1e-12, rules, 0) * scale[:, None]
    used = rules.any(axis=1)
    columns = np.flatnonzero(own)[used]
    spread = (root[..., columns] @ rules[used]).reshape(len(root), -1)
    statistic = None
    if not np.isnan(spread).any():
        statistic = wald((large.shown[:, columns] @ rules[used]).ravel(), spread)
    if statistic is None:
        raise _NoTest("the errors of the added terms are not all known")
    contrasts = np.zeros((rules.shape[1], 1, len(own)))
    contrasts[:, 0, columns] = rules[used].T
    test = shown_degrees(large).test("", statistic, df, lambda: (contrasts, contrasts[:0]))
    if test.statistic is None:
        raise _NoTest("there are too few clusters or times to test the added terms together")
    name = f"Wald {test.distribution}"
    return {"test": name, "statistic": test.statistic, "df": df, "p_value": test.p_value}
