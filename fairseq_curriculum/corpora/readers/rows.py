"""From the texts of a table's rows, or of parallel files' lines, to examples."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, groupby, islice, zip_longest
from typing import NamedTuple

from fairseq_curriculum.corpora.examples import (
    MAX_SENTENCE_CHARS,
    Difficulties,
    Drops,
    Example,
    sentence,
)
from fairseq_curriculum.corpora.readers.word_lists import JOIN_OR_NOT, is_boundary, is_word, joined
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.values import ERROR_VALUES
from fairseq_curriculum.text.symbols import split_style

MAX_REPEATS = 1000

_SAMPLE_ROWS, _FEW_WORDS = 1000, 20


class RowTexts(NamedTuple):
    number: int
    texts: list[str]
    """The source and then the targets, cleaned. Any may be empty."""
    group: object
    """It changes at a blank row, or wherever else a sentence of one word a row would end."""
    style: str = ""
    difficulty: float | None = None


def row_examples(
    rows: Iterator[RowTexts],
    origin: object,
    unit: str,
    join_words: bool | None,
    drops: Drops,
    difficulties: Difficulties,
) -> Iterator[Example]:
    """A repeated example is the first one again, and so holds no text of its own.

    The rows' scores, if they have any, are added to `difficulties`.
    """
    first: dict[Example, Example] = {}
    repeats: Counter[Example] = Counter()
    rows = _without_boundaries(rows, drops)
    for number, texts, _, style, difficulty in _sentences(rows, origin, unit, join_words):
        if has_error := not ERROR_VALUES.isdisjoint(texts):
            drops.add("spreadsheet error value", f"{origin}, {unit} {number}")
            texts = ["" if text in ERROR_VALUES else text for text in texts]
        example = Example(texts[0], tuple(filter(None, texts[1:])), style)
        if difficulty is not None:
            for target in example.references:
                difficulties.setdefault((split_style(texts[0])[1], target), []).append(difficulty)
        if not (example.source and example.references):
            drops.add("empty sentence", f"{origin}, {unit} {number}", count=not has_error)
        elif (known := first.setdefault(example, example)) is example:
            yield example
        elif repeats[known] < MAX_REPEATS - 1:
            repeats[known] += 1
            yield known
        else:
            drops.add(f"repeat of a pair after its first {MAX_REPEATS:,}")


def _without_boundaries(rows: Iterator[RowTexts], drops: Drops) -> Iterator[RowTexts]:
    """A row such as `</s>` begins a new group, as a blank one does."""
    passed = 0
    for row in rows:
        if is_boundary(row.texts):
            passed += 1
            drops.add("sentence boundary")
        else:
            yield row._replace(group=(row.group, passed)) if passed else row


def _sentences(
    rows: Iterator[RowTexts], origin: object, unit: str, join_words: bool | None
) -> Iterator[RowTexts]:
    head = list(islice(rows, _SAMPLE_ROWS))
    grouped = 1 < len({row.group for row in head}) <= len(head) / 2
    words = sum(is_word(row.texts[0]) for row in head) >= 0.9 * len(head)
    if join_words is not False and words and not grouped and _is_running_text(head):
        raise UserError(
            f"{origin}, {unit} {head[0].number} and those below it hold single words, as of a "
            "running text; put a blank row after each sentence and pass --join-words, or pass "
            "--no-join-words if each is a pair"
        )
    if join_words is False or not (grouped and words):
        return chain(head, rows)
    if join_words is None:
        raise UserError(
            f"{origin}, {unit} {head[0].number} and those below it hold single words, in groups; "
            f"{JOIN_OR_NOT}"
        )
    groups = groupby(chain(head, rows), key=lambda row: row.group)
    return (_one_sentence(group, origin, unit) for _, group in groups)


def _is_running_text(head: list[RowTexts]) -> bool:
    """Unlike in a list of words, many come again, and many are left as they are."""
    unchanged = sum(len({text.casefold() for text in row.texts}) == 1 for row in head)
    distinct = len({row.texts[0] for row in head})
    return _FEW_WORDS < distinct < 0.8 * len(head) and 3 * unchanged > len(head)


def _one_sentence(group: Iterator[RowTexts], origin: object, unit: str) -> RowTexts:
    rows = list(islice(group, MAX_SENTENCE_CHARS))  # any more, and `sentence` refuses it
    sides = zip_longest(*(row.texts for row in rows), fillvalue="")
    texts = [sentence(joined(words), origin, rows[0].number, unit) for words in sides]
    return rows[0]._replace(texts=texts)
