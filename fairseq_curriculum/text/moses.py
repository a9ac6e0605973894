"""The papers' pipeline: Moses or plain spaces, then subword-nmt's BPE or whole words."""

import io
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from fairseq_curriculum.text.languages import ENGLISH, UNDETERMINED, primary_language
from fairseq_curriculum.text.pieces import GOES_ON, join_continued
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.symbols import DIRECTION_TAG, RESERVED, UNK, split_style

if TYPE_CHECKING:
    from fairseq_curriculum.text.moses_rules import Moses

CODES_FILE = "bpe.codes"
_WORDS_CACHED = 200_000


@dataclass(frozen=True, kw_only=True)
class MosesPipeline(TextPipeline):
    """`merges` are subword-nmt's, or None for whole words.

    A piece that is not among `pieces`, the model's dictionary, is split further.
    """

    learnt_from_pairs = True

    tokenizer: str = "moses"
    merges: Sequence[str] | None = field(default=None, repr=False)
    pieces: Sequence[str] = field(default=(), repr=False)

    @property
    def makes_pieces(self) -> bool:
        return self.merges is not None

    def split_tag(self, text: str) -> tuple[str, str]:
        """Any tag, since Moses would not give one back as text."""
        return split_style(text)

    def tokenize(self, text: str) -> list[str]:
        text = text.lower() if self.lowercase else text
        return text.split() if self.tokenizer == "space" else self._moses.tokenize(text)

    def detokenize(self, words: list[str]) -> str:
        return " ".join(words) if self.tokenizer == "space" else self._moses.detokenize(words)

    def segment(self, word: str) -> str:
        if not self.makes_pieces:
            return RESERVED[UNK] if word in RESERVED else word
        if self.merges and len(self._bpe.cache) > _WORDS_CACHED:  # subword-nmt forgets no word
            self._bpe.cache.clear()
        *pieces, last = self._bpe.segment_tokens([word]) if self.merges else [word]
        # Text that looks like a marker, a tag or one of fairseq's symbols is spelt out.
        mistakable = last.endswith(GOES_ON) or last in RESERVED or DIRECTION_TAG.fullmatch(last)
        return " ".join(
            [*pieces, f"{GOES_ON} ".join(last) if mistakable or not self.merges else last]
        )

    def join(self, tokens: Sequence[str]) -> str:
        return join_continued(tokens) if self.makes_pieces else " ".join(tokens)

    def surface(self, token: str) -> str:
        goes_on = self.makes_pieces and token.endswith(GOES_ON)
        return token.removesuffix(GOES_ON) if goes_on else f"{token} "

    def learn(self, words: Mapping[str, int], types: int) -> tuple[Self, dict[str, int]]:
        # Each character both ends a word and does not, so that any new word can be spelt.
        alphabet = [character + end for character in set("".join(words)) for end in ("", GOES_ON)]
        learnt = replace(self, merges=_learn_merges(words, types - len(alphabet)))
        counts = learnt.count_pieces(words, alphabet)
        return replace(learnt, pieces=tuple(sorted(counts))), counts

    def copies(self) -> dict[str, str]:
        return {CODES_FILE: self._codes} if self.makes_pieces else {}

    @property
    def _codes(self) -> str:
        return "".join(f"{line}\n" for line in ["#version: 0.2", *(self.merges or ())])

    @cached_property
    def _bpe(self) -> Any:
        from subword_nmt.apply_bpe import BPE

        return BPE(io.StringIO(self._codes), vocab=set(self.pieces))

    @cached_property
    def _moses(self) -> "Moses":
        from fairseq_curriculum.text.moses_rules import Moses

        strict = self.tokenizer == "moses-strict"
        language = ENGLISH if self.language == UNDETERMINED else primary_language(self.language)
        return Moses(language, lowercase=self.lowercase, strict=strict)


def _learn_merges(words: Mapping[str, int], count: int) -> tuple[str, ...]:
    from subword_nmt.learn_bpe import learn_bpe

    if all(len(word) == 1 for word in words):
        return ()
    codes = io.StringIO()
    # Its progress bar has no switch, and would fill a log file.
    with redirect_stderr(sys.stderr if sys.stderr.isatty() else io.StringIO()):
        learn_bpe([f"{word} {n}" for word, n in words.items()], codes, count, is_dict=True)
    return tuple(codes.getvalue().split("\n")[1:-1])
