"""`keep_by` and `decontaminate`, against one machine."""

import random

import pytest

import nearopt
from nearopt.spark import decontaminate, dedup

pytestmark = pytest.mark.filterwarnings("ignore::nearopt.Notice")


@pytest.fixture(scope="module")
def rows():
    rng = random.Random(0)
    pages = [[f"w{rng.randrange(10**6)}" for _ in range(60)] for _ in range(50)]
    texts = [" ".join(rng.choice(pages)[: rng.randrange(45, 60)]) for _ in range(400)]
    return [(key, text, rng.choice([None, 1.0, 2.0, rng.random()])) for key, text in enumerate(texts)]


def frame(spark, rows):
    return spark.createDataFrame(rows[::-1], "id long, text string, score double").repartition(3)


@pytest.mark.parametrize("keep_by", ["score", "length"])
def test_the_best_copies_stay(spark, rows, keep_by):
    expected = nearopt.dedup([{"text": text, "score": score} for _, text, score in rows], keep_by=keep_by)
    with dedup(frame(spark, rows), keep_by=keep_by) as result:
        assert sorted(map(tuple, result.removals.collect())) == sorted(expected.removals)


def test_leaks_are_removed_and_counted(spark, rows):
    tests = {
        "long": [text[-150:] for _, text, _ in rows[:9]],
        "short": ["Who?", rows[20][1][:70], "a b c d e f"],
    }
    expected = nearopt.decontaminate([text for _, text, _ in rows] + [None], tests, keep_invalid=True)
    df = frame(spark, [*rows, (len(rows), None, None)])
    with decontaminate(df, tests, keep_invalid=True) as result:
        assert sorted(map(tuple, result.removals.collect())) == expected.removals != []
        assert (result.tests, result.kept, result.invalid) == (expected.tests, expected.kept, 1)
        assert result.kept_rows.count() == expected.keep.sum()
    with pytest.raises(nearopt.InputError, match="keep_invalid"):
        decontaminate(df, tests)
