"""The areas. Each gives its tasks, and those for the public files that it knows by their names.

A contestant imports its library itself. It runs in a process of its own, and some peers cannot share one:
OR-Tools and highspy each bring a HiGHS.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ..case import Task
from . import cover, cut, dedup, functions, index, pca, plagiarism, selection, verify

AREAS: dict[str, Callable[[Sequence[Path]], Iterator[Task]]] = {
    "cover": cover.tasks,
    "pca": pca.tasks,
    "dedup": dedup.tasks,
    "index": index.tasks,
    "plagiarism": plagiarism.tasks,
    "select": selection.tasks,
    "cut": cut.tasks,
    "submodular": functions.tasks,
    "verify": verify.tasks,
}
