"""From each version of the file format to the next, on plain JSON values."""

from collections.abc import Callable
from typing import Any

Plain = dict[str, Any]


def _from_1(file: Plain) -> Plain:
    """Version 1 knew three families and four kinds of term by heart; 2 names them."""
    target, design, schema = file["target"], file.pop("encoder"), file.pop("reading")
    target["family"] = {"name": target.pop("kind")}
    file.pop("terms", None)  # version 1 ignored these
    if "features" not in design:
        return file | {"design": {"kind": "matrix", **design}, "schema": schema}
    terms, schema["notations"] = [], {}
    keeps_reference = design.get("keeps_first_level", False)
    for feature in design["features"]:
        name, feature["has_gaps"] = feature["name"], feature.pop("flags_missing", False)
        if (order := feature.pop("date_order", None)) or feature.get("kind") == "date":
            schema["notations"][name] = {"date_order": order, "century_end": 2068}
        if feature.get("kind") == "category":
            terms.append({"kind": "category", "feature": name, "keeps_reference": keeps_reference})
            keeps_reference = False
        else:
            terms.append({"kind": "number", "column": name})
        if feature["has_gaps"]:
            terms.append({"kind": "gap", "column": name})
    terms += [{"kind": "product", "factors": factors} for factors in design.get("products", [])]
    design = {"kind": "table", "features": design["features"], "terms": terms}
    return file | {"design": design, "schema": schema}


def _from_2(file: Plain) -> Plain:
    """Version 3 adds kinds of term, fields that have defaults, and times beyond 24 hours."""
    for notation in file["schema"].get("notations", {}).values():
        if notation.get("kind") == "time":
            notation["wraps"] = True
    return file


MIGRATIONS: dict[int, Callable[[Plain], Plain]] = {1: _from_1, 2: _from_2}
