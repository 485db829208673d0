"""An index of vectors as an application uses it, against NumPy."""

import copy
import pickle

import numpy as np
import pytest

import nearopt
from nearopt import Index


def test_inner_products_among_allowed_ids_singly_and_in_a_batch(rng):
    rows = (rng.normal(size=(700, 9)) * rng.lognormal(size=(700, 1))).astype("f4")
    queries, ids = rng.normal(size=(8, 9)).astype("f4"), rng.permutation(700) * 3 - 900
    index = Index(rows, "dot", ids=ids)
    for step in (1, 5, 699):
        distances = 1 - queries @ rows[::step].T
        expected = ids[::step][distances.argsort(1)[:, :2]].tolist()
        found = index.query(queries, 2, allow=ids[::step], recall=0.99)
        assert found.ids.tolist() == expected and found.ids.dtype == np.int64 and found.recall == 0.99
        assert found.distances == pytest.approx(np.sort(distances)[:, :2], abs=1e-4)
        for allow in (ids[::step].astype("i4"), set(ids[::step].tolist())):
            assert [
                index.query(query, 2, allow=allow, threads=1).ids[0].tolist() for query in queries
            ] == expected
    one = pickle.loads(pickle.dumps(index.query(queries[0], 2, threads=1)))
    assert one.neighbours == one.to_dict()["neighbours"] == index.query(queries, 2).neighbours[:1]
    assert (one.notices, one.distances.shape, one.counts.tolist()) == ([], (1, 2), [2])
    assert index.query(queries, allow=[]).ids.shape == (8, 0)
    with pytest.warns(nearopt.Notice, match='allow has 1 id that the index does not, such as "1"'):
        assert index.query(queries[0], allow=[1, 3], threads=1).ids.tolist() == [[3]]
    with pytest.raises(nearopt.InputError, match="not a mask"):
        index.query(queries, allow=ids > 0)


def test_one_query_is_refused_as_a_batch_is():
    index, query = Index(np.eye(3), "l2"), np.ones(3, "f4")
    for options in ({"k": 0}, {"k": -1}, {"recall": 2}, {"radius": -1}, {"threads": 0}):
        with pytest.raises(nearopt.InputError):
            index.query(query, **{"threads": 1, **options})
    with pytest.raises(nearopt.InputError, match="2 dimensions"):
        index.query(query[:2], threads=1)
    for options in ({"allow": [0]}, {"recall": 0.5}):
        with pytest.raises(nearopt.InputError, match=next(iter(options))):
            Index(["some words"], "jaccard").query(["some"], **options)


@pytest.mark.parametrize("key", [int, str, lambda number: (number,), lambda number: number + 2**63])
def test_an_empty_index_follows_a_dict_through_changes(rng, tmp_path, key):
    index, held = Index(None, "l2"), {}
    for step in range(150):
        name, row = key(int(rng.integers(25))), rng.normal(size=4)
        if name in held and step % 3 == 0:
            index.remove([name])
            del held[name]
        else:
            index.add(row, ids=[name], replace=True)
            held[name] = row
        index = pickle.loads(pickle.dumps(index)) if step % 40 == 0 else index
        expected = sorted(held, key=lambda name: np.linalg.norm(held[name] - row))[:3]
        assert (len(index), index.query(row, 3).ids[0].tolist()) == (len(held), expected)
    found, rows = index.neighbours(2), np.array(list(held.values()))
    nearest = np.linalg.norm(rows[:, None] - rows, axis=2).argsort(1)[:, 1:3]
    expected = {
        name: [list(held)[place] for place in places] for name, places in zip(held, nearest, strict=True)
    }
    assert dict(zip(found.queries, found.ids.tolist(), strict=True)) == expected
    index.save(tmp_path / "rows.idx")
    saved = Index.load(tmp_path / "rows.idx").query(rows, 1).ids[:, 0].tolist()
    assert saved == list(held if key is int else map(str, held))


def test_a_numbered_item_is_replaced_and_a_copy_is_not():
    index = Index(np.eye(3), "l1")
    before = copy.copy(index)
    index.add([[5, 5, 5]], ids=[1], replace=True)
    index.add([[9, 9, 9]])
    assert index.query([8, 8, 8]).ids.tolist() == [[3, 1, 0, 2]]
    assert before.query([0, 1, 0]).ids.tolist() == [[1, 0, 2]]
    with pytest.raises(nearopt.InputError, match="4 dimensions"):
        Index(np.empty((0, 3)), "l1").add(np.ones(4))


def test_halves_are_numpys_and_bytes_take_a_quarter(rng):
    rows, queries = rng.normal(size=(2, 300, 200)).astype("f4")
    found = Index(rows, "l2", values="f16").query(queries, 1)
    distances = np.linalg.norm(rows.astype("f2")[found.ids[:, 0]].astype("f8") - queries, axis=1)
    assert found.distances[:, 0] == pytest.approx(distances, rel=1e-6)
    index = Index(rows, "cosine", values="i8")
    assert index.info().values == "i8" and index.info().bytes < 0.26 * rows.nbytes
    assert index.query(rows, 1).ids[:, 0].tolist() == list(range(300))


def test_a_loaded_index_outlives_its_file(rng, tmp_path):
    Index(rows := rng.normal(size=(1500, 40)), "l2").save(path := tmp_path / "rows.idx")
    assert Index.load(path, mmap=True).query(rows[-1], 1).ids.tolist() == [[1499]]
    index = Index.load(path)
    path.write_bytes(b"")
    assert index.query(rows[-1], 1).ids.tolist() == [[1499]]


def test_what_the_command_line_appends_is_loaded(cli, rng, tmp_path):
    rows = rng.normal(size=(2501, 60))
    Index(rows[1:], "l2", ids=range(1, 2501), method="exact").save(path := tmp_path / "rows.idx")
    table = ["id," + ",".join(f"c{column}" for column in range(60)), "7," + ",".join(map(str, rows[0]))]
    (tmp_path / "row.csv").write_text("\n".join(table))
    inode = path.stat().st_ino
    cli("index", "add", path, tmp_path / "row.csv", "--replace")
    cli("index", "remove", path, 8)
    index = Index.load(path)
    assert (path.stat().st_ino, len(index)) == (inode, 2499)
    assert index.query(rows[[0, 9]], 1).neighbours == [[{"id": 7, "distance": 0}], [{"id": 9, "distance": 0}]]
