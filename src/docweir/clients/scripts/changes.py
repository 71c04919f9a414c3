"""Telling what a script in another language has changed."""

from typing import Any

from docweir.core.values import as_json_values


def with_old_types(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """`after`, in which a field that has only been through JSON is again what it was."""
    sent = as_json_values(before)
    return {
        name: before[name] if name in sent and _is_same(sent[name], value) else value
        for name, value in after.items()
    }


def _is_same(sent: Any, back: Any) -> bool:
    if isinstance(sent, dict) and isinstance(back, dict):
        return sent.keys() == back.keys() and all(_is_same(sent[key], back[key]) for key in sent)
    if isinstance(sent, list) and isinstance(back, list):
        return len(sent) == len(back) and all(map(_is_same, sent, back))
    if {type(sent), type(back)} <= {int, float}:
        # JavaScript has only doubles.
        return sent == back or (max(abs(sent), abs(back)) < 1e308 and float(sent) == float(back))
    return type(sent) is type(back) and sent == back
