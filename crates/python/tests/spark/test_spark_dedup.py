import csv
import datetime
import decimal
import json
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cluster
import pyarrow as pa
import pytest

from nearopt import InputError, Notice
from nearopt.spark import dedup
from nearopt.spark._groups import Grouping, Limits

pytestmark = pytest.mark.filterwarnings("ignore::nearopt.Notice")


def words(rng, count):
    return [f"w{rng.randrange(10**6)}" for _ in range(count)]


def corpus():
    """Texts in their order, with everything that makes the order matter."""
    rng = random.Random(0)
    template, ribbon, page = words(rng, 100), words(rng, 2000), words(rng, 80)
    # Each of these matches only its neighbours, so the fate of the last depends on the first.
    chain = [ribbon[start : start + 64] for start in range(0, 1900, 5)]
    others = [words(rng, 30) for _ in range(500)]
    others += [template + words(rng, rng.randrange(9, 20)) for _ in range(300)]
    for _ in range(400):
        others.append(list(rng.choice([page, rng.choice(others)])))
        for _ in range(rng.randrange(3)):
            others[-1][rng.randrange(len(others[-1]))] = words(rng, 1)[0]
    texts = [" ".join(text) for text in chain]
    oddities = [
        "",
        " \u2003\n",
        "C++",
        "c++",
        "C#",
        "ｃａｆé",
        "cafe\u0301",
        "東京都の天気は晴れ",
        "東京都の天気は晴れ。",
    ]
    for text in [" ".join(text) for text in others] + oddities:
        texts.insert(rng.randrange(len(texts)), text)
    return texts


def shuffled(**columns):
    table = pa.table(columns)
    return table.take(random.Random(1).sample(range(table.num_rows), table.num_rows))


@pytest.fixture
def expected(cli, tmp_path):
    """The command line's report, and its removals by place."""

    def run(texts, *options):
        source, listed = tmp_path / "texts.jsonl", tmp_path / "removed.tsv"
        source.write_text(
            "".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in enumerate(texts))
        )
        report = cli("dedup", source, "--removed", listed, *options)
        rows = list(csv.reader(listed.read_text().splitlines()[1:], delimiter="\t"))
        return report, {int(row[0]): (int(row[1]), pytest.approx(float(row[2]), abs=1e-4)) for row in rows}

    return run


def found(result, place=lambda key: key):
    rows = result.removals.collect()
    assert len(rows) == result.removed
    return {place(row.removed): (place(row.kept), row.similarity) for row in rows}


def limit(monkeypatch, **limits):
    """Makes a small corpus take the steps of a large one."""
    usual = Limits.of
    monkeypatch.setattr(Limits, "of", lambda memory: replace(usual(memory), least=100, **limits))


def test_the_kept_rows_and_the_report_are_the_command_lines(spark, load, expected):
    texts = corpus()
    texts[3] = texts[700] = None
    report, removals = expected(texts, "--keep-invalid")
    keys = [f"doc-{place:05}" for place in range(len(texts))]
    df = load(shuffled(**{"doc.id": keys, "body": texts, "key": range(len(texts))}))
    with pytest.warns(Notice) as notices, cluster.meter(spark) as moved:
        result = dedup(df, key="doc.id", text="body", keep_invalid=True)
    with result:
        assert len(removals) > 400 and found(result, keys.index) == removals
        kept = [(keys[place], text, place) for place, text in enumerate(texts) if place not in removals]
        assert sorted(map(tuple, result.kept_rows.collect())) == kept
    for field in ("documents", "kept", "removed", "invalid", "empty", "bands", "rows", "miss_probability"):
        assert getattr(result, field) == report[field], field
    assert moved.to_driver < sum(map(len, filter(None, texts))) / 8
    assert any("no text" in str(notice.message) for notice in notices)
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_even_the_misses_agree_with_other_options_and_a_compound_key(load, expected, monkeypatch):
    limit(monkeypatch)
    texts = corpus()
    flags = ["--threshold", "0.7", "--ngram", "9", "--characters", "--miss-probability", "0.5", "--seed", "3"]
    removals = expected(texts, *flags)[1]
    assert removals != expected(texts, *flags[:5])[1]
    days = (datetime.date(2000, 1, 1) + datetime.timedelta(place // 30) for place in range(len(texts)))
    keys = [{"day": day, "rank": decimal.Decimal(place % 30 - 15)} for place, day in enumerate(days)]
    df = load(shuffled(id=keys, text=texts))
    with dedup(df, threshold=0.7, ngram=9, characters=True, miss_probability=0.5, seed=3) as result:
        assert found(result, lambda key: keys.index(key.asDict())) == removals


def test_links_and_groups_that_outgrow_a_task_change_nothing(spark, load, expected, monkeypatch):
    limit(monkeypatch, group=100, broadcast=0)
    # Only the components are short of room, since a task for every few postings would take minutes.
    components = Grouping._components

    def cramped(self, links, size):
        return components(replace(self, limits=replace(self.limits, pairs=400)), links, size)

    monkeypatch.setattr(Grouping, "_components", cramped)
    texts = corpus()
    with dedup(load(shuffled(id=range(len(texts)), text=texts))) as result:
        assert found(result) == expected(texts)[1]
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_a_hundred_thousand_near_copies_leave_one_and_stay_off_the_driver(spark, load):
    rng, count = random.Random(2), 100_000
    page = words(rng, 70)
    # Each shares at least 61 of 71 shingles with the first.
    texts = [" ".join([*page[: id % 70], f"x{id}", *page[id % 70 + 1 :]]) for id in range(count)]
    df = load(pa.table({"id": range(count), "text": [" ".join(page), *texts[1:]]}))
    with cluster.meter(spark) as moved, dedup(df) as result:
        assert (result.kept, result.removed) == (1, count - 1)
        assert result.removals.select("kept").distinct().collect() == [(0,)]
    # Names may be broadcast with their shards, at a few dozen bytes each. A text has 550.
    assert moved.to_driver < 40 * count
    assert moved.shuffled < 3000 * count


def test_frames_with_nothing_to_remove_stay_whole(spark):
    df = spark.sql(
        "SELECT * FROM VALUES (1, 'one'), (2, 'two'), (3, CAST(x'ff' AS STRING)) AS rows(id, text)"
    )
    with dedup(df, keep_invalid=True) as result:
        assert (result.kept, result.removed, result.invalid, result.kept_rows.count()) == (2, 0, 1, 3)
    with dedup(df.limit(0)) as result:
        assert (result.documents, result.kept_rows.count()) == (0, 0)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("(1, 'a'), (2, 'b'), (2, 'c')", {}, "several have the key 2"),
        ("(1, 'a'), (NULL, 'b')", {}, "null in 1 of them"),
        ("(1, 'a'), (7, NULL)", {}, "key 7 is null.*keep_invalid"),
        ("(map(1, 2), 'a')", {}, "a type that sorts, not map"),
        ("(1, 2)", {}, "must be strings, not int"),
        ("(1, 'a')", {"text": "body"}, "text='body'.*id, text"),
        ("(1, 'a')", {"threshold": 0}, "threshold must be from"),
        ("(1, 'a')", {"ngram": 65}, "^ngram must be from"),
        ("(1, 'a')", {"memory": 512}, "memory is a number of bytes"),
    ],
)
def test_bad_input_is_named_on_the_driver(spark, rows, options, message):
    with pytest.raises(InputError, match=message):
        dedup(spark.sql(f"SELECT * FROM VALUES {rows} AS rows(id, text)"), **options)


def lineage(process):
    """The process and its ancestors."""
    while process:
        yield process
        process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])


def is_executor(process):
    return b"CoarseGrainedExecutorBackend" in Path(f"/proc/{process}/cmdline").read_bytes()


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="finds the executor through /proc")
def test_an_executor_that_is_killed_with_its_cache_and_shuffles_changes_nothing(
    spark, load, expected, monkeypatch, tmp_path
):
    limit(monkeypatch)
    armed, waiting, released = (tmp_path / name for name in ("armed", "waiting", "released"))
    sent = Grouping._sent

    def arm(*arguments):
        armed.touch()
        return sent(*arguments)

    def hold(batches):
        """Once the links are cached, a task that reads the texts tells its process and waits."""
        if armed.exists():
            waiting.mkdir(exist_ok=True)
            (waiting / str(os.getpid())).touch()
            while not released.exists():
                time.sleep(0.05)
        yield from batches

    monkeypatch.setattr(Grouping, "_sent", arm)
    texts = corpus()
    df = load(shuffled(id=range(len(texts)), text=texts))
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(dedup, df.mapInArrow(hold, df.schema))
        try:
            while not any(waiting.glob("*")) and not job.done():
                time.sleep(0.05)
            executor = next(filter(is_executor, lineage(int(next(waiting.iterdir()).name))))
            assert os.getpid() in lineage(executor)
            os.kill(executor, signal.SIGKILL)
        finally:
            released.touch()
        with job.result() as result:
            assert found(result) == expected(texts)[1]
    executors = spark.sparkContext._jsc.sc().statusStore().executorList(False)
    assert sum(not executors.apply(place).isActive() for place in range(executors.size())) == 1
