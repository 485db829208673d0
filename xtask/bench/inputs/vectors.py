"""Dense rows."""

from pathlib import Path

import numpy as np

from . import made

CLUSTERS = 200


@made(".npy")
def points(path: Path, kind: str, count: int, width: int, draw: int) -> None:
    """Clusters of unequal sizes. Each `draw` is another sample of the same distribution.

    `clustered` has a falling spectrum, as images do. `flat` has the same variance in every direction,
    so that no projection helps. `bytes` is `clustered`, cut off at zero and rounded like image descriptors.
    `unit` is `clustered` at length 1, as embeddings are.
    """
    shape, random = np.random.default_rng(7), np.random.default_rng([8, draw])
    centres = shape.standard_normal((CLUSTERS, width), np.float32)
    sizes = shape.lognormal(0, 0.8, CLUSTERS)
    rows = random.standard_normal((count, width), np.float32)
    rows += centres[random.choice(CLUSTERS, count, p=sizes / sizes.sum())]
    if kind != "flat":
        rotation = np.linalg.qr(shape.standard_normal((width, width)))[0]
        rows = rows @ (rotation * (np.arange(width)[:, None] + 3.0) ** -0.7).astype(np.float32)
    if kind == "unit":
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    if kind == "bytes":
        rows = np.clip(20 + 40 * rows / rows[:100].std(), 0, 255).astype(np.uint8)
    np.save(path, rows)


@made(".npy")
def expression(path: Path, samples: int, genes: int) -> None:
    """Noisy measurements in which overlapping modules of genes follow hidden factors."""
    random = np.random.default_rng(9)
    loadings = random.normal(0, 1, (30, genes)) * (random.random((30, genes)) < 0.02)
    rows = random.standard_normal((samples, 30)) @ loadings + random.standard_normal((samples, genes))
    np.save(path, rows * random.lognormal(0, 0.2, genes))


@made(".npy")
def near_copies(path: Path, count: int, width: int) -> None:
    """Unit vectors, of which a fifth are copies of others, with cosines from 0.93 to 1."""
    random, rows = np.random.default_rng(21), np.load(points("unit", count, width, 0))
    copies = random.choice(count, count // 5, replace=False)
    noise = random.standard_normal((len(copies), width)) * random.uniform(0, 0.4, (len(copies), 1))
    rows[copies] = rows[random.integers(count, size=len(copies))] + noise / width**0.5
    np.save(path, rows / np.linalg.norm(rows, axis=1, keepdims=True))


@made(".npy")
def spectra(path: Path, count: int, width: int) -> None:
    """Wide rows in single precision: a hundred factors of falling strength, and noise."""
    random = np.random.default_rng(22)
    factors = random.standard_normal((count, 100), np.float32) / np.arange(1, 101, dtype=np.float32)
    rows = factors @ random.standard_normal((100, width), np.float32)
    rows += random.standard_normal((count, width), np.float32)
    np.save(path, rows)


@made(".npy")
def towns(path: Path, count: int) -> None:
    """Latitudes and longitudes, around forty cities on one continent."""
    random = np.random.default_rng(23)
    cities = random.uniform([36, -8], [60, 30], (40, 2))
    np.save(path, cities[random.integers(40, size=count)] + random.normal(0, 1.5, (count, 2)))


@made(".txt")
def populations(path: Path, count: int) -> None:
    """A log-normal weight on each line."""
    np.savetxt(path, 1 + np.random.default_rng(24).lognormal(7, 1.2, count), "%d")
