"""Set cover, sparse PCA, similarity search and subset selection, with answers that can be checked.

>>> tests = {"login": {"a", "b"}, "logout": {"b", "c"}, "session": {"a", "b", "c"}}
>>> set_cover(tests)
Cover(selected=['session'], value=1.0, bound=1.0, gap=0.0, status='optimal')
"""

from typing import TYPE_CHECKING

from ._cover import Cover, hitting_set, set_cover
from ._cut import Cut, max_cut
from ._decontaminate import Decontamination, decontaminate
from ._dedup import Deduplication, dedup
from ._errors import (
    Error,
    FileError,
    InfeasibleError,
    InputError,
    InternalError,
    Interrupted,
    Notice,
    UnprovedError,
    VerificationError,
)
from ._functions import Check, Extension, Optimum, check_submodular, lovasz, maximize, minimize
from ._index import Description, Index, Neighbours
from ._minhash import MinHash, MinHashes
from ._native import __version__
from ._pca import Components, Topics, pca, topics
from ._plagiarism import Overlap, plagiarism
from ._result import Answer, Record, Result
from ._select import Selection, select
from ._verify import Verdict, verify

# `SparsePCA` is left out, so that `import *` does not need scikit-learn.
__all__ = [
    "Answer",
    "Check",
    "Components",
    "Cover",
    "Cut",
    "Decontamination",
    "Deduplication",
    "Description",
    "Error",
    "Extension",
    "FileError",
    "Index",
    "InfeasibleError",
    "InputError",
    "InternalError",
    "Interrupted",
    "MinHash",
    "MinHashes",
    "Neighbours",
    "Notice",
    "Optimum",
    "Overlap",
    "Record",
    "Result",
    "Selection",
    "Topics",
    "UnprovedError",
    "Verdict",
    "VerificationError",
    "__version__",
    "check_submodular",
    "decontaminate",
    "dedup",
    "hitting_set",
    "lovasz",
    "max_cut",
    "maximize",
    "minimize",
    "pca",
    "plagiarism",
    "select",
    "set_cover",
    "topics",
    "verify",
]

if TYPE_CHECKING:
    from ._sklearn import SparsePCA as SparsePCA
else:

    def __getattr__(name: str) -> type:
        # Importing scikit-learn takes many times as long as all the rest.
        if name != "SparsePCA":
            raise AttributeError(f"module 'nearopt' has no attribute {name!r}")
        from ._sklearn import SparsePCA

        return SparsePCA
