"""An exposure that the caller gives, in place of the column that the model reads it from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.tables.table import Table
from slopewise.errors import InputError
from slopewise.families import Family
from slopewise.model import Model
from slopewise.model.scoring.batch import check_no_formula_offset
from slopewise.support.arrays import Array
from slopewise.support.notes import count


def check_takes_exposure(family: Family | None) -> None:
    if family is None or not family.link.takes_exposure:
        raise InputError("exposure needs a model such as poisson, whose terms multiply.")


def with_exposure_column(model: Model, column: str) -> Model:
    """It stands in for the model's exposure or, if that had none, for its offset."""
    check_takes_exposure(model.target.family)
    check_no_formula_offset(model.design)
    offsets = model.schema.offsets if model.schema.exposure else ()
    return replace(model, schema=replace(model.schema, exposure=column, offsets=offsets))


@dataclass(frozen=True, eq=False, kw_only=True)
class WithExposure(ReadOptions):
    exposure: Array  # one for all rows, or one for each

    @classmethod
    def beside(cls, options: ReadOptions, exposure: Array) -> "WithExposure":
        given: dict[str, Any] = vars(options) | {"exposure": exposure}
        return cls(**given)

    def filled(self, model: Model, table: Table) -> Table:
        from slopewise.data.reading.formats.frames import to_column

        name = str(model.schema.exposure)
        if self.exposure.size not in (1, table.rows):
            raise InputError(
                f"exposure has {count(self.exposure.size, 'value')}, but the data has "
                f"{count(table.rows, 'row')}."
            )
        column = to_column(np.resize(self.exposure, table.rows))
        return replace(table, columns=table.columns | {table.find(name) or name: column})
