"""Signs that a text is not what should be scored. Each would change the scores silently."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from fairseq_curriculum.curriculum.difficulty import edit_distance
from fairseq_curriculum.evaluation.lines import Lines
from fairseq_curriculum.evaluation.splits import without_tag

_MARKER = re.compile(r"\S@@(?: |$)|▁")
_ENTITY = re.compile(r"&(?:amp|apos|quot|lt|gt|#91|#93|#124);|@-@")
_DECODE = "score decoded text, or a fairseq-generate log with --prepared"
# A string that every match holds, the pattern, what it finds, and what to do.
_SIGNS = [
    (("@@", "▁"), _MARKER, "BPE markers", _DECODE),
    (("&", "@-@"), _ENTITY, "Moses entities such as &apos;", _DECODE),
    (("<<unk>>",), None, "<<unk>>", "use the original references, not a log's T- lines"),
    (("\t",), None, "a tab", "each line is scored whole, so give one sentence a line"),
]


def leftovers(text: Lines) -> Iterator[str]:
    whole = "\n".join(text.lines)
    for clues, pattern, what, fix in _SIGNS:
        if not any(clue in whole for clue in clues):
            continue
        numbers = [
            number
            for number, line in enumerate(text.lines, start=1)
            if (pattern.search(line) if pattern else clues[0] in line)
        ]
        if numbers:
            yield (
                f"{text.name} has {what} on {len(numbers):,} of {len(text.lines):,} lines, "
                f"first on line {numbers[0]}; {fix}"
            )


def looks_tokenised(lines: Sequence[str], references: Sequence[str]) -> bool:
    """Whether most lines set their final mark apart, where the references do not."""

    def share(side: Sequence[str]) -> float:
        return sum(line.endswith((" .", " ?", " !")) for line in side) / len(side)

    return share(lines) > 0.5 > share(references)


def looks_encoded(lines: Sequence[str], sources: Sequence[str], references: Sequence[str]) -> bool:
    """Whether `lines` are a model's tokens, as cut from a log's H- lines."""

    def marked(side: Sequence[str]) -> bool:
        return any(_MARKER.search(line) or _ENTITY.search(line) for line in side)

    # Real text holds the odd marker, but then the test set is likely to as well.
    own_markers = marked(lines) and not marked([*sources, *references])
    return own_markers or looks_tokenised(lines, references)


def looks_uncased(lines: Sequence[str], references: Sequence[str]) -> bool:
    """Whether `lines` are all in lower case, where most references are not."""
    cased = sum(line != line.lower() for line in references)
    return 2 * cased > len(references) and "".join(lines).islower()


def other_sources(logged: Mapping[int, str], sources: Sequence[str]) -> bool:
    """Whether a log's S- lines are other sentences, as for another split of the same size."""

    def letters(line: str) -> str:
        line = _ENTITY.sub("", without_tag(line)).replace("<unk>", "")
        return "".join(filter(str.isalnum, line.lower()))

    differing = []
    for index, line in islice(logged.items(), 100):
        if index < len(sources) and (first := letters(line)):
            second = letters(sources[index])
            # Unknown words and cut sentences are absent from the log, and are not differences.
            absent = max(len(second) - len(first), 0)
            differing.append(edit_distance(first, second) - absent > len(first) / 4)
    return 2 * sum(differing) > len(differing)
