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
    """
    shape, random = np.random.default_rng(7), np.random.default_rng([8, draw])
    centres = shape.standard_normal((CLUSTERS, width), np.float32)
    sizes = shape.lognormal(0, 0.8, CLUSTERS)
    rows = random.standard_normal((count, width), np.float32)
    rows += centres[random.choice(CLUSTERS, count, p=sizes / sizes.sum())]
    if kind != "flat":
        rotation = np.linalg.qr(shape.standard_normal((width, width)))[0]
        rows = rows @ (rotation * (np.arange(width)[:, None] + 3.0) ** -0.7).astype(np.float32)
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
