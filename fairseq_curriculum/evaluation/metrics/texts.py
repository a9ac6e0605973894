"""The sentences to be scored, split into words once for all metrics."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sacrebleu import __version__ as sacrebleu_version
from sacrebleu.metrics.bleu import BLEU

from fairseq_curriculum import __version__
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.pipeline import TextPipeline

if TYPE_CHECKING:
    from fairseq_curriculum.evaluation.options import ScoreOptions

TOKENIZE = BLEU.TOKENIZER_DEFAULT

Tokens = list[str]
NGrams = Counter[tuple[str, ...]]
Shared = TypeVar("Shared")


def ngrams(words: Tokens, order: int) -> NGrams:
    return Counter(zip(*(words[start:] for start in range(order)), strict=False))


class Tokenizer:
    """Casing and tokenisation exactly as sacreBLEU's `--lowercase` and `--tokenize` do them."""

    def __init__(self, name: str, *, lowercase: bool) -> None:
        if name not in BLEU.TOKENIZERS:
            raise UserError(
                f"sacreBLEU has no tokeniser {name!r}; choose from {', '.join(BLEU.TOKENIZERS)}"
            )
        try:
            bleu = BLEU(tokenize=name)
        except (ImportError, RuntimeError) as error:
            reason = " ".join(str(error).split())
            raise UserError(f"sacreBLEU cannot load its tokeniser {name}: {reason}") from error
        self._tokenize = bleu.tokenizer
        self.lowercase = lowercase
        # No rule of 13a looks past a space, so each distinct stretch needs its rules only once.
        self._stretch = cache(self._words) if name == "13a" else None
        self.case = f"case:{'lc' if lowercase else 'mixed'}"
        self.tok = f"tok:{bleu.tokenizer_signature}"
        self.settings = f"{self.case}|{self.tok}"

    def __call__(self, sentence: str) -> Tokens:
        sentence = sentence.lower() if self.lowercase else sentence
        if self._stretch is None:
            return self._words(sentence)
        return list(chain.from_iterable(map(self._stretch, sentence.split(" "))))

    def _words(self, text: str) -> Tokens:
        # Shared strings keep a large test set small, and are compared by identity.
        return list(map(sys.intern, self._tokenize(text).split()))


Resources = dict[str, Any]


class Texts:
    """`sources[i]`, each of `references[i]` and `outputs[run][i]` are lists of words.

    `raw_sources`, `raw_references` and `raw_outputs` hold the sentences as they were given.
    """

    def __init__(
        self,
        sources: Sequence[str],
        references: Sequence[Sequence[str]],
        outputs: Sequence[Sequence[str]],
        tokenizer: Tokenizer,
        options: "ScoreOptions | None" = None,
        pipeline: TextPipeline | None = None,
    ) -> None:
        self.raw_sources, self.raw_references, self.raw_outputs = sources, references, outputs
        self.sources = list(map(tokenizer, sources))
        self.references = [list(map(tokenizer, group)) for group in references]
        self.outputs = [list(map(tokenizer, run)) for run in outputs]
        self.tokenizer, self.pipeline = tokenizer, pipeline
        self.options = cast("ScoreOptions", options)
        """Only the metrics that have options of their own read it."""
        counts = set(map(len, references))
        self.nrefs = f"nrefs:{counts.pop() if len(counts) == 1 else 'var'}"
        self.warnings: list[str] = []
        self._shared: dict[object, Any] = {}

    def shared(self, compute: Callable[["Texts"], Shared]) -> Shared:
        """`compute(self)`, once for all the metrics that ask for it."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return cast(Shared, self._shared[compute])

    def cased(self, sentence: str) -> str:
        """For a metric that reads raw sentences, and still obeys `--lowercase`."""
        return sentence.lower() if self.tokenizer.lowercase else sentence

    def signature(self, *settings: str) -> str:
        """For a metric that this package computes from the words."""
        return "|".join([*settings, self.tokenizer.settings, f"fairseq-curriculum:{__version__}"])

    def bleu_signature(self, against: str) -> str:
        """What sacreBLEU prints for the same settings."""
        case, tok = self.tokenizer.case, self.tokenizer.tok
        return f"{against}|{case}|eff:no|{tok}|smooth:exp|version:{sacrebleu_version}"
