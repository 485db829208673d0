"""Fills `corpus/` from the fixtures. Takes the path of a `nearopt` binary, which makes the reports."""

import bz2
import gzip
import hashlib
import json
import lzma
import random
import sqlite3
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent.parent / "fixtures"
SEPARATOR = b"\x1e|\x1e"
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
MPS = (
    b"NAME m\nROWS\n N cost\n G one\n E two\nCOLUMNS\n m 'MARKER' 'INTORG'\n a cost 2 one 1\n b one 1 two 1\n"
    b" m 'MARKER' 'INTEND'\nRHS\n rhs one 1 two 1\nBOUNDS\n BV bnd a\n UP bnd b 1\nENDATA\n"
)
LCOV = b"TN:a\nSF:x.c\nDA:1,2\nBRDA:1,0,1,3\nend_of_record\nTN:b\nSF:x.c\nDA:2,1\nend_of_record\n"
JUNIT = b'<testsuite><testcase classname="c.d" name="a" time="1.5"/><testcase name="b" time="0"/></testsuite>'
GMT = b"first\thttp://a\tg1\tg2\nsecond\tna\tg2\tg3\tg4\n"
TEN_X = [
    b"%%MatrixMarket matrix coordinate integer general\n3 2 3\n1 1 4\n2 2 1\n3 1 2\n",
    b"E1\tA\tGene Expression\nE2\tA\tGene Expression\nE3\tB\tAntibody Capture\n",
    b"AAC-1\nAAG-1\n",
]
HTML = (
    b"<head><meta charset=utf-8><style>.a{display:none}</style></head><p class=a>one<br>t&eacute;"
    b'<span style="color:white">two</span><blockquote>three</blockquote><table><td>four</table><!-- -->'
)
NESTED = b'{"id": 1, "text": "a", "m": [{"c": "b"}, {"c": {"d": "e\\u00e9"}}]}'
# Commands whose reports hold each kind of proof, by the kind of input.
PROVING = {
    "sets": ["cover", "cover --times 2", "cover --share 0.8", "cover --budget 3", "cover --partition"],
    "graph": ["cover --format vertex-cover", "cover --format dominating-set", "cut", "cut --directed"],
    "sparse": ["cover --format vertex-cover", "cover --format dominating-set --method exact", "cut"],
    "table": [
        "cover --radius 5",
        "pca -k 3",
        "pca -k 3,2 --deflation joint",
        "pca -k 3 --curve --scale",
        "pca -k 3 --method sdp-round",
        "select -k 3 --weight-column 1",
        "select -k 3 --penalty-column 1 --metric euclidean",
        "select -k 3 --metric haversine --columns 1,2",
        "select -k 3 --method fast",
        "select -k 3 --method stream",
        "select -k 3 --objective log-det",
        "select -k 3 --objective saturated-coverage",
    ],
}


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
        "arrays": ["**/*.mtx", "**/*.np?", "**/*.xlsx"],
        "parquet": ["saved/records/*.parquet"],
        "documents": ["dedup/*/*.*", "saved/documents/*.?sv", "saved/documents/*.jsonl"],
        "extract": ["**/*.pdf", "**/*.docx", "**/*.odt"],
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


def add_texts() -> None:
    for text in [MPS, LCOV, GMT]:
        add("cover", 0, text)
    add("cover", 0, LCOV, JUNIT)
    add("cover", 14, GMT)
    add("cover", 18, LCOV, b"one\ntwo\n")
    add("cover", 0, small_database(FIXTURES / "cover/pytest/.coverage"), *read("cover/pytest/junit.xml"))
    add("arrays", 5, *TEN_X)
    for text in [b"1 1:2 3:4\n0 2:1\n", b"2 2\na 1 2\nb 3 4\n", b'[{"a": 1, "b": [2]}, {"a": 3, "b": [4]}]']:
        add("arrays", 0, text)
    add("extract", 4, HTML)
    for choices in [11, 23]:
        add("extract", choices, b"one", read("plagiarism/**/office.odt")[0], HTML)
    add("extract", 6, (FIXTURES.parent / "docs/examples/class.zip").read_bytes())
    for choices in [5, 10, 35]:
        add("documents", choices, NESTED + b"\n" + NESTED)
        add("documents", choices, b"[" + NESTED + b"," + NESTED + b"]")
    for module in [gzip, lzma, bz2]:
        add("compressed", None, module.compress(MPS) + module.compress(LCOV))


def small_database(path: Path) -> bytes:
    """With small pages, so that most mutations meet a record."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy")
        copy.write_bytes(path.read_bytes())
        sqlite3.connect(copy).executescript("PRAGMA page_size = 512; VACUUM").close()
        return copy.read_bytes()


def add_parts() -> None:
    for path in FIXTURES.glob("**/*.xlsx"):
        with zipfile.ZipFile(path) as archive:
            names = ["workbook.xml", "worksheets/sheet1.xml", "sharedStrings.xml", "styles.xml"]
            book, *rest = (
                archive.read(f"xl/{name}") if f"xl/{name}" in archive.namelist() else b"" for name in names
            )
            add("arrays", 4, book, b'<Relationship Id="rId1" Target="s.xml"/>', *rest)
    for path in FIXTURES.glob("**/*.odt"):
        with zipfile.ZipFile(path) as archive:
            add("extract", 3, *map(archive.read, ["mimetype", "content.xml"]))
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

    for path in FIXTURES.glob("verify/*/case.json"):
        add(
            "verify",
            None,
            *((path.parent / name).read_bytes() for name in json.loads(path.read_text())["command"][1:]),
        )


def add_proofs(binary: Path) -> None:
    rng = random.Random(1)

    def lines(count: int, width: int, most: int, start: str = "", gap: str = " ") -> str:
        return "".join(
            start + gap.join(map(str, rng.sample(range(1, most + 1), width))) + "\n" for _ in range(count)
        )

    for size in [8, 12, 18, 26, 40, 60]:
        inputs = {
            "sets": "".join(f"s{name}: {lines(1, size // 6 + 2, size)}" for name in range(size)),
            "graph": f"p edge {size} {3 * size}\n" + lines(3 * size, 2, size, "e "),
            "sparse": f"p edge {size} {3 * size // 2}\n" + lines(3 * size // 2, 2, size, "e "),
            "table": lines(size // 2 + 2, 7, 9, gap=","),
        }
        for kind, text in inputs.items():
            for command in PROVING[kind]:
                words = [binary, *command.split(), "-", "--json", "--threads=1"]
                run = subprocess.run(words, input=text.encode(), capture_output=True, check=False)
                if run.returncode == 0:
                    add(
                        "verify",
                        None,
                        json.dumps(json.loads(run.stdout), separators=(",", ":")).encode(),
                        text.encode(),
                    )


def bodies(index: bytes) -> list[bytes]:
    """That of an index of version 2, and of each entry of its journal."""
    if not index:
        return []
    size = int.from_bytes(index[24:32], "little")
    return [index[:size], *bodies(index[size + -(-size // 4096) * 8 + 8 :])]


def add_journals(binary: Path) -> None:
    """Only a large index gets a journal, so its entries are moved to small ones."""
    rng = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:

        def index(command: str, rows: int = 0) -> list[bytes]:
            vectors = (struct.pack("<i32f", 32, *(rng.random() for _ in range(32))) for _ in range(rows))
            Path(folder, "x.fvecs").write_bytes(b"".join(vectors))
            subprocess.run([binary, "index", *command.split()], cwd=folder, capture_output=True, check=True)
            return bodies(Path(folder, "x.idx").read_bytes())

        for options, rows in [("l2", 9000), ("dot --values f16", 18_000), ("cosine --values i8", 36_000)]:
            build = f"build x.fvecs -o x.idx --metric {options} --method"
            index(f"{build} exact", rows)
            index("add x.idx x.fvecs", 2)
            entries = index("remove x.idx 1")[1:]
            for method in ["exact", "auto"] + ["tables"] * (options == "l2"):
                body = index(f"{build} {method}", 12)[0]
                for choices in [0, 3, 4, 6]:
                    add("index", choices, body, *entries)


if __name__ == "__main__":
    add_files()
    add_texts()
    add_parts()
    add_reports(Path(sys.argv[1]).resolve())
    add_proofs(Path(sys.argv[1]).resolve())
    add_journals(Path(sys.argv[1]).resolve())
