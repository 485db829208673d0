"""Answers by brute force, in the caller's own keys."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse

import nearopt


def subsets(items):
    items = list(items)
    return (frozenset(set_) for size in range(len(items) + 1) for set_ in itertools.combinations(items, size))


KEYS = [1, "1", (1, "a"), frozenset({2, 3}), 2.5, None, b"x", "\udc80", -7, 2**70]


def test_a_cover_has_the_least_cost_and_the_callers_keys(rng):
    for _ in range(10):
        sets = {key: {KEYS[n] for n in rng.choice(10, 3)} for key in KEYS}
        costs = dict(zip(KEYS, rng.integers(1, 9, 10).tolist(), strict=True))
        everything = set().union(*sets.values())
        for solve, is_answer in [
            (nearopt.set_cover, lambda chosen, s=sets, e=everything: set().union(*map(s.get, chosen)) == e),
            (nearopt.hitting_set, lambda chosen, s=sets: all(set_ & chosen for set_ in s.values())),
        ]:
            result = solve(sets, costs)
            assert is_answer(set(result.selected))
            least = min(sum(map(costs.get, chosen)) for chosen in filter(is_answer, subsets(KEYS)))
            assert result.value == sum(map(costs.get, result.selected)) == least
            nearopt.verify(result, sets, costs=costs)


def test_every_form_of_sets_is_one_problem():
    sets, costs = [[0, 1], [1, 2], [2, 3], [0, 1, 2, 3]], [1, 1, 1, 3]
    matrix = np.array([[element in set_ for set_ in sets] for element in range(4)])
    with_stored_zero = scipy.sparse.coo_array(([*matrix.ravel() * 1.0], np.indices((4, 4)).reshape(2, -1)))
    forms = [
        sets,
        (iter(set_) for set_ in sets),
        map(np.array, sets),
        pd.Series(sets),
        pa.array(sets),
        matrix,
        with_stored_zero,
    ]
    for form in forms:
        assert nearopt.set_cover(form, costs).selected == [0, 2]
    frame = pd.DataFrame(matrix, columns=list("abcd"))
    assert nearopt.set_cover(frame, pd.Series([3, 1, 1, 1], list("dcba"))).selected == ["a", "c"]
    assert nearopt.hitting_set([[2, 0], [1, 2]], [1, 1, 5]).selected == [0, 1]
    assert nearopt.set_cover({frozenset("ab"), frozenset("b")}).selected == [frozenset("ab")]
    assert nearopt.set_cover([]).selected == []


def test_the_constraints_of_a_cover():
    sets = {"all": ["a", "b", "c"], "left": ["a", "b"], "right": ["c"], "middle": ["b"]}
    assert nearopt.set_cover(sets, forbid=["all"]).selected == ["left", "right"]
    assert nearopt.set_cover(sets, require={"middle"}).selected == ["all", "middle"]
    assert nearopt.set_cover(sets, demands={"b": 3}).selected == ["all", "left", "middle"]
    assert nearopt.set_cover(sets, forbid=["all"], share=0.6).uncovered == ["c"]
    triangle = {"x": [1, 2], "y": [2, 3], "z": [1, 3]}
    assert nearopt.set_cover(triangle, fractional=True).fractional == pytest.approx(dict.fromkeys("xyz", 0.5))
    with pytest.raises(nearopt.InfeasibleError, match="cannot be covered: d"):
        nearopt.set_cover(sets, elements=list("abcd"))


def test_a_cover_from_a_start_in_order_and_with_its_prices():
    sets, costs = {"big": [1, 2, 3, 4], "left": [1, 2, 5], "right": [3, 4, 6]}, [2, 3, 2]
    result = nearopt.set_cover(sets, costs, start=["left"], order=True, duals=True)
    assert result.selected == ["right", "left"] and "<svg" in result.plot()
    assert sum(result.duals[element] for element in range(1, 7)) == pytest.approx(5)


def test_a_partition_and_a_budget():
    sets, costs = {"ab": ["a", "b"], "bc": ["b", "c"], "c": ["c"], "a": ["a"]}, [1, 1, 5, 7]
    assert nearopt.set_cover(sets, costs, partition=True).selected == ["ab", "c"]
    with pytest.raises(nearopt.InfeasibleError, match="no partition exists"):
        nearopt.set_cover(sets, costs, partition=True, forbid=["a", "c"])
    result = nearopt.set_cover(sets, costs, budget=1.5, weights={"c": 3})
    assert (result.selected, result.uncovered, result.sense, result.cost) == (["bc"], ["a"], "max", 1)
    assert nearopt.verify(result, sets, costs=costs, weights={"c": 3}).value == 4


def test_sites_among_points_in_any_form(tmp_path):
    frame = pd.DataFrame({"x": [0, 3, 6, 20], "y": [0, 4, 8, 0], "people": [1, 2, 3, 10]}, list("abcd"))
    frame.to_csv(path := tmp_path / "points.csv")
    assert nearopt.set_cover(frame[["x", "y"]].to_numpy(), radius=5).selected == [1, 3]
    for points in (frame, path):
        assert nearopt.set_cover(points, radius=5, columns=["x", "y"]).selected == ["b", "d"]
        result = nearopt.set_cover(points, radius=5, budget=1, weight_column="people")
        assert result.selected == ["d"] and nearopt.verify(result, points).value == 10


def test_costs_go_with_a_file_in_either_place(tmp_path):
    (sets := tmp_path / "sets.txt").write_text("big: a b\nleft: a\nright: b\n")
    (costs := tmp_path / "costs.csv").write_text("big,5\nleft,1\nright,1\n")
    in_memory = {"big": ["a", "b"], "left": ["a"], "right": ["b"]}
    for data, prices in [(sets, costs), (sets, {"big": 5, "left": 1, "right": 1}), (in_memory, costs)]:
        result = nearopt.set_cover(data, prices)
        assert result.selected == ["left", "right"]
        assert nearopt.verify(result, data, costs=prices).value == 2


class NetworkXLike:
    def __init__(self, nodes, edges):
        self.nodes, self._edges = nodes, edges

    def is_directed(self):
        return False

    def edges(self, data, default):
        return self._edges


def test_every_form_of_a_graph_has_the_heaviest_cut(rng):
    edges = [(u, v, float(rng.integers(-2, 9)) or 1.0) for u, v in itertools.combinations(range(7), 2)]
    matrix = np.zeros((7, 7))
    for u, v, weight in edges:
        matrix[u, v] = weight

    def weight(side):
        return sum(weight for u, v, weight in edges if (u in side) != (v in side))

    forms = [edges, iter(edges), np.array(edges), pd.DataFrame(edges), {(u, v): w for u, v, w in edges}]
    forms += [
        matrix,
        matrix + matrix.T,
        scipy.sparse.coo_matrix(matrix + matrix.T),
        NetworkXLike(range(8), edges),
    ]
    for form in forms:
        result = nearopt.max_cut(form)
        assert result.value == weight(result.selected) == max(map(weight, subsets(range(7))))
        assert all(type(vertex) is int for vertex in result.selected)
    named = pd.DataFrame(matrix + matrix.T, list("abcdefg"), list("abcdefg"))
    assert weight(["abcdefg".index(name) for name in nearopt.max_cut(named).selected]) == result.value


def test_arcs_count_one_way():
    assert nearopt.max_cut([("hub", 1), ("hub", 2), (1, "hub", 0.5)], directed=True).selected == ["hub"]
    with pytest.warns(nearopt.Notice, match="add up"):
        assert nearopt.max_cut(scipy.sparse.csr_array([[0, 1], [2, 0]])).value == 3


def test_select_finds_the_best_rows_by_their_labels(rng):
    frame = pd.DataFrame(rng.random((9, 2)), index=pd.MultiIndex.from_product([list("abc"), range(3)]))
    distances = ((frame.to_numpy()[:, None] - frame.to_numpy()) ** 2).sum(2)
    best = min(itertools.combinations(range(9), 2), key=lambda rows: distances[:, rows].min(1).sum())
    assert sorted(nearopt.select(frame, 2).labels) == list(frame.index[list(best)])


@pytest.mark.filterwarnings("error")
def test_select_warns_at_the_start_of_a_long_run(rng):
    with pytest.raises(nearopt.Notice, match=r'roughly .* minutes; method="fast"'):
        nearopt.select(rng.random((500_000, 1)), 3, threads=1)


def test_select_matches_side_data_by_label():
    frame = pd.DataFrame({"x": [0.0, 10, 20], "y": 0.0}, index=["near", "mid", "far"])
    costs = pd.Series({"far": 1, "mid": 9, "near": 9})
    result = nearopt.select(frame, budget=1, costs=costs)
    assert result.labels == ["far"]
    nearopt.verify(result, frame, costs=costs)
    assert nearopt.select(frame, 1, target=pd.DataFrame({"y": [0.0], "x": [19.0]})).labels == ["far"]
    assert nearopt.select(frame, 1, groups=[0, 1, 1], quotas={1: 0}).labels == ["near"]


def test_sparse_pca_finds_the_best_support(rng):
    frame = pd.DataFrame(rng.normal(size=(30, 7)) @ rng.normal(size=(7, 7)), columns=range(10, 17))
    covariance = frame.cov()
    variances = {s: np.linalg.eigvalsh(covariance.loc[s, s])[-1] for s in itertools.combinations(frame, 3)}
    result = nearopt.pca(frame, 3)
    assert tuple(result.components[0].names) == max(variances, key=variances.get)
    scores = result.transform(frame[frame.columns[::-1]])
    assert scores == pytest.approx((frame - frame.mean()).to_numpy() @ result.loadings.T)
    assert pickle.loads(pickle.dumps(result)).transform(frame).tolist() == scores.tolist()
    assert "<svg" in result.plot() and "<svg" in nearopt.select(frame, 2).plot()


def test_the_plot_of_scores_is_coloured_by_a_column_or_a_list(rng, tmp_path):
    frame = pd.DataFrame(rng.normal(size=(9, 3)), columns=list("xyz")).assign(
        kind=["<ash>", "elm", "oak"] * 3
    )
    frame.to_csv(path := tmp_path / "trees.csv", index=False)
    with pytest.warns(nearopt.Notice):
        result = nearopt.pca(frame, components=2)
    image = result.plot_scores(frame[list("xyz")].to_numpy(), frame["kind"])
    assert "&#60;ash&#62;" in image and "oak" not in result.plot_scores(frame)
    assert [result.plot_scores(data, "kind") for data in (frame, pa.table(frame), path)] == [image] * 3
    with pytest.raises(nearopt.InputError, match="2 labels for 9 records"):
        result.plot_scores(frame, ["a", "b"])


def test_topics_of_counts(root):
    folder = root / "fixtures/topics/counts"
    words = (folder / "words.txt").read_text().split()
    expected = nearopt.topics(str(folder / "counts.mtx"), 2, names=folder / "words.txt")
    counts = scipy.io.mmread(folder / "counts.mtx", spmatrix=False)
    for result in (
        nearopt.topics(counts, 2, names=words),
        nearopt.topics(pd.DataFrame(counts.toarray(), columns=words), 2),
    ):
        assert (result.groups, result.assignments) == (expected.groups, expected.assignments)


def test_a_callable_is_minimised_and_maximised(rng):
    prices, sizes = (dict(zip(KEYS, values, strict=True)) for values in rng.random((2, 10)))

    def profit(chosen):
        return 2 * math.sqrt(math.fsum(map(sizes.get, chosen))) - 1.3 * math.fsum(map(prices.get, chosen))

    for solve, best in [(nearopt.minimize, min), (nearopt.maximize, max)]:
        result = solve(profit, KEYS)
        assert frozenset(result.selected) == best(subsets(KEYS), key=profit)
        assert "submodular" in nearopt.verify(result, profit, items=KEYS).not_checked[-1]
    pairs = (set_ for set_ in subsets(KEYS) if len(set_) <= 2)
    assert frozenset(nearopt.maximize(profit, KEYS, k=2).selected) == max(pairs, key=profit)


@pytest.mark.parametrize("items", [4, 40])
def test_a_callable_that_is_not_submodular_is_refused(items):
    with pytest.raises(nearopt.InputError, match="not submodular"):
        nearopt.minimize(lambda chosen: len(chosen) ** 2, items)
    found = nearopt.check_submodular(lambda chosen: len(chosen) ** 2, items).counterexample
    assert (found.gain_before, found.gain_after) == (2 * len(found.set) + 1, 2 * len(found.set) + 3)


@pytest.mark.parametrize("check", [True, False])
def test_a_callables_fault_ends_the_call(check):
    calls = itertools.count()

    def failing(chosen):
        return 1 / (5 - next(calls)) * 0 - len(chosen)

    with pytest.raises(ZeroDivisionError):
        nearopt.minimize(failing, 9, check=check)
    assert next(calls) == 6
    with pytest.raises(nearopt.InputError, match="NaN"):
        nearopt.maximize(lambda chosen: math.nan if chosen else 0, 3, check=check)
    with pytest.raises(TypeError):
        nearopt.minimize(lambda chosen: None, 3, check=check)


def test_a_description_takes_arrays_and_series():
    term = {
        "sum": [
            {"directed-cut": {"arcs": [("a", 7, 2)]}},
            {"modular": {"weights": pd.Series({7: 1, "a": -9})}},
        ]
    }
    assert nearopt.minimize(term, ["a", 7]).selected == ["a", 7]
    assert nearopt.minimize({"modular": {"weights": np.array([1, -1, -1], ">i2")}}, 3).selected == [1, 2]
    extension = nearopt.lovasz(lambda chosen: min(len(chosen), 1), ["a", "b"], point={"b": 0.75})
    assert (extension.value, extension.subgradient) == (0.75, [0, 1])


def test_a_false_claim_is_refuted(rng):
    rows, sets, edges = rng.random((20, 4)), [[0, 1], [1, 2], [2, 3]], [(0, 1), (1, 2), (2, 0)]
    function = {"items": 2, "function": {"modular": {"weights": [-1, 2]}}}
    for result, data, other in [
        (nearopt.set_cover(sets), sets, [[0], [1, 2], [2, 3]]),
        (nearopt.select(rows, 3), rows, 2 * rows),
        (nearopt.pca(rows, 2), rows, 2 * rows),
        (nearopt.max_cut(edges), edges, [(u, v, 2) for u, v in edges]),
        (nearopt.minimize(function), function, {"items": 2, "function": {"modular": {"weights": [-1, -2]}}}),
    ]:
        assert nearopt.verify(result.to_json(), data).value == pytest.approx(result.value)
        with pytest.raises(nearopt.VerificationError):
            nearopt.verify(result, other)
        with pytest.raises(nearopt.VerificationError):
            nearopt.verify(result.to_dict() | {"value": result.value + 1}, data)


def test_places_take_weights_and_penalties_from_a_frame(tmp_path):
    towns = pd.DataFrame(
        {"lat": [0.0] * 4, "lon": [0.0, 1, 2, 3], "people": [1, 1, 1, 9]}, index=list("abcd")
    )
    with pytest.raises(nearopt.InputError, match="haversine"):
        nearopt.select(towns, 1)
    served = tmp_path / "served.csv"
    depot = nearopt.select(towns, 1, metric="haversine", weight_column="people", assignments=served)
    assert (depot.labels, depot.value) == (["d"], pytest.approx(6 * np.radians(6371.0088)))
    assert pd.read_csv(served)["pick"].tolist() == [3] * 4
    assert nearopt.verify(depot, towns).value == pytest.approx(depot.value)
    rents = {"a": 0, "b": 900, "c": 0, "d": 0}
    assert nearopt.select(towns, 1, metric="haversine", penalties=rents).labels == ["c"]
    homes = pd.DataFrame({"longitude": [0.9, 3], "latitude": [0.0, 0], "people": [5, 1]})
    near = nearopt.select(towns, 1, metric="haversine", target=homes, weight_column="people")
    assert nearopt.verify(near, towns, target=homes).value == pytest.approx(2.5 * np.radians(6371.0088))
