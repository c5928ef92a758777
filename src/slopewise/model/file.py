"""The model file: versioned JSON. Loading one runs no code."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from slopewise.errors import ModelFileError
from slopewise.families import FAMILIES
from slopewise.model.model import Model
from slopewise.support.notes import unusable
from slopewise.support.plain import from_plain, to_json, to_plain
from slopewise.terms.matrix import MatrixEncoder

FORMAT, VERSION = "slopewise-model", 1
_MOST_NAMES = 10_000


def dumps(model: Model) -> str:
    plain = to_plain(model)
    plain["target"] = {"kind": model.target.family.name} | plain["target"]
    del plain["target"]["family"]
    head = {"format": FORMAT, "version": VERSION, "target": plain.pop("target")}
    if model.coef.shape[1] <= _MOST_NAMES:
        head["terms"] = model.encoder.term_names  # for people; loading derives them again
    return to_json(head | plain) + "\n"


def read(path: str | os.PathLike[str]) -> Model:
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
    if not isinstance(plain, dict) or plain.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a slopewise model. Make one with `slopewise fit -o`.")
    version = plain.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, which is newer than this slopewise reads "
            f"({VERSION}). Upgrade slopewise."
        )
    try:
        _require(version == VERSION, "the version is not known")
        plain["target"]["family"] = FAMILIES[plain["target"]["kind"]]()
        model: Model = from_plain(Model, plain)
        _check(model)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ModelFileError(f"{path} is damaged: {error}. Copy or fit it again.") from None
    return model


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _check(model: Model) -> None:
    target, encoder, record = model.target, model.encoder, model.record
    classes = len(target.classes)
    fits = {"linear": classes == 0, "logistic": classes == 2, "softmax": classes >= 2}
    _require(
        fits.get(target.family.name) and target.names, "the classes do not fit the kind of model"
    )
    _require(target.positive in (0, 1) and 0 < model.threshold < 1, "the decision rule is invalid")
    if isinstance(encoder, MatrixEncoder):
        terms = encoder.width
        _require(len(encoder.names or range(terms)) == terms, "names and columns differ in number")
        _require(all(0 <= at < terms for at in encoder.lifted or ()), "a column is out of range")
    else:
        terms = sum(piece.terms for piece in encoder.pieces)
        for feature in encoder.features:
            _require(feature.kind in ("number", "date", "time", "category"), "a kind is unknown")
            _require(
                len(feature.levels) == len(feature.shares), "levels and shares differ in number"
            )
            _require(bool(feature.levels) == (feature.kind == "category"), "levels are misplaced")
    outputs = target.family.outputs
    shapes = {
        "coef": (outputs, terms),
        "intercept": (outputs,),
        "level": (outputs,),
        "span": (2, terms),
    }
    for name, shape in (shapes | dict.fromkeys(("centre", "mean", "deviation"), (terms,))).items():
        values = getattr(model, name)
        _require(values.shape == shape, f"{name} does not fit the terms")
        _require(np.isfinite(values).all(), f"{name} is not finite")
    marked = [term for terms_of_kind in record.status.values() for term in terms_of_kind]
    _require(all(0 <= term < terms for term in marked), "a term is out of range")
    if (statistics := record.statistics) is not None:
        _require(
            statistics.std_errors.shape == model.shown.shape, "std_errors do not fit the terms"
        )
        root = statistics.covariance_root
        _require(root is None or root.shape[1:] == model.shown.shape, "the covariance does not fit")
