"""Model folders, and paraphrasing raw text with them. torch is imported only where it is needed."""

from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.decoding.selection import Paraphrase, Result

__all__ = ["Paraphrase", "Paraphraser", "Result"]
