"""Moses normalisation, tokenisation and their undoing. Importing sacremoses takes half a second."""

import re
from itertools import pairwise

from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer
from sacremoses.util import is_cjk

_QUOTE = re.compile(r"""['"]+""")
_PAUSE = re.compile(r"[,.?!;]+")
# Most sentences are only ASCII words, commas and a final mark, and need none of Moses's 60 rules.
_PLAIN = re.compile(r"((?:[A-Za-z0-9-]++,? )*+[A-Za-z0-9-]++)([.?!]?)")
# These two would glue an emoticon to the word before it.
_SKIPPED_RULES = (" :", " ;")


class _Tokenizer(MosesTokenizer):
    """Builds its character sets once, where sacremoses builds them anew at each full stop."""

    def __init__(self, language: str, lowercase: bool) -> None:
        super().__init__(language)
        self._letters = frozenset(self.IsAlpha)
        # Moses keeps a full stop on its word before a small letter: in lower-cased text, always.
        self._small = frozenset("" if lowercase else self.IsLower)
        for name in ("NONBREAKING_PREFIXES", "NUMERIC_ONLY_PREFIXES"):
            setattr(self, name, {p.lower() if lowercase else p for p in getattr(self, name)})

    def islower(self, text: str) -> bool:
        return self._small.issuperset(text)

    def isanyalpha(self, text: str) -> bool:
        return not self._letters.isdisjoint(text)


class Moses:
    """Unless `strict`, leaves whole what the detokeniser could not rejoin: R&B, <3, 10:30."""

    def __init__(self, language: str, *, lowercase: bool, strict: bool) -> None:
        self._language, self._strict = language, strict
        self._tokenizer = _Tokenizer(language, lowercase)
        self._detokenizer = MosesDetokenizer(language)
        self._rules = [
            (re.compile(pattern), replacement)
            for pattern, replacement in MosesPunctNormalizer(language).substitutions
            if strict or pattern not in _SKIPPED_RULES
        ]

    def tokenize(self, text: str) -> list[str]:
        plain = _PLAIN.fullmatch(text)
        if not plain or "DOTMULTI" in text:
            return self.apply_rules(text)
        words, mark = plain[1].replace(",", " ,").split(), plain[2]
        if mark == ".":
            return (
                words[:-1]
                + str(self._tokenizer.handles_nonbreaking_prefixes(f"{words[-1]}.")).split()
            )
        return [*words, mark] if mark else words

    def apply_rules(self, text: str) -> list[str]:
        """`tokenize` without its shortcut."""
        for pattern, replacement in self._rules:
            text = pattern.sub(replacement, text)
        tokens: list[str] = self._tokenizer.tokenize(text, escape=False)
        if self._strict:
            return tokens
        words: list[str] = []
        start = 0
        for chunk in text.split():
            stop, length = start, 0
            while length < len(chunk) and stop < len(tokens):
                length += len(tokens[stop])
                stop += 1
            if length != len(chunk):  # Moses rewrote a placeholder of its own, such as DOTMULTI.
                return tokens
            words += [chunk] if stop - start == 1 else self._rejoin(tokens[start:stop])
            start = stop
        return words

    def detokenize(self, words: list[str]) -> str:
        if self._strict:
            return str(self._detokenizer.detokenize(words, unescape=False))
        # Moses drops the spaces between CJK words, which here are real ones; NUL hides them.
        words = [f"\0{word}" if not word.isascii() and is_cjk(word[0]) else word for word in words]
        # It also takes an opening ' after an s for a possessive. Normalised text has no `.
        quoted = [before for before, word in pairwise(["", *words]) if word == "'"]
        if len(quoted) % 2 == 0 and not all(before.endswith("s") for before in quoted):
            words = ["`" if word == "'" else word for word in words]
        text = str(self._detokenizer.detokenize(words, unescape=False))
        return text.replace("\0", "").replace("`", "'")

    def _rejoin(self, tokens: list[str]) -> list[str]:
        """Of tokens that had no space between them, keeps only the outer punctuation apart."""
        words: list[str] = []
        start = 0
        if "/" not in tokens:  # "yes,please" lacks a space, whereas an address does not.
            for index in range(1, len(tokens) - 1):
                if _PAUSE.fullmatch(tokens[index]) and tokens[index + 1][0].isalpha():
                    words += self._peel(tokens[start : index + 1])
                    start = index + 1
        return words + self._peel(tokens[start:])

    def _peel(self, tokens: list[str]) -> list[str]:
        first, last = 0, len(tokens)
        while first < last and self._opens(tokens[first]):
            first += 1
        while first < last and self._closes(tokens[last - 1]):
            last -= 1
        core = ["".join(tokens[first:last])] if first < last else []
        return tokens[:first] + core + tokens[last:]

    def _opens(self, token: str) -> bool:
        rules = self._detokenizer
        elided = self._language in ("fr", "it") and rules.IS_FRENCH_CONRTACTION.search(token)
        return bool(elided or _QUOTE.fullmatch(token) or rules.IS_CURRENCY_SYMBOL.search(token))

    def _closes(self, token: str) -> bool:
        rules = self._detokenizer
        clitic = self._language == "en" and rules.IS_ENGLISH_CONTRACTION.search(token)
        return bool(clitic or _QUOTE.fullmatch(token) or rules.IS_PUNCT.search(token))
