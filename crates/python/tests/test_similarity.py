"""Indexes, sketches, duplicates and passages, against naive versions."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import nearopt
from nearopt import Index, MinHash


def test_neighbours_are_those_of_a_scan(rng):
    rows, queries = rng.normal(size=(200, 6)), rng.normal(size=(9, 6))
    distances, index = np.linalg.norm(queries[:, None] - rows, axis=2), Index(rows, "l2")
    found = index.query(queries, 3)
    assert found.ids.tolist() == distances.argsort(1)[:, :3].tolist()
    assert found.distances == pytest.approx(np.sort(distances)[:, :3])
    # After the first, single queries are likely to stay on this thread.
    for form in (np.array, list, pd.Series, lambda query: query.astype(">f8"), lambda query: query[None]):
        assert [index.query(form(query), 3).ids.tolist() for query in queries] == found.ids[:, None].tolist()

    within = index.query(queries, radius=1.5)
    assert within.counts.tolist() == (distances <= 1.5).sum(1).tolist() and len(set(within.counts)) > 1
    for ids, hits, row in zip(within.ids, within.neighbours, distances, strict=True):
        assert (
            ids[ids >= 0].tolist() == [hit.id for hit in hits] == [n for n in row.argsort() if row[n] <= 1.5]
        )
    assert (np.isinf(within.distances) == (within.ids == -1)).all()


def test_an_index_keeps_its_own_copy(rng):
    index = Index(rows := rng.normal(size=(50, 4)), "l2")
    query, rows[:] = rows[7].copy(), 0
    assert index.query(query, 1).neighbours == [[{"id": 7, "distance": 0}]]


def test_keys_survive_changes_and_pickles(rng, tmp_path):
    rows = rng.normal(size=(6, 3))
    index = Index(pd.DataFrame(rows[:3], index=[70, "b", (1, 2)]), "cosine")
    index.add(rows[3:], ids=[5, 6, 7])
    index.remove([6, "b"])
    for again in (index, pickle.loads(pickle.dumps(index)), copy.deepcopy(index)):
        assert again.query(rows[[0, 2, 3, 5]], 1).ids[:, 0].tolist() == [70, (1, 2), 5, 7]
    index.save(tmp_path / "rows.idx")
    assert Index.load(tmp_path / "rows.idx").query(rows[0], 1).ids.tolist() == [[70]]


def test_arrow_vectors_take_ids():
    vectors = pa.array([[0.0, 1], [5.0, 1]])
    assert Index(vectors, "l2", ids=[7, 9]).query([5, 1], 1).ids.tolist() == [[9]]
    with pytest.raises(nearopt.InputError, match="1 ids for 2"):
        Index(vectors, "l2", ids=[7])


def test_numbers_go_on_and_are_never_given_twice(rng):
    frame = pd.DataFrame(rng.normal(size=(9, 3)))
    index = Index(frame[:4], "l1")
    index.add(frame[4:7])
    index.remove([6])
    index.add(frame[7:].to_numpy())
    assert (len(index), index.query(frame.drop(6), 1).ids[:, 0].tolist()) == (8, [0, 1, 2, 3, 4, 5, 7, 8])


def test_a_change_that_fails_loses_nothing(rng):
    index = Index(rows := rng.normal(size=(4, 3)), "l2", ids=list("abcd"))
    before = pickle.dumps(index)
    for change in (
        lambda: index.add(rows[:2], ids=["e", "a"]),
        lambda: index.add(rows[:, :2], ids=list("wxyz")),
        lambda: index.remove(["a", "absent"]),
    ):
        with pytest.raises(nearopt.InputError):
            change()
        assert pickle.dumps(index) == before


def test_a_damaged_index_is_refused(rng, tmp_path):
    Index(rng.normal(size=(50, 4)), "l2").save(path := tmp_path / "rows.idx")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(nearopt.FileError, match=r"rows\.idx"):
        Index.load(path)


def shingles(text):
    words = text.split()
    return {tuple(words[start : start + 5]) for start in range(len(words) - 4)}


def test_duplicates_are_those_of_all_pairs(corpus):
    sets, labels = list(map(shingles, corpus)), [1000 - place for place in range(300)]
    similar = [
        (labels[a], labels[b], len(sets[a] & sets[b]) / len(sets[a] | sets[b]))
        for b in range(300)
        for a in range(b)
        if not sets[a].isdisjoint(sets[b])
    ]
    result = nearopt.dedup(
        pd.DataFrame({"body": corpus, "url": labels}), pairs=True, text_field="body", id_field="url"
    )
    assert result.similar_pairs == similar
    assert [removed for removed, *_ in result.removals] == labels[2::3]
    assert {(kept, removed, share) for removed, kept, share in result.removals} <= set(similar)


def test_strings_of_every_width_are_read_as_arrow_holds_them(rng):
    alphabets = ["ab ", "ab é", "ab é東", "ab é東😀", "a" * 50 + " \x7f\x80"]
    texts = ["".join(rng.choice(list(letters), size)) for letters in alphabets for size in (1, 16, 33, 700)]
    assert pickle.dumps(Index(texts, "passages")) == pickle.dumps(Index(pa.array(texts), "passages"))


def test_dedup_against_an_index(prose):
    old, new = prose(60), prose(60)
    for earlier, key in [([prose(60), old], 1), ({("day", 1): old}, ("day", 1))]:
        result = nearopt.dedup({"x": new, "y": old}, against=Index(earlier, "jaccard"))
        assert result.removals == [("y", key, 1)]


def test_passages_are_slices_of_the_strings(prose, tmp_path):
    copied = prose(40)
    essay, source = f"😀 \udc80\ud800 é {prose(30)} {copied} {prose(30)}", f"{prose(9)} {copied}"
    for sources in ([prose(50), source], Index([prose(50), source], "passages")):
        (match,) = nearopt.plagiarism({7: essay}, sources, html=tmp_path / "page.html").matches
        (passage,) = match.passages
        assert (match.document, match.source) == (7, 1)
        assert (
            essay[passage.start : passage.end] == source[passage.source_start : passage.source_end] == copied
        )
    assert copied[:20] in (tmp_path / "page.html").read_text()
    assert not nearopt.plagiarism([essay, source], template=[copied]).matches


def test_a_copy_at_the_same_place_of_two_lists_is_a_match(prose):
    text = prose(60)
    for sources in ([text], Index([text], "passages")):
        assert [(match.document, match.source) for match in nearopt.plagiarism([text], sources).matches] == [
            (0, 0)
        ]


@pytest.mark.parametrize("element", [int, str, lambda n: str(n).encode(), lambda n: -n])
def test_a_sketch_estimates_the_similarity(element):
    low, high = (MinHash(map(element, span), hashes=1024) for span in (range(600), range(300, 900)))
    # Each case would fail for one seed in a million.
    least, most = low.interval(high, 1 - 1e-6)
    assert least < 1 / 3 < most < least + 0.16 and least < low.jaccard(high) < most
    assert low | high == MinHash(map(element, range(900)), hashes=1024) != low


def test_every_way_to_a_sketch_gives_the_same():
    whole, grown = MinHash(range(-5, 50)), MinHash([3, 3])
    grown.update(np.arange(-5, 50, dtype="i2"))
    others = [grown, MinHash(np.arange(-5, 50)), MinHash(np.arange(-5, 50).astype(">i8")), copy.copy(whole)]
    others += MinHash.of_sets([set(range(-5, 50)), np.arange(-5, 50)])
    rows = pickle.loads(pickle.dumps(MinHash.of_sets(np.arange(-60, 50, dtype="i1").reshape(2, 55))))
    assert (
        rows.values[1].tolist()
        == rows[-1].values.tolist()
        == whole.values.tolist()
        != rows.values[0].tolist()
    )
    others += [MinHash.from_bytes(whole.to_bytes()), pickle.loads(pickle.dumps(whole))]
    assert all(other == whole for other in others)
    assert (
        whole.values.tolist()
        == np.minimum(MinHash(range(-5, 9)).values, MinHash(range(9, 50)).values).tolist()
    )
    loud, quiet, other = MinHash.of_texts(["ONE two, THREE", "one two three", "two one three"], ngram=2)
    assert (loud.jaccard(quiet), loud.jaccard(other)) == (1, 0)
    with pytest.raises(nearopt.InputError, match="different seeds"):
        whole.jaccard(MinHash(seed=1))


def test_stored_sketches_never_change():
    # XXH3 of no bytes, from its specification.
    assert MinHash([""]) == MinHash([b""]) == MinHash([0x2D06800538D394C2])


def test_a_class_by_folder_gives_a_table_and_pages(tmp_path: Path) -> None:
    own, shared = (" ".join(f"{stem}{number}" for number in range(60)) for stem in ("own", "shared"))
    for name, text in {
        "al/draft.txt": own,
        "al/final.txt": own,
        "bo/a.txt": shared,
        "cy/a.html": shared,
    }.items():
        file = tmp_path / "class" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    table, pages = tmp_path / "grades.tsv", tmp_path / "pages"
    overlap = nearopt.plagiarism(tmp_path / "class", per_folder=True, output=table, student_pages=pages)
    assert [[Path(member).name for member in cluster] for cluster in overlap.clusters] == [["bo", "cy"]]
    rows = [row.split("\t")[1:4] for row in table.read_text().splitlines()[1:]]
    assert rows == [["al", "no-overlap", "0"], ["bo", "overlap", "1"], ["cy", "overlap", "1"]]
    assert sorted(page.name for page in pages.iterdir()) == ["al.html", "bo.html", "cy.html"]
    assert nearopt.plagiarism([own, shared, shared]).clusters == [[1, 2]]
