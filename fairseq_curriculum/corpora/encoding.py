"""From a corpus to model tokens: length rules, then a vocabulary learnt on training text alone."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from fairseq_curriculum.corpora.examples import Corpus, Example
from fairseq_curriculum.corpora.tokenising import tokenise_all
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.dictionary import commonest, dictionary_text
from fairseq_curriculum.text.stored import PIPELINES, TOKENIZERS
from fairseq_curriculum.text.symbols import style_tag

logger = logging.getLogger(__name__)

OVERLONG = ("cut", "drop")


@dataclass(frozen=True, kw_only=True)
class TextSettings:
    """`prepare`'s options of the same names."""

    language: str = "en"
    lowercase: bool = False
    tokenizer: str = TOKENIZERS[0]
    bpe_size: int | None = None
    words: bool = False
    vocab_size: int | None = None
    min_count: int | None = None
    separate_dictionaries: bool = False
    max_source_words: int | None = None
    max_target_words: int | None = None
    overlong: str | None = None

    def __post_init__(self) -> None:
        if self.tokenizer not in TOKENIZERS:
            raise UserError(f"--tokenizer is {self.tokenizer!r}; give {', '.join(TOKENIZERS)}")
        PIPELINES[self.tokenizer].check(language=self.language, whole_words=self.words)
        if self.words and self.bpe_size:
            raise UserError("--words keeps words whole; leave out --bpe-size")
        if not self.words and (self.vocab_size or self.min_count or self.separate_dictionaries):
            raise UserError("--vocab-size, --min-count and --separate-dictionaries need --words")
        if bool(self.overlong) != bool(self.max_source_words or self.max_target_words):
            raise UserError(
                "--overlong cut or drop goes together with --max-source-words or --max-target-words"
            )


def default_bpe_size(running_words: int) -> int:
    """A type for every 40 training words, so that most are seen often enough to be learnt."""
    return min(8000, max(500, running_words // 40))


class EncodedCorpus:
    """`splits` are the examples that remain, whole; `lines` gives what is binarised."""

    def __init__(self, corpus: Corpus, settings: TextSettings, *, workers: int = 1) -> None:
        self._settings = settings
        self._limits = {"src": settings.max_source_words, "tgt": settings.max_target_words}
        self._cut = self._limits if settings.overlong == "cut" else dict.fromkeys(self._limits)
        self.splits = dict(corpus.splits)
        self.pipeline = PIPELINES[settings.tokenizer](
            language=settings.language,
            lowercase=settings.lowercase,
            tokenizer=settings.tokenizer,
            max_source_words=self._cut["src"],
            styles=tuple(sorted({example.style for example in self.splits["train"]} - {""})),
        )
        self._check_styles()
        logger.info(f"tokenising {sum(map(len, self.splits.values())):,} pairs")
        examples = chain.from_iterable(self.splits.values())
        sentences = (text for source, targets, _ in examples for text in (source, targets[0]))
        self._words = tokenise_all(sentences, self.pipeline, workers)
        self.overlong = {name: self._count_overlong(name) for name in self.splits}
        if settings.overlong == "drop":
            for name in [name for name in ("train", "valid") if name in self.splits]:
                kept = [example for example in self.splits[name] if self._fits(example)]
                if not kept:
                    raise UserError(
                        f"--overlong drop leaves nothing in {name}; raise --max-source-words "
                        "or --max-target-words"
                    )
                corpus.drops.add(f"overlong in {name}", count=len(self.splits[name]) - len(kept))
                self.splits[name] = kept
        self.dictionaries = self._learn_vocabulary()
        self._segment = cache(self.pipeline.segment)

    def lines(self, split: str, side: str) -> Iterator[str]:
        examples = self.splits[split]
        for example, words in zip(examples, self._sentences(examples, side), strict=True):
            tokens = " ".join(map(self._segment, words))
            yield (
                f"{style_tag(example.style)} {tokens}"
                if example.style and side == "src"
                else tokens
            )

    def _check_styles(self) -> None:
        for name, examples in self.splits.items():
            if unknown := {example.style for example in examples} - {"", *self.pipeline.styles}:
                raise UserError(
                    f"{name} has the tag {style_tag(min(unknown))}, which no training source has; "
                    "mend the tag, or add training pairs with it"
                )

    def _texts(self, examples: Iterable[Example], side: str) -> Iterator[str]:
        return (self._words[e.source if side == "src" else e.references[0]] for e in examples)

    def _sentences(self, examples: Sequence[Example], side: str) -> Iterator[list[str]]:
        limit = self._cut[side]
        return (text.split()[:limit] for text in self._texts(examples, side))

    def _count_overlong(self, split: str) -> dict[str, int]:
        return {
            side: sum(text.count(" ") >= limit for text in self._texts(self.splits[split], side))
            for side, limit in self._limits.items()
            if limit
        }

    def _fits(self, example: Example) -> bool:
        sides = zip((example.source, example.references[0]), self._limits.values(), strict=True)
        return all(not limit or self._words[text].count(" ") < limit for text, limit in sides)

    def _learn_vocabulary(self) -> dict[str, str]:
        """Completes the pipeline, and returns each side's dict.txt."""
        settings, train = self._settings, self.splits["train"]
        tags = Counter(style_tag(example.style) for example in train if example.style)
        source, target = (
            Counter(chain.from_iterable(self._sentences(train, side))) for side in self._limits
        )

        def whole_words(counts: Counter[str]) -> dict[str, int]:
            least = settings.min_count or 1
            return commonest(counts, min_count=least, size=settings.vocab_size)

        if settings.separate_dictionaries:
            return {
                "src": dictionary_text(whole_words(source), tags),
                "tgt": dictionary_text(whole_words(target), {}),
            }
        words = source + target
        if settings.words:
            symbols = whole_words(words)
        else:
            size = settings.bpe_size or default_bpe_size(words.total())
            logger.info(f"learning a joint BPE of up to {size:,} types")
            self.pipeline, symbols = self.pipeline.learn(words, size)
        return dict.fromkeys(self._limits, dictionary_text(symbols, tags))
