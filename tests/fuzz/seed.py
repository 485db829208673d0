"""Fills `corpus/` from the fixtures. Takes the path of a `nearopt` binary, which makes the reports."""

import hashlib
import json
import subprocess
import sys
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent.parent / "fixtures"
SEPARATOR = b"\x1e"
SPARSE_ARRAYS = [["indices", "indptr"], ["row", "col"], ["coords"]]
PAGE = b"q 1 0 0 1 0 0 cm BT /F 12 Tf 14 TL 50 700 Td [(o) 20 (ne)] TJ (two) ' ET Q /X Do"
FONTS = [
    b"<</Type/Font/Subtype/Type3/FontMatrix[0.1 0 0 0.1 0 0]/FirstChar 1/LastChar 2/Widths[5 6]"
    b"/Encoding<</Differences[1/a/b]>>>>",
    b"<</Type/Font/Subtype/Type0/BaseFont/A/Encoding/Identity-H/ToUnicode 5 0 R"
    b"/DescendantFonts[<</FontDescriptor<<>>/DW 1.5/W[1 3 500 4[600]]>>]>>",
]
LETTERS = (
    b"1 begincodespacerange <0000> <FFFF> endcodespacerange 1 beginbfrange <0001> <0003> <0061> endbfrange"
)


def add(target: str, choices: int | None, *files: bytes) -> None:
    """One input: the byte that chooses the options, if the target has any, and then the files."""
    seed = (b"" if choices is None else bytes([choices])) + SEPARATOR.join(files)
    folder = HERE / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def read(*patterns: str) -> list[bytes]:
    paths = [path for pattern in patterns for path in FIXTURES.glob(pattern)]
    return [path.read_bytes() for path in paths if path.is_file() and path.name != "case.json"]


def add_files() -> None:
    for target, patterns in {
        "cover": ["cover/*/*", "saved/pattern/*.mtx"],
        "graph": ["cut/*/*", "cover/*/graph.*", "saved/symmetric/*.mtx"],
        "delimited": ["pca/*/*.csv", "select/*/*.csv", "saved/*/*.?sv", "saved/*/*.txt"],
        "arrays": ["**/*.mtx", "**/*.np?"],
        "parquet": ["saved/records/*.parquet"],
        "documents": ["dedup/*/*.*", "saved/documents/*.?sv", "saved/documents/*.jsonl"],
        "extract": ["**/*.pdf", "**/*.docx"],
    }.items():
        for file in read(*patterns):
            add(target, 0, file)
    for file in read("saved/documents/*.parquet"):
        add("parquet", 1, file)
    for file in read("submodular/*/*.json"):
        add("function", None, file)
    for file in read("**/*.idx"):
        for choices in [0, 3, 4]:
            add("index", choices, file[: int.from_bytes(file[24:32], "little")])
    add("cover", 0, *read("cover/test-suite-by-time/*.txt", "cover/test-suite-by-time/*.csv"))
    for choices in [0, 72, 144]:
        add("delimited", choices, b"x,y\n1,2\n3,4\n", b"x,y\n5,6\n" if choices == 144 else b"cost\n1,5\n2\n")


def add_parts() -> None:
    for path in FIXTURES.glob("saved/records/*.npz"):
        with zipfile.ZipFile(path) as archive:
            for choices, arrays in enumerate(SPARSE_ARRAYS, 1):
                names = [f"{name}.npy" for name in ["format", "shape", "data", *arrays]]
                if set(names) <= set(archive.namelist()):
                    add("arrays", choices, *map(archive.read, names))
    for path in FIXTURES.glob("**/*.docx"):
        with zipfile.ZipFile(path) as archive:
            add("extract", 1, archive.read("word/document.xml"))
    add("extract", 2, PAGE, b"BT /F 9 Tf (form) Tj ET")
    for font in FONTS:
        add("extract", 2, b"BT /F 9 Tf <00010002> Tj ET", LETTERS, font)


def add_reports(binary: Path) -> None:
    for path in FIXTURES.glob("*/*/case.json"):
        command = json.loads(path.read_text())["command"]
        if command[0] in ["cover", "cut", "pca", "select", "submodular"] and not {
            "-o",
            "--scores",
            "--plot",
        } & set(command):
            run = subprocess.run(
                [binary, *command, "--json"], cwd=path.parent, capture_output=True, check=False
            )
            inputs = [path.parent / word for word in command if (path.parent / word).is_file()]
            if run.returncode == 0:
                add("verify", None, run.stdout, inputs[0].read_bytes())


if __name__ == "__main__":
    add_files()
    add_parts()
    add_reports(Path(sys.argv[1]).resolve())
