"""The scikit-learn estimator. This module is imported only when `SparsePCA` is asked for."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.preprocessing import StandardScaler
    from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError("SparsePCA needs scikit-learn 1.6 or later; nearopt.pca does not") from error

from ._arguments import is_pandas, is_sparse
from ._pca import pca

_ACCEPTED: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32, np.uint8]}


# scikit-learn ships no types.
class SparsePCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Principal components with at most `n_nonzero` non-zeros each, and a bound on how good each is.

    `n_nonzero` may list a number for each component; None gives plain PCA, and "sqrt" the root of the number of
    columns, rounded up. The other parameters are those of `nearopt.pca`, with `random_state` for the seed and
    `n_jobs` for the threads, by default all.

    After `fit`: `components_`, `n_components_`, `mean_`, `scale_`, `explained_variance_` and
    `explained_variance_ratio_` (both of what each component adds to the earlier ones), and `result_`, which has
    the bounds and can be verified.
    """

    def __init__(
        self,
        n_components: int | None = None,
        n_nonzero: int | Sequence[int] | Literal["sqrt"] | None = "sqrt",
        *,
        scale: bool = False,
        center: bool = True,
        method: Literal["auto", "heuristic", "sdp-round", "l1-round"] | None = None,
        deflation: Literal["schur", "disjoint", "joint"] | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components, self.n_nonzero, self.scale, self.center = n_components, n_nonzero, scale, center
        self.method, self.deflation, self.time_limit = method, deflation, time_limit
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Finds the components of the rows of `X`."""
        records = validate_data(self, X, ensure_min_samples=2, **_ACCEPTED)
        is_default = isinstance(self.n_nonzero, str) and self.n_nonzero == "sqrt"
        nonzeros: Any = math.ceil(math.sqrt(self.n_features_in_)) if is_default else self.n_nonzero
        self.result_ = result = pca(
            self._named(X, records),
            nonzeros,
            components=self.n_components,
            scale=self.scale,
            center=self.center,
            method=self.method,
            deflation=self.deflation,
            time_limit=self.time_limit,
            seed=self._seed(),
            threads=self._threads(),
        )
        self.components_ = result.loadings
        self.n_components_ = len(self.components_)
        self.explained_variance_ = np.array(result.adjusted_variances)
        self.explained_variance_ratio_ = np.array(result.explained)
        self.mean_, self.scale_ = self._standardisation(records)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """The scores of the rows of `X`."""
        check_is_fitted(self)
        return self.result_.transform(
            validate_data(self, X, reset=False, **_ACCEPTED), threads=self._threads()
        )

    def inverse_transform(self, X: Any) -> NDArray[np.float64]:
        """The records nearest to the mean that have these scores. Sparse components need not be orthogonal."""
        check_is_fitted(self)
        records: NDArray[np.float64] = (
            check_array(X) @ np.linalg.pinv(self.components_).T * self.scale_ + self.mean_
        )
        return records

    def _named(self, X: Any, records: Any) -> Any:
        is_named = hasattr(self, "feature_names_in_") and is_pandas(X, "DataFrame") and not is_sparse(records)
        return type(X)(records, columns=X.columns) if is_named else records

    def _standardisation(self, records: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        count = records.shape[0]
        moments = StandardScaler(with_mean=False, with_std=True).fit(records)
        mean = moments.mean_ * self.center
        scale = np.sqrt((moments.var_ + (moments.mean_ - mean) ** 2) * count / (count - 1)) * self.scale
        return mean, np.where(scale > 0, scale, 1.0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _threads(self) -> int | None:
        if self.n_jobs in (None, -1):
            return None
        return self.n_jobs if self.n_jobs >= 0 else max(1, (os.cpu_count() or 1) + 1 + self.n_jobs)
