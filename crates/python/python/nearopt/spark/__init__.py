"""`dedup`, `decontaminate` and `select` on Spark DataFrames. The driver and every executor need `nearopt[spark]`."""

try:
    from ._decontaminate import Decontamination, decontaminate
    from ._dedup import Deduplication, dedup
    from ._select import Selection, select
except ModuleNotFoundError as missing:
    missing.add_note('nearopt.spark needs: pip install "nearopt[spark]"')
    raise

__all__ = ["Decontamination", "Deduplication", "Selection", "decontaminate", "dedup", "select"]
