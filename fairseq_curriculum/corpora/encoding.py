"""From a corpus to model tokens: length rules, then a vocabulary learnt on training text alone."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from fairseq_curriculum.corpora.examples import Corpus, Drops, Example
from fairseq_curriculum.corpora.manifest import Unwritable
from fairseq_curriculum.corpora.text_options import TextOptions, dictionaries_of
from fairseq_curriculum.corpora.tokenising import tokenise_all
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.dictionary import commonest, dictionary_text, read_symbols
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.text.languages import UNDETERMINED, english_or_undetermined
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.pretrained.base_model import describe
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline
from fairseq_curriculum.text.scripts import unspaced_tokeniser
from fairseq_curriculum.text.stored import PIPELINES, load_pipeline
from fairseq_curriculum.text.symbols import RESERVED, UNK, style_tag

logger = logging.getLogger(__name__)

_CHARACTERS_NAMED = 10


def default_bpe_size(running_words: int) -> int:
    """A type for every 40 training words, so that most are seen often enough to be learnt."""
    return min(8000, max(500, running_words // 40))


class EncodedCorpus:
    """`splits` are the examples that remain, whole; `lines` gives what is binarised."""

    def __init__(self, corpus: Corpus, settings: TextOptions, *, workers: int = 1) -> None:
        self._settings = settings
        self._limits = {"src": settings.max_source_words, "tgt": settings.max_target_words}
        self._cut = self._limits if settings.overlong == "cut" else dict.fromkeys(self._limits)
        self.splits = dict(corpus.splits)
        self.pipeline = self._starting_pipeline()
        self._check_styles()
        logger.info(f"tokenising {sum(map(len, self.splits.values())):,} pairs")
        examples = chain.from_iterable(self.splits.values())
        sentences = (text for source, targets, _ in examples for text in (source, targets[0]))
        self._words = tokenise_all(sentences, self.pipeline, workers)
        self.overlong = {name: self._limit_length(name, corpus.drops) for name in self.splits}
        like = settings.like
        self.dictionaries = self._take_vocabulary(Path(like)) if like else self._learn_vocabulary()
        self._segment = cache(self.pipeline.segment)
        self.unwritable = self._drop_unwritable(corpus.drops)

    def lines(self, split: str, side: str) -> Iterator[str]:
        examples, first = self.splits[split], cache(self.pipeline.segment_first)
        for example, words in zip(examples, self._sentences(examples, side), strict=True):
            tag = [style_tag(example.style)] if example.style and side == "src" else []
            yield " ".join([*tag, *map(first, words[:1]), *map(self._segment, words[1:])])

    def _drop_unwritable(self, drops: Drops) -> Unwritable | None:
        """Counts the training pairs that a pretrained tokeniser, which is not learnt, would change.

        Those whose target would hold <unk> are left out.
        """
        if not isinstance(self.pipeline, PretrainedPipeline):
            return None

        @cache
        def lost(word: str) -> frozenset[str]:
            tokens = [token for token in self._segment(word).split() if token != RESERVED[UNK]]
            return frozenset(word) - set(self.pipeline.join(tokens))

        sides = (self._sentences(self.splits["train"], side) for side in self._limits)
        found = [
            characters
            for source, target in zip(*sides, strict=True)
            if (characters := set[str]().union(*map(lost, source + target)))
        ]
        self.pipeline.require_writable(found, len(self.splits["train"]))
        if found:
            targets = zip(train := self.splits["train"], self.lines("train", "tgt"), strict=True)
            kept = [pair for pair, line in targets if RESERVED[UNK] not in line.split()] or train
            drops.add("target that the model cannot write", count=len(train) - len(kept))
            self.splits["train"] = kept
        counts = commonest(Counter(chain.from_iterable(found)), size=_CHARACTERS_NAMED)
        return {"pairs": len(found), "characters": list(counts)}

    def _starting_pipeline(self) -> TextPipeline:
        settings, train = self._settings, self.splits["train"]
        if settings.like:
            return replace(load_pipeline(settings.like), max_source_words=self._cut["src"])
        styles = {example.style for example in train}
        tagged, own = tuple(sorted(styles - {""})), {}
        if settings.pretrained_model:
            logger.info(f"reading {settings.pretrained_model}")
            base, files = describe(settings.pretrained_model, tagged)
            own = dict[str, Any](base=base, files=files)
        if (language := settings.language) == UNDETERMINED:
            language = english_or_undetermined(f"{e.source} {e.references[0]}" for e in train)
        return PIPELINES[settings.tokenizer](
            language=language,
            lowercase=settings.lowercase,
            tokenizer=settings.tokenizer,
            max_source_words=self._cut["src"],
            styles=tagged,
            untagged="" in styles and len(styles) > 1,
            **own,
        )

    def _check_styles(self) -> None:
        train, like = self.splits["train"], self._settings.like
        if self.pipeline.styles and (tagged := sum(bool(e.style) for e in train)) < len(train):
            logger.warning(
                f"warning: {tagged:,} of {len(train):,} training sources begin with a tag such as "
                f"{style_tag(self.pipeline.styles[0])}; the others are trained without one. Tag "
                "all sources or none, unless that is meant"
            )
        origin = f" of {like}" if like else ""
        for name, examples in self.splits.items():
            for source, _, style in examples:
                if style and style not in self.pipeline.styles:
                    raise UserError(
                        f"{name} has the tag {style_tag(style)}, which no training source{origin} "
                        f"has, first before {source[:60]!r}; mend the tag, or add pairs with it"
                    )

    def _texts(self, examples: Iterable[Example], side: str) -> Iterator[str]:
        return (self._words[e.source if side == "src" else e.references[0]] for e in examples)

    def _sentences(self, examples: Sequence[Example], side: str) -> Iterator[list[str]]:
        limit = self._cut[side]
        return (text.split()[:limit] for text in self._texts(examples, side))

    def _training_words(self, side: str) -> Counter[str]:
        return Counter(chain.from_iterable(self._sentences(self.splits["train"], side)))

    def _limit_length(self, split: str, drops: Drops) -> dict[str, int]:
        """Counts the sentences past each side's limit, and applies `--overlong drop`."""
        examples = self.splits[split]
        long = {
            side: {i for i, text in enumerate(self._texts(examples, side)) if text.count(" ") >= n}
            for side, n in self._limits.items()
            if n
        }
        if self._settings.overlong == "drop" and split in ("train", "valid"):
            dropped = set[int]().union(*long.values())
            if len(dropped) == len(examples):
                raise UserError(
                    f"--overlong drop leaves nothing in {split}; raise --max-source-words "
                    "or --max-target-words"
                )
            drops.add(f"overlong in {split}", count=len(dropped))
            self.splits[split] = [e for i, e in enumerate(examples) if i not in dropped]
        return {side: len(places) for side, places in long.items()}

    def _default_size(self, words: Counter[str]) -> int:
        if not unspaced_tokeniser(self._settings.language):
            return default_bpe_size(words.total())
        # A word has about two characters, of thousands that each need a type of their own.
        characters = sum(len(word) * n for word, n in words.items())
        return default_bpe_size(characters // 2) + len(set("".join(words)))

    def _take_vocabulary(self, folder: Path) -> dict[str, str]:
        """Each side's dict.txt from `folder`. Says how much of the new text it lacks."""
        paths = dictionaries_of(folder)
        for side, path in paths.items():
            known = set(read_symbols(path))
            words = self._training_words(side)
            unknown = (w for w in words if not known.issuperset(self.pipeline.segment(w).split()))
            lost = Counter({word: words[word] for word in unknown})
            if lost:
                logger.warning(
                    f"warning: {lost.total():,} of {words.total():,} words in train.{side} hold a "
                    f"token that {folder} lacks, which becomes <unk>; the commonest is "
                    f"{lost.most_common(1)[0][0][:30]!r}"
                )
        return {side: "".join(f"{line}\n" for line in read_lines(p)) for side, p in paths.items()}

    def _learn_vocabulary(self) -> dict[str, str]:
        """Completes the pipeline, and returns each side's dict.txt."""
        settings, train = self._settings, self.splits["train"]
        tags = Counter(style_tag(example.style) for example in train if example.style)
        source, target = map(self._training_words, self._limits)

        def whole_words(counts: Counter[str]) -> dict[str, int]:
            least = settings.min_count or 1
            return commonest(counts, min_count=least, size=settings.vocab_size)

        if settings.separate_dictionaries:
            return {
                "src": dictionary_text(whole_words(source), tags),
                "tgt": dictionary_text(whole_words(target), {}),
            }
        words = source + target
        if settings.pretrained_model:  # every row in its place, and no filler
            _, symbols = self.pipeline.learn(words, 0)
            text = "".join(f"{symbol} {n + tags[symbol]}\n" for symbol, n in symbols.items())
            return dict.fromkeys(self._limits, text)
        if settings.words:
            symbols = whole_words(words)
        else:
            size = settings.bpe_size or self._default_size(words)
            logger.info(f"learning a joint BPE of up to {size:,} types")
            self.pipeline, symbols = self.pipeline.learn(words, size)
            if len(symbols) > size and all(len(self.pipeline.join([s])) <= 1 for s in symbols):
                logger.warning(
                    f"warning: the characters alone fill the {size:,} types, so no longer piece "
                    "was learnt; raise --bpe-size"
                )
        return dict.fromkeys(self._limits, dictionary_text(symbols, tags))
