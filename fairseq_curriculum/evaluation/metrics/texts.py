"""The sentences to be scored, split into words once for all metrics."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from sacrebleu.metrics.bleu import BLEU

from fairseq_curriculum import __version__
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.options import unknown
from fairseq_curriculum.text.pipeline import TextPipeline

if TYPE_CHECKING:
    from fairseq_curriculum.evaluation.options import ScoreOptions

TOKENIZE = BLEU.TOKENIZER_DEFAULT
VERSION = f"fairseq-curriculum:{__version__}"

Tokens = list[str]
NGrams = Counter[tuple[str, ...]]
Shared = TypeVar("Shared")


def ngrams(words: Tokens, order: int) -> NGrams:
    return Counter(zip(*(words[start:] for start in range(order)), strict=False))


class Tokenizer:
    """Casing and tokenisation exactly as sacreBLEU's `--lowercase` and `--tokenize` do them."""

    def __init__(self, name: str | None, *, lowercase: bool) -> None:
        name = name or TOKENIZE
        if name not in BLEU.TOKENIZERS:
            raise unknown("tokeniser", name, BLEU.TOKENIZERS)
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

    def __call__(self, sentence: str) -> Tokens:
        sentence = sentence.lower() if self.lowercase else sentence
        if self._stretch is None:
            return self._words(sentence)
        return list(chain.from_iterable(map(self._stretch, sentence.split(" "))))

    def _words(self, text: str) -> Tokens:
        # Shared strings keep a large test set small, and are compared by identity.
        return list(map(sys.intern, self._tokenize(text).split()))


class Sentences(NamedTuple):
    sources: Sequence[str]
    references: Sequence[Sequence[str]]
    outputs: Sequence[Sequence[str]]

    def edited(self, edit: Callable[[str], Any]) -> Any:
        groups = ([list(map(edit, part)) for part in side] for side in self[1:])
        return Sentences(list(map(edit, self.sources)), *groups)


class Texts:
    """`sources[i]`, each of `references[i]` and `outputs[run][i]` are lists of words.

    `raw` holds the sentences as they were given. Only the metrics that have options of their own
    need the arguments after `tokenizer`.
    """

    sources: list[Tokens]
    references: list[list[Tokens]]
    outputs: list[list[Tokens]]

    def __init__(
        self,
        sources: Sequence[str],
        references: Sequence[Sequence[str]],
        outputs: Sequence[Sequence[str]],
        tokenizer: Tokenizer,
        options: "ScoreOptions | None" = None,
        pipeline: TextPipeline | None = None,
        judges: dict[str, Any] | None = None,
    ) -> None:
        self.raw = Sentences(sources, references, outputs)
        self.sources, self.references, self.outputs = self.raw.edited(tokenizer)
        self.tokenizer, self.options = tokenizer, cast("ScoreOptions", options)
        self.pipeline, self.judges = pipeline, judges or {}
        counts = set(map(len, references))
        self.nrefs = f"nrefs:{counts.pop() if len(counts) == 1 else 'var'}"
        self.warnings: list[str] = []
        self._shared: dict[object, Any] = {}

    def shared(self, compute: Callable[["Texts"], Shared]) -> Shared:
        """`compute(self)`, once for all the metrics that ask for it."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return cast(Shared, self._shared[compute])

    @cached_property
    def cased(self) -> Sentences:
        """For a metric that reads raw sentences, and still obeys `--lowercase`."""
        return self.raw.edited(str.lower) if self.tokenizer.lowercase else self.raw

    def by_sentence(self) -> Iterator[tuple[Tokens, list[Tokens], tuple[Tokens, ...]]]:
        """Each source, with its references and each run's output."""
        return zip(self.sources, self.references, zip(*self.outputs, strict=True), strict=True)

    def signature(self, *settings: str) -> str:
        """For a metric that this package computes from the words."""
        return "|".join([*settings, self.tokenizer.case, self.tokenizer.tok, VERSION])
