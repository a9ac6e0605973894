"""Which of a table's columns hold the sources and the targets."""

from collections.abc import Iterable, Sequence
from statistics import median

from fairseq_curriculum.corpora.examples import MAX_SENTENCE_CHARS
from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.corpora.readers.labels import FEW_VALUES
from fairseq_curriculum.corpora.readers.word_lists import is_word
from fairseq_curriculum.tables.names import is_of_notes, side, telling_pair, usual_pair
from fairseq_curriculum.tables.table import ColumnError, Row, Table

CHOOSE = "choose with --source-column and --target-column"

_FEWEST_WORDS = 3


def column_index(table: Table, column: str) -> int:
    """`column` is a name, or a number from 1."""
    if not column.isdecimal():
        return table.index(column)
    if not 1 <= int(column) <= len(table.names):
        raise table.column_error(f"there is no column {column}; they are counted from 1")
    return int(column) - 1


def has_column(table: Table, column: str) -> bool:
    try:
        column_index(table, column)
    except ColumnError:
        return False
    return True


def pair_columns(table: Table, options: InputOptions, spoken_for: list[int]) -> list[int]:
    """The index of the source's and of each target's. Those `spoken_for` have another use."""
    source = [column_index(table, options.source_column)] if options.source_column else []
    targets = [column_index(table, column) for column in options.target_column]
    if not (source and targets):
        named = usual_pair(table.names) or telling_pair(table.names)
        left = [i for i in range(len(table.names)) if i not in (*table.empty, *spoken_for)]
        pair = list(map(table.index, named)) or left
        if len(pair) < 2:
            raise table.column_error(
                "a pair needs two. Convert it to two columns or, if it has one sentence a line, "
                "name the other side's file with --target"
            )
        if len(pair) > 2:
            raise table.column_error(f"{CHOOSE}, which may be repeated")
        if not (named or source or targets):
            pair = _source_first(table, pair)
        others = [i for i in pair if i not in source + targets] or pair
        source, targets = source or others[:1], targets or others[-1:]
    if len({*source, *targets}) <= len(targets):
        raise table.column_error("--source-column and --target-column name the same one twice")
    return source + targets


def check_defaults(
    table: Table, head: Sequence[Row], defaults: Iterable[int], spare: Sequence[int]
) -> None:
    """A name can mislead: `source` may say where a sentence is from, and `tgt` its language."""
    if not (doubtful := [i for i in defaults if spare and not _holds_sentences(table, head, i)]):
        return
    better = [
        table.names[index]
        for index in spare
        if not is_of_notes(table.names[index]) and _holds_sentences(table, head, index)
    ]
    if better:
        raise table.column_error(
            f"{table.names[doubtful[0]]!r} does not seem to hold the sentences, which are in "
            f"{' and '.join(map(repr, better[:3]))}, so {CHOOSE}"
        )


def _holds_sentences(table: Table, head: Sequence[Row], index: int) -> bool:
    """Whether most rows have several words there, and not the same few again and again."""
    texts = [str(cell).strip() for row in head if (cell := row.values.get(table.key(index)))]
    recurring = len(set(texts)) <= min(len(texts) / 2, max(FEW_VALUES, len(texts) / 10))
    if recurring or 2 * len(texts) < len(head) or median(map(len, texts)) > MAX_SENTENCE_CHARS:
        return False
    return median(map(_length, texts)) >= _FEWEST_WORDS


def _length(text: str) -> int:
    """In words. A run of a script without spaces counts as several."""
    words = (word for word in text.split() if any(map(str.isalpha, word)))
    return sum(1 if is_word(word) or "://" in word else _FEWEST_WORDS for word in words)


def _source_first(table: Table, pair: list[int]) -> list[int]:
    first, second = (table.names[index] for index in pair)
    if side(first) != side(second):
        return pair if side(first) < side(second) else pair[::-1]
    if first[:-1] == second[:-1]:  # such as q1 and q2
        return pair if first <= second else pair[::-1]
    # A record's keys have no order that means anything: many programs sort them.
    if table.keyed or side(first):
        raise table.column_error(
            f"their names do not say which way to rewrite, so give --source-column {first!r} or "
            f"--source-column {second!r}"
        )
    return pair
