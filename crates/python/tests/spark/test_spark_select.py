from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F

from nearopt import InputError
from nearopt.spark import select


def table(matrix):
    offsets = np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32)
    return pa.table({"id": range(len(matrix)), "features": pa.ListArray.from_arrays(offsets, matrix.ravel())})


@pytest.fixture
def alone(cli, tmp_path):
    """The command line's report."""

    def run(matrix, *options):
        np.save(tmp_path / "rows.npy", matrix)
        return cli("select", tmp_path / "rows.npy", *options)

    return run


def squared_distances(rows, picks):
    return ((rows[:, None].astype(float) - picks) ** 2).sum(axis=2)


def test_rows_sorted_by_cluster_come_within_two_percent_however_they_are_partitioned(load, alone):
    rng = np.random.default_rng(0)
    sizes = (9_000 / np.arange(1, 31) ** 1.3).astype(int)
    centres = np.repeat(rng.normal(scale=4, size=(30, 8)), sizes, axis=0)
    matrix = (centres + rng.normal(size=centres.shape)).astype(np.float32)
    df, single = load(table(matrix), files=4), alone(matrix, "-k", "50")
    result = select(df, 50)
    assert result.parts == 3 and len(set(result.selected)) == 50
    distances = squared_distances(matrix, matrix[result.selected])
    assert [pick.value for pick in result.picks] == pytest.approx(np.minimum.accumulate(distances, 1).sum(0))
    assert [pick.represents for pick in result.picks] == np.bincount(distances.argmin(1)).tolist()
    assert single["bound"] <= result.value == result.picks[-1].value <= 1.02 * single["value"]
    assert 0.45 * single["value"] <= result.bound <= single["bound"]
    assert 0.85 * single["value"] <= result.likely_bound <= single["value"] and result.confidence == 0.999
    picked = {row.id: row.features for row in result.selected_rows.collect()}
    assert picked == {id: matrix[id].tolist() for id in result.selected}

    skewed = select(df.repartition(3, F.col("id") < 100).sortWithinPartitions(F.desc("id")), 50)
    assert (skewed.selected, skewed.bound) == (result.selected, result.bound)
    assert skewed.value == pytest.approx(result.value, rel=1e-12)
    assert skewed.likely_bound == pytest.approx(result.likely_bound, rel=1e-2)


def test_three_levels_come_within_two_percent_and_their_certificate_gives_the_bound(load, alone):
    rng = np.random.default_rng(1)
    matrix = rng.exponential(size=(140_000, 40)) * (rng.random((140_000, 40)) < 0.5 / np.arange(2, 42))
    result = select(load(table(matrix)), 20, objective="features")
    assert result.parts == 17
    assert result.value == pytest.approx(np.sqrt(matrix[result.selected].sum(axis=0)).sum())
    single = alone(matrix, "-k", "20", "--objective", "features")
    assert 0.98 * single["value"] <= result.value <= single["bound"] and single["value"] <= result.bound
    a, roots = np.array(result.certificate.multipliers), np.sqrt(matrix)
    scores = np.where(roots < 2 * a, matrix / (4 * a + 1e-300), roots - a).sum(axis=1)
    assert result.bound == pytest.approx(a.sum() + np.sort(scores)[-20:].sum(), rel=1e-9)


def test_mixed_mllib_vectors_give_the_command_lines_picks_and_a_bound_on_all_sets(spark, alone):
    rng = np.random.default_rng(2)
    matrix = rng.random((12, 20)) * (rng.random((12, 20)) < 0.2)
    matrix[4] = 0
    sparse = [Vectors.sparse(20, np.flatnonzero(row), row[row > 0]) for row in matrix]
    vectors = [Vectors.dense(matrix[0]), *sparse[1:]]
    df = spark.createDataFrame(
        [(f"row {id:02}", vector) for id, vector in enumerate(vectors)], ["name", "counts"]
    )
    result = select(df, 3, key="name", features="counts", objective="coverage")
    single = alone(matrix, "-k", "3", "--objective", "coverage")
    assert result.selected == [f"row {id:02}" for id in single["selected"]]
    best = max(matrix[list(rows)].any(axis=0).sum() for rows in combinations(range(12), 3))
    assert result.value == single["value"] and best <= result.bound <= best + 1


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("(1, array(1, 2)), (2, array(3))", {}, "key 2 has 1 features, and that with 1 has 2"),
        ("(1, array(1.0)), (2, array(double('nan')))", {}, "key 2 must all be numbers"),
        ("(1, array(1, 2)), (2, array(3, NULL)), (3, NULL)", {}, "key 2 must all be numbers"),
        ("(1, array(1)), (2, array(-1))", {"objective": "features"}, "key 2 must all be numbers from 0"),
        ("(1, array(1))", {"k": 2}, "k is 2, but there are only 1"),
        ("(1, 'a')", {}, "arrays of numbers or MLlib vectors, not string"),
        ("(1, array(1))", {"objective": "graph-cut"}, "on a cluster the objective must be"),
        ("(1, array(1))", {"objective": "budget-additive"}, "needs cap"),
        ("(1, array(1))", {"metric": "precomputed"}, "cannot be split"),
    ],
)
def test_bad_input_is_named_on_the_driver(spark, rows, options, message):
    with pytest.raises(InputError, match=message):
        select(spark.sql(f"SELECT * FROM VALUES {rows} AS rows(id, features)"), **{"k": 1} | options)
