"""What `--eval-bleu` scores on a prepared folder, whatever pieces its pipeline makes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fairseq_curriculum.text.pipeline import TextPipeline


@dataclass(frozen=True)
class _PieceJoiner:
    """Stands where fairseq keeps `--eval-bleu-detok`'s tokenizer, which is `after`."""

    pipeline: TextPipeline
    after: Any

    def decode(self, tokens: str) -> str:
        words = self.pipeline.join(tokens.split())
        return str(self.after.decode(words)) if self.after and self.pipeline.tokenises else words


@contextmanager
def joining_pieces(task: Any, pipeline: TextPipeline | None) -> Iterator[None]:
    """Lets the pipeline do what `--eval-bleu-remove-bpe` asks. One of raw text does so unasked."""
    stock = task.tokenizer, task.cfg.eval_bleu_remove_bpe
    if pipeline and (task.cfg.eval_bleu_remove_bpe or not pipeline.tokenises):
        task.tokenizer, task.cfg.eval_bleu_remove_bpe = _PieceJoiner(pipeline, task.tokenizer), None
    try:
        yield
    finally:
        task.tokenizer, task.cfg.eval_bleu_remove_bpe = stock
