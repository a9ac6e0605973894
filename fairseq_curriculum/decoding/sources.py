"""From a raw line to its sentences, and from each to what the engine searches with."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from fairseq_curriculum.decoding import paragraphs
from fairseq_curriculum.decoding.constraints import Constraints
from fairseq_curriculum.decoding.engines.engine import Query
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.decoding.verbatim.masking import Masked, mask
from fairseq_curriculum.decoding.vocabulary import Vocabulary
from fairseq_curriculum.text.cleaning import clean
from fairseq_curriculum.text.scripts import UNSPACED
from fairseq_curriculum.text.symbols import split_style, style_tag
from fairseq_curriculum.text.words import Wording

_MAX_CHARACTERS_A_TOKEN = 32  # beyond this a line is too long without being tokenised
_LENGTH_STEP = 50


@dataclass(frozen=True)
class Source:
    """`text` and `wording` are of the user's sentence, and the rest of what the model is shown.

    `words` has each word with its tokens; `kept`, the phrases behind `query.keep`.
    """

    text: str
    wording: Wording
    masked: Masked | None
    words: list[tuple[str, list[str]]]
    query: Query
    kept: list[str]
    max_length: int


class Skip(NamedTuple):
    """Why a sentence is passed through unchanged."""

    flag: str
    cause: str


NO_WORDS = Skip("no-words", "no letter or digit")
ALL_VERBATIM = Skip("no-words", "only addresses, numbers and words that are unknown to the model")

Sentences = list[tuple[str, Source | Skip]]


class SourceReader:
    """For one call, whose `options` are resolved."""

    def __init__(self, folder: ModelFolder, vocabulary: Vocabulary, options: CallOptions) -> None:
        self.pipeline, self.vocabulary, self.options = folder.pipeline, vocabulary, options
        self.constraints, self._settings = Constraints(vocabulary, options), folder.settings
        words, tokens = self.pipeline.max_source_words, folder.settings["max_source_tokens"]
        limit = f"{words:,} words" if words else f"{tokens:,} tokens"
        self._too_long = Skip("too-long", f"over the model's limit of {limit}")

    def read(self, line: str) -> Sentences:
        """A blank line has none, and one that is not split is its own sentence."""
        style, text = split_style(cleaned := clean(line))
        if style not in self.pipeline.styles:
            style, text = self.options.style or "", cleaned
        if not text:
            return []
        splitting, language = self.options.split_sentences, self.pipeline.language
        sentences = [text] if splitting == "never" else paragraphs.split_sentences(text, language)
        if len(sentences) == 1:
            return [(line, self._source(text, style))]
        usual = self._settings.get("usual_source", paragraphs.UNRECORDED)
        is_long = paragraphs.is_longer(sentences, usual, rewriting=self.options.rewriting)
        whole = None if is_long or splitting == "always" else self._source(text, style)
        if whole and whole is not self._too_long:
            return [(line, whole)]
        # The "2." of a list is no sentence.
        parts: Sentences = [
            (part, self._source(part.strip(), style) if any(map(str.isalpha, part)) else NO_WORDS)
            for part in sentences
        ]
        if all(source in (NO_WORDS, ALL_VERBATIM) for _, source in parts):
            return [(line, _nothing_to_rewrite(text))]
        return parts

    def wording(self, words: str) -> Wording:
        return Wording(words, self.pipeline.language, tokenised=self.pipeline.tokenises)

    def _source(self, text: str, style: str) -> Source | Skip:
        pipeline, constraints = self.pipeline, self.constraints
        max_tokens = self._settings["max_source_tokens"]
        if len(text) > max_tokens * _MAX_CHARACTERS_A_TOKEN:
            return self._too_long
        words = pipeline.tokenize(text)
        wording = self.wording(" ".join(words))
        if not wording.words:
            return NO_WORDS
        masked = mask(text, self.vocabulary, constraints.allow) if self.options.verbatim else None
        if masked:
            if not any(unit.is_word and not unit.kind for unit in masked.units):
                return _nothing_to_rewrite(text)
            words = pipeline.tokenize(masked.text)
        if len(words) > (pipeline.max_source_words or max_tokens):
            return self._too_long
        spelt = list(zip(words, map(str.split, pipeline.segment_all(words)), strict=True))
        tokens = [style_tag(style)] if style else []
        tokens += [piece for _, pieces in spelt for piece in pieces]
        if len(tokens) > max_tokens:
            return self._too_long
        kept = constraints.kept_in(wording.text, " ".join(words))
        query = Query(tokens, constraints.required_tokens(kept, words))
        # It depends on this sentence alone, and comes in steps so that batches can share it.
        max_length = -(-(2 * len(tokens) + 10) // _LENGTH_STEP) * _LENGTH_STEP
        max_length = min(max_length, self._settings["max_target_tokens"])
        if UNSPACED.search(text):
            spelt = [part for word in spelt for part in self._unspaced_words(*word)]
        return Source(text, wording, masked, spelt, query, kept, max_length)

    def _unspaced_words(self, word: str, tokens: list[str]) -> Iterator[tuple[str, list[str]]]:
        """In a script without spaces, each known piece is a word."""
        if not UNSPACED.search(word):
            yield word, tokens
            return
        for is_known, group in groupby(tokens, lambda token: bool(UNSPACED.search(token))):
            run = list(group)
            parts = [[token] for token in run] if is_known else [run]
            yield from ((self.pipeline.join(part), part) for part in parts)


def _nothing_to_rewrite(text: str) -> Skip:
    return ALL_VERBATIM if any(map(str.isalnum, text)) else NO_WORDS
