"""SentencePiece on raw text. Whatever the model has no piece for is spelt in UTF-8 bytes."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.pieces import BEGINS, begun_surface, join_begun
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.scripts import unspaced_tokeniser
from fairseq_curriculum.text.symbols import without_tag

MODEL_FILE = "sentencepiece.model"

# The bytes that cleaned text can hold.
_BYTES = [f"<0x{n:02X}>" for n in (*range(0x21, 0x7F), *range(0x80, 0xC0), *range(0xC2, 0xF5))]
# SentencePiece would take a typed ▁ for a space. This character, which no cleaned text holds,
# keeps its place, and then gives way to its bytes.
_STAND_IN, _STAND_IN_TOKEN = "\x01", "<0x01>"
_BEGINS_AS_BYTES = " ".join(f"<0x{n:02X}>" for n in BEGINS.encode())
_TRAINERS_OWN = re.compile("[▁▅]")


@dataclass(frozen=True, kw_only=True)
class SentencePiecePipeline(TextPipeline):
    """Any cleaned text comes back exactly."""

    tokenises = False
    learnt_from_pairs = True

    tokenizer: str = "sentencepiece"
    model: bytes = field(default=b"", repr=False, metadata={"file": MODEL_FILE})

    @classmethod
    def check(cls, *, language: str, whole_words: bool) -> None:
        if whole_words:
            raise UserError("--tokenizer sentencepiece splits words into pieces; leave out --words")

    def can_decode(self, lines: Sequence[str]) -> bool:
        begun = [without_tag(line).startswith(BEGINS) for line in lines if line]
        return 2 * sum(begun) > len(begun)

    def segment(self, word: str) -> str:
        pieces = self._processor.encode(word.replace(BEGINS, _STAND_IN), out_type=str)
        return " ".join(pieces).replace(_STAND_IN_TOKEN, _BEGINS_AS_BYTES)

    def join(self, tokens: Sequence[str]) -> str:
        return join_begun(tokens)

    def surface(self, token: str) -> str:
        return begun_surface(token)

    def learn(self, words: Mapping[str, int], types: int) -> tuple[Self, dict[str, int]]:
        import sentencepiece

        rows = [
            (part, n) for word, n in words.items() for part in _TRAINERS_OWN.split(word) if part
        ]
        alphabet = set("".join(words))
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{n}" for word, n in [(".", 1), *rows]),  # never none
            input_format="tsv",
            model_writer=model,
            model_type="bpe",  # it counts in integers, so every machine learns the same pieces
            vocab_size=max(types, len(alphabet) + 2) + 257,  # every byte and <unk> come on top
            hard_vocab_limit=False,
            character_coverage=1.0,
            byte_fallback=True,
            normalization_rule_name="identity",
            split_digits=True,  # so that numbers are copied, and no piece looks like a tag
            # Where no space ends a word, a piece would grow into a whole clause.
            max_sentencepiece_length=4 if unspaced_tokeniser(self.language) else 16,
            max_sentence_length=1 << 20,
            bos_id=-1,
            eos_id=-1,
            num_threads=1,
            minloglevel=2,
        )
        learnt = replace(self, model=model.getvalue())
        every = learnt._processor.id_to_piece(list(range(257, len(learnt._processor))))
        # A character that has a piece is never spelt as a byte.
        spare = set(_BYTES) - {f"<0x{ord(p):02X}>" for p in every if len(p) == 1 and p.isascii()}
        return learnt, learnt.count_pieces(words, [*every, *spare])

    @cached_property
    def _processor(self) -> Any:
        import sentencepiece

        return sentencepiece.SentencePieceProcessor(model_proto=self.model)
