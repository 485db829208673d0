"""The same input and seed give the command line's report, and each side verifies the other's."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import nearopt

#: The fields that say how long it took and how the input was read.
INCIDENTAL = {"seconds", "format", "formats"}


def essence(report):
    return {name: value for name, value in report.items() if name not in INCIDENTAL}


@pytest.fixture
def agree(cli, tmp_path):
    """Checks a result against the command line's on `path`, and verifies each on the other's data."""

    def check(result, data, path, *arguments, **further):
        theirs = cli(*arguments, path)
        assert essence(result.to_dict()) == essence(theirs)
        result.save(tmp_path / "report.json")
        assert cli("verify", tmp_path / "report.json", path)["value"] == pytest.approx(result.value)
        assert nearopt.verify(theirs, data, **further).value == pytest.approx(result.value)
        assert nearopt.verify(tmp_path / "report.json", path).value == pytest.approx(result.value)

    return check


@pytest.mark.parametrize("method", ["auto", "greedy", "lp-random"])
def test_sets_of_strings(agree, rng, tmp_path, method):
    sets = {f"s{n}": {f"e{element}" for element in rng.choice(60, 8)} for n in range(70)}
    (path := tmp_path / "sets.json").write_text(
        json.dumps({name: sorted(set_) for name, set_ in sets.items()})
    )
    options = ["--method", method, "--seed", 3]
    agree(nearopt.set_cover(sets, method=method, seed=3), sets, path, "cover", *options)
    agree(nearopt.hitting_set(sets, method=method, seed=3), sets, path, "cover", "--hitting-set", *options)


def test_a_matrix_to_cover(agree, rng, tmp_path):
    matrix = scipy.sparse.csr_array((rng.random((50, 80)) < 0.15).astype(int))
    scipy.io.mmwrite(path := tmp_path / "rows.mtx", matrix)
    for data in (matrix, matrix.tocsc(), matrix.toarray(), path):
        result = nearopt.set_cover(data, times=2, forbid=["5" if data is path else 4])
        agree(result, data, path, "cover", "--times", 2, "--forbid", 5)


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i8", "f2"])
def test_select(agree, rng, tmp_path, dtype):
    np.save(path := tmp_path / "rows.npy", rows := (100 * rng.random((300, 6))).astype(dtype))
    agree(nearopt.select(rows, 7, seed=5), rows, path, "select", "-k", 7, "--seed", 5)


@pytest.mark.parametrize("method", ["stochastic", "stream"])
def test_select_by_other_methods(agree, rng, tmp_path, method):
    np.save(path := tmp_path / "rows.npy", rows := rng.random((500, 6)))
    for data in (rows, path):
        result = nearopt.select(data, 5, objective="features", method=method)
        agree(result, data, path, "select", "-k", 5, "--objective", "features", "--method", method)


@pytest.mark.filterwarnings("ignore:.*names the rows")
def test_select_from_a_frame_with_limits(cli, rng, tmp_path):
    frame = pd.DataFrame(rng.random((40, 3)).round(3), [f"site {n}" for n in range(40)], ["x", "y", "rent"])
    frame.assign(region=list("abcd") * 10).rename_axis("name").to_csv(path := tmp_path / "sites.csv")
    frame["region"] = list("abcd") * 10
    limits = {"budget": 2, "cost_column": "rent", "quota": 1, "group_column": "region"}
    theirs = cli(
        "select", path, "--keep", "site 3", *(f"--{k.replace('_', '-')}={v}" for k, v in limits.items())
    )
    for data in (frame, path):
        result = nearopt.select(data, keep=["site 3"], **limits)
        assert result.picks == theirs["picks"]
        assert result.labels == list(frame.index[result.selected])
        result.save(tmp_path / "report.json")
        cli("verify", tmp_path / "report.json", path)
        nearopt.verify(theirs, data)
        nearopt.verify(result, data)


def test_pca(agree, rng, tmp_path):
    frame = pd.DataFrame(rng.normal(size=(60, 12)).round(4), columns=[f"gene{n}" for n in range(12)])
    frame.to_csv(path := tmp_path / "genes.csv", index=False)
    agree(nearopt.pca(frame, [3, 2], scale=True), frame, path, "pca", "-k", "3,2", "--scale")


@pytest.mark.parametrize("method", ["auto", "hyperplane"])
def test_cut(agree, rng, tmp_path, method):
    edges = [(f"v{u}", f"v{v}", int(weight) + 1) for u, v, weight in rng.integers(24, size=(70, 3))]
    (path := tmp_path / "edges.txt").write_text("".join(f"{u} {v} {weight}\n" for u, v, weight in edges))
    agree(nearopt.max_cut(edges, method=method, seed=2), edges, path, "cut", "--method", method, "--seed", 2)


def test_cut_of_an_array_of_edges(agree, rng, tmp_path):
    np.savetxt(path := tmp_path / "edges.txt", edges := rng.integers(1, 24, size=(70, 3)), "%d")
    for data in (edges, edges.astype(float), edges.tolist()):
        agree(nearopt.max_cut(data), data, path, "cut")


def test_cut_of_an_adjacency_matrix(agree, rng, tmp_path):
    lower = np.tril(rng.random((20, 20)) < 0.3, -1).astype(float)
    matrix = scipy.sparse.csr_array(lower + lower.T)
    scipy.io.mmwrite(path := tmp_path / "graph.mtx", matrix, symmetry="symmetric")
    for data in (matrix, matrix.toarray()):
        agree(nearopt.max_cut(data), data, path, "cut")


def test_a_described_function(agree, rng, tmp_path):
    edges, weights = np.column_stack([rng.integers(30, size=(80, 2)), rng.random(80)]), rng.normal(size=30)

    def described(edges, weights):
        return {
            "items": 30,
            "function": {"sum": [{"cut": {"edges": edges}}, {"modular": {"weights": weights}}]},
        }

    listed = [[int(u), int(v), weight] for u, v, weight in edges]
    (path := tmp_path / "f.json").write_text(json.dumps(described(listed, weights.tolist())))
    function = described(edges, weights)
    agree(nearopt.minimize(function), function, path, "submodular", "minimize")
    agree(nearopt.maximize(function, k=3), function, path, "submodular", "maximize", "-k", 3)


def write_documents(path, texts):
    path.write_text("".join(json.dumps({"id": key, "text": text}) + "\n" for key, text in texts.items()))
    return path


def test_dedup(cli, corpus, tmp_path):
    texts = {f"d{place}": text for place, text in enumerate(corpus)}
    path, lists = (
        write_documents(tmp_path / "in.jsonl", texts),
        [tmp_path / "pairs.tsv", tmp_path / "removed.tsv"],
    )
    theirs = cli(
        "dedup", path, "--seed", 4, "--pairs", lists[0], "--removed", lists[1], "-o", tmp_path / "a.jsonl"
    )
    for result in (
        nearopt.dedup(texts, pairs=True, seed=4),
        nearopt.dedup(path, pairs=True, seed=4, output=tmp_path / "b.jsonl"),
    ):
        assert essence(result.to_dict()) == essence(theirs)
        for found, listed in zip([result.similar_pairs, result.removals], lists, strict=True):
            rows = pd.read_csv(listed, sep="\t").itertuples(index=False)
            assert found == [(left, right, pytest.approx(share, abs=1e-6)) for left, right, share in rows]
    assert (tmp_path / "a.jsonl").read_bytes() == (tmp_path / "b.jsonl").read_bytes()


@pytest.mark.parametrize("method", ["passages", "angle"])
def test_plagiarism(cli, corpus, tmp_path, method):
    sources, essays = {f"s{n}": corpus[n] for n in range(40)}, {f"e{n}": corpus[n] for n in range(35, 60)}
    paths = (
        write_documents(tmp_path / "essays.jsonl", essays),
        write_documents(tmp_path / "old.jsonl", sources),
    )
    theirs = cli("plagiarism", paths[0], "--sources", paths[1], "--method", method)
    assert theirs["matches"]
    for given in ((essays, sources), paths, (essays, paths[1])):
        assert essence(nearopt.plagiarism(*given, method=method).to_dict()) == essence(theirs)


def test_topics(cli, root):
    folder = root / "fixtures/topics/shelf/notes"
    theirs, texts = (
        cli("topics", folder, "--groups", 3),
        {str(file): file.read_text() for file in sorted(folder.iterdir())},
    )
    for data in (folder, texts):
        assert essence(nearopt.topics(data, 3).to_dict()) == essence(theirs)


@pytest.mark.parametrize(("metric", "method"), [("cosine", "auto"), ("l1", "tables"), ("l2", "exact")])
def test_an_index_of_vectors_is_the_same_file(cli, rng, tmp_path, metric, method):
    rows, queries = rng.normal(size=(2, 3000, 8)).astype("f4")
    np.save(tmp_path / "rows.npy", rows)
    np.save(tmp_path / "queries.npy", queries[:20])
    ours, theirs = tmp_path / "ours.idx", tmp_path / "theirs.idx"
    nearopt.Index(rows, metric, method=method, seed=1).save(ours)
    cli(
        "index",
        "build",
        tmp_path / "rows.npy",
        "-o",
        theirs,
        f"--metric={metric}",
        f"--method={method}",
        "--seed=1",
    )
    assert ours.read_bytes() == theirs.read_bytes()
    found = cli("index", "query", ours, tmp_path / "queries.npy", "-k", 4)
    assert nearopt.Index.load(theirs).query(queries[:20], 4).neighbours == found["neighbours"]


@pytest.mark.parametrize("metric", ["jaccard", "passages"])
def test_an_index_of_documents_is_the_same_file(cli, corpus, tmp_path, metric):
    texts = {f"d{place}": text for place, text in enumerate(corpus)}
    path = write_documents(tmp_path / "in.jsonl", texts)
    cli("index", "build", path, "-o", tmp_path / "theirs.idx", "--metric", metric)
    for data in (texts, path):
        nearopt.Index(data, metric).save(tmp_path / "ours.idx")
        assert (tmp_path / "ours.idx").read_bytes() == (tmp_path / "theirs.idx").read_bytes()


def test_the_command_line_reads_numbered_documents(cli, corpus, tmp_path):
    nearopt.Index(corpus, "jaccard").save(index := tmp_path / "texts.idx")
    path = write_documents(tmp_path / "in.jsonl", {"again": corpus[7]})
    assert cli("index", "query", index, path, "-k", 1)["neighbours"] == [[{"id": 7, "distance": 0}]]


def test_every_stored_index_opens(root):
    paths = list(root.glob("fixtures/index/version-1/*/saved.idx"))
    assert paths
    for path in paths:
        assert nearopt.Index.load(path).info(check=True).version == 1
