"""Signs that a text is not what should be scored. Each would change the scores silently."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from fairseq_curriculum.curriculum.difficulty import edit_distance
from fairseq_curriculum.evaluation.inputs.sentences import Lines
from fairseq_curriculum.text.pieces import (
    are_bytes,
    byte_level_surface,
    has_bytes,
    has_marks,
    join_pieces,
)
from fairseq_curriculum.text.symbols import UNNAMED, without_tag

_ENTITY = re.compile(r"&(?:amp|apos|quot|lt|gt|#91|#93|#124);|@-@")
_INVISIBLE = re.compile(r"[\x1b\u200b\ufeff]")
_REFERENCE_NAME = re.compile(r"(?<![a-z])ref(erence)?s?(?![a-z])", re.IGNORECASE)
_DECODE = "score decoded text, or a fairseq-generate log with --prepared"
# A test of some text, what it finds, and what to do. Nothing is mended, so that scores stay
# those that other tools give for the same files.
_SIGNS: list[tuple[Callable[[str], object], str, str]] = [
    (has_marks, "BPE markers", _DECODE),
    (has_bytes, "byte tokens such as <0xE2>", _DECODE),
    (_ENTITY.search, "Moses entities such as &apos;", _DECODE),
    (lambda text: "<<unk>>" in text, "<<unk>>", "use the original references, not T- lines"),
    (lambda text: "\t" in text, "a tab", "each line is scored whole, so give one sentence a line"),
    (lambda text: "\r" in text, "a lone CR", "it counts as a space; end lines with LF or CRLF"),
    (_INVISIBLE.search, "colour codes or zero-width spaces", "they keep words from matching"),
    (
        lambda text: not unicodedata.is_normalized("NFC", text),
        "accents that are not in Unicode's NFC",
        "such a word matches only its own spelling, so convert every file to NFC",
    ),
]


def artefacts(text: Lines) -> Iterator[str]:
    whole = " ".join(text.lines)
    for found_in, what, fix in _SIGNS:
        if not found_in(whole):
            continue
        numbers = [number for number, line in enumerate(text.lines, start=1) if found_in(line)]
        yield (
            f"{text.name} has {what} on {len(numbers):,} of {len(text.lines):,} lines, "
            f"first on line {numbers[0]}; {fix}"
        )


def tokenised_share(lines: Sequence[str]) -> float:
    """The share of the lines that set their final mark apart."""
    return sum(line.endswith((" .", " ?", " !")) for line in lines) / len(lines)


def looks_tokenised(lines: Sequence[str], references: Sequence[str]) -> bool:
    """Whether most lines set their final mark apart, where the references do not."""
    return tokenised_share(lines) > 0.5 > tokenised_share(references)


def looks_encoded(lines: Sequence[str], sources: Sequence[str], references: Sequence[str]) -> bool:
    """Whether `lines` are a model's tokens, as cut from a log's H- lines."""
    # Real text holds the odd marker, but then the test set is likely to as well. Entities are no
    # sign either way: the text pipeline writes none.
    test_set = [*sources, *references]
    own_markers = any(map(has_marks, lines)) and not any(map(has_marks, test_set))
    return own_markers or looks_tokenised(lines, references)


def in_output(output: Lines, references: Sequence[str], lowercase: bool) -> Iterator[str]:
    name, lines = output.name, output.lines
    yield from artefacts(output)
    if looks_tokenised(lines, references):
        yield f"{name} looks tokenised, but the references do not; detokenise it"
    cased = sum(line != line.lower() for line in references)
    if not lowercase and 2 * cased > len(references) and "".join(lines).islower():
        yield f"{name} is in lower case, but the references are not; consider --lowercase"
    if empty := lines.count(""):
        count = f"{empty:,} of {len(lines):,} sentences"
        yield f"{name} has no output for {count}; they stay in every score"


def other_sources(logged: Mapping[int, str], sources: Sequence[str]) -> bool:
    """Whether a log's S- lines are other sentences, as for another split of the same size."""

    def letters(line: str) -> str:
        line = _ENTITY.sub("", line).replace("<unk>", "")
        return "".join(filter(str.isalnum, line.lower()))

    def differs(spelt: str, source: str) -> bool:
        first, second = letters(spelt), letters(source)
        # Unknown words and cut sentences are absent from the log, and are not differences.
        absent = max(len(second) - len(first), 0)
        return edit_distance(first, second) - absent > len(first) / 4

    differing = []
    for index, line in islice(logged.items(), 0, None, 1 + len(logged) // 200):
        if index < len(sources):
            readings = _readings(without_tag(line).split(), sources[index])
            if outcomes := [differs(*reading) for reading in readings if letters(reading[0])]:
                differing.append(all(outcomes))
    return 4 * sum(differing) > len(differing)


def _readings(tokens: list[str], source: str) -> Iterator[tuple[str, str]]:
    """What the tokens may spell, each with the form of the source to compare it with."""
    named = [token for token in tokens if not UNNAMED.fullmatch(token)]
    yield " ".join(join_pieces(named)), source
    if not source.isascii() and (text := "".join(named)):
        if are_bytes(text):  # as BART writes them
            yield byte_level_surface(text), source
        if all(len(token) == 1 for token in named):  # as ByT5 does, whose control bytes lack names
            yield text, source.encode(errors="replace").decode("latin-1")


def reference_as_system(output: Lines, references: Sequence[Lines]) -> Iterator[str]:
    """`--reference test.ref*` takes the first file alone, and leaves the others as systems."""
    name = Path(output.name).name
    series = {re.sub(r"\d+", "0", Path(reference.name).name) for reference in references}
    numbered_alike = re.search(r"\d", name) and re.sub(r"\d+", "0", name) in series
    if same := next((r for r in references if r.lines == output.lines), None):
        yield f"{output.name} is scored as a system, but equals the reference {same.name}"
    elif numbered_alike or _REFERENCE_NAME.search(name):
        yield (
            f"{output.name} is scored as a system, but is named like a reference; --reference "
            "takes one file, and --references several"
        )
