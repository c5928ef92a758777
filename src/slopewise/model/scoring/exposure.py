"""An exposure that the caller gives, in place of the column that the model reads it from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.table import Table
from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.notes import count


@dataclass(frozen=True, eq=False, kw_only=True)
class WithExposure(ReadOptions):
    exposure: Array  # one for all rows, or one for each

    @classmethod
    def beside(cls, options: ReadOptions, exposure: Array) -> "WithExposure":
        given: dict[str, Any] = vars(options) | {"exposure": exposure}
        return cls(**given)

    def filled(self, model: Model, table: Table) -> Table:
        from slopewise.data.reading.frames import to_column

        name = str(model.schema.exposure)
        if self.exposure.size not in (1, table.rows):
            raise InputError(
                f"exposure has {count(self.exposure.size, 'value')}, but the data has "
                f"{count(table.rows, 'row')}."
            )
        column = to_column(np.resize(self.exposure, table.rows))
        return replace(table, columns=table.columns | {table.find(name) or name: column})
