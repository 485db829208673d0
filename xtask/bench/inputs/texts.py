"""Documents whose words follow Zipf's law, with topics, shared footers and edited copies."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import scipy.io
import scipy.sparse as sp

from . import made

WORDS = 60_000
TOPICS = 20
# The commonest words are the same in every topic.
STOP_WORDS = 200
# The share of a document's words that its topic draws.
TOPICAL_SHARE = 0.12

Record = dict[str, Any]


@cache
def _spellings() -> np.ndarray:
    """Each word four times: plain, before a comma, before a full stop, and with a capital."""
    random = np.random.default_rng(1)
    letters = np.array(list("eeeeetttaaaooiinnsshhrrddllcumwfgypbvk" * 10 + "éü"))
    lengths = np.rint(1 + 0.6 * np.log(np.arange(WORDS) + 2) * random.uniform(0.6, 1.5, WORDS)).astype(int)
    pool = "".join(random.choice(letters, lengths.sum()))
    words = [pool[end - length : end] for end, length in zip(np.cumsum(lengths), lengths, strict=True)]
    return np.array(
        [words, [f"{w}," for w in words], [f"{w}." for w in words], [w.title() for w in words]], object
    )


@cache
def _zipf_table() -> np.ndarray:
    """Words in proportion to their frequency, so that one uniform draw picks one."""
    shares = np.cumsum(1 / (np.arange(WORDS) + 2.7) ** 1.05)
    return np.searchsorted(shares, np.linspace(0, shares[-1], 1 << 21, endpoint=False)).astype(np.int32)


def _draw(random: np.random.Generator, topics: np.ndarray) -> np.ndarray:
    """A word for each entry of `topics`."""
    words = random.choice(_zipf_table(), len(topics))
    topical = random.random(len(topics), np.float32) < TOPICAL_SHARE
    words[topical] = STOP_WORDS + (words[topical] * 7 + topics[topical] * 331) % (WORDS - STOP_WORDS)
    return words


def _bags(random: np.random.Generator, count: int, length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each document's topic and end, and the words of all. Lengths are log-normal around `length`."""
    lengths = 8 + (length * random.lognormal(-0.25, 0.7, count)).astype(int)
    topics = random.integers(TOPICS, size=count, dtype=np.int32)
    return topics, np.cumsum(lengths), _draw(random, np.repeat(topics, lengths))


def _spelled(random: np.random.Generator, words: np.ndarray) -> np.ndarray:
    forms = np.array([0] * 17 + [1, 2], np.int8)[random.integers(19, size=len(words), dtype=np.int8)]
    forms[1:][forms[:-1] == 2] = 3
    return _spellings()[forms, words]


def _fresh(random: np.random.Generator, count: int, length: int) -> list[Record]:
    topics, ends, words = _bags(random, count, length)
    texts = (" ".join(part.tolist()) for part in np.split(_spelled(random, words), ends[:-1]))
    return [{"id": str(i), "topic": int(topics[i]), "text": text} for i, text in enumerate(texts)]


def _edited(random: np.random.Generator, text: str, rate: float) -> str:
    words = text.split(" ")
    for place in random.integers(len(words), size=random.binomial(len(words), rate)):
        words[place] = _spellings()[0, random.integers(WORDS)]
    return " ".join(words)


def _write(path: Path, records: Iterable[Record]) -> None:
    path.write_bytes(b"".join(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records))


def read(path: Path) -> list[Record]:
    """The records of a JSON Lines file."""
    with path.open("rb") as lines:
        return [orjson.loads(line) for line in lines]


def read_texts(path: Path) -> list[str]:
    """Their texts."""
    return [record["text"] for record in read(path)]


@made(".jsonl")
def articles(path: Path, count: int, length: int) -> None:
    """Unrelated documents, each with its `topic`."""
    _write(path, _fresh(np.random.default_rng(2), count, length))


@made(".jsonl")
def crawl(path: Path, count: int, length: int, footer: int) -> None:
    """Pages that end on their site's footer. A fifth are copies, with similarities from 0.6 to 1."""
    random = np.random.default_rng(3)
    records, footers = _fresh(random, count, length), _fresh(random, 200, footer)
    sites = random.zipf(1.3, count) % len(footers)
    for i, record in enumerate(records):
        if i > 0 and random.random() < 0.2:
            record["text"] = _edited(random, records[random.integers(i)]["text"], 0.05 * random.random() ** 2)
        else:
            record["text"] += "\n\n" + footers[sites[i]]["text"]
    _write(path, records)


@made(".jsonl")
def revisions(path: Path, originals: Path, count: int) -> None:
    """Edited copies of documents in `originals`."""
    random, texts = np.random.default_rng(4), read_texts(originals)
    edited = (
        _edited(random, texts[i], 0.04 * random.random()) for i in random.integers(len(texts), size=count)
    )
    _write(path, ({"id": str(i), "text": text} for i, text in enumerate(edited)))


@made(".jsonl")
def forms(path: Path, count: int) -> None:
    """One letter of 300 words, with 20 fields of four values each. Most pairs are 0.6 alike."""
    random = np.random.default_rng(26)
    words = np.tile(random.integers(WORDS - 4, size=300), (count, 1))
    words[:, 7::15] += random.integers(4, size=(count, 20))
    _write(
        path, ({"id": str(i), "text": " ".join(row)} for i, row in enumerate(_spellings()[0, words].tolist()))
    )


@made(".jsonl")
def questions(path: Path, corpus: Path, count: int) -> None:
    """Test items of some 40 words. One in ten is the start of a document in `corpus`."""
    random, texts = np.random.default_rng(27), read_texts(corpus)
    records = _fresh(random, count, 40)
    for record in records[::10]:
        record["text"] = " ".join(texts[random.integers(len(texts))].split()[:40])
    _write(path, records)


@made(".jsonl")
def essays(path: Path, sources: Path, count: int) -> None:
    """Essays, numbered on from the sources. Every second has a lightly edited passage of its `source`."""
    random, texts = np.random.default_rng(5), read_texts(sources)
    records = _fresh(random, count, 2000)
    for i, record in enumerate(records):
        record["id"] = str(len(texts) + i)
        if i % 2 == 0:
            record["source"] = int(random.integers(len(texts)))
            words, own = texts[record["source"]].split(" "), record["text"].split(" ")
            start = random.integers(max(1, len(words) - 120))
            own.insert(random.integers(len(own)), _edited(random, " ".join(words[start : start + 120]), 0.04))
            record["text"] = " ".join(own)
    _write(path, records)


@made(".mtx")
def counts(path: Path, count: int, length: int) -> None:
    """Word counts, with a row for each document and no stop words."""
    _, ends, words = _bags(np.random.default_rng(6), count, length)
    matrix = sp.csr_array((np.ones(len(words), np.int32), words, np.append(0, ends)), shape=(count, WORDS))
    matrix.sum_duplicates()
    scipy.io.mmwrite(path, matrix[:, STOP_WORDS:])


@made(".npy")
def tokens(path: Path, count: int, length: int) -> None:
    """A row of random 52-bit tokens for each set. Every reader takes those as doubles, without loss."""
    np.save(path, np.random.default_rng(20).integers(1 << 52, size=(count, length)).astype(float))
