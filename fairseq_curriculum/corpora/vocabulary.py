"""Learning BPE merges and dictionaries from the counts of training words."""

import io
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import redirect_stderr
from itertools import count, islice

from fairseq_curriculum.text.moses import MARKER, RESERVED, TextPipeline


def default_bpe_size(running_words: int) -> int:
    """A type for every 40 training words, so that most are seen often enough to be learnt."""
    return min(8000, max(500, running_words // 40))


def learn_merges(words: Mapping[str, int], types: int) -> tuple[str, ...]:
    """subword-nmt's merges for a vocabulary of at most about `types`, characters included."""
    from subword_nmt.learn_bpe import learn_bpe

    if all(len(word) == 1 for word in words):
        return ()
    codes = io.StringIO()
    # Its progress bar has no switch, and would fill a log file.
    with redirect_stderr(sys.stderr if sys.stderr.isatty() else io.StringIO()):
        counts = [f"{word} {n}" for word, n in words.items()]
        learn_bpe(counts, codes, types - len(_alphabet(words)), is_dict=True)
    return tuple(codes.getvalue().split("\n")[1:-1])


def _alphabet(words: Iterable[str]) -> list[str]:
    return [character + end for character in set("".join(words)) for end in ("", MARKER)]


def count_pieces(words: Mapping[str, int], pipeline: TextPipeline) -> dict[str, int]:
    """Holds each character both ending a word and not, so that any new word can be spelt."""
    pieces = dict.fromkeys(_alphabet(words), 0)
    for word, n in words.items():
        for piece in pipeline.segment(word).split():
            pieces[piece] = pieces.get(piece, 0) + n
    return pieces


def commonest(
    counts: Mapping[str, int], *, min_count: int = 0, size: int | None = None
) -> dict[str, int]:
    """In fairseq's order: by falling count, then by spelling."""
    kept = [(s, n) for s, n in counts.items() if n >= min_count and s not in RESERVED]
    return dict(sorted(kept, key=lambda item: (-item[1], item[0]))[:size])


def dictionary_text(symbols: Mapping[str, int], tags: Counter[str]) -> str:
    """fairseq's dict.txt, padded as fairseq pads it to a multiple of 8 for tensor cores."""
    entries = commonest({**symbols, **tags})
    fillers = (word for i in count() if (word := f"madeupword{i:04}") not in entries)
    entries |= dict.fromkeys(list(islice(fillers, -(len(entries) + len(RESERVED)) % 8)), 0)
    return "".join(f"{symbol} {n}\n" for symbol, n in entries.items())
