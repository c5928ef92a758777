"""The columns and pairs of a shrunk or flexible fit, each listed once."""

from typing import Any

from slopewise.model import Model
from slopewise.reporting.sections import Section, percent
from slopewise.support.notes import count

_MOST_BESIDE_COEFFICIENTS = 20


def is_flexible(model: Model) -> bool:
    return bool(model.record.settings.get("flexible"))


def part_entries(model: Model) -> list[dict[str, Any]] | None:
    """The largest share first."""
    if (learned := model.record.shrinkage) is None:
        return None
    figures = zip(learned.group_shares.tolist(), learned.group_edf.tolist(), strict=True)
    entries: list[dict[str, Any]] = [
        {"term": group.name, "share": share, "edf": edf}
        for group, (share, edf) in zip(model.design.groups, figures, strict=True)
    ]
    return sorted(entries, key=lambda entry: -entry["share"])


def part_sections(model: Model, most: int | None) -> list[Section]:
    if not (entries := part_entries(model)):
        return []
    if most is not None and not is_flexible(model):
        most = _MOST_BESIDE_COEFFICIENTS
    elif most is not None:
        most *= 2  # there is no table of coefficients
    shown = entries[:most]
    rows = [[one["term"], percent(one["share"]), f"{one['edf']:,.1f}"] for one in shown]
    lines = [
        "A share is the variance of a part of the linear predictor, over the sum for all parts. "
        "The edf are effective degrees of freedom: 1 for a straight line, and near 0 for a part "
        "shrunk away."
    ]
    if rest := entries[len(shown) :]:
        share, edf = (sum(one[key] for one in rest) for key in ("share", "edf"))
        rows.append([f"({count(len(rest), 'other')})", percent(share), f"{edf:,.1f}"])
        lines[0] += " --json has all parts."
    title = "Columns and pairs" if is_flexible(model) else "Columns"
    return [Section(title, ["part", "share", "edf"], rows, lines)]
