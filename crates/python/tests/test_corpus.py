"""Cleaning a corpus: fields by the rules for files, the best copy, templates, test sets and vectors."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nearopt

PAGE = " ".join(f"word{number}" for number in range(40))
CHATS = [
    {
        "ID": name,
        "score": score,
        "chat": [{"content": PAGE}, {"content": None}, {"content": last}],
        "tag": "x",
    }
    for name, score, last in (("a", 1.0, "yes"), ("b", None, "no no"), ("c", 3.0, "yes"))
]


class HuggingFace:
    """The part of a `datasets.Dataset` that is used."""

    def __len__(self):
        return len(CHATS)

    def with_format(self, kind):
        return {"arrow": pa.Table.from_pylist(CHATS)}[kind]


def test_every_holder_of_records_gives_what_a_file_does(tmp_path):
    table = pa.Table.from_pylist(CHATS)
    pq.write_table(table, tmp_path / "chats.parquet")
    (tmp_path / "chats.json").write_text(json.dumps(CHATS))
    holders = [tmp_path / "chats.parquet", tmp_path / "chats.json", CHATS, table, pd.DataFrame(CHATS)]
    # Of the 38 and 39 shingles, 36 are in both.
    expected = [("a", "c", 1.0), ("b", "c", 36 / 41)]
    for holder in (*holders, table.to_reader(), table.to_pandas(), HuggingFace()):
        result = nearopt.dedup(holder, text_field=["chat[].content", "TAG"], keep_by="score")
        assert result.removals == expected and result.keep.tolist() == [False, False, True]
        assert result.largest_groups == [{"kept": "c", "removed": 2}]
    for holder in holders:
        for field, cause in (("chat", "a path such as"), ("chat[].body", "no field")):
            with pytest.raises(nearopt.Error, match=cause):
                nearopt.dedup(holder, text_field=field)


def test_names_of_files_are_not_taken_for_texts(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"Gr\xf6\xdfe")
    with pytest.raises(nearopt.InputError, match=r"pathlib\.Path"):
        nearopt.dedup([str(tmp_path / "a.txt")])
    assert nearopt.dedup([str(tmp_path / "a.txt"), "no such file"]).kept == 2
    assert nearopt.dedup([tmp_path / "a.txt"] * 2, encoding="latin-1").kept == 1


def test_the_best_copy_templates_indexes_and_the_page(tmp_path):
    texts = [f"{PAGE} {ending}" for ending in ("fig", "ripe plum", "pear")]
    assert nearopt.dedup(texts, keep_by="length", html=tmp_path / "a.html").keep.tolist() == [
        False,
        True,
        False,
    ]
    assert "<del>ripe plum</del>" in (tmp_path / "a.html").read_text()
    assert nearopt.dedup(texts, keep_by=[0, None, 1]).keep.tolist() == [False, False, True]
    assert nearopt.dedup(texts, template=PAGE).kept == 3
    indexes = [nearopt.Index({key: text}, "jaccard") for key, text in (((1, 2), texts[0]), ("p", texts[2]))]
    assert nearopt.dedup(texts, template=PAGE, against=indexes).removals == [(0, (1, 2), 1.0), (2, "p", 1.0)]


def test_vectors_are_removed_as_by_all_pairs(rng, tmp_path):
    rows = rng.normal(size=(300, 3))
    unit, kept = rows / np.linalg.norm(rows, axis=1, keepdims=True), []
    for row in range(len(rows)):
        kept += [row] * bool((unit[kept] @ unit[row] < 0.95).all())
    assert np.flatnonzero(nearopt.dedup(rows, metric="cosine").keep).tolist() == kept
    table = pa.table({"id": [f"r{row}" for row in range(300)], "embedding": rows.tolist()})
    pq.write_table(table, tmp_path / "in.parquet")
    nearopt.dedup(tmp_path / "in.parquet", metric="cosine", output=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == table.take(kept).to_pylist()


def test_decontamination_is_the_same_in_memory_and_in_files(tmp_path):
    texts, quiz = {"a": "So: how far is it to Rome?", "b": "How far"}, ["Who?", "How far is it to Rome"]
    result = nearopt.decontaminate(texts, {"quiz": quiz})
    assert (result.removals, result.keep.tolist()) == ([("a", "1")], [False, True])
    assert result.tests == [{"name": "quiz", "items": 2, "too_short": 1, "leaked": 1}]
    pd.DataFrame(texts.items(), columns=["id", "text"]).to_csv(tmp_path / "in.csv", index=False)
    pd.DataFrame({"q": quiz}).to_csv(tmp_path / "quiz.csv", index_label="id")
    files = nearopt.decontaminate(
        tmp_path / "in.csv", tmp_path / "quiz.csv", test_field="q", output=tmp_path / "o"
    )
    assert files.removals == result.removals and (tmp_path / "o").read_text() == "id,text\nb,How far\n"


def test_each_field_of_a_test_item_counts_by_itself(tmp_path):
    quiz = pa.table(
        {"q": ["How far is it to Rome?"], "a": [["Two days on foot from here,", "or one by horse"]]}
    )
    pq.write_table(quiz, tmp_path / "quiz.parquet")
    texts = [
        "So how far is it to Rome",
        "Two days on foot from here",
        "Two days on foot from here, or one by horse",
    ]
    for tests in [quiz, quiz.to_pylist(), tmp_path / "quiz.parquet"]:
        assert nearopt.decontaminate(texts, tests, test_field=["q", "a[]"]).keep.tolist() == [
            False,
            True,
            False,
        ]


def test_chosen_rows_of_parquet_keep_their_stored_types(root, tmp_path):
    part = next((root / "fixtures/dedup/parquet-types/input").rglob("*.parquet"))
    table = pq.read_table(part, coerce_int96_timestamp_unit="us", partitioning=None)
    table = table.append_column("embedding", pa.array([[1.0, 0.0], [2.0, 0.0], [0.0, 1.0]]))
    pq.write_table(table, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True, row_group_size=2)
    nearopt.dedup(tmp_path / "in.parquet", metric="cosine", columns=["embedding"], output=tmp_path / "out")
    kept = pq.read_table(tmp_path / "out", coerce_int96_timestamp_unit="us")
    assert kept.to_pylist() == table.to_pylist()[::2]
    assert pq.ParquetFile(tmp_path / "out").schema.equals(pq.ParquetFile(tmp_path / "in.parquet").schema)
