"""What analyses after the fit need to know of the rows, which the model does not keep."""

from dataclasses import dataclass

from slopewise.support.arrays import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class ClusterMoments:
    """How CR2's covariance would vary if the rows were independent. They come from no target.

    The adjusted gradients of clusters ``g`` and ``h`` have the covariance ``-left[g]' right[h]``,
    plus ``own[g]`` if they are the same. ``root`` takes a contrast of columns to their coordinates.
    """

    root: Array
    own: Array
    left: Array
    right: Array | None = None  # where it is not ``left``
    is_calibrated: bool = False  # whether degrees of freedom under 2 go by the exact distribution

    @property
    def rights(self) -> Array:
        return self.left if self.right is None else self.right

    def fits(self, columns: int) -> bool:
        size, clusters = len(self.root), len(self.own)
        shapes = self.root.shape, self.own.shape, self.left.shape[::2], self.rights.shape
        return shapes == (
            (size, columns),
            (clusters, size, size),
            (clusters, size),
            self.left.shape,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Variation:
    """How a mixed model's covariance varies with its estimated variances.

    ``root`` takes a contrast of columns to coordinates in which the covariance is the identity.
    Each of the ``changes`` is for one standard error in an independent direction.
    """

    root: Array
    changes: Array

    def fits(self, columns: int) -> bool:
        return self.root.shape[1:] == (columns,) and self.changes.shape[1:] == (len(self.root),) * 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Information:
    totals: Array  # of the weights, targets and offsets: what tells one set of rows from another
    parameters: float
    noise: float  # the dispersion of a row of weight 1
    deviance: float  # summed with the weights as they are
    class_weights: Array | None = None
    # As ``covariance_root``, of the inverse information; None where that is the covariance
    # but for the noise.
    root: Array | None = None
    # For each redundant term, a change of the level and the coefficients that moves no row.
    aliases: Array | None = None
    absorbed: tuple[str, ...] = ()  # categories
    within_root: Array | None = None  # as ``covariance_root``, of a model without those
    cluster_moments: ClusterMoments | None = None  # by the columns of whichever root there is
    variation: Variation | None = None

    @property
    def moments(self) -> ClusterMoments | Variation | None:
        """What degrees of freedom follow from."""
        return self.cluster_moments or self.variation

    def check(self, shape: tuple[int, ...]) -> None:
        """Against the shape of the covariance's root, for a model that was read from a file."""
        fits = (self.root is None or self.root.shape[1:] == shape[1:]) and (
            self.aliases is None or self.aliases.shape[1:] == shape[2:]
        )
        fits = fits and (self.moments is None or self.moments.fits(shape[2]))
        if not (fits and self.totals.ndim == 1 and self.totals.size and self.parameters > 0):
            raise ValueError("the information does not fit the terms")
