"""The package within a process: results, Ctrl-C, threads, forks and imports."""

import _thread
import itertools
import json
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nearopt

ROWS = np.random.default_rng(2).normal(size=(1500, 8))
#: Far too hard to prove, so that only an interruption ends the search before its limit.
EDGES = np.random.default_rng(3).integers(400, size=(4000, 2))


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_result_has_the_reports_fields():
    result = nearopt.set_cover({(1, 2): ["a"], "spare": ["a"]}, [1, 2])
    assert repr(result) == "Cover(selected=[(1, 2)], value=1.0, bound=1.0, gap=0.0, status='optimal')"
    assert result.to_dict() == json.loads(result.to_json()) and "proved optimal" in result.summary()
    for name, value in result.to_dict().items():
        assert name in dir(result) and (getattr(result, name) == value or name == "selected")
    with pytest.raises(AttributeError, match="no field 'valeu'"):
        _ = result.valeu


def test_every_result_pickles_and_shows(corpus):
    index, sets = nearopt.Index(ROWS, "l2"), [[1, 2], [2]]
    for result in [
        nearopt.set_cover(sets, fractional=True),
        nearopt.max_cut(sets[:1]),
        nearopt.select(ROWS[:50], 2),
        nearopt.pca(ROWS),
        nearopt.topics(corpus, 2),
        nearopt.minimize(len, 3),
        nearopt.lovasz(len, 1, point=[1]),
        nearopt.check_submodular(len, 2),
        nearopt.dedup(corpus),
        nearopt.plagiarism(corpus[:20]),
        index.query(ROWS),
        index.info(),
        nearopt.verify(nearopt.set_cover(sets), sets),
    ]:
        again = pickle.loads(pickle.dumps(result))
        assert (repr(again), again.to_json(), again.summary()) == (
            repr(result),
            result.to_json(),
            result.summary(),
        )
        assert repr(result).startswith(type(result).__name__) and len(repr(result)) < 500


def test_an_exception_pickles():
    error = pickle.loads(pickle.dumps(nearopt.FileError("a.csv", 3, "no number")))
    assert (str(error), error.line) == ("a.csv, line 3: no number", 3)


def test_a_notice_is_a_warning_at_the_callers_line():
    with pytest.warns(nearopt.Notice, match="constant column") as caught:
        result = nearopt.pca([[1, 5], [2, 5], [4, 5]])
    assert (caught[0].filename, [str(caught[0].message)]) == (__file__, result.notices)


def interrupt_once_started():
    """Ctrl-C from another thread, which can run only if the call has released the interpreter's lock."""
    main = threading.main_thread().ident

    def watch():
        frames = (sys._current_frames()[main] for _ in itertools.count())
        # The innermost frame of Python is the one that made the native call.
        while not all(next(frames).f_code.co_name == "<lambda>" and not done.wait(0.05) for _ in range(3)):
            if done.wait(0.01):
                return
        _thread.interrupt_main()

    done = threading.Event()
    threading.Thread(target=watch, daemon=True).start()
    return done


def test_ctrl_c_gives_the_best_answer_so_far():
    done = interrupt_once_started()
    with pytest.raises(KeyboardInterrupt) as raised:
        nearopt.max_cut(EDGES, time_limit=300)
    done.set()
    best = raised.value.result
    assert best.stopped == "interrupted"
    assert (
        best.value == (np.isin(EDGES, best.selected).sum(1) == 1).sum() == nearopt.verify(best, EDGES).value
    )


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_ctrl_c_leaves_work_that_cannot_stop(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    done = interrupt_once_started()
    with pytest.raises(nearopt.Interrupted) as raised:
        nearopt.pca(pipe, threads=1)
    done.set()
    assert raised.value.result is None
    assert nearopt.pca(ROWS, threads=1).variables == 8
    pipe.write_text("")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_ctrl_c_waits_for_work_that_reads_an_array(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    released = threading.Event()

    def interrupt_twice():
        with pipe.open("w"):
            for _ in range(2):
                _thread.interrupt_main()
                released.wait(0.2)
            released.set()

    threading.Thread(target=interrupt_twice, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        nearopt.select(ROWS, 2, target=pipe)
    assert released.is_set()


def test_ctrl_c_reaches_a_callable():
    def interrupting(chosen):
        if len(chosen) == 2:
            _thread.interrupt_main()
        return -len(chosen)

    with pytest.raises(KeyboardInterrupt):
        nearopt.minimize(interrupting, 5, check=False)


def test_a_callable_runs_on_the_callers_thread_and_may_call_nearopt():
    sets, threads = [[1], [1, 2], [3]], set()

    def covered(chosen):
        threads.add(threading.get_ident())
        return nearopt.set_cover([sets[place] for place in chosen]).rows

    assert nearopt.maximize(covered, 3, k=2).selected == [1, 2]
    assert threads == {threading.get_ident()}


def work(threads):
    texts = [f"text number {place % 700}" for place in range(3000)]
    index = nearopt.Index(ROWS, "cosine", threads=threads)
    return (
        nearopt.select(ROWS, 5, method="greedy", threads=threads).selected,
        nearopt.dedup(texts, threads=threads).kept,
        nearopt.pca(ROWS, 2, threads=threads).transform(ROWS).tolist(),
        nearopt.maximize(lambda chosen: len(chosen) ** 0.5 - 0.3 * len(chosen), 6).value,
        [index.query(row).ids.tolist() for row in ROWS[:20]],
        index.query(ROWS[:300], threads=threads).ids.tolist(),
    )


def test_threads_change_no_answer():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [1, 3, 1, None])) == 4 * [work(2)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_has_threads_of_its_own():
    expected = work(None)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pool = multiprocessing.get_context("fork").Pool(1)
    with pool:
        assert pool.apply_async(work, [None]).get(300) == expected


def test_an_index_is_queried_while_it_grows():
    index = nearopt.Index(ROWS[:100], "l2")

    def add_and_find(part):
        index.add(ROWS[100 * part : 100 * part + 100])
        return index.query(ROWS[100 * part], 1).distances.item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add_and_find, range(1, 9))) == 8 * [0]
    assert len(index) == 900


def test_the_answer_does_not_depend_on_the_hashes_of_strings():
    code = """
import nearopt
sets = {frozenset({f"a{n}", f"b{n}"}): {f"e{n * step % 23}" for step in (1, 5, 7)} for n in range(30)}
edges = {frozenset({f"v{n}", f"v{n * 3 % 11 + 15}"}) for n in range(15)}
for result in nearopt.set_cover(sets), nearopt.hitting_set(sets), nearopt.max_cut(edges):
    print(result.to_dict() | {"seconds": None})
"""
    assert run_python(code, PYTHONHASHSEED="1") == run_python(code, PYTHONHASHSEED="2")


def test_only_numpy_is_imported():
    code = "import sys, nearopt; nearopt.select([[1], [2]], 1); nearopt.dedup(['a']); print(*sys.modules)"
    assert not {"scipy", "pandas", "pyarrow", "sklearn", "pyspark"} & set(run_python(code).split())
