"""The chapters on single predictions: the worst ones, and where to cut between two classes."""

import numpy as np

from slopewise.inference.metrics import ClassSums, ErrorSums
from slopewise.inference.sample import Sample
from slopewise.reporting import effects
from slopewise.reporting.figures.scales import place_names
from slopewise.reporting.page.markup import Chapter, remark, tables
from slopewise.reporting.page.subject import Subject
from slopewise.reporting.sections import Section, figure, percent
from slopewise.support.arrays import Array

_MOST_COLUMNS, _LONGEST_LEVEL = 3, 40
_THRESHOLDS = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def thresholds(subject: Subject) -> Chapter:
    model, sums, title = subject.model, subject.sums, "Choosing a threshold"
    if not (isinstance(sums, ClassSums) and model.target.has_positive_class):
        return Chapter(title, [])
    ranking = sums.scores.ranking(0)
    if ranking.auc is None:
        return Chapter(title, [])
    true, false = (np.cumsum(np.r_[0, line]) for line in (ranking.positives, ranking.negatives))
    tried = np.union1d(_THRESHOLDS, [model.threshold])
    above = np.searchsorted(-ranking.scores, -model.target.family.link.scores(tried))
    rows = []
    for at, (threshold, end) in enumerate(zip(tried.tolist(), above.tolist(), strict=True)):
        is_own = threshold == model.threshold
        is_news = 0 < end < len(ranking.scores) and (not at or end != above[at - 1])
        if is_own or is_news:
            hits, alarms, total = true[end], false[end], true[-1] + false[-1]
            rows.append(
                [
                    f"{threshold:.3g}" + " (in use)" * is_own,
                    percent((hits + alarms) / total),
                    percent(hits / (hits + alarms)) if end else "",
                    percent(hits / true[-1]),
                    percent(alarms / false[-1]),
                    percent((hits + false[-1] - alarms) / total),
                ]
            )
    name = effects.event(model, model.target.coded[1])
    header = ["threshold", "flagged", "precision", "recall", "false alarms", "accuracy"]
    legend = remark(
        f"A row is flagged where its probability of {name} is above the threshold. Precision is",
        f"the share of the flagged rows that have {name}, recall the share of such rows that are",
        "flagged, and false alarms the share of the other rows that are. These figures are of the",
        f"{subject.where} rows. Fit with --threshold to use another.",
    )
    return Chapter(title, [legend, tables(Section("", header, rows))])


def worst_mistakes(subject: Subject) -> Chapter:
    model, sums, sample = subject.model, subject.sums, subject.judged_sample
    target, title = model.target, "The worst mistakes"
    if sums is None or sample is None:
        return Chapter(title, [])
    places = {int(number): at for at, number in enumerate(sample.block.numbers)}
    found = sums.mistakes
    # A row that stands for many may have been held out more than once.
    firsts = np.sort(np.unique(found.numbers, return_index=True)[1])
    worst = np.array([at for at in firsts if found.numbers[at] in places], int)
    shown = sample.take(np.array([places[number] for number in found.numbers[worst]], int))
    predicted, stored = found.predicted[worst], shown.block.target
    if target.classifies:
        is_wrong = predicted != stored
        cells = {
            "actual": [str(target.coded[code]) for code in stored],
            "predicted": [str(target.coded[code]) for code in predicted],
            "probability of actual": [percent(x) for x in np.exp(-found.losses[worst])],
        }
        how = "wrong answers that gave the actual class the least probability"
    else:
        assert isinstance(sums, ErrorSums)
        actual = target.in_own_units(target.family.expand(stored).T)[:, 0]
        is_wrong = ~np.isclose(actual, predicted, rtol=1e-9, atol=1e-9 * np.ptp(sums.points))
        lines = {"actual": actual, "predicted": predicted, "error": actual - predicted}
        cells = {name: [figure(x) for x in line.tolist()] for name, line in lines.items()}
        how = f"largest errors in {effects.outcome_names(model)[0]}"
    varied = effects.varied_columns(model)
    names = [name for name in effects.ranked_columns(subject.averages) if name in varied]
    names = names[:_MOST_COLUMNS]
    numbers = [f"row {number + 1:,}" for number in found.numbers[worst].tolist()]
    columns = [numbers, *cells.values(), *(_written(shown, name) for name in names)]
    rows = [
        list(row) for row, wrong in zip(zip(*columns, strict=True), is_wrong, strict=True) if wrong
    ]
    legend = remark(
        f"Among the {subject.where} rows, these are the {how}. Rows count from 1, without the",
        "header. Look for wrong values in them, and for what they have in common.",
    )
    return Chapter(title, [legend, tables(Section("", ["", *cells, *names], rows))] if rows else [])


def _written(sample: Sample, name: str) -> list[str]:
    values: Array = sample.values_of(name)
    feature = sample.design.named.get(name)
    if feature is not None and feature.is_category:
        levels = (*feature.levels, "(unseen)")
        return [levels[code][:_LONGEST_LEVEL] for code in values.tolist()]
    known = ~np.isnan(values)
    names = [f"{value:.6g}" if abs(value) < 1e5 else figure(value) for value in values[known]]
    if feature is not None and feature.kind != "number":
        names = [place_names(feature.kind, np.array([value]))[0] for value in values[known]]
    written = iter(names)
    return [next(written) if is_known else "(missing)" for is_known in known]
