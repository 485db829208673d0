"""The examples in the manual, in the READMEs and in the package's docstring."""

import doctest
import re
import shutil

import pytest

import nearopt


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "crates/python/README.md"])
def test_a_pages_examples(root, tmp_path, monkeypatch, page):
    monkeypatch.chdir(shutil.copytree(root / "docs/examples", tmp_path / "examples"))
    blocks = re.findall(r"^```(pycon|python)\n(.*?)^```", (root / page).read_text("utf-8"), re.S | re.M)
    assert blocks
    names, runner = {}, doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        else:
            session = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
            runner.run(session, clear_globs=False)
            names = session.globs
    assert runner.failures == 0


def test_the_packages_docstring():
    assert doctest.testmod(nearopt, verbose=False) == (0, 2)
