"""What a model can read and write, and which of its words can stand in for those it cannot."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from fairseq_curriculum.decoding.casing import case_of, respelt
from fairseq_curriculum.decoding.corrections import CORRECTIONS_FILE, Corrections
from fairseq_curriculum.decoding.folder import DICTIONARY_FILES, LANGUAGE_MODEL_FILE, ModelFolder
from fairseq_curriculum.decoding.habits import Habits
from fairseq_curriculum.decoding.language_model import LanguageModel
from fairseq_curriculum.decoding.verbatim.spans import Kind, Span
from fairseq_curriculum.formats.dictionary import read_entries
from fairseq_curriculum.text.pieces import has_bytes
from fairseq_curriculum.text.scripts import UNSPACED
from fairseq_curriculum.text.symbols import RESERVED

# Punctuation is the model's to change, whether or not it knows the mark.
_MARKS = ".,;:!?'\"()[]-‘’“”„«»‹›–—…。，、；：？！（）「」"
_UNSPACED_RUN = rf"(?:(?!{UNSPACED.pattern})[^\s。，、；：？！—])+"
_WORD = re.compile(rf"{UNSPACED.pattern}|{_UNSPACED_RUN}")
_POSSESSIVE = re.compile("['’]s$")
_TOO_RARE = 10
"""A character that training showed less often than this has a token, which is never written."""
_STAND_INS = 24
# These bring few words with them, as "Donald" would bring "Trump".
_LETTERS = ("X", "Y", "Z")
_NAMES = ("Java", "Google", "China", "Paris", "London", "Jordan", "Alex", "Oscar", "Robin", "Kim")


def _bare(word: str) -> str:
    return _POSSESSIVE.sub("", word.strip(_MARKS))


class Vocabulary:
    def __init__(self, folder: ModelFolder) -> None:
        self._folder, self.pipeline = folder, folder.pipeline
        self.habits = Habits(folder)
        self.readable = set(folder.source_symbols) - set(RESERVED)
        self.writable = set(folder.target_symbols) - set(RESERVED)
        self.source_ids = {symbol: i for i, symbol in enumerate(folder.source_symbols)}
        self.never_generated = self.pipeline.never_generated(folder.target_symbols)
        self.target_size = len(folder.target_symbols)
        self.can_spell = lru_cache(100_000)(self._can_spell)
        self._is_plain = lru_cache(100_000)(self._can_spell_all)
        self._pieces = lru_cache(100_000)(lambda word: self.pipeline.segment(word).split())
        self._first_pieces = lru_cache(1000)(lambda word: self.pipeline.segment_first(word).split())

    def pieces(self, words: Sequence[str]) -> list[list[str]]:
        """The tokens of each word of a sentence. The lists are shared, and must not be changed."""
        return [*map(self._first_pieces, words[:1]), *map(self._pieces, words[1:])]

    def unspellable(self, text: str, start: int, stop: int) -> Iterator[Span]:
        """Among the words of `text[start:stop]`. Without spaces, each character is a word."""
        part = text[start:stop]
        if not UNSPACED.search(part) and all(map(self._is_plain, part.split())):
            return
        in_pieces = self._known_in_context(part)
        for match in _WORD.finditer(text, start, stop):
            word = _bare(match[0])
            if word and word not in in_pieces and not self.can_spell(word):
                at = match.start() + match[0].index(word)
                yield Span(at, at + len(word), "word" if any(map(str.isalnum, word)) else "symbol")

    @cached_property
    def language_model(self) -> LanguageModel:
        self._folder.verify(LANGUAGE_MODEL_FILE)
        return LanguageModel.read(self._folder.path)

    @cached_property
    def corrections(self) -> Corrections | None:
        if CORRECTIONS_FILE not in self._folder.settings.get("checksums", {}):
            return None
        self._folder.verify(CORRECTIONS_FILE)
        return Corrections.read(self._folder.path)

    @cached_property
    def reads_lower_case(self) -> bool:
        if self.habits.recorded or not self.pipeline.learnt_from_pairs:
            return self.pipeline.lowercase or self.habits.is_rare("cased source")
        letters = "".join(token for token in self.readable if not has_bytes(token))
        return letters == letters.lower()

    def in_usual_case(self, text: str) -> str:
        """As the training sources would have had it."""
        is_fixed = self.habits.fixes_case
        if self.reads_lower_case:
            return text if text == text.lower() else respelt(text, str.lower, is_fixed)
        if not ((case := case_of(text)) and self.habits.is_rare(f"{case} source")):
            return text

        def usual(word: str) -> str:
            forms = word.lower(), word.capitalize(), word
            return next(filter(self.habits.has_seen, forms), word.capitalize())

        return text[0] + respelt(text, usual, is_fixed)[1:]

    def _known_in_context(self, text: str) -> set[str]:
        """Characters of an unspaced script, which may be known only as parts of longer pieces."""
        if not UNSPACED.search(text):
            return set()
        known = (t for t in self.readable.intersection(self._tokens(text)) if not has_bytes(t))
        texts = (self.pipeline.surface(token).strip() for token in known)
        return {c for text in texts if len(text) > 1 for c in text if UNSPACED.match(c)}

    def _tokens(self, text: str) -> list[str]:
        return [piece for word in self.pipeline.tokenize(text) for piece in self._pieces(word)]

    def _can_spell_all(self, text: str) -> bool:
        return all(map(self.can_spell, filter(None, map(_bare, _WORD.findall(text)))))

    def _can_spell(self, word: str) -> bool:
        pipeline, tokens = self.pipeline, self._tokens(word)
        if not self.readable.issuperset(tokens) or any(map(has_bytes, tokens)):
            return False
        if word.isascii():
            return True
        # T5's tokeniser turns ½ into 1⁄2, and x² into x2.
        exact = pipeline.tokenises or pipeline.join(tokens) == " ".join(pipeline.tokenize(word))
        return exact and not any(map(self._is_rare_character, tokens))

    def _is_rare_character(self, token: str) -> bool:
        text = self.pipeline.surface(token).strip()
        is_part = bool(re.search("[\udc80-\udcff\ufffd]", text))
        # Pretraining has taught a model its whole characters, whatever fine-tuning showed it.
        is_whole = len(text) == 1 and text.isalpha() and self.pipeline.learnt_from_pairs
        if text.isascii() or not (is_part or is_whole):
            return False
        return (self._counts[token] if is_part else self._character_counts[text]) < _TOO_RARE

    @cached_property
    def _character_counts(self) -> Counter[str]:
        """Over all the pieces that hold each."""
        counts = Counter[str]()
        for token, count in self._counts.items():
            counts.update(dict.fromkeys(self.pipeline.surface(token), count))
        return counts

    @cached_property
    def _counts(self) -> dict[str, int]:
        return dict(read_entries(self._folder.path / DICTIONARY_FILES[0]))

    @cached_property
    def stand_ins(self) -> dict[Kind, list[str]]:
        """Words that the model reads and writes, the likeliest to be copied first."""
        pipeline, symbols = self.pipeline, self._folder.target_symbols
        both = self.readable & self.writable

        def is_token(word: str) -> bool:
            return pipeline.segment(word.lower() if pipeline.lowercase else word) in both

        if not pipeline.learnt_from_pairs:  # the order of its dictionary says nothing of them
            return {"word": list(filter(self.can_spell, (*_LETTERS, *_NAMES)))}
        texts = [pipeline.surface(symbol).strip() for symbol in symbols[:5000]]
        words = [text for text in texts if len(text) > 3 and text.isalpha() and is_token(text)]
        names = [word for word in words if word.istitle() and not is_token(word.lower())]
        numbers = [text for text in texts if len(text) > 1 and text.isdecimal() and is_token(text)]
        neutral = [name for name in _NAMES if name in words or name.lower() in words]
        common = words[len(words) // 20 :]  # the very commonest would be written unasked
        chosen = list(dict.fromkeys([*neutral, *names, *common]))[:_STAND_INS]
        return {"word": chosen, "number": numbers[:_STAND_INS] or chosen}
