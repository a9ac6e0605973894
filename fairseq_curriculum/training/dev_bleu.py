"""What `--eval-bleu` scores on a prepared folder, whatever pieces its pipeline makes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from sacrebleu.metrics.bleu import BLEU

from fairseq_curriculum.evaluation.metrics.texts import Tokenizer
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.scripts import unspaced_tokeniser


@dataclass(frozen=True)
class _PieceJoiner:
    """Stands where fairseq keeps `--eval-bleu-detok`'s tokenizer, which is `after`."""

    pipeline: TextPipeline
    after: Any

    def decode(self, tokens: str) -> str:
        text = self.pipeline.join(tokens.split())
        if self.after and self.pipeline.tokenises:
            text = self.after.decode(text)
        # fairseq splits every language by the rules for English, which find one word in a clause.
        name = unspaced_tokeniser(self.pipeline.language)
        return " ".join(_tokenizer(name)(text)) if name else text


@cache
def _tokenizer(name: str) -> Tokenizer:
    return Tokenizer(name, lowercase=False)


@contextmanager
def joining_pieces(task: Any, pipeline: TextPipeline | None) -> Iterator[None]:
    """Lets the pipeline do what `--eval-bleu-remove-bpe` asks. One of raw text does so unasked."""
    stock = task.tokenizer, task.cfg.eval_bleu_remove_bpe
    asked = task.cfg.eval_bleu_remove_bpe
    if pipeline and pipeline.makes_pieces and (asked or not pipeline.tokenises):
        task.tokenizer, task.cfg.eval_bleu_remove_bpe = _PieceJoiner(pipeline, task.tokenizer), None
    try:
        yield
    finally:
        task.tokenizer, task.cfg.eval_bleu_remove_bpe = stock


def bleu_so_far(meters: Any) -> float:
    """fairseq's figure, and 0 for as long as no output holds a word."""
    if "_bleu_counts" not in meters:
        return 0.0
    counts, totals, *lengths = (
        meters[f"_bleu_{n}"].sum for n in ("counts", "totals", "sys_len", "ref_len")
    )
    words, reference_words = map(int, lengths)
    return round(BLEU.compute_bleu(counts, totals, words, reference_words, "exp").score, 2)
