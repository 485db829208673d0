"""Checking a report."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, ClassVar, TypedDict, Unpack

from . import _native
from ._arguments import FilePath, column_names, existing, is_path, known_options
from ._cover import Instance
from ._cut import network
from ._errors import InputError, UnprovedError
from ._functions import Function
from ._result import Result
from ._select import SIDES, pool
from ._tables import table


class Further(TypedDict, total=False):
    """The data beside the main input that a call was given in memory. A report does not hold it."""

    costs: Any
    demands: Any
    elements: Any
    groups: Any
    target: Any
    weights: Any
    penalties: Any
    items: Any


_FURTHER = {
    "cover": {"costs", "demands", "elements", "weights"},
    "pca": set(),
    "select": {*SIDES.values(), "target"},
    "cut": set(),
    "submodular": {"items"},
}


class Verdict(Result):
    """What was checked in a report that holds."""

    _shown: ClassVar[tuple[str, ...]] = ("checked", "value", "certified_bound", "statement", "not_checked")

    checked: str
    #: The problem that was checked, with every option that changes it.
    problem: str
    value: float
    certified_bound: float
    #: Claims about the bound that the certificate neither shows nor contradicts. With any, `verify` raises.
    not_shown: list[str]
    #: Remarks and assumptions.
    not_checked: list[str]


def verify(
    report: Result | Mapping[str, Any] | FilePath,
    data: Any,
    *,
    threads: int | None = None,
    **further: Unpack[Further],
) -> Verdict:
    """Checks an optimiser's answer and bound against its data, with no solver code.

    `report` is a result, its `to_dict` or `to_json`, or the path of a saved one. `data`, and any `costs`,
    `demands`, `elements`, `groups`, `weights`, `penalties`, `target` or `items`, are as the call took them. A false
    claim raises `VerificationError`, and a bound that the certificate does not show its subclass `UnprovedError`.
    """
    saved = Result(_native_report(report))
    call = _native.Call(threads, encoding=str(saved._field("encoding", "utf-8")))
    given, command = known_options(further, Further.__optional_keys__), saved._field("command")
    if is_path(data) and not given:
        return _verified(_native.verify(call, saved._report, None, existing(data)))
    if not isinstance(command, str) or command not in _FURTHER:
        raise InputError(f"a report of {command!r} has no certificate to check")
    for name in given.keys() - _FURTHER[command]:
        raise InputError(f"a report of {command} takes no {name}")
    return _verified(_native.verify(call, saved._report, command, _problem(call, saved, data, given)))


def _verified(report: _native.Report) -> Verdict:
    verdict = Verdict(report)
    if verdict.not_shown:
        raise UnprovedError(f"not shown: {'; '.join(verdict.not_shown)}", verdict)
    return verdict


def _native_report(report: Result | Mapping[str, Any] | FilePath) -> _native.Report:
    if isinstance(report, Result):
        return report._report
    if isinstance(report, Mapping):
        return _native.Report(json.dumps(dict(report)).encode(), "", [])
    if isinstance(report, str) and report.lstrip().startswith("{"):
        return _native.Report(report.encode(), "", [])
    return _native.Report.read(existing(report))


def _problem(call: _native.Call, saved: Result, data: Any, given: dict[str, Any]) -> Any:
    """The data as the report's command takes it."""
    field = saved._field
    match field("command"):
        case "cover":
            layout = {name: field(name) if is_path(data) else None for name in ("format", "header")}
            layout["hitting_set"] = field("problem") == "hitting-set"
            instance = Instance(call, data, layout, given.get("elements"), _sites(field("sites"), data))
            instance.add(given.get("costs"), given.get("demands"), given.get("weights"))
            return instance.native
        case "pca":
            return table(data, _layout(field("reading"), data))
        case "select":
            tables = dict.fromkeys(SIDES, data) | {"weight": given.get("target", data)}
            sides = [_source(given.get(SIDES[noun]), field(f"{noun}_column"), tables[noun]) for noun in SIDES]
            return pool(data, _layout(field("layout"), data), sides, given.get("target"), field("metric"))[0]
        case "cut":
            return network(data, directed=field("directed") is True)[0]
        case _:
            return Function(call, data, given.get("items"), check=False).native


def _sites(recorded: Any, data: Any) -> dict[str, Any]:
    """The recorded options of a table of points, by the labels that `data` has."""
    if not isinstance(recorded, dict) or is_path(data):
        return recorded if isinstance(recorded, dict) else {}
    return {
        **recorded,
        **_layout(recorded, data),
        "weight_column": _label(recorded.get("weight_column"), data),
    }


def _source(values: Any, name: str | None, data: Any) -> tuple[Any, Any]:
    """Costs or groups: those given, or else the column that the report names."""
    return (values, None) if values is not None else (None, _label(name, data))


def _label(name: str | None, data: Any) -> Any:
    return {str(label): label for label in column_names(data) or ()}.get(name or "", name)


def _layout(recorded: Any, data: Any) -> dict[str, Any]:
    """The recorded options that apply: all to a file, and to a table the choice among the columns that it has."""
    recorded = recorded if isinstance(recorded, dict) else {}
    if is_path(data):
        return {name: value for name, value in recorded.items() if name != "side_columns"}
    labels = {str(label): label for label in column_names(data) or ()}
    chosen = {
        option: [labels[name] for name in recorded.get(option, ()) if name in labels]
        for option in ("columns", "exclude")
    }
    chosen |= {option: recorded.get(option, []) for option in ("missing", "transpose")}
    return {option: names for option, names in chosen.items() if names}
