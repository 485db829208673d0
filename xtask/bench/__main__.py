"""The options, and the loop over areas, tasks and sizes."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from . import inputs, tables
from .areas import AREAS
from .case import SCALES, Task
from .contest import INTERFACES, Contest, Row

EXAMPLE = "example: cargo xtask bench --area cut select --size large"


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
    add("--cap", type=float, default=20, metavar="SECONDS", help="stop any run after this long (default: 20)")
    add("--markdown", type=Path, nargs="+", default=[], metavar="FILE", help="rewrite the tables in these")
    add("--json", type=Path, metavar="FILE", help="keep every measurement here; cases that do not run stay")
    add("--label", metavar="TEXT", help="what the tables call this build (default: its version)")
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
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)


def machine(options: argparse.Namespace) -> str:
    """The build and the processor, in a sentence."""
    processor = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", processor)
    widest = "AVX-512" if "avx512bw" in processor else "AVX2" if "avx2" in processor else "no AVX2"
    build = options.label or subprocess.check_output([options.binary, "--version"], text=True).strip()
    threads = "one thread" if options.threads == 1 else f"{options.threads} threads"
    where = f"{name[1] if name else 'processor'} with {os.environ.get('NEAROPT_SIMD', widest)}"
    return f"Measured with {build}, on {threads} of an {where}."


def run_case(area: str, task: Task, size: str, options: argparse.Namespace) -> Row:
    """Whatever goes wrong in a case, it fails alone."""
    start, row = time.perf_counter(), Row(area, task.name, size, task.headline)
    try:
        case = task.case(SCALES.get(size, 1))
        row.input, row.race = case.input, case.race
        Contest(case, row, options).run()
    except Exception as error:
        row.failures.append(repr(error))
    seconds = time.perf_counter() - start
    print(f"{seconds:5.1f} s  {area}: {task.name}, {row.input}", *row.failures, sep="; ", file=sys.stderr)
    return row


def run_all(tasks: Mapping[str, Sequence[Task]], options: argparse.Namespace) -> Iterator[Row]:
    """Measures the cases that the options ask for."""
    for area in options.area:
        with tempfile.TemporaryDirectory(dir=options.inputs) as scratch:
            inputs.use(options.inputs, Path(scratch))
            for task in tasks[area]:
                sizes = [size for size in task.sizes if size in options.size]
                if any(text in task.name for text in options.task):
                    yield from (run_case(area, task, size, options) for size in sizes)


def main() -> int:
    """Exits with 1 if anything failed or gave a wrong answer."""
    options = parse()
    equalise(options.threads)
    options.inputs.mkdir(parents=True, exist_ok=True)
    files = sorted(path for path in options.public.rglob("*") if path.is_file()) if options.public else []
    tasks = {area: list(tasks_of(files)) for area, tasks_of in AREAS.items()}
    saved = json.loads(options.json.read_bytes()) if options.json and options.json.exists() else []
    rows, failures = {(row.area, row.task, row.size): row for row in map(Row.of, saved)}, []
    for row in run_all(tasks, options):
        rows[row.area, row.task, row.size] = row
        failures += [f"{row.area}: {row.task}, {row.input}: {failure}" for failure in row.failures]
        if options.json:
            options.json.write_text(json.dumps(list(map(asdict, rows.values())), indent=1))
    cases = ((area, task.name, size) for area in tasks for task in tasks[area] for size in task.sizes)
    sections = tables.sections([rows[case] for case in cases if case in rows], machine(options))
    print(*(f"## {area}\n\n{sections[area]}\n" for area in options.area if area in sections), sep="\n")
    for path in options.markdown if rows else []:
        tables.update(path, sections)
    for script in sorted(Path(__file__).parent.glob("spark*.py")) if options.spark else []:
        if subprocess.call([sys.executable, "-P", script]) != 0:
            failures.append(script.name)
    for failure in failures:
        print(f"FAILED {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
