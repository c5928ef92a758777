"""What every form of a Hessian offers."""

from collections.abc import Callable

from slopewise.support.arrays import Array

Solve = Callable[[Array], Array]
