"""The sentences to be scored, split into words once for all metrics."""

import sys
from collections.abc import Sequence
from functools import cache
from itertools import chain

from sacrebleu import __version__ as sacrebleu_version
from sacrebleu.metrics.bleu import BLEU

from fairseq_curriculum import __version__
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics.metric import Tokens

TOKENIZE = BLEU.TOKENIZER_DEFAULT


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
        self._lowercase = lowercase
        # No rule of 13a looks past a space, so each distinct stretch needs its rules only once.
        self._stretch = cache(self._words) if name == "13a" else None
        self.settings = f"case:{'lc' if lowercase else 'mixed'}|tok:{bleu.tokenizer_signature}"

    def __call__(self, sentence: str) -> Tokens:
        sentence = sentence.lower() if self._lowercase else sentence
        if self._stretch is None:
            return self._words(sentence)
        return list(chain.from_iterable(map(self._stretch, sentence.split(" "))))

    def _words(self, text: str) -> Tokens:
        # Shared strings keep a large test set small, and are compared by identity.
        return list(map(sys.intern, self._tokenize(text).split()))


class Texts:
    """`sources[i]`, each of `references[i]` and `outputs[run][i]` are lists of words."""

    def __init__(
        self,
        sources: Sequence[str],
        references: Sequence[Sequence[str]],
        outputs: Sequence[Sequence[str]],
        tokenizer: Tokenizer,
    ) -> None:
        self.sources = list(map(tokenizer, sources))
        self.references = [list(map(tokenizer, group)) for group in references]
        self.outputs = [list(map(tokenizer, run)) for run in outputs]
        self.tokenizer = tokenizer
        counts = set(map(len, references))
        self.nrefs = f"nrefs:{counts.pop() if len(counts) == 1 else 'var'}"

    def signature(self, *settings: str) -> str:
        """For a metric that this package computes from the words."""
        return "|".join([*settings, self.tokenizer.settings, f"fairseq-curriculum:{__version__}"])

    def bleu_signature(self, against: str) -> str:
        """What sacreBLEU prints for the same settings."""
        case, tok = self.tokenizer.settings.split("|")
        return f"{against}|{case}|eff:no|{tok}|smooth:exp|version:{sacrebleu_version}"
