"""No output of a command may replace one of its inputs."""

import contextlib
import filecmp
from collections.abc import Iterator
from pathlib import Path

from slopewise.data.loading.routes import local_files
from slopewise.data.reading.files import input_files
from slopewise.errors import InputError
from slopewise.support.system import atomic_writes


@contextlib.contextmanager
def guarded(data: str, outputs: list[str], others: tuple[str, ...] = ()) -> Iterator[str | Path]:
    """The data's path, once no output would replace it. A pipe is known only by its content."""
    inputs = input_files(data)
    for at, path in enumerate(outputs):
        atomic_writes.check_output(path, [*others, *inputs, *outputs[:at]])
    with local_files(data) as files:
        for path in outputs if files != inputs else ():
            if filecmp.cmp(files[0], path, shallow=False) if Path(path).is_file() else False:
                raise InputError(f"Writing {path} would overwrite the input. Choose another name.")
        yield data if files == inputs else files[0]
