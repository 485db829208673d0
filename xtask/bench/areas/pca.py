"""Sparse and plain components, and topics, against scikit-learn."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, SparsePCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

from ..case import Answer, Case, Quality, Task, public_task
from ..inputs import texts, unpacked, vectors
from ..measure import Clock
from .common import matrix, megabytes, named, require, shape, valued, write_json

NONZEROS = 10
COMPONENTS = 20
# scikit-learn takes a penalty and not a count, so the penalty is bisected in at most this many fits.
MOST_FITS = 8


def _answer(loadings: np.ndarray) -> Answer:
    return {"components": [{"indices": np.flatnonzero(row), "loadings": row[row != 0]} for row in loadings]}


def _weighted(records: np.ndarray) -> np.ndarray:
    """Sparse records are word counts."""
    return (
        records
        if isinstance(records, np.ndarray)
        else TfidfTransformer(sublinear_tf=True).fit_transform(records)
    )


def penalised(path: Path, clock: Clock) -> Answer:
    """The fullest support within the count, with the best loadings on it."""
    with clock.reading():
        records = matrix(path)
    with clock.solving(), warnings.catch_warnings(action="ignore"):
        lengths = np.sqrt(len(records) * records.var(axis=0))
        penalty, step, support = lengths.max() / 2, lengths.max() / 4, [lengths.argmax()]
        for _ in range(MOST_FITS):
            model = SparsePCA(1, alpha=penalty, method="cd", tol=1e-4, random_state=0).fit(records)
            used = np.flatnonzero(model.components_)
            support = used if len(support) < len(used) <= NONZEROS else support
            if len(support) == NONZEROS:
                break
            penalty, step = penalty + (step if len(used) > NONZEROS else -step), step / 2
        loadings = PCA(1).fit(records[:, support]).components_[0]
    return {"components": [{"indices": support, "loadings": loadings}]}


def plain(path: Path, solver: str, clock: Clock) -> Answer:
    """ARPACK is held to a loose tolerance, since nearopt does not iterate to machine precision either."""
    with clock.reading():
        records = matrix(path)
    with clock.solving():
        model = PCA(COMPONENTS, svd_solver=solver, tol=1e-2, random_state=0).fit(_weighted(records))
    write_json(clock, np.ascontiguousarray(model.components_))
    return _answer(model.components_)


def python_sparse(path: Path, clock: Clock) -> Answer:
    """The estimator."""
    import nearopt

    estimator = nearopt.SparsePCA(1, NONZEROS)
    with clock.reading():
        records = matrix(path)
    with clock.solving():
        estimator.fit(records)
    return _answer(estimator.components_)


def python_plain(path: Path, clock: Clock) -> Answer:
    """The function."""
    import nearopt

    with clock.reading():
        records = matrix(path)
    with clock.solving():
        loadings = nearopt.pca(records, components=COMPONENTS, tfidf=path.suffix == ".mtx").loadings
    return _answer(loadings)


def _judge(records: np.ndarray, most_nonzeros: float, answer: Answer) -> Quality:
    """The variance that the components explain together."""
    basis = np.zeros((records.shape[1], len(answer["components"])), records.dtype)
    for column, component in zip(basis.T, answer["components"], strict=True):
        require(len(component["indices"]) <= most_nonzeros, "too many non-zeros")
        column[component["indices"]] = component["loadings"]
    require(
        np.allclose(basis.T @ basis, np.eye(basis.shape[1]), atol=1e-3), "the components are not orthonormal"
    )
    return valued((records @ basis).var(axis=0, ddof=1, dtype=float).sum(), 1, answer)


def sparse_case(path: Path) -> Case:
    """One component."""
    return Case(
        shape(path),
        ["pca", path, "-k", NONZEROS],
        lambda answer: _judge(matrix(path), NONZEROS, answer),
        {"scikit-learn": partial(penalised, path)},
        crate=["sparse-pca", path, NONZEROS],
        python=partial(python_sparse, path),
    )


def plain_case(path: Path) -> Case:
    """Tall dense records are quickest through their covariance."""
    are_counts, records = path.suffix == ".mtx", cache(lambda: _weighted(matrix(path)))
    solvers = {"ARPACK": "arpack"} | ({} if are_counts else {"LAPACK": "covariance_eigh"})
    return Case(
        shape(path),
        ["pca", path, "--components", COMPONENTS, *["--tfidf"] * are_counts],
        lambda answer: _judge(records(), np.inf, answer),
        {name: partial(plain, path, solver) for name, solver in solvers.items()},
        crate=["pca", path, COMPONENTS],
        python=partial(python_plain, path),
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
        return Quality(score, f"NMI {score:.2f}")

    return Case(
        f"{count:,} documents, {megabytes(path)}",
        ["topics", path, "--groups", texts.TOPICS],
        judge,
        {"scikit-learn": partial(latent_semantics, path)},
        python=partial(python_topics, path),
    )


def tasks(files: Sequence[Path]) -> Iterator[Task]:
    """Public files are word counts in MatrixMarket's format."""
    yield Task("Sparse, genes", lambda s: sparse_case(vectors.expression(100, int(5000 * s))))
    yield Task("Plain, word counts", lambda s: plain_case(texts.counts(int(10_000 * s), 250)))
    yield Task("Plain, dense", lambda s: plain_case(vectors.points("clustered", int(30_000 * s), 256, 0)))
    yield Task("Plain, flat spectrum", lambda s: plain_case(vectors.points("flat", int(5000 * s), 384, 0)))
    yield Task("Topics", lambda s: topics_case(int(10_000 * s)))
    for path in named(files, "*.mtx"):
        yield public_task(path.name, lambda p: plain_case(unpacked(p)), path)
