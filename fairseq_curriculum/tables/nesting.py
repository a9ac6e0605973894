"""A nested record as flat ones: its columns are paths, and a chat's are its roles."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

_DEEPEST = 8
_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}

Values = dict[str, Any]


def flat_records(record: Values, asked: Sequence[str]) -> list[Values]:
    """One, or one for each answer in a chat. `asked` are columns such as `choices.0.text`."""
    chats = {key: turns for key, value in record.items() if (turns := _turns(value))}
    flat = dict(_leaves({key: record[key] for key in record if key not in chats}))
    for path in asked:
        if path not in flat and (value := _follow(record, path)) is not None:
            flat[path] = value
    if chats.keys() == {"prompt", "completion"}:
        return [flat | roles for roles in _exchanges(chats["prompt"] + chats["completion"])]
    if len(chats) == 1:
        return [flat | roles for roles in _exchanges(*chats.values())]
    return [flat | {key: record[key] for key in chats}]


def _leaves(record: Values, above: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """`{"refs": [{"text": "a"}, {"text": "b"}]}` has the list of a and b under `refs.text`."""
    for key, value in record.items():
        if value and isinstance(value, list) and all(isinstance(item, dict) for item in value):
            value = {inner: [item.get(inner) for item in value] for inner in value[0]}
        if value and isinstance(value, dict) and depth < _DEEPEST:
            yield from _leaves(value, f"{above}{key}.", depth + 1)
        else:
            yield above + key, value


def _follow(value: Any, path: str) -> Any:
    for step in re.findall(r"[^.\[\]]+", path):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return None if isinstance(value, dict) else value


def _turns(value: Any) -> list[tuple[str, Any]]:
    """Each turn's role and text, in OpenAI's form or ShareGPT's. None for any other value."""
    turns = []
    for turn in value if isinstance(value, list) else ():
        if not (isinstance(turn, dict) and (role := turn.get("role") or turn.get("from"))):
            return []
        text = turn.get("content", turn.get("value"))
        if isinstance(text, list):
            text = " ".join(str(part.get("text") or "") for part in text if isinstance(part, dict))
        turns.append((_ROLES.get(str(role).lower(), str(role).lower()), text))
    return turns if any(role in ("user", "assistant") for role, _ in turns) else []


def _exchanges(turns: list[tuple[str, Any]]) -> list[Values]:
    """An answer goes with the user's turn before it. A turn with no answer is given too."""
    exchanges: list[Values] = []
    system: Values = {}
    for role, text in turns:
        if role == "system":
            system = {role: text}
        elif role == "user":
            exchanges.append(system | {role: text, "assistant": None})
        elif role == "assistant" and exchanges and not exchanges[-1][role]:
            exchanges[-1][role] = text
    return exchanges or [{}]
