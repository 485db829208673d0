"""Every way to hold the same data gives the same answer, and what cannot be used is refused by name."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

import nearopt

ROWS = np.random.default_rng(1).integers(0, 9, (40, 5)).astype(float)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def untidy_sparse(array):
    """Each entry in two halves, and the columns of each row backwards."""
    columns = np.tile(np.arange(10)[::-1] // 2, len(array))
    return scipy.sparse.csr_array((np.repeat(array[:, ::-1], 2) / 2, columns, np.arange(len(array) + 1) * 10))


MATRICES = {
    **{
        dtype: lambda rows, dtype=dtype: rows.astype(dtype)
        for dtype in ["u1", "i1", "f2", ">f4", ">f8", "i8", "g", "O"]
    },
    "explicit byte order": lambda rows: rows.view(np.dtype(">f8").newbyteorder()),
    "Fortran": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "backwards": lambda rows: rows[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "three dimensions": lambda rows: rows[:, None, :],
    "lists": np.ndarray.tolist,
    "generator": lambda rows: (row for row in rows),
    "frame": pd.DataFrame,
    "nullable frame": lambda rows: pd.DataFrame(rows).astype("Int64"),
    "mixed frame": lambda rows: pd.DataFrame(rows).astype({0: "u1", 1: "f4"}),
    "series of vectors": lambda rows: pd.Series(list(rows)),
    "csc": scipy.sparse.csc_matrix,
    "untidy sparse": untidy_sparse,
    "Arrow table": lambda rows: pa.table(list(rows.T), names=list("abcde")),
    "Arrow lists": lambda rows: pa.array([[0.5], *rows.tolist()])[1:],
    "Arrow fixed lists": lambda rows: pa.array([[1] * 5, *rows.tolist()], pa.list_(pa.float32(), 5))[1:],
    "Arrow chunks": lambda rows: pa.chunked_array([rows[:7].tolist(), [], rows[7:].tolist()]),
    "Arrow integers": lambda rows: pa.array(rows.astype(int).tolist(), pa.large_list(pa.int16())),
}


@pytest.mark.parametrize("form", MATRICES)
def test_every_form_of_a_matrix(form):
    assert nearopt.pca(MATRICES[form](ROWS)).components[0].variance == pytest.approx(
        np.linalg.eigvalsh(np.cov(ROWS.T))[-1], rel=1e-5
    )
    picks = nearopt.select(MATRICES[form](ROWS), 1).selected
    assert picks == [((ROWS - ROWS.mean(0)) ** 2).sum(1).argmin()]


@pytest.mark.parametrize("shape", [(1, 1), (2, 33), (33, 2), (70, 50)])
def test_an_array_in_fortran_order_keeps_every_entry(rng, shape):
    rows = rng.random(shape)
    assert pickle.dumps(nearopt.Index(np.asfortranarray(rows), "l2")) == pickle.dumps(
        nearopt.Index(rows, "l2")
    )


def test_booleans_are_zeros_and_ones():
    assert nearopt.select(ROWS > 6, 1, objective="coverage").value == (ROWS > 6).sum(1).max()


def test_the_callers_sparse_matrix_is_left_alone():
    matrix = untidy_sparse(ROWS)
    before = matrix.indices.copy()
    nearopt.select(matrix, 1)
    assert matrix.indices.tolist() == before.tolist()


@pytest.mark.parametrize(("dtype", "copies"), [("u1", False), ("f4", False), ("f8", False), ("i8", True)])
def test_numpy_copies_only_what_must_be_converted(rng, dtype, copies):
    rows = rng.integers(9, size=(20000, 50)).astype(dtype)
    tracemalloc.start()
    nearopt.select(rows, 1, objective="features", method="greedy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak > rows.nbytes / 2) == copies


@pytest.mark.parametrize("form", ["f4", "frame", "csc", "Arrow table", "Arrow lists", "O"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_is_refused(form, bad):
    rows = ROWS.copy()
    rows[3, 2] = bad
    data = MATRICES.get(form, lambda rows: rows.astype(form))(rows)
    index, components = nearopt.Index(ROWS, "l2"), nearopt.pca(ROWS)
    calls = [lambda data: nearopt.select(data, 2), lambda data: nearopt.Index(data, "l2"), nearopt.pca]
    for call in [*calls, lambda data: nearopt.pca(data, 2), index.query, index.add, components.transform]:
        with pytest.raises(nearopt.InputError, match="finite"):
            call(data)


TEXTS = {
    "generator": iter,
    "array": np.array,
    "dict": lambda texts: dict(enumerate(texts)),
    "records": lambda texts: [{"text": text} for text in texts],
    "series": pd.Series,
    "series of objects": lambda texts: pd.Series(texts, dtype=object),
    "categories": lambda texts: pd.Series(texts, dtype="category"),
    "frame": lambda texts: pd.DataFrame({"text": texts}),
    "Arrow": lambda texts: pa.array(["before", *texts])[1:],
    "Arrow chunks": lambda texts: pa.chunked_array([texts[:9], [], texts[9:]], pa.large_string()),
    "Arrow views": lambda texts: pa.array(texts, pa.string_view()),
    "Arrow dictionary": lambda texts: pa.array(texts).dictionary_encode(),
    "Arrow table": lambda texts: pa.table({"text": texts}),
}


@pytest.mark.parametrize("form", TEXTS)
def test_every_form_of_texts(corpus, form):
    assert nearopt.dedup(TEXTS[form](corpus)).keep.tolist() == [place % 3 != 2 for place in range(300)]


@pytest.mark.parametrize("form", TEXTS)
def test_a_missing_text_is_named_or_kept(form):
    texts = ["one", None, "one", None, *map(str, range(8))]
    with pytest.raises(nearopt.InputError, match="document 1 has no text; keep_invalid"):
        nearopt.dedup(TEXTS[form](texts))
    with pytest.warns(nearopt.Notice, match="2 invalid records"):
        result = nearopt.dedup(TEXTS[form](texts), keep_invalid=True)
    assert (np.flatnonzero(~result.keep).tolist(), result.invalid) == ([2], 2)


def cyclic():
    term = {}
    term["complement"] = term
    return term


REFUSED = [
    (TypeError, "text or a path", lambda: nearopt.dedup("one text")),
    (TypeError, "document 1 must be a str, not bytes", lambda: nearopt.dedup(["a", b"b"])),
    (TypeError, "found the string", lambda: nearopt.set_cover({"a": "xyz"})),
    (TypeError, "not one string", lambda: nearopt.set_cover({"ab": [1]}, require="ab")),
    (TypeError, "found the string", lambda: nearopt.MinHash("word")),
    (TypeError, "a table is not", lambda: nearopt.set_cover(pa.table({"a": [0, 1]}))),
    (TypeError, "unhashable", lambda: nearopt.set_cover([[[1]]])),
    (TypeError, "'metod'", lambda: nearopt.set_cover([[1]], metod="greedy")),
    (TypeError, "'treshold'", lambda: nearopt.dedup(["a"], treshold=0.5)),
    (TypeError, "k: expected a whole number", lambda: nearopt.select(ROWS, 2.5)),
    (TypeError, "array of numbers|expected numbers", lambda: nearopt.select(None, 1)),
    (TypeError, "needs its items", lambda: nearopt.minimize(len)),
    (FileNotFoundError, "absent.npy", lambda: nearopt.select("absent.npy", 1)),
    (nearopt.InputError, "k: expected a whole number", lambda: nearopt.select(ROWS, -1)),
    (nearopt.InputError, "is not one of auto, greedy", lambda: nearopt.select(ROWS, 1, method="best")),
    (nearopt.InputError, "^epsilon applies only to method", lambda: nearopt.select(ROWS, 1, epsilon=0.1)),
    (nearopt.InputError, "threads must", lambda: nearopt.select(ROWS, 1, threads=0)),
    (nearopt.InputError, "time_limit must", lambda: nearopt.select(ROWS, 1, time_limit=-1)),
    (nearopt.InputError, "header does not apply", lambda: nearopt.select(ROWS, 1, header=True)),
    (nearopt.InputError, "no numbers", lambda: nearopt.select(np.zeros((0, 3)), 1)),
    (nearopt.InputError, "one length", lambda: nearopt.select([[1, 2], [3]], 1)),
    (nearopt.InputError, "list of 2 numbers", lambda: nearopt.select(pa.array([[1.0, 2], [3.0]]), 1)),
    (nearopt.InputError, "complex", lambda: nearopt.pca(ROWS * 1j)),
    (nearopt.InputError, "masked", lambda: nearopt.pca(np.ma.masked_equal(ROWS, 3))),
    (nearopt.InputError, "'name'", lambda: nearopt.pca(pd.DataFrame({"name": ["a", "b"]}), columns=["name"])),
    (nearopt.InputError, "exclude each other", lambda: nearopt.pca(ROWS, scale=True, tfidf=True)),
    (nearopt.InputError, "cost", lambda: nearopt.select(ROWS, budget=3, costs=[1, 2])),
    (nearopt.InputError, "cost", lambda: nearopt.select(ROWS, budget=3, costs=[np.nan] * 40)),
    (nearopt.InputError, "'b' has no cost", lambda: nearopt.set_cover({"a": [1], "b": [2]}, {"a": 1})),
    (nearopt.InputError, "cost of 'a' is nan", lambda: nearopt.set_cover({"a": [1]}, {"a": np.nan})),
    (nearopt.InputError, "no set 'c'", lambda: nearopt.set_cover({"a": [1]}, forbid=["c"])),
    (nearopt.InputError, "NaN names nothing", lambda: nearopt.set_cover([[np.nan]])),
    (nearopt.InputError, "holds 0.5", lambda: nearopt.set_cover(np.full((2, 2), 0.5))),
    (nearopt.InputError, "edges or an adjacency", lambda: nearopt.max_cut(np.array([[0, 1], [1, 2]]))),
    (nearopt.InputError, "edge 1 must be", lambda: nearopt.max_cut([(0, 1), (2,)])),
    (nearopt.InputError, "edge 0 must be", lambda: nearopt.max_cut([{0, 1, 2}])),
    (nearopt.InputError, "NaN", lambda: nearopt.max_cut([(0, 1, np.nan)])),
    (nearopt.InputError, "finite", lambda: nearopt.minimize({"modular": {"weights": [np.nan]}}, 1)),
    (nearopt.InputError, "nested", lambda: nearopt.minimize(cyclic(), 1)),
    (nearopt.InputError, "no column 'text'", lambda: nearopt.dedup(pd.DataFrame({"body": ["a"]}))),
    (nearopt.InputError, "must be strings", lambda: nearopt.dedup(pa.array([1]))),
    (nearopt.InputError, "no certificate", lambda: nearopt.verify(nearopt.dedup(["a"]), ["a"])),
]


@pytest.mark.parametrize(("kind", "message", "call"), REFUSED, ids=[case[1] for case in REFUSED])
def test_bad_input_is_refused(kind, message, call):
    with pytest.raises(kind, match=message):
        call()


def test_a_files_fault_names_its_line(tmp_path):
    (path := tmp_path / "rows.csv").write_text("x,y\n1,2\n3,oops\n5,6\n")
    with pytest.raises(nearopt.FileError) as raised:
        nearopt.pca(path)
    assert (raised.value.file, raised.value.line) == (str(path), 3)


def test_an_output_never_replaces_an_input(tmp_path, prose):
    (path := tmp_path / "essay.txt").write_text(text := prose(50))
    for call in (lambda: nearopt.plagiarism(tmp_path, html=path), lambda: nearopt.dedup(path, output=path)):
        with pytest.raises(nearopt.FileError, match="also an input"):
            call()
    assert path.read_text() == text
