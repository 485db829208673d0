"""The keywords, and the options that messages name, are held to the declarations in Rust, which the help shows."""

import inspect
import re
import subprocess
from typing import Literal, Union, get_args, get_origin, get_type_hints

import pytest

import nearopt

CALLS = {
    "cover": nearopt.set_cover,
    "cut": nearopt.max_cut,
    "index build": nearopt.Index.__init__,
    "index query": nearopt.Index.query,
    "submodular check": nearopt.check_submodular,
    **{
        name: getattr(nearopt, name)
        for name in ("decontaminate", "dedup", "pca", "plagiarism", "select", "topics")
    },
    **{f"submodular {name}": getattr(nearopt, name) for name in ("lovasz", "maximize", "minimize")},
}


def flags(binary, command):
    """The help of each flag, by its name as a keyword."""
    text = subprocess.run([binary, *command.split(), "--help"], capture_output=True, text=True).stdout
    entries = re.findall(r"^ {2,6}(?:-\w, )?--?([\w-]+)(.*(?:\n {7,}.*)*)", text, re.MULTILINE)
    return {name.replace("-", "_"): " ".join(help_.split()) for name, help_ in entries}


def keywords(call):
    hints = get_type_hints(call)
    rest = hints.pop("layout", None) or hints.pop("options", None)
    return hints | (get_type_hints(get_args(rest)[0]) if rest else {})


@pytest.mark.parametrize("command", CALLS)
def test_variants_and_defaults_are_the_declared_ones(binary, command):
    declared, parameters = flags(binary, command), inspect.signature(CALLS[command]).parameters
    assert "seed" in declared
    for name, hint in keywords(CALLS[command]).items():
        if get_origin(literal := get_args(hint)[0] if get_origin(hint) is Union else hint) is Literal:
            assert f"[possible values: {', '.join(get_args(literal))}]" in declared[name]
        default = parameters[name].default if name in parameters else None
        if type(default) in (str, int, float):
            assert f"[default: {default}]" in declared[name]


def test_messages_name_real_options(binary, root):
    source = "".join(path.read_text() for path in root.glob("crates/*/src/**/*.rs"))
    templates = "".join(re.findall(r'message!\(\s*"(.*)', source))
    named = set(re.findall(r"<(\w+)(?:=[\w-]+)?>", templates))
    assert {"header", "k"} <= named <= {flag for command in CALLS for flag in flags(binary, command)}
    # Python has no keyword for these two, but a result's `to_json` and the function `hitting_set`.
    assert named - {word for call in CALLS.values() for word in keywords(call)} == {"json", "hitting_set"}


def test_a_message_has_keywords_and_leaves_the_users_text(tmp_path):
    (path := tmp_path / "sets.csv").write_text("--who,<k>\nA,x\nB,x\n")
    with pytest.raises(nearopt.FileError, match=r'"--who" and "<k>" .* give header=True or header=False'):
        nearopt.set_cover(path)
