"""From a raw line to its sentences, and from each to what the engine searches with."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

from fairseq_curriculum.decoding import paragraphs
from fairseq_curriculum.decoding.casing import case_of, with_capitals_of
from fairseq_curriculum.decoding.constraints import Constraints
from fairseq_curriculum.decoding.engines.engine import Query
from fairseq_curriculum.decoding.folder import ModelFolder, glossaries_in
from fairseq_curriculum.decoding.glossary import Glossary, holds, in_case_of_terms, places_of
from fairseq_curriculum.decoding.habits import kind_of
from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.decoding.spacing import lacks_spaces, respaced
from fairseq_curriculum.decoding.verbatim.masking import Masked, mask
from fairseq_curriculum.decoding.verbatim.spans import Span, find_spans
from fairseq_curriculum.decoding.verbatim.unseen import Unseen, unseen_words
from fairseq_curriculum.decoding.vocabulary import Vocabulary
from fairseq_curriculum.text.cleaning import clean
from fairseq_curriculum.text.scripts import UNSPACED
from fairseq_curriculum.text.symbols import split_style, style_tag
from fairseq_curriculum.text.words import Wording

_MAX_CHARACTERS_A_TOKEN = 32  # beyond this a line is too long without being tokenised
_LENGTH_STEP = 50
_BEYOND_USUAL = 1.2


@dataclass(frozen=True)
class Source:
    """`text`, `style` and `wording` are of the user's sentence; the rest, of what the model sees.

    `words` has each word with its tokens; `kept`, the phrases behind `query.keep`. `hiding`
    reads it again with stand-ins for its `unseen` words and `terms`; `recase` finishes an output.
    It `is_long` if the model has hardly ever seen a sentence of its length. `values` are of the
    numbers that the model may spell out, but not change.
    """

    text: str
    style: str
    wording: Wording
    masked: Masked | None
    words: list[tuple[str, list[str]]]
    query: Query
    kept: list[str]
    max_length: int
    is_long: bool
    unseen: Sequence[Unseen]
    hiding: Callable[[], "Source | Skip"]
    recase: Callable[[str], str]
    values: set[str]
    terms: Sequence[Span]
    """Where `text` has what a glossary put there. An output must hold these."""

    @property
    def term_texts(self) -> list[str]:
        return [self.text[start:stop] for start, stop, _ in self.terms]


class Skip(NamedTuple):
    """Why a sentence is passed through unchanged."""

    flag: str
    cause: str


NO_WORDS = Skip("no-words", "no letter or digit")
ALL_VERBATIM = Skip("no-words", "only addresses, numbers and words that are unknown to the model")
CODE = Skip("code", "in a fenced code block")

Sentences = list[tuple[str, Source | Skip]]


class SourceReader:
    """For one call, whose `options` are resolved."""

    def __init__(self, folder: ModelFolder, vocabulary: Vocabulary, options: CallOptions) -> None:
        self.pipeline, self.vocabulary, self.options = folder.pipeline, vocabulary, options
        self.constraints, self._settings = Constraints(vocabulary, options), folder.settings
        self.habits, self._usual = vocabulary.habits, folder.settings.get("usual_source")
        self.glossary = Glossary([*glossaries_in(folder.path), *options.glossary])
        words, tokens = self.pipeline.max_source_words, folder.settings["max_source_tokens"]
        limit = f"{words:,} words" if words else f"{tokens:,} tokens"
        self._too_long = Skip("too-long", f"over the model's limit of {limit}")

    def leading_marks(self, line: str) -> str:
        """The beginning of the line that the model is not shown."""
        marks = paragraphs.leading_marks(line)
        is_kept = self.habits.share("leading marks", "changed") < 0.5
        return marks if is_kept else marks[: len(marks) - len(marks.lstrip())]

    def read(self, line: str) -> Sentences:
        """A blank line has none, and one that is not split is its own sentence."""
        style, text = self._styled(line)
        if not text:
            return []
        splitting, language = self.options.split_sentences, self.pipeline.language
        sentences = [text] if splitting == "never" else paragraphs.split_sentences(text, language)
        if self.habits.share("emoji", "dropped") + self.habits.share("emoji", "changed") > 0.5:
            sentences = paragraphs.with_their_symbols(sentences)  # the model must see them, then
        marks = self.habits.spaced_marks
        marks = marks if marks and lacks_spaces(text, marks) else set()
        source_of = partial(self._source, style=style, marks=marks)
        if len(sentences) == 1 or self._splits_a_term(text, sentences):
            return [(line, source_of(text))]
        usual = self._usual or paragraphs.UNRECORDED
        is_long = paragraphs.is_longer(sentences, usual, rewriting=self.options.rewriting)
        # Where the targets keep their sources' sentences, none needs the others.
        apart = is_long or splitting == "always" or self.habits.share("sentences", "kept") > 0.5
        whole = None if apart else source_of(text)
        if whole and whole is not self._too_long:
            return [(line, whole)]
        # The "2." of a list is no sentence.
        parts: Sentences = [
            (part, source_of(part.strip()) if any(map(str.isalpha, part)) else NO_WORDS)
            for part in sentences
        ]
        if all(source in (NO_WORDS, ALL_VERBATIM) for _, source in parts):
            return [(line, _nothing_to_rewrite(text))]
        return parts

    def correction(self, line: str) -> str | None:
        """The target that `train --from` was given for this very line, if it suits the call."""
        options, corrections = self.options, self.vocabulary.corrections
        if not corrections or options.needs_a_search or options.mode != self._settings["mode"]:
            return None
        style, text = self._styled(line)
        if not (
            target := corrections.get(style, text.lower() if self.pipeline.lowercase else text)
        ):
            return None
        glossed, terms = self.glossary.apply(text)
        return target if holds(target, [glossed[start:stop] for start, stop, _ in terms]) else None

    def _styled(self, line: str) -> tuple[str, str]:
        style, text = split_style(cleaned := clean(line))
        return (
            (style, text) if style in self.pipeline.styles else (self.options.style or "", cleaned)
        )

    def read_cells(self, line: str) -> Sentences:
        """Each cell of a table's row is read by itself."""
        parts: Sentences = []
        for i, part in enumerate(cells := paragraphs.cells(line)):
            parts += [(part, NO_WORDS)] if i % 2 else self.read(part)
        is_bare = len(cells) > 1 and all(source in (NO_WORDS, ALL_VERBATIM) for _, source in parts)
        return [(line, _nothing_to_rewrite(line))] if is_bare else parts

    def wording(self, words: str) -> Wording:
        return Wording(words, self.pipeline.language, tokenised=self.pipeline.tokenises)

    def _splits_a_term(self, text: str, sentences: list[str]) -> bool:
        apply = self.glossary.apply
        return len(apply(text).terms) > sum(len(apply(part).terms) for part in sentences)

    def _source(
        self, typed: str, style: str, marks: set[str], hidden: Sequence[Unseen] | None = None
    ) -> Source | Skip:
        """The model is shown `marks` with a space before them.

        If any words are `hidden`, even none, the glossary's terms are hidden too.
        """
        pipeline, constraints = self.pipeline, self.constraints
        max_tokens = self._settings["max_source_tokens"]
        if len(typed) > max_tokens * _MAX_CHARACTERS_A_TOKEN:
            return self._too_long
        text, terms = self.glossary.apply(typed)
        wanted = [text[start:stop] for start, stop, _ in terms]
        cased = self.vocabulary.in_usual_case(text)
        phrases = [*wanted, *self.options.keep]
        shown = respaced(cased, marks, " ", phrases) if marks else cased
        words = pipeline.tokenize(shown)
        wording = self.wording(" ".join(words))
        if not wording.words:
            return NO_WORDS
        numbers, values = self._numbers_to_keep(shown, wording)
        wording.numbers &= numbers
        masked, rewriting = None, self.options.rewriting
        fixed = [] if hidden is None else [s for term in wanted for s in places_of(term, shown)]
        if self.options.verbatim or fixed:
            unseen, allow = hidden or (), constraints.allow
            masked = mask(shown, self.vocabulary, allow, unseen, fixed, rewriting=rewriting)
        if masked:
            if not any(unit.is_word and not unit.kind for unit in masked.units):
                return _nothing_to_rewrite(text)
            words = pipeline.tokenize(masked.text)
        if len(words) > (pipeline.max_source_words or max_tokens):
            return self._too_long
        prefix = pipeline.tokenize(clean(self.options.prefix))
        segments = self.vocabulary.pieces([*prefix, *words])
        spelt = list(zip(words, segments[len(prefix) :], strict=True))
        tokens = [style_tag(style)] if style else []
        tokens += [piece for pieces in segments for piece in pieces]
        if len(tokens) > max_tokens:
            return self._too_long
        kept = constraints.kept_in(wording.text, " ".join(words))
        query = Query(tokens, constraints.required_tokens(kept, words))
        # It depends on this sentence alone, and comes in steps so that batches can share it.
        max_length = -(-(2 * len(tokens) + 10) // _LENGTH_STEP) * _LENGTH_STEP
        max_length = min(max_length, self._settings["max_target_tokens"])
        if UNSPACED.search(text):
            spelt = [part for word in spelt for part in self._unspaced_words(*word)]
        longest = _BEYOND_USUAL * self._usual["characters"] if self._usual else len(text)
        is_long = len(text) > longest and pipeline.learnt_from_pairs
        unseen = (
            [] if hidden is not None else self._unseen(shown if case_of(text) else text, masked)
        )
        hiding = partial(self._source, typed, style, marks, unseen)
        recase = self._recasing(text, cased)
        searched = masked, spelt, query, kept, max_length, is_long, unseen, hiding

        def finish(output: str) -> str:
            output = recase(respaced(output, marks, "", phrases) if marks else output)
            return in_case_of_terms(output, wanted) if wanted else output

        return Source(text, style, wording, *searched, finish, values, terms)

    def _numbers_to_keep(self, text: str, wording: Wording) -> tuple[set[str], set[str]]:
        """Those that the training targets leave, and those that they spell out. Not "2nite"."""
        if not wording.numbers:
            return set(), set()
        left, spelt = list(filter(str.isalpha, wording.words)), []
        for span in find_spans(text):
            if self.habits.fate(kind_of(text, span), rewriting=self.options.rewriting) != "changed":
                left.append(text[span.start : span.stop])
            elif span.kind == "number" and self.habits.keeps_value(text, span):
                spelt.append(text[span.start : span.stop])

        def numbers(words: list[str]) -> set[str]:
            wanted = filter(self.constraints.allow, words) if self.options.avoid else words
            return self.wording(" ".join(wanted)).numbers

        return numbers(left), numbers(spelt)

    def _unseen(self, text: str, masked: Masked | None) -> list[Unseen]:
        """A pretrained model has seen far more than its pairs."""
        if not (self.options.verbatim and self.habits.recorded and self.pipeline.learnt_from_pairs):
            return []
        found = unseen_words(text, self.habits, rewriting=self.options.rewriting)
        shown = masked.text.lower() if masked else text.lower()
        return [u for u in found if u.word in shown and self.constraints.allow(u.word)]

    def _recasing(self, text: str, shown: str) -> Callable[[str], str]:
        """A model that was trained to add capitals knows better than a line that is all in them."""
        habits, reads_lower = self.habits, self.vocabulary.reads_lower_case
        adds_capitals = reads_lower and habits.recorded and not habits.is_rare("cased target")
        if shown == text or (adds_capitals and case_of(text)):
            return str
        return partial(with_capitals_of, text, is_known=habits.knows, is_fixed=habits.fixes_case)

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
