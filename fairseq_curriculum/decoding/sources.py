"""From a raw line to what the engine searches with."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from fairseq_curriculum.decoding.engines.engine import Query
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.decoding.verbatim.masking import Masked, mask
from fairseq_curriculum.decoding.verbatim.vocabulary import Vocabulary
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.cleaning import clean
from fairseq_curriculum.text.scripts import UNSPACED
from fairseq_curriculum.text.symbols import RESERVED, split_style, style_tag
from fairseq_curriculum.text.words import Wording, delimited, span_of, without_outer_marks, words_of

BLANK, NO_WORDS, TOO_LONG = "blank", "no-words", "too-long"
ALL_VERBATIM = "all-verbatim"

_MAX_CHARACTERS_A_TOKEN = 32  # beyond this a line is too long without being tokenised
_LENGTH_STEP = 50
_WORDS_BETWEEN_RESETS = 1_000_000


@dataclass(frozen=True)
class Source:
    """`text` and `wording` are of the user's sentence, and the rest of what the model is shown.

    `pieces` has the tokens of each of `words`; `kept`, the phrases behind `query.keep`.
    """

    text: str
    masked: Masked | None
    wording: Wording
    words: list[str]
    pieces: list[list[str]]
    query: Query
    kept: list[str]
    max_length: int


class SourceReader:
    def __init__(self, folder: ModelFolder) -> None:
        self.pipeline = folder.pipeline
        self.source_ids = {symbol: i for i, symbol in enumerate(folder.source_symbols)}
        self._target = set(folder.target_symbols) - set(RESERVED)
        self._max_source = folder.settings["max_source_tokens"]
        self._max_target = folder.settings["max_target_tokens"]
        self._words_read = 0
        self._vocabulary = Vocabulary(folder)

    @property
    def limit(self) -> str:
        words = self.pipeline.max_source_words
        return f"{words:,} words" if words else f"{self._max_source:,} tokens"

    def read(self, line: str, options: CallOptions) -> Source | str:
        """The source, or the reason why the model is not asked."""
        return self.sentence(*self.untagged(line, options), options)

    def untagged(self, line: str, options: CallOptions) -> tuple[str, str | None]:
        """The cleaned text, and its style. A line may have a tag, as the training pairs had."""
        text = clean(line)
        tag, rest = split_style(text)
        return (rest, tag) if tag in self.pipeline.styles else (text, options.style)

    def sentence(self, text: str, style: str | None, options: CallOptions) -> Source | str:
        if not text:
            return BLANK
        if len(text) > self._max_source * _MAX_CHARACTERS_A_TOKEN:
            return TOO_LONG
        words = self.pipeline.tokenize(text)
        wording = self.wording(" ".join(words))
        if not wording.words:
            return NO_WORDS
        masked = self._mask(text, options)
        if masked:
            if not masked.has_free_words:
                return ALL_VERBATIM if any(map(str.isalnum, text)) else NO_WORDS
            words = self.pipeline.tokenize(masked.text)
        if len(words) > (self.pipeline.max_source_words or self._max_source):
            return TOO_LONG
        pieces = self._segment(words)
        tokens = [style_tag(style)] if style else []
        tokens += [piece for word in pieces for piece in word]
        if len(tokens) > self._max_source:
            return TOO_LONG
        kept = self._kept(options.keep, wording.text, " ".join(words))
        query = Query(tokens, self._constraints(kept, words, options.avoid))
        # It depends on this sentence alone, and comes in steps so that batches can share it.
        max_length = -(-(2 * len(tokens) + 10) // _LENGTH_STEP) * _LENGTH_STEP
        if UNSPACED.search(text):
            units = list(self._units(words, pieces))
            words, pieces = [word for word, _ in units], [run for _, run in units]
        max_length = min(max_length, self._max_target)
        return Source(text, masked, wording, words, pieces, query, kept, max_length)

    def _mask(self, text: str, options: CallOptions) -> Masked | None:
        def is_wanted(span: str) -> bool:
            return not any(self.normalised(p) in self.normalised(span) for p in options.avoid)

        return mask(text, self._vocabulary, is_wanted) if options.verbatim else None

    def wording(self, words: str) -> Wording:
        return Wording(words, self.pipeline.language, tokenised=self.pipeline.tokenises)

    def normalised(self, phrase: str) -> str:
        """A user's word as `delimited` finds it in tokenised text, whose punctuation is plain."""
        return delimited(" ".join(self.pipeline.tokenize(phrase)))

    def spell(self, phrase: str, context: Sequence[str] = ()) -> list[str]:
        """Target tokens for a kept phrase, in the case that it has in `context` if possible."""
        cased = {word.casefold(): word for word in reversed(context)}
        tokens = []
        for word in self.pipeline.tokenize(phrase):
            if not (spelling := self._spelling(cased.get(word.casefold(), word), word)):
                raise UserError(f"--keep {phrase!r}: the model cannot write {word!r}; leave it out")
            tokens += spelling
        return tokens

    def _spelling(self, *forms: str) -> list[str]:
        """Of the first form that the model can write; empty if there is none."""
        forms = (*forms, forms[-1].lower(), forms[-1].title())
        spellings = (self.pipeline.segment(form).split() for form in forms)
        return next(filter(self._target.issuperset, spellings), [])

    def _constraints(
        self, kept: Sequence[str], words: list[str], avoid: Sequence[str]
    ) -> list[list[str]]:
        """The source's own words around each phrase, joined where phrases overlap.

        Asked for "known" of "well-known", or for two phrases that share a word, fairseq would
        have the model write it a second time.
        """
        runs: list[tuple[int, int, list[str]]] = []
        for (start, stop), phrase in sorted((span_of(self.normalised(p), words), p) for p in kept):
            if runs and start < runs[-1][1]:
                first, last, phrases = runs.pop()
                runs.append((first, max(last, stop), [*phrases, phrase]))
            else:
                runs.append((start, stop, [phrase]))
        constraints = []
        for start, stop, phrases in runs:
            run = " ".join(words[start:stop])
            if not self.pipeline.tokenises:  # to keep "Python" is not to keep "Python?"
                bare = without_outer_marks(run)
                run = bare if all(self.normalised(p) in delimited(bare) for p in phrases) else run
            spellings, text = [self._spelling(word) for word in run.split()], delimited(run)
            if all(spellings) and not any(self.normalised(word) in text for word in avoid):
                tokens = [token for spelling in spellings for token in spelling]
                constraints.append(
                    self._fewest(tokens, phrases) if UNSPACED.search(run) else tokens
                )
            else:
                constraints += [self.spell(phrase, words) for phrase in phrases]
        return constraints

    def _fewest(self, tokens: list[str], phrases: list[str]) -> list[str]:
        """Those that spell the phrases. Without spaces, the word around them is a whole clause."""
        forms = list(map(self.normalised, phrases))

        def suffice(part: list[str]) -> bool:
            text = delimited(self.pipeline.join(part))
            return all(form in text for form in forms)

        stop = bisect_left(range(len(tokens)), True, key=lambda n: suffice(tokens[:n]))
        return tokens[
            bisect_left(range(stop), True, key=lambda n: not suffice(tokens[n + 1 : stop])) : stop
        ]

    def _units(self, words: list[str], pieces: list[list[str]]) -> Iterator[tuple[str, list[str]]]:
        """Words with their tokens. In a script without spaces, each known piece is a word."""
        for word, tokens in zip(words, pieces, strict=True):
            if not UNSPACED.search(word):
                yield word, tokens
                continue
            for whole, group in groupby(tokens, lambda t: bool(UNSPACED.search(t))):
                run = list(group)
                runs = [[token] for token in run] if whole else [run]
                yield from ((self.pipeline.join(part), part) for part in runs)

    def _kept(self, phrases: Sequence[str], *texts: str) -> list[str]:
        """Those that are in each of the texts."""
        if not phrases:
            return []
        forms, texts = map(self.normalised, phrases), tuple(map(delimited, texts))
        present = {f: p for f, p in zip(forms, phrases, strict=True) if all(f in t for t in texts)}
        # To keep "New York" is to keep "York": fairseq would want it a second time.
        return [p for form, p in present.items() if sum(form in other for other in present) == 1]

    def _segment(self, words: list[str]) -> list[list[str]]:
        self._words_read += len(words)
        if self._words_read > _WORDS_BETWEEN_RESETS:  # subword-nmt remembers every word it meets
            self.pipeline, self._words_read = replace(self.pipeline), 0
        return [tokens.split() for tokens in self.pipeline.segment_all(words)]

    def commonest_beginnings(self, source: Source, count: int) -> set[str]:
        """The first tokens of the `count` commonest words, but none that must be kept."""
        needed = {token for phrase in source.query.keep for token in phrase}
        spans = source.masked.shown_spans if source.masked else []
        fixed = {word for span in spans for word in words_of(span)}
        words = [
            (word, pieces)
            for word, pieces in zip(source.words, source.pieces, strict=True)
            if set(words_of(word)) - fixed and pieces and pieces[0] not in needed
        ]
        ids = self.source_ids
        words.sort(key=lambda item: (len(item[1]), ids.get(item[1][0], len(ids))))
        forms = {form for _, pieces in words[:count] for form in _cases(pieces[0])}
        # BART spells a word in one way at the beginning of a sentence, and in another within it.
        spellings = (
            spell(form)
            for word, _ in words[:count]
            for form in _cases(word)
            for spell in (self.pipeline.segment, self.pipeline.segment_first)
        )
        forms.update(spelling for spelling in spellings if " " not in spelling)
        return (forms & self._target) - needed


def _cases(text: str) -> tuple[str, ...]:
    return text, text.lower(), text.capitalize(), text.title(), text.upper()
