"""The scikit-learn estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import nearopt
from nearopt import SparsePCA


@pytest.mark.filterwarnings("ignore::nearopt.Notice")
@parametrize_with_checks([SparsePCA(2, 2), SparsePCA()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_with_no_limit_it_is_pca(rng):
    records = rng.normal(size=(50, 5)) * [5, 4, 3, 2, 1] + 7
    ours, theirs = SparsePCA(3, None).fit(records), PCA(3).fit(records)
    assert ours.explained_variance_ratio_ == pytest.approx(theirs.explained_variance_ratio_)
    assert abs(ours.transform(records)) == pytest.approx(abs(theirs.transform(records)), abs=1e-5)
    restored = [model.inverse_transform(model.transform(records)) for model in (ours, theirs)]
    assert (ours.mean_, restored[0]) == (pytest.approx(theirs.mean_), pytest.approx(restored[1], abs=1e-4))


def test_by_default_it_is_sparse_and_keeps_names(rng):
    frame = pd.DataFrame(rng.normal(size=(40, 9)) * np.arange(1, 10), columns=list("abcdefghi"))
    model = SparsePCA(2, scale=True).fit(frame)
    assert model.result_.components[0].names == list(frame.columns[model.components_[0] != 0])
    assert np.count_nonzero(model.components_, axis=1).tolist() == [3, 3]
    assert model.scale_ == pytest.approx(frame.std().to_numpy())
    scores = model.transform(frame)
    restored = pd.DataFrame(model.inverse_transform(scores), columns=frame.columns)
    assert model.transform(restored) == pytest.approx(scores)


def test_a_fitted_pipeline_pickles_and_verifies(rng):
    frame = pd.DataFrame(rng.normal(size=(40, 6)), columns=list("abcdef"))
    pipeline = make_pipeline(StandardScaler(), SparsePCA(2, [3, 1])).set_output(transform="pandas").fit(frame)
    again = pickle.loads(pickle.dumps(pipeline))
    assert again.transform(frame).equals(pipeline.transform(frame))
    assert list(again.transform(frame)) == ["sparsepca0", "sparsepca1"]
    assert np.count_nonzero(again[-1].components_, axis=1).tolist() == [3, 1]
    nearopt.verify(again[-1].result_, pipeline[0].transform(frame))
