"""What `fairseq-generate` and `fairseq-interactive` print: records by id, among log lines."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fairseq_curriculum.errors import UserError

_SOURCE = re.compile(r"S-(\d+)(?:\t(.*))?", re.DOTALL)
# An editor may have trimmed the tab before an empty hypothesis.
_HYPOTHESIS = re.compile(
    r"([HD])-(\d+)\t(-?(?:\d+(?:\.\d*)?(?:e[-+]?\d+)?|inf|nan))(?:\t(.*))?", re.DOTALL
)
_LABEL = re.compile(r'"?[HD]-\d+[\s",;]')
_LOGGED = re.compile(r" \| fairseq(_cli)?\.[\w.]+ \| ")


@dataclass(frozen=True)
class GenerateLog:
    """Each sentence's best hypothesis, in the order of the data."""

    tokens: list[str]
    """The H- lines, or the D- lines where only those were kept."""
    text: list[str]
    """The D- lines, which fairseq has decoded if it was told how, or else the H- lines."""
    sources: dict[int, str]
    """The S- lines that are present."""


def is_generate_log(lines: Iterable[str]) -> bool:
    filled = [line for line in lines if line]
    # Hypotheses that have lost their tabs or scores must be refused, not scored as sentences.
    if len(filled) > 1 and all(map(_LABEL.match, filled)):
        return True
    return any(_HYPOTHESIS.fullmatch(line) or _LOGGED.search(line) for line in filled)


def parse_generate_log(lines: Iterable[str], *, name: str, count: int) -> GenerateLog:
    """Reads a log that must hold the ids 0 to `count` - 1. `name` is for messages."""
    sources: dict[int, str] = {}
    best: dict[str, dict[int, tuple[float, str]]] = {"H": {}, "D": {}}
    for number, line in enumerate(lines, start=1):
        if match := _HYPOTHESIS.fullmatch(line):
            kept, index, score = best[match[1]], int(match[2]), float(match[3])
            if index not in kept or score > kept[index][0]:
                kept[index] = (score, match[4] or "")
        elif match := _SOURCE.fullmatch(line):
            if int(match[1]) in sources:
                raise UserError(
                    f"{name}, line {number}: id {match[1]} appears again, so the log holds more "
                    "than one run; give each run of fairseq-generate its own file"
                )
            sources[int(match[1])] = match[2] or ""
    tokens, text = best["H"] or best["D"], best["D"] or best["H"]
    if not tokens:
        raise UserError(
            f"{name} is a fairseq log without hypotheses (H-ID, tab, score, tab, text); see "
            "whether fairseq-generate failed, run it without --quiet, and keep its lines unchanged"
        )
    if max(tokens) >= count:
        raise UserError(
            f"{name} holds {len(tokens):,} sentences, with ids up to {max(tokens)}, but the "
            f"source has {count:,}; check that both are of the same split"
        )
    if missing := [index for index in range(count) if index not in tokens or index not in text]:
        raise UserError(
            f"{name} holds {count - len(missing):,} of the source's {count:,} sentences: it lacks "
            f"{_name_ids(missing)}. Check that it is of this split, that fairseq-generate ran to "
            "its end, and that --skip-invalid-size-inputs-valid-test dropped nothing"
        )
    return GenerateLog(
        tokens=[tokens[index][1] for index in range(count)],
        text=[text[index][1] for index in range(count)],
        sources=sources,
    )


def _name_ids(ids: Sequence[int]) -> str:
    if len(ids) == 1:
        return f"id {ids[0]} (source line {ids[0] + 1})"
    more = f" and {len(ids) - 5:,} more" if len(ids) > 5 else ""
    return f"ids {', '.join(map(str, ids[:5]))}{more}"
