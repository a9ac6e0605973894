"""`--avoid` and `--keep`. A phrase is matched by its `delimited` form, which finds whole words."""

from bisect import bisect_left
from collections.abc import Sequence

from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.decoding.vocabulary import Vocabulary
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.scripts import UNSPACED
from fairseq_curriculum.text.words import delimited, span_of, without_outer_marks


class Constraints:
    def __init__(self, vocabulary: Vocabulary, options: CallOptions) -> None:
        self._pipeline, self._writable = vocabulary.pipeline, vocabulary.writable
        self.avoided = tuple(map(self._form, options.avoid))
        self.phrases = {self._form(phrase): phrase for phrase in options.keep}
        """Those to keep, by their forms."""
        for phrase in options.keep:  # to refuse it before any input is read
            self._spell(phrase)

    def _form(self, raw: str) -> str:
        """Tokenised first, since Moses makes punctuation plain."""
        return delimited(" ".join(self._pipeline.tokenize(raw)))

    def allow(self, raw: str) -> bool:
        return not any(form in self._form(raw) for form in self.avoided)

    def are_met(self, tokenised: str, kept: Sequence[str]) -> bool:
        text = delimited(tokenised) if self.avoided or kept else ""
        return not any(form in text for form in self.avoided) and all(form in text for form in kept)

    def kept_in(self, *tokenised: str) -> list[str]:
        """The forms to keep that are in each of the texts."""
        present = [form for form in self.phrases if all(form in delimited(t) for t in tokenised)]
        # To keep "New York" is to keep "York": fairseq would want it a second time.
        return [form for form in present if sum(form in other for other in present) == 1]

    def required_tokens(self, kept: Sequence[str], words: list[str]) -> list[list[str]]:
        """The source's own words around each phrase, joined where phrases overlap.

        Asked for "known" of "well-known", or for two phrases that share a word, fairseq would
        have the model write it a second time.
        """
        runs: list[tuple[int, int, list[str]]] = []
        for (start, stop), form in sorted((span_of(form, words), form) for form in kept):
            if runs and start < runs[-1][1]:
                first, last, forms = runs.pop()
                runs.append((first, max(last, stop), [*forms, form]))
            else:
                runs.append((start, stop, [form]))
        required = []
        for start, stop, forms in runs:
            run = " ".join(words[start:stop])
            bare = without_outer_marks(run)  # to keep "Python" is not to keep "Python?"
            if not self._pipeline.tokenises and all(form in delimited(bare) for form in forms):
                run = bare
            spellings = [self._spelling(word) for word in run.split()]
            if all(spellings) and self.are_met(run, ()):
                tokens = [token for spelling in spellings for token in spelling]
                required.append(self._fewest(tokens, forms) if UNSPACED.search(run) else tokens)
            else:
                required += [self._spell(self.phrases[form], words) for form in forms]
        return required

    def _spell(self, phrase: str, context: Sequence[str] = ()) -> list[str]:
        """Target tokens for a kept phrase, in the case that it has in `context` if possible."""
        cased = {word.casefold(): word for word in reversed(context)}
        tokens = []
        for word in self._pipeline.tokenize(phrase):
            if not (spelling := self._spelling(cased.get(word.casefold(), word), word)):
                raise UserError(f"--keep {phrase!r}: the model cannot write {word!r}; leave it out")
            tokens += spelling
        return tokens

    def _spelling(self, *variants: str) -> list[str]:
        """Of the first variant that the model can write; empty if there is none."""
        variants = (*variants, variants[-1].lower(), variants[-1].title())
        spellings = (self._pipeline.segment(word).split() for word in variants)
        return next(filter(self._writable.issuperset, spellings), [])

    def _fewest(self, tokens: list[str], forms: list[str]) -> list[str]:
        """Those that spell the phrases. Without spaces, the word around them is a whole clause."""

        def suffice(part: list[str]) -> bool:
            text = delimited(self._pipeline.join(part))
            return all(form in text for form in forms)

        stop = bisect_left(range(len(tokens)), True, key=lambda n: suffice(tokens[:n]))
        start = bisect_left(range(stop), True, key=lambda n: not suffice(tokens[n + 1 : stop]))
        return tokens[start:stop]
