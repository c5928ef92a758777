"""The model file: versioned JSON. Loading one runs no code."""

import json
import os
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from slopewise.errors import ModelFileError
from slopewise.families import FAMILIES, Family
from slopewise.families.linked import with_link
from slopewise.model.consistency import check_model, require
from slopewise.model.migrations import MIGRATIONS, Plain
from slopewise.model.model import Model
from slopewise.model.packing import PACKED, pack, unpack
from slopewise.support.notes import quote, unusable
from slopewise.support.plain import Special, from_plain, is_uniform, to_json, to_plain
from slopewise.terms import TERMS, Term
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign, texts_of
from slopewise.terms.features import Feature

_SEVERAL = "slopewise-models"  # a list of whole model files
FORMAT, VERSION = "slopewise-model", 3
_MOST_NAMES = 10_000
_SHARED = ("schema", "mean", "deviation", "span")  # that a classical fit may leave to its model


class _Unregistered(Exception):
    pass


def dumps(*models: Model) -> str:
    """Several are the models of overlapping 0/1 targets."""
    each = [_to_plain(model) for model in models]
    return to_json(each[0] if len(each) == 1 else {"format": _SEVERAL, "models": each}) + "\n"


def _to_plain(model: Model) -> Any:
    design, family = model.design, model.target.family
    plain = _fields(model)
    plain["design"] = {"kind": design.kind, **_fields(design)}
    if isinstance(design, TableDesign):
        plain["design"]["terms"] = [_term_to_plain(term) for term in design.terms]
    target = _fields(plain.pop("target")) | {"family": _family_to_plain(family)}
    head = {"format": FORMAT, "version": VERSION, "target": target}
    if design.size <= _MOST_NAMES:
        head["terms"] = design.coef_names
    if texts_of(design):
        plain |= {name: pack(plain[name]) for name in PACKED}
    del plain["classical"]
    if model.classical:
        plain["classical"] = _without_shared(_to_plain(model.classical), to_plain(plain))
    if not model.centre.any():
        del plain["centre"], plain["level"]
    return to_plain(head | plain)


def _without_shared(classical: Plain, plain: Plain) -> Plain:
    """Of what can be large, it keeps only what differs from the model that predicts."""
    del classical["format"], classical["version"]
    classical.pop("terms", None)
    if classical["design"].get("features", ()) == plain["design"].get("features"):
        del classical["design"]["features"]
    return {key: x for key, x in classical.items() if key not in _SHARED or x != plain[key]}


def _fields(record: Any) -> Plain:
    return {one.name: getattr(record, one.name) for one in fields(record)}


def _family_to_plain(family: Family) -> Plain:
    if family.name in FAMILIES or family.distribution is family:
        plain = {"name": family.name, **_fields(family)}
        del plain["outputs"]  # the target's own columns or classes say that
        return plain
    link = {"name": family.link.name, "unit": family.link.unit}
    return _family_to_plain(family.distribution) | {"link": link}


def _family(plain: Plain) -> Family:
    link = plain.pop("link", {"name": None, "unit": 1.0})
    usual = _tagged(FAMILIES, "name", "family", None, plain)
    return with_link(usual, link["name"], link["unit"])


def _term_to_plain(term: Term) -> Plain:
    def by_name(value: Any) -> Any:
        if isinstance(value, tuple | list) and not is_uniform(value):
            return [by_name(item) for item in value]
        if isinstance(value, Term):
            return _term_to_plain(value)
        return value.name if isinstance(value, Feature) else value

    return {"kind": term.kind} | {name: by_name(value) for name, value in _fields(term).items()}


def read(path: str | os.PathLike[str]) -> tuple[Model, ...]:
    """One model, or one for each of several 0/1 targets."""
    plain = _parse(path)
    if plain["format"] == FORMAT:
        return (_opened(path, plain),)
    listed = plain.get("models")
    is_listed = isinstance(listed, list) and all(isinstance(one, dict) for one in listed)
    models = tuple(_opened(path, one) for one in plain["models"]) if is_listed else ()
    if not _belong_together(models):
        raise ModelFileError(f"{path} is damaged: its models do not match. Copy or fit it again.")
    return models


def _belong_together(models: tuple[Model, ...]) -> bool:
    return (
        len({model.target.names[0] for model in models}) == len(models) > 1
        and all(model.target.has_positive_class for model in models)
        and all(model.target.classes == (0, 1) for model in models)
        and len({(type(model.design), *model.design.inputs) for model in models}) == 1
    )


def _opened(path: str | os.PathLike[str], plain: Plain) -> Model:
    plain.pop("format", None)
    version = plain.pop("version", None)
    if isinstance(version, int) and version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, which is newer than this slopewise reads "
            f"({VERSION}). Upgrade slopewise."
        )
    try:
        require(type(version) is int and version >= 1, "the version is not known")
        for older in range(version, VERSION):
            plain = MIGRATIONS[older](plain)
        return _build(plain)
    except _Unregistered as error:
        raise ModelFileError(f"{path} {error}. Import the code that registers it first.") from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        fault = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ModelFileError(f"{path} is damaged: {fault}. Copy or fit it again.") from None


def _parse(path: str | os.PathLike[str]) -> Plain:
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise unusable("read", Path(path), error) from None
    try:
        plain = json.loads(content)
    except (ValueError, RecursionError):
        if FORMAT.encode() in content[:200] or not content.strip():
            raise ModelFileError(f"{path} is cut short or damaged. Copy or fit it again.") from None
        plain = None
    if not isinstance(plain, dict) or plain.get("format") not in (FORMAT, _SEVERAL):
        raise ModelFileError(f"{path} is not a slopewise model. Make one with `slopewise fit -o`.")
    return plain


def _build(plain: Plain) -> Model:
    names, classical = plain.pop("terms", None), plain.pop("classical", None)
    plain |= {name: unpack(plain[name]) for name in PACKED if isinstance(plain.get(name), dict)}
    if "centre" not in plain and "level" not in plain:
        plain |= {"centre": [0.0] * len(plain["mean"]), "level": plain["intercept"]}
    special: Special = {Family: _family, Design: _design}
    model: Model = from_plain(Model, plain, special=special)
    if classical is not None:
        require("classical" not in classical, "a classical fit has another")
        features = {key: x for key, x in plain["design"].items() if key == "features"}
        shared = {key: plain[key] for key in _SHARED}
        own = _build(shared | classical | {"design": features | classical["design"]})
        model = replace(model, classical=own)
    check_model(model)
    require(names in (None, model.design.coef_names if names else []), "terms and design disagree")
    return model


def _design(plain: Plain) -> Design:
    features = from_plain(tuple[Feature, ...], plain.get("features", []), "features")
    named: dict[Any, Any] = {Feature: {feature.name: feature for feature in features}.__getitem__}
    designs = {kind.kind: kind for kind in (TableDesign, MatrixDesign)}
    named[Term] = partial(_tagged, TERMS, "kind", "term", named)  # a term may hold others
    return _tagged(designs, "kind", "design", {Term: named[Term]}, plain)


def _tagged(
    known: Mapping[str, Any], key: str, what: str, special: Special | None, plain: Plain
) -> Any:
    tag = plain[key]
    if isinstance(tag, str) and tag not in known:
        raise _Unregistered(f"has a {what} of kind {quote(tag)}, which is not known")
    return from_plain(known[tag], {k: v for k, v in plain.items() if k != key}, what, special)
