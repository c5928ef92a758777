"""The tests and the figures of fit, as a summary prints them."""

from slopewise.model import Model, Statistics, Test
from slopewise.reporting.family import proportional_odds
from slopewise.reporting.sections import Section, figure, probability

_FIGURES = {
    "adjusted_r2": "adjusted R2",
    "within_r2": "R2 within levels",
    "pseudo_r2": "pseudo R2 (McFadden)",
    "deviance_explained": "deviance explained",
    "sigma": "residual SD",
    "dispersion": "dispersion",
    "log_likelihood": "log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
}
_MOST_TESTS = 80


def test_sections(model: Model) -> list[Section]:
    if (statistics := model.record.statistics) is None:
        return []
    joint = [test for test in statistics.joint if test.statistic is not None]
    tests = [statistics.overall, *joint[:_MOST_TESTS], proportional_odds(statistics)]
    rows = [_row(test, statistics.df) for test in tests if test and test.statistic is not None]
    lines = []
    if len(joint) > _MOST_TESTS:
        lines.append(f"These are the first {_MOST_TESTS} of {len(joint):,}; --json has all.")
    if joint:
        lines.append(
            "Each term is tested given all others but the interactions and powers that contain it "
            "(type II)."
        )
    lines += _figures(model, statistics) + _influence(statistics)
    lines += [
        f"{name} has {edf:.3g} effective degrees of freedom; its test is approximate."
        for name, edf in statistics.smooths.items()
    ]
    header = ["terms", "test", "statistic", "df", "p"]
    return [Section("Tests" if rows else "Fit", header, rows, lines, labels=2)]


def _row(test: Test, usual_df: float | None) -> list[str]:
    kind = f"{test.kind} {test.distribution}".strip()
    is_own = test.denominator_df not in (None, usual_df)
    df = f"{test.df}, {figure(test.denominator_df, 3)}" if is_own else str(test.df)
    return [test.name, kind, figure(test.statistic), df, probability(test.p_value)]


def _figures(model: Model, statistics: Statistics) -> list[str]:
    names = dict(_FIGURES)
    if not model.record.settings.get("fit_intercept", True):
        names["adjusted_r2"] = "adjusted R2 about zero"
    known = [
        f"{name} {figure(statistics.figures[key], 5)}"
        for key, name in names.items()
        if statistics.figures.get(key) is not None
    ]
    return ["; ".join(known) + "."] if known else []


def _influence(statistics: Statistics) -> list[str]:
    rows = [f"{one['row']:.0f} ({one['cooks_distance']:.2g})" for one in statistics.influential]
    return [f"Most influential data rows (Cook's distance): {', '.join(rows)}."] if rows else []
