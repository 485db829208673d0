"""Frames, Arrow data and data sets give the matrix that a file of the same table gives."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import nearopt

pytestmark = pytest.mark.filterwarnings("ignore::nearopt.Notice")

X = np.random.default_rng(3).normal(size=(12, 3)) * [1, 3, 2]
PLAIN = pd.DataFrame(X, columns=list("abc"))
FRAMES = {
    "ids": PLAIN.assign(OBJECTID=range(12), customerid=range(50, 62), title=list("abcdefghijkl")),
    "index": PLAIN.set_axis(pd.Index(np.arange(12) ** 2, name="year")),
    "vectors": pd.DataFrame({"n_tokens": np.arange(12) ** 2, "embedding": list(X)}),
    "coded": PLAIN.astype("category"),
}


class Dataset:
    """What nearopt uses of a Hugging Face data set."""

    def __init__(self, table):
        self.table, self.num_rows = table, len(table)

    def with_format(self, kind):
        return {"arrow": self.table}[kind]


FORMS = {
    "pandas": lambda frame: frame,
    "arrow": pa.Table.from_pandas,
    "reader": lambda frame: pa.Table.from_pandas(frame).to_reader(5),
    "data set": lambda frame: Dataset(pa.Table.from_pandas(frame)),
}


def total_variance(data, **options):
    return nearopt.pca(data, **options).to_dict()["total_variance"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("frame", FRAMES)
def test_only_the_measurements_are_read(frame, form):
    assert total_variance(FORMS[form](FRAMES[frame])) == pytest.approx(X.var(axis=0, ddof=1).sum())


@pytest.mark.parametrize("form", FORMS)
def test_the_options_of_files_apply(form):
    holed = PLAIN.copy()
    holed.iloc[4, 1] = np.nan
    for frame, options, expected in [
        (holed, {"missing": "drop"}, holed.dropna()),
        (holed, {"missing": "mean"}, holed.fillna(holed.mean())),
        (PLAIN, {"transpose": True}, PLAIN.T),
        (FRAMES["vectors"], {"columns": ["n_tokens"]}, FRAMES["vectors"][["n_tokens"]]),
    ]:
        assert total_variance(FORMS[form](frame), **options) == pytest.approx(expected.var().sum())


def test_what_is_set_aside_is_said():
    with pytest.warns(nearopt.Notice, match='"n_tokens" is no part of the vectors'):
        nearopt.pca(FRAMES["vectors"])


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
def test_a_lack_of_memory_is_an_exception():
    script = """
import resource, numpy as np, nearopt
rows = np.zeros((1 << 14, 1 << 13)).T
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 28),) * 2)
for call in (lambda: nearopt.pca(rows, threads=1), lambda: nearopt.Index(rows.T, "l2", threads=1)):
    try:
        call()
    except MemoryError:
        print("caught")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["caught"] * 2, done.stderr
