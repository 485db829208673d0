"""What the tests share. `NEAROPT` names the command line that the package is compared with."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[3]


def pytest_addoption(parser):
    parser.addoption("--spark", action="store_true", help="also run the tests that start a Spark cluster")


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name == "spark" and not config.getoption("--spark") else None


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def binary():
    return os.path.abspath(os.environ.get("NEAROPT", ROOT / "target/debug/nearopt"))


@pytest.fixture(scope="session")
def cli(binary):
    """Runs `nearopt ARGUMENTS --json`, which must succeed, and gives its report."""

    def run(*arguments):
        done = subprocess.run([binary, *map(str, arguments), "--json"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture
def prose(rng):
    """Makes a text of so many words, which shares no run of five with another."""
    return lambda words: " ".join(f"w{word}" for word in rng.integers(5000, size=words))


@pytest.fixture
def corpus(prose, rng):
    """300 texts, of which every third is an earlier one with a word more."""
    texts = []
    for place in range(300):
        texts.append(f"{texts[rng.integers(place)]} é{place}" if place % 3 == 2 else prose(80))
    return texts
