"""Sparse components against abess and scikit-learn; plain ones against LAPACK, ARPACK and PROPACK; topics."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse.linalg import aslinearoperator, svds
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, SparsePCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

from ..case import Answer, Case, Quality, Task, public_task
from ..inputs import texts, vectors
from ..measure import Clock
from .common import crate_call, flags, matrix, megabytes, named, require, shape, valued, write_json

NONZEROS = 10
COMPONENTS = 20
# scikit-learn takes a penalty and not a count, so the penalty is bisected in at most this many fits.
MAX_FITS = 8
# The iterative peers stop at this, since nearopt does not go on to machine precision either.
TOLERANCE = 1e-2
# Plain components whose variances differ by this share count as equal.
SLACK = 1e-4


def _answer(loadings: np.ndarray) -> Answer:
    return {"components": [{"indices": np.flatnonzero(row), "loadings": row[row != 0]} for row in loadings]}


def _weighted(records: Any) -> Any:
    """Sparse records are word counts."""
    return (
        records
        if isinstance(records, np.ndarray)
        else TfidfTransformer(sublinear_tf=True).fit_transform(records)
    )


def splicing(path: Path, count: int, clock: Clock) -> Answer:
    """abess's best subsets, one component after another."""
    from abess import decomposition

    sizes = np.zeros((NONZEROS, count))
    sizes[-1] = 1
    with clock.reading():
        records = matrix(path)
    with clock.solving():
        return _answer(decomposition.SparsePCA(sizes).fit(records, number=count).coef_.reshape(-1, count).T)


def penalised(path: Path, clock: Clock) -> Answer:
    """scikit-learn's fullest support within the count, with the best loadings on it."""
    with clock.reading():
        records = matrix(path)
    with clock.solving():
        lengths = np.sqrt(len(records) * records.var(axis=0))
        penalty, step, support = lengths.max() / 2, lengths.max() / 4, [lengths.argmax()]
        for _ in range(MAX_FITS):
            model = SparsePCA(1, alpha=penalty, method="cd", tol=1e-4, random_state=0).fit(records)
            used = np.flatnonzero(model.components_).tolist()
            support = used if len(support) < len(used) <= NONZEROS else support
            if len(support) == NONZEROS:
                break
            penalty, step = penalty + (step if len(used) > NONZEROS else -step), step / 2
        loadings = PCA(1).fit(records[:, support]).components_[0]
    return {"components": [{"indices": support, "loadings": loadings}]}


def plain(path: Path, solver: str, clock: Clock) -> Answer:
    """Through scikit-learn or, for PROPACK, through SciPy."""
    with clock.reading():
        records = matrix(path)
    with clock.solving():
        records = _weighted(records)
        if solver != "propack":
            loadings = (
                PCA(COMPONENTS, svd_solver=solver, tol=TOLERANCE, random_state=0).fit(records).components_
            )
        else:
            means = np.asarray(records.mean(axis=0)).reshape(1, -1)
            if isinstance(records, np.ndarray):
                records -= means
            else:
                ones = aslinearoperator(np.ones((records.shape[0], 1)))
                records = aslinearoperator(records) - ones @ aslinearoperator(means)
            loadings = svds(records, COMPONENTS, tol=TOLERANCE, solver=solver, rng=0)[2]
    write_json(clock, np.ascontiguousarray(loadings))
    return _answer(loadings)


def python(path: Path, clock: Clock, **options: Any) -> Answer:
    """From an array or a sparse matrix."""
    import nearopt

    with clock.reading():
        records = matrix(path)
    with clock.solving():
        loadings = nearopt.pca(records, **options).loadings
    return _answer(loadings)


def _judge(records: Any, max_nonzeros: float, answer: Answer) -> Quality:
    """The variance that the components explain together, each less what those before it explain."""
    basis = np.zeros((records.shape[1], len(answer["components"])), records.dtype)
    for column, component in zip(basis.T, answer["components"], strict=True):
        require(len(component["indices"]) <= max_nonzeros, "too many non-zeros")
        column[component["indices"]] = component["loadings"] / np.linalg.norm(component["loadings"])
    is_plain = max_nonzeros == np.inf
    require(not is_plain or np.allclose(basis.T @ basis, np.eye(basis.shape[1]), atol=1e-2), "not orthogonal")
    factor = np.linalg.cholesky(np.atleast_2d(np.cov(records @ basis, rowvar=False)))
    return valued((np.diag(factor) ** 2).sum(), 1, answer, SLACK if is_plain else 1e-6)


def sparse_case(path: Path, **options: Any) -> Case:
    """abess finds no sparse component where there are more columns than rows."""
    options["k"], (rows, columns) = NONZEROS, matrix(path).shape
    abess = partial(splicing, path, options.get("components", 1))
    return Case(
        shape(path),
        ["pca", path, *flags(options)],
        lambda answer: _judge(matrix(path), NONZEROS, answer),
        {"abess": abess} if rows > columns else {"scikit-learn": partial(penalised, path)},
        crate=crate_call("sparse-pca", options, path),
        python=partial(python, path, **options),
    )


def plain_case(path: Path, is_tall: bool = False) -> Case:
    """Tall dense records are quickest through their covariance."""
    options: dict[str, Any] = {"components": COMPONENTS} | ({"tfidf": True} if path.suffix == ".mtx" else {})
    solvers = {"PROPACK": "propack"} | ({"LAPACK": "covariance_eigh"} if is_tall else {"ARPACK": "arpack"})
    records = cache(lambda: _weighted(matrix(path)))
    return Case(
        shape(path),
        ["pca", path, *flags(options)],
        lambda answer: _judge(records(), np.inf, answer),
        {name: partial(plain, path, solver) for name, solver in solvers.items()},
        crate=crate_call("pca", options, path),
        python=partial(python, path, **options),
    )


def latent_semantics(path: Path, clock: Clock) -> Answer:
    """tf-idf, a randomised SVD and one start of k-means."""
    with clock.reading():
        documents = texts.read_texts(path)
    with clock.solving():
        weights = TfidfVectorizer(sublinear_tf=True, min_df=2, max_df=0.5, dtype=np.float32).fit_transform(
            documents
        )
        scores = normalize(TruncatedSVD(texts.TOPICS + 10, random_state=0).fit_transform(weights))
        return {"assignments": KMeans(texts.TOPICS, random_state=0).fit_predict(scores)}


def python_topics(path: Path, clock: Clock) -> Answer:
    """From a list of strings."""
    import nearopt

    with clock.reading():
        documents = texts.read_texts(path)
    with clock.solving():
        return {"assignments": nearopt.topics(documents, texts.TOPICS).assignments}


def topics_case(count: int) -> Case:
    """Judged by the normalised mutual information with the topics that made the documents."""
    path = texts.articles(count, 250)

    def judge(answer: Answer) -> Quality:
        score = normalized_mutual_info_score(
            [record["topic"] for record in texts.read(path)], answer["assignments"]
        )
        return Quality(score, f"{score:.2f}")

    return Case(
        f"{count:,}, {megabytes(path)}",
        ["topics", path, "--groups", texts.TOPICS],
        judge,
        {"scikit-learn": partial(latent_semantics, path)},
        python=partial(python_topics, path),
    )


def tasks(files: Sequence[Path]) -> Iterator[Task]:
    """Public files are word counts in MatrixMarket's format."""

    def genes(samples: int, scale: float, **options: Any) -> Case:
        return sparse_case(vectors.expression(samples, int(1000 * scale)), **options)

    def wide(scale: float) -> Case:
        return plain_case(vectors.spectra(int(2000 * scale**0.5), int(5000 * scale**0.5)))

    yield Task("Sparse, genes", lambda s: genes(100, 2 * s))
    yield Task(
        "Sparse, tall", lambda s: genes(1000, 0.4 * s), ["small", "large"], "A proved sparse component"
    )
    yield Task("Sparse, heuristic", lambda s: genes(1000, 0.4 * s, method="heuristic"))
    yield Task(
        "Three, jointly", lambda s: genes(1000, 0.4 * s, components=3, deflation="joint"), ["small", "large"]
    )
    yield Task("Plain, words", lambda s: plain_case(texts.counts(int(10_000 * s), 250)))
    yield Task(
        "Plain, tall", lambda s: plain_case(vectors.points("clustered", int(30_000 * s), 256, 0), True)
    )
    yield Task("Plain, wide", wide, headline="Plain PCA of wide data")
    yield Task("Topics", lambda s: topics_case(int(5000 * s)))
    for path in named(files, "*.mtx"):
        yield public_task(path, plain_case)
