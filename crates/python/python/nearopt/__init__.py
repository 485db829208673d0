"""Set cover, sparse PCA, similarity search and subset selection, with answers that can be checked."""

from ._errors import Error, FileError, InfeasibleError, InputError, InternalError, Interrupted, Notice
from ._native import __version__

__all__ = [
    "Error",
    "FileError",
    "InfeasibleError",
    "InputError",
    "InternalError",
    "Interrupted",
    "Notice",
    "__version__",
]
