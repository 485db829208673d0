"""The options, and the loop over areas, tasks and sizes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from . import inputs, tables
from .areas import AREAS
from .case import SCALES, Task
from .contest import INTERFACES, Contest, Row

EXAMPLE = "example: cargo xtask bench --area cut select --size large --markdown docs/benchmarks.md"


def parse() -> argparse.Namespace:
    """The command line."""
    parser = argparse.ArgumentParser(
        "cargo xtask bench", description="Time nearopt beside its peers.", epilog=EXAMPLE
    )
    add = parser.add_argument
    add("--area", nargs="*", choices=AREAS, default=list(AREAS), help="only these areas")
    add("--task", nargs="+", default=[""], metavar="TEXT", help="only tasks whose name has one of these")
    add(
        "--size", nargs="+", choices=[*SCALES, "public"], default=[*SCALES, "public"], help="only these sizes"
    )
    add(
        "--interface",
        nargs="*",
        choices=INTERFACES,
        default=INTERFACES,
        help="only these ways to run nearopt",
    )
    add("--no-peers", action="store_true", help="time nearopt alone")
    add("--public", type=Path, metavar="FOLDER", help="also run the instances in this folder")
    add("--spark", action="store_true", help="also compare nearopt.spark with MLlib, which needs Java")
    add("--threads", type=int, default=1, help="for nearopt and the peers alike (default: 1)")
    add("--cap", type=float, default=15, metavar="SECONDS", help="stop any run after this long (default: 15)")
    add("--markdown", type=Path, metavar="FILE", help="replace the tables of the areas that ran in this file")
    add("--json", type=Path, metavar="FILE", help="write every measurement here")
    add(
        "--inputs",
        type=Path,
        required=True,
        metavar="FOLDER",
        help="where generated inputs are kept between runs",
    )
    add("--binary", type=Path, required=True, help="the nearopt to time")
    add("--runner", type=Path, required=True, help="the program that calls the crates")
    options = parser.parse_args()
    if options.public and not options.public.is_dir():
        parser.error(f"{options.public} is no folder")
    return options


def equalise(threads: int) -> None:
    """Gives every library in the child processes the same threads, and its best kernels."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[name] = str(threads)
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "NEAROPT_SIMD"):
        os.environ.pop(name, None)


def run_case(area: str, task: Task, size: str, options: argparse.Namespace) -> Row:
    """A public file that is not what its name suggests fails alone."""
    start = time.perf_counter()
    try:
        case = task.case(SCALES.get(size, 1))
    except (OSError, KeyError, ValueError, IndexError) as error:
        return Row(area, task.name, size, "unreadable", False, failures=[f"input: {error!r}"])
    row = Row(area, task.name, size, case.input, case.race)
    Contest(case, row, options).run()
    print(f"{time.perf_counter() - start:5.1f} s  {area}: {task.name}, {case.input}", file=sys.stderr)
    return row


def run_area(area: str, options: argparse.Namespace) -> Iterator[Row]:
    """Measures the area's cases that the options ask for."""
    files = sorted(path for path in options.public.rglob("*") if path.is_file()) if options.public else []
    for task in AREAS[area](files):
        if any(text in task.name for text in options.task):
            yield from (run_case(area, task, size, options) for size in task.sizes if size in options.size)


def main() -> int:
    """Exits with 1 if anything failed or gave a wrong answer."""
    options = parse()
    equalise(options.threads)
    options.inputs.mkdir(parents=True, exist_ok=True)
    rows: list[Row] = []
    sections = {}
    for area in options.area:
        with tempfile.TemporaryDirectory(dir=options.inputs) as scratch:
            inputs.use(options.inputs, Path(scratch))
            found = list(run_area(area, options))
        if found:
            rows += found
            sections[area] = tables.of_area(found)
            print(f"\n## {area}\n\n{sections[area]}\n", flush=True)
    print(tables.worst(rows))
    if sections.keys() == AREAS.keys():
        sections["worst"] = tables.worst(rows)
    if options.markdown:
        tables.update(options.markdown, sections)
    if options.json:
        options.json.write_text(json.dumps([asdict(row) for row in rows], indent=1))
    failures = [f"{row.area}: {row.task}, {row.input}: {failure}" for row in rows for failure in row.failures]
    for script in sorted(Path(__file__).parent.glob("spark*.py")) if options.spark else []:
        if subprocess.call([sys.executable, "-P", script]) != 0:
            failures.append(script.name)
    for failure in failures:
        print(f"FAILED {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
